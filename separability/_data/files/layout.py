"""Where a table starts and ends: titles, perhaps a header and units, data, and a footer."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice, pairwise, takewhile
from typing import NamedTuple

from separability._data.files.numerals import Notation, looks_missing, looks_numeric, tidy
from separability._data.files.reading import Purpose, Reading, require_shape
from separability._data.files.summaries import SUMMARY
from separability._errors import InputError
from separability._text import counted, quoted

_HEAD_ROWS = 200
_HEAD_CELLS = 20_000
_FEWEST_HEAD_ROWS = 12
_FIRST_COLUMNS, _LAST_COLUMNS = 500, 20  # which show a wide table's header for what it is
_MOST_FOOTER_ROWS = 50
_PROSE = re.compile(r"[#*†(©].*|[`=_-]{3,}|\x1a|.*[^\W\d]\s?[:=](\s.*)?|\S+\s+\S+\s+\S.*", re.S)


class Record(NamedTuple):
    line: int
    cells: list[str]
    start: int = 0  # in a text file, the offset of its first byte
    starts_quoted: bool = False

    @property
    def is_empty(self) -> bool:
        return not any(map(tidy, self.cells))


class Layout(NamedTuple):
    header: list[str] | None
    body: list[Record]  # the first rows of data
    width: int  # without trailing columns that have neither a name nor a value
    length: int  # with them
    notes: list[str]
    shape: "_Shape"
    has_row_names: bool = False  # in a first column that the header leaves out


def find_layout(
    records: Iterable[Record],
    reading: Reading,
    purpose: Purpose,
    unit: str = "line",
    is_comma_separated: bool = False,
) -> Layout:
    """Read the first few records, and tell them apart."""
    head = _head(records)
    if not head:
        skipped = f" after --skip-lines {reading.skip_lines}" if reading.skip_lines else ""
        raise InputError(f"the file has no rows{skipped}")
    top_rows = head[: len(head) - _count_remarks(head)]
    shape = _Shape(top_rows[len(top_rows) // 2 :])
    first = 0 if reading.skip_lines is not None else _count_titles(head, shape, reading.header)
    top, notes = head[first], []
    if first:
        lines = f"{unit} {head[0].line}"
        if first > 1:
            lines = f"{unit}s {head[0].line} to {head[first - 1].line}"
        title = quoted(next(filter(None, head[0].cells)))
        notes.append(f"skipped {lines} ({title}) as a title; --skip-lines sets how many to skip")

    has_header = reading.header
    if has_header is None:
        has_header = _is_header(top.cells, head[first + 1 :], shape)
        if has_header is None:
            raise InputError(
                f"{unit} {top.line} could be column names or data; pass --header or --no-header"
            )
        if has_header and shape.numbers_in(top.cells):
            notes.append(f"took {unit} {top.line} as column names; if it is data, pass --no-header")
    body = head[first + has_header :]
    if not body:
        raise InputError(f"the file has a header on {unit} {top.line}, and no rows below it")

    shape = _Shape(body[: len(body) - _count_remarks(body)])
    while has_header and not purpose.as_certified and _holds_units(body, shape):
        line, cells, *_ = body.pop(0)
        shown = quoted(", ".join(filter(None, cells)))
        notes.append(f"skipped {unit} {line} ({shown}) as units, or more names")
    if not has_header:
        width = max(shape.used, default=0) + 1
        return Layout(None, body, width, max(width, shape.length), notes, shape)
    has_row_names = _has_row_names(len(top.cells), body, shape, is_comma_separated)
    # numpy.savetxt comments its header out.
    header = [""] * has_row_names + [top.cells[0].removeprefix("# "), *top.cells[1:]]
    width = max(j for j, name in enumerate(header) if name or j in shape.used) + 1
    length = max(width, len(header)) if shape.length - 1 in shape.used else max(width, shape.length)
    return Layout(header[:width], body, width, length, notes, shape, has_row_names)


def count_footer(last_first: Iterable[Record], layout: Layout, reading: Reading) -> int:
    """How many of the last records, none of them empty, are no data. This adds to the notes."""
    if reading.skip_footer is not None:
        return sum(1 for _ in zip(range(reading.skip_footer), last_first, strict=False))
    last = islice(last_first, _MOST_FOOTER_ROWS if layout.width > 1 else 0)
    footer = list(takewhile(lambda record: _is_footnote(record, layout.shape), last))
    if footer:
        layout.notes.append(
            f"left out {counted(len(footer), 'row')} at the end, from "
            f"{quoted(next(filter(None, map(tidy, footer[-1].cells))))}, as a footer; "
            "--skip-footer sets how many"
        )
    return len(footer)


def _is_footnote(record: Record, shape: "_Shape") -> bool:
    """It starts with a word, and is either no whole row or a sentence with no number."""
    cells = [tidy(cell) for cell in record.cells]
    j, first = next((j, cell) for j, cell in enumerate(cells) if cell)
    if looks_numeric(first) or looks_missing(first):
        return False
    is_prose, filled = bool(_PROSE.fullmatch(first)), sum(map(bool, cells))
    if j > min(shape.used, default=0):
        return is_prose and filled == 1 and j in shape.numbers
    if len(cells) == shape.length and filled >= len(shape.used):
        return is_prose and j in shape.numbers and not shape.numbers_in(cells)
    if re.match(SUMMARY, first):
        return True
    if j in shape.numbers:
        return is_prose or len(cells) < shape.length or not shape.numbers_in(cells)
    return is_prose and (filled == 1 or len(cells) != shape.length) and not shape.numbers_in(cells)


def _count_remarks(records: Sequence[Record]) -> int:
    """The lone sentences that end a short file, and would hide what its rows look like."""
    texts = ([cell for cell in record.cells if cell] for record in reversed(records))
    count = sum(1 for _ in takewhile(lambda t: len(t) == 1 and _PROSE.fullmatch(t[0]), texts))
    return count if count < len(records) - 1 else 0


def _holds_units(body: list[Record], shape: "_Shape") -> bool:
    """Words above the numbers, and nothing that the rows below have too."""
    cells = body[0].cells
    if len(body) < 3 or not shape.words_in(cells) or shape.numbers_in(cells):
        return False
    filled = [(j, cell) for j, cell in enumerate(cells[:_FIRST_COLUMNS]) if cell]
    return not any(row.cells[j : j + 1] == [cell] for j, cell in filled for row in body[1:])


def _head(records: Iterable[Record]) -> list[Record]:
    head, cells = [], 0
    for record in islice((record for record in records if not record.is_empty), _HEAD_ROWS):
        require_shape(1, len(record.cells))
        head.append(record._replace(cells=[tidy(cell) for cell in record.cells]))
        cells += len(record.cells)
        if cells > _HEAD_CELLS and len(head) >= _FEWEST_HEAD_ROWS:
            break
    return head


class _Shape:
    """What typical rows of data look like."""

    def __init__(self, records: Sequence[Record]) -> None:
        lengths = Counter(len(record.cells) for record in records)
        self.length = lengths.most_common(1)[0][0]
        rows = [record.cells for record in records if len(record.cells) == self.length]
        self.used = {j for j, cells in enumerate(zip(*rows, strict=True)) if any(cells)}
        self.numbers: list[int] = []  # among the columns that are judged
        self.texts: list[int] = []
        for j in range(self.length):
            if j < _FIRST_COLUMNS or j >= self.length - _LAST_COLUMNS:
                known = [row[j] for row in rows if not looks_missing(row[j])]
                holds_numbers = known and 2 * sum(map(looks_numeric, known)) >= len(known)
                (self.numbers if holds_numbers else self.texts).append(j)

    def numbers_in(self, cells: list[str]) -> list[str]:
        return [cells[j] for j in self.numbers if j < len(cells) and looks_numeric(cells[j])]

    def words_in(self, cells: list[str]) -> list[str]:
        """The words that stand where rows of data have numbers."""
        above = (cells[j] for j in self.numbers if j < len(cells))
        return [cell for cell in above if not (looks_numeric(cell) or looks_missing(cell))]

    def is_filled_by(self, cells: list[str]) -> bool:
        """The first cell is excused, as a saved index has no name."""
        needed = self.used - {0} if len(self.used) > 2 else self.used
        return all(j < len(cells) and cells[j] for j in needed)


def _count_titles(head: list[Record], shape: _Shape, has_header: bool | None) -> int:
    """Titles are the rows with gaps above a header, or the lone words above bare data."""
    full = next((i for i, record in enumerate(head) if shape.is_filled_by(record.cells)), 0)
    cells = head[full].cells
    if has_header is not False and (
        not shape.numbers_in(cells) and _is_header(cells, head[full + 1 :], shape)
    ):
        return full
    for i, record in enumerate(head[:full]):
        first, *rest = filter(None, record.cells)
        names_second_of_two = record.cells == ["", first] and shape.length == 2
        is_lone_word = not (rest or looks_numeric(first) or names_second_of_two)
        if not (is_lone_word or (first.startswith("#") and len(record.cells) != shape.length)):
            return i
    return full


def _is_header(cells: list[str], below: list[Record], shape: _Shape) -> bool | None:
    """None where it could be either."""
    places = [*shape.texts, *range(shape.length, len(cells))[:_LAST_COLUMNS]]
    texts = [(j, cells[j]) for j in places if j < len(cells) and cells[j]]
    recurring = sum(any(row.cells[j : j + 1] == [cell] for row in below) for j, cell in texts)
    if not shape.numbers:
        return recurring == 0 or (False if 2 * recurring >= len(texts) else None)
    numbers = [Notation(".").nearest(cell) for cell in shape.numbers_in(cells)]
    if shape.words_in(cells):
        # Names that are numbers (years, wavelengths, positions) rise from left to right.
        rising = all(left < right for left, right in pairwise(numbers))
        return True if not numbers or (rising and not recurring) else None
    first = shape.numbers_in(cells[:_FIRST_COLUMNS])  # pandas calls unnamed columns 0, 1, ...
    if len(first) > 1 and first == [*map(str, range(len(first)))] and not recurring:
        return True if not cells[0] or (texts and len(numbers) > 2) else None
    return not numbers and not cells[0] and bool(texts) and not recurring


def _has_row_names(names: int, body: list[Record], shape: _Shape, is_comma_separated: bool) -> bool:
    """R's write.table leaves out the header's cell above its row names, which are distinct."""
    firsts = [record.cells[0] for record in body]
    if (
        shape.length != names + 1
        or names not in shape.used
        or not 1 < len(set(firsts)) == len(body)
    ):
        return False
    if 0 not in shape.numbers or all(record.starts_quoted for record in body):
        return True
    if is_comma_separated:  # where a decimal comma also makes a cell too many
        return firsts == [str(i + 1) for i in range(len(body))]
    return all(first.isdecimal() for first in firsts)


def cells_by_column(
    record: Record, layout: Layout, unit: str = "line", advice: str = ""
) -> list[str]:
    """A row's cells, one for each column."""
    cells, width = record.cells, layout.width
    if len(cells) == width:
        return cells
    if width < len(cells) <= layout.length and not any(map(tidy, cells[width:])):
        return cells[:width]
    if len(cells) > width:
        extra = next((j for j in range(width, len(cells)) if tidy(cells[j])), width)
        column, fault = str(extra + 1), f"an extra cell, {quoted(cells[extra])}"
    else:
        name = layout.header[len(cells)] if layout.header else ""
        column, fault = quoted(name) if name else str(len(cells) + 1), "the row ends early"
    raise InputError(
        f"{unit} {record.line}, column {column}: {fault}; the table has {width:,} columns and "
        f"this row has {len(cells):,}. Mend the row{advice}"
    )
