"""The store's directory: the record, the images, and a folder of derived files for each scope."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from runbook.errors import RunbookError
from runbook.store.database import Database
from runbook.store.images import Images
from runbook.store.migrations import migrate

RECORD = "runbook.db"
RESTORE = "restore the store from a backup, or ingest into a new one"


def folder_of(store: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(store)).absolute()  # noqa: PTH111


def is_emptied(folder: Path) -> bool:
    """Whether the record was cut to nothing. SQLite would take it for a new one."""
    record = folder / RECORD
    if record.stat().st_size:
        return False
    is_used = any(next(folder.glob(f"{name}/??"), None) for name in ("images", "derived"))
    return is_used and not record.stat().st_size  # another process may just have made it


class Store:
    def __init__(self, folder: str | os.PathLike[str], *, create: bool = True) -> None:
        self.folder = folder_of(folder)
        record = self.folder / RECORD
        if not record.is_file():
            if not create:
                raise RunbookError(
                    f"There is no store at {self.folder}: make one with `runbook ingest`, "
                    "or name another with --store."
                )
            self._create(record)
        self.database = Database(record, durable=True, remedy=RESTORE)
        if is_emptied(self.folder):
            raise self.database.damage("it is empty")
        self.images = Images(self.folder / "images")
        self.derived = self.folder / "derived"
        self.sandboxes = self.derived / "sandboxes"
        migrate(self.database)

    def _create(self, record: Path) -> None:
        """Only the owner may read a store, also one made in a folder that others can enter."""
        if any((self.folder / name).exists() for name in ("images", "derived")):
            if not record.exists():
                raise RunbookError(
                    f"{self.folder} holds other files and is not a store: name an empty folder."
                )
            return
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            record.touch(mode=0o600)
            for name in ("images", "derived"):
                (self.folder / name).mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise RunbookError(
                f"Cannot make a store at {self.folder}: {error.strerror}."
            ) from error

    def scope_names(self) -> list[str]:
        with self.database.read() as connection:
            rows = connection.execute(
                "SELECT name FROM scopes WHERE EXISTS "
                "(SELECT 1 FROM trajectories WHERE scope = scopes.number) ORDER BY name"
            )
            return [name for (name,) in rows]

    def release_images(self, names: Iterable[str]) -> None:
        """Delete those that nothing uses. The write lock keeps a new use from slipping in."""
        with self.database.write() as connection:
            for name in names:
                if not connection.execute(
                    "SELECT 1 FROM images WHERE name = ?", (name,)
                ).fetchone():
                    self.images.path(name).unlink(missing_ok=True)

    def erase_remains(self) -> None:
        """Remove unused images, also those of interrupted writes, and the log's old pages."""
        with self.database.write() as connection:
            self.images.keep_only(
                {name for (name,) in connection.execute("SELECT name FROM images")}
            )
        self.database.checkpoint()

    def bytes_on_disk(self) -> int:
        sizes = {}
        for folder, _, names in os.walk(self.folder):
            for name in names:
                with suppress(FileNotFoundError):
                    status = Path(folder, name).lstat()
                    sizes[status.st_ino] = status.st_size
        return sum(sizes.values())

    def close(self) -> None:
        self.database.close()
