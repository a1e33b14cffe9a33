"""Tell columns that were typed from columns that were computed, and so carry rounding."""

import numpy as np

from separability._budget import Budget
from separability._data.cells import steps
from separability._numeric.arrays import Array, Block, Floats, Indices

SPACING, SINGLE_SPACING = 2.0**-52, 2.0**-23
INHERITED = 2.0**-38  # rounding as a share of a column's spread: centring hides earlier rounding
_TYPED_DIGITS = 14  # R and spreadsheets write computed numbers with 15
_TYPED_SINGLE_DIGITS = 6
_FIRST_ROWS = 16
_POWERS = np.array([float(10**power) for power in range(23)])  # all that float64 holds exactly


def column_values(X: Block) -> list[Floats]:
    """Each column's stored entries."""
    if isinstance(X, np.ndarray):
        return list(X.T)
    by_column = X.tocsc()
    return np.split(by_column.data, by_column.indptr[1:-1])


def computed_columns(X: Block, budget: Budget) -> Array:
    """Whether each column holds a number with more digits than anyone types."""
    suspects = np.zeros(X.shape[1], bool)
    if isinstance(X, np.ndarray):
        for rows in steps(len(X), budget, X.shape[1]):
            if suspects.all():
                break
            suspects |= _is_not_whole(X[rows]).any(axis=0)
    else:
        suspects[X.indices[_is_not_whole(X.data)]] = True
    columns = column_values(X) if suspects.any() else []
    is_known = np.zeros(len(suspects), bool)
    if isinstance(X, np.ndarray):  # the first rows show nearly every computed column
        head = X[:_FIRST_ROWS, suspects]
        is_long = _is_not_whole(head) & (_shortened(head, _TYPED_DIGITS) != head)
        is_known[suspects] = is_long.any(axis=0)
    for j in np.flatnonzero(suspects & ~is_known):
        budget.check()
        suspects[j] = _is_computed(columns[j][:64]) or _is_computed(columns[j])
    return suspects


@np.errstate(over="ignore")
def cast_columns(X: Block, among: Array, budget: Budget) -> Indices:
    """The columns whose every number is a float32, so that their later digits came from a cast."""
    columns = column_values(X) if among.any() else []

    def is_single(values: Floats) -> bool:
        budget.check()
        return bool((values.astype(np.float32) == values).all())

    suspects = np.flatnonzero(among)
    return suspects[[is_single(columns[j][:64]) and is_single(columns[j]) for j in suspects]]


def widened(values: Array) -> tuple[Floats, float]:
    """A float16 or float32 column in float64, and the relative spacing of its rounding.

    A typed 0.1 comes back as 0.1, and not as 0.10000000149.
    """
    for count in (64, len(values)):  # the first few rule out nearly every computed column
        typed = _as_typed(values[:count])
        if not np.array_equal(typed.astype(values.dtype), values[:count], equal_nan=True):
            return values.astype(np.float64), float(np.finfo(values.dtype).eps)
    return typed, SPACING


def computed_in_single(X: Array) -> Array:
    """The columns that their first rows show `widened` to leave as they are."""
    head = X[:_FIRST_ROWS]
    return np.asarray((_as_typed(head).astype(X.dtype) != head).any(axis=0))


def _as_typed(values: Array) -> Floats:
    wide = values.astype(np.float64)
    typed = _shortened(wide, _TYPED_SINGLE_DIGITS if values.itemsize == 4 else 3)
    return np.where(wide == np.rint(wide), wide, typed)


def in_decimal_units(values: Floats) -> tuple[Floats, int] | None:
    """Whole numbers under 10¹⁵ and a power of ten whose quotients are the decimals, if any are.

    Two decimals of 15 digits never share a float, so one that rounds to a value is its shortest.
    """
    largest = float(np.abs(values).max(initial=0))
    for power in _POWERS[1e15 / max(largest, 1e-30) > _POWERS]:
        for some in (values[:64], values):
            if not np.array_equal((whole := np.rint(some * power)) / power, some):
                break
        else:
            return whole, int(power)
    return None


def _is_not_whole(values: Floats) -> Array:
    return (values != np.rint(values)) | (np.abs(values) > 2**53)


def _is_computed(values: Floats) -> bool:
    values = values[_is_not_whole(values)]
    return bool(len(values) and (_shortened(values, _TYPED_DIGITS) != values).any())


@np.errstate(all="ignore")
def _shortened(values: Floats, digits: int) -> Floats:
    """Round to so many significant digits."""
    places = np.nan_to_num(digits - 1 - np.floor(np.log10(np.abs(values))), posinf=0, neginf=0)
    powers = _POWERS[places.clip(0, 22).astype(np.intp)]
    short = np.rint(values * powers) / powers
    extreme = (places < 0) | (places > 22)
    short[extreme] = [float(f"{value:.{digits}g}") for value in values[extreme].tolist()]
    return short
