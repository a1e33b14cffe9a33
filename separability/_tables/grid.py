"""A file's cells, read but not yet judged."""

import math
import shlex
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from separability._problem.arrays import Array, Floats, Indices
from separability._tables.numerals import Notation
from separability._text import printable


class Column(NamedTuple):
    """Each cell is a number or a word. An empty cell is the word ""."""

    numbers: Floats  # NaN where the cell is a word
    codes: Array  # for each of those cells in turn, its position in `words`
    words: list[str]
    rounded: bool  # some cell may differ from its float's shortest decimal

    @classmethod
    def of_numbers(cls, numbers: Floats, rounded: bool) -> "Column":
        return cls(numbers, np.empty(0, np.intp), [], rounded)

    @classmethod
    def of_texts(cls, texts: Iterable[str], notation: Notation) -> "Column":
        positions: dict[str, int] = {}
        codes = [positions.setdefault(text, len(positions)) for text in texts]
        return cls.of_codes(np.array(codes, np.intp), list(positions), notation)

    @classmethod
    def of_codes(cls, codes: Array, texts: Sequence[str], notation: Notation) -> "Column":
        """The column whose cell i is texts[codes[i]]."""
        words: dict[str, int] = {}
        numbers, positions, rounded = [], [], False
        for text in map(tidy, texts):
            number = notation.nearest(text)
            is_word = math.isnan(number)
            rounded = rounded or (not is_word and notation.is_rounded(text, number))
            numbers.append(number)
            positions.append(words.setdefault(text, len(words)) if is_word else -1)
        coded = np.array(positions, np.intp)[codes]
        return cls(np.array(numbers, float)[codes], coded[coded >= 0], list(words), rounded)

    @classmethod
    def joined(cls, parts: Sequence["Column"], numbers: Floats) -> "Column":
        """The parts end to end, with their numbers written into the given array."""
        words: dict[str, int] = {}
        codes = [np.empty(0, np.intp)]
        for part in parts:
            if part.words:
                positions = [words.setdefault(word, len(words)) for word in part.words]
                codes.append(np.array(positions)[part.codes])
        np.concatenate([part.numbers for part in parts], out=numbers)
        return cls(numbers, np.concatenate(codes), list(words), any(p.rounded for p in parts))

    @property
    def word_rows(self) -> Indices:
        return np.flatnonzero(np.isnan(self.numbers))

    def where(self, test: Callable[[str], bool]) -> Array:
        """A mask of the rows whose cell is a word that passes the test."""
        mask = np.zeros(len(self.numbers), bool)
        passes = np.array([test(word) for word in self.words], bool)
        if passes.any():
            mask[self.word_rows] = passes[self.codes]
        return mask

    def word_at(self, row: int) -> str:
        return self.words[self.codes[np.count_nonzero(np.isnan(self.numbers[:row]))]]


class Grid(NamedTuple):
    header: list[str] | None  # "" for a column without a name
    columns: list[Column]
    lines: Array
    typed: Callable[[int], Sequence[str]]  # a row's cells as the file has them
    notation: Notation
    notes: list[str]
    unit: str = "line"  # what `lines` count
    saved_indices: tuple[int, ...] = ()  # columns that the file itself calls an index
    numbers: Floats | None = None  # all the columns' numbers, if they are views of one matrix

    def text(self, row: int, column: int) -> str:
        return tidy(self.typed(row)[column])


def tidy(text: str) -> str:
    """Drop padding, and spell each accented letter one way."""
    text = text.strip().strip("\0\ufeff\u200b").strip()
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def shown(text: str) -> str:
    """A cell or name for a message: quoted, short and inert."""
    return repr(text if len(text) <= 40 else text[:37] + "...")


def command(flag: str, value: str) -> str:
    """A flag and its value, ready to paste."""
    return f"{flag} {shlex.quote(printable(value[:60]))}"
