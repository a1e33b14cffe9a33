"""Branch and bound over cones of planes, for few columns. `_proof/cones.py` has the bound."""

import heapq
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import count

import numpy as np

from separability._budget import Budget, OutOfTime
from separability._data.system import System
from separability._numeric.arrays import Floats
from separability._proof.cones import LEAF, Arrangement, Cone, arrangements

_MOST_WAITING = 2**25  # scores; past this the search goes depth first, which holds few
_CONE_OVERHEAD = 250  # a waiting cone's objects, in scores
_REPORT_EVERY = 256  # cuts


@dataclass(slots=True, eq=False)
class _Node:
    wrong: int
    row: int = LEAF
    halves: "tuple[_Node, ...]" = ()


class ConeSearch:
    """Always cuts the cone with the lowest bound, so that the bound of the tree rises steadily."""

    def __init__(self, system: System, deltas: Floats | None, fewest: int, seed: int) -> None:
        self.system, self.deltas, self.rng = system, deltas, np.random.default_rng(seed)
        self.fewest = fewest  # errors, of the best plane known
        self.plane: list[Fraction] | None = None  # if it was found here
        self._roots: list[_Node] = []

    def run(self, budget: Budget) -> None:
        with suppress(OutOfTime):
            cones = [
                (rows, rows.whole()) for rows in arrangements(self.system, self.deltas, budget)
            ]
            self._roots = [_Node(cone.wrong) for _, cone in cones]
            self._search(
                [(*pair, node) for pair, node in zip(cones, self._roots, strict=True)], budget
            )

    def _search(self, stack: list[tuple[Arrangement, Cone, _Node]], budget: Budget) -> None:
        waiting: list[tuple[int, int, tuple[Arrangement, Cone, _Node]]] = []
        held, order = 0, count(0, -1)  # of equal bounds the newest comes first, which finds planes
        for cuts in count():
            while stack and held < _MOST_WAITING:
                entry = stack.pop()
                heapq.heappush(waiting, (entry[1].wrong, next(order), entry))
                held += entry[1].scores.size + _CONE_OVERHEAD
            if stack:
                rows, cone, node = stack.pop()
            elif waiting and waiting[0][0] < self.fewest:
                rows, cone, node = heapq.heappop(waiting)[2]
                held -= cone.scores.size + _CONE_OVERHEAD
            else:
                return
            budget.check()
            if cuts % _REPORT_EVERY == 0 and waiting:
                budget.report(
                    f"between {min(cone.wrong, waiting[0][0]):,} and {self.fewest:,} rows"
                )
            self._try_the_middle(rows, cone)
            if cone.wrong < self.fewest:
                row = _halving_row(cone)
                halves = rows.halves(cone, row)
                node.row, node.halves = (
                    int(rows.names[row]),
                    tuple(_Node(half.wrong) for half in halves),
                )
                pairs = zip(halves, node.halves, strict=True)
                stack += [(rows, *pair) for pair in pairs if pair[0].wrong < self.fewest]

    def _try_the_middle(self, rows: Arrangement, cone: Cone) -> None:
        if cone.wrong + rows.weights[cone.rows[cone.scores.sum(axis=0) <= 0]].sum() >= self.fewest:
            return
        # Slightly uneven shares keep the plane off the rows, which on symmetric data it would meet.
        vector = np.zeros(len(rows.shifts), object)
        sizes = [
            max(abs(x) << shift for x, shift in zip(ray, rows.shifts, strict=True))
            for ray in cone.rays
        ]
        for ray, size in zip(cone.rays, sizes, strict=True):
            share = (2**40 + int(self.rng.integers(2**20))) * max(sizes) // size
            vector += share * np.array(ray, object)
        if not vector.any():
            vector += self.rng.integers(1, 2**20, len(vector)).astype(object)
        if (errors := rows.errors(tuple(vector))) < self.fewest:
            self.fewest, self.plane = errors, rows.plane(tuple(vector))

    def certificate(self) -> tuple[int, tuple[int, ...]]:
        """The bound, and the smallest part of the tree that proves it."""
        bound, nodes = self.fewest if self._roots else 0, list(self._roots)
        while nodes:
            node = nodes.pop()
            nodes += node.halves
            bound = bound if node.halves else min(bound, node.wrong)
        tree, nodes = [], self._roots[::-1]
        while nodes:
            node = nodes.pop()
            tree.append(LEAF if node.wrong >= bound else node.row)
            nodes += () if node.wrong >= bound else node.halves[::-1]
        return bound, tuple(tree)


def _halving_row(cone: Cone) -> int:
    """Of the rows that pass between the two generators that most rows part, the middle one."""
    scores = cone.scores
    parted = (scores > 0).astype(np.float32) @ (scores < 0).T.astype(np.float32)
    first, second = divmod(int((parted + parted.T).argmax()), len(scores))
    between = np.flatnonzero(scores[first] * scores[second] < 0)
    places = scores[first, between] / scores[second, between]
    return int(cone.rows[between[places.argpartition(len(places) // 2)[len(places) // 2]]])
