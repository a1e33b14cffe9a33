"""The perceptron's faster relatives, compiled. Each is described with its settings class."""

import math

import numpy as np

from separability._numeric.arrays import Floats
from separability._numeric.compiling import compiled
from separability.methods._compiled.kernels import (
    EXP_COST,
    add,
    blend,
    combine,
    copy,
    dot,
    failing_row,
    first_tie,
    gram_row,
    inlined,
    internal,
    score,
    score_all,
    worst_row,
)
from separability.methods._compiled.rows import PackedRows
from separability.methods._compiled.state import BROKE, PAUSED, SOLVED, STOPPED, Gram, State

_VANISHES = -40.0  # exp of this is lost beside 1


@compiled
def von_neumann(
    rows: PackedRows,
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
        i = failing_row(rows, state, True)
        if i < 0:
            return SOLVED
        size = dot(w, w)
        if size <= near * near:
            return STOPPED
        products = gram_row(rows, state, gram, i)
        t = (size - scores[i]) / (size - 2 * scores[i] + products[i])
        t = min(1.0, t) if search else 1 / (now.steps + 2)
        blend(1 - t, scores, t, products)
        blend(1 - t, w, 0.0, w)
        blend(1 - t, p, 0.0, p)
        add(rows, i, t, w)
        p[i] += t
        now.steps, now.work = now.steps + 1, now.work + 2 * len(w)
    return PAUSED


@compiled
def softmax(values: Floats, scale: float, weights: Floats) -> None:
    """weights ∝ exp(scale values), for a negative scale."""
    lowest, total = math.inf, 0.0
    for value in values:
        lowest = min(lowest, value)
    for i in range(len(values)):
        power = scale * (values[i] - lowest)
        weights[i] = math.exp(power) if power > _VANISHES else 0.0
        total += weights[i]
    blend(1 / total, weights, 0.0, weights)


@inlined
def _separates(rows: PackedRows, state: State) -> bool:
    return state.scores[worst_row(state, True)] > 0 and first_tie(rows, state.w) < 0


@compiled
def smooth(
    rows: PackedRows, state: State, p: Floats, q: Floats, pulls: Floats, steps: int, work: int
) -> int:
    """`pulls` holds Aᵀp and Aᵀq."""
    now, w, by_p, by_q = state.clock[0], state.w, pulls[0], pulls[1]
    while now.steps < steps and now.work < work:
        if _separates(rows, state):
            return SOLVED
        t = 2 / (now.steps + 3)
        blend(1 - t, w, (1 - t) * t, by_p)
        blend(1.0, w, t * t, by_q)
        score_all(rows, w, state.scores)
        softmax(state.scores, -(now.steps + 2.0) * (now.steps + 3.0) / 4, q)  # that is −1/μ
        combine(rows, q, by_q)
        blend(1 - t, p, t, q)
        blend(1 - t, by_p, t, by_q)
        now.steps += 1
        now.work += len(p) * (2 * rows.cost + EXP_COST) + 4 * len(w)
    return PAUSED


@compiled
def mirror_prox(
    rows: PackedRows,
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
        blend(1.0, scores, 1.0, losses)
        softmax(scores, -rate_p, trial_p)
        combine(rows, p, pull)
        copy(w, trial_w)
        _step_in_ball(trial_w, rate_w, pull)

        score_all(rows, trial_w, scores)
        blend(1.0, losses, 1.0, scores)
        combine(rows, trial_p, pull)
        _step_in_ball(w, rate_w, pull)

        now.steps += 1
        share = 1 / now.steps
        blend(1 - share, state.w, share, trial_w)
        blend(1 - share, state.scores, share, scores)
        blend(1 - share, mean_p, share, trial_p)
        now.work += len(p) * (4 * rows.cost + 2 * EXP_COST) + 8 * len(w)
    return PAUSED


@internal
def _step_in_ball(w: Floats, rate: float, direction: Floats) -> None:
    blend(1.0, w, rate, direction)
    blend(1 / math.sqrt(max(1.0, dot(w, w))), w, 0.0, w)


@compiled
def ellipsoid(
    rows: PackedRows, state: State, axes: Floats, move: Floats, steps: int, work: int
) -> int:
    """The ellipsoid is {w + axesᵀ u : ‖u‖ <= 1}. A factor, unlike its square, stays definite."""
    now, w, d = state.clock[0], state.w, rows.width
    grow = d / math.sqrt(d * d - 1) if d > 1 else 1.0
    shrink = d / (d + 1) - grow
    cut = np.empty(d)
    while now.steps < steps and now.work < work:
        score_all(rows, w, state.scores)
        i = worst_row(state, True)
        if state.scores[i] > 0:
            i = first_tie(rows, w)
            if i < 0:
                return SOLVED
        for k in range(d):
            cut[k] = score(rows, i, axes[k])
        reach = math.sqrt(dot(cut, cut))
        if not 1e-150 < reach < 1e150:
            return BROKE
        move[:] = 0
        for k in range(d):
            blend(1.0, move, cut[k] / reach, axes[k])
        blend(1.0, w, 1 / (d + 1), move)
        for k in range(d):
            blend(grow, axes[k], shrink * cut[k] / reach, move)
        now.steps += 1
        now.work += (len(state.scores) + d) * rows.cost + 3 * d * d
    return PAUSED
