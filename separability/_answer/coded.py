"""Results about data that `one_hot` or `missing` changed, in terms of the caller's data.

A question is solved and proved on the matrix that coding made. Its result then cites the caller's
rows, and `verify` and the pictures go back the same way. A result takes part by having a
`question` and `_renumbered(function)`, which passes every list of rows through the function.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias, TypeVar

from separability._data.labels import require_aligned
from separability._numeric.arrays import Indices
from separability._proof.witness import Witness

R = TypeVar("R", bound=Any)
Renumbering: TypeAlias = Callable[[Any], Indices]


def in_callers_rows(result: R) -> R:
    coding = result.question.coding
    return result._renumbered(coding.callers_rows) if coding and coding.dropped else result


def uncoded(result: R) -> R:
    """The result as if the coded matrix had been the caller's."""
    if (coding := result.question.coding) is None:
        return result
    plain = replace(result, question=replace(result.question, coding=None))
    return plain._renumbered(coding.kept_rows)


def verify_coded(result: Any, X: Any, y: Any) -> bool:
    """False too if X and y do not code as they did."""
    asked = result.question
    require_aligned(X, y=y)
    data = asked.coding.again(X, y, asked.decimal)
    if data is None or (asked.columns and data.points.columns not in (None, asked.columns)):
        return False
    return bool(uncoded(result).verify(data.points.source, data.y))


def renumbered_sets(
    sets: tuple[tuple[int, ...], ...], function: Renumbering
) -> tuple[tuple[int, ...], ...]:
    rows = iter(function([row for members in sets for row in members]).tolist())
    return tuple(tuple(next(rows) for _ in members) for members in sets)


def renumbered_witness(witness: Witness | None, function: Renumbering) -> Witness | None:
    return witness and replace(witness, rows=function(witness.rows))
