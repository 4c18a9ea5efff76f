"""The lines that went and came between two texts, in a time that their length bounds."""

from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from os.path import commonprefix
from typing import Literal

# Lining two texts up can take minutes where lines repeat.
MOST_LINE_PAIRS = 1_000_000

Change = tuple[Literal["-", "+"], int]


def differences(old: list[str], new: list[str]) -> list[Change]:
    """Each with its place in its own text. In long texts, lines that only moved may not count."""
    head = len(commonprefix([old, new]))  # noqa: RUF071
    tail = len(commonprefix([old[head:][::-1], new[head:][::-1]]))  # noqa: RUF071
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    find = _aligned if len(old) * len(new) <= MOST_LINE_PAIRS else _counted
    return [(sign, head + place) for sign, place in find(old, new)]


def _aligned(old: Sequence[str], new: Sequence[str]) -> Iterator[Change]:
    for tag, a, b, c, d in SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal":
            yield from (("-", place) for place in range(a, b))
            yield from (("+", place) for place in range(c, d))


def _counted(old: Sequence[str], new: Sequence[str]) -> Iterator[Change]:
    gone, come = _surplus(old, new), _surplus(new, old)
    if not gone and not come:
        gone = come = [place for place, line in enumerate(old) if line != new[place]]
    changes: list[Change] = [("-", place) for place in gone]
    changes += [("+", place) for place in come]
    return iter(sorted(changes, key=lambda change: change[1]))


def _surplus(lines: Sequence[str], others: Sequence[str]) -> list[int]:
    left, places = Counter(others), []
    for place, line in enumerate(lines):
        left[line] -= 1
        if left[line] < 0:
            places.append(place)
    return places
