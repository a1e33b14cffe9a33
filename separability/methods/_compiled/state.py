"""What a compiled loop keeps between the chunks that it runs in."""

from typing import Any, NamedTuple

import numpy as np

from separability._numeric.arrays import Array, Floats, Indices
from separability.methods._compiled.rows import PackedRows

# Why a loop returned.
PAUSED, SOLVED, CAPPED, STOPPED, BROKE = range(5)

_CLOCK = np.dtype(
    [
        (name, np.int64)
        for name in (
            "steps",  # in the method's own unit
            "work",  # multiplications, roughly
            "errors",  # the rows that `best` fails
            "cached",  # rows of the Gram matrix in memory
            "epochs",  # begun; the rest are the perceptron's too
            "position",  # in this epoch
            "mistakes",  # in this epoch
            "row",  # of the last update
            "visits",  # to rows, in all epochs
            "streak",  # right answers since the last update
            "record",  # the streak of the pocket's plane
            "pocketed",  # the epoch in which the pocket last changed
        )
    ]
)
_GRAM_ENTRIES = 2**24


class State(NamedTuple):
    w: Floats
    best: Floats  # the plane with the fewest errors among those that were examined
    scores: Floats  # A w, for the methods that follow it
    clock: Array  # one record, in an array so that compiled code can write to it

    @classmethod
    def zero(cls, rows: PackedRows) -> "State":
        count = len(rows.factors)
        state = cls(
            np.zeros(rows.width), np.zeros(rows.width), np.zeros(count), np.zeros(1, _CLOCK)
        )
        state.now["errors"], state.now["row"] = count, -1
        return state

    @property
    def now(self) -> Any:
        return self.clock[0]


class Gram(NamedTuple):
    """PackedRows of A Aᵀ, each computed when first needed. Few rows are ever the worst one."""

    products: Floats
    slots: Indices  # where each row's products are, or -1
    spare: Floats

    @classmethod
    def empty(cls, rows: PackedRows) -> "Gram":
        count = len(rows.factors)
        room = min(count, _GRAM_ENTRIES // count) + 1  # the last is for rows that find no room
        return cls(np.empty((room, count)), np.full(count, -1), np.zeros(rows.width))


class Rule(NamedTuple):
    """The perceptron's settings, as numbers."""

    shuffled: bool
    rate: float
    decay: float
    average: bool
    max_epochs: int
    max_errors: int
    pocket: bool = False
    ratchet: bool = False
    patience: int = 0
