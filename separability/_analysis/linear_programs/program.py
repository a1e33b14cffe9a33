"""linprog's arguments, checked, as one list of inequalities."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from separability._budget import require_memory
from separability._errors import InputError
from separability._problem.arrays import Floats, densified
from separability._problem.points import read_points

_BYTES_PER_ENTRY = 300  # Python integers and their FLINT twins, before any elimination


@dataclass(frozen=True, eq=False)
class Program:
    """Minimise c·x subject to A x <= b.

    The rows are A_ub, A_eq, −A_eq, and then the finite bounds.
    """

    c: Floats
    A: Floats
    b: Floats
    names: list[str]  # of the rows, as the caller knows them
    inequalities: int
    equalities: int


def read_program(c: Any, A_ub: Any, b_ub: Any, A_eq: Any, b_eq: Any, bounds: Any) -> Program:
    cost = _vector("c", c)
    width = len(cost)
    if not width:
        raise InputError("c is empty")
    count = _length(b_ub) + 2 * _length(b_eq) + 2 * width
    require_memory(_BYTES_PER_ENTRY * count * width, f"a program in {width:,} variables")
    upper, limits = _constraints("ub", A_ub, b_ub, width)
    equal, targets = _constraints("eq", A_eq, b_eq, width)
    low, high = _bounds(bounds, width).T
    floored, capped = np.flatnonzero(low > -math.inf), np.flatnonzero(high < math.inf)
    A = np.vstack([upper, equal, -equal, -np.eye(width)[floored], np.eye(width)[capped]])
    b = np.concatenate([limits, targets, -targets, -low[floored], high[capped]])
    A[np.isinf(b)], b[np.isinf(b)] = 0, -1  # no x is above +inf or below −inf
    names = [
        *(f"A_ub[{i}]" for i in range(len(upper))),
        *[f"A_eq[{i}]" for i in range(len(equal))] * 2,
        *(f"x[{j}] >= {low[j]:.15g}" for j in floored),
        *(f"x[{j}] <= {high[j]:.15g}" for j in capped),
    ]
    return Program(cost, A, b, names, len(upper), len(equal))


def _length(values: Any) -> int:
    shape = getattr(values, "shape", None)
    if shape is not None:
        return shape[0] if shape else 1
    return len(values) if hasattr(values, "__len__") else 1


def _constraints(kind: str, A: Any, b: Any, width: int) -> tuple[Floats, Floats]:
    matrix = np.empty((0, width)) if _is_empty(A) else _matrix(f"A_{kind}", A)
    if matrix.shape[1] != width:
        raise InputError(
            f"A_{kind} must be a table with a column for each of the {width} entries of c, "
            f"but its shape is {np.shape(A)}"
        )
    limits = _vector(f"b_{kind}", b)
    if len(limits) != len(matrix):
        raise InputError(f"A_{kind} has {len(matrix)} rows, but b_{kind} has {len(limits)} entries")
    return matrix, limits


def _is_empty(values: Any) -> bool:
    return values is None or _length(values) == 0


def _vector(name: str, values: Any) -> Floats:
    if _is_empty(values):
        return np.empty(0)
    if isinstance(values, np.ndarray):
        values = np.atleast_1d(values.squeeze())
    matrix = _matrix(name, [values] if np.isscalar(values) else values)
    if min(matrix.shape) > 1:
        raise InputError(f"{name} must be a vector, but its shape is {matrix.shape}")
    return matrix.ravel()


def _matrix(name: str, values: Any) -> Floats:
    source = read_points(values, argument=name).source
    count, width = source.shape
    require_memory(_BYTES_PER_ENTRY * count * width, f"{name}, {count:,} by {width:,},")
    matrix = densified(source.take(slice(None)))
    if source.relative_error:
        tops, bottoms = source.exact(np.arange(count), np.arange(width))
        for (row, column), value in np.ndenumerate(matrix):
            top, bottom = value.as_integer_ratio()
            if top * bottoms[column] != tops[row, column] * bottom:
                raise InputError(
                    f"{name}, row {row}, column {column}: float64 cannot hold this number; "
                    "convert it to a float, or scale its constraint to whole numbers"
                )
    return matrix


def _bounds(bounds: Any, width: int) -> Floats:
    """A (low, high) row for each variable. As for linprog, None and NaN mean no bound."""
    if _is_empty(bounds):
        bounds = (0, None)
    try:
        if hasattr(bounds, "lb"):  # scipy.optimize.Bounds
            bounds = np.column_stack(np.broadcast_arrays(bounds.lb, bounds.ub))
        given = np.atleast_2d(np.array(bounds, dtype=object))
        pairs = given.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError("bounds must be (low, high) pairs of numbers or None") from error
    if pairs.shape not in ((1, 2), (2, 1), (width, 2)):
        raise InputError(
            f"bounds must be one (low, high) pair, or one for each of the {width} variables, "
            f"but its shape is {pairs.shape}"
        )
    changed = given[(given != pairs.astype(object)) & ~np.isnan(pairs)]
    if len(changed):
        raise InputError(f"bounds: {changed[0]!r} is not a number that float64 can hold")
    pairs = pairs.reshape(-1, 2)
    return np.broadcast_to(np.where(np.isnan(pairs), [-math.inf, math.inf], pairs), (width, 2))
