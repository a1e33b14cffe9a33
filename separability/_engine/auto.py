"""The default method: a working set, Newton steps on it, and exact arithmetic as a last resort."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from separability._budget import Budget, OutOfTime
from separability._engine.exact import decide_exactly
from separability._engine.newton import Iterate, descend
from separability._engine.protocol import Proposal, Stop
from separability._engine.scaling import rescale
from separability._engine.support import irreducible_support
from separability._problem.arrays import Floats, Indices, used_columns
from separability._problem.system import System


@dataclass(frozen=True)
class Auto:
    """Always decides, given time.

    At most d + 2 rows settle the answer. So solve a sample, find the rows that its plane fails in
    one pass over the data, add the worst of them, and repeat. A witness in the sample ends the
    search at once. Only the working set is ever copied.
    """

    name: ClassVar[str] = "auto"
    unit: ClassVar[str] = "Newton steps"

    def propose(
        self, system: System, budget: Budget, rng: np.random.Generator
    ) -> Iterator[Proposal]:
        search = _Search(system, budget, rng)
        try:
            yield from search.in_floating_point()
            yield from decide_exactly(system, search.rows, search.steps, budget)
        except OutOfTime:
            yield Proposal(search.steps, "out of time", Stop.TIME_LIMIT, plane=search.best)


class _Search:
    def __init__(self, system: System, budget: Budget, rng: np.random.Generator) -> None:
        self.system, self.budget = system, budget
        count, width = system.shape
        self.batch = 3 * width // 2 + 200
        self.rows = _sample(system, self.batch, rng)
        self.steps = 0
        self.best: Floats | None = None
        self.fewest_errors = count + 1

    def in_floating_point(self) -> Iterator[Proposal]:
        """Ends, unless a proposal is proved first, when floating point can do no more."""
        system = self.system
        w, factor = np.zeros(system.shape[1]), 1.0
        found = Iterate(w)
        while True:
            A = system.take(self.rows)
            scaling = rescale(A, system.intercept)
            columns = used_columns(A)
            if len(columns) < A.shape[1]:
                A = A[:, columns] if not isinstance(A, np.ndarray) else A.take(columns, axis=1)
            v = np.nan_to_num(scaling.scaled_plane(w, factor)[columns], posinf=0, neginf=0)
            found = descend(A, found.resumed(v), self.budget)
            self.steps = found.steps
            v = np.zeros(system.shape[1])
            v[columns] = found.w
            w, factor = scaling.original_plane(v)
            if found.residual is not None:
                self.best = w if self.best is None else self.best
                support = irreducible_support(A, found.residual, self.budget)
                yield Proposal(self.steps, "not separable", rows=self.rows[support])
                return
            if len(self.rows) < system.shape[0] and np.isfinite(w).all():
                enough = 2 * self.batch  # a poor plane shows these in a small part of the data
                hinge = factor * float(scaling.norms.mean())
                scan = system.scan(w, self.budget, self.batch, below=hinge, enough=enough)
                self.budget.report(f"{len(self.rows):,} rows solved, {scan.errors:,} more failed")
                if min(scan.errors, enough) <= self.fewest_errors:
                    self.best, self.fewest_errors = w, min(scan.errors, enough)
                if scan.errors and scan.rows[0] not in self.rows:
                    self.rows = np.union1d(self.rows, scan.rows)
                    continue
            yield Proposal(self.steps, "separable", plane=w)
            return


def _sample(system: System, size: int, rng: np.random.Generator) -> Indices:
    count = system.shape[0]
    if count <= 2 * size:
        return np.arange(count)
    one_of_each_class = [system.signs.argmin(), system.signs.argmax()]
    return np.union1d(rng.choice(count, size, replace=False, shuffle=False), one_of_each_class)
