"""What the stages of `auto` share: the rows in hand, and the best plane so far."""

from collections.abc import Callable, Generator, Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from typing import TypeAlias

import numpy as np

from separability._budget import Budget
from separability._data.system import System
from separability._numeric.arrays import Array, Floats, Indices
from separability._numeric.squared_hinge import CLEAR
from separability._proof.hyperplane import plane_from
from separability._proof.survival import frail_rows
from separability._solve.protocol import Proposal
from separability._solve.working_set import WorkingSet

_SPARE_ROWS = 200  # in a batch, beyond one and a half for each column
_VERY_SPARSE = 0.05  # the share of entries that are not zero
MOST_ENTRIES = 8e6  # of a working set that is larger than it must be
_FACTOR_PER_ENTRY = 200  # an entry's cost in a whole solve, beside the width cubed for one factor
_CHEAP_PASS = 64  # batches

# A stage yields proposals, and returns True if it has changed the working set.
Outcome: TypeAlias = Generator[Proposal, None, bool]


class Search:
    """At most d + 2 rows settle the answer. The working set `rows` grows until it holds them."""

    def __init__(
        self, system: System, budget: Budget, rng: np.random.Generator, start: Floats | None = None
    ) -> None:
        self.system, self.budget, self.rng = system, budget, rng
        self.steps, self.batch = 0, 3 * system.shape[1] // 2 + _SPARE_ROWS
        self.plane = start  # the latest, which the next round begins from
        self.best, self.fewest_errors = start, np.inf
        self.core: Indices | None = None  # the last rows that were taken for a witness
        self.was_refused = False  # whether a plane that seemed to separate was not proved
        self.tiers = 1  # how many tiers of columns, from the largest down, a plane may use
        self.rows: Indices = np.zeros(0, np.intp)
        self._may_polish = system.shape[0] <= _CHEAP_PASS * self.batch

    def run(self, stages: Sequence["Stage"]) -> Iterator[Proposal]:
        """Go through the stages, and begin again whenever one changes the working set."""
        self._sample()
        while True:
            for stage in stages:
                self.budget.check()
                if (yield from stage(self)):
                    break
            else:
                return

    @cached_property
    def work(self) -> WorkingSet:
        return WorkingSet(self.system, self.rows, self.budget, self.tiers)

    def add(self, rows: Indices) -> bool:
        """Take in these rows, and say whether any was new."""
        return self._hold(np.union1d(self.rows, rows))

    def keep_nearest(self, size: int | None) -> None:
        """Change to so many rows that are nearest the last plane, or with None to all."""
        if size is None:
            self._hold(np.arange(self.system.shape[0]))
        elif self.plane is not None:
            nearest = self.system.scan(self.plane, self.budget, size, np.inf).rows
            # A few more rows than that are a fairer sample than the worst alone.
            self._begin_with(np.append(nearest, self.rows if len(self.rows) < size else nearest))

    def add_tier(self) -> bool:
        """Let planes use the next tier of tiny columns, if there is one."""
        if not self.work.hides_columns:
            return False
        self.tiers += 1
        del self.work
        return True

    def offer(self, w: Floats | Sequence[Fraction], hinge: float = 0.0) -> Outcome:
        """Add the rows that the working set's plane fails, or else propose it.

        Rows that score below `hinge` may be added too, as the next plane is likely to fail them.
        """
        is_whole = len(self.rows) == self.system.shape[0]
        self.plane = np.array(w, dtype=np.float64)
        if not np.isfinite(self.plane).all():
            self.plane = None
            return False
        if not is_whole and isinstance(w, np.ndarray) and self.add(self._failed_rows(w, hinge)):
            return True
        self.best = self.plane
        yield Proposal(self.steps, "separable", plane=w)
        self.was_refused = True
        if is_whole:
            return False
        # The proof saw what floats did not: rows that fail in the last bits, or under rounding.
        plane = plane_from(w, self.system.intercept)
        return self.add(frail_rows(self.system, plane, self.budget, self.batch)[: 2 * self.batch])

    def witness(self, rows: Indices, weights: Array | None = None) -> Proposal:
        """With weights, the rows cancel only up to rounding."""
        self.core = np.sort(rows)
        nearly = weights is not None
        return Proposal(self.steps, "not separable", rows=rows, weights=weights, nearly=nearly)

    def _failed_rows(self, w: Floats, hinge: float) -> Indices:
        enough = 2 * self.batch  # a poor plane shows these in a small part of the data
        scan = self.system.scan(w, self.budget, self.batch, hinge, enough)
        self.budget.report(f"{len(self.rows):,} rows solved, {scan.errors:,} more failed")
        if min(scan.errors, enough) <= self.fewest_errors:
            self.best, self.fewest_errors = w, min(scan.errors, enough)
        if scan.errors:
            return scan.rows
        # One more round is cheap, and keeps the plane off an unseen row.
        if self._may_polish and len(scan.rows) and scan.scores[0] < CLEAR * hinge / 2:
            self._may_polish = False
            return scan.rows
        return scan.rows[:0]

    def _sample(self) -> None:
        """All the rows if they are few or very sparse; else a batch, near any start."""
        count, width = self.system.shape
        if count <= 2 * self.batch:
            self.rows = np.arange(count)
            return
        if self.plane is None:
            self._begin_with(self.rng.choice(count, self.batch, replace=False, shuffle=False))
        else:
            self.keep_nearest(self.batch)
        density, most = self.work.density, min(MOST_ENTRIES, width**3 / _FACTOR_PER_ENTRY)
        if density < _VERY_SPARSE and density * self.work.A.shape[1] * count < most:
            self.keep_nearest(None)

    def _hold(self, rows: Indices) -> bool:
        """Change to these rows, which include those in hand."""
        is_new, self.rows = len(rows) > len(self.rows), rows
        if is_new:
            vars(self).pop("work", None)
        return is_new

    def _begin_with(self, rows: Indices) -> None:
        self.rows, signs = rows[:0], self.system.signs
        self.add(np.append(rows, [signs.argmin(), signs.argmax()]))


Stage: TypeAlias = Callable[[Search], Outcome]
