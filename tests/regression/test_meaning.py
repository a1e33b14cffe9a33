"""The numbers and the model that are diagnosed are the caller's, and what is said of them holds."""

import re
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import separability as sep
from tests.support.regression_oracle import FAMILIES, answer, integer_model
from tests.support.verified import verified

sm = pytest.importorskip("statsmodels.api")
OrderedModel = pytest.importorskip("statsmodels.miscmodels.ordinal_model").OrderedModel
pa = pytest.importorskip("pyarrow")
pl = pytest.importorskip("polars")

BIG = 2**53
SPLIT = [0, 0, 0, 1, 1, 1]
LINE = sm.add_constant(np.arange(6.0))


@pytest.mark.parametrize(
    "X",
    [
        [[Fraction(np.int64(BIG + k), 1)] for k in range(4)],
        pytest.param(
            1 + np.arange(4, dtype=np.longdouble) * 2.0**-60,
            marks=pytest.mark.skipif(np.finfo(np.longdouble).nmant < 60, reason="no wider type"),
        ),
    ],
)
def test_numbers_that_float64_would_change_are_exact(X):
    assert verified(X, [0, 0, 1, 1], robust=False).kind == "complete"
    assert verified(X, [0, 1, 0, 1], robust=False).kind == "overlap"


@pytest.mark.parametrize(
    "table",
    [
        pa.table,
        pl.DataFrame,
        pl.LazyFrame,
        dict,
        lambda d: pa.table(d).to_pandas(types_mapper=pd.ArrowDtype),
    ],
)
def test_integers_beside_a_null_are_not_rounded(table):
    def diagnosed(start):
        data = table({"x": [start, start + 1] * 2 + [None], "y": [0, 1, 0, 1, 0]})
        return sep.diagnose("y ~ x", data=data, missing="drop")

    assert diagnosed(BIG - 1).kind == "complete"
    assert diagnosed(BIG).kind == "complete"


@pytest.mark.parametrize("family", FAMILIES)
def test_whole_numbers_of_any_size_are_exact(family):
    """Adding to a column changes only the intercepts."""
    for seed, start in enumerate([BIG, -(2**62) - 7, 17 * 10**17, 3**70, 10**30 - 1]):
        X, y = integer_model(seed, family, most_columns=3)
        moved = X.astype(object) + np.array([start, 0, -start][: X.shape[1]], object)
        given = pd.DataFrame(moved).infer_objects() if seed % 2 else moved
        found, plain = (verified(rows, y, family=family) for rows in (given, X))
        assert found.exact and (found.kind, list(found.rows)) == (plain.kind, list(plain.rows))
        fates = [
            [f for name, f in d.coefficients.items() if not re.search("Intercept|/", name)]
            for d in (found, plain)
        ]
        assert fates[0] == fates[1] and bool(found.cause) == found.separated, seed


def test_huge_numbers_in_other_models():
    frame = pd.DataFrame({"x": 17 * 10**17 + np.arange(4), "y": [0, 0, 1, 1], "g": [0, 1, 0, 1]})
    for formula in ("y ~ x", "y ~ x | g", "y ~ x + strata(g)", "y ~ I(x - 1.7e18)"):
        assert sep.diagnose(formula, frame).kind == "complete"
    assert sep.diagnose("y ~ x", frame).coefficients == {"Intercept": "-inf", "x": "+inf"}
    wide = frame.assign(x=[-(2**62), 2**62, 2**62 + 1, 2**62 + 2], t=[4, 3, 2, 1])
    assert sep.diagnose("Surv(t) ~ x", wide).kind == "complete"
    assert sep.diagnose("y ~ x", wide.assign(y=[0, 0, 1, 0])).hinges_on().tolist() == [2, 3]
    assert verified("y ~ x | g", wide).kind == "complete"
    for formula, data in {"y ~ x:g": frame, "y ~ I(x / 2)": frame}.items():
        with pytest.raises(sep.InputError, match="float64"):
            sep.diagnose(formula, data)
    with pytest.raises(sep.InputError, match="subtract a starting point"):
        sep.diagnose("y ~ x", frame).fit()


def test_a_column_that_is_not_used_may_hold_anything():
    table = pl.DataFrame({"x": [1, 2], "y": [0, 1], "tags": [["a"], []]})
    assert sep.diagnose("y ~ x", table).kind == "complete"


@pytest.mark.parametrize("term", ["g", "C(g)", "g:x", "factor(g)"])
def test_a_level_may_start_with_underscores(term):
    frame = {"y": [0, 1, 0, 0, 0, 1], "g": np.repeat(["A", "__other__", "B"], 2), "x": 1}
    found = sep.diagnose(f"y ~ {term}", data=frame)
    assert found.rows.tolist() == [2, 3] and "__other__" in str(found.coefficients)


def test_an_arrow_categorical_is_a_factor_in_its_own_order(tmp_path):
    ranks = pd.Categorical([*"llmmhh"], [*"lmh"], ordered=True)
    frame = pd.DataFrame({"y": [0, 1, 0, 0, 0, 1], "g": pd.Categorical([*"112233"]), "r": ranks})
    frame.assign(x=range(6)).to_parquet(tmp_path / "g.parquet")
    loaded = pd.read_parquet(tmp_path / "g.parquet", dtype_backend="pyarrow")
    assert sep.diagnose("y ~ g", data=loaded).rows.tolist() == [2, 3]
    for found in (
        sep.diagnose("r ~ x", loaded, family="ordinal"),
        sep.diagnose(loaded[["x"]], loaded.r, family="ordinal"),
    ):
        assert found.coefficients == dict.fromkeys(["l/m", "m/h", "x"], "+inf")


@pytest.mark.parametrize(
    "square", ["I(x^2)", "{x^2}", "I(x^2 + 1)", "I((x - 1)^(4/2))", "I(`x^`^2)"]
)
def test_a_caret_is_never_bitwise(square):
    frame = pd.DataFrame({"x": range(4, 26), "x^": range(4, 26)})
    frame["y"] = frame.x.between(11, 19)
    assert sep.diagnose(f"y ~ x + {square}", data=frame).kind == "complete"


def test_names_from_r():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.uniform(1, 9, 60), "g": rng.integers(1, 4, 60), "offset": 2})
    frame = frame.assign(s=rng.integers(0, 3, 60) * (frame.g != 2), f=1)
    pairs = {
        "cbind(s, f) ~ factor(g) + sqrt(x) + offset(log(offset))": "s + f ~ C(g) + np.sqrt(x)",
        "cbind(s, s + f - s) ~ (as.factor(g) + x)^2": "s + f ~ C(g) * x",
        "I(s > 0) ~ relevel(factor(g), ref='3')": "I(s > 0) ~ C(g, Treatment(3))",
        "I((s > 0) | (f > 1)) ~ ifelse(g == 2, TRUE, FALSE)": "I(s > 0) ~ I(g == 2)",
    }
    for ours, plain in pairs.items():
        found, expected = (sep.diagnose(formula, frame) for formula in (ours, plain))
        assert found.rows.tolist() == expected.rows.tolist() != []
        assert list(found.coefficients.values()) == list(expected.coefficients.values())


def test_ns_spans_the_natural_splines_with_knots_at_the_quantiles():
    from scipy.interpolate import CubicSpline

    x = np.r_[np.linspace(0, 1, 21) ** 2, [0.25] * 5]
    log_mean = CubicSpline(np.quantile(x, [0, 1 / 3, 2 / 3, 1]), [0, 2, 1, 3], bc_type="natural")(x)
    fit = sep.diagnose("y ~ ns(x, df=3)", {"x": x, "y": np.exp(log_mean)}, family="poisson").fit()
    assert len(fit.table) == 4
    np.testing.assert_allclose(np.log(fit.predict()), log_mean, atol=1e-8)


@pytest.mark.parametrize(
    ("given", "family"),
    [
        ("logit", "binomial"),
        ("Probit", "binomial"),
        ("negative_binomial", "poisson"),
        ("quasipoisson", "poisson"),
        (sm.families.Poisson, "poisson"),
        (sm.families.NegativeBinomial(alpha=2), "poisson"),
        (sm.families.Binomial(sm.families.links.CLogLog()), "binomial"),
    ],
)
def test_other_names_of_families(given, family):
    assert sep.diagnose(range(6), SPLIT, family=given).family == family


@pytest.mark.parametrize(
    "family", ["tweedie", sm.families.Tweedie(), sm.families.Binomial(sm.families.links.LogC())]
)
def test_a_refusal_points_to_the_table_of_families(family):
    with pytest.raises(sep.InputError, match="Which family answers"):
        sep.diagnose(range(6), SPLIT, family=family)


def without_data():
    results = sm.GLM([0, 1] * 3, LINE, sm.families.Binomial()).fit()
    results.remove_data()
    return results


def penalised_class():
    from statsmodels.base._penalized import PenalizedMixin

    return type("PenalizedLogit", (PenalizedMixin, sm.Logit), {})(SPLIT, LINE)


SHARES = np.array([[6, 3, 1], [5, 3, 2], [3, 5, 2], [2, 5, 3], [1, 4, 5], [1, 2, 7]]) / 10
NO_B = pd.Categorical([*"accaca"], [*"abc"], ordered=True)
GROUPS = np.arange(6) // 2
REFUSED = {
    "shares": lambda: sm.MNLogit(SHARES, LINE),
    "penalised": lambda: sm.Logit(SPLIT, LINE).fit_regularized(alpha=0.5, disp=0),
    "is penalised": lambda: sm.GLM(SPLIT, LINE, sm.families.Poisson()).fit_regularized(alpha=0.1),
    "fit is penalised": lambda: sm.GLM(SPLIT, LINE, sm.families.Poisson()).fit_regularized(
        alpha=0.1, refit=True
    ),
    "a penalty can": lambda: sm.GEE(
        [0, 1] * 3, LINE, GROUPS, family=sm.families.Binomial()
    ).fit_regularized(0.1),
    "PenalizedLogit": penalised_class,
    "constrained": lambda: sm.GLM(SPLIT, LINE, sm.families.Binomial()).fit_constrained("x1 = 0"),
    "remove_data": without_data,
    "OrdinalGEE": lambda: sm.OrdinalGEE(GROUPS, LINE[:, 1:], np.arange(6) % 2),
    "Independence": lambda: sm.GEE(
        SPLIT, LINE, GROUPS, family=sm.families.Binomial(), cov_struct=sm.cov_struct.Exchangeable()
    ),
    "no rows \\(b\\)": lambda: sm.MNLogit(pd.Series(NO_B), LINE),
    "class with no rows": lambda: OrderedModel(pd.Series(NO_B), LINE[:, 1:]),
    "p = 2.5": lambda: sm.NegativeBinomialP(SPLIT, LINE, p=2.5),
    "outside": lambda: sm.GLM(np.array(SPLIT) * 2 - 1, LINE, sm.families.Binomial()),
    "exposure is 0": lambda: sm.Poisson(SPLIT, LINE, exposure=[1, 1, 1, 1, 0, 1]),
    "Flat link": lambda: sm.GLM(
        SPLIT, LINE, sm.families.Binomial(type("Flat", (sm.families.links.Logit,), {})())
    ),
    "ZeroInflatedPoisson": lambda: sm.ZeroInflatedPoisson(np.array(SPLIT), LINE),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("reason", REFUSED)
def test_a_model_with_another_likelihood_is_refused(reason):
    with pytest.raises(sep.InputError, match=reason):
        sep.diagnose(REFUSED[reason]())


@pytest.mark.filterwarnings("ignore")
def test_only_the_weights_that_a_model_uses_count():
    y, weights, binomial = [1, 0, 0, 1, 1, 1], np.array([0, 1, 1, 1, 1, 1]), sm.families.Binomial()
    for name in ("freq_weights", "var_weights", "weights", "exposure"):
        assert sep.diagnose(sm.Logit(y, LINE, **{name: weights})).kind == "overlap"
    assert sep.diagnose(sm.GLM(y, LINE, binomial, weights=weights)).kind == "overlap"
    assert sep.diagnose(sm.GLM(y, LINE, binomial, var_weights=weights)).kind == "complete"
    assert (
        sep.diagnose(sm.GEE(y, LINE, GROUPS, family=binomial, weights=weights)).kind == "complete"
    )


def test_ties_blurred_in_float32_and_then_cast_are_restored():
    restored = 0
    for seed in range(10):
        X, y = integer_model(seed, "binomial")
        cast = ((X - X.mean(axis=0)) / (X.std(axis=0) + 0.1)).astype(np.float32).astype(np.float64)
        found = sep.diagnose(cast, y)
        assert (found.kind, found.rows.tolist()) == answer(X, y, "binomial", signs=False)[:2]
        assert ("up to rounding" in str(found)) == (not found.exact)
        restored += not found.exact
    assert restored >= 2


def test_an_event_with_no_exposure_is_refused():
    data = {"y": [0, 2, 0, 1], "x": [1, 1, 0, 0], "years": [0, 1, 1, 1], "late": [1, 0, 1, 1]}
    assert sep.diagnose("y ~ x", data, family="poisson", exposure="years").observations == 3
    for formula, exposure in {"y ~ x": "late", "y ~ x + offset(log(late))": None}.items():
        with pytest.raises(sep.InputError, match="'y', row 1: the exposure is 0"):
            sep.diagnose(formula, data, family="poisson", exposure=exposure)


def test_a_log_link_separates_as_counts_of_the_successes_do():
    log = sm.families.Binomial(sm.families.links.Log())
    for seed in range(12):
        X, y = integer_model(seed, "binomial", most_columns=3)
        found = sep.diagnose(X, y, family=log if seed % 2 else "log-binomial")
        assert (found.kind, found.rows.tolist()) == answer(X, y, "poisson", signs=False)[:2]
        assert sep.load(found.to_json()).verify(X, y) and "log-binomial" in str(found)


NUMBERED = pd.DataFrame({"Id": range(1, 9), "x": [1, 2, 3, 4] * 2, "y": [0] * 4 + [1] * 4})


@pytest.mark.parametrize(
    "model",
    [
        (NUMBERED[["Id", "x"]], NUMBERED.y),
        (NUMBERED[["Id"]].assign(g=[*"ab"] * 4), NUMBERED.y),
        (pa.table(NUMBERED[["Id", "x"]]), NUMBERED.y),
        ("y ~ .", NUMBERED),
    ],
    ids=["numbers", "with a factor", "arrow", "a dot"],
)
def test_an_identifier_that_alone_separates_is_refused(model):
    with pytest.raises(sep.InputError, match=r"'Id' seems only to name.*keep_ids=True"):
        sep.diagnose(*model)
    assert (found := sep.diagnose(*model, keep_ids=True)).kind == "complete" and found.verify(
        *model
    )


def test_identifiers_of_other_models_and_a_total_are_refused():
    with pytest.raises(sep.InputError, match="'Id' seems"):
        sep.diagnose("Surv(t) ~ .", NUMBERED.drop(columns="y").assign(t=NUMBERED.Id * 3))
    with pytest.raises(sep.InputError, match="'name' seems"):
        sep.diagnose(pd.DataFrame({"name": [*"abcdefgh"]}), NUMBERED.y * 2, family="poisson")
    counts = pd.DataFrame({"x": [1, 2, 3, 4, 5, 15], "n": [2, 0, 1, 4, 4, 11]})
    for model in (("n ~ x", counts), (counts[["x"]], counts.n)):
        with pytest.raises(sep.InputError, match="total of the others"):
            sep.diagnose(*model, family="poisson")


@pytest.mark.filterwarnings("error")
def test_an_identifier_that_was_asked_for_or_does_no_harm_draws_no_warning():
    assert sep.diagnose("y ~ Id + x", NUMBERED).separated
    mixed = NUMBERED.assign(y=[0, 1, 0, 1, 1, 0, 1, 1], x=[0] * 7 + [1])
    assert sep.diagnose("y ~ .", mixed).terms == ("x",)
