"""Solve for most fixed effects exactly, from the rows that are held to zero.

A row with one unsolved level solves that level. When no such row is left, a level becomes a
parameter. In a trade panel a few hundred parameters then fix tens of thousands of effects.
Stored directions are in these parameters, so their order is part of the format.
"""

from collections import deque
from collections.abc import Sequence
from functools import cached_property
from itertools import compress

import numpy as np
from scipy import sparse

from separability._budget import Budget, require_memory
from separability._data.cells import steps
from separability._numeric.arrays import Array, Block, Floats, Indices, largest
from separability._proof.separation.rows import Meaning, Rows, Vector, axes, exact_products, sample

_MOST_PARAMETERS, _MOST_ENTRIES = 1500, 5 * 10**7
_LIMB = 48  # bits: a long integer is spread over several columns, so that floats hold it


def incidence(effects: Sequence[Indices], signs: Floats) -> Block:
    """A column for each level, set after set, which holds the signs of its rows."""
    starts = np.cumsum([0, *(codes.max(initial=-1) + 1 for codes in effects)])
    levels, sets = np.column_stack(effects) + starts[:-1], len(effects)
    parts = np.repeat(signs, sets), levels.ravel(), np.arange(0, levels.size + 1, sets)
    return sparse.csr_array(parts, (len(signs), starts[-1]))


class Elimination:
    """An order in which the `equal` rows solve the levels. It `is_possible` with few parameters."""

    def __init__(self, S: Block, signs: Floats, equal: Array, budget: Budget) -> None:
        self.S, self.signs, self.held, self.budget = S, signs, np.flatnonzero(equal), budget
        self.order = _solving_order(S[self.held], budget)
        self.spent = self.held[[row for _, row in self.order if row >= 0]]
        self.levels_of = S.indices.reshape(S.shape[0], -1)
        self.by_parameter: Block = self._in_parameters() if self.order else None
        self.is_possible = self.by_parameter is not None

    def early_checks(self, count: int) -> tuple[Indices, Indices]:
        """Held rows that solve no level and whose levels are solved early, and the spent rows
        that those levels depend on.
        """
        turn, rows = (
            np.argsort([level for level, _ in self.order]),
            np.setdiff1d(self.held, self.spent, True),
        )
        rows = rows[np.argsort(turn[self.levels_of[rows]].max(axis=1), kind="stable")[: 8 * count]]
        rows = sample(np.sort(rows), count, np.random.default_rng(0))
        needed = set(self.levels_of[rows].ravel().tolist())
        for level, others in reversed(self._steps):
            if level in needed:
                needed.update(others)
        return rows, self.spent[[level in needed for level, _ in self._steps]]

    def rows(
        self, A: Rows, slopes: Indices, rows: Indices, spent: Indices
    ) -> tuple[Rows, list[Vector]]:
        """These rows in the parameters, the parts of the solved effects, and the columns of A.

        The basis has a vector for each parameter, and one for each of `slopes` with the effects
        that go with it. `spent` must hold every spent row that the rows depend on.
        """
        solvers, signs = A[spent], self.signs[spent].astype(np.int64)
        solving = list(compress(self._steps, np.isin(self.spent, spent)))
        parts, vectors, denominators = [self.by_parameter], [], []
        for column in slopes.tolist():
            products, denominator = exact_products(solvers, [{column: -1}], self.budget)
            numerators = products[:, 0] * signs
            solved = [0] * self.S.shape[1]
            for (level, others), own in zip(solving, numerators.tolist(), strict=True):
                solved[level] = own - sum(map(solved.__getitem__, others))
            start, limbs = sum(part.shape[1] for part in parts), _limbs(np.array(solved, object))
            vectors.append({start + k: 1 << _LIMB * k for k in range(limbs.shape[1])})
            parts.append(sparse.csr_array(limbs))
            denominators.append(denominator)
        effects = sparse.hstack(parts)
        for j, vector, denominator in zip(slopes.tolist(), vectors, denominators, strict=True):
            vector[effects.shape[1] + j] = denominator
        wanted, each = A[rows], sparse.eye_array(A.shape[1], format="csr")
        entries = [effects, sparse.csr_array(wanted.entries[:, slopes]) @ each[slopes]]
        # An effect's row has zeros where the original numbers are, so any numerator will do.
        owners = np.append(np.zeros(effects.shape[0], np.intp), rows)
        meaning = Meaning.whole(effects.shape[1]).beside(A.meaning.of_rows(owners))
        sums = sparse.hstack([self.S[rows], sparse.eye_array(len(rows), format="csr")], "csr")
        basis = axes(range(parts[0].shape[1])) + vectors
        return Rows(sparse.block_diag(entries, "csr"), meaning, sums), basis

    @cached_property
    def _steps(self) -> list[tuple[int, list[int]]]:
        """Each level that a row solves, with that row's other levels."""
        solved = np.array([level for level, row in self.order if row >= 0], np.intp)
        levels = self.levels_of[self.spent]
        others = levels[levels != solved[:, None]].reshape(len(solved), levels.shape[1] - 1)
        return list(zip(solved.tolist(), others.tolist(), strict=True))

    def _in_parameters(self) -> Block:
        """Each effect as a combination of the parameters; None if these grow too long."""
        free = [level for level, row in self.order if row < 0]
        if len(self.order) * len(free) > _MOST_ENTRIES:
            return None
        require_memory(24 * len(self.order) * len(free), "solving for the fixed effects")
        totals = np.zeros((len(self.order), len(free)))
        totals[free, np.arange(len(free))] = 1
        with np.errstate(all="ignore"):
            for span in steps(len(self._steps), self.budget, 16):
                for level, others in self._steps[span]:
                    total = totals[level]
                    for other in others:
                        total -= totals[other]
        # Had any sum rounded, a term of it would be past this.
        is_exact = largest(totals, axis=0).max() * self.levels_of.shape[1] < 2.0**_LIMB
        return sparse.csr_array(totals) if is_exact else None


def _limbs(integers: Array) -> Floats:
    """Columns of whole floats, the k-th of which counts in units of 2**(48 k)."""
    sizes, signs, limbs = np.abs(integers), np.where(integers < 0, -1.0, 1.0), []
    while sizes.any():
        limbs.append((sizes & (1 << _LIMB) - 1).astype(np.float64) * signs)
        sizes = sizes >> _LIMB
    return np.column_stack(limbs) if limbs else np.zeros((len(integers), 0))


def _solving_order(S: Block, budget: Budget) -> list[tuple[int, int]]:
    """Each level with the row that solves it, or −1 for a parameter. Empty if those are many."""
    by_level, unsolved = S.tocsc(), np.diff(S.indptr)
    degrees, is_solved = np.diff(by_level.indptr), np.zeros(S.shape[1], bool)
    # With one level left in a row, this sum of its unsolved levels is that level.
    level_sums = (abs(S) @ np.arange(S.shape[1])).astype(np.intp)
    ready: deque[tuple[int, int]] = deque()
    order: list[tuple[int, int]] = []
    is_claimed, near_rows, parameters = is_solved.copy(), deque[Indices](), 0
    by_degree = iter(np.argsort(-degrees, kind="stable").tolist())

    def next_parameter() -> int:
        """The commonest level of an early row that lacks two, so that the other one follows."""
        while near_rows:
            if len(rows := near_rows[0][unsolved[near_rows[0]] == 2]):
                levels = S.indices[S.indptr[rows[0]] : S.indptr[rows[0] + 1]]
                return int(max(levels[~is_solved[levels]], key=degrees.__getitem__))
            near_rows.popleft()
        return next(level for level in by_degree if not is_solved[level])

    for span in steps(S.shape[1], budget, 64):
        for _ in range(S.shape[1])[span]:
            if not ready:
                if (parameters := parameters + 1) > _MOST_PARAMETERS:
                    return []
                ready.append((next_parameter(), -1))
            order.append(ready.popleft())
            level = order[-1][0]
            is_solved[level] = is_claimed[level] = True
            rows = by_level.indices[by_level.indptr[level] : by_level.indptr[level + 1]]
            unsolved[rows] -= 1
            level_sums[rows] -= level
            near_rows.append(rows)
            rows = rows[unsolved[rows] == 1]
            for row in rows[~is_claimed[level_sums[rows]]].tolist():
                if not is_claimed[last := int(level_sums[row])]:
                    is_claimed[last] = True
                    ready.append((last, row))
    return order
