"""What each family makes of y."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from separability._budget import Budget
from separability._data.cells import widened_by_digits
from separability._data.labels import Labels, read_labels
from separability._errors import Argument, InputError
from separability._numeric.arrays import Array, Floats
from separability._regression.model.design import is_huge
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
    starts: Floats | None = None  # of a Cox model in which a row enters after an event

    def take(self, rows: Array) -> "Response":
        arrays = {name: getattr(self, name) for name in ("codes", "amounts", "trials", "starts")}
        return replace(self, **{name: a[rows] for name, a in arrays.items() if a is not None})

    @property
    def outcome(self) -> str:
        """What is modelled, which gives the coefficients' signs their meaning."""
        name, classes = self.name, [as_text(label) for label in self.classes]
        if self.family == "poisson":
            return f"the mean of {name}"
        if self.family == "cox":
            return f"the hazard of {name} = {classes[1]}"
        if self.family == "multinomial":
            return f"each class of {name} against {classes[0]}"
        if self.family == "ordinal":
            return f"a higher {name}, from {classes[0]} to {classes[-1]}"
        return f"the successes in {name}" if self.counted else f"{name} = {classes[1]}"

    def under_log_link(self) -> "Response":
        """A probability reaches 1 at a finite score, so a success ties its row as a count does."""
        successes = self.codes.astype(np.float64) if self.amounts is None else self.amounts
        return replace(self, codes=np.where(successes > 0, MIXED, 0), amounts=successes)

    def coefficients(self, columns: int) -> int:
        """How many coefficients so many columns give."""
        others = len(self.classes) - 1
        by_family = {"multinomial": columns * others, "ordinal": columns - 1 + others}
        return by_family.get(self.family, columns)

    def inequalities(self) -> int:
        """At most how many rows `constraints` gives."""
        by_family = {"multinomial": len(self.classes) - 1, "ordinal": 2}
        spans = 1 if self.starts is None else len(self.codes).bit_length()
        return len(self.codes) * by_family.get(self.family, spans)

    def names(self, columns: Sequence[str]) -> list[str]:
        """The coefficients' names, in the order that `constraints` gives their columns."""
        if self.family == "multinomial":
            return [f"{label}: {column}" for label in self.classes[1:] for column in columns]
        if self.family == "ordinal":
            pairs = zip(self.classes, self.classes[1:], strict=False)
            return [*(f"{low}/{high}" for low, high in pairs), *columns[1:]]
        return list(columns)


def as_text(value: Any) -> str:
    return repr(float(value)).removesuffix(".0") if isinstance(value, float) else str(value)


def read_response(
    y: pd.DataFrame, in_use: Observations, family: str, positive: Any, order: Sequence[Any] | None
) -> Response:
    """`y` holds the rows in use, in one column, or in two for successes and failures."""
    name = str(y.columns[0])
    if positive is not None and family != "cox" and (family, y.shape[1]) != ("binomial", 1):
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
    labels = _ordered(read_labels(column, len(column)), order)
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
    if y.shape[1] not in (2, 3):
        raise InputError(
            "a Cox model needs a time and an event for each row, as in 'Surv(time, event) ~ x' "
            "or 'Surv(start, stop, event) ~ x'"
        )
    times, status, name = y.iloc[:, :-1], y.iloc[:, -1], str(y.columns[-1])
    for title, column in times.items():
        if column.dtype.kind not in "iufmM" and not is_huge(column):
            raise InputError(f"the times in {title!r} must be numbers, not {column.dtype}")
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
    *starts, stops = _ranks([column for _, column in times.items()])
    if starts and (bad := starts[0] >= stops).any():
        raise InputError(
            f"{in_use.place(str(y.columns[1]), bad)}: the stop must be later than the start, as a "
            "row is at risk on (start, stop]; correct or remove the row"
        )
    is_late = bool(starts) and starts[0].max() >= stops[events.to_numpy()].min()
    codes = events.to_numpy(np.intp)
    classes = ["censored", status[events].iloc[0]]
    return Response(
        "cox", name, classes, codes, amounts=stops, starts=starts[0] if is_late else None
    )


def _ranks(columns: list[pd.Series]) -> list[Floats]:
    """Among all the columns. A float32 beside a float64 is compared as it is printed."""
    if len({column.dtype.kind in "mM" and column.dtype.kind for column in columns}) > 1:
        raise InputError("the start and the stop must both be numbers, or both be dates")
    if any(map(is_huge, columns)):
        columns = [column.astype(object) for column in columns]
    elif len({column.dtype for column in columns}) > 1:
        columns = [
            pd.Series(widened_by_digits(c.to_numpy(), Budget())) if c.dtype == np.float32 else c
            for c in columns
        ]
    ranks = pd.factorize(pd.concat(columns), sort=True)[0]
    return np.split(ranks.astype(np.float64), len(columns))


def _ordered(labels: Labels, order: Sequence[Any] | None) -> Labels:
    """The order may name classes that the data lacks."""
    if order is None:
        return labels
    codes = [code for code in map(labels.find, order) if code is not None]
    if len(set(codes)) < len(codes):
        raise InputError(Argument("order"), f" names a class twice: {listing(order)}")
    if absent := [label for code, label in enumerate(labels.classes) if code not in codes]:
        raise InputError(Argument("order"), f" leaves out the classes {listing(absent)}")
    return labels.in_order([labels.classes[code] for code in codes]) or labels
