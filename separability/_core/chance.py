"""How often separation happens by chance."""

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack, svdvals

from separability._budget import Budget
from separability._problem.arrays import (
    UNIT_ROUNDOFF,
    Block,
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
_LARGEST_ORDER, _MOST_ENTRIES = 3_000, 2**25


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
    """The rank of A up to rounding, if it is found to be less than the shape allows.

    Cover's share only falls with the rank. So it is sought only where the share is not negligible
    already, which leaves at most about twice as many rows as columns. That costs about as much as
    one Newton step. Where even that is too much, only unused columns are discounted.
    """
    count, width = system.shape
    order = min(count, width)
    if cover_probability(count, width) < _NEGLIGIBLE:
        return None
    if budget.expired or count * system.points.entries_per_row > _MOST_ENTRIES:
        return None
    A = _balanced(system)
    rank = min(A.shape)
    work = (A.nnz if sparse.issparse(A) else A.size) * rank + rank**3
    if 0 < rank <= _LARGEST_ORDER and work < _WORK_PER_SECOND * budget.remaining:
        rank = _numerical_rank(A, system.points.resolution)
    return rank if rank < order else None


def _balanced(system: System) -> Block:
    """A's nonzero columns, centred if there is an intercept, with columns and rows of like size."""
    A = system.take(slice(None))
    scale_rows(A, system.signs.astype(np.float64))
    if sparse.issparse(A):
        A = A[:, used_columns(A)]
        A = densified(A) if A.shape[0] * A.shape[1] * min(A.shape) <= _SVD_WORK else A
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
        sizes = svdvals(A, check_finite=False)
        noise = max(resolution, 2 * UNIT_ROUNDOFF * max(A.shape))
        rank = int(np.count_nonzero(sizes > noise * sizes[0]))
    return rank
