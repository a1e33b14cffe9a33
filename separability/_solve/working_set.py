"""Some rows of A as Newton's method wants them, and the way back to the caller's units."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from separability._budget import Budget, require_memory
from separability._data.system import System
from separability._numeric.arrays import (
    Block,
    Floats,
    Indices,
    densified,
    joined,
    largest,
    sparsified,
    take_columns,
)
from separability._numeric.blocked import pieces
from separability._numeric.normal_equations import is_banded
from separability._numeric.scaling import centre_of, rescale_columns, subtract_centre, unit_rows

_SPARSE_BELOW = 0.3  # the share of entries that are not zero
_ALWAYS_DENSE = 2**16  # entries
_NARROW = 100  # columns; fewer are always held dense
TINY_GAP = 2.0**12  # a gap this wide in the columns' sizes makes those below it tiny
_MOST_TIERS = 3


class WorkingSet:
    """`A` has centred and scaled columns, and rows of length 1.

    It has the largest `tiers` of the columns, where there are wide gaps between their sizes.
    """

    def __init__(self, system: System, rows: Indices, budget: Budget, tiers: int = 1) -> None:
        self.rows, self.width = rows, system.shape[1]
        A, centre = _centred(system, rows, budget, system.intercept)
        sizes = largest(A, axis=0)
        wanted = ~_tiny(sizes, tiers, system.intercept)
        self.hides_columns = not wanted.all()
        self.columns = np.flatnonzero(wanted & (sizes > 0))
        scaling = rescale_columns(A, sizes, centre)
        if len(self.columns) < A.shape[1]:
            A = take_columns(A, self.columns)
        if A.shape[0] * A.shape[1] <= _ALWAYS_DENSE:
            A = densified(A)
        self.scaling = replace(scaling, norms=unit_rows(A))
        self.A: Block = A

    @cached_property
    def is_banded(self) -> bool:
        return is_banded(self.A)

    @property
    def density(self) -> float:
        A = self.A
        return 1.0 if isinstance(A, np.ndarray) else A.nnz / max(1, A.shape[0] * A.shape[1])

    def coordinates(self, w: Floats) -> Floats:
        """The inverse of `plane`."""
        v = self.scaling.scaled_plane(w, 2.0**self.scaling.shift)[self.columns]
        return v if np.isfinite(v).all() else np.nan_to_num(v, posinf=0, neginf=0)

    def plane(self, v: Floats) -> tuple[Floats, float]:
        """The w for the caller's rows, and about what it scores where v scores 1 on `A`."""
        spread = np.zeros(self.width)
        spread[self.columns] = v
        w, factor = self.scaling.original_plane(spread)
        return w, factor * float(self.scaling.norms.mean())


def cheapest_form(system: System, rows: Indices, budget: Budget) -> Block:
    """A copy of the rows as they are, dense or sparse."""
    A = _centred(system, rows, budget, centres=False)[0]
    return densified(A) if A.shape[0] * A.shape[1] <= _ALWAYS_DENSE else A


def _centred(
    system: System, rows: Indices, budget: Budget, centres: bool
) -> tuple[Block, Floats | None]:
    """The rows about a centre, in whichever of the dense and sparse forms is cheaper."""
    count, width = len(rows), system.shape[1]
    entries = system.points.entries_per_row
    if entries < _SPARSE_BELOW * width and width > _NARROW:
        parts = [system.take(rows[part]) for part in pieces(count, budget, entries=entries)]
        return parts[0] if len(parts) == 1 else joined(parts, axis=0), None
    if width <= _NARROW and count * width <= 2**21:
        A = densified(system.take(rows))
        centre = centre_of(A) if centres else None
        return subtract_centre(A, centre), centre

    sample = densified(system.take(rows[:: -(-count // 31)]))
    centre = centre_of(sample) if centres else None
    modes = None
    if centre is not None:  # the commoner of zero and the median leaves more zeros
        points = sample[:, :-1] * sample[:, -1:]
        modes = np.where((points == centre).sum(axis=0) > (points == 0).sum(axis=0), centre, 0)
    density = np.count_nonzero(subtract_centre(sample, modes)) / sample.size
    is_sparse = density < _SPARSE_BELOW and width > _NARROW
    size = 32 * density if is_sparse else 16
    require_memory(size * count * width, f"a working set of {count:,} rows by {width:,} columns")
    centre = modes if is_sparse else centre
    blocks = (
        (part, subtract_centre(densified(system.take(rows[part])), centre))
        for part in pieces(count, budget, entries=8 * width)
    )
    if is_sparse:
        return joined([sparsified(block) for _, block in blocks], axis=0), centre
    A = np.empty((count, width))
    for part, block in blocks:
        A[part] = block
    return A, centre


def _tiny(sizes: Floats, tiers: int, intercept: bool) -> np.ndarray:
    """Columns so much smaller than the rest that a plane should use them only if it must."""
    features = sizes[:-1] if intercept else sizes
    ordered = np.sort(features[features > 0])
    below_gaps = ordered[:-1][ordered[:-1] < ordered[1:] / TINY_GAP]
    tiny = np.zeros(len(sizes), bool)
    if tiers <= min(len(below_gaps), _MOST_TIERS):
        tiny[: len(features)] = (features > 0) & (features <= below_gaps[-tiers])
    return tiny
