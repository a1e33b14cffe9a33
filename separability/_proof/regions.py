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
    require_exact_time,
)
from separability._numeric.arrays import UNIT_ROUNDOFF, Array, Indices

_AT_ONCE = 2**15  # vectors
_MOST_HELD, _MOST_IN_FLOATS = 2_000_000, 200_000_000  # minors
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
    count, width = rows.shape
    require_exact_time(budget, count, width)
    basis = independent_columns(matrix := flint_matrix(rows))
    if len(basis) < min(rows.shape):  # only exact elimination shows that none was missed
        require_exact_time(budget, count, width, bit_length(rows), solves=1)
        echelon, _, rank = matrix.rref()
        basis = (python_matrix(echelon)[:rank] != 0).argmax(axis=1).tolist()
    shares = np.array([math.ceil(delta * _SHARES) for delta in deltas[basis]], object)
    return Cuts(rows[:, basis], shares, system.intercept)


def bounds(cuts: Cuts, budget: Budget) -> Iterator[tuple[int, int]]:
    """Lower and upper bounds on the count, row by row, until they meet.

    There are none if rounding might change a verdict. It cannot if no largest minor can be moved
    to zero that is not zero already. A labelling that separates then does so for all data within δ,
    and with one plane (Rohn and Kreslová 1994). Any other has its exact witness.
    """
    count, rank = cuts.rows.shape
    if not cuts.shares.any():
        yield from _exact_bounds(cuts, budget)
    elif count == rank:
        yield from [(cuts.most, cuts.most)] * _stays_regular(cuts, budget)
    elif math.comb(count, min(rank - 1, count // 2)) <= _MOST_HELD:
        minors = math.comb(count, rank)
        if minors <= _MOST_IN_FLOATS and _is_clear_in_floats(cuts, budget):
            yield cuts.most, cuts.most
        elif minors <= _MOST_HELD and _is_clear_or_zero(cuts, budget):
            yield from _exact_bounds(cuts, budget)


def _exact_bounds(cuts: Cuts, budget: Budget) -> Iterator[tuple[int, int]]:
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


def _is_clear_in_floats(cuts: Cuts, budget: Budget) -> bool:
    """Whether no largest minor is zero, or can be moved to zero."""
    rank, rows = cuts.rows.shape[1], _centred(cuts)
    units = abs(rows).max(axis=0) * _SHARES
    values = (rows * _SHARES / units).astype(np.float64)
    moves = (np.minimum(abs(cuts.rows) * cuts.shares, units) / units).astype(np.float64)
    # No term of an expansion is rounded over rank² + 3 rank times, and three are compared.
    # Entries are at most 2, so the last term covers underflow.
    rounding = 4 * rank * (rank + 3) * UNIT_ROUNDOFF
    parts = _minors(np.stack([values, abs(values), abs(values) + moves]), budget)
    return bool(moves.max() < 1) and all(
        (abs(minors) > moved - fixed + rounding * moved + 1e-200).all()
        for minors, fixed, moved in parts
    )


def _is_clear_or_zero(cuts: Cuts, budget: Budget) -> bool:
    rows = _centred(cuts) * _SHARES
    parts = _minors(np.stack([rows, abs(rows), abs(rows) + abs(cuts.rows) * cuts.shares]), budget)
    return all(((low == 0) | (abs(low) > moved - fixed)).all() for low, fixed, moved in parts)


def _stays_regular(cuts: Cuts, budget: Budget) -> bool:
    """A square A + E is regular if each row of |E| |A⁻¹| sums to less than 1."""
    rows = _centred(cuts)
    require_exact_time(budget, len(rows), len(rows), bit_length(rows), solves=len(rows) // 8)
    tops, bottom = flint_matrix(rows).inv().numer_denom()
    reach = (abs(cuts.rows) * cuts.shares) @ abs(python_matrix(tops)).sum(axis=1)
    return bool(reach.max() < abs(int(bottom)) * _SHARES)


def _centred(cuts: Cuts) -> Array:
    """With an intercept, moving the origin changes no minor, and tightens the bounds on them."""
    rows = cuts.rows.copy()
    if cuts.intercept:
        rows[:, 1:] -= np.sort(rows[:, 1:], axis=0)[len(rows) // 2]
    return rows


def _minors(matrices: Array, budget: Budget) -> Iterator[Array]:
    """For every square set of rows: the first matrix's determinant, and the others' permanents.

    By Laplace's expansion, a move E changes a determinant by at most perm(|A| + |E|) − perm(|A|).
    """
    _, count, rank = matrices.shape
    # Sets are in order of their last member, so that a set's place is Σ C(its i-th member, i + 1).
    places = np.array([[math.comb(n, k) for k in range(rank + 1)] for n in range(count + 1)])

    def longer(sets: Indices, values: Array) -> Iterator[tuple[Indices, Array]]:
        size = sets.shape[1] + 1
        for first in range(0, places[count, size], _AT_ONCE):
            budget.check()
            numbers = np.arange(first, min(first + _AT_ONCE, places[count, size]))
            last = np.searchsorted(places[:, size], numbers, side="right") - 1
            some, sums = np.column_stack([sets[numbers - places[last, size]], last]), 0
            for i in range(size):
                rest = places[np.delete(some, i, axis=1), np.arange(1, size)].sum(axis=1)
                terms = matrices[:, some[:, i], size - 1] * values[:, rest]
                terms[0] *= (-1) ** i
                sums += terms
            yield some, np.asarray(sums)

    sets, values = np.zeros((1, 0), np.intp), np.ones((len(matrices), 1), matrices.dtype)
    for _ in range(rank - 1):
        parts = list(longer(sets, values))
        sets, values = np.vstack([some for some, _ in parts]), np.hstack([v for _, v in parts])
    return (sums for _, sums in longer(sets, values))
