"""The limiting fit, against statsmodels, closed forms and a published interval."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse, stats

import separability as sep

sm = pytest.importorskip("statsmodels.api")


@pytest.fixture(scope="module")
def clinic():
    """Nobody on the island has a visit, or is cured."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": rng.uniform(20, 80, 120).round(1),
            "year": rng.integers(2015, 2021, 120),
            "site": rng.choice(["city", "coast", "island"], 120, p=[0.5, 0.4, 0.1]),
            "time": rng.uniform(0.5, 3, 120),
            "w": rng.integers(0, 4, 120),
        }
    )
    visits = rng.poisson(frame.time * frame.age / 50) * (frame.site != "island")
    return frame.assign(visits=visits, cured=(visits > 1) * 1, missed=rng.integers(1, 4, 120))


def assert_matches(table, results):
    interval = results.conf_int()
    expected = np.c_[results.params, results.bse, interval, results.pvalues]
    np.testing.assert_allclose(table.loc[results.params.index], expected, rtol=2e-5, atol=1e-9)


@pytest.mark.parametrize("separated", [False, True])
@pytest.mark.parametrize("left", ["cured", "visits", "visits + missed"])
def test_finite_coefficients_are_those_of_the_remaining_rows(clinic, left, separated):
    rest = clinic[(clinic.site != "island") & (clinic.w > 0)]
    family = sm.families.Poisson() if left == "visits" else sm.families.Binomial()
    formula = f"{left} ~ age + year + site"
    peer = sm.GLM.from_formula(
        formula, rest, family=family, freq_weights=rest.w, offset=np.log(rest.time)
    )
    data = clinic if separated else rest
    found = sep.diagnose(formula + " + offset(log(time))", data, family=family, weights="w")
    fit, results = found.fit(), peer.fit(tol=1e-13)
    assert found.separated == separated
    assert_matches(fit.table, results)
    assert fit.log_likelihood == pytest.approx(results.llf)
    np.testing.assert_allclose(fit.predict(rest), results.fittedvalues, rtol=1e-6)
    assert_matches(sep.diagnose(peer).fit().table, results)


def test_splines_keep_the_knots_of_all_the_rows(clinic):
    fit = sep.diagnose("cured ~ bs(age, df=4) + ns(time, 3) + site", clinic).fit()
    np.testing.assert_allclose(fit.predict(clinic[:7]), fit.predict()[:7], atol=1e-9)
    whole = sm.Logit.from_formula("cured ~ bs(age, df=4) + site", clinic)
    found = sep.diagnose(whole)
    X = pd.DataFrame(whole.exog, columns=whole.exog_names).drop(columns="site[T.island]")
    assert_matches(
        found.fit().table, sm.Logit(whole.endog[~found.mask], X[~found.mask]).fit(disp=0)
    )
    np.testing.assert_allclose(
        found.fit().predict(clinic[:7]), found.fit().predict()[:7], atol=1e-9
    )


def test_a_profile_interval_in_closed_form():
    """With 12 events in 4 rows and none in 2, the profile deviance is 24 log(1 + exp(b) / 2)."""
    fit = sep.diagnose([0, 0, 0, 0, 1, 1], [1, 2, 4, 5, 0, 0], family="poisson").fit(level=0.9)
    high = np.log(2 * np.expm1(stats.chi2.ppf(0.9, 1) / 24))
    expected = [-np.inf, np.nan, -np.inf, high, stats.chi2.sf(24 * np.log(1.5), 1)]
    np.testing.assert_allclose(fit.table.loc["x0"], expected, rtol=1e-7)


def test_a_profile_under_complete_separation():
    x, y = np.array([1.0, 2, 3, 5, 6, 8]), np.repeat([0, 1], 3)
    fit = sep.diagnose(x, y).fit()
    slope = fit.table.low["x0"]
    best = optimize.minimize_scalar(lambda a: np.logaddexp(0, (1 - 2 * y) * (a + slope * x)).sum())
    assert 2 * best.fun == pytest.approx(stats.chi2.ppf(0.95, 1))
    assert (fit.log_likelihood, fit.table.estimate.tolist()) == (0, [-np.inf, np.inf])
    np.testing.assert_array_equal(
        fit.predict([0, 3, 4, 5, 9, np.nan]), [0, 0, np.nan, 1, 1, np.nan]
    )


def test_the_published_interval(shared_data):
    frame = pd.read_csv(shared_data / "real/endometrial.csv")
    row = sep.diagnose("HG ~ NV + PI + EH", frame).fit().table.loc["NV"]
    assert (row.estimate, round(row.low, 3), row.high) == (np.inf, 1.284, np.inf)


def test_a_sign_that_is_not_fixed_and_an_aliased_column():
    X = np.array([[0, 2, 4], [3, 5, 10], [2, 0, 0], [5, 3, 6]])
    fit = sep.diagnose(X, [0, 0, 1, 1]).fit()
    np.testing.assert_array_equal(fit.table.loc["Intercept"], [np.nan, np.nan, -np.inf, np.inf, 1])
    assert fit.table.loc["x2"].isna().all()
    assert re.search(r"Intercept +±inf", str(fit)) and re.search(r"x2 +aliased", str(fit))
    new = [[1, 3, 6], [3, 1, 2], [3, 1, 5], [2, 2, 4]]
    np.testing.assert_array_equal(fit.predict(new), [0, 1, np.nan, np.nan])


def test_a_separated_reference_still_predicts_the_other_levels():
    frame = {"g": [*"aabbbcccc"], "y": [0, 0, 0, 1, 1, 0, 0, 0, 1]}
    fit = sep.diagnose("y ~ g", frame).fit()
    assert fit.table.estimate.tolist() == [-np.inf, np.inf, np.inf]
    limits = fit.predict({"g": ["a", "b", "c", "new", None]})
    np.testing.assert_allclose(limits, [0, 2 / 3, 1 / 4, np.nan, np.nan])


def test_an_offset_from_outside_the_formula_is_asked_for(clinic):
    found = sep.diagnose(
        clinic[["age"]], clinic.visits, family="poisson", offset=np.log(clinic.time)
    )
    fit = found.fit()
    np.testing.assert_allclose(fit.predict(clinic, offset=np.log(clinic.time)), fit.predict())
    with pytest.raises(sep.InputError, match="offset"):
        fit.predict(clinic)
    with pytest.raises(sep.InputError, match="lacks the columns age"):
        fit.predict(clinic[["year"]], offset=0)


def test_a_sparse_model():
    level = np.arange(440) % 110
    counts = np.where(level == 7, 0, 1 + np.arange(440) % 3)
    X = sparse.eye_array(110, format="csr")[level]
    fit = sep.diagnose(X, counts, family="poisson", intercept=False).fit()
    np.testing.assert_allclose(np.exp(fit.table.estimate), np.bincount(level, counts) / 4)


def test_a_fit_is_stored():
    fit = sep.diagnose([0, 0, 1, 1], [0, 1, 1, 1]).fit()
    again = sep.load(fit.to_json())
    assert str(again) == str(fit) and again.table.equals(fit.table)
    with pytest.raises(sep.InputError, match="stored fit"):
        again.predict([0])


@pytest.mark.parametrize(
    ("formula", "family", "message"),
    [
        ("cured ~ age", "probit", "a probit model"),
        ("visits ~ age", "negativebinomial", "a negative binomial model"),
        ("visits ~ age", "ordinal", "an ordinal model"),
        ("Surv(time, cured) ~ age", "cox", "a cox model"),
        ("cured ~ age | site", "logit", "a binomial model with fixed effects"),
        ("cured ~ age + strata(site)", "logit", "a binomial model with strata"),
    ],
)
def test_other_models_are_refused(clinic, formula, family, message):
    with pytest.raises(sep.InputError, match=message):
        sep.diagnose(formula, clinic, family=family).fit()
