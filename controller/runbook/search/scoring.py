"""How well each state and each trajectory of a haystack matches a question.

BM25 over a state's fields, with two changes. A term counts once in a field. And its rarity is
counted over pages, not visits, so that a page does not bury itself by being visited often.
"""

from dataclasses import dataclass

import numpy as np

from runbook.search.analysis import Field
from runbook.search.catalog import Floats, Ints
from runbook.search.haystack import Haystack
from runbook.search.question import Question
from runbook.search.terms import terms

MAX_TERMS = 64
MAX_TERMS_LOOKED_UP = 400

# For a page: title, heading, form, data, change, thought.
FIELD_WEIGHTS = np.array([1.0, 0.5, 1.0, 0.3, 0.5, 0.3], np.float32)
LENGTH_EFFECTS = np.array([0.5, 0.4, 0.4, 0.6, 0.4, 0.6], np.float32)
GOAL_WEIGHT = 0.2
SITE_EFFECT = 0.7
PART_WEIGHT = 0.7
FROM_PREVIOUS = 0.1
FROM_NEXT = 0.05
POPULARITY = 0.02
PAGE_THOUGHTS = 0.65
SATURATION = 0.75
SITES_NAMED = 8
NAME_WEIGHT = 1.0
HOLDING_WEIGHT = 0.3
LOOKALIKE = 0.8


@dataclass
class Match:
    """One term's share in the scores."""

    term: str
    weight: float
    importance: float
    """Its weight in the question times its rarity."""
    states: Ints
    scores: Floats
    is_pair: bool


@dataclass
class Scores:
    matches: list[Match]
    context: Floats
    """For each state, what its trajectory and its screenshot add."""
    factor: Floats
    """For each state, how well its site fits the question's setting."""
    states: Floats
    runs: Floats
    lookalikes: set[int]
    """The states whose screenshots are much like the question's."""


def score(haystack: Haystack, question: Question, look: bytes = b"") -> Scores:
    matches = _matches(haystack, question)
    total = np.zeros(len(haystack), np.float32)
    for match in matches:
        total[match.states] += match.scores
    goals = _goal_scores(haystack, matches)
    context = GOAL_WEIGHT * goals[haystack.runs] + _from_neighbours(haystack, total)
    lookalikes = set()
    if look:
        likeness = np.clip(haystack.resemblance(look), 0, 1)
        context += max(total.max(initial=0), 1) * 1.5 * likeness**6
        lookalikes = set(np.flatnonzero(likeness > max(LOOKALIKE, likeness.max() - 0.03)).tolist())
    factor = _site_factor(haystack, question) * haystack.shares**-POPULARITY
    states = (total + context) * factor
    best = np.zeros(len(haystack.ids), np.float32)
    np.maximum.at(best, haystack.runs, states)
    return Scores(matches, context, factor, states, best + 2 * goals, lookalikes)


def _from_neighbours(haystack: Haystack, scores: Floats) -> Floats:
    """A question about an action describes the page before it, and one about a route its end."""
    moved = (haystack.runs[1:] == haystack.runs[:-1]) & (haystack.pages[1:] != haystack.pages[:-1])
    gained = np.zeros_like(scores)
    gained[1:] += FROM_PREVIOUS * scores[:-1] * moved
    gained[:-1] += FROM_NEXT * scores[1:] * moved
    return gained


def _rarity(count: float, total: float) -> float:
    return float(np.log(1 + (total - count + 0.5) / (count + 0.5)))


def _matches(haystack: Haystack, question: Question) -> list[Match]:
    shares, lengths = haystack.shares, haystack.lengths
    pages = float(shares.sum())
    usual = np.maximum(lengths @ shares / np.maximum((lengths > 0) @ shares, 1e-6), 1)
    effects = LENGTH_EFFECTS[:, None]
    worth = FIELD_WEIGHTS[:, None] / (1 - effects + effects * lengths / usual[:, None])
    pairs = question.joined.keys() - question.weights.keys()
    page_count = int(haystack.pages.max()) + 1
    matches = []
    for term, (weight, by_field) in _lookups(haystack, question).items():
        if not any(map(len, by_field)):
            continue
        scores = np.zeros(len(haystack), np.float32)
        for field, states in enumerate(by_field):
            if len(states):
                scores[states] += worth[field, states] * _rarity(shares[states].sum(), pages)
        importance = weight * _rarity(shares[scores > 0].sum(), pages)
        if len(thought_of := by_field[-1]):
            # What agents said on other visits describes the page too, and in people's words.
            said = np.bincount(haystack.pages[thought_of], shares[thought_of], page_count) ** 0.5
            scores += (PAGE_THOUGHTS * _rarity(said.sum(), pages) * said)[haystack.pages]
        states = np.flatnonzero(scores > 0)
        matches.append(
            Match(
                term,
                weight,
                importance,
                states,
                weight * scores[states] ** SATURATION,
                term in pairs,
            )
        )
    return sorted(matches, key=lambda match: -match.importance)[:MAX_TERMS]


def _lookups(haystack: Haystack, question: Question) -> dict[str, tuple[float, list[Ints]]]:
    """An unknown word is tried as two: the haystack may write `smartwatch` as `watch`."""
    found = {}
    asked = sorted(question.weights.items(), key=lambda item: -item[1])[:MAX_TERMS_LOOKED_UP]
    for term, weight in asked:
        found[term] = weight, haystack.states_with(term)
    unknown = [term for term, (_, by_field) in found.items() if not any(map(len, by_field))]
    for term in unknown[:12]:
        for part in _halves(haystack, term):
            found.setdefault(part, (found[term][0] * PART_WEIGHT, haystack.states_with(part)))
    for term, weight in list(question.joined.items())[:MAX_TERMS]:
        found.setdefault(term, (weight, haystack.states_with(term)))
    return found


def _halves(haystack: Haystack, term: str) -> set[str]:
    for cut in range(4, len(term) - 3) if term.isalpha() and len(term) < 16 else ():
        parts = terms(term[cut:])
        if parts and all(any(map(len, haystack.states_with(part))) for part in parts):
            return parts | terms(term[:cut])
    return set()


def _goal_scores(haystack: Haystack, matches: list[Match]) -> Floats:
    lengths = haystack.goal_lengths
    scores = np.zeros(len(lengths), np.float32)
    for match in matches:
        runs = haystack.goals_with(match.term)
        scores[runs] += match.weight * _rarity(len(runs), len(lengths))
    scores /= 0.4 + 0.6 * lengths / max(float(lengths.mean()), 1)
    return scores


def _site_factor(haystack: Haystack, question: Question) -> Floats:
    """Favours the sites whose pages most often hold the words of the question's setting."""
    sites, shares = haystack.sites, haystack.shares
    pages = np.bincount(sites, shares)
    fit = np.zeros(len(pages))
    for term in sorted(question.setting)[:MAX_TERMS] if len(pages) > 1 else ():
        by_field = dict(zip(Field, haystack.states_with(term), strict=True))
        for field in (Field.TITLE, Field.FORM):
            states = by_field[field]
            share = np.bincount(sites[states], shares[states], len(pages)) / (pages + 1)
            fit += HOLDING_WEIGHT * share / (share.sum() + 0.2)
    for site in np.argsort(-fit)[:SITES_NAMED] if fit.any() else ():
        name = haystack.site_name(int(site))
        fit[site] += NAME_WEIGHT * (len(name & question.setting) - len(name - question.setting))
    factor: Floats = (1 - SITE_EFFECT * np.tanh(fit.max() - fit)).astype(np.float32)
    return factor[sites]
