"""Propose a simplex or a plane for each of many points, by the simplex method on all at once.

Go from a point c of the hull towards the point q: maximise t with Σ λᵢ aᵢ = c + t (q − c) and
λ ≥ 0, where each row a ends in 1. If t reaches 1, the basis holds q. Otherwise the dual is a plane.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import linalg

from separability._budget import Budget
from separability._data.sources import Source
from separability._numeric.arrays import Array, Floats, Indices, densified, largest, row_norms
from separability._numeric.blocked import matmul, pieces

_MOST_ENTRIES, _WIDEST = 2**25, 60  # past these, each point is solved alone
_AT_ONCE = 2**20  # entries of the arrays for a batch of points
_NEGLIGIBLE = 1e-10


class Guess(NamedTuple):
    rows: Indices | None = None  # whose hull seems to hold the point
    plane: Floats | None = None  # positive at the point, with its intercept last


def guesses(points: Source, hull: Source, budget: Budget) -> Iterator[Guess]:
    """One for each point, in order. Some may be empty."""
    count, width = hull.shape
    order = min(count, width)
    if count * width > _MOST_ENTRIES or order > _WIDEST:
        yield from [Guess()] * points.shape[0]
        return
    with np.errstate(all="ignore"):
        frame = _Frame(densified(hull.take(slice(None))), hull.resolution)
    size = max(1, _AT_ONCE // max(width, (order + 1) ** 2, len(frame.outer), 1024))
    # The first batch is small, so that a short time limit still gets some verdicts.
    for first, last in pairwise([0, *range(min(size, 32), points.shape[0], size), None]):
        with np.errstate(all="ignore"):
            found = frame.guesses(densified(points.take(slice(first, last))), budget)
        yield from found


class _Frame:
    """The rows in coordinates of their own flat, in which they spread alike in every direction."""

    def __init__(self, X: Floats, resolution: float) -> None:
        self.units = np.where(X.any(axis=0), largest(X, axis=0), 1).clip(1e-300)
        self.centre = (X / self.units).mean(axis=0)
        moved = X / self.units - self.centre
        noise = 16 * resolution * np.sqrt(X.size)
        _, sizes, axes = linalg.svd(moved, full_matrices=False, lapack_driver="gesvd")
        self.axes, self.sizes = axes[sizes > noise].T, sizes[sizes > noise] / np.sqrt(len(X))
        self.A, off = self._placed(X)
        self.thickness = row_norms(off).max() + 16 * resolution
        order = self.A.shape[1]
        self.first = linalg.qr(self.A.T, mode="r", pivoting=True)[1][:order]
        self.inverse = linalg.pinv(self.A[self.first].T)
        # Most pivots need only the outer rows. Any other that one turns out to need joins them.
        self.outer = np.argsort(-row_norms(self.A))[: 24 * order]

    def _placed(self, X: Floats) -> tuple[Floats, Floats]:
        """Coordinates that end in 1, and what is left over across the flat."""
        moved = X / self.units - self.centre
        along = moved @ self.axes
        return np.column_stack([along / self.sizes, np.ones(len(X))]), moved - along @ self.axes.T

    def _plane(self, normal: Floats, offset: float) -> Guess:
        w = np.append(normal / self.units, offset - normal @ self.centre)
        return Guess(plane=w) if np.isfinite(w).all() else Guess()

    def guesses(self, points: Floats, budget: Budget) -> list[Guess]:
        targets, off = self._placed(points)
        found, heights = [Guess()] * len(points), row_norms(off)
        is_off = heights > 4 * self.thickness + _NEGLIGIBLE * row_norms(targets)
        for k in np.flatnonzero(is_off):
            found[k] = self._plane(off[k] / heights[k], -heights[k] / 2)
        places = np.flatnonzero(~is_off & np.isfinite(targets).all(axis=1))
        for place, guess in self._walk(targets[places], budget):
            found[places[place]] = guess
        return found

    def _walk(self, targets: Floats, budget: Budget) -> Iterator[tuple[int, Guess]]:
        count, order = targets.shape
        slopes = 1 / order - targets @ self.inverse.T  # how the weights fall as t grows
        is_within = slopes.max(axis=1, initial=0) <= 1 / order
        for k in np.flatnonzero(is_within):
            yield int(k), Guess(self.first[1 / order - slopes[k] > _NEGLIGIBLE])
        bases = _Bases(self.first, self.inverse, count)
        bases.keep(~is_within)
        bases.own = bases.pivot(slopes[~is_within], -1)
        for _ in range(100 + 30 * order):  # a point that cycles is left to the driver
            budget.check()
            if not len(each := np.arange(len(bases.points))):
                return
            duals, short = bases.inverses[each, bases.own], 1 - bases.values[each, bases.own]
            entering, lowest = self._priced(duals, -short / 2, budget)
            slopes = np.einsum("kij,kj->ki", bases.inverses, self.A[entering])
            is_at_edge = short < _NEGLIGIBLE
            is_outside = ~is_at_edge & (lowest > -short / 2)
            steps = np.where(is_at_edge, 0, short / -lowest)  # that would take t to 1
            weights = bases.values - steps[:, None] * slopes
            weights[each, bases.own] = steps
            is_inside = ~is_outside & (weights.min(axis=1) > -_NEGLIGIBLE)
            for k in np.flatnonzero(is_outside):
                normal = self.axes @ (duals[k, :-1] / self.sizes)
                yield bases.points[k], self._plane(-normal, (lowest - short)[k] / 2 - duals[k, -1])
            for k in np.flatnonzero(is_inside):
                rows = np.where(bases.rows[k] < 0, entering[k], bases.rows[k])
                yield bases.points[k], Guess(rows[weights[k] > _NEGLIGIBLE])
            bases.keep(going := ~(is_inside | is_outside) & np.isfinite(steps))
            bases.pivot(slopes[going], entering[going])

    def _priced(self, duals: Floats, enough: Floats, budget: Budget) -> tuple[Indices, Floats]:
        """For each dual, a row that it scores below `enough`, or else its lowest."""
        scores = matmul(duals, self.A[self.outer].T)
        rows, lowest = self.outer[scores.argmin(axis=1)], scores.min(axis=1)
        unmet = np.flatnonzero(lowest > enough)
        for part in pieces(len(unmet), budget, entries=len(self.A)):
            scores = matmul(duals[unmet[part]], self.A.T)
            rows[unmet[part]], lowest[unmet[part]] = scores.argmin(axis=1), scores.min(axis=1)
        if len(self.outer) < 64 * self.A.shape[1]:
            self.outer = np.union1d(self.outer, rows[unmet])
        return rows, lowest


class _Bases:
    """A basis for each point that is still open. The variable t is row −1, in the place `own`."""

    def __init__(self, rows: Indices, inverse: Floats, count: int) -> None:
        self.points, self.own = np.arange(count), np.zeros(count, np.intp)
        self.rows, self.inverses = np.tile(rows, (count, 1)), np.tile(inverse, (count, 1, 1))
        self.values = np.full(self.rows.shape, 1 / len(rows))

    def keep(self, chosen: Array) -> None:
        if not chosen.all():
            vars(self).update({name: array[chosen] for name, array in vars(self).items()})

    def pivot(self, slopes: Floats, entering: Indices | int) -> Indices:
        """Bring in columns that are `slopes` in their bases. Returns the places that they take."""
        each = np.arange(len(slopes))
        room = np.where(slopes > _NEGLIGIBLE, (self.values + 1e-13) / slopes, np.inf)
        leaving = room.argmin(axis=1)
        pivots = slopes[each, leaving]
        row, step = (
            self.inverses[each, leaving] / pivots[:, None],
            self.values[each, leaving] / pivots,
        )
        self.inverses -= slopes[:, :, None] * row[:, None, :]
        self.values = np.maximum(self.values - step[:, None] * slopes, 0)
        self.inverses[each, leaving], self.values[each, leaving] = row, step
        self.rows[each, leaving] = entering
        return leaving
