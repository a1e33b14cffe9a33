"""A file's cells, read but not yet interpreted."""

import math
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from separability._data.files.numerals import Notation
from separability._data.files.texts import PADDING, tidy
from separability._numeric.arrays import Array, Floats, Indices


class Cells(NamedTuple):
    """One column. Each cell is a number or a word, and an empty cell is the word ""."""

    stored: Any  # the file's own values, in Arrow
    numbers: Floats  # NaN where the cell is a word
    codes: Array  # for each of those cells in turn, its position in `words`
    words: list[str]
    rounded: bool  # some cell may differ from its float's shortest decimal

    def text(self, row: int) -> str:
        value = self.stored[int(row)].as_py()
        return "" if value is None else tidy(str(value))

    def where(self, test: Callable[[str], bool]) -> Array:
        """A mask of the rows whose cell is a word that passes the test."""
        mask = np.zeros(len(self.numbers), bool)
        passes = np.array([test(word) for word in self.words], bool)
        if passes.any():
            mask[np.isnan(self.numbers)] = passes[self.codes]
        return mask

    def distinct_texts(self) -> tuple[Array, list[str]]:
        """Each row's position among the column's texts, and those texts."""
        return _distinct(self.stored)


class DeclaredCategories(NamedTuple):
    """The categories that a file's own format gives a column."""

    levels: list[str]
    ordered: bool


class Grid(NamedTuple):
    header: list[str] | None  # "" for a column without a name
    columns: list[Cells]
    numbers: Floats  # the matrix of which the columns' numbers are views, so X need not copy them
    lines: Array
    notation: Notation
    notes: Sequence[str] = ()
    unit: str = "line"  # what `lines` count
    saved_indices: tuple[int, ...] = ()  # columns that the file itself calls an index
    declared: Mapping[int, DeclaredCategories] | None = None


def grid_of(
    header: list[str] | None, stored: list[Any], lines: Array, notation: Notation, **rest: Any
) -> Grid:
    """`stored` has an Arrow column of text, integers or float64 for each of the file's."""
    numbers = np.empty((len(stored), len(lines)))
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        columns = list(pool.map(_read_cells, stored, numbers, [notation] * len(stored)))
    return Grid(header, columns, numbers.T, lines, notation, **rest)


def _read_cells(stored: Any, numbers: Floats, notation: Notation) -> Cells:
    """Fill in `numbers`. Arrow casts the plain cells, and `notation` reads each other text once."""
    if pa.types.is_string(stored.type):
        _cast_plain(stored, numbers, notation)
        lengths = _as_numpy(pc.binary_length(stored))
        # 15 digits survive a normal float, and an underflow takes six characters.
        numbers[np.isinf(numbers) | ((np.abs(numbers) < 1e-300) & (lengths > 5))] = np.nan
        rounded = bool(((lengths > 15) & ~np.isnan(numbers)).any())
    else:
        numbers[:] = stored.to_numpy()
        numbers[np.isinf(numbers)] = np.nan
        rounded = pa.types.is_integer(stored.type) and bool((np.abs(numbers) >= 2**53).any())
    rest = np.flatnonzero(np.isnan(numbers))
    if not len(rest):
        return Cells(stored, numbers, rest, [], rounded)
    codes, texts = _distinct(take_rows(stored, rest))
    words: dict[str, int] = {}
    values, positions = [notation.nearest(text) for text in texts], []
    for text, number in zip(texts, values, strict=True):
        positions.append(words.setdefault(text, len(words)) if math.isnan(number) else -1)
        rounded = rounded or (positions[-1] < 0 and notation.is_rounded(text, number))
    numbers[rest], codes = np.array(values)[codes], np.array(positions)[codes]
    return Cells(stored, numbers, codes[codes >= 0], list(words), rounded)


def _cast_plain(texts: Any, numbers: Floats, notation: Notation) -> None:
    if notation.mark == ".":
        with suppress(pa.ArrowInvalid):
            texts[:64].cast(pa.float64())  # a column of words fails here, and cheaply
            numbers[:] = _as_numpy(texts.cast(pa.float64()))
            return
    numbers[:] = np.nan
    texts = pc.ascii_trim_whitespace(texts)
    is_plain = pc.match_substring_regex(texts, f"^(?:{notation.plain_pattern})$")
    if len(plain := texts.filter(is_plain)):
        values = pc.replace_substring(plain, ",", ".").cast(pa.float64())
        numbers[_as_numpy(is_plain.cast(pa.uint8())).view(bool)] = _as_numpy(values)


def _distinct(stored: Any) -> tuple[Array, list[str]]:
    coded = stored.dictionary_encode(null_encoding="encode").combine_chunks()
    texts = ["" if value is None else tidy(str(value)) for value in coded.dictionary.to_pylist()]
    return np.from_dlpack(coded.indices), texts


def _as_numpy(column: Any) -> Array:
    """Arrow's own conversions, in both directions, would import pandas."""
    return np.from_dlpack(column.combine_chunks())


def take_rows(column: Any, rows: Indices) -> Any:
    """Some of the rows of an Arrow column, in rising order."""
    if not len(rows) or rows[-1] == len(rows) - 1:
        return column[: len(rows)]
    buffer = pa.py_buffer(rows.astype(np.int64))
    return column.take(pa.Array.from_buffers(pa.int64(), len(rows), [None, buffer]))


def blank_rows(texts: Any, among: Indices) -> Indices:
    """Those of the rows whose text is only padding."""
    if not len(among):
        return among
    return among[_as_numpy(pc.binary_length(pc.utf8_trim(take_rows(texts, among), PADDING))) == 0]


def text_column(texts: Sequence[str]) -> Any:
    return pa.chunked_array([texts], pa.string())
