"""A plain function as a method."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from separability._account import Stop
from separability._budget import Budget
from separability._data.system import System
from separability._errors import InputError
from separability._solve.protocol import Proposal

DEFAULT_CAP = 10_000_000
UNCOUNTED = -1


@dataclass(frozen=True)
class FunctionMethod:
    """A researcher's `function(A)`, which returns w or (w, iterations). None for w gives up."""

    function: Callable[..., Any]
    name: str
    wanted: tuple[str, ...]  # which of rng and max_iterations it takes
    max_iterations: int | None
    unit: str = "iterations"

    refutes: ClassVar[bool] = False

    @classmethod
    def wrapping(cls, function: Callable[..., Any]) -> "FunctionMethod":
        name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
        signature = inspect.signature(function)
        wanted = tuple(key for key in ("rng", "max_iterations") if key in signature.parameters)
        try:
            signature.bind("A", **dict.fromkeys(wanted))
        except TypeError as error:
            raise InputError(f"{name} must take the matrix as its one argument: {error}") from None
        cap = None
        if limit := signature.parameters.get("max_iterations"):
            cap = DEFAULT_CAP if limit.default is limit.empty else limit.default
        return cls(function, name, wanted, cap)

    def propose(
        self, system: System, budget: Budget, rng: np.random.Generator
    ) -> Iterator[Proposal]:
        offered = {"rng": rng, "max_iterations": self.max_iterations}
        w = self.function(system.dense(), **{name: offered[name] for name in self.wanted})
        count = UNCOUNTED
        if isinstance(w, tuple) and len(w) == 2 and (w[0] is None or np.ndim(w[0]) > 0):
            w, count = w
            if not isinstance(count, Integral) or int(count) < 0:
                raise InputError(f"{self.name} must count in whole numbers, but gave {count!r}")
        if w is None:
            yield Proposal(int(count), "gave up", Stop.ITERATION_LIMIT)
            return
        plane = np.asarray(w)
        if plane.shape != system.shape[1:] or plane.dtype.kind not in "biuf":
            raise InputError(
                f"{self.name} must return w or (w, iterations), where w is {system.shape[1]} real "
                f"numbers or None, but its w has shape {plane.shape} and type {plane.dtype}"
            )
        spent = self.max_iterations is not None and count >= self.max_iterations
        stop = Stop.ITERATION_LIMIT if spent else Stop.UNPROVED
        yield Proposal(int(count), "separable", stop, plane=plane.astype(np.float64))
