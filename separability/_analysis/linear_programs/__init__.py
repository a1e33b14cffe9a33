"""General linear programs, by reduction to finding a halfspace."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from separability._analysis.linear_programs.program import Program, read_program
from separability._analysis.linear_programs.regions import Face, Region
from separability._analysis.linear_programs.search import (
    ROUNDING,
    Descent,
    Finding,
    Oracle,
    Ray,
    find_ray,
    rounded,
)
from separability._budget import Budget, OutOfTime
from separability._core.api import Progress, status_line
from separability._engine.protocol import Method
from separability._errors import InputError, require_integer, require_number
from separability._problem.arrays import Array, Floats, Indices
from separability._text import counted, listing
from separability.methods._table import resolve

_OPTIMAL, _LIMIT, _INFEASIBLE, _UNBOUNDED, _UNDECIDED = range(5)
_BOXES, _BOX_GROWTH = 8, 16
_LESS_ROOM = 1e-3
_REMOTE = 2**36  # times the distance of the farthest constraint


@dataclass(frozen=True, eq=False, repr=False)
class LPResult:
    """The outcome of `solve_lp`. Print it for an explanation.

    Attributes
    ----------
    status, success, message : As linprog's: 0 optimal, 1 out of time or steps, 2 infeasible,
        3 unbounded, 4 the method could not decide.
    x, fun : The best point found, rounded to floats, and its value. None for status 2 and 3, or if
        no point was found.
    slack, con : b_ub − A_ub x and b_eq − A_eq x.
    lower, upper : Proved bounds on the optimum of the program exactly as given, where the optimum
        is +inf if it is infeasible and −inf if it is unbounded.
    exact : False if the answer holds only up to a tolerance. The message says which.
    conflict : If infeasible, the names of constraints that cannot all hold.
    ray : If unbounded, a direction that stays feasible while the objective falls.
    method, questions, nit, unit : The method, the halfspace questions put to it, and its
        iterations over all of them.
    """

    status: int
    message: str
    x: Floats | None = None
    fun: float | None = None
    slack: Floats | None = None
    con: Floats | None = None
    lower: float = -math.inf
    upper: float = math.inf
    exact: bool = True
    conflict: tuple[str, ...] | None = None
    ray: Floats | None = None
    method: str = "auto"
    questions: int = 0
    nit: int = 0
    unit: str = "iterations"

    @property
    def success(self) -> bool:
        return self.status == _OPTIMAL

    def __repr__(self) -> str:
        lines = [self.message]
        if self.x is not None:
            lines.append(f"  c·x = {self.fun:.12g} at x = {_shown(self.x)}.")
            lines.append(f"  Proved: {self.lower:.12g} <= optimum <= {self.upper:.12g}.")
        if self.ray is not None:
            lines.append(f"  The objective falls for ever along {_shown(self.ray)}.")
        asked = counted(self.questions, "halfspace question")
        return "\n".join([*lines, f"  {self.method}: {asked}, {self.nit:,} {self.unit}."])


def _shown(vector: Floats) -> str:
    return f"({listing([f'{value:.6g}' for value in vector.tolist()], 6)})"


def solve_lp(
    c: Any,
    A_ub: Any = None,
    b_ub: Any = None,
    A_eq: Any = None,
    b_eq: Any = None,
    bounds: Any = (0, None),
    *,
    method: str | Method = "auto",
    tol: float = 1e-9,
    time_limit: float | None = None,
    seed: int = 0,
    progress: Progress = False,
) -> LPResult:
    """Minimise c·x subject to A_ub x <= b_ub, A_eq x = b_eq and the bounds.

    Parameters
    ----------
    c, A_ub, b_ub, A_eq, b_eq, bounds
        As for `scipy.optimize.linprog`. By default x >= 0.
    method : name or settings object
        Answers every halfspace question; its caps apply to each. One that offers no witness
        finds good points, but cannot prove that they are optimal.
    tol : float
        Stop once the optimum is bracketed within tol × max(1, |c·x|). If no point can be shown to
        meet the constraints exactly, each may be missed by tol × (1 + |b|), and `exact` is False.
    time_limit, seed, progress
        As for `check`.

    Raises
    ------
    InputError
        If an argument cannot be used.
    """
    method = resolve(method)
    require_integer("seed", seed)
    require_number("tol", tol)
    if tol >= 1:
        raise InputError(f"tol must be below 1, not {tol!r}")
    with status_line(progress) as report:
        oracle = Oracle(method, Budget(time_limit, report), seed)
        solver = _Solver(read_program(c, A_ub, b_ub, A_eq, b_eq, bounds), oracle, float(tol))
        try:
            result = solver.solve()
        except OutOfTime:
            result = solver.unfinished(_LIMIT, "time ran out")
    work: dict[str, Any] = {"questions": oracle.questions, "nit": oracle.iterations}
    return replace(result, method=method.name, unit=method.unit, **work)


class _Solver:
    def __init__(self, program: Program, oracle: Oracle, tol: float) -> None:
        self.program, self.oracle, self.tol = program, oracle, tol
        self.region = Region(program.A, program.b)
        self.descent: Descent | None = None
        self.relaxed = False

    def solve(self) -> LPResult:
        face, start, conflict = self._first_point()
        if conflict is not None:
            return self._infeasible(conflict)
        if start is None:
            return self._gave_up("found neither a feasible point nor a proof that there is none")
        if self.relaxed and (remote := self._only_remote(face, start)):
            return remote
        self.descent = descent = Descent(self.oracle, face, self.program.c, start, self.tol)
        descent.look_far()
        ray = None
        if descent.lower is None:
            ray = find_ray(self.oracle, self.program.A, self.program.c)
        if ray is None:
            descent.close()
        if descent.closed:
            return self._optimal(self._less_relaxed(descent) if self.relaxed else descent)
        if descent.lower is None and not (ray and ray.steep):
            level = self._level_in_boxes(face, start)
            if level is not None:
                return level
        return self._unbounded(ray) if ray else self._gave_up("did not refute the levels below it")

    def _first_point(self) -> Finding:
        region = self.region
        found = self.oracle.explore(region, region.opposed())
        face = found.face
        # A region as thin as rounding error is the ghost of a flat one, and may miss most of it.
        if found.point is not None and region.clears(found.point, ROUNDING, face.numbers):
            return found
        wider = self.oracle.explore(region.relaxed(self.tol, face.pinned), face.pinned)
        if wider.point is not None:
            self.relaxed = True
            return wider
        if wider.conflict is not None and found.conflict is None:
            return wider._replace(conflict=np.union1d(wider.conflict, face.tight))
        return found

    def _only_remote(self, face: Face, start: Array) -> LPResult | None:
        """Infeasibility, if constraints that are parallel but for rounding meet only far away."""
        radius = self.region.reach * _REMOTE
        if not radius < min(abs(start).max(), 2**1000):
            return None
        rows = self.oracle.explore(face.region.boxed(float(radius)), face.pinned).conflict
        if rows is None:
            return None
        result = self._infeasible(np.union1d(rows[rows < len(self.program.b)], face.tight))
        message = (
            f"Infeasible among points with no entry above {float(radius):.3g} in size (proved). "
            "Farther out, the last digits of the data may let the constraints meet."
        )
        return replace(result, message=message, lower=-math.inf, exact=False)

    def _less_relaxed(self, descent: Descent) -> Descent:
        """Solve again with far less room, if the method can: a sharp corner magnifies the room."""
        pinned = descent.face.pinned
        region = self.region.relaxed(self.tol * _LESS_ROOM, pinned)
        face, start, _ = self.oracle.explore(region, pinned)
        if start is None:
            return descent
        again = Descent(self.oracle, face, self.program.c, start, self.tol)
        again.close()
        return again if again.closed else descent

    def _level_in_boxes(self, face: Face, start: Array) -> LPResult | None:
        """The optimum, if the objective falls along a ray only through the rounding of c.

        The minimum over a box is convex in its radius. So once a much larger box gains nothing
        beyond the tolerance, the objective is level, to that tolerance, from there on.
        """
        radius, previous = rounded(abs(start).max()), None
        for _ in range(_BOXES):
            radius *= _BOX_GROWTH
            if radius == math.inf:
                break
            inside = self.oracle.explore(face.region.boxed(radius), face.pinned).face
            descent = Descent(self.oracle, inside, self.program.c, start, self.tol / 4)
            descent.look_far()
            if descent.floor != descent.lower:  # the method does not refute
                break
            descent.close()
            if not descent.closed:
                break
            if previous and previous.near(descent.lower, Fraction(4)):
                message = (
                    f"Optimal up to tol={self.tol:g}, among points with no entry above "
                    f"{radius:.3g} in size. Farther out the objective is level to that tolerance, "
                    "but the last digits of the data may tilt it."
                )
                return replace(self._at(previous, _OPTIMAL, message), lower=-math.inf, exact=False)
            previous = descent
        return None

    def _optimal(self, descent: Descent) -> LPResult:
        if self.relaxed:
            message = f"Optimal up to tol={self.tol:g}: x may miss each constraint by that much."
        elif descent.lower == descent.upper:
            message = "Optimal (proved)."
        else:
            message = f"Optimal (proved to within tol={self.tol:g})."
        return self._at(descent, _OPTIMAL, message)

    def _infeasible(self, rows: Indices) -> LPResult:
        names = tuple(dict.fromkeys(self.program.names[row] for row in rows))
        message = f"Infeasible (proved): these cannot all hold: {listing(names, 12)}."
        return LPResult(_INFEASIBLE, message, lower=math.inf, conflict=names)

    def _unbounded(self, ray: Ray) -> LPResult:
        direction = _floats(ray.direction)
        if ray.exact and not self.relaxed:
            return LPResult(_UNBOUNDED, "Unbounded (proved).", upper=-math.inf, ray=direction)
        message = "Unbounded up to a tolerance: proved once the data's last digits may change."
        return LPResult(_UNBOUNDED, message, exact=False, ray=direction)

    def _gave_up(self, reason: str) -> LPResult:
        status = _LIMIT if self.oracle.capped else _UNDECIDED
        return self.unfinished(status, f'{self.oracle.method.name} {reason}. Use method="auto"')

    def unfinished(self, status: int, reason: str) -> LPResult:
        if self.descent is None:
            return LPResult(status, f"Undecided: {reason}.")
        feasible = f"feasible up to tol={self.tol:g}" if self.relaxed else "feasible (proved)"
        message = f"Optimality is unproved: x is {feasible}, but {reason}."
        return self._at(self.descent, status, message)

    @np.errstate(all="ignore")
    def _at(self, descent: Descent, status: int, message: str) -> LPResult:
        program, x = self.program, _floats(descent.x[:-1])
        residuals = program.b - program.A @ x
        slack, con, _ = np.split(residuals, np.cumsum([program.inequalities, program.equalities]))
        return LPResult(
            status,
            message,
            x,
            rounded(descent.upper),
            slack,
            con,
            lower=-math.inf if descent.lower is None else rounded(descent.lower, -math.inf),
            upper=math.inf if self.relaxed else rounded(descent.upper, math.inf),
            exact=not self.relaxed,
        )


def _floats(values: Array) -> Floats:
    return np.array([rounded(value) for value in values])
