"""A scope's index: a SQLite file of its own, derived from the record and kept level with it."""

import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from runbook.errors import DamageError, RunbookError
from runbook.search import rows, schema
from runbook.search.analysis import Job, Sheaf, analyse
from runbook.search.catalog import Catalog
from runbook.search.haystack import Filter, Haystack
from runbook.store import Scope, Status
from runbook.store.database import Database

Place = tuple[int, int]
"""A trajectory's number, and the position of a chunk's first state."""
Analyser = Callable[[Iterable[tuple[Place, Job]]], Iterable[tuple[Place, list[Sheaf]]]]


def analyse_here(jobs: Iterable[tuple[Place, Job]]) -> Iterable[tuple[Place, list[Sheaf]]]:
    return ((place, analyse(job)) for place, job in jobs)


def _inode(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except FileNotFoundError:
        return None


class Index:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self._lock = threading.Lock()
        self._database: Database | None = None
        self._inode: int | None = None
        self._last: tuple[Haystack, Filter] | None = None
        scope.followers.add(self)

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
        # The index comes innermost again, so that its errors are not taken for the record's.
        with database.write() as connection, self.scope.store.database.read(), database.read():
            latest = self.scope.status()
            is_same = latest is not None and latest.number == status.number
            erased = bool(latest and is_same and self._update(connection, latest, analyser))
        if erased:
            database.checkpoint()
        return database

    def before_write(self, status: Status) -> None:
        """A write would hide that the record was restored from a backup."""
        # A damaged index will be made anew in any case.
        with suppress(DamageError):
            with self._open(status.folder).read() as connection:
                is_ahead = schema.progress(connection).generation > status.generation
            if is_ahead:
                self.catch_up()

    def rebuild(self, analyser: Analyser = analyse_here) -> None:
        """Start from the record again, whatever state the file is in."""
        if status := self.scope.status():
            self.close()
            for file in status.folder.glob("index-*"):
                file.unlink(missing_ok=True)
            self.catch_up(analyser)

    def close(self) -> None:
        with self._lock:
            if self._database:
                self._database.close()
            self._database = self._last = None

    def _open(self, folder: Path) -> Database:
        with self._lock:
            old = self._database
            # Another process may have rebuilt the file, with other numbers for the states.
            if old and old.path.parent == folder and _inode(old.path) == self._inode:
                return old
            try:
                self._database, self._last = schema.open_index(folder), None
            except OSError as error:
                raise RunbookError(
                    f"Cannot make an index in {folder}: {error.strerror}."
                ) from error
            self._inode = _inode(self._database.path)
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
                    rows.remove_run(connection, run)
                    removed += rows.remove_states(connection, run, 0)
        if since < done.generation:
            connection.execute(f"UPDATE progress SET edition = {schema.NEW_EDITION}")
        work = []
        for entry in self.scope.entries(since):
            rows.remove_run(connection, entry.number)
            rows.add_run(connection, entry)
            stored = self.scope.chunks(entry)
            kept = sum(chunk.generation <= since for chunk in stored)
            first = stored[kept].first if kept < len(stored) else entry.states
            removed += rows.remove_states(connection, entry.number, first)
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
            rows.add_states(connection, run, first, sheaves)
        if must_erase:
            # Until its segments are merged, FTS5 keeps deleted terms on disk.
            connection.execute("INSERT INTO state_terms (state_terms) VALUES ('optimize')")
            connection.execute("INSERT INTO goal_terms (goal_terms) VALUES ('optimize')")
        connection.execute(
            "UPDATE progress SET generation = ?, removals = removals + ?",
            (status.generation, removed),
        )
        return must_erase
