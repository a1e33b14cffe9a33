"""The exact stage of `auto`, for working sets that float64 cannot decide as they stand.

Rows that nearly form a witness lie close to a subspace, and any separating w is nearly normal to
it. An integer change of variables, applied without rounding, stretches those normal directions;
Newton's method then sees digits that it could not see before. If that does not end the matter,
Wolfe's nearest-point algorithm in rational arithmetic does.
"""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import count
from typing import Any

import numpy as np

from separability._budget import Budget
from separability._engine.newton import Iterate, cancels, descend
from separability._engine.protocol import Proposal
from separability._engine.support import irreducible_support
from separability._problem.arrays import Array, Floats, Indices, matvec, row_norms
from separability._problem.rationals import rationals
from separability._problem.system import ExactRows, System
from separability._proof.algebra import flint_matrix, independent_columns, python_matrix
from separability._proof.hyperplane import inspect_plane, plane_from
from separability._proof.witness import CHEAP_IN_RATIONALS

_MOST_STRETCHES = 16
_STRETCH_BITS = 24

_bit_lengths = np.frompyfunc(int.bit_length, 1, 1)


def decide_exactly(system: System, rows: Indices, steps: int, budget: Budget) -> Iterator[Proposal]:
    """Grow the working set `rows` until a plane for it suits every row, or it holds a witness."""
    frame, stretches = _Frame(system.exact(rows), None), 0
    while True:
        budget.report(f"exact arithmetic on {len(rows):,} rows")
        if stretches < _MOST_STRETCHES:
            A = frame.unit_rows()
            found = descend(A, Iterate(np.zeros(A.shape[1]), steps=steps), budget)
            steps = found.steps
            if found.residual is not None:
                # A large witness is dear to check, so it waits until the thin directions show.
                settled = stretches and cancels(matvec(A.T, found.residual), found.residual, 1e-11)
                if settled or A.shape[1] <= CHEAP_IN_RATIONALS or stretches > 3:
                    support = irreducible_support(A, found.residual, budget)
                    yield Proposal(steps, "not separable", rows=rows[support])
                frame.stretch(A, found.residual)
                stretches += 1
                continue
            direction = frame.direction(found.w)
        else:
            support, direction, pivots = _nearest_point(frame.exact.numerators, budget)
            steps += pivots
            if not direction.any():
                yield Proposal(steps, "not separable", rows=rows[support])
                return
        w = _original_plane(frame.exact, direction, system.shape[1])
        plane = plane_from(w, system.intercept)
        failing = inspect_plane(system, plane, budget, enough=4 * system.shape[1] + 32).failing
        if not len(failing):
            yield Proposal(steps, "separable", plane=w)
            return
        stretches += bool(np.isin(failing, rows).any())  # floats misjudged a row that they had
        rows = np.union1d(rows, failing)
        frame = _Frame(system.exact(rows), frame)


class _Frame:
    """The working set as integers, times an integer matrix `change` of full column rank."""

    change: Array

    def __init__(self, exact: ExactRows, previous: "_Frame | None") -> None:
        self.exact = exact
        # Dependent columns add nothing, and leaving them out keeps wide data small.
        self.kept = independent_columns(flint_matrix(exact.numerators))
        self.integers = flint_matrix(exact.numerators[:, self.kept])
        self.columns, self.denominators = exact.columns[self.kept], exact.denominators[self.kept]
        if previous is not None and np.array_equal(previous.columns, self.columns):
            growth = self.denominators // previous.denominators
            self.change = previous.change * (math.lcm(*growth) // growth)[:, None]
        else:
            bits = np.array(_bit_lengths(exact.numerators[:, self.kept]), dtype=float)
            typical = np.nanmedian(np.where(bits > 0, bits, np.nan), axis=0).astype(int)
            self.change = np.diag(1 << (typical.max(initial=0) - typical).astype(object))

    def unit_rows(self) -> Floats:
        if not self.kept:
            return np.zeros((len(self.exact.numerators), 1))
        integers = python_matrix(self.integers * flint_matrix(self.change))
        tops = np.abs(integers).max(axis=1, initial=1)
        A = (integers / tops[:, None]).astype(np.float64)
        return A / np.maximum(row_norms(A), 1)[:, None]

    def stretch(self, A: Floats, weights: Floats) -> None:
        """Make the weighted rows as wide in every direction as floating point can tell."""
        heavy = A[weights > 0] * np.sqrt(weights[weights > 0] / weights.sum())[:, None]
        _, widths, axes = np.linalg.svd(np.linalg.qr(heavy, mode="r"))
        widths = np.pad(widths, (0, A.shape[1] - len(widths)))
        factors = axes.T / np.maximum(widths, 2.0**-_STRETCH_BITS)
        step = rationals(np.rint(factors * 2.0**16)).numerators
        self.change = python_matrix(flint_matrix(self.change) * flint_matrix(step))

    def direction(self, v: Floats) -> Array:
        """The integer w, over all columns in use, that scores the rows as v scores `unit_rows`."""
        direction = np.zeros(len(self.exact.columns), dtype=object)
        direction[self.kept] = self.change @ rationals(v[:, None]).numerators[:, 0]
        return direction


def _original_plane(exact: ExactRows, direction: Array, width: int) -> list[Fraction]:
    """Undo the denominators, and scale by a power of two so that floats can show the result."""
    integers = direction * exact.denominators
    bits = [value.bit_length() for value in integers if value] or [0]
    scale = 1 << max(max(bits) - 1000, (max(bits) + min(bits)) // 2)
    w = [Fraction(0)] * width
    for column, value in zip(exact.columns, integers, strict=True):
        w[column] = Fraction(value, scale)
    return w


def _nearest_point(rows: Array, budget: Budget) -> tuple[Indices, Array, int]:
    """Wolfe's algorithm (1976), stopped once the point x in the rows' hull is 0 or separates.

    Each round adds the worst row to an affinely independent support, then moves towards the
    nearest point of its affine hull, dropping rows whose weight ends. ‖x‖ falls in every round and
    no support comes twice, so it ends. Returns the support, a multiple of x, and the rounds.
    """
    from flint import fmpq

    matrix = flint_matrix(rows)
    sizes = np.abs(rows).max(axis=1, initial=1)
    support, weights = [0], [fmpq(1)]
    point = flint_matrix(rows[:1].T)
    for rounds in count(1):
        scores = python_matrix(matrix * point)[:, 0]
        if scores.min() > 0 or not any(point.entries()):
            return np.array(support), python_matrix(point)[:, 0], rounds
        failing = np.flatnonzero(scores <= 0)
        support.append(int(failing[np.argmin(scores[failing] // sizes[failing])]))
        weights.append(fmpq(0))
        while True:
            budget.check()
            target, point = _nearest_in_affine_hull(rows[support])
            pairs = list(zip(weights, target, strict=True))
            step = min((old / (old - new) for old, new in pairs if new < 0), default=fmpq(1))
            weights = [old + step * (new - old) for old, new in pairs]
            support = [row for row, weight in zip(support, weights, strict=True) if weight]
            weights = [weight for weight in weights if weight]
            if step == 1:
                break
    raise AssertionError("unreachable")


def _nearest_in_affine_hull(rows: Array) -> tuple[list[Any], Any]:
    """The weights of that point, and a positive integer multiple of it."""
    from flint import fmpq

    # With a 1 appended to each row, the Gram matrix is regular, and G⁻¹1 is a multiple of them.
    ones = np.ones((len(rows), 1), dtype=object)
    lifted = flint_matrix(np.hstack([rows, ones]))
    solution, _ = (lifted * lifted.transpose()).solve(flint_matrix(ones)).numer_denom()
    total = sum(solution.entries())
    return [fmpq(part, total) for part in solution.entries()], flint_matrix(rows.T) * solution
