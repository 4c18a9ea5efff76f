"""Small trajectories, and ways to look inside a store and to confine a command."""

import resource
import sqlite3
import subprocess
from contextlib import closing

from runbook import State, Trajectory
from runbook.store.packing import unpack
from tests.support.cli import COMMAND

ZSTD = b"\x28\xb5\x2f\xfd"


def page(text, **fields):
    tree = f"RootWebArea '{text}'\n\t[1] heading '{text}'\n\t[2] button 'Save'"
    return State(observation=tree, url=f"http://shop.example/{text.split()[0]}", **fields)


def run(id, *texts, **fields):
    return Trajectory(id=id, states=list(map(page, texts)), **fields)


def cited(evidence):
    return {span.trajectory_id for span in evidence.spans}


def holders(folder, *needles):
    """The files that hold one of these, in their name, their bytes or a packed value."""
    files = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    for path in folder.rglob("*.db"):
        with closing(sqlite3.connect(path)) as connection:
            tables = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
            for (table,) in tables.fetchall():
                if not table.endswith("_terms"):
                    values = [
                        v for row in connection.execute(f"SELECT * FROM {table}") for v in row
                    ]
                    packed = [v for v in values if isinstance(v, bytes) and v.startswith(ZSTD)]
                    files[path] += b"".join(map(unpack, packed))
    return {
        str(path.relative_to(folder))
        for path, data in files.items()
        if any(needle in data or needle in path.name.encode() for needle in needles)
    }


def sql(file, statement, *arguments):
    with closing(sqlite3.connect(file)) as connection, connection:
        return connection.execute(statement, arguments).fetchall()


def confined(*arguments, status=0, before=(), limits=None, **options):
    """The command, under resource limits or behind a wrapper. A failure must be one line."""

    def limit():
        for name, most in (limits or {}).items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (most, most))

    command = list(map(str, [*before, *COMMAND, *arguments]))
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=120, preexec_fn=limit, **options
    )
    assert done.returncode == status, done.stderr
    problems = [line for line in done.stderr.splitlines() if not line.startswith("Read ")]
    assert len(problems) == 1 or not status, done.stderr
    return done
