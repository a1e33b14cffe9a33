"""The rows of A on a subspace: A N, for a basis N of integer vectors, with every zero proved."""

import math
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from separability._budget import Budget
from separability._data.decimals import decimal_tails
from separability._data.rationals import Rationals, rationals
from separability._data.sources import Source
from separability._numeric.arrays import (
    TINY,
    UNIT_ROUNDOFF,
    Array,
    Block,
    Floats,
    Indices,
    densified,
    exponents,
    joined,
    largest,
    take_columns,
)
from separability._numeric.blocked import pieces
from separability._proof.separation.rows import (
    Rows,
    Vector,
    combine,
    exact_products,
    filled_rows,
    reach_bits,
    whole_product,
)

_ACCURACY = 2.0**-34  # a sum that cancels too much for this is worked out exactly
_EXACT_AT_ONCE = 2**18


class Reduced(Source):
    """A N, on the `nonzero_rows` alone. Column q is divided by 2**shifts[q]."""

    def __init__(self, A: Rows, basis: list[Vector], budget: Budget) -> None:
        self.relative_error, self.absolute_error = 2 * UNIT_ROUNDOFF, TINY
        self.budget = budget
        basis = [dict.fromkeys(vector, 1) if len(vector) == 1 else vector for vector in basis]
        # A's own columns need no arithmetic, and whole numbers can all be multiplied at once.
        own = [vector for vector in basis if len(vector) == 1 and A.sums is None]
        rest = [vector for vector in basis if len(vector) > 1 or A.sums is not None]
        terms = A.most_terms
        whole, others = _by_wholeness(A, rest, terms, budget)
        self.basis, self.shifts = own + whole + others, [0] * (len(own) + len(whole))
        parts = []
        if A.sums is None:
            columns = [next(iter(vector)) for vector in own]
            are_all = columns == list(range(A.shape[1]))
            parts.append(A.entries if are_all else take_columns(A.entries, np.array(columns, int)))
        if whole or not parts:
            parts.append(A.summed(_times_whole(A.entries, whole, budget)))
        for vector in others:
            budget.check()
            block = A.columns(list(vector))
            column = self._product(block, list(vector.values()), terms, budget)[:, None]
            parts.append(column if A.is_dense else sparse.coo_array(column))
        floats = joined(parts, axis=1) if len(parts) > 1 else parts[0]
        budget.check()
        self.nonzero_rows = rows = np.flatnonzero(filled_rows(floats))
        self.A, self.floats = (A, floats) if len(rows) == A.shape[0] else (A[rows], floats[rows])
        self.shape = self.floats.shape
        budget.check()
        self.sizes = largest(self.floats, axis=0)
        self.magnitude = float(self.sizes.max(initial=0))
        self.entries_per_row = self.floats.size / max(1, self.shape[0])

    def take(self, rows: slice | Indices) -> Block:
        return self.floats[rows]

    def exact(self, rows: Indices, columns: Indices) -> Rationals:
        vectors = [self.basis[q] for q in columns]
        if (typed := self._typed(vectors)) is not None:
            cells = densified(self.floats[rows][:, columns])
            exact = Rationals(np.empty(cells.shape, object), np.empty(len(columns), object))
            for decimal in set(typed.tolist()):
                part = typed == decimal
                exact[0][:, part], exact[1][part] = rationals(cells[:, part], decimal)
            return exact
        tops, bottom = exact_products(self.A[rows], vectors, self.budget)
        bottoms = np.array([bottom << self.shifts[q] for q in columns], object)
        pairs = zip(bottoms, tops.T, strict=True)
        shared = np.array([math.gcd(below, *above) for below, above in pairs], object)
        return Rationals(tops // shared, bottoms // shared)

    def tails(self, rows: Indices) -> Floats:
        if (typed := self._typed(self.basis)) is None:
            return super().tails(rows)
        tails, block = np.zeros((len(rows), len(typed))), densified(self.floats[rows])[:, typed]
        tails[:, typed] = decimal_tails(block.ravel()).reshape(block.shape)
        return tails

    def _typed(self, vectors: list[Vector]) -> Array | None:
        """Which of these columns are decimals, if their floats alone say what they are."""
        columns, meaning = [j for vector in vectors for j in vector], self.A.meaning
        is_own = self.A.sums is None and len(columns) == len(vectors)
        is_own = is_own and meaning.originals.keys().isdisjoint(columns)
        return meaning.typed[columns] if is_own else None

    def combination(self, weights: dict[int, int]) -> Vector:
        """The vector whose column of A N is this combination of the present columns."""
        most = max(self.shifts[q] for q in weights)
        return combine(self.basis, {q: z << most - self.shifts[q] for q, z in weights.items()})

    @np.errstate(all="ignore")
    def _product(self, rows: Rows, weights: list[int], terms: int, budget: Budget) -> Floats:
        """One column of A N, from the columns of A that its vector uses."""
        block = rows.entries
        if (typed := whole_product(rows, weights, terms)) is not None:  # only the division rounds
            self.shifts.append(0)
            return np.asarray(rows.summed(typed[0])) / typed[1]

        sizes = largest(block, axis=0)
        reach = reach_bits(sizes, weights) + (terms - 1).bit_length()
        shift = max(0, max(map(int.bit_length, weights)) - 1000, reach if reach > 52 else 0)
        self.shifts.append(shift)
        w = np.array([weight / (1 << shift) for weight in weights])
        values, error = _summed(rows, np.asarray(block @ w), terms)
        # Rounding in the product, in w and in the entries; then underflow in each of the three.
        error += rows.summed(abs(block) @ np.abs(w), sizes=True) * (
            2 * (len(w) + 3) * UNIT_ROUNDOFF
        )
        error += TINY * terms * (sizes + np.abs(w) + 2).sum()
        clear = error < _ACCURACY * np.abs(values)
        worst = (error[clear] / np.abs(values[clear])).max(initial=0)
        self.relative_error = max(self.relative_error, float(worst))

        doubtful = np.flatnonzero(~clear & (rows.summed(filled_rows(block), sizes=True) > 0))
        step = max(1, _EXACT_AT_ONCE * block.shape[0] // max(1, block.size * terms))
        for start in range(0, len(doubtful), step):
            budget.check()
            some = doubtful[start : start + step]
            tops, bottom = exact_products(rows[some], [dict(enumerate(weights))], budget)
            values[some] = 0.0
            some, tops = some[tops[:, 0] != 0], tops[tops != 0]
            nearest = (tops / (bottom << shift)).astype(np.float64)
            values[some] = np.maximum(np.abs(nearest), TINY) * np.where(tops > 0, 1, -1)
        return values


def exact_signs(A: Rows, vector: Vector, budget: Budget) -> Array:
    """The sign of each row's score."""
    signs = np.zeros(A.shape[0], np.int8)
    if vector:
        scores = Reduced(A, [vector], budget)
        signs[scores.nonzero_rows] = np.sign(densified(scores.floats)[:, 0])
    # `Reduced` keeps only the line of a vector with one entry.
    return -signs if len(vector) == 1 and min(vector.values()) < 0 else signs


def _summed(rows: Rows, values: Floats, terms: int) -> tuple[Floats, Floats]:
    """The rows' sums of these values, and a bound on what summing has added to their error.

    The values' leading parts lie on a grid so coarse that no sum of them rounds.
    """
    if rows.sums is None:
        return values, np.zeros(len(values))
    grid = np.ldexp(
        1.0, max(-1000, int(exponents(np.abs(values).max(initial=0))) + terms.bit_length() - 52)
    )
    leading = np.rint(values / grid) * grid
    totals = rows.summed(leading) + rows.summed(values - leading)
    reach = terms * rows.summed(np.abs(values - leading), sizes=True) + np.abs(totals)
    return totals, 2 * UNIT_ROUNDOFF * reach


def _by_wholeness(
    A: Rows, vectors: list[Vector], terms: int, budget: Budget
) -> tuple[list[Vector], list[Vector]]:
    """The vectors whose products are whole numbers that no sum can round, and the others."""
    entries, used = A.entries, np.array(sorted(set().union(*vectors)), np.intp)
    if not len(used):
        return [], []
    is_whole, sizes = np.ones(len(used), bool), np.zeros(entries.shape[1])
    for block in _in_pieces(entries, used, budget):
        if not isinstance(block, np.ndarray):
            is_whole[block.indices[block.data != np.rint(block.data)]] = False
        elif (is_broken := block != np.rint(block)).any():
            is_whole &= ~is_broken.any(axis=0)
        sizes[used] = np.maximum(sizes[used], largest(block, axis=0))
    columns = set(used[is_whole].tolist()) - A.meaning.originals.keys()
    groups: tuple[list[Vector], list[Vector]] = [], []
    for vector in vectors:
        reach = reach_bits(sizes[list(vector)], list(vector.values())) + terms.bit_length()
        groups[not (columns.issuperset(vector) and reach <= 53)].append(vector)
    return groups


def _times_whole(entries: Block, vectors: list[Vector], budget: Budget) -> Block:
    columns = np.array([column for vector in vectors for column in vector], np.intp)
    weights = np.array([weight for vector in vectors for weight in vector.values()], np.float64)
    used, places = np.unique(columns, return_inverse=True)
    edges = np.cumsum([0, *map(len, vectors)])
    N = sparse.csc_array((weights, places, edges), (len(used), len(vectors)))
    factor = N.toarray() if isinstance(entries, np.ndarray) else N.tocsr()
    return joined([block @ factor for block in _in_pieces(entries, used, budget)], axis=0)


def _in_pieces(entries: Block, columns: Indices, budget: Budget) -> Iterator[Block]:
    """These columns: dense ones a run of rows at a time, which stays in the cache."""
    if not (isinstance(entries, np.ndarray) and entries.size):
        yield take_columns(entries, columns)
        return
    for rows in pieces(len(entries), budget, entries=entries.shape[1]):
        yield take_columns(entries[rows], columns)
