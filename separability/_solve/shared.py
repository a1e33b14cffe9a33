"""One factorisation of some rows, on which a block of labellings is solved and proved."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from separability._budget import GRACE, Budget, OutOfMemory, OutOfTime
from separability._data.moved import moves_freely, reread, witness_deltas
from separability._data.snapshot import snapshot
from separability._data.sources import Source, WithDeltas
from separability._data.system import System
from separability._errors import UndecidedError
from separability._numeric.arrays import Array, Floats, Indices
from separability._numeric.reflections import (
    Projector,
    WideProjector,
    reflections,
)
from separability._numeric.span import span_of
from separability._proof.balance import Balance, centred
from separability._proof.witness import Witness
from separability._solve.direct import MOST_WORK
from separability._solve.driver import decide
from separability._solve.finishing import Sway, finish

LARGEST_ORDER = 5_000  # of a Gram matrix
_PATIENCE = 0.15  # the share of a lone solve's cost that the iteration may spend on a labelling
_WORTH_NEWTON, _NEWTON_COST = 64, 2  # columns; its multiplications, in rows × columns²
_SWAYS = 1e-5  # a δ from which on planes are likely to need aiming, so as to survive it


def lone_cost(points: Source) -> float:
    """Roughly the multiplications that `decide` takes, on a few rows for each column."""
    count, width = points.shape
    entries = min(count, 6 * width) * points.entries_per_row
    calls = 2e7 if count * width**2 <= MOST_WORK else 1e8
    return calls + entries * (1e4 + 5 * min(count, points.entries_per_row))


def sharing_cost(points: Source, count: int) -> float:
    """The same for the factorisation of this many rows."""
    order = min(count, points.shape[1])
    return 2e7 + 3 * order**3 + 3 * count * points.entries_per_row * order


class Kept(NamedTuple):
    """A copy of some of the caller's rows, which no later change to X can reach."""

    points: Source
    rows: Indices
    intercept: bool
    weight_signs: Array | None = None

    def system(self, signs: Array) -> System:
        return System(self.points, signs[self.rows], self.intercept, self.weight_signs)

    def witness(self, signs: Array, seed: int) -> Witness:
        """The exact witness that these rows were proved to hold, counted among them."""
        exact = reread(self.system(signs), lambda own: WithDeltas(own, np.zeros(own.shape[1])))
        found = decide(exact, Budget(), seed=seed)
        if found.witness is None:
            raise UndecidedError(f"the witness could not be worked out. {found.stop.advice}")
        return found.witness


class Attempt(NamedTuple):
    """What the iteration found, with a column for each labelling."""

    steps: Array
    separates: Array  # not yet proved
    is_frail: Array  # its plane seems to separate the stored numbers, and none to survive δ
    planes: Floats  # each a w for A
    is_refuted: Array  # proved, with an exact witness
    nearly: Array  # the weights seem to cancel the rows up to rounding
    weights: Array


class Shared:
    """Everything about some rows that does not depend on their labels."""

    def __init__(
        self, points: Source, rows: Indices, intercept: bool, refutes: bool, budget: Budget
    ) -> None:
        self.kept = Kept(snapshot(points, rows, budget), rows, intercept)
        system = System(self.kept.points, np.ones(len(rows), np.int8), intercept)
        form, self._balance = centred(system), None
        self.rounds = False  # whether weights are meant to cancel some columns only up to rounding
        self._change, self._worth = form.change, _PATIENCE * lone_cost(self.kept.points)
        count, width = form.P.shape
        across = span_of(form.P.T, budget) if count <= width else None
        if across is not None and (2 * len(across.basis) > count or width > LARGEST_ORDER):
            self._projector: Projector = WideProjector(form.P, across, budget)
        else:
            span, lenient = span_of(form.P, budget), Budget(budget.remaining + GRACE)
            with suppress(OutOfMemory):
                self._balance = Balance(system, form, span, lenient) if refutes else None
            beside = self._thin_columns(system, len(span.basis), budget)
            self._projector = Projector(form.P, span, budget, beside)
        deltas = points.accuracy(budget).deltas
        self._sway = Sway(system, form, deltas) if deltas.max() >= _SWAYS else None
        if self._sway is not None:
            self._projector.penalise(self._sway.penalties, budget)
        Q = self._projector.Q
        # Newton's method is used until it has failed two times more than it has succeeded.
        self._credit = 2 if Q is not None and _WORTH_NEWTON <= Q.shape[1] < count else 0
        if self._credit:
            self._worth = min(self._worth, _NEWTON_COST * min(count, 4 * width) * width**2 + 2e7)

    def _thin_columns(self, system: System, rank: int, budget: Budget) -> Floats | None:
        """An exact witness must cancel these too. Where they are so many that the stored bits may
        separate, the answer is left to be one up to rounding."""
        if self._balance is None or not (thin := self._balance.thin):
            return None
        is_small = system.shape[0] * system.shape[1] ** 2 <= MOST_WORK  # and so cheap to do exactly
        may_round = moves_freely(system) and witness_deltas(system, budget).any() and not is_small
        if may_round and 10 * thin > rank and system.shape[0] < 2.5 * (rank + thin):
            self._balance, self.rounds = None, True
            return None
        return self._balance.stretched[0]

    def attempt(self, signs: Array, budget: Budget) -> Attempt:
        """`signs` has a row for each of the caller's."""
        signs = signs if len(signs) == len(self.kept.rows) else signs[self.kept.rows]
        projector, sway = self._projector, self._sway
        with np.errstate(all="ignore"):
            found = reflections(projector, signs, self._worth, budget, sway)
            is_frail = np.zeros_like(found.overlaps)
            with suppress(OutOfTime):
                for j in np.flatnonzero(~(found.separates | found.overlaps)).tolist():
                    if self._credit > 0:
                        is_frail[j] = finish(projector, sway, signs[:, j], found, j, budget)
                        self._credit += 1 if found.separates[j] or found.overlaps[j] else -1
            planes = self._change @ found.planes
        is_refuted, overlaps = np.zeros_like(found.overlaps), found.overlaps
        if self._balance is not None and overlaps.any():
            try:
                chosen = signs[:, overlaps], found.weights[:, overlaps]
                is_refuted[overlaps] = self._balance.refutes(*chosen)
            except OutOfMemory:
                self._balance = None
        nearly = overlaps & self.rounds
        return Attempt(
            found.steps, found.separates, is_frail, planes, is_refuted, nearly, found.weights
        )
