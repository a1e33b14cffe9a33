"""Lower bounds on a matrix's least singular value, from a Cholesky factorisation that succeeds."""

import math

import numpy as np

from separability._budget import Budget
from separability._numeric.arrays import Floats
from separability._numeric.blocked import Cholesky, cholesky


def is_definite(products: Floats, floor: float, relative: float, budget: Budget) -> bool:
    """Whether the true BᵀB has every eigenvalue above `floor`. Overwrites `products`.

    `products` is its lower triangle in floats, for columns of about unit length. `relative` is the
    entries' own relative error plus (rows + columns + 4) u. The errors in the entries, in forming
    BᵀB and in a Cholesky factorisation that runs to its end are each at most that multiple of
    |B|ᵀ|B| or |L||L|ᵀ, whose norms the trace bounds.
    """
    products[np.diag_indices_from(products)] -= floor + 4 * relative * np.trace(products)
    factor = cholesky(products, budget)
    return len(factor.kept) == len(products) and bool(np.isfinite(factor.L.diagonal()).all())


@np.errstate(all="ignore")
def least_singular_value(
    products: Floats, factor: Cholesky, relative: float, budget: Budget
) -> float:
    """A lower bound, perhaps 0. `factor` only guides it; the rest is as for `is_definite`."""
    vector = np.cos(np.arange(len(products)) ** 2)
    for _ in range(4):  # inverse iteration
        vector = factor.solve(vector / np.linalg.norm(vector), budget)
    guess = 1 / math.sqrt(16 * np.linalg.norm(vector))
    return guess if guess > 0 and is_definite(products, 1.01 * guess**2, relative, budget) else 0.0
