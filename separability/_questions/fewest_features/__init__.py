"""Which columns do it? A few that separate the classes alone, none of which can be spared."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from separability._account import Stop
from separability._answer.about_data import AboutData
from separability._answer.prediction import Predicting
from separability._answer.rendering import Citing
from separability._answer.sentences import (
    boundary_text,
    class_names,
    lines_of,
    refuted,
    size_text,
)
from separability._answer.storage import Record
from separability._answer.terms import equation_text, heaviest_terms
from separability._budget import Budget
from separability._data.identifiers import warn_of_identifiers
from separability._data.question import Question, pose
from separability._data.system import System
from separability._numeric.arrays import Indices
from separability._proof.claims import verdict_holds
from separability._proof.hyperplane import Hyperplane
from separability._proof.witness import Witness
from separability._questions.asking import Progress, asking
from separability._questions.fewest_features.columns import on_columns
from separability._questions.fewest_features.search import (
    ColumnSearch,
    can_try_all,
    sets_to_try,
    settled,
)
from separability._text import counted, listing


@dataclass(frozen=True, eq=False, repr=False)
class FewestFeatures(AboutData, Predicting):
    """Columns that separate the classes alone. Print it for an explanation.

    Attributes
    ----------
    separable : True or False once proved, None if time ran out first.
    columns : A list of the columns: their names if X has names, and otherwise their positions.
    positions : Their positions in either case.
    hyperplane : A proved plane. It has a coefficient for every column of X, zero outside the set.
    irreducible : Whether it is proved that the set fails without any one of its columns.
    needs : The certificate of that: for each column, rows that do not separate without it. They
        are empty for a lone column, and where time ran out.
    minimum : Whether it is proved that no smaller set separates. False means not known.
    witness : If even all the columns do not separate, the few rows that show it.
    heaviest : The columns of the terms that are printed, if the plane has too many for all.
    stop, seconds : Why the search ended, and the time that it took.
    """

    FORMAT = "separability-fewest-features"
    VERSION = 3
    ROWS = ("needs", "witness")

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

    @property
    def columns(self) -> list[Any]:
        names, positions = self.question.columns, self.positions.tolist()
        return positions if names is None else [names[j] for j in positions]

    @property
    def irreducible(self) -> bool:
        return bool(self.separable) and (self.minimum or all(self.needs))

    def _outcome(self) -> bool | None:
        return self.separable

    def summary(self, lines: Any = None) -> str:
        """The explanation. With `lines`, a file's line number for each row, it cites those."""
        if self.witness is not None:
            verdict, *reasons = refuted(self.question, self.witness, Citing(lines))
            return "\n".join([verdict, "  So no set of columns does.", *reasons])
        if self.hyperplane is None:
            return f"Undecided ({self.stop}): nothing was proved. {self.stop.advice}"
        return "\n".join(self._explanation(self.hyperplane))

    def _explanation(self, plane: Hyperplane) -> Iterator[str]:
        asked = self.question
        names, (positive, negative) = asked.coefficient_names(), class_names(asked)
        yield (
            f"Separable (proved): on {counted(len(self.positions), 'column')}, a "
            f"{boundary_text(asked)} splits {positive} from {negative} ({size_text(asked)})."
        )
        yield f"  Keep: {listing([names[j] for j in self.positions], 12)}."
        yield f"  Class {positive} has {equation_text(plane, names, self.heaviest)} > 0"
        if self.minimum:
            yield "  No smaller set of columns separates (proved)."
        elif self.irreducible:
            yield "  None of them can be left out (proved), but some other set may be smaller."
        else:
            yield "  It is not known whether all of them are needed."
        if self.stop is not Stop.PROVED:
            yield f"  The search did not finish. {self.stop.advice}"

    def to_dict(self, lines: Any = None) -> Record:
        """The whole result as plain data. With `lines`, as for `summary`, it cites those too."""
        record = super().to_dict() | {"columns": self.columns, "irreducible": self.irreducible}
        if lines is not None:
            record["witness_lines"] = self.witness and lines_of(self.witness.rows, lines)
        return record

    def _holds(self, system: System) -> bool:
        if not verdict_holds(system, self.separable, self.hyperplane, self.witness):
            return False
        if self.hyperplane is None:
            return not (len(self.positions) or self.minimum)
        used = [j for j, value in enumerate(self.hyperplane.exact[:-1]) if value]
        return (
            used == self.positions.tolist()
            and self._needs_hold(system)
            and (not self.minimum or self._is_minimum(system))
        )

    def _needs_hold(self, system: System) -> bool:
        size, budget = len(self.positions), Budget()
        if len(self.needs) != size or (size == 1 and self.needs[0]):
            return False
        for k, rows in enumerate(self.needs):
            if not all(0 <= row < system.shape[0] for row in rows):
                return False
            if rows:
                few = system.subset(np.unique(rows))
                if _separates(few, np.delete(self.positions, k).tolist(), budget):
                    return False
        return True

    def _is_minimum(self, system: System) -> bool:
        size, budget = len(self.positions) - 1, Budget()
        return can_try_all(size, system.points.shape[1]) and not any(
            _separates(system, columns, budget) for columns in sets_to_try(system, size, budget)
        )


def _separates(system: System, columns: list[int], budget: Budget) -> bool:
    return settled(on_columns(system, columns, budget), budget).hyperplane is not None


def fewest_features(
    X: Any,
    y: Any,
    *,
    intercept: bool = True,
    positive: Any = None,
    decimal: bool = False,
    one_hot: bool = False,
    missing: str = "error",
    time_limit: float | None = 60.0,
    seed: int = 0,
    progress: Progress = False,
) -> FewestFeatures:
    """Find a few columns that separate the classes alone, such as a leak of the label.

    The set is proved to separate, and to fail without any one of its columns. The smallest such
    set is NP-hard to find. But a single column that separates is always found, and so is a pair
    among up to 2,000 columns.

    Parameters
    ----------
    X, y, intercept, positive, decimal, one_hot, missing, seed, progress
        As for `check`.
    time_limit : seconds
        After this the result has the smallest set so far. None sets no limit.

    Examples
    --------
    >>> import separability as sep
    >>> X = [[7, 0, 1], [7, 2, 3], [7, 1, 0], [7, 3, 2]]
    >>> found = sep.fewest_features(X, [0, 0, 1, 1])
    >>> found.columns, found.minimum
    ([1, 2], True)
    """
    with asking(time_limit, progress, seed) as call:
        problem = call.read(
            pose,
            X,
            y,
            intercept=intercept,
            positive=positive,
            decimal=decimal,
            one_hot=one_hot,
            missing=missing,
        )
        if problem is None:
            return FewestFeatures(None, seconds=call.seconds)
        system, question = problem
        search = ColumnSearch(system, call.budget, seed)
        search.run()
        if search.plane is not None:
            names = question.columns and [question.columns[j] for j in search.columns]
            warn_of_identifiers(search.narrow.points, names, system.signs, call.budget)
        found = replace(_found(search), heaviest=heaviest_terms(system, search.plane))
        return replace(found, seconds=call.seconds, question=question)._in_callers_rows()


def _found(search: ColumnSearch) -> FewestFeatures:
    stop = search.stop
    if (plane := search.plane) is None:
        return FewestFeatures(False if search.witness else None, witness=search.witness, stop=stop)
    positions = np.array([j for j in search.columns if plane.exact[j]], np.intp)
    positions.flags.writeable = False
    known = search.needs if len(positions) > 1 else {}
    needs = tuple(known.get(j, ()) for j in positions.tolist())
    return FewestFeatures(
        True, positions, plane, needs, minimum=len(positions) <= search.too_few + 1, stop=stop
    )
