"""Newton's method on the squared hinge, the floating-point engine of `auto`.

It minimises ½‖(1 − A w)₊‖² + ½ μ‖w‖² on unit rows while the ridge μ falls to nothing. If the rows
are separable, A w > 0 comes on the way. If not, the residual r = (1 − A w)₊ ends with Aᵀr = 0, and
is a witness. The ridge keeps early planes near the widest one, so they suit unseen rows too.
"""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from separability._budget import Budget
from separability._numeric.arrays import Array, Block, Floats, dot, matvec
from separability._numeric.normal_equations import (
    LARGEST_FACTOR,
    NormalEquations,
    conjugate_gradients,
)

CLEAR = 0.1  # a score that leaves no doubt, where the hinge asks for 1

_FIRST_RIDGE, _LAST_RIDGE = 1e-1, 1e-13
_USELESS_LOSS = 4  # for each row, where w = 0 has 1
_MOST_STEPS = 300
_MOST_PRUNINGS, _PRUNING_RIDGE = 25, 1e-11
_SPARE = 1e-3  # a residual, beside the largest, that a witness can do without
_SHORT = 0.25  # of a full Newton step
_CANCELS = 1e-12  # an imbalance that floats cannot tell from none
_TALL = 4  # rows for each column
_FEWEST_ITERATIONS = 25  # conjugate gradients are tried if a factorisation costs this many
_LEAST_RIDGE_PER_ROW = 1e-15  # covers what rounding leaves of rows taken out of a Gram matrix
# Costs in dense multiplications. A product with a vector waits on memory, and a sparse one longer.
_DENSE_PRODUCT, _SPARSE_PRODUCT, _CALL = 12, 50, 5e5


class Iterate(NamedTuple):
    w: Floats
    ridge: float = _FIRST_RIDGE
    steps: int = 0
    residual: Floats | None = None  # given if w does not separate the rows
    imbalance: float = np.inf  # ‖Aᵀr‖ / Σr for that residual r, which is 0 for a witness
    short_steps: int = 0  # so far; many of them mean a thin margin

    def resumed(self, w: Floats) -> "Iterate":
        """A start from w for more rows, which need a stronger ridge again."""
        return Iterate(w, min(_FIRST_RIDGE, 30 * self.ridge), self.steps)


def descend(A: Block, start: Iterate, budget: Budget) -> Iterate:
    """Go on from `start` until A w > 0, or until floating point can do no more."""
    return deque(newton_steps(A, start, budget), maxlen=1)[0]


def newton_steps(A: Block, start: Iterate, budget: Budget) -> Iterator[Iterate]:
    """Each iterate of `descend`."""
    w, ridge, short = start.w, start.ridge, 0
    clear = CLEAR if min(A.shape) <= LARGEST_FACTOR else CLEAR / 10  # where steps are dear
    equations = _NewtonEquations(A, budget)
    scores = matvec(A, w)
    if np.square(np.minimum(scores, 1) - 1).mean() > _USELESS_LOSS:
        # New rows have wrecked the start. With so small a ridge, the steps would be tiny.
        w, scores, ridge = np.zeros_like(w), np.zeros_like(scores), _FIRST_RIDGE
    for steps in range(start.steps, start.steps + _MOST_STEPS):
        budget.check()
        if scores.min() > clear:
            yield Iterate(w, ridge, steps)
            return
        slack = 1 - scores
        active = slack > 0
        residual = slack * active
        few = 4 * np.count_nonzero(active) < len(active) and A.size > 10**5
        pull = matvec(A[active].T, slack[active]) if few else matvec(A.T, residual)
        yield (current := Iterate(w, ridge, steps, residual, _imbalance(pull, residual), short))
        if current.imbalance <= _CANCELS:
            return
        direction = equations.solve(active, ridge, pull - ridge * w, w)
        if direction is None:
            break
        # The residual is μ times these weights, which keep digits that 1 − A w has lost.
        weights = equations.weights if ridge < 1e-9 else None
        if weights is not None and (left := _imbalance(w + direction, weights)) <= 10 * _CANCELS:
            yield Iterate(w, ridge, steps + 1, np.maximum(weights, 0), left)
            return
        change = matvec(A, direction)
        length = _line_search(
            slack, change, ridge * dot(w, direction), ridge * dot(direction, direction)
        )
        w = w + length * direction
        scores += length * change
        moved = np.count_nonzero(active != (scores < 1))
        if moved == 0 and ridge == _LAST_RIDGE:
            break
        # If the ridge falls faster than the active set settles, the steps become tiny.
        short += length < _SHORT
        if length >= _SHORT or moved == 0:
            settled = 50 * moved < np.count_nonzero(active) and length > 0.9
            ridge = max(_LAST_RIDGE, ridge * (1e-3 if moved == 0 else 0.1 if settled else 0.3))
    residual = np.maximum(1 - matvec(A, w), 0)
    if residual.max() < 1 - 1e-6:
        yield Iterate(w, ridge, steps + 1)
    else:
        yield Iterate(w, ridge, steps + 1, residual, _imbalance(matvec(A.T, residual), residual))


def pruned(A: Block, start: Iterate, budget: Budget) -> Iterate | None:
    """A witness among the active rows, if they have so many to spare that none need come back.

    The residual of least squares on them cancels. Drop rows where it is not positive; repeat.
    """
    assert start.residual is not None
    equations, residual, w = _NewtonEquations(A, budget), start.residual, start.w
    equations.iterating, active = False, residual > _SPARE * residual.max()
    for steps in range(start.steps + 1, start.steps + _MOST_PRUNINGS):
        count = np.count_nonzero(active)
        if count < 1.1 * A.shape[1]:
            break
        step = equations.solve(active, _PRUNING_RIDGE, matvec(A.T, residual * active), w)
        if step is None:
            break
        residual = 1 - matvec(A, w := w + step)
        active = active & (residual > _SPARE * residual[active].max())
        if np.count_nonzero(active) == count:
            residual *= active
            return Iterate(
                w, start.ridge, steps, residual, _imbalance(matvec(A.T, residual), residual)
            )
    return None


def _imbalance(pull: Floats, weights: Floats) -> float:
    total = weights.sum()
    if not (total > 0 and weights.min() >= -1e-9 * total):
        return np.inf
    return float(np.sqrt(dot(pull, pull)) / total)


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


class _NewtonEquations(NormalEquations):
    """(SᵀS + μI) s = g for the active rows S."""

    weights: Floats | None = None  # of the rows in the new w, if the last step gave them
    iterating = True  # until conjugate gradients cost more than a factorisation
    solves = 0

    def solve(self, active: Array, ridge: float, g: Floats, w: Floats) -> Floats | None:
        A, count = self.A, int(np.count_nonzero(active))
        order, self.weights = min(count, A.shape[1]), None
        self.solves += 1
        per_row = _DENSE_PRODUCT * A.shape[1]
        if not isinstance(A, np.ndarray):
            per_row = _SPARSE_PRODUCT * A.nnz / A.shape[0]
        affordable = int(order**3 / 6 / (count * per_row + _CALL))
        is_huge = order > LARGEST_FACTOR
        if (
            is_huge or (self.iterating and affordable >= _FEWEST_ITERATIONS)
        ) and not self.is_banded:
            most = min(affordable, 10 * self.solves if is_huge else 20 + 20 * self.solves)
            step, converged = self._iterated(self.rows(active), ridge, g, most)
            self.iterating = converged or most < affordable
            return step
        ridge = max(ridge, _LEAST_RIDGE_PER_ROW * count)
        if count >= A.shape[1] or self.is_banded:
            factor = self.by_columns(active, ridge)
            return factor and factor.solve(g)
        # The same step from the smaller system: the new w is Sᵀ (S Sᵀ + μI)⁻¹ 1.
        if (solve := self.by_rows(active, ridge)) is None:
            return None
        self.weights = solve(np.ones(len(active)))
        return matvec(A.T, self.weights) - w

    def _iterated(self, S: Block, ridge: float, g: Floats, most: int) -> tuple[Floats, bool]:
        """The step, and whether it converged. Columns that few rows use are scaled up.

        With few rows for each column that would only steer the step towards the rare columns.
        """
        scales, transposed = np.ones(len(g)), S.T
        if not isinstance(S, np.ndarray) and self.A.shape[0] > _TALL * len(g):
            squares = np.bincount(S.indices, S.data**2, len(g))
            scales = 1 / (squares + max(ridge, np.median(squares[squares > 0]) if S.nnz else 1))

        def image(x: Floats) -> Floats:
            return matvec(transposed, matvec(S, x)) + ridge * x

        share = 1e-3 if len(g) > LARGEST_FACTOR else 1e-2
        return conjugate_gradients(image, g, scales.__mul__, most, self.budget, share)
