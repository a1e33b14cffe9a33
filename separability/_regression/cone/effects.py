"""Pose the rows of a model with fixed effects to the cone that can prove them at their size."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from separability._budget import Budget
from separability._numeric.arrays import Array, Block, Floats, Indices, joined
from separability._regression.cone.cycles import CycleCone
from separability._regression.cone.elimination import Elimination, incidence
from separability._regression.cone.exact import ExactCone, RoundingMatters
from separability._regression.cone.graph import Graph
from separability._regression.cone.iterative import IterativeCone
from separability._regression.cone.rounded import RoundedCone
from separability._regression.cone.rows import sample
from separability._regression.cone.within import near_dependencies
from separability._regression.model.inequalities import Constraints

_FEW_DUMMIES, _MOST_DUMMIES = 40, 600  # levels beyond the two largest sets, taken as slopes


@dataclass(frozen=True, eq=False)
class Posed:
    """A settled cone whose first `hidden` columns are effects, and the system's strict rows."""

    cone: ExactCone | RoundedCone | CycleCone | IterativeCone
    strict: Indices
    hidden: int = 0

    @classmethod
    def settled(
        cls, cone: ExactCone | RoundedCone | CycleCone | IterativeCone, hidden: int = 0
    ) -> "Posed":
        cone.settle()
        return cls(cone, cone.untied, hidden)

    def dependencies(self) -> dict[int, Indices]:
        """Once every row is tied: each column that earlier ones fix, with those columns."""
        found = self.cone.dependencies(self.hidden).items()
        return {
            j - self.hidden: on[on >= self.hidden] - self.hidden
            for j, on in found
            if j >= self.hidden
        }

    def free_columns(self) -> Indices:
        """The coefficients that are not zero all over the cone."""
        columns = self.cone.free_columns()
        return columns[columns >= self.hidden] - self.hidden

    def may_hold_a_line(self, budget: Budget) -> bool:
        """False if no change of the slopes leaves every row at zero, so that none is aliased."""
        cone = self.cone.inner if isinstance(self.cone, CycleCone) else self.cone
        if not isinstance(cone, ExactCone):
            return len(self.free_columns()) > 0
        lines = ExactCone(cone.reduced.A, budget, basis=cone.reduced.basis)
        lines.tie(np.ones(len(cone.untied), bool))
        return bool((lines.free_columns() >= self.hidden).any())

    def subspace(self) -> Floats:
        """Columns that span the cone, for a model without effects."""
        assert isinstance(self.cone, ExactCone | RoundedCone)
        return self.cone.subspace()

    def signs(self, budget: Budget) -> tuple[Array, Array]:
        """Whether each free coefficient is positive somewhere on the cone, and negative."""
        if not len(columns := self.free_columns()):
            return np.zeros(0, bool), np.zeros(0, bool)
        return self.cone.signs(columns + self.hidden, budget)


def pose_effects(system: Constraints, spacings: Floats, budget: Budget, watchful: bool) -> Posed:
    """If `watchful`, raise `RoundingMatters` rather than let computed last bits decide."""
    A, equal, effects, signs = system.A, system.equal, system.effects, np.asarray(system.signs)
    rows = np.arange(len(signs))
    if len(effects) > 2:
        rows = _on_cycles_of_every_pair(effects, signs, equal, budget)
        if len(rows) < len(signs):
            A, equal, signs = A[rows], equal[rows], signs[rows]
        effects = _without_nested([pd.factorize(codes[rows])[0] for codes in effects])
    dummies = sum(_levels(codes) for codes in effects[2:])
    watched = spacings * watchful
    elimination = None
    if dummies > _FEW_DUMMIES:
        elimination = Elimination(incidence(effects, signs), signs, equal, budget)
    if elimination is not None and elimination.is_possible:
        slopes = _not_pinned(elimination, A, watched)
        if watched[slopes].any():
            raise RoundingMatters
        posed = _after_elimination(elimination, A, slopes)
    elif dummies <= _MOST_DUMMIES:
        if dummies:
            A = joined([incidence(effects[2:], signs), A], axis=1)
        # One set is paired with itself, so that each level is a graph of its own.
        graph = Graph.of_effects(effects[0], effects[:2][-1], signs, equal)
        cone = CycleCone(A, graph, budget, np.append(np.zeros(dummies), watched))
        posed = Posed.settled(cone, dummies)
    else:
        posed = Posed.settled(IterativeCone(A, incidence(effects, signs), equal, budget, spacings))
    is_strict = np.ones(len(system.equal), bool)
    is_strict[np.delete(rows, posed.strict)] = False
    return Posed(posed.cone, np.flatnonzero(is_strict), posed.hidden)


def _on_cycles_of_every_pair(
    effects: Sequence[Indices], signs: Floats, equal: Array, budget: Budget
) -> Indices:
    """The rows that no two sets of effects separate, even once other such rows are gone.

    Enough of those effects makes the others strict whatever the slopes are, so they limit nothing.
    """
    rows, pairs = np.arange(len(signs)), list(combinations(effects, 2))
    turn = unchanged = 0
    while unchanged < len(pairs) and not equal[rows].all():
        budget.check()
        first, second = pairs[turn % len(pairs)]
        graph = Graph.of_effects(first[rows], second[rows], signs[rows], equal[rows])
        gone = graph.on_cycles().rows_missing()
        rows, turn, unchanged = np.delete(rows, gone), turn + 1, 1 if len(gone) else unchanged + 1
    return rows


def _levels(codes: Indices) -> int:
    return int(codes.max(initial=-1)) + 1


def _without_nested(effects: list[Indices]) -> tuple[Indices, ...]:
    """The sets, largest first, without those whose levels are unions of another's."""

    def holds(coarse: Indices, fine: Indices) -> bool:
        level_of = np.zeros(_levels(fine), np.intp)
        level_of[fine] = coarse
        return np.array_equal(level_of[fine], coarse)

    kept: list[Indices] = []
    for codes in sorted(effects, key=_levels, reverse=True):
        if not any(holds(codes, larger) for larger in kept):
            kept.append(codes)
    return tuple(kept)


def _not_pinned(elimination: Elimination, A: Block, spacings: Floats) -> Indices:
    """The slopes that a few of the held rows do not prove zero, even up to rounding.

    Only these need exact arithmetic on every level.
    """
    every, budget = np.arange(A.shape[1]), elimination.budget
    checks, spent = elimination.early_checks(
        2 * elimination.by_parameter.shape[1] + 4 * len(every) + 100
    )
    if not (len(every) and len(checks)):
        return every
    rows, basis = elimination.rows(A, every, checks, spent)
    cone = ExactCone(rows, budget, basis=basis)
    cone.tie(np.ones(len(checks), bool))
    free = Posed.settled(cone, rows.shape[1] - len(every)).free_columns()
    some = np.append(checks, spent)
    near = (
        near_dependencies(A[some], elimination.S[some], spacings, budget) if spacings.any() else {}
    )
    return np.unique(np.concatenate([free, np.array([*near], np.intp), *near.values()]))


def _after_elimination(elimination: Elimination, A: Block, slopes: Indices) -> Posed:
    kept, budget = np.delete(np.arange(A.shape[0]), elimination.spent), elimination.budget
    rows, basis = elimination.rows(A, slopes, kept, elimination.spent)
    is_held = np.isin(kept, elimination.held)
    # On the first basis all the rows together may be dense, so a sample narrows it beforehand.
    some = sample(np.flatnonzero(is_held), 20 * len(basis) + 300, np.random.default_rng(0))
    first = ExactCone(rows[some], budget, basis=basis)
    first.tie(np.ones(len(some), bool))
    cone = ExactCone(rows, budget, basis=first.reduced.basis)
    cone.tie(is_held)
    cone.settle()
    return Posed(cone, kept[cone.untied], rows.shape[1] - A.shape[1])
