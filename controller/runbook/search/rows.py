"""Adds and removes an index's rows."""

import sqlite3
from collections.abc import Iterable

import msgspec

from runbook.search.analysis import Sheaf, describe
from runbook.search.terms import terms
from runbook.search.views import View
from runbook.store import Entry
from runbook.store.packing import unpack
from runbook.trajectory import Trajectory


def add_run(connection: sqlite3.Connection, entry: Entry) -> None:
    head = entry.trajectory
    goal = terms(head.goal)
    started, ended = head.started or head.ended, head.ended or head.started
    times = (started and started.timestamp(), ended and ended.timestamp())
    filters = (head.project, head.source, head.outcome, *times)
    connection.execute(
        "INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (entry.number, head.id, entry.generation, len(goal), *filters, entry.head),
    )
    insert = "INSERT INTO goal_terms (rowid, terms) VALUES (?, ?)"
    connection.execute(insert, (entry.number, " ".join(goal)))


def remove_run(connection: sqlite3.Connection, run: int) -> None:
    for (head,) in connection.execute("SELECT head FROM runs WHERE number = ?", (run,)).fetchall():
        goal = terms(Trajectory.model_validate_json(head).goal)
        _remove_terms(connection, "goal_terms", [(run, " ".join(goal))])
        connection.execute("DELETE FROM runs WHERE number = ?", (run,))


def add_states(
    connection: sqlite3.Connection, run: int, position: int, sheaves: list[Sheaf]
) -> None:
    for sheaf in sheaves:
        insert = "INSERT INTO states (run, position, facts) VALUES (?, ?, ?)"
        rows = [(run, position + n, facts) for n, facts in enumerate(sheaf.facts)]
        first = connection.execute(insert, rows[0]).lastrowid or 0
        connection.executemany(insert, rows[1:])
        packed = (first, len(rows), sheaf.packed_steps, sheaf.packed_views)
        connection.execute("INSERT INTO sheaves VALUES (?, ?, ?, ?)", packed)
        looks = [row for row in enumerate(sheaf.looks, first) if row[1]]
        connection.executemany("INSERT INTO looks VALUES (?, ?)", looks)
        insert = "INSERT INTO state_terms (rowid, terms) VALUES (?, ?)"
        connection.executemany(insert, enumerate(sheaf.terms, first))
        position += len(rows)


def remove_states(connection: sqlite3.Connection, run: int, position: int) -> int:
    """Those from this position on, which is always the first of a sheaf. Returns how many."""
    chosen = "FROM states WHERE run = ? AND position >= ?"
    query = f"SELECT first, views FROM sheaves WHERE first IN (SELECT number {chosen})"
    sheaves = connection.execute(query, (run, position)).fetchall()
    for first, packed in sheaves:
        views = msgspec.msgpack.decode(unpack(packed), type=list[View])
        _remove_terms(connection, "state_terms", enumerate([describe(v)[1] for v in views], first))
    # Even a DELETE that finds nothing makes FTS5 write out its buffer.
    return connection.execute(f"DELETE {chosen}", (run, position)).rowcount if sheaves else 0


def _remove_terms(
    connection: sqlite3.Connection, table: str, rows: Iterable[tuple[int, str]]
) -> None:
    """A contentless FTS5 table must be told which terms a row had."""
    delete = f"INSERT INTO {table} ({table}, rowid, terms) VALUES ('delete', ?, ?)"
    connection.executemany(delete, rows)
