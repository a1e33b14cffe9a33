"""Firth's fit, against logistf, closed forms and the penalised likelihood itself."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import separability as sep
from tests.regression.test_formulas import DATA

pytest.importorskip("firthmodels")


def test_weights_and_an_offset_as_in_logistf():
    fit = sep.diagnose("y ~ age + site + offset(dose / 4)", DATA, weights="dose").fit(
        method="firth"
    )
    expected = pd.read_csv(Path(__file__).with_name("r_firth.csv"))
    np.testing.assert_allclose(fit.table.drop(columns="se"), expected, atol=1e-4)
    np.testing.assert_allclose(fit.predict(DATA), fit.predict())
    assert str(sep.load(fit.to_json())) == str(fit) and str(fit).startswith("Firth")


PUBLISHED = {
    "sex2": ("case ~ age + oc + vic + vicl + vis + dia", "dia", [3.096, 0.775, 8.030]),
    "endometrial": ("HG ~ NV + PI + EH", "NV", [2.929, 0.610, 7.855]),
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_the_published_intervals(shared_data, name):
    formula, term, expected = PUBLISHED[name]
    fit = sep.diagnose(formula, pd.read_csv(shared_data / f"real/{name}.csv")).fit(method="firth")
    assert fit.table.loc[term, ["estimate", "low", "high"]].round(3).tolist() == expected


@pytest.mark.parametrize(("start", "unit"), [(0, 1), (2020, 1), (0, 1e-7), (1e9, 1e5)])
def test_counts_get_a_half_in_each_cell_in_any_units(start, unit):
    table = {
        "x": [start, start + unit],
        "twice": [2 * start, 2 * (start + unit)],
        "s": [0, 6],
        "f": [9, 2],
    }
    fit = sep.diagnose("cbind(s, f) ~ x + twice", table).fit(method="firth")
    assert fit.table.estimate["x"] * unit == pytest.approx(np.log(6.5 / 2.5 * 9.5 / 0.5), rel=1e-5)
    assert fit.table.loc["twice"].isna().all() and fit.table.loc["x"].notna().all()


def test_a_cox_model():
    ward = pd.DataFrame(
        {"t": [1, 2, 2, 4, 5, 6, 7], "e": [1, 1, 1, 0, 1, 0, 0], "x": [0, 0, 0, 1, 0, 1, 1]}
    )

    def penalised(b):
        total = information = 0
        for t in ward.t[ward.e == 1]:
            risks = np.exp(b * (x := ward.x[ward.t >= t]))
            share = risks @ x / risks.sum()
            total, information = total - np.log(risks.sum()), information + share * (1 - share)
        return total + np.log(information) / 2

    best = optimize.minimize_scalar(lambda b: -penalised(b))
    fit = sep.diagnose("Surv(t, e) ~ x", ward).fit(0.9, method="firth")
    row = fit.table.loc["x"]
    assert (row.estimate, fit.log_likelihood) == pytest.approx((best.x, -best.fun), rel=1e-5)
    drops = [2 * (-best.fun - penalised(end)) for end in (row.low, row.high)]
    assert drops == pytest.approx([stats.chi2.ppf(0.9, 1)] * 2, rel=1e-5) and row.low < row.high
    assert fit.ratios.hazard_ratio["x"] == pytest.approx(np.exp(best.x), rel=1e-5)
    weighted = sep.diagnose("Surv(t, e) ~ x", ward, weights=[2] * 7).fit(method="firth")
    repeated = sep.diagnose("Surv(t, e) ~ x", pd.concat([ward] * 2)).fit(method="firth")
    np.testing.assert_allclose(weighted.table, repeated.table, rtol=1e-6)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ age", {"family": "probit"}, "a probit model. Use fit"),
        ("site ~ age", {"family": "multinomial"}, "brglm2"),
        ("Surv(age, y) ~ dose + strata(site)", {}, "with strata"),
        ("Surv(age - 20, age, y) ~ dose", {}, "late entry.*coxphf"),
        ("Surv(age, y) ~ dose", {"weights": "Sepal.Length"}, "not whole"),
    ],
)
def test_where_it_is_not_available_another_fit_is_named(formula, options, message):
    with pytest.raises(sep.InputError, match=message):
        sep.diagnose(formula, DATA, **options).fit(method="firth")


def test_a_model_s_robust_errors_are_not_dropped():
    sm = pytest.importorskip("statsmodels.api")
    found = sep.diagnose(sm.Logit.from_formula("y ~ age", DATA).fit(disp=0, cov_type="HC0"))
    with pytest.raises(sep.InputError, match='cov_type="nonrobust"'):
        found.fit(method="firth")
    assert found.fit(method="firth", cov_type="nonrobust").method == "firth"
