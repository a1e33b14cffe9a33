"""Which rows are in the way? The smallest set whose removal makes the data separable."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

import numpy as np

from separability._analysis.fewest_errors.hitting_sets import Packing, Rows
from separability._analysis.fewest_errors.search import ErrorSearch
from separability._budget import Budget
from separability._core.api import Progress, status_line
from separability._core.summary import boundary_text, cited, class_names, equation_text, size_text
from separability._core.verification import is_well_formed, system_for
from separability._errors import require_integer
from separability._problem.arrays import Indices
from separability._problem.question import Question, pose
from separability._problem.system import System
from separability._proof.hyperplane import Hyperplane, inspect_plane
from separability._proof.witness import prove_witness
from separability._text import counted, listing


@dataclass(frozen=True, eq=False, repr=False)
class FewestErrors:
    """Rows to drop, and bounds on how few would do. Print it for an explanation.

    Attributes
    ----------
    rows : Positions of the rows that `hyperplane` fails. It is proved to separate all the others.
    upper : How many those are.
    lower : No plane fails fewer rows. Above `proved_lower`, this rests on HiGHS having solved an
        integer program rightly; the program's constraints are proved witnesses.
    proved_lower : The part of `lower` that rests on no solver, and that `verify` checks.
    witnesses, shares : Its certificate: the rows of some witnesses, and a whole number for each.
        The bound is the total of the shares over the most that any one row carries, rounded up.
    optimal : Whether `lower` equals `upper`. Another set of the same size may do as well.
    separable : True if no row need go, False once a witness is proved, otherwise None.
    """

    rows: Indices
    lower: int
    proved_lower: int
    hyperplane: Hyperplane
    witnesses: tuple[Rows, ...]
    shares: tuple[int, ...]
    seconds: float = 0.0
    question: Question = field(default=Question((0, 0)))

    @property
    def upper(self) -> int:
        return len(self.rows)

    @property
    def optimal(self) -> bool:
        return self.lower == self.upper

    @property
    def separable(self) -> bool | None:
        return True if not self.upper else False if self.proved_lower else None

    def __repr__(self) -> str:
        return self.summary()

    def summary(self, lines: Any = None) -> str:
        """The explanation. With `lines`, a file's line number for each row, it cites those."""
        return "\n".join(self._explanation(lines))

    def _explanation(self, lines: Any) -> Iterator[str]:
        asked = self.question
        positive, negative = class_names(asked)
        split = f"a {boundary_text(asked)} splits {positive} from {negative} ({size_text(asked)})"
        noun, rows = cited(self.rows, lines)
        if not rows:
            yield f"Fewest errors: 0 (proved). With no {noun} dropped, {split}."
        else:
            count = f"{self.upper:,}" if self.optimal else f"{self.lower:,} to {self.upper:,}"
            yield f"Fewest errors: {count}. Without {counted(len(rows), noun)}, {split}."
            yield f"  Drop: {listing(rows, 12)}."
        equation = equation_text(self.hyperplane, asked.coefficient_names())
        yield f"  {'Among the rest, class' if rows else 'Class'} {positive} has {equation} > 0"
        if self.proved_lower:
            yield f"  Every plane fails at least {counted(self.proved_lower, noun)} (proved)."
        if self.lower > self.proved_lower:
            yield f"  The bound of {self.lower:,} rests on HiGHS's answer to an integer program."
        if not self.optimal:
            yield "  Time ran out before the bounds met. Allow more with time_limit."

    def verify(self, X: Any, y: Any) -> bool:
        """Check again, from the data alone, that the plane fails just `rows`, and `proved_lower`.

        What `lower` adds to `proved_lower` has no certificate, and is not checked.
        """
        system = system_for(self.question, X, y)
        return (
            system is not None
            and self.proved_lower <= self.lower <= self.upper
            and self._plane_holds(system)
            and self._packing_holds(system)
        )

    def _plane_holds(self, system: System) -> bool:
        if not is_well_formed(self.hyperplane, system):
            return False
        failing = inspect_plane(system, self.hyperplane, Budget(), enough=self.upper + 1).failing
        return np.array_equal(np.sort(failing), self.rows)

    def _packing_holds(self, system: System) -> bool:
        return (
            len(self.witnesses) == len(self.shares)
            and all(share > 0 for share in self.shares)
            and all(
                rows
                and 0 <= min(rows) <= max(rows) < system.shape[0]
                and prove_witness(system, np.array(rows), Budget()) is not None
                for rows in self.witnesses
            )
            and Packing(self.witnesses, self.shares).bound >= self.proved_lower
        )


def fewest_errors(
    X: Any,
    y: Any,
    *,
    time_limit: float | None = 10.0,
    intercept: bool = True,
    positive: Any = None,
    decimal: bool = False,
    seed: int = 0,
    progress: Progress = False,
) -> FewestErrors:
    """Find the fewest rows to drop so that a plane separates the rest: the least training error.

    The problem is NP-hard, so this works to a time limit. It always returns a set of rows, a plane
    proved for the others, and a lower bound. A row on the plane counts as an error.

    Parameters
    ----------
    X, y, intercept, positive, decimal, seed, progress
        As for `check`.
    time_limit : seconds
        The search ends sooner if the bounds meet. With None it goes on until they do.
    """
    require_integer("seed", seed)
    started = perf_counter()
    with status_line(progress) as report:
        budget = Budget(time_limit, report)
        system, question = pose(X, y, intercept=intercept, positive=positive, decimal=decimal)
        search = ErrorSearch(system, budget, seed)
        search.run()
    search.failing.flags.writeable = False
    return FewestErrors(
        search.failing,
        search.lower,
        search.proved_lower,
        search.plane,
        *search.packing,
        seconds=perf_counter() - started,
        question=question,
    )
