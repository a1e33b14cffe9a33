"""A plane through lifted points, as a surface in the user's own coordinates."""

import math
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from separability._data.lifts import lift_degree, monomials
from separability._data.question import Question
from separability._numeric.arrays import Floats
from separability._proof.hyperplane import Hyperplane


@dataclass(frozen=True, eq=False)
class Sphere:
    """The class `inside` lies within `radius` of `centre`. None stands for "all the rest"."""

    centre: Floats
    radius: float
    inside: Any


@dataclass(frozen=True, eq=False)
class Quadric:
    """xᵀ matrix x + linear·x + constant, above zero on the positive class.

    `is_ellipsoid` speaks of this surface, exactly; another separating quadric may differ.
    """

    matrix: Floats
    linear: Floats
    constant: float
    is_ellipsoid: bool


@dataclass(frozen=True, eq=False)
class Polynomial:
    """Σ coefficient · monomial + constant, above zero on the positive class."""

    terms: dict[str, float]
    constant: float


@dataclass(frozen=True, eq=False)
class Scores:
    """A row x is of class `classes[k]` where coef[k]·x + intercept[k] is highest."""

    classes: tuple[Any, ...]
    coef: Floats
    intercept: Floats


Surface: TypeAlias = Sphere | Quadric | Polynomial | Scores


def surface_of(plane: Hyperplane, question: Question) -> Surface | None:
    if question.classes is not None:
        table = np.pad(plane.coef.reshape(len(question.classes) - 1, -1), ((1, 0), (0, 0)))
        if question.intercept:
            return Scores(question.classes, table[:, :-1], table[:, -1])
        return Scores(question.classes, table, np.zeros(len(table)))
    if question.lift is None:
        return None
    if question.lift == "sphere" and plane.exact[-2]:
        return _sphere(plane, question)
    if question.lift != "sphere" and lift_degree(question.lift) == 2:
        return _quadric(plane, question.shape[1])
    # This includes the sphere of infinite radius: a plane.
    terms = dict(zip(question.coefficient_names(), plane.coef.tolist(), strict=True))
    return Polynomial(terms, plane.intercept)


def _sphere(plane: Hyperplane, question: Question) -> Sphere:
    *linear, square, constant = plane.exact
    centre = [-value / (2 * square) for value in linear]
    radius_squared = sum(value**2 for value in centre) - constant / square
    return Sphere(
        np.array([float(_decimal(value)) for value in centre]),
        float(_decimal(radius_squared).sqrt()),
        question.positive if square < 0 else question.negative,
    )


def _decimal(value: Fraction) -> Decimal:
    """A step on the way to a float, with the range for any square."""
    return Decimal(value.numerator) / value.denominator


def _quadric(plane: Hyperplane, width: int) -> Quadric:
    matrix = np.zeros((width, width), dtype=object)
    for (i, j), value in zip(monomials(width, 2)[width:], plane.exact[width:-1], strict=True):
        matrix[i, j] = matrix[j, i] = value if i == j else value / 2
    return Quadric(matrix.astype(float), plane.coef[:width], plane.intercept, _is_definite(matrix))


def _is_definite(matrix: np.ndarray) -> bool:
    """Sylvester's test by fraction-free elimination, whose pivots are the leading minors."""
    common = math.lcm(*(value.denominator for value in matrix.flat))
    rest = np.frompyfunc(int, 1, 1)(matrix * (common if matrix[0, 0] > 0 else -common))
    previous = 1
    while len(rest):
        pivot = rest[0, 0]
        if pivot <= 0:
            return False
        rest = (rest[1:, 1:] * pivot - np.outer(rest[1:, 0], rest[0, 1:])) // previous
        previous = pivot
    return True
