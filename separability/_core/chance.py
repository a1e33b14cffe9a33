"""How often separation happens by chance."""

import math

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack, svdvals
from scipy.sparse.csgraph import structural_rank

from separability._budget import Budget
from separability._problem.arrays import (
    UNIT_ROUNDOFF,
    Block,
    Indices,
    densified,
    exponents,
    largest,
    row_norms,
    scale_columns,
    scale_rows,
    used_columns,
)
from separability._problem.system import System

_NEGLIGIBLE = 1e-12  # a probability that is not worth making smaller
# Work is rows × columns × the lesser of the two.
_SVD_WORK, _WORK_PER_SECOND = 1e8, 5e9
_LARGEST_ORDER, _LARGEST_SPARSE_ORDER, _MOST_ENTRIES = 3_000, 600, 2**25


def cover_probability(rows: int, columns: int) -> float:
    """The share of labellings of `rows` generic points that a plane through the origin separates.

    Cover (1965): 2^(1 − m) Σ_{k<d} C(m − 1, k). An intercept counts as one more column.
    """
    if rows <= columns:
        return 1.0
    if columns < 1:
        return 0.0
    k = np.arange(1, columns)
    logs = np.cumsum(np.append(0, np.log((rows - k) / k))) - (rows - 1) * np.log(2)
    return min(1.0, float(np.exp(logs).sum()))


def reduced_rank(system: System, budget: Budget) -> int | None:
    """The rank of A up to rounding, if it is found to be low enough to change Cover's share.

    The share is all but 0 or 1 unless the rank is near half the number of rows. So tall data needs
    no rank, and for most other data a part of A shows that the rank is high enough. Where the work
    would be too much, the pattern of nonzero entries gives an upper bound instead.
    """
    count, width = system.shape
    if cover_probability(count, width) < _NEGLIGIBLE:
        return None
    if budget.expired or count * system.points.entries_per_row > _MOST_ENTRIES:
        return None
    # By Hoeffding's inequality, the share is within _NEGLIGIBLE of 1 from here on.
    enough = min(count, width, math.ceil(count / 2 + 4 * math.sqrt(count)))
    size, rank = enough + enough // 16 + 2, 0
    if size < max(count, width) / 1.5 and system.points.entries_per_row >= width - 1:
        part = system.subset(_spaced(count, size))
        rank = _rank(part, _spaced(width, size), budget)
    if rank < enough:
        rank = _rank(system, slice(None), budget)
    return rank if rank < enough else None


def _spaced(count: int, most: int) -> Indices:
    """Positions spread evenly, up to the last, which among the columns is the intercept's."""
    return np.unique(np.linspace(count - 1, 0, most).astype(np.intp))


def _rank(system: System, columns: slice | Indices, budget: Budget) -> int:
    A = _balanced(system, columns)
    order = min(A.shape)
    is_sparse = sparse.issparse(A)
    work = (A.nnz if is_sparse else A.size) * order + order**3
    largest_order = _LARGEST_SPARSE_ORDER if is_sparse else _LARGEST_ORDER
    if 0 < order <= largest_order and work < _WORK_PER_SECOND * budget.remaining:
        return _numerical_rank(A, system.points.resolution)
    return int(structural_rank(A)) if is_sparse and order else order


def _balanced(system: System, columns: slice | Indices) -> Block:
    """Those of these columns that are not zero, centred if there is an intercept, and scaled."""
    A = system.take(slice(None))[:, columns]
    scale_rows(A, system.signs.astype(np.float64))
    if sparse.issparse(A):
        A = A[:, used_columns(A)]
        A = densified(A) if A.shape[0] * A.shape[1] * min(A.shape) <= _SVD_WORK / 100 else A
    _to_unit_columns(A)  # first, so that centring cannot overflow
    if system.intercept and isinstance(A, np.ndarray):
        A[:, :-1] -= A[np.argmin(row_norms(A)), :-1].copy()
        _to_unit_columns(A)
    if isinstance(A, np.ndarray) and len(used := used_columns(A)) < A.shape[1]:
        A = A[:, used]
    scale_rows(A, np.ldexp(1.0, -exponents(largest(A, axis=1)).clip(-1000)))
    return A


def _to_unit_columns(A: Block) -> None:
    scale_columns(A, np.ldexp(1.0, -exponents(largest(A, axis=0)).clip(-1000)))


def _numerical_rank(A: Block, resolution: float) -> int:
    wide = A.shape[0] < A.shape[1]
    if sparse.issparse(A):
        gram = densified(A @ A.T if wide else A.T @ A)
    else:
        gram = blas.dsyrk(1.0, A.T, trans=wide)
    rank = int(lapack.dpstrf(gram)[2])
    if rank < len(gram) and A.shape[0] * A.shape[1] * len(gram) <= _SVD_WORK:
        # The Gram matrix has half the digits, too few for the powers in a lift.
        sizes = svdvals(densified(A), check_finite=False)
        noise = max(resolution, 2 * UNIT_ROUNDOFF * max(A.shape))
        rank = int(np.count_nonzero(sizes > noise * sizes[0]))
    return rank
