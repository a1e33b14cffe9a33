"""What `solve_lp` returns."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, ClassVar, NamedTuple

import numpy as np

from separability._account import Stop
from separability._answer.answer import Answer, always_true
from separability._answer.storage import Record, jsonable
from separability._answer.summary import UNCHECKED
from separability._budget import Budget
from separability._errors import Argument
from separability._numeric.arrays import Floats
from separability._programs.certificate import Certificate, product, weights_on
from separability._programs.program import Inequalities, read_program
from separability._programs.regions import rounded
from separability._text import counted, listing, printable

OPTIMAL, LIMIT, INFEASIBLE, UNBOUNDED, UNDECIDED = range(5)
OUTCOMES = {OPTIMAL: "optimal", INFEASIBLE: "infeasible", UNBOUNDED: "unbounded"}
PROVED_OPTIMAL, PROVED_UNBOUNDED = "Optimal (proved).", "Unbounded (proved)."


class Multipliers(NamedTuple):
    """A number for each row of A_ub and of A_eq, and for each variable's two bounds."""

    ub: Floats
    eq: Floats
    lower: Floats
    upper: Floats


class Step(NamedTuple):
    """The search after some questions: the proved bracket, and the best point's value."""

    questions: int
    iterations: int
    lower: float
    upper: float
    fun: float


@dataclass(frozen=True, eq=False, repr=False)
class LPResult(Answer):
    """The outcome of `solve_lp`. Print it for an explanation.

    Attributes
    ----------
    status, success, message : As linprog's: 0 optimal, 1 out of time or steps, 2 infeasible,
        3 unbounded, 4 the method could not decide.
    x, fun : The best point found, rounded to floats, and its value. None for status 2 and 3, or if
        no point was found.
    slack, con : b_ub − A_ub x and b_eq − A_eq x.
    lower, upper : Proved bounds on the optimum of the program exactly as given. A minimum is +inf
        if it is infeasible and −inf if it is unbounded; a maximum the other way round.
    exact : False if the answer holds only up to a tolerance. The message says which.
    duals : The rate at which the proved bound moves with each limit, as linprog's marginals.
    conflict, farkas : If infeasible, the names of constraints that cannot all hold, and the weights
        that add them up to 0 <= −1.
    ray : If unbounded, a direction that stays feasible while the objective improves.
    history : A `Step` for each time that the bracket moved.
    certificate : The exact numbers that `verify` checks.
    method, questions, nit, unit, seconds : The method, the halfspace questions put to it, its
        iterations over all of them, and the time.
    """

    FORMAT: ClassVar[str] = "separability-lp"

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
    duals: Multipliers | None = None
    farkas: Multipliers | None = None
    history: tuple[Step, ...] = ()
    tol: float = 1e-9
    seconds: float = 0.0
    timed_out: bool = False
    named: bool = False  # whether `conflict` uses the caller's names
    certificate: Certificate | None = None

    @property
    def success(self) -> bool:
        return self.status == OPTIMAL

    @property
    def outcome(self) -> str:
        """The status in a word: "optimal", "infeasible", "unbounded" or "undecided"."""
        return OUTCOMES.get(self.status, "undecided")

    @property
    def stop(self) -> Stop:
        if self.status == LIMIT:
            return Stop.TIME_LIMIT if self.timed_out else Stop.ITERATION_LIMIT
        return Stop.UNPROVED if self.status == UNDECIDED else Stop.PROVED

    def __bool__(self) -> bool:
        return always_true(self, ".success")

    def summary(self) -> str:
        says_more = self.certificate and self.message not in self._proved_messages()
        lines = [printable(_marked(self.message) if says_more else self.message)]
        if self.x is not None:
            lines.append(f"  The objective is {self.fun:.12g} at x = {_shown(self.x)}.")
            lines.append(f"  Proved: {self.lower:.12g} <= optimum <= {self.upper:.12g}.")
        if self.ray is not None:
            lines.append(f"  The objective improves for ever along {_shown(self.ray)}.")
        asked = f"{counted(self.questions, 'halfspace question')}, " if self.questions else ""
        work = _marked(f"{self.method}: {asked}{self.nit:,} {self.unit}")
        return "\n".join([*lines, f"  {printable(work)}"])

    def _proved_messages(self) -> list[str]:
        """The messages that say no more than `verify` checks of the other fields."""
        if self.status == OPTIMAL:
            is_tight = self.upper <= math.nextafter(self.lower, math.inf)
            within = optimal_message(self.tol, self.exact)
            return [within, PROVED_OPTIMAL] if is_tight else [within]
        if self.status == INFEASIBLE:
            return [conflict_message(self.conflict or ())]
        return [PROVED_UNBOUNDED] if self.status == UNBOUNDED else []

    def to_dict(self) -> Record:
        return super().to_dict() | {
            "success": self.success,
            "outcome": self.outcome,
            "stop": str(self.stop),
        }

    def verify(self, *program: Any, **arguments: Any) -> bool:
        """Check the answer again, in exact arithmetic. Pass the program as to `solve_lp`.

        It checks the status, the bracket, and every number that describes the point, the weights or
        the ray. It does not check the history or the counts of work, and the summary marks a
        message that says anything more. With status 1 or 4 it is True if there is a point, and that
        and the bracket hold. Where `exact` is False, x may miss each constraint by `tol`; an answer
        that holds up to any other tolerance gives False. Names of your own in `conflict` are
        checked if you pass `names` again.
        """
        given, proof = read_program(*program, **arguments), self.certificate
        if proof is None or not proof.fits(given) or not 0 < self.tol < 1:
            return False
        again = with_certificate(LPResult(self.status, ""), given, proof)
        if any(
            jsonable(getattr(self, name)) != jsonable(getattr(again, name)) for name in _DERIVED
        ):
            return False
        if self.conflict != again.conflict and (again.named or not self.named):
            return False
        claimed_floor = self.lower if given.sign > 0 else -self.upper
        if proof.weights is None and len(proof.rows) and claimed_floor > -math.inf:
            # Time ran out before the weights were worked out.
            wanted = math.nextafter(claimed_floor - given.sign * given.constant, -math.inf)
            found = weights_on(given, proof.rows, math.inf if self.conflict else wanted, Budget())
            proof = replace(proof, rows=found.rows, weights=found.weights)
        floor, ceiling = proof.floor(given), proof.ceiling(given)
        lower, upper = bracket(given, floor, ceiling)
        if not (self.lower <= lower and upper <= self.upper):
            return False
        if self.status in (INFEASIBLE, UNBOUNDED):
            return floor == math.inf if self.status == INFEASIBLE else ceiling == -math.inf
        value = ceiling if self.exact else proof.ceiling(given, self.tol)
        if not isinstance(value, Fraction):
            return False
        allowed = Fraction(self.tol) * max(Fraction(1), abs(value))
        return self.status in (LIMIT, UNDECIDED) or (self.success and value - allowed <= floor)


_DERIVED = ("x", "fun", "slack", "con", "ray", "duals", "farkas")


def optimal_message(tol: float, exact: bool) -> str:
    named = Argument("tol", tol)
    if exact:
        return f"Optimal (proved to within {named})."
    return f"Optimal up to {named}: x may miss each constraint by that much."


def conflict_message(names: tuple[str, ...]) -> str:
    return f"Infeasible (proved): these cannot all hold: {listing(names, 12)}."


def _marked(sentence: str) -> str:
    return f"{sentence.removesuffix('.')} {UNCHECKED}."


def bracket(
    program: Inequalities, floor: Fraction | float, ceiling: Fraction | float
) -> tuple[float, float]:
    """Bounds on min c·x as bounds on the caller's objective, rounded outwards."""
    ends = [objective(program, floor), objective(program, ceiling)][:: program.sign]
    return rounded(ends[0], -math.inf), rounded(ends[1], math.inf)


def objective(program: Inequalities, value: Fraction | float) -> Any:
    """The caller's objective where c·x has this value."""
    offset = Fraction(program.constant) if isinstance(value, Fraction) else 0
    return program.sign * value + offset


@np.errstate(all="ignore")
def with_certificate(result: LPResult, program: Inequalities, proof: Certificate) -> LPResult:
    """The result, with the fields that follow from its certificate."""
    result = replace(result, certificate=proof, named=program.named)
    if result.status == INFEASIBLE:
        names = tuple(dict.fromkeys(program.names[row] for row in np.sort(proof.rows)))
        return replace(result, conflict=names, farkas=_multipliers(program, proof, 1, 1))
    if result.status == UNBOUNDED:
        return replace(result, ray=_floats(proof.ray.exact) if proof.ray else None)
    if proof.point is None:
        return result
    x, value = _floats(proof.point.exact), product(program.c[None], proof.point)[0]
    residuals = program.b - (program.A * x).sum(axis=1)  # unlike BLAS, the same on every machine
    slack, con, _ = np.split(residuals, np.cumsum([program.inequalities, program.equalities]))
    duals = _multipliers(program, proof, -program.sign, program.sign)
    return replace(
        result, x=x, fun=rounded(objective(program, value)), slack=slack, con=con, duals=duals
    )


def _multipliers(
    program: Inequalities, proof: Certificate, sign: int, floor_sign: int
) -> Multipliers | None:
    """A lower bound's row is −x <= −low, so its limit moves against that of the others."""
    if proof.weights is None:
        return None
    weights = np.zeros(len(program.b))
    np.add.at(weights, proof.rows, _floats(proof.weights.exact))
    counts = [program.inequalities, program.equalities, program.equalities, len(program.floored)]
    ub, below, above, floors, caps = np.split(weights, np.cumsum(counts))
    lower, upper = np.zeros((2, len(program.c)))
    lower[program.floored], upper[program.capped] = floor_sign * floors, sign * caps
    return Multipliers(*(part + 0.0 for part in (sign * ub, sign * (below - above), lower, upper)))


def _floats(values: Any) -> Floats:
    return np.array([rounded(value) for value in values], np.float64)


def _shown(vector: Floats) -> str:
    return f"({listing([f'{value:.6g}' for value in vector.tolist()], 6)})"
