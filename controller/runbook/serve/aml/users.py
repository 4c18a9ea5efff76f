"""A memory for each user, over one store. Only the recent ones stay open."""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from runbook.memory import Memory
from runbook.store import Store

MOST_OPEN = 256
# Traces and notes would be copies of what users send, and a warm sandbox each is too many.
_FIXED = {"traces": False, "learn": False, "keep_warm": False}


@dataclass
class _Open:
    memory: Memory
    borrowers: int = 0
    is_reserved: bool = False


class Users:
    def __init__(self, store: Store, most_open: int = MOST_OPEN, **settings: Any) -> None:
        self.store = store
        self._most_open = most_open
        self._settings = settings | _FIXED
        self._open: OrderedDict[str, _Open] = OrderedDict()
        self._changed = threading.Condition()

    @contextmanager
    def memory(self, scope: str, *, alone: bool = False) -> Iterator[Memory]:
        """`alone` waits for the scope's other requests and holds back new ones, for deleting."""
        with self._changed:
            self._changed.wait_for(
                lambda: not (scope in self._open and self._open[scope].is_reserved)
            )
            if scope not in self._open:
                self._open[scope] = _Open(Memory(self.store, scope, **self._settings))
            self._open.move_to_end(scope)
            held = self._open[scope]
            held.borrowers += 1
            if alone:
                held.is_reserved = True
                self._changed.wait_for(lambda: held.borrowers == 1)
        try:
            yield held.memory
        finally:
            with self._changed:
                held.borrowers -= 1
                held.is_reserved &= not alone
                evicted = self._evict()
                self._changed.notify_all()
            if evicted:
                _release(evicted)

    def close(self) -> None:
        while self._open:
            _release(self._open.popitem()[1].memory)
        self.store.close()

    def _evict(self) -> Memory | None:
        idle = (scope for scope, held in self._open.items() if not held.borrowers)
        scope = next(idle, None) if len(self._open) > self._most_open else None
        return None if scope is None else self._open.pop(scope).memory


def _release(memory: Memory) -> None:
    """`Memory.close` would also close the store, which the others are using."""
    if "crew" in vars(memory):
        memory.crew.close()
    memory.index.close()
