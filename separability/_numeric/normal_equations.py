"""Weighted least squares on one matrix A, by whichever form of the normal equations is cheapest.

By columns they are (AᵀΘA + D) x = g, and by rows (S Sᵀ + D) λ = h for some rows S; Θ and D are
diagonal. Where a factorisation costs too much, conjugate gradients need only products.
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from separability._budget import Budget, require_memory
from separability._numeric.arrays import Array, Block, Floats, densified, dot, scale_rows
from separability._numeric.blocked import cholesky, copied, gram, pieces, product

Operator: TypeAlias = Callable[[Floats], Floats]

LARGEST_FACTOR = 6000  # the order of a dense Cholesky factor
_HAIR = 1e-14  # of each diagonal entry; adding it lets dependent columns factorise
_WORTH_UPDATING = 64  # a smaller product is sooner formed again
_NARROW_BAND = 1 / 20  # of the width; a sparse factorisation then beats a dense one
_LEAST_BANDED = 300  # columns


class Factor(NamedTuple):
    solve: Operator
    pivots: Floats  # each column's squared distance from those before it, beside its squared length
    diagonal: Floats  # those squared lengths


def factorised(matrix: Floats, ridge: Floats | float, budget: Budget) -> Factor | None:
    """Of a lower triangle plus a diagonal, in place. None if rounding has left it indefinite."""
    diagonal = matrix.diagonal() * (1 + _HAIR) + ridge
    np.fill_diagonal(matrix, diagonal)
    factor = cholesky(matrix, budget)
    if len(factor.kept) < len(matrix):
        return None
    return Factor(
        partial(factor.solve, budget=budget), factor.L.diagonal() ** 2 / diagonal, diagonal
    )


def upper_factor(A: Block, roots: Floats, budget: Budget) -> Floats:
    """R with RᵀR = AᵀA + diag(roots)², by QR, which does not square the condition number."""
    width = A.shape[1]
    R = np.diag(roots).T
    for part in pieces(A.shape[0], budget, 2 * width**2, width):
        R = lapack.dtpqrt(0, min(16, width), R, densified(A[part]), overwrite_a=True)[0]
    return R


@np.errstate(all="ignore")
def conjugate_gradients(
    image: Operator,
    rhs: Floats,
    rough_inverse: Operator,
    most: int,
    budget: Budget,
    share: float,
    size: float = np.inf,
    tried: list[tuple[Floats, Floats]] | None = None,
) -> tuple[Floats, bool]:
    """Solve image(x) = rhs in at most `most` steps, and say whether that was enough.

    It ends once r · rough_inverse(r) is under `size` and this `share` of its first. `tried` keeps
    each direction and its image, so that a later solve with the same matrix begins with them all.
    """
    x, goal = np.zeros_like(rhs), min(size, share * dot(rhs, scaled := rough_inverse(rhs)))
    if tried:
        directions, images = map(np.array, zip(*tried, strict=True))
        x, rhs = (lengths := directions @ rhs) @ directions, rhs - lengths @ images
        scaled = rough_inverse(rhs)
    left, direction = dot(rhs, scaled), scaled
    for _ in range(most):
        budget.check()
        if not left > goal:
            break
        if tried:
            directions, images = map(np.array, zip(*tried, strict=True))
            direction = scaled - (images @ scaled) @ directions
        if not (bend := dot(direction, moved := image(direction))) > 0:
            break
        if tried is not None:
            tried.append((direction / bend**0.5, moved / bend**0.5))
        x, rhs = x + left / bend * direction, rhs - left / bend * moved
        left, previous = dot(rhs, scaled := rough_inverse(rhs)), left
        direction = scaled + left / previous * direction
    return x, left <= goal


class NormalEquations:
    """Keeps its last products, so that a change of a few rows costs little."""

    def __init__(self, A: Block, budget: Budget) -> None:
        self.A, self.budget = A, budget
        self._gram: Floats | None = None  # SᵀS for the rows marked in `_summed`
        self._summed = np.zeros(A.shape[0], bool)
        self._kernel = np.zeros((0, 0))  # S Sᵀ for the rows `_paired`, in that order
        self._paired = np.zeros(0, np.intp)

    def by_columns(self, theta: Array, ridge: Floats | float) -> Factor | None:
        """`theta` weighs the rows, or as booleans chooses some."""
        if self.is_banded:
            return self._by_band(theta, ridge)
        return factorised(self.gram(theta), ridge, self.budget)

    def by_rows(self, chosen: Array, ridge: Floats | float) -> Operator | None:
        """Its vectors have an entry for every row, and a solution is 0 on those not chosen."""
        matrix, rows = self._kernel_of(chosen), self._paired
        factor = factorised(matrix, np.broadcast_to(ridge, len(chosen))[rows], self.budget)

        def solve(rhs: Floats) -> Floats:
            assert factor is not None
            weights = np.zeros(len(rhs))
            weights[rows] = factor.solve(rhs[rows])
            return weights

        return factor and solve

    def rows(self, chosen: Array) -> Block:
        return self.A if chosen.all() else self.A[chosen]

    def gram(self, theta: Array) -> Floats:
        """The lower triangle of AᵀΘA, as a new array."""
        A, budget = self.A, self.budget
        require_memory(24 * A.shape[1] ** 2, f"normal equations of order {A.shape[1]:,}")
        if theta.dtype != bool:
            return gram(weighted(A, np.sqrt(theta)), budget)
        changed = np.count_nonzero(theta != self._summed)
        if self._gram is None or A.shape[1] < _WORTH_UPDATING or changed > np.count_nonzero(theta):
            self._gram = gram(self.rows(theta), budget)
        else:
            self._gram = gram(A[theta & ~self._summed], budget, self._gram)
            self._gram = gram(A[self._summed & ~theta], budget, self._gram, sign=-1.0)
        self._summed = theta
        return copied(self._gram, budget)

    def _kernel_of(self, chosen: Array) -> Floats:
        kept, entering = np.flatnonzero(chosen[self._paired]), chosen.copy()
        entering[self._paired] = False
        self._paired = np.append(self._paired[kept], np.flatnonzero(entering))
        old, order = len(kept), len(self._paired)
        require_memory(24 * order**2, f"normal equations of order {order:,}")
        if not old == order == len(self._kernel):
            S = self.A if entering.all() else self.A[self._paired]
            if 2 * old <= order or order < _WORTH_UPDATING:
                self._kernel = gram(S.T, self.budget)
            else:
                previous = self._kernel.T.take(kept, axis=0).take(kept, axis=1).T
                self._kernel = np.zeros((order, order), order="F")
                self._kernel[:old, :old] = previous
                self._kernel[old:] = product(S, S[old:].T, self.budget).T
        return copied(self._kernel, self.budget)

    @cached_property
    def is_banded(self) -> bool:
        return is_banded(self.A)

    def _by_band(self, theta: Array, ridge: Floats | float) -> Factor | None:
        from scipy.sparse.linalg import splu

        self.budget.check()
        matrix = sparse.csc_array(self.A.T @ weighted(self.A, theta))
        added = _HAIR * matrix.diagonal() + ridge
        matrix += sparse.diags_array(added, format="csc")
        try:
            factor = splu(matrix, "NATURAL", diag_pivot_thresh=0, options={"SymmetricMode": True})
        except RuntimeError:  # it is singular
            return None
        return Factor(factor.solve, factor.U.diagonal() / matrix.diagonal(), matrix.diagonal())


def is_banded(A: Block) -> bool:
    """Whether each row keeps to a few neighbouring columns, as a spline's do.

    The last few columns may be full, as the intercept's is.
    """
    count, width = A.shape
    if isinstance(A, np.ndarray) or width < _LEAST_BANDED:
        return False
    band = int(min(_NARROW_BAND * width, _LEAST_BANDED))
    for rows in min(count, _WORTH_UPDATING), count:  # a few rows settle most data
        columns, lengths = A.indices[: A.indptr[rows]], np.diff(A.indptr[: rows + 1])
        is_inner, starts = columns < width - band, A.indptr[:rows][lengths > 0]
        last = np.maximum.reduceat(np.where(is_inner, columns, 0), starts)
        if (last - np.minimum.reduceat(columns, starts) > band).any():
            return False
    return True


def weighted(A: Block, factors: Array) -> Block:
    """A copy with each row multiplied by its factor."""
    if isinstance(A, np.ndarray):
        return A * factors[:, None]
    scale_rows(copy := A.copy(), factors)
    return copy
