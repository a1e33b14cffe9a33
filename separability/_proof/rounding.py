"""The certificate that no plane survives rounding: weights λ > 0 with |Aᵀλ| ≤ δ |A|ᵀλ.

By the theorem of Oettli and Prager, moving each entry by at most the share δ of itself then makes
Aᵀλ = 0. The intercept's column does not move, so the two classes must weigh the same exactly.
"""

import math
from dataclasses import replace

import numpy as np

from separability._budget import Budget, require_memory
from separability._data.moved import movement, moves_freely
from separability._data.rivals import RivalRows
from separability._data.system import System
from separability._numeric.arrays import (
    TINY,
    UNIT_ROUNDOFF,
    Floats,
    Indices,
    densified,
    largest,
    matvec,
    used_columns,
)
from separability._numeric.blocked import cholesky, gram, matmul, pieces, product
from separability._proof.precise import precise_product
from separability._proof.witness import Witness, witness_of

_NEGLIGIBLE = 1e-9  # beside the largest weight


def prove_up_to_rounding(system: System, rows: Indices, budget: Budget) -> Witness | None:
    """A witness up to rounding among rows that seem to have one dependency, or None."""
    rows = np.unique(rows)
    view = plain_view(system, rows)
    if view is None:
        return None
    (plain, places), kept = view, np.arange(len(rows))
    while (
        len(kept) > 1 and (weights := _Circuit(plain, places[kept], budget).weights()) is not None
    ):
        needed = weights > _NEGLIGIBLE * weights.max()
        if not needed.all():
            kept = kept[needed]
        elif cancel_up_to_rounding(plain, places[kept], weights, budget):
            irreducible = is_irreducible(plain, places[kept], weights, budget)
            return witness_of(
                system, rows[kept], weights, up_to_rounding=True, irreducible=irreducible
            )
        else:
            break
    return None


def plain_view(system: System, rows: Indices) -> tuple[System, Indices] | None:
    """The rows in a system whose entries move freely: their own, or that of the two classes of a
    joint test that they compare. None if there is no such system."""
    rival_rows = system.points
    if not isinstance(rival_rows, RivalRows):
        return (system, rows) if moves_freely(system) else None
    points, rivals = rival_rows.locate(rows)
    classes = np.union1d(rivals, rival_rows.codes[points])
    if len(classes) > 2 or not moves_freely(rival_rows.base):
        return None
    signs = np.where(rival_rows.codes == classes[1], 1, -1).astype(np.int8)
    return replace(rival_rows.base, signs=signs), points


def is_irreducible(system: System, rows: Indices, weights: Floats, budget: Budget) -> bool:
    """Whether floats prove that, without any one row, a plane survives rounding on the others."""
    return _Circuit(system, rows, budget).all_are_needed(weights)


@np.errstate(all="ignore")
def cancel_up_to_rounding(system: System, rows: Indices, weights: Floats, budget: Budget) -> bool:
    """Prove the certificate, for these weights once each class's are scaled to the same sum."""
    if not ((weights > 2.0**-500) & (weights <= 1)).all():
        return False
    points, signs = system.points, system.signs[rows]
    imbalance = 0.0  # the share by which one class's weights must change
    if system.intercept:
        lighter = min(weights[signs > 0].sum(), weights[signs < 0].sum())
        imbalance = 2 * abs(math.fsum(signs * weights)) / lighter
    block = points.take(rows)
    columns = used_columns(block)
    block = densified(block[:, columns]).T
    share = movement(points) * (1 - imbalance) * (1 - points.relative_error)
    share = (share - imbalance * (1 + points.relative_error) - points.relative_error) * 0.999
    absolute = 4 * len(rows) * (points.absolute_error + TINY)
    for part in pieces(len(columns), budget, entries=8 * len(rows)):
        sums, error = precise_product(block[part], (signs * weights)[:, None], 2)
        reach = matvec(np.abs(block[part]), weights)
        if not ((np.abs(sums) + error)[:, 0] + absolute <= share * reach).all():
            return False
        if not np.isfinite(reach).all():
            return False
    return imbalance < 0.5


class _Circuit:
    """Rows that seem to have one dependency, up to rounding."""

    def __init__(self, system: System, rows: Indices, budget: Budget) -> None:
        self.system, self.rows, self.budget = system, rows, budget
        block = system.take(rows)
        self.columns = used_columns(block)
        require_memory(40 * len(rows) * len(self.columns), f"a witness of {len(rows):,} rows")
        self.block = densified(block[:, self.columns])

    @np.errstate(all="ignore")
    def weights(self) -> Floats | None:
        """The weights that best cancel the rows, by least squares with precise residuals."""
        count, signs = len(self.rows), self.system.signs[self.rows]
        weights, sizes = np.full(count, 1 / count), largest(self.block, axis=0)
        for _ in range(2):  # a column's error is judged beside |A|ᵀλ, which the first round tells
            scaled = self.block / sizes
            factor = cholesky(
                gram(scaled.T, self.budget, np.ones((count, count), order="F")), self.budget
            )
            if len(factor.kept) < count:
                return None
            for _ in range(3):
                pull = precise_product(self.block.T, weights[:, None], 1)[0][:, 0] / sizes
                weights -= factor.solve(matvec(scaled, pull) + weights.sum() - 1, self.budget)
            if not (weights > _NEGLIGIBLE * weights.max()).all():
                return weights if np.isfinite(weights).all() and weights.max() > 0 else None
            weights /= weights.sum()
            if self.system.intercept:
                weights /= 2 * np.bincount(signs > 0, weights)[(signs > 0).astype(int)]
            sizes = matvec(np.abs(self.block.T), weights)
        return weights if np.isfinite(weights).all() else None

    @np.errstate(all="ignore")
    def all_are_needed(self, weights: Floats) -> bool:
        """Find and check a sturdy plane for the rows without each row i.

        Scores of 1 on the others and 1 − 1/λᵢ on row i are at right angles to the weights, so
        least squares finds a plane that has them.
        """
        count, points = len(self.rows), self.system.points
        sizes = largest(self.block, axis=0)
        scaled = self.block / sizes
        along = np.asfortranarray(np.outer(weights, weights) / (weights @ weights))
        factor = cholesky(gram(scaled.T, self.budget, along), self.budget)
        if len(factor.kept) < count:
            return False
        relative = movement(points) + 2 * points.relative_error
        relative += 2 * (len(sizes) + 2) * UNIT_ROUNDOFF
        holds = np.zeros(count, bool)
        for part in pieces(count, self.budget, 4 * scaled.size, len(sizes) + count):
            left_out = np.eye(count, part.stop - part.start, -part.start)
            targets = 1 - left_out / weights[:, None]
            planes = product(scaled.T, factor.solve(targets, self.budget), self.budget)
            planes /= sizes[:, None]
            absolute = (
                4 * (points.absolute_error + TINY) * (np.abs(planes).sum(axis=0) + len(sizes))
            )
            bound = relative * (2 * matmul(np.abs(self.block), np.abs(planes))) + absolute
            holds[part] = ((matmul(self.block, planes) > bound) | (left_out > 0)).all(axis=0)
        return bool(holds.all())
