"""A lower bound on the errors of any plane, from shares on witnesses: it fails a row of each."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

WitnessRows = tuple[int, ...]


class Packing(NamedTuple):
    """Witnesses with a positive whole number for each."""

    witnesses: tuple[WitnessRows, ...] = ()
    shares: tuple[int, ...] = ()

    @property
    def bound(self) -> int:
        """A hitting set meets all the shares, and no row meets more than the busiest one does."""
        loads: Counter[int] = Counter()
        for rows, share in zip(self.witnesses, self.shares, strict=True):
            loads.update(dict.fromkeys(rows, share))
        return -(-sum(self.shares) // max(loads.values(), default=1))


def disjoint(witnesses: Sequence[WitnessRows]) -> Packing:
    """Witnesses that share no row, taken greedily. It needs no solver, so it is never late."""
    used: set[int] = set()
    chosen = []
    for rows in witnesses:
        if used.isdisjoint(rows):
            used.update(rows)
            chosen.append(rows)
    return Packing(tuple(chosen), (1,) * len(chosen))
