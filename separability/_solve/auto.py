"""The default method: a search in floating point, and exact arithmetic as a last resort."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from separability._account import Stop
from separability._budget import Budget, OutOfMemory, OutOfTime
from separability._data.system import System
from separability._numeric.arrays import Floats
from separability._solve.direct import first_try
from separability._solve.exact import decide_exactly
from separability._solve.protocol import Proposal
from separability._solve.search import Search

_LONG_IN_RATIONALS = 200  # rows and columns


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
        rng: np.random.Generator,
        start: Floats | None = None,
        rounding_suffices: bool = False,
    ) -> Iterator[Proposal]:
        """`start` is a w to begin from; `rounding_suffices` asks for near witnesses too."""
        if not budget.expired and (proposal := first_try(system)):
            yield proposal
        search = Search(system, budget, rng, start, rounding_suffices)
        try:
            yield from search.in_floating_point()
            rows = search.rows if search.core is None else search.core
            if min(len(search.rows), system.shape[1]) > _LONG_IN_RATIONALS:
                yield Proposal(search.steps, "floating point cannot decide", long_search=True)
            try:
                yield from decide_exactly(system, rows, search.steps, budget)
            except (OutOfMemory, MemoryError) as error:
                claim = str(error) or "exact arithmetic ran out of memory"
                yield Proposal(search.steps, claim, Stop.MEMORY_LIMIT, plane=search.best)
        except OutOfTime:
            yield Proposal(search.steps, "out of time", Stop.TIME_LIMIT, plane=search.best)
