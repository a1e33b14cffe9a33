"""Which of the caller's rows the model uses, and how messages name them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from separability._budget import Budget
from separability._data.cells import read_array
from separability._data.columns import is_frame, is_series, read_column, read_frame
from separability._errors import Argument, InputError
from separability._numeric.arrays import Array, Floats, Indices
from separability._text import counted, listing


@dataclass(frozen=True, eq=False)
class Observations:
    index: pd.Index  # a label for each of the caller's rows
    may_drop: bool
    positions: Indices  # the rows in use
    dropped: Indices  # for a missing value
    weights: Floats  # of the rows in use; like the offset, they matter only to a fit
    offset: Floats
    timed: bool = False  # two columns of response are a time and an event, not two counts

    @classmethod
    def every(cls, index: pd.Index, may_drop: bool, timed: bool = False) -> "Observations":
        if not len(index):
            raise InputError("the data has no rows")
        count, none = len(index), np.zeros(0, np.intp)
        return cls(index, may_drop, np.arange(count), none, np.ones(count), np.zeros(count), timed)

    def pick(self, values: Any) -> Any:
        """The rows in use, of an array or a pandas object that has all of the caller's."""
        if len(self.positions) == len(self.index):
            return values
        return values.iloc[self.positions] if hasattr(values, "iloc") else values[self.positions]

    def cite(self, positions: Indices) -> str:
        """Rows by their position, or by their label where the index has a name."""
        noun = str(self.index.name or "row") + ("s" if len(positions) > 1 else "")
        return f"{noun} {listing(list(self.index[positions] if self.index.name else positions))}"

    def place(self, name: str, bad: Array) -> str:
        """The first row in use where `bad` holds."""
        return f"{name!r}, {self.cite(self.positions[[np.argmax(bad)]])}"

    def keeping(self, kept: Array) -> "Observations":
        if not kept.any():
            raise InputError("no rows are left: each has a missing value, no weight or no trials")
        return replace(
            self,
            positions=self.positions[kept],
            weights=self.weights[kept],
            offset=self.offset[kept],
        )

    def without_missing(self, gaps: Mapping[str, Array]) -> "Observations":
        """`gaps` marks each column's missing values, on the rows in use."""
        gaps = {name: gap for name, gap in gaps.items() if gap.any()}
        if not gaps:
            return self
        if empty := [repr(name) for name, gap in gaps.items() if gap.all()]:
            raise InputError(f"every value is missing in {listing(empty, 5)}; fill in or leave out")
        absent = np.logical_or.reduce(list(gaps.values()))
        if not self.may_drop:
            places = [f"{n!r} ({self.cite(self.positions[gap])})" for n, gap in gaps.items()]
            raise InputError(
                f"missing values in {listing(places, 5)}; fill them in, or pass ",
                Argument("missing", "drop"),
                f" to leave out {counted(int(absent.sum()), 'row')}",
            )
        dropped = np.union1d(self.dropped, self.positions[absent])
        return replace(self.keeping(~absent), dropped=dropped)

    def weighted(self, weights: Any, name: str = "weights") -> "Observations":
        """Multiply the weights by these, and leave out the rows of weight zero."""
        if weights is None:
            return self
        in_use, column = self._with_column(weights, name)
        sizes = in_use.counts(column, name)
        in_use = in_use.keeping(sizes > 0)
        # A product of tiny weights may be zero, so it is not what decides who is left out.
        return replace(in_use, weights=in_use.weights * sizes[sizes > 0])

    def with_offset(self, offset: Any, name: str = "offset") -> "Observations":
        """Add an offset that has an entry for each of the caller's rows."""
        if offset is None:
            return self
        in_use, column = self._with_column(offset, name)
        return in_use.exposed(pd.to_numeric(column, errors="coerce").to_numpy(np.float64), name)

    def exposed(self, offset: Floats, name: str = "offset") -> "Observations":
        """Add an offset on the rows in use. At −∞ a row has no exposure, and says nothing."""
        if (bad := ~(offset < np.inf)).any():
            raise InputError(f"{self.place(name, bad)}: expected a finite number")
        return replace(self, offset=self.offset + offset).keeping(offset > -np.inf)

    def answered(self, y: pd.DataFrame) -> "Observations":
        """Leave out the rows with no successes and no failures. `y` holds the rows in use."""
        is_counts = y.shape[1] == 2 and not self.timed
        return self.keeping((y != 0).any(axis=1).to_numpy()) if is_counts else self

    def table(self, values: Any, name: str, budget: Budget | None = None) -> pd.DataFrame:
        """An argument with an entry, or a row of them, for each of the caller's rows."""
        if is_frame(values) or isinstance(values, Mapping):
            columns = read_frame(values, name, budget)
        elif is_series(values):
            own = values.name if isinstance(values, pd.Series) else None
            columns = [read_column(values, name if own is None else str(own), budget)]
        else:
            cells = read_array(
                list(values) if isinstance(values, Iterator) else values, name, budget
            )
            if cells.ndim not in (1, 2):
                raise InputError(Argument(name), " must hold one value for each row")
            columns = [read_column(part, name, budget) for part in np.ma.atleast_2d(cells.T)]
        table = pd.DataFrame(dict(enumerate(column.to_pandas() for column in columns)))
        if len(table) != len(self.index):
            raise InputError(f"the data has {len(self.index):,} rows but {name} has {len(table):,}")
        return table.infer_objects().set_axis([column.name for column in columns], axis=1)

    def _with_column(self, values: Any, name: str) -> tuple["Observations", pd.Series]:
        """The rows where this argument is not missing, and its entries there."""
        table = self.table(values, name)
        if table.shape[1] != 1:
            raise InputError(Argument(name), " must hold one number for each row")
        in_use = self.without_missing({name: self.pick(table).isna().to_numpy()[:, 0]})
        return in_use, in_use.pick(table).iloc[:, 0]

    def counts(self, column: pd.Series, name: str) -> Floats:
        """A column, on the rows in use, that must hold finite numbers of at least zero."""
        plain = column if column.dtype.kind in "biuf" else column.astype(str)
        numbers = pd.to_numeric(plain, errors="coerce").to_numpy(np.float64)
        if (bad := ~((numbers >= 0) & np.isfinite(numbers))).any():
            raise InputError(
                f"{self.place(name, bad)}: expected a finite number, zero or more, "
                f"not {str(column.iloc[np.argmax(bad)])!r}"
            )
        return numbers
