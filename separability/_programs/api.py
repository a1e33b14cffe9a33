"""`solve_lp`."""

from dataclasses import replace
from typing import Any

from separability._programs.program import read_program
from separability._programs.result import LIMIT, LPResult, require_tol
from separability._programs.search import Oracle
from separability._programs.solver import Solver
from separability._questions.asking import Progress, asking
from separability.methods._table import MethodLike, resolve


def solve_lp(
    c: Any,
    A_ub: Any = None,
    b_ub: Any = None,
    A_eq: Any = None,
    b_eq: Any = None,
    bounds: Any = (0, None),
    *,
    maximize: bool = False,
    constant: float = 0.0,
    names: Any = None,
    method: MethodLike = "auto",
    tol: float = 1e-9,
    time_limit: float | None = None,
    seed: int = 0,
    progress: Progress = False,
) -> LPResult:
    """Minimise c·x subject to A_ub x <= b_ub, A_eq x = b_eq and the bounds.

    Parameters
    ----------
    c, A_ub, b_ub, A_eq, b_eq, bounds
        As for `scipy.optimize.linprog`. By default x >= 0. Or pass only a `Program`, as `c`.
    maximize, constant
        Maximise instead; add a number to the objective.
    names : three lists
        What messages call the variables, the rows of A_ub and the rows of A_eq.
    method : name, settings object or function
        Answers every halfspace question; its caps apply to each. One that offers no witness
        finds good points, but cannot prove that they are optimal. `Simplex` pivots on the program
        itself.
    tol : float
        Stop once the optimum is bracketed within tol × max(1, |c·x|). If no point can be shown to
        meet the constraints exactly, each may be missed by tol × (1 + |b|), and `exact` is False.
    time_limit, seed, progress
        As for `check`.

    Raises
    ------
    InputError
        If an argument cannot be used.

    Examples
    --------
    >>> result = solve_lp([3, 5], [[1, 0], [0, 2], [3, 2]], [4, 12, 18], maximize=True)
    >>> result.x.tolist(), result.fun, result.duals.ub.tolist()
    ([2.0, 6.0], 36.0, [0.0, 1.5, 1.0])
    """
    chosen = resolve(method)
    require_tol(tol)
    with asking(time_limit, progress, seed) as call:
        given = c, A_ub, b_ub, A_eq, b_eq, bounds, maximize, constant, names
        program = call.read(read_program, *given)
        if program is None:
            message = "Undecided: time ran out while reading the program."
            result = LPResult(LIMIT, message, method=chosen.name, unit=chosen.unit, timed_out=True)
        else:
            result = Solver(program, Oracle(chosen, call.budget, seed), float(tol)).run()
        return replace(result, seconds=call.seconds)
