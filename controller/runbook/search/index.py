"""A scope's index: a SQLite file of its own, derived from the record and kept level with it."""

import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from runbook.search import schema
from runbook.search.analysis import Job, Sheaf, analyse
from runbook.search.catalog import Catalog
from runbook.search.haystack import Filter, Haystack
from runbook.search.terms import terms
from runbook.store import Entry, Scope, Status
from runbook.store.database import Database
from runbook.store.packing import pack, unpack

Place = tuple[int, int]
"""A trajectory's number, and the position of a chunk's first state."""
Analyser = Callable[[Iterable[tuple[Place, Job]]], Iterable[tuple[Place, list[Sheaf]]]]


def analyse_here(jobs: Iterable[tuple[Place, Job]]) -> Iterable[tuple[Place, list[Sheaf]]]:
    return ((place, analyse(job)) for place, job in jobs)


class Index:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self._lock = threading.Lock()
        self._database: Database | None = None
        self._last: tuple[Haystack, Filter] | None = None

    @contextmanager
    def reading(self, only: Filter) -> Iterator[Haystack | None]:
        """A haystack with every write that has returned, or None for a scope never written to.

        It can outlive the block, but then a state that is replaced meanwhile cannot be read.
        """
        database = self.catch_up()
        if not database:
            yield None
            return
        with database.read():
            with self._lock:
                haystack, last_filter = self._last or (None, None)
                catalog = Catalog.current(
                    database, haystack.catalog if haystack is not None else None
                )
                if haystack is None or haystack.catalog is not catalog or last_filter != only:
                    haystack = Haystack(catalog, self.scope.store.images, only)
                self._last = haystack, only
            yield haystack

    def catch_up(self, analyser: Analyser = analyse_here) -> Database | None:
        status = self.scope.status()
        if not status:
            return None
        database = self._open(status.folder)
        with database.read() as connection:
            if schema.progress(connection).generation == status.generation:
                return database
        # The lock first, then the snapshot: another process may be indexing the same writes.
        with database.write() as connection, self.scope.store.database.read():
            latest = self.scope.status()
            is_same = latest is not None and latest.number == status.number
            erased = bool(latest and is_same and self._update(connection, latest, analyser))
        if erased:
            database.checkpoint()
        return database

    def rebuild(self, analyser: Analyser = analyse_here) -> None:
        """Start from the record again, whatever state the file is in."""
        if status := self.scope.status():
            self.close()
            for file in status.folder.glob("index-*"):
                file.unlink()
            self.catch_up(analyser)

    def close(self) -> None:
        with self._lock:
            if self._database:
                self._database.close()
            self._database = self._last = None

    def _open(self, folder: Path) -> Database:
        with self._lock:
            if not self._database or self._database.path.parent != folder:
                self._database, self._last = schema.open_index(folder), None
            return self._database

    def _update(self, connection: sqlite3.Connection, status: Status, analyser: Analyser) -> bool:
        """Whether it erased forgotten trajectories."""
        done = schema.progress(connection)
        # An index that is ahead of its record is that of a store since restored from a backup.
        since = done.generation if done.generation <= status.generation else 0
        removed = 0
        must_erase = status.forgotten > since or since < done.generation
        if must_erase:
            alive = {entry.number for entry in self.scope.entries()} if since else set()
            for (run,) in connection.execute("SELECT number FROM runs").fetchall():
                if run not in alive:
                    removed += _remove_run(connection, run) + _remove_states(connection, run, 0)
        work = []
        for entry in self.scope.entries(since):
            _remove_run(connection, entry.number)
            _add_run(connection, entry)
            stored = self.scope.chunks(entry)
            kept = sum(chunk.generation <= since for chunk in stored)
            first = stored[kept].first if kept < len(stored) else entry.states
            removed += _remove_states(connection, entry.number, first)
            work += [(entry.number, stored, number) for number in range(kept, len(stored))]
        body, images = self.scope.body, self.scope.store.images
        jobs = (
            (
                (run, stored[n].first),
                Job(body(stored[n]), body(stored[n - 1]) if n else None, images),
            )
            for run, stored, n in work
        )
        for (run, first), sheaves in analyser(jobs):
            _add_states(connection, run, first, sheaves)
        if must_erase:
            # Until its segments are merged, FTS5 keeps deleted terms on disk.
            connection.execute("INSERT INTO state_terms (state_terms) VALUES ('optimize')")
            connection.execute("INSERT INTO goal_terms (goal_terms) VALUES ('optimize')")
        connection.execute(
            "UPDATE progress SET generation = ?, removals = removals + ?",
            (status.generation, removed),
        )
        return must_erase


def _add_run(connection: sqlite3.Connection, entry: Entry) -> None:
    head = entry.trajectory
    goal = terms(head.goal)
    text = " ".join(goal)
    started, ended = head.started or head.ended, head.ended or head.started
    connection.execute(
        "INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            *(entry.number, head.id, entry.generation, len(goal)),
            *(head.project, head.source, head.outcome),
            *(started and started.timestamp(), ended and ended.timestamp()),
            *(entry.head, pack(text.encode())),
        ),
    )
    connection.execute("INSERT INTO goal_terms (rowid, terms) VALUES (?, ?)", (entry.number, text))


def _remove_run(connection: sqlite3.Connection, run: int) -> int:
    rows = connection.execute("SELECT number, terms FROM runs WHERE number = ?", (run,)).fetchall()
    _remove_terms(connection, "goal_terms", rows)
    return connection.execute("DELETE FROM runs WHERE number = ?", (run,)).rowcount


def _add_states(
    connection: sqlite3.Connection, run: int, position: int, sheaves: list[Sheaf]
) -> None:
    for sheaf in sheaves:
        insert = "INSERT INTO states (run, position, facts) VALUES (?, ?, ?)"
        rows = [(run, position + n, facts) for n, facts in enumerate(sheaf.facts)]
        first = connection.execute(insert, rows[0]).lastrowid or 0
        connection.executemany(insert, rows[1:])
        packed = (sheaf.packed_steps, sheaf.packed_views, sheaf.packed_terms)
        connection.execute(
            "INSERT INTO sheaves VALUES (?, ?, ?, ?, ?)", (first, len(rows), *packed)
        )
        looks = [row for row in enumerate(sheaf.looks, first) if row[1]]
        connection.executemany("INSERT INTO looks VALUES (?, ?)", looks)
        insert = "INSERT INTO state_terms (rowid, terms) VALUES (?, ?)"
        connection.executemany(insert, enumerate(sheaf.terms, first))
        position += len(rows)


def _remove_states(connection: sqlite3.Connection, run: int, first: int) -> int:
    chosen = "FROM states WHERE run = ? AND position >= ?"
    query = f"SELECT first, terms FROM sheaves WHERE first IN (SELECT number {chosen})"
    rows = connection.execute(query, (run, first)).fetchall()
    if rows:
        _remove_terms(connection, "state_terms", rows)
        connection.execute(f"DELETE {chosen}", (run, first))
    return len(rows)


def _remove_terms(
    connection: sqlite3.Connection, table: str, rows: list[tuple[int, bytes]]
) -> None:
    """A contentless FTS5 table must be told which terms a row had."""
    connection.executemany(
        f"INSERT INTO {table} ({table}, rowid, terms) VALUES ('delete', ?, ?)",
        (
            row
            for first, packed in rows
            for row in enumerate(unpack(packed).decode().split("\n"), first)
        ),
    )
