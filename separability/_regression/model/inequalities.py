"""Each family as rows A, such that its likelihood never falls along a w with A w ≥ 0."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from separability._budget import Budget, require_memory
from separability._errors import InputError
from separability._numeric.arrays import (
    Array,
    Block,
    Floats,
    Indices,
    densified,
    joined,
    scale_rows,
)
from separability._proof.separation.effects import Dummies, frame_with_effects
from separability._proof.separation.elimination import incidence
from separability._proof.separation.frames import Frame
from separability._proof.separation.rows import Meaning, Rows
from separability._regression.model.response import MIXED, Response
from separability._regression.model.risk_sets import risk_spans

_FEW_CLASSES = 8  # whose rows are kept dense
_MOST_MULTINOMIAL_ENTRIES = 12_000_000


@dataclass(frozen=True, eq=False)
class Model:
    """All that separation depends on. For the ordinal family, X starts with the intercept."""

    X: Block
    meaning: Meaning
    response: Response
    effects: tuple[Indices, ...] = ()  # each row's level in each set of fixed effects
    strata: Indices | None = None

    @property
    def is_huge(self) -> bool:
        """Whether X holds whole numbers that its floats may not tell apart."""
        return any(bottom == 1 for _, bottom in self.meaning.originals.values()) and bool(
            abs(self.X[:, list(self.meaning.originals)]).max() >= 2**53
        )

    @property
    def levels(self) -> int:
        """About how many fixed effects or thresholds the rows have, beside the coefficients."""
        response = self.response
        if response.family == "cox":
            return 0 if response.starts is None else 2 * int(response.codes.sum())
        groupings = self.effects if self.strata is None else (self.strata,)
        return sum(int(codes.max()) + 1 for codes in groupings)

    @property
    def entries(self) -> int:
        """About how many numbers the rows hold beyond those of X."""
        return int(self.X.size * (self.response.inequalities() / self.X.shape[0] - 1))

    @property
    def compares_rows(self) -> bool:
        """Whether the likelihood sees only how pairs of rows differ."""
        return self.strata is not None or self.response.family == "cox"

    def take(self, rows: Array) -> "Model":
        strata = None if self.strata is None else self.strata[rows]
        effects = tuple(codes[rows] for codes in self.effects)
        meaning = self.meaning.of_rows(rows)
        return Model(self.X[rows], meaning, self.response.take(rows), effects, strata)

    def with_columns(self, columns: Indices) -> "Model":
        if len(columns) == self.X.shape[1]:
            return self
        return replace(self, X=self.X[:, columns], meaning=self.meaning.of_columns(columns))


class Constraints(NamedTuple):
    """The rows are those of A, or of `sums` @ A, each plus `signs` times its levels' effects."""

    A: Block
    equal: Array  # the rows held to zero
    owners: Indices  # the row of X behind each row
    columns: Indices  # the column of X behind each column of A
    sums: Block | None = None
    effects: tuple[Indices, ...] = ()
    signs: Floats | None = None
    meaning: Meaning = Meaning.whole(0)  # of the columns of A

    @property
    def rows(self) -> Rows:
        return Rows(self.A, self.meaning, self.sums)

    def frame(self, budget: Budget) -> Frame:
        if not self.effects:
            return self.with_dummies()
        signs = np.asarray(self.signs)
        return frame_with_effects(self.rows, self.equal, self.effects, signs, budget)

    def with_dummies(self) -> Frame:
        if not self.effects:
            return Frame(A=self.rows, equal=self.equal)
        return Dummies.of(self.rows, self.equal, incidence(self.effects, np.asarray(self.signs)))


def constraints(model: Model) -> Constraints:
    system = _constraints(model)
    meaning, originals = model.meaning.of_columns(system.columns), {}
    sources = system.owners if system.sums is None else np.arange(model.X.shape[0])
    for k, (tops, bottom) in meaning.originals.items():  # each entry of A is 0, or ± one of X
        own, given = densified(system.A[:, [k]]), densified(model.X[:, system.columns[[k]]])
        signs = (np.sign(own) * np.sign(given[sources]))[:, 0].astype(np.int64)
        originals[k] = tops[sources] * signs.astype(object), bottom
    return system._replace(meaning=meaning._replace(originals=originals))


def all_tied(model: Model) -> Constraints:
    """A system whose null space holds the combinations of columns that the model cannot see."""
    if model.effects or model.compares_rows:
        system = constraints(model)
        return system._replace(equal=np.ones(len(system.equal), bool))
    rows, columns = map(np.arange, model.X.shape)
    return Constraints(model.X, np.ones(len(rows), bool), rows, columns, meaning=model.meaning)


def require_few_classes(X: Block, classes: int) -> None:
    """A multinomial model has a row for each pair of a row and a class that it lacks."""
    entries = X.size * (classes - 1)
    if classes > _FEW_CLASSES and entries > _MOST_MULTINOMIAL_ENTRIES:
        raise InputError(
            f"a multinomial model of {classes:,} classes is too large here: its rows × columns × "
            f"other classes come to {entries:,}, and the limit is {_MOST_MULTINOMIAL_ENTRIES:,}; "
            "merge rare classes, or see check_classes"
        )
    require_memory(72 * entries, f"a model of {classes:,} classes")


def _constraints(model: Model) -> Constraints:
    X, response = model.X, model.response
    codes = response.codes.astype(np.intp)
    if response.family == "multinomial":
        return _multinomial(X, codes, len(response.classes))
    if response.family == "ordinal":
        return _ordinal(X, codes, len(response.classes))
    if response.family == "cox":
        return _cox(model) if response.starts is None else _cox_on_intervals(model)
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
    is_strict = np.zeros(len(system.owners), bool)
    is_strict[strict] = True
    if model.compares_rows and system.effects:  # a pair is tied only if both sit on the threshold
        is_above, groups = np.asarray(system.signs) > 0, system.effects[0]
        above, below = (_any_in(groups, is_strict & side) for side in (is_above, ~is_above))
        is_strict |= np.where(is_above, below, above)
    separated = np.zeros(len(model.response.codes), bool)
    separated[system.owners[is_strict]] = True
    if model.compares_rows and not system.effects:
        # Along the chain, a row loses to the first event once a link before it is strict, and an
        # event beats some row if a link after it is.
        order, strata = _by_time(model)
        links, events = separated[order], model.response.codes[order] == 1
        loses = pd.Series(links & events).groupby(strata).cummax().to_numpy() | links
        later = pd.Series(links[::-1]).groupby(strata[::-1]).cumsum().to_numpy()[::-1] > links
        separated[order] = loses | (events & later)
    return np.flatnonzero(separated)


def strict_under(system: Constraints, scores: Floats) -> Indices | None:
    """In a model that compares rows: the strict rows at these scores, or None if any is broken."""
    if system.sums is not None:
        values = system.sums @ scores
    else:  # put each threshold midway between the lowest row above it and the highest below
        signs, groups, own = np.asarray(system.signs), system.effects[0], scores[system.owners]
        lowest = np.full((2, groups.max() + 1), np.inf)
        np.minimum.at(lowest, ((signs > 0) * 1, groups), signs * own)
        held = groups[system.equal]
        lowest[0, held] = -lowest[1, held]  # or on the rows that are held to it
        values = signs * (2 * own - (lowest[1, groups] - lowest[0, groups]))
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


def _cox_on_intervals(model: Model) -> Constraints:
    """A threshold for each span of event times, under its events and over its rows at risk."""
    X, spans = model.X, risk_spans(model.response, model.strata)
    require_memory(len(spans.rows) * (100 + 24 * X.size / X.shape[0]), "a model of these risk sets")
    A, signs = X[spans.rows], np.where(spans.is_event, 1.0, -1.0)
    scale_rows(A, signs)
    return Constraints(
        A, spans.is_tied, spans.rows, np.arange(X.shape[1]), None, (spans.spans,), signs
    )


def _multinomial(X: Block, codes: Indices, classes: int) -> Constraints:
    """x·(w of the row's class − w of another) ≥ 0, with w = 0 for the first class."""
    owners, others = np.nonzero(codes[:, None] != np.arange(classes))
    count, width = len(owners), X.shape[1]
    if isinstance(X, np.ndarray) and classes <= _FEW_CLASSES:
        signs = (np.eye(classes)[codes[owners]] - np.eye(classes)[others])[:, 1:]
        A: Block = np.multiply(signs[:, :, None], X[owners][:, None, :], order="C").reshape(
            count, -1
        )
    else:
        rows = sparse.csr_array(X)[owners]
        A = _under_class(rows, codes[owners], classes) - _under_class(rows, others, classes)
    return Constraints(A, np.zeros(count, bool), owners, np.tile(np.arange(width), classes - 1))


def _under_class(rows: Block, labels: Indices, classes: int) -> Block:
    """Each row in the columns of its label. The first class has none."""
    width, sizes = rows.shape[1], np.diff(rows.indptr)
    starts = (np.maximum(labels - 1, 0) * width).astype(rows.indices.dtype)
    entries = rows.data * np.repeat(labels > 0, sizes), rows.indices + np.repeat(starts, sizes)
    return sparse.csr_array((*entries, rows.indptr), (len(labels), (classes - 1) * width))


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
