"""Newton's method on the squared hinge, the floating-point engine of `auto`.

It minimises ½‖(1 − A w)₊‖² + ½ μ‖w‖² on unit rows while the ridge μ falls to nothing. If the rows
are separable, A w > 0 comes on the way. If not, the residual r = (1 − A w)₊ ends with Aᵀr = 0, and
is a witness. The ridge keeps early planes near the widest one, so they suit unseen rows too.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from separability._budget import Budget, require_memory
from separability._problem.arrays import (
    Array,
    Block,
    Floats,
    densified,
    dot,
    largest,
    matvec,
    used_columns,
)

_CLEAR = 0.05  # a score that leaves no doubt, where the hinge asks for 1
_FIRST_RIDGE, _LAST_RIDGE = 1e-1, 1e-13
_USELESS_LOSS = 4  # for each row, where w = 0 has 1
_MOST_STEPS = 300
_CHEAP_FACTOR, _LARGEST_FACTOR = 1200, 6000  # orders of a Cholesky factor
_WORK_AT_ONCE = 2e10  # multiplications between looks at the clock


class Iterate(NamedTuple):
    w: Floats
    ridge: float = _FIRST_RIDGE
    steps: int = 0
    residual: Floats | None = None  # given if w does not separate the rows

    def resumed(self, w: Floats) -> "Iterate":
        """A start from w for more rows, which need a stronger ridge again."""
        return Iterate(w, min(_FIRST_RIDGE, 30 * self.ridge), self.steps)


def descend(A: Block, start: Iterate, budget: Budget) -> Iterate:
    """Go on from `start` until A w > 0, or until floating point can do no more."""
    w, ridge = start.w.copy(), start.ridge
    equations = _NewtonEquations(A, budget)
    next_look = 1e-3 if min(A.shape) > 100 else 0.0
    scores = matvec(A, w)
    if np.square(np.minimum(scores, 1) - 1).mean() > _USELESS_LOSS:
        # New rows have wrecked the start. Its small ridge would only jam the line search.
        w, scores, ridge = np.zeros_like(w), np.zeros_like(scores), _FIRST_RIDGE
    for steps in range(start.steps, start.steps + _MOST_STEPS):
        budget.check()
        if scores.min() > _CLEAR:
            return Iterate(w, ridge, steps)
        slack = 1 - scores
        active = slack > 0
        residual = slack * active
        pull = matvec(A.T, residual)
        if cancels(pull, residual):
            break
        if ridge < next_look:
            next_look = ridge / 10
            if (core := _conflict_among_few(A, residual, ridge, budget)) is not None:
                return Iterate(w, ridge, steps, core)
        direction = equations.solve(active, ridge, pull - ridge * w, w, steps - start.steps)
        if direction is None:
            break
        # The residual is μ times these weights, which keep digits that 1 − A w has lost.
        weights = equations.weights if ridge < 1e-9 else None
        if weights is not None and cancels(w + direction, weights, 1e-11):
            return Iterate(w, ridge, steps + 1, np.maximum(weights, 0))
        change = matvec(A, direction)
        length = _line_search(
            slack, change, ridge * dot(w, direction), ridge * dot(direction, direction)
        )
        w += length * direction
        scores += length * change
        moved = np.count_nonzero(active != (scores < 1))
        if moved == 0 and ridge == _LAST_RIDGE:
            break
        # A ridge that falls faster than the active set settles jams the line search.
        if length > 0.5 or moved == 0:
            settled = 50 * moved < np.count_nonzero(active) and length > 0.9
            ridge = max(_LAST_RIDGE, ridge * (1e-3 if moved == 0 else 0.1 if settled else 0.3))
    scores = matvec(A, w)
    return Iterate(w, ridge, steps + 1, None if scores.min() > 1e-6 else np.maximum(1 - scores, 0))


def cancels(pull: Floats, residual: Floats, tolerance: float = 1e-12) -> bool:
    """Whether `residual` is a witness, as far as floats can tell. `pull` is Aᵀ times it."""
    total = residual.sum()
    return bool(np.sqrt(dot(pull, pull)) <= tolerance * total and residual.min() >= -1e-9 * total)


def _conflict_among_few(A: Block, residual: Floats, ridge: float, budget: Budget) -> Floats | None:
    """A witness among the few rows whose residual stands out, found on those rows alone.

    In wide data a conflict is often local, such as one document with both labels. It shows long
    before the other rows' residuals, which fall with the ridge, have died away.
    """
    rows = np.flatnonzero(residual > np.sqrt(ridge) * residual.max())
    most = min(A.shape) // 4
    if residual.max() < 0.9 or (len(rows) > most and isinstance(A, np.ndarray)):
        return None
    if len(rows) > most:  # sparse rows that use only common columns crowd into few dimensions
        rarity = A[rows]
        rarity.data = 1 / np.bincount(rarity.indices)[rarity.indices]
        rows = rows[np.argsort(largest(rarity, axis=1), kind="stable")[:most]]
    few = A[rows]
    few = few[:, used_columns(few)]
    weights = descend(few, Iterate(np.zeros(few.shape[1]), ridge), budget).residual
    if weights is None or not cancels(matvec(few.T, weights), weights, 1e-10):
        return None
    core = np.zeros(len(residual))
    core[rows] = weights
    return core


def _line_search(slack: Floats, change: Floats, slope: float, curvature: float) -> float:
    """The t that minimises ½‖(slack − t change)₊‖² + slope t + ½ curvature t².

    The derivative is piecewise linear and rising, so bracketed Newton steps find its zero.
    """
    t, low, high = 1.0, 0.0, np.inf
    for _ in range(30):
        rates = change * (slack > t * change)
        bend = dot(rates, rates) + curvature
        if not bend > 0:
            break
        target = (dot(rates, slack) - slope) / bend
        if abs(target - t) <= 1e-3 * t:
            return float(target)
        low, high = (t, high) if target > t else (low, t)
        t = target if low < target < high else (low + high) / 2
    return float(t)


class _NewtonEquations:
    """Solves (SᵀS + μI) s = g for the active rows S, in whichever form is cheapest."""

    def __init__(self, A: Block, budget: Budget) -> None:
        self.A, self.budget = A, budget
        self.gram: Floats | None = None  # SᵀS for the rows in `summed`
        self.summed = np.zeros(A.shape[0], bool)
        self.kernel: Floats | None = None  # S Sᵀ for the rows in `paired`
        self.paired = self.summed
        self.weights: Floats | None = None  # of the rows in the new w, if the last step gave them

    def solve(self, active: Array, ridge: float, g: Floats, w: Floats, step: int) -> Floats | None:
        count, width = int(np.count_nonzero(active)), self.A.shape[1]
        order, self.weights = min(count, width), None
        if order > _LARGEST_FACTOR or (order > _CHEAP_FACTOR and step < 12):
            return self._conjugate_gradients(self.A[active], ridge, g, 10 + 10 * step)
        require_memory(32 * order**2, f"a Newton system of order {order:,}")
        if count >= width:
            return _cholesky_solve(self._gram(active), ridge, g)
        # The same step from the smaller system: the new w is Sᵀ (S Sᵀ + μI)⁻¹ 1.
        solved = _cholesky_solve(self._kernel(active), ridge, np.ones(count))
        if solved is None:
            return None
        self.weights = np.zeros(len(active))
        self.weights[active] = solved
        return matvec(self.A.T, self.weights) - w

    def _gram(self, active: Array) -> Floats:
        changed = np.count_nonzero(active != self.summed)
        if self.gram is None or self.A.shape[1] < 64 or 2 * changed > np.count_nonzero(active):
            self.gram = self._add_products(self.A[active])
        else:
            self.gram = self._add_products(self.A[active & ~self.summed], self.gram)
            self.gram = self._add_products(self.A[self.summed & ~active], self.gram, sign=-1.0)
        self.summed = active
        return self.gram.copy(order="F")

    def _kernel(self, active: Array) -> Floats:
        if self.kernel is None or (active & ~self.paired).any():
            S = self.A if active.all() else self.A[active]
            self.kernel, self.paired = self._add_products(S.T), active
        kept = np.flatnonzero(active[self.paired])
        return self.kernel.T.take(kept, axis=0).take(kept, axis=1).T

    def _add_products(self, M: Block, total: Floats | None = None, sign: float = 1.0) -> Floats:
        """Add ±MᵀM to a lower triangle, in pieces short enough to interrupt."""
        if total is None:
            total = np.zeros((M.shape[1], M.shape[1]), order="F")
        if not isinstance(M, np.ndarray):
            return np.add(total, sign * densified(M.T @ M), out=total)
        step = max(1, int(_WORK_AT_ONCE / max(1, total.size)))
        for start in range(0, M.shape[0] if total.size else 0, step):
            self.budget.check()
            part = M[start : start + step]
            part, trans = (part.T, 0) if part.flags.c_contiguous else (part, 1)
            total = blas.dsyrk(sign, part, 1.0, total, trans, lower=1, overwrite_c=True)
        return total

    def _conjugate_gradients(self, S: Block, ridge: float, g: Floats, most: int) -> Floats:
        s, remainder, direction = np.zeros_like(g), g.copy(), g.copy()
        size = first_size = dot(g, g)
        for _ in range(most):
            self.budget.check()
            if size <= 1e-4 * first_size:
                break
            image = matvec(S.T, matvec(S, direction)) + ridge * direction
            length = size / dot(direction, image)
            s += length * direction
            remainder -= length * image
            size, previous = dot(remainder, remainder), size
            direction = remainder + size / previous * direction
        return s


def _cholesky_solve(matrix: Floats, ridge: float, rhs: Floats) -> Floats | None:
    """Solve (matrix + ridge I) x = rhs, overwriting the matrix; None if it is not definite."""
    if not len(rhs):
        return rhs
    diagonal = matrix.ravel("K")[:: len(rhs) + 1]
    diagonal += max(ridge, 1e-14 * diagonal.max())
    lower, failed = lapack.dpotrf(matrix, lower=1, clean=0, overwrite_a=True)
    return None if failed else blas.dtrsv(lower, blas.dtrsv(lower, rhs, lower=1), lower=1, trans=1)
