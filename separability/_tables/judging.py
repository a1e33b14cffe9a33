"""What a column means: numbers or categories, and which cells are missing."""

import unicodedata
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from separability._errors import InputError
from separability._problem.arrays import Array
from separability._tables.grid import Column, Grid, command, shown, tidy
from separability._tables.numerals import is_ambiguous, looks_missing, looks_numeric, readings
from separability._tables.reading import Reading


class Variable(NamedTuple):
    values: Array  # floats, or positions in `levels`
    missing: Array  # a mask; `values` means nothing there
    levels: list[str] | None = None  # sorted


class Judge:
    """Reads one column, and words the errors that point into it."""

    def __init__(self, grid: Grid, position: int, name: str, reading: Reading) -> None:
        self.grid, self.position, self.name, self.reading = grid, position, name, reading
        self.column: Column = grid.columns[position]
        self.notes: list[str] = []

    def variable(self, *, is_text: bool, is_target: bool, merge_case: bool) -> Variable:
        column = self.column
        marks = {"", *map(tidy, self.reading.na or ())}
        missing = column.where(marks.__contains__)
        for mark in marks:
            if not np.isnan(number := self.grid.notation.nearest(mark)):
                missing |= column.numbers == number
        if not column.words and not is_text:
            return Variable(column.numbers, missing)

        doubtful = column.where(looks_missing) & ~missing & (self.reading.na is None)
        words = np.isnan(column.numbers) & ~missing & ~doubtful
        if not is_text and self._holds_numbers(words, ~missing & ~doubtful, is_target):
            if words.any():
                raise self._not_a_number(int(np.argmax(words)), is_target)
            return Variable(column.numbers, missing | doubtful)

        variable = self._categories(missing)
        if doubtful.any():
            self._doubt(int(np.argmax(doubtful)), variable, is_target)
        spellings = [level.casefold() for level in variable.levels or ()]
        if spellings and set(spellings) <= {"true", "false"} and not (is_text or is_target):
            return Variable(
                np.array([s == "true" for s in spellings], float)[variable.values], missing
            )
        return variable if self.reading.keep_case else self._unify_case(variable, merge_case)

    def error(self, row: int, message: str) -> InputError:
        return InputError(f"{self.place(row)}: {message}")

    def place(self, row: int) -> str:
        return f"{self.grid.unit} {self.grid.lines[row]}, column {shown(self.name)}"

    def flag(self, flag: str) -> str:
        return command(flag, self.name)

    def _holds_numbers(self, words: Array, known: Array, is_target: bool) -> bool:
        strays = np.count_nonzero(words & ~self.column.where(looks_numeric))
        if 2 * strays > np.count_nonzero(known):
            return False
        if is_target and words.any():  # two labels, such as 0 and 1+, cannot hide a slip
            return len(np.unique(self.column.numbers[known & ~words])) + len(self.column.words) > 2
        return True

    def _not_a_number(self, row: int, is_target: bool) -> InputError:
        word = self.column.word_at(row)
        found = readings(word)
        if self.grid.notation.spell(word) is not None:
            return self.error(row, f"{shown(word)} is outside float64's range; rescale the column")
        if is_ambiguous(word):
            return self.error(
                row,
                f"{shown(word)} is ambiguous; pass --decimal-mark point to read it as "
                f"{found['.']}, or --decimal-mark comma for {found[',']}",
            )
        if found:
            used, other = ("point", "comma") if "." in found else ("comma", "point")
            return self.error(
                row,
                f"{shown(word)} needs the decimal mark to be a {used}, and the file is read with a "
                f"{other}; mend the cell, or pass --decimal-mark {used}",
            )
        if looks_numeric(word) and not word.lstrip("+-").isalpha():
            return self.error(
                row,
                f"{shown(word)} is not a plain number. Write it like -1234.5, "
                f"or pass {self.flag('--text')} to read the column as categories",
            )
        choices = [f"{command('--na', word)} --missing drop to leave out such rows"]
        if not is_target:
            choices.append(f"{self.flag('--ignore')} to leave out the column")
        choices.append(f"{self.flag('--text')} to read it as categories")
        message = f"{shown(word)} is not a number. Mend the cell, or pass {', or '.join(choices)}"
        if row == 0:
            message += ". If this row holds names or units, delete it or see --skip-lines"
        return self.error(row, message)

    def _categories(self, missing: Array) -> Variable:
        column = self.column
        texts, codes = list(column.words), np.zeros(len(missing), np.intp)
        codes[column.word_rows] = column.codes
        numeric = np.flatnonzero(~np.isnan(column.numbers))
        codes[numeric] = len(texts) + np.arange(len(numeric))
        # As text, 01 is not 1.
        texts += [self.grid.text(row, self.position) for row in numeric.tolist()]
        return _recoded(Variable(codes, missing, texts), lambda text: text)

    def _doubt(self, row: int, variable: Variable, is_target: bool) -> None:
        word = self.column.word_at(row)
        if is_target and len(variable.levels or ()) == 2:  # without it there is no question
            self.notes.append(f"{self.place(row)}: took {shown(word)} as a label, not as missing")
            return
        raise self.error(
            row,
            f"{shown(word)} could be a label or a missing value; pass --na '' if it is a label, "
            f"or {command('--na', word)} --missing drop to leave out such rows",
        )

    def _unify_case(self, variable: Variable, merge: bool) -> Variable:
        levels = variable.levels or []
        if len(set(map(_folded, levels))) == len(levels):
            return variable
        counts = np.bincount(variable.values[~variable.missing], minlength=len(levels))
        usual: dict[str, str] = {}
        for code in np.argsort(-counts, kind="stable"):
            usual.setdefault(_folded(levels[code]), levels[code])
        if merge:
            return _recoded(variable, lambda level: usual[_folded(level)])
        is_odd = np.array([usual[_folded(level)] != level for level in levels])
        row = int(np.argmax(is_odd[variable.values] & ~variable.missing))
        odd = levels[variable.values[row]]
        twin = usual[_folded(odd)]
        how = "case" if odd.casefold() == twin.casefold() else "case, width or a full stop"
        raise self.error(
            row,
            f"{shown(odd)} and {shown(twin)} differ only in {how}; "
            "pass --merge-case if they are one label, or --keep-case if they are two",
        )


def _recoded(variable: Variable, rename: Callable[[str], str]) -> Variable:
    """Rename the levels, and keep those in use, sorted and once each."""
    names = [rename(level) for level in variable.levels or ()]
    used = np.flatnonzero(np.bincount(variable.values[~variable.missing]))
    levels = sorted({names[code] for code in used})
    positions = {level: code for code, level in enumerate(levels)}
    codes = np.array([positions.get(name, 0) for name in names], np.intp)
    return Variable(codes[variable.values], variable.missing, levels)


def _folded(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold().removesuffix(".")
