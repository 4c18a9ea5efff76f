"""Picks states one by one, each for what it adds to those before it.

A term that a picked state already shows is worth less in the next, and least in a state that is
built alike. So the twentieth visit to a page gives way to the other side of a comparison, while
a visit with an open menu or a banner that the question asks about is still picked.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np

from runbook.search.catalog import Floats, Ints
from runbook.search.haystack import Haystack
from runbook.search.matching import best_first
from runbook.search.scoring import Scores

CONSIDERED = 4000
CANDIDATES = 400
SEEN_ANYWHERE = 0.2
SEEN_ALIKE = 0.75
LIKENESS_POWER = 2.5
LEAST_GAIN = 0.06
ONE_OFF = 0.3
REVEALED = 0.25
VARIANT = 0.1
NEW_LINES = 1.0
SAME_PAGE = 0.5
ALIKE_DISCOUNT = 0.1
REPEATED = 0.8
SAME_RUN = 0.25


class Pick(NamedTuple):
    state: int
    weight: float
    """1 for the best state, and less for the others."""


def pick(
    haystack: Haystack, scores: Scores, count: int, least_gain: float = LEAST_GAIN
) -> list[Pick]:
    enough = max(CANDIDATES, 2 * count)
    considered = _candidates(haystack, scores.states, enough)
    states = considered[:enough]
    if not len(states):
        return []
    if not haystack.is_page[states].any():
        # A few long runs can hold all the best states, so each other run enters with its best.
        leaders = np.unique(haystack.runs[considered], return_index=True)[1]
        states = considered[np.union1d(np.arange(len(states)), np.sort(leaders)[:enough])]
        return _pick_from_logs(haystack, scores, states, count, least_gain)
    offered = _by_term(len(haystack), scores, states)
    lines = np.unpackbits(haystack.signatures(states).view(np.uint8), axis=1).astype(np.float32)
    # Lines that every page has, and lines of one record, say little about what kind a page is.
    spread = lines.sum(axis=0)
    telling = np.log(len(states) / (spread + 1) + 1) * np.where(spread > 1, 1, ONE_OFF)
    telling = telling.astype(np.float32)
    sizes = np.maximum(lines @ telling, 1e-6)
    pages, is_page = haystack.pages[states], haystack.is_page[states]
    reveals = np.where(haystack.reveals[states], REVEALED, VARIANT).astype(np.float32)
    left = offered.copy()
    extra = np.zeros(len(states), np.float32)
    unseen = np.ones(lines.shape[1], np.float32)
    picks: list[Pick] = []
    best = 0.0
    while len(picks) < count:
        new_lines = lines @ unseen
        gains = left.sum(axis=0) + extra * reveals * new_lines / (new_lines + NEW_LINES)
        chosen = int(gains.argmax())
        best = best or float(gains[chosen])
        if gains[chosen] <= least_gain * best:
            break
        picks.append(Pick(int(states[chosen]), min(float(gains[chosen]) / best, 1)))
        if is_page[chosen]:
            alike = (lines @ (lines[chosen] * telling) / sizes) ** LIKENESS_POWER
            alike = np.where(pages == pages[chosen], SAME_PAGE + (1 - SAME_PAGE) * alike, alike)
            seen = SEEN_ANYWHERE + (SEEN_ALIKE - SEEN_ANYWHERE) * alike
            np.minimum(left, np.maximum(offered - offered[:, [chosen]] * seen, 0), out=left)
            left *= 1 - ALIKE_DISCOUNT * alike
            np.maximum(extra, alike * gains[chosen], out=extra)
            unseen *= 1 - lines[chosen]
        left[:, chosen] = reveals[chosen] = 0
    return picks


def _pick_from_logs(
    haystack: Haystack, scores: Scores, states: Ints, count: int, least_gain: float
) -> list[Pick]:
    """By score, less for each time that the very same text, or the same run, came before."""
    texts, runs = Counter[int](), Counter[int]()
    gains = scores.states[states].tolist()
    for place, (text, run) in enumerate(
        zip(haystack.pages[states].tolist(), haystack.runs[states].tolist(), strict=True)
    ):
        gains[place] *= REPEATED ** min(texts[text], 3) * (1 + runs[run]) ** -SAME_RUN
        texts[text] += 1
        runs[run] += len(haystack.ids) > 1
    best = max(gains)
    places = best_first(np.array(gains, np.float32) - least_gain * best, count)
    return [Pick(int(states[place]), gains[place] / best) for place in places]


def _candidates(haystack: Haystack, scores: Floats, count: int) -> Ints:
    """The best state of each form that a page takes, with a screenshot where that costs little."""
    states = best_first(
        scores * (1 + np.float32(0.03) * haystack.has_image), max(CONSIDERED, count)
    )
    signatures = haystack.signatures(states)
    mixer = np.arange(1, 2 * signatures.shape[1], 2, dtype=np.uint64)
    forms = (signatures * mixer).sum(axis=1) + haystack.pages[states].astype(np.uint64)
    forms = np.where(haystack.is_page[states], forms, ~states.astype(np.uint64))
    return states[np.sort(np.unique(forms, return_index=True)[1])]


def _by_term(size: int, scores: Scores, states: Ints) -> Floats:
    """A row for each term and one for the context, a column for each state."""
    table = np.zeros((len(scores.matches) + 1, len(states) + 1), np.float32)
    columns = np.full(size, len(states))
    columns[states] = np.arange(len(states))
    for row, match in zip(table, scores.matches, strict=False):
        row[columns[match.states]] = match.scores
    table[-1, :-1] = scores.context[states]
    return table[:, :-1] * scores.factor[states]
