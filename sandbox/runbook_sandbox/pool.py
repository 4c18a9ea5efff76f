"""Keeps one sandbox started ahead of need."""

import threading
from typing import Self

from .sandbox import Sandbox
from .spec import SandboxError, Spec


class Pool:
    """Like every sandbox, the waiting one is closed when the process exits."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self._lock = threading.Lock()
        self._waiting: Sandbox | None = None
        self._closed = False

    def warm(self) -> None:
        """Start the next sandbox, unless one is waiting or the pool is closed."""
        with self._lock:
            if not self._closed:
                self._waiting = self._next()

    def take(self) -> Sandbox:
        """A sandbox that has never been used, which the caller must close."""
        with self._lock:
            if self._closed:
                raise SandboxError("The pool of sandboxes is closed; make a new one.")
            return self._next()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._waiting:
                self._waiting.close()
                self._waiting = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _next(self) -> Sandbox:
        waiting, self._waiting = self._waiting, None
        if waiting and waiting.alive:
            return waiting
        if waiting:
            waiting.close()  # it died while it waited
        return Sandbox(self.spec)
