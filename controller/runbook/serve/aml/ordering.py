"""Where a chunk belongs in its session. Adds may arrive in any order."""

import re
import zlib
from collections.abc import Sequence
from typing import NamedTuple

from runbook.trajectory import State

_NUMBERED = re.compile(r"(?<![a-z])(?:chunk|part|batch)[-_:#=. ]?(\d{1,9})\Z", re.IGNORECASE)


class Order(NamedTuple):
    """What a chunk tells of its place. Most ids are opaque, and many messages have no time."""

    first: float | None = None
    last: float | None = None
    series: int | None = None
    """Stands for the request's id without its number."""
    number: int | None = None

    @classmethod
    def of(cls, request_id: str, states: Sequence[State]) -> "Order":
        times = [state.time.timestamp() for state in states if state.time]
        order = cls(times[0], times[-1]) if times else cls()
        if found := _NUMBERED.search(request_id):
            series = zlib.crc32(ascii(request_id[: found.start()]).encode())
            return order._replace(series=series, number=int(found[1]))
        return order

    def precedes(self, other: "Order") -> bool:
        """False where they cannot be told apart, so that the order of arrival stands."""
        if self.number is not None and other.number is not None and self.series == other.series:
            return self.number < other.number
        if self.first is None or other.first is None:
            return False
        return (self.first, self.last) < (other.first, other.last)
