"""Many labellings under fixed signs. The rows that the signs add have the same label in each."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from separability._budget import Budget
from separability._data.sources import Source
from separability._data.stacked import Stacked, WithOnes
from separability._data.system import System
from separability._data.weight_signs import with_sign_rows
from separability._numeric.arrays import Array, Indices
from separability._proof.weight_signs import cited_with_signs
from separability._solve.driver import in_own_terms
from separability._solve.many import SignsOf, Verdicts, decide_many
from separability._solve.shared import Kept


def decide_many_signed(
    weight_signs: Array, points: Source, intercept: bool, signs_of: SignsOf, *rest: Any, **more: Any
) -> Iterator[Verdicts]:
    """`decide_many`, whose arguments follow the signs."""
    count, width = points.shape
    unlabelled = System(points, np.ones(count, np.int8), intercept, weight_signs)
    added = with_sign_rows(unlabelled)

    def all_signs(labellings: Indices) -> Array:
        fixed = np.tile(added.system.signs[count:, None], len(labellings))
        return np.vstack([signs_of(labellings), fixed])

    for found in decide_many(added.system.points, False, all_signs, *rest, **more):
        own = replace(unlabelled, signs=signs_of(found.labellings[:1])[:, 0])
        if found.decision is not None:
            decision = in_own_terms(own, added, found.decision, Budget())
            found = replace(found, decision=decision)
        if found.witness is not None:
            found = replace(found, witness=cited_with_signs(own, added, found.witness))
        if found.kept is not None:
            found = replace(found, kept=_of_the_data(found.kept, unlabelled))
        if found.planes is not None:
            planes = found.planes[: width + 1]
            scores = points.map(_least_scores(planes), signs_of(found.labellings), Budget())
            least = np.min([part for _, part in scores], axis=0)
            found = replace(found, planes=planes, margins=least / np.hypot.reduce(abs(planes[:-1])))
        yield found


def _least_scores(planes: Array) -> Any:
    return lambda block, signs: ((block @ planes[:-1] + planes[-1]) * signs).min(axis=0)


def _of_the_data(kept: Kept, own: System) -> Kept:
    assert isinstance(kept.points, Stacked)
    top = kept.points.top
    points = top.points if isinstance(top, WithOnes) else top
    return Kept(points, kept.rows[kept.rows < own.shape[0]], own.intercept, own.weight_signs)
