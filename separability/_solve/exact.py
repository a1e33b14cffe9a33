"""The exact stage of `auto`, for working sets that float64 cannot decide as they stand.

Rows that nearly form a witness lie close to a subspace, and any separating w is nearly normal to
it. An integer change of variables, applied without rounding, stretches those normal directions;
Newton's method then sees digits that it could not see before. If that does not end the matter,
Wolfe's nearest-point algorithm in rational arithmetic does.
"""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from separability._account import Stop
from separability._budget import Budget, OutOfMemory
from separability._data.rationals import rationals
from separability._data.system import ExactRows, System
from separability._numeric.algebra import (
    CHEAP_IN_RATIONALS,
    bit_length,
    flint_matrix,
    independent_columns,
    python_matrix,
    require_exact_time,
)
from separability._numeric.arrays import Array, Floats, Indices, row_norms
from separability._numeric.nearest_point import exactly
from separability._numeric.squared_hinge import Iterate, descend
from separability._numeric.support import irreducible_support
from separability._proof.hyperplane import inspect_plane, plane_from
from separability._solve.protocol import Proposal
from separability._solve.search import Outcome, Search

_MOST_STRETCHES = 16
_STRETCH_BITS = 24

_bit_lengths = np.frompyfunc(int.bit_length, 1, 1)


def exact_arithmetic(search: Search) -> Outcome:
    """The last resort, which always ends."""
    yield Proposal(search.steps, "floating point cannot decide", last_resort=True)
    rows = search.rows if search.core is None else search.core
    try:
        yield from decide_exactly(search.system, rows, search.steps, search.budget)
    except (OutOfMemory, MemoryError) as error:
        claim = str(error) or "exact arithmetic ran out of memory"
        yield Proposal(search.steps, claim, Stop.MEMORY_LIMIT, plane=search.best)
    return False


def decide_exactly(system: System, rows: Indices, steps: int, budget: Budget) -> Iterator[Proposal]:
    """Grow the working set `rows` until a plane for it suits every row, or it holds a witness."""
    frame, stretches = _IntegerFrame(system.exact(rows, budget=budget), None, budget), 0
    while True:
        budget.report(f"exact arithmetic on {len(rows):,} rows")
        if stretches < _MOST_STRETCHES:
            A = frame.unit_rows()
            found = descend(A, Iterate(np.zeros(A.shape[1]), steps=steps), budget)
            steps = found.steps
            if found.residual is not None:
                # A large witness is dear to check, so it waits until the thin directions show.
                settled = stretches and found.imbalance <= 1e-11
                if settled or A.shape[1] <= CHEAP_IN_RATIONALS or stretches > 3:
                    support = irreducible_support(A, found.residual, budget)
                    yield Proposal(steps, "not separable", rows=rows[support])
                frame.stretch(A, found.residual)
                stretches += 1
                continue
            direction = frame.direction(found.w)
        else:
            one_hull = np.zeros(len(rows), np.intp)
            corral = exactly(frame.exact.numerators, one_hull, one_hull[:1], None, budget)
            assert corral is not None
            support, direction, steps = corral.rows, corral.direction, steps + corral.solves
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
        frame = _IntegerFrame(system.exact(rows, budget=budget), frame, budget)


class _IntegerFrame:
    """The working set as integers, times an integer matrix `change` of full column rank."""

    change: Array

    def __init__(self, exact: ExactRows, previous: "_IntegerFrame | None", budget: Budget) -> None:
        self.exact, self.budget = exact, budget
        require_exact_time(budget, *exact.numerators.shape)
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
        self._require_product(len(self.exact.numerators))
        integers = python_matrix(self.integers * flint_matrix(self.change))
        tops = np.abs(integers).max(axis=1, initial=1)
        A = (integers / tops[:, None]).astype(np.float64)
        return A / np.maximum(row_norms(A), 1)[:, None]

    def stretch(self, A: Floats, weights: Floats) -> None:
        """Make the weighted rows as wide in every direction as floating point can tell."""
        self._require_product(len(self.kept))
        heavy = A[weights > 0] * np.sqrt(weights[weights > 0] / weights.sum())[:, None]
        _, widths, axes = np.linalg.svd(np.linalg.qr(heavy, mode="r"))
        widths = np.pad(widths, (0, A.shape[1] - len(widths)))
        factors = axes.T / np.maximum(widths, 2.0**-_STRETCH_BITS)
        step = rationals(np.rint(factors * 2.0**16)).numerators
        self.change = python_matrix(flint_matrix(self.change) * flint_matrix(step))

    def _require_product(self, rows: int) -> None:
        bits = bit_length(self.change) + bit_length(self.exact.numerators)
        require_exact_time(self.budget, rows, len(self.kept), bits)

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
