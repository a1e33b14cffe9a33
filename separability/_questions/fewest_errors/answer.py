"""What `fewest_errors` returns."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from separability._account import Stop
from separability._answer.about_data import AboutData
from separability._answer.prediction import Predicting
from separability._answer.sentences import (
    UNCHECKED,
    allow_more_time,
    boundary_text,
    cited,
    class_names,
    lines_of,
    size_text,
)
from separability._answer.storage import Record
from separability._answer.terms import equation_text
from separability._budget import Budget
from separability._data.question import Question
from separability._data.system import System
from separability._numeric.arrays import Indices
from separability._proof.claims import is_well_formed
from separability._proof.hyperplane import Hyperplane
from separability._proof.packing import Packing, WitnessRows, disjoint
from separability._proof.survival import frail_rows
from separability._proof.witness import prove_witness
from separability._text import counted, listing

_SHOWN = 3  # conflicts in a summary


@dataclass(frozen=True, eq=False, repr=False)
class FewestErrors(AboutData, Predicting):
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
    conflicts : The rows of witnesses that share no row, smallest first. Each holds an error of any
        plane. Equal rows with different labels are paired off first.
    optimal : Whether `lower` equals `upper`. Another set of the same size may do as well.
    separable : True if no row need go, False once a witness is proved, otherwise None.
    heaviest : The columns of the terms that are printed, if the plane has too many for all.
    stop, seconds : Why the search ended, and the time that it took.
    """

    FORMAT = "separability-fewest-errors"
    VERSION = 3
    ROWS = ("rows", "witnesses", "conflicts")

    rows: Indices
    lower: int
    proved_lower: int
    hyperplane: Hyperplane
    witnesses: tuple[WitnessRows, ...]
    shares: tuple[int, ...]
    seconds: float = 0.0
    question: Question = field(default=Question((0, 0)))
    conflicts: tuple[WitnessRows, ...] = field(default=(), metadata={"since": 1})
    heaviest: tuple[int, ...] = field(default=(), metadata={"since": 1})

    @property
    def upper(self) -> int:
        return len(self.rows)

    @property
    def optimal(self) -> bool:
        return self.lower == self.upper

    @property
    def separable(self) -> bool | None:
        return True if not self.upper else False if self.proved_lower else None

    @property
    def stop(self) -> Stop:
        if not self.optimal:
            return Stop.TIME_LIMIT
        return Stop.PROVED if self.proved_lower == self.upper else Stop.STOPPING_RULE

    def _outcome(self) -> bool | None:
        return self.optimal or None

    def to_dict(self, lines: Any = None) -> Record:
        """The whole result as plain data. With `lines`, as for `summary`, it cites those too."""
        record = super().to_dict() | {"upper": self.upper}
        if lines is not None:
            record["lines"] = lines_of(self.rows, lines)
            if self.conflicts:
                record["conflict_lines"] = [lines_of(np.array(c), lines) for c in self.conflicts]
        return record

    def summary(self, lines: Any = None) -> str:
        """The explanation. With `lines`, a file's line number for each row, it cites those."""
        return "\n".join(self._explanation(lines))

    def _explanation(self, lines: Any) -> Iterator[str]:
        asked = self.question
        if not asked.labelled:
            yield f"Undecided (time limit): the data was not read. {allow_more_time()}"
            return
        positive, negative = class_names(asked)
        split = f"a {boundary_text(asked)} splits {positive} from {negative} ({size_text(asked)})"
        noun, rows = cited(self.rows, lines)
        if not rows:
            yield f"Fewest errors: 0 (proved). With no {noun} dropped, {split}."
        else:
            count = f"{self.upper:,}" if self.optimal else f"{self.lower:,} to {self.upper:,}"
            yield f"Fewest errors: {count}. Without {counted(len(rows), noun)}, {split}."
            yield f"  Drop: {listing(rows, 12)}."
        equation = equation_text(self.hyperplane, asked.coefficient_names(), self.heaviest)
        yield f"  {'Among the rest, class' if rows else 'Class'} {positive} has {equation} > 0"
        if self.proved_lower:
            yield f"  Every plane fails at least {counted(self.proved_lower, noun)} (proved)."
        if self.conflicts:
            few = (listing(cited(np.array(c), lines)[1], 6) for c in self.conflicts[:_SHOWN])
            yield (
                f"  {counted(len(self.conflicts), 'conflict')} with no {noun} in common, "
                f"smallest first: ({'), ('.join(few)}){', ...' * (len(self.conflicts) > _SHOWN)}"
            )
        if self.lower > self.proved_lower:
            source = "HiGHS's answer to an integer program"
            yield f"  The bound of {self.lower:,} rests on {source} {UNCHECKED}."
        if not self.optimal:
            yield f"  Time ran out before the bounds met. {allow_more_time()}"

    def _claims_a_proof(self) -> bool:
        return self.question.labelled

    def _holds(self, system: System) -> bool:
        return (
            0 <= self.proved_lower <= self.lower <= self.upper
            and self._plane_holds(system)
            and self._packing_holds(system)
        )

    def _plane_holds(self, system: System) -> bool:
        if not is_well_formed(self.hyperplane, system):
            return False
        failing = frail_rows(system, self.hyperplane, Budget(), enough=self.upper + 1)
        return np.array_equal(np.sort(failing), self.rows)

    def _packing_holds(self, system: System) -> bool:
        return (
            len(self.witnesses) == len(self.shares)
            and all(share > 0 for share in self.shares)
            and all(
                rows
                and 0 <= min(rows) <= max(rows) < system.shape[0]
                and prove_witness(system, np.array(rows), Budget()) is not None
                for rows in {*self.witnesses, *self.conflicts}
            )
            and disjoint(self.conflicts).witnesses == self.conflicts
            and Packing(self.witnesses, self.shares).bound >= self.proved_lower
        )
