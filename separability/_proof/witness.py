"""The certificate of "not separable": rows with weights λ > 0 and Aᵀλ = 0, and its check."""

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np
from scipy.linalg import lapack

from separability._budget import Budget
from separability._data.system import System
from separability._numeric.algebra import only_dependency
from separability._numeric.arrays import (
    UNIT_ROUNDOFF,
    Array,
    Floats,
    Indices,
    densified,
    matvec,
    used_columns,
)
from separability._numeric.blocked import gram
from separability._proof.enclosure import CHEAP_IN_RATIONALS, enclosed_weights

_TINY = 10  # rows, up to which rationals are sooner than an enclosure that handles every case
_FEWEST_IN_FLOATS = 5  # rows; fewer are examples, whose weights should be round
_ACCURATE = 1e-8  # enough for the weights that are shown


@dataclass(frozen=True, eq=False)
class Witness:
    """Rows that no plane separates, though one does once any of them is dropped.

    `rows` are positions. They are the certificate, as they fix the exact weights; `weights` are
    those as floats, summing to 1. `point` lies in both classes' convex hulls. Without an
    intercept it is the weighted sum that both classes share, and for a bare system the origin.
    In a joint test of many classes a row may repeat, and `rivals` gives the class, by its place in
    sorted order, that each row fails to beat.

    A witness may hold only `up_to_rounding`: it refutes some data within the shares `deltas` of
    the columns of X. Its certificate is then its `exact` weights or, under a lift or among three
    classes, the `moved` points, one for each of its rows. It is called `irreducible` only if it has
    `planes` to prove that: for each row, one that separates the others.

    Under fixed `signs`, it `needs` those of some columns, given by position. `point` is then the
    positive class's average. The other's differs only in those columns, and the wrong way.
    """

    rows: Indices
    weights: Floats
    point: Floats
    rivals: Indices | None = None
    up_to_rounding: bool = field(default=False, metadata={"since": 2})
    irreducible: bool = field(default=True, metadata={"since": 2})
    deltas: Floats | None = field(default=None, repr=False, metadata={"since": 3})
    exact: tuple[Fraction, ...] = field(default=(), repr=False, metadata={"since": 3})
    moved: tuple[tuple[Fraction, ...], ...] = field(default=(), repr=False, metadata={"since": 3})
    planes: Floats | None = field(default=None, repr=False, metadata={"since": 3})
    needs: tuple[int, ...] = field(default=(), metadata={"since": 3})

    @property
    def is_pending(self) -> bool:
        """Whether its rows have yet to be worked out, which reading them will do."""
        return type(self) is PendingWitness


class PendingWitness(Witness):
    """An exact witness that is proved to exist. It turns into one when it is first read."""

    def __init__(self, find: Callable[[], Witness]) -> None:
        vars(self)["_find"] = find

    def __getattribute__(self, name: str) -> Any:
        if name not in ("up_to_rounding", "is_pending", "__class__", "__dict__"):
            state = vars(self)
            if (find := state.get("_find")) is not None:  # or another thread came first
                state.update(vars(find()))
                object.__setattr__(self, "__class__", Witness)
                state.pop("_find", None)
        return object.__getattribute__(self, name)

    def __repr__(self) -> str:
        return "Witness(its rows are worked out when they are first read)"


def prove_witness(
    system: System, rows: Indices, budget: Budget, cheaply: bool = False
) -> Witness | None:
    """Prove that the rows' only linear dependency has no negative weight.

    Rows whose weight is exactly zero are left out, which makes the rest irreducible. `cheaply`
    gives up where that would need rational arithmetic on many rows.
    """
    rows = np.array(sorted(set(rows.tolist())), np.intp) if len(rows) < 32 else np.unique(rows)
    system.points.accuracy(budget)  # which may take a pass, and here has a time limit
    is_tiny = len(rows) <= system.shape[1] + 1 <= _TINY
    weights = _by_inverse(system, rows) if is_tiny else enclosed_weights(system, rows, budget)
    if weights is None:
        if cheaply and len(rows) > CHEAP_IN_RATIONALS:
            return None
        exact = exact_weights(system, rows, budget)
        if exact is None or exact.min() < 0:
            return None
        rows, weights = rows[exact > 0], (exact[exact > 0] / exact.sum()).astype(np.float64)
    elif weights.min() < 0:
        return None
    return witness_of(system, rows, weights)


def _by_inverse(system: System, rows: Indices) -> Floats | None:
    """The weights of a few rows in general position, if floats prove them all positive.

    They solve a square system C λ = e, whose last equation is Σλ = 1. For any R, and x = R e,
    λ − x = (I − R C) λ. So if the rows of |I − R C| sum to at most α < ½, then C is regular and
    |λ − x| ≤ 2 α max|x|.
    """
    points, count = system.points, len(rows)
    if count != system.shape[1] + 1 or count < _FEWEST_IN_FLOATS or points.magnitude > 1e100:
        return None
    C, identity = np.ones((count, count), order="F"), np.eye(count)
    C[: points.shape[1]] = densified(points.take(rows)).T
    C[:-1] *= system.signs[rows]
    *_, R, failed = lapack.dgesv(C, identity)
    sizes = np.abs(R)
    if failed or not (largest := sizes.max()) < 1e100:
        return None
    # Rounding in the product and in the entries; then the entries' underflow. Doubling covers the
    # rounding of the bound itself, and the constant the product's underflow.
    relative = (count + 2) * UNIT_ROUNDOFF + points.relative_error
    seen = np.abs(R @ C - identity) + relative * (sizes @ np.abs(C))
    alpha = 2 * count * (seen.max() + count * largest * points.absolute_error) + 1e-300
    x = R[:, -1].tolist()
    return np.array(x) if alpha < _ACCURATE and min(x) > 2 * alpha * max(x) > 0 else None


def exact_weights(system: System, rows: Indices, budget: Budget) -> Array | None:
    """The rows' dependency in whole numbers, if they have just one."""
    return only_dependency(_integer_rows(system, rows, budget), budget)


def witness_of(system: System, rows: Indices, weights: Floats, **flags: Any) -> Witness:
    """Add the point that proved weights give."""
    positive = system.signs[rows] > 0
    if np.count_nonzero(positive) in (0, len(rows)):
        point = np.zeros(system.points.shape[1])
    else:
        shares = weights[positive] * (2 if system.intercept else 1)  # each class weighs a half
        with np.errstate(over="ignore"):
            point = matvec(system.points.take(rows[positive]).T, shares)
    for array in (rows, weights, point):
        array.flags.writeable = False
    return Witness(rows, weights, point, None, **flags)


def _integer_rows(system: System, rows: Indices, budget: Budget) -> Array:
    """Python integers whose rows have the same dependencies as these rows of A.

    A Aᵀ has them too. It is far smaller for wide data, and exact in floats for small integers.
    """
    points = system.points
    is_exact = not (points.relative_error or points.absolute_error)
    if is_exact and system.shape[1] > 2 * len(rows) and points.magnitude < 2**26:
        block = system.take(rows)
        block = densified(block[:, used_columns(block)])
        fits = block.shape[1] * max(1.0, points.magnitude) ** 2 < 2**53
        if fits and block.shape[1] > 2 * len(rows) and (block == np.rint(block)).all():
            lower = np.tril(gram(block.T, budget))
            return (lower + np.tril(lower, -1).T).astype(np.int64).astype(object)
    return system.exact(rows, budget=budget).numerators
