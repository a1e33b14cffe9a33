"""A Parquet file."""

from typing import Any

import numpy as np

from separability._budget import require_memory
from separability._errors import InputError, import_extra
from separability._tables.grid import Column, Grid, tidy
from separability._tables.loading import blaming_the_file
from separability._tables.numerals import Notation
from separability._tables.reading import require_shape


def read_parquet(data: bytes) -> Grid:
    arrow, parquet = import_extra("pyarrow", "files"), import_extra("pyarrow.parquet", "files")
    notation = Notation(".")
    with blaming_the_file("Parquet"):
        file = parquet.ParquetFile(arrow.BufferReader(data))
        about = file.metadata
        require_shape(about.num_rows, about.num_columns)
        groups = map(about.row_group, range(about.num_row_groups))
        require_memory(sum(group.total_byte_size for group in groups), "the file, once unpacked,")
        table = file.read()
        arrays = [_plain(arrow, column) for column in table.columns]
        columns = [_column(arrow, array, notation) for array in arrays]
        saved = (table.schema.pandas_metadata or {}).get("index_columns", [])
    if not table.num_rows:
        raise InputError("the file has no rows")

    def typed(row: int) -> list[str]:
        return [_text(array[int(row)].as_py()) for array in arrays]

    names = [tidy(name) for name in table.column_names]
    indices = tuple(j for j, name in enumerate(table.column_names) if name in saved)
    return Grid(
        names, columns, np.arange(1, table.num_rows + 1), typed, notation, [], "row", indices
    )


def _plain(arrow: Any, column: Any) -> Any:
    if arrow.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if arrow.types.is_floating(column.type) and column.type != arrow.float64():
        # Widened directly, 0.1 would become 0.10000000149011612.
        if column.type == arrow.float16():
            return arrow.array(column.to_numpy().astype(str).astype(np.float64))
        return column.cast(arrow.string()).cast(arrow.float64())
    return column


def _column(arrow: Any, array: Any, notation: Notation) -> Column:
    is_integer = arrow.types.is_integer(array.type)
    if not (is_integer or arrow.types.is_floating(array.type)):
        return Column.of_texts(map(_text, array.to_pylist()), notation)
    numbers = np.array(array.to_numpy(), np.float64)
    absent = ~np.isfinite(numbers)
    codes = np.isinf(numbers[absent]).astype(np.intp)
    numbers[absent] = np.nan
    rounded = is_integer and bool((np.abs(numbers) >= 2**53).any())
    return Column(numbers, codes, ["", "inf"][: codes.max(initial=-1) + 1], rounded)


def _text(value: object) -> str:
    return "" if value is None else str(value)
