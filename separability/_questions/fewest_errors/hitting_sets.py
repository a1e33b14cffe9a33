"""Lower bounds on the errors of any plane: it fails a row of every witness.

So the rows that it fails are a hitting set of the witnesses. Shares on the witnesses bound the size
of such a set outright. An integer program suggests a better bound, which a tree of cases proves.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, linprog, milp

from separability._budget import Budget
from separability._numeric.arrays import Floats, Indices
from separability._proof.cones import LEAF
from separability._proof.packing import Packing, Shares, WitnessRows, disjoint

_SHARE_UNIT = 2**30


class Relaxation(NamedTuple):
    packing: Packing
    rows: Indices
    cover: Floats  # how much of each of those rows the best fractional hitting set takes


class Cover(NamedTuple):
    bound: int
    rows: Indices | None  # a hitting set, if one was found


def relax(witnesses: Sequence[WitnessRows], seconds: float) -> Relaxation | None:
    """The best shares, by linear programming. `Packing.bound` holds whatever the solver gives."""
    rows, incidence = _incidence(witnesses)
    found = linprog(
        -np.ones(len(witnesses)),
        A_ub=incidence.T,
        b_ub=np.ones(len(rows)),
        options={"time_limit": seconds},
    )
    if found.status != 0:
        return None
    shares = np.rint(found.x * _SHARE_UNIT).astype(np.int64)
    kept = np.flatnonzero(shares > 0)
    shares = shares[kept] // np.gcd.reduce(shares[kept])
    packing = Packing(tuple(witnesses[k] for k in kept.tolist()), tuple(shares.tolist()))
    return Relaxation(packing, rows, -found.ineqlin.marginals)


def smallest_cover(
    witnesses: Sequence[WitnessRows], least: int, most: int, seconds: float
) -> Cover:
    """Look for the smallest hitting set, where only sizes from `least` to `most` matter."""
    rows, incidence = _incidence(witnesses)
    ones = np.ones(len(rows))
    found = milp(
        ones,
        integrality=ones,
        bounds=Bounds(0, 1),
        constraints=[LinearConstraint(incidence, lb=1), LinearConstraint(ones, least, most)],
        options={"time_limit": seconds, "mip_rel_gap": 0},
    )
    if found.status == 2 and "infeasible" in found.message:
        return Cover(most + 1, None)
    bound = found.mip_dual_bound if found.status in (0, 1) else None
    proved = math.ceil(bound - 1e-4) if bound is not None and math.isfinite(bound) else least
    return Cover(max(least, proved), None if found.x is None else rows[found.x > 0.5])


def cases_for(
    witnesses: Sequence[WitnessRows], bound: int, budget: Budget
) -> tuple[list[int], list[Shares]] | None:
    """The tree and leaves that `cases_hold` takes; None if a smaller hitting set turns up."""
    tree: list[int] = []
    leaves: list[Shares] = []
    cases: list[tuple[frozenset[int], frozenset[int]]] = [(frozenset(), frozenset())]
    while cases:
        budget.check()
        wrong, right = cases.pop()
        places = {
            tuple(row for row in rows if row not in right): k
            for k, rows in enumerate(witnesses)
            if wrong.isdisjoint(rows)
        }
        packing, relaxed = disjoint(sorted(places, key=len)), None
        if () not in places and len(wrong) + packing.bound < bound:
            if not places or (relaxed := relax(list(places), budget.remaining)) is None:
                return None
            packing = relaxed.packing
        if relaxed is None or len(wrong) + packing.bound >= bound:
            packing = Packing(((),), (1,)) if () in places else packing
            tree.append(LEAF)
            leaves.append(
                tuple((places[rows], share) for rows, share in zip(*packing, strict=True))
            )
        else:
            counts = Counter(row for rows in places for row in rows)
            pull = (
                relaxed.cover
                * (1.001 - relaxed.cover)
                * [counts[row] for row in relaxed.rows.tolist()]
            )
            tree.append(row := int(relaxed.rows[pull.argmax()]))
            cases += [(wrong | {row}, right), (wrong, right | {row})]
    return tree, leaves


def _incidence(witnesses: Sequence[WitnessRows]) -> tuple[Indices, sparse.csr_array]:
    """The rows in any witness, and a 0/1 matrix of witnesses by those rows."""
    rows, places = np.unique(np.concatenate(witnesses), return_inverse=True)
    starts = np.cumsum([0, *map(len, witnesses)])
    indices = places.astype(np.int32), starts.astype(np.int32)
    return rows, sparse.csr_array((np.ones(len(places)), *indices))
