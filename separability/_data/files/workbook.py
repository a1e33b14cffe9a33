"""Spreadsheets: xlsx, xlsb, xls and ods."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

import numpy as np

from separability._budget import Budget
from separability._data.files import reading as limits
from separability._data.files.file import File
from separability._data.files.grid import text_column
from separability._data.files.layout import Record, cells_by_column, count_footer, find_layout
from separability._data.files.loading import Content, blaming_the_file, require_small_archive
from separability._data.files.meaning import file_of_sheet
from separability._data.files.numerals import looks_numeric, notation_of, tidy
from separability._data.files.reading import Purpose, Reading, require_shape
from separability._errors import InputError, import_extra
from separability._text import listing, quoted

_MOST_CELLS = 20_000_000  # counting the gaps, which cost a file nothing
_FIRST_ROWS = 30
_MOST_SUMMARY_ROWS = 10

Rows = list[list[Any]]


def read_workbook(data: Content, reading: Reading, purpose: Purpose) -> File:
    calamine = import_extra("python_calamine", "files")
    with blaming_the_file("spreadsheet"), warnings.catch_warnings(action="ignore"):
        if data[:2] == b"PK":
            require_small_archive(data, limits.MOST_WORKBOOK_BYTES)
            _require_small_sheets(data)
        with calamine.CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            kind, shown = calamine.SheetTypeEnum.WorkSheet, calamine.SheetVisibleEnum.Visible
            sheets = {s.name: s.visible == shown for s in book.sheets_metadata if s.typ == kind}
            title, notes = _chosen_sheet(book, sheets, reading.sheet, purpose)
            values = _values(book.get_sheet_by_name(title))

    texts = (tidy(cell) for row in values for cell in row if isinstance(cell, str))
    notation = notation_of(texts, reading.decimal_mark, ".")
    skipped = reading.skip_lines or 0
    records = list(_records(values[skipped:], skipped + 1, notation.mark or ".", purpose.budget))
    layout = find_layout(records, reading, purpose, "row")
    records = [record for record in records if record.line >= layout.body[0].line]
    records = records[: len(records) - count_footer(reversed(records), layout, reading)]
    require_shape(len(records), layout.width)
    rows = [cells_by_column(record, layout, "row", ", or name the column") for record in records]
    columns = [text_column(cells) for cells in zip(*rows, strict=True)]
    lines = np.array([record.line for record in records])
    return file_of_sheet(layout, columns, lines, notation, reading, purpose, notes, "row")


def _chosen_sheet(
    book: Any, sheets: dict[str, bool], wanted: str | None, purpose: Purpose
) -> tuple[str, list[str]]:
    titles = list(sheets)
    if wanted is not None:
        keys = [title.strip().casefold() for title in titles]
        keys += [str(position + 1) for position in range(len(titles))]
        if wanted.strip().casefold() not in keys:
            raise InputError(f"--sheet {quoted(wanted)} is not among the sheets: {listing(titles)}")
        return titles[keys.index(wanted.strip().casefold()) % len(titles)], []
    if len(titles) == 1:
        return titles[0], []
    best, most = None, 0
    enough = 1 if purpose.as_certified else 7 if purpose.target else 4
    for title in filter(sheets.get, titles):
        purpose.budget.check()
        fitness = _fitness(_values(book.get_sheet_by_name(title), _FIRST_ROWS), purpose.target)
        best, most = (title, fitness) if fitness > most else (best, most)
        if most >= enough:
            break
    if best is None:
        raise InputError(f"no visible sheet holds a table; --sheet picks one of {listing(titles)}")
    return best, [f"read the sheet {quoted(best)} of {listing(titles)}; --sheet picks another"]


def _fitness(values: Rows, target: str | None) -> int:
    """0 for a cover page, 1 for a table. Numbers add 2, the target 3, and length 1."""
    rows = [[tidy(str(cell)).casefold() for cell in row] for row in values]
    rows = [row for row in rows if sum(map(bool, row)) > 1]
    if len(rows) < 2:
        return 0
    wanted = tidy(target or "").casefold()
    head = next((k for k, row in enumerate(rows[:-1]) if wanted and wanted in row), None)
    if head and rows[head].index(wanted) == 0 and any(map(looks_numeric, rows[head])):
        head = None  # a row of a codebook
    body = rows[(head or 0) + 1 :]
    numbers = max(sum(map(looks_numeric, cells)) for cells in zip(*body, strict=True))
    has_numbers, is_long = numbers >= max(2, 0.7 * len(body)), len(body) > _MOST_SUMMARY_ROWS
    return 1 + 2 * has_numbers + 3 * (head is not None) + is_long


def _values(sheet: Any, most: int | None = None) -> Rows:
    last_row, last_column = sheet.end or (0, 0)
    _require_few_cells((last_row + 1) * (last_column + 1))
    return sheet.to_python(skip_empty_area=False, nrows=most, preserve_errors=True)


def _require_small_sheets(data: Content) -> None:
    """calamine fills in the gaps of a sheet, and ends the process if memory runs out."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                xml = archive.read(name)
                last_row = re.match(rb'[A-Z]+(\d+)"', xml.rpartition(b'<c r="')[2][:16])
                for letters in set(re.findall(rb'<c r="([A-Z]{2,3})\d+"[^>/]*>', xml)):
                    column = sum((c - 64) * 26**k for k, c in enumerate(reversed(letters)))
                    _require_few_cells(column * int(last_row[1] if last_row else 1))


def _require_few_cells(count: int) -> None:
    if count > _MOST_CELLS:
        raise InputError(f"a sheet spans more than the limit of {_MOST_CELLS:,} cells")


def _records(values: Rows, first: int, mark: str, budget: Budget) -> Iterator[Record]:
    for line, row in enumerate(values, first):
        budget.check()
        if not (record := Record(line, [_text(cell, mark) for cell in row])).is_empty:
            yield record


def _text(value: Any, mark: str) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace(".", mark)
    return str(getattr(value, "value", value))  # an error, such as #DIV/0!, has one
