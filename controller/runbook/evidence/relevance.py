"""How well each block of a state matches a question."""

from collections import Counter
from functools import lru_cache
from itertools import pairwise
from math import fsum

from runbook.search.blocks import Part
from runbook.search.matching import Match
from runbook.search.question import Question
from runbook.search.terms import terms, terms_in_order
from runbook.search.views import View

PAIR_WORTH = 0.5
BEFORE, AFTER = 0.25, 0.4
# Matching this many of the most important terms is a relevance of 1.
FULL_MATCH_TERMS = 4


class Relevance:
    def __init__(self, question: Question, matches: list[Match]) -> None:
        importance = {match.term: match.importance for match in matches if not match.is_pair}
        scale = sum(sorted(importance.values())[-FULL_MATCH_TERMS:]) or 1
        self._importance = {term: value / scale for term, value in importance.items()}
        self._asked = frozenset(importance)
        self._pairs = question.pairs

    def own(self, view: View) -> list[float]:
        """A term that is all over the state does not tell its blocks apart."""
        importance, has_pairs = self._importance, view.step.kind == "page"
        hits = [self._asked & _terms(text) for _, text in view.blocks]
        spread = Counter(term for found in hits for term in found)
        worth = {term: importance[term] / count**0.5 for term, count in spread.items()}
        values = []
        for (part, text), found in zip(view.blocks, hits, strict=True):
            # fsum, because the order of a set differs from one process to the next.
            value = fsum(map(worth.__getitem__, found))
            if has_pairs and len(found) > 1 and part != Part.RECORD:
                together = self._pairs & _pairs(text)
                value += PAIR_WORTH * fsum(importance.get(t, 0) for pair in together for t in pair)
            values.append(value)
        return values

    def with_neighbours(self, view: View) -> list[float]:
        """An answer often stands beside the words that ask for it, such as under a heading."""
        own = self.own(view)
        return [
            value + AFTER * previous + BEFORE * following
            for value, previous, following in zip(own, [0, *own], [*own[1:], 0], strict=False)
        ]

    def is_only_in_thought(self, view: View) -> bool:
        return not self._asked.isdisjoint(_terms(view.thought)) and not any(self.own(view))

    def best_blocks(self, view: View) -> list[int]:
        """Those that match about as well as the best one, best first."""
        own = self.own(view)
        order = sorted(range(len(own)), key=lambda block: -own[block])
        return [block for block in order if own[block] > 0.4 * own[order[0]]]


@lru_cache(maxsize=8192)
def _terms(text: str) -> frozenset[str]:
    return frozenset(terms(text))


@lru_cache(maxsize=4096)
def _pairs(text: str) -> frozenset[tuple[str, str]]:
    return frozenset(pairwise(terms_in_order(text)))
