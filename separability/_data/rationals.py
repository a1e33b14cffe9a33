"""Stored numbers as the exact rationals that they stand for."""

import math
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from separability._data.decimals import UNITS, shortest_decimal, shortest_decimals
from separability._numeric.arrays import Array

_FEW = 40  # entries, which are converted sooner one at a time


class Rationals(NamedTuple):
    """A matrix of Python integers, with one positive denominator for each column."""

    numerators: Array
    denominators: Array


def ratio(value: Any, decimal: bool) -> tuple[int, int]:
    """Numerator and denominator. With `decimal`, a float stands for its shortest decimal."""
    if decimal and isinstance(value, float | np.floating):
        value = shortest_decimal(value)
    if isinstance(value, float | np.floating | Fraction | Decimal):
        numerator, denominator = value.as_integer_ratio()
        return int(numerator), int(denominator)  # a fraction may hold numpy integers, which wrap
    return int(value), 1


def rationals(values: Array, decimal: bool = False) -> Rationals:
    """Convert a two-dimensional array of any real dtype, with no rounding."""
    kind = values.dtype.kind
    if kind == "f" and _are_small_integers(values):
        values, kind = values.astype(np.int64), "i"
    if kind in "biu":
        whole = values.astype(np.uint8) if kind == "b" else values
        return Rationals(whole.astype(object), np.ones(values.shape[1], dtype=object))
    if kind == "f" and values.itemsize <= 8 and not decimal:
        return _binary_fractions(values.astype(np.float64))
    if decimal and values.dtype in UNITS and values.size > _FEW:
        return _decimal_fractions(values)
    pairs = np.array([ratio(value, decimal) for value in values.flat], dtype=object)
    tops, bottoms = np.moveaxis(pairs.reshape(*values.shape, 2), 2, 0)
    denominators = np.array([math.lcm(*column) for column in bottoms.T], dtype=object)
    return Rationals(tops * (denominators // bottoms), denominators)


def _are_small_integers(values: Array) -> bool:
    """Whole numbers with no gaps between them, whose binary and decimal readings agree."""
    limit = 2.0 ** min(np.finfo(values.dtype).nmant, 62)
    return bool((np.abs(values) <= limit).all() and (values == np.rint(values)).all())


def _decimal_fractions(values: Array) -> Rationals:
    """Over the least power of ten that each column needs."""
    digits, places = shortest_decimals(values.ravel())
    for zeros in (16, 8, 4, 2, 1):
        is_round = digits % 10**zeros == 0
        digits[is_round] //= 10**zeros
        places[is_round] -= zeros
    digits, places = digits.reshape(values.shape), places.reshape(values.shape)
    most = places.max(axis=0, initial=0)
    powers = np.array([10**k for k in range(most.max() - places.min(initial=0) + 1)], object)
    return Rationals(digits.astype(object) * powers[most - places], powers[most])


def _binary_fractions(values: Array) -> Rationals:
    fractions, powers = np.frexp(values)
    digits = np.ldexp(fractions, 53).astype(np.int64)
    trailing_zeros = np.bitwise_count((digits & -digits) - 1).astype(np.int64)
    digits >>= trailing_zeros
    powers = np.where(digits == 0, 0, powers - 53 + trailing_zeros)
    lowest = powers.min(axis=0, initial=0)
    numerators = digits.astype(object) << (powers - lowest).astype(object)
    return Rationals(numerators, 1 << (-lowest).astype(object))
