"""Which of the caller's rows the model uses, and how messages name them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from separability._budget import Budget
from separability._data.cells import read_array
from separability._data.columns import is_frame, is_series, read_column, read_frame
from separability._data.labels import require_aligned
from separability._data.table import Table, as_table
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
    timed: bool = False  # the response is times and an event, not counts
    knows_zero: bool = True  # that a response of 0 means that nothing happened

    @classmethod
    def every(
        cls, index: pd.Index, may_drop: bool, timed: bool = False, knows_zero: bool = True
    ) -> "Observations":
        if not len(index):
            raise InputError("the data has no rows")
        count, none = len(index), np.zeros(0, np.intp)
        return cls(
            index,
            may_drop,
            np.arange(count),
            none,
            np.ones(count),
            np.zeros(count),
            timed,
            knows_zero,
        )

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
        return self.at(kept)

    def at(self, rows: Array) -> "Observations":
        parts = {name: getattr(self, name)[rows] for name in ("positions", "weights", "offset")}
        return replace(self, **parts)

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

    def with_exposure(self, exposure: Any, name: str = "exposure") -> "Observations":
        if exposure is None:
            return self
        in_use, column = self._with_column(exposure, name)
        with np.errstate(divide="ignore"):
            return in_use.exposed(np.log(in_use.counts(column, name)))

    def exposed(self, offset: Floats, name: str = "offset") -> "Observations":
        """Add an offset on the rows in use. At −∞ a row has no exposure."""
        if (bad := ~(offset < np.inf)).any():
            raise InputError(f"{self.place(name, bad)}: expected a finite number")
        return replace(self, offset=self.offset + offset)

    def informative(self, y: pd.DataFrame) -> "Observations":
        """Leave out the rows with no exposure or no trials. `y` holds the rows in use."""
        kept = self.offset > -np.inf
        if not kept.all():
            outcome = y.iloc[:, -1 if self.timed else 0]
            knows_zero = self.knows_zero and outcome.dtype.kind in "biuf"
            if (bad := ~kept & (outcome.to_numpy() != 0 if knows_zero else True)).any():
                raise InputError(
                    f"{self.place(str(outcome.name), bad)}: the exposure is 0, or the offset -inf, "
                    "so no coefficients can fit a response other than 0; correct or remove the row"
                )
        if y.shape[1] == 2 and not self.timed:
            kept &= (y != 0).any(axis=1).to_numpy()
        return self.keeping(kept)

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


def named_table(data: Any, budget: Budget) -> Table:
    """A frame, or a dict in which a single value stands for a whole column."""
    if isinstance(data, Mapping):
        series = [values for values in data.values() if isinstance(values, pd.Series)]
        require_aligned(series[0] if series else None, **{str(k): v for k, v in data.items()})
        rows = max(
            (len(v) for v in data.values() if not np.isscalar(v) and isinstance(v, Sized)),
            default=1,
        )
        data = {name: [v] * rows if np.isscalar(v) else v for name, v in data.items()}
    elif not (is_frame(data) or isinstance(data, Table)):
        raise InputError("a formula needs ", Argument("data"), "=, a data frame or a dict")
    table = as_table(data, "data", budget)
    if repeated := [name for name, count in Counter(table.names).items() if count > 1]:
        raise InputError(f"more than one column is named {listing(repeated)}")
    return table


def columns_of(
    data: Any, names: Sequence[str] | None, budget: Budget, table: Table | None = None
) -> pd.DataFrame:
    """Some of the data's columns, or all, under its own index. `table` is the data, once read."""
    table = table or named_table(data, budget)
    place_of = {name: j for j, name in enumerate(table.names or ())}
    if absent := [name for name in names or () if name not in place_of]:
        raise InputError(f"the data lacks the columns {listing(absent)}")
    table = table if names is None else table.select([place_of[name] for name in names])
    if isinstance(table.matrix, np.ndarray) and table.lines is None:  # it need not be taken apart
        frame = pd.DataFrame(table.matrix, columns=table.names, copy=False)
    else:
        frame = table.to_pandas()
    return frame.set_axis(data.index) if isinstance(data, pd.DataFrame) else frame
