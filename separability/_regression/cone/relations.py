"""Fit columns by earlier ones, so closely that every row's remainder is within its rounding."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import compress

import numpy as np
from scipy import linalg

from separability._budget import Budget
from separability._data.rationals import rationals
from separability._data.system import System
from separability._numeric.arrays import Floats, Indices, densified, largest
from separability._numeric.blocked import matmul
from separability._numeric.pacing import require_products
from separability._proof.precise import PreciseRows
from separability._proof.separation.null_space import echelon, null_space
from separability._proof.separation.reduced import Reduced
from separability._proof.separation.rows import Rows, Vector, as_floats, axes, filled_rows, sample
from separability._proof.separation.sway import move_little, signs_beyond_sway

CHEAP_EXACTLY, _TRIES = 60, 4  # computed columns; samples, each with the rows that failed
_MOST_ALONE, _MOST_MISSES = 200, 6  # columns; searches in a row


def relations(
    A: Rows, supports: dict[int, Indices], budget: Budget
) -> tuple[dict[int, Vector], dict[int, Vector]]:
    """By each column, a vector that ends in it: those on which A is exactly 0, and within its sway.

    `supports` guesses the columns that each needs. A column that has no such vector is left out.
    """
    exact: dict[int, Vector] = {}
    near: dict[int, Vector] = {}

    def find(columns: list[int], owns: list[int]) -> bool:
        computed = len(A.computed.intersection(columns + owns))
        if computed <= CHEAP_EXACTLY:
            exact.update(_ending_in(owns, _null_echelon(A, columns + owns, budget)))
        if computed and (rest := [own for own in owns if own not in exact]):
            near.update(_fitted(A, columns, rest, budget))
        return any(own in exact or own in near for own in owns)

    others, groups = np.delete(np.arange(A.shape[1]), list(supports)), defaultdict(list)
    for own, support in supports.items():  # columns that need most others are fitted together
        earlier = others[others < own]
        is_dense = len(A.computed.intersection(support.tolist())) > max(8, len(earlier) / 2)
        columns = earlier if is_dense else support
        groups[tuple(columns.tolist())].append(own)
    _while_it_pays(find(list(shared), owns) for shared, owns in groups.items())
    # In smooth data, a column that misses is often just what the next one needs.
    _while_it_pays(
        find([j for j in range(own) if j not in exact and j not in near], [own])
        for own in sorted(supports.keys() - exact.keys() - near.keys())
        if own <= _MOST_ALONE
    )
    return exact, near


def _while_it_pays(searches: Iterator[bool]) -> None:
    misses = 0
    for has_found in searches:
        if (misses := 0 if has_found else misses + 1) == _MOST_MISSES:
            return


def _null_echelon(A: Rows, columns: list[int], budget: Budget) -> dict[int, Vector]:
    return echelon(null_space(A, axes(columns), budget), budget)


def _ending_in(owns: list[int], vectors: dict[int, Vector]) -> dict[int, Vector]:
    return {j: vectors[j] for j in owns if len(vectors.get(j, {}).keys() & owns) == 1}


def _fitted(A: Rows, support: list[int], owns: list[int], budget: Budget) -> dict[int, Vector]:
    deltas, rng = A.meaning.tie_deltas, np.random.default_rng(0)
    found: dict[int, Vector] = {}
    computed = A.columns(sorted(A.computed.intersection(support + owns)))
    has_sway = A.summed(filled_rows(computed.entries), sizes=True) > 0
    start = _null_echelon(A[np.flatnonzero(~has_sway)], support + owns, budget)  # these need 0
    free, targets = [start[j] for j in support if j in start], _ending_in(owns, start)
    rows = sample(np.flatnonzero(has_sway), 4 * len(support) + 300, rng)
    sizes = 1 / np.maximum(largest(A.entries, axis=0), 1e-300)
    sizes *= np.isin(np.arange(len(sizes)), support + owns)
    for _ in range(_TRIES):
        if not (targets and len(rows)):
            break
        some = A[rows]
        sways = some.summed(abs(some.entries) @ (deltas * sizes), sizes=True)
        vectors = _least_squares(Reduced(some, [*free, *targets.values()], budget), targets, sways)
        misses = signs_beyond_sway(A, [*vectors.values()], deltas, budget) != 0
        hits = {j: vectors[j] for j in compress(vectors, ~misses.any(axis=0))}
        found |= dict(compress(hits.items(), move_little(A, [*hits.values()], budget)))
        targets = {j: vector for j, vector in targets.items() if j in vectors and j not in hits}
        rows = np.union1d(rows, sample(np.flatnonzero(misses.any(axis=1) & has_sway), 300, rng))
        sizes = np.abs(as_floats([vectors[j] for j in targets], len(sizes))).sum(axis=1)
    return found


@np.errstate(all="ignore")
def _least_squares(rows: Reduced, targets: dict[int, Vector], sways: Floats) -> dict[int, Vector]:
    """Each target less its fit by the other vectors, in twice the precision of floats."""
    is_target = np.array([max(vector) in targets for vector in rows.basis])
    weights = np.maximum(sways[rows.nonzero_rows], 1e-30 * sways.max())[:, None]
    weights = weights.min(initial=np.inf) / weights
    B = densified(rows.floats) * weights
    scales = 1 / np.maximum(largest(B, axis=0)[~is_target], 1e-300)
    basis, Z = B[:, ~is_target] * scales, np.eye(len(is_target))[:, is_target]
    parts = [Z, np.zeros_like(Z)]
    if basis.size and np.isfinite(B).all():
        require_products(rows.budget, 10 * basis.size * len(is_target))
        U, widths, turn = linalg.svd(
            basis, full_matrices=False, lapack_driver="gesdd" if len(scales) > 100 else "gesvd"
        )
        back = scales[:, None] * turn.T * np.where(widths > 1e-16 * widths[0], 1 / widths, 0)

        def fit(columns: Floats) -> Floats:  # one inverse matrix would lose the small remainders
            return -matmul(back, matmul(U.T, columns))

        Z[~is_target] = fit(B[:, is_target])
        for _ in range(2):
            Z += parts[1]
            precise = PreciseRows(System.bare(rows), np.arange(len(B)), rows.budget)
            left = precise.times(np.nan_to_num(Z), 1e-24 * rows.magnitude)[0]
            parts[1][~is_target] = fit(left * weights)
    high, low = np.split(rationals(np.nan_to_num(np.vstack(parts))).numerators, 2)
    vectors = (rows.combination({q: x for q, x in enumerate(z) if x}) for z in (high + low).T)
    return {max(vector): vector for vector in vectors}
