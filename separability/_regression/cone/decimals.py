"""The shortest decimals of many floats at once."""

from decimal import Decimal
from fractions import Fraction
from functools import cache

import numpy as np

from separability._problem.arrays import Array, Floats

_LOWEST, _HIGHEST = -250, 250  # powers of ten; no part of a product then leaves float64's range
_DOUBT = 1e-6  # of a unit in the 17th digit, which is known to 1e-13


def shortest_decimals(values: Floats) -> tuple[Array, Array]:
    """Integers m and k, in int64, such that `repr` writes each value as m / 10**k.

    Scale a value to 17 digits, in twice the precision. `repr` takes the nearest multiple of 100, 10
    or 1 that is closer than half the gap between floats. A close call is left to `repr` itself.
    """
    with np.errstate(divide="ignore"):
        wanted = np.where(values == 0, 0, 16 - np.floor(np.log10(np.abs(values))))
    places = wanted.clip(_LOWEST, _HIGHEST).astype(np.int64)
    ordinary = np.where(places == wanted, values, 0.0)
    power, power_rest = _powers()[:, places - _LOWEST]
    scaled, rest = _exact_product(ordinary, power)
    rest += ordinary * power_rest
    whole = scaled.astype(np.int64)  # past 2**53, so with no fraction
    reach = np.spacing(np.abs(ordinary)) / 2 * power
    # Under a power of two the gap is half as wide.
    doubtful = (
        (np.abs(scaled) < 1e16) | (np.abs(scaled) >= 1e17) | (np.abs(np.frexp(values)[0]) == 0.5)
    )
    digits, is_open = np.zeros(len(values), np.int64), values != 0
    for unit in (100, 10, 1):
        past = whole % unit + rest
        steps = np.rint(past / unit)
        distance = np.abs(past - steps * unit)
        fits = is_open & (distance < reach)
        doubtful |= is_open & (np.abs(distance - reach) < _DOUBT) | fits & (
            distance > unit / 2 - _DOUBT
        )
        digits[fits] = (whole - whole % unit + steps.astype(np.int64) * unit)[fits]
        is_open &= ~fits
    left = np.flatnonzero((doubtful | is_open) & (values != 0))
    distinct, which = np.unique(values[left], return_inverse=True)
    digits[left], places[left] = (
        np.array([*map(_by_repr, distinct.tolist())], np.int64).reshape(-1, 2)[which].T
    )
    return digits, places


def _by_repr(value: float) -> tuple[int, int]:
    sign, digits, exponent = Decimal(repr(value)).as_tuple()
    return (-1) ** sign * int("".join(map(str, digits))), -int(exponent)


@cache
def _powers() -> Floats:
    """Each power of ten as the sum of two floats."""
    exact = [Fraction(10) ** k for k in range(_LOWEST, _HIGHEST + 1)]
    return np.array([(float(power), float(power - Fraction(float(power)))) for power in exact]).T


def _exact_product(left: Floats, right: Floats) -> tuple[Floats, Floats]:
    """Dekker's product: the rounded one, and exactly what it lacks."""
    (a, b), (c, d), product = _halves(left), _halves(right), left * right
    return product, ((a * c - product) + a * d + b * c) + b * d


def _halves(values: Floats) -> tuple[Floats, Floats]:
    spread = values * (2.0**27 + 1)
    leading = spread - (spread - values)
    return leading, values - leading
