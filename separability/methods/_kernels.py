"""The compiled loops. This is the only module that imports numba, so import it late.

Each loop goes on from its `State` until the clock reaches `steps` or `work`, and says why it
returned. Where it pauses never changes what it does. The loops share a file because numba's cache
notices edits only to the file of the function that was called.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

from separability._problem.arrays import Floats, Indices
from separability.methods._rows import Rows
from separability.methods._state import BROKE, CAPPED, PAUSED, SOLVED, STOPPED, Gram, Rule, State

_LOOK_EVERY = 16  # epochs between counts of the perceptron's errors
_REFRESH_EVERY = 1024  # steps between fresh products, for scores that are updated in place
_VANISHES = -40.0  # exp of this is lost beside 1
_EXP_COST = 30


def _compiled(function: Callable[..., Any], **options: Any) -> Any:
    options |= {"error_model": "numpy", "nogil": True}
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # there is nowhere to write a cache
        return njit(**options)(function)


def _inlined(function: Callable[..., Any]) -> Any:
    # Free to reorder a sum, LLVM vectorises it. These loops only propose, so no proof is at stake.
    return _compiled(function, forceinline=True, fastmath={"reassoc"})


# Rows. Only these three know how they are stored.


@_inlined
def score(rows: Rows, i: int, w: Floats) -> float:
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


@_inlined
def add(rows: Rows, i: int, step: float, w: Floats) -> None:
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


@_compiled
def first_tie(rows: Rows, w: Floats) -> int:
    """A row whose score is not clearly above its rounding error, or -1."""
    for i in range(len(rows.factors)):
        start, reach = rows.starts[i], abs(w[-1]) if rows.intercept else 0.0
        for j in range(start, rows.starts[i + 1]):
            reach += abs(rows.values[j] * w[rows.columns[j] if len(rows.columns) else j - start])
        if score(rows, i, w) <= rows.doubt * reach * abs(rows.factors[i]):
            return i
    return -1


@_compiled
def score_all(rows: Rows, w: Floats, scores: Floats) -> None:
    """scores = A w."""
    for i in range(len(scores)):
        scores[i] = score(rows, i, w)


@_compiled
def combine(rows: Rows, weights: Floats, w: Floats) -> None:
    """w = Aᵀ weights."""
    w[:] = 0
    for i in range(len(weights)):
        if weights[i]:
            add(rows, i, weights[i], w)


@_inlined
def _dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for j in range(len(left)):
        total += left[j] * right[j]
    return total


@_inlined
def _blend(keep: float, target: Floats, share: float, other: Floats) -> None:
    """target = keep target + share other."""
    for j in range(len(target)):
        target[j] = keep * target[j] + share * other[j]


@_inlined
def _copy(source: Floats, target: Floats) -> None:
    for j in range(len(target)):
        target[j] = source[j]


# The best plane so far.


@_compiled
def keep_if_better(rows: Rows, state: State, w: Floats) -> bool:
    """Make w the best plane if it fails fewer rows. The count ends as soon as it cannot."""
    now, errors = state.clock[0], 0
    for i in range(len(rows.factors)):
        errors += not score(rows, i, w) > 0
        if errors >= now.errors:
            return False
    now.errors = errors
    _copy(w, state.best)
    return True


@_inlined
def _worst(state: State, keep: bool) -> int:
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
        _copy(state.w, state.best)
    return worst


@_compiled
def _products(rows: Rows, state: State, gram: Gram, i: int) -> Floats:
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


@_compiled
def _failing_row(rows: Rows, state: State, keep: bool) -> int:
    """The worst row, or -1 if w separates. Scores that were updated in place are checked first."""
    now, count = state.clock[0], len(state.scores)
    now.work += 6 * count + 4 * rows.cost
    if now.steps % _REFRESH_EVERY:
        i = _worst(state, keep)
        if state.scores[i] <= 0:
            return i
    score_all(rows, state.w, state.scores)
    now.work += count * rows.cost
    i = _worst(state, keep)
    return i if state.scores[i] <= 0 else first_tie(rows, state.w)


# The perceptron. The mean of its iterates is w − lag / visits, so only an update costs anything.


@_compiled
def perceptron(
    rows: Rows,
    state: State,
    rule: Rule,
    lag: Floats,
    mean: Floats,
    order: Indices,
    rng: np.random.Generator,
    steps: int,
    work: int,
) -> int:
    now, w, count = state.clock[0], state.w, len(order)
    rate = rule.rate / (1 + rule.decay * max(0, now.epochs - 1))
    while now.steps < steps and now.work < work:
        if now.position == 0:
            if now.epochs == rule.max_epochs:
                return CAPPED
            rate = rule.rate / (1 + rule.decay * now.epochs)
            now.epochs, now.mistakes = now.epochs + 1, 0
            if rule.shuffled:
                _shuffle(order, rng)
                now.work += count * _EXP_COST

        # Pass over the rows that w gets right, up to the first that it does not.
        first = position = now.position
        while position < count and score(rows, order[position], w) > 0:
            position += 1
        i = order[position] if position < count else -1
        now.streak += position - first
        position = min(position + 1, count)
        now.position, now.visits = position % count, now.visits + position - first
        now.work += (position - first + 1) * rows.cost
        if i < 0 and now.mistakes == 0:
            i = first_tie(rows, w)
            if i < 0:
                return SOLVED

        if i >= 0:
            if rule.pocket:
                _offer_to_pocket(rows, state, rule)
            add(rows, i, rate, w)  # the whole method: if aᵢ·w <= 0, then w += η aᵢ
            if rule.average:
                add(rows, i, rate * (now.visits - 1), lag)
            now.steps, now.mistakes, now.streak = now.steps + 1, now.mistakes + 1, 0

        if now.position == 0:
            if rule.pocket:
                if rule.patience and now.epochs - now.pocketed >= rule.patience:
                    return STOPPED
            elif _look_due(now.epochs, rule) and _few_enough_fail(rows, state, rule, lag, mean):
                return STOPPED
    return PAUSED


@_compiled
def worst_row_perceptron(
    rows: Rows,
    state: State,
    rule: Rule,
    lag: Floats,
    mean: Floats,
    gram: Gram,
    steps: int,
    work: int,
) -> int:
    now = state.clock[0]
    while now.steps < steps and now.work < work:
        if now.epochs == rule.max_epochs:
            return CAPPED
        rate = rule.rate / (1 + rule.decay * now.epochs)
        now.epochs += 1
        i = _failing_row(rows, state, not rule.average)
        if i < 0:
            return SOLVED
        if rule.average and _look_due(now.epochs, rule):
            _few_enough_fail(rows, state, rule, lag, mean)
        if rule.max_errors and now.errors <= rule.max_errors:
            return STOPPED
        add(rows, i, rate, state.w)
        _blend(1.0, state.scores, rate, _products(rows, state, gram, i))
        if rule.average:
            add(rows, i, rate * now.visits, lag)
        now.steps, now.visits = now.steps + 1, now.visits + 1
    return PAUSED


@_compiled
def _shuffle(order: Indices, rng: np.random.Generator) -> None:
    # numba's own `rng.shuffle` allocates for every swap.
    for k in range(len(order) - 1, 0, -1):
        other = int(rng.random() * (k + 1))
        order[k], order[other] = order[other], order[k]


@_inlined
def _look_due(epochs: int, rule: Rule) -> bool:
    return rule.max_errors > 0 or epochs == 1 or epochs % _LOOK_EVERY == 0


@_compiled
def _few_enough_fail(rows: Rows, state: State, rule: Rule, lag: Floats, mean: Floats) -> bool:
    now = state.clock[0]
    if rule.average:
        _copy(state.w, mean)
        _blend(1.0, mean, -1 / max(1, now.visits), lag)
    keep_if_better(rows, state, mean if rule.average else state.w)
    now.work += len(rows.factors) * rows.cost + rows.width
    return rule.max_errors > 0 and now.errors <= rule.max_errors


@_compiled
def _offer_to_pocket(rows: Rows, state: State, rule: Rule) -> None:
    now = state.clock[0]
    if now.streak > now.record:
        now.work += rule.ratchet * len(rows.factors) * rows.cost + rows.width
        if not rule.ratchet or keep_if_better(rows, state, state.w):
            _copy(state.w, state.best)
            now.record, now.pocketed = now.streak, now.epochs


# The faster relatives, on unit rows. Each is described with its settings class.


@_compiled
def von_neumann(
    rows: Rows,
    state: State,
    p: Floats,
    gram: Gram,
    near: float,
    search: bool,
    steps: int,
    work: int,
) -> int:
    """Stops once ‖w‖ <= near."""
    now, w, scores = state.clock[0], state.w, state.scores
    while now.steps < steps and now.work < work:
        i = _failing_row(rows, state, True)
        if i < 0:
            return SOLVED
        size = _dot(w, w)
        if size <= near * near:
            return STOPPED
        products = _products(rows, state, gram, i)
        t = (size - scores[i]) / (size - 2 * scores[i] + products[i])
        t = min(1.0, t) if search else 1 / (now.steps + 2)
        _blend(1 - t, scores, t, products)
        _blend(1 - t, w, 0.0, w)
        _blend(1 - t, p, 0.0, p)
        add(rows, i, t, w)
        p[i] += t
        now.steps, now.work = now.steps + 1, now.work + 2 * len(w)
    return PAUSED


@_compiled
def softmax(values: Floats, scale: float, weights: Floats) -> None:
    """weights ∝ exp(scale values), for a negative scale."""
    lowest, total = math.inf, 0.0
    for value in values:
        lowest = min(lowest, value)
    for i in range(len(values)):
        power = scale * (values[i] - lowest)
        weights[i] = math.exp(power) if power > _VANISHES else 0.0
        total += weights[i]
    _blend(1 / total, weights, 0.0, weights)


@_inlined
def _separates(rows: Rows, state: State) -> bool:
    return state.scores[_worst(state, True)] > 0 and first_tie(rows, state.w) < 0


@_compiled
def smooth(
    rows: Rows, state: State, p: Floats, q: Floats, pulls: Floats, steps: int, work: int
) -> int:
    """`pulls` holds Aᵀp and Aᵀq."""
    now, w, by_p, by_q = state.clock[0], state.w, pulls[0], pulls[1]
    while now.steps < steps and now.work < work:
        if _separates(rows, state):
            return SOLVED
        t = 2 / (now.steps + 3)
        _blend(1 - t, w, (1 - t) * t, by_p)
        _blend(1.0, w, t * t, by_q)
        score_all(rows, w, state.scores)
        softmax(state.scores, -(now.steps + 2.0) * (now.steps + 3.0) / 4, q)  # that is −1/μ
        combine(rows, q, by_q)
        _blend(1 - t, p, t, q)
        _blend(1 - t, by_p, t, by_q)
        now.steps += 1
        now.work += len(p) * (2 * rows.cost + _EXP_COST) + 4 * len(w)
    return PAUSED


@_compiled
def mirror_prox(
    rows: Rows,
    state: State,
    mean_p: Floats,
    by_row: Floats,
    by_column: Floats,
    rates: tuple[float, float],
    steps: int,
    work: int,
) -> int:
    """`state.w` and `mean_p` are the means of the trial points, and p ∝ exp(−ηₓ losses)."""
    now, (rate_p, rate_w) = state.clock[0], rates
    losses, p, trial_p, scores = by_row[0], by_row[1], by_row[2], by_row[3]
    w, trial_w, pull = by_column[0], by_column[1], by_column[2]
    while now.steps < steps and now.work < work:
        if _separates(rows, state):
            return SOLVED
        softmax(losses, -rate_p, p)
        score_all(rows, w, scores)
        _blend(1.0, scores, 1.0, losses)
        softmax(scores, -rate_p, trial_p)
        combine(rows, p, pull)
        _copy(w, trial_w)
        _step_in_ball(trial_w, rate_w, pull)

        score_all(rows, trial_w, scores)
        _blend(1.0, losses, 1.0, scores)
        combine(rows, trial_p, pull)
        _step_in_ball(w, rate_w, pull)

        now.steps += 1
        share = 1 / now.steps
        _blend(1 - share, state.w, share, trial_w)
        _blend(1 - share, state.scores, share, scores)
        _blend(1 - share, mean_p, share, trial_p)
        now.work += len(p) * (4 * rows.cost + 2 * _EXP_COST) + 8 * len(w)
    return PAUSED


@_compiled
def _step_in_ball(w: Floats, rate: float, direction: Floats) -> None:
    _blend(1.0, w, rate, direction)
    _blend(1 / math.sqrt(max(1.0, _dot(w, w))), w, 0.0, w)


@_compiled
def ellipsoid(rows: Rows, state: State, axes: Floats, move: Floats, steps: int, work: int) -> int:
    """The ellipsoid is {w + axesᵀ u : ‖u‖ <= 1}. A factor, unlike its square, stays definite."""
    now, w, d = state.clock[0], state.w, rows.width
    grow = d / math.sqrt(d * d - 1) if d > 1 else 1.0
    shrink = d / (d + 1) - grow
    cut = np.empty(d)
    while now.steps < steps and now.work < work:
        score_all(rows, w, state.scores)
        i = _worst(state, True)
        if state.scores[i] > 0:
            i = first_tie(rows, w)
            if i < 0:
                return SOLVED
        for k in range(d):
            cut[k] = score(rows, i, axes[k])
        reach = math.sqrt(_dot(cut, cut))
        if not 1e-150 < reach < 1e150:
            return BROKE
        move[:] = 0
        for k in range(d):
            _blend(1.0, move, cut[k] / reach, axes[k])
        _blend(1.0, w, 1 / (d + 1), move)
        for k in range(d):
            _blend(grow, axes[k], shrink * cut[k] / reach, move)
        now.steps += 1
        now.work += (len(state.scores) + d) * rows.cost + 3 * d * d
    return PAUSED
