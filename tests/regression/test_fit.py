"""The limiting fit, against statsmodels, closed forms and a published interval."""

import json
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


ERRORS = [
    {"cov_type": "HC1"},
    {"cov_type": "cluster", "cov_kwds": {"groups": "year"}},
    {"cov_type": "cluster", "cov_kwds": {"groups": "year", "use_correction": False}, "use_t": True},
    {"cov_type": "cluster", "cov_kwds": {"groups": ["year", "missed"]}},
    {"cov_type": "HAC", "cov_kwds": {"maxlags": 2}},
    {"scale": "X2"},
]


def on_rows(options, frame):
    keywords = dict(options.get("cov_kwds", {}))
    if "groups" in keywords:
        keywords["groups"] = frame[keywords["groups"]].to_numpy()
    return options | {"cov_kwds": keywords}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("options", ERRORS, ids=str)
def test_errors_are_those_of_statsmodels_on_the_remaining_rows(clinic, options):
    def peer(frame):
        poisson = sm.families.Poisson()
        model = sm.GLM.from_formula(
            "visits ~ age + site", frame, family=poisson, exposure=frame.time
        )
        return model.fit(tol=1e-13, **on_rows(options, frame))

    expected = peer(clinic[clinic.site != "island"])
    found = sep.diagnose("visits ~ age + site", clinic, family="poisson", exposure="time")
    shuffled = {"groups": clinic.year.astype(str)[::-1]}
    fits = [
        found.fit(**options),
        found.fit(**on_rows(options, clinic)),
        sep.diagnose(peer(clinic)).fit(),
    ]
    if options == ERRORS[1]:
        fits.append(found.fit(cov_type="cluster", cov_kwds=shuffled))
    for fit in fits:
        assert_matches(fit.table, expected)
        # A likelihood ratio would take the rows as independent.
        assert np.isnan(fit.table.p["site[T.island]"]) == ("scale" not in options)


@pytest.mark.filterwarnings("ignore")
def test_a_model_s_own_fit_is_repeated_under_overlap(clinic):
    links, X = sm.families.links, sm.add_constant(clinic[["age", "missed"]])
    rare, groups, w = clinic.cured * (clinic.index % 3 == 0), clinic.year.to_numpy(), clinic.w + 1
    for results in (
        sm.Probit(clinic.cured, X).fit(disp=0),
        sm.Logit(clinic.cured, X).fit(disp=0, cov_type="cluster", cov_kwds={"groups": groups}),
        sm.Poisson(clinic.visits, X).fit(disp=0, cov_type="HC3"),
        sm.GLM(clinic.cured, X, sm.families.Binomial(links.CLogLog())).fit(tol=1e-13),
        sm.GLM(rare, X, sm.families.Binomial(links.Log())).fit(tol=1e-14),
        sm.GLM(clinic.visits, X, sm.families.NegativeBinomial(alpha=0.4)).fit(tol=1e-13),
        sm.GLM(clinic.visits, X, sm.families.Poisson(), var_weights=w).fit(cov_type="HC0"),
        sm.GLM(clinic.visits, X, sm.families.Poisson(), freq_weights=w).fit(cov_type="HC0"),
        sm.GEE(clinic.cured, X, groups, family=sm.families.Binomial()).fit(),
        sm.GEE(clinic.visits, X, groups, family=sm.families.Poisson()).fit(cov_type="bias_reduced"),
    ):
        assert_matches(sep.diagnose(results).fit().table, results)


def test_a_fit_takes_other_weights_and_offsets(clinic):
    clinic = clinic.assign(v=clinic.w + 1)
    formula, found = (
        "visits ~ age + site",
        sep.diagnose("visits ~ age + site", clinic, family="poisson"),
    )
    given = sep.diagnose(formula, clinic, family="poisson", weights="v", offset=np.log(clinic.time))
    np.testing.assert_allclose(found.fit(weights="v", exposure="time").table, given.fit().table)
    for message, options in {
        "change which rows count": {"weights": "w"},
        "cov_type='sandwich'": {"cov_type": "sandwich"},
        "it needs 'groups'": {"cov_type": "cluster"},
        "needs a cov_type": {"cov_kwds": {"groups": "year"}},
        "takes no 'group'": {"cov_type": "cluster", "cov_kwds": {"group": "year"}},
        "120 rows but groups has 3": {"cov_type": "cluster", "cov_kwds": {"groups": [1, 2, 3]}},
        r"poisson model. Use fit\(\) for the limiting fit, or .*brglm2": {"method": "firth"},
    }.items():
        with pytest.raises(sep.InputError, match=message):
            found.fit(**options)


def test_ratios_are_named_by_the_link(clinic):
    groups = {
        "x": [0] * 4 + [1] * 4 + [0] * 2,
        "z": [0] * 8 + [1] * 2,
        "y": [1, 0, 0, 0, 1, 1, 0, 0, 0, 0],
    }
    for family, (name, ratio) in {
        "logit": ("odds_ratio", 3),
        "log-binomial": ("risk_ratio", 2),
        "poisson": ("rate_ratio", 2),
    }.items():
        ratios = sep.load(sep.diagnose("y ~ x + z", groups, family=family).fit().to_json()).ratios
        assert ratios[name].tolist()[1:] == pytest.approx([ratio, 0])
        assert ratios.low["z"] == 0 < ratios.high["z"] < np.inf
    with pytest.raises(sep.InputError, match="no ratios"):
        _ = sep.diagnose("y ~ x", groups, family="probit").fit().ratios
    with pytest.raises(sep.UndecidedError, match="a probability is 1"):
        sep.diagnose([0, 0, 1, 1], [0, 1, 1, 1], family="log-binomial").fit()


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    names = ["=1+1", "@x", "-y", "\t=2", "1/2", "âge, old"]
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 6)), columns=names)
    fit = sep.diagnose(X, np.arange(60) % 2).fit()
    fit.to_csv(tmp_path / "odds.csv", ratios=True)
    saved = pd.read_csv(tmp_path / "odds.csv", index_col="term")
    assert list(saved.index) == ["Intercept", "'=1+1", "'@x", "'-y", "'\\t=2", "'1/2", "âge, old"]
    np.testing.assert_allclose(saved, fit.ratios)


@pytest.mark.parametrize("terms", ["bs(x, df=6)", "cr(x, df=5)", "ns(x, df=7)", "poly(x, 4)"])
def test_a_spline_that_is_nearly_separated_is_fitted_or_refused(terms):
    counts = {"x": range(18), "y": [0] * 8 + [1, 0, 2, 0, 0, 1, 3, 2, 5, 9]}
    try:
        fit = sep.diagnose(f"y ~ {terms}", counts, family="poisson").fit()
    except sep.UndecidedError as refusal:
        assert "nearly separated" in str(refusal)
    else:
        assert fit.predict().sum() == pytest.approx(23)


def test_a_released_fit_opens():
    stored = {"format": "separability-fit", "version": 1, "family": "poisson"}
    stored |= {"coefficients": {"x": ["-inf", "nan", "-inf", 0.0, 0.05]}, "log_likelihood": -3.0}
    stored |= {"level": 0.95, "observations": 4, "separated_rows": 2, "seconds": 0.1}
    fit = sep.load(json.dumps(stored))
    assert fit.to_dict() == stored and fit.ratios.loc["x"].tolist() == [0, 0, 1, 0.05]


@pytest.mark.parametrize(
    ("formula", "family", "message"),
    [
        ("visits ~ age", "negativebinomial", "a negative binomial model"),
        ("visits ~ age", "ordinal", "an ordinal model"),
        ("Surv(time, cured) ~ age", "cox", r'a Cox model. Use fit.method="firth"'),
        ("cured ~ age | site", "logit", "a binomial model with fixed effects"),
        ("cured ~ age + strata(site)", "logit", "a binomial model with strata"),
    ],
)
def test_other_models_are_refused(clinic, formula, family, message):
    with pytest.raises(sep.InputError, match=message):
        sep.diagnose(formula, clinic, family=family).fit()
