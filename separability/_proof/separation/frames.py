"""The rows of a cone in the form that a certificate speaks of, and the check of its claims.

Rows that positive weights cancel are zero all over the cone, and so is every row in their span. So
the ties leave a subspace that holds the cone. If each row is either zero on all of it, or positive
along one direction in the cone, then those are the strict rows, and the cone spans the subspace.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np
from scipy import sparse

from separability._budget import Budget
from separability._data.system import System
from separability._numeric.arrays import Array, Indices
from separability._proof.separation.certificate import Bar, Signs, Tie, require
from separability._proof.separation.null_space import balanced_null_space, echelon
from separability._proof.separation.reduced import Reduced, exact_signs
from separability._proof.separation.rows import (
    Rows,
    Vector,
    axes,
    combine,
    in_integers,
    in_lowest_terms,
)
from separability._proof.separation.subspace import Subspace
from separability._proof.separation.sway import cancel_within_sway, move_little, signs_beyond_sway
from separability._proof.witness import prove_witness


@dataclass(frozen=True, eq=False, kw_only=True)
class Frame:
    """A w ≥ 0, with equality on the rows `equal`, for w in the span of `basis`."""

    A: Rows
    equal: Array
    basis: list[Vector] | None = None  # by default, everything
    hidden: int = 0  # the first columns are fixed effects
    kept: Array | None = None  # a mask of these among the model's rows; the others are strict

    def in_model(self, strict: Indices) -> Indices:
        if self.kept is None:
            return strict
        is_strict = ~self.kept
        is_strict[np.flatnonzero(self.kept)[strict]] = True
        return np.flatnonzero(is_strict)

    def moved_by(self, vectors: Sequence[Vector]) -> Indices:
        """The model's coefficients that these vectors use."""
        columns = np.array(sorted(set().union(*vectors)), np.intp)
        return columns[columns >= self.hidden] - self.hidden

    def lines(self, budget: Budget, watchful: bool = False) -> list[Vector]:
        """A basis of the vectors on which every row is zero."""
        return Subspace(self.A, budget, self.basis, watchful).tie()

    def cited(self, tie: Tie) -> Rows:
        require(not tie.cycles and ((tie.rows >= 0) & (tie.rows < len(self.equal))).all())
        return self.A[tie.rows]

    def strict(self, direction: Vector, budget: Budget) -> Indices:
        """The rows that are positive along a direction, which must lie in the cone."""
        signs = exact_signs(self.A, direction, budget)
        require((signs >= 0).all() and not signs[self.equal].any())
        return np.flatnonzero(signs)

    def survives(self, direction: Vector, strict: Indices, budget: Budget) -> bool:
        """Whether these strict rows stay positive as their entries move within δ."""
        if not (len(strict) and self.A.is_computed_on([direction])):
            return True
        A = self.A if len(strict) == len(self.equal) else self.A[strict]
        return bool((signs_beyond_sway(A, [direction], A.meaning.deltas, budget) > 0).all())

    def proved(
        self, ties: Sequence[Tie], direction: Vector, budget: Budget
    ) -> tuple[Indices, list[Vector]]:
        """The strict rows, and a basis of the cone's span. Raises `Unproved` if those are open."""
        strict, basis = (
            self.strict(direction, budget),
            self._after(ties, self._start(budget), budget),
        )
        require(self._is_zero_elsewhere(basis, strict, budget))
        return strict, basis

    def proved_signs(self, signs: Signs, basis: list[Vector], budget: Budget) -> dict[int, int]:
        """For each coefficient that `basis` moves, its one sign on the cone, or 0 for both."""
        seen = set()
        for direction in signs.directions:
            self.strict(vector := direction.vector(self.A.shape[1]), budget)
            seen |= {(j - self.hidden, entry > 0) for j, entry in vector.items()}
        require(all(self.bars(bar, basis, budget) for bar in signs.bars))
        found = self.claimed_signs(signs, basis)
        require(all(sign or {(j, True), (j, False)} <= seen for j, sign in found.items()))
        return found

    def claimed_signs(self, signs: Signs, basis: list[Vector]) -> dict[int, int]:
        barred = {bar.column - self.hidden: bar.sign for bar in signs.bars}
        return {j: -barred.get(j, 0) for j in self.moved_by(basis).tolist()}

    def bars(self, bar: Bar, basis: list[Vector], budget: Budget) -> bool:
        """The cone's own rows cannot cancel on its span, so the coefficient's row takes part."""
        width = self.A.shape[1]
        require(bar.sign in (1, -1) and 0 <= bar.column < width and bar.tie.weights is None)
        A = self.cited(bar.tie).with_rows(
            bar.sign * sparse.eye_array(1, width, k=bar.column).tocsr()
        )
        basis = [*echelon(basis, budget).values()] if bar.exact else basis  # sways depend on it
        used = set(np.flatnonzero(abs(A.entries).sum(axis=0)).tolist())
        basis = [vector for vector in basis if not used.isdisjoint(vector)]
        if not any(bar.column in vector for vector in basis):
            return False
        reduced = Reduced(A, basis, budget)
        if not bar.exact:
            return is_witness(reduced, budget)
        return reduced.shape[0] == A.shape[0] and cancel_within_sway(A, bar.exact, basis, budget)

    def _start(self, budget: Budget) -> list[Vector]:
        return Subspace(self.A[np.flatnonzero(self.equal)], budget, self.basis).tie()

    def _after(self, ties: Sequence[Tie], basis: list[Vector], budget: Budget) -> list[Vector]:
        for tie in ties:
            A, weights = self.cited(tie), tie.weights
            require(
                weights is None or (weights.shape == A.shape[:1] and np.isfinite(weights).all())
            )
            left = balanced_null_space(A, weights, basis, budget)
            require(left is not None)
            basis = left or []
        return basis

    def _is_zero_elsewhere(self, basis: list[Vector], strict: Indices, budget: Budget) -> bool:
        return bool(np.isin(Reduced(self.A, basis, budget).nonzero_rows, strict).all())


@dataclass(frozen=True, eq=False, kw_only=True)
class Snapped(Frame):
    """The rows, where those whose score along each vector of `span` is within its sway have 0.

    Each vector has a last column that no other uses. So this is the exact cone of other data, in
    which only those columns have moved, on the tied rows, by the rounding of their scores.
    """

    span: list[Vector]
    is_tied: Array

    @classmethod
    def of(cls, frame: Frame, span: list[Vector], budget: Budget) -> "Snapped":
        require(all(span) and len(ends := {max(vector) for vector in span}) == len(span))
        require(all(len(ends & vector.keys()) == 1 for vector in span))
        is_tied = vanishing_rows(frame.A, span, budget)
        require(is_tied[frame.equal].all())
        others = axes(j for j in range(frame.A.shape[1]) if j not in ends)
        return cls(
            A=frame.A,
            equal=frame.equal,
            hidden=frame.hidden,
            basis=others,
            span=span,
            is_tied=is_tied,
        )

    @cached_property
    def untied(self) -> Indices:
        return np.flatnonzero(~self.is_tied)

    def strict(self, direction: Vector, budget: Budget) -> Indices:
        ends = {q: max(vector) for q, vector in enumerate(self.span)}
        shares = {q: Fraction(direction.get(j, 0), self.span[q][j]) for q, j in ends.items()}
        require(combine(self.span, in_integers(shares)) == in_lowest_terms(direction))
        signs = exact_signs(self.A[self.untied], direction, budget)
        require((signs >= 0).all())
        return self.untied[signs > 0]

    def proved(
        self, ties: Sequence[Tie], direction: Vector, budget: Budget
    ) -> tuple[Indices, list[Vector]]:
        """The ties must leave nothing of the other columns."""
        require(not self._after(ties, self._start(budget), budget))
        require(all(self.is_tied[tie.rows].all() for tie in ties))
        require(len(self.strict(direction, budget)) == len(self.untied))
        return self.untied, self.span

    def bars(self, bar: Bar, basis: list[Vector], budget: Budget) -> bool:
        return super().bars(bar, basis, budget) and not self.is_tied[bar.tie.rows].any()


def is_witness(rows: Reduced, budget: Budget, cheaply: bool = False) -> bool:
    every = np.arange(rows.shape[0])
    return prove_witness(System.bare(rows), every, budget, cheaply) is not None


def vanishing_rows(A: Rows, vectors: list[Vector], budget: Budget) -> Array:
    """A mask of the rows whose score along every vector is within its sway, and soon made 0."""
    vanishes = np.ones(A.shape[0], bool)
    if typed := [vector for vector in vectors if not A.is_computed_on([vector])]:
        vanishes[Reduced(A, typed, budget).nonzero_rows] = False
    if computed := [vector for vector in vectors if A.is_computed_on([vector])]:
        vanishes &= ~signs_beyond_sway(A, computed, A.meaning.tie_deltas, budget).any(axis=1)
        require(
            move_little(
                A if vanishes.all() else A[np.flatnonzero(vanishes)], computed, budget
            ).all()
        )
    return vanishes
