"""What a number means: the one rule, for every question about data.

A column of whole or exact numbers stands for itself, and a typed one for its decimals. A computed
column stands for any numbers within the share δ of its entries. The values choose, and not the
array's type, so a cast to a wider type changes nothing. `checker.py` states the same rule again.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from separability._budget import Budget
from separability._numeric.arrays import UNIT_ROUNDOFF, Array, Floats

DOUBLE, SINGLE = 2.0**-50, 2.0**-21  # 4 ε: a few roundings, in the course of a computation
HALF, BRAIN = 2.0**-11, 2.0**-8  # ε/2 of float16 and bfloat16: wider numbers, rounded once

# The most digits of a typed number. The narrower the type that holds a whole column, the fewer
# digits its computed numbers need. R and spreadsheets write computed numbers with 15.
_TYPED_IN_HALF, _TYPED_IN_SINGLE, _TYPED_IN_DOUBLE = 6, 9, 14
_KEPT_BY_SINGLE = 6  # digits that come back from a float32
_FIRST_DIGITS_AS_EVIDENCE = 4
_POWERS = np.array([float(10**power) for power in range(23)])  # all that float64 holds exactly

Test: TypeAlias = Callable[[Floats], Array]


class Numbers(Protocol):
    @property
    def shape(self) -> tuple[int, int]: ...

    def passing(self, test: Test, among: Array, budget: Budget) -> Array:
        """A mask of the columns `among` in which every float passes the test."""


class Meanings(NamedTuple):
    """What each column stands for."""

    deltas: Floats
    typed: Array  # a mask of those that stand for their decimals
    narrow: Array  # typed, and then held in float32, so that 0.1 reads 0.10000000149

    @property
    def relative_error(self) -> float:
        """How far a float may be from its decimal."""
        if not np.count_nonzero(self.typed):
            return 0.0
        return 2.0**-24 if np.count_nonzero(self.narrow) else UNIT_ROUNDOFF


class Rule:
    """The meanings of some columns of floats, each worked out when it is first needed."""

    def __init__(self, numbers: Numbers, itemsize: int, heads: Sequence[list[float]] = ()) -> None:
        """`heads` may list the first entries of every column, which often settle them all."""
        self._numbers, self._is_single = numbers, itemsize <= 4
        self._bounds: Meanings | None = None
        self._settled: Meanings | None = None
        self._double: Array = np.zeros(numbers.shape[1], bool)
        if heads and all(any(map(_needs_double, head)) for head in heads):
            self._settled = Meanings(self._double + DOUBLE, self._double, self._double)

    @property
    def is_settled(self) -> bool:
        return self._settled is not None

    def meanings(self, budget: Budget, roughly: bool = False) -> Meanings:
        """`roughly` spares a look at the digits of float64 columns: it takes each to be typed
        and also to have the widest δ that it could, which covers whatever it turns out to be."""
        if self._settled is not None:
            return self._settled
        passing = partial(self._numbers.passing, budget=budget)
        with np.errstate(all="ignore"):
            self._bounds = self._bounds or self._by_type(passing)
            if not roughly:
                self._settled = self._by_digits(self._bounds, passing)
        return self._settled or self._bounds

    def _by_type(self, passing: Callable[..., Array]) -> Meanings:
        everything = np.ones(self._numbers.shape[1], bool)
        fractional = ~passing(_is_whole, everything)
        single = fractional if self._is_single else passing(_fits_single, fractional)
        self._double = fractional & ~single
        deltas = SINGLE * fractional
        if not single.any():
            return Meanings(deltas, self._double, single)
        brain = passing(_fits_brain, single)
        half = brain | passing(_fits_half, single & ~brain)
        typed = passing(partial(_is_short, digits=_TYPED_IN_HALF), half)
        typed |= passing(partial(_is_short, digits=_TYPED_IN_SINGLE), single & ~half)
        narrow = passing(_was_short, single & ~half & ~typed)
        deltas[half], deltas[brain], deltas[typed | narrow] = HALF, BRAIN, 0
        return Meanings(deltas, typed | narrow | self._double, narrow)

    def _by_digits(self, bounds: Meanings, passing: Callable[..., Array]) -> Meanings:
        double, deltas = self._double, bounds.deltas.copy()
        short = passing(partial(_is_short, digits=7), double)  # which spares most a second pass
        longer = passing(partial(_is_short, digits=_TYPED_IN_DOUBLE), double & ~short)
        written = _written_from_single(longer, passing) if longer.any() else longer
        typed = short | longer & ~written
        deltas[double], deltas[typed], deltas[written] = DOUBLE, 0, SINGLE
        return Meanings(deltas, bounds.typed & ~double | typed, bounds.narrow)


def _written_from_single(among: Array, passing: Callable[..., Array]) -> Array:
    """The columns that are float32s written as text, as embeddings in a CSV file are.

    Each entry is then the shortest decimal of a float32. A typed number of 8 digits or more is
    seldom that, unless it begins with 1, so such numbers with several first digits are evidence.
    """
    among, seen = passing(_spells_a_single, among), np.zeros(len(among), int)
    for digit in range(1, 10):
        sought = among & (seen < _FIRST_DIGITS_AS_EVIDENCE)
        seen += sought & ~passing(partial(_is_short_or_begins_otherwise, digit=digit), sought)
    return seen >= _FIRST_DIGITS_AS_EVIDENCE


def as_typed(values: Floats) -> Floats:
    """Entries of a `narrow` column as the floats nearest to their decimals."""
    return np.where(_is_exactly_whole(values), values, _rounded(values, _KEPT_BY_SINGLE))


def _needs_double(value: float) -> bool:
    """Whether this one entry shows that its column was computed in float64."""
    is_long = float(f"{value:.{_TYPED_IN_DOUBLE}g}") != value
    return is_long and bool(value % 1 and math.frexp(value)[0] * 2**24 % 1)


def _is_whole(values: Floats) -> Array:
    return values == np.rint(values)


def _is_exactly_whole(values: Floats) -> Array:
    return _is_whole(values) & (np.abs(values) <= 2**53)


def _fits_single(values: Floats) -> Array:
    return values == values.astype(np.float32)


def _fits_half(values: Floats) -> Array:
    return values == values.astype(np.float16)


def _fits_brain(singles: Floats) -> Array:
    """A bfloat16 is the upper half of a float32."""
    return singles.astype(np.float32).view(np.uint32) & 0xFFFF == 0


def _is_short(values: Floats, digits: int) -> Array:
    """Whole, or of at most so many digits. Nobody types a subnormal number."""
    # Most typed numbers have no more places than the largest leaves room for, which is quick.
    room = digits - np.log10(np.abs(values).max(initial=1))
    power = _POWERS[int(np.clip(np.ceil(room) - 1, 0, digits))]
    short = (np.rint(values * power) / power == values) & (room > 0)
    rest = values[~short]
    is_typed = (_rounded(rest, digits) == rest) & (np.abs(rest) >= 2.0**-1022)
    short[~short] = is_typed | _is_exactly_whole(rest)
    return short


def _was_short(singles: Floats) -> Array:
    is_normal = (np.abs(singles) >= 2.0**-126) | (singles == 0)
    return is_normal & (as_typed(singles).astype(np.float32) == singles)


def _spells_a_single(values: Floats) -> Array:
    singles = values.astype(np.float32)
    shortest = singles.astype(np.float64)
    for digits in (9, 8, 7, 6):
        decimals = _rounded(singles.astype(np.float64), digits)
        np.copyto(shortest, decimals, where=decimals.astype(np.float32) == singles)
    return (shortest == values) | _is_exactly_whole(values)


def _is_short_or_begins_otherwise(values: Floats, digit: int) -> Array:
    first = np.floor(np.abs(values) / 10 ** np.floor(np.log10(np.abs(values))))
    return _is_short(values, 7) | (first != digit)


@np.errstate(all="ignore")
def _rounded(values: Floats, digits: int) -> Floats:
    """To so many significant digits. A quotient of two exact floats is correctly rounded."""
    places = digits - 1 - np.floor(np.log10(np.abs(values)))
    is_extreme = (values != 0) & ~((places >= 0) & (places <= 22))
    powers = _POWERS[np.where(is_extreme | (values == 0), 0, places).astype(np.intp)]
    rounded = np.rint(values * powers) / powers
    rounded[is_extreme] = [float(f"{value:.{digits}g}") for value in values[is_extreme].tolist()]
    return rounded
