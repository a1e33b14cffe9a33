"""Products and factorisations, in pieces short enough for a time limit or Ctrl-C to stop them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from separability._budget import Budget
from separability._numeric.arrays import Array, Block, Floats, Indices, densified

_WORK_AT_ONCE = 5e9  # dense multiplications between looks at the clock
_ENTRIES_AT_ONCE = 2**21
_PANEL = 400  # columns of a large LU factorisation
SPARSE_PENALTY = 150  # a multiplication between sparse matrices, in dense ones


def pieces(count: int, budget: Budget, work: float = 0, entries: float = 0) -> Iterator[slice]:
    """Cut `count` items, each of this many multiplications and entries, into short runs."""
    step = max(1, int(min(_WORK_AT_ONCE / max(1, work), _ENTRIES_AT_ONCE / max(1, entries))))
    for start in range(0, count, step):
        budget.check()
        yield slice(start, min(count, start + step))


def copied(matrix: Floats, budget: Budget, columns: Indices | None = None) -> Floats:
    """The matrix or some of its columns, column-major. New memory can take seconds a gigabyte."""
    if columns is None and matrix.size <= _ENTRIES_AT_ONCE:
        return np.array(matrix, order="F")
    copy = np.empty((len(matrix), matrix.shape[1] if columns is None else len(columns)), order="F")
    for part in pieces(copy.shape[1], budget, entries=len(copy)):
        copy[:, part] = matrix[:, part if columns is None else columns[part]]
    return copy


def matmul(left: Block, right: Block) -> Floats:
    """left @ right as a dense array, through scipy's BLAS for the reason given in `matvec`."""
    if not (isinstance(left, np.ndarray) and isinstance(right, np.ndarray)):
        return densified(left @ right)
    if not (left.size and right.size):
        return left @ right
    a, turn_a = (right.T, 0) if right.flags.c_contiguous else (right, 1)
    b, turn_b = (left.T, 0) if left.flags.c_contiguous else (left, 1)
    return blas.dgemm(1.0, a, b, trans_a=turn_a, trans_b=turn_b).T


def single_product(Z: Block, V: Array) -> Array:
    """Z @ V for float32, in Fortran order, by scipy's BLAS for the reason that `matvec` gives."""
    if not isinstance(Z, np.ndarray):
        return np.asfortranarray(Z @ V)
    Z, turned = (Z.T, 1) if Z.flags.c_contiguous else (Z, 0)
    if V.shape[1] == 1:
        return blas.sgemv(1.0, Z, V[:, 0], trans=turned)[:, None]
    return blas.sgemm(1.0, Z, V, trans_a=turned)


def product(left: Block, right: Block, budget: Budget) -> Floats:
    """`matmul`, a few columns at a time."""
    result = np.empty((left.shape[0], right.shape[1]))
    work = left.size if isinstance(left, np.ndarray) else 20 * left.nnz
    for part in pieces(right.shape[1], budget, work):
        result[:, part] = matmul(left, right[:, part])
    return result


def gram(M: Block, budget: Budget, total: Floats | None = None, sign: float = 1.0) -> Floats:
    """Add ±MᵀM to the lower triangle of `total`, in place. The other triangle is not defined."""
    count, width = M.shape
    if total is None:
        total = copied(np.broadcast_to(0.0, (width, width)), budget)
    if not (count and width):
        return total
    if not isinstance(M, np.ndarray):
        M = M.tocsr()
        pairs = np.square(np.diff(M.indptr), dtype=float)
        if SPARSE_PENALTY * pairs.mean() < width**2 / 2:
            is_long = SPARSE_PENALTY * pairs >= width**2 / 2  # one such row can fill the product
            short, M = (M[~is_long] if is_long.any() else M), M[is_long]
            mean = float(pairs[~is_long].mean())
            # A wide product has nearly an entry for each pair, and storing those takes the time.
            stored = mean / 4 * (width**2 > 4 * _ENTRIES_AT_ONCE)
            for part in pieces(short.shape[0], budget, SPARSE_PENALTY * mean, stored):
                entries = (short[part].T @ short[part]).tocoo()
                total[entries.coords] += sign * entries.data
    for part in pieces(M.shape[0], budget, width**2 / 2, width):
        rows = densified(M[part])
        rows, turn = (rows.T, 0) if rows.flags.c_contiguous else (rows, 1)
        total = blas.dsyrk(sign, rows, 1.0, total, turn, lower=1, overwrite_c=True)
    return total


class Cholesky(NamedTuple):
    """L Lᵀ is the matrix on the rows and columns `kept`. Only L's lower triangle is defined."""

    L: Floats
    kept: Indices

    def solve(self, rhs: Floats, budget: Budget) -> Floats:
        if not rhs.size:
            return rhs
        if rhs.ndim == 1:
            return blas.dtrsv(self.L, blas.dtrsv(self.L, rhs, lower=1), lower=1, trans=1)
        return triangular_solve(self.L, triangular_solve(self.L, rhs, budget), budget, trans_a=1)


def cholesky(matrix: Floats, budget: Budget, floor: float | None = None) -> Cholesky:
    """Factorise a lower triangle, overwriting it.

    With `floor`, columns are pivoted, and left out once their pivot is below it. Without, some are
    left out only if the matrix is not definite.
    """
    order = len(matrix)
    budget.check()
    if order**3 / 6 <= _WORK_AT_ONCE / 2:
        if floor is None:
            L, failed = lapack.dpotrf(matrix, lower=1, clean=0, overwrite_a=True)
            kept = np.arange(failed - 1 if failed else order)
        elif matrix.diagonal().max(initial=0) > floor:
            L, pivots, rank, _ = lapack.dpstrf(matrix, floor, lower=1, overwrite_a=True)
            kept = pivots[:rank].astype(np.intp) - 1
        else:
            L, kept = matrix, np.arange(0)
        return Cholesky(np.asfortranarray(L[: len(kept), : len(kept)]), kept)
    half = order // 2
    top = cholesky(copied(matrix[:half, :half], budget), budget, floor)
    below = triangular_solve(top.L, matrix[half:, top.kept].T, budget)
    rest = cholesky(gram(below, budget, copied(matrix[half:, half:], budget), -1.0), budget, floor)
    first, size = len(top.kept), len(top.kept) + len(rest.kept)
    L = matrix if size == order else np.empty((size, size), order="F")
    L[:first, :first], L[first:, :first], L[first:, first:] = top.L, below.T[rest.kept], rest.L
    return Cholesky(L, np.append(top.kept, half + rest.kept))


def triangular_solve(T: Floats, rhs: Floats, budget: Budget, **flags: int) -> Floats:
    """T⁻¹ rhs for a lower triangle T, or as the `flags` of BLAS's dtrsm say."""
    T, result = T if T.flags.f_contiguous else copied(T, budget), copied(rhs, budget)
    for part in pieces(rhs.shape[1] if len(T) else 0, budget, T.size / 2):
        result[:, part] = blas.dtrsm(1.0, T, result[:, part], overwrite_b=1, **{"lower": 1} | flags)
    return result


class LU(NamedTuple):
    """The rows `order` of a matrix are L U, with L's unit diagonal not stored."""

    factors: Floats
    order: Indices

    def solve(self, rhs: Floats, transposed: bool = False) -> Floats:
        """For a square matrix, and right sides that are few enough for one piece."""
        unmoved = np.arange(len(self.order), dtype=np.intc)
        if not transposed:
            return lapack.dgetrs(self.factors, unmoved, rhs[self.order])[0]
        result = np.empty_like(rhs)
        result[self.order] = lapack.dgetrs(self.factors, unmoved, rhs, trans=1)[0]
        return result


def lu(matrix: Floats, budget: Budget, columns: Indices | None = None) -> LU:
    """Factorise a tall or square matrix, or some of its columns, in one copy. Rows are pivoted."""
    factors = copied(matrix, budget, columns)
    (count, width), order = factors.shape, np.arange(len(factors))
    step = max(1, width) if count * width**2 <= 2 * _WORK_AT_ONCE else _PANEL
    for first in range(0, width, step):
        budget.check()
        last = min(width, first + step)
        panel, swaps, _ = lapack.dgetrf(factors[first:, first:last], overwrite_a=step == width)
        places = np.arange(first, count)
        sources = lapack.dlaswp(places[:, None].astype(float), swaps)[:, 0].astype(np.intp)
        order[first:] = order[sources]
        if step == width:
            return LU(panel, order)
        moved = sources != places
        factors[places[moved]] = factors[sources[moved]]
        factors[first:, first:last] = panel
        top, below = (np.asfortranarray(rows) for rows in np.split(panel, [last - first]))
        for part in pieces(width - last, budget, panel.size, len(panel)):
            right = factors[first:, last + part.start : last + part.stop]
            right[:step] = upper = blas.dtrsm(1.0, top, right[:step], lower=1, diag=1)
            right[step:] -= blas.dgemm(1.0, below, upper)
    return LU(factors, order)
