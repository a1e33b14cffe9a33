"""Estimates and intervals for heavy-tailed costs, some of which are known only to pass a cap."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import bdtr, betaincinv, gammaincinv

from separability._numeric.arrays import Array, Floats

_RESAMPLES = 4000
_WORST_MISFIT = 2  # the factor by which a law may miss a point


class Estimate(NamedTuple):
    value: Any
    low: Any
    high: Any


UNKNOWN = Estimate(math.nan, math.nan, math.nan)


def share(count: Any, total: int, confidence: float) -> Estimate:
    """A binomial share, or an array of them, with the exact interval of Clopper and Pearson."""
    outside = (1 - confidence) / 2
    low = np.where(count > 0, betaincinv(np.maximum(count, 1), total - count + 1, outside), 0.0)
    high = np.where(
        count < total, betaincinv(count + 1, np.maximum(total - count, 1), 1 - outside), 1.0
    )
    return Estimate(count / total, low[()], high[()])


class Costs:
    """What some runs cost. A capped run would have cost more than its value says.

    Estimates are Kaplan and Meier's. Intervals assume nothing about capped runs: one end lets each
    finish at once, and the other never.
    """

    def __init__(self, values: Floats, capped: Array) -> None:
        order = np.lexsort((capped, values))
        self.values, self.capped, self.count = values[order], capped[order], len(values)
        self.surviving = np.cumprod(1 - ~self.capped / np.arange(self.count, 0, -1))
        # Order statistics by rank, from 0 (before the first) to count + 1 (after the last).
        self._at_least = np.concatenate([[0], self.values, self.values[-1:]])
        self._at_most = np.full(self.count + 2, np.inf)
        self._at_most[0] = 0
        self._at_most[1 : 1 + np.count_nonzero(~capped)] = self.values[~self.capped]

    @property
    def is_constant(self) -> bool:
        return bool(self.values[0] == self.values[-1] and not self.capped.any())

    def point(self, q: float) -> float:
        """The least cost within which a share q of runs end; NaN if the runs do not show it."""
        reached = self.values[self.surviving <= (1 - q) * (1 + 1e-9)]  # a product's rounding
        return float(reached[0]) if len(reached) and reached[0] < np.inf else math.nan

    def quantile(self, q: float, confidence: float) -> Estimate:
        """The interval is a pair of order statistics, so it holds for any distribution."""
        if not self.count:
            return UNKNOWN
        outside = (1 - confidence) / 2
        at_most_this_many_below = bdtr(np.arange(self.count + 1), self.count, q)
        first, last = np.searchsorted(at_most_this_many_below, [outside, 1 - outside])
        return Estimate(self.point(q), self._at_least[first], self._at_most[last + 1])

    def resampled_quantile(self, q: float, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Bootstrap draws of the quantile: the least and the most that each can be.

        The number of runs below the true quantile is binomial, so ranks are drawn, not runs.
        """
        ranks = rng.binomial(self.count, q, _RESAMPLES) + rng.integers(2, size=_RESAMPLES)
        return self._at_least[ranks], self._at_most[ranks]

    def survival(self, confidence: float) -> tuple[Floats, Estimate]:
        """Each cost t that was seen, and P(cost > t) with a pointwise interval."""
        times = np.unique(self.values[np.isfinite(self.values)])
        seen = np.searchsorted(self.values, times, side="right")
        ended = np.cumsum(~self.capped)[seen - 1]
        capped_here = seen - ended - np.append(0, (seen - ended)[:-1])
        return times, Estimate(
            self.surviving[seen - 1],
            share(self.count - seen + capped_here, self.count, confidence).low,
            share(self.count - ended, self.count, confidence).high,
        )

    def tail_slope(self, top: float, confidence: float) -> tuple[float, int, Estimate]:
        """Where the dearest share `top` of runs starts, their number, and the slope beyond it.

        If P(cost > t) falls like t^(−α), then log(cost / start) is exponential with rate α. This is
        Hill's estimate of −α, in which a capped run adds its time but no ending.
        """
        start = self.point(1 - top)
        beyond = self.values > start
        ended = int(np.count_nonzero(beyond & ~self.capped))
        exposure = float(np.log(self.values[beyond] / start).sum()) if start > 0 else math.nan
        if not (ended and exposure < math.inf):
            return start, int(beyond.sum()), UNKNOWN
        outside = (1 - confidence) / 2
        rates = ended, gammaincinv(ended + 1, 1 - outside), gammaincinv(ended, outside)
        return start, int(beyond.sum()), Estimate(*(-rate / exposure for rate in rates))


class Growth(NamedTuple):
    """Two laws for a quantile: x^exponent, and factor^x. `law` names the one that fits."""

    law: str | None = None
    exponent: Estimate = UNKNOWN
    misfit: float = math.nan
    factor: Estimate = UNKNOWN
    factor_misfit: float = math.nan


def growth(x: Floats, samples: Sequence[Costs], q: float, confidence: float) -> Growth:
    """A power law is kept unless it misses by more than chance, and the other law fits far better.

    Over a narrow range of costs the two are alike, so there the power law stays too.
    """
    if len(x) < 2:
        return Growth()
    points = np.array([sample.point(q) for sample in samples])
    exponent, power = _line(np.log(x), samples, q, confidence)
    rate, exponential = _line(x, samples, q, confidence)
    misfit, other = (float(np.maximum(f / points, points / f).max()) for f in (power, exponential))
    is_missed = any(
        sample.is_constant or not low <= fitted <= high
        for sample, fitted in zip(samples, power, strict=True)
        for _, low, high in [sample.quantile(q, confidence)]
    )
    is_better = len(x) > 2 and is_missed and other**2 < misfit and points.max() > 3 * points.min()
    law = "exponential" if is_better or misfit > _WORST_MISFIT else "power"
    if min(misfit, other) > _WORST_MISFIT:
        law = "neither"
    with np.errstate(over="ignore"):
        return Growth(law, exponent, misfit, Estimate(*np.exp(rate).tolist()), other)


def _line(
    x: Floats, samples: Sequence[Costs], q: float, confidence: float
) -> tuple[Estimate, Floats]:
    """The least-squares slope of log quantile on x, and the quantiles that the line gives.

    The interval covers sampling error only, so there is none where no cost varies.
    """
    across = x - x.mean()
    weights = across / (across @ across)
    heights = np.log([sample.point(q) for sample in samples])
    slope = float(weights @ heights)
    fitted = np.exp(heights.mean() + slope * across)

    rng = np.random.default_rng(0)  # the same table always gives the same interval
    lows, highs = np.zeros(_RESAMPLES), np.zeros(_RESAMPLES)
    with np.errstate(divide="ignore", invalid="ignore"):
        for weight, sample in zip(weights, samples, strict=True):
            if abs(weight) > 1e-12 * abs(weights).max():
                ends = weight * np.log(sample.resampled_quantile(q, rng))
                lows += ends.min(axis=0)
                highs += ends.max(axis=0)
    outside = (1 - confidence) / 2
    low = np.quantile(np.fmax(lows, -np.inf), outside, method="lower")
    high = np.quantile(np.fmin(highs, np.inf), 1 - outside, method="higher")
    if low == high:
        low = high = math.nan
    return Estimate(slope, float(low), float(high)), fitted
