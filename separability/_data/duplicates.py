"""Rows that are equal and yet have different labels. No classifier of any kind gets both right."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from separability._budget import Budget
from separability._data.sources import Rounded, Source, Stored
from separability._numeric.arrays import Array, Block, Indices, used_columns


def floats_tell_apart(points: Source) -> bool:
    """Whether entries with equal floats are sure to be equal numbers."""
    while not isinstance(points, Stored):
        if not isinstance(base := getattr(points, "base", None), Source):
            return False  # such as a file's numbers with more digits than a float keeps
        points = base
    is_long_integer = points.values.dtype.kind != "f" and points.magnitude >= 2**53
    return not (isinstance(points, Rounded) or is_long_integer)


def conflicting_duplicates(points: Source, codes: Array, budget: Budget) -> Iterator[Indices]:
    """Each set of exactly equal rows whose `codes` are not all the same."""
    keys = np.zeros(points.shape[0], np.uint64)
    for start, part in points.map(lambda block, _: row_hashes(block), codes, budget):
        keys[start : start + len(part)] = part
    order = np.argsort(keys, kind="stable")
    keys, ordered = keys[order], codes[order]
    is_mixed = (keys[1:] == keys[:-1]) & (ordered[1:] != ordered[:-1])
    mixed = np.unique(keys[1:][is_mixed])
    starts, ends = np.searchsorted(keys, mixed), np.searchsorted(keys, mixed, "right")
    for k in np.argsort(order[starts]):
        rows = order[starts[k] : ends[k]]
        while len(rows) > 1:  # unequal rows may share a hash
            same = _equal_to_first(points, rows, budget)
            if (codes[rows[same]] != codes[rows[0]]).any():
                yield rows[same]
            rows = rows[~same]


def row_hashes(block: Block) -> Array:
    """In integers, because a floating-point sum may depend on a row's place in the block."""
    is_dense, factors = isinstance(block, np.ndarray), _odd_factors(block.shape[1])
    bits = ((block if is_dense else block.data) + 0.0).view(np.uint64)  # adding 0 turns −0 to 0
    bits ^= bits >> np.uint64(31)
    if is_dense:
        return np.einsum("ij,j->i", bits, factors)
    totals = np.append(np.uint64(0), np.cumsum(bits * factors[block.indices]))
    return np.diff(totals[block.indptr])


@lru_cache(maxsize=4)
def _odd_factors(width: int) -> Array:
    return np.random.default_rng(0).integers(2**63, size=width, dtype=np.uint64) * 2 + 1


def _equal_to_first(points: Source, rows: Indices, budget: Budget) -> Array:
    parts, step = [], 1 + int(2**17 / max(1, points.entries_per_row))
    for start in range(0, len(rows), step):
        budget.check()
        some = np.append(rows[0], rows[start : start + step])
        block = points.take(some)
        same = np.asarray((block != block[np.zeros(len(some), np.intp)]).sum(axis=1) == 0)
        if not floats_tell_apart(points):
            numerators = points.exact(some, used_columns(block))[0]
            same &= (numerators == numerators[0]).all(axis=1)
        parts.append(same[1:])
    return np.concatenate(parts)
