"""A step of the primal-dual interior-point method, whose step count hardly depends on the data.

Each inequality has a slack s > 0 and a weight λ > 0, and the steps take every λ s to zero at about
one pace. The caller solves the Newton equations, which are all that differs between problems.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from separability._numeric.arrays import Floats, dot

_TO_BOUNDARY = 0.98  # the share of the way that a step may go
_LEAST_CENTRING, _MOST_CENTRING = 1e-6, 0.9
_LONG = 0.8  # a step that no further corrector is sought for
_MOST_CORRECTORS = 2


class Point(NamedTuple):
    """An iterate, or a change of one."""

    z: Floats
    slacks: Floats
    weights: Floats

    @property
    def gap(self) -> float:
        return dot(self.slacks, self.weights) / len(self.slacks)

    def moved(self, change: "Point", length: float) -> "Point":
        return Point(*(old + length * new for old, new in zip(self, change, strict=True)))

    def room(self, change: "Point") -> float:
        """How much of a change keeps the slacks and weights positive."""
        fall = max(-(change.slacks / self.slacks).min(), -(change.weights / self.weights).min())
        return float(_TO_BOUNDARY / max(_TO_BOUNDARY, fall)) if np.isfinite(fall) else 0.0


# From the change wanted in each λ s, and the share of the gap to close, to Newton's direction.
Newton: TypeAlias = Callable[[Floats, float], Point]


@np.errstate(all="ignore")
def corrected_step(point: Point, predictor: Point, newton: Newton) -> tuple[Point, float]:
    """The next iterate and the step's length, by Mehrotra's corrector and then Gondzio's.

    `predictor` is Newton's direction towards λ s = 0.
    """
    length = point.room(predictor)
    left = np.divide(point.moved(predictor, length).gap, point.gap)
    centring = np.clip(left**3, _LEAST_CENTRING, _MOST_CENTRING)
    target = centring * point.gap
    wanted = target - point.slacks * point.weights - length * predictor.slacks * predictor.weights
    length = point.room(change := newton(wanted, 1 - centring))
    for _ in range(_MOST_CORRECTORS):
        if length > _LONG:
            break
        # Aim further, and pull the products that would then stray back to within a factor of 10.
        trial = point.moved(change, min(1.0, 1.3 * length + 0.2))
        products = trial.slacks * trial.weights
        wanted += np.maximum(np.clip(products, target / 10, 10 * target) - products, -10 * target)
        if not (longer := point.room(other := newton(wanted, 1 - centring))) > 1.02 * length:
            break
        change, length = other, longer
    return point.moved(change, length), length
