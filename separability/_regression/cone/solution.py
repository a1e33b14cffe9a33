"""Choose between the proved answer and the answer up to rounding."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from separability._budget import Budget
from separability._problem.arrays import Array, Block, Floats, Indices
from separability._regression.cone.exact import ExactCone, RoundingMatters
from separability._regression.cone.rounded import CannotJudgeRounding, RoundedCone, rounding_units
from separability._regression.model.design import is_ones
from separability._regression.model.inequalities import Constraints, constraints
from separability._regression.model.response import Response

_MOST_ROUNDED_COEFFICIENTS, _MOST_ROUNDED_CELLS = 1000, 5e7  # that judgement is dense
FEW_SIGNS, _CHEAP_ROWS = 12, 1000  # each sign can cost a solve

Cone: TypeAlias = ExactCone | RoundedCone
_Maker: TypeAlias = Callable[[Block, Indices], Cone]  # from rows, and their columns' places in X


@dataclass(frozen=True, eq=False)
class Solution:
    kept: Indices  # the columns of X that are not aliased
    system: Constraints  # built on those columns
    cone: Cone
    exact: bool

    @property
    def rows(self) -> Indices:
        return np.unique(self.system.owners[self.cone.untied])

    @property
    def kind(self) -> str:
        if not len(self.cone.untied):
            return "overlap"
        return "complete" if len(self.cone.untied) == len(self.system.owners) else "quasi-complete"


def solve(X: Block, spacings: Floats, response: Response, budget: Budget) -> Solution:
    """The answer of the unrounded design, which is `exact` if the decimals give the same one."""

    def exactly(A: Block, _: Indices) -> Cone:
        return ExactCone(A, budget)

    width = response.coefficients(min(X.shape))
    cells = response.inequalities() * width
    if width > _MOST_ROUNDED_COEFFICIENTS or cells > max(_MOST_ROUNDED_CELLS, X.size):
        return _solve(X, response, exactly)
    with suppress(RoundingMatters):
        return _solve(X, response, lambda A, places: ExactCone(A, budget, spacings[places]))
    try:
        units = rounding_units(X, spacings)
        intercept = (np.arange(X.shape[1]) == 0) & is_ones(X, 0)
        rounded = _solve(
            X, response, lambda A, at: RoundedCone(A, budget, units[at], intercept[at])
        )
    except CannotJudgeRounding:
        return _solve(X, response, exactly)

    # A tie that rounding broke shows in a rank, which is far cheaper than the exact cone.
    if not np.array_equal(_independent_columns(X, exactly), rounded.kept):
        return rounded
    system, strict = rounded.system, rounded.cone.untied
    if len(strict):
        span = ExactCone(system.A, budget)
        span.tie(~np.isin(np.arange(len(system.owners)), strict))
        if span.dimension != rounded.cone.dimension:
            return rounded
    proved = _settle(rounded.kept, system, exactly)
    return proved if _agree(proved.cone, rounded.cone, budget) else rounded


def _agree(proved: Cone, rounded: Cone, budget: Budget) -> bool:
    """In their rows and, where these cost little to work out now, in their signs."""
    if not np.array_equal(proved.untied, rounded.untied):
        return False
    if not 0 < len(proved.untied) <= _CHEAP_ROWS or len(proved.free_columns()) > FEW_SIGNS:
        return True
    return np.array_equal(proved.signs(budget), rounded.signs(budget))


def _solve(X: Block, response: Response, make: _Maker) -> Solution:
    kept = _independent_columns(X, make)
    system = constraints(X if len(kept) == X.shape[1] else X[:, kept], response)
    return _settle(kept, system, make)


def _settle(kept: Indices, system: Constraints, make: _Maker) -> Solution:
    cone = make(system.A, kept[system.columns])
    cone.tie(system.equal)
    cone.settle()
    return Solution(kept, system, cone, isinstance(cone, ExactCone))


def _independent_columns(X: Block, make: _Maker) -> Indices:
    """The columns that are not combinations of earlier ones."""
    if X.shape[1] > X.shape[0] and isinstance(X, np.ndarray):
        X = np.unique(X, axis=0)
    count, width = X.shape
    every_row: Array = np.ones(count, bool)
    spare = 0
    while True:  # once as many columns as rows are independent, the rest need no look
        columns = np.arange(min(width, count + spare))
        cone = make(X if len(columns) == width else X[:, columns], columns)
        cone.tie(every_row)
        kept = np.delete(columns, cone.aliased())
        if len(columns) == width or len(kept) == count:
            return kept
        spare = 2 * spare + count - len(kept)
