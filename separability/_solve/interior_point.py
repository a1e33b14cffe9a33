"""A plane or a witness by the interior-point method, on data of any conditioning.

Each row has a slack s > 0 and a weight λ > 0. Least squares with weights λ/s splits s into the
scores of a plane and a rest; λ times the rest's share cancels the rows. If the scores are positive
they are a plane, and if the rest is, a witness. Otherwise a step towards both shrinks every λ s.
In the end λ vanishes on the rows that no witness can hold, and the others are tried by themselves.

A plane must have A w > δ |A| u for some u > |w|. Once the columns prove thin, those inequalities
join the rows. They act as a ridge, so that directions below δ carry no plane and need not cancel.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from separability._budget import Budget
from separability._data.system import System
from separability._numeric.algebra import sums_of
from separability._numeric.arrays import (
    Array,
    Floats,
    Indices,
    densified,
    joined,
    matvec,
    row_norms,
)
from separability._numeric.blocked import cholesky
from separability._numeric.interior_point import Point, corrected_step
from separability._numeric.normal_equations import (
    Factor,
    NormalEquations,
    conjugate_gradients,
    weighted,
)
from separability._numeric.scaling import unit_rows
from separability._numeric.support import reduced
from separability._solve.basis import Basis

_MOST_STEPS, _MOST_REFUSALS = 100, 4
_LOST = 1e-11  # a pivot that is mostly rounding
_MOST_ITERATIONS, _ACCURACY = 12, 0.3  # of conjugate gradients; the latter beside the mean λ s
_UNDECIDED = 0.05  # the share of rows, beside the heavy ones, whose side may be in doubt
_BETWEEN_TRIES = 1e-3  # the fall in λ s before the heavy rows are tried again
_MOST_PROJECTIONS, _MOST_DROPPED = 3, 0.2
_BELOW_RIDGE = 1e-5  # a squared length beside the ridge's, at which a direction need not cancel
_NO_Z = np.zeros(0)  # the problem is homogeneous, so a step does not depend on the last plane


class Plane(NamedTuple):
    w: Floats | Sequence[Fraction]


class Balance(NamedTuple):
    """Positive weights that cancel the rows of a path."""

    path: "Path"
    weights: Floats
    moves: Floats  # what δ must cancel, in the columns that may move

    @property
    def is_exact(self) -> bool:
        """Whether they cancel without the help of δ."""
        return not len(self.path.moving)

    def on_few_rows(self) -> tuple[Indices, Floats]:
        """Positions of about as many rows as the rank, and their weights."""
        path = self.path
        block = path.basis.B.copy()
        norms = unit_rows(block)
        kept, weights = reduced(block, self.weights * norms, path.budget, path.spanning_columns())
        return kept, weights / norms[kept]

    def precisely(self) -> Array:
        """The weights as fractions, refined until all that is left is `moves`."""
        path, basis, highs = self.path, self.path.basis, self.weights
        lows, moves, theta = np.zeros(len(highs)), self.moves, path.reduced_theta()
        for _ in range(2):
            left = basis.pull(highs, lows)
            left[path.moving] += moves
            left = left if basis.change is None else matvec(basis.change.T, left)
            change = theta * matvec(path.equations.A, path.factor.solve(left))
            lows, moves = lows - change[: len(highs)], moves - change[len(highs) :]
        return sums_of(highs, np.nan_to_num(lows, posinf=0, neginf=0))


class Path:
    """The iterates on some rows, from any positive weights. `deltas` has one for each column."""

    def __init__(
        self, system: System, rows: Indices, weights: Floats, deltas: Floats, budget: Budget
    ) -> None:
        self.system, self.rows, self.deltas, self.budget = system, rows, deltas, budget
        self.basis, self.count = Basis(system, rows, weights, budget), len(rows)
        self.equations = NormalEquations(self.basis.B, budget)  # of B, then of w where it moves
        self.moving = np.zeros(0, np.intp)  # the columns that have a u
        self.sway = np.zeros((len(rows), 0))  # δ |A| in those
        weights = weights / weights.max()
        self.point = Point(_NO_Z, 1 / weights, weights)
        self.lost: int | None = None  # how many pivots the basis began without
        self.steps = 0

    def follow(self) -> Iterator[Plane | Balance]:
        """What the iterates show, until floating point can do no more."""
        next_try, refusals = 1.0, 0
        for self.steps in range(1, _MOST_STEPS):
            if (split := self._split()) is None:
                return
            v, scores, shares = split
            own, heavy = shares[: self.count], shares[: self.count] > 0.5
            found = self._plane(v) or self._balance(shares)
            if found is not None:
                yield found
                # It was not proved. The basis may be to blame, or it may need more room.
                if (refusals := refusals + 1) == _MOST_REFUSALS:
                    return
                if self.basis.change is None or not self.is_fresh:
                    if not self._rebase():
                        return
                    continue
            elif self.point.gap < next_try and _is_split(own, heavy):
                next_try = self.point.gap * _BETWEEN_TRIES
                rows, weights = self.rows[heavy], (self.point.weights[: self.count] * own)[heavy]
                yield from projected(self.system, rows, weights, self.deltas, self.budget)
            predictor = Point(_NO_Z, scores - self.point.slacks, -self.theta * scores)
            self.point, length = corrected_step(self.point, predictor, self._newton)
            if not length > 1e-6:
                return

    def _split(self) -> tuple[Floats, Floats, Floats] | None:
        """A plane, its score in each inequality, and the share of each weight that cancels."""
        if not self._factorise() and not (self._rebase() and self._factorise()):
            return None
        z = self._fitted(self.point.weights)
        scores = self._times(z)
        shares = 1 - scores / self.point.slacks
        return (z[: self.basis.B.shape[1]], scores, shares) if np.isfinite(shares).all() else None

    def _factorise(self) -> bool:
        """Whether the basis still suits the weights."""
        self.theta = self.point.weights / self.point.slacks
        factor = self.equations.by_columns(self.reduced_theta(), 0.0)
        self.is_fresh = self.lost is None
        if factor is None:
            return False
        self.factor: Factor = factor
        lost = int(np.count_nonzero(~(factor.pivots > _LOST)))
        if self.equations.is_banded:  # a dense basis would cost far more than it saves
            return True
        if self.lost is None:
            self.lost = lost
            is_plain = self.basis.change is None
            return not (lost and is_plain and self.basis.is_thin(self.theta, factor.solve))
        return lost <= self.lost

    def _rebase(self) -> bool:
        """Make the basis orthonormal for the present weights. The first time, bring in δ."""
        basis, (_, slacks, weights) = self.basis, self.point
        is_first, deltas = basis.change is None, self.deltas[basis.columns]
        if is_first and deltas.any():
            self.moving = np.flatnonzero(deltas)
            self.sway = abs(densified(basis.A)[:, self.moving]) * deltas[self.moving]
            halves = np.tile(matvec(self.sway.T, weights) / 2, 2)
            slacks, weights = np.append(slacks, self.point.gap / halves), np.append(weights, halves)
            self.point = Point(_NO_Z, slacks, weights)
        self.theta, self.lost, ridge = weights / slacks, None, np.zeros(len(deltas))
        roots = np.sqrt(self.reduced_theta())
        ridge[self.moving] = roots[self.count :]
        basis.orthonormalise(roots[: self.count], ridge)
        assert basis.change is not None
        stacked = joined([basis.B, basis.change[self.moving]], axis=0)
        self.equations = NormalEquations(stacked, self.budget)
        return bool(np.isfinite(stacked).all())

    def _parts(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        """The entries for the rows, for u + w > 0, and for u − w > 0."""
        middle = self.count + len(self.moving)
        return values[: self.count], values[self.count : middle], values[middle:]

    def reduced_theta(self) -> Floats:
        """The weights of the rows and of w, once u is eliminated from u ± w > 0."""
        own, plus, minus = self._parts(self.theta)
        return np.append(own, 4 / (1 / plus + 1 / minus))

    def _times(self, z: Floats) -> Floats:
        """The left sides of all the inequalities, for z = (v, u)."""
        A = self.equations.A
        image, u = matvec(A, z[: A.shape[1]]), z[A.shape[1] :]
        scores, w = image[: self.count], image[self.count :]
        return np.concatenate([scores - matvec(self.sway, u), u + w, u - w])

    def _pull(self, weights: Floats) -> Floats:
        """The transpose of `_times`."""
        own, plus, minus = self._parts(weights)
        on_v = matvec(self.equations.A.T, np.append(own, plus - minus))
        return np.append(on_v, plus + minus - matvec(self.sway.T, own))

    def _fitted(self, targets: Floats) -> Floats:
        """The z whose left sides are nearest to `targets` / Θ.

        The factor leaves out what u does to the rows, and conjugate gradients put that back.
        """
        if not len(self.moving):
            return self.factor.solve(self._pull(targets))
        _, plus, minus = self._parts(self.theta)
        to_w, lean = self.equations.A[self.count :], (plus - minus) / (plus + minus)

        def rough_inverse(g: Floats) -> Floats:
            on_v, on_u = g[: to_w.shape[1]], g[to_w.shape[1] :]
            v = self.factor.solve(on_v - matvec(to_w.T, lean * on_u))
            return np.append(v, on_u / (plus + minus) - lean * matvec(to_w, v))

        def image(z: Floats) -> Floats:
            return self._pull(self.theta * self._times(z))

        rhs, size = self._pull(targets), _ACCURACY * self.point.gap
        return conjugate_gradients(
            image, rhs, rough_inverse, _MOST_ITERATIONS, self.budget, 0.1, size
        )[0]

    def _newton(self, wanted: Floats, closing: float) -> Point:
        _, slacks, weights = self.point
        scores = self._times(self._fitted(wanted / slacks + 2 * closing * weights))
        change = scores - closing * slacks
        return Point(_NO_Z, change, (wanted - weights * change) / slacks)

    def _plane(self, v: Floats) -> Plane | None:
        image = matvec(self.equations.A, v)
        room = image[: self.count] - matvec(self.sway, np.abs(image[self.count :]))
        return Plane(self.basis.plane(v, room)) if room.min() > 0 else None

    def _balance(self, shares: Floats) -> Balance | None:
        """The weights that these shares leave, mended in the last digits, if they are positive."""
        if not shares[: self.count].min() > 0:
            return None
        A, (own, plus, minus) = self.equations.A, self._parts(self.point.weights * shares)
        weights, theta = np.append(own, plus - minus), self.reduced_theta()
        for _ in range(2):
            weights -= theta * matvec(A, self.factor.solve(matvec(A.T, weights)))
        own, moved = weights[: self.count], np.abs(weights[self.count :])
        is_clear = (own > _LOST * self.point.weights[: self.count]).all()
        if not (is_clear and (moved <= matvec(self.sway.T, own)).all()):
            return None
        return Balance(self, own, weights[self.count :])

    def spanning_columns(self) -> Indices:
        """Those of the basis that a witness must cancel."""
        if not len(self.moving):
            return np.flatnonzero(self.factor.pivots > _LOST)
        scaled = weighted(self.equations.A, np.sqrt(self.reduced_theta()))
        block = NormalEquations(scaled[: self.count] / row_norms(scaled.T), self.budget)
        return cholesky(block.gram(np.ones(self.count, bool)), self.budget, _BELOW_RIDGE).kept


def projected(
    system: System, rows: Indices, weights: Floats, deltas: Floats, budget: Budget
) -> Iterator[Balance]:
    """The nearest weights that cancel these rows, if they are positive once a few are dropped."""
    for _ in range(_MOST_PROJECTIONS):
        path = Path(system, rows, weights, deltas, budget)
        if (split := path._split()) is None:
            return
        if (balance := path._balance(split[2])) is not None:
            yield balance
        shares = split[2][: len(rows)]
        kept = shares > np.sqrt(_LOST)
        if kept.all() or kept.mean() < 1 - _MOST_DROPPED:
            return
        rows, weights = rows[kept], (weights * shares)[kept]


def _is_split(shares: Floats, heavy: Array) -> bool:
    """Whether nearly every row has taken a side, and both sides have some."""
    undecided = np.count_nonzero(np.abs(shares - heavy) > 0.25)
    return heavy.any() and not heavy.all() and undecided <= _UNDECIDED * np.count_nonzero(heavy)
