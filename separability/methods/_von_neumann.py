"""Von Neumann's algorithm, also Gilbert's: walk to the point of the rows' hull nearest to 0."""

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
from separability.methods._compiled.state import Gram, State
from separability.methods._compiled.stepping import Capped, Run, run_in_chunks, witness_from

AT_ZERO = 1e-14  # rounding hides any progress nearer than this


@dataclass(frozen=True, kw_only=True)
class VonNeumann(Capped):
    """From the mean of the unit rows, move to the shortest point on the segment to the worst row.

        t = min(1, w·(w − a) / ‖w − a‖²),    w ← (1 − t) w + t a

    It finds a plane within 1/ρ² iterations. If there is none, w tends to 0, and the weights that
    make it up are offered as a witness. Without `line_search`, step k has t = 1/(k + 2), which
    makes w a multiple of the worst-row perceptron's.
    """

    line_search: bool = True

    name: ClassVar[str] = "von-neumann"
    refutes: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require_flags(line_search=self.line_search)

    def propose(
        self, system: System, budget: Budget, rng: np.random.Generator
    ) -> Iterator[Proposal]:
        from separability.methods._compiled.iterative_loops import von_neumann
        from separability.methods._compiled.kernels import combine

        rows, p = pack_system(system), np.full(system.shape[0], 1 / system.shape[0])
        state = State.zero(rows)
        combine(rows, p, state.w)
        advance = partial(
            von_neumann, rows, state, p, Gram.empty(rows), AT_ZERO, bool(self.line_search)
        )
        run = Run(rows, state, advance, state.w.copy, witness_from(system, p))
        return run_in_chunks(run, budget, self.trace, self.max_iterations)
