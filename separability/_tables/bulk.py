"""The bulk of a large text file, through pandas' C parser.

This only saves time. It declines any block that it might read otherwise than the csv module and
`Notation` would, so every fault in a file is found and described in one place.
"""

import csv
import os
import re
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from io import BytesIO
from itertools import accumulate, pairwise, repeat
from typing import Any, NamedTuple

import numpy as np

from separability._problem.arrays import Indices
from separability._tables.grid import Column
from separability._tables.layout import Layout
from separability._tables.loading import Content, Mapped
from separability._tables.numerals import USUAL_MISSING, Notation
from separability._tables.reading import require_shape
from separability._tables.scanning import find_lines, has_long_number, has_tiny_exponent

SMALL_FILE_BYTES = 2**20  # read sooner than pandas is imported
BLOCK_BYTES = 2**24
THREADS = min(os.cpu_count() or 1, 8)
_NO_MARK = "\1"  # with no decimal mark known, only whole numbers are certain
_PARSER_ERRORS = ValueError, IndexError, OverflowError, csv.Error
_LINE_END = re.compile(rb"\r\n?|\n|\Z")


class Part(NamedTuple):
    """The rows in a stretch of the file."""

    columns: list[Column]
    starts: Indices
    lines: Indices  # from this module, counted from 0 at the block's first line
    line_count: int


class _Block:
    """Whole lines of the file, not copied."""

    def __init__(self, data: Content, start: int, end: int) -> None:
        self.data, self.start, self.end = data, start, end
        self.text = memoryview(data)[start:end]
        is_plain = not (self.has(b"\0") or self.has(_NO_MARK.encode()))
        self.lines = find_lines(self.text, self.has(b"\r")) if is_plain else None
        self.rows = 0 if self.lines is None else len(self.lines.filled)

    def has(self, wanted: bytes) -> bool:
        return self.data.find(wanted, self.start, self.end) >= 0


def parse_blocks(
    data: Content, delimiter: str, layout: Layout, notation: Notation
) -> Iterator[tuple[int, int, Part | None]]:
    """Cut the data at line ends; give each block's start, end and, unless declined, rows."""
    first = layout.body[0]
    if len(data) <= SMALL_FILE_BYTES or not delimiter.isascii():
        yield first.start, len(data), None
        return
    size = min(BLOCK_BYTES, len(data) // THREADS + 1)
    edges = [first.start]
    while edges[-1] < len(data):
        edges.append(next(_LINE_END.finditer(data, edges[-1] + size)).end())
    parser = _Parser(delimiter, layout, notation)
    # Before 3.1, correct rounding takes the GIL for every number, and threads only fight over it.
    pool = ThreadPoolExecutor(THREADS if parser.is_recent else 1)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Columns .* have mixed types")  # those are read again
            blocks = list(pool.map(partial(_Block, data), edges, edges[1:]))
            require_shape(sum(block.rows for block in blocks), layout.width)
            frames = parser.read_at_once(data, first.line - 1, blocks) or repeat(None)
            yield from zip(edges, edges[1:], pool.map(parser.parse, blocks, frames), strict=False)
    finally:
        pool.shutdown(cancel_futures=True)


class _Parser:
    def __init__(self, delimiter: str, layout: Layout, notation: Notation) -> None:
        import pandas as pd

        self.delimiter, self.layout, self.notation = delimiter, layout, notation
        self.numeric = [j for j, is_numeric in enumerate(layout.numeric) if is_numeric]
        # Since 3.1 pandas always rounds correctly, and has threads of its own for a path.
        self.is_recent = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
        options: dict[str, Any] = {} if self.is_recent else {"float_precision": "round_trip"}
        self.read_csv = partial(
            pd.read_csv,
            sep=delimiter,
            header=None,
            engine="c",
            compression=None,
            decimal=notation.mark or _NO_MARK,
            # Not "category", under which pandas turns texts such as 01 and TRUE into values.
            dtype=dict.fromkeys(set(range(layout.length)).difference(self.numeric), object),
            keep_default_na=False,
            na_values={j: ["", *USUAL_MISSING] for j in self.numeric},
            **options,
        )

    def read_at_once(self, data: Content, skipped: int, blocks: list[_Block]) -> list[Any] | None:
        """Each block's frame from one call, which is a third quicker, if the file is clean."""
        if not (self.is_recent and isinstance(data, Mapped) and all(b.lines for b in blocks)):
            return None
        has_spaces = any(block.has(b" ") for block in blocks)
        try:
            frame = self.read_csv(data.path, skiprows=skipped, skipinitialspace=has_spaces)
            is_clean = all(frame[j].dtype.kind in "iuf" for j in self.numeric)
        except (OSError, KeyError, *_PARSER_ERRORS):
            return None
        edges = [0, *accumulate(block.rows for block in blocks)]
        if not is_clean or len(frame) != edges[-1]:
            return None
        return [frame.iloc[start:end] for start, end in pairwise(edges)]

    def parse(self, block: _Block, frame: Any) -> Part | None:
        if block.lines is None or not block.rows:
            return None
        edges, lines = block.lines
        try:
            if frame is None:  # skipping spaces slows the parser, so ask only where there are any
                frame = self.read_csv(BytesIO(block.text), skipinitialspace=block.has(b" "))
            fits = self.layout.width <= frame.shape[1] <= self.layout.length
            # With as many rows as lines, no cell holds a line break.
            if len(frame) != len(lines) or not fits:
                return None
            columns = self._columns(frame, block, edges[lines], edges[lines + 1])
        except _PARSER_ERRORS:
            return None
        if not self._is_regular(columns, block):
            return None
        return Part(columns[: self.layout.width], block.start + edges[lines], lines, len(edges) - 1)

    def _columns(self, frame: Any, block: _Block, starts: Indices, ends: Indices) -> list[Column]:
        records: dict[int, list[str]] = {}

        def cells(row: int) -> list[str]:
            if row not in records:
                line = str(block.text[starts[row] : ends[row]], "utf-8")
                records[row] = next(
                    csv.reader([line], delimiter=self.delimiter, skipinitialspace=True)
                )
            return records[row]

        is_long = has_long_number(block.text, self.notation.mark or ".")
        may_underflow = cache(
            lambda: has_tiny_exponent(block.text) or (is_long and block.has(b"0" * 200))
        )
        columns = []
        for j, series in frame.items():
            kind = series.dtype.kind
            if j >= self.layout.width or not self.layout.numeric[j]:
                codes, texts = series.factorize()
                if codes.min() < 0:
                    raise ValueError("a row is short")
                columns.append(Column.of_codes(codes, texts.tolist(), self.notation))
                continue
            numbers = series.to_numpy(np.float64) if kind in "iuf" else np.full(len(series), np.nan)
            unsure = ~np.isfinite(numbers)
            if kind == "f" and (tiny := np.abs(numbers) < 1e-300).any() and may_underflow():
                unsure |= tiny
            rounded = is_long and (kind == "f" or bool(np.abs(numbers).max() >= 2**53))
            if not unsure.any():
                columns.append(Column.of_numbers(numbers, rounded))
                continue
            rows = np.flatnonzero(unsure)
            rest = Column.of_texts([cells(row)[j] for row in rows.tolist()], self.notation)
            numbers = numbers.copy()
            numbers[rows] = rest.numbers
            columns.append(Column(numbers, rest.codes, rest.words, rounded or rest.rounded))
        return columns

    def _is_regular(self, columns: list[Column], block: _Block) -> bool:
        """Whether no row is short or empty, and nothing stands beyond the last column."""
        for column in columns[self.layout.width :]:
            if not column.where(lambda word: not word).all():
                return False
        if "" not in columns[-1].words:  # which is what pandas pads a short row with
            return True
        empty = np.logical_and.reduce([column.where(lambda word: not word) for column in columns])
        if empty.any() or self.delimiter in (" ", self.notation.mark):
            return False
        # No row is too long, and a delimiter inside a cell is quoted.
        text = re.sub(rb'"[^"\n]*"', b"", block.text) if block.has(b'"') else bytes(block.text)
        return text.count(self.delimiter.encode()) == len(empty) * (len(columns) - 1)
