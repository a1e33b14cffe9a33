"""Check a result that may have come from anywhere against the data."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from separability._budget import Budget
from separability._core.verdict import Verdict
from separability._errors import InputError
from separability._problem.arrays import Indices
from separability._problem.labels import Labels, read_labels, require_aligned
from separability._problem.lifts import lifted
from separability._problem.points import read_points
from separability._problem.question import Question
from separability._problem.rivals import RivalRows
from separability._problem.system import System
from separability._proof.hyperplane import Hyperplane, inspect_plane, plane_from
from separability._proof.witness import Witness, prove_witness


def verify(result: Verdict, X: Any, y: Any) -> bool:
    asked, witness = result.question, result.witness
    if result.separable is None:
        return False
    if asked.labelled != (y is not None):
        raise InputError("verify needs X and y" if asked.labelled else "verify needs A alone")
    points = read_points(X, decimal=asked.decimal).source
    if points.shape[1] != asked.shape[1] or (
        witness and not _in_range(witness.rows, points.shape[0])
    ):
        return False
    count, points = points.shape[0], lifted(points, asked.lift)
    if not asked.labelled:
        return count == asked.shape[0] and certificate_holds(result, System.bare(points))

    require_aligned(X, y=y)
    labels = read_labels(y, count)
    if asked.classes is not None:
        if len(labels.classes) != len(asked.classes) or not all(
            labels.find(label) == code for code, label in enumerate(asked.classes)
        ):
            return False
        rival_rows = RivalRows(points, labels.codes, len(asked.classes), asked.intercept)
        system = System.bare(rival_rows)
        if witness is not None:
            rivals: Any = witness.rivals
            if not _in_range(rivals, len(asked.classes)) or len(rivals) != len(witness.rows):
                return False
            if (rivals == labels.codes[witness.rows]).any():
                return False
            witness = replace(witness, rows=rival_rows.number(witness.rows, rivals))
    else:
        positive = positive_code(asked, labels)
        if positive is None:
            return False
        system = System(points, labels.signs(positive), asked.intercept)
        if asked.pair_only:
            rows = labels.rows_in_pair(positive, labels.find(asked.negative))
            system, count = system.subset(rows), len(rows)
            if witness is not None:
                if not np.isin(witness.rows, rows).all():
                    return False
                witness = replace(witness, rows=np.searchsorted(rows, witness.rows))
    return count == asked.shape[0] and certificate_holds(replace(result, witness=witness), system)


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
    points = read_points(X, decimal=asked.decimal).source
    labels = read_labels(y, points.shape[0])
    positive = positive_code(asked, labels)
    if positive is None or points.shape != asked.shape:
        return None
    return System(points, labels.signs(positive), asked.intercept)


def certificate_holds(result: Verdict, system: System) -> bool:
    """Prove the verdict, and see that the floats shown beside the certificate belong to it."""
    plane, witness = result.hyperplane, result.witness
    if result.separable:
        return witness is None and plane is not None and _plane_holds(plane, system, result.margin)
    return plane is None and witness is not None and _witness_holds(witness, system)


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


def _plane_holds(plane: Hyperplane, system: System, margin: float | None) -> bool:
    if not is_well_formed(plane, system):
        return False
    inspection = inspect_plane(system, plane, Budget())
    # Rounding may make two machines take different rows for the nearest.
    slack = 1e-9 * system.points.magnitude
    return not len(inspection.failing) and (
        margin is None or math.isclose(margin, inspection.margin, rel_tol=1e-6, abs_tol=slack)
    )


def _witness_holds(claimed: Witness, system: System) -> bool:
    rows, (count, width) = np.asarray(claimed.rows), system.shape
    if not _in_range(rows, count) or len(rows) > width + 1:
        return False
    proved = prove_witness(system, rows, Budget())
    if proved is None or not np.array_equal(proved.rows, rows):
        return False
    reach = proved.weights @ abs(system.points.take(rows))
    return (
        np.shape(claimed.weights) == rows.shape
        and np.shape(claimed.point) == proved.point.shape
        and np.allclose(claimed.weights, proved.weights, rtol=0, atol=1e-6)
        and bool((np.abs(claimed.point - proved.point) <= 1e-4 * reach + 1e-300).all())
    )
