"""A matrix that is read a few rows at a time: dense, sparse or chunked, behind one interface."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

from separability._budget import Budget
from separability._data.decimals import UNITS, decimal_tails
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


class Source:
    """Rows of exact numbers, and float64 approximations of them.

    A float from `take` is within `relative_error * |float| + absolute_error` of the number that
    `exact` gives, and is zero only where that number is. Every proof rests on this.
    """

    shape: tuple[int, int]
    magnitude: float  # no float from `take` is larger
    relative_error = 0.0
    absolute_error = 0.0
    resolution = 2 * UNIT_ROUNDOFF  # the relative spacing of the type that held the data
    entries_per_row: float  # how many a block stores, on average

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
        for rows in _scattered(list(self.spans())):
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
        self.relative_error, self.absolute_error = base.relative_error, base.absolute_error


class Stored(Source):
    """The caller's own matrix of booleans, integers or floats. Dense unless a subclass says so."""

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

    def take(self, rows: slice | Indices) -> Block:
        return self.values[rows].astype(np.float64, copy=False)

    def exact(self, rows: Indices, columns: Indices) -> Rationals:
        return rationals(self.values[rows][:, columns], self.decimal)

    def tails(self, rows: Indices) -> Floats:
        if not (self.decimal and self.values.dtype in UNITS):
            return super().tails(rows)
        block = densified(self.take(rows)).astype(self.values.dtype)
        return decimal_tails(block.ravel()).reshape(block.shape)


class Sparse(Stored):
    """A CSR matrix with no repeated entries."""

    def __init__(self, values: Any, magnitude: float, decimal: bool) -> None:
        super().__init__(values, magnitude, decimal)
        self.entries_per_row = values.nnz / values.shape[0]

    def exact(self, rows: Indices, columns: Indices) -> Rationals:
        return rationals(self.values[rows][:, columns].toarray(), self.decimal)


class Rounded(Stored):
    """Numbers that float64 cannot hold, such as fractions, beside their nearest floats."""

    def __init__(self, originals: Array, nearest: Array, decimal: bool) -> None:
        super().__init__(nearest, float(np.abs(nearest).max()), decimal)
        self.originals = originals
        self.relative_error, self.absolute_error = UNIT_ROUNDOFF, TINY

    def exact(self, rows: Indices, columns: Indices) -> Rationals:
        return rationals(self.originals[rows][:, columns], self.decimal)

    tails = Source.tails


class Chunked(Stored):
    """A Dask array whose chunks are whole rows. A pass runs where the chunks are."""

    def take(self, rows: slice | Indices) -> Block:
        return self.values[rows].compute().astype(np.float64, copy=False)

    def exact(self, rows: Indices, columns: Indices) -> Rationals:
        return rationals(self.values[rows].compute()[:, columns], self.decimal)

    def map(
        self, function: Callable[[Block, Array], T], per_row: Array, budget: Budget
    ) -> Iterator[tuple[int, T]]:
        def on_floats(chunk: Array, part: Array) -> T:
            return function(chunk.astype(np.float64, copy=False), part)

        return map_chunks(self.values, on_floats, per_row, budget)

    def subset(self, rows: Indices) -> Source:
        chosen = self.values[rows].rechunk({1: -1})
        return Chunked(chosen, self.magnitude, self.decimal)


def map_chunks(
    values: Any, function: Callable[[Array, Array], T], per_row: Array, budget: Budget
) -> Iterator[tuple[int, T]]:
    """Map over a Dask array's chunks, a wave at a time so that the pass can end early."""
    import dask

    edges = np.cumsum([0, *values.chunks[0]]).tolist()
    task = dask.delayed(function)
    chunks = zip(values.to_delayed()[:, 0], edges, edges[1:], strict=False)
    jobs = _scattered([(a, task(chunk, per_row[a:b])) for chunk, a, b in chunks if a < b])
    done, wave = 0, 32
    while done < len(jobs):
        budget.check()
        starts, tasks = zip(*jobs[done : done + wave], strict=True)
        yield from zip(starts, dask.compute(*tasks), strict=True)
        done += wave
        wave *= 4 if budget.remaining == np.inf else 1  # long waves keep a large cluster busy


def _scattered(items: list[T]) -> list[T]:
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
