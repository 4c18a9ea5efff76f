"""What a state of a coding log or a chat owes to its place: its run, its neighbours, its time.

A page stands on its own. A message such as "Yes, on Tuesday" or a bare `git diff` does not.
"""

import numpy as np

from runbook.search.catalog import Floats
from runbook.search.haystack import Haystack
from runbook.search.matching import Match, rarity
from runbook.search.question import Question

# What a state takes from the one before it, and from the one after. Each further step halves it.
FROM_PREVIOUS = 0.4
FROM_NEXT = 0.25
FADING = 0.5
REACH = 3
RUN_WEIGHT = 0.6
RUN_SHARPNESS = 1.5
RUN_SATURATION = 1.5
RUN_LENGTH_EFFECT = 0.6
GOAL_WEIGHT = 0.5
# A question of this many terms is as much about a whole run as about any state of it.
LONG_QUESTION = 25
NAMED_WEIGHT = 1.5
RECENCY = 0.5


def context(
    haystack: Haystack, question: Question, found: list[Match], own: Floats, goals: Floats
) -> Floats:
    gained = _from_neighbours(haystack, own)
    top = float(own.max()) or 1.0
    runs = _run_scores(haystack, found) + GOAL_WEIGHT * goals
    if best := runs.max():
        weight = RUN_WEIGHT * (1 + (len(found) / LONG_QUESTION) ** 2)
        gained += top * weight * (runs / best)[haystack.runs] ** RUN_SHARPNESS
    # Step numbers mean something only within one run.
    if best or len(runs) == 1:
        run = haystack.states(int(runs.argmax()))
        named = question.steps.emphasis(len(run))
        gained[run.start : run.stop] += NAMED_WEIGHT * max(float((own + gained).max()), 1) * named
    return gained


def factor(haystack: Haystack, question: Question) -> Floats:
    """Where the question is about the present, what was said later counts for more."""
    if not question.is_about_now:
        return np.ones(len(haystack), np.float32)
    times = np.nan_to_num(haystack.run_times, nan=0)
    ranks = np.unique(times, return_inverse=True)[1]
    lateness = (ranks / max(ranks.max(), 1)).astype(np.float32)
    factors: Floats = 1 + RECENCY * (lateness - lateness.max())
    return np.where(haystack.is_chat, factors, np.float32(1))[haystack.runs]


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
