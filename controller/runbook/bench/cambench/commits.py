"""Repositories that hold one commit, and so nothing that came after it."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from runbook.errors import RunbookError

if TYPE_CHECKING:
    from git import Repo

# The user's own settings, such as line endings, hooks and signing, would change a checkout.
_PLAIN = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def new_repository(folder: Path) -> "Repo":
    try:
        from git import Repo
    except ImportError:  # which is how GitPython says that the program is missing
        raise RunbookError("This needs git: install it.") from None
    repository = Repo.init(folder, mkdir=True, template="", allow_unsafe_options=True)
    repository.git.update_environment(**_PLAIN)
    with repository.config_writer() as config:
        config.set_value("user", "name", "runbook")
        config.set_value("user", "email", "runbook@localhost")
        config.set_value("core", "excludesFile", os.devnull)
        config.set_value("gc", "auto", 0)
    return repository


def fetch(repository: "Repo", source: str, commit: str) -> None:
    """Under the user's own git settings, which may name a proxy or a mirror."""
    from git import Git, GitCommandError

    try:
        Git(repository.working_dir).fetch(
            *("--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules", "--", source, commit),
            env={"GIT_TERMINAL_PROMPT": "0"},
        )
    except GitCommandError as error:
        cause = error.stderr.strip().removeprefix("stderr: '").splitlines() or ["git failed"]
        raise RunbookError(
            f"Cannot fetch commit {commit[:12]} from {source} ({cause[0].rstrip(chr(39))})."
        ) from None
    Path(repository.git_dir, "FETCH_HEAD").unlink(missing_ok=True)  # it names the source
