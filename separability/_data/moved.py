"""The data that the numbers may stand for: each entry of X may move by its column's share δ."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

import numpy as np

from separability._budget import Budget
from separability._data.lifts import Lifted, lifted
from separability._data.numbers import DOUBLE, SINGLE
from separability._data.points import read_points
from separability._data.rivals import RivalRows
from separability._data.sources import Source, WithDeltas
from separability._data.system import System
from separability._numeric.arrays import Array, Floats, Indices


def by_last_bits(points: Source) -> Source:
    """Every column may move by 4 ε of the array's type. This is what `fragile` speaks of."""
    return WithDeltas(points, np.full(points.shape[1], 4 * points.resolution))


def moves_freely(system: System) -> bool:
    """Whether each entry of A moves by itself, which a lift's and the joint test's do not."""
    return not isinstance(system.points, Lifted | RivalRows)


def own_points(system: System) -> Source:
    """The caller's points behind a system."""
    points = system.points.base.points if isinstance(system.points, RivalRows) else system.points
    return points.base if isinstance(points, Lifted) else points


def is_coarse(system: System) -> bool:
    """Whether the rule finds a column in half precision."""
    points = own_points(system)
    return points.by_rule and bool(points.deltas.max() > SINGLE)


def witness_deltas(system: System, budget: Budget) -> Floats:
    """How far a witness may move each column of X. Half precision is so coarse that it can lose a
    real margin, so rows that conflict only within its δ are not taken to refute anything."""
    deltas = own_points(system).accuracy(budget).deltas
    return np.where(deltas > SINGLE, DOUBLE, deltas) if is_coarse(system) else deltas


def own_rows(system: System, rows: Indices) -> Indices:
    """The point behind each row."""
    return system.points.locate(rows)[0] if isinstance(system.points, RivalRows) else rows


def exact_points(system: System, rows: Indices) -> Array:
    """The points behind these rows, as fractions."""
    points = own_points(system)
    places, order = np.unique(own_rows(system, rows), return_inverse=True)
    exact = points.exact(places, np.arange(points.shape[1]))
    return np.asarray(np.frompyfunc(Fraction, 2, 1)(*exact))[order]


def reread(system: System, reading: Callable[[Source], Source]) -> System:
    """The same system, with the caller's points passed through a function."""
    points = system.points
    if not isinstance(points, RivalRows):
        return replace(system, points=_lifted_like(points, reading(own_points(system))))
    base = reread(points.base, reading)
    return System.bare(RivalRows(base.points, points.codes, points.others + 1, base.intercept))


def with_points(system: System, rows: Indices, moved: Array) -> System:
    """These rows, which may repeat, each made from a point of `moved` instead of its own."""
    copies, rival_rows = read_points(moved).source, system.points
    if not isinstance(rival_rows, RivalRows):
        return System(_lifted_like(system.points, copies), system.signs[rows], system.intercept)
    (places, rivals), base = rival_rows.locate(rows), rival_rows.base
    copies, codes = _lifted_like(base.points, copies), rival_rows.codes[places]
    again = RivalRows(copies, codes, rival_rows.others + 1, base.intercept)
    return System.bare(again).subset(again.number(np.arange(len(rows)), rivals))


def plain_view(system: System, rows: Indices) -> tuple[System, Indices] | None:
    """The rows in a system whose entries move freely: their own, or that of the two classes of a
    joint test that they compare. None if there is no such system."""
    rival_rows = system.points
    if not isinstance(rival_rows, RivalRows):
        return (system, rows) if moves_freely(system) else None
    places, rivals = rival_rows.locate(rows)
    classes = np.union1d(rivals, rival_rows.codes[places])
    if len(classes) > 2 or not moves_freely(rival_rows.base):
        return None
    signs = np.where(rival_rows.codes == classes[1], 1, -1).astype(np.int8)
    return replace(rival_rows.base, signs=signs), places


def _lifted_like(model: Source, points: Source) -> Source:
    return lifted(points, model.lift) if isinstance(model, Lifted) else points
