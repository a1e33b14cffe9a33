"""Enclose a witness's exact weights in floating point, so that no rational arithmetic is needed."""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from scipy import sparse

from separability._budget import Budget, require_memory
from separability._data.system import System
from separability._numeric.algebra import CHEAP_IN_RATIONALS, integer_combination
from separability._numeric.arrays import (
    TINY,
    UNIT_ROUNDOFF,
    Block,
    Floats,
    Indices,
    densified,
    exponents,
    joined,
    largest,
    matvec,
    scale_columns,
    scale_rows,
    used_columns,
)
from separability._numeric.blocked import lu, matmul, pieces
from separability._numeric.span import span_of
from separability._proof.precise import PreciseRows, powers_above, precise_product
from separability._proof.thin import remainders

_MOST_STRETCHES = 6
_COARSE = 2.0**-40  # a relative error, such as that of single-precision decimals
_SIMPLE = 10**5  # the largest denominator that a guessed relation between columns may have


class _Equations(NamedTuple):
    """Floats B, within `relative` |B| + `absolute` of the exact columns to be cancelled."""

    B: Block
    relative: float
    absolute: Floats  # for each column, or each entry


@np.errstate(all="ignore")
def enclosed_weights(system: System, rows: Indices, budget: Budget) -> Floats | None:
    """The rows' only dependency, if floats prove all its weights positive, or one negative."""
    for equations in _forms(system, rows, budget):
        if (weights := _enclosed(equations, budget)) is not None:
            return weights
    return None


def _forms(system: System, rows: Indices, budget: Budget) -> Iterator[_Equations]:
    """Aᵀλ = 0 as one equation fewer than the rows, better conditioned each time.

    B is always the rows times some matrix `change`, and A's rank is proved to be at most B's width.
    So if B turns out to have full rank, it spans all the columns of A.
    """
    points, count = system.points, len(rows)
    B = system.take(rows)
    columns = np.roll(used_columns(B), int(system.intercept))  # the intercept's first, to keep it
    if not count - 1 <= len(columns) < (2 * count if count > CHEAP_IN_RATIONALS else count):
        return
    require_memory(40 * count * len(columns), f"the proof of a witness of {count:,} rows")
    precise = PreciseRows(system, rows, budget)
    relative, absolute = points.relative_error, points.absolute_error
    if count > CHEAP_IN_RATIONALS and _COARSE < relative < 1 / 16:
        # The sum rounds once, and the tails are off by 8 u times the floats' error bound.
        B = densified(B) + precise.tails
        relative, absolute = 2 * UNIT_ROUNDOFF, 16 * UNIT_ROUNDOFF * absolute + 2 * TINY
    B = B[:, columns]
    units = powers_above(largest(B, axis=0))
    scale_columns(B, 1 / units)
    floor = absolute / units + 2 * TINY
    if len(columns) == count - 1:
        yield _Equations(B, relative, floor)
    if count <= CHEAP_IN_RATIONALS:
        return

    B = densified(B)
    errors = relative * np.abs(B) + floor
    places = columns, np.arange(len(columns))
    change = sparse.csr_array((1 / units, places), shape=(system.shape[1], len(columns)))
    for _ in range(_MOST_STRETCHES):
        norms = powers_above(largest(B, axis=1))
        block = B / norms[:, None]
        span = span_of(block, budget)
        if len(span.basis) >= count or not len(span.others):
            return
        each = sparse.eye_array(len(span.others), format="csr")
        directions, sizes = remainders(precise, block, norms, change, span, each)
        thin = sizes > 0
        kept, spanned = columns[np.append(span.basis, span.others[thin])], span.others[~thin]
        if len(kept) < count - 1 or len(kept) + len(spanned) < len(columns):
            return
        if not are_spanned(precise, columns[spanned], kept, directions[:, ~thin]):
            return
        stretched = sparse.csr_array(directions[:, thin] / powers_above(sizes[thin]))
        values, bounds = precise.times(stretched, accuracy=1e-15)
        B, errors = (
            np.hstack([B[:, span.basis], values]),
            np.hstack([errors[:, span.basis], bounds]),
        )
        change, columns = joined([change[:, span.basis], stretched], axis=1), kept
        if len(columns) == count - 1:
            yield _Equations(B, 0.0, errors)


def are_spanned(precise: PreciseRows, spanned: Indices, kept: Indices, guesses: Floats) -> bool:
    """Prove that each column `spanned` is a combination of the columns `kept`.

    A times each of `guesses` is nearly zero. Repeated and one-hot columns depend on each other
    through simple fractions, which floating point can guess and integers can confirm. A column of
    two values counts in steps of their difference, so it may have been standardised.
    """
    system, rows = precise.system, precise.rows
    if not len(spanned):
        return True
    offset = system.shape[1] - 1 if system.intercept else -1
    if not np.isfinite(guesses).all() or (system.intercept and offset not in kept):
        return False
    kept, sizes = kept[kept != offset], largest(system.points.take(rows), axis=0)
    shares = np.abs(guesses[: len(sizes)]) * sizes[:, None]
    relations = [
        np.append(own, kept[shares[kept, k] > 1e-10 * shares[own, k]])
        for k, own in enumerate(spanned)
    ]
    involved = np.unique(np.concatenate(relations))
    tops, bottoms = system.exact(rows, involved).in_columns(involved)
    tops *= system.signs[rows].astype(object)[:, None]  # the points themselves
    steps = []
    for column, top, bottom in zip(involved, tops.T, bottoms, strict=True):
        values = set(top)
        step = Fraction(max(values) - min(values), bottom) if len(values) == 2 else None
        steps.append(step or Fraction(2) ** int(exponents(sizes[column])))
    for members, guess in zip(relations, guesses.T, strict=True):
        precise.budget.check()
        places = np.searchsorted(involved, members)
        terms = [Fraction(guess[j]) * steps[k] for j, k in zip(members, places, strict=True)]
        if not terms[0]:
            return False
        factors = [
            (term / terms[0]).limit_denominator(_SIMPLE) / steps[k]
            for term, k in zip(terms, places, strict=True)
        ]
        left = integer_combination(tops[:, places], bottoms[places], factors)[0]
        if (left != (left[0] if system.intercept else 0)).any():
            return False
    return True


def _enclosed(equations: _Equations, budget: Budget) -> Floats | None:
    """The weights solve a square system C λ = e, whose last equation is Σλ = 1.

    For any R and x, λ − x = R (e − C x) + (I − R C)(λ − x). So if each row of |I − R C| sums to
    αᵢ ≤ ½, then C is regular and |λ − x| ≤ z + 2 α max z, for z = |R (e − C x)|. Each quantity
    below is an upper bound that includes its own rounding. Scaling by powers of two is exact.
    """
    B, count = equations.B.copy(), equations.B.shape[0]
    norms = powers_above(largest(B, axis=1))
    scale_rows(B, 1 / norms)
    units = powers_above(largest(B, axis=0))
    scale_columns(B, 1 / units)
    C = joined([B, np.ones((count, 1))], axis=1).T
    del B
    C = C if isinstance(C, np.ndarray) else C.tocsr()
    factors = lu(densified(C), budget)
    pivots = np.abs(factors.factors.diagonal())
    if not pivots.min() > 1e-14:
        return None

    e = np.eye(1, count, count - 1)[0]
    x = factors.solve(e)
    x += factors.solve(e - _precise_image(C, x, budget)[0])
    if not 0.5 / count < np.abs(x).max() < 2:
        return None

    def moved(v: Floats) -> tuple[Floats, Floats]:
        """|C| v, and how far the exact matrix times v can be from C v, for v >= 0."""
        reach = np.concatenate(
            [matvec(abs(C[part]), v) for part in pieces(count, budget, 0, count)]
        )
        scaled, absolute = v / norms + TINY, equations.absolute
        spread = absolute * scaled.sum() if absolute.ndim == 1 else matvec(absolute.T, scaled)
        underflow = count * TINY * (2 + v.sum())
        return reach, equations.relative * reach + np.append((spread + underflow) / units, 0)

    rounding = (count + 2) * UNIT_ROUNDOFF
    reach, shift = moved(np.ones(count))
    unseen = rounding * reach + shift
    image, doubt = _precise_image(C, x, budget)
    residual = e - image
    doubt += rounding * np.abs(residual) + moved(np.abs(x))[1] + count * TINY
    alpha, z = np.empty(count), np.empty(count)
    for part in pieces(count, budget, 2 * count**2, 2 * count):
        identity = np.eye(part.stop - part.start, count, part.start)
        R = factors.solve(identity.T, transposed=True).T
        seen = np.abs(matmul(R, C) - identity).sum(axis=1)
        alpha[part] = 2 * (seen + matvec(np.abs(R), unseen) + count**2 * TINY)
        z[part] = 2 * (np.abs(matvec(R, residual)) + matvec(np.abs(R), doubt) + count * TINY)
        if not alpha[part].max() <= 0.5:
            return None
    error = z + 2 * alpha * z.max()
    if (x < -2 * error).any():
        return x
    shares = norms.min() / norms
    weights, slack = (values * shares / (x * shares).sum() for values in (x, error))
    accurate = slack.max() + weights.max() * slack.sum() < 2e-7  # enough to report
    return weights if accurate and (x > 2 * error).all() else None


def _precise_image(C: Block, x: Floats, budget: Budget) -> tuple[Floats, Floats]:
    parts = pieces(len(x), budget, entries=16 * len(x))
    values, errors = zip(*(precise_product(C[part], x[:, None], 1) for part in parts), strict=True)
    return np.concatenate(values)[:, 0], np.concatenate(errors)[:, 0]
