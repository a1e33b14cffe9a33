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
from functools import cache
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np

from separability._cli.tables.grid import Column
from separability._cli.tables.layout import Layout
from separability._cli.tables.loading import Content
from separability._cli.tables.numerals import USUAL_MISSING, Notation
from separability._cli.tables.scanning import find_lines, has_long_number, has_tiny_exponent
from separability._problem.arrays import Indices

SMALL_FILE_BYTES = 2**20  # read sooner than pandas is imported
BLOCK_BYTES = 2**24
THREADS = min(os.cpu_count() or 1, 8)
_NO_MARK = "\1"  # with no decimal mark known, only whole numbers are certain
_LINE_END = re.compile(rb"\r\n?|\n|\Z")


class Part(NamedTuple):
    """The rows in a stretch of the file."""

    columns: list[Column]
    starts: Indices
    lines: Indices  # from this module, counted from 0 at the block's first line
    line_count: int


def parse_blocks(
    data: Content, start: int, delimiter: str, layout: Layout, notation: Notation
) -> Iterator[tuple[int, int, Part | None]]:
    """Cut the data at line ends; give each block's start, end and, unless declined, rows."""
    if len(data) <= SMALL_FILE_BYTES or not delimiter.isascii():
        yield start, len(data), None
        return
    size = min(BLOCK_BYTES, len(data) // THREADS + 1)
    starts, ends = [], [start]
    while ends[-1] < len(data):
        starts.append(ends[-1])
        ends.append(next(_LINE_END.finditer(data, ends[-1] + size)).end())
    parser = _Parser(data, delimiter, layout, notation)
    pool = ThreadPoolExecutor(THREADS)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Columns .* have mixed types")  # those are read again
            yield from zip(starts, ends[1:], pool.map(parser.parse, starts, ends[1:]), strict=True)
    finally:
        pool.shutdown(cancel_futures=True)


class _Parser:
    def __init__(self, data: Content, delimiter: str, layout: Layout, notation: Notation) -> None:
        import pandas as pd

        self.read_csv = pd.read_csv
        self.data, self.delimiter, self.layout, self.notation = data, delimiter, layout, notation
        numeric = [j for j, is_numeric in enumerate(layout.numeric) if is_numeric]
        self.options: dict[str, Any] = {
            "sep": delimiter,
            "header": None,
            "engine": "c",
            "decimal": notation.mark or _NO_MARK,
            # Not "category", under which pandas turns texts such as 01 and TRUE into values.
            "dtype": dict.fromkeys(set(range(layout.length)).difference(numeric), object),
            "keep_default_na": False,
            "na_values": {j: ["", *USUAL_MISSING] for j in numeric},
        }
        if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1):  # since then, the only way
            self.options["float_precision"] = "round_trip"

    def parse(self, start: int, end: int) -> Part | None:
        block = self.data[start:end]
        found = find_lines(block)
        if found is None or b"\0" in block or _NO_MARK.encode() in block:
            return None
        edges, lines = found
        try:
            # Skipping spaces slows the parser, so ask only where there are any.
            frame = self.read_csv(BytesIO(block), skipinitialspace=b" " in block, **self.options)
            # With as many rows as lines, no cell holds a line break.
            if len(frame) != len(lines) or not frame.shape[1] - self.layout.width >= 0:
                return None
            columns = self._columns(frame, block, edges[lines], edges[lines + 1])
        except (ValueError, IndexError, OverflowError, csv.Error):
            return None
        if not self._is_regular(columns, block):
            return None
        return Part(columns[: self.layout.width], start + edges[lines], lines, len(edges) - 1)

    def _columns(self, frame: Any, block: bytes, starts: Indices, ends: Indices) -> list[Column]:
        records: dict[int, list[str]] = {}

        def cells(row: int) -> list[str]:
            if row not in records:
                line = block[starts[row] : ends[row]].decode()
                records[row] = next(
                    csv.reader([line], delimiter=self.delimiter, skipinitialspace=True)
                )
            return records[row]

        is_long = has_long_number(block, self.notation.mark or ".")
        may_underflow = cache(lambda: has_tiny_exponent(block) or (is_long and b"0" * 200 in block))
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

    def _is_regular(self, columns: list[Column], block: bytes) -> bool:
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
        if b'"' in block:
            block = re.sub(rb'"[^"\n]*"', b"", block)
        return block.count(self.delimiter.encode()) == len(empty) * (len(columns) - 1)
