"""A trial on a linear program: its proved outcome, and what each method spends to reach that."""

from dataclasses import dataclass
from time import perf_counter
from typing import Any, ClassVar

import numpy as np

from separability._account import Stop
from separability._budget import Budget, OutOfTime
from separability._errors import UndecidedError
from separability._programs.program import Program, read_program
from separability._programs.result import OUTCOMES, TOL
from separability._programs.search import Oracle
from separability._programs.solver import Solver, walk_on
from separability._solve.auto import Auto
from separability._solve.protocol import may_refute
from separability.experiments._condition import geometry
from separability.experiments._perturbation import Perturbation, scaled
from separability.experiments._shadow import Shadow
from separability.experiments._simplex import agrees
from separability.methods import Linprog, Simplex
from separability.methods._table import cap_of

COUNTED = "counted"  # how a shadow's run ends: it is measured, and nothing is proved

_FINER = 16  # a method that cannot refute must not give up while it is still near the target


@dataclass(frozen=True)
class ShadowSize:
    """Stands among a sweep's methods, with the size of the shadow as its cost."""

    name: ClassVar[str] = "shadow"
    unit: ClassVar[str] = "vertices"


def program_facts(program: Program) -> dict[str, Any]:
    """The outcome is proved, by way of no method under test. The geometry is the constraints'."""
    given = read_program(program)
    walk = walk_on(given, Simplex("steepest-edge", 100 * sum(program.A.shape)), Budget(), 0)
    hint = None if walk.stop is Stop.ITERATION_LIMIT else walk
    proved = Solver(given, Oracle(Auto(), Budget(), 0), TOL).run(hint)
    cone = np.block([[-program.A, program.b[:, None]], [0 * program.c, 1]])
    feasible = proved.outcome in ("optimal", "unbounded")
    outcome = {"outcome": proved.outcome, "optimum": proved.fun if proved.success else None}
    return geometry(scaled(cone, Perturbation())) | {"feasible": feasible} | outcome


def run_on_program(
    program: Program, facts: dict[str, Any], method: Any, budget: Budget, seed: int, tol: float
) -> dict[str, Any]:
    started, given = perf_counter(), read_program(program)
    stop: str
    value: float | None
    if isinstance(method, ShadowSize):
        iterations, stop = _shadow(program, budget)
    else:
        if isinstance(method, Simplex):
            walk = walk_on(given, method, budget, seed)
            iterations, stop, claim, value = walk.pivots, walk.stop, walk.claim, walk.value
        elif isinstance(method, Linprog):
            solved, iterations = method.solve(budget, **program.arguments)
            stop = Stop.TIME_LIMIT if solved.status == 1 else Stop.UNPROVED
            claim, value = OUTCOMES.get(solved.status, ""), solved.fun
        else:
            optimum = -np.inf if facts["optimum"] is None else facts["optimum"]
            target = optimum + tol * max(1, abs(facts["optimum"] or 0))
            oracle = Oracle(method, budget, seed, cap_of(method))
            found = Solver(given, oracle, tol if may_refute(method) else tol / _FINER, target).run()
            iterations, value = found.nit, found.fun
            stop = Stop.UNPROVED if found.stop is Stop.PROVED else found.stop
            claim = "optimal" if value is not None and value <= target else found.outcome
        if agrees(claim, value, facts["outcome"], facts["optimum"], tol):
            stop = Stop.PROVED
    seconds = perf_counter() - started
    return {"iterations": iterations, "seconds": seconds, "found_margin": None, "stop": str(stop)}


def _shadow(program: Program, budget: Budget) -> tuple[int, str]:
    try:
        return Shadow(program, budget).size(), COUNTED
    except OutOfTime:
        return 0, Stop.TIME_LIMIT
    except UndecidedError:
        return 0, Stop.SOLVER_FAILED
