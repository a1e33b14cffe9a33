"""The rows of A on a subspace: A N, for a basis N of integer vectors, with every zero proved.

Each float in A stands for its shortest decimal.
"""

import math
from typing import TypeAlias

import numpy as np
from scipy import sparse

from separability._budget import Budget, require_memory
from separability._problem.arrays import (
    TINY,
    UNIT_ROUNDOFF,
    Array,
    Block,
    Floats,
    Indices,
    exponents,
    joined,
    largest,
)
from separability._problem.rationals import Rationals, rationals
from separability._problem.sources import Source

Vector: TypeAlias = dict[int, int]  # column to entry, without the zeros

_ACCURACY = 2.0**-34  # a sum that cancels too much for this is worked out exactly
_EXACT_AT_ONCE = 2**18


def exact_entries(values: Floats) -> tuple[Array, int]:
    """The decimals as Python integers over one denominator. A repeated value is read once."""
    if not len(values):
        return np.zeros(0, object), 1
    distinct, places = np.unique(values, return_inverse=True)
    numerators, denominators = rationals(distinct[:, None], decimal=True)
    return numerators[places, 0], denominators[0]


def exact_products(rows: Block, vectors: list[Vector]) -> tuple[Array, int]:
    """rows @ vectors, as Python integers over one denominator."""
    require_memory(100 * rows.shape[0] * len(vectors), "exact arithmetic on the model's rows")
    by_column = sparse.csc_array(rows)
    entries, denominator = exact_entries(by_column.data)
    edges = by_column.indptr.tolist()
    products = np.zeros((rows.shape[0], len(vectors)), object)
    for product, vector in zip(products.T, vectors, strict=True):
        for column, weight in vector.items():
            start, end = edges[column], edges[column + 1]
            if start < end:
                product[by_column.indices[start:end]] += entries[start:end] * weight
    return products, denominator


def filled_rows(block: Block) -> Array:
    """Whether each row holds anything but zero."""
    if isinstance(block, np.ndarray):
        return np.asarray(block.any(axis=1))
    return (block != 0).sum(axis=1) > 0


class Reduced(Source):
    """A N for the rows where it is not zero, which `nonzero_rows` lists. Column q is over 2**shifts[q]."""

    def __init__(self, A: Block, basis: list[Vector], budget: Budget) -> None:
        # Unit vectors go first, as their columns are A's own and can be taken together.
        self.basis = sorted(basis, key=lambda vector: len(vector) > 1)
        units = [next(iter(vector)) for vector in self.basis if len(vector) == 1]
        self.shifts = [0] * len(units)
        self.relative_error, self.absolute_error = 2 * UNIT_ROUNDOFF, TINY
        parts = [A if units == list(range(A.shape[1])) else A[:, units]]
        is_dense = isinstance(A, np.ndarray)
        by_column = A if is_dense or len(units) == len(basis) else A.tocsc()
        for vector in self.basis[len(units) :]:
            budget.check()
            column = self._product(by_column[:, list(vector)], list(vector.values()), budget)
            parts.append(column[:, None] if is_dense else sparse.coo_array(column[:, None]))
        floats = joined(parts, axis=1) if len(parts) > 1 else parts[0]
        self.nonzero_rows = np.flatnonzero(filled_rows(floats))
        everything = len(self.nonzero_rows) == A.shape[0]
        self.A, self.floats = (
            (A, floats) if everything else (A[self.nonzero_rows], floats[self.nonzero_rows])
        )
        self.shape = self.floats.shape
        self.sizes = largest(self.floats, axis=0)
        self.magnitude = float(self.sizes.max(initial=0))
        self.entries_per_row = self.floats.size / max(1, self.shape[0])

    def take(self, rows: slice | Indices) -> Block:
        return self.floats[rows]

    def exact(self, rows: Indices, columns: Indices) -> Rationals:
        tops, bottom = exact_products(self.A[rows], [self.basis[q] for q in columns])
        bottoms = np.array([bottom << self.shifts[q] for q in columns], object)
        pairs = zip(bottoms, tops.T, strict=True)
        shared = np.array([math.gcd(below, *above) for below, above in pairs], object)
        return Rationals(tops // shared, bottoms // shared)

    @np.errstate(all="ignore")
    def _product(self, block: Block, weights: list[int], budget: Budget) -> Floats:
        """One column of A N, from the columns of A that its vector uses."""
        block = block if isinstance(block, np.ndarray) else block.tocsr()
        entries = block if isinstance(block, np.ndarray) else block.data
        sizes, bits = largest(block, axis=0), np.array([w.bit_length() for w in weights])
        reach_bits = int((exponents(sizes) + bits).max()) + len(weights).bit_length()
        if reach_bits <= 52 and (entries == np.rint(entries)).all():  # nothing can round
            self.shifts.append(0)
            return np.asarray(block @ np.array(weights, np.float64))

        shift = max(0, int(bits.max()) - 1000, reach_bits if reach_bits > 52 else 0)
        self.shifts.append(shift)
        w = np.array([weight / (1 << shift) for weight in weights])
        values = np.asarray(block @ w)
        # Rounding in the sum, in w and in the entries; then underflow in each of the three.
        error = (abs(block) @ np.abs(w)) * (2 * (len(w) + 3) * UNIT_ROUNDOFF)
        error += TINY * (sizes + np.abs(w) + 2).sum()
        clear = error < _ACCURACY * np.abs(values)
        worst = (error[clear] / np.abs(values[clear])).max(initial=0)
        self.relative_error = max(self.relative_error, float(worst))

        doubtful = np.flatnonzero(~clear & filled_rows(block))
        step = max(1, _EXACT_AT_ONCE * block.shape[0] // max(1, entries.size))
        for start in range(0, len(doubtful), step):
            budget.check()
            rows = doubtful[start : start + step]
            tops, bottom = exact_products(block[rows], [dict(enumerate(weights))])
            values[rows] = 0.0
            rows, tops = rows[tops[:, 0] != 0], tops[tops != 0]
            nearest = (tops / (bottom << shift)).astype(np.float64)
            values[rows] = np.maximum(np.abs(nearest), TINY) * np.where(tops > 0, 1, -1)
        return values

    def combination(self, weights: dict[int, int]) -> Vector:
        """The vector whose column of A N is this combination of the present columns."""
        most = max(self.shifts[q] for q in weights)
        return combine(self.basis, {q: z << most - self.shifts[q] for q, z in weights.items()})


def combine(basis: list[Vector], weights: dict[int, int]) -> Vector:
    total: Vector = {}
    for q, weight in weights.items():
        for column, entry in basis[q].items():
            total[column] = total.get(column, 0) + weight * entry
    return in_lowest_terms(total)


def in_lowest_terms(vector: Vector) -> Vector:
    """The same line, with the first entry positive."""
    shared = math.gcd(*vector.values())
    if next(entry for entry in vector.values() if entry) < 0:
        shared = -shared
    return {column: entry // shared for column, entry in vector.items() if entry}


def sample(rows: Indices, size: int, rng: np.random.Generator) -> Indices:
    if len(rows) <= size:
        return rows
    return np.sort(rng.choice(rows, size, replace=False, shuffle=False))
