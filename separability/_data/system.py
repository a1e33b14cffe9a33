"""The system A w > 0 that every question comes down to."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np

from separability._budget import Budget, require_memory
from separability._data.rationals import Rationals
from separability._data.sources import Source
from separability._numeric.arrays import (
    Array,
    Block,
    Floats,
    Indices,
    densified,
    joined,
    scale_rows,
    used_columns,
)

T = TypeVar("T")

_BYTES_PER_EXACT_ENTRY = 150  # a Python integer, its FLINT twin, and temporaries
_EXACT_ENTRIES_AT_ONCE = 2**17


class ExactRows(NamedTuple):
    """Rows of A in the columns that they use, with one denominator for each column."""

    columns: Indices
    numerators: Array
    denominators: Array

    def in_columns(self, wanted: Indices) -> Rationals:
        """The entries in any columns of A, whether in use or not."""
        found = np.isin(wanted, self.columns)
        places = np.searchsorted(self.columns, wanted[found])
        tops = np.zeros((len(self.numerators), len(wanted)), dtype=object)
        bottoms = np.ones(len(wanted), dtype=object)
        tops[:, found], bottoms[found] = self.numerators[:, places], self.denominators[places]
        return Rationals(tops, bottoms)


class Scan(NamedTuple):
    """What one floating-point pass saw. It guides a search and proves nothing."""

    rows: Indices  # lowest score first
    scores: Floats
    errors: int  # how many of the rows seen scored zero or less


def _lowest_of(parts: list[Scan], count: int, errors: int) -> Scan:
    rows = np.concatenate([part.rows for part in parts])
    scores = np.concatenate([part.scores for part in parts])
    order = np.argsort(scores, kind="stable")[:count]
    return Scan(rows[order], scores[order], errors)


@dataclass(frozen=True, eq=False)
class System:
    """Row i of A is signs[i] * (points[i], 1), without the 1 if there is no intercept."""

    points: Source
    signs: Array
    intercept: bool
    weight_signs: Array | None = None  # +1 where w may not be negative, −1 the reverse, 0 if free

    @classmethod
    def bare(cls, rows: Source) -> "System":
        return cls(rows, np.ones(rows.shape[0], np.int8), intercept=False)

    @property
    def shape(self) -> tuple[int, int]:
        return self.points.shape[0], self.points.shape[1] + self.intercept

    def subset(self, rows: Indices) -> "System":
        return replace(self, points=self.points.subset(rows), signs=self.signs[rows])

    def take(self, rows: slice | Indices) -> Block:
        """Rows of A, in a new block that is sparse if the points are."""
        count, width = len(self.signs[rows]), self.shape[1]
        require_memory(
            24 * count * (self.points.entries_per_row + 1),
            f"a working set of {count:,} rows by {width:,} columns",
        )
        points = self.points.take(rows)
        block = joined([points, np.ones((count, 1))], axis=1) if self.intercept else points.copy()
        scale_rows(block, self.signs[rows].astype(np.float64))
        return block

    def dense(self) -> Floats:
        """All of A, as a new C-ordered array, for methods that need it so."""
        count, width = self.shape
        require_memory(16 * count * width, f"a dense copy of {count:,} rows by {width:,} columns")
        return np.ascontiguousarray(densified(self.take(slice(None))))

    def exact(
        self, rows: Indices, among: Indices | None = None, budget: Budget | None = None
    ) -> ExactRows:
        """The rows without rounding. With `among`, other columns of the points are left out."""
        columns = used_columns(self.points.take(rows))
        columns = columns if among is None else np.intersect1d(columns, among)
        require_memory(
            _BYTES_PER_EXACT_ENTRY * len(rows) * len(columns),
            f"exact arithmetic on {len(rows):,} rows by {len(columns):,} columns",
        )
        numerators, denominators = self._rationals(rows, columns, budget or Budget())
        if self.intercept:
            columns = np.append(columns, self.points.shape[1])
            numerators = np.hstack([numerators, np.ones((len(rows), 1), dtype=object)])
            denominators = np.append(denominators, np.ones(1, dtype=object))
        negative = self.signs[rows] < 0
        numerators[negative] = -numerators[negative]
        return ExactRows(columns, numerators, denominators)

    def _rationals(self, rows: Indices, columns: Indices, budget: Budget) -> Rationals:
        """`points.exact`, in pieces between which the clock is looked at."""
        step = max(1, _EXACT_ENTRIES_AT_ONCE // max(1, len(columns)))
        if len(rows) <= step:
            return self.points.exact(rows, columns)
        parts = []
        for start in range(0, len(rows), step):
            budget.check()
            parts.append(self.points.exact(rows[start : start + step], columns))
        common = np.lcm.reduce([part.denominators for part in parts])
        for part in parts:
            budget.check()
            part.numerators[:] *= common // part.denominators
        return Rationals(np.vstack([part.numerators for part in parts]), common)

    def map_scores(
        self, w: Floats, function: Callable[[Block, Floats], T], budget: Budget
    ) -> Iterator[tuple[int, T]]:
        """One pass: each block's first row number, and `function(points, their part of A w)`."""
        coef, offset = w[: self.points.shape[1]], w[-1] if self.intercept else 0.0

        def on_block(points: Block, scores: Floats, signs: Array) -> T:
            scores += offset
            scores *= signs
            return function(points, scores)

        return self.points.map_products(coef, on_block, self.signs, budget)

    def scan(
        self, w: Floats, budget: Budget, count: int = 0, below: float = 0.0, enough: float = np.inf
    ) -> Scan:
        """Find the `count` rows with the lowest A w, among those at or under `below` (>= 0).

        The pass ends early once it has seen `enough` errors.
        """

        def lowest(_: Block, scores: Floats) -> Scan:
            rows = np.flatnonzero(~(scores > below))
            low = np.fmax(scores[rows], -np.inf)  # an overflow's NaN counts as a failure
            errors = int(np.count_nonzero(low <= 0))
            if len(rows) > count:
                kept = np.argpartition(low, count)[:count]
                rows, low = rows[kept], low[kept]
            return Scan(rows, low, errors)

        parts, held, errors = [], 0, 0
        for start, part in self.map_scores(w, lowest, budget):
            parts.append(part._replace(rows=start + part.rows))
            if (errors := errors + part.errors) >= enough:
                break
            if (held := held + len(part.rows)) > 4 * count:  # later blocks need only beat these
                parts, held = [_lowest_of(parts, count, errors)], count
                below = max(0.0, parts[0].scores[-1])
        return _lowest_of(parts, count, errors)
