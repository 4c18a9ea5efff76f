"""The index file. It is derived, so a new version is a new file and needs no migration."""

import sqlite3
import unicodedata
from pathlib import Path
from typing import NamedTuple

import Stemmer

from runbook.store.database import Database, run_script, version

# Raise this with any change to the tables, the views or the terms.
INDEX_VERSION = 11
# Terms are worked out again to delete them, so the stemmer and Unicode must be the same too.
INDEX_NAME = f"index-{INDEX_VERSION}-{Stemmer.version()}-{unicodedata.unidata_version}.db"

REMEDY = "`runbook reindex` rebuilds it"
NEW_EDITION = "lower(hex(randomblob(4)))"

# FTS5 holds the postings alone: terms come ready-made, and ranking needs the statistics of the
# haystack, not of the table.
_POSTINGS = "fts5(terms, content='', detail=none, columnsize=0, tokenize=ascii)"
_TABLES = f"""
CREATE TABLE progress (generation INTEGER NOT NULL, removals INTEGER NOT NULL, edition TEXT);
INSERT INTO progress VALUES (0, 0, {NEW_EDITION});
CREATE TABLE runs (
    number INTEGER PRIMARY KEY, id TEXT, generation INTEGER, goal_length INTEGER,
    project TEXT, source TEXT, outcome TEXT, started REAL, ended REAL, head BLOB
);
CREATE TABLE states (
    number INTEGER PRIMARY KEY AUTOINCREMENT, run INTEGER, position INTEGER, facts BLOB,
    UNIQUE (run, position)
);
CREATE TABLE looks (state INTEGER PRIMARY KEY REFERENCES states ON DELETE CASCADE, looks BLOB);
CREATE TABLE sheaves (
    first INTEGER PRIMARY KEY REFERENCES states ON DELETE CASCADE,
    count INTEGER, steps BLOB, views BLOB
);
CREATE VIRTUAL TABLE state_terms USING {_POSTINGS};
CREATE VIRTUAL TABLE goal_terms USING {_POSTINGS};
INSERT INTO state_terms (state_terms, rank) VALUES ('hashsize', 16000000);
PRAGMA user_version = {INDEX_VERSION}
"""


class Progress(NamedTuple):
    generation: int
    """The scope's generation that the index has reached."""
    removals: int
    """Rises when something is removed. While it stands, readers need only the new rows."""
    edition: str
    """New whenever the index starts over, after which a generation may stand for other text."""


def progress(connection: sqlite3.Connection) -> Progress:
    return Progress._make(connection.execute("SELECT * FROM progress").fetchone())


def open_index(folder: Path) -> Database:
    folder.mkdir(parents=True, exist_ok=True)
    for file in folder.glob("index-*"):
        if not file.name.startswith(INDEX_NAME):
            file.unlink(missing_ok=True)
    database = Database(folder / INDEX_NAME, durable=False, remedy=REMEDY)
    with database.read() as connection:
        if version(connection):
            return database
    with database.write() as connection:
        if not version(connection):
            run_script(connection, _TABLES)
    return database
