"""Run a compiled loop in chunks, with what all such methods share: caps, traces and witnesses."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from scipy import linalg

from separability._account import Stop, Trace
from separability._budget import Budget, OutOfTime
from separability._data.system import System
from separability._errors import require_flags, require_integer
from separability._numeric.arrays import Block, Floats, Indices, densified, used_columns
from separability._numeric.support import NEGLIGIBLE, cancelling_weights, irreducible_support
from separability._solve.protocol import Proposal
from separability.methods._compiled.rows import PackedRows, signed_block
from separability.methods._compiled.state import BROKE, CAPPED, PAUSED, SOLVED, STOPPED, State

UNLIMITED = 2**62
DEFAULT_PASSES = 4_000_000  # with no cap set, a run ends after this many epochs or iterations,
_DEFAULT_WORK = 2 * 10**10  # or this many multiplications,
_LEAST_PASSES = 50  # if those pay for this many passes over the rows

THINNEST_BITS = 64  # methods that bound the margin as they go give up below 2**-THINNEST_BITS
NO_ROOM = "no plane has a margin that floating point could show", Stop.STOPPING_RULE

_CHUNK = 10**8  # multiplications between looks at the clock and at Ctrl-C
_WORK_PER_SECOND, _OVERRUN = 10**10, 0.3  # of BLAS on a slow core; seconds
_MOST_SAMPLES, _TRACE_ENTRIES = 1024, 2**22


@dataclass(frozen=True, eq=False)
class Run:
    """A method under way."""

    rows: PackedRows
    state: State
    advance: Callable[[int, int], int]  # until so many steps, or so much work
    plane: Callable[[], Floats]  # its answer so far
    witness: Callable[[Budget], Indices | None] | None = None
    stopped: tuple[str, Stop] = ("not separable", Stop.UNPROVED)  # what its own rule means


@dataclass(frozen=True, kw_only=True)
class Capped:
    """The settings of every method that counts iterations."""

    max_iterations: int | None = None  # None ends the run after a fixed amount of arithmetic
    trace: bool = False

    unit: ClassVar[str] = "iterations"

    def __post_init__(self) -> None:
        require_cap("max_iterations", self.max_iterations)
        require_flags(trace=self.trace)


def require_cap(name: str, value: int | None) -> None:
    if value is not None:
        require_integer(name, value)


def fits(work: float, budget: Budget) -> bool:
    """Whether a step of so many multiplications, which cannot be interrupted, may begin."""
    return work < (budget.remaining + _OVERRUN) * _WORK_PER_SECOND


def run_in_chunks(
    run: Run, budget: Budget, trace: bool, max_steps: int | None, unit: str = "iterations"
) -> Iterator[Proposal]:
    """Yield witnesses now and then, and at the end a plane. None stands for the default cap.

    A method whose unit is "updates" has epochs too, and caps those itself.
    """
    rows, now = run.rows, run.state.now
    one_pass = len(rows.factors) * rows.cost
    steps, work = min(int(max_steps or 0), UNLIMITED), UNLIMITED
    if max_steps is None:
        steps = UNLIMITED if unit == "updates" else DEFAULT_PASSES
        work = max(_DEFAULT_WORK, _LEAST_PASSES * one_pass)
    tracer = _Tracer(run) if trace else None
    # Looking for a witness costs about this much, so it takes a bounded share of the time.
    offer_cost = 10**7 + 50 * min(len(rows.factors), rows.width) ** 3 + 50 * one_pass
    next_offer = offer_cost if run.witness else UNLIMITED

    def proposal(claim: str, stop: Stop, plane: Floats | None = None) -> Proposal:
        samples = tracer.trace() if tracer else None
        epochs = int(now["epochs"]) if unit == "updates" else None
        return Proposal(int(now["steps"]), claim, stop, plane, epochs=epochs, trace=samples)

    def witnesses() -> Iterator[Proposal]:
        support = run.witness(budget) if run.witness and fits(3 * offer_cost, budget) else None
        if support is not None:
            yield replace(proposal("not separable", Stop.UNPROVED), rows=support)

    try:
        status = PAUSED
        while status == PAUSED:
            budget.check()
            status = run.advance(
                min(steps, tracer.due) if tracer else steps,
                min(work, next_offer, int(now["work"]) + _CHUNK),
            )
            if status == PAUSED and not np.isfinite(run.state.w).all():
                status = BROKE
            if status == PAUSED and (now["steps"] >= steps or now["work"] >= work):
                status = CAPPED
            if tracer and status != BROKE and (status != PAUSED or now["steps"] >= tracer.due):
                tracer.sample()
            if status == PAUSED and now["work"] >= next_offer:
                next_offer *= 3
                yield from witnesses()
            budget.report(f"{now['steps']:,} {unit}; the best plane fails {now['errors']:,} rows")
        if status == SOLVED:
            yield proposal("separable", Stop.UNPROVED, run.plane())
            return
        if offer_cost < 5 * max(_DEFAULT_WORK, int(now["work"])):
            yield from witnesses()
        claim, stop = {
            CAPPED: (f"no separating plane after {now['steps']:,} {unit}", Stop.ITERATION_LIMIT),
            STOPPED: run.stopped,
            BROKE: ("floating point ran out of range or digits", Stop.SOLVER_FAILED),
        }[status]
    except OutOfTime:
        claim, stop = "out of time", Stop.TIME_LIMIT
        if tracer:
            tracer.sample()
    _examine_plane(run)
    yield proposal(claim if now["errors"] else "separable", stop, run.state.best)


def _examine_plane(run: Run) -> Floats:
    from separability.methods._compiled.kernels import keep_if_better

    w = run.plane()
    if np.isfinite(w).all():
        keep_if_better(run.rows, run.state, w)
    return w


@np.errstate(all="ignore")
def errors_and_margin(rows: PackedRows, w: Floats) -> tuple[int, float]:
    """The rows that w fails, and the least signed distance of a row to its plane."""
    from separability.methods._compiled.kernels import score_all

    scores, length = np.empty(len(rows.factors)), linalg.blas.dnrm2(w)
    score_all(rows, w, scores)
    return int(np.count_nonzero(~(scores > 0))), float(scores.min() / length) if length else 0.0


class _Tracer:
    """Samples each of the first 200 steps, then about one in every 1 % more; and the last."""

    def __init__(self, run: Run) -> None:
        self.run, self.density, self.due = run, 100, 0
        self.room = min(_MOST_SAMPLES, max(8, _TRACE_ENTRIES // run.rows.width))
        self.samples: list[tuple[int, int, float, Floats, int]] = []
        self.sample()

    def sample(self) -> None:
        steps, w = int(self.run.state.now["steps"]), _examine_plane(self.run).copy()
        if self.samples and self.samples[-1][0] == steps:
            self.samples.pop()
        if len(self.samples) == self.room:
            self.samples, self.density = self.samples[::2], max(1, self.density // 2)
        self.samples.append(
            (steps, *errors_and_margin(self.run.rows, w), w, int(self.run.state.now["row"]))
        )
        self.due = steps + max(1, steps // self.density)

    def trace(self) -> Trace:
        steps, errors, margins, planes, rows = map(np.array, zip(*self.samples, strict=True))
        return Trace(steps, errors, margins, planes, rows if rows.max() >= 0 else None)


def witness_from(system: System, weights: Floats) -> Callable[[Budget], Indices | None]:
    """`Run.witness` for weights on the unit rows, which the loop updates in place."""
    return lambda budget: likely_witness(signed_block(system), weights, budget)


def likely_witness(A: Block, weights: Floats, budget: Budget) -> Indices | None:
    """Reduce weights on unit rows to a simplex, and give its rows if it seems to hold 0.

    The test is in floating point. It only spares the prover exact work on hopeless offers.
    """
    if not (np.isfinite(weights).all() and weights.any()):
        return None
    support = irreducible_support(A, weights, budget)
    block = A[support]
    shares = cancelling_weights(densified(block[:, used_columns(block)]))
    return support if shares is not None and shares.min() > -NEGLIGIBLE else None
