"""What a method is: frozen settings that propose certificates, and never decide."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from fractions import Fraction
from typing import Protocol, runtime_checkable

import numpy as np

from separability._budget import Budget
from separability._errors import Argument
from separability._problem.arrays import Floats, Indices
from separability._problem.system import System


class Stop(StrEnum):
    """Why a run ended. Only `PROVED` comes with a verdict."""

    PROVED = "proved"
    TIME_LIMIT = "time limit"
    ITERATION_LIMIT = "iteration limit"
    STOPPING_RULE = "stopping rule"
    UNPROVED = "unproved claim"
    SOLVER_FAILED = "solver failed"
    MEMORY_LIMIT = "memory limit"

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


@dataclass(frozen=True, eq=False)
class Proposal:
    """A candidate plane, a candidate witness, both or neither, with the work done so far."""

    iterations: int
    claim: str  # what the method itself believes, in its own words
    stop: Stop = Stop.UNPROVED  # what to report if this is the last one, and proves nothing
    plane: Floats | Sequence[Fraction] | None = None  # w, in the system's own units
    rows: Indices | None = None  # rows believed to hold a witness
    weights: Floats | None = None  # theirs, in the system's units; None if `rows` are irreducible
    epochs: int | None = None
    trace: Trace | None = None
    perturbed: Perturbed | None = None
    nearly: bool = False  # `rows` are believed to cancel only up to rounding
    long_search: bool = False  # a notice that what follows may take very long


@runtime_checkable
class Method(Protocol):
    """A way to search for w with A w > 0. Any object with these three members is one.

    It should also have the attribute `refutes`: True if it can offer a witness that there is no
    such w, and False if it only looks for planes.
    """

    @property
    def name(self) -> str: ...

    @property
    def unit(self) -> str:
        """What `iterations` counts, in the plural."""

    def propose(
        self, system: System, budget: Budget, rng: np.random.Generator
    ) -> Iterator[Proposal]:
        """Yield candidates. The driver asks for another only if it could not prove the last."""


def may_refute(method: Method) -> bool:
    """A method that does not say is given the chance."""
    return bool(getattr(method, "refutes", True))
