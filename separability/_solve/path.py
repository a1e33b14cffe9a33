"""A plane or a witness by the interior-point method, on data of any conditioning.

Each step splits the slacks, as `splitting.py` says, and moves towards both a plane and a witness.
In the end the weights vanish on the rows that no witness can hold, and the others are tried alone.
The path begins on the bare columns, which is cheap. It changes to an orthonormal basis, and brings
in δ, once they prove too thin; and again whenever the weights have moved far.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from separability._budget import Budget
from separability._data.system import System
from separability._numeric.arrays import Floats, Indices, densified, matvec
from separability._numeric.interior_point import Point, corrected_step
from separability._solve.basis import Basis
from separability._solve.splitting import (
    NO_Z,
    NOISE,
    Balance,
    Inequalities,
    Plane,
    Split,
    without_u,
)

_MOST_STEPS = 1000  # weights may span hundreds of decades, at about a step for each
_FEW_STEPS, _SHORTEST_STEP = 8, 1e-6
_STEPS_PER_COLUMN = 5  # on a few columns, exact arithmetic is sooner than many steps
_MOST_REFUSALS = 4
_ALL_COLUMNS, _SOME_COLUMNS = 600, 40  # that wide rows keep, on a path and on one of its tries
_FEW_LOST = 0.02  # the share of the directions that a plane can usually do without
_UNDECIDED = 0.05  # the rows whose side may be in doubt, beside the heavy ones
_BETWEEN_TRIES = 1e-3  # the least fall in λ s before the heavy rows are tried again
_BARE_RIDGE = 1e-290  # which lets a column with no weight factorise


class Path:
    """The iterates on some rows, from any positive weights. `deltas` has one for each column."""

    def __init__(
        self,
        system: System,
        rows: Indices,
        weights: Floats,
        deltas: Floats,
        budget: Budget,
        enough: int = _ALL_COLUMNS,
    ) -> None:
        self.basis, self.deltas = Basis(system, rows, weights, enough, budget), deltas
        self.inequalities = Inequalities(self.basis, rows[:0], np.zeros((len(rows), 0)))
        weights = weights / weights.max()
        self.point = Point(NO_Z, 1 / weights, weights)
        self.first: Split | None = None  # in the present basis
        self.ridge = _BARE_RIDGE

    @property
    def weights(self) -> Floats:
        """Those from which a new path goes on where this one is."""
        return np.sqrt(self.point.weights / self.point.slacks)[: self.inequalities.count]

    def follow(
        self, needs_room: bool = False, refusals: int = _MOST_REFUSALS
    ) -> Iterator[Plane | Balance | None]:
        """What each step shows, until floating point can do no more.

        With `needs_room`, a plane is known to need more room than the bare rows ask for. It ends
        after so many `refusals` of what it shows.
        """
        next_try, is_stale = np.inf, needs_room
        for _ in range(min(_MOST_STEPS, _STEPS_PER_COLUMN * (len(self.basis.columns) + 3))):
            split = None if is_stale else self._split()
            if (split := split or (self._split() if self._rebase() else None)) is None:
                return
            yield (found := split.plane() or split.balance())
            # If that was not proved, the basis may be to blame. Or else it needs more room.
            if not (refusals := refusals - (found is not None)):
                return
            is_fresh = self.basis.change is not None and split is self.first
            if is_stale := found is not None and not is_fresh:
                continue
            may_try, is_first = self.point.gap < next_try and not found, next_try == np.inf
            if may_try and (inner := self._on_heavy_rows(split, is_first)):
                next_try = self.point.gap * min(_BETWEEN_TRIES, self.point.gap**0.3)
                yield from inner
            self.point, length = corrected_step(self.point, split.predictor, split.newton)
            if not length > _SHORTEST_STEP:
                return

    def balances(self, most: int = _FEW_STEPS) -> Iterator[Balance | None]:
        """A few steps, for weights that nearly cancel the rows already."""
        for found in islice(self.follow(refusals=_MOST_REFUSALS // 2), most):
            if isinstance(found, Plane):
                return
            yield found

    def _split(self) -> Split | None:
        """None if the basis no longer suits the weights."""
        basis, equations = self.basis, self.inequalities.equations
        factor = equations.by_columns(without_u(self.point, self.inequalities.count), self.ridge)
        if factor is None:
            return None
        split = Split(self.inequalities, self.point, factor)
        self.first = self.first or split
        lost, is_bare = np.count_nonzero(~split.is_clear), basis.change is None
        if not is_bare and split is self.first and 0 < lost < len(split.is_clear):
            # These depend exactly, and would only magnify rounding.
            basis.keep(split.is_clear)
            moving, sway = self.inequalities.moving, self.inequalities.sway
            self.inequalities, self.first = Inequalities(basis, moving, sway), None
            return self._split()
        if not is_bare:
            self.ridge = NOISE * factor.diagonal.max(initial=1)
        # For a band, a dense basis would cost far more than the steps that it saves.
        if lost > np.count_nonzero(~self.first.is_clear) and not equations.is_banded:
            return None
        split.predict()
        lacks_many = split is self.first and lost > _FEW_LOST * len(split.is_clear)
        # A witness must cancel every direction.
        is_doubtful = is_bare and lost and (lacks_many or split.shares.min() > 0)
        if is_doubtful and basis.is_thin(split.theta, factor.solve):
            return None
        return split if np.isfinite(split.shares).all() else None

    def _rebase(self) -> bool:
        """Make the basis orthonormal for the present weights. The first time, bring in δ."""
        basis, (_, slacks, weights) = self.basis, self.point
        moving, sway, count = self.inequalities.moving, self.inequalities.sway, len(basis.rows)
        if basis.change is None and (deltas := self.deltas[basis.columns]).any():
            moving = np.flatnonzero(deltas)
            sway = abs(densified(basis.A)[:, moving]) * deltas[moving]
            halves = np.tile(matvec(sway.T, weights) / 2, 2)
            slacks, weights = np.append(slacks, self.point.gap / halves), np.append(weights, halves)
            self.point = Point(NO_Z, slacks, weights)
        roots, ridge = np.sqrt(without_u(self.point, count)), np.zeros(len(basis.columns))
        ridge[moving] = roots[count:]
        basis.orthonormalise(roots[:count], ridge)
        self.inequalities, self.first, self.ridge = Inequalities(basis, moving, sway), None, NOISE
        return bool(np.isfinite(self.inequalities.rows).all())

    def _on_heavy_rows(self, split: Split, is_first: bool) -> Iterator[Balance | None] | None:
        """A path on the rows that seem to hold a witness, once nearly all have taken a side."""
        basis, shares = self.basis, split.shares[: self.inequalities.count]
        heavy = shares > 0.5
        count, undecided = np.count_nonzero(heavy), np.count_nonzero(np.abs(shares - heavy) > 0.25)
        is_dear = basis.change is not None and 2 * count > len(heavy)  # it needs a basis of its own
        if undecided + count <= _UNDECIDED * len(heavy):  # so few that all of them can be tried
            heavy = shares > 0.25
        elif count == len(heavy) or undecided > (0 if is_dear else _UNDECIDED * count):
            return None
        if not heavy.any():
            return None
        weights = (self.point.weights[: len(heavy)] * shares)[heavy]
        path = Path(
            basis.system, basis.rows[heavy], weights, self.deltas, basis.budget, _SOME_COLUMNS
        )
        return path.balances(1 if is_dear and is_first else _FEW_STEPS)
