"""What a column of texts means: numbers or categories, and which cells are missing."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cache
from typing import Any

import numpy as np

from separability._data.cells import with_integers
from separability._data.columns import Column
from separability._data.files.categories import recoded
from separability._data.files.file import File, unique_names
from separability._data.files.grid import Digits, Grid, as_int64, blank_rows, distinct
from separability._data.files.layout import Layout
from separability._data.files.numerals import (
    Notation,
    is_ambiguous,
    looks_missing,
    looks_numeric,
    readings,
    tidy,
    unit_of,
)
from separability._data.files.reading import Purpose, Reading
from separability._data.files.summaries import without_summaries
from separability._data.table import Table
from separability._errors import InputError
from separability._numeric.arrays import Array, Floats
from separability._text import flag_with, quoted

_WHOLE = re.compile(r"[-+]?[0-9]+(\.0*)?")


def file_of_sheet(
    layout: Layout,
    columns: list[Any],
    lines: Array,
    notation: Notation,
    reading: Reading,
    purpose: Purpose,
    notes: list[str],
    unit: str = "line",
) -> File:
    """The texts below a header, as a person laid them out."""
    if not len(lines):
        raise InputError("the file has no rows above its footer; see --skip-footer")
    grid, notes = Grid(columns, notation, purpose.budget), notes + layout.notes
    if reading.skip_footer is None and not purpose.as_certified:
        grid, lines = without_summaries(grid, lines, unit, notes)
    indices = [0] * layout.has_row_names
    return file_of_texts(layout.header, grid, lines, reading, purpose, notes, unit, None, indices)


def file_of_texts(
    header: Sequence[str] | None,
    grid: Grid,
    lines: Array,
    reading: Reading,
    purpose: Purpose,
    notes: list[str],
    unit: str = "line",
    declared: Mapping[int, Sequence[str]] | None = None,
    indices: Sequence[int] = (),
) -> File:
    """`declared` has the categories that the format gives a column, and `indices` its row names."""
    named = header or [""] * len(grid.columns)
    # A margin, with no name and no values, is no column.
    places = [
        j
        for j, name in enumerate(named)
        if name or grid.is_plain[j] or len(blank_rows([grid.columns[j]])) < grid.size
    ]
    names = unique_names(named, places, notes)
    table = Table("", (grid.size, len(places)), names, lines=lines, unit=unit)
    file = File(table, reading, purpose, notes, header is not None, is_text=True)
    texts = {file.find(name, "--text") for name in reading.text or ()}
    reader = _Reader(table, grid, places, reading, purpose, texts, declared or {})
    table.read, file.read_labels, file.block = reader.feature, reader.labels, reader.block
    saved: dict[int, bool | None] = {k: True for k, j in enumerate(places) if j in indices}
    if header and not saved and not header[places[0]]:
        saved[0] = _is_index(grid, places[0], purpose)
    file.indices = saved
    return file


def _is_index(grid: Grid, j: int, purpose: Purpose) -> bool | None:
    """Whether a first column without a name is a saved index. None if it could be either."""
    grid.words(j)
    values = grid.numbers[j]
    if (values % 1 > 0).any() or purpose.as_certified:
        return not (values % 1 > 0).any()
    if np.isnan(values).all():
        return 2 * len(distinct(grid.columns[j])[1]) > grid.size
    if not (values >= 0).all():
        return False
    if ((np.diff(values) > 0) | (values[1:] == 0) & (values[:-1] > 0)).all():  # or frames joined
        return True
    if len(np.unique(values)) < grid.size:
        return False
    # Shuffled, or sampled too. So many measurements in that range would hardly all differ.
    return True if values.max() <= grid.size or grid.size**2 > 10 * np.ptp(values) else None


class _Reader:
    def __init__(
        self,
        table: Table,
        grid: Grid,
        places: list[int],
        reading: Reading,
        purpose: Purpose,
        texts: set[str],
        declared: Mapping[int, Sequence[str]],
    ) -> None:
        self.table, self.grid, self.places = table, grid, np.array(places)
        self.reading, self.purpose, self.texts, self.declared = reading, purpose, texts, declared
        self.marks = {"", *map(tidy, reading.na or ())}
        self.marked = [n for n in map(grid.notation.nearest, self.marks) if not math.isnan(n)]
        self.feature = cache(self._column)

    def labels(self, k: int) -> Column:
        return self._column(k, is_target=True)

    def block(self, positions: Sequence[int]) -> Table | None:
        """Complete columns of floats. Neighbours are not copied."""
        grid, places = self.grid, self.places[positions]
        if self.texts or self.declared or self.marked:
            return None
        for k in np.array(positions)[~grid.is_plain[places] | grid.is_huge[places]].tolist():
            column = self.feature(k)
            if column.missing.any() or column.values.base is not grid.numbers:
                return None
        if self.purpose.as_written and any(map(grid.is_long, places)):
            return None
        shape = grid.numbers.shape[::-1]
        whole = replace(self.table, shape=shape, names=None, matrix=grid.numbers.T, read=None)
        names = tuple(map(self.table.name, positions))
        return replace(whole.select(places.tolist()), names=names)

    def _column(self, k: int, is_target: bool = False) -> Column:
        grid, j, name = self.grid, int(self.places[k]), self.table.name(k)
        grid.budget.check()
        is_text, numbers = name in self.texts, grid.numbers[j]
        if grid.is_plain[j] and not (is_text or self.marked or j in self.declared):
            return self._numbers(k, np.zeros(grid.size, bool), is_target)
        words = grid.words(j)
        if self.purpose.as_certified and (words.units or any(map(unit_of, words.texts))):
            is_text = True  # as amounts were then
        missing = words.where(self.marks.__contains__, grid.size) | np.isin(numbers, self.marked)
        if j in self.declared and (is_text or not is_target or set(words.texts) - self.marks):
            return self._categories(k, missing, self.declared[j])

        doubtful = words.where(looks_missing, grid.size) & ~missing & (self.reading.na is None)
        others = np.isnan(numbers) & ~missing & ~doubtful
        if not is_text and self._holds_numbers(j, others, ~missing & ~doubtful, is_target):
            if others.any():
                raise self._not_a_number(int(np.argmax(others)), k, is_target)
            # Beside one other label, such a mark may well be the second.
            may_be_label = is_target and doubtful.any()
            if not (may_be_label and len(np.unique(numbers[~doubtful & ~missing])) == 1):
                self._require_one_unit(k)
                return self._numbers(k, missing | doubtful, is_target)

        column = self._categories(k, missing)
        levels = column.levels or ()
        if doubtful.any() and not (self.purpose.as_certified and is_target and len(levels) == 2):
            row = int(np.argmax(doubtful))
            word = grid.text(row, j)
            raise InputError(
                f"{self.table.place(row, k)}: {quoted(word)} could be a label or a missing value; "
                f"pass --na '' if it is a label, or {flag_with('--na', word)} --missing drop to "
                "leave out such rows"
            )
        spellings = [level.casefold() for level in levels]
        if spellings and set(spellings) <= {"true", "false"} and not (is_text or is_target):
            return Column(name, np.array([s == "true" for s in spellings])[column.values], missing)
        return column

    def _numbers(self, k: int, missing: Array, is_target: bool) -> Column:
        grid, j = self.grid, self.places[k]
        column = Column(self.table.name(k), grid.numbers[j], missing)
        if self.purpose.as_written and grid.is_long(j) and not is_target:
            digits = Digits(grid.columns[j], grid.notation, np.arange(grid.size))
            return column._replace(digits=digits)
        if grid.is_huge[j]:
            return column._replace(values=self._whole_kept(j, column.values))
        return column

    def _whole_kept(self, j: int, floats: Floats) -> Array:
        """The floats, with each large number that is written as a whole one as an integer."""
        if (integers := as_int64(self.grid.columns[j])) is not None:
            return integers
        whole = {}
        for row in np.flatnonzero(np.abs(floats) >= 2**53).tolist():
            self.grid.budget.check()
            if _WHOLE.fullmatch(spelled := self.grid.notation.spell(self.grid.text(row, j)) or ""):
                whole[row] = int(Decimal(spelled))
        return with_integers(floats, whole)

    def _categories(self, k: int, missing: Array, order: Sequence[str] | None = None) -> Column:
        codes, texts = distinct(self.grid.columns[self.places[k]])  # as text, 01 is not 1
        return recoded(Column(self.table.name(k), codes, missing), texts, order)

    def _holds_numbers(self, j: int, others: Array, known: Array, is_target: bool) -> bool:
        words = self.grid.words(j)
        strays = np.count_nonzero(others & ~words.where(looks_numeric, self.grid.size))
        if 2 * strays > np.count_nonzero(known):
            return False
        if is_target and others.any():  # two labels, such as 0 and 1+, cannot hide a slip
            return len(np.unique(self.grid.numbers[j][known & ~others])) + len(words.texts) > 2
        return True

    def _require_one_unit(self, k: int) -> None:
        """An amount may lack its currency, but 5% beside 0.05 may be one number or two."""
        words = self.grid.words(self.places[k])
        if len(words.units) > 1 or ("%" in words.units and words.bare):
            row = max(words.units.values())
            raise InputError(
                f"{self.table.place(row, k)}: {quoted(self.grid.text(row, self.places[k]))} has "
                "another unit than other numbers of its column; write them all in one"
            )

    def _not_a_number(self, row: int, k: int, is_target: bool) -> InputError:
        word, name = self.grid.text(row, self.places[k]), self.table.name(k)
        found, as_categories = readings(word), flag_with("--text", name)
        if self.grid.notation.spell(word) is not None:
            fault = "is outside float64's range; rescale the column"
        elif is_ambiguous(word):
            fault = (
                f"is ambiguous; pass --decimal-mark point to read it as {found['.']}, "
                f"or --decimal-mark comma for {found[',']}"
            )
        elif found:
            used, other = ("point", "comma") if "." in found else ("comma", "point")
            fault = (
                f"needs the decimal mark to be a {used}, and the file is read with a {other}; "
                f"mend the cell, or pass --decimal-mark {used}"
            )
        elif looks_numeric(word) and not word.lstrip("+-").isalpha():
            fault = (
                "is not a plain number. Write it like -1234.5, "
                f"or pass {as_categories} to read the column as categories"
            )
        else:
            choices = [f"{flag_with('--na', word)} --missing drop to leave out such rows"]
            choices += [f"{flag_with('--ignore', name)} to leave out the column"] * (not is_target)
            choices += [f"{as_categories} to read it as categories"]
            fault = f"is not a number. Mend the cell, or pass {', or '.join(choices)}"
            fault += ". If this row holds names or units, delete it" * (row == 0)
            fault += ". If it is a note or a total, see --skip-footer" * (row == self.grid.size - 1)
        return InputError(f"{self.table.place(row, k)}: {quoted(word)} {fault}")
