"""CSV and its kin. Arrow splits the table into texts; the csv module reads its first lines."""

import csv
import io
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise, takewhile
from statistics import multimode
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from separability._budget import Budget
from separability._data.files import reading as limits
from separability._data.files.file import File
from separability._data.files.grid import blank_rows, take_rows
from separability._data.files.layout import (
    Layout,
    Record,
    cells_by_column,
    count_footer,
    find_layout,
)
from separability._data.files.loading import Content, as_utf8, undecodable
from separability._data.files.meaning import file_of_sheet
from separability._data.files.numerals import notation_of, tidy
from separability._data.files.reading import Purpose, Reading, require_shape
from separability._errors import InputError
from separability._numeric.arrays import Array

_DELIMITERS = "\t;|, "  # by preference: a comma may be a decimal mark, a space part of a label
_SAMPLE_BYTES = 2**18
_SPLIT_AT_ONCE = 2**27  # bytes, between looks at the clock
_LINE = re.compile(rb"(?!\Z)([^\r\n]{0,%d}+)(?:\r\n?|\n)?" % limits.MOST_LINE_BYTES)


@dataclass
class _Text:
    """The part of a file that is still in question."""

    data: Content
    start: int
    end: int
    line: int  # at the start
    budget: Budget
    delimiter: str = ","

    def lines(self) -> Iterator[re.Match[bytes]]:
        for match in _LINE.finditer(self.data, self.start, self.end):
            self.budget.check()
            if match.end(1) - match.start() >= limits.MOST_LINE_BYTES:
                raise InputError(
                    f"a line is longer than the limit of {limits.MOST_LINE_BYTES >> 20} MiB"
                )
            yield match

    def trim(self, filler: bytes) -> None:
        """Cut off the last lines that hold nothing else."""
        end = self.end
        while end > self.start:
            piece = self.data[max(self.start, end - 2**22) : end]
            if piece.translate(None, filler):
                end -= len(piece) - len(piece.rstrip(filler))
                break
            end -= len(piece)
        rest = _LINE.match(self.data, end, self.end) if end > self.start else None
        self.end = rest.end() if rest else end


def read_delimited(data: Content, reading: Reading, purpose: Purpose) -> File:
    data, notes = as_utf8(data, reading.encoding)
    text = _Text(data, len(BOM_UTF8) * (data[:3] == BOM_UTF8), len(data), 1, purpose.budget)
    for skipped in islice(text.lines(), min(reading.skip_lines or 0, len(data))):
        text.start, text.line = skipped.end(), text.line + 1
    text.trim(b"\r\n \t,;")
    if purpose.rows is not None:
        return _read_labels(text, reading, purpose, notes)
    text.delimiter = reading.delimiter or ("\t" if reading.format == "tsv" else _sniff(text))
    return _read(text, reading, purpose, notes)


def _read_labels(text: _Text, reading: Reading, purpose: Purpose, notes: list[str]) -> File:
    """Labels often come as one column, in which a space parts nothing, and 0 may be a name."""
    first = next(text.lines(), None)
    is_table = first is not None and (purpose.target or re.search(rb"[,;\t]", first[0]))
    with suppress(InputError):
        text.delimiter = _sniff(text) if is_table else ","
    file = _read(text, reading, purpose, notes)
    if len(file.lines) - 1 == purpose.rows and first and first[1].strip() == b"0":
        return _read(text, replace(reading, header=True), purpose, notes)
    return file


def _read(text: _Text, reading: Reading, purpose: Purpose, notes: list[str]) -> File:
    delimiter = text.delimiter
    layout = find_layout(_records(text), reading, purpose, "line", delimiter == ",")
    text = replace(text, start=layout.body[0].start, line=layout.body[0].line)
    if count := count_footer(_last_records(text), layout, reading):
        text.end = list(islice(_last_records(text), count))[-1].start
    if text.end <= text.start:
        raise InputError("the file has no rows above its footer; see --skip-footer")

    sample = takewhile(lambda record: record.start < text.start + _SAMPLE_BYTES, _records(text))
    cells = map(tidy, chain.from_iterable(record.cells for record in sample))
    # Where semicolons are used, 1.234 is as likely to be a thousand and more.
    notation = notation_of(cells, reading.decimal_mark, None if delimiter == ";" else ".")
    if delimiter == notation.mark and not notation.stated:
        notes.append("took commas in numbers as decimal marks; if they are not, see --decimal-mark")

    columns, lines = _split(text, layout) or _split_untidy(text, layout)
    return file_of_sheet(layout, columns[: layout.width], lines, notation, reading, purpose, notes)


def _last_records(text: _Text) -> Iterator[Record]:
    """From the end upward. They lack their line numbers."""
    start, end = max(text.start, text.end - _SAMPLE_BYTES), text.end
    size = quotes = 0
    for line in reversed(text.data[start:end].splitlines(keepends=True)[start > text.start :]):
        size, quotes = size + len(line), quotes + line.count(b'"')
        if quotes % 2:  # inside a cell
            continue
        try:
            (record,) = _records(replace(text, start=end - size, end=end))
        except ValueError:  # a stray quote, or a fault that is raised again with the right line
            return
        end, size = end - size, 0
        if not record.is_empty:
            yield record


def _sniff(text: _Text) -> str:
    """Show the sniffer the first lines, with what is inside their cells taken out."""
    lines = (match[0] for match in text.lines())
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


def _records(text: _Text) -> Iterator[Record]:
    lines: list[bytes] = []  # of the record being read

    def texts() -> Iterator[str]:
        for match in text.lines():
            lines.append(match[0])
            yield match[0].decode()

    dialect: dict[str, Any] = {"delimiter": text.delimiter, "skipinitialspace": True}
    offset, line = text.start, text.line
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


def _split(text: _Text, layout: Layout) -> tuple[list[Any], Array] | None:
    """The columns' texts and the rows' line numbers, if each line is one row of one length."""
    length = layout.shape.length
    body = _unpadded(text) if text.delimiter.isascii() else None
    if body is None or not layout.width <= length <= layout.length:
        return None
    has_quotes = text.data.find(b'"', text.start, text.end) >= 0
    try:
        columns = _texts(_pieces(body), text, length, has_quotes)
    except pa.ArrowInvalid:
        return None
    if any(tidy(cell) for extra in columns[layout.width :] for cell in extra.unique().to_pylist()):
        return None
    if has_quotes:
        cells = (chunk.buffers()[2].to_pybytes() for column in columns for chunk in column.chunks)
        if any(b"\n" in cell or b"\r" in cell for cell in cells):
            return None
    filled = np.delete(np.arange(len(columns[0])), blank := blank_rows(columns))
    columns = [take_rows(column, filled) for column in columns] if len(blank) else columns
    return columns, text.line + filled


def _unpadded(text: _Text) -> bytes | memoryview | None:
    """The rows without the spaces that would mislead Arrow, or None if quotes leave a doubt."""
    data, start, end, delimiter = text.data, text.start, text.end, text.delimiter.encode()
    if delimiter == b" ":
        body = b"\n" + data[start:end]
        for padding in (b"  ", b"\n ", b"\r "):
            while padding in body:
                if b'"' in body:
                    return None
                body = body.replace(padding, padding[:1])
        return memoryview(body)[1:]
    if data.find(b'"', start, end) < 0 or data.find(b' "', start, end) < 0:
        return memoryview(data)[start:end]
    body = re.sub(re.escape(delimiter) + rb' +"(?!")', lambda _: delimiter + b'"', data[start:end])
    return None if re.search(rb'(?<![^%b\r\n]) +"' % re.escape(delimiter), body) else body


def _split_untidy(text: _Text, layout: Layout) -> tuple[list[Any], Array]:
    """Write the rows out again evenly. This is slow, but it finds the line of any fault."""
    tidied, lines = io.StringIO(), []
    writer = csv.writer(tidied, quoting=csv.QUOTE_ALL)
    for record in _records(text):
        if not record.is_empty:
            writer.writerow(
                cells_by_column(record, layout, advice=", or see --delimiter and --skip-lines")
            )
            lines.append(record.line)
    body = [tidied.getvalue().encode()]
    return _texts(body, replace(text, delimiter=","), layout.width, True), np.array(lines)


def _pieces(body: bytes | memoryview) -> list[Any]:
    """Runs of whole lines."""
    cuts = [0]
    while end := re.compile(rb"\n(?!\Z)").search(body, cuts[-1] + _SPLIT_AT_ONCE):
        cuts.append(end.end())
    return [memoryview(body)[start:end] for start, end in pairwise([*cuts, len(body)])]


def _texts(pieces: list[Any], text: _Text, length: int, has_quotes: bool) -> list[Any]:
    rows = 0
    for piece in pieces:  # refuse too many before the work
        codes = np.frombuffer(piece, np.uint8)
        runs = (codes[start : start + 2**18] for start in range(0, len(codes), 2**18))
        line_ends = sum(int(np.count_nonzero(run == ord("\n"))) for run in runs)
        rows += min(line_ends, len(codes) // length)
        require_shape(rows, length)
    names = [str(j) for j in range(length)]
    # A block must hold a whole row, and many rows if the work on each column is to pay.
    block = min(2**22 + length * 2**14, 2**30)
    options = (
        arrow_csv.ReadOptions(column_names=names, block_size=block),
        arrow_csv.ParseOptions(
            delimiter=text.delimiter, newlines_in_values=has_quotes, ignore_empty_lines=False
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    tables = []
    for piece in pieces:
        text.budget.check()
        tables.append(arrow_csv.read_csv(pa.BufferReader(piece), *options))
    table = pa.concat_tables(tables) if len(tables) > 1 else tables[0]
    require_shape(len(table), length)
    return table.columns
