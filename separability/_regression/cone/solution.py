"""Solve a model, and choose between the proved answer and the answer up to rounding."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property, partial
from typing import TypeAlias

import numpy as np

from separability._budget import Budget
from separability._numeric.arrays import Floats, Indices, densified
from separability._regression.cone.effects import Posed, pose_effects
from separability._regression.cone.elimination import incidence
from separability._regression.cone.exact import ExactCone, RoundingMatters, has_cheap_signs
from separability._regression.cone.iterative import IterativeCone
from separability._regression.cone.rounded import RoundedCone
from separability._regression.cone.rows import Rows
from separability._regression.cone.units import OWN, CannotJudgeRounding, rounding_units
from separability._regression.cone.within import near_dependencies
from separability._regression.model.design import is_ones
from separability._regression.model.inequalities import (
    Constraints,
    Model,
    all_tied,
    constraints,
    separated_rows,
)
from separability._regression.pacing import require_time

_ENTRIES_PER_SECOND = 1e7  # in writing a model's rows and first passing over them
_MOST_ROUNDED_COEFFICIENTS, _MOST_ROUNDED_CELLS = 1500, 5e7  # that judgement is dense
_MOST_ROUNDED_LEVELS = 300
_MOST_EXACT_COLUMNS = 200  # computed ones, whose exact dependencies have long fractions

_Poser: TypeAlias = Callable[[Constraints, Indices], Posed]  # with its columns' places in X


class _RankInDoubt(RoundingMatters):
    """It arose among the aliased columns, and need not touch the separated rows."""


class Basis(StrEnum):
    """What an answer rests on."""

    PROVED = "proved"
    TOO_LARGE = "proved; too large to judge rounding"
    TOO_WIDE_A_RANGE = "proved; too wide a range to judge rounding"
    ROUNDED = "up to rounding"
    ITERATIVE = "floating point"

    @property
    def is_proved(self) -> bool:
        return self not in (Basis.ROUNDED, Basis.ITERATIVE)


@dataclass(frozen=True, eq=False)
class Solution:
    model: Model
    dependencies: dict[int, Indices]  # each aliased column of X, with the columns that fix it
    system: Constraints  # built on the other columns
    posed: Posed
    basis: Basis

    @cached_property
    def kept(self) -> Indices:
        return np.delete(np.arange(self.model.X.shape[1]), list(self.dependencies))

    @cached_property
    def rows(self) -> Indices:
        return separated_rows(self.model, self.system, self.posed.strict)

    @property
    def moving_columns(self) -> Indices:
        """The columns of X that have a coefficient which is not finite."""
        return np.unique(self.kept[self.system.columns[self.posed.free_columns()]])

    @property
    def kind(self) -> str:
        if not (strict := len(self.posed.strict)):
            return "overlap"
        return "complete" if strict == len(self.system.owners) else "quasi-complete"


def solve(model: Model, budget: Budget) -> Solution:
    """The answer of the unrounded design, which is proved if the decimals give the same one."""
    if not model.spacings.any():
        return solve_exactly(model, budget)
    levels = model.levels
    width = model.response.coefficients(min(model.X.shape))
    cells = model.response.inequalities() * (width + levels)
    is_small = width <= _MOST_ROUNDED_COEFFICIENTS and levels <= _MOST_ROUNDED_LEVELS
    is_small &= cells <= max(_MOST_ROUNDED_CELLS, model.X.size)
    if is_small:
        try:
            return _solve(model, partial(_exactly, model, budget, True), budget)
        except RoundingMatters as doubt:
            in_rank = isinstance(doubt, _RankInDoubt)
        with suppress(CannotJudgeRounding):
            return _up_to_rounding(model, in_rank, budget)
    elif levels:
        return _with_many_levels(model, budget)
    solution = solve_exactly(model, budget)
    unjudged = Basis.TOO_WIDE_A_RANGE if is_small else Basis.TOO_LARGE
    return replace(solution, basis=unjudged) if solution.basis.is_proved else solution


def _with_many_levels(model: Model, budget: Budget) -> Solution:
    """Rounding is judged only for the slopes that the effects absorb, as they do log(a · b)."""
    watchfully, exactly = (partial(_exactly, model, budget, watch) for watch in (True, False))
    with suppress(RoundingMatters):
        return _solve(model, watchfully, budget)
    dependencies, basis = _dependencies(model, exactly, budget)
    if more := _absorbed_up_to_rounding(model, dependencies, budget):
        dependencies, basis = dict(sorted((dependencies | more).items())), Basis.ROUNDED
    with suppress(RoundingMatters):
        return _settle(model, dependencies, watchfully, basis, budget)
    return _settle(
        model, dependencies, exactly, Basis.TOO_LARGE if basis.is_proved else basis, budget
    )


def solve_exactly(model: Model, budget: Budget) -> Solution:
    return _solve(model, partial(_exactly, model, budget, False), budget)


def _exactly(
    model: Model, budget: Budget, watchful: bool, system: Constraints, places: Indices
) -> Posed:
    spacings = model.spacings[places]
    if system.effects:
        return pose_effects(system, spacings, budget, watchful)
    cone = ExactCone(Rows(system.A, system.sums), budget, spacings if watchful else None)
    cone.tie(system.equal)
    return Posed.settled(cone)


def _rounded(
    model: Model, budget: Budget, units: Floats, system: Constraints, places: Indices
) -> Posed:
    A, units, hidden = system.A, units[places], 0
    has_intercept = not (system.effects or model.compares_rows) and is_ones(model.X, 0)
    intercepts = (places == 0) & has_intercept
    if system.effects:
        dummies = incidence(system.effects, np.asarray(system.signs)).toarray()
        A, hidden = np.hstack([dummies, densified(A)]), dummies.shape[1]
        units, intercepts = (
            np.append(np.full(hidden, OWN), units),
            np.zeros(A.shape[1], bool),
        )
    cone = RoundedCone(Rows(A, system.sums), budget, units, intercepts)
    cone.tie(system.equal)
    return Posed.settled(cone, hidden)


def _up_to_rounding(model: Model, rank_in_doubt: bool, budget: Budget) -> Solution:
    if model.limbs:
        raise CannotJudgeRounding
    budget.report("judging rounding")
    units = rounding_units(model.X, model.spacings, budget)
    roughly = partial(_rounded, model, budget, units)
    watchfully, exactly = (partial(_exactly, model, budget, watch) for watch in (True, False))
    dependencies = _dependencies(model, roughly, budget)[0]
    basis = Basis.PROVED if _are_exact(dependencies, model, budget) else Basis.ROUNDED
    if dependencies or rank_in_doubt:  # which may be all that rounding touches
        with suppress(RoundingMatters):
            found = _settle(model, dependencies, watchfully, basis, budget)
            if basis.is_proved or dependencies or _dependencies(model, exactly, budget)[0]:
                return found
            return replace(found, basis=Basis.PROVED)  # only the rank was left to prove
    rounded = _settle(model, dependencies, roughly, Basis.ROUNDED, budget)
    if basis is Basis.ROUNDED:
        return rounded
    # A tie that rounding broke shows in a rank, which is far cheaper than the exact cone.
    system, cone = rounded.system, rounded.posed.cone
    if len(rounded.posed.strict) and isinstance(cone, RoundedCone) and not system.effects:
        span = ExactCone(Rows(system.A, system.sums), budget)
        span.tie(~np.isin(np.arange(len(system.owners)), rounded.posed.strict))
        if span.dimension != cone.dimension:
            return rounded
    proved = _settle(model, rounded.dependencies, exactly, Basis.PROVED, budget)
    return proved if _agree(proved.posed, rounded.posed, budget) else rounded


def _are_exact(dependencies: dict[int, Indices], model: Model, budget: Budget) -> bool:
    """Whether the decimals are shown to alias the same columns, where that is not dear."""

    def aliased_among(columns: Indices, watchful: bool) -> list[int]:
        part = model.with_columns(columns)
        found = _dependencies(part, partial(_exactly, part, budget, watchful), budget)[0]
        return columns[list(found)].tolist()

    every, aliased = np.arange(model.X.shape[1]), list(dependencies)
    if np.count_nonzero(model.spacings) <= _MOST_EXACT_COLUMNS:
        return aliased_among(every, False) == aliased
    involved = np.unique(np.concatenate([every[aliased], *dependencies.values()]))
    if np.count_nonzero(model.spacings[involved]) > _MOST_EXACT_COLUMNS:
        return False
    with suppress(RoundingMatters):
        is_confirmed = aliased_among(involved, False) == aliased
        return is_confirmed and not aliased_among(np.delete(every, aliased), True)
    return False


def _agree(proved: Posed, rounded: Posed, budget: Budget) -> bool:
    """In their rows and, where these cost little to work out now, in their signs."""
    free = proved.free_columns()
    if not (
        np.array_equal(proved.strict, rounded.strict)
        and np.array_equal(free, rounded.free_columns())
    ):
        return False
    if not has_cheap_signs(len(proved.strict), len(free)):
        return True
    return np.array_equal(proved.signs(budget), rounded.signs(budget))


def _absorbed_up_to_rounding(
    model: Model, known: dict[int, Indices], budget: Budget
) -> dict[int, Indices]:
    kept = np.delete(np.arange(model.X.shape[1]), list(known))
    system = all_tied(model.with_columns(kept))
    S = incidence(system.effects, np.asarray(system.signs))
    found = near_dependencies(system.A, S, model.spacings[kept], budget).items()
    return {int(kept[j]): kept[on] for j, on in found if model.spacings[kept[[j, *on]]].any()}


def _solve(model: Model, pose: _Poser, budget: Budget) -> Solution:
    # With effects, the search for aliased columns costs as much as the solve, and few need it.
    first = _settle(model, {}, pose, Basis.PROVED, budget) if model.effects else None
    if first and not first.posed.may_hold_a_line(budget):
        return first
    try:
        dependencies, basis = _dependencies(model, pose, budget)
    except RoundingMatters as doubt:
        raise _RankInDoubt from doubt
    if first and not dependencies and basis in (Basis.PROVED, first.basis):
        return first
    return _settle(model, dependencies, pose, basis, budget)


def _settle(
    model: Model, dependencies: dict[int, Indices], pose: _Poser, basis: Basis, budget: Budget
) -> Solution:
    budget.report("looking for separated rows")
    kept = np.delete(np.arange(model.X.shape[1]), list(dependencies))
    require_time(budget, model.entries / _ENTRIES_PER_SECOND)
    system = constraints(model.with_columns(kept))
    budget.check()
    posed = pose(system, kept[system.columns])
    own = _basis_of(posed)
    return Solution(model, dependencies, system, posed, basis if own is Basis.PROVED else own)


def _basis_of(posed: Posed) -> Basis:
    return {RoundedCone: Basis.ROUNDED, IterativeCone: Basis.ITERATIVE}.get(
        type(posed.cone), Basis.PROVED
    )


def _dependencies(model: Model, pose: _Poser, budget: Budget) -> tuple[dict[int, Indices], Basis]:
    """The columns that are combinations of earlier ones, each with those columns."""
    budget.report("looking for aliased columns")
    count, width = model.X.shape
    if not width:
        return {}, Basis.PROVED
    if model.effects or model.compares_rows:
        count = width
    elif width > count and isinstance(model.X, np.ndarray) and not model.limbs:
        firsts = {row.tobytes(): i for i, row in reversed(list(enumerate(model.X)))}
        model = model.take(np.sort([*firsts.values()]))
        count = model.X.shape[0]
    spare = 0
    while True:  # once as many columns as rows are independent, the rest need no look
        columns = np.arange(min(width, count + spare))
        posed = pose(all_tied(model.with_columns(columns)), columns)
        found = posed.dependencies()
        kept = np.delete(columns, list(found))
        if len(columns) == width or len(kept) == count:
            return found | dict.fromkeys(range(len(columns), width), kept), _basis_of(posed)
        spare = 2 * spare + count - len(kept) if 2 * len(kept) > count else width
