"""How wide is the gap? The hard-margin support vector machine, with proved bounds."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, Self

import numpy as np

from separability._account import Stop
from separability._answer.answer import Answer
from separability._answer.coded import (
    Renumbering,
    in_callers_rows,
    renumbered_witness,
    verify_coded,
)
from separability._answer.prediction import Predicting
from separability._answer.storage import Record, hexadecimal, restored
from separability._answer.summary import (
    UNCHECKED,
    allow_more_time,
    cited,
    class_names,
    lines_of,
    size_text,
    witness_sentences,
)
from separability._answer.terms import equation_text, heaviest_terms
from separability._answer.verdict import Verdict
from separability._answer.verification import certificate_holds, system_for
from separability._budget import Budget, OutOfTime
from separability._data.identifiers import warn_of_identifiers
from separability._data.question import Question, pose
from separability._data.system import System
from separability._errors import Argument, InputError, UndecidedError, require_number
from separability._numeric.arrays import TINY, Array, Floats, Indices
from separability._proof.hyperplane import Hyperplane
from separability._proof.witness import Witness
from separability._questions.asking import Progress, asking
from separability._questions.margin.bounds import (
    ceiling_of,
    floor_of,
    groups_of,
    rounded_down,
    rounded_up,
)
from separability._questions.margin.search import MarginSearch
from separability._questions.start import read_start
from separability._solve.driver import decide, hint_from
from separability._text import counted, listing

_FINEST_TOL = 1e-13


@dataclass(frozen=True, eq=False, repr=False)
class MaxMargin(Answer, Predicting):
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
    heaviest : The columns of the terms that are printed, if the plane has too many for all.
    stop, seconds : Why the search ended, and the time that it took.
    """

    FORMAT = "separability-margin"
    VERSION = 2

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
    _timed_out: bool | None = False  # None if a stored result does not say
    heaviest: tuple[int, ...] = field(default=(), metadata={"since": 1})

    @property
    def weights(self) -> Floats:
        return self._weights.astype(np.float64)

    @property
    def converged(self) -> bool:
        return self.upper - self.lower <= self.tol * self.upper < math.inf

    @property
    def stop(self) -> Stop:
        if self.converged:
            return Stop.PROVED
        return Stop.TIME_LIMIT if self.separable is None or self._timed_out else Stop.STOPPING_RULE

    def __bool__(self) -> bool:
        if self.separable is None:
            raise UndecidedError("time ran out before either answer was proved")
        return self.separable

    def summary(self, lines: Any = None) -> str:
        """The explanation. With `lines`, a file's line number for each row, it cites those."""
        if self.witness is not None:
            verdict, *reasons = witness_sentences(self.question, self.witness, lines)
            return "\n".join([verdict, "  So there is no margin.", *reasons])
        if self.hyperplane is None:
            return f"Undecided (time limit): nothing was proved. {allow_more_time()}"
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
            yield f"  These bounds are not within {Argument('tol', self.tol)}{self._shortfall()}"
        equation = equation_text(plane, asked.coefficient_names(), self.heaviest)
        yield f"  Class {positive} has {equation} > 0"
        if len(self.support):
            noun, rows = cited(self.support, lines)
            yield f"  {counted(len(rows), f'support {noun}')}: {listing(rows, 12)}."

    def _shortfall(self) -> str:
        if self._timed_out is None:
            return "."
        if self._timed_out:
            return f": time ran out {UNCHECKED}. {allow_more_time()}"
        return (
            f": floating point can do no better on this data {UNCHECKED}. "
            "Try scaling the columns alike."
        )

    def to_dict(self, lines: Any = None) -> Record:
        """The whole result as plain data. With `lines`, as for `summary`, it cites those too."""
        record = super().to_dict() | {"converged": self.converged, "weights": self.weights.tolist()}
        if self._weights.dtype == object:
            record["exact_weights"] = hexadecimal(self._weights)
        if self.separable and not self.converged:
            record["timed_out"] = self._timed_out
        if lines is not None:
            record["support_lines"] = lines_of(self.support, lines)
            record["witness_lines"] = self.witness and lines_of(self.witness.rows, lines)
        return record

    @classmethod
    def _from_record(cls, record: Record) -> Self:
        weights = restored(Floats, record["weights"])
        if "exact_weights" in record:
            weights = np.array(restored(tuple[Fraction, ...], record["exact_weights"]), object)
        timed_out = restored(bool | None, record.get("timed_out"))
        return replace(super()._from_record(record), _weights=weights, _timed_out=timed_out)

    def verify(self, X: Any, y: Any) -> bool:
        """Prove the verdict, the margin and both bounds again from the data. False if undecided."""
        if self.separable is None or not _FINEST_TOL <= self.tol < 1:
            return False
        if self.question.coding:
            return verify_coded(self, X, y)
        system = system_for(self.question, X, y)
        verdict = Verdict(self.separable, self.hyperplane, self.witness)
        if system is None or not certificate_holds(verdict, system):
            return False
        if self.hyperplane is None:
            return self.lower == self.margin == self.upper == 0
        # Another machine may round differently, so a miss in floating point is tried exactly.
        plane, accuracies = self.hyperplane, (self.tol / 8, 0.0)
        return any(self._lower_holds(system, plane, a) for a in accuracies) and any(
            self._upper_holds(system, a) for a in accuracies
        )

    def _renumbered(self, function: Renumbering) -> Self:
        witness = renumbered_witness(self.witness, function)
        return replace(self, support=function(self.support), witness=witness)

    def _lower_holds(self, system: System, plane: Hyperplane, accuracy: float) -> bool:
        if self.margin is None or not 0 <= self.lower <= self.margin <= self.upper:
            return False
        if not 0 < math.hypot(*plane.coef.tolist()) < 1e308:
            return False
        floor = floor_of(system, plane, accuracy, Budget())
        return floor.bound >= self.lower and math.isclose(
            self.margin, rounded_down(floor.estimate), rel_tol=self.tol / 4, abs_tol=4 * TINY
        )

    def _upper_holds(self, system: System, accuracy: float) -> bool:
        if not len(self.support):
            return self.upper == math.inf
        return self._weighs_every_hull(system) and (
            ceiling_of(system, self.support, self._weights, accuracy, Budget()) <= self.upper
        )

    def _weighs_every_hull(self, system: System) -> bool:
        rows, weights = self.support, self._weights
        return bool(
            rows.shape == weights.shape == (len(rows),)
            and (np.diff(rows) > 0).all()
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
    one_hot: bool = False,
    missing: str = "error",
    start: Any = None,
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
    X, y, intercept, positive, decimal, one_hot, missing, start, seed, progress
        As for `check`.
    tol : float, from 1e-13 to below 1
        Stop once the proved bounds are this close, relative to the upper one.
    time_limit : seconds
        After this the result has the bounds reached so far.

    Examples
    --------
    >>> import separability as sep
    >>> widest = sep.max_margin([[0, -1], [0, 3], [3, 0], [9, 9]], [0, 0, 1, 1])
    >>> round(widest.margin, 6), widest.support.tolist()
    (1.5, [0, 1, 2])
    """
    require_number("tol", tol)
    if not _FINEST_TOL <= tol < 1:
        raise InputError(
            Argument("tol"), f" must be at least {_FINEST_TOL:g} and below 1, not {tol!r}"
        )
    given = read_start(start)
    with asking(time_limit, progress, seed) as call:
        problem = call.read(
            pose,
            X,
            y,
            intercept=intercept,
            positive=positive,
            decimal=decimal,
            one_hot=one_hot,
            missing=missing,
        )
        if problem is None:
            return MaxMargin(None, tol=float(tol), seconds=call.seconds)
        system, question = problem
        w = hint_from(given and given.w_for(question))
        found = widest(system, call.budget, float(tol), seed, start=w)
        found = replace(found, heaviest=heaviest_terms(system, found.hyperplane))
        if found.separable:
            warn_of_identifiers(system.points, question.columns, system.signs, call.budget)
        return in_callers_rows(replace(found, question=question, seconds=call.seconds))


def widest(
    system: System, budget: Budget, tol: float = 1e-6, seed: int = 0, start: Floats | None = None
) -> MaxMargin:
    """`max_margin` for a system. For a bare one the margin is ρ, its rows' hull's distance to 0."""
    search = MarginSearch(system, budget, tol)
    with suppress(OutOfTime):
        search.try_directly()
        if start is not None:
            search.resume(start)
        if not search.closed:
            decision = decide(system, budget, seed=seed, start=start)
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
