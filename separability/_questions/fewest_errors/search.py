"""The search for the fewest errors: planes lower one bound, and witnesses raise the other."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from time import perf_counter
from typing import Any

import numpy as np

from separability._account import Stop
from separability._budget import GRACE, Budget, OutOfMemory, OutOfTime
from separability._data.duplicates import conflicting_duplicates
from separability._data.moved import is_coarse, witness_deltas
from separability._data.system import System
from separability._numeric.arrays import TINY, Array, Floats, Indices, used_columns
from separability._proof.cones import MOST_MOVING
from separability._proof.hyperplane import Hyperplane, inspect_plane, plane_from, vector_of
from separability._proof.packing import Packing, Shares, WitnessRows, cases_hold, disjoint
from separability._proof.survival import frail_rows
from separability._proof.witness import Witness, prove_witness
from separability._questions.fewest_errors import hitting_sets
from separability._questions.fewest_errors.cone_search import ConeSearch
from separability._questions.fewest_errors.hitting_sets import Relaxation
from separability._questions.fewest_errors.nearby import likely_witnesses
from separability._questions.fewest_errors.penalised import PenalisedFits
from separability._questions.fewest_errors.pool import ScaledRows
from separability._questions.soft_fits import Standardised
from separability._solve.driver import decide

_POOL_ENTRIES = 2**21
_FEW = 30  # up to this many errors, it pays to look at each one and to solve integer programs
_REFITS, _VARIATIONS, _PACKED = 4, 20, 500  # in each round
# The ranks of A at which cones come before all else, and at which they still get a turn.
_CONES_FIRST, _CONES_TOO = 5, 8
_BEFORE_CONES = 2.5  # seconds at most, for the witnesses at the ranks between
_WIDEST_FOR_CONES, _MOST_EXACT_ENTRIES = 40, 2**20


class _BoundsMet(Exception):
    """The bounds have met, or rounding keeps them apart for good."""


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
        self.roundings: dict[WitnessRows, Witness] = {}  # those that hold only up to rounding
        self.lower, self.suggested = 0, 0  # the proved bound, and the integer program's
        self.proof: dict[str, Any] = {"witnesses": (), "shares": ()}  # as `FewestErrors` holds it
        self.stop = Stop.TIME_LIMIT
        self.whole: ScaledRows | None = None  # all the rows, where NNLS finds witnesses soonest

    @property
    def upper(self) -> int:
        return len(self.failing)

    def run(self) -> None:
        """Return when the bounds meet or time runs out."""
        with suppress(_BoundsMet, OutOfTime):
            self._search()
        with suppress(_BoundsMet):
            self._offer_conflicts(self.proof["witnesses"])

    def _search(self) -> None:
        rank = self._rank()
        fits = self._first_bounds(thorough=rank > _CONES_FIRST)
        if rank <= _CONES_FIRST:
            try:
                with self._share(0.9):
                    self._search_cones()
            finally:
                self._find_some_conflicts()
        elif rank <= _CONES_TOO:
            with self._share(1 / 4, most=_BEFORE_CONES):
                self._search_witnesses(fits)
            with self._share(0.9):
                self._search_cones()
        self._search_witnesses(fits)

    def _rank(self) -> float:
        count, width = self.system.shape
        if width > _WIDEST_FOR_CONES or count * width > _MOST_EXACT_ENTRIES:
            return np.inf
        if width <= _CONES_FIRST:
            return width
        A = self.system.dense()
        return int(np.linalg.matrix_rank(A / np.abs(A).max(axis=0).clip(TINY)))

    def _search_cones(self) -> None:
        """On the exact numbers; and again with rounding, if their best plane does not survive."""
        deltas = witness_deltas(self.system, self.budget)
        for moves in [None, deltas][: 1 + (0 < np.count_nonzero(deltas) <= MOST_MOVING)]:
            search = ConeSearch(self.system, moves, self.upper, int(self.rng.integers(2**32)))
            search.run(self.budget)
            bound, tree = search.certificate()
            if search.plane is not None:
                self._offer_polished(plane_from(search.plane, self.system.intercept))
            self._offer_bound(
                bound, witnesses=(), shares=(), cones=np.array(tree, np.intp), deltas=moves
            )
            self.budget.check()
        if is_coarse(self.system):
            self.stop = Stop.TOO_COARSE
            raise _BoundsMet

    def _offer_polished(self, plane: Hyperplane) -> None:
        """First try a plane of plain floats that keeps well off the rows that this one passes."""
        count = self.system.shape[0]
        failing = inspect_plane(self.system, plane, self.grace, enough=count + 1).failing
        if len(kept := np.setdiff1d(np.arange(count), failing)):
            roomy = decide(self.system.subset(kept), self.grace).hyperplane
            self._offer_plane(roomy or plane)
        self._offer_plane(plane)

    def _find_some_conflicts(self) -> None:
        """Cones bound the errors, but conflicts say where they lie."""
        with suppress(_BoundsMet), self._share(1):
            dropped = [row for pair in self.duplicates for row in pair]
            found: list[WitnessRows] = []
            self.whole = self._pool()[1]
            while len(found) + len(self.duplicates) < min(self.upper, _FEW) and (
                witness := self._witness_without(dropped)
            ):
                found.append(witness)
                dropped += witness
            self._offer_conflicts(found)

    def _pool(self) -> tuple[ScaledRows, ScaledRows | None]:
        """As many rows as are quick to fit; and the same again if they are all, and suit NNLS."""
        count, width = self.system.shape
        size = max(4 * width, int(_POOL_ENTRIES / (self.system.points.entries_per_row + 1)))
        rows = np.arange(count) if count <= size else np.sort(self.rng.choice(count, size, False))
        pool = ScaledRows(self.system, rows, self.budget)
        return pool, pool if count <= size and pool.suits_nnls else None

    def _search_witnesses(self, fits: PenalisedFits | None) -> None:
        self._report_bounds()
        started, (pool, self.whole) = perf_counter(), self._pool()
        misses_rows = len(pool.rows) < self.system.shape[0]
        if fits is not None and misses_rows and self.upper > _FEW:
            fits.go_further()
            with self._share(2 / 3):
                self._fit_all_rows(fits, stages=len(fits.stages))
        with self._share(1 / 2):
            self._find_nearby_witnesses(pool)
        with self._share(1 / 2):
            everything = np.ones(len(pool.rows), bool)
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
            if not self.witnesses:
                continue
            seconds = max(1.0, (perf_counter() - started) / 3)
            relaxation = hitting_sets.relax(list(self.witnesses), self._seconds_allowed(seconds))
            if relaxation is not None:
                self._offer_packing(relaxation.packing)
            if self.upper - self.suggested <= _FEW:
                cover = self._solve_hitting_set(seconds)

    def _first_bounds(self, thorough: bool) -> PenalisedFits | None:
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
        if fits is not None and thorough:
            with self._share(2 / 3):
                self._fit_all_rows(fits, stages=len(fits.stages))
        return fits

    @contextmanager
    def _share(self, share: float, most: float = np.inf) -> Iterator[None]:
        """A step that may take only this share of the time left, so that later ones get a turn."""
        whole = self.budget
        self.budget = Budget(min(most, share * whole.remaining), whole.report)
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
        self.budget.report(f"between {self.lower:,} and {self.upper:,} rows")
        if self.lower == self.upper:
            self.stop = Stop.PROVED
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
            elif decision.witness is not None:
                rows = rest[decision.witness.rows]
                if decision.witness.up_to_rounding:
                    self.roundings[tuple(rows.tolist())] = replace(decision.witness, rows=rows)
            elif decision.frail is not None and len(dropped) <= self.lower:
                self.stop = decision.stop  # no witness can raise the bound, and no plane meets it
                self._offer_plane(decision.frail)
                raise _BoundsMet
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
        self._offer_bound(packing.bound, witnesses=packing.witnesses, shares=packing.shares)

    def _offer_bound(self, bound: int, **proof: Any) -> None:
        if bound > self.lower:
            self.lower, self.suggested, self.proof = bound, max(bound, self.suggested), proof
            self._report_bounds()

    def _solve_hitting_set(self, seconds: float) -> list[int]:
        """Prove the integer program's bound, and return any hitting set below the best set."""
        witnesses, least = tuple(self.witnesses), min(self.suggested, self.upper)
        self.suggested, rows = hitting_sets.smallest_cover(
            witnesses, least, self.upper - 1, self._seconds_allowed(seconds)
        )
        if (bound := min(self.suggested, self.upper)) > self.lower:
            with self._share(1, most=np.inf if bound == self.upper else seconds / 4):
                if (cases := hitting_sets.cases_for(witnesses, bound, self.budget)) is None:
                    self.suggested = self.lower
                elif cases_hold(witnesses, *cases, bound):
                    self._offer_bound(bound, **_in_use(witnesses, *cases))
        return [] if rows is None else rows.tolist()


def _in_use(
    witnesses: Sequence[WitnessRows], tree: list[int], leaves: list[Shares]
) -> dict[str, Any]:
    """A tree of cases, with only the witnesses that its leaves use."""
    used = {k: place for place, k in enumerate(sorted({k for leaf in leaves for k, _ in leaf}))}
    return {
        "witnesses": tuple(witnesses[k] for k in used),
        "shares": (0,) * len(used),
        "cases": np.array(tree, np.intp),
        "leaves": tuple(tuple((used[k], share) for k, share in leaf) for leaf in leaves),
    }
