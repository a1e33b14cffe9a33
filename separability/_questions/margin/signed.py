"""The widest plane under fixed signs. With the right weights held at 0, it is the widest of all.

The interior-point method shows which those are, and Lawson and Hanson's active-set steps mend that.
"""

import math

import numpy as np
from scipy import sparse

from separability._data.rationals import Rationals
from separability._data.sources import Source
from separability._data.system import System
from separability._data.weight_signs import have_wrong_sign
from separability._numeric.arrays import (
    Array,
    Block,
    Floats,
    Indices,
    joined,
    matvec,
    scale_columns,
)
from separability._proof.hyperplane import Hyperplane, vector_of
from separability._questions.margin.central_path import follow_path
from separability._questions.margin.search import MarginSearch, _Candidate, _unit_plane, _WorkingSet
from separability._solve.driver import decide


class SignedSearch(MarginSearch):
    def try_directly(self) -> None:
        """No direct solver knows the signs."""

    def resume(self, start: Floats) -> None:
        """The verdict's search takes the start."""

    def widen(self, plane: Hyperplane) -> None:
        self._held = np.zeros(len(plane.coef), bool)
        self._close(
            [self._along_the_path], self._offer_plane(_unit_plane(plane.exact, self.system))
        )
        w, tried = np.where(self._held, 0, (self.plane or plane).coef), set()
        while (key := self._held.tobytes()) not in tried:
            tried.add(key)
            if (free := self._widest_without_held(w)) is None or free.plane is None:
                self._held[:], w = False, (self.plane or plane).coef  # too many were held
                continue
            aim = free.plane.coef
            wrong = np.flatnonzero(have_wrong_sign(self.system, free.plane.exact))
            if len(wrong):  # go towards it, and hold the first weight that reaches 0
                room = w[wrong] / (w[wrong] - aim[wrong])
                self._held[wrong[~(room > room.min())]] = True
                w = np.where(self._held, 0, w + np.nan_to_num(room.min()) * (aim - w))
                continue
            if not len(free.support):
                return
            if free.lower >= self.lower * (1 - self.tol / 8):  # its zeros are exact
                self.lower = 0 * self.lower
            self._offer(_Candidate(free.plane, free.support, free.weights))
            if self.closed:
                return
            self._held &= have_wrong_sign(self.system, self._gap(free))
            w = aim

    def _offer_plane(self, plane: Hyperplane) -> Indices:
        if have_wrong_sign(self.system, plane.exact).any():
            return np.zeros(0, np.intp)
        return super()._offer_plane(plane)

    @np.errstate(all="ignore")
    def _along_the_path(self, rows: Indices) -> _Candidate | None:
        if self.plane is None or self.system.weight_signs is None:
            return None
        local, intercept = _WorkingSet(self.system, rows), self.system.intercept
        w, wanted = self.plane.coef[local.columns], self.system.weight_signs[local.columns]
        half_width, offset = local.slab(w)
        if not half_width > 1e-100:
            return None
        fixed = np.flatnonzero(wanted)
        added = sparse.diags_array(wanted.astype(float), format="csr")[fixed]
        added = added.toarray() if isinstance(local.P, np.ndarray) else added
        centre = follow_path(
            joined([local.P / half_width, added], axis=0),
            np.append(local.signs, np.zeros(len(fixed))) if intercept else None,
            2 * (np.append(w, offset / half_width) if intercept else w),
            1e-10,
            self.budget,
            levels=np.append(np.ones(len(rows)), np.zeros(len(fixed))),
        )
        weights, pushes = np.split(centre.weights, [len(rows)])
        self._held[local.columns[fixed]] = pushes > centre.slacks[len(rows) :]
        shares = weights / np.bincount(local.groups, weights)[local.groups]
        if not (shares > 0).all():
            return None
        allowed = np.where(centre.z * wanted < 0, 0, centre.z)
        return _Candidate(local.plane(allowed, self.tol), rows, shares)

    def _widest_without_held(self, w: Floats) -> MarginSearch | None:
        own = self.system
        system = System(_Without(own.points, self._held), own.signs, own.intercept)
        search = MarginSearch(system, self.budget, self.tol / 2)
        start = None if self.plane is None else np.append(w, vector_of(self.plane, own)[len(w) :])
        if (plane := decide(system, self.budget, start=start).hyperplane) is None:
            return None
        search.widen(plane)
        return search

    def _gap(self, free: MarginSearch) -> Floats:
        """From the negative class's nearest point to the positive one's."""
        weights = free.weights.astype(np.float64) * self.system.signs[free.support]
        return matvec(self.system.points.take(free.support).T, weights / math.fsum(abs(weights)))


class _Without(Source):
    """The points, with some columns made zero."""

    def __init__(self, points: Source, held: Array) -> None:
        self.points, self.kept = points, (~held).astype(int)
        self.shape, self.entries_per_row = points.shape, points.entries_per_row
        self._inherit_accuracy(points)

    def _spread(self, deltas: Floats) -> Floats:
        return 0 * deltas  # the widest plane is that of the exact numbers

    def take(self, rows: slice | Indices) -> Block:
        block = self.points.take(rows).copy()
        scale_columns(block, self.kept.astype(np.float64))
        return block

    def exact(self, rows: Indices, columns: Indices) -> Rationals:
        tops, bottoms = self.points.exact(rows, columns)
        return Rationals(tops * self.kept[columns].astype(object), bottoms)
