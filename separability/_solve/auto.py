"""The default method: a search in floating point, and exact arithmetic as a last resort."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from separability._account import Stop
from separability._budget import Budget, OutOfTime
from separability._data.system import System
from separability._numeric.arrays import Floats
from separability._solve.direct import first_try
from separability._solve.exact import exact_arithmetic
from separability._solve.hinge import SquaredHinge, equal_rows, least_squares, local_conflicts
from separability._solve.interior import InteriorPoint
from separability._solve.protocol import Proposal
from separability._solve.search import Search, Stage


def stages() -> dict[str, Stage]:
    """Cheapest first. Each gets its turn if those before it settled nothing."""
    return {
        "least squares": least_squares,
        "equal rows": equal_rows,
        "local conflicts": local_conflicts,
        "squared hinge": SquaredHinge(),
        "interior point": InteriorPoint(),
        "exact arithmetic": exact_arithmetic,
    }


@dataclass(frozen=True)
class Auto:
    """Always decides, given time and memory.

    At most d + 2 rows settle the answer. So solve a sample, find the rows that its plane fails in
    one pass over the data, add the worst of them, and repeat. A witness in the sample ends the
    search at once. Only this working set is ever copied.
    """

    name: ClassVar[str] = "auto"
    unit: ClassVar[str] = "Newton steps"
    refutes: ClassVar[bool] = True

    def propose(
        self,
        system: System,
        budget: Budget,
        rng: np.random.Generator | int,
        start: Floats | None = None,
    ) -> Iterator[Proposal]:
        """`start` is a w to begin from. `rng` may be a seed, which a tiny problem never needs."""
        if not budget.expired and (proposal := first_try(system)):
            yield proposal
        search = Search(system, budget, np.random.default_rng(rng), start)
        try:
            yield from search.run(list(stages().values()))
        except OutOfTime:
            yield Proposal(search.steps, "out of time", Stop.TIME_LIMIT, plane=search.best)
