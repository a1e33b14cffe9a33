"""What was asked of the data: enough to build the same system again."""

from dataclasses import dataclass
from typing import Any

from separability._budget import Budget
from separability._errors import require_flags
from separability._problem.labels import read_labels, require_aligned
from separability._problem.lifts import Lift, lifted, lifted_names, plain_lift
from separability._problem.points import read_points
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


def pose(
    X: Any,
    y: Any,
    *,
    intercept: bool = True,
    positive: Any = None,
    lift: Lift | None = None,
    decimal: bool = False,
    budget: Budget | None = None,
) -> tuple[System, Question]:
    """Validate labelled data, and state it as A w > 0."""
    require_flags(intercept=intercept)
    require_aligned(X, y=y)
    points, columns = read_points(X, decimal=decimal, budget=budget)
    labels = read_labels(y, points.shape[0])
    code, signs = labels.split(positive)
    system = System(lifted(points, lift), signs, bool(intercept))
    question = Question(
        points.shape,
        columns,
        positive=labels.classes[code],
        negative=labels.classes[1 - code] if len(labels.classes) == 2 else None,
        intercept=system.intercept,
        decimal=bool(decimal),
        lift=plain_lift(lift),
    )
    return system, question


def pose_bare(
    A: Any, *, decimal: bool = False, budget: Budget | None = None
) -> tuple[System, Question]:
    rows, columns = read_points(A, decimal=decimal, argument="A", budget=budget)
    return System.bare(rows), Question(rows.shape, columns, decimal=bool(decimal))
