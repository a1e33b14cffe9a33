"""Solve a model: exactly where rounding cannot matter, and else with the ties that it broke."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain

import numpy as np

from separability._account import Stop
from separability._budget import Budget
from separability._data.numbers import SINGLE
from separability._data.system import System
from separability._numeric.arrays import Floats, Indices
from separability._numeric.pacing import require_time
from separability._proof.separation.certificate import Certificate, Direction, Signs, Tie, Unproved
from separability._proof.separation.effects import Dummies, Eliminated
from separability._proof.separation.elimination import incidence
from separability._proof.separation.frames import Frame, Snapped
from separability._proof.separation.reduced import Reduced
from separability._proof.separation.rows import Vector, as_floats, axes
from separability._proof.separation.subspace import RoundingMatters, Subspace
from separability._proof.separation.sway import Blurred
from separability._regression.cone.exact import ExactCone, Settled, decided, settled, vector_of
from separability._regression.cone.iterative import IterativeCone
from separability._regression.cone.relations import CHEAP_EXACTLY, relations
from separability._regression.cone.rounded import CannotJudgeRounding, RoundedCone
from separability._regression.cone.signs import signs_of
from separability._regression.cone.within import near_dependencies
from separability._regression.model.design import is_ones
from separability._regression.model.inequalities import Constraints, Model, all_tied, constraints
from separability._regression.model.separation import (
    Dependencies,
    Separation,
    aliased,
    among_the_first,
    exact_dependencies,
    fixed_by,
    without,
)

_ENTRIES_PER_SECOND = 1e7  # in writing a model's rows and first passing over them
_MOST_ROUNDED_COEFFICIENTS, _MOST_ROUNDED_CELLS = 1500, 5e7  # that search is dense
_MOST_ROUNDED_LEVELS = 300
_MOST_EXACT_COLUMNS = 200  # computed ones, whose exact dependencies have long fractions


class _RankInDoubt(RoundingMatters):
    """It arose among the aliased columns, and need not touch the separated rows."""


@dataclass(frozen=True, eq=False)
class Solution(Separation):
    cone: Settled | IterativeCone
    relations: dict[int, Vector] = field(default_factory=dict)  # as in a `Certificate`
    sturdy: Vector | None = None
    # The stopping rule for an answer in floating point. Any other but a proof makes it no answer.
    stop: Stop = Stop.PROVED

    @property
    def is_exact(self) -> bool:
        return self.stop is Stop.PROVED and not (self.relations or isinstance(self.frame, Snapped))

    @property
    def is_decided(self) -> bool:
        return self.stop in (Stop.PROVED, Stop.STOPPING_RULE)

    def subspace(self) -> Floats:
        """Columns that span the cone, for a model without effects."""
        return as_floats(self.basis, self.frame.A.shape[1])

    def interior(self, budget: Budget) -> Vector:
        cone = self.cone
        return cone.inner.interior(budget) if isinstance(cone, Settled) else cone.interior

    def direction(self, budget: Budget) -> Floats:
        """The model's own coefficients of that."""
        hidden = self.frame.hidden
        slopes = {j - hidden: x for j, x in self.interior(budget).items() if j >= hidden}
        return as_floats([slopes], len(self.system.columns))[:, 0]

    def signs(self, budget: Budget) -> Signs:
        if isinstance(self.cone, IterativeCone):
            return self.cone.signs(budget)
        return signs_of(self.frame, self.cone, self.interior(budget), budget)

    def certificate(self, budget: Budget) -> Certificate | None:
        if self.stop is not Stop.PROVED or not isinstance(self.cone, Settled):
            return None
        return Certificate(
            np.array(list(self.dependencies), np.intp),
            self.cone.ties,
            Direction.of(self.interior(budget)),
            tuple(map(Direction.of, self.relations.values())),
            tuple(map(Direction.of, self.basis if isinstance(self.frame, Snapped) else ())),
            None if self.sturdy is None else Direction.of(self.sturdy),
        )


def solve(model: Model, budget: Budget) -> Solution:
    try:
        found = _exactly(model, budget, watchful=True)
        if not (survives := _survives(found, budget)) and _is_small(model):
            found = _snapped(model, found.dependencies, budget) or found
            survives = isinstance(found.frame, Snapped) and _survives(found, budget)
    except RoundingMatters as doubt:
        found = _up_to_rounding(model, isinstance(doubt, _RankInDoubt), budget)
        survives = _survives(found, budget)
    if survives and (found.is_exact or found.kind == "complete"):
        return found
    # Whether separation is complete is the question of `check`, which may use any column.
    may_differ = found.dependencies or not found.is_exact
    if may_differ and (sturdy := _sturdy_direction(model, budget)):
        found = found if found.kind == "complete" else _exactly(model, budget)
        return replace(found, sturdy=sturdy)
    stop = Stop.TOO_COARSE if model.meaning.deltas.max(initial=0) > SINGLE else Stop.UNPROVED
    return found if survives else replace(found, stop=stop)


def _survives(found: Solution, budget: Budget) -> bool:
    """Whether the separated rows stay so under any rounding."""
    cone, frame = found.cone, found.frame
    if isinstance(cone, IterativeCone) or not frame.A.is_computed_on(found.basis):
        return True
    if cone.inner.is_sturdy and cone.cycles is None:
        return True
    return frame.survives(found.interior(budget), cone.strict, budget)


def _sturdy_direction(model: Model, budget: Budget) -> Vector | None:
    if model.levels or (system := constraints(model)).equal.any():
        return None
    frame = system.with_dummies()
    rows = Reduced(frame.A, axes(range(frame.A.shape[1])), budget)
    if rows.shape[0] < len(frame.equal):
        return None
    plane = decided(System.bare(Blurred(rows, frame.A.meaning.deltas)), budget).hyperplane
    vector = None if plane is None else vector_of(rows, plane)
    return vector if vector and frame.survives(vector, rows.nonzero_rows, budget) else None


def _exactly(model: Model, budget: Budget, watchful: bool = False) -> Solution:
    # With effects, the search for aliased columns costs as much as the solve, and few need it.
    first = _settled(model, {}, budget, watchful) if model.effects else None
    if first and not _may_hold_a_line(first, budget):
        return first
    dependencies, stop = _dependencies(model, {}, budget, watchful)
    found = first if first and not dependencies else _settled(model, dependencies, budget, watchful)
    return found if stop is Stop.PROVED else replace(found, stop=stop)


def _may_hold_a_line(found: Solution, budget: Budget) -> bool:
    """False if no change of the slopes leaves every row at zero, so that none is aliased."""
    if isinstance(found.cone, IterativeCone) or not len(found.free):
        return len(found.free) > 0
    lines = Subspace(found.cone.inner.reduced.A, budget, found.basis, found.cone.inner.watchful)
    return len(found.frame.moved_by(lines.tie())) > 0


def _dependencies(
    model: Model, known: Dependencies, budget: Budget, watchful: bool = False
) -> tuple[Dependencies, Stop]:
    stop = Stop.PROVED

    def find(system: Constraints) -> Dependencies:
        nonlocal stop
        if isinstance(frame := _frame(system, budget, watchful), Dummies):
            stop = Stop.STOPPING_RULE
            return IterativeCone(frame, budget).dependencies
        return exact_dependencies(frame, budget, watchful)

    budget.report("looking for aliased columns")
    try:
        return aliased(model, known, find), stop
    except RoundingMatters as doubt:
        raise _RankInDoubt from doubt


def _frame(system: Constraints, budget: Budget, watchful: bool) -> Frame:
    frame = system.frame(budget)
    if watchful and isinstance(frame, Eliminated) and (few := frame.slopes).computed:
        near = near_dependencies(few.entries, frame.levels, few.meaning.tie_deltas, budget)
        moving = chain(frame.moved_by(frame.basis or []), near, *near.values())
        if few.computed.intersection(moving):
            raise RoundingMatters
    return frame


def _settled(
    model: Model, dependencies: Dependencies, budget: Budget, watchful: bool = False
) -> Solution:
    budget.report("looking for separated rows")
    require_time(budget, model.entries / _ENTRIES_PER_SECOND)
    system = constraints(model.with_columns(without(model, dependencies)))
    budget.check()
    frame = _frame(system, budget, watchful)
    found = partial(Solution, model, dependencies, system, frame)
    if isinstance(frame, Dummies):
        rough = IterativeCone(frame, budget)
        return found(frame.in_model(rough.strict), rough.basis, rough, stop=Stop.STOPPING_RULE)
    cone = settled(frame, budget, watchful)
    return found(frame.in_model(cone.strict), cone.inner.basis, cone)


def _is_small(model: Model) -> bool:
    """Enough to look for the ties that rounding broke."""
    width = model.response.coefficients(min(model.X.shape))
    cells = model.response.inequalities() * (width + model.levels)
    is_narrow = width <= _MOST_ROUNDED_COEFFICIENTS and model.levels <= _MOST_ROUNDED_LEVELS
    return is_narrow and cells <= max(_MOST_ROUNDED_CELLS, model.X.size)


def _up_to_rounding(model: Model, rank_in_doubt: bool, budget: Budget) -> Solution:
    """The exact answer, where no tie is found that rounding broke."""
    budget.report("judging rounding")
    is_small = _is_small(model)
    near, known = _near_relations(model, budget) if is_small else ({}, {})
    dependencies, stop = _dependencies(model, known, budget)
    if model.levels and not is_small and (more := _absorbed(model, dependencies, budget)):
        dependencies, stop = dict(sorted((dependencies | more).items())), Stop.STOPPING_RULE
    found = None
    with suppress(RoundingMatters):  # the aliased columns may be all that rounding touches
        if dependencies or rank_in_doubt:
            found = _settled(model, dependencies, budget, watchful=True)
    if is_small and not (found and _survives(found, budget)):
        found = _snapped(model, dependencies, budget) or found
    found = found or _settled(model, dependencies, budget)
    return replace(found, relations=near, stop=found.stop if stop is Stop.PROVED else stop)


def _rounded(model: Model, system: Constraints, frame: Frame, budget: Budget) -> RoundedCone:
    has_intercept = not (system.effects or model.compares_rows) and is_ones(model.X, 0)
    intercepts = np.append(np.zeros(frame.hidden, bool), (system.columns == 0) & has_intercept)
    cone = RoundedCone(frame.A, intercepts, budget)
    cone.tie(frame.equal)
    cone.settle()
    return cone


def _near_relations(model: Model, budget: Budget) -> tuple[dict[int, Vector], Dependencies]:
    """For the columns that are aliased only up to rounding."""
    supports: dict[int, Indices] = {}
    frame = all_tied(model).with_dummies()

    def find(system: Constraints) -> Dependencies:
        nonlocal supports
        supports = _rounded(model, system, system.with_dummies(), budget).dependencies()
        return {j - frame.hidden: on for j, on in supports.items() if j >= frame.hidden}

    try:
        found = among_the_first(model, find)[0]
    except CannotJudgeRounding:
        return {}, {}
    # Exact elimination is cheap, but not so cheap that `relations` would try it.
    is_cheap = CHEAP_EXACTLY < len(frame.A.computed) <= _MOST_EXACT_COLUMNS
    if not found or (is_cheap and found.keys() <= _dependencies(model, {}, budget)[0].keys()):
        return {}, {}
    near = relations(frame.A, supports, budget)[1]
    return near, fixed_by(near, frame.hidden)


def _absorbed(model: Model, known: Dependencies, budget: Budget) -> Dependencies:
    """The slopes that many effects seem to absorb up to rounding, as they do log(a · b)."""
    kept = without(model, known)
    system, deltas = all_tied(model.with_columns(kept)), model.meaning.tie_deltas[kept]
    S = incidence(system.effects, np.asarray(system.signs))
    found = near_dependencies(system.A, S, deltas, budget).items()
    return {int(kept[j]): kept[on] for j, on in found if deltas[[j, *on]].any()}


def _snapped(model: Model, dependencies: Dependencies, budget: Budget) -> Solution | None:
    """None if the ties that floating point sees hold exactly, or do not hold within δ."""
    part = model.with_columns(without(model, dependencies))
    system = constraints(part)
    frame = system.with_dummies()
    try:
        rough, A = _rounded(part, system, frame, budget), frame.A
    except CannotJudgeRounding:
        return None
    tied = A[np.delete(np.arange(A.shape[0]), rough.untied)]
    if not len(rough.untied) or not tied.shape[0]:
        return None
    is_cheap = len(A.computed) <= _MOST_EXACT_COLUMNS
    if is_cheap and len(Subspace(tied, budget).tie()) == rough.dimension:
        return None
    exact, near = relations(tied, rough.dependencies(), budget)
    if not near:
        return None
    try:
        frame = Snapped.of(frame, [*(exact | near).values()], budget)
    except Unproved:
        return None
    places = np.flatnonzero(frame.is_tied)
    rest = settled(Frame(A=A[places], equal=frame.equal[places], basis=frame.basis), budget)
    inner = ExactCone(A[frame.untied], budget, frame.span).settle()
    if rest.inner.basis or inner.ties:
        return None
    ties = tuple(Tie(places[tie.rows], tie.weights) for tie in rest.ties)
    cone = Settled(inner, ties, frame.untied)
    return Solution(model, dependencies, system, frame, frame.untied, inner.basis, cone)
