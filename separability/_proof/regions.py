"""Count the labellings that separate, in whole numbers, with no search and no rounding.

Each row a cuts the space of w along a·w = 0, and the labellings that separate are the regions of
those cuts. A new row adds a region for each one that it passes through: each labelling of the
earlier rows that extends both ways. Those are the regions within its own cut, which is the same
problem in one dimension fewer (Winder 1966; Zaslavsky 1975).
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from separability._budget import Budget
from separability._data.system import System
from separability._numeric.algebra import (
    bit_length,
    flint_matrix,
    independent_columns,
    python_matrix,
    require_time,
)
from separability._numeric.arrays import Array, Indices

_AT_ONCE = 2**15  # vectors
_MOST_MINORS = 2_000_000
_SHARES = 2**50  # every δ is a multiple of one of these


def cover_count(rows: int, rank: int) -> int:
    """The count for rows in general position, which no others exceed."""
    return 2 * sum(math.comb(rows - 1, k) for k in range(min(rows, rank))) if rows else 1


class Cuts(NamedTuple):
    """The distinct rows of A as Python integers, in a basis of its columns."""

    rows: Array
    shares: Array  # each column's δ, in `_SHARES`
    intercept: bool  # if so, the first column is its

    @property
    def most(self) -> int:
        return cover_count(*self.rows.shape)


def cuts_of(system: System, budget: Budget) -> Cuts:
    columns, rows, _ = system.exact(np.arange(system.shape[0]), budget=budget)
    deltas = np.append(system.points.accuracy(budget).deltas, 0.0)[columns]
    rows = np.array([*dict.fromkeys(map(tuple, rows))], object)
    rows, deltas = (np.roll(part, int(system.intercept), axis=-1) for part in (rows, deltas))
    require_time(budget, *rows.shape)
    basis = independent_columns(matrix := flint_matrix(rows))
    if len(basis) < min(rows.shape):  # only exact elimination shows that none was missed
        require_time(budget, *rows.shape, bit_length(rows), solves=1)
        echelon, _, rank = matrix.rref()
        basis = (python_matrix(echelon)[:rank] != 0).argmax(axis=1).tolist()
    shares = np.array([math.ceil(delta * _SHARES) for delta in deltas[basis]], object)
    return Cuts(rows[:, basis], shares, system.intercept)


def bounds(cuts: Cuts, budget: Budget) -> Iterator[tuple[int, int]]:
    """Lower and upper bounds on the count for the exact numbers, row by row, until they meet."""
    count, rank = cuts.rows.shape
    if not (cuts.rows != 0).any(axis=1).all():  # a row of zeros is on every plane
        yield 0, 0
        return
    rows = cuts.rows if count == rank else _distinct(cuts.rows, np.zeros(count, np.intp))[0]
    count, found = len(rows), 2
    if count == rank or rank <= 2:
        yield (cover_count(count, rank),) * 2
        return
    for k in range(1, count):
        yield found + 2 * (count - k), found + cover_count(count, rank) - cover_count(k, rank)
        found += 1 + _added(*_within(rows, np.array([k]), np.array([k])), budget)
    yield found, found


def _added(vectors: Array, groups: Indices, budget: Budget) -> int:
    """The regions of each group's cuts, less one for each group."""
    budget.check()
    vectors, groups = _distinct(vectors, groups)
    earlier = np.arange(len(groups)) - np.searchsorted(groups, groups)
    if vectors.shape[1] == 2:  # the first line adds one region, and each of the others two
        return len(groups) + int(np.count_nonzero(earlier))
    later = np.flatnonzero(earlier)
    batches = np.split(later, np.flatnonzero(np.diff(earlier[later].cumsum() // _AT_ONCE)) + 1)
    inner = (_within(vectors, batch, earlier[batch]) for batch in batches if len(batch))
    return len(groups) + sum(_added(*cuts, budget) for cuts in inner)


def _within(vectors: Array, chosen: Indices, earlier: Indices) -> tuple[Array, Indices]:
    """A group for each chosen vector: so many of those before it, as they are seen in its cut."""
    groups = np.repeat(np.arange(len(chosen)), earlier)
    others = vectors[np.arange(len(groups)) + (chosen - earlier.cumsum())[groups]]
    own, each, size = vectors[chosen], np.arange(len(groups)), abs(others).max()
    if max(size, abs(own).max()) >= 2**31:  # a difference of two products might overflow
        own, others = own.astype(object), others.astype(object)
    pivots, own = (own != 0).argmax(axis=1)[groups], own[groups]
    seen = others * own[each, pivots, None] - own * others[each, pivots, None]
    seen[each, pivots] = seen[:, -1]  # that column is now zero, and gives way to the last
    return seen[:, :-1], groups


def _distinct(vectors: Array, groups: Indices) -> tuple[Array, Indices]:
    """One of each direction in each group, in lowest terms. No vector may be zero."""
    divisors = abs(np.gcd.reduce(vectors.T))
    leading = vectors[np.arange(len(vectors)), (vectors != 0).argmax(axis=1)]
    vectors = vectors // np.where(leading < 0, -divisors, divisors)[:, None]
    span = 2 * int(abs(vectors).max()) + 1
    vectors = vectors.astype(np.int64 if span < 2**63 else object)
    fits = (int(groups[-1]) + 1) * span ** vectors.shape[1] < 2**63
    keys = groups.astype(np.int64 if fits else object)
    for column in vectors.T:  # the digits of one number
        keys = keys * span + column.astype(keys.dtype)
    kept = np.unique(keys, return_index=True)[1]
    return vectors[kept], groups[kept]


def is_steady(cuts: Cuts, budget: Budget) -> bool:
    """Whether rounding is proved to change no verdict, since no largest minor can fall to zero.

    A labelling of the exact numbers that separates then does so for all data within δ, and by Rohn
    and Kreslová (1994) with one plane. One that does not separate has its exact witness.
    """
    if not cuts.shares.any():
        return True
    (count, rank), rows = cuts.rows.shape, cuts.rows.copy()
    moves = abs(rows) * cuts.shares
    if cuts.intercept:  # moving the origin changes no minor, and makes the bound tighter
        rows[:, 1:] -= np.sort(rows[:, 1:], axis=0)[count // 2]
    if count == rank:  # A + E is regular if each row of |E| |A⁻¹| sums to less than 1
        require_time(budget, count, count, bit_length(rows), solves=count // 8)
        tops, bottom = flint_matrix(rows).inv().numer_denom()
        return (moves @ abs(python_matrix(tops)).sum(axis=1)).max() < int(bottom) * _SHARES
    if math.comb(count, min(rank, count // 2)) > _MOST_MINORS:
        return False
    # By Laplace's expansion, a minor moves by at most perm(|A| + E) − perm(|A|).
    sizes = abs(rows) * _SHARES
    minors, fixed, moved = _minors(np.stack([rows * _SHARES, sizes, sizes + moves]), budget)
    return bool(((minors == 0) | (abs(minors) > moved - fixed)).all())


def _minors(matrices: Array, budget: Budget) -> Array:
    """On every set of rows: the first matrix's determinant, and the permanents of the others."""
    _, count, rank = matrices.shape
    sets, values = np.arange(count)[:, None], matrices[:, :, 0]
    # Sets are in order of their last member, so that a set's place is Σ C(its i-th member, i + 1).
    places = np.array([[math.comb(n, k + 1) for k in range(rank - 1)] for n in range(count)])
    for size in range(2, rank + 1):
        shorter = places[:, size - 2]
        heads = np.concatenate([np.arange(before) for before in shorter])
        sets = np.column_stack([sets[heads], np.repeat(np.arange(count), shorter)])
        sums = np.zeros((len(matrices), len(sets)), object)
        for first in range(0, len(sets), _AT_ONCE):
            budget.check()
            some = sets[part := slice(first, first + _AT_ONCE)]
            for i in range(size):
                rest = places[np.delete(some, i, axis=1), np.arange(size - 1)].sum(axis=1)
                terms = matrices[:, some[:, i], size - 1] * values[:, rest]
                terms[0] *= (-1) ** i
                sums[:, part] += terms
        values = sums
    return values
