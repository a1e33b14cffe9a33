"""`start=`: a plane that the caller already has, as a w for the question at hand.

A start is only ever a proposal or a hint, so nothing here can change a verdict.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, final

import numpy as np
from scipy import sparse

from separability._answer.surface import Scores
from separability._data.labels import Labels
from separability._data.lifts import Lift, lifted_names
from separability._data.question import Question
from separability._errors import Argument, InputError
from separability._numeric.arrays import Array
from separability._proof.hyperplane import Hyperplane
from separability._text import counted, listing

_CONSTANTS = ("const", "Intercept")  # as statsmodels names them


@final
@dataclass(frozen=True, eq=False)
class Start:
    """Linear scores, one for each class. A plane is two of them, of which the first is zero."""

    table: Array  # a row of coefficients, then the intercept: floats, or fractions
    classes: tuple[Any, ...] | None = None  # None among them stands for the rest
    columns: tuple[str, ...] | None = None  # before any lift
    lift: Lift | None = None
    width: int | None = None  # how many columns there were before that lift

    def w_for(self, asked: Question, known: Sequence[Any] = ()) -> Array:
        """The w of this question's system. `known` are the classes, for scores that name none."""
        table = self._on_columns(asked)[:, : None if asked.intercept else -1]
        if asked.classes is not None:
            rows = [self._row(table, label, asked.classes) for label in asked.classes]
            return np.concatenate([row - rows[0] for row in rows[1:]])
        if len(table) == 2:
            places = (
                _place(label, self.classes or ()) for label in (asked.positive, asked.negative)
            )
            is_turned = any(place == wrong for wrong, place in enumerate(places))
            return table[0] - table[1] if is_turned else table[1] - table[0]
        own = self._row(table, asked.positive, known)
        return own if asked.negative is None else own - self._row(table, asked.negative, known)

    def _row(self, table: Array, label: Any, known: Sequence[Any]) -> Array:
        """A class's scores: by its label or, if the start knows none of these, by its position."""
        own = self.classes or ()
        if any(_place(other, own) is not None for other in known or [label]):
            place = _place(label, own)
            return 0 * table[0] if place is None else table[place]
        if len(known) != len(table):
            whose = f" ({listing(own)})" if own else ""
            raise _refusal(f"scores {len(table):,} classes{whose}, which are not those tested")
        return table[_place(label, known)]

    def _on_columns(self, asked: Question) -> Array:
        """The table on the question's columns. Those that the start does not know get zero."""
        wanted, count = asked.coefficient_names(), self.table.shape[1] - 1
        if self.columns and asked.columns:
            names = list(self.columns)
        elif count == len(wanted) and self.lift in (None, asked.lift):
            return self.table
        elif (self.width or count) == asked.shape[1]:
            names = replace(asked, lift=None).coefficient_names()
        else:
            had = counted(self.width or count, "column")
            raise _refusal(f"is for {had}, but the data has {asked.shape[1]:,}")
        names = names if self.lift is None else lifted_names(names, self.lift)
        if len(names) != count:
            raise _refusal(f"has {counted(count, 'coefficient')} for {len(names):,} names")
        if names == wanted:
            return self.table
        places = {name: j for j, name in enumerate(names)}
        found = np.array([*(places.get(name, -1) for name in wanted), count])
        if (found[:-1] < 0).all():
            raise _refusal(f"is for other columns than the data's: {listing(names)}")
        return np.where(found >= 0, self.table[:, found], 0)


def read_start(start: Any) -> Start | None:
    """A result, a plane, `(coef, intercept)` or a fitted model. None if it holds no plane."""
    if start is None or isinstance(start, Start):
        return start
    if isinstance(start, Hyperplane):
        return Start(_scores(np.array([start.exact], object)))
    if isinstance(start, Scores):
        return _from_numbers(start.coef, start.intercept, start.classes)
    if isinstance(getattr(start, "question", None), Question) and hasattr(start, "hyperplane"):
        return _from_result(start)
    if isinstance(start, tuple | list) and len(start) == 2:
        coef, intercept = start
        is_named = hasattr(coef, "iloc") and coef.ndim == 1 and coef.index.dtype.kind not in "iu"
        return _from_numbers(coef, intercept, names=coef.index if is_named else None)
    if hasattr(start, "coef_"):
        classes, names = (getattr(start, name, None) for name in ("classes_", "feature_names_in_"))
        return _from_numbers(start.coef_, getattr(start, "intercept_", 0.0), classes, names)
    if hasattr(start, "params") and hasattr(getattr(start, "model", None), "exog_names"):
        return _from_statsmodels(start)
    raise _refusal(
        "must be a result, (coef, intercept), or a fitted linear model with coef_, "
        f"not {type(start).__name__}"
    )


def _from_result(result: Any) -> Start | None:
    asked, plane = result.question, result.hyperplane
    if plane is not None:
        table = np.array([plane.exact], object)
    elif (best := getattr(result, "best", None)) is not None:
        table = np.append(best.coef, best.intercept)[None]
    else:
        return None
    if asked.classes is not None:
        table = table[0, :-1].reshape(len(asked.classes) - 1, -1)
        table = table if asked.intercept else np.hstack([table, 0 * table[:, :1]])
    classes = asked.classes or (asked.negative, asked.positive)
    return Start(_scores(table), classes, asked.columns, asked.lift, asked.shape[1])


def _from_statsmodels(fit: Any) -> Start:
    names, values = np.array(fit.model.exog_names), np.asarray(fit.params)
    if values.shape != names.shape:
        raise _refusal("must have one parameter for each column; pass (coef, intercept) instead")
    is_slope = ~np.isin(names, _CONSTANTS)
    own = names[is_slope] if hasattr(fit.params, "index") else None
    return _from_numbers(values[is_slope], values[~is_slope].sum(), names=own)


def _from_numbers(coef: Any, intercept: Any, classes: Any = None, names: Any = None) -> Start:
    try:
        slopes = np.atleast_2d(np.asarray(coef.toarray() if sparse.issparse(coef) else coef))
        offsets = np.broadcast_to(np.ravel(intercept), len(slopes))
        table = np.column_stack([slopes, offsets]).astype(np.float64, casting="unsafe")
    except (TypeError, ValueError, OverflowError) as error:
        raise _refusal("must hold numbers: coefficients, and an intercept for each row") from error
    if not np.isfinite(table).all():
        raise _refusal("holds a number that is not finite")
    table = _scores(table) if len(table) == 1 else table
    if classes is not None and len(classes) != len(table):
        raise _refusal(f"has {counted(len(slopes), 'score')} for {len(classes):,} classes")
    if np.abs(table).max() > 2.0**1022:  # so that differences of scores stay finite
        table = table / 4
    return Start(
        table,
        None if classes is None else tuple(classes),
        None if names is None else tuple(map(str, names)),
    )


def _scores(others: Array) -> Array:
    """With a first class that scores zero."""
    return np.vstack([0 * others[:1], others])


def _place(label: Any, classes: Sequence[Any]) -> int | None:
    return None if label is None else Labels(list(classes), np.zeros(0)).find(label)


def _refusal(fault: str) -> InputError:
    return InputError(Argument("start"), f" {fault}")
