"""A cache for functions that are mapped over millions of lines and words."""

from collections.abc import Callable, Hashable
from typing import TypeVar

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class _Memo(dict[Key, Value]):
    def __init__(self, function: Callable[[Key], Value], size: int) -> None:
        self._function, self._size = function, size

    def __missing__(self, key: Key) -> Value:
        if len(self) >= self._size:
            self.clear()
        value = self[key] = self._function(key)
        return value


def memo(size: int) -> Callable[[Callable[[Key], Value]], Callable[[Key], Value]]:
    """Like `lru_cache`, but a hit is one dict lookup, at a third of the cost."""
    return lambda function: _Memo(function, size).__getitem__
