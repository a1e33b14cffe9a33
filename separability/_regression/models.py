"""Read a statsmodels model, without importing statsmodels."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from separability._errors import InputError
from separability._regression.design import INTERCEPT, Design, Term, from_matrix, read_matrix
from separability._regression.observations import Observations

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
    seen = Observations.every(pd.RangeIndex(len(X)) if labels is None else labels, may_drop)
    for name in ("freq_weights", "var_weights", "n_trials"):
        given: Any = getattr(model, name, None)
        seen = seen.weighted(given if np.ndim(given) else None, name)
    y = seen.table(_response(model, family), _response_name(model))
    design = from_matrix(X, model.exog_names[: X.shape[1]], y, seen.weighted(weights))
    return replace(design, terms=_terms(model, design)), family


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


def _response_name(model: Any) -> str:
    names = model.endog_names
    return str(names if isinstance(names, str) else names[0]).partition("[")[0]


def _response(model: Any, family: str) -> Any:
    if family == "ordinal":
        return pd.Categorical.from_codes(model.endog, list(model.labels), ordered=True)
    if family == "multinomial":
        labels = [str(label) for label in model._ynames_map.values()]
        prefix = f"{_response_name(model)}["
        labels = [text[len(prefix) : -1] if text.startswith(prefix) else text for text in labels]
        return pd.Categorical.from_codes(model.endog, labels)
    return model.endog


def _terms(model: Any, design: Design) -> list[Term]:
    """The terms of a model that was built from a formula, by patsy or by formulaic."""
    spec = getattr(model.data, "model_spec", None) or getattr(model.data, "design_info", None)
    frame = getattr(model.data, "frame", None)
    if spec is None or not isinstance(frame, pd.DataFrame) or not frame.index.is_unique:
        constant = {"const", INTERCEPT}
        return [term for term in design.terms if term.name not in constant]
    rows = frame.loc[design.seen.index[design.seen.positions]]
    place_of = {name: place for place, name in enumerate(design.names)}
    slices = getattr(spec, "term_name_slices", None) or spec.term_slices
    terms = []
    for term, span in slices.items():
        columns = [place_of[name] for name in spec.column_names[span] if name in place_of]
        words = dict.fromkeys(re.findall(r"\w+(?![\w(])", str(term)))
        variables = {
            word: rows[word].astype("category") if f"C({word}" in str(term) else rows[word]
            for word in words
            if word in rows
        }
        if str(term) not in (INTERCEPT, "1"):
            terms.append(Term(str(term), np.array(columns, np.intp), variables or None))
    return terms
