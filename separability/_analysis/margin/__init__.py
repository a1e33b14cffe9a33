"""How wide is the gap? The hard-margin support vector machine, with proved bounds."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any

import numpy as np

from separability._analysis.margin.bounds import (
    ceiling_of,
    floor_of,
    groups_of,
    rounded_down,
    rounded_up,
)
from separability._analysis.margin.search import MarginSearch
from separability._budget import Budget, OutOfTime
from separability._core.api import Progress, status_line
from separability._core.driver import GRACE, decide
from separability._core.result import Result
from separability._core.summary import (
    cited,
    class_names,
    equation_text,
    size_text,
    witness_sentences,
)
from separability._core.verification import certificate_holds, system_for
from separability._errors import InputError, UndecidedError, require_integer, require_number
from separability._problem.arrays import Array, Floats, Indices
from separability._problem.question import Question, pose
from separability._problem.system import System
from separability._proof.hyperplane import Hyperplane
from separability._proof.witness import Witness
from separability._text import counted, listing

_FINEST_TOL = 1e-13


@dataclass(frozen=True, eq=False, repr=False)
class MaxMargin:
    """The widest margin, between proved bounds. Print it for an explanation.

    Attributes
    ----------
    separable : True or False once proved, None if time ran out first.
    margin : The least distance from a row to `hyperplane`: half the gap between the classes.
        0 if not separable, None if undecided.
    lower, upper : The widest margin of any plane lies between these, rounding included.
    converged : Whether ``upper - lower <= tol * upper``.
    hyperplane : The plane that proves `lower`. Its normal has length 1, so scores are distances.
    support, weights : The rows that prove `upper`. The weights average either class's rows to its
        point nearest the other class. Without an intercept they sum to 1 over both classes.
    witness : If not separable, the few rows that show it.
    """

    separable: bool | None
    margin: float | None = None
    lower: float = 0.0
    upper: float = math.inf
    hyperplane: Hyperplane | None = None
    support: Indices = field(default_factory=lambda: np.zeros(0, np.intp))
    witness: Witness | None = None
    tol: float = 1e-6
    seconds: float = 0.0
    question: Question = field(default=Question((0, 0)))
    _weights: Array = field(default_factory=lambda: np.zeros(0))  # floats, or fractions
    _timed_out: bool = False

    @property
    def weights(self) -> Floats:
        return self._weights.astype(np.float64)

    @property
    def converged(self) -> bool:
        return self.upper - self.lower <= self.tol * self.upper < math.inf

    def __bool__(self) -> bool:
        if self.separable is None:
            raise UndecidedError("time ran out before either answer was proved")
        return self.separable

    def __repr__(self) -> str:
        return self.summary()

    def summary(self, lines: Any = None) -> str:
        """The explanation. With `lines`, a file's line number for each row, it cites those."""
        if self.witness is not None:
            verdict, *reasons = witness_sentences(self.question, self.witness, lines)
            return "\n".join([verdict, "  So there is no margin.", *reasons])
        if self.hyperplane is None:
            return "Undecided (time limit): nothing was proved. Allow more with time_limit."
        return "\n".join(self._explanation(self.hyperplane, lines))

    def _explanation(self, plane: Hyperplane, lines: Any) -> Iterator[str]:
        asked = self.question
        positive, negative = class_names(asked)
        kind = "plane" if asked.intercept else "plane through the origin"
        yield (
            f"Separable (proved): the widest {kind} {'' if self.converged else 'found '}between "
            f"{positive} and {negative} has margin {self.margin:.6g} ({size_text(asked)})."
        )
        yield f"  The best margin is at least {self.lower!r} and at most {self.upper!r} (proved)."
        if not self.converged:
            yield f"  These bounds are not within tol={self.tol:g}: " + (
                "time ran out. Allow more with time_limit."
                if self._timed_out
                else "floating point can do no better on this data. Try scaling the columns alike."
            )
        yield f"  Class {positive} has {equation_text(plane, asked.coefficient_names())} > 0"
        if len(self.support):
            noun, rows = cited(self.support, lines)
            yield f"  {counted(len(rows), f'support {noun}')}: {listing(rows, 12)}."

    def verify(self, X: Any, y: Any) -> bool:
        """Prove the verdict and both bounds again, from the data alone. False if undecided."""
        if self.separable is None:
            return False
        system = system_for(self.question, X, y)
        verdict = Result(self.separable, self.hyperplane, self.witness)
        if system is None or not certificate_holds(verdict, system):
            return False
        if self.hyperplane is None:
            return self.lower == self.margin == self.upper == 0
        if self.margin is None or not self.lower <= self.margin <= self.upper:
            return False
        # Another machine may round differently, so a miss in floating point is tried exactly.
        plane, accuracies = self.hyperplane, (self.tol / 8, 0.0)
        if not any(floor_of(system, plane, a, Budget()).bound >= self.lower for a in accuracies):
            return False
        return self.upper == math.inf or (
            self._weighs_every_hull(system)
            and any(
                ceiling_of(system, self.support, self._weights, a, Budget()) <= self.upper
                for a in accuracies
            )
        )

    def _weighs_every_hull(self, system: System) -> bool:
        rows, weights = self.support, self._weights
        return bool(
            len(rows) == len(weights) > 0
            and 0 <= rows.min() <= rows.max() < system.shape[0]
            and ((weights > 0) & (weights < math.inf)).all()
            and len(np.unique(groups_of(system, rows))) == 1 + system.intercept
        )


def max_margin(
    X: Any,
    y: Any,
    *,
    intercept: bool = True,
    positive: Any = None,
    decimal: bool = False,
    tol: float = 1e-6,
    time_limit: float | None = None,
    seed: int = 0,
    progress: Progress = False,
) -> MaxMargin:
    """Find the plane that is furthest from both classes, or the witness that there is none.

    This is the hard-margin support vector machine, with an intercept that is not penalised.
    Distances are Euclidean in the units of X, so scaling a column changes the answer.

    Parameters
    ----------
    X, y, intercept, positive, decimal, seed, progress
        As for `check`.
    tol : float, from 1e-13 to below 1
        Stop once the proved bounds are this close, relative to the upper one.
    time_limit : seconds
        After this the result has the bounds reached so far.
    """
    require_number("tol", tol)
    if not _FINEST_TOL <= tol < 1:
        raise InputError(f"tol must be at least {_FINEST_TOL:g} and below 1, not {tol!r}")
    require_integer("seed", seed)
    started = perf_counter()
    with status_line(progress) as report:
        budget = Budget(time_limit, report)
        reading = Budget(budget.remaining + GRACE)
        try:
            system, question = pose(
                X, y, intercept=intercept, positive=positive, decimal=decimal, budget=reading
            )
        except OutOfTime:
            return MaxMargin(None, tol=tol, seconds=perf_counter() - started)
        found = widest(system, budget, float(tol), seed)
    return replace(found, question=question, seconds=perf_counter() - started)


def widest(system: System, budget: Budget, tol: float = 1e-6, seed: int = 0) -> MaxMargin:
    """`max_margin` for a system. For a bare one the margin is ρ, its rows' hull's distance to 0."""
    search = MarginSearch(system, budget, tol)
    with suppress(OutOfTime):
        search.try_directly()
        if not search.closed:
            decision = decide(system, budget, seed=seed)
            if decision.witness is not None:
                return MaxMargin(False, 0.0, 0.0, 0.0, witness=decision.witness, tol=tol)
            if decision.hyperplane is not None:
                search.widen(decision.hyperplane)
    if search.plane is None:
        return MaxMargin(None, tol=tol)
    upper = math.inf if search.upper is None else rounded_up(search.upper)
    margin = rounded_down(max(search.margin, search.lower))
    search.support.flags.writeable = search.weights.flags.writeable = False
    return MaxMargin(
        True,
        margin=min(margin, upper),
        lower=rounded_down(search.lower),
        upper=upper,
        hyperplane=search.plane,
        support=search.support,
        tol=tol,
        _weights=search.weights,
        _timed_out=budget.expired,
    )
