"""The search for the fewest errors: planes lower one bound, and witnesses raise the other."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from time import perf_counter

import numpy as np

from separability._budget import GRACE, Budget, OutOfMemory, OutOfTime
from separability._data.duplicates import conflicting_duplicates
from separability._data.system import System
from separability._numeric.arrays import Array, Floats, Indices, used_columns
from separability._proof.hyperplane import Hyperplane, plane_from, vector_of
from separability._proof.packing import Packing, WitnessRows, disjoint
from separability._proof.survival import frail_rows
from separability._proof.witness import prove_witness
from separability._questions.fewest_errors import hitting_sets
from separability._questions.fewest_errors.hitting_sets import Relaxation
from separability._questions.fewest_errors.nearby import likely_witnesses
from separability._questions.fewest_errors.penalised import PenalisedFits
from separability._questions.fewest_errors.pool import ScaledRows
from separability._questions.soft_fits import Standardised
from separability._solve.driver import decide

_POOL_ENTRIES = 2**21
_FEW = 30  # up to this many errors, it pays to look at each one and to solve integer programs
_REFITS, _VARIATIONS, _PACKED = 4, 20, 500  # in each round


class _BoundsMet(Exception):
    """The bounds have met."""


def constant_plane(signs: Array, width: int, intercept: bool) -> tuple[Hyperplane, Floats]:
    """The plane that predicts the larger class, and its scores. It needs no pass over the data."""
    w = np.zeros(width + intercept)
    if intercept:
        w[-1] = 1 if signs.sum(dtype=np.intp) > 0 else -1
    return plane_from(w, intercept), signs * w[-1]


class ErrorSearch:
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
        self.packing, self.proved_lower, self.lower = Packing(), 0, 0
        self.whole: ScaledRows | None = None  # all the rows, where NNLS finds witnesses soonest

    @property
    def upper(self) -> int:
        return len(self.failing)

    def run(self) -> None:
        """Return when the bounds meet or time runs out."""
        with suppress(_BoundsMet, OutOfTime):
            self._search()
        with suppress(_BoundsMet):
            self._offer_conflicts(self.packing.witnesses)

    def _search(self) -> None:
        count, width = self.system.shape
        started = perf_counter()
        fits = self._first_bounds()
        size = max(4 * width, int(_POOL_ENTRIES / (self.system.points.entries_per_row + 1)))
        rows = np.arange(count) if count <= size else np.sort(self.rng.choice(count, size, False))
        pool = ScaledRows(self.system, rows, self.budget)
        self.whole = pool if count <= size and pool.suits_nnls else None
        if fits is not None and size < count and self.upper > _FEW:  # the pool misses too much
            fits.go_further()
            with self._share(2 / 3):
                self._fit_all_rows(fits, stages=len(fits.stages))
        with self._share(1 / 2):
            self._find_nearby_witnesses(pool)
        with self._share(1 / 2):
            everything = np.ones(len(rows), bool)
            self._offer_best_fit(pool, pool.trimmed_fits(everything, None, self.budget))
        with self._share(1 / 2):
            self._offer_best_fit(pool, pool.annealed_fits(pool.scaled(self._w), 0.3, self.budget))
        self._drop_worst()

        cover: list[int] = []
        relaxation = None
        while True:
            self._put_back()
            for _ in range(_REFITS):
                self._refit(pool)
            self._find_disjoint_witnesses(relaxation)
            if self.upper <= _FEW:
                self._find_missed_witnesses(cover)
            seconds = max(1.0, (perf_counter() - started) / 3)
            relaxation = hitting_sets.relax(list(self.witnesses), self._seconds_allowed(seconds))
            if relaxation is not None:
                self._offer_packing(relaxation.packing)
            if self.upper - self.lower <= _FEW:
                cover = self._solve_hitting_set(seconds)

    def _first_bounds(self) -> PenalisedFits | None:
        """What is quick on any data comes before the verdict, which on some data is slow."""
        system, fits = self.system, None
        with self._share(1 / 3):
            self._pair_duplicates()
        with self._share(2 / 3):
            data = Standardised(system.points, system.intercept, self.rng, self.budget)
            self._fit_all_rows(fits := PenalisedFits(data, system.signs), stages=1)
        if not self.witnesses:
            with self._share(1 / 5):
                self._witness_without([])
        self._offer_conflicts()
        if fits is not None:
            with self._share(2 / 3):
                self._fit_all_rows(fits, stages=len(fits.stages))
        return fits

    @contextmanager
    def _share(self, share: float) -> Iterator[None]:
        """A step that may take only this share of the time left, so that later ones get a turn."""
        whole = self.budget
        self.budget = Budget(share * whole.remaining, whole.report)
        try:
            with suppress(OutOfTime, OutOfMemory):
                yield
        finally:
            self.budget = whole

    @property
    def _w(self) -> Floats:
        return vector_of(self.plane, self.system)

    def _seconds_allowed(self, seconds: float) -> float:
        self.budget.check()
        return min(seconds, self.budget.remaining)

    def _report_bounds(self) -> None:
        if self.lower > self.upper:  # a proved plane outranks the solver's word
            self.lower = self.proved_lower
        self.budget.report(f"between {self.lower:,} and {self.upper:,} rows")
        if self.lower == self.upper:
            raise _BoundsMet

    # The upper bound

    def _offer_plane(self, plane: Hyperplane) -> None:
        """Keep the plane if it is proved to fail fewer rows."""
        failing = frail_rows(self.system, plane, self.grace, enough=self.upper + 1)
        if len(failing) < self.upper:
            self.plane, self.failing = plane, np.sort(failing)
            self._report_bounds()
            parts = self.system.map_scores(self._w, lambda _, scores: scores, self.grace)
            self.scores = np.nan_to_num(np.concatenate([scores for _, scores in sorted(parts)]))

    def _offer_vector(self, w: Floats) -> None:
        if np.isfinite(w).all() and w.any():
            self._offer_plane(plane_from(w, self.system.intercept))

    def _offer_best_fit(self, pool: ScaledRows, fits: Iterable[Floats]) -> None:
        """Offer the best of some fits, also when time runs out among them."""
        best, fewest = None, len(pool.rows)
        try:
            for v in fits:
                if (errors := pool.errors(v)) <= fewest:
                    best, fewest = v, errors
        finally:
            if best is not None:
                self._offer_vector(pool.plane(best))

    def _refit(self, pool: ScaledRows) -> None:
        """Start again near the best plane: take some of its errors back, or shake it."""
        rng, size = self.rng, len(pool.rows)
        if size < len(self.scores):
            nearest = np.sort(np.argpartition(np.abs(self.scores), size)[:size])
            pool = ScaledRows(self.system, nearest, self.budget)
        kept = (self.scores[pool.rows] > 0) | (rng.random(size) < rng.uniform(0.1, 1))
        self._offer_best_fit(pool, pool.trimmed_fits(kept, rng, self.budget))
        v = pool.scaled(self._w)
        v += rng.normal(scale=rng.uniform(0, 0.3) * np.abs(v))
        self._offer_best_fit(pool, pool.annealed_fits(v, rng.uniform(0.02, 0.4), self.budget))

    def _fit_all_rows(self, fits: PenalisedFits, stages: int) -> None:
        for _ in fits.stages[:stages]:
            try:
                fits.advance(self.budget)
            finally:
                self._offer_vector(fits.best)

    def _drop_worst(self) -> None:
        """Drop the row of each witness that the plane likes least, until the rest separate."""
        dropped: list[int] = []
        while len(dropped) < min(self.upper, _FEW) and (witness := self._witness_without(dropped)):
            dropped.append(min(witness, key=self.scores.__getitem__))

    # Witnesses

    def _witness_without(self, dropped: list[int] | Indices) -> WitnessRows | None:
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
                self._offer_plane(decision.hyperplane)
            elif decision.witness is not None and not decision.witness.up_to_rounding:
                rows = rest[decision.witness.rows]
            elif isinstance(decision.last.plane, np.ndarray):  # its best when time ran out
                self._offer_vector(decision.last.plane)
        return None if rows is None else self._record(rows.tolist())

    def _record(self, rows: Iterable[int]) -> WitnessRows:
        witness = tuple(rows)
        if witness not in self.witnesses:
            self.witnesses[witness] = None
            self.appearances.update(witness)
        return witness

    def _pair_duplicates(self) -> None:
        """Two equal rows with different labels are a witness as they stand."""
        points, signs = self.system.points, self.system.signs
        for rows in conflicting_duplicates(points, signs, self.budget):
            if self.system.intercept or len(used_columns(points.take(rows[:1]))):
                sides = rows[signs[rows] > 0].tolist(), rows[signs[rows] < 0].tolist()
                self.duplicates += [self._record(sorted(two)) for two in zip(*sides, strict=False)]
            else:  # a row of zeros fails on its own
                self.duplicates += [self._record([row]) for row in rows.tolist()]

    def _find_nearby_witnesses(self, pool: ScaledRows) -> None:
        free = np.ones(self.system.shape[0], bool)
        free[[row for pair in self.duplicates for row in pair]] = False
        found = list(self.duplicates)
        try:
            for rows in likely_witnesses(pool, self.system.signs, self.failing, free, self.budget):
                if (proved := prove_witness(self.system, rows, self.budget)) is not None:
                    found.append(self._record(proved.rows.tolist()))
                    free[proved.rows] = False
        finally:
            self._offer_conflicts(found)

    def _put_back(self) -> None:
        """Return failed rows one at a time: each fits after all, or is in a witness.

        Rows of earlier witnesses stay out while that leaves one, as disjoint witnesses count most.
        """
        failing = self.failing
        found: list[WitnessRows] = []
        used: list[int] = []
        for row in self.rng.permutation(failing)[:_FEW].tolist():
            others = failing[failing != row]
            witness = self._witness_without(np.append(others, np.array(used, np.intp)))
            if witness is None and used:
                witness, used = self._witness_without(others), []
            if witness is None:
                break
            found.append(witness)
            used += [other for other in witness if other != row]
        self._offer_conflicts(found)

    def _find_disjoint_witnesses(self, relaxation: Relaxation | None) -> None:
        """Find disjoint witnesses, away from the rows that limit the best shares so far."""
        dropped: list[int] = []
        if relaxation is not None:
            odds = relaxation.cover * self.rng.uniform(1, 4)
            dropped = relaxation.rows[self.rng.random(len(odds)) < odds].tolist()
        found: list[WitnessRows] = []
        try:
            while len(found) < _PACKED and (witness := self._witness_without(dropped)):
                found.append(witness)
                dropped += witness
        finally:
            self._offer_conflicts(found)

    def _find_missed_witnesses(self, cover: list[int]) -> None:
        """Find witnesses that the smallest hitting set misses, and that sets like it miss."""
        for _ in range(_VARIATIONS):
            dropped = list(cover)
            while len(dropped) < self.upper and (witness := self._witness_without(dropped)):
                odds = np.array([self.appearances[row] for row in witness], float)
                dropped.append(witness[self.rng.choice(len(witness), p=odds / odds.sum())])
            cover = self.rng.permutation(dropped)[: max(0, len(dropped) - 3)].tolist()

    # The lower bounds

    def _offer_conflicts(self, first: Iterable[WitnessRows] = ()) -> None:
        """Keep the most witnesses that share no row, with all the duplicates among them."""
        order = [*self.duplicates, *first, *sorted(self.witnesses, key=len)]
        packing = disjoint(order)
        if len(packing.witnesses) >= len(self.conflicts):
            self.conflicts = tuple(sorted(packing.witnesses, key=len))
        self._offer_packing(packing)

    def _offer_packing(self, packing: Packing) -> None:
        if (bound := packing.bound) > self.proved_lower:
            self.packing, self.proved_lower = packing, bound
            self.lower = max(self.lower, bound)
            self._report_bounds()

    def _solve_hitting_set(self, seconds: float) -> list[int]:
        """Raise the solver's bound, and return a hitting set smaller than the best set, if any."""
        self.lower, rows = hitting_sets.smallest_cover(
            list(self.witnesses), self.lower, self.upper - 1, self._seconds_allowed(seconds)
        )
        self._report_bounds()
        return [] if rows is None else rows.tolist()
