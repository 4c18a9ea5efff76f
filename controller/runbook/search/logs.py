"""What a state of a coding log or a chat owes to its place: its run, its neighbours, its time.

A page stands on its own. A message such as "Yes, on Tuesday" or a bare `git diff` does not.
"""

from collections import Counter

import numpy as np

from runbook.search.analysis import Field
from runbook.search.catalog import Floats
from runbook.search.haystack import Haystack
from runbook.search.matching import Match, best_first, matches, rarity
from runbook.search.question import Question
from runbook.search.terms import terms

# What a state takes from the one before it, and from the one after. Each further step halves it.
FROM_PREVIOUS = 0.5
FROM_NEXT = 0.25
FADING = 0.5
REACH = 3
RUN_WEIGHT = 0.4
RUN_SATURATION = 3
RUN_LENGTH_EFFECT = 0.85
GOAL_WEIGHT = 0.05
# A question of this many terms is as much about a whole run as about any state of it.
LONG_QUESTION = 25
NAMED_WEIGHT = 2.0
RECENCY = 0.8
SPEAKER = 1.8
FEEDBACK = 0.45
FEEDBACK_STATES = 3
FEEDBACK_TERMS = 40

_SPEAKER = list(Field).index(Field.CHANGE)


def context(
    haystack: Haystack, question: Question, found: list[Match], own: Floats, goals: Floats
) -> Floats:
    gained = _from_neighbours(haystack, own) + feedback(haystack, question, own)
    top = float(own.max()) or 1.0
    runs = _run_scores(haystack, found) + GOAL_WEIGHT * goals
    if best := runs.max():
        weight = RUN_WEIGHT * (1 + (len(found) / LONG_QUESTION) ** 2)
        gained += top * weight * (runs / best)[haystack.runs]
    # Step numbers mean something only within one run.
    if best or len(runs) == 1:
        run = haystack.states(int(runs.argmax()))
        named = question.steps.emphasis(len(run))
        gained[run.start : run.stop] += NAMED_WEIGHT * max(float((own + gained).max()), 1) * named
    return gained


def factor(haystack: Haystack, question: Question, found: list[Match]) -> Floats:
    """In chats it matters who spoke and, where the question is about the present, when."""
    factors = np.ones(len(haystack), np.float32)
    if not haystack.is_chat.any():
        return factors
    for by_field in haystack.states_with(match.term for match in found).values():
        factors[by_field[_SPEAKER]] = SPEAKER
    if question.is_about_now:
        ranks = np.unique(np.nan_to_num(haystack.run_times, nan=0), return_inverse=True)[1]
        age = (ranks.max() - ranks) / max(ranks.max(), 1)
        factors *= np.where(haystack.is_chat, 1 - RECENCY * age, 1)[haystack.runs]
    return factors


def feedback(haystack: Haystack, question: Question, own: Floats) -> Floats:
    """Scores for the words of the best messages: a topic comes up again in other words."""
    best = [
        state
        for state in best_first(own, FEEDBACK_STATES)
        if haystack.is_chat[haystack.runs[state]]
    ]
    said: Counter[str] = Counter()
    for state in best:
        text = "\n".join(text for _, text in haystack.view(state).blocks[:2])
        said.update(
            dict.fromkeys(sorted(terms(text) - question.weights.keys()), own[state] / own[best[0]])
        )
    weights = {term: float(weight) for term, weight in said.most_common(FEEDBACK_TERMS)}
    scores = np.zeros_like(own)
    for match in matches(haystack, Question(weights)) if weights else ():
        scores[match.states] += match.scores
    scores[best] = 0
    if top := scores.max():
        scores[best] = top
        scores *= FEEDBACK * own.max() / top
    return scores


def _from_neighbours(haystack: Haystack, scores: Floats) -> Floats:
    before, after = np.zeros_like(scores), np.zeros_like(scores)
    for step in range(1, min(REACH + 1, len(scores))):
        near = (haystack.runs[step:] == haystack.runs[:-step]) * np.float32(FADING ** (step - 1))
        np.maximum(before[step:], near * scores[:-step], out=before[step:])
        np.maximum(after[:-step], near * scores[step:], out=after[:-step])
    return FROM_PREVIOUS * before + FROM_NEXT * after


def _run_scores(haystack: Haystack, found: list[Match]) -> Floats:
    """BM25 over whole runs, where a term is as frequent as the states that hold it."""
    count = len(haystack.ids)
    lengths = np.bincount(haystack.runs, haystack.lengths.sum(axis=0), count)
    damping = 1 - RUN_LENGTH_EFFECT + RUN_LENGTH_EFFECT * lengths / max(lengths.mean(), 1)
    scores = np.zeros(count, np.float32)
    for match in found:
        frequency = (
            np.bincount(haystack.runs[match.states], match.scores, count) / match.scores.max()
        )
        weight = match.weight * rarity(int(np.count_nonzero(frequency)), count)
        scores += weight * frequency / (frequency + RUN_SATURATION * damping)
    return scores
