"""What `check` returns."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from separability._core.chance import cover_probability
from separability._core.surface import Surface, surface_of
from separability._engine.protocol import Perturbed, Stop, Trace
from separability._errors import UndecidedError
from separability._problem.arrays import Floats
from separability._problem.question import Question
from separability._proof.hyperplane import Hyperplane
from separability._proof.witness import Witness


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
        """With a lift, the surface in the original coordinates; for a joint test, the scores."""
        return None if self.hyperplane is None else surface_of(self.hyperplane, self.question)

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
        from separability._core.verification import verify

        return verify(self, X, y)

    def to_json(self) -> str:
        """The whole result, in a versioned form that `from_json` reads."""
        from separability._core.storage import dumps

        return dumps(self)

    @staticmethod
    def from_json(text: str | bytes) -> "Result":
        """Load a stored result. It is only a claim until `verify` has passed."""
        from separability._core.storage import loads

        return loads(text)
