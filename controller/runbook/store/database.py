"""A SQLite file in WAL mode that threads and processes share."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from runbook.errors import RunbookError

# One write can be a log of gigabytes, and the next writer should outwait it.
LOCK_WAIT_SECONDS = 900


class Database:
    """Lends each thread a connection for the length of a transaction. Transactions nest."""

    def __init__(self, path: Path, *, durable: bool, remedy: str = "") -> None:
        self.path = path
        self.durable = durable
        """Whether a commit waits for the disk. Either way it outlives the process."""
        self._remedy = remedy
        self._idle: list[sqlite3.Connection] = []
        self._held = threading.local()
        self._writing = threading.RLock()

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        """A snapshot that later writes do not change."""
        with self._connection() as connection:
            if connection.in_transaction:
                yield connection
                return
            with connection:
                connection.execute("BEGIN")
                yield connection

    @contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        """All or nothing, also inside another write."""
        with self._writing, self._connection() as connection:
            if not connection.in_transaction:
                connection.execute(f"PRAGMA synchronous = {'FULL' if self.durable else 'NORMAL'}")
                with connection:
                    connection.execute("BEGIN IMMEDIATE")
                    yield connection
                return
            connection.execute("SAVEPOINT part")
            try:
                yield connection
            except BaseException:
                # A full disk has already rolled back the whole transaction.
                if connection.in_transaction:
                    connection.execute("ROLLBACK TO part")
                    connection.execute("RELEASE part")
                raise
            connection.execute("RELEASE part")

    def checkpoint(self) -> None:
        """Move the log into the file, on disk, and empty it: it holds old copies of pages."""
        with self._writing, self._connection() as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def __del__(self) -> None:
        self.close()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        if held := getattr(self._held, "connection", None):
            yield held
            return
        try:
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = self._connect()
            self._held.connection = connection
            try:
                yield connection
            finally:
                self._held.connection = None
                self._idle.append(connection)
        except sqlite3.DatabaseError as error:
            raise RunbookError(f"Cannot use {self.path}: {error}{self._remedy}.") from error

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self.path, timeout=LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
        _enable_wal(connection)
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA secure_delete = ON")
        connection.execute("PRAGMA journal_size_limit = 4000000")
        return connection


def _enable_wal(connection: sqlite3.Connection) -> None:
    """When two processes create one file at once, SQLite refuses one of them without waiting."""
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
        else:
            return


def version(connection: sqlite3.Connection) -> int:
    number: int = connection.execute("PRAGMA user_version").fetchone()[0]
    return number


def run_script(connection: sqlite3.Connection, script: str) -> None:
    """Like `executescript`, which would commit the open transaction first."""
    for statement in script.split(";"):
        connection.execute(statement)
