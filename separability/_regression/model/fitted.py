"""Read a statsmodels model, without importing statsmodels."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from separability._errors import InputError
from separability._regression.model.design import INTERCEPT, Design, Term, from_matrix, read_matrix
from separability._regression.model.observations import Observations

_FAMILIES = {
    "Logit": "binomial",
    "Probit": "binomial",
    "Binomial": "binomial",
    "MNLogit": "multinomial",
    "OrderedModel": "ordinal",
    "Poisson": "poisson",
    "NegativeBinomial": "poisson",
    "NegativeBinomialP": "poisson",
}
# Under other links the mean reaches its bound at a finite coefficient, a different question.
_LINKS = {"binomial": {"Logit"}, "poisson": {"Log"}}


def is_model(value: Any) -> bool:
    return any(kind.__module__.startswith("statsmodels.") for kind in type(value).__mro__)


def from_model(model: Any, weights: Any, may_drop: bool) -> tuple[Design, str]:
    """The design and the family of a model, or of the results of fitting one."""
    model = getattr(model, "model", model)
    family = _family(model)
    if model.exog is None:
        raise InputError("the model has no predictors")
    X, labels = read_matrix(model.exog), model.data.row_labels
    in_use = Observations.every(pd.RangeIndex(len(X)) if labels is None else labels, may_drop)
    for name in ("freq_weights", "var_weights", "weights", "n_trials"):
        given: Any = getattr(model, name, None)
        # A fitted GLM keeps its last working weights under the name of a GEE's own.
        if np.ndim(given) and (name != "weights" or "GEE" in _ancestry(model)):
            in_use = in_use.weighted(given, name)
    for name in ("exposure", "offset"):  # logarithms; with no exposure a row says nothing
        given = getattr(model, name, None)
        if np.ndim(given):
            in_use = in_use.weighted(np.asarray(given) != -np.inf, name)
    y = in_use.table(*_response(model, family))
    names = [str(name) for name in model.exog_names[: X.shape[1]]]
    design = from_matrix(X, names, y, in_use.weighted(weights))
    design = replace(design, in_use=_among_given_rows(model, design.in_use))
    return replace(design, terms=_terms(model, design)), family


def _among_given_rows(model: Any, in_use: Observations) -> Observations:
    """Count the rows that the model dropped too, which from a formula it does unasked."""
    gone = np.array(getattr(model.data, "missing_row_idx", ()), np.intp)
    if not len(gone):
        return in_use
    every = np.arange(len(in_use.index) + len(gone))
    kept, frame = np.delete(every, gone), getattr(model.data, "frame", None)
    if isinstance(frame, pd.DataFrame) and len(frame) == len(every):
        index = frame.index
    elif model.data.row_labels is None:
        index = pd.RangeIndex(len(every))
    else:  # the dropped rows' labels are lost, and an index with no name is cited by position
        index = in_use.index.take(np.searchsorted(kept[:-1], every))
        index = index.set_names([None] * index.nlevels)
    dropped = np.union1d(gone, kept[in_use.dropped])
    return replace(in_use, index=index, positions=kept[in_use.positions], dropped=dropped)


def _ancestry(value: Any) -> list[str]:
    return [kind.__name__ for kind in type(value).__mro__]


def _family(model: Any) -> str:
    described = model.family if "GLM" in _ancestry(model) else model
    family = next((_FAMILIES[name] for name in _ancestry(described) if name in _FAMILIES), None)
    if family is None:
        raise InputError(
            f"cannot diagnose a statsmodels {type(described).__name__}; "
            f"the models and GLM families known are {', '.join(_FAMILIES)}"
        )
    # Probit, cloglog and the other distribution links all derive from Logit.
    if described is not model and _LINKS[family].isdisjoint(_ancestry(described.link)):
        raise InputError(
            f"cannot diagnose a {family} model with a {type(described.link).__name__} link"
        )
    return family


def _response(model: Any, family: str) -> tuple[Any, str]:
    """The response in the caller's own terms, and its name."""
    names = model.endog_names
    names = [str(name) for name in (names if isinstance(names, list) else [names])]
    if family == "ordinal":
        return pd.Categorical.from_codes(model.endog, list(model.labels), ordered=True), names[0]
    if family == "multinomial":
        labels = [str(label) for label in model._ynames_map.values()]
        name, labels = _levels(labels) or (names[0], labels)
        return pd.Categorical.from_codes(model.endog, labels), name
    if np.shape(given := model.data.endog)[1:] != (2,):
        return model.endog, names[0]
    # A formula codes text and booleans as two columns, and a GLM takes the first as the success.
    if (coded := _levels(names)) and (given.sum(axis=1) == 1).all():
        return pd.Categorical.from_codes(given[:, 0].astype(np.intp), coded[1][::-1]), coded[0]
    return given, names[0]


def _levels(columns: list[str]) -> tuple[str, list[str]] | None:
    """The variable and its levels, if these columns are named like y[no] and y[yes]."""
    name = columns[0].partition("[")[0]
    if not all(text.startswith(f"{name}[") and text.endswith("]") for text in columns):
        return None
    return name, [text[len(name) + 1 : -1] for text in columns]


def _terms(model: Any, design: Design) -> list[Term]:
    """The terms of a model that was built from a formula, by patsy or by formulaic."""
    spec = getattr(model.data, "model_spec", None) or getattr(model.data, "design_info", None)
    frame = getattr(model.data, "frame", None)
    if (
        spec is None
        or not isinstance(frame, pd.DataFrame)
        or len(frame) != len(design.in_use.index)
    ):
        return design.terms
    rows = frame.iloc[design.in_use.positions]
    place_of = {name: place for place, name in enumerate(design.names)}
    slices = getattr(spec, "term_name_slices", None) or spec.term_slices
    terms = []
    for term, span in slices.items():
        columns = [place_of[name] for name in spec.column_names[span] if name in place_of]
        found = re.findall(r"""Q\(["'](.*?)["']\)|(\w+)(?![\w(])""", str(term))
        words = dict.fromkeys(quoted or bare for quoted, bare in found)
        variables = {
            word: rows[word].astype("category") if f"C({word}" in str(term) else rows[word]
            for word in words
            if word in rows
        }
        if str(term) not in (INTERCEPT, "1"):
            terms.append(Term(str(term), np.array(columns, np.intp), variables or None))
    return terms
