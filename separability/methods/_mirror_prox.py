"""Mirror Prox on the saddle point of pᵀA w (Yu, Kılınç-Karzan and Carbonell 2014)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from separability._budget import Budget
from separability._data.system import System
from separability._errors import require_flags
from separability._solve.protocol import Proposal
from separability.methods._compiled.rows import pack_system
from separability.methods._compiled.state import State
from separability.methods._compiled.stepping import Capped, Run, run_in_chunks, witness_from


@dataclass(frozen=True, kw_only=True)
class MirrorProx(Capped):
    """From p uniform and w = 0, take a trial step, then the same step with the trial's gradients.

        p' ∝ p exp(−ηₓ A w),    w' = w + η_y Aᵀp, projected on the unit ball

    The answer is the mean of the trial points, whose p is offered as a witness. The rates are the
    paper's, ηₓ = √(ln m) and η_y = √½. The usual proof needs ηₓ η_y <= 1: `cautious` takes
    ηₓ = 1/η_y = √(2 ln m), and then a plane comes within √(2 ln m)/ρ + 1 iterations.
    """

    cautious: bool = False

    name: ClassVar[str] = "mirror-prox"
    refutes: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require_flags(cautious=self.cautious)

    def propose(
        self, system: System, budget: Budget, rng: np.random.Generator
    ) -> Iterator[Proposal]:
        from separability.methods._compiled.iterative_loops import mirror_prox

        rows, (count, width) = pack_system(system), system.shape
        state, p = State.zero(rows), np.zeros(count)
        spread = math.sqrt(math.log(max(2, count)))
        rates = spread, math.sqrt(0.5)
        if self.cautious:
            rates = math.sqrt(2) * spread, math.sqrt(0.5) / spread
        by_row, by_column = np.zeros((4, count)), np.zeros((3, width))
        advance = partial(mirror_prox, rows, state, p, by_row, by_column, rates)
        run = Run(rows, state, advance, state.w.copy, witness_from(system, p))
        return run_in_chunks(run, budget, self.trace, self.max_iterations)
