"""Exact linear algebra on matrices of Python integers, through FLINT."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from separability._budget import Budget, OutOfTime
from separability._problem.arrays import Array

_PRIME = 2**61 - 1
_LEAST_SECONDS = 1e-10  # of an exact solve, for each bit of an entry and the order cubed


def flint_matrix(integers: Array) -> Any:
    from flint import fmpz_mat

    rows, columns = integers.shape
    return fmpz_mat(rows, columns, integers.ravel().tolist())


def python_matrix(matrix: Any) -> Array:
    entries = np.array([int(entry) for entry in matrix.entries()], dtype=object)
    return entries.reshape(matrix.nrows(), matrix.ncols())


def independent_columns(matrix: Any) -> list[int]:
    """The first independent columns of a FLINT matrix, found modulo a large prime.

    They are surely independent. Very rarely some are missed, so never infer dependence from this.
    """
    from flint import nmod_mat

    reduced, rank = nmod_mat(matrix, _PRIME).rref()
    pivots: list[int] = []
    for column in range(matrix.ncols()):
        if len(pivots) < rank and int(reduced[len(pivots), column]):
            pivots.append(column)
    return pivots


def integer_combination(
    numerators: Array, denominators: Array, factors: Sequence[Fraction]
) -> tuple[Array, int]:
    """Σ factor · column for rational columns, as integers over one positive denominator."""
    terms = [factor / bottom for factor, bottom in zip(factors, denominators, strict=True)]
    common = math.lcm(*(term.denominator for term in terms))
    whole = np.array([term.numerator * (common // term.denominator) for term in terms], object)
    return numerators @ whole if terms else np.zeros(len(numerators), object), common


def only_dependency(rows: Array, budget: Budget) -> Array | None:
    """Integers λ with λᵀ rows = 0 and Σλ > 0, if they exist and are unique up to scale."""
    count = len(rows)
    matrix = flint_matrix(rows)
    pivots = independent_columns(matrix)
    if len(pivots) == count:
        return None
    # FLINT cannot be interrupted, so a solve that would clearly overrun the limit is not begun.
    if _LEAST_SECONDS * count**3 * np.abs(rows[0]).max(initial=1).bit_length() > budget.remaining:
        raise OutOfTime
    if len(pivots) < count - 1:
        basis, nullity = matrix.transpose().nullspace()
        weights = np.array([int(basis[i, 0]) for i in range(count)], dtype=object)
        total = weights.sum()
        return (weights if total > 0 else -weights) if nullity == 1 and total else None
    square = np.vstack([rows[:, pivots].T, np.ones((1, count), dtype=object)])
    sums_to_one = np.eye(count, 1, 1 - count, dtype=int)
    try:
        solution, _ = flint_matrix(square).solve(flint_matrix(sums_to_one)).numer_denom()
    except ZeroDivisionError:
        return None
    others = flint_matrix(np.delete(rows, pivots, axis=1))
    if any((solution.transpose() * others).entries()):
        return None
    return python_matrix(solution)[:, 0]
