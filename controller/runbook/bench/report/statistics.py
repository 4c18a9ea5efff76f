"""Intervals, percentiles, the paired test and LAFS."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from statistics import NormalDist
from typing import NamedTuple

from runbook.bench.records import Point

_Z = NormalDist().inv_cdf(0.975)
LAFS_SECONDS = (1.0, 200.0)


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float
    size: int

    def __str__(self) -> str:
        return f"{self.mean:.1%} ({100 * self.low:.1f}-{100 * self.high:.1f}, n={self.size})"


def estimate(scores: Sequence[float]) -> Estimate:
    """With Wilson's 95% interval, which errs wide for scores between 0 and 1."""
    size, mean = len(scores), math.fsum(scores) / len(scores)
    pull = _Z**2 / size
    centre = (mean + pull / 2) / (1 + pull)
    reach = _Z * math.sqrt(max(mean * (1 - mean), 0) / size + pull / (4 * size)) / (1 + pull)
    return Estimate(mean, max(centre - reach, 0), min(centre + reach, 1), size)


def percentile(values: Iterable[float], share: float) -> float:
    ordered = sorted(values)
    return ordered[min(int(share * len(ordered)), len(ordered) - 1)]


def sign_test(gains: int, losses: int) -> float:
    """The exact two-sided p-value. On right-or-wrong scores this is McNemar's test."""
    flips = gains + losses
    tail = sum(math.comb(flips, count) for count in range(min(gains, losses) + 1))
    return min(2 * tail / (1 << flips), 1.0)


def best_within(points: Iterable[Point], seconds: float) -> float:
    return max((point.accuracy for point in points if point.seconds <= seconds), default=0)


def lafs(points: Sequence[Point]) -> float:
    """The mean, over a log-uniform latency budget, of the best accuracy within the budget."""
    first, last = LAFS_SECONDS
    edges = sorted({first, last, *(p.seconds for p in points if first < p.seconds < last)})
    area = sum(best_within(points, start) * math.log(end / start) for start, end in pairwise(edges))
    return area / math.log(last / first)


def lafs_gain(references: Sequence[Point], ours: Sequence[Point]) -> float:
    return max(lafs([*references, *ours]) - lafs(references), 0.0)
