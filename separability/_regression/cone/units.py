"""Measure a model's columns in units of their own rounding."""

import numpy as np
from scipy import sparse

from separability._budget import Budget, require_memory
from separability._numeric.arrays import Array, Block, Floats, row_norms, scale_columns, scale_rows
from separability._numeric.blocked import pieces
from separability._regression.cone.rows import Rows
from separability._regression.model.digits import INHERITED, SPACING, column_values

OWN = 3 * SPACING  # rounding as a share of the entry itself
_WIDEST_RANGE = 1e10


class CannotJudgeRounding(Exception):
    """Floating point cannot tell rounding from structure here."""


@np.errstate(over="ignore")
def rounding_units(X: Block, spacings: Floats, budget: Budget) -> Floats:
    """The rounding of a typical entry of each column. A typed column has spacing 0."""
    units = np.ones(X.shape[1])
    for column, values in enumerate(column_values(X)):
        budget.check()
        if len(distinct := np.unique(values)) and distinct.any():
            ends = np.append(distinct[[0, -1]], [0.0] * (len(values) < X.shape[0]))
            units[column] = _unit(distinct[distinct != 0], float(np.ptp(ends)), spacings[column])
    return units


def _unit(distinct: Floats, spread: float, spacing: float) -> float:
    """Raises `CannotJudgeRounding` for a column whose real differences would pass for rounding."""
    sizes = np.sort(np.abs(distinct[~_blurred_zeros(distinct)] if spacing else distinct))
    size = float(sizes[len(sizes) // 2])
    least = size / _WIDEST_RANGE
    if spacing:  # centring leaves one value near zero, and more than one must be real
        is_fine = sizes[:2][-1] < least
        # An offset that leaves so few digits blurs real differences, unless they are all rounding.
        is_fine |= 8 * OWN * size < spread < least
    else:
        is_fine = min(sizes[0], np.diff(distinct).min(initial=np.inf)) < least
    if is_fine or sizes[-1] > size * _WIDEST_RANGE or not 1e-280 < size < 1e290:
        raise CannotJudgeRounding
    return max(OWN, 2 * spacing) * size + (INHERITED * min(size, spread) if spacing else 0.0)


def _blurred_zeros(values: Floats) -> Array:
    """What cancellation leaves of a zero has few bits, as 0.1 + 0.2 - 0.3 has.

    After a rotation it has many, but stays near the last place, with nothing just above it.
    """
    shares = np.abs(values) / np.abs(values).max()
    tiny = shares < INHERITED
    is_apart = shares[tiny].max(initial=0) > SPACING / 1000 and shares[~tiny].min() > 1e-7
    # Ordinary numbers beside a huge outlier look the same, and are real.
    if is_apart and np.count_nonzero(~tiny) > 1 and np.abs(values[tiny]).max() < 1e-6:
        return tiny
    return np.asarray(tiny & (np.ldexp(np.frexp(values)[0], 20) % 1 == 0))


def in_units(A: Rows, units: Floats, intercepts: Array, budget: Budget) -> tuple[Floats, Block]:
    """The rows, each known to within a distance of 1, and the matrix that undoes their centring."""
    require_memory(32 * A.shape[0] * A.shape[1], "judging the model up to rounding")
    budget.check()
    Z = A.entries.copy() if A.is_dense else A.entries.toarray()
    budget.check()
    scale_columns(Z, 1 / units)
    # Every entry carries up to a unit, and large ones carry more.
    entries = np.count_nonzero(Z, axis=1).max(initial=1)
    rounding = A.summed(np.sqrt(entries) + OWN * row_norms(Z), sizes=True)
    budget.check()
    Z = A.summed(Z)
    uncentre = _centre(Z, intercepts, budget)
    scale_rows(Z, 1 / rounding)
    return Z, uncentre


def _centre(Z: Floats, intercepts: Array, budget: Budget) -> Block:
    """Centre each column, in place, on the run of intercepts or thresholds before it.

    Otherwise a doubt about a slope, times the column's offset, swamps the differences between
    thresholds. Returns the rows that give the old coefficients from the new.
    """
    change = sparse.eye_array(Z.shape[1], format="lil")
    edges = [0, *(np.flatnonzero(np.diff(intercepts)) + 1), len(intercepts)]
    for start, middle, end in zip(edges[::2], edges[1::2], edges[2::2], strict=False):
        ones = Z[:, start:middle].sum(axis=1)
        some = np.flatnonzero(ones)
        some = some[:: max(1, len(some) // 31)]
        centres = np.median(Z[some, middle:end] / ones[some, None], axis=0)
        for part in pieces(len(Z), budget, entries=Z.shape[1]):
            Z[part, middle:end] -= np.outer(ones[part], centres)
        change[start:middle, middle:end] = np.tile(-centres, (middle - start, 1))
    return change.tocsr()
