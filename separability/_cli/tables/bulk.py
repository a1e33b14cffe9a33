"""The bulk of a large text file, through pandas' C parser.

This only saves time. It declines any block that it might read otherwise than the csv module and
`Notation` would, so every fault in a file is found and described in one place.
"""

import csv
import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np

from separability._cli.tables.grid import Column
from separability._cli.tables.layout import Layout
from separability._cli.tables.numerals import USUAL_MISSING, Notation
from separability._problem.arrays import Array, Indices

SMALL_FILE_BYTES = 2**20  # read sooner than pandas is imported
BLOCK_BYTES = 2**22
_BLOCK_BYTES_PER_COLUMN = 2**12  # pandas spends time on each column of each block
_MOST_THREADS = 8
_LINE_END = re.compile(rb"\r\n?|\n|\Z")


class Part(NamedTuple):
    """The rows in a stretch of the file."""

    columns: list[Column]
    starts: Indices
    lines: Indices  # from this module, counted from 0 at the block's first line
    line_count: int


def parse_blocks(
    data: bytes, start: int, delimiter: str, layout: Layout, notation: Notation
) -> Iterator[tuple[int, int, Part | None]]:
    """Cut the data at line ends; give each block's start, end and, unless declined, rows."""
    if len(data) <= SMALL_FILE_BYTES:
        yield start, len(data), None
        return
    size = max(BLOCK_BYTES, _BLOCK_BYTES_PER_COLUMN * layout.width)
    starts, ends = [], [start]
    while ends[-1] < len(data):
        starts.append(ends[-1])
        ends.append(next(_LINE_END.finditer(data, ends[-1] + size)).end())
    parser = _Parser(data, delimiter, layout, notation)
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))
    try:
        yield from zip(starts, ends[1:], pool.map(parser.parse, starts, ends[1:]), strict=True)
    finally:
        pool.shutdown(cancel_futures=True)


class _Parser:
    def __init__(self, data: bytes, delimiter: str, layout: Layout, notation: Notation) -> None:
        import pandas as pd

        self.read_csv = pd.read_csv
        self.data, self.delimiter, self.layout, self.notation = data, delimiter, layout, notation
        numeric = [j for j, is_numeric in enumerate(layout.numeric) if is_numeric]
        self.options: dict[str, Any] = {
            "sep": delimiter,
            "header": None,
            "engine": "c",
            "low_memory": False,
            "skipinitialspace": True,
            "decimal": notation.mark or "\0",  # with no mark known, only whole numbers are sure
            "dtype": dict.fromkeys(set(range(layout.length)).difference(numeric), "category"),
            "keep_default_na": False,
            "na_values": {j: ["", *USUAL_MISSING] for j in numeric},
        }
        if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1):  # since then, the only way
            self.options["float_precision"] = "round_trip"

    def parse(self, start: int, end: int) -> Part | None:
        block = self.data[start:end]
        found = _find_lines(block)
        if found is None or b"\0" in block or not self.delimiter.isascii():
            return None
        edges, lines = found
        try:
            frame = self.read_csv(BytesIO(block), **self.options)
            # With as many rows as lines, no cell holds a line break.
            if len(frame) != len(lines) or not frame.shape[1] - self.layout.width >= 0:
                return None
            columns = self._columns(frame, block, edges[lines], edges[lines + 1])
        except (ValueError, IndexError, OverflowError, csv.Error):
            return None
        if frame.shape[1] > self.layout.length or not self._is_regular(columns, block):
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
        is_tiny: bool | None = None
        columns = []
        for j, series in frame.items():
            if series.dtype == "category":
                values = series.array
                columns.append(
                    Column.of_codes(values.codes, list(values.categories), self.notation)
                )
                continue
            is_read = series.dtype.kind in "iuf"
            numbers = series.to_numpy(np.float64) if is_read else np.full(len(series), np.nan)
            sizes = np.abs(numbers)
            unsure = ~np.isfinite(sizes)
            if series.dtype.kind == "f" and (sizes < 1e-300).any():
                is_tiny = has_tiny_number(block) if is_tiny is None else is_tiny
                if is_tiny:
                    unsure |= sizes < 1e-300
            rounded = is_long and (series.dtype.kind == "f" or bool(sizes.max() >= 2**53))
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


def _find_lines(block: bytes) -> tuple[Indices, Indices] | None:
    """The edges of the lines, and which lines are not blank. None if any ends in a bare CR."""
    codes = np.frombuffer(block, np.uint8)
    breaks = np.flatnonzero(codes == ord("\n"))
    edges = np.concatenate([[0], breaks + 1, [len(block)][: not block.endswith(b"\n")]]).astype(
        np.intp
    )
    lengths = np.diff(edges)
    lengths[: len(breaks)] -= 1
    if b"\r" in block:
        paired = codes[np.maximum(breaks - 1, 0)] == ord("\r")
        if np.count_nonzero(paired) != np.count_nonzero(codes == ord("\r")):
            return None
        lengths[: len(breaks)] -= paired
    return edges, np.flatnonzero(lengths)


def has_long_number(text: bytes, mark: str = ".") -> bool:
    """Whether 16 digits or marks stand in a row. Fewer are kept by a float."""
    codes = np.frombuffer(text, np.uint8)
    for start in range(0, len(codes), 2**17):  # in pieces that stay in the cache
        piece = codes[start : start + 2**17 + 15]
        run: Array = (piece - ord("0") < 10) | (piece == ord(mark))
        for length in (1, 2, 4, 8):
            run = run[:-length] & run[length:]
        if run.any():
            return True
    return False


def has_tiny_number(text: bytes) -> bool:
    """Whether a number could be under 1e-300, which takes 200 zeros or an exponent under -99."""
    codes = np.frombuffer(text + b"\n" * 5, np.uint8)
    marks = np.flatnonzero((codes | 0x20) == ord("e"))
    marks = marks[codes[marks + 1] == ord("-")]
    marks = marks[codes[marks + 4] - ord("0") < 10]
    padded = (codes[marks + 2] == ord("0")) & (codes[marks + 5] - ord("0") >= 10)  # as in e-005
    return not padded.all() or b"0" * 200 in text
