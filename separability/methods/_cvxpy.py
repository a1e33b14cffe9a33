"""Any of cvxpy's solvers on the program that `Linprog` describes."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from separability._account import Stop
from separability._budget import Budget
from separability._data.system import System
from separability._errors import Argument, InputError, require_choice
from separability._numeric.scaling import rescale
from separability._solve.protocol import Proposal
from separability.methods._linprog import from_optimum

_TIME_OPTIONS = {
    "CLARABEL": "time_limit",
    "HIGHS": "time_limit",
    "OSQP": "time_limit",
    "SCS": "time_limit_secs",
}


@dataclass(frozen=True)
class Cvxpy:
    """Maximise t subject to A w >= t and −1 <= w <= 1, with the named solver.

    A time limit reaches CLARABEL, HIGHS, OSQP, SCS and SCIPY; with another solver it is refused.
    """

    solver: str = "CLARABEL"

    name: ClassVar[str] = "cvxpy"
    unit: ClassVar[str] = "solver iterations"
    refutes: ClassVar[bool] = True

    def propose(
        self, system: System, budget: Budget, rng: np.random.Generator
    ) -> Iterator[Proposal]:
        import cvxpy

        solver = str(self.solver).upper()
        require_choice("cvxpy solver", solver, cvxpy.installed_solvers())
        A = system.take(slice(None))
        scaling = rescale(A, system.intercept)
        v, gap = cvxpy.Variable(A.shape[1]), cvxpy.Variable()
        above = A @ v >= gap
        program = cvxpy.Problem(cvxpy.Maximize(gap), [above, v <= 1, v >= -1])
        options = _options(solver, budget.remaining)
        budget.check()
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Solution may be inaccurate")  # it is checked
                program.solve(solver=solver, **options)
        except cvxpy.SolverError as error:
            yield Proposal(0, str(error), Stop.TIME_LIMIT if budget.expired else Stop.SOLVER_FAILED)
            return
        steps = program.solver_stats.num_iters or 0
        if v.value is None or gap.value is None or above.dual_value is None:
            stop = Stop.TIME_LIMIT if budget.expired else Stop.SOLVER_FAILED
            yield Proposal(steps, program.status, stop)
            return
        plane, widest = np.asarray(v.value, float), np.asarray(gap.value, float).item()
        proposal = from_optimum(scaling, steps, plane, widest, np.ravel(above.dual_value))
        if program.status != "optimal":
            stop = Stop.TIME_LIMIT if budget.expired else Stop.UNPROVED
            proposal = replace(proposal, claim=program.status, stop=stop)
        yield proposal


def _options(solver: str, seconds: float) -> dict[str, Any]:
    options: dict[str, Any] = {"polishing": False} if solver == "OSQP" else {}  # it prints a line
    if seconds == np.inf:
        return options
    if solver == "SCIPY":
        return {"scipy_options": {"method": "highs", "time_limit": seconds}}
    if solver not in _TIME_OPTIONS:
        raise InputError(Argument("time_limit"), f" cannot be passed to the cvxpy solver {solver}")
    return {**options, _TIME_OPTIONS[solver]: seconds}
