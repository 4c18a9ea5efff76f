"""The scopes of one store, each opened when it is first looked at."""

import threading
from pathlib import Path
from typing import Any

from runbook.errors import RunbookError
from runbook.memory import Memory
from runbook.serve.viewer.listing import Listing
from runbook.settings import Settings
from runbook.store import Store


class Scopes:
    def __init__(self, store: Path | None, scope: str | None, **settings: Any) -> None:
        if scope:
            Memory.existing(store, scope).close()
        self.settings = Settings.load(store=store, scope=scope, **settings)
        self.store = Store(self.settings.store, create=False)
        self._flags = settings | {"keep_warm": False}
        self._open: dict[str, Listing] = {}
        self._lock = threading.Lock()

    def listing(self, name: str) -> Listing:
        with self._lock:
            listing = self._open.get(name) or Listing(Memory(self.store, name, **self._flags))
            if not listing.memory.scope.has_been_used():
                raise RunbookError(f"The store has nothing in scope {name!r}.")
            return self._open.setdefault(name, listing)

    def memory(self, name: str) -> Memory:
        return self.listing(name).memory

    def close(self) -> None:
        for listing in self._open.values():
            listing.memory.close()
        self.store.close()
