"""A plane as text, led by the terms that weigh most."""

from collections.abc import Sequence
from decimal import Context, Decimal

import numpy as np

from separability._data.chunked import Chunked
from separability._data.system import System
from separability._numeric.arrays import Array, Floats, Indices, largest, scale_columns
from separability._proof.hyperplane import Hyperplane
from separability._proof.survival import FEWEST_DIGITS, MOST_DIGITS, MOST_TERMS, printed
from separability._text import printable

_SHOWN = MOST_TERMS - 2  # of a longer equation
_SAMPLE_ENTRIES, _FEWEST_ROWS, _MOST_ROWS = 2**16, 64, 2_048


def heaviest_terms(system: System, plane: Hyperplane | None) -> tuple[int, ...]:
    """The columns with the largest coefficient times spread, if there are too many to print all.

    The spread is the standard deviation, estimated from a sample of the rows.
    """
    if plane is None or np.count_nonzero(plane.coef) <= MOST_TERMS:
        return ()
    with np.errstate(all="ignore"):
        weights = np.nan_to_num(np.abs(plane.coef) * _spreads(system))
    used = np.flatnonzero(plane.coef)
    return tuple(used[np.argsort(-weights[used], kind="stable")[:_SHOWN]].tolist())


def _spreads(system: System) -> Floats:
    rows, shares = _sample(system)
    block = system.points.take(rows).copy()
    sizes = largest(block, axis=0).clip(2.0**-1000)
    scale_columns(block, 1 / sizes)  # so that no square overflows
    if isinstance(block, np.ndarray):
        block -= block[0].copy()
    mean, square = shares @ block, shares @ (block * block)
    return sizes * np.sqrt(np.maximum(square - mean**2, 0))


def _sample(system: System) -> tuple[Indices, Floats]:
    """Some rows, and the share of the data that each stands for."""
    signs, count = system.signs, system.shape[0]
    size = int(_SAMPLE_ENTRIES / max(1, system.points.entries_per_row))
    size = min(max(size, _FEWEST_ROWS), _MOST_ROWS)
    if count <= 2 * size:
        return np.arange(count), np.full(count, 1 / count)
    if isinstance(system.points, Chunked):  # scattered rows would compute every chunk again
        return np.r_[:size, count - size : count], np.full(2 * size, 0.5 / size)
    rng = np.random.default_rng(0)
    rows = np.unique(rng.integers(count, size=size))
    rare = 1 if signs[rows].sum(dtype=int) < 0 else -1
    is_common: Array = signs[rows] != rare
    if is_common.mean() < 0.9 or not len(others := np.flatnonzero(signs == rare)):
        return rows, np.full(len(rows), 1 / len(rows))
    # A column that marks a rare class would look constant without that class's own sample.
    share = len(others) / count
    rows = np.union1d(rows[is_common], rng.choice(others, size // 2))
    is_common = signs[rows] != rare
    return rows, np.where(is_common, (1 - share) / is_common.sum(), share / (~is_common).sum())


def equation_text(
    plane: Hyperplane, names: Sequence[str], heaviest: Sequence[int] = ()
) -> str | None:
    """A whole equation has the digits that it needs to separate as printed, or else is None."""
    used = shown = np.flatnonzero(plane.coef).tolist()
    if len(used) <= MOST_TERMS:  # a coefficient may be too small for a float
        used = shown = [j for j, value in enumerate(plane.exact[:-1]) if value]
    digits = plane.digits
    if len(used) > MOST_TERMS:
        known = [j for j in heaviest if 0 <= j < len(plane.coef) and plane.coef[j]]
        shown, digits = list(dict.fromkeys(known + used[:_SHOWN]))[:_SHOWN], FEWEST_DIGITS
    values = [plane.exact[j] for j in (*shown, -1)]
    if digits is None and any(printed(value, MOST_DIGITS) != value for value in values):
        return None
    *numbers, constant = (_signed(printed(value, digits or MOST_DIGITS)) for value in values)
    terms = [f"{number}*{printable(names[j])}" for number, j in zip(numbers, shown, strict=True)]
    if len(shown) < len(used):
        terms.append(f"+({len(used) - len(shown):,} more terms)")
    if values[-1] or not terms:
        terms.append(constant)
    return " ".join([terms[0].removeprefix("+"), *(f"{t[0]} {t[1:]}" for t in terms[1:])])


def _signed(value: Decimal) -> str:
    value = value.normalize(Context(prec=MOST_DIGITS))
    return f"{value:+f}" if -5 < value.adjusted() < 6 else f"{value:+e}"
