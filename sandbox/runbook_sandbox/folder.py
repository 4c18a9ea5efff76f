"""A sandbox's folder on the host. It is in use for as long as a process holds its lock."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PREFIX = "runbook-sandbox-"


def _lock(path: Path, flags: int = 0) -> int:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | flags)
    except BaseException:
        os.close(descriptor)
        raise
    return descriptor


@contextmanager
def locked(path: Path, flags: int = 0) -> Iterator[None]:
    descriptor = _lock(path, flags)
    try:
        yield
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # a forked child may hold a copy
        os.close(descriptor)


def _public_folder(path: Path) -> Path:
    """The guest is another user, so what it mounts must be readable whatever the umask."""
    path.mkdir()
    path.chmod(0o755)
    return path


def sweep(root: Path) -> None:
    """Remove the folders of controllers that died."""
    with locked(root):
        others = list(root.glob(f"{PREFIX}*"))
    for path in others:
        with suppress(OSError), locked(path, fcntl.LOCK_NB):
            shutil.rmtree(path)


class Folder:
    def __init__(self, root: Path) -> None:
        self._root = root.resolve()
        self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(self._root):  # or a sweep could find the new folder before it is locked
            self.path = Path(tempfile.mkdtemp(prefix=PREFIX, dir=self._root))
            self._descriptor = _lock(self.path)
        self.workspace = _public_folder(self.path / "workspace")
        self.program = self.path / "program"

    def install_guest(self) -> None:
        """Copy the guest here, since Docker may be unable to mount the installed package."""
        package = _public_folder(_public_folder(self.program) / "guest")
        for source in Path(__file__).with_name("guest").glob("*.py"):
            shutil.copyfile(source, package / source.name).chmod(0o644)

    def sweep(self) -> None:
        sweep(self._root)

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        os.close(self._descriptor)
