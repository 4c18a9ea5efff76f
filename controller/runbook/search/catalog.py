"""The part of one version of an index that ranking keeps in memory, and access to the rest."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from runbook.errors import RunbookError
from runbook.search import schema
from runbook.search.analysis import FACTS
from runbook.search.looks import LOOK_BYTES
from runbook.search.views import Step, View
from runbook.store.database import Database
from runbook.store.packing import unpack
from runbook.trajectory import Trajectory

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]

CACHED_POSTINGS = 20_000
_NONE: Ints = np.empty(0, np.int64)

_decode_view = msgspec.msgpack.Decoder(View).decode
_split_views = msgspec.msgpack.Decoder(list[msgspec.Raw]).decode
_decode_steps = msgspec.msgpack.Decoder(list[Step]).decode


class Catalog:
    """States are known by their number in the index, which rises and is never used again."""

    def __init__(self, database: Database, progress: schema.Progress, older: "Catalog | None"):
        self.database = database
        self.progress = progress
        last = int(older.numbers[-1]) if older and len(older.numbers) else 0
        query = "SELECT number, run, position, facts FROM states WHERE number > ? ORDER BY number"
        numbers, runs, positions, facts = _columns(self.rows(query, last), 4)
        self.numbers: Ints = np.array(numbers, np.int64)
        self.runs: Ints = np.array(runs, np.int64)
        self.positions: Ints = np.array(positions, np.int64)
        self.facts: NDArray[Any] = np.frombuffer(b"".join(facts), FACTS)
        self._steps: dict[int, Step] = older._steps if older else {}
        if older:
            for name in ("numbers", "runs", "positions", "facts"):
                setattr(self, name, np.concatenate([getattr(older, name), getattr(self, name)]))
        query = "SELECT number, id, generation, goal_length, ended FROM runs ORDER BY number"
        run_numbers, ids, generations, goal_lengths, times = _columns(self.rows(query), 5)
        self.run_times = np.array(times, np.float64)
        self.run_numbers: Ints = np.array(run_numbers, np.int64)
        self.run_ids: Sequence[str] = ids
        self.run_generations: Sequence[int] = generations
        self.goal_lengths: Floats = np.array(goal_lengths, np.float32)
        self._postings: dict[tuple[str, str], Ints] = {}
        self._heads: dict[int, Trajectory] = {}

    @classmethod
    def current(cls, database: Database, older: "Catalog | None") -> "Catalog":
        with database.read() as connection:
            progress = schema.progress(connection)
            if older and older.database is database:
                if older.progress == progress:
                    return older
                if older.progress.removals == progress.removals and older.progress < progress:
                    return cls(database, progress, older)
            return cls(database, progress, None)

    @cached_property
    def run_places(self) -> dict[str, int]:
        return {id: place for place, id in enumerate(self.run_ids)}

    @cached_property
    def pages(self) -> Ints:
        return np.unique(self.facts["page"], return_inverse=True)[1]

    @cached_property
    def looks(self) -> tuple[Ints, NDArray[np.uint8]]:
        """Each image's state, and its look."""
        states, looks = _columns(self.rows("SELECT state, looks FROM looks"), 2)
        counts = [len(joined) // LOOK_BYTES for joined in looks]
        return (
            np.repeat(np.array(states, np.int64), counts),
            np.frombuffer(b"".join(looks), np.uint8).reshape(-1, LOOK_BYTES),
        )

    def postings(self, table: str, terms: Sequence[str]) -> list[Ints]:
        """For each term, the numbers of the rows that hold it."""
        if len(self._postings) > CACHED_POSTINGS:
            self._postings = {}
        known = self._postings
        if missing := [term for term in dict.fromkeys(terms) if (table, term) not in known]:
            rows = f"SELECT group_concat(rowid, ' ') FROM {table} WHERE {table} MATCH value"
            quoted = msgspec.json.encode([f'"{term}"' for term in missing]).decode()
            found = self.rows(f"SELECT ({rows}) FROM json_each(?)", quoted)
            for term, (joined,) in zip(missing, found, strict=True):
                known[table, term] = np.fromstring(joined, np.int64, sep=" ") if joined else _NONE
        return [known[table, term] for term in terms]

    def view(self, number: int) -> View:
        first, packed = self._sheaf("views", number)
        return _decode_view(_split_views(unpack(packed))[number - first])

    def steps(self, numbers: list[int]) -> list[Step]:
        with self.database.read():
            for number in numbers:
                if number not in self._steps:
                    first, packed = self._sheaf("steps", number)
                    self._steps.update(enumerate(_decode_steps(unpack(packed)), first))
        return [self._steps[number] for number in numbers]

    def head(self, run_number: int) -> Trajectory:
        if run_number not in self._heads:
            rows = self.rows("SELECT head FROM runs WHERE number = ?", run_number)
            if not rows:
                raise _changed()
            self._heads[run_number] = Trajectory.model_validate_json(rows[0][0])
        return self._heads[run_number]

    def rows(self, query: str, *arguments: object) -> list[Any]:
        with self.database.read() as connection:
            return connection.execute(query, arguments).fetchall()

    def _sheaf(self, column: str, number: int) -> tuple[int, bytes]:
        query = f"SELECT first, count, {column} FROM sheaves WHERE first <= ? ORDER BY first DESC"
        for first, count, packed in self.rows(f"{query} LIMIT 1", number):
            if number < first + count:
                return first, packed
        raise _changed()


def _changed() -> RunbookError:
    return RunbookError("A trajectory was replaced or forgotten during the query: ask again.")


def _columns(rows: list[Any], count: int) -> list[Sequence[Any]]:
    return list(zip(*rows, strict=True)) if rows else [()] * count
