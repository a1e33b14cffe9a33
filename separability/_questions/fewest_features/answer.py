"""What `fewest_features` returns."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from separability._account import Stop
from separability._answer import older, sentences
from separability._answer.about_data import AboutData
from separability._answer.prediction import Predicting
from separability._answer.rendering import Aside, Citing
from separability._budget import Budget
from separability._data.question import Question
from separability._data.system import System
from separability._numeric.arrays import Indices
from separability._proof.claims import in_range, verdict_holds, witness_holds
from separability._proof.column_screens import can_try_all, sets_to_try
from separability._proof.hyperplane import Hyperplane
from separability._proof.witness import Witness
from separability._questions.fewest_features.columns import on_columns
from separability._text import counted, listing


@dataclass(frozen=True, eq=False, repr=False)
class FewestFeatures(AboutData, Predicting):
    """Columns that separate the classes alone. Print it for an explanation.

    Attributes
    ----------
    separable : True or False once proved, None if undecided.
    columns : A list of the columns: their names if X has names, and otherwise their positions.
    positions : Their positions in either case.
    hyperplane : A proved plane. It has a coefficient for every column of X, zero outside the set.
    irreducible : Whether it is proved that the set fails without any one of its columns.
    needs : For each column, rows that do not separate without it. They
        are empty for a lone column, and where time ran out.
    minimum : Whether it is proved that no smaller set separates. False means not known.
    refuted, witnesses : The certificate of both: sets of columns, and a witness on each.
    witness : If even all the columns do not separate, the few rows that show it.
    heaviest : The columns of the terms that are printed, if the plane has too many for all.
    stop, seconds : Why the search ended, and the time that it took.
    """

    FORMAT = "separability-fewest-features"
    VERSION = 3
    DERIVED = ("columns", "irreducible")
    ROWS = ("needs", "witness", "witnesses")
    CITES: ClassVar = {"witness_lines": "witness.rows"}

    separable: bool | None
    positions: Indices = field(default_factory=lambda: np.zeros(0, np.intp))
    hyperplane: Hyperplane | None = None
    needs: tuple[tuple[int, ...], ...] = ()
    minimum: bool = False
    witness: Witness | None = None
    stop: Stop = Stop.TIME_LIMIT
    seconds: float = 0.0
    question: Question = field(default=Question((0, 0)))
    heaviest: tuple[int, ...] = field(default=(), metadata={"since": 1})
    refuted: tuple[tuple[int, ...], ...] = field(default=(), metadata={"since": 3})
    witnesses: tuple[Witness, ...] = field(default=(), metadata={"since": 3})

    @property
    def columns(self) -> list[Any]:
        names, positions = self.question.columns, self.positions.tolist()
        return positions if names is None else [names[j] for j in positions]

    @property
    def irreducible(self) -> bool:
        return bool(self.separable) and (self.minimum or all(self.needs))

    def _outcome(self) -> bool | None:
        return self.separable

    def _say(self, cite: Citing) -> Iterator[str]:
        if self.witness is not None:
            yield from sentences.refuted(self.question, self.witness, cite)
            yield "So no set of columns does."
        elif self.hyperplane is None:
            yield from sentences.undecided(self.stop)
        else:
            yield from self._kept(self.hyperplane)
        yield Aside(f"Took {self.seconds:.2g} s.")

    def _kept(self, plane: Hyperplane) -> Iterator[str]:
        asked, names = self.question, self.question.coefficient_names()
        yield (
            f"Separable (proved): on {counted(len(self.positions), 'column')}, a "
            f"{sentences.split_text(asked)} ({sentences.size_text(asked)})."
        )
        yield f"Keep: {listing([names[j] for j in self.positions], 12)}."
        yield from sentences.boundary(asked, plane, self.heaviest)
        if self.minimum:
            yield "No smaller set of columns separates (proved)."
        elif self.irreducible:
            yield "None of them can be left out (proved), but some other set may be smaller."
        else:
            yield "It is not known whether all of them are needed."
        if self.stop is not Stop.PROVED:
            yield f"The search did not finish. {self.stop.advice}"
        elif not asked.robust:
            yield sentences.numbers_text(asked)

    def _holds(self, system: System) -> bool:
        if not verdict_holds(system, self.separable, self.hyperplane, self.witness):
            return False
        if self.hyperplane is None:
            return not (len(self.positions) or self.minimum)
        used = [j for j, value in enumerate(self.hyperplane.exact[:-1]) if value]
        if used != self.positions.tolist() or len(self.needs) != len(used):
            return False
        budget, certified = Budget(), dict(zip(self.refuted, self.witnesses, strict=False))

        def fails(columns: list[int], rows: tuple[int, ...] = ()) -> bool:
            if not columns or (rows and not in_range(np.array(rows), system.shape[0])):
                return False
            if (witness := certified.get(tuple(columns))) is not None:
                is_among = not rows or set(rows) >= {*witness.rows.tolist()}
                return is_among and witness_holds(on_columns(system, columns, budget), witness)
            few = system.subset(np.unique(rows)) if rows else system
            return older.survives(on_columns(few, columns, budget)) is False

        if not all(
            fails(used[:k] + used[k + 1 :], rows) for k, rows in enumerate(self.needs) if rows
        ):
            return False
        fewer = len(used) - 1
        return not self.minimum or (
            can_try_all(fewer, system.points.shape[1])
            and all(map(fails, sets_to_try(system, fewer, budget)))
        )
