"""Many labellings of one matrix, on one factorisation. It proposes, and proves nothing.

With signs s the rows are A = diag(s) P, so AᵀA does not depend on the labels. A labelling separates
if the range of A holds a positive vector, and does not if its complement holds one. The
Douglas-Rachford iteration looks for both, and a step for all labellings is two matrix products.

A labelling stays open where only some rows can be in a witness, as with rare columns or equal rows,
and where the margin is thin.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.linalg import blas, lapack

from separability._budget import Budget, require_memory
from separability._numeric.arrays import Array, Block, Floats, take_columns
from separability._numeric.blocked import cholesky, gram, pieces, product, single_product
from separability._numeric.span import Span, span_of

MOST_STEPS = 300
_RELAXATION = 1.8
_CLEAR = 1e-2  # an entry that single precision cannot have made positive, where the aim is 1
# Costs, in multiplications: of a step's calls, of reading an entry of Q, and of updating one.
_CALLS, _READING, _UPDATING = 3e6, 40, 300


class Projector:
    """Onto the range of P, whose columns should be centred and of one size.

    Dense rows are kept as an orthonormal basis Q, in single precision. Sparse rows stay sparse.
    Planes use only the columns of the `span`'s basis. Weights also cancel the columns `beside`.
    """

    def __init__(self, P: Block, span: Span, budget: Budget, beside: Floats | None = None) -> None:
        self.width, self._basis = P.shape[1], span.basis
        count, rank = P.shape[0], len(span.basis)
        self._is_dense = isinstance(P, np.ndarray)
        require_memory(32 * rank**2 + 4 * count * rank * self._is_dense, "an orthonormal basis")
        self._inverse = _inverse_triangle(span)  # P[:, basis] times its transpose is Q
        self.penalty: Array | None = None  # the ridge, in Q's coordinates
        self._shrinking: Array | None = None
        self.beside: Array | None = None
        if beside is not None and beside.size:
            basis = take_columns(P, span.basis)
            beside = beside - product(basis, span.fit(basis, beside, budget), budget)
            self.beside = linalg.qr(beside, mode="economic")[0].astype(np.float32)
        if not self._is_dense:
            self._rows = take_columns(P, span.basis)
            self.entries = 4 * self._rows.nnz + rank**2
            return
        self._rows, self.entries = np.empty((count, rank), np.float32), count * rank
        for part in pieces(count, budget, rank**2 / 2, rank):
            block = take_columns(P[part], span.basis).T
            self._rows[part] = blas.dtrmm(1.0, self._inverse, block, lower=1, overwrite_b=1).T

    def penalise(self, penalties: Floats, budget: Budget) -> None:
        """Fit planes by ridge regression, which leads to the one with the least ‖penalties ∘ w‖."""
        root = self._inverse * penalties[self._basis]
        if np.square(root).sum() > _CLEAR:
            lower = np.tril(gram(root.T, budget))
            factor = cholesky(np.asfortranarray(lower + np.eye(len(root))), budget)
            if len(factor.kept) == len(root):
                self.penalty = _symmetric(lower)
                self._shrinking = _symmetric(np.tril(lapack.dpotri(factor.L, lower=1)[0]))

    @property
    def Q(self) -> Array | None:
        return self._rows if self._is_dense else None

    def project(self, V: Array) -> tuple[Array, Array]:
        """The coordinates in Q of the left half of V; its image, and the right half's remainder."""
        half = V.shape[1] // 2
        if self._is_dense:
            C = times(self._rows.T, V)
        else:
            C = blas.dtrmm(1.0, self._inverse, self._rows.T @ V, lower=1).astype(np.float32)
        if self._shrinking is not None:
            C[:, :half] = times(self._shrinking, C[:, :half])
        if self._is_dense:
            image = times(self._rows, C)
        else:
            image = (self._rows @ self._in_basis(C)).astype(np.float32)
        np.subtract(V[:, half:], image[:, half:], out=image[:, half:])
        if self.beside is not None:
            image[:, half:] -= times(self.beside, times(self.beside.T, V[:, half:]))
        return C[:, :half], image

    def planes(self, C: Array) -> Floats:
        """W with P W = Q C."""
        W = np.zeros((self.width, C.shape[1]))
        W[self._basis] = self._in_basis(C)
        return W

    def _in_basis(self, C: Array) -> Floats:
        return blas.dtrmm(1.0, self._inverse, C, lower=1, trans_a=1)


class WideProjector(Projector):
    """For more columns than rows. The shortest planes are combinations of the rows `span`."""

    def __init__(self, P: Block, span: Span, budget: Budget) -> None:
        require_memory(40 * P.shape[0] * len(span.basis), "an orthonormal basis")
        self._spanning, self._turn = P[span.basis].T, _inverse_triangle(span)
        products = product(P, self._spanning, budget)
        short = product(products, self._turn.T, budget)  # P in an orthonormal basis of its rows
        super().__init__(short, span_of(short, budget), budget)

    def penalise(self, penalties: Floats, budget: Budget) -> None:
        super().penalise(np.full(self.width, penalties.mean()), budget)

    def planes(self, C: Array) -> Floats:
        shares = blas.dtrmm(1.0, self._turn, super().planes(C), lower=1, trans_a=1)
        return product(self._spanning, shares, Budget())


def _symmetric(lower: Floats) -> Array:
    single = lower.astype(np.float32)
    return single + np.tril(single, -1).T


def _inverse_triangle(span: Span) -> Floats:
    inverse = np.tril(lapack.dtrtri(span.factor.L, lower=1)[0])
    return np.asfortranarray(inverse / span.lengths[span.basis])


def times(Z: Block, V: Array) -> Array:
    """Z @ V for float32. Row-major, since tiny problems have many more labellings than rows."""
    if not isinstance(Z, np.ndarray) or V.shape[1] == 1:
        return single_product(Z, V)
    Z, turned = (Z.T, 0) if Z.flags.c_contiguous else (Z, 1)
    return blas.sgemm(1.0, V.T, Z, trans_b=turned).T


class Reflected(NamedTuple):
    """Where the iteration left each labelling, with a column for each."""

    steps: Array
    separates: Array
    overlaps: Array  # a labelling that does neither is still open, and its plane is rough
    planes: Floats  # in P's variables
    weights: Array  # where it overlaps: positive, and Aᵀλ = 0 to single precision


def reflections(
    projector: Projector,
    signs: Array,
    worth: float,
    budget: Budget,
    sway: Callable[[Floats], Array] | None = None,
) -> Reflected:
    """Spend up to `worth` multiplications on each column of `signs`, which hold ±1.

    `sway` gives, for some planes, the scores that they must exceed.
    """
    rows, total = signs.shape
    live, steps, outcomes = np.arange(total), np.zeros(total, int), np.zeros((2, total), bool)
    weights, last = np.empty((total, rows), np.float32), None
    S = np.tile(signs, 2).astype(np.float32, order="C")  # for the planes, then for the weights
    state = np.ones_like(S)
    for step in range(1, MOST_STEPS + 1):
        count, raised = len(live), np.maximum(state, 1)
        reflected = raised - state
        reflected += raised
        reflected *= S
        C, image = projector.project(reflected)
        image *= S
        yes, no = found = (image.min(axis=0) > _CLEAR).reshape(2, count)
        if sway is not None and yes.any():
            spare = image[:, :count][:, yes] - sway(projector.planes(C[:, yes]))
            yes[yes] = spare.min(axis=0) > _CLEAR
        worth -= (_CALLS + _READING * projector.entries) / count
        worth -= 4 * projector.entries + _UPDATING * rows
        leaving = yes | no | (worth < 0 or step == MOST_STEPS or budget.expired)
        last = np.empty((total, len(C)), np.float32) if last is None else last
        if leaving.any():
            left = live[leaving]
            steps[left], outcomes[:, left], last[left] = step, found[:, leaving], C.T[leaving]
            weights[live[no]] = image[:, count:].T[no]
            if leaving.all():
                break
        image -= raised
        image *= np.float32(_RELAXATION)
        state += image
        if leaving.any():
            both = np.flatnonzero(~np.tile(leaving, 2))
            live, S, state = live[~leaving], S.take(both, axis=1), state.take(both, axis=1)
    assert last is not None
    separates, overlaps = outcomes
    return Reflected(steps, separates, overlaps & ~separates, projector.planes(last.T), weights.T)
