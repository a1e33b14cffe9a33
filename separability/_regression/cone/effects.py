"""Pose the rows of a model with fixed effects to the cone that can prove them at their size."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from separability._budget import Budget
from separability._problem.arrays import Array, Floats, Indices, joined
from separability._regression.cone.cycles import CycleCone
from separability._regression.cone.elimination import Eliminated, eliminate, incidence
from separability._regression.cone.exact import ExactCone, RoundingMatters
from separability._regression.cone.graph import Graph
from separability._regression.cone.iterative import IterativeCone
from separability._regression.cone.rounded import RoundedCone
from separability._regression.cone.rows import sample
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
    eliminated = None if dummies <= _FEW_DUMMIES else eliminate(A, effects, signs, equal, budget)
    if eliminated is not None:
        if watchful and spacings.any():
            raise RoundingMatters
        posed = _after_elimination(eliminated, A.shape[1], equal, budget)
    elif dummies <= _MOST_DUMMIES:
        if dummies:
            A = joined([incidence(effects[2:], signs), A], axis=1)
        # One set is paired with itself, so that each level is a graph of its own.
        graph = Graph.of_effects(effects[0], effects[:2][-1], signs, equal)
        watched = np.append(np.zeros(dummies), spacings) if watchful else None
        posed = Posed.settled(CycleCone(A, graph, budget, watched), dummies)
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


def _after_elimination(eliminated: Eliminated, slopes: int, equal: Array, budget: Budget) -> Posed:
    A, basis, spent = eliminated
    rows = np.delete(np.arange(len(equal)), spent)
    # On the first basis all the rows together may be dense, so a sample narrows it beforehand.
    some = sample(rows[equal[rows]], 20 * len(basis) + 300, np.random.default_rng(0))
    first = ExactCone(A[some], budget, basis=basis)
    first.tie(np.ones(len(some), bool))
    cone = ExactCone(A[rows], budget, basis=first.reduced.basis)
    cone.tie(equal[rows])
    cone.settle()
    return Posed(cone, rows[cone.untied], A.shape[1] - slopes)
