"""Exact linear algebra on matrices of Python integers, through FLINT."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from separability._budget import Budget
from separability._numeric.arrays import Array, Floats

CHEAP_IN_RATIONALS = 60  # rows
_PRIME = 2**61 - 1
# Generous estimates, in seconds. FLINT cannot be interrupted, so what will not fit is not begun.
_SOLVE_SECONDS = 4e-10  # for each bit of an entry, and the order cubed
_PRODUCT_SECONDS = 2e-9  # for each product of two machine words
_ENTRY_SECONDS = 1e-6  # to move an integer between Python and FLINT
_SHORT = 0.3  # a step that may overrun a limit, so that small cores are always tried


def require_exact_time(
    budget: Budget, rows: int, columns: int, bits: int = 0, solves: int = 0
) -> None:
    """Stop unless there is time to eliminate or multiply such a matrix, and for these solves."""
    order, words = min(rows, columns), 1 + bits / 64
    seconds = rows * columns * (_ENTRY_SECONDS + _PRODUCT_SECONDS * order * words)
    budget.check(max(0.0, seconds + solves * _SOLVE_SECONDS * order**3 * bits - _SHORT))


def bit_length(integers: Array) -> int:
    """That of the largest among a spread of the rows."""
    return int(np.abs(integers[:: 1 + len(integers) // 8]).max(initial=1)).bit_length()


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


def whole_sums(highs: Floats, lows: Floats) -> Array:
    """Integers in about the proportions of highs + lows > 0, with twice the digits of a float."""
    powers = np.frexp(highs)[1]
    tops = np.ldexp(np.column_stack([highs, lows]), 106 - powers[:, None]).tolist()
    pairs = zip(tops, (powers - powers.min()).tolist(), strict=True)
    return np.array([(int(high) + int(low)) << shift for (high, low), shift in pairs], object)


def only_dependency(rows: Array, budget: Budget) -> Array | None:
    """Integers λ with λᵀ rows = 0 and Σλ > 0, if they exist and are unique up to scale."""
    count, width = rows.shape
    require_exact_time(budget, count, width)
    matrix = flint_matrix(rows)
    pivots = independent_columns(matrix)
    if len(pivots) == count:
        return None
    require_exact_time(budget, count, width, bit_length(rows), solves=1)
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
