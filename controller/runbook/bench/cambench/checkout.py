"""A task's base commit with its image's build products, and with no other history."""

import tarfile
import tempfile
from pathlib import Path
from typing import Literal

from runbook.bench.cambench import images
from runbook.bench.cambench.commits import fetch, new_repository
from runbook.bench.cambench.tasks import Task

Standing = Literal["at base", "elsewhere", "unknown"]

# SWE-bench commits its changes to a project's set-up on top of the base, under this message.
_SETUP = "SWE-bench"


def pack(task: Task, image: str, archive: Path) -> None:
    with tempfile.TemporaryDirectory(dir=archive.parent) as scratch:
        files, history = Path(scratch, "files"), Path(scratch, "history.git")
        images.export(image, task.workdir, files, history)
        standing = _standing(history, task.base_commit)
        remote = task.clone_url or f"https://github.com/{task.repo}.git"
        with new_repository(files) as repository:
            git = repository.git
            fetch(repository, remote if standing == "unknown" else str(history), task.base_commit)
            git.update_ref("HEAD", task.base_commit)
            if standing == "at base":
                git.reset("--quiet")
            else:
                git.reset("--quiet", "--hard")
                # What was built from another commit may hold that commit's code.
                git.clean("-ffdxq" if standing == "elsewhere" else "-ffdq")
            git.add("--all")
            if git.status("--porcelain"):
                git.commit("--quiet", "--message", "Set up the environment")
        with tarfile.open(archive, "w") as packed:
            for entry in files.iterdir():
                packed.add(entry, f"./{entry.name}")
    archive.chmod(0o644)


def _standing(history: Path, base: str) -> Standing:
    """Where the image's own files are, by its git history."""
    from git import Git, GitCommandError

    git = Git()
    git.set_persistent_git_options(git_dir=str(history))
    try:
        git.cat_file("-e", f"{base}^{{commit}}")
        head, parents, subject = git.log("-1", "--format=%H%x00%P%x00%s").split("\0")
    except GitCommandError:
        return "unknown"
    return "at base" if head == base or (parents, subject) == (base, _SETUP) else "elsewhere"
