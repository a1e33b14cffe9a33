"""The certificate of "not separable, up to rounding": some data within δ has a witness.

Where each entry moves by itself, it is weights λ > 0 with |Aᵀλ| ≤ δ |A|ᵀλ in every column. By the
theorem of Oettli and Prager, a move within δ then makes Aᵀλ = 0. The weights are fractions, since
a column with δ = 0, such as the intercept's, must cancel exactly.

Under a lift, or in a joint test of three classes or more, it is the moved points themselves.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from separability._budget import Budget
from separability._data.moved import (
    exact_points,
    plain_view,
    with_points,
    witness_deltas,
)
from separability._data.system import System
from separability._numeric.arrays import (
    TINY,
    UNIT_ROUNDOFF,
    Array,
    Floats,
    Indices,
    densified,
    matvec,
    used_columns,
)
from separability._numeric.blocked import pieces
from separability._proof.hyperplane import plane_from
from separability._proof.precise import precise_product
from separability._proof.survival import frail_rows
from separability._proof.witness import Witness, prove_witness, witness_of


def prove_by_weights(
    system: System, rows: Indices, exact: Sequence[Fraction], budget: Budget
) -> Witness | None:
    """Prove that these weights, on rising rows, cancel them up to rounding."""
    view = plain_view(system, rows)
    if view is None or len(exact) != len(rows) or min(exact) <= 0:
        return None
    deltas = witness_deltas(system, budget)
    total = sum(exact)
    weights = np.array([float(weight / total) for weight in exact])
    doubtful = _doubtful_columns(*view, weights, deltas, budget)
    if doubtful is None or not _cancel_exactly(*view, exact, doubtful, deltas, budget):
        return None
    witness = witness_of(system, rows, weights, up_to_rounding=True, irreducible=False)
    return replace(witness, exact=tuple(exact), deltas=deltas)


@np.errstate(all="ignore")
def _doubtful_columns(
    system: System, rows: Indices, weights: Floats, deltas: Floats, budget: Budget
) -> Indices | None:
    """The columns that floats cannot judge, or None if they show that one does not cancel."""
    points = system.points
    block = points.take(rows)
    columns = used_columns(block)
    block, signed = block[:, columns].T, (system.signs[rows] * weights)[:, None]
    # Rounding in the weights and in the entries; then in |A|ᵀλ; then underflow in any of them.
    blur = 1.01 * (UNIT_ROUNDOFF + points.relative_error)
    slack = 2 * (blur + len(rows) * UNIT_ROUNDOFF)
    absolute = 4 * len(rows) * (points.absolute_error + TINY * (1 + points.magnitude))
    passes = np.zeros(len(columns), bool)
    for part in pieces(len(columns), budget, entries=8 * len(rows)):
        entries, delta = densified(block[part]), deltas[columns[part]]
        sums, error = (np.abs(v[:, 0]) for v in precise_product(entries, signed, 2))
        reach = matvec(np.abs(entries), weights)
        error += blur * reach * (1 + slack) + absolute
        if (sums - error > delta * reach * (1 + slack)).any():
            return None
        passes[part] = (sums + error < delta * reach * (1 - slack)) & np.isfinite(reach)
    return columns[~passes]


def _cancel_exactly(
    system: System,
    rows: Indices,
    exact: Sequence[Fraction],
    among: Indices,
    deltas: Floats,
    budget: Budget,
) -> bool:
    """In the columns `among`, and in the intercept's."""
    common = math.lcm(*(weight.denominator for weight in exact))
    whole = np.array([w.numerator * (common // w.denominator) for w in exact], object)
    columns, tops, _ = system.exact(rows, among, budget)
    for delta, entries in zip(np.append(deltas, 0.0)[columns].tolist(), tops.T, strict=True):
        budget.check()
        used = entries != 0
        terms = entries[used] * whole[used]
        if abs(terms.sum()) > Fraction(delta) * abs(terms).sum():
            return False
    return True


def prove_by_moved_points(
    system: System, rows: Indices, moved: Array, budget: Budget
) -> Witness | None:
    """Prove that each of these points is within δ of its row's, and that no surface splits them."""
    deltas = witness_deltas(system, budget)
    points = exact_points(system, rows)
    shares = np.array([Fraction(delta) for delta in deltas.tolist()], object)
    if moved.shape != points.shape or (abs(moved - points) > shares * abs(points)).any():
        return None
    found = prove_witness(with_points(system, rows, moved), np.arange(len(rows)), budget)
    if found is None:
        return None
    rows, kept = rows[found.rows], tuple(map(tuple, moved[found.rows]))
    rows.flags.writeable = False
    found = replace(found, up_to_rounding=True, irreducible=False)
    return replace(found, rows=rows, moved=kept, deltas=deltas)


def each_is_needed(system: System, rows: Indices, planes: Floats, budget: Budget) -> bool:
    """Prove that plane i survives rounding on all of these rows but row i."""
    if planes.shape != (len(rows), system.shape[1]) or not np.isfinite(planes).all():
        return False
    return plain_view(system, rows) is not None and not any(
        len(frail_rows(system.subset(np.delete(rows, i)), plane_from(w, system.intercept), budget))
        for i, w in enumerate(planes)
    )
