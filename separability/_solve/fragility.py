"""What to do when a plane separates the exact numbers, but not all that they may stand for.

`auto` settles that in floating point, unless the data is at the very edge of what δ allows. The
sure way is one more system, whose solutions are the planes that survive. The entries of a lift or a
joint test move together, so there that system can only show that a surface survives. That none does
is shown by moved copies of the points. A surface that must bend in the last bits can escape both.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import TypeAlias

import numpy as np
from scipy import sparse

from separability._budget import Budget
from separability._data.moved import (
    exact_points,
    is_coarse,
    moves_freely,
    own_points,
    own_rows,
    with_points,
    witness_deltas,
)
from separability._data.numbers import DOUBLE
from separability._data.rationals import Rationals
from separability._data.sources import Source
from separability._data.system import System
from separability._numeric.arrays import (
    TINY,
    Array,
    Block,
    Indices,
    densified,
    joined,
)
from separability._proof.hyperplane import Hyperplane, plane_from
from separability._proof.rounding import prove_by_moved_points, prove_by_weights
from separability._proof.survival import ProvedPlane, frail_rows, prove_plane, worst_moves
from separability._proof.witness import Witness, exact_weights
from separability._solve.near_witness import near_witness, with_planes

_MOST_ROUNDS = 60  # of adding moved copies
_WIDEST_COARSE = 64  # columns, up to which half precision is worth the sure way
_STEPS = 64  # a copy moves by a whole number of these parts of δ

# Decides a system whose numbers are exact.
Solver: TypeAlias = Callable[[System], Hyperplane | Witness | None]


def settle(system: System, solve: Solver, budget: Budget) -> ProvedPlane | Witness | None:
    """A plane that survives rounding, a witness up to rounding, or None if that stays open."""
    if is_coarse(system) and system.shape[1] > _WIDEST_COARSE:
        return None
    sturdy = System.bare(_SturdyRows(system))
    outcome = solve(sturdy)
    if isinstance(outcome, Hyperplane):
        return _surviving(
            system, plane_from(outcome.exact[: system.shape[1]], system.intercept), budget
        )
    if outcome is None:
        return None
    is_own = outcome.rows < system.shape[0]
    rows = outcome.rows[is_own]
    if witness := near_witness(system, rows, outcome.weights[is_own], budget):
        return witness
    if not moves_freely(system):
        return _by_moved_copies(system, rows, solve, budget)
    # These weights lie on the very edge of what δ allows, so only the exact ones will do.
    exact = exact_weights(sturdy, outcome.rows, budget)
    witness = (
        None
        if exact is None
        else prove_by_weights(system, rows, [*map(Fraction, exact[is_own])], budget)
    )
    return witness and with_planes(system, witness, budget)


def _surviving(system: System, plane: Hyperplane, budget: Budget) -> ProvedPlane | None:
    found = prove_plane(system, plane, budget)
    return found if found and found.survives else None


def _by_moved_copies(
    system: System, first: Indices, solve: Solver, budget: Budget
) -> ProvedPlane | Witness | None:
    """Separate the copies so far, add those that threaten that surface, and repeat."""
    deltas = witness_deltas(system, budget).tolist()
    shares = np.array([Fraction(delta) for delta in deltas], object)
    rows, copies, rng = first, exact_points(system, first), np.random.default_rng(0)
    inner = 2 * (getattr(system.points, "degree", 1) - 1)  # a curve can pass between the corners
    for _ in range(_MOST_ROUNDS):
        if witness := _meeting_pair(system, np.unique(rows), shares, budget):
            return witness
        outcome = solve(with_points(system, rows, copies))
        if isinstance(outcome, Witness):
            return prove_by_moved_points(system, rows[outcome.rows], copies[outcome.rows], budget)
        if outcome is None:
            return None
        threats = frail_rows(system, outcome, budget, 2 * len(first) + 8)
        if not len(threats) or is_coarse(system):
            return _surviving(system, outcome, budget)
        worst = worst_moves(system, threats, outcome, budget)
        for row, point, (_, slopes) in zip(
            threats, exact_points(system, threats), worst, strict=True
        ):
            moves = rng.integers(-_STEPS, _STEPS + 1, (1 + inner, len(point)))
            moves[0] = [-_STEPS if slope > 0 else _STEPS for slope in slopes]
            rows = np.append(rows, np.full(len(moves), row))
            copies = np.vstack([copies, point * (1 + shares * moves.astype(object) / _STEPS)])
    return None


@np.errstate(all="ignore")
def _meeting_pair(system: System, rows: Indices, shares: Array, budget: Budget) -> Witness | None:
    """Two rows whose points can move to one place, which copies on a grid can miss."""
    places, order = np.unique(own_rows(system, rows), return_inverse=True)
    floats = densified(own_points(system).take(places))[order]
    for i in range(len(rows)):
        budget.check()
        for j in np.flatnonzero(np.isclose(floats[:i], floats[i], atol=TINY).all(axis=1)):
            pair = np.array([rows[j], rows[i]])
            points = exact_points(system, pair)
            meeting = (points - shares * abs(points)).max(axis=0)
            if witness := prove_by_moved_points(system, pair, np.tile(meeting, (2, 1)), budget):
                return witness
    return None


class _SturdyRows(Source):
    """A w > δ |A| |w| as strict inequalities in (w, t), with a t for each column that moves:

    A w − |A| t > 0,    t − δ w > 0,    t + δ w > 0.
    """

    def __init__(self, system: System) -> None:
        self.system, points, (count, width) = system, system.points, system.shape
        self.moving = np.flatnonzero(points.deltas)
        self.shape = count + 2 * len(self.moving), width + len(self.moving)
        self.entries_per_row, self.magnitude = (
            2 * points.entries_per_row + 1,
            max(1.0, points.magnitude),
        )
        self.relative_error, self.absolute_error = points.relative_error, points.absolute_error
        on_w = sparse.diags_array(points.deltas, shape=(points.shape[1], width)).tocsr()[
            self.moving
        ]
        on_t = sparse.eye_array(len(self.moving))
        self.bounds = sparse.block_array([[-on_w, on_t], [on_w, on_t]], format="csr")

    def take(self, rows: slice | Indices) -> Block:
        own, extra = self._split(rows)
        A = self.system.take(own)
        block, bounds = joined([A, -abs(A[:, self.moving])], axis=1), self.bounds[extra]
        return joined([block, densified(bounds) if isinstance(A, np.ndarray) else bounds], axis=0)

    def exact(self, rows: Indices, columns: Indices) -> Rationals:
        own, extra = self._split(rows)
        width, scale = self.system.shape[1], round(1 / DOUBLE)  # every δ is a multiple of that
        sources = np.append(np.arange(width), self.moving)[columns]
        tops, bottoms = self.system.exact(own).in_columns(sources)
        tops[:, columns >= width] = -np.abs(tops[:, columns >= width])
        bounds = (self.bounds[extra][:, columns].toarray() * scale).astype(np.int64).astype(object)
        return Rationals(np.vstack([tops * scale, bounds * bottoms]), bottoms * scale)

    def _split(self, rows: slice | Indices) -> tuple[Indices, Indices]:
        """Rising row numbers as those of the data and those of the bounds."""
        if isinstance(rows, slice):
            rows = np.arange(*rows.indices(self.shape[0]))
        count = self.system.shape[0]
        return rows[rows < count], rows[rows >= count] - count
