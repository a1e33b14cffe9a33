"""The search for few columns that separate: all small sets first, and then removal from many."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from separability._account import Stop
from separability._budget import GRACE, Budget, OutOfMemory, OutOfTime
from separability._data.system import System
from separability._numeric.arrays import Floats, Indices
from separability._proof.column_screens import MOST_PAIRED, can_try_all, sets_to_try
from separability._proof.hyperplane import Hyperplane
from separability._proof.witness import Witness
from separability._questions.fewest_features.columns import on_columns, widened
from separability._questions.soft_fits import Standardised, logistic
from separability._solve.driver import Decision, decide

_EARLY_PAIRS = 100  # to decide before all the columns, whose witness would spare the rest
_REWEIGHTINGS, _RIDGE = 6, 0.02


def settled(system: System, budget: Budget, seed: int = 0) -> Decision:
    """A decision that more time or memory would not change."""
    budget.check()
    decision = decide(system, budget, seed=seed)
    if decision.stop is Stop.MEMORY_LIMIT:
        raise OutOfMemory("deciding a set of columns needs more memory than is available")
    if decision.stop is Stop.TIME_LIMIT:
        raise OutOfTime
    return decision


class ColumnSearch:
    """Holds the fewest columns that are proved to separate so far, and why each is needed."""

    def __init__(self, system: System, budget: Budget, seed: int) -> None:
        self.system, self.budget, self.seed = system, budget, seed
        self.rng = np.random.default_rng(seed)
        self.width = system.points.shape[1]
        self.columns: Indices = np.zeros(0, np.intp)
        self.narrow = system  # on those columns
        self._plane: Hyperplane | None = None  # of `narrow`
        self.witness: Witness | None = None
        # Rows that do not separate without a column. That stays so as other columns go.
        self.needs: dict[int, tuple[int, ...]] = {}  # empty where rounding leaves that open
        self.too_small: dict[tuple[int, ...], Witness] = {}  # sets that no screen ruled out
        self.too_few = 0  # no set of this many columns separates
        self.stop = Stop.TIME_LIMIT

    @property
    def plane(self) -> Hyperplane | None:
        return self._plane and widened(self._plane, self.columns, self.system)

    @property
    def positions(self) -> Indices:
        """The columns that the plane uses."""
        exact = self._plane.exact if self._plane else ()
        return self.columns[[bool(value) for value in exact[:-1]]]

    def refutations(self) -> dict[tuple[int, ...], Witness]:
        """Witnesses that each of those is needed, and that no set of one fewer separates."""
        used = self.positions.tolist()
        is_least = len(used) <= self.too_few + 1
        found = {c: w for c, w in self.too_small.items() if is_least and len(c) == len(used) - 1}
        grace = Budget(self.budget.remaining + GRACE)
        with suppress(OutOfTime, OutOfMemory):
            for column in used if len(used) > 1 else ():
                rest, rows = [j for j in used if j != column], np.unique(self.needs.get(column, ()))
                if len(rows) and tuple(rest) not in found:
                    few = on_columns(self.system.subset(rows), rest, grace)
                    if witness := settled(few, grace, self.seed).witness:
                        found[tuple(rest)] = replace(witness, rows=rows[witness.rows])
        return found

    def run(self) -> None:
        try:
            with suppress(OutOfTime):
                self.stop = self._search()
        except OutOfMemory:
            self.stop = Stop.MEMORY_LIMIT

    def _search(self) -> Stop:
        # Small sets come first, because the verdict on all the columns may be the hardest one.
        with suppress(OutOfTime):
            early = Budget(self.budget.remaining / 3)
            if not self._try_all(1, early):
                self._try_all(2, early, patience=_EARLY_PAIRS)
        if self._plane is None:
            decision = settled(self.system, self.budget, self.seed)
            if decision.hyperplane is None:
                self.witness = decision.witness
                return decision.stop
            self.columns, self._plane = np.arange(self.width), decision.hyperplane
        self._remove_spare_columns()
        for size in range(self.too_few + 1, min(3, len(self.columns))):
            if self._try_all(size, self.budget):
                break
        while self.too_few < len(self.columns) - 1 and len(self.columns) > 3:
            if not self._try_all(len(self.columns) - 1, self.budget):
                break
            self._remove_spare_columns()
        self._remove_spare_columns()
        return Stop.PROVED

    def _try_all(self, size: int, budget: Budget, patience: float = math.inf) -> bool:
        """Look for a set of this size that separates. Among very many, pair only the likeliest."""
        system, among = self.system, np.arange(self.width)
        if not (is_whole := can_try_all(size, self.width)):
            if size > 2:
                return False
            among = np.sort(np.argsort(-self._weights(system, 0, budget))[:MOST_PAIRED])
            system = on_columns(system, among, budget)
        for tried, columns in enumerate(sets_to_try(system, size, budget)):
            if tried >= patience:
                return False
            narrow = on_columns(system, columns, budget)
            if self._keep(among[columns], narrow, found := settled(narrow, budget, self.seed)):
                self.needs = {}
                return True
            if found.witness is None:
                is_whole = False
            elif is_whole:
                self.too_small[tuple(columns)] = found.witness
        if is_whole:
            self.too_few = max(self.too_few, size)
        return False

    def _keep(self, columns: Indices, narrow: System, decision: Decision) -> bool:
        if decision.hyperplane is not None:
            self.columns, self.narrow, self._plane = columns, narrow, decision.hyperplane
            self.budget.report(f"{len(columns):,} columns separate")
        return decision.hyperplane is not None

    def _remove_spare_columns(self) -> None:
        """Drop the lightest columns, fewer at a time after each failure, until each is needed."""
        batch, weighed_at = len(self.columns) // 2, math.inf
        weights = np.zeros(self.width)
        while len(self.columns) > 1 and (spare := self._spare(weights)):
            if len(self.columns) > 2 and len(self.columns) < 0.9 * weighed_at:
                weighed_at = len(self.columns)
                weights[self.columns] = self._weights(self.narrow, _REWEIGHTINGS, self.budget)
                spare = self._spare(weights)
            batch = max(1, min(batch, len(spare), len(self.columns) // 2))
            places = np.flatnonzero(~np.isin(self.columns, spare[:batch]))
            narrow = on_columns(self.narrow, places, self.budget)
            decision = settled(narrow, self.budget, self.seed)
            if not self._keep(self.columns[places], narrow, decision):
                if batch == 1:
                    rows = decision.witness.rows.tolist() if decision.witness else ()
                    self.needs[spare[0]] = tuple(rows)
                batch //= 2

    def _spare(self, weights: Floats) -> list[int]:
        """The columns that are not known to be needed, lightest first."""
        order = self.columns[np.argsort(weights[self.columns], kind="stable")]
        return [column for column in order.tolist() if column not in self.needs]

    def _weights(self, system: System, reweightings: int, budget: Budget) -> Floats:
        """How much each column matters to a logistic fit, whose penalty comes to favour few.

        A ridge fit to columns scaled by the roots of their last weights is a step towards the
        lasso. Later steps scale by the weights themselves (Weston et al. 2003), which is sparser.
        """
        data = Standardised(system.points, system.intercept, self.rng, budget)
        loss = logistic(system.signs[data.rows, None].astype(np.float32))
        V, scales = data.zeros(1), np.ones(len(data.mean))
        for power in np.linspace(0.5, 1, 1 + reweightings):
            for step in data.descend(loss, _RIDGE, V, 60, 1e-3, budget):
                V = step[0]
            weights = np.abs(V[:-1, 0]) * scales
            wanted = np.maximum(weights / (weights.max() or 1), 1e-4) ** power
            wanted /= np.sqrt(np.mean(wanted**2))
            V, scales = data.rescaled(wanted / scales, V), wanted
        return weights
