"""What `solve_lp` and `simplex` return, and how it is checked."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, ClassVar, NamedTuple

import numpy as np

from separability._account import Stop
from separability._answer.answer import Answer
from separability._answer.rendering import Aside, Citing
from separability._answer.storage import jsonable
from separability._budget import Budget
from separability._errors import Argument, InputError, require_number
from separability._numeric.arrays import Floats
from separability._programs.program import Inequalities, Names, read_program
from separability._programs.regions import rounded
from separability._proof.duality import Certificate
from separability._text import counted, listing

OPTIMAL, LIMIT, INFEASIBLE, UNBOUNDED, UNDECIDED = range(5)
OUTCOMES = {OPTIMAL: "optimal", INFEASIBLE: "infeasible", UNBOUNDED: "unbounded"}
PROVED_OPTIMAL, PROVED_UNBOUNDED = "Optimal (proved).", "Unbounded (proved)."
TOL = 1e-9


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
    names : The caller's names for the variables and rows, if it gave any.
    certificate : The exact numbers that `verify` checks.
    method, questions, nit, unit, seconds : The method, the halfspace questions put to it, its
        iterations over all of them, and the time.
    """

    FORMAT: ClassVar[str] = "separability-lp"
    DERIVED: ClassVar[tuple[str, ...]] = ("success", "outcome", "stop")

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
    tol: float = TOL
    seconds: float = 0.0
    timed_out: bool = False
    named: bool = False  # whether `conflict` uses the caller's names
    certificate: Certificate | None = None
    names: Names | None = field(default=None, metadata={"since": 1})
    # What the caller passed in this process. It is never stored, so `verify` may rely on it.
    _asked: tuple[float, Names | None] = (TOL, None)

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
        return Stop.PROVED if self.exact and self.status in OUTCOMES else Stop.UNPROVED

    def _outcome(self) -> bool | None:
        return True if self.success and self.exact else None

    def _say(self, cite: Citing) -> Iterator[str]:
        yield self.message
        if self.x is not None:
            yield f"The objective is {self.fun:.12g} at {self._shown(self.x, 'x = ')}."
            ends = f"{self.lower:.12g}", f"{self.upper:.12g}"
            yield (Aside if ends[0] == ends[1] else str)(
                "Proved: {} <= optimum <= {}.".format(*ends)
            )
        if self.ray is not None:
            yield f"The objective improves for ever along {self._shown(self.ray)}."
        asked = f"{counted(self.questions, 'halfspace question')}, " if self.questions else ""
        yield Aside(
            f"Ran for {self.seconds:.2g} s ({self.method}, {asked}{self.nit:,} {self.unit})."
        )

    def _shown(self, vector: Floats, symbol: str = "") -> str:
        values = [f"{value:.6g}" for value in vector.tolist()]
        if self.names is None:
            return f"{symbol}({listing(values, 6)})"
        pairs = zip(self.names.columns, values, strict=False)
        used = [f"{name} = {value}" for name, value in pairs if value != "0"]
        if not used:
            return f"{symbol}0"
        return listing(used, 6) + (", with the rest at 0" if len(used) < len(values) else "")

    def verify(self, *program: Any, tol: float | None = None, **arguments: Any) -> bool:
        """Check the answer again, in exact arithmetic. Pass the program as to `solve_lp`.

        It checks the status, the message, the bracket, and every number that describes the point,
        the weights or the ray; not the history or the counts of work. With status 1 or 4 it is True
        if there is a point, and that and the bracket hold. Where `exact` is False, x may miss each
        constraint by `tol`; an answer that holds up to any other tolerance gives False.

        A stored answer cannot vouch for its own `tol`, or for the `names` in its conflict. So pass
        those again if you set them.
        """
        given, proof = read_program(*program, **arguments), self.certificate
        require_tol(tol := self._asked[0] if tol is None else tol)
        if proof is None or not proof.fits(given) or not self.tol > 0:
            return False
        bounds = program[5] if len(program) > 5 else arguments.get("bounds")
        names = given.names or self._asked[1] or getattr(bounds, "names", None)
        if names and self.names and names != self.names:
            return False
        if names and [*map(len, names)] != [len(given.c), given.inequalities, given.equalities]:
            names = None
        given = replace(given, names=names if self.named else None)
        again = with_certificate(LPResult(self.status, ""), given, proof)
        return (
            all(
                jsonable(getattr(self, n)) == jsonable(getattr(again, n)) for n in _FROM_CERTIFICATE
            )
            and self._message_follows()
            and self._is_proved_by(self._with_weights(given, proof), given, min(tol, self.tol))
        )

    def _message_follows(self) -> bool:
        """Whether the message says no more than the other fields, which are checked."""
        message = self.message.replace("--tol ", "tol=", self.status != INFEASIBLE)
        if self.status == OPTIMAL:
            is_tight = self.exact and self.upper <= math.nextafter(self.lower, math.inf)
            within = optimal_message(self.tol, self.exact).replace("--tol ", "tol=")
            return message == within or (is_tight and message == PROVED_OPTIMAL)
        if self.status == INFEASIBLE:
            return self.exact and message == conflict_message(self.conflict or ())
        if self.status == UNBOUNDED:
            return self.exact and message == PROVED_UNBOUNDED
        start = feasible_message(self.tol, self.exact).replace("--tol ", "tol=")
        return message.startswith(start) and "proved" not in message.removeprefix(start).lower()

    def _with_weights(self, program: Inequalities, proof: Certificate) -> Certificate:
        """Release 0.1 stored only their rows if time ran out. Only then is a solver needed."""
        floor = self.lower if program.sign > 0 else -self.upper
        if proof.weights is not None or not len(proof.rows) or not floor > -math.inf:
            return proof
        from separability._programs.weights import weights_on

        wanted = math.nextafter(floor - program.sign * program.constant, -math.inf)
        found = weights_on(program, proof.rows, math.inf if self.conflict else wanted, Budget())
        return replace(proof, rows=found.rows, weights=found.weights)

    def _is_proved_by(self, proof: Certificate, program: Inequalities, tol: float) -> bool:
        floor, ceiling = proof.floor(program), proof.ceiling(program)
        lower, upper = bracket(program, floor, ceiling)
        if not (self.lower <= lower and upper <= self.upper):
            return False
        if self.status in (INFEASIBLE, UNBOUNDED):
            return floor == math.inf if self.status == INFEASIBLE else ceiling == -math.inf
        value = ceiling if self.exact else proof.ceiling(program, tol)
        if not isinstance(value, Fraction):
            return False
        allowed = Fraction(tol) * max(Fraction(1), abs(value))
        return self.status in (LIMIT, UNDECIDED) or (self.success and value - allowed <= floor)


@dataclass(frozen=True, eq=False, repr=False)
class SimplexRun(LPResult):
    """An `LPResult`, with the walk that led to it. `verify` checks the answer, not the walk.

    Attributes
    ----------
    rule, pivots : The pivot rule, and its pivots in both phases.
    first_phase : Those of the pivots that went to finding a feasible vertex.
    path : The feasible vertices in turn, a row each, in floating point. Of a very long walk it
        holds the first 128 MiB.
    arrived : Whether the walk itself reached the proved outcome. If rounding kept its last basis
        from proving one, "auto" gave the proof, and the two were compared.
    """

    FORMAT: ClassVar[str] = "separability-simplex"

    rule: str = "dantzig"
    pivots: int = 0
    first_phase: int = 0
    path: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    arrived: bool = False

    def _say(self, cite: Citing) -> Iterator[str]:
        yield from super()._say(cite)
        first = f", {self.first_phase:,} to find a vertex" if self.first_phase else ""
        yield f"Rule {self.rule}: {counted(self.pivots, 'pivot')}{first}."
        if self.questions:
            kind, ending = (Aside, "agrees with it") if self.arrived else (str, "did not reach it")
            yield kind(f"The answer is auto's. The walk, in floating point, {ending}.")


_FROM_CERTIFICATE = ("x", "fun", "slack", "con", "ray", "duals", "farkas", "conflict")


def require_tol(tol: float) -> None:
    require_number("tol", tol)
    if tol >= 1:
        raise InputError(Argument("tol"), f" must be below 1, not {tol!r}")


def feasible_message(tol: float, exact: bool) -> str:
    """It goes on with the reason."""
    how = "(proved)" if exact else f"up to {Argument('tol', tol)}"
    return f"Optimality is unproved: x is feasible {how}, but "


def optimal_message(tol: float, exact: bool) -> str:
    named = Argument("tol", tol)
    if exact:
        return f"Optimal (proved to within {named})."
    return f"Optimal up to {named}: x may miss each constraint by that much."


def conflict_message(names: tuple[str, ...]) -> str:
    return f"Infeasible (proved): these cannot all hold: {listing(names, 12)}."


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
    result = replace(result, certificate=proof, named=program.names is not None)
    if result.status == INFEASIBLE:
        called = program.row_names(program.names)
        names = tuple(dict.fromkeys(called[row] for row in np.sort(proof.rows)))
        return replace(result, conflict=names, farkas=_multipliers(program, proof, 1, 1))
    if result.status == UNBOUNDED:
        return replace(result, ray=_floats(proof.ray.exact) if proof.ray else None)
    if proof.point is None:
        return result
    x, value = _floats(proof.point.exact), proof.point.times(program.c[None])[0]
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
