"""The ellipsoid method, with central cuts."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from separability._budget import Budget, require_memory
from separability._data.system import System
from separability._solve.protocol import Proposal
from separability.methods._compiled.rows import pack_system
from separability.methods._compiled.state import PAUSED, STOPPED, State
from separability.methods._compiled.stepping import (
    NO_ROOM,
    THINNEST_BITS,
    Capped,
    Run,
    run_in_chunks,
)


@dataclass(frozen=True, kw_only=True)
class Ellipsoid(Capped):
    """Keep an ellipsoid around the solutions in the unit ball, and try its centre w.

    If that fails, the worst row cuts the ellipsoid through w, and the smallest ellipsoid around
    the good half takes its place. The volume falls by a factor e^(−1/(2d + 2)) or more, and the
    solutions hold a ball of radius ρ/(1 + ρ), so a plane comes within 2d(d + 1) ln(1 + 1/ρ)
    iterations. It gives up where that leaves only ρ < 2⁻⁶⁴, and has no witness to offer.
    """

    name: ClassVar[str] = "ellipsoid"
    refutes: ClassVar[bool] = False

    def propose(
        self, system: System, budget: Budget, rng: np.random.Generator
    ) -> Iterator[Proposal]:
        from separability.methods._compiled.iterative_loops import ellipsoid

        d = system.shape[1]
        require_memory(8 * d * d, f"an ellipsoid in {d:,} dimensions")
        rows, axes, move = pack_system(system), np.eye(d), np.empty(d)
        state, enough = State.zero(rows), math.ceil(2 * d * (d + 1) * THINNEST_BITS * math.log(2))

        def advance(steps: int, work: int) -> int:
            status = ellipsoid(rows, state, axes, move, min(steps, enough), work)
            return STOPPED if status == PAUSED and state.now["steps"] == enough else status

        run = Run(rows, state, advance, state.w.copy, stopped=NO_ROOM)
        return run_in_chunks(run, budget, self.trace, self.max_iterations)
