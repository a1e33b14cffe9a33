"""Short cuts to a witness of a few rows. They may miss one, and the full search goes on if so."""

from collections.abc import Iterator

import numpy as np

from separability._budget import Budget
from separability._numeric.arrays import (
    Array,
    Block,
    Floats,
    Indices,
    densified,
    largest,
    matvec,
    used_columns,
)

_FIRST_SIZE = 100
_WINDOW, _MOST_WINDOWS = 40, 3  # columns
_SAME_KEY, _MOST_PAIRS = 1e-14, 8


def opposite_rows(A: Block) -> Iterator[Indices]:
    """A few pairs of unit rows that seem to cancel: one point with both labels."""
    keys = matvec(A, np.sin(np.arange(1, A.shape[1] + 1)))
    order = np.argsort(np.abs(keys))
    keys = keys[order]
    for first in np.flatnonzero(np.abs(keys[1:] + keys[:-1]) <= _SAME_KEY)[:_MOST_PAIRS]:
        pair = np.sort(order[first : first + 2])
        rows = densified(A[pair])
        if rows.any() and (rows[0] == -rows[1]).all():
            yield pair


def crowded_subsets(
    A: Block, rows: Indices, largest_order: int, budget: Budget
) -> Iterator[Indices]:
    """Growing parts of `rows` that may hold a witness, with at most this many rows or columns.

    Sparse rows that use only common columns crowd into few dimensions, and conflict there. So sort
    the rows by their rarest column, and take the first 100, 200, 400, … of them.
    """
    if isinstance(A, np.ndarray):
        if len(rows) <= largest_order:
            yield rows
        return
    rarity = A[rows]
    rarity.data = 1 / np.bincount(A.indices)[rarity.indices]
    order = np.argsort(largest(rarity, axis=1), kind="stable")
    rows, size, previous = rows[order[: _FIRST_SIZE + 12 * largest_order]], _FIRST_SIZE, 0
    while size < 2 * max(len(rows), _FIRST_SIZE):
        core = np.sort(rows[:size][_unpeeled(A[rows[:size]], budget)])
        if min(len(core), len(used_columns(A[core]))) > largest_order:
            return
        if len(core) > previous:
            yield core
        size, previous = 2 * size, len(core)


def heavy_windows(A: Block, weights: Floats) -> Iterator[Indices]:
    """Of banded rows, those in the few runs of neighbouring columns that hold the most weight."""
    firsts = np.minimum.reduceat(np.append(A.indices, 0), A.indptr[:-1])
    totals = np.convolve(np.bincount(firsts, weights**2), np.hanning(_WINDOW), "same")
    for _ in range(_MOST_WINDOWS):
        if not totals[middle := int(totals.argmax())] > 0:
            return
        yield np.flatnonzero(np.abs(firsts - middle) <= _WINDOW // 2)
        totals[max(0, middle - _WINDOW // 2) : middle + _WINDOW // 2] = 0


def _unpeeled(block: Block, budget: Budget) -> Array:
    """Which rows a witness can hold. One that uses a column with only one sign cannot cancel."""
    entries, alive = block.tocoo(), np.ones(block.shape[0], bool)
    (row, column), sign = entries.coords, np.sign(entries.data)
    while True:
        budget.check()
        one_sided = np.abs(np.bincount(column, sign)) == np.bincount(column, np.abs(sign))
        doomed = row[one_sided[column] & (sign != 0)]
        if not len(doomed):
            return alive
        alive[doomed] = False
        kept = alive[row]
        row, column, sign = row[kept], column[kept], sign[kept]
