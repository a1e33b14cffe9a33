"""An interior-point method for the squared hinge, for where Newton's steps have become short.

That happens on a thin margin, and where many rows lie at the hinge's edge. Here each row has a
weight λ > 0 and a slack s > 0 with A w + λ − 1 = s, and Mehrotra's steps take λ s to zero while
Aᵀλ stays near it. A step costs a whole Gram matrix, but some thirty do for any margin. So it works
on the rows nearest to the plane, and takes in others as the plane comes near them.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from separability._budget import Budget, require_memory
from separability._numeric.arrays import Block, Floats, dot, matvec, scale_rows
from separability._numeric.blocked import cholesky, gram
from separability._numeric.squared_hinge import CLEAR, Iterate

_MOST_STEPS = 100
_LEAST_GAP = 1e-14


def interior_steps(A: Block, scores: Floats, budget: Budget) -> Iterator[Iterate]:
    """As `newton_steps`, given a rough plane's scores. A residual's `ridge` is the mean of λ s."""
    count, width = A.shape
    require_memory(24 * width**2, f"an interior-point system of order {width:,}")
    size = np.clip(1.3 * np.count_nonzero(scores < 1), 2.5 * width, 5 * width)
    rows = np.argsort(scores)[: int(size)]
    w, weights, slacks = np.zeros(width), np.ones(len(rows)), np.ones(len(rows))
    for steps in range(_MOST_STEPS):
        budget.check()
        scores = matvec(A, w)
        if scores.min() > CLEAR:
            yield Iterate(w, dot(weights, slacks) / len(rows) / dot(w, w), steps)
            return
        if steps > 1:
            floor, beyond = 0.3 * np.median(slacks), scores - 1
            beyond[rows] = np.inf
            near = np.flatnonzero(beyond < floor)
            near = near[np.argsort(beyond[near])[: width // 2 + 1]]
            room = np.maximum(np.abs(beyond[near]), floor)
            weights = np.append(weights, dot(weights, slacks) / len(rows) / room)
            rows, slacks = np.append(rows, near), np.append(slacks, room)
        S, gap = A[rows], dot(weights, slacks) / len(rows)
        residual, pull = np.zeros(count), matvec(S.T, weights)
        residual[rows] = weights
        yield Iterate(w, gap, steps, residual, max(gap, np.sqrt(dot(pull, pull)) / weights.sum()))
        step = _step(S, w, weights, slacks, scores[rows], budget) if gap > _LEAST_GAP else None
        if step is None:
            return
        w, weights, slacks = (
            old + step.length * new for old, new in zip((w, weights, slacks), step[1:], strict=True)
        )


class _Step(NamedTuple):
    length: float
    w: Floats
    weights: Floats
    slacks: Floats


@np.errstate(all="ignore")
def _step(
    S: Block, w: Floats, weights: Floats, slacks: Floats, scores: Floats, budget: Budget
) -> _Step | None:
    """A predictor, Mehrotra's corrector, and up to two of Gondzio's; None if rounding ends it."""
    products, unmet = weights * slacks, scores + weights - 1 - slacks
    gap, theta = products.mean(), weights / (weights + slacks)
    ridge = gap / max(1.0, dot(w, w))  # keeps w bounded where the rows leave it free
    scaled = S.copy()
    scale_rows(scaled, np.sqrt(theta))
    matrix = gram(scaled, budget)
    np.fill_diagonal(matrix, matrix.diagonal() * (1 + 1e-13) + ridge)
    factor = cholesky(matrix, budget)
    if len(factor.kept) < len(w):
        return None

    def towards(change: Floats) -> _Step:
        """The Newton step that changes each λ s by this much."""
        h = (change - weights * unmet) / (weights + slacks)
        dw = factor.solve(matvec(S.T, weights + h) - ridge * w, budget)
        moved = matvec(S, dw)
        dweights = h - theta * moved
        dslacks = unmet + moved + dweights
        steepest = max(-(dslacks / slacks).min(), -(dweights / weights).min())
        return _Step(1 / max(1.0, steepest / 0.99), dw, dweights, dslacks)

    def reached(step: _Step, length: float) -> Floats:
        return (weights + length * step.weights) * (slacks + length * step.slacks)

    step = towards(-products)
    target = (reached(step, step.length).mean() / gap) ** 3 * gap
    change = target - products - step.length * step.weights * step.slacks
    step = towards(change)
    for _ in range(2 if step.length < 0.9 else 0):
        trial = reached(step, min(1.0, 1.3 * step.length + 0.2))
        change = change + np.maximum(np.clip(trial, target / 10, 10 * target) - trial, -10 * target)
        if not (longer := towards(change)).length > 1.02 * step.length:
            break
        step = longer
    return step if step.length > 1e-6 and np.isfinite(step.w).all() else None
