"""The facts of a verdict, which its summary and its verification both read."""

from dataclasses import dataclass, field

from separability._account import Perturbed, Seconds, Stop, Trace
from separability._answer.chance import cover_probability, shuffled_probability
from separability._answer.surface import Surface, surface_of
from separability._data.question import Question
from separability._numeric.arrays import Floats
from separability._proof.hyperplane import Hyperplane
from separability._proof.witness import Witness


@dataclass(frozen=True, eq=False)
class BestPlane:
    """The best plane of an undecided run. `errors` is counted in floating point."""

    coef: Floats
    intercept: float
    errors: int


@dataclass(frozen=True, eq=False, repr=False)
class Verdict:
    """The fields of a `Result`, which describes them."""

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
    rounding_witness: Witness | None = field(default=None, metadata={"since": 2})
    rank: int | None = field(default=None, metadata={"since": 1})
    smaller_class: int | None = field(default=None, metadata={"since": 1})
    heaviest: tuple[int, ...] = field(default=(), metadata={"since": 1})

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
        """Cover's probability that random labels would separate rows of this number and rank.

        It assumes that the rows are in general position, and is too high where they repeat.
        """
        return cover_probability(self.question.shape[0], self._dimension)

    @property
    def shuffled_chance(self) -> float:
        """An estimate of `chance` for classes of these sizes. It is far higher if one is small."""
        return shuffled_probability(self.question.shape[0], self._dimension, self.smaller_class)

    @property
    def _dimension(self) -> int:
        if self.rank is not None:
            return self.rank
        asked = self.question
        width = asked.shape[1] if asked.lift is None else len(asked.coefficient_names())
        return width + asked.intercept
