"""Formats whose columns have types of their own: Parquet, Stata and ARFF."""

import io
import re
import warnings
from typing import Any

import numpy as np
import pyarrow as pa

from separability._budget import Budget, require_memory
from separability._data.cells import widened_by_digits
from separability._data.columns import read_column
from separability._data.files.grid import DeclaredCategories, Grid, grid_of, text_column
from separability._data.files.loading import as_utf8, blaming_the_file
from separability._data.files.numerals import Notation
from separability._data.files.reading import Reading, require_shape
from separability._data.files.texts import tidy
from separability._errors import InputError, import_extra

_ARFF_SCALAR = re.compile(
    r"""^(\s*@attribute\s+(?:"[^"]*"|'[^']*'|\S+))\s+(?:numeric|real|integer|date)\b.*""",
    re.I | re.M,
)


def read_parquet(data: bytes) -> Grid:
    from pyarrow import parquet

    with blaming_the_file("Parquet"):
        file = parquet.ParquetFile(pa.BufferReader(data))
        about = file.metadata
        require_shape(about.num_rows, about.num_columns)
        groups = map(about.row_group, range(about.num_row_groups))
        require_memory(sum(group.total_byte_size for group in groups), "the file, once unpacked,")
        return _grid_of_table(file.read())


def read_stata(data: bytes) -> Grid:
    import pandas as pd

    with blaming_the_file("Stata"), warnings.catch_warnings(action="ignore"):
        frame = pd.read_stata(io.BytesIO(data))
        for name, column in frame.select_dtypes("category").items():
            # Labels on only some values, such as 99 for "refused", do not make categories.
            if not all(isinstance(level, str) for level in column.cat.categories):
                frame[name] = column.cat.rename_categories(str).astype(object)
        return _grid_of_table(pa.Table.from_pandas(frame, preserve_index=False))


def _grid_of_table(table: Any) -> Grid:
    if not table.num_rows:
        raise InputError("the file has no rows")
    about = table.schema.pandas_metadata or {}
    # Parquet gives back only categories of text as such. pandas' own note names the others.
    noted = {c.get("field_name"): c for c in about.get("columns", [])}
    declared = {}
    for j, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
        if pa.types.is_dictionary(column.type):
            levels, ordered = read_column(column, name).levels or (), column.type.ordered
        elif noted.get(name, {}).get("pandas_type") == "categorical":
            levels = _plain(column).drop_null().unique().sort().to_pylist()
            ordered = noted[name]["metadata"]["ordered"]
        else:
            continue
        declared[j] = DeclaredCategories([tidy(str(level)) for level in levels], ordered)
    saved = about.get("index_columns", [])
    return grid_of(
        [tidy(name) for name in table.column_names],
        [_plain(column) for column in table.columns],
        np.arange(1, table.num_rows + 1),
        Notation("."),
        unit="row",
        saved_indices=tuple(j for j, name in enumerate(table.column_names) if name in saved),
        declared=declared,
    )


def _plain(column: Any) -> Any:
    """Text, integers or float64."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_floating(column.type):
        values = column.to_numpy()
        wide = values if values.itemsize == 8 else widened_by_digits(values, Budget())
        return pa.chunked_array([pa.array(wide, from_pandas=True)])
    if pa.types.is_integer(column.type):
        return column
    return text_column(["" if value is None else str(value) for value in column.to_pylist()])


def read_arff(data: bytes, reading: Reading) -> Grid:
    arff = import_extra("arff", "files")
    content, notes = as_utf8(data, reading.encoding)
    with blaming_the_file("ARFF"):
        text = "\n".join(re.split(r"\r\n?|\n", str(content, "utf-8-sig")))
        stripped = [line.strip() for line in text.split("\n")]
        filled = [i + 1 for i, line in enumerate(stripped) if line and not line.startswith("%")]
        top = next((k for k, i in enumerate(filled) if stripped[i - 1][:5].lower() == "@data"), 0)
        require_shape(len(filled) - top, top)
        # As strings, numbers keep their digits and dates are accepted.
        file = arff.loads(_ARFF_SCALAR.sub(r"\1 string", text))
    if not file["data"]:
        raise InputError("the file has no rows")
    names, kinds = zip(*file["attributes"], strict=True)
    return grid_of(
        [tidy(name) for name in names],
        [
            text_column(["" if cell is None else str(cell) for cell in cells])
            for cells in zip(*file["data"], strict=True)
        ],
        np.array(filled[top + 1 :]),
        Notation("."),
        notes=notes,
        declared={
            j: DeclaredCategories(sorted(map(tidy, filter(None, kind))), ordered=False)
            for j, kind in enumerate(kinds)
            if isinstance(kind, list)
        },
    )
