"""CSV and its kin. Arrow splits the table into texts; the csv module reads its first lines."""

import csv
import io
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from itertools import chain, islice, takewhile
from statistics import mode, multimode
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from separability._data.files.grid import Grid, blank_rows, grid_of, take_rows
from separability._data.files.layout import Layout, Record, cells_by_column, find_layout
from separability._data.files.loading import Content, as_utf8, undecodable
from separability._data.files.numerals import notation_of
from separability._data.files.reading import Reading, require_shape
from separability._data.files.texts import tidy
from separability._errors import InputError
from separability._numeric.arrays import Array

_DELIMITERS = "\t;|, "  # by preference: a comma may be a decimal mark, a space part of a label
_SAMPLE_BYTES = 2**18
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


def read_delimited(data: Content, reading: Reading) -> Grid:
    data, notes = as_utf8(data, reading.encoding)
    start, line = len(BOM_UTF8) * (data[:3] == BOM_UTF8), 1
    for skipped in islice(_LINE.finditer(data, start), min(reading.skip_lines or 0, len(data))):
        start, line = skipped.end(), line + 1
    delimiter = reading.delimiter or ("\t" if reading.format == "tsv" else _sniff(data, start))
    layout = find_layout(_records(data, delimiter, start, line), reading, "line", delimiter == ",")
    first = layout.body[0]

    sample = takewhile(
        lambda record: record.start < first.start + _SAMPLE_BYTES,
        _records(data, delimiter, first.start, first.line),
    )
    cells = map(tidy, chain.from_iterable(record.cells for record in sample))
    # Where semicolons are used, 1.234 is as likely to be a thousand and more.
    notation = notation_of(cells, reading.decimal_mark, None if delimiter == ";" else ".")

    if delimiter == notation.mark and not notation.stated:
        notes.append("took commas in numbers as decimal marks; if they are not, see --decimal-mark")

    stored, lines = _split(data, delimiter, layout) or _split_untidy(data, delimiter, layout)
    about = {"notes": notes + layout.notes, "saved_indices": (0,) * layout.has_row_names}
    return grid_of(layout.header, stored[: layout.width], lines, notation, **about)


def _sniff(data: Content, start: int) -> str:
    """Show the sniffer the first lines, with what is inside their cells taken out."""
    lines = (match[0] for match in _LINE.finditer(data, start))
    head = b"".join(islice((line for line in lines if line.strip()), 40))
    if not head:
        raise InputError("the file has no rows, or --skip-lines skips them all")
    unquoted = re.sub(rb'"[^"]*"', b"x", head).splitlines()
    unquoted = [line[: 2**14] for line in unquoted]
    unpadded = (
        re.sub(rb" ?([,;|\t]) ?", rb"\1", re.sub(rb" +", b" ", u.strip(b" "))) for u in unquoted
    )
    outlines = [re.sub(rb"[^,;|\t ]+", b"", line)[:1000].decode() for line in unpadded]
    outlines = [outline for outline in outlines if outline]
    # It wants 19 lines in 20 alike, which a title or a ragged row in a short file would spoil.
    middle = len(outlines) // 2  # wins a tie
    outlines += multimode(outlines[middle:] + outlines[:middle])[:1] * 20 * len(outlines)
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    try:
        return sniffer.sniff("\n".join(outlines), _DELIMITERS).delimiter
    except csv.Error as error:
        raise InputError(
            "found no comma, semicolon, tab or space between columns; pass --delimiter"
        ) from error


def _records(data: Content, delimiter: str, start: int, line: int) -> Iterator[Record]:
    """The records from a place in the file onward."""
    lines: list[bytes] = []  # of the record being read

    def texts() -> Iterator[str]:
        for match in _LINE.finditer(data, start):
            lines.append(match[0])
            yield match[0].decode()

    dialect: dict[str, Any] = {"delimiter": delimiter, "skipinitialspace": True}
    offset = start
    try:
        for cells in csv.reader(texts(), **dialect):
            if len(lines) > 1 or (cells and cells[-1].endswith(("\n", "\r"))):
                # Read leniently, a stray quote would swallow the rows below it.
                list(csv.reader(map(bytes.decode, lines), **dialect, strict=True))
            yield Record(line, cells, offset, lines[0].startswith(b'"'))
            offset, line = offset + sum(map(len, lines)), line + len(lines)
            lines.clear()
    except UnicodeDecodeError as error:
        raise undecodable(line + len(lines) - 1, "UTF-8") from error
    except csv.Error as error:
        raise InputError(
            f'line {line}: a quote (") is not closed where its cell ends, '
            f"or a cell is longer than the limit of {csv.field_size_limit():,} characters"
        ) from error


def _split(data: Content, delimiter: str, layout: Layout) -> tuple[list[Any], Array] | None:
    """The columns' texts and the rows' line numbers, if each line is one row of one length."""
    first, length = layout.body[0], mode(len(record.cells) for record in layout.body)
    body = _unpadded(data, first.start, delimiter.encode()) if delimiter.isascii() else None
    if body is None or not layout.width <= length <= layout.length:
        return None
    has_quotes = data.find(b'"', first.start) >= 0
    try:
        columns = _texts(body, delimiter, length, has_quotes)
    except pa.ArrowInvalid:
        return None
    if any(tidy(text) for extra in columns[layout.width :] for text in extra.unique().to_pylist()):
        return None
    if has_quotes:
        cells = (chunk.buffers()[2].to_pybytes() for column in columns for chunk in column.chunks)
        if any(b"\n" in text or b"\r" in text for text in cells):
            return None
    blank = np.arange(len(columns[0]))
    for column in columns:
        blank = blank_rows(column, blank)
    filled = np.delete(np.arange(len(columns[0])), blank)
    return [take_rows(column, filled) for column in columns], first.line + filled


def _unpadded(data: Content, start: int, delimiter: bytes) -> bytes | memoryview | None:
    """The rows without the spaces that would mislead Arrow, or None if quotes leave a doubt."""
    if delimiter == b" ":
        body = b"\n" + data[start:]
        for padding in (b"  ", b"\n ", b"\r "):
            while padding in body:
                if b'"' in body:
                    return None
                body = body.replace(padding, padding[:1])
        return memoryview(body)[1:]
    if data.find(b'"', start) < 0 or data.find(b' "', start) < 0:
        return memoryview(data)[start:]
    body = re.sub(re.escape(delimiter) + rb' +"(?!")', lambda _: delimiter + b'"', data[start:])
    return None if re.search(rb'(?<![^%b\r\n]) +"' % re.escape(delimiter), body) else body


def _split_untidy(data: Content, delimiter: str, layout: Layout) -> tuple[list[Any], Array]:
    """Write the rows out again evenly. This is slow, but it finds the line of any fault."""
    first, tidied, lines = layout.body[0], io.StringIO(), []
    writer = csv.writer(tidied, quoting=csv.QUOTE_ALL)
    for record in _records(data, delimiter, first.start, first.line):
        if not record.is_empty:
            writer.writerow(
                cells_by_column(record, layout, advice=", or see --delimiter and --skip-lines")
            )
            lines.append(record.line)
    return _texts(tidied.getvalue().encode(), ",", layout.width, has_quotes=True), np.array(lines)


def _texts(body: bytes | memoryview, delimiter: str, length: int, has_quotes: bool) -> list[Any]:
    codes = np.frombuffer(body, np.uint8)
    pieces = (codes[start : start + 2**18] for start in range(0, len(codes), 2**18))
    line_ends = sum(int(np.count_nonzero(piece == ord("\n"))) for piece in pieces)
    require_shape(min(line_ends, len(codes) // length), length)  # before the work
    names = [str(j) for j in range(length)]
    # A block must hold a whole row, and many rows if the work on each column is to pay.
    block = min(2**22 + length * 2**14, 2**30)
    table = arrow_csv.read_csv(
        pa.BufferReader(body),
        arrow_csv.ReadOptions(column_names=names, block_size=block),
        arrow_csv.ParseOptions(
            delimiter=delimiter, newlines_in_values=has_quotes, ignore_empty_lines=False
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    require_shape(len(table), length)
    return table.columns
