"""The cone A w ≥ 0 up to rounding: rows count as tied when their last bits could make them so.

It takes the same steps as `ExactCone`, in floating point, and proves nothing. Columns are measured
in units of their own rounding, so that every row is known to within a distance of 1.
"""

import numpy as np
from scipy import linalg, optimize, sparse

from separability._budget import Budget, require_memory
from separability._engine.newton import Iterate, descend
from separability._problem.arrays import (
    Array,
    Block,
    Floats,
    Indices,
    matvec,
    row_norms,
    scale_columns,
    scale_rows,
)
from separability._regression.cone.rows import Rows, sample
from separability._regression.model.digits import INHERITED, SPACING, column_values

_OWN = 3 * SPACING  # rounding as a share of the entry itself
WHOLE_UNIT = _OWN  # of a column of dummies
_WIDEST_RANGE = 1e10


class CannotJudgeRounding(Exception):
    """Floating point cannot tell rounding from structure here."""


@np.errstate(over="ignore")
def rounding_units(X: Block, spacings: Floats, budget: Budget) -> Floats:
    """The rounding of a typical entry of each column. A typed column has spacing 0."""
    units = np.ones(X.shape[1])
    for column, values in enumerate(column_values(X)):
        budget.check()
        if len(distinct := np.unique(values)) and distinct.any():
            ends = np.append(distinct[[0, -1]], [0.0] * (len(values) < X.shape[0]))
            units[column] = _unit(distinct[distinct != 0], float(np.ptp(ends)), spacings[column])
    return units


def _unit(distinct: Floats, spread: float, spacing: float) -> float:
    """Raises `CannotJudgeRounding` for a column whose real differences would pass for rounding."""
    sizes = np.sort(np.abs(distinct[~_blurred_zeros(distinct)] if spacing else distinct))
    size = float(sizes[len(sizes) // 2])
    least = size / _WIDEST_RANGE
    if spacing:  # centring leaves one value near zero, and more than one must be real
        is_fine = sizes[:2][-1] < least
        # An offset that leaves so few digits blurs real differences, unless they are all rounding.
        is_fine |= 8 * _OWN * size < spread < least
    else:
        is_fine = min(sizes[0], np.diff(distinct).min(initial=np.inf)) < least
    if is_fine or sizes[-1] > size * _WIDEST_RANGE or not 1e-280 < size < 1e290:
        raise CannotJudgeRounding
    return max(_OWN, 2 * spacing) * size + (INHERITED * min(size, spread) if spacing else 0.0)


def _blurred_zeros(values: Floats) -> Array:
    """What cancellation leaves of a zero has few bits, as 0.1 + 0.2 - 0.3 has.

    After a rotation it has many, but stays near the last place, with nothing just above it.
    """
    shares = np.abs(values) / np.abs(values).max()
    tiny = shares < INHERITED
    is_apart = shares[tiny].max(initial=0) > SPACING / 1000 and shares[~tiny].min() > 1e-7
    # Ordinary numbers beside a huge outlier look the same, and are real.
    if is_apart and np.count_nonzero(~tiny) > 1 and np.abs(values[tiny]).max() < 1e-6:
        return tiny
    return np.asarray(tiny & (np.ldexp(np.frexp(values)[0], 20) % 1 == 0))


class RoundedCone:
    """A subspace that holds the cone, and the rows, `untied`, that are clearly not zero on it."""

    def __init__(self, A: Rows, budget: Budget, units: Floats, intercepts: Array) -> None:
        require_memory(32 * A.shape[0] * A.shape[1], "judging the model up to rounding")
        self.budget, self.rng = budget, np.random.default_rng(0)
        self.Z = A.entries.copy() if A.is_dense else A.entries.toarray()
        scale_columns(self.Z, 1 / units)
        # Every entry carries up to a unit, and large ones carry more.
        entries = np.count_nonzero(self.Z, axis=1).max(initial=1)
        rounding = A.summed(np.sqrt(entries) + _OWN * row_norms(self.Z), sizes=True)
        self.Z, self.units = A.summed(self.Z), units
        self.coefficients = _centre(self.Z, intercepts)
        scale_rows(self.Z, 1 / rounding)
        self.tied = np.zeros((0, A.shape[1]))
        self.basis, self.inverse = np.eye(A.shape[1]), self.tied.T
        self.untied = np.flatnonzero(row_norms(self.Z) > 1)
        self.rows = self.Z[self.untied]
        self.plane: Floats | None = None  # once settled, it makes the untied rows strict

    @property
    def dimension(self) -> int:
        return int(self.basis.shape[1])

    def tie(self, tied: Array) -> None:
        while len(rows := np.flatnonzero(tied[self.untied])):
            self._restrict(sample(rows, self._batch(), self.rng))

    def settle(self) -> None:
        while len(self.untied):
            self.plane, held = self._search(self.rows, self.budget)
            if self.plane is not None:
                return
            self._restrict(held)

    def dependencies(self, hidden: int = 0) -> dict[int, Indices]:
        """Gram-Schmidt in the columns' order, on rows that span all the others."""
        count, width = self.tied.shape
        if not self.dimension:
            return {}
        Q, inverse = np.zeros((count, width), order="F"), np.zeros((width, width))
        aliased, kept, columns = {}, 0, np.zeros(width, np.intp)
        uncentre, spreads = sparse.csr_array(self.coefficients), np.zeros(width)
        for column, values in enumerate(self.tied.T):
            self.budget.check()
            shares = values @ Q[:, :kept]
            rest = values - Q[:, :kept] @ shares
            rest -= Q[:, :kept] @ (rest @ Q[:, :kept])
            combination = np.append(-inverse[:kept, :kept] @ shares, 1)
            length = linalg.norm(rest)
            if length <= np.sqrt(count) * linalg.norm(combination):
                # Back from the centred columns. Rounding alone gives each a share up to `doubt`.
                change = uncentre[columns[:kept]][:, [*columns[:kept], column]]
                doubt = abs(change[:, :-1]) @ spreads[:kept] ** 0.5
                doubt *= 2 * np.sqrt(count) * linalg.norm(combination)
                aliased[column] = columns[:kept][np.abs(change @ combination) > doubt]
            else:
                columns[kept] = column
                Q[:, kept], inverse[: kept + 1, kept] = rest / length, combination / length
                spreads += inverse[:, kept] ** 2
                kept += 1
        return aliased

    def free_columns(self) -> Indices:
        return self._probes()[0]

    def subspace(self) -> Floats:
        is_free = np.isin(np.arange(len(self.units)), self.free_columns())
        return self.coefficients @ self.basis * (is_free / self.units)[:, None]

    def direction(self, hidden: int, budget: Budget) -> Floats:
        w = np.zeros(len(self.units)) if self.plane is None else self.subspace() @ self.plane
        return w[hidden:] / (np.abs(w[hidden:]).max(initial=0) or 1)

    def signs(self, asked: Indices, budget: Budget) -> tuple[Array, Array]:
        free, probes = self._probes()
        probes = probes[np.isin(free, asked)]
        probes = np.vstack([probes, -probes])
        possible = np.zeros(len(probes), bool)
        for index, probe in enumerate(probes):
            try:
                rows = np.vstack([self.rows, probe])
                plane = None if possible[index] else self._search(rows, budget)[0]
            except CannotJudgeRounding:  # no plane clears the rounding
                plane = None
            if plane is not None:
                possible |= probes @ plane > 1
        return possible[: len(probes) // 2], possible[len(probes) // 2 :]

    def _probes(self) -> tuple[Indices, Floats]:
        return self._reduce(self.coefficients / (4 * _OWN * row_norms(self.coefficients))[:, None])

    def _batch(self) -> int:
        return 4 * self.dimension + 300

    def _reduce(self, Z: Floats) -> tuple[Indices, Floats]:
        """The rows that are clearly not zero on the subspace, again in units of their rounding."""
        rows = Z @ self.basis
        live = np.flatnonzero(row_norms(rows) > 1)
        # A row in the span of the tied rows inherits their rounding through its coefficients.
        rows = rows[live] / (1 + 2 * row_norms(Z[live] @ self.inverse))[:, None]
        clear = row_norms(rows) > 1
        return live[clear], rows[clear]

    def _restrict(self, rows: Indices) -> None:
        self.budget.check()
        self.tied = np.vstack([self.tied, self.Z[self.untied[rows]]])
        R = linalg.qr(self.tied, mode="r")[0][: len(self.basis)]
        _, widths, axes = linalg.svd(R, lapack_driver="gesvd")
        rank = int(np.count_nonzero(widths > np.sqrt(len(self.tied))))
        self.basis, self.inverse = axes[rank:].T, axes[:rank].T / widths[:rank]
        self.untied = np.delete(self.untied, rows)
        live, self.rows = self._reduce(self.Z[self.untied])
        self.untied = self.untied[live]

    def _search(self, rows: Floats, budget: Budget) -> tuple[Floats | None, Indices]:
        """A unit plane that clears the rounding of every row, or else rows that balance."""
        working = np.union1d(sample(np.arange(len(rows)), self._batch(), self.rng), len(rows) - 1)
        while True:
            plane, held = _plane_or_balance(rows[working], budget)
            if plane is None:
                return None, working[held]
            scores = matvec(rows, plane)
            scores[working] = np.inf
            failing = np.flatnonzero(scores <= 1)
            if not len(failing):
                return plane, held
            working = np.union1d(working, failing[np.argsort(scores[failing])[: self._batch()]])


def _centre(Z: Floats, intercepts: Array) -> Floats:
    """Centre each column, in place, on the run of intercepts or thresholds before it.

    Otherwise a doubt about a slope, times the column's offset, swamps the differences between
    thresholds. Returns the rows that give the old coefficients from the new.
    """
    change = np.eye(Z.shape[1])
    edges = [0, *(np.flatnonzero(np.diff(intercepts)) + 1), len(intercepts)]
    for start, middle, end in zip(edges[::2], edges[1::2], edges[2::2], strict=False):
        ones = Z[:, start:middle].sum(axis=1)
        some = np.flatnonzero(ones)
        some = some[:: max(1, len(some) // 31)]
        centres = np.median(Z[some, middle:end] / ones[some, None], axis=0)
        Z[:, middle:end] -= np.outer(ones, centres)
        change[start:middle, middle:end] = -centres
    return change


def _principal_axes(rows: Floats) -> tuple[Floats, Floats, Floats]:
    """The singular value decomposition, without the directions that rounding could explain."""
    U, widths, axes = linalg.svd(rows, full_matrices=False, lapack_driver="gesvd")
    clear = widths > np.sqrt(len(rows))
    return U[:, clear], widths[clear], axes[clear]


def _plane_or_balance(rows: Floats, budget: Budget) -> tuple[Floats | None, Indices]:
    # Whitening undoes units and offsets alike.
    _, widths, axes = _principal_axes(rows)
    whiten = axes.T / widths
    white = rows @ whiten
    norms = row_norms(white)
    if not norms.all():
        raise CannotJudgeRounding
    white /= norms[:, None]

    found = descend(white, Iterate(np.zeros(len(widths))), budget)
    w, weights = found.w, found.residual
    for last_try in (False, True):
        plane = whiten @ w
        if (rows @ plane).min() > linalg.norm(plane):
            return plane / linalg.norm(plane), np.zeros(0, np.intp)
        if weights is not None and len(held := _balanced(rows, weights / norms)):
            return None, held
        if not last_try:  # the point of the rows' hull nearest 0 is slower to find, and sharper
            lifted = np.vstack([white.T, np.ones(len(rows))])
            try:
                weights = optimize.nnls(lifted, np.eye(len(lifted))[-1], maxiter=30 * len(rows))[0]
            except RuntimeError as error:
                raise CannotJudgeRounding from error
            support = white[weights > 0]
            w = linalg.lstsq(support, np.ones(len(support)))[0]
    raise CannotJudgeRounding


def _balanced(rows: Floats, weights: Floats) -> Indices:
    """The rows that these weights balance, without those whose weight rounding could explain."""
    held = np.flatnonzero(weights > 0)
    weights = weights[held]
    while len(held):
        U, widths, _ = _principal_axes(rows[held])
        doubt = linalg.norm(weights) * (row_norms(U / widths) + 64 * SPACING)
        weights = weights - U @ (weights @ U)
        clear = weights > doubt
        if clear.all():
            break
        held, weights = held[clear], weights[clear]
    return held
