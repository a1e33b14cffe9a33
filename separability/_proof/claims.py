"""Check a plane or a witness that may have come from anywhere, and the floats shown beside it."""

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

import numpy as np

from separability._budget import Budget
from separability._data.moved import own_points, own_rows, reread, witness_deltas
from separability._data.rivals import RivalRows
from separability._data.sources import WithDeltas
from separability._data.system import System
from separability._data.weight_signs import have_wrong_sign, with_sign_rows
from separability._numeric.arrays import UNIT_ROUNDOFF, Floats, Indices, densified, used_columns
from separability._proof.hyperplane import (
    Hyperplane,
    ScoreError,
    distance,
    exact_scores,
    inspect_plane,
    plane_from,
    vector_of,
)
from separability._proof.rounding import each_is_needed, prove_by_moved_points, prove_by_weights
from separability._proof.survival import MOST_DIGITS, digits_for, frail_rows, prints_true
from separability._proof.weight_signs import among_sign_rows, cited_with_signs
from separability._proof.witness import Witness, prove_witness

_DIGITS = 1e-6  # how closely a float that is shown must match its recomputed value
_MOST_TIES = 256


def is_well_formed(claimed: Hyperplane, system: System) -> bool:
    """Whether a plane has the system's shape and signs, and floats nearest to its fractions."""
    exact = claimed.exact
    if len(exact) != system.points.shape[1] + 1 or (exact[-1] and not system.intercept):
        return False
    if have_wrong_sign(system, exact).any():
        return False
    try:
        plane = plane_from(exact, intercept=True)
    except OverflowError:
        return False
    return np.array_equal(plane.coef, claimed.coef) and plane.intercept == claimed.intercept


def plane_holds(system: System, plane: Hyperplane, margin: float | None = None) -> bool:
    """That it separates, survives the system's δ and its own, has this margin, and prints true."""
    moving = _with_claimed_deltas(system, plane.deltas)
    if moving is None or not is_well_formed(plane, system):
        return False
    failing, least, room, is_sturdy = inspect_plane(moving, plane, Budget())
    if len(failing) or not (is_sturdy or not len(frail_rows(moving, plane, Budget()))):
        return False
    return _digits_hold(system, plane, room) and (
        margin is None
        or math.isclose(margin, least, rel_tol=_DIGITS)
        or any(math.isclose(margin, d, rel_tol=_DIGITS) for d in _tied_distances(plane, system))
    )


def _with_claimed_deltas(system: System, claimed: Floats | None) -> System | None:
    """A plane may claim to survive more than the numbers call for, but not less."""
    if claimed is None:
        return system
    points = own_points(system)
    if claimed.shape != points.shape[1:] or not ((claimed >= 0) & (claimed <= 2.0**-8)).all():
        return None
    if not any(
        (claimed >= points.accuracy(Budget(), roughly).deltas).all() for roughly in (True, False)
    ):
        return None
    return reread(system, lambda own: WithDeltas(own, claimed))


def _digits_hold(system: System, plane: Hyperplane, room: float) -> bool:
    if plane.digits is None or (digits_for(room) or math.inf) <= plane.digits <= MOST_DIGITS:
        return True
    return 1 <= plane.digits <= MOST_DIGITS and prints_true(system, plane, plane.digits, Budget())


@np.errstate(all="ignore")
def _tied_distances(plane: Hyperplane, system: System) -> list[float]:
    """The distances of the rows that another machine's rounding may take for the nearest."""
    lowest = system.scan(vector_of(plane, system), Budget(), _MOST_TIES, below=math.inf)
    order = lowest.rows.argsort()
    rows, scores = lowest.rows[order], lowest.scores[order]
    bound = ScoreError(system, plane)
    error = 2 * bound.at(bound.reach(system.points.take(rows)))
    tied = rows[scores - error <= (scores + error).min()]
    if not (len(tied) and np.isfinite(error).all()):
        return []
    tops, bottom = exact_scores(system, tied, plane.exact)
    return [distance(Fraction(top, bottom), plane) for top in tops]


def in_system(system: System, claimed: Witness) -> Witness | None:
    """The witness on the rows of A, if they exist. A joint test cites points and their rivals."""
    rival_rows, rows, rivals = system.points, claimed.rows, claimed.rivals
    if not in_range(rows, own_points(system).shape[0]):
        return None
    if not isinstance(rival_rows, RivalRows):
        return claimed if rivals is None else None
    if rivals is None or rivals.shape != rows.shape or not in_range(rivals, rival_rows.others + 1):
        return None
    if (rivals == rival_rows.codes[rows]).any():
        return None
    return replace(claimed, rows=rival_rows.number(rows, rivals), rivals=None)


def as_cited(system: System, witness: Witness | None) -> Witness | None:
    """The inverse of `in_system`."""
    if witness is None or not isinstance(system.points, RivalRows):
        return witness
    rivals = system.points.locate(witness.rows)[1]
    return replace(witness, rows=own_rows(system, witness.rows), rivals=rivals)


def in_range(positions: Indices | None, count: int) -> bool:
    values = np.asarray(positions)
    if values.ndim != 1 or values.dtype.kind not in "iu" or not len(values):
        return False
    return bool(values.min() >= 0 and values.max() < count)


def witness_holds(system: System, cited: Witness) -> bool:
    """That it refutes the system, exactly or up to rounding as it says, and shows true floats."""
    claimed = in_system(system, cited)
    if claimed is None:
        return False
    prove = _up_to_rounding if claimed.up_to_rounding else _exactly
    proved = _with_signs(system, claimed, prove) if claimed.needs else prove(system, claimed)
    return (
        proved is not None
        and np.array_equal(proved.rows, claimed.rows)
        and np.shape(claimed.weights) == proved.weights.shape
        and np.shape(claimed.point) == proved.point.shape
        and np.allclose(claimed.weights, proved.weights, rtol=0, atol=_DIGITS)
        and bool((claimed.weights >= 0).all())
        and _is_near(claimed.point, proved, system)
    )


def _with_signs(
    system: System, cited: Witness, prove: Callable[[System, Witness], Witness | None]
) -> Witness | None:
    if system.weight_signs is None:
        return None
    added = with_sign_rows(system)
    claimed = among_sign_rows(system, added, cited)
    if claimed is None or (proved := prove(added.system, claimed)) is None:
        return None
    is_as_claimed = np.array_equal(proved.rows, claimed.rows)
    return cited_with_signs(system, added, proved) if is_as_claimed else None


def _exactly(system: System, claimed: Witness) -> Witness | None:
    if claimed.exact or claimed.moved or len(claimed.rows) > system.shape[1] + 1:
        return None
    return prove_witness(system, claimed.rows, Budget())


def _up_to_rounding(system: System, claimed: Witness) -> Witness | None:
    """A witness may claim to need less room than the numbers allow, but not more."""
    rows, deltas, budget = claimed.rows.copy(), claimed.deltas, Budget()
    allowed = witness_deltas(system, budget)
    if (
        deltas is None
        or deltas.shape != allowed.shape
        or not ((deltas >= 0) & (deltas <= allowed)).all()
    ):
        return None
    moving = reread(system, lambda own: WithDeltas(own, deltas))
    if claimed.moved:
        if claimed.irreducible or claimed.exact or {*map(len, claimed.moved)} != {len(deltas)}:
            return None
        return prove_by_moved_points(moving, rows, np.array(claimed.moved, object), budget)
    if (np.diff(rows) <= 0).any():
        return None
    planes = claimed.planes
    if claimed.irreducible and (planes is None or not each_is_needed(system, rows, planes, budget)):
        return None
    return prove_by_weights(moving, rows, claimed.exact, budget)


@np.errstate(all="ignore")
def _is_near(point: Floats, proved: Witness, system: System) -> bool:
    """Whether the point is the witness's, for the spread of its rows and not for their size."""
    distinct, order = np.unique(proved.rows, return_inverse=True)
    block = system.points.take(distinct)
    columns = used_columns(block)
    rows, centre = densified(block[:, columns])[order], proved.point[columns]
    spread = proved.weights @ np.abs(rows / 2 - centre / 2 * system.intercept)
    rounding = 8 * (len(rows) + 2) * UNIT_ROUNDOFF + 2 * system.points.relative_error
    slack = np.full(len(point), 1e-300)
    slack[columns] += 10 * _DIGITS * spread + rounding * (proved.weights @ np.abs(rows))
    return bool(((point == proved.point) | (np.abs(point - proved.point) <= slack)).all())


def verdict_holds(
    system: System,
    separable: bool | None,
    plane: Hyperplane | None,
    witness: Witness | None,
    margin: float | None = None,
) -> bool:
    """That there is just the certificate that this verdict calls for, and that it holds."""
    if separable:
        return plane is not None and witness is None and plane_holds(system, plane, margin)
    is_refuted = separable is False and plane is None and witness is not None
    return is_refuted and witness is not None and witness_holds(system, witness)
