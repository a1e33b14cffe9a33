"""Very many labellings of tiny data, in compiled loops that solve and prove a block at a time."""

import numpy as np

from separability._budget import Budget
from separability._data.snapshot import snapshot
from separability._data.sources import Source
from separability._data.system import System
from separability._numeric.arrays import Array, densified
from separability._proof.balance import centred
from separability._solve.shared import Attempt, Kept


class Tiny:
    """It attempts what `Shared` does, and settles nearly all. Its first use waits for numba."""

    def __init__(self, points: Source, intercept: bool, budget: Budget) -> None:
        rows = np.arange(points.shape[0])
        self.kept = Kept(snapshot(points, rows, budget), rows, intercept)
        system = System(self.kept.points, np.ones(len(rows), np.int8), intercept)
        self._form = centred(system)
        self._P, A = np.ascontiguousarray(densified(self._form.P)), system.dense()
        is_exact = not (points.accuracy(budget).relative_error or points.absolute_error)
        self._whole = A if is_exact and (np.rint(A) == A).all() else None

    def attempt(self, signs: Array, budget: Budget) -> Attempt:
        from separability._numeric.nearest_loop import nearest_points
        from separability._proof import witness_loop

        budget.check()
        P, signs, count = self._P, np.ascontiguousarray(signs.T), signs.shape[1]
        planes, is_refuted = np.zeros((count, P.shape[1])), np.zeros(count, bool)
        shape = count, P.shape[1] + 1
        proposed = signs, (rows := np.zeros(shape, np.intp)), (weights := np.zeros(shape))
        nearest_points(P, signs, planes, rows, weights)
        if self._whole is not None:
            witness_loop.cancel_in_whole_numbers(self._whole, *proposed, is_refuted)
        witness_loop.enclose_positive_weights(P, self._form.errors, *proposed, is_refuted)
        steps, none = np.ones(count, int), np.zeros(count, bool)
        W = self._form.change @ planes.T
        return Attempt(steps, np.abs(planes).sum(axis=1) > 0, none, W, is_refuted, none, weights.T)
