"""What the compiled loops are made of. It imports numba, as they do, so import all of them late.

Each loop goes on from its `State` until the clock reaches `steps` or `work`, and says why it
returned. Where it pauses never changes what it does. numba's cache notices edits only to a loop's
own file: after changing this one or `state.py`, delete `__pycache__`.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from separability._numeric.arrays import Floats
from separability._numeric.compiling import compiled
from separability.methods._compiled.rows import PackedRows
from separability.methods._compiled.state import Gram, State

_REFRESH_EVERY = 1024  # steps between fresh products, for scores that are updated in place
_CACHED_VALUES = 2**17  # fewer than this stay in a core's own cache
_LINE = 8  # values in a cache line
AHEAD = 6  # rows between a fetch and its use
EXP_COST = 30  # of an exponential or a random number, in multiplications


def internal(function: Callable[..., Any], **options: Any) -> Any:
    """For functions that only compiled code may call. They compile sooner without a wrapper."""
    return compiled(function, no_cpython_wrapper=True, **options)


def inlined(function: Callable[..., Any]) -> Any:
    # Free to reorder a sum, LLVM vectorises it. These loops only propose, so no proof is at stake.
    return internal(function, forceinline=True, fastmath={"reassoc"})


@intrinsic
def _prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Hint that array[index] will be read. It cannot fault, and changes no result."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
        flags = [ir.IntType(32)(flag) for flag in (0, 3, 1)]  # to read, into every level, as data
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in (address, *flags)])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(hint, [address, *flags])

    return types.void(array, index), emit


# Rows. Only these four know how they are stored.


@inlined
def fetch(rows: PackedRows, i: int) -> None:
    """Start loading row i, since a pass over large data mostly waits for memory."""
    if len(rows.values) > _CACHED_VALUES:
        k = np.uintp(i)
        for j in range(rows.starts[k], rows.starts[k + np.uintp(1)], np.uintp(_LINE)):
            _prefetch(rows.values, j)  # type: ignore[call-arg]  # numba passes the first


@inlined
def score(rows: PackedRows, i: int, w: Floats) -> float:
    """aᵢ·w."""
    k = np.uintp(i)
    start, end, total = rows.starts[k], rows.starts[k + np.uintp(1)], 0.0
    if len(rows.columns):
        for j in range(start, end):
            total += rows.values[j] * w[rows.columns[j]]
    else:
        for j in range(end - start):
            total += rows.values[start + j] * w[j]
    return rows.factors[k] * (total + w[rows.width - 1] if rows.intercept else total)


@inlined
def add(rows: PackedRows, i: int, step: float, w: Floats) -> None:
    """w += step aᵢ."""
    start, end, step = rows.starts[i], rows.starts[i + 1], step * rows.factors[i]
    if len(rows.columns):
        for j in range(start, end):
            w[rows.columns[j]] += step * rows.values[j]
    else:
        for j in range(end - start):
            w[j] += step * rows.values[start + j]
    if rows.intercept:
        w[rows.width - 1] += step


@compiled
def first_tie(rows: PackedRows, w: Floats) -> int:
    """A row whose score is not clearly above its rounding error, or -1."""
    for i in range(len(rows.factors)):
        start, reach = rows.starts[i], abs(w[-1]) if rows.intercept else 0.0
        for j in range(start, rows.starts[i + 1]):
            reach += abs(rows.values[j] * w[rows.columns[j] if len(rows.columns) else j - start])
        if not score(rows, i, w) > rows.doubt * reach * abs(rows.factors[i]):
            return i
    return -1


@compiled
def score_all(rows: PackedRows, w: Floats, scores: Floats) -> None:
    """scores = A w."""
    for i in range(len(scores)):
        fetch(rows, min(i + AHEAD, len(scores) - 1))
        scores[i] = score(rows, i, w)


@compiled
def combine(rows: PackedRows, weights: Floats, w: Floats) -> None:
    """w = Aᵀ weights."""
    w[:] = 0
    for i in range(len(weights)):
        if weights[i]:
            add(rows, i, weights[i], w)


@inlined
def dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for j in range(len(left)):
        total += left[j] * right[j]
    return total


@inlined
def blend(keep: float, target: Floats, share: float, other: Floats) -> None:
    """target = keep target + share other."""
    for j in range(len(target)):
        target[j] = keep * target[j] + share * other[j]


@inlined
def copy(source: Floats, target: Floats) -> None:
    for j in range(len(target)):
        target[j] = source[j]


# The best plane so far.


@compiled
def keep_if_better(rows: PackedRows, state: State, w: Floats) -> bool:
    """Make w the best plane if it fails fewer rows. The count ends as soon as it cannot."""
    now, errors = state.clock[0], 0
    for i in range(len(rows.factors)):
        fetch(rows, min(i + AHEAD, len(rows.factors) - 1))
        errors += not score(rows, i, w) > 0
        if errors >= now.errors:
            return False
    now.errors = errors
    copy(w, state.best)
    return True


@inlined
def worst_row(state: State, keep: bool) -> int:
    """The row with the lowest of `state.scores`. With `keep`, w may become the best plane."""
    now, scores = state.clock[0], state.scores
    worst, lowest, errors = 0, math.inf, 0
    for i in range(len(scores)):
        errors += not scores[i] > 0
    for i in range(len(scores)):
        if scores[i] < lowest:
            worst, lowest = i, scores[i]
    if keep and 0 < errors < now.errors:
        now.errors = errors
        copy(state.w, state.best)
    return worst


@internal
def gram_row(rows: PackedRows, state: State, gram: Gram, i: int) -> Floats:
    """A aᵢ."""
    now, slot = state.clock[0], gram.slots[i]
    if slot < 0:
        slot = now.cached
        if slot < len(gram.products) - 1:
            gram.slots[i], now.cached = slot, slot + 1
        gram.spare[:] = 0
        add(rows, i, 1.0, gram.spare)
        score_all(rows, gram.spare, gram.products[slot])
        now.work += len(gram.slots) * rows.cost + rows.width
    return gram.products[slot]


@internal
def failing_row(rows: PackedRows, state: State, keep: bool) -> int:
    """The worst row, or -1 if w separates. Scores that were updated in place are checked first."""
    now, count = state.clock[0], len(state.scores)
    now.work += 6 * count + 4 * rows.cost
    if now.steps % _REFRESH_EVERY:
        i = worst_row(state, keep)
        if state.scores[i] <= 0:
            return i
    score_all(rows, state.w, state.scores)
    now.work += count * rows.cost
    i = worst_row(state, keep)
    return i if state.scores[i] <= 0 else first_tie(rows, state.w)
