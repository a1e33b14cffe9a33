"""From rows that nearly cancel to the exact weights of a witness up to rounding."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
from scipy import linalg

from separability._budget import Budget, require_memory
from separability._data.moved import plain_view, witness_deltas
from separability._data.system import System
from separability._numeric.algebra import (
    bit_length,
    flint_matrix,
    independent_columns,
    python_matrix,
    require_exact_time,
    whole_sums,
)
from separability._numeric.arrays import (
    Array,
    Floats,
    Indices,
    densified,
    largest,
    matvec,
    used_columns,
)
from separability._proof.precise import PreciseRows, powers_above, precise_product
from separability._proof.rounding import each_is_needed, prove_by_weights
from separability._proof.witness import Witness

_ROUNDS = 4  # of fitting the weights and dropping rows
_NEGLIGIBLE = 1e-9  # a weight's size beside what it was before a fit
_STRICTER = 64  # times, for the columns that must cancel exactly
_SECONDS_PER_PRODUCT = 1e-10  # in a factorisation, which cannot be interrupted
_MOST_SPARED, _MOST_PLANE_ENTRIES = 32, 4096  # past these, irreducibility is not worth its proof


@np.errstate(all="ignore")
def near_witness(
    system: System, rows: Indices, weights: Array | None, budget: Budget
) -> Witness | None:
    """A witness up to rounding among these rows. Floats are refined, and integers are not."""
    rows, first = np.unique(rows, return_index=True)
    view = plain_view(system, rows)
    if view is None:
        return None
    plain, places = view
    deltas = np.append(witness_deltas(plain, budget), [0.0] * plain.intercept)
    weights = np.ones(len(rows)) if weights is None else weights[first]
    for _ in range(_ROUNDS):
        if weights.dtype == object:
            break
        highs, lows = _fitted(plain, places, weights, deltas, budget)
        kept = highs > _NEGLIGIBLE * weights * (highs / weights).max()
        if np.count_nonzero(kept) < 2:
            return None
        rows, places = rows[kept], places[kept]
        weights = whole_sums(highs, lows) if kept.all() else highs[kept]
    if weights.dtype != object:
        weights = whole_sums(weights, 0 * weights)
    exact = _balanced(plain, places, weights, np.flatnonzero(deltas == 0), budget)
    witness = prove_by_weights(system, rows, exact, budget)
    return witness and with_planes(system, witness, budget)


@np.errstate(all="ignore")
def _fitted(
    system: System, rows: Indices, weights: Floats, deltas: Floats, budget: Budget
) -> tuple[Floats, Floats]:
    """The nearest weights that cancel the rows best, each as the sum of two floats.

    This is ridge regression for their relative changes, with each column in units of δ |A|ᵀλ.
    """
    block = system.take(rows)
    columns, count = used_columns(block), len(rows)
    order = min(count, len(columns))
    require_memory(48 * (count + len(columns)) * order, f"a witness of {count:,} rows")
    budget.check(max(0.0, _SECONDS_PER_PRODUCT * (count + len(columns)) * order**2 - 0.3))
    block, deltas = densified(block[:, columns]), deltas[columns]
    if not deltas.any():
        return 0 * weights, 0 * weights
    units = powers_above(largest(block, axis=0))
    block, weights = (block / units).T, weights / weights.max()
    tails = PreciseRows(system, rows, budget).tails if system.points.relative_error else None
    strictest = deltas[deltas > 0].min() / _STRICTER
    tolerances = np.maximum(deltas, strictest) * matvec(np.abs(block), weights)
    design = block * weights / tolerances[:, None]
    if not np.isfinite(design).all():
        return 0 * weights, 0 * weights
    is_tall = len(design) >= count
    stacked = np.vstack([design if is_tall else design.T, np.eye(order)])
    Q, R = linalg.qr(stacked, overwrite_a=True, mode="economic", check_finite=False)
    Q, highs, lows = Q[:-order], weights, np.zeros(count)
    for _ in range(3):
        left = precise_product(block, highs[:, None], 3)[0][:, 0] + matvec(block, lows)
        if tails is not None:
            left += matvec(tails.T, highs)[columns] / units
        left /= tolerances
        if is_tall:
            change = linalg.solve_triangular(R, matvec(Q.T, left), check_finite=False)
        else:
            change = matvec(Q, linalg.solve_triangular(R, left, trans="T", check_finite=False))
        lows = lows - change * weights
        highs, before = highs + lows, highs
        lows -= highs - before
    return highs, lows


def _balanced(
    system: System, rows: Indices, whole: Array, among: Indices, budget: Budget
) -> list[Fraction]:
    """The weights, with a few of the heaviest changed so that the columns `among` cancel."""
    weights, heaviest = [*map(Fraction, whole)], np.argsort(-whole, kind="stable")
    tops = system.exact(rows, among, budget).numerators[heaviest]
    if not tops.size:
        return weights
    require_exact_time(budget, len(tops), tops.shape[1], bit_length(tops), solves=1)
    pivots = independent_columns(flint_matrix(tops.T))
    tops = tops[:, independent_columns(flint_matrix(tops[pivots]))]
    if tops.shape[1] != len(pivots) or not pivots:
        return weights
    excess = flint_matrix((whole[heaviest] @ tops)[:, None])
    changes, bottom = flint_matrix(tops[pivots].T).solve(excess).numer_denom()
    for row, change in zip(heaviest[pivots], python_matrix(changes)[:, 0], strict=True):
        weights[row] -= Fraction(change, int(bottom))
    return weights


@np.errstate(all="ignore")
def with_planes(system: System, witness: Witness, budget: Budget) -> Witness:
    """Prove a small witness irreducible, if it is: least squares gives each row's plane."""
    rows, width = witness.rows, system.shape[1]
    if len(rows) > min(_MOST_SPARED, width + 1) or len(rows) * width > _MOST_PLANE_ENTRIES:
        return witness
    block = densified(system.take(rows))
    units = powers_above(largest(block, axis=0))
    ones = np.ones(len(rows) - 1)
    planes = np.array(
        [linalg.lstsq(np.delete(block / units, i, 0), ones)[0] / units for i in range(len(rows))]
    )
    if not each_is_needed(system, rows, planes, budget):
        return witness
    planes.flags.writeable = False
    return replace(witness, irreducible=True, planes=planes)
