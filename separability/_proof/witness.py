"""The certificate of "not separable": rows with weights λ > 0 and Aᵀλ = 0, and its check."""

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from separability._budget import Budget
from separability._data.system import System
from separability._numeric.algebra import only_dependency
from separability._numeric.arrays import Array, Floats, Indices, densified, matvec, used_columns
from separability._numeric.blocked import gram
from separability._proof.enclosure import CHEAP_IN_RATIONALS, enclosed_weights

_SOONER_IN_RATIONALS = 10  # rows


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
    rows = np.unique(rows)
    system.points.accuracy(budget)  # which may take a pass, and here has a time limit
    is_tiny = len(rows) <= system.shape[1] + 1 <= _SOONER_IN_RATIONALS
    weights = None if is_tiny else enclosed_weights(system, rows, budget)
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


def exact_weights(system: System, rows: Indices, budget: Budget) -> Array | None:
    """The rows' dependency in whole numbers, if they have just one."""
    return only_dependency(_integer_rows(system, rows, budget), budget)


def witness_of(system: System, rows: Indices, weights: Floats, **flags: Any) -> Witness:
    """Add the point that proved weights give."""
    positive = system.signs[rows] > 0
    if positive.all() or not positive.any():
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
