"""The cone of slopes under one or two sets of fixed effects, at any size.

Effects that keep every row at zero or more exist exactly when no cycle of the graph has a negative
cost. So each cycle is a row in the slopes alone, and shortest paths find one that a direction
breaks. Rows on no cycle of cost zero are the strict ones.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from separability._budget import Budget
from separability._numeric.arrays import Array, Block, Indices, densified, joined, scale_rows
from separability._proof.separation.certificate import Tie, Unproved, require
from separability._proof.separation.frames import Frame
from separability._proof.separation.graph import Graph
from separability._proof.separation.reduced import Reduced
from separability._proof.separation.rows import (
    Rows,
    Vector,
    axes,
    exact_products,
    sample,
    whole_product,
)
from separability._proof.separation.subspace import Subspace
from separability._proof.separation.sway import FINEST, swaying


@dataclass(frozen=True, eq=False, kw_only=True)
class Cycles(Frame):
    """Rows that each also hold the effects at the two ends of an edge."""

    graph: Graph  # only the edges that lie on cycles

    def rows_of(self, cycles: Block) -> Rows:
        return replace(self.A, sums=cycles)

    def first_cycles(self, budget: Budget) -> Block:
        if not len(self.graph.rows):
            return self.graph.no_cycles()
        budget.check()
        batch, rng = 2 * self.A.shape[1] + 100, np.random.default_rng(0)
        edges = sample(self.graph.shallow_edges(20 * batch), batch, rng)
        return self.graph.walks_through(edges, budget)

    def lines(self, budget: Budget, watchful: bool = False) -> list[Vector]:
        """For a frame in which every row is held to zero."""
        basis, cycles = self._start(budget), self.first_cycles(budget)
        while cycles is not None:
            basis = Subspace(self.rows_of(cycles), budget, basis, watchful).tie()
            cycles = self.not_zero(self.graph, basis, budget)
        return basis

    def cited(self, tie: Tie) -> Rows:
        graph, listed = self.graph, np.concatenate([tie.rows[:0], *tie.cycles])
        rows, signs = np.maximum(listed, ~listed), np.where(listed < 0, -1.0, 1.0)
        require(not len(tie.rows) and (rows < graph.row_count).all())
        edges = graph.edges_of[rows]
        require(self.equal[rows[listed < 0]].all() and (edges >= 0).all())
        owners = np.repeat(np.arange(len(tie.cycles)), [len(cycle) for cycle in tie.cycles])
        ends = np.tile(owners, 2), np.append(graph.tails[edges], graph.heads[edges])
        flows = sparse.csr_array((np.append(signs, -signs), ends), (len(tie.cycles), graph.nodes))
        require(not flows.count_nonzero())
        used, places = np.unique(rows, return_inverse=True)
        sums = sparse.csr_array((signs, (owners, places)), (len(tie.cycles), len(used)))
        return replace(self.A[used], sums=sums)

    def strict(self, direction: Vector, budget: Budget) -> Indices:
        broken, tight = self.test(direction, budget)
        require(broken is None)
        return tight.rows_missing()

    def survives(self, direction: Vector, strict: Indices, budget: Budget) -> bool:
        """Take its sway off each strict row, as further columns. The same rows must be strict."""
        if not (len(strict) and (sway := swaying(direction, self.A.meaning.deltas))):
            return True
        own, sizes = self.A.columns(list(direction)), abs(self.A.columns(list(sway)))
        scale_rows(sizes.entries, np.bincount(strict, minlength=len(self.equal)))
        both = Rows(joined([own.entries, sizes.entries], 1), own.meaning.beside(sizes.meaning))
        worst = [*(x * FINEST for x in direction.values()), *(-x for x in sway.values())]
        try:
            return len(replace(self, A=both).strict(dict(enumerate(worst)), budget)) == len(strict)
        except Unproved:
            return False

    def test(self, direction: Vector, budget: Budget) -> tuple[Block | None, Graph]:
        """Cycles of negative cost; or else None, and the edges on cycles of cost zero."""
        graph = self.graph
        for exactly in (False, True):
            if not direction or not len(graph.rows):
                break
            costs, doubt = self._costs(graph, direction, exactly, budget)
            cycles, slack = graph.shortest_paths(costs, budget)
            if cycles is not None:
                return cycles, graph
            # A cycle's slacks add up to its cost, so no other edge is on one of cost zero or less.
            graph = graph.only(slack <= doubt).on_cycles()
            if not doubt:
                break
        return None, graph

    def not_zero(self, graph: Graph, basis: Iterable[Vector], budget: Budget) -> Block | None:
        """Cycles of this graph whose cost is not zero all over the subspace, if there are any."""
        found: list[Indices] = []
        rng = np.random.default_rng(0)
        for exactly in (False, True):
            unsure = []
            for vector in basis if len(graph.rows) and not found else ():
                budget.check()
                costs, doubt = self._costs(graph, vector, exactly, budget)
                if len(edges := np.flatnonzero(np.abs(graph.imbalance(costs)) > 2 * doubt)):
                    found.append(sample(edges, 8, rng))
                elif doubt:
                    unsure.append(vector)
            basis = unsure
        return graph.walks_through(np.unique(np.concatenate(found)), budget) if found else None

    def _start(self, budget: Budget) -> list[Vector]:
        return axes(range(self.A.shape[1]))

    def _is_zero_elsewhere(self, basis: list[Vector], strict: Indices, budget: Budget) -> bool:
        tight = self.graph.only(~np.isin(self.graph.rows, strict))
        return self.not_zero(tight, basis, budget) is None

    def _costs(
        self, graph: Graph, vector: Vector, exactly: bool, budget: Budget
    ) -> tuple[Array, int]:
        """Whole numbers, none under its edge's true cost in some unit, and the most by which they
        can overstate the cost of a path. Unless `exactly`, they are int64, and no path overflows.
        """
        rows, weights = self.A.columns(list(vector)), list(vector.values())
        if (typed := whole_product(rows, weights, 1 + (graph.nodes >> 8))) is not None:
            return typed[0].astype(np.int64)[graph.rows] * graph.signs, 0
        local = dict(enumerate(weights))
        if exactly:
            return exact_products(rows[graph.rows], [local], budget)[0][:, 0] * graph.signs, 0
        reduced, scores = Reduced(rows, [local], budget), np.zeros(graph.row_count)
        # `Reduced` keeps only the line of a vector with one entry.
        sign = -1 if len(weights) == 1 and weights[0] < 0 else 1
        scores[reduced.nonzero_rows] = densified(reduced.floats)[:, 0] * sign
        top, largest = 2.0 ** (60 - graph.nodes.bit_length()), max(reduced.magnitude, 1e-280)
        error = 2 + int(top * (reduced.relative_error + 2.0**-50))
        costs = np.rint(scores[graph.rows] / largest * top).astype(np.int64) * graph.signs
        return costs + error, 2 * error * graph.nodes


def cycles_in(sums: Block) -> tuple[Indices, ...]:
    """As a `Tie` lists them."""
    times, rows = np.abs(sums.data).astype(np.intp), sums.indices.astype(np.intp)
    listed, ends = np.repeat(np.where(sums.data < 0, ~rows, rows), times), np.cumsum([0, *times])
    return tuple(np.split(listed, ends[sums.indptr[1:]])[:-1])
