"""A system on some of its columns."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from typing import TypeVar

import numpy as np

from separability._budget import Budget
from separability._data.rationals import Rationals
from separability._data.sources import Source
from separability._data.system import System
from separability._numeric.arrays import (
    Array,
    Block,
    Floats,
    Indices,
    densified,
    joined,
    take_columns,
)
from separability._proof.hyperplane import Hyperplane, plane_from

T = TypeVar("T")

_MOST_HELD = 2**24  # entries
_DENSE_WIDTH = 16  # so few columns are cheaper dense, however many zeros they have


class SomeColumns(Source):
    """Columns of another source. Unless they are many, their floats are copied once."""

    def __init__(self, base: Source, columns: Indices, budget: Budget) -> None:
        self.base, self.columns = base, columns
        if isinstance(base, SomeColumns):
            self.base, self.columns = base.base, base.columns[columns]
        self.shape = base.shape[0], len(columns)
        self.entries_per_row = min(base.entries_per_row, len(columns))
        self._inherit_accuracy(self.base)
        self.held: Block = None
        if self.shape[0] * self.entries_per_row <= _MOST_HELD:
            nothing = np.zeros(self.shape[0], bool)
            parts = dict(base.map(lambda block, _: take_columns(block, columns), nothing, budget))
            self.held = joined([parts[start] for start in sorted(parts)], axis=0)
            if len(columns) <= _DENSE_WIDTH:
                self.held, self.entries_per_row = densified(self.held), len(columns)

    def take(self, rows: slice | Indices) -> Block:
        return (
            take_columns(self.base.take(rows), self.columns)
            if self.held is None
            else self.held[rows]
        )

    def _spread(self, deltas: Floats) -> Floats:
        return deltas[self.columns]

    def exact(self, rows: Indices, columns: Indices) -> Rationals:
        return self.base.exact(rows, self.columns[columns])

    def map(
        self, function: Callable[[Block, Array], T], per_row: Array, budget: Budget
    ) -> Iterator[tuple[int, T]]:
        if self.held is not None:
            return super().map(function, per_row, budget)
        columns = self.columns
        return self.base.map(
            lambda rows, part: function(take_columns(rows, columns), part), per_row, budget
        )


def on_columns(system: System, columns: Indices | list[int], budget: Budget) -> System:
    points = SomeColumns(system.points, np.asarray(columns, np.intp), budget)
    return System(points, system.signs, system.intercept)


def widened(plane: Hyperplane, columns: Indices, system: System) -> Hyperplane:
    """A plane on some columns, as one on all of them."""
    exact = [Fraction(0)] * system.points.shape[1] + [plane.exact[-1]]
    for column, value in zip(columns.tolist(), plane.exact, strict=False):
        exact[column] = value
    deltas = system.points.deltas if system.points.deltas.any() else None
    return replace(plane_from(exact, intercept=True), deltas=deltas, digits=plane.digits)
