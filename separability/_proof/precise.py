"""Products whose terms cancel, to several times float64's precision, with a bound on the error."""

from functools import cached_property

import numpy as np
from scipy import sparse

from separability._budget import Budget, require_memory
from separability._data.system import System
from separability._numeric.arrays import (
    TINY,
    UNIT_ROUNDOFF,
    Block,
    Floats,
    Indices,
    densified,
    exponents,
    largest,
    scale_columns,
    scale_rows,
    take_columns,
    used_columns,
)
from separability._numeric.blocked import matmul, pieces

_MOST_SLICES = 4
_VECTORS_AT_ONCE = 128
_EXACT_ENTRIES_AT_ONCE = 2**14


def powers_above(sizes: Floats) -> Floats:
    """For each size, a power of two that is at least as large and has a finite inverse."""
    with np.errstate(over="ignore"):
        return np.ldexp(1.0, np.maximum(exponents(sizes), -1000))


@np.errstate(all="ignore")
def precise_product(left: Block, right: Floats, slices: int) -> tuple[Floats, Floats]:
    """left @ right and a bound on each entry's error, which is not finite after an overflow.

    Ozaki's scheme. Scale the rows of `left` and the columns of `right` to size 1, and cut each
    into slices of b bits, where 8 n 4ᵇ <= 2⁵³ for n terms. Slice i is a multiple of 2^−b(i+1), of
    size at most 2^−bi, so BLAS multiplies two slices without rounding. That is done for the pairs
    with i + j < `slices`. The rest is `slices` + 1 rounded products, with terms under 2^−b·slices.

    The products are added from the coarsest down. A partial sum is rounded only if it is 2⁵³
    times its grid, which is twice all that is still to come, so it is at most twice the result.
    """
    terms = left.shape[1]
    bits = (50 - terms.bit_length()) // 2
    row_sizes = powers_above(largest(left, axis=1))
    column_sizes = powers_above(largest(right, axis=0))
    scaled = left.copy()
    scale_rows(scaled, 1 / row_sizes)
    lefts, left_rests = _sliced(scaled, bits, slices)
    rights, right_rests = _sliced(right / column_sizes, bits, slices)
    pairs = [(lefts[i], rights[level - i]) for level in range(slices) for i in range(level + 1)]
    pairs += [(lefts[i], right_rests[slices - i]) for i in range(slices)]
    total = np.zeros((left.shape[0], right.shape[1]))
    for pair in [*pairs, (left_rests[slices], right_rests[0])]:
        total += matmul(*pair)
    # Doubling covers second-order terms, and underflow in the scaling and the products.
    rest = 2 * (slices + 1) * (terms + 8) * terms * UNIT_ROUNDOFF * 2.0 ** (-bits * slices)
    units = np.outer(row_sizes, column_sizes)
    total *= units
    return total, 40 * UNIT_ROUNDOFF * np.abs(total) + rest * units + 2 * (terms + 2) * TINY


def _sliced(block: Block, bits: int, count: int) -> tuple[list[Block], list[Block]]:
    """The slices of entries of size at most 1, and what is left after none, one, ... of them."""
    dense = isinstance(block, np.ndarray)
    slices, rests = [], [block if dense else block.data]
    for place in range(1, count + 1):
        shift = 1.5 * 2.0 ** (52 - bits * place)  # adding it rounds to the slice's grid
        head = rests[-1] + shift
        head -= shift
        slices.append(head)
        rests.append(rests[-1] - head)
    if dense:
        return slices, rests
    kind, pattern = type(block), (block.indices, block.indptr)
    parts = [kind((data, *pattern), shape=block.shape) for data in slices + rests]
    return parts[:count], parts[count:]


class PreciseRows:
    """Some rows of A, ready for products with vectors that nearly cancel them."""

    def __init__(self, system: System, rows: Indices, budget: Budget) -> None:
        self.system, self.rows, self.budget = system, rows, budget

    def times(self, vectors: Block, accuracy: float) -> tuple[Floats, Floats]:
        """The exact rows times these columns, and a bound on each entry's error.

        It uses as few slices as are likely to keep the error under `accuracy`.
        """
        count, vectors = len(self.rows), sparse.csc_array(vectors)
        require_memory(24 * count * vectors.shape[1], f"extra precision on {count:,} rows")
        values, errors = np.empty((2, count, vectors.shape[1]))
        groups = []  # a few vectors often share few columns, where all of them would use all
        for first in range(0, vectors.shape[1], _VECTORS_AT_ONCE):
            group = slice(first, first + _VECTORS_AT_ONCE)
            columns = used_columns(vectors[:, group].T)
            groups.append((group, columns, densified(vectors[columns, group])))
        entries = 4 * (self.system.points.entries_per_row + _VECTORS_AT_ONCE)
        for part in pieces(count, self.budget, entries=entries):
            block = self.system.take(self.rows[part])
            for group, columns, right in groups:
                self.budget.check()
                found = self._product(part, take_columns(block, columns), columns, right, accuracy)
                values[part, group], errors[part, group] = found
        return values, errors

    @np.errstate(all="ignore")
    def _product(
        self, part: slice, block: Block, columns: Indices, vectors: Floats, accuracy: float
    ) -> tuple[Floats, Floats]:
        points, terms = self.system.points, len(columns)
        sizes = largest(block, axis=0)
        units = powers_above(sizes)
        scale_columns(block, 1 / units)
        right = vectors * np.where(sizes > 0, units, 0)[:, None]
        reach, total = np.abs(right).sum(axis=0), np.abs(vectors).sum(axis=0)
        lost_bits = np.log2(terms * UNIT_ROUNDOFF * np.abs(right).max(initial=0) / accuracy)
        slices = int(np.clip(np.ceil(np.nan_to_num(lost_bits) / 21), 0, _MOST_SLICES))
        values, errors = precise_product(block, right, slices)
        # What the floats lack of the exact numbers, and then what underflow took in the scaling.
        lacking = points.relative_error * reach + points.absolute_error * total
        if (points.relative_error or points.absolute_error) and not (lacking <= accuracy).all():
            values += matmul(self.tails[part][:, columns], vectors)
            lacking = (terms + 10) * UNIT_ROUNDOFF * lacking + TINY * total
            errors += 2 * UNIT_ROUNDOFF * np.abs(values)
        return values, errors + 2 * (lacking + TINY * (reach + 2 * terms))

    @cached_property
    def tails(self) -> Floats:
        """The exact entries less their floats."""
        count, width, points = len(self.rows), self.system.shape[1], self.system.points
        require_memory(16 * count * width, f"the exact digits of {count:,} rows")
        tails, step = np.zeros((count, width)), max(1, _EXACT_ENTRIES_AT_ONCE // width)
        for start in range(0, count, step):
            self.budget.check()
            rows = self.rows[start : start + step]
            signed = points.tails(rows) * self.system.signs[rows, None]
            tails[start : start + step, : points.shape[1]] = signed
        return tails
