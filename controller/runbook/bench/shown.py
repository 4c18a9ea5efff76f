"""Whether evidence really shows a state. It reads the text alone, so all methods fare alike."""

import re
from functools import lru_cache

from runbook.trajectory import State

SHARE = 0.8
"""Of a state's runs of three words, which must be quoted."""
ENOUGH = 60
"""Runs that suffice for a long state: about 400 characters."""

_RUN = 3
_HEADER = re.compile(r"^#{2,3} (?:(\S+:\d+)(?= |$)|run ).*", re.MULTILINE)
_SAME_AS = re.compile(r"\bas in (\S+:\d+)")


class Shown:
    """A citation, a header or a line in a timeline is not enough: the state must be quoted."""

    def __init__(self, evidence: str) -> None:
        headers = list(_HEADER.finditer(evidence))
        ends = [header.start() for header in headers[1:]] + [len(evidence)]
        self._passages: dict[str, str] = {}
        for header, end in zip(headers, ends, strict=False):
            if citation := header[1]:
                earlier = self._passages.get(citation, "")
                self._passages[citation] = earlier + evidence[header.end() : end]

    def place(self, citation: str, state: State) -> int | None:
        """Its place among the passages, from 0, or None if too little of it is quoted.

        What counts stands under its own header, or under one that it refers to for the same lines.
        """
        if (own := self._passages.get(citation)) is None:
            return None
        passages = [own, *(self._passages.get(other, "") for other in _SAME_AS.findall(own))]
        sizes = range(1, _RUN + 1)
        quoted = {run for text in passages for size in sizes for run in _runs(_words(text), size)}
        wanted = _runs_of(state.action or "", state.observation)
        if len(wanted & quoted) < min(SHARE * len(wanted), ENOUGH):
            return None
        return list(self._passages).index(citation)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)


def _runs(words: list[str], size: int) -> set[tuple[str, ...]]:
    return set(zip(*(words[start:] for start in range(size)), strict=False))


@lru_cache(maxsize=64)
def _runs_of(*texts: str) -> set[tuple[str, ...]]:
    return {run for words in map(_words, texts) for run in _runs(words, min(len(words), _RUN))}
