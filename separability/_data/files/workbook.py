"""A sheet of an Excel workbook."""

import io
import warnings
from contextlib import closing
from typing import Any

import numpy as np

from separability._data.files import reading as limits
from separability._data.files.grid import Grid, grid_of, text_column
from separability._data.files.layout import Record, cells_by_column, find_layout
from separability._data.files.loading import blaming_the_file, require_small_archive
from separability._data.files.numerals import notation_of
from separability._data.files.reading import Reading, require_shape
from separability._data.files.texts import quoted, tidy
from separability._errors import InputError, import_extra
from separability._text import listing

_MOST_ROWS = 2**20  # Excel's own limit
_MOST_CELLS = 20_000_000  # counting the gaps, which cost a file nothing


def read_workbook(data: bytes, reading: Reading) -> Grid:
    openpyxl = import_extra("openpyxl", "files")
    require_small_archive(data, limits.MOST_WORKBOOK_BYTES)
    with blaming_the_file("xlsx"), warnings.catch_warnings(action="ignore"):  # of styles and such
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        with closing(book):
            values, notes = _chosen_sheet(book.worksheets, reading.sheet)
    values = {line: row for line, row in values.items() if line > (reading.skip_lines or 0)}

    texts = (tidy(cell) for row in values.values() for cell in row if isinstance(cell, str))
    notation = notation_of(texts, reading.decimal_mark, ".")
    length = max(map(len, values.values()), default=0)
    _require_few_cells(len(values) * length)
    mark = notation.mark or "."
    records = [
        Record(line, [_text(cell, mark) for cell in row] + [""] * (length - len(row)))
        for line, row in values.items()
    ]
    layout = find_layout(records, reading, "row")
    records = [r for r in records if r.line >= layout.body[0].line and not r.is_empty]
    require_shape(len(records), layout.width)
    rows = [cells_by_column(record, layout, "row", ", or name the column") for record in records]
    columns = [text_column(cells) for cells in zip(*rows, strict=True)]
    lines = np.array([record.line for record in records])
    return grid_of(layout.header, columns, lines, notation, notes=notes + layout.notes, unit="row")


def _chosen_sheet(sheets: list[Any], wanted: str | None) -> tuple[dict[int, list[Any]], list[str]]:
    titles = [sheet.title for sheet in sheets]
    if wanted is not None:
        keys = [title.strip().casefold() for title in titles]
        keys += [str(position + 1) for position in range(len(sheets))]
        if wanted.strip().casefold() not in keys:
            raise InputError(f"--sheet {quoted(wanted)} is not among the sheets: {listing(titles)}")
        return _values(sheets[keys.index(wanted.strip().casefold()) % len(sheets)]), []
    if len(sheets) == 1:
        return _values(sheets[0]), []
    for sheet in sheets:
        values = _values(sheet) if sheet.sheet_state == "visible" else {}
        if sum(len(row) - row.count(None) > 1 for row in values.values()) > 1:  # not a cover page
            title = quoted(sheet.title)
            return values, [f"read the sheet {title} of {listing(titles)}; --sheet picks another"]
    raise InputError(f"no visible sheet holds a table; --sheet picks one of {listing(titles)}")


def _values(sheet: Any) -> dict[int, list[Any]]:
    """The rows that hold anything, by number, each up to its last value."""
    sheet.reset_dimensions()  # the size that a file declares may leave rows out
    rows, cells = {}, 0
    for line, row in enumerate(sheet.iter_rows(values_only=True), start=1):
        cells += len(row)
        _require_few_cells(cells)
        if line > _MOST_ROWS:
            raise InputError(f"the sheet goes past the limit of {_MOST_ROWS:,} rows")
        values = list(row)
        while values and values[-1] is None:
            values.pop()
        if values:
            rows[line] = values
    return rows


def _require_few_cells(count: int) -> None:
    if count > _MOST_CELLS:
        raise InputError(f"the sheet spans more than the limit of {_MOST_CELLS:,} cells")


def _text(value: Any, mark: str) -> str:
    if isinstance(value, float):
        return repr(value).replace(".", mark)
    return "" if value is None else str(value)
