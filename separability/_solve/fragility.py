"""Does any plane, or lifted surface, still separate when the last bits of X change?

Where each entry of A moves by itself, that is one more system, which `auto` decides with proof.
The entries of a lift or a joint test move together, so there that system can only show that a
surface survives. That none does is shown by moved copies of the points that none separates.
A surface that must bend within the last bits can escape both, and the question then stays open.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from typing import NamedTuple

import numpy as np

from separability._budget import Budget, OutOfMemory, OutOfTime
from separability._data.moved import (
    STEPS,
    meeting_pair,
    moved_system,
    movement,
    moves_freely,
    own_points,
    sturdy_system,
)
from separability._data.system import System
from separability._numeric.algebra import integer_combination
from separability._numeric.arrays import Array, Block, Floats, Indices
from separability._proof.hyperplane import (
    Hyperplane,
    ScoreError,
    exact_scores,
    inspect_plane,
    plane_from,
    vector_of,
)
from separability._proof.rounding import cancel_up_to_rounding, is_irreducible, plain_view
from separability._proof.witness import Witness, witness_of
from separability._solve.driver import decide

_MOST_ROUNDS = 60  # of adding moved copies
_MOST_TO_SHRINK = 1000  # rows
_SMALL = 30  # columns, for which the sturdy system is as cheap as a search for near witnesses


class Outcome(NamedTuple):
    """A plane that survives rounding, rows on which none does, or neither if that stays open."""

    plane: Hyperplane | None = None
    margin: float | None = None
    witness: Witness | None = None


def settle(system: System, budget: Budget, rows: Indices | None = None) -> Outcome:
    """Decide it for the system, or for some of its rows."""
    with suppress(OutOfTime, OutOfMemory):
        part = system if rows is None else system.subset(rows)
        if rows is None and min(system.shape) > _SMALL:
            found = decide(system, budget, rounding_suffices=True)
            if found.rounding_witness is not None:
                return Outcome(witness=found.rounding_witness)
        rows = np.arange(system.shape[0]) if rows is None else rows
        found = decide(sturdy_system(part), budget)
        if found.hyperplane is not None:
            plane = plane_from(found.hyperplane.exact[: system.shape[1]], system.intercept)
        elif found.witness is None:
            return Outcome()
        else:
            own = found.witness.rows < len(rows)
            suspects, weights = rows[found.witness.rows[own]], found.witness.weights[own]
            if moves_freely(system):
                return Outcome(witness=_witness(system, suspects, weights))
            outcome = _by_moved_copies(system, rows, suspects, budget)
            if outcome.plane is None:
                return outcome
            plane = outcome.plane
        return Outcome(plane, inspect_plane(part, plane, budget).margin)
    return Outcome()


def survives(system: System, plane: Hyperplane, budget: Budget) -> bool:
    """Prove that a plane separates however the last bits change."""
    share, rows = Fraction(movement(system.points)), np.arange(system.shape[0])
    w = plane.exact[: system.shape[1]]
    allowances = [share * abs(value) for value in w[: system.points.shape[1]]]
    with suppress(OverflowError):
        extended = plane_from([*w, *allowances], intercept=False)
        if not len(inspect_plane(sturdy_system(system).subset(rows), extended, budget).failing):
            return True
    return not moves_freely(system) and next(_threats(system, rows, plane, budget), None) is None


def shrunk(system: System, witness: Witness, budget: Budget) -> Witness:
    """Leave out rows for as long as no plane survives on the others."""
    if witness.irreducible or len(witness.rows) > _MOST_TO_SHRINK:
        return witness
    for row in witness.rows:
        if row in witness.rows and len(witness.rows) > 1:
            outcome = settle(system, budget, witness.rows[witness.rows != row])
            if not (outcome.witness or outcome.plane):
                return witness
            witness = outcome.witness or witness
    return replace(witness, irreducible=True)


def holds_up_to_rounding(system: System, claimed: Witness, budget: Budget) -> bool:
    """Prove that no plane survives on a witness's rising rows, and any claim to be irreducible."""
    rows, weights, view = claimed.rows, claimed.weights, plain_view(system, claimed.rows)
    if not (view and cancel_up_to_rounding(*view, weights, budget)):
        # Weights from the edge of what δ allows need not pass once they are rounded.
        block = system.take(rows)
        slack = (2 * movement(system.points) + 1e-6) * (weights @ abs(block))
        slack += 1e-6 * abs(block).sum(axis=0) / len(rows)
        if (np.abs(weights @ block) > slack).any() or not settle(system, budget, rows).witness:
            return False
    if (
        not claimed.irreducible
        or len(rows) == 1
        or (view and is_irreducible(*view, weights, budget))
    ):
        return True
    return all(settle(system, budget, rows[rows != row]).plane for row in rows)


def _witness(system: System, rows: Indices, weights: Floats) -> Witness:
    rows, places = np.unique(rows, return_inverse=True)
    weights = np.bincount(places, weights) / weights.sum()
    return witness_of(system, rows, weights, up_to_rounding=True, irreducible=False)


def _by_moved_copies(system: System, rows: Indices, first: Indices, budget: Budget) -> Outcome:
    """Separate the copies so far, add those that threaten that surface, and repeat."""
    points, degree = own_points(system)
    copied, moves = first, np.zeros((len(first), points.shape[1]), np.int8)
    rng = np.random.default_rng(0)
    for _ in range(_MOST_ROUNDS):
        # Copies lie on a grid, which can miss the little room that two points have in common.
        if (pair := meeting_pair(system, np.unique(copied), budget)) is not None:
            return Outcome(witness=_witness(system, pair, np.ones(2)))
        found = decide(moved_system(system, copied, moves), budget)
        if found.witness is not None:
            return Outcome(
                witness=_witness(system, copied[found.witness.rows], found.witness.weights)
            )
        if found.hyperplane is None:
            break
        threats = list(islice(_threats(system, rows, found.hyperplane, budget), 2 * len(first) + 8))
        if not threats:
            return Outcome(found.hyperplane)
        for row, worst in threats:
            # A curved surface can pass between the corners, so points inside are copied too.
            inside = rng.integers(-STEPS, STEPS + 1, (2 * (degree - 1), len(worst)))
            moves = np.vstack([moves, worst, inside]).astype(np.int8)
            copied = np.append(copied, np.full(1 + len(inside), row))
    return Outcome()


def _threats(
    system: System, rows: Indices, plane: Hyperplane, budget: Budget
) -> Iterator[tuple[int, Array]]:
    """Each of `rows` that is not proved to survive, with the move that lowers its score most.

    Let Δⱼ be the change when entry j alone moves by δ. All terms of second order and above sum to
    at most R = (kδ)² Σ|aⱼwⱼ| at degree k, so no move takes more than Σ|Δⱼ| + 2 R from the score.
    """
    points, degree = own_points(system)
    error, share = ScoreError(system, plane), movement(system.points)

    def close(block: Block, scores: Floats) -> Indices:
        everything = np.arange(len(scores))
        return np.flatnonzero(~(scores > error.at(error.reach(block[everything]), share)))

    parts = system.subset(rows).map_scores(vector_of(plane, system), close, budget)
    near = rows[np.sort(np.concatenate([start + part for start, part in parts]))]
    probes = STEPS * np.eye(points.shape[1] + 1, points.shape[1], -1, np.int8)
    curvature = (degree * Fraction(movement(points))) ** 2 if degree > 1 else 0
    for row in near:
        budget.check()
        probed = moved_system(system, np.full(len(probes), row), probes)
        (score, *others), bottom = exact_scores(probed, np.arange(len(probes)), plane.exact)
        changes = np.array(others, dtype=object) - score
        columns, tops, bottoms = system.exact(np.array([row]))
        sizes = [abs(plane.exact[j]) for j in columns]
        (reach,), below = integer_combination(np.abs(tops), bottoms, sizes)
        if Fraction(score - np.abs(changes).sum(), bottom) <= 2 * curvature * Fraction(
            reach, below
        ):
            yield int(row), np.where(changes > 0, -STEPS, STEPS)
