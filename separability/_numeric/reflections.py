"""Many labellings of one matrix, on one factorisation. It proposes, and proves nothing.

With signs s the rows are A = diag(s) P, so AᵀA does not depend on the labels. A labelling separates
if the range of A holds a positive vector, and does not if its complement holds one. The
Douglas-Rachford iteration looks for both, and a step for all labellings is two matrix products.

A labelling stays open where only some rows can be in a witness, as with rare columns or equal rows,
and where the margin is thin.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from separability._budget import Budget, require_memory
from separability._numeric.arrays import Array, Block, Floats, Indices, take_columns
from separability._numeric.blocked import pieces, single_product
from separability._numeric.span import span_of

_RELAXATION = 1.8
_CLEAR = 1e-2  # an entry that single precision cannot have made positive, where the aim is 1


class Projector:
    """Onto the range of P, whose columns should be centred. Dependent ones are left out.

    Dense rows are kept as an orthonormal basis Q, in single precision. Sparse rows stay sparse.
    """

    def __init__(self, P: Block, budget: Budget) -> None:
        self.width, self.span = P.shape[1], span_of(P, budget)
        count, rank = P.shape[0], len(self.span.basis)
        self.is_dense = isinstance(P, np.ndarray)
        require_memory(8 * rank**2 + 4 * count * rank * self.is_dense, "an orthonormal basis")
        # P[:, basis] times the transpose of this triangle is Q.
        self._inverse = np.tril(lapack.dtrtri(self.span.factor.L, lower=1)[0])
        self._inverse = np.asfortranarray(self._inverse / self.span.lengths[self.span.basis])
        if not self.is_dense:
            self._rows = take_columns(P, self.span.basis)
            return
        self._rows = np.empty((count, rank), np.float32)
        for part in pieces(count, budget, rank**2 / 2, rank):
            block = take_columns(P[part], self.span.basis).T
            self._rows[part] = blas.dtrmm(1.0, self._inverse, block, lower=1, overwrite_b=1).T

    def coordinates(self, V: Array) -> Array:
        """Qᵀ V."""
        if self.is_dense:
            return single_product(self._rows.T, V)
        return blas.dtrmm(1.0, self._inverse, self._rows.T @ V, lower=1)

    def image(self, C: Array) -> Array:
        """Q C."""
        if self.is_dense:
            return single_product(self._rows, C)
        return (self._rows @ self.planes(C)[self.span.basis]).astype(np.float32)

    def planes(self, C: Array) -> Floats:
        """W with P W = Q C."""
        W = np.zeros((self.width, C.shape[1]))
        W[self.span.basis] = blas.dtrmm(1.0, self._inverse, C, lower=1, trans_a=1)
        return W


class Settled(NamedTuple):
    """Labellings that leave the iteration at one step, with a column for each."""

    step: int
    labellings: Indices
    separable: bool | None  # None for those still open at the end, whose planes are rough
    planes: Floats  # in P's variables
    weights: Array  # if not separable: positive, and Aᵀλ = 0 to single precision


def reflections(projector: Projector, signs: Array, most: int, budget: Budget) -> Iterator[Settled]:
    """Settle the columns of `signs`, which hold ±1, in at most this many steps."""
    live = np.arange(signs.shape[1])
    S = np.asfortranarray(np.tile(signs, 2), np.float32)  # for the planes, then for the weights
    state = np.ones_like(S)
    for step in range(1, most + 1):
        budget.check()
        count, raised = len(live), np.maximum(state, 1)
        reflected = 2 * raised - state
        coordinates = projector.coordinates(S * reflected)
        image = projector.image(coordinates)
        image *= S
        image[:, count:] = reflected[:, count:] - image[:, count:]
        state += _RELAXATION * (image - raised)
        yes, no = (image.min(axis=0) > _CLEAR).reshape(2, count)
        still_open = ~(yes | no)
        for verdict, found in (True, yes), (False, no & ~yes), (None, still_open & (step == most)):
            if found.any():
                planes = projector.planes(coordinates[:, :count][:, found])
                yield Settled(step, live[found], verdict, planes, image[:, count:][:, found])
        if not still_open.any():
            return
        if not still_open.all():
            both = np.tile(still_open, 2)
            live, S, state = live[still_open], S[:, both], state[:, both]
