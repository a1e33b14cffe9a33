"""A table of texts, and the numbers among them."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from separability._budget import Budget
from separability._data.cells import steps
from separability._data.files.numerals import PADDING, Notation, tidy, unit_of
from separability._numeric.arrays import Array, Floats, Indices

_CAST_AT_ONCE = 2**16  # cells; short columns go together, as each call of Arrow has its price
_SURE_DIGITS = 15  # so many survive a normal float


class Words(NamedTuple):
    """The cells of one column that are no numbers. An empty cell is the word ""."""

    rows: Indices
    codes: Array  # for each of those rows, its position in `texts`
    texts: list[str]
    units: dict[str, int]  # of the numbers that have one, each with its first row
    bare: int  # how many numbers but 0 have none

    def where(self, test: Callable[[str], bool], size: int) -> Array:
        """A mask of the rows whose cell is a word that passes the test."""
        mask = np.zeros(size, bool)
        mask[self.rows] = np.array([test(text) for text in self.texts], bool)[self.codes]
        return mask


class Grid:
    """Arrow casts the plain numbers at once. Other texts are read when their column is wanted."""

    def __init__(self, columns: list[Any], notation: Notation, budget: Budget) -> None:
        self.columns, self.notation, self.budget = columns, notation, budget
        self.size = len(columns[0])
        self.numbers = np.empty((len(columns), self.size))  # a row for each column; NaN for a word
        self.is_plain = np.empty(len(columns), bool)  # it has only plain numbers
        self.is_huge = np.empty(len(columns), bool)  # a float may lack the units of a number
        self._words: dict[int, Words] = {}
        step = max(1, _CAST_AT_ONCE // self.size)
        groups = [slice(start, start + step) for start in range(0, len(columns), step)]
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            list(pool.map(self._cast, groups))

    def text(self, row: int, j: int) -> str:
        return tidy(self.columns[j][int(row)].as_py())

    def is_long(self, j: int) -> bool:
        """Whether the floats of a column, once its words are read, may lack some of its digits."""
        sizes = np.abs(self.numbers[j])
        return bool(_lengths(self.columns[j]).max() > _SURE_DIGITS or sizes[sizes < 1e-300].any())

    def words(self, j: int) -> Words:
        """Read the texts that Arrow could not, each once, and fill in their numbers."""
        if j not in self._words:
            self._words[j] = self._read_rest(j)
        return self._words[j]

    def _cast(self, group: slice) -> None:
        self.budget.check()
        texts = pa.chunked_array([c for column in self.columns[group] for c in column.chunks])
        texts = texts if len(texts) == self.size else pa.chunked_array([texts.combine_chunks()])
        numbers = self.numbers[group].reshape(-1)
        _cast_plain(texts, numbers, self.notation)
        sizes = np.abs(numbers)
        largest = sizes.reshape(-1, self.size).max(axis=1)
        self.is_plain[group], self.is_huge[group] = np.isfinite(largest), largest >= 2**53
        if self.is_plain[group].all() and sizes.min() >= 1e-300:
            return
        numbers[np.isinf(sizes)] = np.nan
        tiny = np.flatnonzero((sizes < 1e-300) & (_lengths(texts) > 5))  # may have underflowed
        if len(tiny):
            numbers[tiny[matching(take_rows(texts, tiny), "[1-9]")]] = np.nan
        self.is_plain[group] = ~np.isnan(self.numbers[group]).any(axis=1)

    def _read_rest(self, j: int) -> Words:
        numbers = self.numbers[j]
        rest = np.flatnonzero(np.isnan(numbers))
        if not len(rest):
            return Words(rest, rest, [], {}, 0)
        codes, texts = distinct(take_rows(self.columns[j], rest))
        values = np.empty(len(texts))
        for span in steps(len(texts), self.budget, 8):
            values[span] = [self.notation.nearest(text) for text in texts[span]]
        numbers[rest] = values[codes]
        self.is_huge[j] = (np.abs(numbers) >= 2**53).any()
        words: dict[str, int] = {}
        places, units = np.full(len(texts), -1), [""] * len(texts)
        for k, (text, value) in enumerate(zip(texts, values.tolist(), strict=True)):
            if math.isnan(value):
                places[k] = words.setdefault(text, len(words))
            else:
                units[k] = unit_of(text)
        first = {
            u: int(rest[np.argmax(codes == units.index(u))]) for u in dict.fromkeys(units) if u
        }
        is_bare = np.abs(numbers) > 0
        is_bare[rest[np.array(list(map(bool, units)))[codes]]] = False
        is_word = places[codes] >= 0
        return Words(rest[is_word], places[codes[is_word]], list(words), first, int(is_bare.sum()))


class Digits:
    """A column's numbers as they are written. A proof reads its few rows from the text again."""

    def __init__(self, texts: Any, notation: Notation, rows: Indices) -> None:
        self.texts, self.notation, self.rows = texts, notation, rows

    def __getitem__(self, rows: Any) -> "Digits":
        return Digits(self.texts, self.notation, self.rows[rows])

    def __iter__(self) -> Iterator[Decimal | None]:
        for row in self.rows.tolist():
            text = tidy(self.texts[row].as_py())
            yield None if self.notation.spell(text) is None else self.notation.exact(text)


def _cast_plain(texts: Any, numbers: Floats, notation: Notation) -> None:
    if notation.mark == ".":
        with suppress(pa.ArrowInvalid):
            texts[:64].cast(pa.float64())  # a column of words fails here, and cheaply
            numbers[:] = _as_numpy(texts.cast(pa.float64()))
            return
    numbers[:] = np.nan
    texts = pc.ascii_trim_whitespace(texts)
    if len(plain := np.flatnonzero(matching(texts, f"^(?:{notation.plain_pattern})$"))):
        pointed = pc.replace_substring(take_rows(texts, plain), ",", ".")
        numbers[plain] = _as_numpy(pointed.cast(pa.float64()))


def matching(texts: Any, pattern: str) -> Array:
    """A mask of the texts in which the pattern is found."""
    return _as_numpy(pc.match_substring_regex(texts, pattern).cast(pa.uint8())).view(bool)


def as_int64(texts: Any) -> Array | None:
    try:
        return _as_numpy(texts.cast(pa.int64()))
    except pa.ArrowInvalid:
        return None


def distinct(texts: Any) -> tuple[Array, list[str]]:
    """Each row's position among the column's texts, and those texts."""
    coded = texts.dictionary_encode().combine_chunks()
    return np.from_dlpack(coded.indices), [tidy(text) for text in coded.dictionary.to_pylist()]


def _lengths(texts: Any) -> Array:
    return _as_numpy(pc.binary_length(texts))


def _as_numpy(column: Any) -> Array:
    """Arrow's own conversions, in both directions, would import pandas."""
    return np.from_dlpack(column.combine_chunks())


def take_rows(column: Any, rows: Indices) -> Any:
    """Some of the rows of an Arrow column, in rising order."""
    if not len(rows) or rows[-1] == len(rows) - 1:
        return column[: len(rows)]
    buffer = pa.py_buffer(rows.astype(np.int64))
    return column.take(pa.Array.from_buffers(pa.int64(), len(rows), [None, buffer]))


def blank_rows(columns: Sequence[Any]) -> Indices:
    """The rows whose texts are only padding."""
    blank = np.arange(len(columns[0]))
    for texts in columns:
        lengths = _lengths(pc.utf8_trim(take_rows(texts, blank), PADDING))
        if not len(blank := blank[lengths == 0]):
            break
    return blank


def text_column(texts: Sequence[str]) -> Any:
    return pa.chunked_array([texts], pa.string())
