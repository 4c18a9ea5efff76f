"""Chooses the blocks of ranked states that tell the most for their length, within a budget."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from runbook.evidence.excerpts import Excerpt
from runbook.search.blocks import Part
from runbook.search.matching import Match
from runbook.search.question import Question
from runbook.search.terms import terms, terms_in_order

# What a block is worth, for each character, when no word of the question is in it.
PRIORS = {
    Part.CONTENT: 1.0,
    Part.CHROME: 0.3,
    Part.NOTICE: 2.0,
    Part.SAMPLE: 0.6,
    Part.RECORD: 0.08,
    Part.ACTION: 1.5,
    Part.OUTPUT: 0.3,
}
RELEVANCE = 8.0
RECORD_RELEVANCE = 0.4
CHROME_RELEVANCE = 0.7
PAIR_WORTH = 0.5
BEFORE, AFTER = 0.25, 0.4
APPEARED = 1.5
# A command's verdict is at the end of its output.
ENDING = 2.0
DEPTH_CHARACTERS = 2500
WEIGHT_POWER = 2.0
LENGTH_POWER = 0.4
MARKER_CHARACTERS = 12
LOG_WEIGHT_POWER = 2.0
LOG_DEPTH = 1000
OPENING = 4.0
OPENING_CHARACTERS = 450


@dataclass(slots=True)
class Offer:
    excerpt: Excerpt
    lines: Sequence[int]
    text: str
    worth: float
    """For each character."""


def offers(excerpts: Sequence[Excerpt], question: Question, matches: list[Match]) -> list[Offer]:
    """Every block that does not repeat one of a better state, best first."""
    importance = _importance(matches)
    scale = sum(sorted(importance.values())[-4:]) or 1
    found: list[Offer] = []
    seen: set[str] = set()
    for excerpt in excerpts:
        relevance = _with_neighbours(_relevance(excerpt, importance, question.pairs))
        own = _offers(excerpt, [value / scale for value in relevance], seen)
        found += _after_header(own, len(excerpt.header))
    return sorted(found, key=lambda offer: -offer.worth)


def matching(excerpt: Excerpt, question: Question, matches: list[Match]) -> list[int]:
    """The blocks that match about as well as the best one, best first."""
    relevance = _relevance(excerpt, _importance(matches), question.pairs)
    order = sorted(range(len(relevance)), key=lambda block: -relevance[block])
    return [block for block in order if relevance[block] > 0.4 * relevance[order[0]]]


def fill(ranked: list[Offer], characters: int, max_states: int) -> list[Offer]:
    taken: list[Offer] = []
    opened: set[Excerpt] = set()
    for offer in ranked:
        cost = len(offer.text) + MARKER_CHARACTERS
        if offer.excerpt not in opened:
            if len(opened) == max_states:
                continue
            cost += len(offer.excerpt.header) + 2 * MARKER_CHARACTERS
        if cost <= characters:
            characters -= cost
            taken.append(offer)
            opened.add(offer.excerpt)
    return taken


def _importance(matches: list[Match]) -> dict[str, float]:
    return {match.term: match.importance for match in matches if not match.is_pair}


def _relevance(
    excerpt: Excerpt, importance: dict[str, float], pairs: set[tuple[str, str]]
) -> list[float]:
    """A term that is all over the state does not tell its blocks apart."""
    blocks = excerpt.view.blocks
    asked = frozenset(importance)
    hits = [asked & _terms(text) for _, text in blocks]
    spread = Counter(term for found in hits for term in found)
    worth = {term: importance[term] / count**0.5 for term, count in spread.items()}
    own = []
    for (part, text), found in zip(blocks, hits, strict=True):
        value = sum(map(worth.__getitem__, found))
        if len(found) > 1 and part != Part.RECORD:
            together = pairs & _pairs(text)
            value += PAIR_WORTH * sum(importance.get(term, 0) for pair in together for term in pair)
        own.append(value)
    return own


def _with_neighbours(own: list[float]) -> list[float]:
    """An answer often stands beside the words that ask for it: under a heading, after a label."""
    return [
        value + AFTER * previous + BEFORE * following
        for value, previous, following in zip(own, [0, *own], [*own[1:], 0], strict=False)
    ]


def _offers(excerpt: Excerpt, relevance: list[float], seen: set[str]) -> list[Offer]:
    found = []
    appeared = set(excerpt.view.appeared)
    depth = 0
    weight = excerpt.weight ** (WEIGHT_POWER if excerpt.is_page else LOG_WEIGHT_POWER)
    for number, (part, text) in enumerate(excerpt.view.blocks):
        lines = _lines(text)
        novelty = sum(map(len, lines - seen)) / max(sum(map(len, lines)), 1)
        prior = PRIORS[part] / (1 + depth / (DEPTH_CHARACTERS if excerpt.is_page else LOG_DEPTH))
        if part == Part.CONTENT or not excerpt.is_page:
            depth += len(text)
        if not excerpt.is_page and depth - len(text) < OPENING_CHARACTERS:
            # That a step happened is news even if its words are not.
            prior, novelty = prior + OPENING, 1
        if appeared and part != Part.RECORD and not appeared.isdisjoint(excerpt.ranges[number]):
            prior += APPEARED
        if part == Part.OUTPUT and excerpt.caption and number >= len(relevance) - 2:
            prior += ENDING
        match = RELEVANCE * relevance[number]
        match *= {Part.RECORD: RECORD_RELEVANCE, Part.CHROME: CHROME_RELEVANCE}.get(part, 1)
        worth = weight * (prior + match) * novelty**0.5 / (len(text) + 60) ** LENGTH_POWER
        if worth:
            found.append(Offer(excerpt, excerpt.ranges[number], text, worth))
    for offer in found:
        seen |= _lines(offer.text)
    return found


def _after_header(own: list[Offer], header: int) -> list[Offer]:
    """A state's first blocks must also pay for its header."""
    own.sort(key=lambda offer: -offer.worth)
    value, size, entry = 0.0, header, 0.0
    for offer in own:
        value, size = value + offer.worth * len(offer.text), size + len(offer.text)
        entry = max(entry, value / size)
    for offer in own:
        offer.worth = min(offer.worth, entry)
    return own


@lru_cache(maxsize=8192)
def _lines(text: str) -> frozenset[str]:
    return frozenset(map(str.lstrip, text.split("\n")))


@lru_cache(maxsize=8192)
def _terms(text: str) -> frozenset[str]:
    return frozenset(terms(text))


@lru_cache(maxsize=4096)
def _pairs(text: str) -> frozenset[tuple[str, str]]:
    return frozenset(pairwise(terms_in_order(text)))
