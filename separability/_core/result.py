"""What `check` returns."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from separability._budget import Budget
from separability._core.chance import cover_probability
from separability._core.surface import Surface, surface_of
from separability._errors import InputError, UndecidedError
from separability._problem.arrays import Floats
from separability._problem.question import Question, pose, pose_bare
from separability._problem.system import System
from separability._proof.hyperplane import Hyperplane, inspect_plane, plane_from
from separability._proof.witness import Witness, prove_witness
from separability.methods._protocol import Perturbed, Stop, Trace


class Seconds(NamedTuple):
    solve: float
    proof: float

    @property
    def total(self) -> float:
        return self.solve + self.proof


@dataclass(frozen=True, eq=False)
class BestPlane:
    """The best plane of an undecided run. `errors` is counted in floating point."""

    coef: Floats
    intercept: float
    errors: int


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A verdict with its certificate. Print it for an explanation.

    Attributes
    ----------
    separable : True or False once proved, None if undecided. ``bool(result)`` raises on None.
    hyperplane, margin : If separable, the plane and its least distance to a point.
    witness : If not separable, the few rows that show it.
    fragile : True if changing the data's last few bits can defeat any plane. None if time ran
        out before that was settled.
    best : If undecided, the best plane seen.
    method, stop, claim : What ran, why it ended, and what it said itself.
    iterations, unit, epochs, seconds : The work done.
    trace, perturbed : From methods that were asked for a trace, or to add noise.
    question : The data's shape, names and labels, and the options that `verify` needs.
    """

    separable: bool | None
    hyperplane: Hyperplane | None = None
    witness: Witness | None = None
    margin: float | None = None
    fragile: bool | None = False
    best: BestPlane | None = None
    method: str = "auto"
    stop: Stop = Stop.PROVED
    claim: str = ""
    iterations: int = 0
    unit: str = "iterations"
    epochs: int | None = None
    seconds: Seconds = field(default=Seconds(0.0, 0.0))
    trace: Trace | None = None
    perturbed: Perturbed | None = None
    question: Question = field(default=Question((0, 0)))

    def __bool__(self) -> bool:
        if self.separable is None:
            raise UndecidedError(f"{self.method} proved neither answer. {self.stop.advice}")
        return self.separable

    def __repr__(self) -> str:
        return self.summary()

    @property
    def columns(self) -> tuple[str, ...] | None:
        """The column names, if X was a data frame."""
        return self.question.columns

    @property
    def surface(self) -> Surface | None:
        """With a lift, the separating surface in the original coordinates."""
        if self.hyperplane is None or self.question.lift is None:
            return None
        return surface_of(self.hyperplane, self.question)

    @property
    def chance(self) -> float:
        """The probability that random labels on as many points in general position separate."""
        width = len(self.question.coefficient_names()) + self.question.intercept
        return cover_probability(self.question.shape[0], width)

    def summary(self, lines: Any = None) -> str:
        """The explanation. With `lines`, a file's line number for each row, it cites those."""
        from separability._core.summary import summarise

        return summarise(self, lines)

    def verify(self, X: Any, y: Any = None) -> bool:
        """Check the certificate again, from the data alone. For a bare system, pass only A.

        False if it does not prove this verdict for this data, or if the result is undecided.
        """
        asked = self.question
        if self.separable is None:
            return False
        if asked.labelled != (y is not None):
            raise InputError("verify needs X and y" if asked.labelled else "verify needs A alone")
        if asked.labelled:
            system, found = pose(
                X,
                y,
                intercept=asked.intercept,
                positive=asked.positive,
                lift=asked.lift,
                decimal=asked.decimal,
            )
        else:
            system, found = pose_bare(X, decimal=asked.decimal)
        return found.shape == asked.shape and certificate_holds(self, system)

    def to_json(self) -> str:
        """The whole result, in a versioned form that `from_json` reads."""
        from separability._core.storage import dumps

        return dumps(self)

    @staticmethod
    def from_json(text: str | bytes) -> "Result":
        """Load a stored result. It is only a claim until `verify` has passed."""
        from separability._core.storage import loads

        return loads(text)


def certificate_holds(result: Result, system: System) -> bool:
    """Prove the verdict, and see that the floats shown beside the certificate belong to it."""
    plane, witness = result.hyperplane, result.witness
    if result.separable:
        return witness is None and plane is not None and _plane_holds(plane, system)
    return plane is None and witness is not None and _witness_holds(witness, system)


def _plane_holds(claimed: Hyperplane, system: System) -> bool:
    exact = claimed.exact
    if len(exact) != system.points.shape[1] + 1 or (exact[-1] and not system.intercept):
        return False
    try:
        plane = plane_from(exact, intercept=True)
    except OverflowError:
        return False
    return (
        np.array_equal(plane.coef, claimed.coef)
        and plane.intercept == claimed.intercept
        and not len(inspect_plane(system, plane, Budget()).failing)
    )


def _witness_holds(claimed: Witness, system: System) -> bool:
    rows, (count, width) = np.asarray(claimed.rows), system.shape
    if rows.ndim != 1 or rows.dtype.kind not in "iu" or not 0 < len(rows) <= width + 1:
        return False
    if rows.min() < 0 or rows.max() >= count:
        return False
    proved = prove_witness(system, rows, Budget())
    if proved is None or not np.array_equal(proved.rows, rows):
        return False
    reach = proved.weights @ abs(system.points.take(rows))
    return (
        np.shape(claimed.weights) == rows.shape
        and np.shape(claimed.point) == proved.point.shape
        and np.allclose(claimed.weights, proved.weights, rtol=0, atol=1e-6)
        and bool((np.abs(claimed.point - proved.point) <= 1e-4 * reach + 1e-300).all())
    )
