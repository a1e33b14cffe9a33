"""What a method is: frozen settings that propose certificates, and never decide."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Protocol, runtime_checkable

import numpy as np

from separability._account import Perturbed, Stop, Trace
from separability._budget import Budget
from separability._data.system import System
from separability._numeric.arrays import Array, Floats, Indices


@dataclass(frozen=True, eq=False)
class Proposal:
    """A candidate plane, a candidate witness, both or neither, with the work done so far."""

    iterations: int
    claim: str  # what the method itself believes, in its own words
    stop: Stop = Stop.UNPROVED  # what to report if this is the last one, and proves nothing
    plane: Floats | Sequence[Fraction] | None = None  # w, in the system's own units
    rows: Indices | None = None  # rows believed to hold a witness
    weights: Array | None = None  # theirs, in the system's units; None if `rows` are irreducible
    epochs: int | None = None
    trace: Trace | None = None
    perturbed: Perturbed | None = None
    nearly: bool = False  # `rows` are believed to cancel only up to rounding
    last_resort: bool = False  # a notice that what follows is exact, and may take very long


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
