"""Any table as a pandas frame that formulaic reads without surprises."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_hashable

from separability._budget import Budget
from separability._data.columns import is_frame, read_column, read_frame
from separability._errors import Argument, InputError
from separability._regression.model.design import as_floats
from separability._regression.model.observations import Observations
from separability._regression.model.syntax import alias
from separability._text import listing

_PANDAS_OWN = np.dtype | pd.CategoricalDtype | pd.PeriodDtype | pd.IntervalDtype


class Table:
    """The caller's table. A column is read only if the model uses it."""

    def __init__(self, data: Any, budget: Budget) -> None:
        if isinstance(data, Mapping):
            data = _joined(data, budget)
        elif not is_frame(data):
            raise InputError("a formula needs ", Argument("data"), "=, a data frame or a dict")
        if hasattr(data, "column_names"):
            names = data.column_names
        elif hasattr(data, "collect_schema"):
            names = data.collect_schema().names()
        else:
            data = data if isinstance(data, pd.DataFrame) else _as_pandas(data, budget)
            names = data.columns
        index = pd.Index([str(name) for name in names])
        if index.has_duplicates:
            raise InputError(f"more than one column is named {listing(index[index.duplicated()])}")
        self.data, self.budget, self.names = data, budget, list(index)

    def frame(self, names: Sequence[str]) -> pd.DataFrame:
        if not isinstance(self.data, pd.DataFrame):
            return _as_pandas(self.data.select(list(names) or self.names[:1]), self.budget)
        frame = self.data.set_axis(self.names, axis=1)[list(names)]
        foreign = [
            name for name, dtype in frame.dtypes.items() if not isinstance(dtype, _PANDAS_OWN)
        ]
        if foreign:
            frame = frame.copy(deep=False)
            for column in read_frame(frame[foreign], "data", self.budget):
                cells = column.to_pandas()
                frame[column.name] = pd.Series(cells, frame.index, cells.dtype)
        return frame


def _as_pandas(data: Any, budget: Budget) -> pd.DataFrame:
    return pd.DataFrame({c.name: c.to_pandas() for c in read_frame(data, "data", budget)})


def _joined(columns: Mapping[Any, Any], budget: Budget) -> pd.DataFrame:
    """pandas aligns the series of a dict by their index, and repeats a single value."""
    read = {
        name: values
        if isinstance(values, pd.Series) or np.isscalar(values)
        else read_column(values, str(name), budget, repr(name)).to_pandas()
        for name, values in columns.items()
    }
    try:
        return pd.DataFrame(read)
    except ValueError as error:
        raise InputError(f"data must hold columns of one length: {error}") from error


def prepared(
    frame: pd.DataFrame, in_use: Observations, budget: Budget
) -> tuple[pd.DataFrame, dict[str, float]]:
    """Plain dtypes, and each number's spacing. `frame` holds the rows in use, with no gaps."""
    columns, spacings = {}, {}
    for name, column in frame.items():
        budget.check()
        column = column.infer_objects() if column.dtype == object else column
        kind = column.dtype.kind
        if isinstance(column.dtype, pd.PeriodDtype | pd.IntervalDtype):
            column = column.astype("category")
        elif kind == "b":
            column = column.astype(bool)
        elif kind in "iu":  # narrow integers would overflow in an interaction
            column = column.astype(np.int64 if column.max() < 2**63 else np.uint64)
        elif kind == "f" or (column.dtype == object and _holds_numbers(column)):
            floats, spacings[name] = as_floats(np.asarray(column), name, in_use, budget)
            column = pd.Series(floats)
        elif kind in "SU" or isinstance(column.dtype, pd.StringDtype):
            column = column.astype(object)
        elif column.dtype == object and not is_hashable(tuple(column)):
            bad = ~column.map(is_hashable).to_numpy(bool)
            raise InputError(f"{in_use.place(name, bad)}: expected one number or label in a cell")
        columns[name] = columns[alias(name)] = column.reset_index(drop=True)
    return pd.DataFrame(columns, index=pd.RangeIndex(len(frame)), copy=False), spacings


def _holds_numbers(column: pd.Series) -> bool:
    """Objects that are all numbers, of whatever types, are no factor."""
    kind = infer_dtype(column)
    if kind in ("mixed", "mixed-integer"):
        return all(map(pd.api.types.is_number, column))
    return kind in ("decimal", "mixed-integer-float", "integer", "floating")
