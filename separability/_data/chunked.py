"""A Dask array as a source, whose passes run where its chunks are."""

from collections.abc import Callable, Iterator
from copy import copy
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from separability._budget import Budget
from separability._data.numbers import Test
from separability._data.sources import FIRST_ROWS, Source, Stored, failing_columns, scattered
from separability._numeric.arrays import Array, Block, Floats, Indices

T = TypeVar("T")


class Chunked(Stored):
    """A Dask array whose chunks are whole rows. A pass runs where the chunks are."""

    def take(self, rows: slice | Indices) -> Block:
        return self.values[rows].compute().astype(np.float64, copy=False)

    def map(
        self, function: Callable[[Block, Array], T], per_row: Array, budget: Budget
    ) -> Iterator[tuple[int, T]]:
        def on_floats(chunk: Array, part: Array) -> T:
            return function(chunk.astype(np.float64, copy=False), part)

        return map_chunks(self.values, on_floats, per_row, budget)

    def subset(self, rows: Indices) -> Source:
        chosen = copy(self)  # its columns mean what they do among all the rows
        chosen.values, chosen.shape = self.values[rows].rechunk({1: -1}), (len(rows), self.shape[1])
        return chosen

    def passing(self, test: Test, among: Array, budget: Budget) -> Array:
        among = among.copy()
        if among.any():
            among[failing_columns(test, self._head, np.flatnonzero(among))] = False
        if len(columns := np.flatnonzero(among)):
            rows: Any = range(self.shape[0])
            parts = self.map(lambda chunk, _: failing_columns(test, chunk, columns), rows, budget)
            for _, failing in parts:
                among[failing] = False
                if not among.any():
                    break
        return among

    @cached_property
    def _head(self) -> Floats:
        return self.take(slice(8 * FIRST_ROWS)).copy()

    def _cells(self, rows: Indices, columns: Indices) -> Array:
        return self.values[rows].compute()[:, columns]


def map_chunks(
    values: Any, function: Callable[[Array, Array], T], per_row: Array, budget: Budget
) -> Iterator[tuple[int, T]]:
    """Map over a Dask array's chunks, a wave at a time so that the pass can end early."""
    import dask

    edges = np.cumsum([0, *values.chunks[0]]).tolist()
    task = dask.delayed(function)
    chunks = zip(values.to_delayed()[:, 0], edges, edges[1:], strict=False)
    jobs = scattered([(a, task(chunk, per_row[a:b])) for chunk, a, b in chunks if a < b])
    done, wave = 0, 32
    while done < len(jobs):
        budget.check()
        starts, tasks = zip(*jobs[done : done + wave], strict=True)
        yield from zip(starts, dask.compute(*tasks), strict=True)
        done += wave
        wave *= 4 if budget.remaining == np.inf else 1  # long waves keep a large cluster busy
