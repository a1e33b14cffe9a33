"""The certificate of "not separable": rows with weights λ > 0 and Aᵀλ = 0, and its check."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack

from separability._budget import Budget, require_memory
from separability._problem.arrays import (
    TINY,
    UNIT_ROUNDOFF,
    Floats,
    Indices,
    densified,
    exponents,
    largest,
    times,
    used_columns,
)
from separability._problem.system import System
from separability._proof.algebra import only_dependency


@dataclass(frozen=True, eq=False)
class Witness:
    """Rows that no plane separates, though one does once any of them is dropped.

    `rows` are positions. They are the certificate, as they fix the exact weights; `weights` are
    those as floats, summing to 1. `point` lies in both classes' convex hulls. Without an
    intercept it is the weighted sum that both classes share, and for a bare system the origin.
    """

    rows: Indices
    weights: Floats
    point: Floats


def prove_witness(system: System, rows: Indices, budget: Budget) -> Witness | None:
    """Prove that the rows' only linear dependency has no negative weight.

    Rows whose weight is exactly zero are left out, which makes the rest irreducible.
    """
    rows = np.unique(rows)
    weights = _enclosed_weights(system, rows)
    if weights is None:
        budget.check()
        exact = only_dependency(system.exact(rows).numerators)
        if exact is None or exact.min() < 0:
            return None
        rows, weights = rows[exact > 0], (exact[exact > 0] / exact.sum()).astype(np.float64)
    positive = system.signs[rows] > 0
    if positive.all() or not positive.any():
        point = np.zeros(system.points.shape[1])
    else:
        shares = weights[positive] * (2 if system.intercept else 1)  # each class weighs a half
        with np.errstate(over="ignore"):
            point = times(system.points.take(rows[positive]).T, shares)
    for array in (rows, weights, point):
        array.flags.writeable = False
    return Witness(rows, weights, point)


@np.errstate(all="ignore")
def _enclosed_weights(system: System, rows: Indices) -> Floats | None:
    """Prove positive weights in floating point, or give None where that cannot be done.

    With one more row than columns in use, the weights solve the square system C λ = e, whose last
    equation is Σλ = 1. Take any R and x. If each row of |I − R C| sums to αᵢ ≤ ½, then C is
    regular and, with z = |R| |e − C x|, |λ − x| ≤ z + 2 α max z (Rump, Verification methods,
    Acta Numerica 2010). Each quantity below is an upper bound that includes its own rounding.
    """
    block = system.take(rows)
    columns, count = used_columns(block), len(rows)
    if len(columns) != count - 1:
        return None
    require_memory(64 * count**2, f"the proof of a witness of {count:,} rows")
    equations = densified(block[:, columns]).T
    shifts = np.append(-exponents(largest(equations, axis=1)), 0).astype(np.intc)
    C = np.ldexp(np.vstack([equations, np.ones(count)]), shifts[:, None])
    e = np.zeros(count)
    e[-1] = 1
    factors, pivots, singular = lapack.dgetrf(C)
    if singular:
        return None
    R = lapack.dgetri(factors, pivots, lwork=64 * count, overwrite_lu=True)[0]
    x = R[:, -1] + times(R, e - times(C, R[:, -1]))

    size_R, size_C = np.abs(R), np.abs(C)
    relative = system.points.relative_error
    absolute = np.ldexp(system.points.absolute_error, shifts) + 2 * TINY  # for each row of C
    rounding = (count + 2) * UNIT_ROUNDOFF
    unseen = times(size_R, (rounding + relative) * size_C.sum(axis=1) + count * absolute)
    seen = np.abs(blas.dgemm(1.0, R, C) - np.eye(count)).sum(axis=1)
    alpha = 2 * (seen + unseen + count**2 * TINY)

    # Where the platform has a wider float, it sharpens the residual that limits large witnesses.
    residual = np.abs(e - C.astype(np.longdouble) @ x).astype(np.float64)
    wide_rounding = (count + 2) * float(np.finfo(np.longdouble).eps)
    residual += (wide_rounding + relative) * (times(size_C, np.abs(x)) + e)
    residual += absolute * (np.abs(x).sum() + count)
    z = 2 * (times(size_R, residual) + count * TINY)
    error = z + 2 * alpha * z.max()
    # Small errors also keep the reported weights accurate.
    if alpha.max() <= 0.5 and (x > 2 * error).all() and error.max() < 1e-7 * x.max():
        return x / x.sum()
    return None
