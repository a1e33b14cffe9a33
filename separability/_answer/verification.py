"""Check a result that may have come from anywhere against the data."""

import math
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from separability._account import Stop
from separability._answer.chance import reduced_rank, smaller_class
from separability._answer.verdict import Verdict
from separability._budget import Budget
from separability._data.labels import Labels, read_labels, require_aligned
from separability._data.lifts import lifted
from separability._data.points import read_points
from separability._data.question import Question
from separability._data.rivals import RivalRows
from separability._data.sources import Source
from separability._data.system import System
from separability._errors import InputError
from separability._numeric.arrays import UNIT_ROUNDOFF, Floats, Indices, densified, used_columns
from separability._proof.hyperplane import (
    Hyperplane,
    Inspection,
    ScoreError,
    exact_scores,
    inspect_plane,
    plane_from,
    vector_of,
)
from separability._proof.witness import Witness, prove_witness, witness_of
from separability._solve.fragility import holds_up_to_rounding, settle, survives

_DIGITS = 1e-6  # how closely a float that is shown must match its recomputed value
_MOST_TIES = 256


def verify(result: Verdict, X: Any, y: Any) -> bool:
    asked, witness = result.question, result.witness
    if result.separable is None:
        return False
    if asked.labelled != (y is not None):
        raise InputError("verify needs X and y" if asked.labelled else "verify needs A alone")
    points = _points_for(asked, X)
    if points is None or (witness and not _in_range(witness.rows, points.shape[0])):
        return False
    if asked.labelled:
        require_aligned(X, y=y)
        labels = read_labels(y, points.shape[0])
        restate = _two_sided if asked.classes is None else _joint
        claim = restate(asked, lifted(points, asked.lift), labels, witness)
    elif asked.intercept or asked.lift is not None:
        return False
    else:
        claim = _Claim(System.bare(points), System.bare(points), witness)
    return (
        claim is not None
        and claim.tested.shape[0] == asked.shape[0]
        and result.stop is Stop.PROVED
        and _verdict_holds(replace(result, witness=claim.witness), claim.system)
        and result.rounding_witness is None
        and result.smaller_class in (None, smaller_class(claim.tested))
        and (result.rank is None or _rank_holds(result.rank, claim.tested))
    )


class _Claim(NamedTuple):
    system: System
    tested: System  # a row for each point that was tested
    witness: Witness | None  # with its rows numbered as in `system`


def _points_for(asked: Question, X: Any) -> Source | None:
    """The points, if they have the question's columns. An array has no names to compare."""
    points, names = read_points(X, decimal=asked.decimal)
    width, claimed = points.shape[1], asked.columns
    named_alike = claimed is None or (len(claimed) == width and names in (None, claimed))
    return points if width == asked.shape[1] and named_alike else None


def _two_sided(
    asked: Question, points: Source, labels: Labels, witness: Witness | None
) -> _Claim | None:
    positive = positive_code(asked, labels)
    if positive is None:
        return None
    system = System(points, labels.signs(positive), asked.intercept)
    if asked.pair_only:
        rows = labels.rows_in_pair(positive, labels.find(asked.negative))
        system = system.subset(rows)
        if witness is not None:
            if not np.isin(witness.rows, rows).all():
                return None
            witness = replace(witness, rows=np.searchsorted(rows, witness.rows))
    return _Claim(system, system, witness)


def _joint(
    asked: Question, points: Source, labels: Labels, witness: Witness | None
) -> _Claim | None:
    codes = [labels.find(label) for label in asked.classes or ()]
    if codes != list(range(len(labels.classes))):
        return None
    rival_rows = RivalRows(points, labels.codes, len(codes), asked.intercept)
    if witness is not None:
        rivals: Any = witness.rivals
        if not _in_range(rivals, len(codes)) or len(rivals) != len(witness.rows):
            return None
        if (rivals == labels.codes[witness.rows]).any():
            return None
        witness = replace(witness, rows=rival_rows.number(witness.rows, rivals))
    return _Claim(System.bare(rival_rows), rival_rows.base, witness)


def positive_code(asked: Question, labels: Labels) -> int | None:
    """The positive class's code, if the classes that the question names are the ones tested."""
    positive = labels.find(asked.positive)
    if asked.negative is None and not asked.pair_only:
        return positive
    # A witness against all the rest says nothing about one class among them.
    is_whole_side = asked.pair_only or len(labels.classes) == 2
    return (
        positive if is_whole_side and labels.find(asked.negative) not in (None, positive) else None
    )


def system_for(asked: Question, X: Any, y: Any) -> System | None:
    """The system of a two-sided question with no lift, if this data has its shape and classes."""
    require_aligned(X, y=y)
    points = _points_for(asked, X)
    if points is None or asked.lift is not None or asked.pair_only or asked.classes is not None:
        return None
    claim = _two_sided(asked, points, read_labels(y, points.shape[0]), None)
    return claim.system if claim is not None and points.shape == asked.shape else None


def _verdict_holds(result: Verdict, system: System) -> bool:
    """The certificate, and what the result says of its margin and of rounding."""
    if result.separable:
        inspection = _inspected(result, system)
        return inspection is not None and _fragility_holds(result, system, inspection.sturdy)
    up_to_rounding = result.witness is not None and result.witness.up_to_rounding
    fits = result.margin is None and result.fragile == up_to_rounding
    return fits and certificate_holds(result, system)


def certificate_holds(result: Verdict, system: System) -> bool:
    """Prove the verdict, and see that the floats shown beside the certificate belong to it."""
    if result.separable:
        return _inspected(result, system) is not None
    witness = result.witness
    if result.hyperplane is not None or witness is None:
        return False
    if witness.up_to_rounding:
        return result.question.robust and _rounding_witness_holds(witness, system)
    return _witness_holds(witness, system)


def _in_range(positions: Indices | None, count: int) -> bool:
    values = np.asarray(positions)
    if values.ndim != 1 or values.dtype.kind not in "iu" or not len(values):
        return False
    return bool(values.min() >= 0 and values.max() < count)


def is_well_formed(claimed: Hyperplane, system: System) -> bool:
    """Whether a plane has the system's shape, and floats that are nearest to its fractions."""
    exact = claimed.exact
    if len(exact) != system.points.shape[1] + 1 or (exact[-1] and not system.intercept):
        return False
    try:
        plane = plane_from(exact, intercept=True)
    except OverflowError:
        return False
    return np.array_equal(plane.coef, claimed.coef) and plane.intercept == claimed.intercept


def _inspected(result: Verdict, system: System) -> Inspection | None:
    """The inspection of the result's plane, if that separates and has the result's margin."""
    plane, margin = result.hyperplane, result.margin
    if plane is None or result.witness is not None or not is_well_formed(plane, system):
        return None
    inspection = inspect_plane(system, plane, Budget())
    holds = not len(inspection.failing) and (
        margin is None
        or math.isclose(margin, inspection.margin, rel_tol=_DIGITS)
        or any(math.isclose(margin, d, rel_tol=_DIGITS) for d in _tied_distances(plane, system))
    )
    return inspection if holds else None


@np.errstate(all="ignore")
def _tied_distances(plane: Hyperplane, system: System) -> list[float]:
    """The distances of the rows that another machine's rounding may take for the nearest."""
    lowest = system.scan(vector_of(plane, system), Budget(), _MOST_TIES, below=math.inf)
    order = lowest.rows.argsort()
    rows, scores = lowest.rows[order], lowest.scores[order]
    bound = ScoreError(system, plane)
    error = 2 * bound.at(bound.reach(system.points.take(rows)))
    length = math.hypot(*plane.coef.tolist())
    tied = rows[scores - error <= (scores + error).min()]
    if not (len(tied) and np.isfinite(error).all() and 0 < length < math.inf):
        return []
    tops, bottom = exact_scores(system, tied, plane.exact)
    distances = (Fraction(top, bottom) / Fraction(length) for top in tops)
    return [float(distance) for distance in distances if distance < 2**1023]


def _rank_holds(claimed: int, system: System) -> bool:
    """A run that was short of time gives only an upper bound."""
    rank = reduced_rank(system, Budget())
    return rank is not None and rank <= claimed < min(system.shape)


def _fragility_holds(result: Verdict, system: System, sturdy: bool) -> bool:
    """A warning about rounding is not proved again, but a result may not have lost one."""
    plane, robust = result.hyperplane, result.question.robust
    if result.fragile is not False:
        return not (sturdy or robust)
    if sturdy or (plane is not None and survives(system, plane, Budget())):
        return True
    # A method other than `auto` keeps its own plane, though another may survive.
    return not robust and settle(system, Budget()).plane is not None


def _witness_holds(claimed: Witness, system: System) -> bool:
    rows, (count, width) = np.asarray(claimed.rows), system.shape
    if not _in_range(rows, count) or len(rows) > width + 1:
        return False
    proved = prove_witness(system, rows, Budget())
    if proved is None or not np.array_equal(proved.rows, rows):
        return False
    return (
        np.shape(claimed.weights) == rows.shape
        and np.shape(claimed.point) == proved.point.shape
        and np.allclose(claimed.weights, proved.weights, rtol=0, atol=_DIGITS)
        and bool((claimed.weights >= 0).all())
        and _is_near(claimed.point, proved, system)
    )


def _rounding_witness_holds(claimed: Witness, system: System) -> bool:
    rows, weights = np.asarray(claimed.rows), np.asarray(claimed.weights)
    if not (_in_range(rows, system.shape[0]) and (np.diff(rows) > 0).all()):
        return False
    if weights.shape != rows.shape or not (
        (weights >= 0).all() and abs(weights.sum() - 1) < _DIGITS
    ):
        return False
    recomputed = witness_of(system, rows.copy(), weights.copy())
    return (
        np.shape(claimed.point) == recomputed.point.shape
        and _is_near(claimed.point, recomputed, system)
        and holds_up_to_rounding(system, claimed, Budget())
    )


@np.errstate(all="ignore")
def _is_near(point: Floats, proved: Witness, system: System) -> bool:
    """Whether the point is the witness's, for the spread of its rows and not for their size."""
    block = system.points.take(proved.rows)
    columns = used_columns(block)
    rows, centre = densified(block[:, columns]), proved.point[columns]
    spread = proved.weights @ np.abs(rows / 2 - centre / 2 * system.intercept)
    rounding = 8 * (len(rows) + 2) * UNIT_ROUNDOFF + 2 * system.points.relative_error
    slack = np.full(len(point), 1e-300)
    slack[columns] += 10 * _DIGITS * spread + rounding * (proved.weights @ np.abs(rows))
    return bool(((point == proved.point) | (np.abs(point - proved.point) <= slack)).all())
