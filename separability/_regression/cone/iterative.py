"""The cone under any number of sets of fixed effects, by conjugate gradients. It proves nothing.

The least value of ‖(1 − A w)₊‖² on the untied rows plus ‖A w‖² on the tied ones is zero if the
former can all be strict. If not, the residuals are weights that balance, and their rows are tied.
"""

from fractions import Fraction
from itertools import product

import numpy as np
from scipy import sparse

from separability._budget import Budget
from separability._errors import InputError
from separability._numeric.arrays import Array, Block, Floats, Indices, joined
from separability._proof.separation.certificate import Bar, Signs, Tie
from separability._proof.separation.frames import Frame
from separability._proof.separation.rows import axes, in_integers
from separability._regression.cone.within import least_squares, near_dependencies, residuals

_MOST_STEPS = 200


class IterativeCone:
    """Of a frame with a column for each level. Its vectors speak only of the slopes."""

    def __init__(self, frame: Frame, budget: Budget) -> None:
        self.hidden, rows = frame.hidden, frame.A.entries
        S, A = rows[:, : self.hidden], rows[:, self.hidden :]
        self.strict, w = np.flatnonzero(~frame.equal), np.zeros(A.shape[1])
        if len(self.strict):
            # Taking out what the effects explain changes no slope, and speeds every solve.
            within = residuals(A, S, budget)
            scales = 1 / np.maximum(within.std(axis=0), 1e-300)
            self.B = joined([S, within * scales], axis=1)
        while len(self.strict):
            budget.report(f"{len(self.strict):,} rows may be separated")
            found, held = _minimise(self.B, self.strict, budget)
            if not held.any():
                w = found[self.hidden :] * scales
                break
            self.strict = self.strict[~held]
        tied, deltas = np.delete(np.arange(A.shape[0]), self.strict), frame.A.meaning.tie_deltas
        self.dependencies = near_dependencies(A[tied], S[tied], deltas[self.hidden :], budget)
        free = {int(k) for j, others in self.dependencies.items() for k in (j, *others)}
        self.basis = axes(self.hidden + j for j in sorted(free))
        self.interior = in_integers({self.hidden + j: Fraction(w[j]) for j in free})

    def signs(self, budget: Budget) -> Signs:
        """Bars that cite no rows."""
        bars, untied = [], np.append(self.strict, len(self.strict) and self.B.shape[0])
        for (column,), sign in product(self.basis if len(self.strict) else [], (1, -1)):
            probe = sign * sparse.eye_array(1, self.B.shape[1], k=column)
            if _minimise(joined([self.B, probe], axis=0), untied, budget)[1].any():
                bars.append(Bar(column, sign, Tie(untied[:0])))
        return Signs((), tuple(bars))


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
