"""A scope's trajectories as rows, kept in memory so that a page of 100,000 is quick."""

import threading
from datetime import datetime

import msgspec

from runbook.memory import Memory
from runbook.search.haystack import Filter
from runbook.search.views import one_line
from runbook.store import Status

GOAL_CHARACTERS = 400


class Row(msgspec.Struct, gc=False):
    id: str
    goal: str = ""
    source: str | None = None
    project: str | None = None
    outcome: str | None = None
    started: datetime | None = None
    states: int = 0


_decode = msgspec.json.Decoder(Row).decode


class Listing:
    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self._status: Status | None = None
        self._by_id: dict[str, Row] = {}
        self._rows: list[Row] = []
        self._lock = threading.Lock()

    def matching(self, words: str, only: Filter) -> list[Row]:
        """Those with every word in their id or the start of their goal."""
        rows = self._current()
        if only != Filter():
            with self.memory.haystack(only) as haystack:
                chosen = set(haystack.ids)
            rows = [row for row in rows if row.id in chosen]
        for word in words.casefold().split():
            rows = [row for row in rows if word in f"{row.id} {row.goal}".casefold()]
        return rows

    def _current(self) -> list[Row]:
        """Newest first. Reads only what was written since the last call."""
        scope = self.memory.scope
        with self._lock, scope.store.database.read():
            old, new = self._status, scope.status()
            if new == old:
                return self._rows
            since = 0
            if old and new and old.folder == new.folder and new.forgotten <= old.generation:
                since = old.generation
            else:
                self._by_id = {}
            for entry in scope.entries(since):
                row = _decode(entry.head)
                row.goal, row.states = one_line(row.goal, GOAL_CHARACTERS), entry.states
                self._by_id[row.id] = row
            self._rows = sorted(self._by_id.values(), key=_time, reverse=True)
            self._status = new
            return self._rows


def _time(row: Row) -> float:
    return row.started.timestamp() if row.started else float("-inf")
