"""The record's format. Version N is what the first N migrations make; never edit a released one."""

from runbook.errors import RunbookError
from runbook.store.database import Database, run_script, version

M001_FIRST = """
CREATE TABLE scopes (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    folder TEXT NOT NULL,
    generation INTEGER NOT NULL DEFAULT 0,
    forgotten INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE trajectories (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    scope INTEGER NOT NULL REFERENCES scopes ON DELETE CASCADE,
    id TEXT NOT NULL,
    generation INTEGER NOT NULL,
    states INTEGER NOT NULL,
    masked INTEGER NOT NULL,
    head BLOB NOT NULL,
    UNIQUE (scope, id)
);
CREATE INDEX trajectories_by_generation ON trajectories (scope, generation);
CREATE TABLE chunks (
    number INTEGER PRIMARY KEY,
    trajectory INTEGER NOT NULL REFERENCES trajectories ON DELETE CASCADE,
    first INTEGER NOT NULL,
    count INTEGER NOT NULL,
    generation INTEGER NOT NULL,
    size INTEGER NOT NULL,
    digest BLOB NOT NULL,
    body BLOB NOT NULL,
    UNIQUE (trajectory, first)
);
CREATE TABLE images (
    chunk INTEGER NOT NULL REFERENCES chunks ON DELETE CASCADE,
    name TEXT NOT NULL,
    PRIMARY KEY (chunk, name)
) WITHOUT ROWID;
CREATE INDEX images_by_name ON images (name);
CREATE TABLE marks (
    number INTEGER PRIMARY KEY,
    scope INTEGER NOT NULL REFERENCES scopes ON DELETE CASCADE,
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    value BLOB NOT NULL,
    UNIQUE (scope, kind, key)
);
CREATE TABLE marked (
    trajectory INTEGER NOT NULL REFERENCES trajectories ON DELETE CASCADE,
    mark INTEGER NOT NULL REFERENCES marks ON DELETE CASCADE,
    PRIMARY KEY (trajectory, mark)
) WITHOUT ROWID;
CREATE INDEX marked_by_mark ON marked (mark)
"""

MIGRATIONS = [M001_FIRST]
FORMAT_VERSION = len(MIGRATIONS)


def migrate(database: Database) -> None:
    if _format(database) == FORMAT_VERSION:
        return
    with database.write() as connection:
        for script in MIGRATIONS[_format(database) :]:
            run_script(connection, script)
        connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _format(database: Database) -> int:
    with database.read() as connection:
        found = version(connection)
    if found > FORMAT_VERSION:
        raise RunbookError(
            f"The store at {database.path.parent} has format {found} and this runbook reads "
            f"up to {FORMAT_VERSION}: upgrade runbook."
        )
    return found
