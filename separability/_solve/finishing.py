"""Labellings that the reflections leave open, and planes that must survive half precision."""

import math
from collections.abc import Callable

import numpy as np

from separability._budget import Budget
from separability._data.system import System
from separability._numeric.arrays import Array, Floats
from separability._numeric.reflections import Projector, Reflected, times
from separability._numeric.smoothed_hinge import POSITIVE, Iterate, newton_steps
from separability._proof.balance import Centred

_CLEARLY = 0.8  # of δ


class Sway:
    """What moving the entries within δ can do, as estimated in single precision."""

    def __init__(self, system: System, form: Centred, deltas: Floats) -> None:
        self._form, self._intercept, self._deltas = form, system.intercept, deltas[:, None]
        self._points = system.points.take(slice(None)).astype(np.float32)
        self._sizes = abs(self._points)
        self._entries = system.shape[0] * system.points.entries_per_row

    def __call__(self, planes: Floats) -> Array:
        """To each row's score, for planes in the centred variables."""
        coefs = (self._form.change @ planes)[: len(self._deltas)]
        return times(self._sizes, (1.01 * self._deltas * np.abs(coefs)).astype(np.float32))

    @property
    def penalties(self) -> Floats:
        """A ridge that costs a plane about the sum of its rows' squared sways."""
        columns, places = self._form.columns, np.arange(len(self._form.columns))
        typical = np.append(self._deltas[:, 0] * np.asarray(self._sizes.mean(axis=0)), 0.0)
        return typical[columns] * self._form.change[columns, places] * math.sqrt(self._entries / 2)

    def cancels(self, signs: Array, weights: Floats) -> bool:
        """Whether these weights clearly cancel the rows within δ, so that no plane survives."""
        weights, sides = np.maximum(weights, 0), (signs > 0).astype(np.intp)
        if self._intercept:
            weights /= np.bincount(sides, weights, 2)[sides]
        reach = times(self._sizes.T, weights[:, None].astype(np.float32))
        left = times(self._points.T, (signs * weights)[:, None].astype(np.float32))
        return bool((np.abs(left) <= (_CLEARLY * self._deltas + POSITIVE) * reach).all())


class _Descent:
    """Newton's method, which goes on from where it was when its aim changes."""

    def __init__(self, Q: Array, signs: Array, budget: Budget) -> None:
        self.A, self.budget, self.steps = Q * signs[:, None], budget, 0
        self.last = Iterate(np.zeros(Q.shape[1], np.float32), np.zeros(len(Q)), np.zeros(len(Q)))

    def until(self, is_done: Callable[[Iterate], bool], ridge: Array | None = None) -> bool:
        start = np.pad(self.last.c, (0, self.A.shape[1] - len(self.last.c)))
        for self.last in newton_steps(self.A, start, ridge, self.budget):  # noqa: B020
            self.steps += 1
            if is_done(self.last):
                return True
        return False


def finish(
    projector: Projector, sway: Sway | None, signs: Array, found: Reflected, j: int, budget: Budget
) -> bool:
    """Go on with labelling j, and put the outcome in `found`. True if its plane is left frail.

    The first aim is a plane that survives δ. Once there seems to be none, it is to tell whether
    the stored numbers separate.
    """
    assert projector.Q is not None
    descent, is_hopeless = _Descent(projector.Q, signs, budget), False

    def survives(last: Iterate) -> bool:
        plane = projector.planes(last.c[:, None])
        return last.separates and (sway is None or bool((last.scores > sway(plane).T).all()))

    def is_settled(last: Iterate) -> bool:
        return last.separates or last.overlaps

    if sway is not None and projector.penalty is not None:
        ridge, cancels = projector.penalty * np.float32(2 / len(signs)), sway.cancels
        has_ended = descent.until(lambda it: survives(it) or cancels(signs, it.weights), ridge)
        is_hopeless = has_ended and not survives(descent.last)
    if is_exact := is_hopeless or projector.penalty is None:
        descent.until(is_settled)
    found.planes[:, j] = projector.planes(descent.last.c[:, None])[:, 0]
    found.separates[j] = descent.last.separates
    if is_exact and descent.last.overlaps and projector.beside is not None:
        descent.A = np.hstack([descent.A, projector.beside * signs[:, None]])
        descent.until(is_settled)
    if is_exact and descent.last.overlaps:
        found.overlaps[j], found.weights[:, j] = True, descent.last.weights
    found.steps[j] += descent.steps
    return is_hopeless and bool(found.separates[j])
