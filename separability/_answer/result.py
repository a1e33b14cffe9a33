"""What `check` returns."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar, Self

from separability._account import Perturbed, Seconds, Stop, Trace
from separability._answer import older, sentences
from separability._answer.about_data import AboutData
from separability._answer.chance import Luck, caution, luck_holds
from separability._answer.prediction import Predicting
from separability._answer.rendering import Aside, Citing
from separability._answer.storage import Record, version_for
from separability._answer.surface import Surface, surface_of
from separability._budget import Budget
from separability._data.moved import by_last_bits, reread
from separability._data.question import Question
from separability._data.system import System
from separability._numeric.arrays import Floats
from separability._proof.claims import verdict_holds, witness_holds
from separability._proof.hyperplane import Hyperplane
from separability._proof.survival import frail_rows
from separability._proof.witness import Witness
from separability._text import counted


@dataclass(frozen=True, eq=False)
class BestPlane:
    """The best plane of an undecided run. `errors` is counted in floating point."""

    coef: Floats
    intercept: float
    errors: int


@dataclass(frozen=True, eq=False, repr=False)
class Result(AboutData, Predicting):
    """A verdict with its certificate. Print it for the reason, or call `details()` for more.

    Attributes
    ----------
    separable : True or False once proved, None if undecided. ``bool(result)`` raises on None.
    hyperplane, margin : If separable, the plane and its least distance to a point.
    witness : If not separable, the few rows that show it.
    fragile : True if no plane survives rounding, though one may separate the stored numbers.
        None if the plane does not survive it, and nothing more is known.
    rounding_witness : With a plane that is `fragile`, the rows on which none survives.
    best : If undecided, the best plane seen.
    method, stop, claim : What ran, why it ended, and what it said itself.
    iterations, unit, epochs, seconds : The work done.
    trace, perturbed : From methods that were asked for a trace, or to add noise.
    question : The data's shape, names and labels, and the options that `verify` needs.
    rank, distinct, smaller_class, generic : What `chance` and `shuffled_chance` are computed from,
        where it matters, and whether the rows may be in general position, as those assume.
    heaviest : The columns of the terms that are printed, if the plane has too many for all.
    """

    FORMAT = "separability-result"
    VERSION = 3
    ROWS = ("witness", "rounding_witness")
    TAKES = ("lift", "signs", "classes")
    CITES: ClassVar = {
        "witness.lines": "witness.rows",
        "rounding_witness.lines": "rounding_witness.rows",
    }

    separable: bool | None
    hyperplane: Hyperplane | None = None
    witness: Witness | None = None
    margin: float | None = None
    fragile: bool | None = False
    best: BestPlane | None = None
    method: str = "auto"
    stop: Stop = Stop.PROVED
    claim: str = ""
    iterations: int = 0
    unit: str = "iterations"
    epochs: int | None = None
    seconds: Seconds = field(default=Seconds(0.0, 0.0))
    trace: Trace | None = None
    perturbed: Perturbed | None = None
    question: Question = field(default=Question((0, 0)))
    rounding_witness: Witness | None = field(default=None, metadata={"since": 2})
    rank: int | None = field(default=None, metadata={"since": 1})
    smaller_class: int | None = field(default=None, metadata={"since": 1})
    heaviest: tuple[int, ...] = field(default=(), metadata={"since": 1})
    distinct: int | None = field(default=None, metadata={"since": 1})
    generic: bool = field(default=True, metadata={"since": 1})

    @property
    def columns(self) -> tuple[str, ...] | None:
        """The column names, if X was a data frame."""
        return self.question.columns

    @property
    def surface(self) -> Surface | None:
        """With a lift, the surface in the original coordinates; for a joint test, the scores."""
        return None if self.hyperplane is None else surface_of(self.hyperplane, self.question)

    @property
    def chance(self) -> float:
        """Cover's probability that random labels would separate this many distinct rows.

        It is too high unless the rows are in general position.
        """
        return self._luck.chance(self.question)

    @property
    def shuffled_chance(self) -> float:
        """An estimate of `chance` for classes of these sizes. It is far higher if one is small."""
        return self._luck.shuffled_chance(self.question)

    @property
    def _luck(self) -> Luck:
        return Luck(self.rank, self.distinct, self.smaller_class, self.generic)

    def _outcome(self) -> bool | None:
        return self.separable

    def _say(self, cite: Citing) -> Iterator[str]:
        if self.witness is not None:
            yield from sentences.refuted(self.question, self.witness, cite)
        elif self.hyperplane is not None:
            yield from self._separated(self.hyperplane, cite)
        else:
            yield from self._undecided(cite)
        if self.perturbed is not None:
            outcome = "solved" if self.perturbed.solved else "not solved"
            yield f"The method's copy with noise of sigma {self.perturbed.sigma:g} was {outcome}."
        unit = self.unit.removesuffix("s") if self.iterations == 1 else self.unit
        work = f"{self.method}, {self.iterations:,} {unit}"
        yield Aside(
            f"Took {self.seconds.total:.2g} s ({work}), {self.seconds.proof:.2g} s for proofs."
        )

    def _separated(self, plane: Hyperplane, cite: Citing) -> Iterator[str]:
        asked = self.question
        yield sentences.separated(asked)
        yield from sentences.boundary(asked, plane, self.heaviest)
        if self.margin is not None and asked.classes is None and plane.coef.any():
            space = "" if asked.lift is None else " among the lifted points"
            yield f"Its margin is {self.margin:.3g}{space}, which may not be the widest."
        if self.fragile:
            rows = self.rounding_witness
            where = (
                ""
                if rows is None
                else f" {cite.noun.capitalize()}s {cite.listed(rows.rows)} show it."
            )
            yield f"Fragile: the data separates only through the last bits of its numbers.{where}"
        elif self.fragile is None:
            yield "Caution: this plane's gap is within the rounding of the numbers."
        elif asked.labelled and asked.classes is None:
            yield from caution(self._luck, asked)
        yield Aside(sentences.numbers_text(asked))

    def _undecided(self, cite: Citing) -> Iterator[str]:
        headline, advice = sentences.undecided(self.stop)
        yield headline
        if not (self.method == "auto" and self.stop is Stop.UNPROVED):
            yield advice
        if self.rounding_witness is not None:
            rows = cite.listed(self.rounding_witness.rows)
            yield f"These {cite.noun}s conflict up to rounding: {rows}."
        if self.best is not None and self.stop is not Stop.TOO_COARSE:
            total = counted(self.question.shape[0], "row")
            yield f"The best plane seen fails {self.best.errors:,} of {total}."
        yield (Aside if self.stop in (Stop.TOO_COARSE, Stop.TIME_LIMIT) else str)(
            f"The method said: {self.claim}"
        )

    def _holds(self, system: System) -> bool:
        witness, is_older = self.witness, not self.question.rule
        if witness is not None and witness.up_to_rounding and is_older and not witness.exact:
            is_refuted = (
                self.separable is False and self.hyperplane is None and self.question.robust
            )
            holds = is_refuted and older.conflict_holds(system, witness)
        else:
            holds = verdict_holds(system, self.separable, self.hyperplane, witness, self.margin)
        return (
            holds
            and self.stop is Stop.PROVED
            and (bool(self.separable) or self.margin is None)
            and self._fragility_holds(system)
            and luck_holds(self._luck, system)
        )

    def _fragility_holds(self, system: System) -> bool:
        plane, evidence = self.hyperplane, self.rounding_witness
        if plane is None or self.question.robust:
            is_fragile = self.witness is not None and self.witness.up_to_rounding
            return evidence is None and self.fragile is is_fragile
        moving = reread(system, by_last_bits)
        if evidence is not None:
            return self.fragile is True and witness_holds(moving, evidence)
        if not len(frail_rows(moving, plane, Budget())):
            return self.fragile is False
        return self.fragile is None or older.survives(moving) is (not self.fragile)

    @classmethod
    def _from_record(cls, record: Record) -> Self:
        result = super()._from_record(record)
        if record["version"] > version_for(result):  # it may have lost what gives it its meaning
            raise ValueError(
                f"it is of version {record['version']}, but has no field of that version"
            )
        return result
