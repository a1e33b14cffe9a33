"""Some rows of A as Newton's method wants them, and the way back to the caller's units."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from separability._budget import Budget, require_memory
from separability._data.system import System
from separability._numeric.arrays import (
    Block,
    Floats,
    Indices,
    densified,
    joined,
    largest,
    matvec,
    sparsified,
    take_columns,
)
from separability._numeric.blocked import pieces
from separability._numeric.scaling import centre_of, rescale_columns, subtract_centre, unit_rows
from separability._proof.precise import PreciseRows, precise_product

_SPARSE_BELOW = 0.3  # the share of entries that are not zero
_ALWAYS_DENSE = 2**16  # entries
_NARROW = 100  # columns; fewer are always held dense
TINY_GAP = 2.0**12  # a gap this wide in the columns' sizes makes those below it tiny
_MOST_TIERS = 3
_FLOATS_SUFFICE = 2.0**36  # the amplification up to which a plane keeps its digits as floats


class Frame(NamedTuple):
    """The variables in which a search works, kept from one working set to the next."""

    tiers: int = 1  # how many tiers of columns, from the largest down, a plane may use
    replaced: Indices = np.zeros(0, np.intp)  # columns of A that a thin direction stands in for
    directions: Block = None  # those directions, as sparse columns in A's variables
    amplification: float = 1.0  # the most by which one of them was scaled up


class Position(NamedTuple):
    """A plane in a form that means the same for every working set of one frame."""

    w: Floats
    factor: float = 1.0  # see `Scaling.original_plane`
    along_directions: Floats = np.zeros(0)


class WorkingSet:
    """`A` has centred and scaled columns, then the frame's directions, and rows of length 1."""

    def __init__(self, system: System, rows: Indices, frame: Frame, budget: Budget) -> None:
        self.system, self.rows, self.frame, self.budget = system, rows, frame, budget
        A, centre = _centred(system, rows, budget)
        sizes = largest(A, axis=0)
        wanted = ~_tiny(sizes, frame.tiers, system.intercept)
        self.hides_columns = not wanted.all()
        wanted[frame.replaced] = False
        self.columns = np.flatnonzero(wanted & (sizes > 0))
        scaling = rescale_columns(A, sizes, centre)
        if len(self.columns) < A.shape[1]:
            A = take_columns(A, self.columns)
        if A.shape[0] * A.shape[1] <= _ALWAYS_DENSE:
            A = densified(A)
        if len(frame.replaced):
            thin = PreciseRows(system, rows, budget).times(frame.directions, accuracy=1e-9)[0]
            A = joined([A, np.nan_to_num(thin, posinf=0, neginf=0)], axis=1)
        self.scaling = replace(scaling, norms=unit_rows(A))
        self.A: Block = A

    @property
    def density(self) -> float:
        A = self.A
        return 1.0 if isinstance(A, np.ndarray) else A.nnz / max(1, A.shape[0] * A.shape[1])

    def coordinates(self, position: Position) -> Floats:
        """The v with which `A` scores rows as this position does."""
        v = np.zeros(self.A.shape[1])
        v[: len(self.columns)] = self.scaling.scaled_plane(position.w, position.factor)[
            self.columns
        ]
        v[len(self.columns) :][: len(position.along_directions)] = position.along_directions
        return v if np.isfinite(v).all() else np.nan_to_num(v, posinf=0, neginf=0)

    def position(self, v: Floats) -> Position:
        spread = np.zeros(self.system.shape[1])
        spread[self.columns] = v[: len(self.columns)]
        return Position(*self.scaling.original_plane(spread), v[len(self.columns) :])

    @np.errstate(all="ignore")
    def plane(self, position: Position) -> Floats | Sequence[Fraction]:
        """The w for the caller's rows: floats, or fractions where its entries cancel too far."""
        w, _, along = position
        if not len(along):
            return w
        directions = self.frame.directions
        head = w + matvec(directions, along)
        if self.frame.amplification < _FLOATS_SUFFICE or not np.isfinite(head).all():
            return head
        terms = joined([directions, np.column_stack([w, head])], axis=1)
        rest = precise_product(terms, np.append(along, [1, -1])[:, None], 2)[0][:, 0]
        pairs = zip(head.tolist(), np.nan_to_num(rest).tolist(), strict=True)
        return [Fraction(first) + Fraction(second) for first, second in pairs]

    @cached_property
    def change(self) -> Block:
        """The matrix by which the caller's rows were multiplied, before they were normalised."""
        width, scaling = self.system.shape[1], self.scaling
        change = sparse.eye_array(width, format="csr")
        if scaling.centre is not None:
            offsets = np.append(-scaling.centre, 1.0)[None]
            change = joined([change[:-1], offsets], axis=0)
        change = (change[:, self.columns] * np.ldexp(1.0, -scaling.powers[self.columns])).tocsr()
        return joined([change, self.frame.directions], 1) if len(self.frame.replaced) else change


def _centred(system: System, rows: Indices, budget: Budget) -> tuple[Block, Floats | None]:
    """The rows about a centre, in whichever of the dense and sparse forms is cheaper."""
    count, width = len(rows), system.shape[1]
    entries = system.points.entries_per_row
    if entries < _SPARSE_BELOW * width and width > _NARROW:
        parts = [system.take(rows[part]) for part in pieces(count, budget, entries=entries)]
        return parts[0] if len(parts) == 1 else joined(parts, axis=0), None
    if width <= _NARROW and count * width <= 2**21:
        A = densified(system.take(rows))
        centre = centre_of(A) if system.intercept else None
        return subtract_centre(A, centre), centre

    sample = densified(system.take(rows[:: -(-count // 31)]))
    centre = centre_of(sample) if system.intercept else None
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
