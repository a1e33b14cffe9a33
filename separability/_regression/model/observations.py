"""Which of the caller's rows the model uses, and how messages name them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from separability._errors import InputError
from separability._problem.arrays import Array, Floats, Indices
from separability._text import counted, listing


def plain_column(column: Any) -> Any:
    """A column of polars or Arrow, with the categories that numpy would lose."""
    if hasattr(getattr(column, "type", None), "index_type"):
        return column.to_pandas().array
    if type(getattr(column, "dtype", None)).__name__ == "Enum":
        return pd.Categorical(column.to_list(), list(column.dtype.categories), ordered=True)
    return np.asarray(column)


@dataclass(frozen=True, eq=False)
class Observations:
    index: pd.Index  # a label for each of the caller's rows
    may_drop: bool
    positions: Indices  # the rows in use
    dropped: Indices  # for a missing value

    @classmethod
    def every(cls, index: pd.Index, may_drop: bool) -> "Observations":
        if not len(index):
            raise InputError("the data has no rows")
        return cls(index, may_drop, np.arange(len(index)), np.zeros(0, np.intp))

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
        return replace(self, positions=self.positions[kept])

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
                f"missing values in {listing(places, 5)}; fill them in, or set missing to "
                f'"drop" to leave out {counted(int(absent.sum()), "row")}'
            )
        dropped = np.union1d(self.dropped, self.positions[absent])
        return replace(self.keeping(~absent), dropped=dropped)

    def weighted(self, weights: Any, name: str = "weights") -> "Observations":
        """Leave out the rows of weight zero. The size of any other weight changes nothing."""
        if weights is None:
            return self
        table = self.table(weights, name)
        if table.shape[1] != 1:
            raise InputError(f"{name} must hold one number for each row")
        in_use = self.without_missing({name: self.pick(table).isna().to_numpy()[:, 0]})
        return in_use.keeping(in_use.counts(in_use.pick(table).iloc[:, 0], name) > 0)

    def answered(self, y: pd.DataFrame) -> "Observations":
        """Leave out the rows with no successes and no failures. `y` holds the rows in use."""
        return self.keeping((y != 0).any(axis=1).to_numpy()) if y.shape[1] == 2 else self

    def table(self, values: Any, name: str) -> pd.DataFrame:
        """An argument with an entry, or a row of them, for each of the caller's rows."""
        try:
            if isinstance(values, pd.Series):
                table = values.to_frame(name if values.name is None else values.name)
            elif isinstance(values, pd.DataFrame):
                table = values
            else:
                is_foreign = hasattr(values, "to_pandas")
                table = pd.DataFrame(plain_column(values) if is_foreign else values)
                table.columns = [name] * table.shape[1]
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} must hold one value for each row") from error
        if len(table) != len(self.index):
            raise InputError(f"the data has {len(self.index):,} rows but {name} has {len(table):,}")
        return table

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
