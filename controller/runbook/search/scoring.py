"""How well each state and each trajectory of a haystack answers a question."""

from dataclasses import dataclass

import numpy as np

from runbook.search import logs
from runbook.search.catalog import Floats
from runbook.search.haystack import Haystack
from runbook.search.matching import MAX_TERMS, Match, matches, rarity
from runbook.search.question import Question
from runbook.search.sites import site_factor

GOAL_WEIGHT = 0.2
FROM_PREVIOUS = 0.1
FROM_NEXT = 0.05
POPULARITY = 0.02
LOOK_WEIGHT = 1.5
LOOK_POWER = 8
LOOKALIKE = 0.8


@dataclass
class Scores:
    matches: list[Match]
    context: Floats
    """For each state, what its trajectory, its neighbours and its screenshot add."""
    factor: Floats
    """For each state, how well its site or its time fits the question."""
    states: Floats
    runs: Floats
    lookalikes: set[int]
    """The states whose screenshots are much like the question's."""


def score(haystack: Haystack, question: Question, look: bytes = b"") -> Scores:
    found = matches(haystack, question)
    own = np.zeros(len(haystack), np.float32)
    for match in found:
        own[match.states] += match.scores
    goals = _goal_scores(haystack, question, found)
    context = factor = np.zeros_like(own)
    if haystack.is_page.any():
        context = GOAL_WEIGHT * goals[haystack.runs] + _from_neighbours(haystack, own)
        factor = site_factor(haystack, question.setting) * haystack.shares**-POPULARITY
    if not haystack.is_page.all():
        in_logs = logs.context(haystack, question, found, own, goals)
        context = np.where(haystack.is_page, context, in_logs)
        factor = np.where(haystack.is_page, factor, logs.factor(haystack, question, found))
    lookalikes = set()
    if look:
        likeness = np.clip(haystack.resemblance(look), 0, 1)
        closeness = likeness / max(likeness.max(), LOOKALIKE)
        context += max(own.max(), 1) * LOOK_WEIGHT * closeness**LOOK_POWER
        lookalikes = set(np.flatnonzero(likeness > max(LOOKALIKE, likeness.max() - 0.03)).tolist())
    states = (own + context) * factor
    best = np.zeros(len(haystack.ids), np.float32)
    np.maximum.at(best, haystack.runs, states)
    return Scores(found, context, factor, states, best + 2 * goals, lookalikes)


def _from_neighbours(haystack: Haystack, scores: Floats) -> Floats:
    """A question about an action describes the page before it, and one about a route its end."""
    moved = (haystack.runs[1:] == haystack.runs[:-1]) & (haystack.pages[1:] != haystack.pages[:-1])
    gained = np.zeros_like(scores)
    gained[1:] += FROM_PREVIOUS * scores[:-1] * moved
    gained[:-1] += FROM_NEXT * scores[1:] * moved
    return gained


def _goal_scores(haystack: Haystack, question: Question, found: list[Match]) -> Floats:
    weights = {match.term: match.weight for match in found}
    # A word may stand in a goal and in no state.
    others = [term for term in question.weights if term not in weights]
    weights |= {term: question.weights[term] for term in others[: MAX_TERMS - len(found)]}
    lengths = haystack.goal_lengths
    scores = np.zeros(len(lengths), np.float32)
    for weight, runs in zip(weights.values(), haystack.goals_with(list(weights)), strict=True):
        scores[runs] += weight * rarity(len(runs), len(lengths))
    scores /= 0.4 + 0.6 * lengths / max(float(lengths.mean()), 1)
    return scores
