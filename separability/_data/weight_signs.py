"""Weights of fixed sign: the argument `signs`, and the rows that it adds to A.

The planes that separate form an open set, so if one has sⱼ wⱼ ≥ 0 then another has sⱼ wⱼ > 0.
A fixed sign is therefore just one more row of A w > 0, with a single entry and no intercept.
"""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from separability._data.sources import Sparse, Stored
from separability._data.stacked import Stacked, WithOnes
from separability._data.system import System
from separability._errors import Argument, InputError
from separability._numeric.arrays import Array, Floats, Indices, exponents, largest
from separability._text import counted, listing

_SAMPLE = 256  # rows, which show the size of a column


def read_signs(signs: Any, names: list[str]) -> tuple[int, ...] | None:
    """+1, −1 or 0 for each of these columns; None if all are free."""
    if hasattr(signs, "items") and all(isinstance(name, str) for name, _ in signs.items()):
        signs = dict(signs.items())  # a Series with names is read by name too
    if isinstance(signs, Mapping):
        values = [0] * len(names)
        for key, value in signs.items():
            values[_column(key, names)] = value
    else:
        cells = np.asarray(signs, object)
        values = cells.tolist() if cells.ndim else [cells.item()] * len(names)
    if len(values) != len(names):
        raise InputError(
            Argument("signs"),
            f" must have a value for each of {counted(len(names), 'column')} "
            f"({listing(names)}), not {len(values):,}",
        )
    for value in values:
        if isinstance(value, bool) or not isinstance(value, Real) or value not in (-1, 0, 1):
            raise InputError(Argument("signs"), f" must hold +1, -1 or 0 (free), not {value!r}")
    return tuple(map(int, values)) if any(values) else None


def _column(key: Any, names: list[str]) -> int:
    if names.count(str(key)) == 1:
        return names.index(str(key))
    if isinstance(key, Integral) and 0 <= int(key) < len(names):
        return int(key)
    coded = [name for name in names if name.startswith(f"{key}=")]
    fault = "was coded as a column for each value" if coded else "is not one of the columns"
    raise InputError(Argument("signs"), f" names {key!r}, which {fault}: {listing(coded or names)}")


class SignRows(NamedTuple):
    """A system with fixed signs, as one that has none and no intercept, but the same w."""

    system: System
    columns: Indices  # whose signs the added rows fix
    sizes: Floats  # of their entries


def with_sign_rows(own: System) -> SignRows:
    """Each added entry is about as large as its column, so that it upsets no solver's scaling."""
    assert own.weight_signs is not None
    points, columns = own.points, np.flatnonzero(own.weight_signs)
    seen = largest(points.take(slice(_SAMPLE)), axis=0)[columns]
    sizes = np.ldexp(1.0, (exponents(seen) - 1).clip(-1000))
    shape = len(columns), own.shape[1]
    added = sparse.csr_array((sizes, columns, np.arange(len(columns) + 1)), shape=shape)
    is_dense = points.entries_per_row >= points.shape[1] and shape[0] <= 8 * own.shape[0] + 256
    size = float(sizes.max())
    bottom = Stored(added.toarray(), size, False) if is_dense else Sparse(added, size, False)
    rows = Stacked(WithOnes(points) if own.intercept else points, bottom)
    signs = np.append(own.signs, own.weight_signs[columns])
    return SignRows(System(rows, signs, intercept=False), columns, sizes)


def have_wrong_sign(system: System, w: Any) -> Array:
    """A mask of the points' columns. `w` may be floats or fractions, and go on past those."""
    width = system.points.shape[1]
    if system.weight_signs is None:
        return np.zeros(width, bool)
    return np.asarray(w)[:width] * system.weight_signs.astype(int) < 0
