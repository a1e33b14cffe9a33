"""The perceptron: the one-line solver of linear inequalities."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np

from separability._account import Perturbed, Stop
from separability._budget import Budget, require_memory
from separability._data.system import System
from separability._errors import require_choice, require_flags, require_integer, require_number
from separability._numeric.arrays import Floats, densified
from separability._solve.protocol import Proposal
from separability.methods._compiled.rows import PackedRows, pack_block, pack_system, signed_block
from separability.methods._compiled.state import Gram, Rule, State
from separability.methods._compiled.stepping import (
    DEFAULT_PASSES,
    UNLIMITED,
    Run,
    errors_and_margin,
    require_cap,
    run_in_chunks,
)


@dataclass(frozen=True, kw_only=True)
class Perceptron:
    """Whenever aᵢ·w <= 0, set w ← w + η aᵢ. Stop after an epoch with no update.

    From zero, at a fixed rate, it makes at most (R/ρ)² updates (Novikoff), where R is the largest
    row norm and ρ the best margin of a unit w. It can never show that there is no plane.

    Parameters
    ----------
    order : "cyclic", "shuffled", "random" or "worst"
        Visit the rows in turn, or in a new random order each epoch. Or take any misclassified row
        at random, or the lowest aᵢ·w. Those two need every score, so each update is an epoch.
    learning_rate, decay : float
        In epoch k, counted from 0, η = learning_rate / (1 + decay k).
    start : "zero" or "random"
        A random start is uniform on the unit sphere.
    normalize : bool
        Put the rows on the unit sphere first.
    average : bool
        Answer with the mean of w over all visits. If w separates and the mean does not, with w.
    sigma : float
        Add N(0, sigma²) to every entry, after normalising, and solve that copy. The outcome is in
        `Result.perturbed`; the verdict is still about the caller's data.
    max_errors : int
        Stop at the end of an epoch whose plane fails at most this many rows.
    max_epochs, max_updates : int
        With neither, the run ends after a fixed amount of arithmetic.
    trace : bool
        Fill `Result.trace`.
    """

    order: str = "cyclic"
    learning_rate: float = 1.0
    decay: float = 0.0
    start: str = "zero"
    normalize: bool = True
    average: bool = False
    sigma: float = 0.0
    max_errors: int = 0
    max_epochs: int | None = None
    max_updates: int | None = None
    trace: bool = False

    name: ClassVar[str] = "perceptron"
    unit: ClassVar[str] = "updates"
    refutes: ClassVar[bool] = False

    def __post_init__(self) -> None:
        require_choice("order", self.order, ("cyclic", "shuffled", "random", "worst"))
        require_choice("start", self.start, ("zero", "random"))
        require_number("learning_rate", self.learning_rate)
        require_number("decay", self.decay, allow_zero=True)
        require_number("sigma", self.sigma, allow_zero=True)
        require_integer("max_errors", self.max_errors)
        require_cap("max_epochs", self.max_epochs)
        require_cap("max_updates", self.max_updates)
        require_flags(normalize=self.normalize, average=self.average, trace=self.trace)

    def propose(
        self, system: System, budget: Budget, rng: np.random.Generator
    ) -> Iterator[Proposal]:
        from separability.methods._compiled.kernels import first_tie

        rows = self._noisy_rows(system, rng) if self.sigma else pack_system(system, self.normalize)
        max_epochs, max_updates = caps(self.max_epochs, self.max_updates)
        run = self._start(rows, max_epochs, rng)
        (last,) = run_in_chunks(run, budget, self.trace, max_updates, self.unit)
        solved = last.claim == "separable"
        if solved and self.average and first_tie(rows, last.plane) >= 0:
            last = replace(last, claim="separable, though not by the mean", plane=run.state.w)
        if self.sigma:
            margin = errors_and_margin(rows, np.asarray(last.plane))[1] if solved else None
            last = replace(
                last,
                claim="the noisy copy is separable" if solved else last.claim,
                perturbed=Perturbed(float(self.sigma), solved, margin),
            )
        yield last

    def _noisy_rows(self, system: System, rng: np.random.Generator) -> PackedRows:
        count, width = system.shape
        require_memory(24 * count * width, f"noise on {count:,} rows by {width:,} columns")
        noisy = rng.normal(scale=float(self.sigma), size=system.shape)
        with np.errstate(over="ignore"):
            noisy += densified(signed_block(system, self.normalize))
        return pack_block(noisy)

    def _start(self, rows: PackedRows, max_epochs: int, rng: np.random.Generator) -> Run:
        from separability.methods._compiled.perceptron_loops import perceptron, scoring_perceptron

        state, lag, mean = State.zero(rows), np.zeros(rows.width), np.zeros(rows.width)
        if self.start == "random":
            direction = rng.normal(size=rows.width)
            state.w[:] = direction / np.linalg.norm(direction)
        rule = Rule(
            shuffled=self.order in ("shuffled", "random"),
            rate=float(self.learning_rate),
            decay=float(self.decay),
            average=bool(self.average),
            max_epochs=max_epochs,
            max_errors=min(int(self.max_errors), UNLIMITED),
        )
        shared = rows, state, rule, lag, mean
        if self.order in ("random", "worst"):
            advance = partial(scoring_perceptron, *shared, Gram.empty(rows), rng)
        else:
            advance = partial(perceptron, *shared, np.arange(len(rows.factors)), rng)

        @np.errstate(all="ignore")
        def plane() -> Floats:
            return state.w - lag / max(1, state.now["visits"])

        claim = f"a plane fails no more than max_errors={self.max_errors:,} rows"
        return Run(rows, state, advance, plane, stopped=(claim, Stop.STOPPING_RULE))


def caps(max_epochs: int | None, max_updates: int | None) -> tuple[int, int | None]:
    """The caps for `Rule` and for `run_in_chunks`. Setting either one lifts the default."""
    if max_epochs is None and max_updates is None:
        return DEFAULT_PASSES, None
    return (
        UNLIMITED if max_epochs is None else min(int(max_epochs), UNLIMITED),
        UNLIMITED if max_updates is None else max_updates,
    )
