"""Many classes at once: each row's own class must outscore every rival (Kesler's construction)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from scipy import sparse

from separability._budget import Budget
from separability._data.rationals import Rationals
from separability._data.sources import Source
from separability._data.system import System
from separability._numeric.arrays import Array, Block, Floats, Indices, joined, scale_rows
from separability._numeric.blocked import matmul

T = TypeVar("T")

_MOST_CLASSES_DENSE = 24  # past this, so much of a row is zeros that sparse products are faster
_SCORES_AT_ONCE = 2**19


class RivalRows(Source):
    """A row for each point x and rival class: +x in its own class's columns, −x in the rival's.

    Only differences of scores matter, so the first class scores zero and has no columns.
    """

    def __init__(self, points: Source, codes: Array, classes: int, intercept: bool) -> None:
        self.base = System(points, np.ones(len(codes), np.int8), intercept)
        self.codes, self.others = codes.astype(np.intp), classes - 1
        self.shape = len(codes) * self.others, self.base.shape[1] * self.others
        self.dense = classes <= _MOST_CLASSES_DENSE and points.entries_per_row >= points.shape[1]
        self.entries_per_row = self.shape[1] if self.dense else 2 * points.entries_per_row + 2
        self._inherit_accuracy(points)
        self.magnitude = max(1.0, self.magnitude)

    def _spread(self, deltas: Floats) -> Floats:
        return np.tile(np.append(deltas, [0.0] * self.base.intercept), self.others)

    def locate(self, rows: Indices) -> tuple[Indices, Indices]:
        """The point and the rival class of each row."""
        return _located(rows, self.codes, self.others)

    def number(self, points: Indices, rivals: Indices) -> Indices:
        """The inverse of `locate`."""
        return points * self.others + rivals - (rivals > self.codes[points])

    def take(self, rows: slice | Indices) -> Block:
        if isinstance(rows, slice):
            rows = np.arange(*rows.indices(self.shape[0]))
        points, signs = _signs(rows, self.codes, self.others)
        return _spread(self.base.take(points), signs, self.dense)

    def map_products(
        self,
        vector: Floats,
        function: Callable[[Block, Floats, Array], T],
        per_row: Array,
        budget: Budget,
    ) -> Iterator[tuple[int, T]]:
        """Score each point once for each class. A difference sums the same terms as its row."""
        others, intercept, dense = self.others, self.base.intercept, self.dense
        table = np.vstack([np.zeros(self.base.shape[1]), vector.reshape(others, -1)]).T
        coef = np.ascontiguousarray(table[: self.base.points.shape[1]])
        codes, per_point, step = self.codes, per_row.reshape(-1, others), _SCORES_AT_ONCE // others

        @np.errstate(all="ignore")
        def on_points(block: Block, points: Indices) -> tuple[int, T]:
            scores = matmul(block, coef) + (table[-1] if intercept else 0)
            is_own = codes[points, None] == np.arange(others + 1)
            leads = (scores[is_own][:, None] - scores)[~is_own]
            rows = _Unspread(block, codes[points], others, intercept, dense)
            return int(points[0]) * others, function(rows, leads, per_point[points].ravel())

        def on_block(block: Block, points: Indices) -> list[tuple[int, T]]:
            parts = (slice(first, first + step) for first in range(0, len(points), step))
            return [on_points(block[part], points[part]) for part in parts]

        for _, parts in self.base.points.map(on_block, np.arange(len(codes)), budget):
            yield from parts

    def exact(self, rows: Indices, columns: Indices) -> Rationals:
        points, signs = _signs(rows, self.codes, self.others)
        code, column = np.divmod(columns, self.base.shape[1])
        tops, bottoms = self.base.exact(points).in_columns(column)
        return Rationals(tops * signs[:, code].astype(int).astype(object), bottoms)


@dataclass(frozen=True)
class _Unspread:
    """The rival rows of some points, of which only those asked for are ever made."""

    points: Block
    codes: Indices
    others: int
    intercept: bool
    dense: bool

    def __getitem__(self, rows: Indices) -> Block:
        places, signs = _signs(rows, self.codes, self.others)
        block = self.points[places]
        if self.intercept:
            block = joined([block, np.ones((len(places), 1))], axis=1)
        return _spread(block, signs, self.dense and len(rows) < 1000)


def _located(rows: Indices, codes: Indices, others: int) -> tuple[Indices, Indices]:
    points, place = np.divmod(rows, others)
    return points, place + (place >= codes[points])


def _signs(rows: Indices, codes: Indices, others: int) -> tuple[Indices, Array]:
    """Each row's point, and its sign in the columns of each class but the first."""
    points, rivals = _located(rows, codes, others)
    signs = np.zeros((len(rows), others + 1))
    signs[np.arange(len(rows)), codes[points]] = 1
    signs[np.arange(len(rows)), rivals] = -1
    return points, signs[:, 1:]


def _spread(block: Block, signs: Array, dense: bool) -> Block:
    """Each row of the block, times each of its signs, side by side."""
    shape = len(signs), signs.shape[1] * block.shape[1]
    if dense and isinstance(block, np.ndarray):
        return (signs[:, :, None] * block[:, None, :]).reshape(shape)
    entries = sparse.coo_array(block)
    (row, column), classes = entries.coords, sparse.csr_array(signs)[entries.coords[0]]
    scale_rows(classes, entries.data)
    entry, code = classes.tocoo().coords
    place = row[entry], code.astype(np.intp) * block.shape[1] + column[entry]
    return sparse.csr_array((classes.data, place), shape=shape)
