"""The baseline that needs no model: BM25 over whole states, best first, within a budget."""

import time
from collections.abc import Iterable

import Stemmer

from runbook.bench.recall import Recalled
from runbook.bench.records import Item
from runbook.evidence.model import CHARACTERS_PER_TOKEN
from runbook.extras import optional
from runbook.trajectory import State, Trajectory

# A longer state is ranked whole and shown cut, or one observation would take all of a budget.
STATE_CHARACTERS = 2000
_SEPARATOR = 2


class Ranker:
    """BM25 over texts that `words_of` has cut."""

    def __init__(self, texts: Iterable[list[str]]) -> None:
        self._index = optional("bm25s").BM25()
        self._index.index(list(texts), show_progress=False)

    def best_first(self, query: str) -> list[int]:
        """The places of all the texts, or of none for a query without words."""
        if not (words := words_of(query)):
            return []
        return list((-self._index.get_scores(words)).argsort(kind="stable"))


class Bm25:
    def __init__(self) -> None:
        optional("bm25s")
        self._states: dict[str, list[tuple[str, list[str]]]] = {}
        self._ranker: Ranker | None = None

    def insert(self, trajectory: Trajectory) -> None:
        """In place of any with its id. A state's number is among its words."""
        self._states[trajectory.id] = [
            (_written(trajectory.id, number, state), words_of(f"step {number} {_text(state)}"))
            for number, state in enumerate(trajectory.states)
        ]
        self._ranker = None

    def recall(self, text: str, budget: int) -> Recalled:
        """A state that does not fit is passed over for a later one that does."""
        states = [state for states in self._states.values() for state in states]
        if not states:
            return Recalled()
        self._ranker = self._ranker or Ranker(words for _, words in states)
        started = time.perf_counter()
        items, room = [], budget * CHARACTERS_PER_TOKEN
        for place in self._ranker.best_first(text):
            if (size := len(written := states[place][0]) + _SEPARATOR) <= room:
                items.append(Item("text", written))
                room -= size
        return Recalled(items, seconds=time.perf_counter() - started)


def words_of(text: str) -> list[str]:
    # The library's own pattern drops words of one character, such as the numbers of steps.
    options = {"token_pattern": r"\w+", "return_ids": False, "show_progress": False}
    return list(optional("bm25s").tokenize(text, stemmer=Stemmer.Stemmer("english"), **options)[0])


def _text(state: State) -> str:
    return "\n".join(filter(None, [state.action, state.observation]))


def _written(id: str, number: int, state: State) -> str:
    facts = [f"### {id}:{number}", state.role, f"{state.time:%Y-%m-%d %H:%M}" if state.time else ""]
    text = _text(state)
    cut = text[:STATE_CHARACTERS] + "…" * (len(text) > STATE_CHARACTERS)
    return f"{' · '.join(filter(None, facts))}\n{cut}"
