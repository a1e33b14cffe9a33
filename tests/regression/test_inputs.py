"""Every way to give `diagnose` a model, what it refuses, and what it says."""

import json
import re
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import separability as sep
from separability._regression.model import inequalities
from separability._regression.report import terms


@pytest.fixture
def trial():
    """Nobody at the reference site, east, is cured."""
    return pd.DataFrame(
        {
            "dose": [1.5, 2, 3, 1, 2, 3, 4, 1, 2, 3, 4],
            "site": ["east"] * 3 + ["north"] * 4 + ["west"] * 4,
            "cured": ["no"] * 3 + ["yes", "no"] * 2 + ["no", "yes", "yes", "no"],
        },
        index=list("abcdefghijk"),
    )


def test_the_summary(trial):
    found = sep.diagnose("cured ~ .", data=trial)
    assert (found.separated, found.terms, list(found.labels)) == (True, ("site",), ["a", "b", "c"])
    assert str(found).splitlines()[:4] == [
        "Quasi-complete separation: the binomial model has no finite estimate.",
        "  Cause:     all 3 rows with site = east have cured = no",
        "  Separated: 3 of 11 rows (rows 0, 1, 2)",
        "  Infinite:  Intercept (-inf), site[T.north] (+inf), site[T.west] (+inf)",
    ]
    assert "Firth" in str(found)
    record = json.loads(json.dumps(found.to_dict()))
    assert (record["version"], record["rows"], record["terms"]) == (2, [0, 1, 2], ["site"])
    assert found and not sep.diagnose("cured ~ dose", data=trial)


def test_overlap_has_no_cause(trial):
    found = sep.diagnose("cured ~ dose", data=trial)
    assert (found.separated, found.cause, found.terms, found.advice) == (False, (), (), "")


@pytest.mark.parametrize("dtype", [object, "str", "string", "category"])
def test_frames_agree_with_formulas(trial, dtype):
    expected = sep.diagnose("cured ~ .", data=trial).to_dict()
    trial = trial.astype({"site": dtype, "cured": dtype, "dose": "Float32"})
    assert sep.diagnose(trial[["dose", "site"]], trial.cured).to_dict() == expected
    assert sep.diagnose("cured ~ dose + site", trial).to_dict() == expected


def test_polars_and_dicts(trial):
    polars = pytest.importorskip("polars")
    for data in (trial.to_dict("list"), polars.DataFrame(trial.to_dict("list"))):
        assert sep.diagnose("cured ~ .", data=data).rows.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "convert",
    [
        np.float32,
        sparse.csr_array,
        lambda X: sparse.coo_matrix(np.float32(X)),
        lambda X: [[Decimal(str(v)) for v in row] for row in X],
        lambda X: pd.DataFrame(X).astype({0: np.float32}),
    ],
)
def test_typed_decimals_stay_exact_in_any_container(convert):
    X = [[0.1, 0.5], [0.3, 0.3], [0.5, 0.1], [0, 0], [1, 1]]
    found = sep.diagnose(convert(X), [0, 1, 0, 0, 1])
    assert (found.rows.tolist(), found.exact) == ([3, 4], True)


def test_successes_and_failures():
    frame = pd.DataFrame({"x": [0, 1, 2, 3, 4], "s": [0, 0, 2, 4, 0], "f": [5, 3, 1, 0, 0]})
    trials = frame.s + frame.f
    for found in (
        sep.diagnose("s + f ~ x", data=frame),
        sep.diagnose(frame.x, frame[["s", "f"]].to_numpy()),
        sep.diagnose(frame.x, frame.s / trials, weights=trials),
    ):
        assert (found.rows.tolist(), found.observations) == ([0, 1, 3], 4)
        assert found.cause == (
            "both rows in use with x <= 1 have only failures",
            "the only row in use with x >= 3 has only successes",
        )


def test_the_success_and_the_order_of_classes():
    x, y = [1, 2, 3, 4, 5, 6], ["low", "low", "mid", "mid", "high", "high"]
    assert sep.diagnose(x, y, positive="low").coefficients["x0"] == "-inf"
    order = ["low", "mid", "high"]
    expected = dict.fromkeys(["low/mid", "mid/high", "x0"], "+inf")
    assert sep.diagnose(x, y, family="ordinal", order=order).coefficients == expected
    ranked = pd.Categorical(y, order, ordered=True)
    assert sep.diagnose(x, ranked, family="ordinal").coefficients == expected
    found = sep.diagnose(x, y, family="multinomial", order=order)
    assert found.coefficients["high: x0"] == "+inf"
    with pytest.raises(sep.InputError, match="have no order"):
        sep.diagnose(x, y, family="ordinal")


def test_no_intercept(trial):
    assert sep.diagnose([1, 2, 3], [0, 1, 1], intercept=False).kind == "overlap"
    assert sep.diagnose("cured ~ 0 + site", data=trial).coefficients["site[east]"] == "-inf"


def test_missing_values_are_named_or_dropped(trial):
    trial.loc["a", "dose"], trial.loc["k", "site"] = np.nan, None
    with pytest.raises(sep.InputError, match=re.escape("'dose' (row 0), 'site' (row 10)")):
        sep.diagnose("cured ~ .", data=trial)
    found = sep.diagnose("cured ~ .", data=trial, missing="drop")
    assert (found.rows.tolist(), found.dropped.tolist(), found.observations) == ([1, 2], [0, 10], 9)
    assert "2 rows with missing values (rows 0, 10)" in str(found)
    found = sep.diagnose("cured ~ np.sqrt(dose - 2)", data=trial, missing="drop")
    assert found.dropped.tolist() == [0, 3, 7]
    found = sep.diagnose("cured ~ lag(dose) + C(site)", data=trial, missing="drop")
    assert (found.rows.tolist(), found.dropped.tolist()) == ([2], [0, 1, 10])
    found = sep.diagnose([np.nan, -1, 0, 0, 5, 1], [1, 0, 0, 1, None, 1], missing="drop")
    assert (found.rows.tolist(), found.dropped.tolist()) == ([1, 5], [0, 4])


@pytest.mark.parametrize("missing", ["error", "drop"])
def test_an_empty_column_is_named(missing):
    data = {"y": [0, 1, 0], "x": [1, 2, 3], "blank": [np.nan] * 3}
    with pytest.raises(sep.InputError, match="every value is missing in 'blank'"):
        sep.diagnose("y ~ .", data, missing=missing)


@pytest.mark.parametrize("name", ["age (years", "age group"])
def test_a_name_that_needs_quoting(name):
    data = {"y": [0, 1, 1], name: [1, 1, 2]}
    with pytest.raises(sep.InputError, match=r'Q\("name"\)|never closed'):
        sep.diagnose(f"y ~ C({name})", data)
    assert list(sep.diagnose(f"y ~ C(Q({name!r}))", data).rows) == [2]


def test_a_column_of_weights_is_no_predictor(trial):
    trial["w"] = [0] + [1] * 10
    found = sep.diagnose("cured ~ .", data=trial, weights="w")
    assert found.rows.tolist() == [1, 2] and "w" not in found.coefficients


@pytest.mark.parametrize(
    "name",
    ["{1/0}", "a`+{1/0}+`b", "I(1/0)", "it's \"", "a b", "1", "0", ".", "C", "{name}", "a:b"],
)
def test_column_names_are_never_evaluated(trial, name):
    trial = trial.rename(columns={"site": name})
    for found in (
        sep.diagnose("cured ~ .", data=trial),
        sep.diagnose(trial.drop(columns="cured"), trial.cured),
    ):
        assert found.cause == (f"all 3 rows with {name} = east have cured = no",)


def test_columns_named_like_transforms(trial):
    trial["C"], trial["scale"] = 1, trial.dose
    assert sep.diagnose("cured ~ C(site) + I(scale**2)", data=trial).terms == ("C(site)",)
    assert sep.diagnose("cured ~ Q('site') + poly(dose, 2)", data=trial).kind == "quasi-complete"


def test_a_transformed_response_is_no_predictor():
    found = sep.diagnose("I(center(y) > 0) ~ .", data={"y": [1, 5, 1, 5], "x": [0, 0, 1, 1]})
    assert found.coefficients == {"Intercept": "finite", "x": "finite"}


def test_control_characters_stay_text(trial):
    trial = trial.replace("east", "e\x1b[2J").rename(columns={"site": "s\x1b[2J"})
    assert "\x1b" not in str(sep.diagnose("cured ~ .", data=trial))


def test_the_cause_of_a_reference_cell():
    frame = pd.DataFrame(
        [(a, b, y) for a in "pq" for b in "uv" for y in (0, 1, 1)], columns=[*"aby"]
    )
    frame.loc[0, "y"] = 1
    frame["x"] = [1, 0, 2] * 4
    found = sep.diagnose("y ~ x + a * b", data=frame)
    assert found.cause == ("all 3 rows with a = p and b = u have y = 1",)


def test_the_cause_names_the_fewest_terms():
    X = np.random.default_rng(0).normal(size=(150, 5))
    assert sep.diagnose(X, X[:, 3] > 0).terms == ("x3",)
    found = sep.diagnose(X, X[:, 1] > X[:, 4])
    assert found.cause == ("a combination of x1, x4 predicts y perfectly in 150 rows",)


def test_an_aliased_term_can_be_the_whole_cause():
    X = np.random.default_rng(0).integers(-9, 10, (40, 3))
    total = X[:, 0] + X[:, 1]
    assert sep.diagnose(np.c_[X, total], total > 0).terms == ("x3",)


def test_a_row_that_is_extreme_by_chance_is_no_cause():
    X = [[1, 1], [2, 2], [3, 3], [0, 1]]
    found = sep.diagnose(X, [1, 2, 1, 0], family="poisson")
    assert found.cause[0].startswith("a combination of x0, x1 sets apart 1 row")


def test_a_leak_is_found_among_many_rows_and_columns():
    X = np.random.default_rng(0).normal(size=(12_000, 40))
    assert sep.diagnose(X, X[:, 17] > 0).terms == ("x17",)
    assert sep.diagnose(X, X[:, 3] + X[:, 30] > X[:, 11]).terms == ("x3", "x11", "x30")


def test_the_cause_of_a_class_that_a_level_lacks():
    frame = {"g": [*"aaabbb", *"cc"], "y": [*"rstrst", *"rs"]}
    found = sep.diagnose("y ~ g", data=frame, family="multinomial")
    assert found.cause == ("none of the 2 rows with g = c has y = t",)


def test_statsmodels_models(trial):
    sm = pytest.importorskip("statsmodels.api")
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    trial["y"] = (trial.cured == "yes") * 1
    expected = sep.diagnose("y ~ dose + site", data=trial)
    for model in (
        sm.Logit.from_formula("y ~ dose + site", trial),
        sm.GLM.from_formula("y ~ dose + site", trial, family=sm.families.Binomial()).fit(),
    ):
        found = sep.diagnose(model)
        assert (found.coefficients, found.cause) == (expected.coefficients, expected.cause)
        assert list(found.labels) == ["a", "b", "c"]

    x = np.array([0, 0, 0, 1, 1, 1.0])
    X, y = sm.add_constant(x), np.array([0, 0, 0, 0, 1, 2])
    cloglog = sm.families.Binomial(sm.families.links.CLogLog())
    for model, family, rows in [
        (sm.Poisson(y, X), "poisson", [0, 1, 2]),
        (sm.MNLogit(y, X), "multinomial", [0, 1, 2]),
        (OrderedModel(y, x), "ordinal", [0, 1, 2]),
        (sm.GLM(np.c_[y, 2 - y], X, family=cloglog), "binomial", [0, 1, 2]),
        (sm.GLM(y, X, sm.families.Poisson(), freq_weights=[0, 1, 1, 1, 1, 1]), "poisson", [1, 2]),
    ]:
        found = sep.diagnose(model)
        assert (found.family, found.rows.tolist()) == (family, rows)
    with pytest.raises(sep.InputError, match="OLS"):
        sep.diagnose(sm.OLS(y, X))


def test_statsmodels_responses_keep_their_own_terms(trial):
    sm = pytest.importorskip("statsmodels.api")
    trial = trial.assign(b=trial.cured == "yes", s=(trial.cured == "no") * 5)
    trial["f"] = 5 - trial.s
    # A GLM takes the first level as its success, so the intercept rises in each of these.
    for left, outcome in {
        "cured": "cured = no",
        "b": "b = False",
        "s + f": "only successes",
    }.items():
        model = sm.GLM.from_formula(f"{left} ~ site", trial, family=sm.families.Binomial())
        found = sep.diagnose(model)
        assert found.cause == (f"all 3 rows with site = east have {outcome}",)
        assert found.coefficients["Intercept"] == "+inf"


def test_positions_count_the_rows_that_statsmodels_dropped(trial):
    sm = pytest.importorskip("statsmodels.api")
    trial = trial.assign(y=(trial.cured == "yes") * 1).rename(index={"b": "c"})
    trial.loc[["a", "k"], "dose"] = np.nan
    X = sm.add_constant(trial[["dose"]].assign(east=(trial.site == "east") * 1.0))
    for model, labels in [
        (sm.Logit.from_formula("y ~ dose + site", trial), ["c", "c"]),
        (sm.Logit(trial.y, X, missing="drop"), ["c", "c"]),
        (sm.Logit(trial.y.to_numpy(), X.to_numpy(), missing="drop"), [1, 2]),
    ]:
        found = sep.diagnose(model)
        assert (found.rows.tolist(), found.dropped.tolist()) == ([1, 2], [0, 10])
        assert list(found.labels) == labels and found.cause[0].startswith("both rows in use with")


def test_a_row_with_no_exposure_is_left_out():
    sm = pytest.importorskip("statsmodels.api")
    X, y = sm.add_constant([0, 0, 1, 1.0]), [1, 2, 0, 0]
    with np.errstate(divide="ignore"):
        model = sm.GLM(y, X, sm.families.Poisson(), exposure=np.array([1, 2, 0, 3.0]))
    assert sep.diagnose(model).rows.tolist() == [3]


@pytest.mark.parametrize("term", ["x:z", "I(x * z)", "np.sqrt(x**2)", "C(g):x:z"])
def test_products_of_integers_do_not_wrap(term):
    x = np.arange(1, 7) * 10**9
    frame = {"x": x, "z": x, "g": [7] * 6, "y": x > 3e9}
    found = sep.diagnose(f"y ~ C(g) + I(g & 1) + {term}", data=frame)
    assert found.kind == "complete" and not any("7.0" in name for name in found.coefficients)


def test_categories_of_polars_and_arrow_are_kept():
    polars, arrow = pytest.importorskip("polars"), pytest.importorskip("pyarrow")
    table = arrow.table({"y": [0, 1, 0, 0, 0, 1], "g": pd.Categorical([1, 1, 2, 2, 3, 3])})
    assert sep.diagnose("y ~ g", data=table).rows.tolist() == [2, 3]
    y = polars.Series(["low", "low", "high"], dtype=polars.Enum(["low", "high"]))
    assert sep.diagnose([1, 2, 3], y, family="ordinal").coefficients["x0"] == "+inf"


def test_a_column_named_intercept_need_not_be_one():
    frame = pd.DataFrame({"Intercept": [1, 1, 0, 0], "y": [0, 0, 0, 1]})
    found = sep.diagnose(frame[["Intercept"]], frame.y, intercept=False)
    assert found.cause == ("both rows with Intercept = 1 have y = 0",)
    with pytest.raises(sep.InputError, match="rename it"):
        sep.diagnose("y ~ 0 + Intercept", data=frame, family="ordinal")


def test_out_of_time_is_undecided(trial):
    found = sep.diagnose("cured ~ .", data=trial, time_limit=0)
    assert (found.kind, found.separated, found.exact) == (None, None, False)
    assert str(found).startswith("Undecided") and found.to_dict()["coefficients"] is None
    with pytest.raises(sep.UndecidedError):
        _ = found.coefficients


def test_many_classes_keep_the_limits(monkeypatch):
    X = np.random.default_rng(0).normal(size=(5000, 20))
    monkeypatch.setattr(inequalities, "_multinomial", None)  # the rows must not even be built
    assert sep.diagnose(X, np.arange(5000) % 100, family="multinomial", time_limit=0.2).kind is None
    with pytest.raises(sep.InputError, match="200 classes is too large"):
        sep.diagnose(X, np.arange(5000) % 200, family="multinomial")


FRAME = {"y": [0, 1, 0], "x": [1, 2, 3]}


@pytest.mark.parametrize(
    ("X", "y", "options", "message"),
    [
        ([1, 2, 3], [0, 1], {}, "3 rows but y has 2"),
        ([1, 2, 3], None, {}, "y is needed"),
        ([], [], {}, "no rows"),
        ([[1], [2, 3]], [0, 1], {}, "row 1: 2 values"),
        ([1, np.inf], [0, 1], {}, "'x0', row 1: "),
        (["a", "b"], [0, 1], {}, "'x0', row 0: 'a' is not a number"),
        ([[1, 2], [3, "a"]], [0, 1], {}, "'x1', row 1"),
        ([0, Fraction(10**400, 3)], [0, 1], {}, "'x0', row 1"),
        (pd.DataFrame({"t": pd.date_range("2020", periods=2)}), [0, 1], {}, "'t', row 0"),
        (pd.DataFrame([[1, 2]] * 2, columns=["a", "a"]), [0, 1], {}, "more than one column"),
        ([1, 2, 3], [0, 1, 2], {}, "3 classes"),
        ([1, 2], ["a", "a"], {}, "two classes"),
        ([1, 2], [0, 1], {"positive": 5}, "not among the labels"),
        ([1, 2], [0, 1], {"family": "gamma"}, "unknown family"),
        ([1, 2], [0, -1], {"family": "poisson"}, "'y', row 1"),
        ([1, 2], [0, 1], {"family": "ordinal", "order": [0]}, "leaves out"),
        ([1, 2], [0, 1], {"family": "ordinal", "order": 2}, "list of labels"),
        ("y ~ x", {"y": [0, 1], "x": ["a", [1]]}, {}, "'x' must be"),
        ([1, 2], [0, 1], {"weights": [1, -1]}, "'weights', row 1"),
        ([1, 2], [0, 1], {"weights": [0, 0]}, "no rows are left"),
        ("y ~ x", None, {}, "needs data"),
        ("y ~ z", FRAME, {}, "names 'z'"),
        ("y ~ f(x)", FRAME, {}, "cannot be used"),
        ("y ~ (x", FRAME, {}, "cannot be used"),
        ("x", FRAME, {}, "response ~ terms"),
        ("y ~ 0", FRAME, {}, "no coefficients"),
        ("y ~ x", FRAME, {"weights": "w"}, "weights names 'w'"),
        ("y ~ C(x)", {"y": [0, 1] * 4000, "x": range(8000)}, {}, "8,000 of them for 'C(x)'"),
    ],
)
def test_bad_input(X, y, options, message):
    with pytest.raises(sep.InputError, match=re.escape(message)):
        sep.diagnose(X, y, **options)


@pytest.mark.parametrize(("causes", "solves"), [([3, 70, 111], 80), (range(120), 1)])
def test_the_search_for_terms_is_short_among_many_columns(causes, solves, monkeypatch):
    X = np.random.default_rng(0).integers(-50, 50, (1500, 120)) * 10 ** (np.arange(120) % 4)
    found = sep.diagnose(X, (X / 10 ** (np.arange(120) % 4))[:, causes].sum(axis=1) > 0.5)
    models, solve = [], terms.solve
    monkeypatch.setattr(terms, "solve", lambda *args: models.append(args[0]) or solve(*args))
    assert found.terms == tuple(f"x{j}" for j in causes)
    assert len(models) <= solves and max(model.X.shape[1] for model in models) <= 31


def test_many_dummies_together_are_a_combination_and_no_list_of_cells():
    X = np.arange(2**13)[:, None] >> np.arange(13) & 1
    (cause,) = sep.diagnose(X, X.sum(axis=1) > 6).cause
    assert cause.startswith("a combination of x0, x1") and cause.endswith("in 8,192 rows")


def test_terms_that_are_all_needed_rule_out_every_smaller_set(monkeypatch):
    X = np.arange(2**9)[:, None] >> np.arange(9) & 1
    found, tried, solve = sep.diagnose(X, X.sum(axis=1) > 4), [], terms.solve
    monkeypatch.setattr(terms, "solve", lambda *args: tried.append(1) or solve(*args))
    assert len(found.terms) == 9 and len(tried) == 2 * 9
