"""Directed graphs whose edges are rows: components, spanning trees and cycles of negative cost."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, connected_components

from separability._budget import Budget
from separability._numeric.arrays import Array, Block, Floats, Indices


@dataclass(frozen=True, eq=False)
class Graph:
    """Edge e says that potential[heads[e]] ≤ potential[tails[e]] + signs[e] · score[rows[e]]."""

    tails: Indices
    heads: Indices
    rows: Indices
    signs: Array
    nodes: int
    row_count: int

    @classmethod
    def of_effects(cls, first: Indices, second: Indices, signs: Floats, equal: Array) -> "Graph":
        """A node for each level: its potential is its effect, or minus that in the second set."""
        second = second + (first.max(initial=0) + 1)
        tails, heads = np.where(signs > 0, first, second), np.where(signs > 0, second, first)
        both_ways = np.flatnonzero(equal)
        return cls(
            np.append(tails, heads[both_ways]),
            np.append(heads, tails[both_ways]),
            np.append(np.arange(len(signs)), both_ways),
            np.repeat(np.array([1, -1], np.int8), [len(signs), len(both_ways)]),
            int(second.max(initial=0)) + 1,
            len(signs),
        )

    def only(self, edges: Array) -> "Graph":
        if edges.all():
            return self
        ends = self.tails[edges], self.heads[edges]
        return Graph(*ends, self.rows[edges], self.signs[edges], self.nodes, self.row_count)

    def on_cycles(self) -> "Graph":
        """Without the edges between strongly connected components. The methods below need this."""
        return self.only(self._components[self.tails] == self._components[self.heads])

    def rows_missing(self) -> Indices:
        """The rows that are no edge."""
        return np.flatnonzero(np.bincount(self.rows, minlength=self.row_count) == 0)

    def tree_rows(self) -> Indices:
        """Few rows that keep every component strongly connected."""
        edges = np.append(self._from_roots, self._to_roots)
        return np.unique(self.rows[edges[edges >= 0]])

    def shallow_edges(self, count: int) -> Indices:
        """At least so many edges if there are, among them all that lie a few steps from a root."""
        depths = self._distances(self._from_roots, np.ones(len(self.rows), np.intp))[self.tails]
        deepest = np.searchsorted(np.cumsum(np.bincount(depths)), count)
        return np.flatnonzero(depths <= max(deepest, 12))

    def imbalance(self, costs: Array) -> Array:
        """Each edge's cost beyond the tree's. All are zero exactly when every cycle costs zero."""
        return self._slack(self._from_roots, costs)

    def shortest_paths(self, costs: Array, budget: Budget) -> tuple[Block | None, Array]:
        """Cycles of negative cost, as sums of rows; or None, and each edge's slack, at least zero.

        This is policy iteration. Each node takes its best incoming edge, and distances then run
        down the whole tree at once, so a long chain costs no more steps than a short one.
        """
        parents = self._from_roots.copy()
        while True:
            budget.check()
            slack = self._slack(parents, costs)
            if not len(better := np.flatnonzero(slack < 0)):
                return None, slack
            best = np.zeros(self.nodes, costs.dtype)
            np.minimum.at(best, self.heads[better], slack[better])
            better = better[slack[better] == best[self.heads[better]]]
            parents[self.heads[better]] = better
            if (cycles := self._cycles_among(parents)) is not None:
                return cycles, slack

    def walks_through(self, edges: Indices, budget: Budget) -> Block:
        """Closed walks, as sums of rows, that span the cycles which these edges close in the tree.

        One goes from a root through the edge and back. Another reaches its head by the tree.
        """
        count, most_steps = len(edges), 2**22
        starts = np.append(self.tails[edges], self.heads[edges])
        walks, steps = [np.arange(count)], [edges]
        for parents, onward, at in (
            (self._from_roots, self.tails, starts),
            (self._to_roots, self.heads, np.tile(self.heads[edges], 2)),
        ):
            walking, taken = np.arange(2 * len(edges)), 0
            while len(walking := walking[(going := parents[at] >= 0)]):
                budget.check()
                walks.append(walking)
                steps.append(parents[at[going]])
                at, taken = onward[steps[-1]], taken + len(walking)
                if taken > most_steps and count > 1:  # a deep graph: a few long walks must do
                    return self.walks_through(edges[: 1 + count // 16], budget)
        return self._as_sums(np.concatenate(walks), np.concatenate(steps), 2 * count)

    def no_cycles(self) -> Block:
        return sparse.csr_array((0, self.row_count))

    @cached_property
    def edges_of(self) -> Indices:
        """The edge that adds each row, or −1."""
        edges = np.full(self.row_count, -1)
        edges[self.rows[self.signs > 0]] = np.flatnonzero(self.signs > 0)
        return edges

    @cached_property
    def _components(self) -> Indices:
        return connected_components(
            _links(self.tails, self.heads, self.nodes), connection="strong"
        )[1]

    @cached_property
    def _roots(self) -> Indices:
        return np.unique(self._components, return_index=True)[1]

    @cached_property
    def _from_roots(self) -> Indices:
        return self._tree(self.tails, self.heads)

    @cached_property
    def _to_roots(self) -> Indices:
        return self._tree(self.heads, self.tails)

    def _tree(self, tails: Indices, heads: Indices) -> Indices:
        """The edge by which a breadth-first search reaches each node, and −1 for a root."""
        start = np.full(len(self._roots), self.nodes)
        links = _links(np.append(tails, start), np.append(heads, self._roots), self.nodes + 1)
        before = breadth_first_order(links, self.nodes)[1]
        parents, edges = np.full(self.nodes, -1), np.flatnonzero(before[heads] == tails)
        parents[heads[edges]] = edges
        return parents

    def _above(self, parents: Indices) -> Indices:
        return np.where(parents < 0, np.arange(self.nodes), self.tails[parents])

    def _slack(self, parents: Indices, costs: Array) -> Array:
        distances = self._distances(parents, costs)
        return distances[self.tails] + costs - distances[self.heads]

    def _distances(self, parents: Indices, costs: Array) -> Array:
        """Along a forest from its roots, by steps that double."""
        above, distances = self._above(parents), np.where(parents < 0, 0, costs[parents])
        while (parents[above] >= 0).any():
            distances, above = distances + distances[above], above[above]
        return distances

    def _cycles_among(self, parents: Indices) -> Block | None:
        above = self._above(parents)
        for _ in range(self.nodes.bit_length()):
            above = above[above]
        if not len(nodes := np.unique(above[parents[above] >= 0])):
            return None
        edges = parents[nodes]
        links = _links(np.searchsorted(nodes, self.tails[edges]), np.arange(len(nodes)), len(nodes))
        count, cycles = connected_components(links, directed=False)
        return self._as_sums(cycles, edges, count)

    def _as_sums(self, walks: Indices, edges: Indices, count: int) -> Block:
        entries = self.signs[edges].astype(np.float64), (walks, self.rows[edges])
        sums = sparse.csr_array(entries, (count, self.row_count))
        sums.eliminate_zeros()
        return sums


def _links(tails: Indices, heads: Indices, nodes: int) -> Block:
    return sparse.csr_array((np.ones(len(tails)), (tails, heads)), (nodes, nodes))
