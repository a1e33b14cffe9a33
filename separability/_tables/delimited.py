"""CSV and its kin."""

import csv
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice, takewhile
from statistics import multimode

import charset_normalizer
import numpy as np

from separability._errors import InputError
from separability._tables.bulk import THREADS, Part, parse_blocks
from separability._tables.grid import Column, Grid, tidy
from separability._tables.layout import Layout, Record, find_layout, fitted
from separability._tables.loading import Content
from separability._tables.numerals import Notation, notation_of
from separability._tables.reading import Reading, require_shape
from separability._text import printable

# Given every code page to choose from, a few accented labels are too little to go on.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252"]
_DELIMITERS = "\t;|, "  # by preference: a comma may be a decimal mark, a space part of a label
_SAMPLE_BYTES = 2**22
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_RAGGED_ADVICE = ", or see --delimiter and --skip-lines"


def read_delimited(data: Content, reading: Reading) -> Grid:
    data, notes = _as_utf8(data, reading.encoding)
    start, line = len(BOM_UTF8) * (data[:3] == BOM_UTF8), 1
    for skipped in islice(_LINE.finditer(data, start), min(reading.skip_lines or 0, len(data))):
        start, line = skipped.end(), line + 1
    delimiter = reading.delimiter or ("\t" if reading.format == "tsv" else _sniff(data, start))
    layout = find_layout(_Cursor(data, delimiter, start, line), reading)
    first = layout.body[0]

    sample = takewhile(
        lambda record: record.start < first.start + _SAMPLE_BYTES // 16,
        _Cursor(data, delimiter, first.start, first.line),
    )
    cells = map(tidy, chain.from_iterable(record.cells for record in sample))
    # Where semicolons are used, 1.234 is as likely to be a thousand and more.
    notation = notation_of(cells, reading.decimal_mark, None if delimiter == ";" else ".")

    if delimiter == notation.mark and not notation.stated:
        notes.append("took commas in numbers as decimal marks; if they are not, see --decimal-mark")

    parts = list(_parts(_Cursor(data, delimiter, first.start, first.line), layout, notation))
    starts = np.concatenate([part.starts for part in parts])
    lines = np.concatenate([part.lines for part in parts])
    numbers = np.empty((layout.width, len(lines)))  # side by side, so that X need not copy them
    with ThreadPoolExecutor(THREADS) as pool:
        pieces = zip(*(part.columns for part in parts), strict=True)
        columns = list(pool.map(Column.joined, pieces, numbers))

    def typed(row: int) -> list[str]:
        return next(iter(_Cursor(data, delimiter, int(starts[row]), int(lines[row])))).cells

    return Grid(
        layout.header, columns, lines, typed, notation, notes + layout.notes, numbers=numbers.T
    )


def _as_utf8(data: Content, encoding: str | None) -> tuple[Content, list[str]]:
    notes = []
    if encoding is None:
        cuts = range(_SAMPLE_BYTES, len(data), 4)
        end = next((cut for cut in cuts if data[cut : cut + 2].isascii()), None)  # between letters
        match = charset_normalizer.from_bytes(
            data[:end], cp_isolation=_ENCODINGS, threshold=np.inf, preemptive_behaviour=False
        ).best()
        if match is None:
            raise InputError(
                "the file is not UTF-8, UTF-16 or Windows-1252 text; pass --encoding or --format"
            )
        encoding = match.encoding
        if encoding == "cp1252":
            notes.append("read the text as Windows-1252; if names look wrong, pass --encoding")
    try:
        if encoding not in ("ascii", "utf_8"):
            data = str(data, encoding).encode()
    except LookupError as error:
        raise InputError(f"unknown --encoding {encoding!r}") from error
    except UnicodeError as error:
        line = data[: getattr(error, "start", 0)].count(b"\n") + 1
        raise _undecodable(line, encoding) from error
    if data[:4096].count(b"\0") > min(len(data), 4096) / 4:
        raise InputError("the file is not plain text; pass --encoding (utf-16-le?) or --format")
    return data, notes


def _undecodable(line: int, encoding: str) -> InputError:
    return InputError(
        f"line {line} is not {printable(encoding)} text; name the encoding, as in --encoding cp1252"
    )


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


class _Cursor:
    """The records from a place in the file onward. It stands after the last one given."""

    def __init__(self, data: Content, delimiter: str, offset: int, line: int) -> None:
        self.data, self.delimiter, self.offset, self.line = data, delimiter, offset, line

    def __iter__(self) -> Iterator[Record]:
        lines: list[str] = []
        start, line = self.offset, self.line
        try:
            for cells in self._split(self._lines(lines)):
                if len(lines) > 1 or (cells and cells[-1].endswith(("\n", "\r"))):
                    # Read leniently, a stray quote would swallow the rows below it.
                    list(self._split(iter(lines), strict=True))
                yield Record(line, cells, start)
                start, line = self.offset, self.line
                lines.clear()
        except UnicodeDecodeError as error:
            raise _undecodable(self.line, "UTF-8") from error
        except csv.Error as error:
            raise InputError(
                f'line {line}: a quote (") is not closed where its cell ends, '
                f"or a cell is longer than the limit of {csv.field_size_limit():,} characters"
            ) from error

    def _split(self, lines: Iterator[str], strict: bool = False) -> Iterator[list[str]]:
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=strict)

    def _lines(self, seen: list[str]) -> Iterator[str]:
        for match in _LINE.finditer(self.data, self.offset):
            seen.append(match[0].decode())
            self.offset, self.line = match.end(), self.line + 1
            yield seen[-1]


def _parts(cursor: _Cursor, layout: Layout, notation: Notation) -> Iterator[Part]:
    """Take each block from the quick parser if it can, and record by record if not."""
    rows = 0
    for start, end, part in parse_blocks(cursor.data, cursor.delimiter, layout, notation):
        if part is not None and start == cursor.offset:  # else it began inside a quoted cell
            part = part._replace(lines=part.lines + cursor.line)
            cursor.offset, cursor.line = end, cursor.line + part.line_count
        elif cursor.offset < end:
            part = _read_records(cursor, end, layout, notation)
        else:
            continue
        rows += len(part.lines)
        require_shape(rows, layout.width)
        yield part


def _read_records(cursor: _Cursor, end: int, layout: Layout, notation: Notation) -> Part:
    first_line, records, rows = cursor.line, [], []
    for record in cursor:
        if not record.is_empty:
            records.append(record)
            rows.append(fitted(record, layout, advice=_RAGGED_ADVICE))
        if cursor.offset >= end:
            break
    return Part(
        [Column.of_texts([row[j] for row in rows], notation) for j in range(layout.width)],
        starts=np.array([record.start for record in records], np.intp),
        lines=np.array([record.line for record in records], np.intp),
        line_count=cursor.line - first_line,
    )
