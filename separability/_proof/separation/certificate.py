"""The certificate of a diagnosis, as data. docs/certificates.md says what each part proves."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from separability._numeric.arrays import Floats, Indices
from separability._proof.separation.rows import Vector, in_integers


@dataclass(frozen=True, eq=False)
class Direction:
    """A vector, by its entries that are not zero."""

    columns: Indices
    entries: tuple[Fraction, ...]

    @classmethod
    def of(cls, vector: Vector) -> "Direction":
        return cls(np.array(list(vector), np.intp), tuple(map(Fraction, vector.values())))

    def vector(self, width: int) -> Vector:
        require(((self.columns >= 0) & (self.columns < width)).all())
        require(len(np.unique(self.columns)) == len(self.columns) == len(self.entries))
        return in_integers(dict(zip(self.columns.tolist(), self.entries, strict=True)))


@dataclass(frozen=True, eq=False)
class Tie:
    """Rows that positive weights cancel, once the earlier ties' rows are zero.

    Under fixed effects it has cycles instead: sums of rows in which the effects cancel. Each lists
    its rows, with ~i where it subtracts row i.
    """

    rows: Indices
    weights: Floats | None = None  # close to those weights; None if the rows have only one set
    cycles: tuple[Indices, ...] = field(default=(), metadata={"since": 2})


@dataclass(frozen=True, eq=False)
class Bar:
    """Rows that cancel with `sign` times a coefficient, which therefore never has that sign."""

    column: int
    sign: int
    tie: Tie
    # If they cancel only up to rounding: their weights, and last the coefficient's.
    exact: tuple[Fraction, ...] = field(default=(), metadata={"since": 2})


class Signs(NamedTuple):
    """For each coefficient that is not finite: a bar to one sign, or a direction for each."""

    directions: tuple[Direction, ...]
    bars: tuple[Bar, ...]

    @property
    def up_to_rounding(self) -> bool:
        return any(bar.exact for bar in self.bars)


@dataclass(frozen=True, eq=False)
class Certificate:
    """Columns are numbered without the aliased ones, except in `relations` and `sturdy`."""

    aliased: Indices
    ties: tuple[Tie, ...]
    direction: Direction  # positive on the separated rows, and zero on the others
    # Up to rounding: a vector on which every row is zero, for each column that is aliased only so;
    relations: tuple[Direction, ...] = field(default=(), metadata={"since": 2})
    # and vectors that span the cone, on which the tied rows are zero.
    basis: tuple[Direction, ...] = field(default=(), metadata={"since": 2})
    # A direction that survives rounding on every row, where that needs the aliased columns.
    sturdy: Direction | None = field(default=None, metadata={"since": 2})

    @property
    def up_to_rounding(self) -> bool:
        return bool(self.relations or self.basis)


class Unproved(Exception):
    """A claim that its certificate does not bear out."""


def require(condition: object) -> None:
    if not condition:
        raise Unproved
