"""Fresh sandboxes of a task's image, each with a writable copy of the checkout."""

import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from runbook.bench.cambench import checkout, images
from runbook.bench.cambench.tasks import Task
from runbook.errors import RunbookError
from runbook_sandbox import Limits, Result, Sandbox, SandboxError, Spec

MAX_PATCH = 16 << 20
_ARCHIVE = "/run/checkout.tar"
_GIT_SECONDS = 600
# With a repository of its own, since the solver may have committed, or done worse, in the other.
_DIFF = f"""
clean=$(mktemp -d) && tar -xf {_ARCHIVE} -C "$clean" ./.git &&
export GIT_DIR="$clean/.git" GIT_WORK_TREE=. GIT_CONFIG_GLOBAL=/dev/null HOME="$clean" &&
{{ git add --all --ignore-errors -- . ':!*.pyc'; git diff --cached --binary HEAD >/tmp/.patch; }}
"""


@dataclass(frozen=True)
class Shell:
    sandbox: Sandbox
    workdir: str
    environment: dict[str, str]

    def run(self, command: str, seconds: float | None = None, stdin: bytes | None = None) -> Result:
        command = f"cd {shlex.quote(self.workdir)} || exit\n{command}"
        return self.sandbox.run(command, seconds=seconds, env=self.environment, stdin=stdin)

    def must(self, command: str, aim: str) -> None:
        result = self.run(command, _GIT_SECONDS)
        if result.exit_code:
            cause = result.output.strip().rpartition("\n")[2] or result.stopped
            raise RunbookError(f"Cannot {aim} in the sandbox ({cause}).")

    def apply(self, patch: bytes) -> bool:
        return not self.run("git apply --whitespace=nowarn -", _GIT_SECONDS, patch).exit_code

    def patch(self) -> bytes | None:
        """All that differs from the checkout, or None if that is too much to take."""
        if self.run(_DIFF, _GIT_SECONDS).exit_code:
            return None
        patch = self.sandbox.read("/tmp/.patch", MAX_PATCH + 1)
        return patch if len(patch) <= MAX_PATCH else None


class Testbed:
    """The image is pulled and the checkout made when first needed. `close` removes `folder`."""

    def __init__(self, task: Task, folder: Path, limits: Limits) -> None:
        self.task, self._folder, self._limits = task, folder, limits
        self._image = images.name_of(task)

    @contextmanager
    def open(self) -> Iterator[Shell]:
        archive = self._folder / "checkout.tar"
        try:
            environment = images.environment_of(self._image)
            if not archive.exists():
                self._folder.mkdir(parents=True, exist_ok=True)
                checkout.pack(self.task, self._image, archive.with_suffix(".partial"))
                archive.with_suffix(".partial").rename(archive)
            spec = Spec(
                *("docker", self._folder, self._limits, [(archive, _ARCHIVE)]),
                image=self._image,
                writable=[self.task.workdir],  # which hides the image's copy and its history
            )
            sandbox = Sandbox(spec)
            try:
                shell = Shell(sandbox, self.task.workdir, environment)
                shell.must(f"tar -xf {_ARCHIVE} && git status --short", "unpack the checkout")
                yield shell
            finally:
                sandbox.close(wait=True)
        except SandboxError as error:
            raise RunbookError(str(error)) from error

    def close(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
