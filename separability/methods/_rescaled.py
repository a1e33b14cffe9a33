"""Von Neumann's algorithm with rescaling, after Dadush, Végh and Zambelli."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.linalg import blas, lapack

from separability._budget import Budget, OutOfTime, require_memory
from separability._data.system import System
from separability._numeric.arrays import (
    UNIT_ROUNDOFF,
    Block,
    Floats,
    Indices,
    densified,
    matvec,
    row_norms,
)
from separability._solve.protocol import Proposal
from separability.methods._compiled.rows import pack_block, signed_block
from separability.methods._compiled.state import BROKE, PAUSED, SOLVED, STOPPED, Gram, State
from separability.methods._compiled.stepping import (
    NO_ROOM,
    THINNEST_BITS,
    Capped,
    Run,
    fits,
    likely_witness,
    run_in_chunks,
)
from separability.methods._von_neumann import AT_ZERO

_STRETCH = 10.0
_LEAST_STEPS = 10  # between rescalings, for each dimension
_PHASE_OVERHEAD = 500_000  # what the Python around a rescaling costs, in multiplications


@dataclass(frozen=True, kw_only=True)
class Rescaled(Capped):
    """Run von Neumann's algorithm until ‖Aᵀp‖ <= ε = 1/(11 d), then change the metric, and repeat.

    With M = I + 10 Σ pᵢ aᵢaᵢᵀ, the rows become M^(−½) aᵢ, at norm 1 again. A solution w has
    Σ pᵢ (aᵢ·w)² <= ε ‖w‖², so its squared length grows by at most 1 + 10 ε, while det M >= 11. The
    solutions' share of the unit ball therefore doubles: there are at most d log₂(1 + 1/ρ)
    rescalings, with 10 d to 121 d² steps between two. It gives up where that leaves only ρ < 2⁻⁶⁴.
    An iteration is a step or a rescaling. The weights are offered as a witness. The rescaled rows
    are dense.
    """

    name: ClassVar[str] = "rescaled"
    refutes: ClassVar[bool] = True

    def propose(
        self, system: System, budget: Budget, rng: np.random.Generator
    ) -> Iterator[Proposal]:
        phases = _Phases(system, budget)
        run = Run(phases.rows, phases.state, phases.advance, phases.plane, phases.witness, NO_ROOM)
        return run_in_chunks(run, budget, self.trace, self.max_iterations)


class _Phases:
    """Von Neumann's algorithm on B, the rows of A T at norm 1. Its v is the plane T v of A."""

    def __init__(self, system: System, budget: Budget) -> None:
        count, width = system.shape
        self.budget = budget
        self.A: Block = signed_block(system)
        self.rows = pack_block(self.A, error=system.points.relative_error + UNIT_ROUNDOFF)
        self.state, self.gram = State.zero(self.rows), Gram.empty(self.rows)
        # One clock for both, but the best plane is kept only in A's own coordinates.
        self.inner = State.zero(self.rows)._replace(clock=self.state.clock)
        self.T: Floats | None = None
        self.p, self.lengths = np.full(count, 1 / count), np.ones(count)
        self.near, self.rescalings_left = 1 / (11 * width), THINNEST_BITS * width
        self._begin(self.A)

    def plane(self) -> Floats:
        return self.inner.w.copy() if self.T is None else matvec(self.T, self.inner.w)

    def witness(self, budget: Budget) -> Indices | None:
        # A witness of a few rows shows among A's rows, where the others' weights fade away.
        found = likely_witness(self.B, self.p, budget)
        return likely_witness(self.A, self.p / self.lengths, budget) if found is None else found

    def advance(self, steps: int, work: int) -> int:
        from separability.methods._compiled.iterative_loops import von_neumann
        from separability.methods._compiled.kernels import first_tie, keep_if_better

        now = self.state.now
        while True:
            errors, early = now["errors"], now["steps"] < self.earliest
            near, until = (AT_ZERO, min(steps, self.earliest)) if early else (self.near, steps)
            status = von_neumann(
                self.packed, self.inner, self.p, self.gram, near, True, until, work
            )
            now["errors"] = errors
            if status == PAUSED:
                if early and now["steps"] < steps and now["work"] < work:
                    continue
                return PAUSED
            w = self.plane()
            if status == SOLVED and first_tie(self.rows, w) < 0:
                return SOLVED
            keep_if_better(self.rows, self.state, w)
            if not self.rescalings_left:
                return STOPPED
            if status == SOLVED or not self._rescale():
                return BROKE
            now["steps"] += 1
            self.rescalings_left -= 1

    def _begin(self, B: Block) -> None:
        from separability.methods._compiled.kernels import combine, score_all

        self.B, self.packed = B, pack_block(B)
        # If there is no plane, rescaling alone would leave the weights short of a witness.
        self.earliest = int(self.state.now["steps"]) + _LEAST_STEPS * B.shape[1]
        self.gram.slots[:] = -1
        self.state.now["cached"] = 0
        combine(self.packed, self.p, self.inner.w)
        score_all(self.packed, self.inner.w, self.inner.scores)

    def _rescale(self) -> bool:
        """False if a row has lost all its digits."""
        count, width = self.A.shape
        if not fits(4 * width * width * (count + width), self.budget):
            raise OutOfTime
        if self.T is None:
            size = 8 * width * (4 * count + 3 * width)
            require_memory(size, f"rescaling {count:,} rows by {width:,} columns")
            self.A = self.B = np.ascontiguousarray(densified(self.A))
            self.T = np.eye(width, order="F")
        weighted = self.B * np.sqrt(self.p)[:, None]
        M = blas.dsyrk(_STRETCH, weighted.T, 1.0, np.eye(width, order="F"), overwrite_c=True)
        T = blas.dtrsm(1.0, lapack.dpotrf(M, overwrite_a=True)[0], self.T, side=1)
        T /= np.abs(T).max()
        B = blas.dgemm(1.0, T, self.A.T, trans_a=1).T
        lengths = row_norms(B)
        if not (lengths > 1e-140 + UNIT_ROUNDOFF * matvec(np.abs(self.A), row_norms(T))).all():
            return False
        self.p *= lengths / self.lengths  # the same combination of A's rows
        self.p /= self.p.sum()
        self.T, self.lengths = T, lengths
        self._begin(B / lengths[:, None])
        self.state.now["work"] += _PHASE_OVERHEAD + width * width * (count + width)
        return True
