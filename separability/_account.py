"""The account of a run: why it ended, how long it took, and what it saw on the way."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from separability._errors import Argument
from separability._numeric.arrays import Floats, Indices


class Stop(StrEnum):
    """Why a run ended. Only `PROVED` comes with a verdict."""

    PROVED = "proved"
    TIME_LIMIT = "time limit"
    ITERATION_LIMIT = "iteration limit"
    STOPPING_RULE = "stopping rule"
    UNPROVED = "unproved claim"
    SOLVER_FAILED = "solver failed"
    MEMORY_LIMIT = "memory limit"
    TOO_COARSE = "too coarse"

    @property
    def advice(self) -> str:
        use_auto = f"{Argument('method', 'auto')}."
        return {
            Stop.PROVED: "The certificate was checked on the data.",
            Stop.TIME_LIMIT: f"Time ran out. Allow more with {Argument('time_limit')}.",
            Stop.ITERATION_LIMIT: f"The method used all its steps. Allow more, or use {use_auto}",
            Stop.STOPPING_RULE: f"The method met its own stopping rule first. Use {use_auto}",
            Stop.UNPROVED: f"What the method proposed does not hold on the data. Use {use_auto}",
            Stop.SOLVER_FAILED: f"The solver broke down on these numbers. Use {use_auto}",
            Stop.MEMORY_LIMIT: "Exact arithmetic on this data would not fit in memory.",
            Stop.TOO_COARSE: "Compute the data in float32, or ask about the stored numbers with "
            f"{Argument('robust', False)}.",
        }[self]


@dataclass(frozen=True, eq=False)
class Trace:
    """Samples of a run, in floating point. Their number is bounded, however long it ran."""

    iterations: Indices
    errors: Indices  # rows with A w <= 0
    margins: Floats  # least signed distance to the plane, on the rows that the method works with
    planes: Floats  # a w for each sample
    # For the perceptron and the pocket, the row of the last update before each sample; −1 at first.
    rows: Indices | None = field(default=None, metadata={"since": 1})


@dataclass(frozen=True)
class Perturbed:
    """What a method did on its own noisy copy of the rows. It says nothing of the caller's data."""

    sigma: float
    solved: bool
    margin: float | None


class Seconds(NamedTuple):
    solve: float
    proof: float

    @property
    def total(self) -> float:
        return self.solve + self.proof

    def __float__(self) -> float:
        return self.total
