"""Rows of decimals, and their exact products with integer vectors.

Each float stands for its shortest decimal.
"""

import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy import sparse

from separability._budget import Budget, require_memory
from separability._data.rationals import rationals
from separability._numeric.arrays import Array, Block, Floats, Indices, exponents, joined, largest
from separability._regression.model.digits import in_decimal_units
from separability._regression.pacing import require_time

Vector: TypeAlias = dict[int, int]  # column to entry, without the zeros

_SECONDS_PER_DECIMAL = 5e-7


@dataclass(frozen=True, eq=False)
class Rows:
    """The matrix `entries`, or `sums` @ `entries` for a sparse matrix of whole numbers.

    The product is not formed, as a difference of two decimals is seldom the decimal of a float.
    """

    entries: Block
    sums: Block | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return (self.entries if self.sums is None else self.sums).shape[0], self.entries.shape[1]

    @property
    def is_dense(self) -> bool:
        return isinstance(self.entries, np.ndarray)

    @property
    def most_terms(self) -> int:
        """How many rows of `entries` go into one row, counted with their multiples."""
        return 1 if self.sums is None else int(abs(self.sums).sum(axis=1).max(initial=1))

    def __getitem__(self, rows: Indices) -> "Rows":
        if self.sums is None:
            return Rows(self.entries[rows])
        sums = self.sums[rows]
        if 2 * sums.nnz > sums.shape[1]:
            return Rows(self.entries, sums)
        used, places = np.unique(sums.indices, return_inverse=True)
        shape = len(rows), len(used)
        return Rows(self.entries[used], sparse.csr_array((sums.data, places, sums.indptr), shape))

    def summed(self, values: Block, sizes: bool = False) -> Block:
        """From something for each row of `entries`, the same for each row; or a bound on it."""
        if self.sums is None:
            return values
        return (abs(self.sums) if sizes else self.sums) @ values

    def with_rows(self, more: Block) -> "Rows":
        entries = joined([self.entries, more.toarray() if self.is_dense else more], axis=0)
        if self.sums is None:
            return Rows(entries)
        return Rows(entries, sparse.block_diag([self.sums, sparse.eye_array(more.shape[0])], "csr"))


def exact_entries(values: Floats, budget: Budget) -> tuple[Array, int]:
    """The decimals as Python integers over one denominator."""
    if (typed := in_decimal_units(values)) is not None:
        return typed[0].astype(np.int64).astype(object), typed[1]
    require_time(budget, _SECONDS_PER_DECIMAL * len(values))
    numerators, denominators = rationals(values[:, None], decimal=True)
    return numerators[:, 0], denominators[0]


def exact_products(rows: Rows, vectors: list[Vector], budget: Budget) -> tuple[Array, int]:
    """rows @ vectors, as Python integers over one denominator."""
    budget.check()
    count = rows.entries.shape[0]
    require_memory(100 * count * len(vectors), "exact arithmetic on the model's rows")
    used = sorted(set().union(*vectors))
    block, usual = rows.entries[:, used], np.zeros(len(used))
    if rows.is_dense and count > 8:
        # A standardised dummy nearly always has one value, which is then multiplied only once.
        usual = np.sort(block[:9], axis=0)[4]
        usual[2 * (block[:9] == usual).sum(axis=0) < 9] = 0
        by_column = sparse.csc_array(block != usual)
        values = block[
            by_column.indices, np.repeat(np.arange(len(used)), np.diff(by_column.indptr))
        ]
    else:
        by_column = sparse.csc_array(block)
        values = by_column.data
    entries, denominator = exact_entries(np.append(values, usual), budget)
    bases = dict(zip(used, entries[len(values) :], strict=True))
    spans = dict(zip(used, map(slice, by_column.indptr, by_column.indptr[1:]), strict=True))
    products = np.zeros((count, len(vectors)), object)
    for product, vector in zip(products.T, vectors, strict=True):
        budget.check()
        product[:] = sum(bases[column] * weight for column, weight in vector.items())
        for column, weight in vector.items():
            own = entries[spans[column]]
            if len(own):
                product[by_column.indices[spans[column]]] += (
                    own - bases[column] if bases[column] else own
                ) * weight
    if (sums := rows.sums) is None:
        return products, denominator
    terms = products[sums.indices] * sums.data.astype(np.int64).astype(object)[:, None]
    totals, filled = np.zeros((sums.shape[0], len(vectors)), object), np.diff(sums.indptr) > 0
    totals[filled] = np.add.reduceat(terms, sums.indptr[:-1][filled]) if sums.nnz else 0
    return totals, denominator


def whole_product(block: Block, weights: list[int], terms: int = 1) -> tuple[Floats, int] | None:
    """block @ weights as whole floats over a power of ten, if `terms` of them add up unrounded."""
    is_dense = isinstance(block, np.ndarray)
    if (typed := in_decimal_units(block.ravel("F") if is_dense else block.data)) is None:
        return None
    whole, power = typed
    if is_dense:
        block = whole.reshape(block.shape, order="F")
    else:
        block = type(block)((whole, block.indices, block.indptr), block.shape)
    if reach_bits(largest(block, axis=0), weights) + terms.bit_length() > 53:
        return None
    return np.asarray(block @ np.array(weights, np.float64)), power


def reach_bits(sizes: Floats, weights: list[int]) -> int:
    """An e with Σ sizes · |weights| < 2**e, and each weight under it too."""
    bits = np.array([weight.bit_length() for weight in weights])
    return int((exponents(sizes) + bits).max()) + len(weights).bit_length()


def filled_rows(block: Block) -> Array:
    """Whether each row holds anything but zero."""
    if isinstance(block, np.ndarray):
        return np.asarray(block.any(axis=1))
    return (block != 0).sum(axis=1) > 0


def combine(basis: list[Vector], weights: dict[int, int]) -> Vector:
    total: Vector = {}
    for q, weight in weights.items():
        for column, entry in basis[q].items():
            total[column] = total.get(column, 0) + weight * entry
    return in_lowest_terms(total)


def in_lowest_terms(vector: Vector) -> Vector:
    """The same direction, without its zeros."""
    shared = math.gcd(*vector.values())
    return {column: entry // shared for column, entry in vector.items() if entry}


def as_floats(vectors: list[Vector], width: int) -> Floats:
    """A column for each vector, scaled so that its largest entry has size 1."""
    floats = np.zeros((width, len(vectors)))
    for column, vector in zip(floats.T, vectors, strict=True):
        most = max(map(abs, vector.values()), default=1)
        column[list(vector)] = [entry / most for entry in vector.values()]
    return floats


def sample(rows: Indices, size: int, rng: np.random.Generator) -> Indices:
    if len(rows) <= size:
        return rows
    return np.sort(rng.choice(rows, size, replace=False, shuffle=False))
