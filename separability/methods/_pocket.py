"""Gallant's pocket algorithm: a perceptron that remembers its best plane."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from separability._account import Stop
from separability._budget import Budget
from separability._data.system import System
from separability._errors import require_choice, require_flags, require_integer
from separability._solve.protocol import Proposal
from separability.methods._compiled.rows import pack_system
from separability.methods._compiled.state import SOLVED, Rule, State
from separability.methods._compiled.stepping import (
    UNLIMITED,
    Run,
    errors_and_margin,
    require_cap,
    run_in_chunks,
)
from separability.methods._perceptron import caps


@dataclass(frozen=True, kw_only=True)
class Pocket:
    """Run the perceptron. At a mistake, first pocket w if its run of right answers is a record.

    On data that is not separable, `Result.best` is the pocket (Gallant 1990).

    Parameters
    ----------
    ratchet : bool
        Pocket w only if it also fails fewer of all the rows, so the pocket never gets worse.
    patience : int
        Stop after this many epochs in a row that leave the pocket unchanged. Without it the run
        goes on to a separating plane or to its cap.
    order : "shuffled" or "cyclic"
        On rows sorted by class, a cyclic order rewards the plane that predicts one class.
    normalize, max_epochs, max_updates, trace
        As for `Perceptron`. The trace follows the pocket.
    """

    ratchet: bool = True
    patience: int | None = None
    order: str = "shuffled"
    normalize: bool = True
    max_epochs: int | None = None
    max_updates: int | None = None
    trace: bool = False

    name: ClassVar[str] = "pocket"
    unit: ClassVar[str] = "updates"
    refutes: ClassVar[bool] = False

    def __post_init__(self) -> None:
        require_choice("order", self.order, ("shuffled", "cyclic"))
        if self.patience is not None:
            require_integer("patience", self.patience, least=1)
        require_cap("max_epochs", self.max_epochs)
        require_cap("max_updates", self.max_updates)
        require_flags(ratchet=self.ratchet, normalize=self.normalize, trace=self.trace)

    def propose(
        self, system: System, budget: Budget, rng: np.random.Generator
    ) -> Iterator[Proposal]:
        from separability.methods._compiled.perceptron_loops import perceptron

        rows = pack_system(system, self.normalize)
        state, order, unused = State.zero(rows), np.arange(system.shape[0]), np.zeros(0)
        max_epochs, max_updates = caps(self.max_epochs, self.max_updates)
        rule = Rule(
            shuffled=self.order == "shuffled",
            rate=1.0,
            decay=0.0,
            average=False,
            max_epochs=max_epochs,
            max_errors=0,
            pocket=True,
            ratchet=bool(self.ratchet),
            patience=min(int(self.patience or 0), UNLIMITED),
        )

        def advance(steps: int, work: int) -> int:
            status = perceptron(rows, state, rule, unused, unused, order, rng, steps, work)
            if status == SOLVED:
                state.best[:] = state.w
            if not self.ratchet:
                state.now["errors"] = errors_and_margin(rows, state.best)[0]
            return status

        stopped = "the pocket stopped changing", Stop.STOPPING_RULE
        run = Run(rows, state, advance, lambda: state.best, stopped=stopped)
        return run_in_chunks(run, budget, self.trace, max_updates, self.unit)
