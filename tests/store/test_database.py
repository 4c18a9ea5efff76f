"""SQLite's own limits and waits."""

import signal
import sqlite3
import subprocess
import sys
import threading
import time

import pytest

from runbook.errors import DamageError, RunbookError
from runbook.store import database as module
from runbook.store.database import Database

WAITER = """
import pathlib, signal, sys
from runbook.store.database import Database
signal.signal(signal.SIGINT, signal.default_int_handler)
database = Database(pathlib.Path(sys.argv[1]), durable=False, remedy="")
print(flush=True)
"""


@pytest.fixture
def database(tmp_path):
    database = Database(tmp_path / "file.db", durable=False, remedy="restore it")
    with database.write() as connection:
        connection.execute("CREATE TABLE kept (value)")
    return database


@pytest.mark.parametrize("work", ["database.write().__enter__()", "database.checkpoint()"])
def test_ctrl_c_ends_the_wait_for_another_writer(database, work):
    command = [sys.executable, "-c", WAITER + work, database.path]
    with database.write():
        waiter = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        waiter.stdout.readline()
        time.sleep(0.3)  # for it to enter SQLite
        waiter.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in waiter.communicate(timeout=20)[1]


def test_a_write_and_a_checkpoint_outwait_a_long_write(database):
    holder = sqlite3.connect(database.path, check_same_thread=False)

    def hold():
        holder.execute("INSERT INTO kept VALUES ('theirs')")
        threading.Timer(0.8, holder.commit).start()

    hold()
    with database.write() as connection:
        assert connection.execute("SELECT * FROM kept").fetchall() == [("theirs",)]
    hold()
    database.checkpoint()
    assert database.path.with_name("file.db-wal").stat().st_size == 0
    holder.close()


def test_a_writer_that_never_ends_is_given_up_on(database, monkeypatch):
    monkeypatch.setattr(module, "LOCK_WAIT_SECONDS", 0)
    other = Database(database.path, durable=False, remedy="")
    with database.write(), pytest.raises(RunbookError, match="is held by another"), other.write():
        pass


def test_a_value_past_the_length_limit_is_not_damage_and_undoes_its_write(database):
    with pytest.raises(RunbookError, match="too big") as caught, database.write() as connection:
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 1000)
        connection.executemany("INSERT INTO kept VALUES (?)", [(b"small",), (bytes(1001),)])
    assert not isinstance(caught.value, DamageError)
    with database.read() as connection:
        assert connection.execute("SELECT * FROM kept").fetchall() == []


# A name that this build lacks gives the words that another gives for the real one.
@pytest.mark.parametrize(
    "statement",
    [
        "CREATE VIRTUAL TABLE terms USING fts5_absent(text)",
        "SELECT * FROM json_absent('[]')",
        "SELECT json_absent(1)",
    ],
)
def test_a_build_that_lacks_a_feature_is_not_taken_for_damage(database, statement):
    with pytest.raises(RunbookError, match="lacks FTS5 or JSON"), database.write() as connection:
        connection.execute(statement)
