"""Branch and bound for the least Σ|wⱼ|, always in the box with the lowest bound.

HiGHS only suggests weights for the rows and where to split. Each bound is then found exactly.
"""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import count
from typing import Any, TypeAlias

import numpy as np

from separability._budget import Budget
from separability._numeric.arrays import Array, Floats
from separability._proof.whole_weights import LEAF, UNSPLIT, Box, halves, least_sum

MOST_BOXES = 500_000
_LARGEST = 1e14  # entry that HiGHS takes
_Weighted: TypeAlias = tuple[tuple[int, ...], tuple[float, ...]]  # rows, and their weights


@dataclass(eq=False, slots=True)
class _Node:
    """A box, which until it is solved has its parent's bound and proof."""

    box: Box
    bound: int = 0
    proof: _Weighted = ((), ())
    split: tuple[int, int] = (LEAF, 0)
    parts: list["_Node"] = field(default_factory=list)


class WeightSearch:
    def __init__(self, points: Array, signs: Array, w: Sequence[Fraction], budget: Budget) -> None:
        """`points` are Python integers, which the weights `w` separate."""
        self.points, self.signs, self.budget = points, signs, budget
        self.floats, self.root = points.astype(np.float64), _Node({})
        common = math.lcm(*(value.denominator for value in w))
        self.best = np.array([int(value * common) for value in w], object)
        self.total = abs(self.best).sum()
        self.direction = np.array([float(value / max(map(abs, w))) for value in w])

    def run(self) -> None:
        """Go on until every box is closed, or cannot be split, or there are too many."""
        self._round(self.direction, 2.0 ** np.arange(0, 62, 0.5))
        if np.abs(self.floats).max() > _LARGEST:
            return
        program, order = _Relaxation(self.floats, self.signs, self.budget), count(1)
        waiting = [(0, 0, self.root)]
        while waiting and waiting[0][0] < self.total and next(order) < 3 * MOST_BOXES // 2:
            self.budget.check()
            self.budget.report(f"the least sum is from {waiting[0][0]:,} to {self.total:,}")
            node = heapq.heappop(waiting)[2]
            if (solved := program.solve(node.box, self.total)) is None:
                continue
            w, proof = solved
            if 0 < (size := np.abs(w).sum()) < self.total:
                self._round(w, np.geomspace(1, min(self.total, 2**60) / size, 12))
            bound = least_sum(self.points, self.signs, *proof, node.box, self.total)
            if bound > node.bound:
                node.bound, node.proof = bound, proof
            if node.bound < self.total and (split := _split(w, node.box)):
                node.split = split
                node.parts = [_Node(b, node.bound, node.proof) for b in halves(node.box, *split)]
                for part in node.parts:  # among equals the newest is first, so as to go deep
                    heapq.heappush(waiting, (part.bound, -next(order), part))

    def _round(self, w: Floats, factors: Floats) -> None:
        """Keep the least of these multiples that separates once it is rounded."""
        for factor in factors:
            self.budget.check()
            whole = np.rint(factor * w)
            if not np.abs(whole).sum() < self.total:
                return
            exact = np.array([int(value) for value in whole], object)
            if self._separates(self.floats @ whole) and self._separates(self.points @ exact):
                self.best = exact // math.gcd(*exact)
                self.total = abs(self.best).sum()

    def _separates(self, scores: Array) -> bool:
        return scores[self.signs > 0].min() > scores[self.signs < 0].max()

    def certificate(self) -> dict[str, Any]:
        tree, proofs, nodes, lower = [], dict[_Weighted, int](), [self.root], self.total
        while nodes:
            node = nodes.pop()
            nodes += node.parts[::-1]
            if node.parts:
                tree.append(node.split)
            else:
                tree.append((LEAF, proofs.setdefault(node.proof, len(proofs))))
                lower = min(lower, node.bound)
        rows, weights = zip(*proofs, strict=True)
        return {"lower": lower, "tree": tuple(tree), "leaf_rows": rows, "leaf_weights": weights}


def _split(w: Floats, box: Box) -> tuple[int, int] | None:
    """At the weight that is furthest from whole, among those that the box leaves a choice."""
    for j in np.argsort(-np.abs(w - np.rint(w)), kind="stable").tolist():
        low, high = box.get(j, UNSPLIT)
        if low < high:
            return j, int(min(max(math.floor(w[j]), low), high - 1))
    return None


class _Relaxation:
    """Minimise Σ|wⱼ| + M t, with every row within t of its side. Rows join as they are violated.

    The variables are the positive and negative parts of w, the intercept and t. With t, even a
    box that holds no answer has weights for its rows, and so needs no other kind of proof.
    """

    def __init__(self, points: Floats, signs: Array, budget: Budget) -> None:
        import highspy

        self.points, self.signs, self.budget, self.width = points, signs, budget, points.shape[1]
        self.rows: list[int] = []
        self.every = np.arange(2 * self.width + 2, dtype=np.int32)
        self.highs, self.optimal = highspy.Highs(), highspy.HighsModelStatus.kOptimal
        self.highs.setOptionValue("output_flag", False)
        self.highs.addVars(len(self.every), 0.0 * self.every, 0.0 * self.every)

    def solve(self, box: Box, most: int) -> tuple[Floats, _Weighted] | None:
        highs, width, every = self.highs, self.width, self.every
        low, high = np.array([box.get(j, UNSPLIT) for j in range(width)], np.float64).T
        lows, tops = np.append(low, -high).clip(0), np.append(high, -low).clip(0)
        highs.changeColsBounds(len(every), every, [*lows, -np.inf, 0], [*tops, np.inf, np.inf])
        highs.changeColsCost(len(every), every, [1] * 2 * width + [0, min(100 * most, 1e12)])
        while True:
            self.budget.check()
            highs.setOptionValue("time_limit", highs.getRunTime() + self.budget.remaining)
            highs.run()
            if highs.getModelStatus() != self.optimal:
                return None
            solution = highs.getSolution()
            *parts, offset, slack = solution.col_value
            w = np.subtract(parts[:width], parts[width:])
            spare = self.signs * (self.points @ w + offset) + slack - (self.signs < 0)
            spare[self.rows] = 0
            if not len(violated := np.flatnonzero(spare < -1e-7)):
                used = [
                    pair for pair in zip(self.rows, solution.row_dual, strict=True) if pair[1] > 0
                ]
                return w, (tuple(row for row, _ in used), tuple(dual for _, dual in used))
            for row in violated[spare[violated].argsort()[: 2 * width + 8]].tolist():
                a, sign = self.points[row], float(self.signs[row])
                entries = np.concatenate([sign * a, -sign * a, [sign, 1]])
                highs.addRow(float(sign < 0), np.inf, len(every), every, entries)
                self.rows.append(row)
