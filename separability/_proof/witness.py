"""The certificate of "not separable": rows with weights λ > 0 and Aᵀλ = 0, and its check."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from scipy.linalg import blas, lapack, qr, solve_triangular

from separability._budget import Budget, require_memory
from separability._problem.arrays import (
    TINY,
    UNIT_ROUNDOFF,
    Floats,
    Indices,
    densified,
    exponents,
    largest,
    matvec,
    used_columns,
)
from separability._problem.system import System
from separability._proof.algebra import integer_combination, only_dependency

CHEAP_IN_RATIONALS = 60  # rows


@dataclass(frozen=True, eq=False)
class Witness:
    """Rows that no plane separates, though one does once any of them is dropped.

    `rows` are positions. They are the certificate, as they fix the exact weights; `weights` are
    those as floats, summing to 1. `point` lies in both classes' convex hulls. Without an
    intercept it is the weighted sum that both classes share, and for a bare system the origin.
    In a joint test of many classes a row may repeat, and `rivals` gives the class, by its place in
    sorted order, that each row fails to beat.
    """

    rows: Indices
    weights: Floats
    point: Floats
    rivals: Indices | None = None


def prove_witness(system: System, rows: Indices, budget: Budget) -> Witness | None:
    """Prove that the rows' only linear dependency has no negative weight.

    Rows whose weight is exactly zero are left out, which makes the rest irreducible.
    """
    rows = np.unique(rows)
    weights = _enclosed_weights(system, rows)
    if weights is None:
        exact = only_dependency(system.exact(rows).numerators, budget)
        if exact is None or exact.min() < 0:
            return None
        rows, weights = rows[exact > 0], (exact[exact > 0] / exact.sum()).astype(np.float64)
    elif weights.min() < 0:
        return None
    positive = system.signs[rows] > 0
    if positive.all() or not positive.any():
        point = np.zeros(system.points.shape[1])
    else:
        shares = weights[positive] * (2 if system.intercept else 1)  # each class weighs a half
        with np.errstate(over="ignore"):
            point = matvec(system.points.take(rows[positive]).T, shares)
    for array in (rows, weights, point):
        array.flags.writeable = False
    return Witness(rows, weights, point)


@np.errstate(all="ignore")
def _enclosed_weights(system: System, rows: Indices) -> Floats | None:
    """The weights, if floating point can prove that all are positive or that one is negative.

    With one column fewer than rows, the weights solve the square system C λ = e, whose last
    equation is Σλ = 1. For any R and x, λ − x = R (e − C x) + (I − R C)(λ − x). So if each row of
    |I − R C| sums to αᵢ ≤ ½, then C is regular and |λ − x| ≤ z + 2 α max z, for z = |R (e − C x)|.
    Each quantity below is an upper bound that includes its own rounding.
    """
    block = system.take(rows)
    columns, count = used_columns(block), len(rows)
    if not count - 1 <= len(columns) < (2 * count if count > CHEAP_IN_RATIONALS else count):
        return None
    require_memory(64 * count * len(columns), f"the proof of a witness of {count:,} rows")
    if len(columns) >= count:
        columns = columns[_spanning(system, rows, columns, densified(block[:, columns]))]
        if len(columns) != count - 1:
            return None
    equations = densified(block[:, columns]).T
    shifts = np.append(-exponents(largest(equations, axis=1)), 0).astype(np.intc)
    C = np.ldexp(np.vstack([equations, np.ones(count)]), shifts[:, None])
    factors, pivots, singular = lapack.dgetrf(C)
    if singular:
        return None
    R = lapack.dgetri(factors, pivots, lwork=64 * count, overwrite_lu=True)[0]
    x = R[:, -1].copy()
    for _ in range(2):
        x += matvec(R, _residual(C, x)[0])
    if not 0.5 / count < np.abs(x).max() < 2:
        return None

    size_R, size_C = np.abs(R), np.abs(C)
    relative = system.points.relative_error
    absolute = np.ldexp(system.points.absolute_error, shifts) + 2 * TINY  # for each row of C
    rounding = (count + 2) * UNIT_ROUNDOFF
    unseen = matvec(size_R, (rounding + relative) * size_C.sum(axis=1) + count * absolute)
    seen = np.abs(blas.dgemm(1.0, R, C) - np.eye(count)).sum(axis=1)
    alpha = 2 * (seen + unseen + count**2 * TINY)

    residual, doubt = _residual(C, x)
    doubt += rounding * np.abs(residual) + relative * matvec(size_C, np.abs(x))
    doubt += 2 * count * absolute
    z = 2 * (np.abs(matvec(R, residual)) + matvec(size_R, doubt) + count * TINY)
    error = z + 2 * alpha * z.max()
    positive = (x > 2 * error).all() and error.max() < 2e-7  # and accurate enough to report
    return x if alpha.max() <= 0.5 and (positive or (x < -2 * error).any()) else None


def _residual(C: Floats, x: Floats) -> tuple[Floats, Floats]:
    """e − C x, well past float64's usual accuracy, and a bound on its error. Needs |C| <= 1.

    The leading bits of C and x lie on grids so coarse that their product is computed exactly.
    """
    count = len(x)
    bits = (52 - count.bit_length()) // 2
    grid = np.ldexp(1.0, int(exponents(np.abs(x).max())) - bits)
    head_C, head_x = np.rint(C * 2.0**bits) / 2.0**bits, np.rint(x / grid) * grid
    leading = -matvec(head_C, head_x)
    leading[-1] += 1
    trailing = matvec(head_C, x - head_x) + matvec(C - head_C, x)
    # Either trailing product has terms under `grid`, as x is under 2**bits of them.
    error = 2 * (count + 2) * UNIT_ROUNDOFF * count * grid + 2 * count * TINY
    return leading - trailing, error + 2 * UNIT_ROUNDOFF * (np.abs(leading) + np.abs(trailing))


def _spanning(system: System, rows: Indices, columns: Indices, block: Floats) -> Indices:
    """Places of one column fewer than the rows, proved to span the others; or none.

    Weights that cancel these columns cancel the rest. Repeated and one-hot columns depend on each
    other through simple fractions, which floating point can guess and integers can confirm.
    """
    rank, powers = len(rows) - 1, exponents(largest(block, axis=0))
    R, order = qr(np.ldexp(block, -powers), mode="r", pivoting=True, check_finite=False)
    basis, none = order[:rank], order[:0]
    if not R.diagonal()[:rank].all():
        return none
    guesses = solve_triangular(R[:rank, :rank], R[:rank, rank:], check_finite=False)
    if not np.isfinite(guesses).all():
        return none
    relations = []
    for other, guess in zip(order[rank:], guesses.T, strict=True):
        used = np.flatnonzero(np.abs(guess) > 1e-9)
        factors = [
            Fraction(guess[k]).limit_denominator(10**5) * Fraction(2) ** int(powers[other] - power)
            for k, power in zip(used, powers[basis[used]], strict=True)
        ]
        relations.append((columns[[other, *basis[used]]], [Fraction(-1), *factors]))
    involved = np.unique(np.concatenate([members for members, _ in relations]))
    exact = system.exact(rows, involved)
    for members, factors in relations:
        tops, bottoms = exact.in_columns(members)
        if integer_combination(tops, bottoms, factors)[0].any():
            return none
    return basis
