"""The search for the fewest errors: planes lower one bound, and witnesses raise the other."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from time import perf_counter
from typing import Any

import numpy as np

from separability._account import Stop
from separability._budget import OutOfTime
from separability._data.moved import is_coarse, witness_deltas
from separability._numeric.arrays import TINY, Floats
from separability._proof.cones import MOST_MOVING
from separability._proof.hyperplane import Hyperplane, inspect_plane, plane_from
from separability._proof.packing import Shares, WitnessRows, cases_hold
from separability._proof.witness import prove_witness
from separability._questions.fewest_errors import hitting_sets
from separability._questions.fewest_errors.bounds import Bounds, BoundsMet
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


class ErrorSearch(Bounds):
    """Where to look for planes and witnesses, and how long."""

    def run(self) -> None:
        """Return when the bounds meet or time runs out."""
        with suppress(BoundsMet, OutOfTime):
            self._search()
        with suppress(BoundsMet):
            self.offer_conflicts(self.proof["witnesses"])

    def _search(self) -> None:
        rank = self._rank()
        fits = self._first_bounds(thorough=rank > _CONES_FIRST)
        if rank <= _CONES_FIRST:
            try:
                with self.share(0.9):
                    self._search_cones()
            finally:
                self._find_some_conflicts()
        elif rank <= _CONES_TOO:
            with self.share(1 / 4, most=_BEFORE_CONES):
                self._search_witnesses(fits)
            with self.share(0.9):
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
            self.offer_bound(
                bound, witnesses=(), shares=(), cones=np.array(tree, np.intp), deltas=moves
            )
            self.budget.check()
        if is_coarse(self.system):
            self.stop = Stop.TOO_COARSE
            raise BoundsMet

    def _offer_polished(self, plane: Hyperplane) -> None:
        """First try a plane of plain floats that keeps well off the rows that this one passes."""
        count = self.system.shape[0]
        failing = inspect_plane(self.system, plane, self.grace, enough=count + 1).failing
        if len(kept := np.setdiff1d(np.arange(count), failing)):
            roomy = decide(self.system.subset(kept), self.grace).hyperplane
            self.offer_plane(roomy or plane)
        self.offer_plane(plane)

    def _find_some_conflicts(self) -> None:
        """Cones bound the errors, but conflicts say where they lie."""
        with suppress(BoundsMet), self.share(1):
            dropped = [row for pair in self.duplicates for row in pair]
            found: list[WitnessRows] = []
            self.whole = self._pool()[1]
            while len(found) + len(self.duplicates) < min(self.upper, _FEW) and (
                witness := self.witness_without(dropped)
            ):
                found.append(witness)
                dropped += witness
            self.offer_conflicts(found)

    def _pool(self) -> tuple[ScaledRows, ScaledRows | None]:
        """As many rows as are quick to fit; and the same again if they are all, and suit NNLS."""
        count, width = self.system.shape
        size = max(4 * width, int(_POOL_ENTRIES / (self.system.points.entries_per_row + 1)))
        rows = np.arange(count) if count <= size else np.sort(self.rng.choice(count, size, False))
        pool = ScaledRows(self.system, rows, self.budget)
        return pool, pool if count <= size and pool.suits_nnls else None

    def _search_witnesses(self, fits: PenalisedFits | None) -> None:
        self.report_bounds()
        started, (pool, self.whole) = perf_counter(), self._pool()
        misses_rows = len(pool.rows) < self.system.shape[0]
        if fits is not None and misses_rows and self.upper > _FEW:
            fits.go_further()
            with self.share(2 / 3):
                self._fit_all_rows(fits, stages=len(fits.stages))
        with self.share(1 / 2):
            self._find_nearby_witnesses(pool)
        with self.share(1 / 2):
            everything = np.ones(len(pool.rows), bool)
            self._offer_best_fit(pool, pool.trimmed_fits(everything, None, self.budget))
        with self.share(1 / 2):
            self._offer_best_fit(pool, pool.annealed_fits(pool.scaled(self.w), 0.3, self.budget))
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
                self.offer_packing(relaxation.packing)
            if self.upper - self.suggested <= _FEW:
                cover = self._solve_hitting_set(seconds)

    def _first_bounds(self, thorough: bool) -> PenalisedFits | None:
        """What is quick on any data comes before the verdict, which on some data is slow."""
        system, fits = self.system, None
        with self.share(1 / 3):
            self.pair_duplicates()
        with self.share(2 / 3):
            data = Standardised(system.points, system.intercept, self.rng, self.budget)
            self._fit_all_rows(fits := PenalisedFits(data, system.signs), stages=1)
        if not self.witnesses:
            with self.share(1 / 5):
                self.witness_without([])
        self.offer_conflicts()
        if fits is not None and thorough:
            with self.share(2 / 3):
                self._fit_all_rows(fits, stages=len(fits.stages))
        return fits

    def _seconds_allowed(self, seconds: float) -> float:
        self.budget.check()
        return min(seconds, self.budget.remaining)

    def _offer_best_fit(self, pool: ScaledRows, fits: Iterable[Floats]) -> None:
        """Offer the best of some fits, also when time runs out among them."""
        best, fewest = None, len(pool.rows)
        try:
            for v in fits:
                if (errors := pool.errors(v)) <= fewest:
                    best, fewest = v, errors
        finally:
            if best is not None:
                self.offer_vector(pool.plane(best))

    def _refit(self, pool: ScaledRows) -> None:
        """Start again near the best plane: take some of its errors back, or shake it."""
        rng, size = self.rng, len(pool.rows)
        if size < len(self.scores):
            nearest = np.sort(np.argpartition(np.abs(self.scores), size)[:size])
            pool = ScaledRows(self.system, nearest, self.budget)
        kept = (self.scores[pool.rows] > 0) | (rng.random(size) < rng.uniform(0.1, 1))
        self._offer_best_fit(pool, pool.trimmed_fits(kept, rng, self.budget))
        v = pool.scaled(self.w)
        v += rng.normal(scale=rng.uniform(0, 0.3) * np.abs(v))
        self._offer_best_fit(pool, pool.annealed_fits(v, rng.uniform(0.02, 0.4), self.budget))

    def _fit_all_rows(self, fits: PenalisedFits, stages: int) -> None:
        for _ in fits.stages[:stages]:
            try:
                fits.advance(self.budget)
            finally:
                self.offer_vector(fits.best)

    def _drop_worst(self) -> None:
        """Drop the row of each witness that the plane likes least, until the rest separate."""
        dropped: list[int] = []
        while len(dropped) < min(self.upper, _FEW) and (witness := self.witness_without(dropped)):
            dropped.append(min(witness, key=self.scores.__getitem__))

    def _find_nearby_witnesses(self, pool: ScaledRows) -> None:
        free = np.ones(self.system.shape[0], bool)
        free[[row for pair in self.duplicates for row in pair]] = False
        found = list(self.duplicates)
        try:
            for rows in likely_witnesses(pool, self.system.signs, self.failing, free, self.budget):
                if (proved := prove_witness(self.system, rows, self.budget)) is not None:
                    found.append(self.record(proved.rows.tolist()))
                    free[proved.rows] = False
        finally:
            self.offer_conflicts(found)

    def _put_back(self) -> None:
        """Return failed rows one at a time: each fits after all, or is in a witness.

        Rows of earlier witnesses stay out while that leaves one, as disjoint witnesses count most.
        """
        failing = self.failing
        found: list[WitnessRows] = []
        used: list[int] = []
        for row in self.rng.permutation(failing)[:_FEW].tolist():
            others = failing[failing != row]
            witness = self.witness_without(np.append(others, np.array(used, np.intp)))
            if witness is None and used:
                witness, used = self.witness_without(others), []
            if witness is None:
                break
            found.append(witness)
            used += [other for other in witness if other != row]
        self.offer_conflicts(found)

    def _find_disjoint_witnesses(self, relaxation: Relaxation | None) -> None:
        """Find disjoint witnesses, away from the rows that limit the best shares so far."""
        dropped: list[int] = []
        if relaxation is not None:
            odds = relaxation.cover * self.rng.uniform(1, 4)
            dropped = relaxation.rows[self.rng.random(len(odds)) < odds].tolist()
        found: list[WitnessRows] = []
        try:
            while len(found) < _PACKED and (witness := self.witness_without(dropped)):
                found.append(witness)
                dropped += witness
        finally:
            self.offer_conflicts(found)

    def _find_missed_witnesses(self, cover: list[int]) -> None:
        """Find witnesses that the smallest hitting set misses, and that sets like it miss."""
        for _ in range(_VARIATIONS):
            dropped = list(cover)
            while len(dropped) < self.upper and (witness := self.witness_without(dropped)):
                odds = np.array([self.appearances[row] for row in witness], float)
                dropped.append(witness[self.rng.choice(len(witness), p=odds / odds.sum())])
            cover = self.rng.permutation(dropped)[: max(0, len(dropped) - 3)].tolist()

    def _solve_hitting_set(self, seconds: float) -> list[int]:
        """Prove the integer program's bound, and return any hitting set below the best set."""
        witnesses, least = tuple(self.witnesses), min(self.suggested, self.upper)
        self.suggested, rows = hitting_sets.smallest_cover(
            witnesses, least, self.upper - 1, self._seconds_allowed(seconds)
        )
        if (bound := min(self.suggested, self.upper)) > self.lower:
            with self.share(1, most=np.inf if bound == self.upper else seconds / 4):
                if (cases := hitting_sets.cases_for(witnesses, bound, self.budget)) is None:
                    self.suggested = self.lower
                elif cases_hold(witnesses, *cases, bound):
                    self.offer_bound(bound, **_in_use(witnesses, *cases))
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
