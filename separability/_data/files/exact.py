"""Points with more digits than a float keeps."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from separability._data.files.grid import Grid
from separability._data.points import read_points
from separability._data.rationals import Rationals, rationals
from separability._data.sources import Source
from separability._numeric.arrays import TINY, UNIT_ROUNDOFF, Block, Floats, Indices, densified


class TypedPoints(Source):
    """Searches use the nearest floats. A proof reads its few rows from the file's text again."""

    def __init__(
        self, nearest: Block, grid: Grid, rows: Indices, origins: Sequence[int | None]
    ) -> None:
        """`rows` and `origins` place the points in the grid; None marks a column that is exact."""
        self.nearest = read_points(nearest).source
        self.grid, self.rows, self.origins = grid, rows, origins
        self.shape, self.entries_per_row = self.nearest.shape, self.nearest.entries_per_row
        self.magnitude = self.nearest.magnitude
        self.relative_error, self.absolute_error = UNIT_ROUNDOFF, TINY

    def take(self, rows: slice | Indices) -> Block:
        return self.nearest.take(rows)

    def exact(self, rows: Indices, columns: Indices) -> Rationals:
        values = densified(self.take(rows)[:, columns]).astype(object)
        origins = [(k, j) for k, c in enumerate(columns) if (j := self.origins[c]) is not None]
        for i, row in enumerate(self.rows[rows]):
            for k, j in origins:
                values[i, k] = self.grid.notation.exact(self.grid.columns[j].text(row))
        return rationals(values, decimal=True)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(densified(self.take(slice(None))), dtype, copy=copy)
