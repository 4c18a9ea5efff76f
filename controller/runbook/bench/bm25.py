"""The baseline that needs no model: BM25 over whole states, best first, within a budget."""

import time
from typing import Any

import Stemmer

from runbook.bench.recall import Recalled
from runbook.bench.records import Item
from runbook.evidence.model import CHARACTERS_PER_TOKEN
from runbook.extras import optional
from runbook.trajectory import State, Trajectory

# A longer state is ranked whole and shown cut, or one observation would take all of a budget.
STATE_CHARACTERS = 2000
_SEPARATOR = 2


class Bm25:
    def __init__(self) -> None:
        self._bm25s = optional("bm25s")
        self._stemmer = Stemmer.Stemmer("english")
        self._states: dict[str, list[tuple[str, list[str]]]] = {}
        self._index: Any = None

    def insert(self, trajectory: Trajectory) -> None:
        """In place of any with its id. A state's number is among its words."""
        self._states[trajectory.id] = [
            (_written(trajectory.id, number, state), self._words(f"step {number} {_text(state)}"))
            for number, state in enumerate(trajectory.states)
        ]
        self._index = None

    def recall(self, text: str, budget: int) -> Recalled:
        """A state that does not fit is passed over for a later one that does."""
        states = [state for states in self._states.values() for state in states]
        if states and self._index is None:
            index = self._bm25s.BM25()
            index.index([words for _, words in states], show_progress=False)
            self._index = index
        started = time.perf_counter()
        if not states or not (words := self._words(text)):
            return Recalled()
        items, room = [], budget * CHARACTERS_PER_TOKEN
        for place in (-self._index.get_scores(words)).argsort(kind="stable"):
            if (size := len(written := states[place][0]) + _SEPARATOR) <= room:
                items.append(Item("text", written))
                room -= size
        return Recalled(items, seconds=time.perf_counter() - started)

    def _words(self, text: str) -> list[str]:
        # The library's own pattern drops words of one character, such as the numbers of steps.
        options = {"token_pattern": r"\w+", "return_ids": False, "show_progress": False}
        return list(self._bm25s.tokenize(text, stemmer=self._stemmer, **options)[0])


def _text(state: State) -> str:
    return "\n".join(filter(None, [state.action, state.observation]))


def _written(id: str, number: int, state: State) -> str:
    facts = [f"### {id}:{number}", state.role, f"{state.time:%Y-%m-%d %H:%M}" if state.time else ""]
    text = _text(state)
    cut = text[:STATE_CHARACTERS] + "…" * (len(text) > STATE_CHARACTERS)
    return f"{' · '.join(filter(None, facts))}\n{cut}"
