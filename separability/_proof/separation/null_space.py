"""Exact null spaces: from a verified Cholesky factor where that works, else by elimination."""

import math
from collections import defaultdict
from fractions import Fraction
from itertools import takewhile

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from separability._budget import Budget, require_memory
from separability._data.decimals import shortest_decimals
from separability._data.rationals import rationals
from separability._data.system import System
from separability._numeric.algebra import (
    bit_length,
    flint_matrix,
    independent_columns,
    python_matrix,
    require_exact_time,
)
from separability._numeric.arrays import (
    UNIT_ROUNDOFF,
    Array,
    Block,
    Floats,
    Indices,
    exponents,
    largest,
    matvec,
    row_norms,
    scale_columns,
)
from separability._numeric.blocked import cholesky, copied, gram, product
from separability._numeric.normal_equations import upper_factor
from separability._numeric.pacing import require_products
from separability._proof.definite import is_definite
from separability._proof.separation.reduced import Reduced
from separability._proof.separation.rows import (
    Rows,
    Vector,
    as_floats,
    combine,
    exact_entries,
    exact_products,
    in_lowest_terms,
    sample,
)
from separability._proof.witness import prove_witness

_FEW_VECTORS = 60  # dense elimination is the quicker one below this
_PRIME = 2**31 - 1  # a product of two residues fits in int64
_RANK_TOLERANCE = 1e-10  # on squares; it only proposes a rank


@np.errstate(all="ignore")
def certified_null_space(
    reduced: Reduced, rows: Indices, weights: Floats | None, budget: Budget, sturdily: bool = False
) -> list[Vector] | None:
    """The vectors on which these rows vanish, or None where floating point cannot prove the rank.

    Pivoted Cholesky proposes independent columns P, and a second factorisation proves them so. An
    exact null vector for each other column then shows that none is missing.

    With `weights` λ, it also proves that positive weights balance the rows exactly: the least
    change to λ that removes the residual Bᵀλ on P is at most ‖Bᵀλ‖ / σ, for σ the least singular
    value of those columns, and the other columns are combinations of them.

    With `sturdily`, the rank and the balance also survive rounding in the computed columns. It
    then gives None rather than work out a null vector that uses one.
    """
    block, A = reduced.take(rows), reduced.A
    is_watched = sturdily and A.is_computed_on(reduced.basis)
    allowance = float(A.meaning.tie_deltas.max()) if is_watched else 0.0
    sizes = largest(block, axis=0)
    used = np.flatnonzero(sizes)
    if sizes[used].min() < 1e-280:
        return None
    require_memory(40 * len(used) ** 2, f"a Gram matrix of order {len(used):,}")
    block, scales = _unit_columns(block[:, used], sizes[used])
    products = gram(block, budget)  # its lower triangle
    factor = cholesky(copied(products, budget), budget, _RANK_TOLERANCE)
    pivots, rank = factor.kept, len(factor.kept)
    free = np.delete(np.arange(len(used)), pivots)
    relative = reduced.relative_error + (len(rows) + rank + 4) * UNIT_ROUNDOFF

    # No column is longer than 1, so a move of the entries changes σ by no more than this.
    least, blur = allowance * math.sqrt(rank), np.zeros((len(rows), 0))
    if allowance and A.sums is not None:  # a sum carries the rounding of all its terms
        A, basis = reduced.A[rows], [reduced.basis[q] for q in used[pivots]]
        reach = abs(A.entries) @ np.abs(as_floats(basis, A.shape[1]))
        blur = allowance * A.summed(reach, sizes=True) * scales[pivots]
        blur = np.ldexp(blur, -np.array(reduced.shifts)[used[pivots]].astype(np.intc))
    if weights is not None:
        P = block[:, pivots]
        weights = weights - matvec(P, factor.solve(matvec(P.T, weights), budget))
        if not weights.min() > 0:
            return None
        residual = np.abs(matvec(P.T, weights))
        residual += (2 * relative + allowance) * matvec(abs(P).T, weights)
        residual += weights @ blur if blur.size else 0
        residual += 1e-40 * weights.sum()  # subnormal entries, scaled up by at most 1e280
        residual += 1e-300  # underflow in the products, as the weights may be of any size
        least += 2 * math.hypot(*residual.tolist()) / float(weights.min())
    least += math.hypot(*row_norms(blur).tolist()) if blur.size else 0
    budget.check()
    is_below = pivots[:, None] > free
    across = np.where(is_below, products[np.ix_(pivots, free)], products[np.ix_(free, pivots)].T)
    if len(free):  # rising order keeps the triangle
        products = products.T[np.ix_(*[np.sort(pivots)] * 2)].T
    if not (least < 1 and is_definite(products, least**2, relative, budget)):
        return None

    untouched = [reduced.basis[q] for q in np.flatnonzero(sizes == 0)]
    if not len(free):
        return untouched
    proposed = np.zeros((len(used), len(free)))
    proposed[pivots] = -factor.solve(across, budget)
    proposed[np.abs(proposed) < 1e-8] = 0
    proposed[free, np.arange(len(free))] = 1
    involved = [reduced.basis[q] for q in used[proposed.any(axis=1)]]
    if sturdily and A.is_computed_on(involved):
        return None
    unscaled = proposed * scales[:, None] / scales[free]
    A = reduced.A[rows]
    if np.abs(unscaled).max() < 1e9:
        ratios = list(takewhile(bool, (_simple_ratios(z, used, budget) for z in unscaled.T)))
        guesses = [reduced.combination(weights) for weights in ratios]
        # A few rows refute most wrong guesses, and each costs exact arithmetic.
        parts = A[np.arange(min(8, len(rows)))], A
        if len(guesses) == len(free) and not any(
            len(Reduced(part, guesses, budget).nonzero_rows) for part in parts
        ):
            return untouched + guesses
    found = null_space(A, involved, budget)
    # Elimination on every column is right whatever rank was proposed, but shows no balance.
    is_whole = weights is None and len(involved) == len(used)
    return untouched + found if is_whole or len(found) == len(free) else None


def _unit_columns(block: Block, sizes: Floats) -> tuple[Block, Floats]:
    """Scale in place by powers of two, which rounds nothing, to norms between ½ and 1."""
    first = np.ldexp(1.0, -exponents(sizes))
    scale_columns(block, first)
    second = np.ldexp(1.0, -exponents(row_norms(block.T)))
    scale_columns(block, second)
    return block, first * second


def _simple_ratios(z: Floats, columns: Indices, budget: Budget) -> dict[int, int]:
    """A guess at the integers that z is a multiple of; none if they cannot be short."""
    budget.check()
    values, places = np.unique(z[z != 0].round(9), return_inverse=True)
    ratios = [Fraction(value).limit_denominator(1000) for value in values.tolist()]
    common = math.lcm(*(ratio.denominator for ratio in ratios))
    if common >> 64:
        return {}
    whole = [int(ratio * common) for ratio in ratios]
    return {int(q): whole[place] for q, place in zip(columns[z != 0], places, strict=True)}


def balanced_null_space(
    A: Rows, weights: Floats | None, basis: list[Vector], budget: Budget
) -> list[Vector] | None:
    """What is left of the span of `basis` once these rows are zero, if weights prove that they are.

    The weights, by default all 1, are projected on those that cancel the rows all over that span.
    If the result is positive, no row can be positive there unless another is negative.
    """
    reduced = Reduced(A, basis, budget)
    if not (count := reduced.shape[0]):
        return basis
    rows, system = np.arange(count), System.bare(reduced)
    if weights is None:
        witness = prove_witness(system, rows, budget)
        if witness is None or len(witness.rows) < count:
            return None
    else:
        weights = weights[reduced.nonzero_rows]
        if (found := certified_null_space(reduced, rows, weights, budget)) is not None:
            return found
        if balances_at_full_rank(reduced, rows, weights, budget):
            return []
        if not _projects_positive(system.exact(rows, budget=budget).numerators, weights, budget):
            return None
    found = certified_null_space(reduced, rows, None, budget)
    return null_space(reduced.A, reduced.basis, budget) if found is None else found


@np.errstate(all="ignore")
def balances_at_full_rank(reduced: Reduced, rows: Indices, weights: Floats, budget: Budget) -> bool:
    """The proof of `certified_null_space`, for columns too near each other for their Gram matrix.

    It is made on B T, for a T that makes those columns orthonormal. If they are independent, they
    span what B's do, whatever T is.
    """
    count, width = len(rows), reduced.shape[1]
    if count <= width or not reduced.A.is_dense:
        return False
    block = reduced.take(rows)
    if (sizes := largest(block, axis=0)).min() < 1e-280:
        return False
    block = _unit_columns(block, sizes)[0]
    T = lapack.dtrtri(upper_factor(block, np.zeros(width), budget))[0]
    P, relative = product(block, T, budget), (count + width + 4) * UNIT_ROUNDOFF
    # No column of the block is longer than 1, so this bounds the norm of P's errors.
    slip = (
        2
        * (reduced.relative_error + width * UNIT_ROUNDOFF)
        * math.sqrt(width)
        * linalg.norm(T, check_finite=False)
    )
    if not slip < 0.1:
        return False
    weights = weights - matvec(P, matvec(P.T, weights))
    residual = np.linalg.norm(matvec(P.T, weights))
    residual += (slip + 2 * relative * np.linalg.norm(P)) * np.linalg.norm(weights) + 1e-140
    # Then σ is at least ½ − `slip`.
    is_near = bool(weights.min() > 3 * residual)
    return is_near and is_definite(gram(P, budget), 0.25, relative, budget)


def _projects_positive(rows: Array, weights: Floats, budget: Budget) -> bool:
    require_exact_time(budget, len(rows), rows.shape[1], bit_length(rows), solves=2)
    B = flint_matrix(rows[:, independent_columns(flint_matrix(rows))])
    given = flint_matrix(rationals(weights[:, None]).numerators)
    shares, scale = (B.transpose() * B).solve(B.transpose() * given).numer_denom()
    projected = given * scale - B * shares
    cancels = not any((projected.transpose() * flint_matrix(rows)).entries())
    return cancels and min(projected.entries()) > 0


def null_space(A: Rows, basis: list[Vector], budget: Budget) -> list[Vector]:
    """A basis of the vectors in the span of `basis` with A w = 0. Few rows are read exactly."""
    rng = np.random.default_rng(0)
    while basis:
        A = Reduced(A, basis, budget).A
        rows, count = np.arange(A.shape[0]), len(basis)
        if not len(rows):
            break
        if (
            count > _FEW_VECTORS
            and A.is_dense
            and _are_independent(A[sample(rows, count + 8, rng)], basis, budget)
        ):
            return []
        if not A.is_dense and A.sums is None and count > _FEW_VECTORS:
            basis = _eliminate_levels(A[sample(rows, 4 * count, rng)], basis, budget)
        if len(basis) == count:
            basis = _eliminate(A[sample(rows, count + 8, rng)], basis, budget)
    return basis


def _are_independent(rows: Rows, basis: list[Vector], budget: Budget) -> bool:
    """True if the basis is plain columns that have full rank modulo a prime, and so in fact."""
    from flint import nmod_mat

    if rows.sums is not None or rows.meaning.originals or any(len(v) > 1 for v in basis):
        return False
    rows = rows.columns([next(iter(vector)) for vector in basis])
    block, typed = rows.entries, rows.meaning.typed
    require_products(budget, block.size * (8000 + 3 * len(basis)))
    residues, (halves, powers) = np.zeros(block.shape, np.int64), np.frexp(block[:, ~typed].ravel())
    for columns, base, (digits, places) in (
        (typed, 10, shortest_decimals(block[:, typed].ravel())),
        (~typed, 2, (np.ldexp(halves, 53).astype(np.int64), 53 - powers)),
    ):
        least, most = int(places.min(initial=0)), int(places.max(initial=0))
        units = np.array([pow(base, -k, _PRIME) for k in range(least, most + 1)])
        found = digits % _PRIME * units[places - least] % _PRIME
        residues[:, columns] = found.reshape(len(block), -1)
    return bool(
        nmod_mat(len(block), len(basis), residues.ravel().tolist(), _PRIME).rank() == len(basis)
    )


def _eliminate(rows: Rows, basis: list[Vector], budget: Budget) -> list[Vector]:
    products, _ = exact_products(rows, basis, budget)
    shared = np.array([math.gcd(*column) for column in products.T], object)
    used = np.flatnonzero(shared).tolist()
    whole, vectors = (
        products[:, used] // shared[used],
        [basis[q] for q in np.flatnonzero(shared == 0)],
    )
    require_exact_time(budget, len(whole), len(used))
    matrix = flint_matrix(whole)
    if (free_count := len(used) - len(independent_columns(matrix))) == 0:
        return vectors
    require_exact_time(
        budget, len(whole), len(used), bit_length(whole), solves=1 + free_count // 20
    )
    reduced, scale, rank = matrix.rref()
    table = python_matrix(reduced)[:rank]
    pivots = [int(np.flatnonzero(row)[0]) for row in table]
    common = math.lcm(*shared[used])
    for free in sorted(set(range(len(used))) - set(pivots)):
        budget.check()
        z = {p: -entry for p, entry in zip(pivots, table[:, free], strict=True) if entry}
        z[free] = int(scale)
        vectors.append(combine(basis, {used[p]: z[p] * (common // shared[used[p]]) for p in z}))
    return vectors


def _eliminate_levels(A: Rows, basis: list[Vector], budget: Budget) -> list[Vector]:
    """Sparse elimination that pivots only on factors' levels, the shortest vector first.

    For two factors that merges the connected groups of levels, and the integers never grow.
    """
    rows = A.entries
    counts = np.bincount(rows.indices, minlength=rows.shape[1])
    covariates = {
        *rows.indices[np.abs(rows.data) != 1],
        *np.flatnonzero(counts > rows.shape[0] / 2),
    }
    vectors = {q: dict(vector) for q, vector in enumerate(basis)}
    levels = {q for q, vector in vectors.items() if covariates.isdisjoint(vector)}
    holders = defaultdict(set)
    for q, vector in vectors.items():
        for column in vector:
            holders[column].add(q)
    entries = exact_entries(A.meaning, rows.data, rows.tocoo().row, rows.indices, budget)[0]
    columns = rows.indices.tolist()
    for start, end in zip(rows.indptr[:-1], rows.indptr[1:], strict=True):
        budget.check()
        scores: dict[int, int] = defaultdict(int)
        for column, entry in zip(columns[start:end], entries[start:end], strict=True):
            for q in holders[column]:
                scores[q] += entry * vectors[q][column]
        choices = [(abs(s), len(vectors[q]), q) for q, s in scores.items() if s and q in levels]
        if not choices:
            continue
        pivot = min(choices)[2]
        leaving, pivot_score = vectors.pop(pivot), scores.pop(pivot)
        for column in leaving:
            holders[column].discard(pivot)
        for q, score in scores.items():
            if not score:
                continue
            step, vector = Fraction(score, pivot_score), vectors[q]
            if step.denominator > 1:
                vector.update({column: v * step.denominator for column, v in vector.items()})
            for column, entry in leaving.items():
                vector[column] = vector.get(column, 0) - step.numerator * entry
                holders[column].add(q)
                if not vector[column]:
                    del vector[column]
                    holders[column].discard(q)
    return [in_lowest_terms(vector) for vector in vectors.values()]


def echelon(vectors: list[Vector], budget: Budget) -> dict[int, Vector]:
    """A basis of the same span, by each vector's last column, which no other vector uses."""

    def without(column: int, vector: Vector) -> Vector:
        budget.check()
        other = ending[column]
        return combine([vector, other], {0: other[column], 1: -vector[column]})

    ending: dict[int, Vector] = {}
    for vector in sorted(vectors, key=len):
        while vector and max(vector) in ending:
            vector = without(max(vector), vector)
        if vector:
            ending[max(vector)] = vector
    for last in sorted(ending):
        for column in (ending[last].keys() & ending.keys()) - {last}:
            ending[last] = without(column, ending[last])
    return dict(sorted(ending.items()))
