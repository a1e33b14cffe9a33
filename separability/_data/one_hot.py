"""Categories as columns of 0 and 1, for frames and files alike."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse

from separability._budget import Budget, require_memory
from separability._data.cells import common_type, converted
from separability._data.columns import Column
from separability._errors import Argument, InputError
from separability._numeric.arrays import Block

MOST_ONE_HOT_COLUMNS = 5_000
_MOST_DENSE_ONE_HOT_CELLS = 10_000_000


def with_used_levels(column: Column) -> Column:
    """Without the categories that no row has."""
    if column.levels is None:
        return column
    is_used = np.bincount(column.values[~column.missing], minlength=len(column.levels)) > 0
    levels = tuple(level for level, used in zip(column.levels, is_used, strict=True) if used)
    codes = np.append(np.cumsum(is_used) - 1, 0)[np.where(column.missing, -1, column.values)]
    return column._replace(values=codes, levels=levels)


def coded_names(name: str, levels: Sequence[object] | None) -> list[str]:
    return [name] if levels is None else [f"{name}={level}" for level in levels]


def require_few_levels(columns: Sequence[Column], advice: Callable[[str], str]) -> None:
    if sum(len(column.levels or ()) for column in columns) > MOST_ONE_HOT_COLUMNS:
        widest = max(columns, key=lambda column: len(column.levels or ()))
        raise InputError(
            f"column {widest.name!r} has {len(widest.levels or ()):,} different values, and ",
            Argument("one_hot"),
            f" has a limit of {MOST_ONE_HOT_COLUMNS:,} columns in all; {advice(widest.name)}",
        )


def assembled(columns: Sequence[Column], decimal: bool, budget: Budget) -> Block:
    """Complete columns side by side, in a type that rounds none. Many categories make it sparse."""
    numbers = [column.values for column in columns if column.levels is None]
    dtype = common_type(numbers) if numbers else np.dtype(np.float64)
    rows = np.arange(len(columns[0].values))
    coded = sum(len(column.levels or ()) for column in columns)
    width = len(numbers) + coded
    parts = (
        converted(column.values, dtype, decimal, budget) if column.levels is None else column.values
        for column in columns
    )
    is_large = len(rows) * coded > _MOST_DENSE_ONE_HOT_CELLS and width > 4 * len(columns)
    if is_large and dtype.kind in "biuf" and dtype not in (np.float16, np.longdouble):
        entries = np.ones((len(rows), len(columns)), dtype)
        places, j = np.empty(entries.shape, np.intp), 0
        for k, (column, values) in enumerate(zip(columns, parts, strict=True)):
            budget.check()
            if column.levels is None:
                entries[:, k], places[:, k] = values, j
            else:
                places[:, k] = j + values
            j += len(column.levels or [None])
        edges = np.arange(len(rows) + 1) * len(columns)
        matrix = sparse.csr_array((entries.ravel(), places.ravel(), edges), (len(rows), width))
        matrix.eliminate_zeros()
        return matrix
    require_memory(len(rows) * width * dtype.itemsize, f"{len(rows):,} rows by {width:,} columns")
    X, j = np.zeros((len(rows), width), dtype, order="F"), 0
    for column, values in zip(columns, parts, strict=True):
        budget.check()
        if column.levels is None:
            X[:, j] = values
        else:
            X[rows, j + values] = 1
        j += len(column.levels or [None])
    return X
