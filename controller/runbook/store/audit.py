"""Finds the damage that SQLite's own check passes over: inside values, and in image files."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path

from runbook.errors import DamageError
from runbook.store import chunks
from runbook.store.images import Images
from runbook.store.packing import unpack


def faults(connection: sqlite3.Connection, store: Path) -> Iterator[str]:
    """One for each trajectory that is not whole."""
    images = Images(store / "images")
    connection.execute("BEGIN")
    for number, id, scope, head in connection.execute(
        "SELECT t.number, id, name, head FROM trajectories t JOIN scopes s ON scope = s.number"
    ):
        bodies = connection.execute("SELECT body FROM chunks WHERE trajectory = ?", (number,))
        names = connection.execute(
            "SELECT name FROM chunks JOIN images ON chunk = number WHERE trajectory = ?", (number,)
        )
        if not (_is_head(head) and all(is_whole(body) for (body,) in bodies)):
            yield f"{id!r} in scope {scope!r} cannot be read"
        elif not all(images.path(str(name)).is_file() for (name,) in names):
            yield f"{id!r} in scope {scope!r} has lost an image"


def is_whole(packed: bytes) -> bool:
    try:
        unpack(packed)
    except DamageError:
        return False
    return True


def _is_head(encoded: bytes) -> bool:
    try:
        chunks.head_of(encoded)
    except DamageError:
        return False
    return True
