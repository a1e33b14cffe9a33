"""Each family as rows A, such that its likelihood never falls along a w with A w ≥ 0."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from separability._budget import require_memory
from separability._numeric.arrays import Array, Block, Floats, Indices, joined, scale_rows
from separability._regression.model.response import MIXED, Response


@dataclass(frozen=True, eq=False)
class Model:
    """All that separation depends on. For the ordinal family, X starts with the intercept."""

    X: Block
    spacings: Floats
    response: Response
    effects: tuple[Indices, ...] = ()  # each row's level in each set of fixed effects
    strata: Indices | None = None

    @property
    def compares_rows(self) -> bool:
        """Whether the likelihood sees only how pairs of rows differ."""
        return self.strata is not None or self.response.family == "cox"

    def take(self, rows: Array) -> "Model":
        strata = None if self.strata is None else self.strata[rows]
        effects = tuple(codes[rows] for codes in self.effects)
        return Model(self.X[rows], self.spacings, self.response.take(rows), effects, strata)

    def with_columns(self, columns: Indices) -> "Model":
        if len(columns) == self.X.shape[1]:
            return self
        return replace(self, X=self.X[:, columns], spacings=self.spacings[columns])


class Constraints(NamedTuple):
    """The rows are those of A, or of `sums` @ A, each plus `signs` times its levels' effects."""

    A: Block
    equal: Array  # the rows held to zero
    owners: Indices  # the row of X behind each row
    columns: Indices  # the column of X behind each column of A
    sums: Block | None = None
    effects: tuple[Indices, ...] = ()
    signs: Floats | None = None


def constraints(model: Model) -> Constraints:
    X, response = model.X, model.response
    codes = response.codes.astype(np.intp)
    if response.family == "multinomial":
        return _multinomial(X, codes, len(response.classes))
    if response.family == "ordinal":
        return _ordinal(X, codes, len(response.classes))
    if response.family == "cox":
        return _cox(model)
    owners, effects = np.arange(X.shape[0]), model.effects
    if model.strata is not None:
        # Every case scores at least each control of its stratum exactly when some threshold lies
        # between them. That is a fixed effect, in the strata that hold both.
        owners = np.flatnonzero(
            _any_in(model.strata, codes == 0) & _any_in(model.strata, codes == 1)
        )
        X, codes, effects = X[owners], codes[owners], (model.strata[owners],)
    A, signs = X.copy(), np.where(codes == 0, -1.0, 1.0)  # a failure and a zero count pull down
    scale_rows(A, signs)
    return Constraints(A, codes == MIXED, owners, np.arange(X.shape[1]), None, effects, signs)


def separated_rows(model: Model, system: Constraints, strict: Indices) -> Indices:
    """The rows of X that take part in these strict rows of the system."""
    is_strict, codes = np.zeros(len(model.response.codes), bool), model.response.codes
    is_strict[system.owners[strict]] = True
    if model.response.family == "cox":
        # Along the chain, a row loses to the first event once a link before it is strict, and an
        # event beats some row if a link after it is.
        order, strata = _by_time(model)
        links, events = is_strict[order], codes[order] == 1
        loses = pd.Series(links & events).groupby(strata).cummax().to_numpy() | links
        later = pd.Series(links[::-1]).groupby(strata[::-1]).cumsum().to_numpy()[::-1] > links
        is_strict[order] = loses | (events & later)
    elif model.strata is not None:  # a pair is strict unless both rows sit on the threshold
        cases, controls = (_any_in(model.strata, is_strict & (codes == code)) for code in (1, 0))
        is_strict |= np.where(codes == 1, controls, cases)
    return np.flatnonzero(is_strict)


def strict_under(system: Constraints, scores: Floats) -> Indices | None:
    """In a model that compares rows: the strict rows at these scores, or None if any is broken."""
    if system.sums is not None:
        values = system.sums @ scores
    else:  # put each threshold midway between the lowest case and the highest control
        signs, strata = np.asarray(system.signs), system.effects[0]
        lowest = np.full((2, strata.max() + 1), np.inf)
        np.minimum.at(lowest, ((signs > 0) * 1, strata), signs * scores[system.owners])
        values = signs * (2 * scores[system.owners] - (lowest[1, strata] - lowest[0, strata]))
    return None if (values < 0).any() or values[system.equal].any() else np.flatnonzero(values)


def _any_in(groups: Indices, marked: Array) -> Array:
    """Whether each row's group holds a marked row."""
    return np.bincount(groups, marked)[groups] > 0


def _by_time(model: Model) -> tuple[Indices, Indices]:
    """The rows by stratum and time, with events ahead of what is censored then; their strata."""
    response = model.response
    strata = np.zeros(len(response.codes), np.intp) if model.strata is None else model.strata
    order = np.lexsort((-response.codes, np.asarray(response.amounts), strata))
    return order, strata[order]


def _cox(model: Model) -> Constraints:
    """Each event scores at least every row at risk. These pairs imply all the others: a row under
    the last event before it, and level with that event if the two are tied events.
    """
    order, strata = _by_time(model)
    events, times = model.response.codes[order] == 1, np.asarray(model.response.amounts)[order]
    above = np.maximum.accumulate(np.where(events, np.arange(len(order)), -1))[:-1]
    below = 1 + np.flatnonzero((above >= 0) & (strata[above] == strata[1:]))
    above = above[below - 1]
    places = np.tile(np.arange(len(below)), 2), order[np.concatenate([above, below])]
    sums = sparse.csr_array((np.repeat([1.0, -1.0], len(below)), places), (len(below), len(order)))
    tied = events[below] & (times[below] == times[above])
    return Constraints(model.X, tied, order[below], np.arange(model.X.shape[1]), sums)


def _multinomial(X: Block, codes: Indices, classes: int) -> Constraints:
    """x·(w of the row's class − w of another) ≥ 0, with w = 0 for the first class."""
    require_memory(72 * X.size * (classes - 1), f"a model of {classes:,} classes")
    owners, others = np.nonzero(codes[:, None] != np.arange(classes))
    count, width = len(owners), X.shape[1]
    if isinstance(X, np.ndarray) and classes <= 8:
        signs = (np.eye(classes)[codes[owners]] - np.eye(classes)[others])[:, 1:]
        A: Block = np.multiply(signs[:, :, None], X[owners][:, None, :], order="C").reshape(
            count, -1
        )
    else:
        rows = sparse.coo_array(sparse.csr_array(X)[owners])
        own, other = (label[rows.row] * width + rows.col for label in (codes[owners], others))
        places = np.tile(rows.row, 2), np.concatenate([own, other])
        entries = np.concatenate([rows.data, -rows.data])
        A = sparse.csr_array((entries, places), shape=(count, classes * width))[:, width:]
    return Constraints(A, np.zeros(count, bool), owners, np.tile(np.arange(width), classes - 1))


def _ordinal(X: Block, codes: Indices, classes: int) -> Constraints:
    """The threshold under the row's class ≤ x·w ≤ the threshold over it."""
    under, over = np.flatnonzero(codes < classes - 1), np.flatnonzero(codes > 0)
    owners = np.concatenate([under, over])
    places = np.arange(len(owners)), np.concatenate([codes[under], codes[over] - 1])
    thresholds = sparse.csr_array((np.ones(len(owners)), places), shape=(len(owners), classes - 1))
    is_dense = isinstance(X, np.ndarray) and classes < 50
    A = joined([thresholds.toarray() if is_dense else thresholds, -X[owners][:, 1:]], axis=1)
    scale_rows(A, np.repeat([1.0, -1.0], [len(under), len(over)]))
    columns = np.concatenate([np.zeros(classes - 1, np.intp), np.arange(1, X.shape[1])])
    return Constraints(A, np.zeros(len(owners), bool), owners, columns)
