"""Read the fits of lifelines and pyfixest, without importing either.

Neither keeps the data as it was given, so the caller gives it again.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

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


class _CoxRoles(NamedTuple):
    """The columns that a lifelines fitter read beside its predictors."""

    times: list[str]  # the entry or start, if there is one, and the stop
    event: str | None
    weights: str | None
    strata: list[str]

    @classmethod
    def of(cls, state: dict[str, Any]) -> "_CoxRoles":
        def named(*keys: str) -> list[str]:
            return [str(state[key]) for key in keys if state.get(key) is not None]

        times = named("entry_col", "start_col", "duration_col", "stop_col")
        event, weights = (next(iter(named(key)), None) for key in ("event_col", "weights_col"))
        strata = [] if state["strata"] is None else np.atleast_1d(state["strata"]).tolist()
        return cls(times, event, weights, list(map(str, strata)))

    def formula(self, terms: str) -> str:
        response = ", ".join(map(_quoted, filter(None, [*self.times, self.event])))
        response += f", {self.times[-1]} < Inf" * (self.event is None and len(self.times) == 2)
        strata = f" + strata({', '.join(map(_quoted, self.strata))})" * bool(self.strata)
        return f"Surv({response}) ~ {terms}{strata}"


def from_lifelines(fitter: Any, data: Any, budget: Budget) -> tuple[Design, FitSettings]:
    state = _fitted_state(fitter)
    roles, regressors = _CoxRoles.of(state), state["regressors"]
    spec = regressors.mappings["beta_"]  # formulaic's, or a list of columns
    if data is None:
        terms = state["formula"] or " + ".join(map(_quoted, spec))
        raise _needs_data(roles.formula(terms), "cox", weights=roles.weights)
    needed = [*roles.times, *roles.strata, *filter(None, [roles.event, roles.weights])]
    frame = columns_of(data, list(dict.fromkeys(needed)), budget)
    with formula_errors():
        X = regressors.transform_df(data)["beta_"]
    has_the_rows = len(X) == len(frame) == state.get("_n_examples", len(X))
    if not (has_the_rows and np.allclose(X.mean(), state["_norm_mean"])):
        raise InputError(Argument("data"), " is not the data that this model was fitted to")

    y = frame[roles.times].copy()
    y[roles.event or "event"] = True if roles.event is None else frame[roles.event] != 0
    in_use = Observations.every(frame.index, False, timed=True)
    in_use = in_use.weighted(None if roles.weights is None else frame[roles.weights])
    if len(roles.times) == 2:  # lifelines accepts an interval of no length, which is never at risk
        in_use = in_use.keeping(in_use.pick(y.iloc[:, 0] != y.iloc[:, 1]).to_numpy())
    design = from_matrix(X.to_numpy(), list(map(str, X.columns)), y, in_use, budget)
    if not isinstance(spec, list):
        design = replace(design, terms=spec_terms(spec, design.in_use.pick(data), design))
    if roles.strata:
        strata = Grouping.of("^".join(roles.strata), design.in_use.pick(frame[roles.strata]))
        design = replace(design, strata=strata)
    is_robust = state["robust"] or state.get("cluster_col") is not None
    return design, FitSettings(FOREIGN) if is_robust else FitSettings()


def _fitted_state(fitter: Any) -> dict[str, Any]:
    """The attributes of a plain Cox model. A CoxPHFitter keeps them in an inner fitter."""
    _known_class(fitter, "lifelines", _LIFELINES)
    if np.any(np.asarray(fitter.penalizer) != 0):
        raise InputError(
            "this fitter has a penalizer, which can keep finite what the data does not; "
            "to ask about the unpenalised model, diagnose its formula"
        )
    if (baseline := vars(fitter).get("baseline_estimation_method", "breslow")) != "breslow":
        raise InputError(f"a {baseline} baseline has a full likelihood, not a Cox model's")
    state = vars(vars(fitter).get("_model", fitter))
    if "_norm_mean" not in state:
        raise InputError(
            "this fitter keeps no model, as it was never fitted or its fit failed; write "
            'diagnose("Surv(time, event) ~ x", data=frame), or Surv(start, stop, event)'
        )
    return dict(state)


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
