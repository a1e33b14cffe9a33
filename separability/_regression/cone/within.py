"""What fixed effects leave of some columns, in floating point."""

import numpy as np
from scipy import linalg

from separability._budget import Budget, require_memory
from separability._numeric.arrays import Array, Block, Floats, Indices, densified, largest
from separability._numeric.normal_equations import conjugate_gradients
from separability._proof.separation.graph import Graph

_MOST_STEPS = 1000
_DEPENDENT = 1e-9  # the share of a column's spread that the others may leave unexplained


def near_dependencies(A: Block, S: Block, deltas: Floats, budget: Budget) -> dict[int, Indices]:
    """The columns that the effects and earlier columns explain up to rounding, each with those."""
    within, sizes = residuals(A, S, budget), largest(A, axis=0)
    noise = np.sqrt(len(within)) * (deltas + 2.0**-46) * sizes
    noise += _DEPENDENT * np.minimum(np.sqrt(len(within)) * sizes, linalg.norm(_centred(A), axis=0))
    R = np.asarray(np.linalg.qr(within / np.maximum(noise, 1e-300), mode="r"))
    relations, kept = {}, np.zeros(0, np.intp)
    for j in range(A.shape[1]):
        budget.check()
        shares = linalg.lstsq(R[:, kept], R[:, j])[0] if len(kept) and len(R) else np.zeros(0)
        if linalg.norm(R[:, j] - R[:, kept] @ shares) <= 1 + np.abs(shares).sum():
            relations[j] = kept[np.abs(shares) * linalg.norm(R[:, kept], axis=0) > 1e3]
        else:
            kept = np.append(kept, j)
    return relations


def _centred(A: Block) -> Floats:
    """The columns' spread, whatever the signs of the rows."""
    sizes = np.abs(densified(A))
    return sizes - sizes.mean(axis=0) if len(sizes) else sizes


def residuals(A: Block, S: Block, budget: Budget) -> Floats:
    """What the effects leave of each column. S is their incidence."""
    require_memory(32 * A.shape[0] * A.shape[1], "taking the fixed effects out of the columns")
    within, every = np.array(densified(A), order="F"), np.ones(A.shape[0], bool)
    if 0 < S.nnz <= 2 * S.shape[0]:
        # Two sets can be fitted along a spanning tree, where iteration would crawl down a chain.
        levels, signs = S.indices.reshape(len(every), -1), S.data[S.indptr[:-1]]
        graph = Graph.of_effects(levels[:, 0], levels[:, -1], signs, every)
        for column in within.T:
            budget.check()
            column[:] = graph.imbalance(column[graph.rows] * graph.signs)[: len(every)]
        return within
    for column in within.T:
        size = np.abs(column).max(initial=0) or 1.0
        for _ in range(2):  # the second pass takes out what a large offset hid from the first
            column -= size * (S @ least_squares(S, every, column / size, 1e-7, budget))
    return within


def least_squares(
    B: Block, rows: Array, target: Floats, tolerance: float, budget: Budget
) -> Floats:
    """The s that brings B s nearest to the target on these rows."""
    diagonal = np.maximum(B.power(2).T @ rows, 1e-6)

    def product(s: Floats) -> Floats:
        return B.T @ (rows * (B @ s)) + 1e-10 * diagonal * s

    right = B.T @ (rows * target)
    return conjugate_gradients(
        product, right, lambda r: r / diagonal, _MOST_STEPS, budget, tolerance**2
    )[0]
