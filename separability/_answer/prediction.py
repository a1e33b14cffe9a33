"""Scores and labels for new rows, from any result that holds a plane."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from separability._answer.new_rows import read_new_rows
from separability._budget import Budget
from separability._data.lifts import lifted
from separability._data.question import Question
from separability._data.system import System
from separability._errors import InputError, UndecidedError
from separability._numeric.arrays import TINY, Array, Block, Floats, Indices
from separability._proof.hyperplane import (
    Hyperplane,
    ScoreError,
    exact_chunks,
    exact_scores,
    plane_from,
    vector_of,
)


class Predicting:
    """`decision_function` and `predict`, for a result with a `hyperplane` and a `question`."""

    if TYPE_CHECKING:

        @property
        def separable(self) -> bool | None: ...
        @property
        def hyperplane(self) -> Hyperplane | None: ...
        @property
        def question(self) -> Question: ...

    def decision_function(self, X: Any) -> Floats:
        """Each row's score: above zero on the positive side. Its sign is exact.

        A joint result gives a column for each class, and the highest is exactly the winner. A
        frame's columns are matched by name, and are coded and lifted as the tested ones were. If
        rows with a missing value were left out of the test, such rows score NaN.

        >>> import separability as sep
        >>> sep.max_margin([0, 1, 3], ["low", "low", "up"]).decision_function([0, 5]).round(3)
        array([-2.,  3.])
        """
        asked, plane = self.question, self.hyperplane
        if self.separable is None and plane is None:
            raise UndecidedError("this result is undecided, so it has no plane to predict with")
        if plane is None:
            fault = f"the data is not {'robustly ' * asked.robust}separable"
            hint = "" if asked.classes else "; fewest_errors gives one that fails few rows"
            raise InputError(f"{fault}, so this result has no plane to predict with{hint}")
        points, is_scored = read_new_rows(X, asked)
        shape = (len(is_scored),) if asked.classes is None else (len(is_scored), len(asked.classes))
        scores = np.full(shape, np.nan)
        if points is not None:
            signs = np.ones(points.shape[0], np.int8)
            system = System(lifted(points, asked.lift), signs, asked.intercept)
            width = system.points.shape[1]
            if asked.classes is not None:
                width = system.shape[1] * (len(asked.classes) - 1)
            if not len(plane.coef) == len(plane.exact) - 1 == width:
                raise InputError("the result is damaged: its plane does not fit its columns")
            scores[is_scored] = (
                plane_scores(system, plane)
                if asked.classes is None
                else _joint_scores(system, plane)
            )
        return scores

    def predict(self, X: Any) -> Array:
        """Each row's label. On the rows that were proved this is `y`, however thin the gap.

        A row on the plane is negative. Where one class was tested against several, those are
        None. A row that scores NaN gets NaN. See `decision_function`.

        >>> import separability as sep
        >>> sep.check([0, 1, 3], ["low", "low", "up"]).predict([-4, 9]).tolist()
        ['low', 'up']
        """
        return labels_of(self.decision_function(X), self.question)


def labels_of(scores: Floats, asked: Question) -> Array:
    if not asked.labelled:
        raise InputError("this result has no classes to predict; use decision_function")
    classes = label_array(asked.classes or (asked.negative, asked.positive))
    labels = classes[scores.argmax(axis=1) if scores.ndim == 2 else (scores > 0).astype(int)]
    if (gaps := np.isnan(scores.reshape(len(scores), -1)[:, 0])).any():
        labels = labels.astype(object)
        labels[gaps] = np.nan
    return labels


def plane_scores(system: System, plane: Hyperplane) -> Floats:
    """A w. Rows that floating point leaves in doubt get exact arithmetic."""
    scores, errors = _estimated(system, plane)
    for rows in exact_chunks(system, np.flatnonzero(~(np.abs(scores) > errors)), Budget()):
        scores[rows] = [_float_of(score) for score in _exactly(system, rows, plane)]
    return scores


def _joint_scores(system: System, joint: Hyperplane) -> Floats:
    """A column for each class. The first class scores zero, as in `RivalRows`."""
    width = system.shape[1]
    planes = [
        plane_from(joint.exact[first : first + width], system.intercept)
        for first in range(0, len(joint.coef), width)
    ]
    scores, errors = np.zeros((2, system.shape[0], len(planes) + 1))
    for k, plane in enumerate(planes, 1):
        scores[:, k], errors[:, k] = _estimated(system, plane)
    with np.errstate(all="ignore"):
        floor = (scores - 2 * errors).max(axis=1, keepdims=True)  # doubled, for this rounding
        contenders = np.count_nonzero(~(scores + 2 * errors < floor), axis=1)
    for rows in exact_chunks(system, np.flatnonzero(contenders > 1), Budget()):
        columns = [[Fraction(0)] * len(rows), *(_exactly(system, rows, p) for p in planes)]
        for row, exact in zip(rows, zip(*columns, strict=True), strict=True):
            scores[row] = [_float_of(score) for score in exact]
            winner = exact.index(max(exact))
            if scores[row].argmax() != winner:  # rounding tied it with an earlier class
                scores[row, :winner] = np.minimum(
                    scores[row, :winner], np.nextafter(scores[row, winner], -np.inf)
                )
    return scores


def _estimated(system: System, plane: Hyperplane) -> tuple[Floats, Floats]:
    """A w in floating point, and a bound on each row's error."""
    bound = ScoreError(system, plane)
    at_most = bound.at(bound.longest_reach)

    def with_errors(block: Block, scores: Floats) -> tuple[Floats, Floats]:
        errors = np.full(len(scores), at_most)
        if len(close := np.flatnonzero(~(np.abs(scores) > 2**20 * at_most))):
            errors[close] = bound.at(bound.reach(block[close]))
        return scores, errors

    found = np.empty((2, system.shape[0]))
    for start, part in system.map_scores(vector_of(plane, system), with_errors, Budget()):
        found[:, start : start + len(part[0])] = part
    return found[0], found[1]


def _exactly(system: System, rows: Indices, plane: Hyperplane) -> list[Fraction]:
    tops, bottom = exact_scores(system, rows, plane.exact)
    return [Fraction(int(top), int(bottom)) for top in tops]


def _float_of(score: Fraction) -> float:
    """The nearest float that has the same sign."""
    size = math.inf if abs(score) >= 2**1023 else max(abs(float(score)), TINY if score else 0.0)
    return -size if score < 0 else size


def label_array(labels: Sequence[Any]) -> Array:
    """The labels in numpy's own type for them, unless that would change one."""
    objects = np.fromiter(labels, object)
    if len({*map(type, labels)}) > 1 or not np.isscalar(labels[0]):
        return objects
    typed = np.array(labels)
    return typed if all(a == b for a, b in zip(typed.tolist(), labels, strict=True)) else objects
