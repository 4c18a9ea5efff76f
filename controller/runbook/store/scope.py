"""One scope's trajectories in the record."""

import secrets
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Protocol
from weakref import WeakSet

from runbook.errors import RunbookError, UsageError
from runbook.store import chunks, marks
from runbook.store.chunks import Chunk
from runbook.store.store import Store
from runbook.store.writing import Write, Written
from runbook.trajectory import State, Trajectory, well_formed


class Status(NamedTuple):
    number: int
    folder: Path
    """For derived files. Its name is random, so a scope made again never meets the old ones."""
    generation: int
    """Rises with every change."""
    forgotten: int
    """The generation at which a trajectory was last forgotten."""


class Entry(NamedTuple):
    number: int
    generation: int
    states: int
    head: bytes

    @property
    def trajectory(self) -> Trajectory:
        """The trajectory without its states."""
        return chunks.head_of(self.head)


class Follower(Protocol):
    """Something derived from a scope's record."""

    def before_write(self, status: Status) -> None: ...


class Scope:
    def __init__(self, store: Store, name: str, *, mask_secrets: bool = True) -> None:
        if not name.strip():
            raise UsageError("The scope's name is empty.")
        self.store = store
        self.name: str = well_formed(name)
        self.mask_secrets = mask_secrets
        self.followers: WeakSet[Follower] = WeakSet()
        self._depth = 0
        self._released_images: set[str] = set()

    def status(self) -> Status | None:
        """None until something is written to the scope."""
        rows = self._rows("SELECT number, folder, generation, forgotten FROM scopes WHERE name = ?")
        if not rows:
            return None
        number, folder, generation, forgotten = rows[0]
        return Status(number, self.store.derived / folder[:2] / folder, generation, forgotten)

    @contextmanager
    def transaction(self) -> Iterator[tuple[sqlite3.Connection, int]]:
        """Makes the writes inside it, such as a trajectory and its mark, all or nothing."""
        with self.store.database.write() as connection:
            if status := self.status():
                for follower in () if self._depth else list(self.followers):
                    follower.before_write(status)
                number = status.number
            else:
                insert = "INSERT INTO scopes (name, folder) VALUES (?, ?)"
                cursor = connection.execute(insert, (self.name, secrets.token_hex(8)))
                number = cursor.lastrowid or 0
            self._depth += 1
            try:
                yield connection, number
            finally:
                self._depth -= 1
        if self._released_images and not connection.in_transaction:
            released, self._released_images = self._released_images, set()
            self.store.release_images(released)

    def put(
        self, trajectory: Trajectory, states: Iterable[State] | None = None, start: int = 0
    ) -> Written:
        """Store a trajectory, in place of any that has its id.

        `states`, if given, is consumed lazily instead of `trajectory.states`, and the
        trajectory's other fields are read after it ends. The first `start` stored states stay.
        """
        with self.transaction() as (connection, scope):
            write = Write(connection, self.store.images, scope, self.mask_secrets)
            written = write.run(trajectory, trajectory.states if states is None else states, start)
            self._released_images |= write.released_images
        return written

    def append(self, id: str, states: Iterable[State]) -> Written:
        with self.transaction():
            entry = self.entry(id)
            return self.put(entry.trajectory, states, start=entry.states)

    def entries(self, after_generation: int = 0) -> list[Entry]:
        rows = self._rows(f"{_ENTRIES} AND t.generation > ? ORDER BY t.number", after_generation)
        return list(map(Entry._make, rows))

    def has_been_used(self) -> bool:
        """Whether a trajectory was ever stored in it, even one since forgotten."""
        status = self.status()
        return bool(status and status.generation)

    def find(self, id: str) -> Entry | None:
        rows = self._rows(f"{_ENTRIES} AND t.id = ?", well_formed(id))
        return Entry._make(rows[0]) if rows else None

    def children(self, ids: Iterable[str]) -> list[str]:
        """The ids of the trajectories that these started, such as sub-agents' runs."""
        # By its bytes first: few heads have a parent, and a damaged one is no JSON.
        rows = self._rows(f"{_ENTRIES} AND instr(t.head, ?)", b'"parent":')
        heads, parents = [Entry._make(row).trajectory for row in rows], set(ids)
        return [head.id for head in heads if head.parent in parents]

    def entry(self, id: str) -> Entry:
        if entry := self.find(id):
            return entry
        raise RunbookError(f"Scope {self.name!r} has no trajectory {id!r}: see `runbook list`.")

    def get(self, id: str) -> Trajectory:
        with self.store.database.read():
            entry = self.entry(id)
            return entry.trajectory.model_copy(update={"states": list(self.states(entry))})

    def states(self, entry: Entry, start: int = 0, stop: int | None = None) -> Iterator[State]:
        """Unpacks a chunk at a time. Call it inside `store.database.read()` for one version."""
        stop = entry.states if stop is None else stop
        for chunk in self.chunks(entry):
            if start < chunk.first + chunk.length and chunk.first < stop:
                stored = chunks.decode(self.body(chunk))
                for fields in stored[max(start - chunk.first, 0) : stop - chunk.first]:
                    paths = [str(self.store.images.path(name)) for name in fields.get("images", ())]
                    yield State.model_validate(fields | {"images": paths})

    def chunks(self, entry: Entry) -> list[Chunk]:
        with self.store.database.read() as connection:
            query = f"SELECT {chunks.COLUMNS} FROM chunks WHERE trajectory = ? ORDER BY first"
            return list(map(Chunk._make, connection.execute(query, (entry.number,))))

    def body(self, chunk: Chunk) -> bytes:
        with self.store.database.read() as connection:
            query = "SELECT body FROM chunks WHERE number = ? AND digest = ?"
            row = connection.execute(query, (chunk.number, chunk.digest)).fetchone()
        if not row:
            raise RunbookError("The trajectory was replaced while it was being read: try again.")
        body: bytes = row[0]
        return body

    def totals(self) -> dict[str, int]:
        joined = "FROM scopes s JOIN trajectories t ON t.scope = s.number"
        chunked = f"{joined} JOIN chunks c ON c.trajectory = t.number"
        queries = {
            "trajectories": f"count(*) {joined}",
            "states": f"sum(t.states) {joined}",
            "images": f"count(DISTINCT i.name) {chunked} JOIN images i ON i.chunk = c.number",
            "text_bytes": f"sum(c.size) {chunked}",
            "unmasked": f"sum(NOT t.masked) {joined}",
        }
        return {
            name: self._rows(f"SELECT {query} WHERE s.name = ?")[0][0] or 0
            for name, query in queries.items()
        }

    def mark(self, kind: str, key: str, value: Any, about: Iterable[str] = ()) -> None:
        """Keep a JSON value until a trajectory that it is `about` is rewritten or forgotten."""
        with self.transaction() as (connection, scope):
            marks.put(connection, scope, kind, well_formed(key), value, about)

    def unmark(self, kind: str, key: str) -> None:
        with self.transaction() as (connection, scope):
            marks.drop(connection, scope, kind, well_formed(key))

    def marks(self, kind: str, key: str | None = None) -> dict[str, Any]:
        with self.store.database.read() as connection:
            status = self.status()
            return marks.read(connection, status.number, kind, well_formed(key)) if status else {}

    def forget(self, ids: Iterable[str]) -> None:
        """Remove all of these from the record alone or, if one is unknown, none."""
        with self.transaction() as (connection, scope):
            for entry in [self.entry(id) for id in ids]:
                marks.drop_about(connection, entry.number, receipts=True)
                connection.execute("DELETE FROM trajectories WHERE number = ?", (entry.number,))
            connection.execute(
                "UPDATE scopes SET generation = generation + 1, forgotten = generation + 1 "
                "WHERE number = ?",
                (scope,),
            )

    def forget_all(self) -> None:
        with self.store.database.write() as connection:
            if status := self.status():
                connection.execute("DELETE FROM scopes WHERE number = ?", (status.number,))
                if status.folder.exists():
                    shutil.rmtree(status.folder)

    def _rows(self, query: str, *more: object) -> list[Any]:
        with self.store.database.read() as connection:
            return connection.execute(query, (self.name, *more)).fetchall()


_ENTRIES = (
    "SELECT t.number, t.generation, t.states, t.head "
    "FROM trajectories t JOIN scopes s ON t.scope = s.number WHERE s.name = ?"
)
