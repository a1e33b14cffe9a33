"""What a column means: numbers or categories, and which cells are missing."""

import unicodedata
from collections.abc import Callable

import numpy as np

from separability._data.columns import Column
from separability._data.files.grid import DeclaredCategories, Grid
from separability._data.files.numerals import is_ambiguous, looks_missing, looks_numeric, readings
from separability._data.files.reading import Reading
from separability._data.files.texts import flag_with, quoted, tidy
from separability._data.one_hot import with_used_levels
from separability._errors import InputError
from separability._numeric.arrays import Array


class ColumnReader:
    """Reads one column, and words the errors that point into it."""

    def __init__(self, grid: Grid, position: int, name: str, reading: Reading) -> None:
        self.grid, self.name, self.reading = grid, name, reading
        self.cells = grid.columns[position]
        self.declared = (grid.declared or {}).get(position)
        self.notes: list[str] = []

    def read(self, *, is_text: bool, is_target: bool, merge_case: bool) -> Column:
        cells = self.cells
        marks = {"", *map(tidy, self.reading.na or ())}
        missing = cells.where(marks.__contains__)
        for mark in marks:
            if not np.isnan(number := self.grid.notation.nearest(mark)):
                missing |= cells.numbers == number
        if self.declared and (is_text or not is_target or set(cells.words) - marks):
            return self._categories(missing)
        if not cells.words and not is_text:
            return Column(self.name, cells.numbers, missing)

        doubtful = cells.where(looks_missing) & ~missing & (self.reading.na is None)
        words = np.isnan(cells.numbers) & ~missing & ~doubtful
        if not is_text and self._holds_numbers(words, ~missing & ~doubtful, is_target):
            if words.any():
                raise self._not_a_number(int(np.argmax(words)), is_target)
            return Column(self.name, cells.numbers, missing | doubtful)

        column = self._categories(missing)
        if doubtful.any():
            self._doubt(int(np.argmax(doubtful)), column, is_target)
        spellings = [level.casefold() for level in column.levels or ()]
        if spellings and set(spellings) <= {"true", "false"} and not (is_text or is_target):
            truths = np.array([spelling == "true" for spelling in spellings], float)
            return Column(self.name, truths[column.values], missing)
        return column if self.reading.keep_case else self._unify_case(column, merge_case)

    def error(self, row: int, message: str) -> InputError:
        return InputError(f"{self.place(row)}: {message}")

    def place(self, row: int) -> str:
        return f"{self.grid.unit} {self.grid.lines[row]}, column {quoted(self.name)}"

    def flag(self, flag: str) -> str:
        return flag_with(flag, self.name)

    def _holds_numbers(self, words: Array, known: Array, is_target: bool) -> bool:
        strays = np.count_nonzero(words & ~self.cells.where(looks_numeric))
        if 2 * strays > np.count_nonzero(known):
            return False
        if is_target and words.any():  # two labels, such as 0 and 1+, cannot hide a slip
            return len(np.unique(self.cells.numbers[known & ~words])) + len(self.cells.words) > 2
        return True

    def _not_a_number(self, row: int, is_target: bool) -> InputError:
        word = self.cells.text(row)
        found = readings(word)
        if self.grid.notation.spell(word) is not None:
            return self.error(row, f"{quoted(word)} is outside float64's range; rescale the column")
        if is_ambiguous(word):
            return self.error(
                row,
                f"{quoted(word)} is ambiguous; pass --decimal-mark point to read it as "
                f"{found['.']}, or --decimal-mark comma for {found[',']}",
            )
        if found:
            used, other = ("point", "comma") if "." in found else ("comma", "point")
            return self.error(
                row,
                f"{quoted(word)} needs the decimal mark to be a {used}, and the file is read with "
                f"a {other}; mend the cell, or pass --decimal-mark {used}",
            )
        if looks_numeric(word) and not word.lstrip("+-").isalpha():
            return self.error(
                row,
                f"{quoted(word)} is not a plain number. Write it like -1234.5, "
                f"or pass {self.flag('--text')} to read the column as categories",
            )
        choices = [f"{flag_with('--na', word)} --missing drop to leave out such rows"]
        if not is_target:
            choices.append(f"{self.flag('--ignore')} to leave out the column")
        choices.append(f"{self.flag('--text')} to read it as categories")
        message = f"{quoted(word)} is not a number. Mend the cell, or pass {', or '.join(choices)}"
        if row == 0:
            message += ". If this row holds names or units, delete it or see --skip-lines"
        return self.error(row, message)

    def _categories(self, missing: Array) -> Column:
        codes, texts = self.cells.distinct_texts()  # as text, 01 is not 1
        return _recoded(Column(self.name, codes, missing, tuple(texts)), str, self.declared)

    def _doubt(self, row: int, column: Column, is_target: bool) -> None:
        word = self.cells.text(row)
        if is_target and len(column.levels or ()) == 2:  # without it there is no question
            self.notes.append(f"{self.place(row)}: took {quoted(word)} as a label, not as missing")
            return
        raise self.error(
            row,
            f"{quoted(word)} could be a label or a missing value; pass --na '' if it is a label, "
            f"or {flag_with('--na', word)} --missing drop to leave out such rows",
        )

    def _unify_case(self, column: Column, merge: bool) -> Column:
        levels = column.levels or ()
        if len(set(map(_folded, levels))) == len(levels):
            return column
        counts = np.bincount(column.values[~column.missing], minlength=len(levels))
        usual: dict[str, str] = {}
        for code in np.argsort(-counts, kind="stable"):
            usual.setdefault(_folded(levels[code]), levels[code])
        if merge:
            return _recoded(column, lambda level: usual[_folded(level)])
        is_odd = np.array([usual[_folded(level)] != level for level in levels])
        row = int(np.argmax(is_odd[column.values] & ~column.missing))
        odd = levels[column.values[row]]
        twin = usual[_folded(odd)]
        how = "case" if odd.casefold() == twin.casefold() else "case, width or a full stop"
        raise self.error(
            row,
            f"{quoted(odd)} and {quoted(twin)} differ only in {how}; "
            "pass --merge-case if they are one label, or --keep-case if they are two",
        )


def _recoded(
    column: Column, rename: Callable[[str], str], declared: DeclaredCategories | None = None
) -> Column:
    """Rename the levels, and keep those in use once each: as declared, or else sorted."""
    names = [rename(level) for level in column.levels or ()]
    levels = tuple(dict.fromkeys([*(declared.levels if declared else ()), *sorted(names)]))
    positions = {level: code for code, level in enumerate(levels)}
    codes = np.array([positions[name] for name in names], np.intp)[column.values]
    ordered = bool(declared and declared.ordered)
    return with_used_levels(Column(column.name, codes, column.missing, levels, ordered))


def _folded(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold().removesuffix(".")
