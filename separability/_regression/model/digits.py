"""Tell columns that were typed from columns that were computed, and so carry rounding."""

import numpy as np

from separability._problem.arrays import Array, Block, Floats

SPACING = 2.0**-52
INHERITED = 2.0**-38  # rounding as a share of a column's spread: centring hides earlier rounding
_TYPED_DIGITS = 14  # R and spreadsheets write computed numbers with 15
_TYPED_SINGLE_DIGITS = 6
_POWERS = np.array([float(10**power) for power in range(23)])  # all that float64 holds exactly


def column_values(X: Block) -> list[Floats]:
    """Each column's stored entries."""
    if isinstance(X, np.ndarray):
        return list(X.T)
    by_column = X.tocsc()
    return np.split(by_column.data, by_column.indptr[1:-1])


def computed_columns(X: Block) -> Array:
    """Whether each column holds a number with more digits than anyone types."""
    if not isinstance(X, np.ndarray):
        return np.array([_is_computed(values) for values in column_values(X)], bool)
    suspects = np.zeros(X.shape[1], bool)
    for start in range(0, len(X), 2048):
        block = X[start : start + 2048]
        suspects |= _is_not_whole(block).any(axis=0)
    for column in np.flatnonzero(suspects):
        suspects[column] = _is_computed(X[:64, column]) or _is_computed(X[:, column])
    return suspects


def widened(values: Array) -> tuple[Floats, float]:
    """A float16 or float32 column in float64, and the relative spacing of its rounding.

    A typed 0.1 comes back as 0.1, and not as 0.10000000149.
    """
    wide = values.astype(np.float64)
    typed = _shortened(wide, _TYPED_SINGLE_DIGITS if values.itemsize == 4 else 3)
    typed = np.where(wide == np.rint(wide), wide, typed)
    if np.array_equal(typed.astype(values.dtype), values, equal_nan=True):
        return typed, SPACING
    return wide, float(np.finfo(values.dtype).eps)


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
