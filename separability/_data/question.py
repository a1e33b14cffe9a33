"""What was asked of the data: enough to build the same system again."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import narwhals
import numpy as np

from separability._budget import Budget, OutOfTime
from separability._data.coding import Coding
from separability._data.labelled import read_data
from separability._data.labels import Labels, read_labels
from separability._data.lifts import Lift, lifted, lifted_names, plain_lift
from separability._data.moved import by_last_bits
from separability._data.points import read_points
from separability._data.sources import Source
from separability._data.system import System
from separability._data.weight_signs import read_signs
from separability._errors import Argument, InputError, require_flags
from separability._numeric.arrays import Array

_SECONDS_FOR_LABELS = 0.2


@dataclass(frozen=True)
class Question:
    shape: tuple[int, int]  # of X, before any lift
    columns: tuple[str, ...] | None = None
    positive: Any = None  # None for a bare system A w > 0
    negative: Any = None  # None there too, and where several classes are negative
    intercept: bool = False
    decimal: bool = False
    lift: Lift | None = None
    pair_only: bool = False  # rows of other classes were left out, and `shape` counts the rest
    classes: tuple[Any, ...] | None = None  # for the joint test, which has no positive class
    # With one, `shape` and `columns` are those of the matrix that `one_hot` and `missing` made.
    coding: Coding | None = field(default=None, metadata={"since": 2})
    robust: bool = field(default=False, metadata={"since": 2})  # must a plane survive rounding?
    # Whether the rule for numbers says how far; otherwise, as in version 2, the array's type does.
    rule: bool = field(default=False, metadata={"since": 3})
    # Without the rule, the size of a float narrower than 64 bits, for a reader that has no array.
    float_bits: int | None = field(default=None, metadata={"since": 1})
    # For each column, +1 if its weight may not be negative, −1 for the reverse, and 0 if free.
    signs: tuple[int, ...] | None = field(default=None, metadata={"since": 3})

    @property
    def weight_signs(self) -> Array | None:
        return None if self.signs is None else np.array(self.signs, np.int8)

    @property
    def fixed(self) -> int:
        """How many weights have a fixed sign."""
        return len(self.signs) - self.signs.count(0) if self.signs else 0

    @property
    def labelled(self) -> bool:
        return self.positive is not None or self.classes is not None

    def coefficient_names(self) -> list[str]:
        names = list(self.columns or (f"x{j}" for j in range(self.shape[1])))
        return names if self.lift is None else lifted_names(names, self.lift)


class Labelled(NamedTuple):
    """Validated data, with the parts of its question that name no class."""

    points: Source  # after any lift
    labels: Labels
    question: Question


class Outline(NamedTuple):
    """What is known of data that there was no time to read."""

    labels: Labels | None  # None if even they took too long
    question: Question

    def split(self, positive: Any) -> tuple[Array | None, Question]:
        if self.labels is None:
            return None, self.question
        return _against_rest(self.labels, self.question, positive)


def _against_rest(labels: Labels, question: Question, positive: Any) -> tuple[Array, Question]:
    """Each row's sign, and the question with its classes named."""
    code, signs = labels.split(positive)
    negative = labels.classes[1 - code] if len(labels.classes) == 2 else None
    return signs, replace(question, positive=labels.classes[code], negative=negative)


def read_labelled(
    X: Any,
    y: Any,
    *,
    intercept: bool = True,
    lift: Lift | None = None,
    decimal: bool = False,
    robust: bool | None = False,
    **options: Any,
) -> Labelled:
    """The other options are `read_data`'s. Numbers are exact unless `robust` says otherwise."""
    require_flags(intercept=intercept)
    (points, columns), labels, coding = read_data(X, y, decimal=decimal, **options)
    options = {"intercept": bool(intercept), "lift": plain_lift(lift), "coding": coding}
    points, question = read_numbers(points, columns, decimal, robust, **options)
    return Labelled(lifted(points, lift), labels, question)


def read_numbers(
    points: Source, columns: tuple[str, ...] | None, decimal: bool, robust: bool | None, **rest: Any
) -> tuple[Source, Question]:
    """By default numbers are read by the rule, unless their decimals were asked for."""
    if robust is not None:
        require_flags(robust=robust)
    by_rule = bool(not decimal if robust is None else robust)
    bits = {2.0**-10: 16, 2.0**-23: 32}.get(points.resolution) if decimal or not by_rule else None
    rest |= {"decimal": bool(decimal), "robust": by_rule, "rule": by_rule, "float_bits": bits}
    asked = Question(points.shape, columns, **rest)
    return as_asked(points, asked), asked


def as_asked(points: Source, asked: Question) -> Source:
    """The caller's points, standing for what they did in this question."""
    if not asked.robust:
        return points
    return points.under_rule() if asked.rule else by_last_bits(points)


def outline(
    X: Any,
    y: Any,
    *,
    intercept: bool = True,
    lift: Lift | None = None,
    decimal: bool = False,
    missing: str = "error",
    **_: Any,
) -> Outline:
    """The shape and, if they are quick to read, the labels. It makes no pass over X."""
    if isinstance(X, list | tuple):
        shape = (len(X), *np.shape(X[0]))
    else:  # a lazy frame knows only its columns, and a Dask collection may not know its length
        shape = X.shape if hasattr(X, "shape") else (None, _lazy_width(X))
    count = shape[0] if isinstance(shape[0], int) else len(y)
    size = count, shape[1] if len(shape) > 1 else 1
    question = Question(size, None, None, None, bool(intercept), bool(decimal), plain_lift(lift))
    if missing == "drop":  # which labels count depends on X
        return Outline(None, question)
    try:
        return Outline(read_labels(y, count, Budget(_SECONDS_FOR_LABELS)), question)
    except OutOfTime:
        return Outline(None, question)


def _lazy_width(X: Any) -> int:
    frame = narwhals.from_native(X, pass_through=True)
    return len(frame.collect_schema()) if isinstance(frame, narwhals.LazyFrame) else np.shape(X)[-1]


def with_signs(asked: Question, signs: Any) -> Question:
    if signs is None:
        return asked
    if asked.lift is not None:
        raise InputError(
            Argument("signs"), " are for a plane, and cannot be combined with ", Argument("lift")
        )
    return replace(asked, signs=read_signs(signs, asked.coefficient_names()))


def pose(
    X: Any, y: Any, *, positive: Any = None, signs: Any = None, **options: Any
) -> tuple[System, Question]:
    """Validate labelled data, and state it as A w > 0. The options are `read_labelled`'s."""
    points, labels, question = read_labelled(X, y, positive=positive, **options)
    sides, question = _against_rest(labels, with_signs(question, signs), positive)
    return System(points, sides, question.intercept, question.weight_signs), question


def pose_bare(
    A: Any, *, decimal: bool = False, robust: bool | None = False, budget: Budget | None = None
) -> tuple[System, Question]:
    rows, columns = read_points(A, decimal=decimal, argument="A", budget=budget)
    rows, asked = read_numbers(rows, columns, decimal, robust)
    return System.bare(rows), asked
