"""Small witnesses, each sought among the rows that are most like one row that the plane fails.

A witness needs about as many rows as its rows have nonzero columns. So rows that use few columns
beyond the failed row's come first, and many such witnesses fit side by side.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from separability._budget import Budget
from separability._numeric.arrays import Array, Block, Indices, densified, matvec, used_columns
from separability._questions.fewest_errors.pool import ScaledRows, hull_support

_SIZES = (25, 50, 100, 200, 400, 800)  # of the neighbourhoods, in turn
_LACKING, _DISTANCE = 0.1, 0.01  # the cost of either, where a column that a row adds costs 1
_MOST_WORK = 2e7  # rows × columns²
_ANY_SHAPE = 30  # more rows than this hold no witness unless they outnumber their columns


def likely_witnesses(
    pool: ScaledRows, signs: Array, failing: Indices, free: Array, budget: Budget
) -> Iterator[Indices]:
    """Rows that seem to be a witness, all of them `free`. The caller may change that meanwhile."""
    A, signs = pool.A, signs[pool.rows]
    is_used = A != 0
    filled = is_used.sum(axis=1)
    is_full = filled.min() == A.shape[1]
    seeds = np.flatnonzero(np.isin(pool.rows, failing) & (filled < _SIZES[-1]))
    if not len(seeds):
        return
    pattern = None if is_full else sparse.csr_array(is_used, dtype=np.float64)
    seeds = seeds[np.argsort(filled[seeds], kind="stable")]
    for size in _SIZES:
        for seed in seeds[filled[seeds] < max(size, _ANY_SHAPE * (not is_full))].tolist():
            budget.check()
            if not free[pool.rows[seed]]:
                continue
            row = densified(A[seed : seed + 1])[0]
            cost = -_DISTANCE * signs[seed] * signs * matvec(A, row)
            if pattern is not None:
                cost += filled - (1 + _LACKING) * (pattern @ (row != 0))
            near = np.flatnonzero(free[pool.rows])
            near = near[np.argpartition(cost[near], size)[:size]] if size < len(near) else near
            near = np.union1d(near, [seed])
            if (support := _witness_among(A[near])) is not None:
                yield pool.rows[near[support]]
        if size >= len(signs):
            return


def _witness_among(block: Block) -> Indices | None:
    block = densified(block[:, used_columns(block)])
    rows, above, below = np.arange(len(block)), block > 0, block < 0
    # Nothing can cancel a column whose entries have one sign, so the rows that use it are out.
    while (lonely := above.any(axis=0) != below.any(axis=0)).any():
        kept = ~(above | below)[:, lonely].any(axis=1)
        rows, above, below = rows[kept], above[kept], below[kept]
    block = block[rows][:, above.any(axis=0)]
    count, width = block.shape
    if not count or _ANY_SHAPE < count <= width or count * width**2 > _MOST_WORK:
        return None
    support = hull_support(block)
    return None if support is None else rows[support]
