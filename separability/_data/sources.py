"""A matrix that is read a few rows at a time: the interface, and its forms in memory."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from separability._budget import Budget
from separability._data.decimals import UNITS, decimal_tails
from separability._data.numbers import Rule, Test, as_typed
from separability._data.rationals import Rationals, rationals
from separability._numeric.arrays import (
    TINY,
    UNIT_ROUNDOFF,
    Array,
    Block,
    Floats,
    Indices,
    densified,
    matvec,
    used_columns,
)

T = TypeVar("T")

_BLOCK_ENTRIES = 2**19  # a float64 block stays in cache, and still pays for the Python around it
FIRST_ROWS = 8  # which show nearly every computed column for what it is
_FEW_COLUMNS = 32  # Python looks at their first entries sooner than numpy does
_TESTED_AT_ONCE = 2**16


class Accuracy(NamedTuple):
    relative_error: float  # of a float, beside its exact number
    deltas: Floats  # for each column, the share by which its exact numbers may move


class Source:
    """Rows of exact numbers, and float64 approximations of them.

    A float from `take` is within `relative_error * |float| + absolute_error` of the number that
    `exact` gives, and is zero only where that number is. Every proof rests on this.

    Under the rule for numbers, the data may be any within `deltas` of the exact numbers. Finding
    those, and `relative_error`, can take a pass over the data, so both are found on first use.
    """

    shape: tuple[int, int]
    magnitude: float  # no float from `take` is larger
    absolute_error = 0.0
    resolution = 2 * UNIT_ROUNDOFF  # the relative spacing of the type that held the data
    entries_per_row: float  # how many a block stores, on average
    by_rule = False  # whether `deltas` come from the rule for numbers
    _origin: "Source | None" = None  # the source whose entries these are

    @cached_property
    def relative_error(self) -> float:
        return self.accuracy(Budget()).relative_error if self._origin else 0.0

    @cached_property
    def deltas(self) -> Floats:
        return self.accuracy(Budget()).deltas if self._origin else np.zeros(self.shape[1])

    def accuracy(self, budget: Budget, roughly: bool = False) -> Accuracy:
        """Both of those, within a time limit. With `roughly`, upper bounds that come sooner."""
        if self._origin is None:
            return Accuracy(self.relative_error, self.deltas)
        error, deltas = self._origin.accuracy(budget, roughly)
        return Accuracy(error, self._spread(deltas))

    def under_rule(self) -> "Source":
        """The same numbers, read by the rule in `numbers.py`."""
        return self

    def take(self, rows: slice | Indices) -> Block:
        """The rows as float64. This may be a view of the caller's data: never write to it."""
        raise NotImplementedError

    def exact(self, rows: Indices, columns: Indices) -> Rationals:
        raise NotImplementedError

    def tails(self, rows: Indices) -> Floats:
        """The exact entries less their floats, as a dense array.

        Each is within 8 u times the bound on a float's error, where u is the unit roundoff, or
        within the smallest float.
        """
        block = self.take(rows)
        tails, columns = np.zeros(block.shape), used_columns(block)
        tops, bottoms = self.exact(rows, columns)
        near, below = rationals(densified(block[:, columns]))
        tails[:, columns] = (tops * below - near * bottoms) / (bottoms * below)
        return tails

    def map(
        self, function: Callable[[Block, Array], T], per_row: Array, budget: Budget
    ) -> Iterator[tuple[int, T]]:
        """One pass: each block's first row number, and `function(block, its part of per_row)`.

        Blocks come in a scattered order, so that a pass cut short has still seen a fair sample.
        """
        for rows in scattered(list(self.spans())):
            budget.check()
            yield rows.start, function(self.take(rows), per_row[rows])

    def map_products(
        self,
        vector: Floats,
        function: Callable[[Block, Floats, Array], T],
        per_row: Array,
        budget: Budget,
    ) -> Iterator[tuple[int, T]]:
        """As `map`, with each block's product with the vector. A block may only be indexed."""

        def on_block(block: Block, part: Array) -> T:
            with np.errstate(all="ignore"):
                return function(block, matvec(block, vector), part)

        return self.map(on_block, per_row, budget)

    def spans(self) -> Iterator[slice]:
        step = max(1, int(_BLOCK_ENTRIES / max(1, self.entries_per_row)))
        return (slice(start, start + step) for start in range(0, self.shape[0], step))

    def subset(self, rows: Indices) -> "Source":
        """Some of the rows, in rising order, without copying them."""
        return Subset(self, rows)

    def _inherit_accuracy(self, base: "Source") -> None:
        self.magnitude, self.resolution = base.magnitude, base.resolution
        self._origin, self.absolute_error, self.by_rule = base, base.absolute_error, base.by_rule

    def _spread(self, deltas: Floats) -> Floats:
        """The δ of these columns, given those of the origin's."""
        return deltas


class Stored(Source):
    """The caller's own matrix of booleans, integers or floats. Dense unless a subclass says so."""

    rule: Rule | None = None
    _accuracy: Accuracy | None = None  # once the rule has settled it

    def __init__(self, values: Any, magnitude: float, decimal: bool) -> None:
        self.values, self.magnitude, self.decimal = values, magnitude, decimal
        self.shape = values.shape
        self.entries_per_row = values.shape[1]
        if values.dtype.kind == "f":
            limits = np.finfo(values.dtype)
            self.resolution = max(float(limits.eps), self.resolution)
            if decimal:
                self.relative_error = self.resolution / 2
                self.absolute_error = float(limits.smallest_subnormal)
        elif magnitude >= 2**53:
            self.relative_error = UNIT_ROUNDOFF

    def under_rule(self) -> Source:
        if self.values.dtype.kind != "f" or self.rule is not None:
            return self
        is_narrow = type(self) is Stored and self.shape[1] <= _FEW_COLUMNS
        heads = self.values[:FIRST_ROWS].T.tolist() if is_narrow else ()
        ruled = object.__new__(type(self))
        rule = Rule(self, self.values.dtype.itemsize, heads)
        vars(ruled).update(vars(self), _origin=self, rule=rule, by_rule=True)
        for name in ("relative_error", "deltas"):
            vars(ruled).pop(name, None)
        return ruled

    def accuracy(self, budget: Budget, roughly: bool = False) -> Accuracy:
        if self.rule is None or self._origin is None:
            return super().accuracy(budget, roughly)
        if self._accuracy is None:
            meanings = self.rule.meanings(budget, roughly)
            error = max(self._origin.relative_error, meanings.relative_error)
            if roughly and not self.rule.is_settled:
                return Accuracy(error, meanings.deltas)
            self._accuracy = Accuracy(error, meanings.deltas)
        return self._accuracy

    def take(self, rows: slice | Indices) -> Block:
        return self.values[rows].astype(np.float64, copy=False)

    def exact(self, rows: Indices, columns: Indices) -> Rationals:
        cells = self._cells(rows, columns)
        meanings = None if self.rule is None else self.rule.meanings(Budget())
        if meanings is None or not (typed := meanings.typed[columns]).any():
            return rationals(cells, self.decimal)
        exact = Rationals(np.empty(cells.shape, object), np.empty(len(columns), object))
        decimals = _typed_cells(cells[:, typed], meanings.narrow[columns][typed])
        for part, values, decimal in (
            (typed, decimals, True),
            (~typed, cells[:, ~typed], self.decimal),
        ):
            if part.any():
                exact.numerators[:, part], exact.denominators[part] = rationals(values, decimal)
        return exact

    def tails(self, rows: Indices) -> Floats:
        if self.rule is None and self.decimal and self.values.dtype in UNITS:
            block = densified(self.take(rows)).astype(self.values.dtype)
            return decimal_tails(block.ravel()).reshape(block.shape)
        if self.rule is None or self.decimal:
            return super().tails(rows)
        _, typed, narrow = self.rule.meanings(Budget())
        tails, floats = np.zeros((len(rows), self.shape[1])), densified(self.take(rows)[:, typed])
        nearest = _typed_cells(floats, narrow[typed])
        tails[:, typed] = nearest - floats + decimal_tails(nearest.ravel()).reshape(floats.shape)
        return tails

    def passing(self, test: Test, among: Array, budget: Budget) -> Array:
        """The columns `among` whose floats all pass. A column is left once one has failed."""
        among, start, step = among.copy(), 0, FIRST_ROWS
        while start < self.shape[0] and (count := np.count_nonzero(among)):
            budget.check()
            among[self._failing(test, slice(start, start + step), among)] = False
            start += step
            step = max(
                1, min(8 * step, int(_TESTED_AT_ONCE / min(int(count), self.entries_per_row + 1)))
            )
        return among

    def _failing(self, test: Test, rows: slice, among: Array) -> Indices:
        return failing_columns(test, self.values[rows], np.flatnonzero(among))

    def _cells(self, rows: Indices, columns: Indices) -> Array:
        return self.values[rows][:, columns]


def failing_columns(test: Test, block: Array, columns: Indices) -> Indices:
    part = block if len(columns) == block.shape[1] else block[:, columns]
    with np.errstate(all="ignore"):
        return columns[~test(np.asarray(part, np.float64)).all(axis=0)]


def _typed_cells(cells: Array, narrow: Array) -> Array:
    """A copy in which each float is the float64 whose shortest decimal it stands for."""
    if cells.dtype != object:
        cells = cells.astype(np.float64)
        cells[:, narrow] = as_typed(cells[:, narrow])
        return cells
    cells, is_float = cells.copy(), _are(_is_float, cells)
    floats = _typed_cells(np.where(is_float, cells, 0).astype(np.float64), narrow)
    is_float &= cells == np.where(is_float, cells, 0).astype(np.float64)  # else a long double
    cells[is_float] = floats[is_float]
    return cells


def _are(test: Callable[[Any], bool], cells: Array) -> Array:
    return np.fromiter(map(test, cells.flat), bool, cells.size).reshape(cells.shape)


def _is_float(cell: Any) -> bool:
    return isinstance(cell, float | np.floating)


def _is_ruled(cell: Any) -> bool:
    """A float, or an integer that would have become one in an array of floats."""
    return _is_float(cell) or (isinstance(cell, int | np.integer) and abs(int(cell)) <= 2**53)


class Sparse(Stored):
    """A CSR matrix with no repeated entries."""

    def __init__(self, values: Any, magnitude: float, decimal: bool) -> None:
        super().__init__(values, magnitude, decimal)
        self.entries_per_row = values.nnz / values.shape[0]

    def _failing(self, test: Test, rows: slice, among: Array) -> Indices:
        starts = self.values.indptr
        entries = slice(starts[rows.start], starts[min(rows.stop, self.shape[0])])
        columns = self.values.indices[entries]
        wanted = among.take(columns)
        return columns[wanted][~test(self.values.data[entries][wanted].astype(np.float64))]

    def _cells(self, rows: Indices, columns: Indices) -> Array:
        return self.values[rows][:, columns].toarray()


class Rounded(Stored):
    """Numbers that float64 cannot hold, such as fractions, beside their nearest floats."""

    def __init__(self, originals: Any, nearest: Block, decimal: bool) -> None:
        super().__init__(nearest, float(abs(nearest).max()), decimal)
        self.originals = originals
        self.relative_error, self.absolute_error = UNIT_ROUNDOFF, TINY

    def _failing(self, test: Test, rows: slice, among: Array) -> Indices:
        """Any number that the rule is not about passes."""
        columns = np.flatnonzero(among)
        fails = ~test(densified(self.values[rows][:, columns]))
        if len(places := np.flatnonzero(fails.any(axis=1))):
            fails[places] &= _are(_is_ruled, self._cells(rows.start + places, columns))
        return columns[fails.any(axis=0)]

    def _cells(self, rows: Indices, columns: Indices) -> Array:
        return self.originals[rows][:, columns]

    tails = Source.tails


def scattered(items: list[T]) -> list[T]:
    """A fixed order in which every prefix is spread evenly, by steps of the golden ratio."""
    return [items[k] for k in sorted(range(len(items)), key=lambda k: k * 0.618033988749895 % 1)]


class Subset(Source):
    def __init__(self, base: Source, rows: Indices) -> None:
        self.base, self.rows = base, rows
        self.shape = len(rows), base.shape[1]
        self.entries_per_row = base.entries_per_row
        self._inherit_accuracy(base)

    def take(self, rows: slice | Indices) -> Block:
        return self.base.take(self.rows[rows])

    def exact(self, rows: Indices, columns: Indices) -> Rationals:
        return self.base.exact(self.rows[rows], columns)

    def tails(self, rows: Indices) -> Floats:
        return self.base.tails(self.rows[rows])


class WithDeltas(Source):
    """Another source's numbers, each column of which may move by the share that is given."""

    def __init__(self, base: Source, deltas: Floats) -> None:
        self.base, self.shares = base, deltas
        self.shape, self.entries_per_row = base.shape, base.entries_per_row
        self._inherit_accuracy(base)
        self.by_rule = False

    def take(self, rows: slice | Indices) -> Block:
        return self.base.take(rows)

    def exact(self, rows: Indices, columns: Indices) -> Rationals:
        return self.base.exact(rows, columns)

    def tails(self, rows: Indices) -> Floats:
        return self.base.tails(rows)

    def map(
        self, function: Callable[[Block, Array], T], per_row: Array, budget: Budget
    ) -> Iterator[tuple[int, T]]:
        return self.base.map(function, per_row, budget)

    def _spread(self, deltas: Floats) -> Floats:
        return self.shares
