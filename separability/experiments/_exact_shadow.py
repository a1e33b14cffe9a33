"""The shadow rule in whole numbers, for shadows whose detail is too fine for floating point."""

from collections.abc import Iterator
from copy import copy
from fractions import Fraction

import numpy as np

from separability._budget import Budget
from separability._data.rationals import rationals
from separability._errors import UndecidedError
from separability._numeric.arrays import Array, Floats, Indices
from separability._programs.program import Program

_MOST_WORK = 2**27  # entries of the table that pivots may update


def most_pivots(program: Program) -> int:
    """How long a walk may be, if it is to be exact."""
    return _MOST_WORK // ((len(program.A) + 2) * (len(program.c) + 1))


def too_large() -> UndecidedError:
    return UndecidedError(
        "floating point cannot be trusted with this shadow, and it is too large to count exactly"
    )


def exact_shadow_size(
    program: Program, rows: Indices, axes: Floats, pivots: int, budget: Budget
) -> int:
    """The count for the program's stored numbers, guided by a walk in floating point.

    That walk took so many `pivots`, from the vertex `rows`, which is best for the first of two
    `axes`. These are given as combinations of the plane's directions.
    """
    if 2 * pivots > most_pivots(program):  # that walk skipped what it could not see
        raise too_large()
    start = _Vertex(program, rows, axes, budget)
    # In exact terms, the walk's vertex may be a few pivots from being feasible, or the best.
    if not start.reach_region():
        return 0
    while rising := [j for j in start.columns if start.table[-2, j] > 0]:
        if start.advance(min(rising, key=start.tight.__getitem__)) is None:
            raise _too_fine()
    edges = dict(copy(start).edges(1))
    if not any(edges.values()):
        return max(1, len(edges))
    return len(edges | dict(start.edges(-1))) - 1


class _Vertex:
    """A dictionary, as in `Dictionary`, times the determinant of its basis (Edmonds).

    Its rows are the m slacks and the two axes. The last column has their values at the vertex.
    """

    def __init__(self, program: Program, rows: Indices, axes: Floats, budget: Budget) -> None:
        assert program.plane is not None
        slacks = rationals(np.vstack([-program.A.T, program.b])).numerators.T
        plane = _whole(axes) @ _whole(np.column_stack([program.plane, np.zeros(2)]))
        self.table, self.determinant = np.vstack([slacks, plane]), 1
        self.tight: dict[int, int] = {}  # the constraint of each column
        self.budget, self.pivots_left = budget, most_pivots(program)
        free = set(range(len(program.c)))
        for row in rows:
            if (column := next((j for j in free if self.table[row, j]), None)) is None:
                raise _too_fine()
            free.remove(column)
            self._pivot(row, column)
        self.columns = [*self.tight]
        if self.table[:, [*free]].any():
            raise _too_fine()

    def reach_region(self) -> bool:
        """Mend the first failing constraint until none fails. False if one cannot be mended."""
        while len(failing := np.flatnonzero(self.table[:-2, -1] < 0)):
            if not (helping := [j for j in self.columns if self.table[failing[0], j] > 0]):
                return False
            self._pivot(failing[0], min(helping, key=self.tight.__getitem__))
        return True

    def edges(self, way: int) -> Iterator[tuple[Fraction, bool]]:
        """Each edge of the shadow, by a number for its direction, and whether it has no end.

        In each quarter turn the objective is origin + λ goal, as λ goes from 0 to infinity.
        """
        turning = np.array([[1, 0], [0, way]], object)
        for quarter in range(4):
            while True:
                origin, goal = (turning @ self.table[-2:]).tolist()
                rising = (j for j in self.columns if goal[j] > 0)
                column = self._least(rising, [-value for value in origin], goal, self.tight)
                if column is None:
                    break
                if (moved := self.advance(column)) is not False:
                    share = Fraction(-origin[column], goal[column] - origin[column])
                    yield way * (quarter + share), moved is None
                if moved is None:
                    return
            turning = np.array([turning[1], -turning[0]])

    def advance(self, column: int) -> bool | None:
        """Follow an edge to its end, and say whether it had a length. None if it has no end."""
        falls, slacks = (-self.table[:-2, column]).tolist(), self.table[:-2, -1].tolist()
        falling = (i for i, fall in enumerate(falls) if fall > 0)
        if (row := self._least(falling, slacks, falls, range(len(falls)))) is None:
            return None
        self._pivot(row, column)
        return slacks[row] > 0

    @staticmethod
    def _least(
        among: Iterator[int], tops: list[int], bottoms: list[int], rank: dict[int, int] | range
    ) -> int | None:
        """Where top / bottom is least. Ties go to the first constraint, by Bland's rule."""
        best = next(among, None)
        if best is not None:
            for k in among:
                if (tops[k] * bottoms[best], rank[k]) < (tops[best] * bottoms[k], rank[best]):
                    best = k
        return best

    def _pivot(self, row: int, column: int) -> None:
        self.budget.check()
        self.pivots_left -= 1
        if self.pivots_left < 0:
            raise too_large()
        pivot, leaving = self.table[row, column], self.table[row].copy()
        leaving[column] -= self.determinant
        divisor = self.determinant if pivot > 0 else -self.determinant
        self.table = (pivot * self.table - np.outer(self.table[:, column], leaving)) // divisor
        self.determinant, self.tight = abs(pivot), self.tight | {column: int(row)}


def _whole(matrix: Floats) -> Array:
    """A positive multiple of it."""
    return rationals(matrix.reshape(-1, 1)).numerators.reshape(matrix.shape)


def _too_fine() -> UndecidedError:
    return UndecidedError("floating point found no true vertex from which to follow the shadow")
