"""What was asked of the data: enough to build the same system again."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from separability._budget import Budget
from separability._errors import require_flags
from separability._problem.arrays import Array
from separability._problem.labels import Labels, read_labels, require_aligned
from separability._problem.lifts import Lift, lifted, lifted_names, plain_lift
from separability._problem.points import read_points
from separability._problem.sources import Source
from separability._problem.system import System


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

    @property
    def labelled(self) -> bool:
        return self.positive is not None or self.classes is not None

    def coefficient_names(self) -> list[str]:
        names = list(self.columns or (f"x{j}" for j in range(self.shape[1])))
        return names if self.lift is None else lifted_names(names, self.lift)


class Labelled(NamedTuple):
    """Validated data, with the parts of its question that name no class."""

    points: Source | None  # after any lift; None if they were not read
    labels: Labels
    question: Question

    def split(self, positive: Any) -> tuple[Array, Question]:
        """Each row's sign, and the question of one class against the rest."""
        code, signs = self.labels.split(positive)
        classes = self.labels.classes
        negative = classes[1 - code] if len(classes) == 2 else None
        return signs, replace(self.question, positive=classes[code], negative=negative)


def read_labelled(
    X: Any,
    y: Any,
    *,
    intercept: bool = True,
    lift: Lift | None = None,
    decimal: bool = False,
    budget: Budget | None = None,
) -> Labelled:
    require_flags(intercept=intercept)
    require_aligned(X, y=y)
    points, columns = read_points(X, decimal=decimal, budget=budget)
    labels = read_labels(y, points.shape[0])
    question = Question(
        points.shape, columns, None, None, bool(intercept), bool(decimal), plain_lift(lift)
    )
    return Labelled(lifted(points, lift), labels, question)


def labels_alone(
    X: Any, y: Any, *, intercept: bool = True, lift: Lift | None = None, decimal: bool = False
) -> Labelled:
    """What is known without a pass over X, for an answer that has no time for one."""
    shape = (len(X), *np.shape(X[0])) if isinstance(X, list | tuple) else getattr(X, "shape", ())
    labels = read_labels(y, shape[0] if shape and isinstance(shape[0], int) else len(y))
    size = len(labels.codes), shape[1] if len(shape) > 1 else 1
    question = Question(size, None, None, None, bool(intercept), bool(decimal), plain_lift(lift))
    return Labelled(None, labels, question)


def pose(X: Any, y: Any, *, positive: Any = None, **options: Any) -> tuple[System, Question]:
    """Validate labelled data, and state it as A w > 0. The options are `read_labelled`'s."""
    data = read_labelled(X, y, **options)
    signs, question = data.split(positive)
    assert data.points is not None
    return System(data.points, signs, question.intercept), question


def pose_bare(
    A: Any, *, decimal: bool = False, budget: Budget | None = None
) -> tuple[System, Question]:
    rows, columns = read_points(A, decimal=decimal, argument="A", budget=budget)
    return System.bare(rows), Question(rows.shape, columns, decimal=bool(decimal))
