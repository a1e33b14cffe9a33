"""The steps from a program to its answer: a first point, a descent, and the certificate."""

import math
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

import numpy as np

from separability._account import Stop
from separability._budget import Budget, OutOfTime
from separability._errors import Argument
from separability._numeric.arrays import Array, Indices
from separability._programs.program import Inequalities
from separability._programs.regions import Face, Region, rounded
from separability._programs.result import (
    INFEASIBLE,
    LIMIT,
    OPTIMAL,
    PROVED_OPTIMAL,
    PROVED_UNBOUNDED,
    UNBOUNDED,
    UNDECIDED,
    LPResult,
    Step,
    bracket,
    conflict_message,
    feasible_message,
    objective,
    optimal_message,
    with_certificate,
)
from separability._programs.search import (
    ROUNDING,
    Descent,
    Finding,
    Oracle,
    OutOfSteps,
    Ray,
    find_ray,
)
from separability._programs.weights import certificate_of, vector, weights_on
from separability._proof.duality import Certificate
from separability._solve.driver import GRACE
from separability.methods._simplex import Simplex, Walk

_BOXES, _BOX_GROWTH = 8, 16
_LESS_ROOM = 1e-3
_REMOTE = 2**36  # times the distance of the farthest constraint
_RUNAWAY = 2**16  # likewise: a point this far out may be on a ray
_NO_WEIGHTS = "no exact weights were found for the lower bound"


class Solver:
    """One program, and the method that answers its questions.

    A method that cannot refute stops once c·x is at most `target`, if that is given.
    """

    def __init__(
        self, program: Inequalities, oracle: Oracle, tol: float, target: float = -math.inf
    ) -> None:
        self.program, self.oracle, self.tol, self.target = program, oracle, tol, target
        self.region = Region(program.A, program.b)
        self.descent: Descent | None = None
        self.relaxed = False
        self.equalities: Indices = np.zeros(0, np.intp)  # rows that are tight at every point
        self.history: list[Step] = []

    def run(self, walk: Walk | None = None) -> LPResult:
        """A walk of the simplex method comes first, as its last basis may settle everything."""
        oracle, program, method = self.oracle, self.program, self.oracle.method
        if walk is None and isinstance(method, Simplex):
            walk = walk_on(program, method, oracle.budget, oracle.seed)
        oracle.iterations += walk.pivots if walk else 0
        try:
            result = self._from_walk(walk) if walk else None
            result = self._by_questions() if result is None else result
        except OutOfTime:
            result = replace(self._unfinished(LIMIT, "time ran out"), timed_out=True)
        except OutOfSteps:
            result = self._unfinished(LIMIT, "the method used all its steps")
        return replace(
            result,
            method=method.name,
            unit=method.unit,
            questions=oracle.questions,
            nit=oracle.iterations,
            history=tuple(self.history),
            tol=self.tol,
            names=program.names,
            _asked=(self.tol, program.names),
        )

    def _from_walk(self, walk: Walk) -> LPResult | None:
        """The answer, if the walk was cut short or its basis proves one in exact arithmetic."""
        proof = Certificate()
        with suppress(OutOfTime):
            proof = certificate_of(self.program, walk, Budget(self.oracle.budget.remaining + GRACE))
        floor, ceiling = proof.floor(self.program), proof.ceiling(self.program)
        if floor == math.inf:
            return self._conflict(proof)
        if ceiling == -math.inf:
            return self._result(UNBOUNDED, PROVED_UNBOUNDED, proof, floor, ceiling)
        if floor == ceiling:
            self._note(floor, ceiling)
            return self._result(OPTIMAL, PROVED_OPTIMAL, proof, floor, ceiling)
        if walk.stop not in (Stop.ITERATION_LIMIT, Stop.TIME_LIMIT):
            return None
        result = LPResult(LIMIT, f"Undecided: {walk.claim}.")
        if ceiling < math.inf:
            message = f"{feasible_message(self.tol, True)}{walk.claim}."
            result = self._result(LIMIT, message, proof, floor, ceiling)
        return replace(result, timed_out=walk.stop is Stop.TIME_LIMIT)

    def _by_questions(self) -> LPResult:
        face, start, conflict = self._first_point()
        if conflict is not None:
            return self._conflict(self._weighed(conflict, math.inf))
        if start is None:
            return self._gave_up("found neither a feasible point nor a proof that there is none")
        if self.relaxed and (remote := self._only_remote(face, start)) is not None:
            return remote
        self.descent = descent = Descent(
            self.oracle, face, self.program.c, start, self.tol, self._follow
        )
        if not self.oracle.refutes:
            return self._without_witnesses(descent)
        descent.look_far()
        ray = None
        if descent.lower is None:
            ray = find_ray(self.oracle, self.program.A, self.program.c, self.relaxed)
        if ray is None:
            descent.close()
        if descent.closed:
            return self._optimal(self._less_relaxed(descent) if self.relaxed else descent)
        if descent.lower is None and not (ray and ray.steep):
            level = self._level_in_boxes(face, start)
            if level is not None:
                return level
        if ray is not None:
            return self._unbounded(start, ray)
        return self._gave_up("did not refute the levels below it")

    def _without_witnesses(self, descent: Descent) -> LPResult:
        start = descent.x
        far = _RUNAWAY * max(self.region.reach, abs(start).max())
        descent.approach(lambda: descent.upper <= self.target or abs(descent.x).max() > far)
        if descent.closed:
            return self._optimal(descent)
        if descent.upper > self.target and abs(descent.x).max() > far:
            ray = find_ray(self.oracle, self.program.A, self.program.c)
            if ray is not None and ray.steep:
                return self._unbounded(start, ray)
            descent.approach(lambda: descent.upper <= self.target or abs(descent.x).max() > 2**1000)
        return self._gave_up("cannot refute the levels below it")

    def _first_point(self) -> Finding:
        region = self.region
        found = self.oracle.explore(region, region.opposed())
        face, self.equalities = found.face, found.face.tight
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
        if not self.oracle.refutes or not radius < min(abs(start).max(), 2**1000):
            return None
        rows = self.oracle.explore(face.region.boxed(float(radius)), face.pinned).conflict
        if rows is None:
            return None
        proof = Certificate(rows=np.union1d(rows[rows < len(self.program.b)], face.tight))
        message = (
            f"Infeasible up to a tolerance: no entry above {float(radius):.3g} in size was tried. "
            "Farther out, the last digits of the data may let the constraints meet."
        )
        return replace(self._result(INFEASIBLE, message, proof), exact=False)

    def _less_relaxed(self, descent: Descent) -> Descent:
        """Solve again with far less room, if the method can: a sharp corner magnifies the room."""
        pinned = descent.face.pinned
        region = self.region.relaxed(self.tol * _LESS_ROOM, pinned)
        face, start, _ = self.oracle.explore(region, pinned)
        if start is None:
            return descent
        again = Descent(self.oracle, face, self.program.c, start, self.tol, self._follow)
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
            descent = Descent(
                self.oracle, inside, self.program.c, start, self.tol / 4, lambda _: None
            )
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
                previous.lower = None  # it holds only in the box
                return replace(self._at(previous, OPTIMAL, message), exact=False)
            previous = descent
        return None

    def _follow(self, descent: Descent) -> None:
        self._note(-math.inf if descent.lower is None else descent.lower, descent.upper)

    def _note(self, floor: Fraction | float, value: Fraction | float) -> None:
        ends = bracket(self.program, floor, math.inf if self.relaxed else value)
        state = (*ends, rounded(objective(self.program, value)))
        if not self.history or self.history[-1][2:] != state:
            self.history.append(Step(self.oracle.questions, self.oracle.iterations, *state))

    def _optimal(self, descent: Descent) -> LPResult:
        is_tight = not self.relaxed and descent.lower == descent.upper
        message = PROVED_OPTIMAL if is_tight else optimal_message(self.tol, not self.relaxed)
        return self._at(descent, OPTIMAL, message)

    def _conflict(self, proof: Certificate) -> LPResult:
        if proof.weights is None:
            return self._unfinished(UNDECIDED, _NO_WEIGHTS)
        result = self._result(INFEASIBLE, "", proof, math.inf)
        return replace(result, message=conflict_message(result.conflict or ()))

    def _unbounded(self, start: Array, ray: Ray) -> LPResult:
        proof = Certificate(vector(start[:-1]), vector(ray.direction))
        if ray.exact and not self.relaxed:
            return self._result(UNBOUNDED, PROVED_UNBOUNDED, proof, ceiling=-math.inf)
        message = "Unbounded up to a tolerance: there is a ray if the last digits may change."
        return replace(self._result(UNBOUNDED, message, proof), exact=False)

    def _gave_up(self, reason: str) -> LPResult:
        reason = f"{self.oracle.method.name} {reason}. Use {Argument('method', 'auto')}"
        return self._unfinished(LIMIT if self.oracle.capped else UNDECIDED, reason)

    def _unfinished(self, status: int, reason: str) -> LPResult:
        if self.descent is None:
            return LPResult(status, f"Undecided: {reason}.")
        message = f"{feasible_message(self.tol, not self.relaxed)}{reason}."
        with suppress(OutOfTime):
            return self._at(self.descent, status, message)
        self.descent.lower = None  # a bound is claimed only with the weights that prove it
        return self._at(self.descent, status, message)

    def _at(self, descent: Descent, status: int, message: str) -> LPResult:
        proof, floor = Certificate(), descent.lower
        if floor is not None:
            proof = self._weighed(descent.support, rounded(floor, -math.inf))
        if floor is not None and proof.weights is None:
            self.descent, descent.lower = descent, None
            return self._unfinished(UNDECIDED, _NO_WEIGHTS)
        proof = replace(proof, point=vector(descent.x[:-1]))
        ends = -math.inf if floor is None else floor, math.inf if self.relaxed else descent.upper
        return replace(self._result(status, message, proof, *ends), exact=not self.relaxed)

    def _weighed(self, rows: Indices, floor: float) -> Certificate:
        budget = Budget(self.oracle.budget.remaining + GRACE)
        return weights_on(self.program, np.union1d(rows, self.equalities), floor, budget)

    def _result(
        self,
        status: int,
        message: str,
        proof: Certificate,
        floor: Fraction | float = -math.inf,
        ceiling: Fraction | float = math.inf,
    ) -> LPResult:
        lower, upper = bracket(self.program, floor, ceiling)
        return with_certificate(
            LPResult(status, message, lower=lower, upper=upper), self.program, proof
        )


def walk_on(program: Inequalities, method: Simplex, budget: Budget, seed: int) -> Walk:
    rng = np.random.default_rng(seed)
    return method.walk(program.c, program.A, program.b, budget, rng, program.start, program.origin)
