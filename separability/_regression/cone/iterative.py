"""The cone under any number of sets of fixed effects, by conjugate gradients. It proves nothing.

The least value of ‖(1 − A w)₊‖² on the untied rows plus ‖A w‖² on the tied ones is zero if the
former can all be strict. If not, the residuals are weights that balance, and their rows are tied.
"""

import numpy as np
from scipy import sparse

from separability._budget import Budget
from separability._errors import InputError
from separability._numeric.arrays import Array, Block, Floats, Indices, joined
from separability._regression.cone.within import least_squares, near_dependencies, residuals

_MOST_STEPS = 200


class IterativeCone:
    """As `ExactCone`, for the rows [S A] with the effects' incidence S."""

    def __init__(self, A: Block, S: Block, equal: Array, budget: Budget, spacings: Floats) -> None:
        self.A, self.S, self.budget, self.spacings = A, S, budget, spacings
        self.untied, self.w = np.flatnonzero(~equal), np.zeros(A.shape[1])

    def settle(self) -> None:
        if len(self.untied):
            # Taking out what the effects explain changes no slope, and speeds every solve.
            within = residuals(self.A, self.S, self.budget)
            self.scales = 1 / np.maximum(within.std(axis=0), 1e-300)
            self.B = joined([self.S, within * self.scales], axis=1)
        while len(self.untied):
            self.budget.report(f"{len(self.untied):,} rows may be separated")
            w, held = _minimise(self.B, self.untied, self.budget)
            if not held.any():
                self.w = w[self.S.shape[1] :] * self.scales
                break
            self.untied = self.untied[~held]
        tied = np.delete(np.arange(self.A.shape[0]), self.untied)
        self.relations = near_dependencies(self.A[tied], self.S[tied], self.spacings, self.budget)

    def dependencies(self, hidden: int = 0) -> dict[int, Indices]:
        return self.relations

    def free_columns(self) -> Indices:
        columns = [np.array(list(self.relations), np.intp), *self.relations.values()]
        return np.unique(np.concatenate(columns))

    def direction(self, hidden: int, budget: Budget) -> Floats:
        w = np.where(np.isin(np.arange(len(self.w)), self.free_columns()), self.w, 0)
        return w / (np.abs(w).max(initial=0) or 1)

    def signs(self, columns: Indices, budget: Budget) -> tuple[Array, Array]:
        def is_possible(column: int, sign: int) -> bool:
            probe = sign * sparse.eye_array(1, self.B.shape[1], k=self.S.shape[1] + column)
            untied = np.append(self.untied, self.B.shape[0])
            return not _minimise(joined([self.B, probe], axis=0), untied, budget)[1].any()

        rises, falls = (np.array([is_possible(j, sign) for j in columns], bool) for sign in (1, -1))
        return rises, falls


def _minimise(B: Block, untied: Indices, budget: Budget) -> tuple[Floats, Array]:
    """Newton's method. Returns w, and which of the untied rows keep a clear residual."""
    wanted, w = np.zeros(B.shape[0]), np.zeros(B.shape[1])
    wanted[untied] = 1

    def residual_of(scores: Floats) -> Floats:
        return np.where((wanted > 0) & (scores > 1), 0, wanted - scores)

    scores, residual = np.zeros(B.shape[0]), wanted
    for _ in range(_MOST_STEPS):
        if np.abs(residual).max() < 1e-7:
            return w, np.zeros(len(untied), bool)
        step = least_squares(B, (wanted == 0) | (scores <= 1), residual, 1e-3, budget)
        change, length = B @ step, 1.0
        while (after := residual_of(scores + length * change)) @ after > residual @ residual:
            length /= 2
        w, scores = w + length * step, scores + length * change
        moved, residual = np.abs(after - residual).max(), after
        if moved < 1e-6 * residual[untied].max():
            return w, residual[untied] > 1e-2 * residual[untied].max()
    raise InputError(
        "with three or more large sets of fixed effects, floating point could not settle this "
        "model; two sets are always decided, so try merging or leaving out one"
    )
