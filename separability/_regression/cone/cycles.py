"""The cone of slopes under one or two sets of fixed effects, proved at any size.

Effects that keep every row at zero or more exist exactly when no cycle of the graph has a negative
cost. So each cycle is a row in the slopes alone. `ExactCone` solves a few of them, shortest paths
find those that its answer breaks, and so on. Rows on no cycle of cost zero are the strict ones.
"""

from collections.abc import Iterable

import numpy as np

from separability._budget import Budget
from separability._numeric.arrays import Array, Block, Floats, Indices, joined
from separability._regression.cone.exact import ExactCone
from separability._regression.cone.graph import Graph
from separability._regression.cone.reduced import Reduced
from separability._regression.cone.rows import Rows, Vector, exact_products, sample, whole_product


class CycleCone:
    """As `ExactCone`, for rows that each also hold the effects at the two ends of an edge."""

    def __init__(self, A: Block, graph: Graph, budget: Budget, spacings: Floats | None) -> None:
        budget.check()
        self.A, self.graph, self.budget = A, graph.on_cycles(), budget
        self.by_column = A if isinstance(A, np.ndarray) else A.tocsc()
        self.spacings, self.rng = spacings, np.random.default_rng(0)
        self.batch = 2 * A.shape[1] + 100
        self.untied = np.arange(A.shape[0])

    def settle(self) -> None:
        self.cycles = self._first_cycles()
        basis = None
        while True:
            self.budget.report(f"{self.cycles.shape[0]:,} cycles of the fixed effects")
            self.inner = ExactCone(Rows(self.A, self.cycles), self.budget, self.spacings, basis)
            self.inner.settle()
            basis = self.inner.reduced.basis
            broken, tight = self._test(self.inner.interior(self.budget), self.budget)
            broken = self._not_zero(tight, basis) if broken is None else broken
            if broken is None:
                self.untied = tight.rows_missing()
                return
            self.cycles = joined([self.cycles, broken], axis=0)

    def dependencies(self, hidden: int = 0) -> dict[int, Indices]:
        return self.inner.dependencies(hidden)

    def free_columns(self) -> Indices:
        return self.inner.free_columns()

    def direction(self, hidden: int, budget: Budget) -> Floats:
        return self.inner.direction(hidden, budget)

    def spanning_rows(self, budget: Budget) -> Indices:
        cycles = self.cycles[ExactCone(Rows(self.A, self.cycles), budget).spanning_rows(budget)]
        return np.unique(cycles.indices)

    def signs(self, columns: Indices, budget: Budget) -> tuple[Array, Array]:
        """A sign is possible once a direction that has it breaks no cycle."""
        possible = {(j, sign): False for sign in (1, -1) for j in columns.tolist()}
        cycles, basis = self.cycles, self.inner.reduced.basis
        for j, sign in possible:
            while not possible[j, sign]:
                cone = ExactCone(Rows(self.A, cycles), budget, basis=basis)
                if (direction := cone.strict_with(j, sign)) is None:
                    break
                if (broken := self._test(direction, budget)[0]) is None:
                    possible.update(
                        {(k, s): True for k, s in possible if s * direction.get(k, 0) > 0}
                    )
                else:
                    cycles = joined([cycles, broken], axis=0)
        rises, falls = np.array(list(possible.values()), bool).reshape(2, -1)
        return rises, falls

    def _test(self, direction: Vector, budget: Budget) -> tuple[Block | None, Graph]:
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

    def _not_zero(self, graph: Graph, basis: Iterable[Vector]) -> Block | None:
        """Cycles of this graph whose cost is not zero all over the subspace, if there are any."""
        found: list[Indices] = []
        for exactly in (False, True):
            unsure = []
            for vector in basis if len(graph.rows) and not found else ():
                self.budget.check()
                costs, doubt = self._costs(graph, vector, exactly, self.budget)
                if len(edges := np.flatnonzero(np.abs(graph.imbalance(costs)) > 2 * doubt)):
                    found.append(sample(edges, 8, self.rng))
                elif doubt:
                    unsure.append(vector)
            basis = unsure
        return graph.walks_through(np.unique(np.concatenate(found)), self.budget) if found else None

    def _first_cycles(self) -> Block:
        if not len(self.graph.rows):
            return self.graph.no_cycles()
        self.budget.check()
        edges = self.graph.shallow_edges(20 * self.batch)
        return self.graph.walks_through(sample(edges, self.batch, self.rng), self.budget)

    def _costs(
        self, graph: Graph, vector: Vector, exactly: bool, budget: Budget
    ) -> tuple[Array, int]:
        """Whole numbers, none under its edge's true cost in some unit, and the most by which they
        can overstate the cost of a path. Unless `exactly`, they are int64, and no path overflows.
        """
        block, weights = self.by_column[:, list(vector)], list(vector.values())
        if (typed := whole_product(block, weights, 1 + (graph.nodes >> 8))) is not None:
            return typed[0].astype(np.int64)[graph.rows] * graph.signs, 0
        rows = Rows(block if isinstance(block, np.ndarray) else block.tocsr())
        local = dict(enumerate(weights))
        if exactly:
            return exact_products(rows[graph.rows], [local], budget)[0][:, 0] * graph.signs, 0
        reduced, scores = Reduced(rows, [local], budget), np.zeros(graph.row_count)
        floats = reduced.floats if isinstance(block, np.ndarray) else reduced.floats.toarray()
        # `Reduced` keeps only the line of a vector with one entry.
        scores[reduced.nonzero_rows] = floats[:, 0] * (-1 if weights == [-1] else 1)
        top, largest = 2.0 ** (60 - graph.nodes.bit_length()), max(reduced.magnitude, 1e-280)
        error = 2 + int(top * (reduced.relative_error + 2.0**-50))
        costs = np.rint(scores[graph.rows] / largest * top).astype(np.int64) * graph.signs
        return costs + error, 2 * error * graph.nodes
