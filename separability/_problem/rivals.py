"""Many classes at once: each row's own class must outscore every rival (Kesler's construction)."""

import numpy as np
from scipy import sparse

from separability._problem.arrays import Array, Block, Indices, scale_rows
from separability._problem.rationals import Rationals
from separability._problem.sources import Source
from separability._problem.system import System

_MOST_CLASSES_DENSE = 24  # past this, so much of a row is zeros that sparse products are faster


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

    def locate(self, rows: Indices) -> tuple[Indices, Indices]:
        """The point and the rival class of each row."""
        points, place = np.divmod(rows, self.others)
        return points, place + (place >= self.codes[points])

    def number(self, points: Indices, rivals: Indices) -> Indices:
        """The inverse of `locate`."""
        return points * self.others + rivals - (rivals > self.codes[points])

    def take(self, rows: slice | Indices) -> Block:
        if isinstance(rows, slice):
            rows = np.arange(*rows.indices(self.shape[0]))
        points, signs = self._signs(rows)
        block = self.base.take(points)
        if self.dense and isinstance(block, np.ndarray):
            return (signs[:, :, None] * block[:, None, :]).reshape(len(rows), self.shape[1])
        entries = sparse.coo_array(block)
        (row, column), classes = entries.coords, sparse.csr_array(signs)[entries.coords[0]]
        scale_rows(classes, entries.data)
        entry, code = classes.tocoo().coords
        place = row[entry], code.astype(np.intp) * block.shape[1] + column[entry]
        return sparse.csr_array((classes.data, place), shape=(len(rows), self.shape[1]))

    def exact(self, rows: Indices, columns: Indices) -> Rationals:
        points, signs = self._signs(rows)
        code, column = np.divmod(columns, self.base.shape[1])
        tops, bottoms = self.base.exact(points).in_columns(column)
        return Rationals(tops * signs[:, code].astype(int).astype(object), bottoms)

    def _signs(self, rows: Indices) -> tuple[Indices, Array]:
        points, rivals = self.locate(rows)
        signs = np.zeros((len(rows), self.others + 1))
        signs[np.arange(len(rows)), self.codes[points]] = 1
        signs[np.arange(len(rows)), rivals] = -1
        return points, signs[:, 1:]
