"""Put the rows of a model with fixed effects in a frame that can be proved at their size.

A certificate does not name its frame, so the limits that choose one are part of the format.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from separability._budget import Budget
from separability._numeric.arrays import Array, Block, Floats, Indices
from separability._proof.separation.cycles import Cycles
from separability._proof.separation.elimination import Elimination, incidence
from separability._proof.separation.frames import Frame
from separability._proof.separation.graph import Graph
from separability._proof.separation.rows import Rows, sample
from separability._proof.separation.subspace import Subspace

_FEW_DUMMIES, _MOST_DUMMIES = 40, 600  # levels beyond the two largest sets, taken as slopes


@dataclass(frozen=True, eq=False, kw_only=True)
class Eliminated(Frame):
    """In the parameters that fix the effects."""

    slopes: Rows  # a few of the held rows, which alone prove the other slopes zero
    levels: Block  # the incidence of those rows


@dataclass(frozen=True, eq=False, kw_only=True)
class Dummies(Frame):
    """With a column for each level. It is too large for exact arithmetic, unless levels are few."""

    @classmethod
    def of(cls, A: Rows, equal: Array, levels: Block, kept: Array | None = None) -> "Dummies":
        return cls(A=A.after(levels), equal=equal, hidden=levels.shape[1], kept=kept)


def frame_with_effects(
    A: Rows, equal: Array, effects: Sequence[Indices], signs: Floats, budget: Budget
) -> Frame:
    """Each row also holds its sign times the effect of its level in each set."""
    kept = None
    if len(effects) > 2:
        rows = _on_cycles_of_every_pair(effects, signs, equal, budget)
        if len(rows) < len(signs):
            kept = np.isin(np.arange(len(signs)), rows)
            A, equal, signs = A[rows], equal[rows], signs[rows]
        effects = _without_nested([pd.factorize(codes[rows])[0] for codes in effects])
    dummies = sum(_levels(codes) for codes in effects[2:])
    if dummies > _FEW_DUMMIES:
        elimination = Elimination(incidence(effects, signs), signs, equal, budget)
        if elimination.is_possible:
            return _eliminated(elimination, A, equal, kept)
        if dummies > _MOST_DUMMIES:
            return Dummies.of(A, equal, elimination.S, kept)
    A = A.after(incidence(effects[2:], signs)) if dummies else A
    # One set is paired with itself, so that each level is a graph of its own.
    graph = Graph.of_effects(effects[0], effects[:2][-1], signs, equal)
    budget.check()
    return Cycles(A=A, equal=equal, hidden=dummies, kept=kept, graph=graph.on_cycles())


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


def _eliminated(elimination: Elimination, A: Rows, equal: Array, kept: Array | None) -> Eliminated:
    """Only the slopes that a few held rows do not prove zero need arithmetic on every level."""
    slopes, budget = np.arange(A.shape[1]), elimination.budget
    count = 2 * elimination.by_parameter.shape[1] + 4 * len(slopes) + 100
    checks, spent = elimination.early_checks(count)
    if len(slopes) and len(checks):
        rows, basis = elimination.rows(A, slopes, checks, spent)
        free = set().union(*Subspace(rows, budget, basis).tie())
        slopes = slopes[np.isin(slopes + rows.shape[1] - len(slopes), list(free))]
    rows, basis = elimination.rows(A, slopes, np.arange(A.shape[0]), elimination.spent)
    # On the first basis all the rows together may be dense, so a sample narrows it beforehand.
    held = np.setdiff1d(elimination.held, elimination.spent, True)
    some = sample(held, 20 * len(basis) + 300, np.random.default_rng(0))
    basis, few = Subspace(rows[some], budget, basis).tie(), np.append(checks, spent)
    return Eliminated(
        A=rows,
        equal=equal,
        basis=basis,
        hidden=rows.shape[1] - A.shape[1],
        kept=kept,
        slopes=A[few],
        levels=elimination.S[few],
    )
