"""The shortest decimals of many floats at once."""

from decimal import Decimal
from fractions import Fraction
from functools import cache

import numpy as np

from separability._numeric.arrays import Array, Floats

_LOWEST, _HIGHEST = -250, 250  # powers of ten; no part of a product then leaves float64's range
_DOUBT = 1e-6  # of a unit in a type's last digit, which is known to 1e-12
# Units in the last place, out of 17 digits: from as many as any decimal keeps, to enough for all.
UNITS = {np.dtype(np.float64): (100, 10, 1), np.dtype(np.float32): (10**11, 10**10, 10**9, 10**8)}


def shortest_decimal(value: float | np.floating) -> Decimal:
    if isinstance(value, float):
        return Decimal(float.__repr__(value))
    return Decimal(np.format_float_scientific(value, unique=True))  # `str` follows print options


def shortest_decimals(values: Array) -> tuple[Array, Array]:
    """Integers m and k, in int64, such that m / 10**k is each value's `shortest_decimal`."""
    digits, places, _, left = _nearest_decimals(values)
    distinct, which = np.unique(values[left], return_inverse=True)
    pairs = np.array([*map(_digits_and_places, distinct)], np.int64).reshape(-1, 2)
    digits[left], places[left] = pairs[which].T
    return digits, places


def decimal_tails(values: Array) -> Floats:
    """Each value's shortest decimal, less the value. See `Source.tails` for the error."""
    *_, tails, left = _nearest_decimals(values)
    distinct, which = np.unique(values[left], return_inverse=True)
    exact = [Fraction(shortest_decimal(value)) - Fraction(float(value)) for value in distinct]
    tails[left] = np.array(exact, np.float64)[which]
    return tails


def _nearest_decimals(values: Array) -> tuple[Array, Array, Floats, Array]:
    """The digits, places and tails, and the positions of values for which they are in doubt.

    Scale a value to 17 digits, in twice the precision, which is off by under 4 u² of it. Its
    shortest decimal is the nearest multiple of the largest unit that has one within half the gap
    between floats. The tail is that multiple less the scaled value, with three more roundings.
    """
    units, floats = UNITS[values.dtype], values.astype(np.float64, copy=False)
    is_open = floats != 0
    with np.errstate(divide="ignore"):
        wanted = np.where(is_open, 16 - np.floor(np.log10(np.abs(floats))), 0)
    places = wanted.clip(_LOWEST, _HIGHEST).astype(np.int64)
    is_ordinary = (places == wanted) & (np.abs(values) >= np.finfo(values.dtype).smallest_normal)
    ordinary = np.where(is_ordinary, floats, 0.0)
    power, power_rest = (part[places - _LOWEST] for part in _powers())
    scaled, rest = _exact_product(ordinary, power)
    rest += ordinary * power_rest
    whole = scaled.astype(np.int64)  # past 2**53, so with no fraction
    mantissas, exponents = np.frexp(ordinary)
    reach = np.ldexp(power, exponents - np.finfo(values.dtype).nmant - 2)
    # Under a power of two the gap is half as wide.
    doubtful = (np.abs(scaled) < 1e16) | (np.abs(scaled) >= 1e17) | (np.abs(mantissas) == 0.5)
    doubtful &= is_open
    change, doubt = np.zeros(len(values)), _DOUBT * units[-1]
    for unit in units:
        past = (whole - whole // unit * unit).astype(np.float64)
        nearest = np.rint((past + rest) / unit) * unit - past
        distance = np.abs(nearest - rest)
        fits = is_open & (distance < reach)
        doubtful |= is_open & (np.abs(distance - reach) < doubt)
        doubtful |= fits & (distance > unit / 2 - doubt)
        np.copyto(change, nearest, where=fits)
        is_open &= ~fits
    digits = whole + change.astype(np.int64)
    return digits, places, (change - rest) / power, np.flatnonzero(doubtful | is_open)


def _digits_and_places(value: np.floating) -> tuple[int, int]:
    sign, digits, exponent = shortest_decimal(value).as_tuple()
    return (-1) ** sign * int("".join(map(str, digits))), -int(exponent)


@cache
def _powers() -> Floats:
    """Each power of ten as the sum of two floats."""
    exact = [Fraction(10) ** k for k in range(_LOWEST, _HIGHEST + 1)]
    pairs = [(float(power), float(power - Fraction(float(power)))) for power in exact]
    return np.array(pairs).T.copy()


def _exact_product(left: Floats, right: Floats) -> tuple[Floats, Floats]:
    """Dekker's product: the rounded one, and exactly what it lacks."""
    (a, b), (c, d), product = _halves(left), _halves(right), left * right
    return product, ((a * c - product) + a * d + b * c) + b * d


def _halves(values: Floats) -> tuple[Floats, Floats]:
    spread = values * (2.0**27 + 1)
    leading = spread - (spread - values)
    return leading, values - leading
