"""Linear programs for a method that cannot refute, such as the perceptron.

Such a method answers quickly when a question has a wide margin, and never when it has none. So it
is asked only for modest gains, each seen from the best point so far, in units of the room there.
"""

from collections.abc import Callable, Iterator
from fractions import Fraction

import numpy as np
from scipy import linalg

from separability._numeric.arrays import Array, Floats
from separability._programs.regions import (
    Region,
    fractions,
    power_near,
    rounded,
    whole,
)

# Given rows and a cap on steps: a w with rows·w > 0 or None, and whether more steps might find one.
Finder = Callable[[Floats, int], tuple[Floats | None, bool]]

_KEPT = 0.25  # the share of each slack that a step must leave
_INWARDS = 0.3  # units that a step of the least depth must also move towards the middle
_SURE = 0.5  # a depth at which all that fits well inside one unit, so the margin is wide
_BOLDER = 1.5  # the depth's growth after a success
_FIRST_STEPS, _MOST_STEPS = 20, 2**12  # for each variable: a question's first cap, and its last
_TRUST = 4  # one unit reaches no farther than this many times the point's own size
_HOME = 16  # beyond this many times the farthest constraint, the middle lies back towards 0
_THINNEST = Fraction(1, 2**70)  # the loosening at which a region is taken to have no inside
_STUCK = Fraction(1, 2**20)


def improvements(
    find: Finder,
    region: Region,
    rows: Array,
    cost: Array,
    z: Array,
    least: Callable[[Array], Fraction],
) -> Iterator[Array]:
    """Points with rows·z > 0, each lower in cost·z than the last by about `least(z)` or more.

    `rows` are integers; points are fractions and end with a 1; `region` gives typical distances. It
    ends when the method cannot find such a point within its largest cap.
    """
    width = len(z) - 1
    units = np.array([1 << top.bit_length() for top in abs(rows[:, :-1]).max(axis=1)], object)
    normals = (rows[:, :-1] / units[:, None]).astype(np.float64)
    steepest = abs(cost[:-1]).max()
    slope = (cost[:-1] / steepest).astype(np.float64)
    depth, steps, scores = 1.0, _FIRST_STEPS * (width + 1), rows @ whole(z)[0]
    while True:
        size = max(region.scale, abs(z[:-1]).max())
        top, bottom = (size * whole(z)[1]).as_integer_ratio()
        slacks = np.minimum(scores * bottom, units * top << 1000) / (units * top)
        frame, seen = _frame(normals, slacks.astype(np.float64))
        if frame is None:
            return
        gain = linalg.norm(slope @ frame)  # from a step of one unit
        downhill = -slope @ frame / gain
        # The gradient of Σ log slack points to the middle. Alone, it would run off along any ray.
        place, home = (
            (z[:-1] / size).astype(np.float64),
            float(min(_HOME * region.reach / size, 1e9)),
        )
        inwards = seen.sum(axis=0) - len(rows) * place @ frame / (home**2 + place @ place)
        inwards -= (inwards @ downhill) * downhill
        shallowest = min(rounded(least(z) / (steepest * size)) / gain, 1e100)
        while True:
            asked = max(depth, shallowest)
            question = _question(seen, downhill, inwards if asked == depth else 0 * inwards, asked)
            w, capped = find(question, steps)
            if w is not None:
                # The question was posed in floating point, so its answer is checked on the program.
                moved = _stepped(z, frame @ w[:-1], size * Fraction(asked) / Fraction(w[-1]))
                scores = rows @ whole(moved)[0]
                if (scores > 0).all() and cost @ (moved - z) < 0:
                    break
            if depth > max(_SURE, shallowest):
                depth = max(_SURE, depth / 2)
            elif capped and steps < _MOST_STEPS * (width + 1):
                steps *= 4
            else:
                return
        z, depth = moved, min(asked * _BOLDER, 1e100)
        yield z


@np.errstate(all="ignore")
def _frame(normals: Floats, slacks: Floats) -> tuple[Floats | None, Floats]:
    """Axes in which the ellipsoid Σ (change of slack / slack)² <= 1 is the unit ball (Dikin).

    Also gives the relative change of each slack along each axis.
    """
    relative, width = normals / slacks[:, None], normals.shape[1]
    if not np.isfinite(relative).all():
        return None, relative
    stacked = np.vstack([relative, np.eye(width) / _TRUST])
    order = np.argsort(-np.abs(stacked).max(axis=1))  # heavy rows first keeps the QR accurate
    Q, R, columns = linalg.qr(stacked[order], mode="economic", pivoting=True)
    frame = linalg.solve_triangular(R, np.eye(width))[np.argsort(columns)]
    return frame, Q[np.argsort(order)[: len(relative)]]


def _question(seen: Floats, downhill: Floats, inwards: Floats, depth: float) -> Floats:
    """Rows for (v, t): the step depth × v / t descends by depth, and leaves some of each slack."""
    asks, off_centre = [np.append(downhill, -1)], linalg.norm(inwards)
    if off_centre > 1:
        towards = _INWARDS * min(off_centre, depth / _SURE)
        asks.append(np.append(depth * inwards / off_centre, -towards))
    keeps = np.column_stack([depth * seen, np.full(len(seen), 1 - _KEPT)])
    return np.vstack([*asks, keeps, np.append(0 * downhill, 1)])


def _stepped(z: Array, direction: Floats, length: Fraction) -> Array:
    """z + length × direction. The length is cut to a float's digits, so that z's stay few."""
    unit = power_near(length)
    return z + fractions([*(direction * float(length / unit)), 0]) * unit


def inner_point(find: Finder, region: Region, rows: Array) -> Array | None:
    """A point with rows·z > 0. The rows are loosened until 0 is one, and then tightened again."""
    width, scale = rows.shape[1] - 1, region.scale
    z = fractions([0] * width + [scale, 1])
    wanted = abs(rows[:, :-1]).max(axis=1) * scale
    give = [
        max(0, -((have - want) // scale)) for have, want in zip(rows[:, -1], wanted, strict=True)
    ]
    loose = np.column_stack([rows[:, :-1], np.array(give, object), rows[:, -1]])
    cost = fractions([0] * width + [1, 0])
    points = improvements(find, region, loose, cost, z, lambda z: abs(z[-2]) * _STUCK)
    while not (rows @ whole(np.delete(z, -2))[0] > 0).all():
        found = next(points, None)
        if found is None or 0 < found[-2] < _THINNEST * scale:
            return None
        z = found
    return np.delete(z, -2)
