"""Small facts about trajectories, such as the file that they came from or a note that cites them.

A mark goes when a trajectory that it is about is rewritten or forgotten. Growing keeps it.
"""

import sqlite3
from collections.abc import Iterable
from typing import Any

import msgspec

RECEIPT = "aml-receipt"
"""The one kind that outlasts rewriting, since it tells of a request and not of the text."""


def put(
    connection: sqlite3.Connection, scope: int, kind: str, key: str, value: Any, ids: Iterable[str]
) -> None:
    """A mark about a trajectory that is already gone would never go, so it is not kept."""
    ids = set(ids)
    drop(connection, scope, kind, key)
    mark = connection.execute(
        "INSERT INTO marks (scope, kind, key, value) VALUES (?, ?, ?, ?)",
        (scope, kind, key, msgspec.json.encode(value)),
    ).lastrowid
    links = connection.executemany(
        "INSERT INTO marked SELECT number, ? FROM trajectories WHERE scope = ? AND id = ?",
        ((mark, scope, id) for id in ids),
    )
    if ids and links.rowcount < len(ids):
        drop(connection, scope, kind, key)


def read(connection: sqlite3.Connection, scope: int, kind: str, key: str | None) -> dict[str, Any]:
    query = "SELECT key, value FROM marks WHERE scope = ? AND kind = ?"
    if key is None:
        rows = connection.execute(f"{query} ORDER BY number", (scope, kind))
    else:
        rows = connection.execute(f"{query} AND key = ?", (scope, kind, key))
    return {key: msgspec.json.decode(value) for key, value in rows}


def drop(connection: sqlite3.Connection, scope: int, kind: str, key: str) -> None:
    connection.execute(
        "DELETE FROM marks WHERE scope = ? AND kind = ? AND key = ?", (scope, kind, key)
    )


def drop_about(connection: sqlite3.Connection, trajectory: int, *, receipts: bool = False) -> None:
    about = "number IN (SELECT mark FROM marked WHERE trajectory = ?)"
    query = f"DELETE FROM marks WHERE {about} AND (? OR kind != ?)"
    connection.execute(query, (trajectory, receipts, RECEIPT))
