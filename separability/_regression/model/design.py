"""The model matrix, with its names and terms, and how it is read from arrays."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from separability._errors import InputError
from separability._problem.arrays import Array, Block, Floats, Indices, densified, joined
from separability._regression.model.digits import SPACING, computed_columns, widened
from separability._regression.model.observations import Observations
from separability._text import listing

INTERCEPT = "Intercept"
MOST_COEFFICIENTS = 6000
DENSE_COLUMNS = 100  # a wider matrix is kept sparse, if most of it is zero


class Term(NamedTuple):
    name: str
    columns: Indices
    variables: Mapping[str, Any] | None = None  # on the rows in use; None for the columns' own


@dataclass(frozen=True, eq=False)
class Design:
    X: Block  # the rows in use
    names: list[str]
    terms: list[Term]
    spacings: Floats  # the relative rounding of each computed column, and 0 for a typed one
    y: pd.DataFrame
    in_use: Observations

    def starts_with_intercept(self) -> bool:
        return self.names[:1] == [INTERCEPT] and is_ones(self.X, 0)

    def with_intercept(self) -> "Design":
        """The same with a column of ones in front, which belongs to no term."""
        if INTERCEPT in self.names:
            ones = is_ones(self.X, self.names.index(INTERCEPT))
            advice = "put it first, and set intercept to False" if ones else "rename it"
            raise InputError(f"a column is already named {INTERCEPT!r}; {advice}")
        X = joined([np.ones((self.X.shape[0], 1)), self.X], axis=1)
        terms = [term._replace(columns=term.columns + 1) for term in self.terms]
        spacings = np.append(0.0, self.spacings)
        return Design(X, [INTERCEPT, *self.names], terms, spacings, self.y, self.in_use)


def is_ones(X: Block, column: int) -> bool:
    return bool((densified(X[:, column : column + 1]) == 1).all())


def require_size(coefficients: int, hint: str = "") -> None:
    if coefficients > MOST_COEFFICIENTS:
        raise InputError(
            f"the model has about {coefficients:,} coefficients{hint}; "
            f"the limit is {MOST_COEFFICIENTS:,}"
        )


def assemble(
    X: Block,
    names: list[str],
    terms: list[Term],
    spacings: Floats,
    y: pd.DataFrame,
    in_use: Observations,
) -> Design:
    """Check a float64 matrix and choose its storage. Only computed columns keep a spacing."""
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"more than one column is named {listing(repeated)}")
    is_dense = isinstance(X, np.ndarray)
    if not np.isfinite(X if is_dense else X.data).all():
        entries = sparse.coo_array(X)
        first = np.argmin(np.isfinite(entries.data))
        place = in_use.place(names[entries.col[first]], np.arange(X.shape[0]) == entries.row[first])
        raise InputError(f"{place}: {entries.data[first]} is not a finite number")
    cells = X.shape[0] * X.shape[1]
    if X.shape[1] > DENSE_COLUMNS and 10 * (np.count_nonzero(X) if is_dense else X.nnz) < cells:
        X = sparse.csr_array(X)
        X.eliminate_zeros()
    elif not is_dense:
        X = X.toarray()
    return Design(X, names, terms, spacings * computed_columns(X), y, in_use)


def as_floats(values: Array, name: str, in_use: Observations) -> tuple[Floats, float]:
    """A column in float64 with its spacing. A number that would change on the way is refused."""
    kind = values.dtype.kind
    if kind == "f" and values.itemsize < 8:
        return widened(values)
    if kind == "b" or values.dtype == np.float64 or (kind in "iu" and _is_small(values)):
        return values.astype(np.float64, copy=False), SPACING
    items = list(values) if kind in "mM" else values.tolist()
    if (bad := np.array([not _fits(item) for item in items])).any():
        raise InputError(
            f"{in_use.place(name, bad)}: {str(items[np.argmax(bad)])[:40]!r} is not a number that "
            "float64 holds; code text as a category, and dates or very large integers as "
            "differences from a starting point"
        )
    return values.astype(np.float64), SPACING


def _is_small(integers: Array) -> bool:
    return max(int(integers.max(initial=0)), -int(integers.min(initial=0))) <= 2**53


def _fits(item: Any) -> bool:
    if isinstance(item, np.timedelta64) or not isinstance(item, Real | Decimal | np.bool_):
        return False
    try:
        return isinstance(item, float | np.generic) or Decimal(repr(float(item))) == item
    except OverflowError:
        return False


def response_gaps(y: pd.DataFrame) -> dict[str, Array]:
    return {" + ".join(map(str, dict.fromkeys(y.columns))): y.isna().any(axis=1).to_numpy()}


def read_matrix(X: Any) -> Block:
    """A two-dimensional array of any dtype, or a CSR matrix of our own."""
    if not sparse.issparse(X):
        try:
            X = _array(X)
        except ValueError as error:
            raise InputError("the rows of X must all have the same length") from error
    if X.ndim not in (1, 2):
        raise InputError(f"X must be a table or a formula, but it has {X.ndim} dimensions")
    X = X.reshape((X.shape[0], 1)) if X.ndim == 1 else X
    if sparse.issparse(X):
        X = sparse.csr_array(X, copy=True)
        X.sum_duplicates()
    return X


def _array(X: Any) -> Array:
    if np.ma.is_masked(X):
        return np.asarray(X.astype(object).filled(np.nan))
    values = np.asarray(X)
    # numpy turns a list's numbers into text beside text, and rounds integers beside floats.
    kind = "" if hasattr(X, "dtype") else values.dtype.kind
    is_changed = kind == "U" or (kind == "f" and (np.abs(values) >= 2**53).any())
    return np.asarray(X, dtype=object) if is_changed else values


def from_matrix(X: Block, names: Sequence[str], y: pd.DataFrame, in_use: Observations) -> Design:
    """`X` and `y` hold all of the caller's rows. Each column is a term, but an intercept."""
    gaps = response_gaps(in_use.pick(y))
    rows, columns = _missing_cells(in_use.pick(X))
    for column in np.unique(columns):
        gaps[names[column]] = np.isin(np.arange(len(in_use.positions)), rows[columns == column])
    in_use = in_use.without_missing(gaps)
    in_use = in_use.answered(in_use.pick(y))
    X, spacings = in_use.pick(X), np.full(len(names), SPACING)
    if X.dtype != np.float64:
        X = _converted(X, names, spacings, in_use)
    terms = [
        Term(name, np.array([j]))
        for j, name in enumerate(names)
        if not (name in (INTERCEPT, "const") and is_ones(X, j))
    ]
    return assemble(X, list(names), terms, spacings, in_use.pick(y), in_use)


def _missing_cells(X: Block) -> tuple[Array, ...]:
    if isinstance(X, np.ndarray):
        absent = pd.isna(X)
        return np.nonzero(absent if absent.any() else absent[:0])
    entries = X.tocoo()
    return tuple(places[pd.isna(entries.data)] for places in entries.coords)


def _converted(X: Block, names: Sequence[str], spacings: Floats, in_use: Observations) -> Block:
    """X in float64. Fills in `spacings`."""
    is_dense = isinstance(X, np.ndarray)
    entries = X if is_dense else X.data
    if X.dtype.kind == "b" or (X.dtype.kind in "iu" and _is_small(entries)):
        return X.astype(np.float64)
    if is_dense:
        floats = np.empty(X.shape, order="F")
        for j, name in enumerate(names):
            floats[:, j], spacings[j] = as_floats(X[:, j], name, in_use)
        return floats
    if X.dtype != np.float32:
        raise InputError(f"a sparse X must hold numbers that float64 holds, not these {X.dtype}")
    X = X.tocsc()
    wide = X.astype(np.float64)
    for j, (start, end) in enumerate(zip(X.indptr, X.indptr[1:], strict=False)):
        wide.data[start:end], spacings[j] = widened(X.data[start:end])
    return wide.tocsr()
