"""What each family makes of y."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from separability._data.labels import Labels, read_labels
from separability._errors import Argument, InputError
from separability._numeric.arrays import Array, Floats
from separability._regression.model.observations import Observations
from separability._text import listing

MIXED = -1  # the code of a row with successes and failures, or with a positive count


@dataclass(frozen=True, eq=False)
class Response:
    family: str
    name: str
    classes: list[Any]  # for counts, the one outcome that can be separated: 0
    codes: Array
    counted: bool = False  # binomial rows that hold many trials
    amounts: Floats | None = None  # the counts, the successes, or the times of a Cox model
    trials: Floats | None = None  # of rows that hold successes and failures

    def take(self, rows: Array) -> "Response":
        arrays = {name: getattr(self, name) for name in ("codes", "amounts", "trials")}
        return replace(self, **{name: a[rows] for name, a in arrays.items() if a is not None})

    def coefficients(self, columns: int) -> int:
        """How many coefficients so many columns give."""
        others = len(self.classes) - 1
        by_family = {"multinomial": columns * others, "ordinal": columns - 1 + others}
        return by_family.get(self.family, columns)

    def inequalities(self) -> int:
        """At most how many rows `constraints` gives."""
        by_family = {"multinomial": len(self.classes) - 1, "ordinal": 2}
        return len(self.codes) * by_family.get(self.family, 1)

    def names(self, columns: Sequence[str]) -> list[str]:
        """The coefficients' names, in the order that `constraints` gives their columns."""
        if self.family == "multinomial":
            return [f"{label}: {column}" for label in self.classes[1:] for column in columns]
        if self.family == "ordinal":
            pairs = zip(self.classes, self.classes[1:], strict=False)
            return [*(f"{low}/{high}" for low, high in pairs), *columns[1:]]
        return list(columns)


def read_response(
    y: pd.DataFrame, in_use: Observations, family: str, positive: Any, order: Sequence[Any] | None
) -> Response:
    """`y` holds the rows in use, in one column, or in two for successes and failures."""
    name = str(y.columns[0])
    if positive is not None and (family, y.shape[1]) not in (("binomial", 1), ("cox", 2)):
        raise InputError(Argument("positive"), " names a binomial success or a Cox model's event")
    if order is not None and family not in ("multinomial", "ordinal"):
        raise InputError(Argument("order"), " is for the multinomial and ordinal families")
    if family == "cox":
        return _survival(y, in_use, positive)
    if family == "binomial" and y.shape[1] == 2:
        successes, failures = (in_use.counts(y.iloc[:, j], str(y.columns[j])) for j in range(2))
        return replace(_trials(name, successes, failures), trials=successes + failures)
    if y.shape[1] != 1:
        raise InputError(
            f"the response has {y.shape[1]} columns; give one, "
            "or successes and failures for the binomial family"
        )
    column = y.iloc[:, 0]
    if family == "poisson":
        counts = in_use.counts(column, name)
        return Response(family, name, [0], np.where(counts > 0, MIXED, 0), amounts=counts)
    is_number = column.dtype.kind in "biuf"
    if family == "binomial" and positive is None and is_number and column.between(0, 1).all():
        shares = column.to_numpy(np.float64)
        if ((shares > 0) & (shares < 1)).any():
            return _trials(name, shares, 1 - shares)
        return Response(family, name, [False, True] if column.dtype.kind == "b" else [0, 1], shares)

    if column.nunique() == 1:
        raise InputError(
            f"{name!r} is {listing([column.iloc[0]])} in every row; two classes are needed"
        )
    labels = _ordered(read_labels(column, len(column)), column, order)
    if family == "ordinal" and not (is_number or order or getattr(column.dtype, "ordered", False)):
        raise InputError(
            f"the classes of {name!r} ({listing(labels.classes)}) have no order; give ",
            Argument("order"),
            ", lowest first",
        )
    if family != "binomial":
        return Response(family, name, labels.classes, labels.codes)
    if positive is None and len(labels.classes) > 2:
        raise InputError(
            f"{name!r} has {len(labels.classes):,} classes ({listing(labels.classes)}); name the "
            "success with ",
            Argument("positive"),
            ", or choose the ",
            Argument("family"),
            " multinomial, ordinal or poisson",
        )
    code, _ = labels.split(positive)
    success = labels.classes[code]
    failure = labels.classes[1 - code] if len(labels.classes) == 2 else f"not {success}"
    return Response(family, name, [failure, success], (labels.codes == code).astype(np.intp))


def _trials(name: str, successes: Floats, failures: Floats) -> Response:
    codes = np.where(successes == 0, 0, np.where(failures == 0, 1, MIXED))
    return Response("binomial", name, ["failures", "successes"], codes, True, successes)


def _survival(y: pd.DataFrame, in_use: Observations, positive: Any) -> Response:
    """Only the order of the times matters, so they become ranks, which no rounding can merge."""
    if y.shape[1] != 2:
        raise InputError(
            "a Cox model needs a time and an event for each row, as in 'Surv(time, event) ~ x'"
            + "; late entry and (start, stop] intervals cannot be diagnosed" * (y.shape[1] == 3)
        )
    times, status, name = y.iloc[:, 0], y.iloc[:, 1], str(y.columns[1])
    if times.dtype.kind not in "iufmM":
        raise InputError(f"the times in {y.columns[0]!r} must be numbers, not {times.dtype}")
    values = sorted(status.unique().tolist(), key=str)
    if positive is not None:
        events = status.isin([v for v in values if v == positive or str(v) == str(positive)])
    elif set(values) <= {0, 1} or set(values) == {1, 2}:  # the second is R's other coding
        events = status == max(1, *values)
    else:
        raise InputError(
            f"{name!r} must be 1 for an event and 0 for a censored row, but it holds "
            f"{listing(values)}; name the event with ",
            Argument("positive"),
        )
    if not events.any():
        raise InputError(f"{name!r} marks no row as an event; it holds {listing(values)}")
    ranks = pd.factorize(times, sort=True)[0].astype(np.float64)
    return Response("cox", name, [0, 1], events.to_numpy(np.intp), amounts=ranks)


def _ordered(labels: Labels, column: pd.Series, order: Sequence[Any] | None) -> Labels:
    """Put the classes in the order given, or else in a categorical's own."""
    if order is None and not isinstance(column.dtype, pd.CategoricalDtype):
        return labels
    values = list(column.cat.categories if order is None else order)
    texts = [str(label) for label in values]
    if len(set(texts)) < len(texts):
        raise InputError(Argument("order"), f" names a class twice: {listing(texts)}")
    if absent := [c for c in labels.classes if c not in values and str(c) not in texts]:
        raise InputError(Argument("order"), f" leaves out the classes {listing(absent)}")
    ranks = [values.index(c) if c in values else texts.index(str(c)) for c in labels.classes]
    ranking = np.argsort(ranks)
    return Labels([labels.classes[code] for code in ranking], np.argsort(ranking)[labels.codes])
