"""The model matrix, with its names and terms, and how it is read from arrays."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from separability._budget import Budget
from separability._data.cells import (
    changed_by_float64,
    fits_float64,
    missing_cells,
    read_array,
    steps,
)
from separability._data.table import as_table
from separability._errors import Argument, InputError
from separability._numeric.arrays import Array, Block, Floats, Indices, densified, joined
from separability._regression.model.digits import (
    SINGLE_SPACING,
    SPACING,
    cast_columns,
    computed_columns,
    computed_in_single,
    widened,
)
from separability._regression.model.observations import Observations
from separability._text import listing

INTERCEPT = "Intercept"
MOST_COEFFICIENTS = 6000
DENSE_COLUMNS = 100  # a wider matrix is kept sparse, if most of it is zero


class Term(NamedTuple):
    name: str
    columns: Indices
    variables: Mapping[str, Any] | None = None  # on the rows in use; None for the columns' own


class Grouping(NamedTuple):
    """A set of fixed effects, the strata, or the groups of a random effect."""

    name: str
    codes: Indices  # of the rows in use
    columns: pd.DataFrame  # that the codes were made from

    @classmethod
    def of(cls, name: str, columns: pd.DataFrame) -> "Grouping":
        """A level for each combination of values that occurs."""
        codes, *others = (pd.factorize(column)[0] for _, column in columns.items())
        for more in others:
            codes = pd.factorize(codes * len(codes) + more)[0]
        return cls(name, codes, columns)


@dataclass(frozen=True, eq=False)
class Design:
    X: Block  # the rows in use
    names: list[str]
    terms: list[Term]
    spacings: Floats  # the relative rounding of each computed column, and 0 for a typed one
    y: pd.DataFrame
    in_use: Observations
    cast: tuple[str, ...] = ()  # the columns that were float32 before they came as float64
    unpicked: tuple[str, ...] = ()  # a frame's columns that came with the rest, or with a `.`
    wholes: Mapping[str, Array] = field(default_factory=dict)  # columns that X only comes near
    effects: tuple[Grouping, ...] = ()
    strata: Grouping | None = None
    groups: tuple[Grouping, ...] = ()  # of the random effects, which are not diagnosed
    offset_apart: bool = False  # whether an offset came from outside the formula
    offset_within: bool = True  # whether the formula's own still counts
    own_rows: Indices | None = None  # those that a fitted model kept
    data: Any = None  # the table whose columns an argument may name
    encode: Callable[[Any], tuple[Floats, Floats]] | None = None  # new data to rows and an offset

    def starts_with_intercept(self) -> bool:
        return self.names[:1] == [INTERCEPT] and is_ones(self.X, 0)

    def with_intercept(self) -> "Design":
        """The same with a column of ones in front, which belongs to no term."""
        if INTERCEPT in self.names:
            message = f"a column is already named {INTERCEPT!r}; "
            if is_ones(self.X, self.names.index(INTERCEPT)):
                raise InputError(message, "put it first, and pass ", Argument("intercept", False))
            raise InputError(message, "rename it")
        return replace(
            self,
            X=joined([np.ones((self.X.shape[0], 1)), self.X], axis=1),
            names=[INTERCEPT, *self.names],
            terms=[term._replace(columns=term.columns + 1) for term in self.terms],
            spacings=np.append(0.0, self.spacings),
        )

    def without_intercept(self) -> "Design":
        """For a model whose effects, strata or baseline hazard take its place."""
        if not self.starts_with_intercept():
            return self
        terms = [term._replace(columns=term.columns - 1) for term in self.terms]
        return replace(
            self, X=self.X[:, 1:], names=self.names[1:], terms=terms, spacings=self.spacings[1:]
        )


def is_ones(X: Block, column: int) -> bool:
    return bool((densified(X[:, column : column + 1]) == 1).all())


def require_size(coefficients: int, share: str = "", advice: str = "") -> None:
    if coefficients > MOST_COEFFICIENTS:
        raise InputError(
            f"the model has about {coefficients:,} coefficients{share}; "
            f"the limit is {MOST_COEFFICIENTS:,}{advice}"
        )


def assemble(
    X: Block,
    names: list[str],
    terms: list[Term],
    spacings: Floats,
    y: pd.DataFrame,
    in_use: Observations,
    budget: Budget,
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
    budget.check()
    if _is_mostly_zero(X):
        X = sparse.csr_array(X)
        X.eliminate_zeros()
    elif not is_dense:
        X = X.toarray()
    spacings = spacings * computed_columns(X, budget)
    cast = cast_columns(X, spacings == SPACING, budget)
    spacings[cast] = SINGLE_SPACING
    return Design(X, names, terms, spacings, y, in_use, tuple(names[j] for j in cast))


def _is_mostly_zero(X: Block) -> bool:
    if X.shape[1] <= DENSE_COLUMNS:
        return False
    return 10 * (np.count_nonzero(X) if isinstance(X, np.ndarray) else X.nnz) < np.prod(X.shape)


def is_huge(column: Any) -> bool:
    """Whether these are whole numbers, some of them past 2⁵³."""
    is_whole = column.dtype.kind in "iu" or (
        column.dtype == object and pd.api.types.infer_dtype(column, skipna=False) == "integer"
    )
    return (
        is_whole and len(column) > 0 and 2**53 < max(int(column.max()), -int(column.min())) < 1e300
    )


def as_floats(
    values: Array, name: str, in_use: Observations, budget: Budget
) -> tuple[Floats, float]:
    """A column in float64 with its spacing. A number that would change on the way is refused."""
    if values.dtype.kind == "f" and values.itemsize < 8:
        return widened(values)
    if (bad := changed_by_float64(values, budget)).any():
        raise InputError(
            f"{in_use.place(name, bad)}: {str(values[np.argmax(bad)])[:40]!r} is not a number that "
            "float64 holds; code text as a category, and dates as differences from a starting "
            "point. A whole number past 2⁵³ must be a term of its own"
        )
    return values.astype(np.float64, copy=False), SPACING


def response_gaps(y: pd.DataFrame) -> dict[str, Array]:
    return {" + ".join(map(str, dict.fromkeys(y.columns))): y.isna().any(axis=1).to_numpy()}


def read_matrix(X: Any, budget: Budget) -> Block:
    """A two-dimensional array of any dtype, in memory, or a CSR matrix of our own."""
    table = as_table(X, "X", budget)
    if (X := table.matrix) is None:
        X = table.to_pandas().to_numpy()
    elif not (isinstance(X, np.ndarray) or sparse.issparse(X)):
        X = read_array(X, "X", budget)
    if sparse.issparse(X):
        X = sparse.csr_array(X, copy=True)
        X.sum_duplicates()
    return X


def from_matrix(
    X: Block, names: Sequence[str], y: pd.DataFrame, in_use: Observations, budget: Budget
) -> Design:
    """`X` and `y` hold all of the caller's rows. Each column is a term, but an intercept."""
    gaps = response_gaps(in_use.pick(y))
    rows, columns = _missing_places(in_use.pick(X), budget)
    for column in np.unique(columns):
        gaps[names[column]] = np.isin(np.arange(len(in_use.positions)), rows[columns == column])
    in_use = in_use.without_missing(gaps)
    in_use = in_use.informative(in_use.pick(y))
    X, spacings = in_use.pick(X), np.full(len(names), SPACING)
    X = X if sparse.issparse(X) else np.asarray(X)
    wholes: dict[str, Array] = {}
    if X.dtype != np.float64:
        X = _converted(X, names, spacings, wholes, in_use, budget)
    terms = [
        Term(name, np.array([j]))
        for j, name in enumerate(names)
        if not (name in (INTERCEPT, "const") and is_ones(X, j))
    ]
    design = assemble(X, list(names), terms, spacings, in_use.pick(y), in_use, budget)
    return replace(design, wholes=wholes, offset_apart=bool(in_use.offset.any()))


def _missing_places(X: Block, budget: Budget) -> tuple[Array, ...]:
    if isinstance(X, np.ndarray):
        absent = missing_cells(X, budget)
        return np.nonzero(absent if absent.any() else absent[:0])
    entries = X.tocoo()
    return tuple(places[missing_cells(entries.data)] for places in entries.coords)


def _converted(
    X: Block,
    names: Sequence[str],
    spacings: Floats,
    wholes: dict[str, Array],
    in_use: Observations,
    budget: Budget,
) -> Block:
    """X in float64. Fills in `spacings` and `wholes`."""
    is_dense = isinstance(X, np.ndarray)
    if X.dtype.kind != "f" and fits_float64(X if is_dense else X.data):
        return (sparse.csr_array(X) if is_dense and _is_mostly_zero(X) else X).astype(np.float64)
    if is_dense:
        floats, is_done = np.empty(X.shape, order="F"), np.zeros(X.shape[1], bool)
        if X.dtype == np.float32:
            spacings[is_done := computed_in_single(X)] = SINGLE_SPACING
            for rows in steps(len(X), budget, X.shape[1]):
                floats[rows] = X[rows]
        for j in np.flatnonzero(~is_done).tolist():
            budget.check()
            if is_huge(X[:, j]):
                floats[:, j] = wholes[names[j]] = np.array([int(v) for v in X[:, j]], object)
            else:
                floats[:, j], spacings[j] = as_floats(X[:, j], names[j], in_use, budget)
        return floats
    if X.dtype != np.float32:
        raise InputError(f"a sparse X must hold numbers that float64 holds, not these {X.dtype}")
    X = X.tocsc()
    wide = X.astype(np.float64)
    for j, (start, end) in enumerate(zip(X.indptr, X.indptr[1:], strict=False)):
        budget.check()
        wide.data[start:end], spacings[j] = widened(X.data[start:end])
    return wide.tocsr()
