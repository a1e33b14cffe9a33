"""What answers about a table share: they cite its rows, and are verified against it."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeAlias

import numpy as np

from separability._answer.answer import Answer
from separability._data.labels import Labels, read_labels, require_aligned
from separability._data.lifts import lifted
from separability._data.points import read_points
from separability._data.question import Question, as_asked
from separability._data.rivals import RivalRows
from separability._data.sources import Source
from separability._data.system import System
from separability._errors import InputError
from separability._numeric.arrays import Indices
from separability._proof.witness import Witness

Renumbering: TypeAlias = Callable[[Any], Indices]

_VARIANTS = "lift", "signs", "classes"  # fields of a question


class AboutData(Answer):
    """An answer with a `question`, from which `verify` builds the same system again.

    A question is solved on the rows of that system, and its answer then cites the caller's.
    """

    ROWS: ClassVar[tuple[str, ...]] = ()  # the fields that hold rows: arrays, sets or witnesses
    TAKES: ClassVar[tuple[str, ...]] = ()  # which of `_VARIANTS` its sentences and proofs allow for

    if TYPE_CHECKING:

        @property
        def question(self) -> Question: ...

    def verify(self, X: Any, y: Any = None) -> bool:
        """Check every claim that is printed as proved, from the data alone and with no solver.

        False if one does not hold, or if nothing was proved. After `find_halfspace`, pass only A.
        """
        asked = self.question
        is_foreign = any(getattr(asked, name) is not None for name in {*_VARIANTS} - {*self.TAKES})
        if is_foreign or not self._claims_a_proof() or (restated := restate(asked, X, y)) is None:
            return False
        try:
            renumbered = self._renumbered(restated.places)
        except OverflowError:  # no row has such a number
            return False
        return renumbered._holds(restated.system)

    def _claims_a_proof(self) -> bool:
        return self._outcome() is not None

    def _holds(self, system: System) -> bool:
        """The claims, with rows counted as in this system, where -1 is one that it lacks."""
        raise NotImplementedError

    def _renumbered(self, function: Renumbering) -> Self:
        changes = {name: _renumbered(getattr(self, name), function) for name in self.ROWS}
        return replace(self, **changes)  # type: ignore[type-var]

    def _in_callers_rows(self) -> Self:
        coding = self.question.coding
        return self._renumbered(coding.callers_rows) if coding and coding.dropped else self

    def _uncoded(self) -> Self:
        """The answer as if the matrix that `one_hot` and `missing` made had been the caller's."""
        if (coding := self.question.coding) is None:
            return self
        plain = replace(self, question=replace(self.question, coding=None))  # type: ignore[type-var]
        return plain._renumbered(coding.kept_rows)


def _renumbered(rows: Any, function: Renumbering) -> Any:
    if isinstance(rows, Witness):
        return replace(rows, rows=function(rows.rows))
    if isinstance(rows, np.ndarray):
        return function(rows)
    if not rows:
        return rows
    if isinstance(rows[0], tuple):
        numbers = iter(function([row for members in rows for row in members]).tolist())
        return tuple(tuple(next(numbers) for _ in members) for members in rows)
    return tuple(_renumbered(part, function) for part in rows)


class Restated(NamedTuple):
    system: System
    places: Renumbering  # from the caller's rows to the system's points


def restate(asked: Question, X: Any, y: Any) -> Restated | None:
    """The system of a question, or None if this data has another shape, columns or classes."""
    if asked.labelled != (y is not None):
        raise InputError("verify needs X and y" if asked.labelled else "verify needs A alone")
    if asked.rule and not asked.robust:
        return None
    if asked.labelled:
        require_aligned(X, y=y)
    if asked.coding is None:
        points, names = read_points(X, decimal=asked.decimal)
    elif (coded := asked.coding.again(X, y, asked.decimal)) is not None:
        (points, names), y = coded.points, coded.y
    else:
        return None
    width, claimed = points.shape[1], asked.columns  # an array has no names to compare
    named_alike = claimed is None or (len(claimed) == width and names in (None, claimed))
    if width != asked.shape[1] or not named_alike:
        return None
    points, tested = lifted(as_asked(points, asked), asked.lift), None
    if not asked.labelled:
        system = None if asked.intercept or asked.lift is not None else System.bare(points)
    elif asked.classes is not None:
        system = _joint(asked, points, read_labels(y, points.shape[0]))
    else:
        system, tested = _two_sided(asked, points, read_labels(y, points.shape[0], least=1))
    if system is None or asked.shape[0] != (points.shape[0] if tested is None else len(tested)):
        return None
    if asked.signs is not None:
        is_plane = asked.lift is None and asked.classes is None and len(asked.signs) == width
        if not (is_plane and asked.fixed and set(asked.signs) <= {-1, 0, 1}):
            return None
        system = replace(system, weight_signs=asked.weight_signs)

    def places(rows: Any) -> Indices:
        rows = asked.coding.kept_rows(rows) if asked.coding else np.asarray(rows, np.intp)
        if tested is None:
            return np.where(rows < points.shape[0], rows, -1)
        return np.where(np.isin(rows, tested), np.searchsorted(tested, rows), -1)

    return Restated(system, places)


def _two_sided(
    asked: Question, points: Source, labels: Labels
) -> tuple[System | None, Indices | None]:
    if (positive := positive_code(asked, labels)) is None:
        return _one_sided(asked, points, labels), None
    system = System(points, labels.signs(positive), asked.intercept)
    if not asked.pair_only:
        return system, None
    rows = labels.rows_in_pair(positive, labels.find(asked.negative))
    return system.subset(rows), rows


def _one_sided(asked: Question, points: Source, labels: Labels) -> System | None:
    """A labelling of `check_many` may have every row on the same side."""
    is_lone, is_positive = len(labels.classes) == 1, labels.find(asked.positive) is not None
    is_named = is_lone and (is_positive or labels.find(asked.negative) is not None)
    if asked.pair_only or not (is_named or (asked.negative is None and not is_positive)):
        return None
    return System(points, np.full(points.shape[0], 2 * is_positive - 1, np.int8), asked.intercept)


def _joint(asked: Question, points: Source, labels: Labels) -> System | None:
    if asked.positive is not None or asked.negative is not None or asked.pair_only:
        return None
    codes = [labels.find(label) for label in asked.classes or ()]
    if None in codes or len(codes) < 2 or sorted(map(int, codes)) != [*range(len(labels.classes))]:  # type: ignore[arg-type]
        return None
    in_order = np.argsort(np.array(codes))[labels.codes]
    return System.bare(RivalRows(points, in_order, len(codes), asked.intercept))


def positive_code(asked: Question, labels: Labels) -> int | None:
    """The positive class's code, if the classes that the question names are the ones tested."""
    positive = labels.find(asked.positive)
    if asked.negative is None and not asked.pair_only:
        return positive
    # A witness against all the rest says nothing about one class among them.
    is_whole_side = asked.pair_only or len(labels.classes) == 2
    return (
        positive if is_whole_side and labels.find(asked.negative) not in (None, positive) else None
    )
