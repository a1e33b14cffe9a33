"""Propose the rows that are tied, and the columns that are aliased, up to rounding.

It takes the same steps as `ExactCone`, in floating point, and proves nothing. Columns are measured
in units of their own rounding, so that every row is known to within a distance of 1.
"""

import numpy as np
from scipy import linalg, sparse
from scipy.linalg import lapack

from separability._budget import Budget, require_memory
from separability._data.numbers import DOUBLE
from separability._numeric.arrays import (
    Array,
    Block,
    Floats,
    Indices,
    densified,
    matvec,
    row_norms,
    scale_columns,
    scale_rows,
)
from separability._numeric.blocked import matmul, pieces, product
from separability._numeric.nearest_point import by_least_squares
from separability._numeric.normal_equations import upper_factor
from separability._numeric.pacing import require_products
from separability._numeric.squared_hinge import Iterate, descend
from separability._proof.separation.rows import Rows, sample

_LONGEST_RUN = 256


class CannotJudgeRounding(Exception):
    """Floating point cannot tell rounding from structure here."""


class RoundedCone:
    """A subspace that holds the cone, and the rows, `untied`, that are clearly not zero on it."""

    def __init__(self, A: Rows, intercepts: Array, budget: Budget) -> None:
        self.budget, self.rng = budget, np.random.default_rng(0)
        self.Z, self.uncentre = _in_units(A, intercepts, budget)
        self.tied, self.tied_count = self.Z[:0], 0  # the tied rows, or a triangle as good as they
        self.basis: Block = sparse.eye_array(A.shape[1], format="csr")
        self.inverse = self.tied.T
        budget.check()
        self.untied = np.flatnonzero(row_norms(self.Z) > 1)
        self.rows = self.Z if len(self.untied) == len(self.Z) else self.Z[self.untied]

    @property
    def dimension(self) -> int:
        return int(self.basis.shape[1])

    def tie(self, tied: Array) -> None:
        count, width = self.Z.shape
        if tied.all() and width > max(count, 100):  # wide rows: only their dependencies are wanted
            self.tied, self.tied_count, self.untied = self.rows, len(self.rows), self.untied[:0]
        while len(rows := np.flatnonzero(tied[self.untied])):
            self._restrict(sample(rows, self._batch(), self.rng))

    def settle(self) -> None:
        while len(self.untied) and len(held := self._balancing_rows()):
            self._restrict(held)

    def dependencies(self) -> dict[int, Indices]:
        """Gram-Schmidt in the columns' order, on rows that span all the others."""
        count, most = self.tied_count, min(self.tied.shape)
        if not self.dimension:
            return {}
        Q, inverse = np.zeros((len(self.tied), most), order="F"), np.zeros((most, most), order="F")
        aliased: dict[int, Indices] = {}
        kept, columns, spreads = 0, np.zeros(most, np.intp), np.zeros(most)
        start, run = 0, 1  # aliased columns come in runs, which are taken at once
        while start < self.tied.shape[1]:
            self.budget.check()
            values = self.tied[:, start : start + run]
            shares = Q[:, :kept].T @ values
            rest = values - Q[:, :kept] @ shares
            rest -= Q[:, :kept] @ (Q[:, :kept].T @ rest)
            combinations = -(inverse[:, :kept] @ shares)[:kept]
            lengths = np.linalg.norm(rest, axis=0)
            sizes = np.hypot(np.linalg.norm(combinations, axis=0), 1)
            is_new = (lengths > np.sqrt(count) * sizes) & (kept < most)
            if k := int(np.append(is_new, True).argmax()):
                doubts = np.outer(2 * np.sqrt(count * spreads[:kept]), sizes[:k])
                aliased |= self._relations(start, columns[:kept], combinations[:, :k], doubts)
            start, run = start + k, min(2 * run, _LONGEST_RUN)
            if is_new.any():
                columns[kept], Q[:, kept] = start, rest[:, k] / lengths[k]
                inverse[: kept + 1, kept] = np.append(combinations[:, k], 1) / lengths[k]
                spreads += inverse[:, kept] ** 2
                kept, start, run = kept + 1, start + 1, 1
        return aliased

    def _relations(
        self, first: int, kept: Indices, combinations: Floats, doubts: Floats
    ) -> dict[int, Indices]:
        """For aliased columns from `first` on: the kept ones with a share beyond rounding."""
        back, end = self.uncentre[kept], first + combinations.shape[1]
        shares = back[:, kept] @ combinations + back[:, first:end].toarray()
        is_clear = np.abs(shares) > abs(back[:, kept]) @ doubts
        return {j: kept[clear] for j, clear in enumerate(is_clear.T, first)}

    def _batch(self) -> int:
        return 4 * self.dimension + 300

    def _reduce(self, Z: Floats, among: Indices, budget: Budget) -> tuple[Indices, Floats]:
        """The rows that are clearly not zero on the subspace, again in units of their rounding."""
        live, reduced, count = among.copy(), np.empty((len(among), self.dimension)), 0
        for part in pieces(
            len(among) if self.dimension else 0, budget, Z.shape[1] ** 2, Z.shape[1]
        ):
            block = Z[among[part]]
            rows = matmul(block, self.basis)
            some = np.flatnonzero(row_norms(rows) > 1)
            # A row in the span of the tied rows inherits their rounding through its coefficients.
            rows = rows[some] / (1 + 2 * row_norms(matmul(block[some], self.inverse)))[:, None]
            clear = row_norms(rows) > 1
            span = slice(count, count := count + int(clear.sum()))
            live[span], reduced[span] = among[part][some[clear]], rows[clear]
        return live[:count], reduced[:count]

    def _restrict(self, rows: Indices) -> None:
        self.tied = _triangle(np.vstack([self.tied, self.Z[self.untied[rows]]]), self.budget)
        self.tied_count += len(rows)
        self.inverse, self.basis = _axes(self.tied, np.sqrt(self.tied_count), self.budget)
        del self.rows  # as large as the data, like what replaces it
        self.untied, self.rows = self._reduce(self.Z, np.delete(self.untied, rows), self.budget)

    def _balancing_rows(self) -> Indices:
        """None, if a plane clears the rounding of every row."""
        rows = self.rows
        working = sample(np.arange(len(rows)), self._batch(), self.rng)
        while True:
            plane, held = _plane_or_balance(rows[working], self.budget)
            if plane is None:
                return working[held]
            scores = matvec(rows, plane)
            scores[working] = np.inf
            if not (failing := np.count_nonzero(scores <= 1)):
                return held
            # The rows that only just pass would fail next, and each round is a factorisation.
            count = min(failing + self.dimension, self._batch())
            working = np.union1d(working, np.argsort(scores)[:count])


@np.errstate(all="ignore")
def _in_units(A: Rows, intercepts: Array, budget: Budget) -> tuple[Floats, Block]:
    """The rows, each known to within a distance of 1, and the matrix that undoes their centring."""
    require_memory(32 * A.shape[0] * A.shape[1], "judging the model up to rounding")
    Z, shares = np.array(densified(A.entries)), np.maximum(A.meaning.tie_deltas, DOUBLE)
    sizes = np.array([_typical_size(column, budget) for column in Z.T])
    scale_columns(Z, 1 / (shares * sizes))
    # Every entry carries up to a unit, and large ones carry more.
    entries = np.count_nonzero(Z, axis=1).max(initial=1)
    rounding = np.sqrt(entries) + np.sqrt(np.einsum("ij,ij,j->i", Z, Z, shares**2))
    if not np.isfinite(rounding).all() or rounding.max(initial=0) > 1e100:
        raise CannotJudgeRounding
    budget.check()
    Z = A.summed(Z)
    uncentre = _centre(Z, intercepts, budget)
    scale_rows(Z, 1 / np.maximum(A.summed(rounding, sizes=True), 1))
    return Z, uncentre


def _typical_size(values: Floats, budget: Budget) -> float:
    """The upper median of the distinct sizes, which neither outliers nor blurred zeros move."""
    budget.check()
    some = values[:: 1 + len(values) // 2000]
    some = some if np.count_nonzero(some) > 8 else values
    sizes = np.unique(np.abs(some[some != 0]))
    return float(sizes[len(sizes) // 2]) if len(sizes) else 1.0


def _centre(Z: Floats, intercepts: Array, budget: Budget) -> Block:
    """Centre each column, in place, on the run of intercepts or thresholds before it.

    Otherwise a doubt about a slope, times the column's offset, swamps the differences between
    thresholds. Returns the rows that give the old coefficients from the new.
    """
    change = sparse.eye_array(Z.shape[1], format="lil")
    edges = [0, *(np.flatnonzero(np.diff(intercepts)) + 1), len(intercepts)]
    for start, middle, end in zip(edges[::2], edges[1::2], edges[2::2], strict=False):
        ones = Z[:, start:middle].sum(axis=1)
        some = np.flatnonzero(ones)
        some = some[:: max(1, len(some) // 31)]
        centres = np.median(Z[some, middle:end] / ones[some, None], axis=0)
        for part in pieces(len(Z), budget, entries=Z.shape[1]):
            Z[part, middle:end] -= np.outer(ones[part], centres)
        change[start:middle, middle:end] = np.tile(-centres, (middle - start, 1))
    return change.tocsr()


def _triangle(rows: Floats, budget: Budget) -> Floats:
    """No more rows than columns, with the same Gram matrix."""
    count, width = rows.shape
    return rows if count < width else upper_factor(rows, np.zeros(width), budget)


def _axes(R: Floats, floor: float, budget: Budget) -> tuple[Floats, Floats]:
    """Columns T that make R T orthonormal, and a basis of the directions no wider than `floor`."""
    width = R.shape[1]
    if len(R) == width > 0 and np.abs(R.diagonal()).min() > floor:
        inverse = lapack.dtrtri(R)[0]
        if linalg.norm(inverse, check_finite=False) * floor < 1:  # no direction is that narrow
            return inverse, np.zeros((width, 0))
    require_products(budget, 8 * len(R) * width**2)
    try:
        _, widths, axes = linalg.svd(R, lapack_driver="gesdd" if width > 100 else "gesvd")
    except linalg.LinAlgError as error:
        raise CannotJudgeRounding from error
    rank = int(np.count_nonzero(widths > floor))
    return axes[:rank].T / widths[:rank], axes[rank:].T


def _whitened(rows: Floats, budget: Budget) -> tuple[Floats, Floats]:
    """rows @ T and T, which makes them orthonormal and leaves out what rounding could explain."""
    if len(rows) < rows.shape[1]:
        require_products(budget, 8 * len(rows) * rows.size)
        U, widths, axes = linalg.svd(rows, full_matrices=False, lapack_driver="gesvd")
        clear = widths > np.sqrt(len(rows))
        return U[:, clear], axes[clear].T / widths[clear]
    whiten = _axes(_triangle(rows, budget), np.sqrt(len(rows)), budget)[0]
    return product(rows, whiten, budget), whiten


def _plane_or_balance(rows: Floats, budget: Budget) -> tuple[Floats | None, Indices]:
    # Whitening undoes units and offsets alike.
    white, whiten = _whitened(rows, budget)
    norms = row_norms(white)
    if not norms.all():
        raise CannotJudgeRounding
    white /= norms[:, None]

    found = descend(white, Iterate(np.zeros(white.shape[1])), budget)
    w, weights = found.w, found.residual
    for last_try in (False, True):
        plane = whiten @ w
        if (rows @ plane).min() > linalg.norm(plane):
            return plane / linalg.norm(plane), np.zeros(0, np.intp)
        if weights is not None and len(held := _balanced(rows, weights / norms, budget)):
            return None, held
        if not last_try:  # the point of the rows' hull nearest 0 is slower to find, and sharper
            require_products(budget, 10 * white.size * min(white.shape))
            if (weights := by_least_squares(white, most=30 * len(rows))) is None:
                break
            support = white[weights > 0]
            w = linalg.lstsq(support, np.ones(len(support)))[0]
    raise CannotJudgeRounding


def _balanced(rows: Floats, weights: Floats, budget: Budget) -> Indices:
    """The rows that these weights balance, without those whose weight rounding could explain."""
    held = np.flatnonzero(weights > 0)
    weights = weights[held]
    while len(held):
        U, whiten = _whitened(rows[held], budget)
        doubt = linalg.norm(weights) * (row_norms(product(U, whiten.T, budget)) + 16 * DOUBLE)
        weights = weights - U @ (weights @ U)
        clear = weights > doubt
        if clear.all():
            break
        held, weights = held[clear], weights[clear]
    return held
