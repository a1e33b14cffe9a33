"""The data with its last bits changed: each entry of X may move by a small share δ of itself."""

from fractions import Fraction

import numpy as np
from scipy import sparse

from separability._budget import Budget
from separability._data.lifts import Lifted, lifted
from separability._data.rationals import Rationals
from separability._data.rivals import RivalRows
from separability._data.sources import Source
from separability._data.system import System
from separability._numeric.arrays import (
    TINY,
    UNIT_ROUNDOFF,
    Array,
    Block,
    Indices,
    densified,
    joined,
    matvec,
)

LAST_BITS = 4  # δ, in spacings of the type that held the data
STEPS = 64  # a move is a whole number of these parts of δ


def movement(points: Source) -> float:
    """δ; for lifted points, a share that covers what δ does to each of their entries."""
    return LAST_BITS * points.resolution


def moves_freely(system: System) -> bool:
    """Whether each entry of A moves by itself, which a lift's and the joint test's do not."""
    return not isinstance(system.points, Lifted | RivalRows)


def sturdy_system(system: System) -> System:
    """A system whose solutions begin with a w that survives every move of A's entries.

    Such a w has A w > δ |A| |w|. With t > δ |w| that is a system of strict inequalities in (w, t):

        A w − |A| t > 0,    t − δ w > 0,    t + δ w > 0.

    The intercept's 1 is exact, and has no t. The first rows are those of A.
    """
    return System.bare(_SturdyRows(system))


def own_points(system: System) -> tuple[Source, int]:
    """The caller's points behind a system, and the degree of its rows as polynomials in them."""
    points = system.points.base.points if isinstance(system.points, RivalRows) else system.points
    return (points.base, points.degree) if isinstance(points, Lifted) else (points, 1)


@np.errstate(all="ignore")
def meeting_pair(system: System, rows: Indices, budget: Budget) -> Indices | None:
    """Two of these rising rows that oppose each other, and whose points can move to one place."""
    places, own, rivals = rows, system.signs[rows], -system.signs[rows]
    if isinstance(system.points, RivalRows):
        places, rivals = system.points.locate(rows)
        own = system.points.codes[places]
    points = own_points(system)[0]
    places, place_of = np.unique(places, return_inverse=True)
    block, share = points.take(places), movement(points)
    # Points that meet have nearly the same sum, which spares most pairs the exact test.
    factors = np.random.default_rng(0).random(points.shape[1])
    sums = matvec(block, factors)[place_of]
    slack = matvec(abs(block), factors)[place_of] * (2 * share + len(factors) * UNIT_ROUNDOFF)
    slack += len(factors) * (points.absolute_error + TINY)
    for i in range(len(rows)):
        budget.check()
        opposed = (own[:i] == rivals[i]) & (rivals[:i] == own[i])
        for j in np.flatnonzero(opposed & ~(np.abs(sums[:i] - sums[i]) > slack[:i] + slack[i])):
            pair = np.array([j, i])
            p, q = points.exact(places[place_of[pair]], np.arange(points.shape[1]))[0]
            if (abs(p - q) <= Fraction(share) * (abs(p) + abs(q))).all():
                return rows[pair]
    return None


def moved_system(system: System, rows: Indices, moves: Array) -> System:
    """These rows, which may repeat, with each point's entries moved by `moves` / STEPS of δ."""
    rival_rows = system.points
    if not isinstance(rival_rows, RivalRows):
        return System(_moved(system.points, rows, moves), system.signs[rows], system.intercept)
    (points, rivals), base = rival_rows.locate(rows), rival_rows.base
    moved = _moved(base.points, points, moves)
    again = RivalRows(moved, rival_rows.codes[points], rival_rows.others + 1, base.intercept)
    return System.bare(again).subset(again.number(np.arange(len(rows)), rivals))


def _moved(points: Source, rows: Indices, moves: Array) -> Source:
    if isinstance(points, Lifted):
        return lifted(_MovedPoints(points.base, rows, moves), points.lift)
    return _MovedPoints(points, rows, moves)


class _MovedPoints(Source):
    def __init__(self, base: Source, rows: Indices, moves: Array) -> None:
        self.base, self.rows, self.moves = base, rows, moves
        self.shape, self.entries_per_row = moves.shape, moves.shape[1]
        self.step, self.resolution = movement(base) / STEPS, base.resolution
        self.magnitude = 1.01 * base.magnitude
        self.relative_error = 1.01 * (base.relative_error + 2 * UNIT_ROUNDOFF)
        self.absolute_error = 2 * base.absolute_error + TINY

    def take(self, rows: slice | Indices) -> Block:
        points, places = np.unique(self.rows[rows], return_inverse=True)
        return densified(self.base.take(points))[places] * (1 + self.step * self.moves[rows])

    def exact(self, rows: Indices, columns: Indices) -> Rationals:
        points, places = np.unique(self.rows[rows], return_inverse=True)
        tops, bottoms = self.base.exact(points, columns)
        scale = Fraction(self.step).denominator
        factors = scale + self.moves[rows][:, columns].astype(np.int64).astype(object)
        return Rationals(tops[places] * factors, bottoms * scale)


class _SturdyRows(Source):
    def __init__(self, system: System) -> None:
        self.system = system
        count, width = system.shape
        self.features = features = system.points.shape[1]
        self.shape = count + 2 * features, width + features
        self.entries_per_row = 2 * system.points.entries_per_row + 1
        self._inherit_accuracy(system.points)
        self.magnitude = max(1.0, self.magnitude)
        self.share = movement(system.points)
        on_w = self.share * sparse.eye_array(features, width)
        on_t = sparse.eye_array(features)
        self.bounds = sparse.block_array([[-on_w, on_t], [on_w, on_t]], format="csr")

    def take(self, rows: slice | Indices) -> Block:
        own, extra = self._split(rows)
        A = self.system.take(own)
        block, bounds = joined([A, -abs(A[:, : self.features])], axis=1), self.bounds[extra]
        return joined([block, densified(bounds) if isinstance(A, np.ndarray) else bounds], axis=0)

    def exact(self, rows: Indices, columns: Indices) -> Rationals:
        own, extra = self._split(rows)
        width = self.system.shape[1]
        tops, bottoms = self.system.exact(own).in_columns(columns % width)
        tops[:, columns >= width] = -np.abs(tops[:, columns >= width])
        scale = Fraction(self.share).denominator
        bounds = (self.bounds[extra][:, columns].toarray() * scale).astype(np.int64).astype(object)
        return Rationals(np.vstack([tops * scale, bounds * bottoms]), bottoms * scale)

    def _split(self, rows: slice | Indices) -> tuple[Indices, Indices]:
        """Rising row numbers as those of the data and those of the bounds."""
        if isinstance(rows, slice):
            rows = np.arange(*rows.indices(self.shape[0]))
        count = self.system.shape[0]
        return rows[rows < count], rows[rows >= count] - count
