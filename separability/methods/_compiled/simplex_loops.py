"""The simplex method's pivots, compiled. `dictionary.py` describes the table that they act on."""

import math

import numpy as np

from separability._numeric.arrays import Floats, Indices
from separability._numeric.compiling import compiled
from separability.methods._compiled.kernels import internal
from separability.methods._compiled.pivot_codes import (
    BLAND,
    DANTZIG,
    FREE,
    OPTIMAL,
    RANDOM_EDGE,
    SHADOW_VERTEX,
    STALE,
    UNBOUNDED,
    UNFINISHED,
)

_CANCELLED = 1e-11  # a difference this small beside its terms is a zero that rounding has blurred
# Beside the largest change of a slack along an edge, at a constraint that is all but tight:
_PARALLEL = 1e-9  # a change this small is taken as none,
_SLIGHT = 1e-5  # and one this small is believed only in a fresh table
_SINGULAR = 1e-14  # of a pivot, once rows and columns have one size
_STALL = 10  # pivots in a row that do not move, for each variable, before Bland's rule steps in


@compiled
def climb(
    table: Floats,
    tight: Indices,
    sizes: Floats,
    rule: int,
    rng: np.random.Generator,
    trail: Floats,
    stalled: int,
    trusted: int,
    enough: float,
) -> tuple[int, int, int, int]:
    """Pivot until `trail` is full. Gives the outcome, the pivots, `stalled` and the last column.

    A row of `trail` gets the new vertex, then the pivot's changes to the two objectives. It also
    ends once the objective is `enough`, or at a doubtful pivot after the first `trusted`.
    """
    d, m = len(tight), len(sizes)
    for pivots in range(len(trail)):
        if table[-1, d] >= enough:
            return OPTIMAL, pivots, stalled, -1
        # Only pivots that do not move can cycle, and under Bland's rule they cannot. The shadow
        # rule is Bland's among tied edges, which are all that a cycle could use.
        careful = rule == BLAND or stalled > _STALL * d
        column = _edge(table, tight, BLAND if careful and rule != SHADOW_VERTEX else rule, rng)
        if column < 0:
            return OPTIMAL, pivots, stalled, column
        row = _blocking_row(table, sizes, column, careful)
        if row < 0:
            return UNBOUNDED, pivots, stalled, column
        if pivots >= trusted and _is_doubtful(table, sizes, row, column):
            return STALE, pivots, stalled, -1
        table[row, d] = max(0.0, table[row, d])
        step = -table[row, d] / table[row, column]
        trail[pivots, d], trail[pivots, d + 1] = step * table[-2, column], step * table[-1, column]
        _exchange(table, row, column)
        tight[column], stalled = row, 0 if step else stalled + 1
        for j in range(d):
            trail[pivots, j] = table[m + j, d]
    return UNFINISHED, len(trail), stalled, -1


@internal
def _edge(table: Floats, tight: Indices, rule: int, rng: np.random.Generator) -> int:
    """The column of the rising edge that the rule picks, or −1. Ties go to the lowest row."""
    d, best, highest = len(tight), -1, -math.inf
    for j in range(d):
        rise = table[-1, j]
        if tight[j] == FREE and rise:
            return j  # a line of the region, along which the objective is not level
        if not rise > 0:
            continue
        if rule == DANTZIG:
            merit = rise
        elif rule == BLAND:
            merit = 0.0
        elif rule == RANDOM_EDGE:
            merit = rng.random()
        elif rule == SHADOW_VERTEX:
            merit = min(0.0, table[-2, j]) / rise
        else:
            squares = 0.0
            for i in range(len(table) - 2 - d):
                squares += (table[i, j] / rise) ** 2
            merit = -squares
        if best < 0 or merit > highest or (merit == highest and tight[j] < tight[best]):
            best, highest = j, merit
    return best


@internal
def _blocking_row(table: Floats, sizes: Floats, column: int, lowest_first: bool) -> int:
    """The first constraint that the edge meets, or −1. Of ties, the steepest is most stable."""
    best, nearest, steepest = -1, math.inf, 0.0
    longest = _largest(table, sizes, column)
    for i in range(len(sizes)):
        if table[i, -1] <= 0 < -table[i, column] < _PARALLEL * longest * sizes[i]:
            table[i, column] = 0.0  # the edge runs along this constraint, up to rounding
        fall = -table[i, column]
        if fall > 0:
            distance, slope = max(0.0, table[i, -1]) / fall, fall / sizes[i]
            if distance < nearest or (
                distance == nearest and not lowest_first and slope > steepest
            ):
                best, nearest, steepest = i, distance, slope
    return best


@internal
def _largest(table: Floats, sizes: Floats, column: int) -> float:
    largest = 0.0
    for i in range(len(sizes)):
        largest = max(largest, abs(table[i, column]) / sizes[i])
    return largest


@internal
def _is_doubtful(table: Floats, sizes: Floats, row: int, column: int) -> bool:
    """Whether the pivot may be rounding error: it is slight, and so is its constraint's slack."""
    slight = _SLIGHT * sizes[row]
    return -table[row, column] < slight * _largest(table, sizes, column) and (
        table[row, -1] <= _PARALLEL * sizes[row] * _largest(table, sizes, -1)
    )


@internal
def _exchange(table: Floats, row: int, column: int) -> None:
    """Solve `row` for the variable of `column`, and substitute that in every row."""
    leaving = table[row].copy()
    for i in range(len(table)):
        if table[i, column]:
            factor = table[i, column] / leaving[column]
            for j in range(len(leaving)):
                new = table[i, j] - factor * leaving[j]
                table[i, j] = new if abs(new) > _CANCELLED * abs(table[i, j]) else 0.0
            table[i, column] = factor


@compiled
def tighten(
    table: Floats, tight: Indices, sizes: Floats, widths: Floats, rows: Indices, most: int
) -> bool:
    """Exchange up to `most` free variables for some of `rows`. True if no more can be.

    A row with one free variable goes first, so that a triangular basis is solved with no
    cancellation at all. Otherwise the largest pivot does.
    """
    least = _SINGULAR if len(rows) > len(tight) else 0.0  # a basis is known to be regular
    for _ in range(most):
        row, column, largest = -1, -1, least
        for i in rows:
            count, best, size = 0, -1, least
            for j in range(len(tight)):
                if tight[j] == FREE and table[i, j]:
                    count += 1
                    if abs(table[i, j]) > size * sizes[i] * widths[j]:
                        best, size = j, abs(table[i, j]) / (sizes[i] * widths[j])
            if best >= 0 and (count == 1 or size > largest):
                row, column, largest = i, best, size
                if count == 1:
                    break
        if row < 0:
            return True
        _exchange(table, row, column)
        tight[column] = row
    return False
