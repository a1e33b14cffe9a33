"""Read a statsmodels model, without importing statsmodels."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from separability._budget import Budget
from separability._errors import InputError
from separability._numeric.arrays import Floats
from separability._regression.model.design import (
    INTERCEPT,
    Design,
    Grouping,
    Term,
    from_matrix,
    read_matrix,
)
from separability._regression.model.families import (
    OTHER_MODELS,
    Family,
    is_of_statsmodels,
    read_family,
    require_unbounded,
)
from separability._regression.model.formula.expressions import formula_errors
from separability._regression.model.observations import Observations, columns_of
from separability._regression.model.settings import FOREIGN, ROW_KEYWORDS, FitSettings
from separability._text import listing

# Exact classes, as a subclass may fit another likelihood: GLMGam, OrdinalGEE, a PenalizedMixin.
_MODELS = {
    "Logit": Family("binomial"),
    "Probit": Family("binomial", "probit"),
    "ConditionalLogit": Family("binomial"),
    "MNLogit": Family("multinomial"),
    "OrderedModel": Family("ordinal"),
    "Poisson": Family("poisson"),
    "NegativeBinomial": Family("poisson", "", "negative binomial"),
    "NegativeBinomialP": Family("poisson", "", "negative binomial"),
    "PHReg": Family("cox"),
}
# Any model stores any keyword as an attribute, but only these enter its likelihood.
_WEIGHTS = {"GLM": ("freq_weights", "var_weights"), "GEE": ("weights",)}
_WITH_EXPOSURE = ("GLM", "GEE", "Poisson", "NegativeBinomial", "NegativeBinomialP")
_COVARIANCE_KEYWORDS = *ROW_KEYWORDS, "maxlags", "weights_func", "use_correction", "scaling_factor"


def libraries_of(value: Any) -> set[str]:
    return {kind.__module__.partition(".")[0] for kind in type(value).__mro__}


def from_model(
    given: Any, adjusted: Callable[[Observations], Observations], may_drop: bool, budget: Budget
) -> tuple[Design, Family, FitSettings]:
    """A model, or the results of fitting one. `adjusted` adds the caller's weights and offset."""
    model = getattr(given, "model", given)
    family, kind = _family(model), type(model).__name__
    _require_plain_fit(getattr(given, "_results", given))
    if model.endog is None:
        raise InputError("the model's data was removed by remove_data(); build the model again")
    if model.exog is None:
        raise InputError("the model has no predictors")
    X, labels = read_matrix(model.exog, budget), model.data.row_labels
    index = pd.RangeIndex(len(X)) if labels is None else labels
    in_use = Observations.every(index, may_drop, kind == "PHReg", family.name != "ordinal")
    for name in _WEIGHTS.get(kind, ()):
        in_use = in_use.weighted(getattr(model, name, None), name)
    for name in ("offset", "exposure") if kind in _WITH_EXPOSURE else ("offset",):
        if (logarithms := getattr(model, name, None)) is not None and kind != "MNLogit":
            in_use = in_use.with_offset(np.broadcast_to(logarithms, len(X)), name)
    y = in_use.table(*_response(model, family.name), budget)
    names = [str(name) for name in model.exog_names[: X.shape[1]]]
    design = from_matrix(X, names, y, adjusted(in_use), budget)
    design = replace(design, strata=_strata(model, design.in_use))
    settings = _settings(given, model, design.in_use)
    design = _among_given_rows(model, design)
    spec = getattr(model.data, "model_spec", None) or getattr(model.data, "design_info", None)
    if spec is not None:
        design, frame = (
            replace(design, encode=partial(_encode, spec)),
            getattr(model.data, "frame", None),
        )
        if isinstance(frame, pd.DataFrame) and len(frame) == len(design.in_use.index):
            terms = spec_terms(spec, design.in_use.pick(frame), design)
            design = replace(design, terms=terms, data=frame)
    return design, family, settings


def _settings(given: Any, model: Any, in_use: Observations) -> FitSettings:
    """The standard errors that the results have, or that the model would get."""
    kind, results = type(model).__name__, None if given is model else given
    if kind == "PHReg":
        return FitSettings() if model.groups is None else FitSettings(FOREIGN)
    keywords = getattr(results, "cov_kwds", None) or {}
    own = {name: keywords[name] for name in _COVARIANCE_KEYWORDS if keywords.get(name) is not None}
    cov_type = getattr(results, "cov_type", "robust" if kind == "GEE" else "nonrobust")
    if kind == "GEE":
        own = {"groups": model.groups, "scaling_factor": getattr(model, "scaling_factor", 1.0)}
    elif "groups" in own or "time" in own:
        own["df_correction"] = keywords["adjust_df"]
    own |= {name: in_use.pick(np.asarray(own[name])) for name in ROW_KEYWORDS if name in own}
    scale = float(getattr(results, "scale", 1))
    if scale != 1 and isinstance(getattr(model, "scaletype", None), str):
        scale = model.scaletype
    return FitSettings(
        cov_type,
        own,
        None if scale == 1 else scale,
        getattr(results, "use_t", None),
        getattr(model, "family", None) if kind in _WEIGHTS else None,
        in_use.pick(np.asarray(model.var_weights)) if kind == "GLM" else None,
        kind == "GEE",
        kind == "Probit" or (kind == "GLM" and getattr(results, "method", "IRLS") != "IRLS"),
    )


def _require_plain_fit(results: Any) -> None:
    kind = type(results).__name__
    is_marked = kind.startswith(("L1", "Regularized")) or getattr(results, "regularized", False)
    # A penalised GEE has no mark, but lacks what the plain fit leaves.
    if is_marked or (kind == "GEEResults" and not hasattr(results, "cov_naive")):
        raise InputError(
            "this fit is penalised, and a penalty can keep finite what the data does not; "
            "to ask about the unpenalised model, pass results.model"
        )
    if hasattr(results, "results_constrained"):
        raise InputError(
            "this fit is constrained; to ask about the unconstrained model, pass results.model"
        )


def _family(model: Any) -> Family:
    kind = type(model).__name__
    if not is_of_statsmodels(model) or kind not in _MODELS | _WEIGHTS:
        raise InputError(
            f"cannot diagnose a {kind}; the statsmodels classes known are "
            f"{', '.join(_MODELS | _WEIGHTS)}. {OTHER_MODELS}"
        )
    if kind == "GEE" and type(model.cov_struct).__name__ != "Independence":
        raise InputError("a GEE solves a likelihood's equations only under Independence")
    if kind == "GEE" and model.constraint is not None:
        raise InputError("this GEE is constrained; build it again without the constraint")
    if kind == "OrderedModel":
        require_unbounded(model.distr)
    if kind == "NegativeBinomialP" and not 1 <= model.parameterization <= 2:
        raise InputError(
            f"a NegativeBinomialP separates as Poisson does only for p from 1 to 2, and this has "
            f"p = {model.parameterization}"
        )
    return _MODELS.get(kind) or read_family(model.family)


def _strata(model: Any, in_use: Observations) -> Grouping | None:
    name = {"PHReg": "strata", "ConditionalLogit": "groups"}.get(type(model).__name__)
    if name is None or getattr(model, name) is None:
        return None
    return Grouping.of(name, in_use.pick(in_use.table(getattr(model, name), name)))


def _encode(spec: Any, new: Any) -> tuple[Floats, Floats]:
    """New rows, by the formula that patsy or formulaic built the model from."""
    frame = columns_of(new, None, Budget()).reset_index(drop=True)
    with formula_errors():
        if hasattr(spec, "get_model_matrix"):
            rows = spec.get_model_matrix(frame, output="pandas")
        else:
            rows = import_module("patsy").build_design_matrices(
                [spec], frame, return_type="dataframe"
            )[0]
    return rows.reindex(frame.index).to_numpy(np.float64), np.zeros(len(frame))


def _among_given_rows(model: Any, design: Design) -> Design:
    """Count the rows that the model dropped too, which from a formula it does unasked."""
    gone = np.array(getattr(model.data, "missing_row_idx", ()), np.intp)
    if not len(gone):
        return design
    in_use = design.in_use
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
    in_use = replace(in_use, index=index, positions=kept[in_use.positions], dropped=dropped)
    return replace(design, in_use=in_use, own_rows=kept)


def _response(model: Any, family: str) -> tuple[Any, str]:
    """The response in the caller's own terms, and its name."""
    names = model.endog_names
    names = [str(name) for name in (names if isinstance(names, list) else [names])]
    if family == "cox":
        times = {"time": model.endog, "status": np.asarray(model.status) == 1}
        if model.entry is None:
            return times, "status"
        # In statsmodels a row is at risk already at its entry.
        return {"entry": np.nextafter(model.entry.astype(np.float64), -np.inf)} | times, "status"
    if family == "ordinal":
        return _classes(model.endog, list(model.labels), ordered=True), names[0]
    if family == "multinomial":
        if ((model.wendog != 0).sum(axis=1) != 1).any() or (model.wendog < 0).any():
            raise InputError(
                "this MNLogit is fitted to shares or counts; give a row for each class with a "
                'share, and diagnose(X, labels, family="multinomial", weights=shares)'
            )
        labels = [str(label) for label in model._ynames_map.values()]
        name, labels = _levels(labels) or (names[0], labels)
        return _classes(model.endog, labels, ordered=False), name
    if np.shape(given := model.data.endog)[1:] != (2,):
        y, kind = model.endog, type(model).__name__
        if family == "binomial" and ((y < 0) | (y > 1)).any():
            raise InputError(
                f"{names[0]!r} has values outside [0, 1], which statsmodels would fit as shares; "
                "code it as 0 and 1"
            )
        if kind == "Probit" and (y % 1 > 0).any():
            raise InputError("a Probit has no likelihood for shares; use a GLM")
        return model.endog, names[0]
    # A formula codes text and booleans as two columns, and a GLM takes the first as the success.
    if (coded := _levels(names)) and (given.sum(axis=1) == 1).all():
        return pd.Categorical.from_codes(given[:, 0].astype(np.intp), coded[1][::-1]), coded[0]
    return given, names[0]


def _classes(codes: Any, labels: list[Any], ordered: bool) -> pd.Categorical:
    if empty := [label for code, label in enumerate(labels) if code not in codes]:
        raise InputError(
            f"the model has coefficients for a class with no rows ({listing(empty)}), and those "
            "have no finite estimate; remove the unused categories and build it again"
        )
    return pd.Categorical.from_codes(codes, pd.Index(labels), ordered)


def _levels(columns: list[str]) -> tuple[str, list[str]] | None:
    """The variable and its levels, if these columns are named like y[no] and y[yes]."""
    name = columns[0].partition("[")[0]
    if not all(text.startswith(f"{name}[") and text.endswith("]") for text in columns):
        return None
    return name, [text[len(name) + 1 : -1] for text in columns]


def spec_terms(spec: Any, rows: pd.DataFrame, design: Design) -> list[Term]:
    """The terms of a model that patsy or formulaic built. `rows` has the data's rows in use."""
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
