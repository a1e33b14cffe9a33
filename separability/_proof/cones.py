"""A lower bound on the errors of any plane, from a tree of cones.

Each branch of the tree names a row a, and cuts a cone of vectors w in two: a·w ≥ 0, then a·w ≤ 0.
A row that scores at most zero on all of a cone's generators is wrong throughout it. The leaves
cover every w, so every plane fails at least as many rows as the least of the leaves does.

Generators are kept as integers, by the double description method, so ties are exact.
"""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import product
from operator import mul
from typing import NamedTuple, TypeAlias

import numpy as np

from separability._budget import Budget
from separability._data.numbers import DOUBLE
from separability._data.system import System
from separability._numeric.arrays import UNIT_ROUNDOFF, Floats, Indices

LEAF = -1
MOST_MOVING = 8  # columns with a δ, as there is a tree for each way that their weights can lean

Vector: TypeAlias = tuple[int, ...]


class Cone(NamedTuple):
    """The sums of the rays, and of the lines in either direction."""

    rays: list[Vector]
    faces: list[int]  # for each ray, a bit for each cut so far that it lies on
    lines: list[Vector]
    depth: int
    rank: int  # of the cuts, so that a ray lies on at least rank − 1 of them
    wrong: int  # how many rows are wrong throughout
    rows: Indices  # the distinct rows that cut it
    scores: Floats  # theirs, with exact signs, at each ray, each line and each reversed line


class Arrangement:
    """The distinct rows of A as integers. Equal rows count together, and opposite ones cancel:
    whatever the plane, it fails one of each opposite pair."""

    def __init__(self, system: System, budget: Budget, moves: Sequence[float] = ()) -> None:
        """With `moves`, the w are those whose signs are the moves', and the rows are moved against
        them by those shares, so that a row is right just if it survives."""
        count, width = system.shape
        tops, self.units = system.exact(np.arange(count), budget=budget).in_columns(
            np.arange(width)
        )
        groups: dict[Vector, list[int]] = {}
        for i, row in enumerate(map(tuple, tops.tolist())):
            groups.setdefault(row, []).append(i)
        budget.check()
        self.moves, self.paired, excess = moves, 0, {}
        for row, members in groups.items():
            opposed = len(groups.get(tuple(-x for x in row), ())) if any(row) else 0
            self.paired += min(len(members), opposed)
            if len(members) > opposed:
                excess[members[0]] = len(members) - opposed
        self.names, self.weights = (
            np.array([*excess], np.intp),
            np.array([*excess.values()], np.intp),
        )
        tops, scale = tops[self.names], round(1 / DOUBLE)
        for j, move in enumerate(moves):
            if move:
                tops[:, j] = tops[:, j] * scale - round(move * scale) * abs(tops[:, j])
                self.units[j] *= scale
        self.integers = [*map(tuple, tops.tolist())]
        self.shifts = [int(size).bit_length() for size in abs(tops).max(axis=0, initial=1)]
        self.floats = (tops / np.array([1 << shift for shift in self.shifts], object)).astype(float)
        # No entry of either factor is above 1, and each was rounded once.
        self.doubt = 2 * width * (width + 2) * UNIT_ROUNDOFF

    def whole(self) -> Cone:
        width = len(self.shifts)
        axes = [tuple(int(i == j) for i in range(width)) for j in range(width)]
        leaning = [j for j, move in enumerate(self.moves) if move]
        rays = [tuple(x if self.moves[j] > 0 else -x for x in axes[j]) for j in leaning]
        faces = [(1 << len(rays)) - 1 - (1 << k) for k in range(len(rays))]
        lines = [axis for j, axis in enumerate(axes) if j not in leaning]
        rows = np.arange(len(self.names))
        return self._with_lines(
            Cone(rays, faces, lines, len(rays), len(rays), self.paired // 2, rows, np.zeros(0))
        )

    def halves(self, cone: Cone, row: int) -> tuple[Cone, Cone]:
        """Cut a cone by one of its distinct rows."""
        a, bit = self.integers[row], 1 << cone.depth
        values = [sum(map(mul, a, ray)) for ray in cone.rays]
        for k, line in enumerate(cone.lines):
            if pivot := sum(map(mul, a, line)):
                return self._across_line(cone, a, k, pivot)
        faces = [
            face if value else face | bit for face, value in zip(cone.faces, values, strict=True)
        ]
        above, below = ([k for k, v in enumerate(values) if v * side > 0] for side in (1, -1))
        level = [k for k, value in enumerate(values) if not value]
        rays = list(cone.rays)
        for i, j in product(above, below):
            shared = cone.faces[i] & cone.faces[j]
            # Two rays span an edge just if no third lies on every cut that both do.
            is_near = shared.bit_count() >= cone.rank - 2
            if is_near and sum(face & shared == shared for face in cone.faces) == 2:
                level.append(len(rays))
                rays.append(_combined(values[i], cone.rays[j], -values[j], cone.rays[i]))
                faces.append(shared | bit)
        old = len(cone.rays)
        new = self._scores(cone.rows, rays[old:])
        scores = np.concatenate([cone.scores[:old], new, cone.scores[old:]])
        on_lines = list(range(len(rays), len(scores)))

        def half(kept: list[int]) -> Cone:
            shape = (
                [rays[k] for k in kept],
                [faces[k] for k in kept],
                cone.lines,
                cone.depth + 1,
                cone.rank,
            )
            return self._sifted(Cone(*shape, cone.wrong, cone.rows, scores[kept + on_lines]))

        return half(above + level), half(below + level)

    def _across_line(self, cone: Cone, a: Vector, k: int, pivot: int) -> tuple[Cone, Cone]:
        """Slide every other generator along line k until it scores zero. The line becomes a ray."""
        up, bit = tuple(x if pivot > 0 else -x for x in cone.lines[k]), 1 << cone.depth
        rays, lines = (
            [_combined(abs(pivot), vector, -sum(map(mul, a, vector)), up) for vector in vectors]
            for vectors in (cone.rays, cone.lines[:k] + cone.lines[k + 1 :])
        )
        faces = [face | bit for face in cone.faces] + [bit - 1]
        cut = cone._replace(faces=faces, lines=lines, depth=cone.depth + 1, rank=cone.rank + 1)
        above, below = (cut._replace(rays=[*rays, tuple(side * x for x in up)]) for side in (1, -1))
        return self._with_lines(above), self._with_lines(below)

    def _with_lines(self, cone: Cone) -> Cone:
        """A line on which every row scores zero, as dependent columns give, changes nothing."""
        along = self._scores(cone.rows, cone.lines)
        matters = np.count_nonzero(along, axis=1) > 0
        lines = [line for line, kept in zip(cone.lines, matters, strict=True) if kept]
        scores = [self._scores(cone.rows, cone.rays), along[matters], -along[matters]]
        return self._sifted(cone._replace(lines=lines, scores=np.concatenate(scores)))

    def _sifted(self, cone: Cone) -> Cone:
        """Count the rows that have become wrong throughout, and keep those that still cut it."""
        *shape, wrong, rows, scores = cone
        may_pass = scores.max(axis=0, initial=0) > 0
        cuts = np.flatnonzero(may_pass & (scores.min(axis=0, initial=0) < 0))
        wrong += int(self.weights[rows[~may_pass]].sum())
        return Cone._make([*shape, wrong, rows[cuts], scores.take(cuts, axis=1)])

    def _scores(self, rows: Indices, vectors: list[Vector]) -> Floats:
        units = np.array([self._scaled(vector) for vector in vectors]).reshape(-1, len(self.shifts))
        scores = units @ self.floats.take(rows, axis=0).T
        ks, places = np.nonzero(np.abs(scores) <= self.doubt)
        if len(ks):
            pairs = zip(ks.tolist(), rows[places].tolist(), strict=True)
            exact = (sum(map(mul, vectors[k], self.integers[row])) for k, row in pairs)
            scores[ks, places] = [((value > 0) - (value < 0)) * self.doubt for value in exact]
        return scores

    def errors(self, vector: Vector) -> int:
        fails = self._scores(np.arange(len(self.names)), [vector])[0] <= 0
        return self.paired // 2 + int(self.weights[fails].sum())

    def _scaled(self, vector: Vector) -> list[float]:
        """In the units of `floats`, with no entry above 1."""
        whole = [x << shift for x, shift in zip(vector, self.shifts, strict=True)]
        size = max(map(abs, whole))
        return [x / size for x in whole]

    def plane(self, vector: Vector) -> list[Fraction]:
        """The system's w, in float64's range."""
        w = [x * unit for x, unit in zip(vector, self.units, strict=True)]
        return [Fraction(x, 1 << max(map(abs, w)).bit_length()) for x in w]


def _combined(p: int, left: Vector, q: int, right: Vector) -> Vector:
    vector = [p * a + q * b for a, b in zip(left, right, strict=True)]
    common = math.gcd(*vector)
    return tuple(x // common for x in vector)


def arrangements(system: System, deltas: Floats | None, budget: Budget) -> Iterator[Arrangement]:
    """One for each tree: with `deltas`, one for each choice of signs, + first, in their columns."""
    shares = [] if deltas is None else deltas.tolist()
    for moves in product(*((delta, -delta) if delta else (0.0,) for delta in shares)):
        yield Arrangement(system, budget, moves)


def tree_holds(system: System, tree: Sequence[int], deltas: Floats | None, bound: int) -> bool:
    """Whether the trees, each written from its root, cover every w with leaves of this bound."""
    branches = iter(tree)
    for rows in arrangements(system, deltas, Budget()):
        place_of, cones = {name: k for k, name in enumerate(rows.names.tolist())}, [rows.whole()]
        while cones:
            cone, name = cones.pop(), next(branches, None)
            if name in place_of and place_of[name] in cone.rows:
                cones += rows.halves(cone, place_of[name])[::-1]
            elif name != LEAF or cone.wrong < bound:
                return False
    return next(branches, None) is None
