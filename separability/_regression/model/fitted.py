"""Read a statsmodels model, without importing statsmodels."""

import re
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
    read_family,
    require_unbounded,
)
from separability._regression.model.frames import Table
from separability._regression.model.observations import Observations
from separability._regression.model.syntax import formula_errors
from separability._text import printable

# Exact classes, as a subclass may fit another likelihood: GLMGam, OrdinalGEE, a PenalizedMixin.
_MODELS = {
    "Logit": Family("binomial"),
    "Probit": Family("binomial", "probit"),
    "ConditionalLogit": Family("binomial"),
    "MNLogit": Family("multinomial"),
    "OrderedModel": Family("ordinal"),
    "Poisson": Family("poisson"),
    "NegativeBinomial": Family("poisson", "negative binomial"),
    "NegativeBinomialP": Family("poisson", "negative binomial"),
    "PHReg": Family("cox"),
}
# Any model stores any keyword as an attribute, but only these enter its likelihood.
_WEIGHTS = {"GLM": ("freq_weights", "var_weights"), "GEE": ("weights",)}
_WITH_EXPOSURE = ("GLM", "GEE", "Poisson", "NegativeBinomial", "NegativeBinomialP")
_SETTINGS = "duration_col", "event_col", "formula", "strata", "_fml"
_FORMULAS = {
    "lifelines": 'diagnose("Surv({time}, {event}) ~ {terms}", data=frame, family="cox")',
    "pyfixest": 'diagnose("{formula}", data=frame, family="{family}")',
}


def is_model(value: Any) -> bool:
    return bool(_libraries(value) & {"statsmodels", *_FORMULAS})


def from_model(
    given: Any, weights: Any, offset: Any, may_drop: bool, budget: Budget
) -> tuple[Design, Family]:
    """The design and the family of a model, or of the results of fitting one."""
    _require_statsmodels(given)
    model = getattr(given, "model", given)
    family, kind = _family(model), type(model).__name__
    _require_plain_fit(getattr(given, "_results", given))
    if model.endog is None:
        raise InputError("the model's data was removed by remove_data(); build the model again")
    if model.exog is None:
        raise InputError("the model has no predictors")
    X, labels = read_matrix(model.exog, budget), model.data.row_labels
    index = pd.RangeIndex(len(X)) if labels is None else labels
    in_use = Observations.every(index, may_drop, timed=kind == "PHReg")
    for name in _WEIGHTS.get(kind, ()):
        in_use = in_use.weighted(getattr(model, name, None), name)
    for name in ("offset", "exposure") if kind in _WITH_EXPOSURE else ("offset",):
        if (logarithms := getattr(model, name, None)) is not None and kind != "MNLogit":
            in_use = in_use.with_offset(np.broadcast_to(logarithms, len(X)), name)
    y = in_use.table(*_response(model, family.name), budget)
    names = [str(name) for name in model.exog_names[: X.shape[1]]]
    design = from_matrix(X, names, y, in_use.weighted(weights).with_offset(offset), budget)
    design = replace(design, strata=_strata(model, design.in_use))
    design = _among_given_rows(model, design)
    spec = getattr(model.data, "model_spec", None) or getattr(model.data, "design_info", None)
    if spec is not None:
        design = replace(design, terms=_terms(model, spec, design), encode=partial(_encode, spec))
    return design, family


def _libraries(value: Any) -> set[str]:
    return {kind.__module__.partition(".")[0] for kind in type(value).__mro__}


def _require_statsmodels(model: Any) -> None:
    """The fitters of other libraries drop, centre or demean their data before they keep it."""
    for library in _libraries(model) & _FORMULAS.keys():
        own = {name: getattr(model, name, None) for name in _SETTINGS}
        strata = np.atleast_1d(own["strata"] or []).tolist()
        terms = str(own["formula"] or ".") + f" + strata({', '.join(map(str, strata))})" * bool(
            strata
        )
        call = _FORMULAS[library].format(
            time=own["duration_col"] or "time",
            event=own["event_col"] or "event",
            terms=terms,
            formula=own["_fml"] or "y ~ x | a + b",
            family="binomial" if type(model).__name__ in ("Felogit", "Feprobit") else "poisson",
        )
        raise InputError(f"a {library} object cannot be read; write {printable(call)}")


def _require_plain_fit(results: Any) -> None:
    kind = type(results).__name__
    if kind.startswith(("L1", "Regularized")) or getattr(results, "regularized", False):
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
    if not type(model).__module__.startswith("statsmodels.") or kind not in _MODELS | _WEIGHTS:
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
    return _MODELS.get(kind) or read_family(model.family)


def _strata(model: Any, in_use: Observations) -> Grouping | None:
    name = {"PHReg": "strata", "ConditionalLogit": "groups"}.get(type(model).__name__)
    if name is None or getattr(model, name) is None:
        return None
    return Grouping.of(name, [in_use.pick(in_use.table(getattr(model, name), name)).iloc[:, 0]])


def _encode(spec: Any, new: Any) -> tuple[Floats, Floats]:
    """New rows, by the formula that patsy or formulaic built the model from."""
    table = Table(new, Budget())
    frame = table.frame(table.names).reset_index(drop=True)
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
        events = np.asarray(model.status) == 1
        if (
            model.entry is not None
            and events.any()
            and model.entry.max() > model.endog[events].min()
        ):
            raise InputError("a Cox model with late entry cannot be diagnosed")
        return {"time": model.endog, "status": events}, "status"
    if family == "ordinal":
        return pd.Categorical.from_codes(model.endog, list(model.labels), ordered=True), names[0]
    if family == "multinomial":
        if ((model.wendog != 0).sum(axis=1) != 1).any() or (model.wendog < 0).any():
            raise InputError(
                "this MNLogit is fitted to shares or counts; give a row for each class with a "
                'share, and diagnose(X, labels, family="multinomial", weights=shares)'
            )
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


def _terms(model: Any, spec: Any, design: Design) -> list[Term]:
    """The terms of a model that was built from a formula, by patsy or by formulaic."""
    frame = getattr(model.data, "frame", None)
    if not isinstance(frame, pd.DataFrame) or len(frame) != len(design.in_use.index):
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
