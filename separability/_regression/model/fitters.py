"""Read the fits of lifelines and pyfixest, without importing either.

Neither keeps the data as it was given, so the caller gives it again.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from separability._budget import Budget
from separability._errors import Argument, InputError
from separability._regression.model.design import Design, Grouping, from_matrix
from separability._regression.model.families import OTHER_MODELS, Family
from separability._regression.model.fitted import spec_terms
from separability._regression.model.formula.expressions import formula_errors
from separability._regression.model.observations import Observations, columns_of
from separability._regression.model.settings import FOREIGN, FitSettings

_LIFELINES = "CoxPHFitter", "CoxTimeVaryingFitter"
_PYFIXEST = {
    "Fepois": Family("poisson"),
    "Felogit": Family("binomial"),
    "Feprobit": Family("binomial", "probit"),
}


class FormulaFit(NamedTuple):
    formula: str
    family: Family
    weights: str | None
    offset: str | None
    settings: FitSettings


def of_pyfixest(fit: Any, data: Any) -> FormulaFit:
    kind = _known_class(fit, "pyfixest", list(_PYFIXEST))
    if getattr(fit, "_sample_split_var", None) is not None:
        raise InputError("this fit is of one part of a split; diagnose its formula on those rows")
    if getattr(fit, "_drop_intercept", False):
        raise InputError("drop_intercept is not read; diagnose the formula with '0 +' instead")
    family, weights = _PYFIXEST[kind], fit._weights_name
    offset = getattr(fit, "_offset_name", None)
    if data is None:
        raise _needs_data(fit._fml, family.title, weights=weights, offset=offset)
    is_plain = fit._vcov_type == "iid" and (weights is None or fit._weights_type == "fweights")
    settings = FitSettings() if is_plain else FitSettings(FOREIGN)
    return FormulaFit(fit._fml, family, weights, offset, settings)


def from_lifelines(fitter: Any, data: Any, budget: Budget) -> tuple[Design, FitSettings]:
    _known_class(fitter, "lifelines", _LIFELINES)
    if np.any(np.asarray(fitter.penalizer) != 0):
        raise InputError(
            "this fitter has a penalizer, which can keep finite what the data does not; "
            "to ask about the unpenalised model, diagnose its formula"
        )
    if (baseline := vars(fitter).get("baseline_estimation_method", "breslow")) != "breslow":
        raise InputError(f"a {baseline} baseline has a full likelihood, not a Cox model's")
    own = vars(vars(fitter).get("_model", fitter))
    if "_norm_mean" not in own:
        raise InputError(
            "this fitter keeps no model, as it was never fitted or its fit failed; write "
            'diagnose("Surv(time, event) ~ x", data=frame), or Surv(start, stop, event)'
        )
    times = [
        own.get("entry_col", own.get("start_col")),
        own.get("duration_col", own.get("stop_col")),
    ]
    times, event, weights = (
        [name for name in times if name is not None],
        own["event_col"],
        own["weights_col"],
    )
    strata = (
        [] if own["strata"] is None else np.atleast_1d(np.array(own["strata"], object)).tolist()
    )
    mapping = own["regressors"].mappings["beta_"]
    if data is None:
        terms = own["formula"] or " + ".join(map(_quoted, mapping))
        terms += f" + strata({', '.join(map(_quoted, strata))})" * bool(strata)
        response = ", ".join(map(_quoted, [*times, event] if event is not None else times))
        raise _needs_data(f"Surv({response}) ~ {terms}", "cox", weights=weights)

    roles = [name for name in [*times, event, weights, *strata] if name is not None]
    frame = columns_of(data, None, budget)
    columns_of(frame, list(map(str, roles)), budget)
    with formula_errors():
        X = own["regressors"].transform_df(data if isinstance(data, pd.DataFrame) else frame)[
            "beta_"
        ]
    is_same = len(X) == len(frame) == own.get("_n_examples", len(X))
    if not (is_same and np.allclose(X.mean(), own["_norm_mean"])):
        raise InputError(Argument("data"), " is not the data that this model was fitted to")
    y = frame[list(map(str, times))].assign(
        **{str(event or "event"): event is None or frame[str(event)] != 0}
    )
    in_use = Observations.every(frame.index, False, timed=True)
    in_use = in_use.weighted(None if weights is None else frame[str(weights)])
    if len(times) == 2:  # lifelines accepts an interval of no length, which is never at risk
        in_use = in_use.keeping(in_use.pick(y.iloc[:, 0] != y.iloc[:, 1]).to_numpy())
    design = from_matrix(X.to_numpy(), list(map(str, X.columns)), y, in_use, budget)
    rows = design.in_use.pick(frame)
    design = replace(
        design,
        terms=design.terms if isinstance(mapping, list) else spec_terms(mapping, rows, design),
        strata=Grouping.of("^".join(map(str, strata)), rows[list(map(str, strata))])
        if strata
        else None,
    )
    is_robust = own["robust"] or own.get("cluster_col") is not None
    return design, FitSettings(FOREIGN) if is_robust else FitSettings()


def _known_class(fit: Any, library: str, known: Any) -> str:
    kind = type(fit)
    if kind.__name__ not in known or not kind.__module__.startswith(f"{library}."):
        raise InputError(
            f"cannot diagnose a {kind.__name__}; the classes of {library} that can separate and "
            f"are known are {', '.join(known)}. {OTHER_MODELS}"
        )
    return kind.__name__


def _needs_data(formula: str, family: str, **columns: str | None) -> InputError:
    more = "".join(f', {argument}="{name}"' for argument, name in columns.items() if name)
    return InputError(
        "this fit does not keep its data; write diagnose(fit, data=frame), or "
        f'diagnose("{formula}", data=frame, family="{family}"{more})'
    )


def _quoted(name: Any) -> str:
    return str(name) if str(name).isidentifier() else f"`{name}`"
