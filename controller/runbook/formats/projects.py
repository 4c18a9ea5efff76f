"""Names the project that a run worked on."""

import configparser
import os
import re
from pathlib import Path

from runbook.trajectory import MAX_ID_LENGTH

_WORKTREE = re.compile(r"(.+?)[/\\]\.(?:claude[/\\])?worktrees[/\\][^/\\]+")
_HOME = re.compile(r"/root|(?:\w:)?[/\\](?:home|Users)[/\\][^/\\]+")
_REMOTE = re.compile(r"(?:[\w+]+://)?(?:[^/]*@)?([\w.-]{2,})(?::\d+/|[:/])/*(.+?)(?:\.git)?/*")
_STATED = re.compile(r"^\s*(?:repo|repository): *([\w.-]+/[\w.-]+)\s*$", re.MULTILINE | re.I)
_INSTANCE = re.compile(r"([\w.-]+?)__([\w.-]+)-\d+")


def of_remote(url: str) -> str | None:
    """`owner/name` on GitHub, and `host/owner/name` elsewhere. A password in it is left out."""
    found = None if url.startswith((".", "file:")) else _REMOTE.fullmatch(url.strip())
    if not found or (":" not in url):
        return None
    return f"{found[1].lower()}/{found[2]}".removeprefix("github.com/")


def of_instance(id: str) -> str | None:
    """SWE-bench names a task `owner__name-number`."""
    found = _INSTANCE.fullmatch(id) if len(id) <= MAX_ID_LENGTH else None
    return f"{found[1]}/{found[2]}" if found else None


def of_run(folder: str | None, goal: str) -> str | None:
    """The folder's repository; else one that the request states; else the folder itself."""
    # A relative folder is not one of ours, wherever the ingest happens to run.
    if folder and Path(folder).is_absolute() and (repository := _repository(Path(folder))):
        return repository
    main = folder
    if found := _WORKTREE.match(folder or ""):
        # Worktrees that are kept under a home folder say nothing of their repository.
        main = found[0] if _HOME.fullmatch(found[1]) else found[1]
    stated = _STATED.search(goal[:1000])
    return stated[1] if stated else main or None


def _repository(folder: Path) -> str | None:
    """GitPython reads these files itself. No git process sees the repository's config."""
    for root in (folder, *folder.parents):
        # Many keep their home folder in git, which does not make one project of all in it.
        if root != folder and root in (Path.home(), Path(root.anchor)):
            return None
        if os.path.exists(root / ".git"):  # noqa: PTH110
            break
    else:
        return None
    os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")
    import git

    try:
        with git.Repo(root, expand_vars=False) as repository:
            common = Path(repository.common_dir).resolve()
            config = repository.config_reader("repository")
            remotes = [name for name in config.sections() if name.startswith("remote ")]
            remotes.sort(key=lambda name: name != 'remote "origin"')
            urls = (of_remote(str(config.get_value(name, "url", ""))) for name in remotes)
            main = common.parent if common.name == ".git" else common
            return next(filter(None, urls), str(main))
    except (git.GitError, configparser.Error, OSError, ValueError):
        return None
