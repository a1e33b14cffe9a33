"""What `max_margin` returns."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import ClassVar

import numpy as np

from separability._account import Stop
from separability._answer import sentences
from separability._answer.about_data import AboutData
from separability._answer.prediction import Predicting
from separability._answer.rendering import Aside, Citing
from separability._budget import Budget
from separability._data.moved import reread
from separability._data.question import Question
from separability._data.sources import WithDeltas
from separability._data.system import System
from separability._errors import Argument
from separability._numeric.arrays import TINY, Floats, Indices
from separability._proof.claims import in_range, plane_holds, verdict_holds
from separability._proof.hyperplane import Hyperplane
from separability._proof.margin import ceiling_of, floor_of, groups_of, rounded_down
from separability._proof.witness import Witness

# No `tol`, whether asked for or stored, counts bounds as met while they are further apart.
COARSEST_TOL = 1e-2
_AS_PRINTED = 1e-6  # how closely six digits hold


@dataclass(frozen=True, eq=False, repr=False)
class MaxMargin(AboutData, Predicting):
    """The widest margin, between proved bounds. Print it for an explanation.

    Attributes
    ----------
    separable : True or False once proved, None if undecided.
    margin : The least distance from a row to `hyperplane`: half the gap between the classes.
        0 if not separable, None if undecided.
    lower, upper : The widest margin of any plane lies between these, rounding included.
    converged : Whether ``upper - lower <= tol * upper``, and the bounds are within 1 %.
    hyperplane : The plane that proves `lower`. Its normal has length 1, so scores are distances.
    support, weights : The rows that prove `upper`. The weights average either class's rows to its
        point nearest the other class. Without an intercept they sum to 1 over both classes.
    exact_weights : The same as fractions, where floats would not prove as much.
    sturdy : A plane that survives rounding, in the rare case that the widest does not.
    witness : If not separable, the few rows that show it.
    heaviest : The columns of the terms that are printed, if the plane has too many for all.
    stop, seconds : Why the search ended, and the time that it took.
    """

    FORMAT = "separability-margin"
    VERSION = 3
    DERIVED = ("converged",)
    ROWS = ("support", "witness")
    TAKES = ("signs",)
    CITES: ClassVar = {"support_lines": "support", "witness_lines": "witness.rows"}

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
    weights: Floats = field(default_factory=lambda: np.zeros(0))
    exact_weights: tuple[Fraction, ...] = field(default=(), metadata={"since": 1})
    timed_out: bool | None = field(default=None, metadata={"since": 1})  # if it did not converge
    heaviest: tuple[int, ...] = field(default=(), metadata={"since": 1})
    sturdy: Hyperplane | None = field(default=None, metadata={"since": 3})
    undecided: Stop = field(default=Stop.TIME_LIMIT, metadata={"since": 3})  # why, if it is

    @property
    def converged(self) -> bool:
        return self.upper - self.lower <= min(self.tol, COARSEST_TOL) * self.upper < math.inf

    @property
    def stop(self) -> Stop:
        if self.separable is None:
            return self.undecided
        if self.converged:
            return Stop.PROVED
        return Stop.TIME_LIMIT if self.timed_out else Stop.STOPPING_RULE

    def _outcome(self) -> bool | None:
        return self.separable

    def _say(self, cite: Citing) -> Iterator[str]:
        if self.witness is not None:
            yield from sentences.refuted(self.question, self.witness, cite)
            yield "So there is no margin."
        elif self.hyperplane is None:
            yield from sentences.undecided(self.stop)
        else:
            yield from self._widest(self.hyperplane, cite)
        yield Aside(f"Took {self.seconds:.2g} s.")

    def _widest(self, plane: Hyperplane, cite: Citing) -> Iterator[str]:
        asked, is_widest = self.question, self.upper - self.lower <= _AS_PRINTED * self.lower
        plane_text = sentences.boundary_text(asked) + " found" * (not is_widest)
        between = "between {} and {}".format(*sentences.class_names(asked))
        yield (
            f"Separable (proved): the widest {plane_text} "
            f"{between} has margin {self.margin or 0:.6g} ({sentences.size_text(asked)})."
        )
        bounds = f"The best margin is at least {self.lower!r} and at most {self.upper!r} (proved)."
        yield Aside(bounds) if is_widest else bounds
        if self.timed_out:
            yield f"Time ran out before these met. {sentences.allow_more_time()}"
        elif not self.converged:
            yield f"They are not within {Argument('tol', self.tol)}. Try scaling the columns alike."
        yield from sentences.boundary(asked, plane, self.heaviest)
        if len(self.support):
            yield f"It rests on {cite.count(self.support)}: {cite.listed(self.support)}."
        if self.sturdy is not None:
            yield "Caution: rounding could move a row across this plane, though not across others."
        elif not asked.robust:
            yield sentences.numbers_text(asked)

    def _holds(self, system: System) -> bool:
        plane = self.hyperplane
        if not verdict_holds(system, self.separable, self.sturdy or plane, self.witness):
            return False
        if plane is None:
            return self.lower == self.margin == self.upper == 0 and not self.separable
        exact = reread(system, lambda points: WithDeltas(points, 0 * points.deltas))
        if self.sturdy is not None and not plane_holds(exact, plane):
            return False
        # Another machine may round differently, so a miss in floating point is tried exactly.
        accuracies = _AS_PRINTED / 8, 0.0
        return any(self._lower_holds(system, plane, a) for a in accuracies) and any(
            self._upper_holds(system, a) for a in accuracies
        )

    def _lower_holds(self, system: System, plane: Hyperplane, accuracy: float) -> bool:
        if self.margin is None or not 0 <= self.lower <= self.margin <= self.upper:
            return False
        if not 0 < math.hypot(*plane.coef.tolist()) < 1e308:
            return False
        floor = floor_of(system, plane, accuracy, Budget())
        return floor.bound >= self.lower and math.isclose(
            self.margin, rounded_down(floor.estimate), rel_tol=_AS_PRINTED, abs_tol=4 * TINY
        )

    def _upper_holds(self, system: System, accuracy: float) -> bool:
        rows, weights = self.support, self.weights
        if not len(rows):
            return self.upper == math.inf
        if self.exact_weights:
            weights = np.array(self.exact_weights, object)
            if (
                not (abs(weights) <= 1).all()
                or weights.astype(float).tolist() != self.weights.tolist()
            ):
                return False
        return bool(
            in_range(rows, system.shape[0])
            and rows.shape == weights.shape
            and (np.diff(rows) > 0).all()
            and ((weights > 0) & (weights < math.inf)).all()
            and len(np.unique(groups_of(system, rows))) == 1 + system.intercept
            and ceiling_of(system, rows, weights, accuracy, Budget()) <= self.upper
        )
