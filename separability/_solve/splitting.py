"""The least squares behind each step of the interior-point method, and what it shows.

Each inequality has a slack s > 0 and a weight λ > 0. Least squares with the weights Θ = λ/s splits
s into the scores of a plane and a rest, and λ times the rest's share cancels the rows. If the
scores are all positive they give a plane, and if the shares are, a witness.

A plane survives rounding if A w > δ |A| u for some u > |w|. Those inequalities act as a ridge, so
that directions below δ carry no plane and need not cancel.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from separability._numeric.algebra import whole_sums
from separability._numeric.arrays import Array, Floats, Indices, joined, matvec, row_norms
from separability._numeric.blocked import cholesky, gram
from separability._numeric.interior_point import Point
from separability._numeric.normal_equations import (
    Factor,
    NormalEquations,
    conjugate_gradients,
    weighted,
)
from separability._numeric.scaling import unit_rows
from separability._numeric.support import reduced
from separability._solve.basis import Basis

NO_Z = np.zeros(0)  # the problem is homogeneous, so a step does not depend on the last plane
NOISE = 1e-23  # in an orthonormal basis, the squared length of a direction of exact dependence
_LOST = 1e-11  # a pivot, or a share, that is mostly rounding
_FADED = 1e-13  # beside the largest, a squared length that has lost the digits it was computed with
_MOST_REFINEMENTS, _FAR_OFF = 8, 0.5  # the latter is a relative change of a weight
_BELOW_RIDGE = 1e-5  # beside the ridge's, a squared length that need not cancel
_NARROW = 128  # columns, up to which a factor of twice the order is sooner than conjugate gradients
# Conjugate gradients end at this share of the first residual, and this multiple of the mean λ s.
_MOST_ITERATIONS, _REDUCTION, _ACCURACY = 25, 0.1, 0.3


class Inequalities:
    """B v − sway u > 0, u + w > 0 and u − w > 0, where w is `change` v in the columns `moving`."""

    def __init__(self, basis: Basis, moving: Indices, sway: Floats) -> None:
        self.basis, self.moving, self.sway, self.count = basis, moving, sway, len(sway)
        self.rows = basis.B if basis.change is None else joined([basis.B, basis.change[moving]], 0)
        self.equations = NormalEquations(self.rows, basis.budget)
        self.whole: NormalEquations | None = None  # in v and u together
        if len(moving) and self.rows.shape[1] <= _NARROW:
            to_w, to_u = self.rows[self.count :], np.eye(len(moving))
            whole = np.block([[basis.B, -sway], [to_w, to_u], [-to_w, to_u]])
            self.whole = NormalEquations(whole, basis.budget)

    def times(self, z: Floats) -> Floats:
        """Their left sides, for z = (v, u)."""
        image, u = matvec(self.rows, z[: self.rows.shape[1]]), z[self.rows.shape[1] :]
        scores, w = image[: self.count], image[self.count :]
        return np.concatenate([scores - matvec(self.sway, u), u + w, u - w])

    def pull(self, weights: Floats) -> Floats:
        """The transpose of `times`."""
        own, plus, minus = parts(weights, self.count)
        on_v = matvec(self.rows.T, np.append(own, plus - minus))
        return np.append(on_v, plus + minus - matvec(self.sway.T, own))


def parts(values: Floats, count: int) -> tuple[Floats, Floats, Floats]:
    """The entries for so many rows, for u + w > 0, and for u − w > 0."""
    middle = (count + len(values)) // 2
    return values[:count], values[count:middle], values[middle:]


def without_u(point: Point, count: int) -> Floats:
    """Θ for the rows and for w, once u is eliminated from u ± w > 0."""
    own, plus, minus = parts(point.weights / point.slacks, count)
    return np.append(own, 4 / (1 / plus + 1 / minus))


class Plane(NamedTuple):
    w: Floats | Sequence[Fraction]


class Split:
    """Of the slacks at one point. `factor` is that of the rows with the weights `without_u`."""

    def __init__(self, sides: Inequalities, point: Point, factor: Factor) -> None:
        self.sides, self.point, self.factor = sides, point, factor
        self.theta, self.is_clear = point.weights / point.slacks, factor.pivots > _LOST
        if sides.basis.change is not None:  # its columns began equally long and equally precise
            lengths = factor.pivots * factor.diagonal
            self.is_clear &= lengths > _FADED * factor.diagonal.max(initial=0)
        self._tried: list[tuple[Floats, Floats]] = []

    def predict(self) -> None:
        """Find the plane `z`, its `scores`, and the `shares` of the weights that cancel."""
        self.z = self._fitted(self.point.weights)
        self.scores = self.sides.times(self.z)
        self.shares = 1 - self.scores / self.point.slacks

    @property
    def predictor(self) -> Point:
        return Point(NO_Z, self.scores - self.point.slacks, -self.theta * self.scores)

    def newton(self, wanted: Floats, closing: float) -> Point:
        _, slacks, weights = self.point
        scores = self.sides.times(self._fitted(wanted / slacks + 2 * closing * weights))
        change = scores - closing * slacks
        return Point(NO_Z, change, (wanted - weights * change) / slacks)

    def plane(self) -> Plane | None:
        sides, count = self.sides, self.sides.count
        image = matvec(sides.rows, v := self.z[: sides.rows.shape[1]])
        room = image[:count] - matvec(sides.sway, np.abs(image[count:]))
        return Plane(sides.basis.plane(v, room)) if room.min() > 0 else None

    def balance(self) -> "Balance | None":
        """The weights that the shares leave, mended in the last digits, if they are positive."""
        sides, count = self.sides, self.sides.count
        if not self.shares[:count].min() > 0:
            return None
        own, plus, minus = parts(self.point.weights * self.shares, count)
        weights = np.append(own, plus - minus)
        for _ in range(2):
            weights -= self.cancelling(matvec(sides.rows.T, weights))
        own, moves = weights[:count], weights[count:]
        is_positive = (own > _LOST * self.point.weights[:count]).all()
        is_within = (np.abs(moves) <= matvec(sides.sway.T, own)).all()
        return Balance(self, own, moves) if is_positive and is_within else None

    def cancelling(self, pull: Floats) -> Floats:
        """The least weights, on the rows and on w, that have this pull."""
        image = matvec(self.sides.rows, self.factor.solve(pull))
        return without_u(self.point, self.sides.count) * image

    @cached_property
    def _whole_factor(self) -> Factor | None:
        if self.sides.whole is None:
            return None
        ridge = np.full(len(self.is_clear), NOISE * self.factor.diagonal.max())
        return self.sides.whole.by_columns(self.theta, np.pad(ridge, (0, len(self.sides.moving))))

    def _fitted(self, targets: Floats) -> Floats:
        """The z whose left sides are nearest to `targets` / Θ.

        The factor leaves out what u does to the rows, and conjugate gradients put that back.
        """
        sides, rhs = self.sides, self.sides.pull(targets)
        if not len(sides.moving):
            return self.factor.solve(rhs)
        if self._whole_factor is not None:
            return self._whole_factor.solve(rhs)
        _, plus, minus = parts(self.theta, sides.count)
        to_w, lean = sides.rows[sides.count :], (plus - minus) / (plus + minus)

        def rough_inverse(g: Floats) -> Floats:
            on_v, on_u = g[: to_w.shape[1]], g[to_w.shape[1] :]
            v = self.factor.solve(on_v - matvec(to_w.T, lean * on_u))
            return np.append(v, on_u / (plus + minus) - lean * matvec(to_w, v))

        def image(z: Floats) -> Floats:
            return sides.pull(self.theta * sides.times(z))

        limits = _MOST_ITERATIONS, sides.basis.budget, _REDUCTION, _ACCURACY * self.point.gap
        return conjugate_gradients(image, rhs, rough_inverse, *limits, self._tried)[0]


class Balance(NamedTuple):
    """Positive weights that cancel some rows, with the help of `moves` within δ."""

    split: Split
    weights: Floats
    moves: Floats

    @property
    def rows(self) -> Indices:
        return self.split.sides.basis.rows

    def on_few_rows(self) -> tuple[Indices, Floats]:
        """About as many rows as their rank above δ, and weights for those."""
        split, sides, basis = self.split, self.split.sides, self.split.sides.basis
        columns = np.flatnonzero(split.is_clear)
        if len(self.moves):
            scaled = weighted(sides.rows, np.sqrt(without_u(split.point, sides.count)))
            products = gram(scaled[: sides.count] / row_norms(scaled.T), basis.budget)
            columns = cholesky(products, basis.budget, _BELOW_RIDGE).kept
        norms = unit_rows(block := basis.B.copy())
        if not 0 < (weights := self.weights * norms).max() < np.inf:  # the rows overflow
            return self.rows, self.weights
        kept, weights = reduced(block, weights, basis.budget, columns)
        return self.rows[kept], weights / norms[kept]

    def precisely(self) -> Array | None:
        """The weights as integers, refined on the exact rows until only `moves` are left.

        None if they are far off, as they are when the basis has lost its digits.
        """
        sides, basis = self.split.sides, self.split.sides.basis
        lows, moves = np.zeros(sides.count), self.moves
        room = matvec(sides.sway.T, self.weights) - np.abs(moves)
        for passes in range(_MOST_REFINEMENTS):
            left = basis.pull(self.weights, lows)
            left[sides.moving] += moves
            if passes and (np.abs(left[sides.moving]) < room / 10).all():
                break
            left = left if basis.change is None else matvec(basis.change.T, left)
            change = self.split.cancelling(left)
            lows, moves = lows - change[: sides.count], moves - change[sides.count :]
            if not np.abs(lows / self.weights).max() < _FAR_OFF:
                return None
        return whole_sums(self.weights, lows)
