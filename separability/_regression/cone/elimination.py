"""Solve for most fixed effects exactly, from the rows that are held to zero.

A row with one unsolved level solves that level. When no such row is left, a level becomes a
parameter. In a trade panel a few hundred parameters then fix tens of thousands of effects.
"""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from separability._budget import Budget
from separability._problem.arrays import Array, Block, Floats, Indices, densified
from separability._problem.cells import steps
from separability._regression.cone.rows import Rows, Vector, exact_entries, in_lowest_terms

_MOST_PARAMETERS, _MOST_ENTRIES = 1500, 10**7
_LIMB = 48  # bits: a long integer is spread over several columns, so that floats hold it


class Eliminated(NamedTuple):
    rows: Rows  # in the parameters, then the parts of the solved effects, then the slopes
    basis: list[Vector]  # one for each parameter, and one for each slope with its effects
    spent: Indices  # the rows that solved a level, and so are zero on this basis


def incidence(effects: Sequence[Indices], signs: Floats) -> Block:
    """A column for each level, set after set, which holds the signs of its rows."""
    starts = np.cumsum([0, *(codes.max(initial=-1) + 1 for codes in effects)])
    levels, sets = np.column_stack(effects) + starts[:-1], len(effects)
    parts = np.repeat(signs, sets), levels.ravel(), np.arange(0, levels.size + 1, sets)
    return sparse.csr_array(parts, (len(signs), starts[-1]))


def eliminate(
    A: Block, effects: Sequence[Indices], signs: Floats, equal: Array, budget: Budget
) -> Eliminated | None:
    """None if too many parameters are left, or the solved effects grow too long."""
    S, held = incidence(effects, signs), np.flatnonzero(equal)
    if (order := _solving_order(S[held], budget)) is None:
        return None
    spent = held[[row for _, row in order if row >= 0]]
    levels_of = iter(S[spent].indices.reshape(-1, len(effects)).tolist())
    count, slopes = S.shape[1], A.shape[1]
    right = -densified(A[spent]) * signs[spent, None]
    exact, denominators = np.zeros(right.shape, object), []
    for j in range(slopes):
        budget.check()
        exact[:, j], denominator = exact_entries(right[:, j])
        denominators.append(denominator)

    # Each effect, as a combination of the parameters plus one of the slopes.
    by_parameter: list[Vector] = [{} for _ in range(count)]
    by_slope, own, parameters, entries = np.zeros((count, slopes), object), iter(exact), 0, 0
    for level, row in order:
        budget.check()
        if row < 0:
            by_parameter[level], parameters = {parameters: 1}, parameters + 1
            continue
        others, total = next(levels_of), by_parameter[level]
        others.remove(level)
        by_slope[level] = next(own) - by_slope[others].sum(axis=0)
        for other in others:
            for parameter, weight in by_parameter[other].items():
                total[parameter] = total.get(parameter, 0) - weight
        by_parameter[level] = {p: weight for p, weight in total.items() if weight}
        if (entries := entries + len(total)) > _MOST_ENTRIES:
            return None
    weights = [weight for total in by_parameter for weight in total.values()]
    if max(map(abs, weights), default=0) >> _LIMB:
        return None
    places = [parameter for total in by_parameter for parameter in total]
    edges = np.cumsum([0, *map(len, by_parameter)])
    parts = [sparse.csr_array((np.array(weights, np.float64), places, edges), (count, parameters))]

    vectors: list[Vector] = []
    for column in by_slope.T:
        budget.check()
        start, limbs = sum(part.shape[1] for part in parts), _limbs(column)
        vectors.append({start + k: 1 << _LIMB * k for k in range(limbs.shape[1])})
        parts.append(sparse.csr_array(limbs))
    solved = sparse.hstack(parts)
    for j, vector in enumerate(vectors):
        vector[solved.shape[1] + j] = denominators[j]
    stacked = sparse.block_diag([solved, sparse.csr_array(A)], "csr")
    sums = sparse.hstack([S, sparse.eye_array(len(signs), format="csr")], "csr")
    basis = [{parameter: 1} for parameter in range(parameters)]
    return Eliminated(Rows(stacked, sums), basis + list(map(in_lowest_terms, vectors)), spent)


def _limbs(integers: Array) -> Floats:
    """Columns of whole floats, the k-th of which counts in units of 2**(48 k)."""
    sizes, signs, limbs = np.abs(integers), np.where(integers < 0, -1.0, 1.0), []
    while sizes.any():
        limbs.append((sizes & (1 << _LIMB) - 1).astype(np.float64) * signs)
        sizes = sizes >> _LIMB
    return np.column_stack(limbs) if limbs else np.zeros((len(integers), 0))


def _solving_order(S: Block, budget: Budget) -> list[tuple[int, int]] | None:
    """Each level with the row that solves it, or with −1 if it is a parameter."""
    by_level, unsolved = S.tocsc(), np.diff(S.indptr)
    degrees, is_solved = np.diff(by_level.indptr), np.zeros(S.shape[1], bool)
    # With one level left in a row, this sum of its unsolved levels is that level.
    level_sums = (abs(S) @ np.arange(S.shape[1])).astype(np.intp)
    ready: deque[tuple[int, int]] = deque()
    order: list[tuple[int, int]] = []
    is_claimed, near_rows, parameters = is_solved.copy(), deque[Indices](), 0
    by_degree = iter(np.argsort(-degrees, kind="stable").tolist())

    def next_parameter() -> int:
        """The commonest level of an early row that lacks two, so that the other one follows."""
        while near_rows:
            if len(rows := near_rows[0][unsolved[near_rows[0]] == 2]):
                levels = S.indices[S.indptr[rows[0]] : S.indptr[rows[0] + 1]]
                return int(max(levels[~is_solved[levels]], key=degrees.__getitem__))
            near_rows.popleft()
        return next(level for level in by_degree if not is_solved[level])

    for span in steps(S.shape[1], budget, 64):
        for _ in range(S.shape[1])[span]:
            if not ready:
                if (parameters := parameters + 1) > _MOST_PARAMETERS:
                    return None
                ready.append((next_parameter(), -1))
            order.append(ready.popleft())
            level = order[-1][0]
            is_solved[level] = is_claimed[level] = True
            rows = by_level.indices[by_level.indptr[level] : by_level.indptr[level + 1]]
            unsolved[rows] -= 1
            level_sums[rows] -= level
            near_rows.append(rows)
            rows = rows[unsolved[rows] == 1]
            for row in rows[~is_claimed[level_sums[rows]]].tolist():
                if not is_claimed[last := int(level_sums[row])]:
                    is_claimed[last] = True
                    ready.append((last, row))
    return order
