"""A SQLite file in WAL mode that threads and processes share."""

import os
import re
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from runbook.errors import DamageError, RunbookError

# One write can be a log of gigabytes, and the next writer should outwait it.
LOCK_WAIT_SECONDS = 900
# Ctrl-C is not seen while SQLite waits, so a long wait is made of short ones.
_STEP_MILLISECONDS = 500
# Builds may leave out FTS5, and before 3.38 the JSON functions.
_LACKING = re.compile(r"no such (module: fts5|(table|function): json_)")

_READ_ONLY = "cannot be written, and this needs to: make the store writable, or use a copy"
_TROUBLES = {
    sqlite3.SQLITE_FULL: "cannot grow, as the disk is full: free some space and try again",
    sqlite3.SQLITE_IOERR: "met a disk error: see whether the disk is full, and try again",
    sqlite3.SQLITE_BUSY: "is held by another process: try again when that is done",
    sqlite3.SQLITE_READONLY: _READ_ONLY,
    sqlite3.SQLITE_CANTOPEN: "cannot be opened: see whether you may read and write its folder",
}


class Database:
    """Lends each thread a connection for the length of a transaction. Transactions nest."""

    def __init__(self, path: Path, *, durable: bool, remedy: str) -> None:
        self.path = path
        self.durable = durable
        """Whether a commit waits for the disk. Either way it outlives the process."""
        self._remedy = remedy
        """What to do if the file is damaged."""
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
                    self._wait_for(connection, "BEGIN IMMEDIATE")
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
            self._wait_for(connection, "PRAGMA wal_checkpoint(TRUNCATE)")

    def damage(self, cause: object) -> DamageError:
        return DamageError(f"{self.path} is damaged ({cause}): {self._remedy}.")

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def __del__(self) -> None:
        self.close()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        """SQLite's errors name no file, so the innermost block's is taken for the one at fault."""
        try:
            if held := getattr(self._held, "connection", None):
                yield held
                return
            try:
                connection, is_frozen = self._idle.pop(), False
            except IndexError:
                is_frozen = _is_frozen(self.path)
                connection = self._connect(is_frozen)
            self._held.connection = connection
            try:
                yield connection
            finally:
                self._held.connection = None
                # Its cache would not notice the writes of a user who may write.
                if is_frozen:
                    connection.close()
                else:
                    self._idle.append(connection)
        except sqlite3.DatabaseError as error:
            raise self._explained(error) from error

    def _wait_for(self, connection: sqlite3.Connection, statement: str) -> None:
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        connection.execute(f"PRAGMA busy_timeout = {_STEP_MILLISECONDS}")
        try:
            while _is_busy(connection, statement):
                if time.monotonic() > deadline:
                    raise RunbookError(f"{self.path} {_TROUBLES[sqlite3.SQLITE_BUSY]}.")
                time.sleep(0.01)  # SQLite does not wait at all for another checkpoint
        finally:
            connection.execute(f"PRAGMA busy_timeout = {LOCK_WAIT_SECONDS * 1000}")

    def _explained(self, error: sqlite3.DatabaseError) -> RunbookError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_CANTOPEN and _is_frozen(self.path) and not self.path.exists():
            code = sqlite3.SQLITE_READONLY
        if trouble := _TROUBLES.get(code):
            return RunbookError(f"{self.path} {trouble}.")
        if _LACKING.match(str(error)):
            return RunbookError(
                f"This Python's SQLite {sqlite3.sqlite_version} lacks FTS5 or JSON ({error}): "
                "use a Python whose SQLite has both, such as python.org's or uv's."
            )
        if isinstance(error, sqlite3.DataError | sqlite3.ProgrammingError):
            return RunbookError(f"Cannot use {self.path}: {error}.")
        return self.damage(" ".join(str(error).split())[:100])

    def _connect(self, is_frozen: bool) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self.path.absolute().as_uri() + ("?mode=ro&immutable=1" if is_frozen else ""),
            uri=True,
            timeout=LOCK_WAIT_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        if not is_frozen:
            _enable_wal(connection)
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA secure_delete = ON")
        connection.execute("PRAGMA journal_size_limit = 4000000")
        return connection


def _is_frozen(path: Path) -> bool:
    """Whether it has no log and none can be made, without which SQLite would not even read."""
    is_writable = os.access(path.parent, os.W_OK) and (
        os.access(path, os.W_OK) or not path.exists()
    )
    return not is_writable and not path.with_name(f"{path.name}-wal").exists()


def _is_busy(connection: sqlite3.Connection, statement: str) -> bool:
    """Tries the statement. A checkpoint says that it is busy in its result, not with an error."""
    try:
        result = connection.execute(statement).fetchone()
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
            raise
        return True
    return bool(result and result[0])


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
