"""scipy's `linprog` (HiGHS) on an LP that cannot be infeasible."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from separability._account import Stop
from separability._budget import Budget
from separability._data.system import System
from separability._errors import require_choice
from separability._numeric.arrays import Floats, joined
from separability._numeric.scaling import Scaling, rescale
from separability._solve.protocol import Proposal

_ALGORITHMS = {"simplex": "highs-ds", "interior-point": "highs-ipm"}
_NO_GAP = 1e-9  # only words the solver's claim; the proof layer has no tolerance


@dataclass(frozen=True)
class Linprog:
    """Maximise t subject to A w >= t and −1 <= w <= 1, on scaled rows.

    If t > 0, w separates; otherwise the duals are a witness. The textbook program, A w >= 1 with
    no objective, is not used: HiGHS calls some plainly separable data infeasible under it.

    `algorithm` is "simplex" or "interior-point", whose count includes its crossover pivots.
    HiGHS sees Ctrl-C only when it returns, and may overrun a time limit.
    """

    algorithm: str = "simplex"

    name: ClassVar[str] = "linprog"
    refutes: ClassVar[bool] = True

    def __post_init__(self) -> None:
        require_choice("algorithm", self.algorithm, _ALGORITHMS)

    @property
    def unit(self) -> str:
        return "pivots" if self.algorithm == "simplex" else "interior steps and pivots"

    def propose(
        self, system: System, budget: Budget, rng: np.random.Generator
    ) -> Iterator[Proposal]:
        A = system.take(slice(None))
        scaling = rescale(A, system.intercept)
        count, width = A.shape
        budget.check()
        solved, steps = self.solve(
            budget,
            c=np.append(np.zeros(width), -1),
            A_ub=joined([-A, np.ones((count, 1))], axis=1),
            b_ub=np.zeros(count),
            bounds=[(-1, 1)] * width + [(None, None)],
        )
        if solved.status == 0:
            yield from_optimum(
                scaling, steps, solved.x[:-1], solved.x[-1], -solved.ineqlin.marginals
            )
        else:
            stop = Stop.TIME_LIMIT if solved.status == 1 else Stop.SOLVER_FAILED
            yield Proposal(steps, solved.message, stop)

    def solve(self, budget: Budget, **program: Any) -> tuple[Any, int]:
        """scipy's result for a program, and its count of steps."""
        from scipy.optimize import linprog

        # Presolve would hide steps from the count, and does not look at the clock.
        options = {"presolve": False, "time_limit": budget.remaining}
        solved = linprog(**program, method=_ALGORITHMS[self.algorithm], options=options)
        return solved, (solved.nit or 0) + (solved.get("crossover_nit") or 0)


def from_optimum(scaling: Scaling, steps: int, v: Floats, gap: float, duals: Floats) -> Proposal:
    """Offer both sides of the program's solution, whichever the solver believes."""
    return Proposal(
        steps,
        "separable" if gap > _NO_GAP else "not separable",
        plane=scaling.original_plane(v)[0],
        rows=np.arange(len(duals)),
        weights=scaling.original_weights(duals),
    )
