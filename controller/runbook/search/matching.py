"""Each term's share in each state's score.

BM25 over a state's fields, with two changes. A term counts once in a field. And its rarity is
counted over pages, not visits, so that a page does not bury itself by being visited often.
"""

import math
from dataclasses import dataclass
from itertools import islice

import numpy as np

from runbook.search.catalog import Floats, Ints
from runbook.search.haystack import Haystack
from runbook.search.question import Question
from runbook.search.terms import terms

MAX_TERMS = 96
MAX_TERMS_LOOKED_UP = 250
MAX_PAIRS = 48

# By field: title, heading, form, data, change, thought.
FIELD_WEIGHTS = np.array([1.0, 0.5, 1.0, 0.3, 0.5, 0.3], np.float32)
LENGTH_EFFECTS = np.array([0.5, 0.4, 0.4, 0.6, 0.4, 0.6], np.float32)
HALF_WEIGHT = 0.7
PAGE_THOUGHTS = 0.65
SATURATION = 0.75


@dataclass
class Match:
    term: str
    weight: float
    """In the question."""
    importance: float
    """Its weight times its rarity."""
    states: Ints
    scores: Floats
    is_pair: bool


def rarity(count: float, total: float) -> float:
    return math.log(1 + max(total - count + 0.5, 0) / (count + 0.5))


def best_first(scores: Floats, count: int) -> Ints:
    """The places of the highest scores above 0. Of equal ones, the earlier comes first."""
    places = np.flatnonzero(scores > 0)
    if len(places) > count:
        places = places[scores[places] >= np.partition(scores[places], -count)[-count]]
    return places[np.argsort(-scores[places], kind="stable")[:count]]


def matches(haystack: Haystack, question: Question) -> list[Match]:
    """For the most important terms that the haystack holds."""
    shares, lengths = haystack.shares, haystack.lengths
    pages = float(shares.sum())
    usual = np.maximum(lengths @ shares / np.maximum((lengths > 0) @ shares, 1e-6), 1)
    effects = LENGTH_EFFECTS[:, None]
    worth = FIELD_WEIGHTS[:, None] / (1 - effects + effects * lengths / usual[:, None])
    pairs = question.joined.keys() - question.weights.keys()
    page_count, has_pages = int(haystack.pages.max()) + 1, haystack.is_page.any()
    found = []
    for term, (weight, by_field) in _lookups(haystack, question).items():
        scores = np.zeros(len(haystack), np.float32)
        for field, states in enumerate(by_field):
            if len(states):
                scores[states] += worth[field].take(states) * rarity(shares[states].sum(), pages)
        importance = weight * rarity(float(shares @ (scores > 0)), pages)
        if has_pages and len(thought_of := by_field[-1]):
            # What agents said on other visits describes the page too, and in people's words.
            said = np.bincount(haystack.pages[thought_of], shares[thought_of], page_count) ** 0.5
            said = (PAGE_THOUGHTS * rarity(said.sum(), pages) * said).astype(np.float32)
            scores += said.take(haystack.pages)
        states = np.flatnonzero(scores > 0)
        scores = weight * scores[states] ** np.float32(SATURATION)
        found.append(Match(term, weight, importance, states, scores, term in pairs))
    return sorted(found, key=lambda match: -match.importance)[:MAX_TERMS]


def _lookups(haystack: Haystack, question: Question) -> dict[str, tuple[float, list[Ints]]]:
    """An unknown word is tried as two: the haystack may write `smartwatch` as `watch`."""
    asked = dict(sorted(question.weights.items(), key=lambda item: -item[1])[:MAX_TERMS_LOOKED_UP])
    pairs = islice(question.joined.items(), MAX_PAIRS if haystack.is_page.any() else 0)
    weights = dict(pairs) | asked
    found = haystack.states_with(weights)
    unknown = [term for term in asked if term not in found and term.isalpha() and len(term) < 16]
    for term in unknown[:12]:
        cuts = range(4, len(term) - 3)
        ends = haystack.states_with(term[cut:] for cut in cuts)
        if cut := next((cut for cut in cuts if term[cut:] in ends), None):
            halves = haystack.states_with(sorted({term[cut:], *terms(term[:cut])}))
            weights = dict.fromkeys(halves, asked[term] * HALF_WEIGHT) | weights
            found |= halves
    return {term: (weights[term], by_field) for term, by_field in found.items()}
