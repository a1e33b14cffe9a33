"""Planes with few errors from passes over all the rows, however many and wide they are."""

import numpy as np
from scipy.special import expit

from separability._budget import Budget
from separability._numeric.arrays import Array, Floats
from separability._questions.soft_fits import Loss, Standardised, logistic

# Each stage goes on from the last: logistic regression with ever less ridge, in which far errors
# still pull at the plane, and then a smooth count of the errors, in which they do not.
_LOGISTIC_RIDGES, _COUNT_RIDGES = (1.0, 0.03, 1e-3), (1e-2, 1e-3, 1e-4, 1e-5)
_LAST_RIDGES = (1e-5,) * 4
_STEPS, _TOLERANCE = 60, 1e-4


class PenalisedFits:
    """`best` is the plane that has failed the fewest rows in any step so far."""

    def __init__(self, data: Standardised, signs: Array) -> None:
        self.data, self.signs = data, signs[data.rows, None].astype(np.float32)
        self.V = self._best = data.zeros(1)
        self.fewest = len(data.rows)
        self.stages: list[tuple[Loss, float]] = []
        self._plan(_LOGISTIC_RIDGES)

    def go_further(self) -> None:
        """Plan more stages: a long logistic fit with next to no ridge, and the count again."""
        self._plan(_LAST_RIDGES)

    def _plan(self, ridges: tuple[float, ...]) -> None:
        self.stages += [(logistic(self.signs), ridge) for ridge in ridges]
        self.stages += [(self._smooth_count, ridge) for ridge in _COUNT_RIDGES]

    @property
    def best(self) -> Floats:
        return self.data.plane(self._best[:, 0])

    def advance(self, budget: Budget) -> None:
        """Run the next stage. If time runs out, a later call goes on with it."""
        loss, ridge = self.stages[0]
        for V, scores in self.data.descend(loss, ridge, self.V, _STEPS, _TOLERANCE, budget):
            self.V, errors = V, int(np.count_nonzero(~(self.signs * scores > 0)))
            if errors <= self.fewest:
                self._best, self.fewest = V, errors
        del self.stages[0]

    def _smooth_count(self, scores: Array) -> tuple[Array, Array]:
        wrong = expit(np.clip(-self.signs * scores, -40, 40))
        return wrong.sum(axis=0, dtype=np.float64), self.signs * wrong * (wrong - 1)
