"""The perceptron and the pocket, compiled.

The mean of the iterates is w − lag / visits, so averaging costs nothing between updates.
"""

import numpy as np

from separability._numeric.arrays import Floats, Indices
from separability._numeric.compiling import compiled
from separability.methods._compiled.kernels import (
    AHEAD,
    EXP_COST,
    add,
    blend,
    copy,
    failing_row,
    fetch,
    first_tie,
    gram_row,
    inlined,
    internal,
    keep_if_better,
    score,
)
from separability.methods._compiled.rows import PackedRows
from separability.methods._compiled.state import CAPPED, PAUSED, SOLVED, STOPPED, Gram, Rule, State

_LOOK_EVERY = 16  # epochs between counts of the perceptron's errors


@compiled
def perceptron(
    rows: PackedRows,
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
                if rule.pocket:
                    _offer_to_pocket(rows, state, rule)
                return CAPPED
            rate = rule.rate / (1 + rule.decay * now.epochs)
            now.epochs, now.mistakes = now.epochs + 1, 0
            if rule.shuffled:
                _shuffle(order, rng)
                now.work += count * EXP_COST

        # Pass over the rows that w gets right, up to the first that it does not.
        first = position = now.position
        while position < count:
            fetch(rows, order[min(position + AHEAD, count - 1)])
            if not score(rows, order[position], w) > 0:
                break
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
            now.row = i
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


@compiled
def scoring_perceptron(
    rows: PackedRows,
    state: State,
    rule: Rule,
    lag: Floats,
    mean: Floats,
    gram: Gram,
    rng: np.random.Generator,
    steps: int,
    work: int,
) -> int:
    """Keeps every row's score, to update on the worst row or on a misclassified one at random."""
    now = state.clock[0]
    while now.steps < steps and now.work < work:
        if now.epochs == rule.max_epochs:
            return CAPPED
        rate = rule.rate / (1 + rule.decay * now.epochs)
        now.epochs += 1
        i = failing_row(rows, state, not rule.average)
        if i < 0:
            return SOLVED
        if rule.average and _look_due(now.epochs, rule):
            _few_enough_fail(rows, state, rule, lag, mean)
        if rule.max_errors and now.errors <= rule.max_errors:
            return STOPPED
        if rule.shuffled:
            i = _any_misclassified(state.scores, i, rng)
        add(rows, i, rate, state.w)
        blend(1.0, state.scores, rate, gram_row(rows, state, gram, i))
        if rule.average:
            add(rows, i, rate * now.visits, lag)
        now.steps, now.visits, now.row = now.steps + 1, now.visits + 1, i
    return PAUSED


@internal
def _any_misclassified(scores: Floats, tie: int, rng: np.random.Generator) -> int:
    """Each is as likely. If there is none, the row `tie` is within rounding of the plane."""
    wrong = 0
    for value in scores:
        wrong += value <= 0
    skipped = int(rng.random() * wrong)
    for i in range(len(scores)):
        skipped -= scores[i] <= 0
        if skipped < 0:
            return i
    return tie


@internal
def _shuffle(order: Indices, rng: np.random.Generator) -> None:
    # numba's own `rng.shuffle` allocates for every swap.
    for k in range(len(order) - 1, 0, -1):
        other = int(rng.random() * (k + 1))
        order[k], order[other] = order[other], order[k]


@inlined
def _look_due(epochs: int, rule: Rule) -> bool:
    return rule.max_errors > 0 or epochs == 1 or epochs % _LOOK_EVERY == 0


@internal
def _few_enough_fail(rows: PackedRows, state: State, rule: Rule, lag: Floats, mean: Floats) -> bool:
    now = state.clock[0]
    if rule.average:
        copy(state.w, mean)
        blend(1.0, mean, -1 / max(1, now.visits), lag)
    keep_if_better(rows, state, mean if rule.average else state.w)
    now.work += len(rows.factors) * rows.cost + rows.width
    return rule.max_errors > 0 and now.errors <= rule.max_errors


@internal
def _offer_to_pocket(rows: PackedRows, state: State, rule: Rule) -> None:
    now = state.clock[0]
    if now.streak > now.record:
        now.work += rule.ratchet * len(rows.factors) * rows.cost + rows.width
        if not rule.ratchet or keep_if_better(rows, state, state.w):
            copy(state.w, state.best)
            now.record, now.pocketed = now.streak, now.epochs
