"""One run of the simplex method on a program, with its path and a proof of where it ended."""

import math
from dataclasses import fields, replace

from separability._errors import InputError
from separability._programs.program import Program, read_program
from separability._programs.result import LIMIT, TOL, SimplexRun
from separability._programs.search import Oracle
from separability._programs.solver import Solver, walk_on
from separability._questions.asking import Progress, asking
from separability._solve.auto import Auto
from separability.methods import Simplex

_SAME = 1e-6  # of two optima, one of which was found in floating point


def simplex(
    program: Program,
    rule: str = "dantzig",
    *,
    max_iterations: int | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    progress: Progress = False,
) -> SimplexRun:
    """Run the simplex method from the program's own vertex, or from one that it finds first.

    `rule` and `max_iterations` are those of `methods.Simplex`, and the rest as for `check`.

    >>> from separability.experiments import klee_minty
    >>> run = simplex(klee_minty(2), "dantzig")
    >>> run.pivots, run.path.tolist()
    (3, [[0.0, 0.0], [1.0, 0.0], [1.0, 80.0], [0.0, 100.0]])
    """
    method = Simplex(rule, max_iterations)
    if not isinstance(program, Program):
        raise InputError(f"simplex takes a Program, not {type(program).__name__}; see solve_lp")
    with asking(time_limit, progress, seed) as call:
        given = call.read(read_program, program)
        if given is None:
            return SimplexRun(LIMIT, "Undecided: time ran out.", timed_out=True, rule=rule)
        walk = walk_on(given, method, call.budget, seed)
        proved = Solver(given, Oracle(Auto(), call.budget, seed), TOL).run(walk)
        proved = replace(
            proved, method=method.name, nit=walk.pivots, unit=method.unit, seconds=call.seconds
        )
    return SimplexRun(
        **{each.name: getattr(proved, each.name) for each in fields(proved)},
        rule=rule,
        pivots=walk.pivots,
        first_phase=walk.first_phase,
        path=walk.path,
        arrived=agrees(walk.claim, walk.value, proved.outcome, proved.fun, _SAME),
    )


def agrees(
    claim: str, value: float | None, outcome: str, optimum: float | None, tol: float
) -> bool:
    """Whether a method ended on the outcome, and the value, that were proved."""
    if claim != outcome or outcome != "optimal":
        return claim == outcome != "undecided"
    return math.isclose(value or 0, optimum or 0, rel_tol=tol, abs_tol=tol)
