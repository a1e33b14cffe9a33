"""The rows of A as the compiled loops read them: dense or sparse, and not copied if possible."""

from typing import NamedTuple

import numpy as np

from separability._budget import require_memory
from separability._data.system import System
from separability._numeric.arrays import (
    UNIT_ROUNDOFF,
    Array,
    Block,
    Floats,
    exponents,
    largest,
    row_norms,
    scale_rows,
)

_SAFE = 2.0**200  # products of a few numbers between 1/_SAFE and _SAFE stay in float64's range
_ROW_OVERHEAD = 30  # what a visit to a row costs beside its entries, in multiplications
_SPARSE_ENTRY = 4  # and a sparse entry, which cannot be vectorised


class PackedRows(NamedTuple):
    """Row i is factors[i] * (values[starts[i] : starts[i + 1]], 1); the 1 only with `intercept`."""

    values: Floats
    starts: Array  # unsigned, as are `columns`, which spares numba the test for negative indices
    columns: Array  # the column of each value; empty if the rows are dense
    factors: Floats
    intercept: bool
    width: int
    cost: int  # of one visit to a row, in multiplications
    doubt: float  # a score within this share of Σ|aⱼwⱼ| may have the wrong sign


def pack_system(system: System, normalize: bool = True) -> PackedRows:
    """The system's rows, at norm 1 if `normalize`. Their w is the system's w."""
    points, error = system.points, system.points.relative_error
    require_memory(8 * points.shape[0] * (points.entries_per_row + 4), "the rows in memory")
    if 1 / _SAFE < points.magnitude < _SAFE:
        block = points.take(slice(None))
        if not normalize:
            return pack_block(block, system.signs, system.intercept, error)
        norms = np.hypot(row_norms(block), system.intercept)
        if norms.min() > 1 / _SAFE:
            return pack_block(block, system.signs / norms, system.intercept, error)
    block = signed_block(system, normalize)
    if not normalize:
        _shift_rows(block, np.full(block.shape[0], -exponents(largest(block, axis=1).max())))
    return pack_block(block, error=error)


def signed_block(system: System, normalize: bool = True) -> Block:
    """A new copy of A. A zero row stays zero."""
    block = system.take(slice(None))
    if normalize:
        _shift_rows(block, -exponents(largest(block, axis=1)))
        scale_rows(block, 1 / np.maximum(row_norms(block), 0.5))
    return block


def _shift_rows(block: Block, powers: Array) -> None:
    for part in (powers // 2, powers - powers // 2):  # 2**powers itself may be out of range
        scale_rows(block, np.ldexp(1.0, part))


def pack_block(
    block: Block, factors: Array | None = None, intercept: bool = False, error: float = 0.0
) -> PackedRows:
    """`error` is the relative error that the block's entries already have."""
    count, features = block.shape
    if isinstance(block, np.ndarray):
        values, columns = block.ravel(), np.empty(0, np.uintp)
        starts, cost = np.arange(count + 1, dtype=np.uintp) * np.uintp(features), features
    else:
        values, columns = block.data.ravel(), block.indices.astype(np.uintp)
        starts, cost = block.indptr.astype(np.uintp), _SPARSE_ENTRY * block.nnz // count
    values = values.view()
    values.flags.writeable = False  # it may be the caller's; and one type means one compilation
    return PackedRows(
        values,
        starts,
        columns,
        np.ones(count) if factors is None else factors.astype(np.float64),
        bool(intercept),
        int(features + intercept),
        int(cost + _ROW_OVERHEAD),
        float(2 * ((features + 4) * UNIT_ROUNDOFF + error)),
    )
