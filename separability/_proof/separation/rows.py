"""Rows of exact numbers, and their exact products with integer vectors."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from separability._budget import Budget, require_memory
from separability._data.numbers import DOUBLE, SINGLE
from separability._data.rationals import rationals
from separability._numeric.arrays import (
    Array,
    Block,
    Floats,
    Indices,
    densified,
    exponents,
    joined,
    largest,
)
from separability._numeric.pacing import require_time

Vector: TypeAlias = dict[int, int]  # column to entry, without the zeros

_SECONDS_PER_DECIMAL = 5e-7
_POWERS = np.array([float(10**power) for power in range(23)])  # all that float64 holds exactly


class Meaning(NamedTuple):
    """What the floats of each column stand for: their bits, unless this says otherwise."""

    typed: Array  # a mask of those that stand for their decimals
    deltas: Floats
    # Where the floats only come nearest: each row's numerator, and one denominator.
    originals: Mapping[int, tuple[Array, int]]

    @classmethod
    def whole(cls, width: int) -> "Meaning":
        return cls(np.ones(width, bool), np.zeros(width), {})

    @property
    def tie_deltas(self) -> Floats:
        """How far a tie may move each column. Half precision moves as it does for a witness."""
        return np.where(self.deltas > SINGLE, DOUBLE, self.deltas)

    def of_columns(self, columns: Sequence[int] | Indices) -> "Meaning":
        places = enumerate(columns) if self.originals else ()
        originals = {k: self.originals[j] for k, j in places if j in self.originals}
        return Meaning(self.typed[columns], self.deltas[columns], originals)

    def of_rows(self, rows: Array) -> "Meaning":
        originals = {j: (tops[rows], bottom) for j, (tops, bottom) in self.originals.items()}
        return self._replace(originals=originals)

    def beside(self, other: "Meaning") -> "Meaning":
        more = {len(self.typed) + j: numbers for j, numbers in other.originals.items()}
        typed, deltas = np.append(self.typed, other.typed), np.append(self.deltas, other.deltas)
        return Meaning(typed, deltas, {**self.originals, **more})


@dataclass(frozen=True, eq=False)
class Rows:
    """The matrix `entries`, or `sums` @ `entries` for a sparse matrix of whole numbers.

    The product is not formed, as floats would round it.
    """

    entries: Block
    meaning: Meaning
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

    @cached_property
    def computed(self) -> set[int]:
        """The columns that carry rounding."""
        return set(np.flatnonzero(self.meaning.deltas).tolist())

    def is_computed_on(self, vectors: Iterable[Vector]) -> bool:
        return bool(self.computed) and not all(map(self.computed.isdisjoint, vectors))

    def __getitem__(self, rows: Indices) -> "Rows":
        if self.sums is None:
            return Rows(self.entries[rows], self.meaning.of_rows(rows))
        sums = self.sums[rows]
        if 2 * sums.nnz > sums.shape[1]:
            return replace(self, sums=sums)
        used, places = np.unique(sums.indices, return_inverse=True)
        sums = sparse.csr_array((sums.data, places, sums.indptr), (len(rows), len(used)))
        return Rows(self.entries[used], self.meaning.of_rows(used), sums)

    def columns(self, columns: list[int]) -> "Rows":
        entries = self.entries[:, columns] if self.is_dense else self._csc[:, columns].tocsr()
        return Rows(entries, self.meaning.of_columns(columns), self.sums)

    def summed(self, values: Block, sizes: bool = False) -> Block:
        """From something for each row of `entries`, the same for each row; or a bound on it."""
        if self.sums is None:
            return values
        return (abs(self.sums) if sizes else self.sums) @ values

    def __abs__(self) -> "Rows":
        """Each entry's size; for a sum, that of all its terms."""
        originals = {j: (abs(tops), bottom) for j, (tops, bottom) in self.meaning.originals.items()}
        sums = None if self.sums is None else abs(self.sums.copy())
        return Rows(abs(self.entries), self.meaning._replace(originals=originals), sums)

    def with_rows(self, whole: Block) -> "Rows":
        """With some sparse rows of whole numbers below."""
        entries = joined([self.entries, whole.toarray() if self.is_dense else whole], axis=0)
        originals = {}
        for j, (tops, bottom) in self.meaning.originals.items():
            more = densified(whole[:, [j]])[:, 0].astype(np.int64).astype(object)
            originals[j] = np.append(tops, more * bottom), bottom
        sums, each = self.sums, sparse.eye_array(whole.shape[0])
        sums = None if sums is None else sparse.block_diag([sums, each], "csr")
        return Rows(entries, self.meaning._replace(originals=originals), sums)

    def after(self, whole: Block) -> "Rows":
        """With some columns of whole numbers in front."""
        meaning = Meaning.whole(whole.shape[1]).beside(self.meaning)
        return Rows(joined([whole, self.entries], axis=1), meaning, self.sums)

    @cached_property
    def _csc(self) -> Block:
        return self.entries.tocsc()


def exact_entries(
    meaning: Meaning, values: Floats, rows: Indices, columns: Indices, budget: Budget
) -> tuple[Array, int]:
    """What the floats in these places stand for, as Python integers over one denominator."""
    parts, is_left = [], values != 0
    for j, (tops, bottom) in meaning.originals.items():
        parts.append((places := is_left & (columns == j), tops[rows[places]], bottom))
        is_left = is_left & ~places
    is_typed = meaning.typed[columns]
    for places, decimal in (is_left & is_typed, True), (is_left & ~is_typed, False):
        if not len(some := values[places]):
            continue
        if decimal and (short := in_decimal_units(some)) is not None:
            parts.append((places, short[0].astype(np.int64).astype(object), short[1]))
        else:
            require_time(budget, _SECONDS_PER_DECIMAL * len(some))
            numerators, denominators = rationals(some[:, None], decimal)
            parts.append((places, numerators[:, 0], denominators[0]))
    entries, common = np.zeros(len(values), object), math.lcm(*(part[2] for part in parts))
    for places, tops, bottom in parts:
        entries[places] = tops if bottom == common else tops * (common // bottom)
    return entries, common


def exact_products(rows: Rows, vectors: list[Vector], budget: Budget) -> tuple[Array, int]:
    """rows @ vectors, as Python integers over one denominator."""
    budget.check()
    count = rows.entries.shape[0]
    require_memory(100 * count * len(vectors), "exact arithmetic on the model's rows")
    used = sorted(set().union(*vectors))
    block, usual = rows.entries[:, used], np.zeros(len(used))
    has_usual = rows.is_dense and count > 8 and not rows.meaning.originals
    if has_usual:
        # A standardised dummy nearly always has one value, which is then multiplied only once.
        usual = np.sort(block[:9], axis=0)[4]
        usual[2 * (block[:9] == usual).sum(axis=0) < 9] = 0
    by_column = sparse.csc_array(block != usual if has_usual else block)
    places = by_column.indices, np.repeat(np.arange(len(used)), np.diff(by_column.indptr))
    values = block[places] if has_usual else by_column.data
    entries, denominator = exact_entries(
        rows.meaning.of_columns(used),
        np.append(values, usual),
        np.append(places[0], np.zeros(len(used), np.intp)),
        np.append(places[1], np.arange(len(used))),
        budget,
    )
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


def in_decimal_units(values: Floats) -> tuple[Floats, int] | None:
    """Whole numbers under 10¹⁵ and a power of ten whose quotients are the decimals, if any are.

    Two decimals of 15 digits never share a float, so one that rounds to a value is its shortest.
    """
    largest = float(np.abs(values).max(initial=0))
    for power in _POWERS[1e15 / max(largest, 1e-30) > _POWERS]:
        for some in (values[:: 1 + len(values) // 64], values):
            if not np.array_equal((whole := np.rint(some * power)) / power, some):
                break
        else:
            return whole, int(power)
    return None


def whole_product(rows: Rows, weights: list[int], terms: int = 1) -> tuple[Floats, int] | None:
    """entries @ weights as whole floats over a power of ten, if `terms` of them add unrounded."""
    block = rows.entries
    typed = in_decimal_units(block.ravel("F") if rows.is_dense else block.data)
    if typed is None or rows.meaning.originals or (typed[1] > 1 and not rows.meaning.typed.all()):
        return None
    whole, power = typed
    if rows.is_dense:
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


def axes(columns: Iterable[int]) -> list[Vector]:
    return [{int(column): 1} for column in columns]


def in_integers(entries: Mapping[int, Fraction]) -> Vector:
    """The same direction."""
    common = math.lcm(*(entry.denominator for entry in entries.values()))
    return {j: x.numerator * (common // x.denominator) for j, x in entries.items() if x}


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
