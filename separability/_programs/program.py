"""Linear programs as callers give them, checked, and as one list of inequalities."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from separability._budget import Budget, require_memory
from separability._data.points import read_points
from separability._errors import InputError, require_flags
from separability._numeric.arrays import Floats, Indices, densified
from separability._proof.duality import Minimum

_BYTES_PER_ENTRY = 300  # Python integers and their FLINT twins, before any elimination


@dataclass(frozen=True, eq=False)
class Program:
    """Minimise c·x subject to A x <= b, with x free.

    Attributes
    ----------
    start : The numbers of d rows that are tight at the vertex where the simplex method begins.
    plane : Two directions, on which `shadow_size` projects. The shadow rule turns from the first
        to the objective, if the first vertex maximises it.

    >>> Program([-1, -1], [[1, 0], [0, 1]], [2, 3]).arguments["bounds"]
    (None, None)
    """

    c: Floats
    A: Floats
    b: Floats
    start: Indices | None = None
    plane: Floats | None = None

    def __post_init__(self) -> None:
        c = _vector("c", self.c)
        if not len(c):
            raise InputError("c is empty")
        A, b = _constraints("", self.A, self.b, len(c))
        start = None if self.start is None else np.array(self.start)
        plane = None if self.plane is None else _matrix("plane", self.plane)
        if start is not None and (
            start.dtype.kind not in "iu"
            or start.shape != c.shape
            or len(np.intersect1d(start, np.arange(len(A)))) < len(c)
        ):
            raise InputError(f"start must be the numbers of {len(c)} different rows of A")
        if plane is not None and (plane.shape != (2, len(c)) or np.linalg.matrix_rank(plane) < 2):
            raise InputError(f"plane must be two independent directions of {len(c)} entries each")
        start = None if start is None else start.astype(np.intp)
        vars(self).update(c=c.copy(), A=A.copy(), b=b.copy(), start=start, plane=plane)

    @property
    def arguments(self) -> dict[str, Any]:
        """The same program as keyword arguments for `scipy.optimize.linprog`."""
        return {"c": self.c, "A_ub": self.A, "b_ub": self.b, "bounds": (None, None)}


class Names(NamedTuple):
    """What a caller or a file calls the variables, and the rows of A_ub and A_eq."""

    columns: tuple[str, ...]
    ub: tuple[str, ...]
    eq: tuple[str, ...]


class FileBounds(list[tuple[float | None, ...]]):
    """A file's bounds. They carry its names to `verify`, as `linprog` takes no key for those."""

    names: Names


@dataclass(frozen=True, eq=False)
class Inequalities(Minimum):
    """A caller's program as: minimise c·x subject to A x <= b.

    The rows are A_ub, A_eq, −A_eq, and then the finite bounds of the `floored` and the `capped`
    variables. The caller's objective is `sign` c·x + `constant`.
    """

    inequalities: int
    equalities: int
    floored: Indices
    capped: Indices
    sign: int = 1
    constant: float = 0.0
    names: Names | None = None
    start: Indices | None = None  # as in `Program`
    origin: Floats | None = None  # the first direction of its plane

    def row_names(self, names: Names | None) -> list[str]:
        columns, ub, eq = names or (
            [f"x[{j}]" for j in range(len(self.c))],
            [f"A_ub[{i}]" for i in range(self.inequalities)],
            [f"A_eq[{i}]" for i in range(self.equalities)],
        )
        sides = [(j, ">=", -1) for j in self.floored] + [(j, "<=", 1) for j in self.capped]
        bounds = [
            # A row of zeros stands for a bound that is infinite on the wrong side.
            f"{columns[j]} {relation} {sign * (self.b[row] if self.A[row, j] else -math.inf):.15g}"
            for row, (j, relation, sign) in enumerate(sides, start=len(self.b) - len(sides))
        ]
        return [*ub, *eq, *eq, *bounds]


def read_program(
    c: Any,
    A_ub: Any = None,
    b_ub: Any = None,
    A_eq: Any = None,
    b_eq: Any = None,
    bounds: Any = (0, None),
    maximize: bool = False,
    constant: float = 0.0,
    names: Any = None,
    budget: Budget | None = None,
) -> Inequalities:
    if isinstance(c, Program):
        if any(part is not None for part in (A_ub, b_ub, A_eq, b_eq)) or not (
            isinstance(bounds, tuple) and bounds == (0, None)
        ):
            raise InputError("a Program has its own constraints, so pass no others with it")
        read = read_program(**c.arguments, maximize=maximize, constant=constant, budget=budget)
        return replace(read, start=c.start, origin=None if c.plane is None else c.plane[0])
    require_flags(maximize=maximize)
    if (offset := _vector("constant", constant)).shape != (1,):
        raise InputError(f"constant must be one number, not {constant!r}")
    cost = _vector("c", c)
    width = len(cost)
    if not width:
        raise InputError("c is empty")
    count = _length(b_ub) + 2 * _length(b_eq) + 2 * width
    require_memory(_BYTES_PER_ENTRY * count * width, f"a program in {width:,} variables")
    upper, limits = _constraints("_ub", A_ub, b_ub, width, budget)
    equal, targets = _constraints("_eq", A_eq, b_eq, width, budget)
    low, high = _bounds(bounds, width).T
    floored, capped = np.flatnonzero(low > -math.inf), np.flatnonzero(high < math.inf)
    A = np.vstack([upper, equal, -equal, -np.eye(width)[floored], np.eye(width)[capped]])
    b = np.concatenate([limits, targets, -targets, -low[floored], high[capped]])
    A[np.isinf(b)], b[np.isinf(b)] = 0, -1  # no x is above +inf or below −inf
    names = _checked(names, width, len(upper), len(equal))
    sign, parts = -1 if maximize else 1, (len(upper), len(equal), floored, capped)
    return Inequalities(sign * cost, A, b, *parts, sign, float(offset[0]), names)


def _checked(names: Any, *counts: int) -> Names | None:
    if names is not None and (
        not isinstance(names, Sequence) or tuple(map(_length, names)) != counts
    ):
        raise InputError(
            "names must be three lists: for the {:,} variables, the {:,} rows of A_ub "
            "and the {:,} rows of A_eq".format(*counts)
        )
    return None if names is None else Names(*(tuple(map(str, part)) for part in names))


def _length(values: Any) -> int:
    shape = getattr(values, "shape", None)
    if shape is not None:
        return shape[0] if shape else 1
    return len(values) if hasattr(values, "__len__") else 1


def _constraints(
    kind: str, A: Any, b: Any, width: int, budget: Budget | None = None
) -> tuple[Floats, Floats]:
    matrix = np.empty((0, width)) if _is_empty(A) else _matrix(f"A{kind}", A, budget)
    if matrix.shape[1] != width:
        raise InputError(
            f"A{kind} must be a table with a column for each of the {width} entries of c, "
            f"but its shape is {np.shape(A)}"
        )
    limits = _vector(f"b{kind}", b)
    if len(limits) != len(matrix):
        raise InputError(f"A{kind} has {len(matrix)} rows, but b{kind} has {len(limits)} entries")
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


def _matrix(name: str, values: Any, budget: Budget | None = None) -> Floats:
    source = read_points(values, argument=name, budget=budget).source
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
