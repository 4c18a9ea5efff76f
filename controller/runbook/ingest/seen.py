"""What a scope remembers of each file, so that it reads only what is new."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

import msgspec

from runbook.formats.log import Checkpoint, Problem
from runbook.formats.records import Position
from runbook.ingest.report import Status
from runbook.store import Scope

KIND = "file"
# Raise it when a reader changes what it makes of a file: every file is then read again.
READERS_VERSION = 4


class Seen(msgspec.Struct, omit_defaults=True):
    """Marks are not masked, so nothing here may be unmasked text of the log."""

    status: Status = "stored"
    reason: str = ""
    version: str = ""
    """Of the file, from its size and times."""
    settings: str = ""
    interrupted: bool = False
    """Whether reading stopped at an error, which may not recur."""
    format: str | None = None
    ids: list[str] = []
    problems: list[Problem] = []
    own_runs: int = 0
    missing_images: int = 0
    watched: list[str] = []
    """Files beside it that the result depends on, such as screenshots that were missing."""
    watched_version: str = ""
    read_to: Position | None = None
    checkpoint: Checkpoint | None = None
    members: "list[tuple[str, Seen]]" = []
    """The files in an archive, which are counted in its place."""


def version_of(paths: Iterable[str | Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        try:
            status = os.stat(path)  # noqa: PTH116
        except (OSError, ValueError):
            digest.update(b"absent;")
        else:
            digest.update(b"%d %d %d;" % (status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return digest.hexdigest()[:24]


def settings_of(scope: Scope) -> str:
    return f"{READERS_VERSION} {'masked' if scope.mask_secrets else 'unmasked'}"


def recall(scope: Scope, path: Path) -> Seen | None:
    for value in scope.marks(KIND, _key(path)).values():
        try:
            return msgspec.convert(value, Seen)
        except msgspec.ValidationError:
            return None
    return None


def remember(scope: Scope, path: Path, seen: Seen) -> None:
    scope.mark(KIND, _key(path), seen, about=seen.ids)


def _key(path: Path) -> str:
    return hashlib.sha256(os.fsencode(os.path.realpath(path))).hexdigest()[:32]
