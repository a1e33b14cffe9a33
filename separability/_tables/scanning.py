"""Questions about a large text that numpy answers without splitting it into cells."""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from separability._problem.arrays import Array, Indices

_PIECE_BYTES = 2**18  # a piece and its masks stay in the cache

Text: TypeAlias = bytes | memoryview


class Lines(NamedTuple):
    edges: Indices  # where each starts, and where the last ends
    filled: Indices  # those that are not blank


def find_lines(text: Text, has_returns: bool) -> Lines | None:
    """None if any line ends in a bare CR."""
    breaks = _positions(text, "\n")
    unended = [] if text[-1:] == b"\n" else [[len(text)]]
    edges = np.concatenate([[0], breaks + 1, *unended])
    lengths = np.diff(edges)
    lengths[: len(breaks)] -= 1
    if has_returns:
        returns = _positions(text, "\r")
        paired = np.frombuffer(text, np.uint8)[np.maximum(breaks - 1, 0)] == ord("\r")
        if np.count_nonzero(paired) != len(returns):
            return None
        lengths[: len(breaks)] -= paired
    return Lines(edges, np.flatnonzero(lengths))


def has_long_number(text: Text, mark: str = ".") -> bool:
    """Whether 16 digits or marks stand in a row. A float keeps fewer."""
    for _, piece in _pieces(text, overlap=15):
        run = _is_digit(piece) | (piece == ord(mark))
        for length in (1, 2, 4, 8):
            run = run[:-length] & run[length:]
        if run.any():
            return True
    return False


def has_tiny_exponent(text: Text) -> bool:
    """Whether an exponent has a minus and three digits, other than a padded one like e-005."""
    for _, piece in _pieces(text, overlap=5):
        marks = np.flatnonzero((piece[1:-3] == ord("-")) & ((piece[:-4] | 0x20) == ord("e")))
        marks = marks[(marks < _PIECE_BYTES) & _is_digit(piece[marks + 4])]
        has_fourth = _is_digit(piece.take(marks + 5, mode="clip"))
        if ((piece[marks + 2] != ord("0")) | has_fourth).any():
            return True
    return False


def _positions(text: Text, character: str) -> Indices:
    found = [start + np.flatnonzero(piece == ord(character)) for start, piece in _pieces(text)]
    return np.concatenate(found)


def _pieces(text: Text, overlap: int = 0) -> Iterator[tuple[int, Array]]:
    codes = np.frombuffer(text, np.uint8)
    for start in range(0, len(codes), _PIECE_BYTES):
        yield start, codes[start : start + _PIECE_BYTES + overlap]


def _is_digit(codes: Array) -> Array:
    return codes - ord("0") < 10  # a smaller code wraps around
