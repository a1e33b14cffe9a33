"""A lower bound on the errors of any plane, from shares on witnesses: it fails a row of each."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple, TypeAlias

from separability._proof.cones import LEAF

WitnessRows: TypeAlias = tuple[int, ...]
Shares: TypeAlias = tuple[tuple[int, int], ...]  # a witness's position, and its share


class Packing(NamedTuple):
    """Witnesses with a positive whole number for each."""

    witnesses: tuple[WitnessRows, ...] = ()
    shares: tuple[int, ...] = ()

    @property
    def bound(self) -> int:
        return int(case_bound(zip(self.witnesses, self.shares, strict=True)))


def case_bound(
    shares: Iterable[tuple[WitnessRows, int]],
    wrong: Collection[int] = (),
    right: Collection[int] = (),
) -> float:
    """For the planes that fail the rows `wrong` and pass the rows `right`. Their other errors meet
    the shares of all other witnesses, and none meets more than the busiest row does."""
    loads: Counter[int] = Counter()
    total = 0
    for rows, share in shares:
        if share > 0 and not any(row in wrong for row in rows):
            loads.update({row: share for row in rows if row not in right})
            total += share
    if total and not loads:
        return math.inf
    return len(wrong) - (-total // max(loads.values(), default=1))


def cases_hold(
    witnesses: Sequence[WitnessRows], tree: Sequence[int], leaves: Sequence[Shares], bound: int
) -> bool:
    """Whether each leaf has this bound. A branch takes its row as right, and then as wrong."""
    cases: list[tuple[frozenset[int], frozenset[int]]] = [(frozenset(), frozenset())]
    shares = iter(leaves)
    for row in tree:
        if not cases:
            return False
        wrong, right = cases.pop()
        if row != LEAF:
            cases += [(wrong | {row}, right), (wrong, right | {row})]
            continue
        leaf = [(witnesses[k], share) for k, share in next(shares, ()) if 0 <= k < len(witnesses)]
        if case_bound(leaf, wrong, right) < bound:
            return False
    return not cases


def disjoint(witnesses: Sequence[WitnessRows]) -> Packing:
    """Witnesses that share no row, taken greedily. It needs no solver, so it is never late."""
    used: set[int] = set()
    chosen = []
    for rows in witnesses:
        if used.isdisjoint(rows):
            used.update(rows)
            chosen.append(rows)
    return Packing(tuple(chosen), (1,) * len(chosen))
