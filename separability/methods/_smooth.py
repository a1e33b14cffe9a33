"""The smooth perceptron of Soheili and Peña (2012)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from separability._budget import Budget
from separability._data.system import System
from separability._solve.protocol import Proposal
from separability.methods._compiled.rows import pack_system
from separability.methods._compiled.state import State
from separability.methods._compiled.stepping import Capped, Run, run_in_chunks, witness_from


@dataclass(frozen=True, kw_only=True)
class Smooth(Capped):
    """Replace the worst row by a soft minimum, q(w, μ) = softmax(−A w / μ), and accelerate.

    Start with w the mean of the unit rows, μ = 2 and p = q(w, μ). At step k, with t = 2/(k + 3):

        w ← (1 − t)(w + t Aᵀp) + t² Aᵀq(w, μ),    μ ← (1 − t) μ,    p ← (1 − t) p + t q(w, μ)

    It finds a plane within 2 √(2 ln m)/ρ − 1 iterations. p is offered as a witness.
    """

    name: ClassVar[str] = "smooth"
    refutes: ClassVar[bool] = True

    def propose(
        self, system: System, budget: Budget, rng: np.random.Generator
    ) -> Iterator[Proposal]:
        from separability.methods._compiled.iterative_loops import smooth, softmax
        from separability.methods._compiled.kernels import combine, score_all

        rows, p = pack_system(system), np.full(system.shape[0], 1 / system.shape[0])
        state, pulls = State.zero(rows), np.empty((2, rows.width))
        combine(rows, p, state.w)
        score_all(rows, state.w, state.scores)
        softmax(state.scores, -1 / 2, p)
        combine(rows, p, pulls[0])
        pulls[1] = pulls[0]
        advance = partial(smooth, rows, state, p, p.copy(), pulls)
        run = Run(rows, state, advance, state.w.copy, witness_from(system, p))
        return run_in_chunks(run, budget, self.trace, self.max_iterations)
