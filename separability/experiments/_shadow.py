"""The shadow of a polyhedron: its projection on a plane, which bounds the shadow rule's pivots."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from separability._budget import Budget, OutOfTime
from separability._errors import Argument, InputError, UndecidedError
from separability._numeric.arrays import Floats
from separability._programs.program import Program
from separability._questions.asking import Progress, asking
from separability.experiments._exact_shadow import exact_shadow_size, most_pivots, too_large
from separability.methods._compiled.dictionary import Dictionary, Pivoting
from separability.methods._compiled.pivot_codes import (
    INFEASIBLE,
    OPTIMAL,
    SHADOW_VERTEX,
    STEEPEST_EDGE,
    UNBOUNDED,
)
from separability.methods._function import DEFAULT_CAP

# A turn is in radians, and a length is a share of the longest edge's.
_RESOLVED = 1e-14  # a turn or a length that floating point can tell from none
_STRAIGHT, _SHORTEST = 1e-11, 1e-9  # less may come of rounding in the program's own numbers
_GAP = 1e4  # it is put down to that only if all other detail is this many times over the line


def shadow_size(
    program: Program,
    plane: Any = None,
    *,
    time_limit: float | None = None,
    progress: Progress = False,
) -> int:
    """The number of vertices of the feasible region's projection on a plane.

    `plane` is two directions, by default the program's own. The shadow rule is taken once round
    the projection, so the time grows with the count. An empty region has no vertices.

    A program in whole numbers is counted exactly. Any other is counted in floating point, and again
    exactly if it has detail too fine for that. Rounding in its numbers splits vertices and bends
    edges; those are merged again if they are far finer than all the other detail.

    >>> from separability.experiments import goldfarb
    >>> shadow_size(goldfarb(5))
    32

    Raises
    ------
    UndecidedError
        If time runs out, or an exact count is needed and would take too long.
    """
    if not isinstance(program, Program):
        raise InputError(f"shadow_size takes a Program, not {type(program).__name__}")
    if plane is not None:
        program = Program(program.c, program.A, program.b, program.start, plane)
    with asking(time_limit, progress) as call:
        shadow = Shadow(program, call.budget)
        try:
            return shadow.size()
        except OutOfTime:
            raise UndecidedError("time ran out. Allow more with ", Argument("time_limit")) from None


class Shadow:
    """Finds the edges of the projection, each by the angle of the objective that is level on it."""

    def __init__(self, program: Program, budget: Budget) -> None:
        if program.plane is None:
            raise InputError("this program has no plane of its own; pass two directions as plane")
        basis, self.triangle = np.linalg.qr(program.plane.T)
        self.program, self.axes = program, basis.T
        self.here = Dictionary(program.A, program.b)
        self.is_whole = not (np.column_stack([program.A, program.b]) % 1).any()
        cap = most_pivots(program) if self.is_whole else DEFAULT_CAP
        self.run = Pivoting(budget, np.random.default_rng(0), cap, room=math.inf)

    def size(self) -> int:
        program = self.program
        reached, _ = self.here.reach_vertex(program.start, STEEPEST_EDGE, self.run)
        if self._checked(reached) != OPTIMAL:
            return 0
        first = self._bounded_angle()
        if first is None:
            return 0
        rows, edges = self.here.rows, [*self._turn(first, 1)]
        endless = self.here.column >= 0
        if endless:
            self.here.stand_on(self.run.budget, rows)
            edges += self._turn(first, -1)
        if not self.is_whole and (corners := _corners(*np.vstack(edges).T)) is not None:
            return corners if endless else corners + 1
        cos, sin = math.cos(first), math.sin(first)
        axes = np.linalg.solve(self.triangle, [[cos, -sin], [sin, cos]]).T
        return exact_shadow_size(program, rows, axes, self.run.pivots, self.run.budget)

    def _direction(self, angle: float) -> Floats:
        return np.array([math.cos(angle), math.sin(angle)]) @ self.axes

    def _bounded_angle(self) -> float | None:
        """Stand on a vertex that is best for some angle. None if the shadow holds a whole line."""
        low, high = 1 - math.pi, 1 + math.pi  # about 1, where no family has an edge
        while high - low > _STRAIGHT:
            angle = (low + high) / 2
            across = self._direction(angle + math.pi / 2)
            outcome = self.here.climb(self._direction(angle), STEEPEST_EDGE, self.run, across)
            if self._checked(outcome) == OPTIMAL:
                lines = self.here.table[-2, :-1][self.here.tight < 0]
                return None if lines.any() else angle
            # Only the angles that make an obtuse one with this endless edge are left.
            sideways, rise = self.here.table[-2:, self.here.column]
            behind = angle + math.atan(sideways / rise) + math.pi
            if high - low > math.pi + 1:
                low, high = behind - math.pi / 2, behind + math.pi / 2
            elif sideways / rise < 0:
                low = behind - math.pi / 2
            else:
                high = behind - 3 * math.pi / 2
        return None

    def _turn(self, first: float, way: int) -> Iterator[Floats]:
        """The (angle, length) of each edge, in a full turn or up to an edge with no end."""
        for quarter in range(4):
            begin, self.run.trail = first + way * quarter * math.pi / 2, []
            goal, origin = self._direction(begin + way * math.pi / 2), self._direction(begin)
            outcome = self._checked(self.here.climb(goal, SHADOW_VERTEX, self.run, origin))
            moves = [part[:, -2:] for part in self.run.trail]
            if outcome == UNBOUNDED:
                moves.append(self.here.table[None, -2:, self.here.column])
            falls, rises = np.vstack(moves).T
            lengths = np.hypot(falls, rises)
            if outcome == UNBOUNDED:
                lengths[-1] = math.inf
            yield np.column_stack([begin + way * np.arctan2(-falls, rises), lengths])
            if outcome == UNBOUNDED:
                return

    def _checked(self, outcome: int) -> int:
        if self.is_whole and self.run.pivots >= self.run.cap:
            raise too_large()
        if outcome not in (OPTIMAL, UNBOUNDED, INFEASIBLE):
            raise UndecidedError(f"the shadow was not closed after {self.run.pivots:,} pivots")
        return outcome


def _corners(angles: Floats, lengths: Floats) -> int | None:
    """How often the edges turn. None if floating point leaves that in doubt."""
    lengths = lengths / (lengths[np.isfinite(lengths)].max(initial=0) or 1)
    turns = np.diff(np.sort(angles))
    if (lengths > _RESOLVED).all() and (turns > _RESOLVED).all():
        return len(turns)
    long = lengths > _SHORTEST
    turns = np.diff(np.sort(angles[long]))
    turns = turns[turns > _STRAIGHT]
    is_clear = (lengths[long] > _GAP * _SHORTEST).all() and (turns > _GAP * _STRAIGHT).all()
    return len(turns) if is_clear else None
