"""The two bounds on the fewest errors, which move only for what is proved."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from separability._account import Stop
from separability._budget import GRACE, Budget, OutOfMemory, OutOfTime
from separability._data.duplicates import conflicting_duplicates
from separability._data.system import System
from separability._numeric.arrays import Array, Floats, Indices, used_columns
from separability._proof.hyperplane import Hyperplane, plane_from, vector_of
from separability._proof.packing import Packing, WitnessRows, disjoint
from separability._proof.survival import frail_rows
from separability._proof.witness import Witness, prove_witness
from separability._questions.fewest_errors.pool import ScaledRows
from separability._solve.driver import decide


class BoundsMet(Exception):
    """The bounds have met, or rounding keeps them apart for good."""


def constant_plane(signs: Array, width: int, intercept: bool) -> tuple[Hyperplane, Floats]:
    """The plane that predicts the larger class, and its scores. It needs no pass over the data."""
    w = np.zeros(width + intercept)
    if intercept:
        w[-1] = 1 if signs.sum(dtype=np.intp) > 0 else -1
    return plane_from(w, intercept), signs * w[-1]


class Bounds:
    """Holds a plane with the rows that it fails, and witnesses with the bounds that they give."""

    def __init__(self, system: System, budget: Budget, seed: int) -> None:
        self.system, self.budget = system, budget
        self.rng = np.random.default_rng(seed)
        # One deadline for every last proof, as a grace for each in turn would add up.
        self.grace = Budget(budget.remaining + GRACE)
        self.plane, self.scores = constant_plane(
            system.signs, system.points.shape[1], system.intercept
        )
        self.failing: Indices = np.flatnonzero(self.scores <= 0)
        self.witnesses: dict[WitnessRows, None] = {}  # in the order found
        self.duplicates: list[WitnessRows] = []
        self.conflicts: tuple[WitnessRows, ...] = ()
        self.appearances: Counter[int] = Counter()
        self.roundings: dict[WitnessRows, Witness] = {}  # those that hold only up to rounding
        self.lower, self.suggested = 0, 0  # the proved bound, and the integer program's
        self.proof: dict[str, Any] = {"witnesses": (), "shares": ()}  # as `FewestErrors` holds it
        self.stop = Stop.TIME_LIMIT
        self.whole: ScaledRows | None = None  # all the rows, where NNLS finds witnesses soonest

    @property
    def upper(self) -> int:
        return len(self.failing)

    @property
    def w(self) -> Floats:
        return vector_of(self.plane, self.system)

    @contextmanager
    def share(self, share: float, most: float = np.inf) -> Iterator[None]:
        """A step that may take only this share of the time left, so that later ones get a turn."""
        whole = self.budget
        self.budget = Budget(min(most, share * whole.remaining), whole.report)
        try:
            with suppress(OutOfTime, OutOfMemory):
                yield
        finally:
            self.budget = whole

    def report_bounds(self) -> None:
        self.budget.report(f"between {self.lower:,} and {self.upper:,} rows")
        if self.lower == self.upper:
            self.stop = Stop.PROVED
            raise BoundsMet

    def offer_plane(self, plane: Hyperplane) -> None:
        """Keep the plane if it is proved to fail fewer rows."""
        failing = frail_rows(self.system, plane, self.grace, enough=self.upper + 1)
        if len(failing) < self.upper:
            self.plane, self.failing = plane, np.sort(failing)
            self.report_bounds()
            parts = self.system.map_scores(self.w, lambda _, scores: scores, self.grace)
            self.scores = np.nan_to_num(np.concatenate([scores for _, scores in sorted(parts)]))

    def offer_vector(self, w: Floats) -> None:
        if np.isfinite(w).all() and w.any():
            self.offer_plane(plane_from(w, self.system.intercept))

    def witness_without(self, dropped: list[int] | Indices) -> WitnessRows | None:
        """A proved witness among the other rows. If they separate, their plane is offered."""
        self.budget.check()
        kept = np.ones(self.system.shape[0], bool)
        kept[dropped] = False
        rows = None
        if self.whole is not None:
            rows = self.whole.likely_witness(kept)
            if rows is None and len(dropped) >= self.upper:
                return None  # their plane is unlikely to be a better one
            if rows is not None and tuple(rows.tolist()) not in self.witnesses:
                proved = prove_witness(self.system, rows, self.budget)
                rows = None if proved is None else proved.rows
        if rows is None and kept.any():
            rest = np.flatnonzero(kept)
            seed = int(self.rng.integers(2**32))
            system = self.system.subset(rest) if len(dropped) else self.system
            decision = decide(system, self.budget, seed=seed)
            if decision.hyperplane is not None:
                self.offer_plane(decision.hyperplane)
            elif decision.witness is not None:
                rows = rest[decision.witness.rows]
                if decision.witness.up_to_rounding:
                    self.roundings[tuple(rows.tolist())] = replace(decision.witness, rows=rows)
            elif decision.frail is not None and len(dropped) <= self.lower:
                self.stop = decision.stop  # no witness can raise the bound, and no plane meets it
                self.offer_plane(decision.frail)
                raise BoundsMet
            elif isinstance(decision.last.plane, np.ndarray):  # its best when time ran out
                self.offer_vector(decision.last.plane)
        return None if rows is None else self.record(rows.tolist())

    def record(self, rows: Iterable[int]) -> WitnessRows:
        witness = tuple(rows)
        if witness not in self.witnesses:
            self.witnesses[witness] = None
            self.appearances.update(witness)
        return witness

    def pair_duplicates(self) -> None:
        """Two equal rows with different labels are a witness as they stand."""
        points, signs = self.system.points, self.system.signs
        for rows in conflicting_duplicates(points, signs, self.budget):
            if self.system.intercept or len(used_columns(points.take(rows[:1]))):
                sides = rows[signs[rows] > 0].tolist(), rows[signs[rows] < 0].tolist()
                self.duplicates += [self.record(sorted(two)) for two in zip(*sides, strict=False)]
            else:  # a row of zeros fails on its own
                self.duplicates += [self.record([row]) for row in rows.tolist()]

    def offer_conflicts(self, first: Iterable[WitnessRows] = ()) -> None:
        """Keep the most witnesses that share no row, with all the duplicates among them."""
        order = [*self.duplicates, *first, *sorted(self.witnesses, key=len)]
        packing = disjoint(order)
        if len(packing.witnesses) >= len(self.conflicts):
            self.conflicts = tuple(sorted(packing.witnesses, key=len))
        self.offer_packing(packing)

    def offer_packing(self, packing: Packing) -> None:
        self.offer_bound(packing.bound, witnesses=packing.witnesses, shares=packing.shares)

    def offer_bound(self, bound: int, **proof: Any) -> None:
        if bound > self.lower:
            self.lower, self.suggested, self.proof = bound, max(bound, self.suggested), proof
            self.report_bounds()
