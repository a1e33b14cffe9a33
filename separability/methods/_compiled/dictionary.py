"""A vertex of A x <= b, held as the simplex method's dictionary."""

from dataclasses import dataclass, field

import numpy as np

from separability._budget import Budget, require_memory
from separability._numeric.arrays import Floats, Indices, largest
from separability.methods._compiled.pivot_codes import (
    BROKEN,
    FREE,
    INFEASIBLE,
    OPTIMAL,
    UNBOUNDED,
    UNFINISHED,
)

_ENTRIES_AT_ONCE = 2 * 10**7  # that pivots update between looks at the clock
_ROUNDING = 1e-12  # of its first value, below which the first phase's variable is 0
_TRAIL_ENTRIES = 2**24


@dataclass(eq=False)
class Pivoting:
    """What a run may spend, and what it has done so far."""

    budget: Budget
    rng: np.random.Generator
    cap: int
    pivots: int = 0
    trail: list[Floats] = field(default_factory=list)  # in parts, with rows as `climb` writes them
    room: float = _TRAIL_ENTRIES  # for more entries of the trail


class Dictionary:
    """Every quantity as an affine function of the slacks of d tight constraints.

    The rows of `table` are the m slacks, the d variables, the objective that the shadow rule starts
    from, and the objective to raise. Column j belongs to the constraint `tight[j]`, and so to the
    edge that leaves it. The last column holds the values at the vertex. Where the region has whole
    lines, some columns stay `FREE` variables.
    """

    @np.errstate(all="ignore")
    def __init__(self, A: Floats, b: Floats) -> None:
        m, d = A.shape
        require_memory(32 * (m + d) * d, f"a simplex table of {m + d:,} rows by {d:,} columns")
        self.A, self.original = A, np.zeros((m + d + 2, d + 1))
        self.original[:m, :d], self.original[:m, d], self.original[m:-2, :d] = -A, b, np.eye(d)
        self.table, self.tight = self.original.copy(), np.full(d, FREE, np.intp)
        sizes = largest(A, axis=1)
        self.sizes = np.where(sizes > 0, sizes, 1.0)
        self.widths = np.abs(A / self.sizes[:, None]).max(axis=0, initial=1e-300)
        self.at_once = max(1, _ENTRIES_AT_ONCE // self.table.size)
        self.column = -1  # of the edge that has no end

    @property
    def rows(self) -> Indices:
        return self.tight[self.tight != FREE]

    @property
    def slacks(self) -> Floats:
        return self.table[: len(self.A), -1]

    @property
    def vertex(self) -> Floats:
        return self.table[len(self.A) : -2, -1].copy()

    @property
    def duals(self) -> Floats:
        """The weights of `rows` that add up to the objective."""
        return -self.table[-1, :-1][self.tight != FREE]

    def stand_on(self, budget: Budget, *choices: Indices) -> None:
        """Build the table afresh, making as many rows tight as can be, from each choice in turn."""
        from separability.methods._compiled.simplex_loops import tighten

        budget.check()
        self.table[:], self.tight[:] = self.original, FREE
        for rows in choices:
            while not tighten(self.table, self.tight, self.sizes, self.widths, rows, self.at_once):
                budget.check()

    def climb(
        self,
        goal: Floats,
        rule: int,
        run: Pivoting,
        origin: Floats | None = None,
        enough: float = np.inf,
    ) -> int:
        """Raise goal·x from a feasible vertex. The shadow rule turns from `origin` to `goal`."""
        from separability.methods._compiled.simplex_loops import climb

        if origin is None:  # a random objective for which this vertex is best
            origin = (
                (1 + run.rng.random(len(self.rows))) / self.sizes[self.rows] @ self.A[self.rows]
            )
        self.original[-2:, :-1] = origin, goal
        d, stalled, tied, rank = len(self.tight), 0, False, len(self.rows)
        while True:
            # Rounding errors build up in the table, so only a fresh one may end the run.
            self.stand_on(run.budget, self.rows)
            if len(self.rows) < rank or not np.isfinite(self.table).all():
                return BROKEN
            before, outcome = run.pivots, UNFINISHED
            while outcome == UNFINISHED and run.pivots - before < 100 + 4 * d:
                run.budget.check()
                trail = np.empty((max(0, min(self.at_once, 100, run.cap - run.pivots)), d + 2))
                # Only ties bring pivots of rounding error, and a fresh table has the fewest.
                tied = tied or int(np.count_nonzero(self.slacks <= 0)) > rank
                trusted = int(run.pivots == before) if tied else len(trail)
                outcome, made, stalled, self.column = climb(
                    self.table,
                    self.tight,
                    self.sizes,
                    rule,
                    run.rng,
                    trail,
                    stalled,
                    trusted,
                    enough,
                )
                run.pivots, run.room = run.pivots + made, run.room - made * (d + 2)
                if run.room >= 0:
                    run.trail.append(trail[:made])
                if not len(trail):
                    return UNFINISHED if (self.table[-1, :-1] > 0).any() else OPTIMAL
            if run.pivots == before:
                return outcome
            run.budget.report(f"{run.pivots:,} pivots")

    def reach_vertex(
        self, start: Indices | None, rule: int, run: Pivoting
    ) -> "tuple[int, Dictionary]":
        """The first phase: stand on a feasible vertex, at `start` if that is one.

        The constraints that fail are loosened by a new variable t, which the same rule then brings
        down to 0. Gives `OPTIMAL` if it did, and the dictionary that the phase ended on.
        """
        (m, d), everything = self.A.shape, np.arange(len(self.A))
        self.stand_on(run.budget, everything[:0] if start is None else start, everything)
        if start is None:
            run.pivots += min(len(self.rows), run.cap - run.pivots)
        failing = self.slacks < 0
        if not failing.any():
            return OPTIMAL, self
        loosened = np.block(
            [[self.A, np.where(failing, -self.sizes, 0.0)[:, None]], [np.zeros(d), -1]]
        )
        first = Dictionary(loosened, np.append(self.original[:m, d], 0))
        first.stand_on(run.budget, np.append(self.rows, np.argmin(self.slacks / self.sizes)))
        rounding = _ROUNDING * first.vertex[-1]
        outcome = first.climb(loosened[-1], rule, run, enough=-rounding)
        if outcome == OPTIMAL and first.vertex[-1] > rounding:
            return INFEASIBLE, first
        if outcome == OPTIMAL:
            self.stand_on(run.budget, first.rows[first.rows < m])
        return BROKEN if outcome == UNBOUNDED else outcome, first
