"""Writes one trajectory over its stored version, keeping the chunks that it still begins with."""

import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Literal

import msgspec

from runbook.errors import UsageError
from runbook.masking import mask_json
from runbook.store import chunks, marks
from runbook.store.chunks import Chunk, Fields, head_of
from runbook.store.images import Images
from runbook.store.packing import pack
from runbook.trajectory import State, Trajectory


@dataclass
class Written:
    change: Literal["added", "unchanged", "replaced"]
    missing_images: list[str] = field(default_factory=list)
    """Images that could not be read. Their states are stored without them."""


class Write:
    def __init__(
        self, connection: sqlite3.Connection, images: Images, scope: int, masking: bool
    ) -> None:
        self._sql = connection.execute
        self._connection = connection
        self._images = images
        self._scope = scope
        self._masking = masking
        self._generation: int = self._sql(
            "SELECT generation + 1 FROM scopes WHERE number = ?", (scope,)
        ).fetchone()[0]
        self._missing: dict[str, None] = {}
        self._changed = self._was_masked = False
        self._number = 0
        self.released_images: set[str] = set()

    def run(self, trajectory: Trajectory, states: Iterable[State], start: int) -> Written:
        known = self._sql(
            "SELECT number, states, masked, head FROM trajectories WHERE scope = ? AND id = ?",
            (self._scope, trajectory.id),
        ).fetchone()
        self._number, count, self._was_masked, old_head = known or self._create(trajectory.id)
        if not 0 <= start <= count:
            raise UsageError(f"Trajectory {trajectory.id} has {count} states, not {start}.")
        count = self._write_states(iter(states), start)
        # Only now: a reader that streams the states learns the outcome last.
        fields = trajectory.model_dump(mode="json", exclude={"states"}, exclude_defaults=True)
        head = msgspec.json.encode(self._masked(fields, keep=("id", "parent")))
        if not self._changed and head == old_head:
            return Written("unchanged", list(self._missing))
        # A run that grows gains an end and an outcome. Any other new head is another version.
        if known and ((start == 0 and not self._changed) or _has_other_goal(old_head, head)):
            marks.drop_about(self._connection, self._number)
        masked = self._masking and (start == 0 or self._was_masked)
        self._sql(
            "UPDATE trajectories SET generation = ?, states = ?, masked = ?, head = ? "
            "WHERE number = ?",
            (self._generation, count, masked, head, self._number),
        )
        self._sql(
            "UPDATE scopes SET generation = ? WHERE number = ?", (self._generation, self._scope)
        )
        return Written("replaced" if known else "added", list(self._missing))

    def _create(self, id: str) -> tuple[int, int, bool, bytes]:
        cursor = self._sql(
            "INSERT INTO trajectories (scope, id, generation, states, masked, head) "
            "VALUES (?, ?, 0, 0, 0, '')",
            (self._scope, id),
        )
        return cursor.lastrowid or 0, 0, False, b""

    def _write_states(self, states: Iterator[State], start: int) -> int:
        rows = self._sql(
            f"SELECT {chunks.COLUMNS} FROM chunks "
            "WHERE trajectory = ? AND first + count > ? ORDER BY first",
            (self._number, start),
        ).fetchall()
        position = start
        for chunk in map(Chunk._make, rows):
            kept = self._stored(chunk)[: position - chunk.first] if position > chunk.first else []
            batch = list(islice(states, chunk.length - len(kept)))
            if not self._holds(chunk, kept, batch):
                return self._rewrite(chunk, kept, chain(batch, states))
            position = chunk.first + chunk.length
        return self._append(position, [], states, {})

    def _holds(self, chunk: Chunk, kept: list[Fields], batch: list[State]) -> bool:
        def is_stored(states: list[Fields]) -> bool:
            return chunks.digest(chunks.encode(kept + states)) == chunk.digest

        given = [self._fields(state) for state in batch]
        # Text that equals masked text has nothing to mask, which saves the scan.
        if self._was_masked and is_stored(given):
            return True
        given = [self._masked(fields) for fields in given]
        if self._missing:
            for state, fields, old in zip(
                batch, given, self._stored(chunk)[len(kept) :], strict=False
            ):
                _restore_images(state, fields, _pictured([old]))
        return is_stored(given)

    def _rewrite(self, chunk: Chunk, kept: list[Fields], states: Iterator[State]) -> int:
        pictured: dict[bytes, list[str]] = {}
        for number, name in self._sql(
            "SELECT chunk, json_group_array(name) FROM chunks JOIN images ON chunk = number "
            "WHERE trajectory = ? AND first >= ? GROUP BY chunk",
            (self._number, chunk.first),
        ).fetchall():
            self.released_images.update(msgspec.json.decode(name))
            pictured |= _pictured(self._stored(chunk._replace(number=number)))
        self._sql(
            "DELETE FROM chunks WHERE trajectory = ? AND first >= ?", (self._number, chunk.first)
        )
        marks.drop_about(self._connection, self._number)
        self._changed = True
        return self._append(chunk.first, kept, states, pictured)

    def _append(
        self,
        position: int,
        kept: list[Fields],
        states: Iterator[State],
        pictured: dict[bytes, list[str]],
    ) -> int:
        if kept:
            position = self._insert(position, kept)
        for batch in chunks.batches(states):
            given = [self._masked(self._fields(state)) for state in batch]
            for state, fields in zip(batch, given, strict=True):
                _restore_images(state, fields, pictured)
            position = self._insert(position, given)
        return position

    def _insert(self, first: int, states: list[Fields]) -> int:
        encoded = chunks.encode(states)
        place = (self._number, first, len(states), self._generation)
        number = self._sql(
            "INSERT INTO chunks (trajectory, first, count, generation, size, digest, body) "
            "VALUES (?, ?, ?, ?, ?, ?, ?)",
            (*place, len(encoded), chunks.digest(encoded), pack(encoded)),
        ).lastrowid
        names = {name for state in states for name in state.get("images", ())}
        self._connection.executemany(
            "INSERT INTO images VALUES (?, ?)", ((number, n) for n in names)
        )
        self._changed = True
        return first + len(states)

    def _stored(self, chunk: Chunk) -> list[Fields]:
        row = self._sql("SELECT body FROM chunks WHERE number = ?", (chunk.number,)).fetchone()
        return chunks.decode(row[0])

    def _fields(self, state: State) -> Fields:
        fields = state.model_dump(mode="json", exclude={"images"}, exclude_defaults=True)
        for source in state.images:
            if name := self._images.add(source):
                fields.setdefault("images", []).append(name)
            else:
                self._missing["an inline image" if source.startswith("data:") else source] = None
        return fields

    def _masked(self, fields: Fields, keep: tuple[str, ...] = ("images",)) -> Fields:
        if not self._masking:
            return fields
        return {key: value if key in keep else mask_json(value) for key, value in fields.items()}


def _has_other_goal(old_head: bytes, head: bytes) -> bool:
    old, new = (head_of(each).goal for each in (old_head, head))
    return bool(old) and old != new


def _pictured(states: list[Fields]) -> dict[bytes, list[str]]:
    return {_identity(state): state["images"] for state in states if "images" in state}


def _restore_images(state: State, fields: Fields, pictured: dict[bytes, list[str]]) -> None:
    """Ingesting again after the screenshots were deleted must not lose our copies."""
    lost_some = len(fields.get("images", ())) < len(state.images)
    if lost_some and pictured and (names := pictured.get(_identity(fields))):
        fields["images"] = names


def _identity(state: Fields) -> bytes:
    return chunks.digest(chunks.encode([state | {"images": None}]))
