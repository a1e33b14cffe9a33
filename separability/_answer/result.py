"""What `check` returns."""

from dataclasses import dataclass, replace
from typing import Any, Self

from separability._answer.answer import Answer
from separability._answer.coded import Renumbering, renumbered_witness, verify_coded
from separability._answer.prediction import Predicting
from separability._answer.storage import Record, version_for
from separability._answer.summary import lines_of, summarise
from separability._answer.verdict import Verdict
from separability._answer.verification import verify
from separability._errors import UndecidedError


@dataclass(frozen=True, eq=False, repr=False)
class Result(Verdict, Answer, Predicting):
    """A verdict with its certificate. Print it for an explanation.

    Attributes
    ----------
    separable : True or False once proved, None if undecided. ``bool(result)`` raises on None.
    hyperplane, margin : If separable, the plane and its least distance to a point.
    witness : If not separable, the few rows that show it.
    fragile : True if changing the data's last few bits can defeat any plane. None if that
        could not be settled in time.
    best : If undecided, the best plane seen.
    rounding_witness : If undecided and `fragile`, rows on which no plane survives rounding.
    method, stop, claim : What ran, why it ended, and what it said itself.
    iterations, unit, epochs, seconds : The work done.
    trace, perturbed : From methods that were asked for a trace, or to add noise.
    question : The data's shape, names and labels, and the options that `verify` needs.
    rank : The rank that `chance` uses, if constant or dependent columns were found to lower it.
    smaller_class : The size of the smaller class, where it matters to `shuffled_chance`.
    heaviest : The columns of the terms that are printed, if the plane has too many for all.
    """

    FORMAT = "separability-result"
    VERSION = 2

    def __bool__(self) -> bool:
        if self.separable is None:
            raise UndecidedError(f"{self.method} proved neither answer. {self.stop.advice}")
        return self.separable

    def summary(self, lines: Any = None) -> str:
        """The explanation. With `lines`, a file's line number for each row, it cites those."""
        return summarise(self, lines)

    def verify(self, X: Any, y: Any = None) -> bool:
        """Check the certificate again, from the data alone. For a bare system, pass only A.

        False if it does not prove this verdict for this data, or if the result is undecided. It
        also checks the margin, `rank`, the witness's weights and point, the labels and, if X has
        column names, those. The summary marks the rest: `fragile`, and the account of the run.
        """
        return (verify_coded if self.question.coding else verify)(self, X, y)

    @classmethod
    def _from_record(cls, record: Record) -> Self:
        result = super()._from_record(record)
        if record["version"] > version_for(result):  # it may have lost what gives it its meaning
            raise ValueError(
                f"it is of version {record['version']}, but has no field of that version"
            )
        return result

    def _renumbered(self, function: Renumbering) -> Self:
        return replace(
            self,
            witness=renumbered_witness(self.witness, function),
            rounding_witness=renumbered_witness(self.rounding_witness, function),
        )

    def to_dict(self, lines: Any = None) -> Record:
        """The whole result as plain data. With `lines`, as for `summary`, it cites those too."""
        record = super().to_dict()
        for name in ("witness", "rounding_witness"):
            if lines is not None and (witness := getattr(self, name)) is not None:
                record[name]["lines"] = lines_of(witness.rows, lines)
        return record
