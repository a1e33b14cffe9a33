"""What `fewest_errors` returns."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from separability._account import Stop
from separability._answer import sentences
from separability._answer.about_data import AboutData
from separability._answer.prediction import Predicting
from separability._answer.rendering import Aside, Citing
from separability._answer.storage import Record
from separability._budget import Budget
from separability._data.moved import witness_deltas
from separability._data.question import Question
from separability._data.system import System
from separability._numeric.arrays import Floats, Indices
from separability._proof.claims import in_range, is_well_formed, plane_holds, witness_holds
from separability._proof.cones import MOST_MOVING, tree_holds
from separability._proof.hyperplane import Hyperplane
from separability._proof.packing import Packing, Shares, WitnessRows, cases_hold, disjoint
from separability._proof.survival import frail_rows
from separability._proof.witness import Witness, prove_witness
from separability._text import counted

_SHOWN = 3  # conflicts in a summary


@dataclass(frozen=True, eq=False, repr=False)
class FewestErrors(AboutData, Predicting):
    """Rows to drop, and bounds on how few would do. Print it for an explanation.

    Attributes
    ----------
    rows : Positions of the rows that `hyperplane` fails. It is proved to separate all the others.
    upper : How many those are.
    lower, proved_lower : No plane fails fewer rows. They differ only in answers of earlier
        releases, where `lower` could rest on a solver's word.
    optimal : Whether `lower` equals `upper`. Another set of the same size may do as well.
    conflicts : The rows of witnesses that share no row, smallest first. Each holds an error of any
        plane. Equal rows with different labels are paired off first.
    separable : True if no row need go, False if one must, otherwise None.
    witnesses, shares, cases, leaves, cones, deltas, roundings : The lower bound's certificate, in
        one of the three forms that the manual's page on certificates gives.
    heaviest : The columns of the terms that are printed, if the plane has too many for all.
    stop, seconds : Why the search ended, and the time that it took.
    """

    FORMAT = "separability-fewest-errors"
    VERSION = 3
    DERIVED = ("upper",)
    ROWS = ("rows", "witnesses", "conflicts", "cases", "cones", "roundings")
    CITES: ClassVar = {"lines": "rows"}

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
    cases: Indices | None = field(default=None, metadata={"since": 3})
    leaves: tuple[Shares, ...] = field(default=(), metadata={"since": 3})
    cones: Indices | None = field(default=None, metadata={"since": 3})
    deltas: Floats | None = field(default=None, metadata={"since": 3})
    roundings: tuple[Witness, ...] = field(default=(), metadata={"since": 3})
    ended: Stop | None = field(default=None, metadata={"since": 3})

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
    def up_to_rounding(self) -> bool:
        """Whether the lower bound counts rows that only rounding could put on the wrong side."""
        nearly = {tuple(witness.rows.tolist()) for witness in self.roundings}
        return self.deltas is not None or not nearly.isdisjoint(self.witnesses)

    @property
    def stop(self) -> Stop:
        if self.optimal:
            return Stop.PROVED if self.proved_lower == self.upper else Stop.STOPPING_RULE
        return Stop.TIME_LIMIT if self.ended is None or self.ended is Stop.PROVED else self.ended

    def _outcome(self) -> bool | None:
        return self.optimal or None

    def to_dict(self, lines: Any = None) -> Record:
        record = super().to_dict(lines)
        if lines is not None and self.conflicts:
            record["conflict_lines"] = [Citing(lines).numbers(rows) for rows in self.conflicts]
        return record

    def _say(self, cite: Citing) -> Iterator[str]:
        asked = self.question
        if not asked.labelled:
            yield f"Undecided (time limit): the data was not read. {sentences.allow_more_time()}"
            return
        count = f"{self.proved_lower:,} to " * (self.proved_lower < self.upper) + f"{self.upper:,}"
        count += ", up to rounding" * self.up_to_rounding
        without = f"Without {cite.count(self.rows)}" if self.upper else f"With every {cite.noun}"
        split = f"a {sentences.split_text(asked)} ({sentences.size_text(asked)})"
        yield f"Fewest errors: {count} (proved). {without}, {split}."
        if self.upper:
            yield f"Drop {cite.noun}{'s' * (self.upper > 1)} {cite.listed(self.rows)}. Then:"
        yield from sentences.boundary(asked, self.hyperplane, self.heaviest)
        if self.lower > self.proved_lower:
            yield f"An integer program puts the least at {self.lower:,} (not checked by verify)."
        if self.stop is Stop.TIME_LIMIT:
            yield f"Time ran out before the bounds met. {sentences.allow_more_time()}"
        elif not self.optimal:
            yield f"The bounds did not meet ({self.stop}). {self.stop.advice}"
        elif not asked.robust:
            yield sentences.numbers_text(asked)
        if self.conflicts:
            few = (cite.listed(rows, 6) for rows in self.conflicts[:_SHOWN])
            yield Aside(
                f"{counted(len(self.conflicts), 'conflict')} with no {cite.noun} in common, "
                f"smallest first: ({'), ('.join(few)}){', ...' * (len(self.conflicts) > _SHOWN)}"
            )
        yield Aside(f"Took {self.seconds:.2g} s.")

    def _claims_a_proof(self) -> bool:
        return self.question.labelled

    def _holds(self, system: System) -> bool:
        is_older = self.ended is None and not self.question.rule
        return (
            0 <= self.proved_lower <= self.lower <= self.upper
            and (self.lower == self.proved_lower or is_older)
            and self._plane_holds(system)
            and self._witnesses_hold(system)
            and self._bound_holds(system)
        )

    def _plane_holds(self, system: System) -> bool:
        plane, count = self.hyperplane, system.shape[0]
        if not is_well_formed(plane, system):
            return False
        if not np.array_equal(frail_rows(system, plane, Budget(), self.upper + 1), self.rows):
            return False
        return self.upper == count or plane_holds(
            system.subset(np.delete(np.arange(count), self.rows)), plane
        )

    def _witnesses_hold(self, system: System) -> bool:
        nearly = {tuple(witness.rows.tolist()) for witness in self.roundings}
        return (
            disjoint(self.conflicts).witnesses == self.conflicts
            and all(witness_holds(system, witness) for witness in self.roundings)
            and all(
                in_range(np.array(rows), system.shape[0])
                and prove_witness(system, np.array(rows), Budget())
                for rows in {*self.witnesses, *self.conflicts} - nearly
            )
        )

    def _bound_holds(self, system: System) -> bool:
        bound, deltas = self.proved_lower, self.deltas
        if len(self.witnesses) != len(self.shares) or min(self.shares, default=0) < 0:
            return False
        if self.cases is not None:
            return cases_hold(self.witnesses, self.cases.tolist(), self.leaves, bound)
        if self.cones is None:
            return Packing(self.witnesses, self.shares).bound >= bound
        is_allowed = deltas is None or (
            np.array_equal(deltas, witness_deltas(system, Budget()))
            and len(deltas.nonzero()[0]) <= MOST_MOVING
        )
        return is_allowed and tree_holds(system, self.cones.tolist(), deltas, bound)
