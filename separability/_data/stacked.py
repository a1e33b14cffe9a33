"""Sources made of others, without a copy: one above another, and one with a column of ones."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np
from scipy import sparse

from separability._budget import Budget
from separability._data.rationals import Rationals
from separability._data.sources import Accuracy, Source
from separability._data.system import System
from separability._numeric.arrays import Array, Block, Floats, Indices, joined

T = TypeVar("T")


class Stacked(Source):
    """The rows of `top`, and then those of `bottom`. A column has the wider of its two δ."""

    def __init__(self, top: Source, bottom: Source) -> None:
        self.top, self.bottom, self._origin = top, bottom, top
        self.shape = top.shape[0] + bottom.shape[0], top.shape[1]
        self.magnitude = max(top.magnitude, bottom.magnitude)
        self.resolution = max(top.resolution, bottom.resolution)
        self.absolute_error = max(top.absolute_error, bottom.absolute_error)
        self.by_rule = top.by_rule or bottom.by_rule
        entries = sum(part.shape[0] * part.entries_per_row for part in (top, bottom))
        self.entries_per_row = entries / self.shape[0]

    def accuracy(self, budget: Budget, roughly: bool = False) -> Accuracy:
        errors, deltas = zip(
            *(part.accuracy(budget, roughly) for part in (self.top, self.bottom)), strict=True
        )
        return Accuracy(max(errors), np.maximum(*deltas))

    def take(self, rows: slice | Indices) -> Block:
        parts, order = self._split(rows)
        blocks = [part.take(own) for part, own in parts]
        block = joined(blocks, axis=0) if len(blocks) > 1 else blocks[0]
        return (sparse.csr_array(block) if self.entries_per_row < self.shape[1] else block)[order]

    def map(
        self, function: Callable[[Block, Array], T], per_row: Array, budget: Budget
    ) -> Iterator[tuple[int, T]]:
        split = self.top.shape[0]
        yield from self.top.map(function, per_row[:split], budget)
        for start, found in self.bottom.map(function, per_row[split:], budget):
            yield split + start, found

    def exact(self, rows: Indices, columns: Indices) -> Rationals:
        parts, order = self._split(rows)
        found = [part.exact(own, columns) for part, own in parts]
        common = np.lcm.reduce([bottoms for _, bottoms in found])
        tops = np.vstack([tops * (common // bottoms) for tops, bottoms in found])
        return Rationals(tops[order], common)

    def tails(self, rows: Indices) -> Floats:
        parts, order = self._split(rows)
        return np.vstack([part.tails(own) for part, own in parts])[order]

    def _split(self, rows: slice | Indices) -> tuple[list[tuple[Source, Indices]], slice | Indices]:
        """The rows of each part that has any, and how to put them back in order."""
        rows = np.arange(*rows.indices(self.shape[0])) if isinstance(rows, slice) else rows
        is_low = rows >= self.top.shape[0]
        parts = [(self.top, rows[~is_low]), (self.bottom, rows[is_low] - self.top.shape[0])]
        is_mixed = (is_low[:-1] > is_low[1:]).any()
        order = is_low.argsort(kind="stable").argsort() if is_mixed else slice(None)
        return [part for part in parts if len(part[1])] or parts[:1], order


class WithOnes(Source):
    """The points, and a last column of ones that stands for the intercept."""

    def __init__(self, points: Source) -> None:
        self.points, self._rows = points, System(points, np.ones(points.shape[0], np.int8), True)
        self.shape, self.entries_per_row = self._rows.shape, points.entries_per_row + 1
        self._inherit_accuracy(points)
        self.magnitude = max(1.0, self.magnitude)

    def _spread(self, deltas: Floats) -> Floats:
        return np.append(deltas, 0.0)

    def take(self, rows: slice | Indices) -> Block:
        return self._rows.take(rows)

    def exact(self, rows: Indices, columns: Indices) -> Rationals:
        return self._rows.exact(rows, among=columns).in_columns(columns)

    def tails(self, rows: Indices) -> Floats:
        return np.column_stack([self.points.tails(rows), np.zeros(len(rows))])
