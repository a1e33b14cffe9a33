"""A data frame of any library, as columns of numpy values in which no number has changed.

Whole frames cannot be converted: an integer beside a float or a null would be rounded.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from separability._budget import Budget
from separability._data.cells import is_missing, missing_cells, read_array, steps
from separability._errors import InputError
from separability._numeric.arrays import Array, Indices

_ARROW_NUMBERS = ("double", "float", "int", "uint")


class Column(NamedTuple):
    name: str
    values: Array  # the cells; for categories, their positions in `levels`
    missing: Array  # a mask, under which `values` means nothing
    levels: tuple[Any, ...] | None = None  # a categorical's, in its own order, used or not
    ordered: bool = False
    is_declared: bool = True  # False where `levels` only lists the texts that a file has
    digits: Any = None  # the numbers as a file writes them, where floats do not hold them all

    def take(self, rows: Indices) -> "Column":
        digits = None if self.digits is None else self.digits[rows]
        return self._replace(values=self.values[rows], missing=self.missing[rows], digits=digits)

    def cells(self) -> Array:
        """The values, with each category as itself."""
        if self.levels is None:
            return self.values
        return np.fromiter([*self.levels, None], object)[np.where(self.missing, -1, self.values)]

    def to_pandas(self) -> Any:
        """An array for a pandas frame, with the same numbers, gaps and categories."""
        import pandas as pd

        values, missing = self.values, self.missing
        if self.levels is not None and not self.is_declared:
            return self.cells()
        if self.digits is not None:
            values = np.fromiter(self.digits, object, len(values))
        if self.levels is not None:
            codes: Any = np.where(missing, -1, values)
            return pd.Categorical.from_codes(codes, pd.Index(list(self.levels)), self.ordered)
        if not missing.any():
            return values
        if values.dtype.kind in "iub":
            masked = pd.arrays.BooleanArray if values.dtype == bool else pd.arrays.IntegerArray
            return masked(values, missing)
        values = values.astype(values.dtype if values.dtype.kind in "fcmM" else object)
        values[missing] = None
        return values


def is_frame(data: Any) -> bool:
    has_columns = hasattr(type(data), "columns") and getattr(data, "ndim", 2) == 2
    return has_columns or bool(getattr(_dtype(data), "names", None))


def is_series(data: Any) -> bool:
    """Whether this is one column of pandas, polars or Arrow, with one value in each cell."""
    if type(data) in (np.ndarray, list):
        return False
    if hasattr(type(data), "iloc"):
        return bool(data.ndim == 1)
    cell_shape = getattr(_dtype(data), "shape", None)  # polars' Array type is a matrix
    if cell_shape or hasattr(type(data), "dims") or is_frame(data) or not hasattr(data, "__len__"):
        return False
    return any(hasattr(data, name) for name in ("isna", "__arrow_c_stream__", "__arrow_c_array__"))


def read_frame(data: Any, argument: str = "X", budget: Budget | None = None) -> list[Column]:
    """The columns of a data frame, a structured array or a dict. A lazy frame is collected."""
    budget = budget or Budget()
    columns = []
    for name, values in named_series(data, argument):
        budget.check()
        columns.append(read_column(values, str(name), budget, f"{argument}, column {str(name)!r}"))
        if len(columns[-1].values) != len(columns[0].values):
            raise InputError(f"{argument} must hold columns of one length, and {name!r} differs")
    return columns


def named_series(data: Any, argument: str) -> Any:
    """Pairs of a name and a column, as its own library holds it."""
    if isinstance(data, Mapping):
        return data.items()
    if names := getattr(_dtype(data), "names", None):
        return ((name, data[name]) for name in names)
    if hasattr(data, "column_names") and isinstance(data.columns, list):
        return zip(data.column_names, data.columns, strict=True)  # narwhals refuses repeated names
    if hasattr(data, "iloc") and is_frame(data):
        return (data.compute() if hasattr(data, "__dask_graph__") else data).items()
    import narwhals as nw

    frame = nw.from_native(data, pass_through=True)
    if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
        raise InputError(
            f"{argument} must be a data frame or a dict of columns, not {type(data).__name__}"
        )
    frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
    return ((series.name, series.to_native()) for series in frame.iter_columns())


def read_column(values: Any, name: str, budget: Budget | None = None, place: str = "") -> Column:
    """A series of any library, a list or an array. `place` is what a refusal calls it."""
    budget, place = budget or Budget(), place or name
    if is_series(values):
        values = values.compute() if hasattr(type(values), "__dask_graph__") else values
        if not isinstance(_dtype(values), np.dtype):
            return _read_series(values, name, budget, place)
        values = values.to_numpy()
    cells = read_array(values, place, budget)
    if cells.ndim != 1:
        raise InputError(f"{place} must hold one value for each row, not the shape {cells.shape}")
    missing, cells = missing_cells(cells, budget), np.asarray(cells)
    if not cells.dtype.isnative:
        cells = cells.astype(cells.dtype.newbyteorder("="))
    return Column(name, cells, missing)


def _dtype(values: Any) -> Any:
    return values.dtype if hasattr(type(values), "dtype") else None


def _read_series(native: Any, name: str, budget: Budget, place: str) -> Column:
    if (
        str(native.type if hasattr(type(native), "type") else "").startswith(_ARROW_NUMBERS)
        and not native.null_count
    ):
        return read_column(np.asarray(native), name, budget, place)
    if hasattr(_dtype(native), "categories") and hasattr(native, "isna"):  # pandas has coded it
        coded = getattr(native, "array", native)
        codes, levels = coded.codes.astype(np.intp), tuple(coded.categories)
        return Column(name, codes.clip(0), codes < 0, levels)._replace(ordered=coded.ordered)
    import narwhals as nw

    series = nw.from_native(_as_series(native), series_only=True, pass_through=True)
    if not isinstance(series, nw.Series):
        return read_column(np.asarray(native), name, budget, place)
    dtype = series.dtype
    if dtype.is_nested():
        raise InputError(
            f"{place} holds lists or records; give each of their parts a column of its own"
        )
    is_categorical = dtype in (nw.Categorical, nw.Enum)
    is_plain = dtype.is_numeric() and dtype not in (nw.Decimal, nw.Int128, nw.UInt128)
    is_plain |= dtype in (nw.Boolean, nw.Duration) or hasattr(_dtype(native), "fill_value")
    is_plain |= isinstance(dtype, nw.Datetime) and dtype.time_zone is None
    missing = np.array(series.is_null().to_numpy(), bool)
    present = series.filter(~series.is_null()) if missing.any() else series
    if is_plain:
        cells = present.to_numpy()
    else:
        cells = np.empty(len(present), object)
        for span in steps(len(cells), budget):
            cells[span] = np.fromiter(present[span].to_list(), object)
    if missing.any():
        cells, known = np.zeros(len(missing), cells.dtype), cells
        cells[~missing] = known
    column = Column(name, cells, missing | missing_cells(cells, budget))
    if not is_categorical:
        return column
    column = as_categories(column, budget, _declared_levels(series))
    return column._replace(ordered=nw.is_ordered_categorical(series))


def _declared_levels(series: Any) -> list[Any] | None:
    """narwhals would give them as text. A polars Categorical has none of its own."""
    native = series.to_native()
    if series.implementation.is_pyarrow():
        levels = (level for chunk in native.chunks for level in chunk.dictionary.to_pylist())
        return [level for level in dict.fromkeys(levels) if not is_missing(level)]
    categories: Any = getattr(native.dtype, "categories", None)
    return list(categories) if hasattr(categories, "to_list") else None


def _as_series(native: Any) -> Any:
    """What narwhals takes for a series, from the bare arrays of pandas and Arrow."""
    if hasattr(_dtype(native), "pyarrow_dtype") or hasattr(native, "__arrow_c_array__"):
        import pyarrow as pa

        array = pa.array(native)
        return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])
    if hasattr(native, "isna"):
        import pandas as pd

        return pd.Series(native, copy=False)
    return native


def as_categories(column: Column, budget: Budget, levels: list[Any] | None = None) -> Column:
    """Code a column by the `levels` given, or else by its distinct values in sorted order."""
    if column.levels is not None:
        return column
    known = column.values[~column.missing] if column.missing.any() else column.values
    is_numeric = known.dtype.kind in "biufmM"
    found: set[Any] = set()
    for span in steps(len(known), budget) if levels is None else ():
        found.update(np.unique(known[span]) if is_numeric else known[span].tolist())
    levels = _sorted([_plain(level) for level in found]) if levels is None else levels
    in_order = np.array(levels, known.dtype) if is_numeric else None
    code_of = {level: code for code, level in enumerate(levels)}
    codes = np.empty(len(known), np.intp)
    for span in steps(len(known), budget):
        if in_order is None:
            codes[span] = [code_of[cell] for cell in known[span].tolist()]
        else:
            codes[span] = np.searchsorted(in_order, known[span])
    values = np.zeros(len(column.values), np.intp)
    values[~column.missing] = codes
    return column._replace(values=values, levels=tuple(levels))


def with_used_levels(column: Column) -> Column:
    """Without the categories that no row has."""
    if column.levels is None:
        return column
    is_used = np.bincount(column.values[~column.missing], minlength=len(column.levels)) > 0
    if is_used.all():
        return column
    levels = tuple(level for level, used in zip(column.levels, is_used, strict=True) if used)
    codes = np.append(np.cumsum(is_used) - 1, 0)[np.where(column.missing, -1, column.values)]
    return column._replace(values=codes, levels=levels)


def _sorted(levels: list[Any]) -> list[Any]:
    try:
        return sorted(levels)
    except TypeError:
        return sorted(levels, key=lambda level: (str(level), type(level).__name__))


def _plain(level: Any) -> Any:
    """A numpy scalar as Python's own. A time stays, as it may turn into a bare count."""
    return level.item() if isinstance(level, np.generic) and level.dtype.kind not in "mM" else level
