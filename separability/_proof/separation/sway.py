"""Scores beside their rounding. A row's sway along w, Σ δⱼ|aⱼwⱼ|, is the most that δ can do."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from separability._budget import Budget
from separability._data.numbers import BRAIN, DOUBLE, SINGLE
from separability._data.rationals import Rationals
from separability._data.sources import Source
from separability._numeric.arrays import (
    TINY,
    UNIT_ROUNDOFF,
    Array,
    Block,
    Floats,
    Indices,
    densified,
    largest,
    take_columns,
)
from separability._numeric.blocked import matmul, pieces
from separability._proof.precise import precise_product
from separability._proof.separation.reduced import Reduced
from separability._proof.separation.rows import (
    Rows,
    Vector,
    as_floats,
    exact_products,
    in_integers,
)

FINEST = int(1 / DOUBLE)  # every δ is a whole multiple of its inverse


def swaying(vector: Vector, deltas: Floats) -> Vector:
    """The vector whose product with a row's sizes is `FINEST` times its sway."""
    return {j: abs(x) * int(deltas[j] * FINEST) for j, x in vector.items() if deltas[j]}


def signs_beyond_sway(A: Rows, vectors: list[Vector], deltas: Floats, budget: Budget) -> Array:
    """For each row and vector: the sign of the score, or 0 if the score is within its sway."""
    used = np.array(sorted(set().union(*vectors)), np.intp)
    W, signs = as_floats(vectors, A.shape[1])[used], np.zeros((A.shape[0], len(vectors)), np.int8)
    touches = np.zeros((A.shape[1], len(vectors)))
    for column, vector in zip(touches.T, vectors, strict=True):
        column[list(vector)] = 1
    for part in pieces(len(signs), budget, entries=8 * (len(used) + len(vectors))):
        rows = np.arange(part.start, part.stop)
        is_open = np.ones((len(rows), len(vectors)), bool)
        for slices in (0, 2):
            some = A[rows]
            block = take_columns(some.entries, used)
            is_open &= some.summed(matmul((block != 0) * 1.0, touches[used]), sizes=True) > 0
            is_known, found = _in_floats(some, block, W, deltas[used], slices)
            signs[rows] = np.where(is_open & is_known, found, signs[rows])
            is_open &= ~is_known
            is_left = is_open.any(axis=1)
            if not len(rows := rows[is_left]):
                break
            is_open = is_open[is_left]
        for q in np.flatnonzero(is_open.any(axis=0)) if len(rows) else ():
            places = rows[is_open[:, q]]
            scores, sways = _exactly(A[places], [vectors[q]], deltas, budget)
            signs[places, q] = (np.sign(scores) * (abs(scores) > sways))[:, 0]
    return signs


@np.errstate(all="ignore")
def _in_floats(
    A: Rows, block: Block, W: Floats, deltas: Floats, slices: int
) -> tuple[Array, Array]:
    """Where floats can tell, and what they tell. No entry of W is larger than 1."""
    values, errors = precise_product(block, W, slices)
    sizes, terms = abs(block), A.most_terms
    # Underflow in W, in the entries and in their products; then rounding in W and in the entries.
    underflow = 4 * TINY * len(W) * (2 + largest(block, axis=1))[:, None]
    errors += underflow + 2.1 * UNIT_ROUNDOFF * matmul(sizes, np.abs(W))
    errors = A.summed(errors + (terms - 1) * UNIT_ROUNDOFF * np.abs(values), sizes=True)
    values = A.summed(values)
    sways = A.summed(matmul(sizes, deltas[:, None] * np.abs(W)), sizes=True)
    errors = 1.01 * errors + 2 * (len(W) + terms + 4) * UNIT_ROUNDOFF * sways
    is_known = (np.abs(np.abs(values) - sways) > errors) & np.isfinite(values + sways)
    return is_known, np.sign(values) * (np.abs(values) > sways)


def _exactly(A: Rows, vectors: list[Vector], deltas: Floats, budget: Budget) -> tuple[Array, Array]:
    """The scores and the sways, as integers in one unit."""
    scores, below = exact_products(A, vectors, budget)
    sways, under = exact_products(abs(A), [swaying(v, deltas) for v in vectors], budget)
    return scores * (under * FINEST), sways * below


@np.errstate(all="ignore")
def move_little(A: Rows, vectors: list[Vector], budget: Budget) -> Array:
    """For each vector, whether its last column can make every score zero by a move of at most √δ
    times its largest entry. Otherwise columns that cancel could lend their sway to any other.
    """
    sizes, deltas = largest(A.entries, axis=0), A.meaning.tie_deltas
    W, ends = as_floats(vectors, A.shape[1]), [max(vector) for vector in vectors]
    limits = np.sqrt([max(deltas[list(vector)]) for vector in vectors]) * sizes[ends]
    moves = np.zeros(len(vectors))
    for part in pieces(A.shape[0], budget, entries=8 * sum(W.shape)):
        some = A[np.arange(part.start, part.stop)]
        moves = np.maximum(moves, largest(some.summed(matmul(some.entries, W)), axis=0))
    # Rounding in the product, in W, in the entries and in the sums; then underflow.
    errors = 2 * (len(W) + A.most_terms + 4) * UNIT_ROUNDOFF * (sizes @ np.abs(W))
    errors += 4 * TINY * (sizes + 2).sum()
    are_small = 1.01 * (moves + A.most_terms * errors) < limits * np.abs(W[ends, range(len(ends))])
    for q in np.flatnonzero(~are_small):
        scores, bottom = exact_products(A, [vectors[q]], budget)
        allowed = Fraction(0.99 * limits[q]) * abs(vectors[q][ends[q]]) * bottom
        are_small[q] = abs(scores).max(initial=0) <= allowed
    return np.asarray(are_small)


def cancel_within_sway(
    A: Rows, weights: Sequence[Fraction], vectors: list[Vector], budget: Budget
) -> bool:
    """Whether along each vector the rows' weighted scores sum to no more than their sways do."""
    if len(weights) != A.shape[0] or min(weights) <= 0:
        return False
    whole = np.array(list(in_integers(dict(enumerate(weights))).values()), object)
    scores, sways = _exactly(A, vectors, A.meaning.tie_deltas, budget)
    return bool((abs(whole @ scores) <= whole @ sways).all())


class Blurred(Source):
    """A N with about the rounding that A's δ gives it, for a search. It proves nothing about A,
    unless it `is_plain`: some columns of A itself.

    An entry within its sway is zero, and a column's δ is its sways beside its sizes.
    """

    @np.errstate(all="ignore")
    def __init__(self, reduced: Reduced, deltas: Floats) -> None:
        A, basis = reduced.A, reduced.basis
        self.reduced, self.floats, self.shape = reduced, reduced.floats, reduced.shape
        self.magnitude, self.entries_per_row = reduced.magnitude, reduced.entries_per_row
        self.relative_error, self.absolute_error = reduced.relative_error, reduced.absolute_error
        self.deltas = np.array([max(deltas[j] for j in vector) for vector in basis])
        self.by_rule = bool(self.deltas.max(initial=0) > SINGLE)
        mixed = [q for q in np.flatnonzero(self.deltas) if len(basis[q]) > 1 or A.sums is not None]
        self.is_plain, self.has_zeros = not mixed, False
        if not mixed:
            return
        W = np.zeros((A.shape[1], len(mixed)))
        for column, q in zip(W.T, mixed, strict=True):
            column[list(basis[q])] = [abs(x) / (1 << reduced.shifts[q]) for x in basis[q].values()]
        entries, sizes = abs(A.entries), np.abs(densified(self.floats[:, mixed]))
        sways, least = (
            A.summed(matmul(entries, W * shares[:, None]), sizes=True)
            for shares in (deltas, A.meaning.tie_deltas)
        )
        shares = np.nan_to_num(2 * sways.sum(axis=0) / sizes.sum(axis=0))
        self.deltas[mixed] = np.minimum(shares, BRAIN)
        rows, columns = np.nonzero((sizes > 0) & (sizes <= least))
        if len(rows):
            self.floats, self.has_zeros = self.floats.copy(), True
            self.floats[rows, np.array(mixed)[columns]] = 0

    def take(self, rows: slice | Indices) -> Block:
        return self.floats[rows]

    def exact(self, rows: Indices, columns: Indices) -> Rationals:
        exact = self.reduced.exact(rows, columns)
        if self.has_zeros:
            exact.numerators[densified(self.floats[rows][:, columns]) == 0] = 0
        return exact

    def tails(self, rows: Indices) -> Floats:
        return self.reduced.tails(rows) * (densified(self.floats[rows]) != 0)
