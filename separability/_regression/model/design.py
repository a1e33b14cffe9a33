"""The model matrix, with its names and terms, and how it is read from arrays."""

import math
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
    nearest_float,
    read_array,
)
from separability._data.numbers import Meanings, Rule
from separability._data.points import read_points
from separability._data.sources import Sparse, Stored
from separability._data.table import as_table
from separability._errors import Argument, InputError
from separability._numeric.arrays import Array, Block, Floats, Indices, densified, joined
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
    y: pd.DataFrame
    in_use: Observations
    unpicked: tuple[str, ...] = ()  # a frame's columns that came with the rest, or with a `.`
    originals: Mapping[str, Array] = field(default_factory=dict)  # columns that X only comes near
    narrow: Mapping[str, Any] = field(default_factory=dict)  # the types narrower than float64
    inherited: Mapping[str, float] = field(default_factory=dict)  # the δ of a column's ingredients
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
        )

    def without_intercept(self) -> "Design":
        """For a model whose effects, strata or baseline hazard take its place."""
        if not self.starts_with_intercept():
            return self
        terms = [term._replace(columns=term.columns - 1) for term in self.terms]
        return replace(self, X=self.X[:, 1:], names=self.names[1:], terms=terms)


def is_ones(X: Block, column: int) -> bool:
    return bool((densified(X[:, column : column + 1]) == 1).all())


def require_size(coefficients: int, share: str = "", advice: str = "") -> None:
    if coefficients > MOST_COEFFICIENTS:
        raise InputError(
            f"the model has about {coefficients:,} coefficients{share}; "
            f"the limit is {MOST_COEFFICIENTS:,}{advice}"
        )


def meanings_of(X: Block, budget: Budget) -> Meanings:
    stored = (Stored if isinstance(X, np.ndarray) else Sparse)(X, math.inf, False)
    return Rule(stored, X.dtype.itemsize).meanings(budget)


def assemble(
    X: Block,
    names: list[str],
    terms: list[Term],
    y: pd.DataFrame,
    in_use: Observations,
    budget: Budget,
) -> Design:
    """Check a float64 matrix and choose its storage."""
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
    return Design(X, names, terms, y, in_use)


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


def nearest_floats(values: Array, name: str, in_use: Observations, budget: Budget) -> Floats:
    """Of a column of any real numbers."""
    if fits_float64(values):
        return values.astype(np.float64, copy=False)
    try:
        return read_points(values[:, None], budget=budget).source.take(slice(None))[:, 0]
    except InputError:
        bad = ~np.isfinite([nearest_float(value) for value in values])
        raise InputError(
            f"{in_use.place(name, bad)}: {str(values[np.argmax(bad)])[:40]!r} is not a number in "
            "float64's range; code text as a category, and dates as differences from a start"
        ) from None


def require_floats(values: Array, name: str, in_use: Observations, budget: Budget) -> None:
    """For a column that is computed with, and so must be the same in float64."""
    if (bad := changed_by_float64(values, budget)).any():
        raise InputError(
            f"{in_use.place(name, bad)}: {str(values[np.argmax(bad)])[:40]!r} is not a number that "
            "float64 holds; code text as a category, and dates as differences from a starting "
            "point. A longer number must be a term of its own"
        )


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
    X = in_use.pick(X) if sparse.issparse(X) else np.asarray(in_use.pick(X))
    narrow = dict.fromkeys(names, X.dtype) if X.dtype.kind == "f" and X.dtype.itemsize < 8 else {}
    X, originals = _converted(X, names, in_use, budget)
    terms = [
        Term(name, np.array([j]))
        for j, name in enumerate(names)
        if not (name in (INTERCEPT, "const") and is_ones(X, j))
    ]
    design = assemble(X, list(names), terms, in_use.pick(y), in_use, budget)
    return replace(
        design, originals=originals, narrow=narrow, offset_apart=bool(in_use.offset.any())
    )


def _missing_places(X: Block, budget: Budget) -> tuple[Array, ...]:
    if isinstance(X, np.ndarray):
        absent = missing_cells(X, budget)
        return np.nonzero(absent if absent.any() else absent[:0])
    entries = X.tocoo()
    return tuple(places[missing_cells(entries.data)] for places in entries.coords)


def _converted(
    X: Block, names: Sequence[str], in_use: Observations, budget: Budget
) -> tuple[Block, dict[str, Array]]:
    """X in float64, and the columns that it may only come near."""
    is_dense = isinstance(X, np.ndarray)
    if fits_float64(X if is_dense else X.data):
        is_sooner_sparse = is_dense and X.dtype.kind != "f" and _is_mostly_zero(X)
        return (sparse.csr_array(X) if is_sooner_sparse else X).astype(np.float64, copy=False), {}
    if not is_dense:
        if X.dtype.kind not in "iuf":
            raise InputError(f"a sparse X must hold real numbers, not {X.dtype}")
        long = np.unique(X.indices[changed_by_float64(X.data, budget) | (abs(X.data) > 2**53)])
        return X.astype(np.float64), {names[j]: X[:, [j]].toarray()[:, 0] for j in long}
    floats, originals = np.empty(X.shape, order="F"), {}
    for j, (name, values) in enumerate(zip(names, X.T, strict=True)):
        values = read_array(values.tolist(), budget=budget) if X.dtype == object else values
        values = values if values.ndim == 1 else X[:, j]
        floats[:, j] = nearest_floats(values, name, in_use, budget)
        if not fits_float64(values):
            originals[name] = values
    return floats, originals
