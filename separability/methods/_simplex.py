"""The simplex method, with a choice of pivot rules."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from separability._account import Stop
from separability._budget import Budget, OutOfTime
from separability._data.system import System
from separability._errors import require_choice
from separability._numeric.arrays import Floats, Indices
from separability._numeric.scaling import rescale
from separability._solve.protocol import Proposal
from separability.methods._compiled.dictionary import Dictionary, Pivoting
from separability.methods._compiled.pivot_codes import (
    BROKEN,
    INFEASIBLE,
    OPTIMAL,
    RULES,
    UNBOUNDED,
    UNFINISHED,
)
from separability.methods._compiled.stepping import DEFAULT_PASSES, UNLIMITED, fits, require_cap

_CLAIMS = {OPTIMAL: "optimal", UNBOUNDED: "unbounded", INFEASIBLE: "infeasible"}
_SET_UP = 400  # what building the table costs for each entry, in multiplications
_STOPS = {UNFINISHED: Stop.ITERATION_LIMIT, BROKEN: Stop.SOLVER_FAILED}


@dataclass(frozen=True, eq=False)
class Walk:
    """Where the simplex method ended on a program, in floating point. It proves nothing."""

    claim: str  # "optimal", "unbounded", "infeasible", or why it stopped short
    stop: Stop
    pivots: int
    first_phase: int  # of those pivots
    rows: Indices  # tight at the last vertex; if infeasible, those that seem to conflict
    weights: Floats  # theirs
    path: Floats  # the vertices of the second phase; none if there was no feasible vertex
    value: float  # of the objective at the last vertex
    released: int = -1  # if unbounded, the row that the endless edge leaves


@dataclass(frozen=True)
class Simplex:
    """Walk from vertex to vertex of A x <= b, along edges on which the objective improves.

    A program is solved directly. To find w with A w > 0, it seeks a vertex of A w >= b for a random
    b > 0, which avoids ties; if there is none, the duals of that search are a witness.

    Parameters
    ----------
    rule : which of the improving edges to take
        "dantzig": the largest gain for each unit of slack in the constraint that it leaves.
        "bland": the one that leaves the first constraint.
        "steepest-edge": the largest gain for each unit of length, measured in all the slacks.
        "random-edge": any, with equal chances.
        "shadow-vertex": the next in the region's projection on the objective and on another, for
        which the first vertex is best.
        A rule that stalls at a vertex gives way to Bland's, which cannot cycle, until it moves on.
    max_iterations : int
        The cap on pivots, 4 million by default.

    >>> import separability as sep
    >>> sep.solve_lp(sep.experiments.klee_minty(5), method=Simplex("dantzig")).nit
    31
    """

    rule: str = "dantzig"
    max_iterations: int | None = None

    name: ClassVar[str] = "simplex"
    unit: ClassVar[str] = "pivots"
    refutes: ClassVar[bool] = True

    def __post_init__(self) -> None:
        require_choice("pivot rule", self.rule, RULES)
        require_cap("max_iterations", self.max_iterations)

    def propose(
        self, system: System, budget: Budget, rng: np.random.Generator
    ) -> Iterator[Proposal]:
        if not fits(_SET_UP * sum(system.shape) * system.shape[1], budget):
            raise OutOfTime
        A = system.dense()
        scaling = rescale(A, system.intercept)
        walk = self.walk(np.zeros(A.shape[1]), -A, -1 - rng.random(len(A)), budget, rng)
        if len(walk.path):
            yield Proposal(walk.pivots, "separable", plane=scaling.original_plane(walk.path[-1])[0])
        elif walk.claim == "infeasible":
            weights = walk.weights / scaling.norms[walk.rows]
            yield Proposal(walk.pivots, "not separable", rows=walk.rows, weights=weights)
        else:
            yield Proposal(walk.pivots, walk.claim, walk.stop)

    def walk(
        self,
        c: Floats,
        A: Floats,
        b: Floats,
        budget: Budget,
        rng: np.random.Generator,
        start: Indices | None = None,
        origin: Floats | None = None,
    ) -> Walk:
        """Minimise c·x from the vertex where the rows `start` are tight, or from any if it is gone.

        The shadow rule starts from the objective `origin`, if the first vertex maximises that.
        """
        cap = DEFAULT_PASSES if self.max_iterations is None else self.max_iterations
        run, rule = Pivoting(budget, rng, min(int(cap), UNLIMITED)), RULES.index(self.rule)
        here = Dictionary(A, b)
        last, first_phase, path = here, None, [np.empty((0, len(c)))]
        try:
            outcome, last = here.reach_vertex(start, rule, run)
            if outcome == OPTIMAL:
                last, first_phase, run.trail = here, run.pivots, []
                path.append(here.vertex[None])
                if origin is not None and (origin @ here.table[len(A) : -2, :-1] > 0).any():
                    origin = None
                outcome = here.climb(-c, rule, run, origin)
            stop = _STOPS.get(outcome, Stop.UNPROVED)
        except OutOfTime:
            outcome, stop = UNFINISHED, Stop.TIME_LIMIT
        if first_phase is not None:
            path += [part[:, :-2] for part in run.trail]
        own = last.rows < len(A)
        return Walk(
            _CLAIMS.get(outcome, f"{stop} after {run.pivots:,} pivots"),
            stop,
            run.pivots,
            run.pivots if first_phase is None else first_phase,
            last.rows[own],
            last.duals[own],
            np.vstack(path),
            float(c @ last.vertex[: len(c)]),
            int(here.tight[here.column]) if outcome == UNBOUNDED else -1,
        )
