"""Planes with few errors, and likely witnesses, in floating point. These are only proposals."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from separability._budget import Budget, OutOfTime
from separability._data.system import System
from separability._numeric.arrays import Array, Floats, Indices, dot, matvec, used_columns
from separability._numeric.nearest_point import by_least_squares
from separability._numeric.scaling import rescale
from separability._numeric.squared_hinge import Iterate, descend
from separability._solve.driver import GRACE

_ENTRIES_PER_SECOND = 3e7  # a cautious rate for copying and scaling rows
_NNLS_WORK = 2e7  # rows × columns², beyond which `decide` finds a witness sooner


class ScaledRows:
    """A scaled copy of some rows: all of them, unless the data is large."""

    def __init__(self, system: System, rows: Indices, budget: Budget) -> None:
        self.rows, self.width = rows, system.shape[1]
        budget.check()
        if len(rows) * system.points.entries_per_row > _ENTRIES_PER_SECOND * (
            budget.remaining + GRACE
        ):
            raise OutOfTime  # the copy cannot be interrupted
        A = system.take(rows)
        self.scaling = rescale(A, system.intercept)
        self.columns = used_columns(A)
        dense = isinstance(A, np.ndarray)
        self.A = A.take(self.columns, axis=1) if dense else A[:, self.columns]
        self.suits_nnls = dense and len(rows) * len(self.columns) ** 2 <= _NNLS_WORK

    def plane(self, v: Floats) -> Floats:
        """The system's w for a plane of the scaled rows."""
        full = np.zeros(self.width)
        full[self.columns] = v
        return self.scaling.original_plane(full)[0]

    def scaled(self, w: Floats) -> Floats:
        """The inverse of `plane`, up to a positive factor."""
        v = np.nan_to_num(self.scaling.scaled_plane(w, 1.0)[self.columns], posinf=0, neginf=0)
        return v / (np.abs(v).max(initial=0) or 1)

    def errors(self, v: Floats) -> int:
        return int(np.count_nonzero(~(matvec(self.A, v) > 0)))

    def trimmed_fits(
        self, kept: Array, rng: np.random.Generator | None, budget: Budget
    ) -> Iterator[Floats]:
        """Fit a soft margin to the kept rows, drop the worst of them, and repeat while any fail.

        With `rng`, chance has a part in which rows count as the worst.
        """
        rows, found = np.flatnonzero(kept), Iterate(np.zeros(len(self.columns)))
        while len(rows) and len(self.columns):
            found = descend(self.A[rows], found.resumed(found.w), budget)
            yield found.w
            if found.residual is None:
                return
            worst = found.residual * (1 if rng is None else rng.uniform(0.5, 1, len(rows)))
            count = 1 + np.count_nonzero(found.residual >= 1) // 5
            rows = np.delete(rows, worst.argsort()[-count:])

    def annealed_fits(self, v: Floats, share: float, budget: Budget) -> Iterator[Floats]:
        """Minimise a smooth count of errors, Σ 1 / (1 + exp(aᵢ·v / T‖v‖)), as T falls.

        At first, T is the distance to the plane within which this `share` of the rows lie.
        """

        def smooth_count(v: Floats, temperature: float) -> tuple[float, Floats]:
            budget.check()
            square = dot(v, v)
            scale = temperature * np.sqrt(square)
            wrong = expit(matvec(self.A, v) / -scale)
            slope = matvec(self.A.T, wrong * (wrong - 1)) / scale
            return wrong.sum(), slope - v * (dot(v, slope) / square)

        while v.any() and share * len(self.rows) >= 1:
            v = v / np.sqrt(dot(v, v))
            temperature = np.quantile(np.abs(matvec(self.A, v)), share)
            if not temperature > 1e-12:
                return
            options = {"maxiter": 50}
            v = minimize(smooth_count, v, (temperature,), "L-BFGS-B", True, options=options).x
            yield v
            share /= 1.7

    def likely_witness(self, kept: Array) -> Indices | None:
        """Kept rows whose hull seems to hold 0, by non-negative least squares."""
        rows = np.flatnonzero(kept)
        if not len(rows):
            return None
        support = hull_support(self.A.take(rows, axis=0))
        return None if support is None else self.rows[rows[support]]


def hull_support(A: Floats) -> Indices | None:
    """Rows whose hull seems to hold 0."""
    if (weights := by_least_squares(A)) is None:
        return None
    miss = np.linalg.norm(np.append(matvec(A.T, weights), weights.sum() - 1))
    return np.flatnonzero(weights > 1e-12) if miss < 1e-10 else None
