"""What `Diagnosis.fit` is asked for: whether it can be had, and with which errors and weights."""

from collections.abc import Mapping
from dataclasses import replace
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from separability._budget import Budget
from separability._errors import Argument, InputError, require_choice, require_number
from separability._regression.cone.solution import Solution
from separability._regression.fitting.firth import firth_fit
from separability._regression.fitting.limit import limiting_fit
from separability._regression.fitting.table import LimitingFit
from separability._regression.model.design import Design
from separability._regression.model.families import Family
from separability._regression.model.observations import Observations, columns_of
from separability._regression.model.reading import Study
from separability._regression.model.settings import FOREIGN, ROW_KEYWORDS

_GEE_TYPES = "robust", "naive", "bias_reduced"
# statsmodels passes over a keyword that it does not know.
_KEYWORDS = {*ROW_KEYWORDS, "maxlags", "kernel", "weights_func", "use_correction"}
_KEYWORDS |= {"df_correction", "scaling_factor", "scale"}


class Request(NamedTuple):
    """The arguments of `Diagnosis.fit`. None keeps what the model has."""

    level: float
    method: str
    cov_type: str | None
    cov_kwds: Mapping[str, Any] | None
    use_t: bool | None
    scale: str | float | None
    weights: Any
    offset: Any
    exposure: Any

    def applied(self, study: Study) -> Study:
        """The study with these choices. Raises if it cannot be fitted so."""
        require_choice("method", self.method, ("limit", "firth"))
        require_number("level", self.level)
        if self.level >= 1:
            raise InputError(Argument("level"), f" must be below 1, as 0.95 is, not {self.level!r}")
        study = self._with_errors(self._with_rows(study))
        if obstacle := (firth_obstacle if self.method == "firth" else limit_obstacle)(study):
            what = "Firth's fit" if self.method == "firth" else "the limiting fit"
            raise InputError(f"{what} is not available for {obstacle}. Use {remedy(study)}")
        if self.method == "firth" and (study.settings.is_robust or study.settings.scale):
            raise InputError(
                "Firth's fit has no robust, clustered or scaled errors; to take the rows as "
                "independent pass ",
                Argument("cov_type", "nonrobust"),
                ", or use the limiting fit",
            )
        if study.settings.cov_type == FOREIGN:
            raise InputError(
                "this model has robust or clustered errors that cannot be read; choose them with ",
                Argument("cov_type"),
            )
        return study

    def _with_errors(self, study: Study) -> Study:
        settings = study.settings
        if study.family.variance == "quasi":
            settings = replace(settings, scale="X2")
        if self.cov_type is not None and self.cov_type != settings.cov_type:
            if not isinstance(self.cov_type, str):
                raise InputError(Argument("cov_type"), f" must be a name, not {self.cov_type!r}")
            is_gee = settings.is_gee and self.cov_type in _GEE_TYPES
            keywords = settings.cov_kwds if is_gee else {}
            settings = replace(settings, cov_type=self.cov_type, cov_kwds=keywords, is_gee=is_gee)
        if self.method == "firth" and self.cov_type == "nonrobust":
            settings = replace(settings, scale=None)
        if self.cov_kwds is not None:
            if not isinstance(self.cov_kwds, Mapping):
                raise InputError(Argument("cov_kwds"), " must be a dict, such as {'groups': ids}")
            if unknown := [name for name in self.cov_kwds if name not in _KEYWORDS]:
                raise InputError(Argument("cov_kwds"), f" takes no {unknown[0]!r}")
            if settings.cov_type == "nonrobust" and self.cov_kwds:
                raise InputError(Argument("cov_kwds"), " needs a ", Argument("cov_type"))
            given = {
                name: _codes(study.design, value, name) if name in ROW_KEYWORDS else value
                for name, value in self.cov_kwds.items()
            }
            settings = replace(settings, cov_kwds={**settings.cov_kwds, **given})
        given = {"use_t": self.use_t, "scale": self.scale}
        settings = replace(settings, **{k: v for k, v in given.items() if v is not None})
        return study._replace(settings=settings)

    def _with_rows(self, study: Study) -> Study:
        """New weights or a new offset, in place of the model's. They must keep the same rows."""
        design, old = study.design, study.design.in_use
        given = {n: getattr(self, n) for n in ("weights", "offset", "exposure")}
        if all(value is None for value in given.values()):
            return study
        every = Observations.every(old.index, False)
        new = every.at(old.positions)
        for name, value in given.items():
            if value is not None:
                given[name] = _per_row(design, value, name)
        new = (
            new.weighted(given["weights"])
            .with_offset(given["offset"])
            .with_exposure(given["exposure"])
        )
        left_out = np.setdiff1d(every.positions, np.append(old.positions, old.dropped))
        would_return = self.weights is not None and given["weights"].iloc[left_out].any(axis=None)
        if would_return or len(new.positions) < len(old.positions) or np.isinf(new.offset).any():
            raise InputError(
                "these weights or exposures change which rows count, and so perhaps the "
                "diagnosis; give them to diagnose"
            )
        if self.weights is not None:
            old = replace(old, weights=new.weights)
            study = study._replace(settings=replace(study.settings, var_weights=None))
        if self.offset is not None or self.exposure is not None:
            old = replace(old, offset=new.offset)
            design = replace(design, offset_apart=True, offset_within=False)
        return study._replace(design=replace(design, in_use=old))


def fitted(
    study: Study, solution: Solution, request: Request, fates: Mapping[str, str], budget: Budget
) -> LimitingFit:
    started, level, settings = perf_counter(), float(request.level), study.settings
    if request.method == "firth":
        found = firth_fit(study, solution, level, budget)
    else:
        found = limiting_fit(study, solution, fates, level, budget)
    errors = settings.cov_type if settings.is_robust else "scaled" if settings.scale else ""
    return LimitingFit(
        study.family.name,
        {name: found.rows.get(name, np.full(5, np.nan)) for name in fates},
        found.log_likelihood,
        level,
        study.design.X.shape[0],
        len(solution.rows),
        perf_counter() - started,
        request.method,
        study.family.link,
        errors,
        study.model.response.outcome,
        _predictor=found.predictor,
    )


def limit_obstacle(study: Study) -> str:
    """What keeps this model from a limiting fit, if anything does."""
    family = study.family
    if family.name not in ("binomial", "poisson"):
        return _a_model(family)
    if family.variance == "negative binomial" and study.settings.family is None:
        return "a negative binomial model whose dispersion is not given"
    return _structure(study)


def firth_obstacle(study: Study) -> str:
    family, in_use = study.family, study.design.in_use
    if family not in (Family("binomial"), Family("cox")):
        return _a_model(family)
    if family.name == "cox" and study.model.response.starts is not None:
        return "a Cox model with late entry or changing covariates"
    if family.name == "cox" and (in_use.offset.any() or (in_use.weights % 1).any()):
        return "a Cox model with an offset or with weights that are not whole"
    return _structure(study)


def remedy(study: Study) -> str:
    """The fits that this model can have, here or elsewhere."""
    design, family = study.design, study.family
    if design.groups:
        return "a prior on the fixed coefficients (bambi in Python, blme or brms in R)"
    if design.effects:
        return "your own tool, such as pyfixest, on the rows that are not separated"
    if study.model.is_huge:
        return "smaller numbers: subtract a starting point"
    limit, firth = "fit()", 'fit(method="firth")'
    if str(Argument("fit")) != "fit":  # on the command line
        limit, firth = str(Argument("fit")), str(Argument("method", "firth"))
    if not firth_obstacle(study):
        return f"{firth} for Firth's finite estimates"
    elsewhere = f"Firth's fit ({'coxphf' if study.model.compares_rows else 'brglm2'} in R)"
    if family.name == "cox" and design.strata:
        elsewhere = "a penalised fit (lifelines' penalizer)"
    return elsewhere if limit_obstacle(study) else f"{limit} for the limiting fit, or {elsewhere}"


def _a_model(family: Family) -> str:
    title = family.title.replace("cox", "Cox")
    return f"{'an' if title[0] == 'o' else 'a'} {title} model"


def _structure(study: Study) -> str:
    design = study.design
    parts = {
        "fixed effects": design.effects,
        "strata": design.strata,
        "random effects": design.groups,
        "whole numbers past 2⁵³": study.model.is_huge,
    }
    return next((f"{_a_model(study.family)} with {name}" for name in parts if parts[name]), "")


def _per_row(design: Design, value: Any, argument: str) -> pd.DataFrame:
    """An array, or columns by name, with an entry for each of the caller's rows."""
    in_use, names = design.in_use, [value] if isinstance(value, str) else value
    if isinstance(names, list | tuple) and len(names) in (1, 2):
        if design.data is not None and all(isinstance(name, str) for name in names):
            return columns_of(design.data, names, Budget())
        value = np.column_stack(names) if np.ndim(names[0]) else value
    if isinstance(value, str):
        raise InputError(
            Argument(argument), " cannot name a column, as the model has no data frame"
        )
    if hasattr(value, "iloc") and value.index.is_unique and in_use.index.isin(value.index).all():
        value = value.loc[in_use.index]  # pandas pairs rows by their labels
    if design.own_rows is not None and np.shape(value)[:1] == design.own_rows.shape:
        own = Observations.every(pd.Index(design.own_rows), False)
        return own.table(value, argument).set_axis(own.index).reindex(range(len(in_use.index)))
    return in_use.table(value, argument)


def _codes(design: Design, value: Any, argument: str) -> Any:
    """Groups or times on the rows in use, as whole numbers in the same order."""
    table = design.in_use.pick(_per_row(design, value, argument))
    if (gaps := table.isna().any(axis=1).to_numpy()).any():
        raise InputError(f"{design.in_use.place(argument, gaps)}: the value is missing")
    codes = np.column_stack([pd.factorize(column, sort=True)[0] for _, column in table.items()])
    return codes[:, 0] if codes.shape[1] == 1 else codes
