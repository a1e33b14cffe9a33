"""What a diagnosis gives beside its verdict, and its stored form."""

import json

import numpy as np
import pandas as pd
import pytest

import separability as sep
from tests.regression import test_effects, test_pairs
from tests.support import ROOT
from tests.support.regression_oracle import FAMILIES, answer, integer_model


def by_leaving_out(count, kind_without):
    return [i for i in range(count) if kind_without(np.arange(count) != i) != "overlap"]


def hinge_counts(family, seeds):
    for seed in seeds:
        X, y = integer_model(seed, family, most_columns=2)
        if (found := sep.diagnose(X, y, family=family)).kind == "overlap":

            def kind_without(kept, X=X, y=y):
                codes = (
                    y[kept] if family == "poisson" else np.unique(y[kept], return_inverse=True)[1]
                )
                return answer(X[kept], codes, family, signs=False)[0] if codes.any() else "complete"

            expected = by_leaving_out(len(y), kind_without)
            assert found.hinges_on().tolist() == expected, seed
            yield len(expected)


@pytest.mark.parametrize("family", FAMILIES)
def test_hinges_agree_with_leaving_out_each_row(family):
    assert any(list(hinge_counts(family, range(12))))


def test_hinges_of_other_models():
    X = np.array([[1], [2], [3], [4], [1], [2], [3], [4]])
    y, group = np.array([0, 0, 1, 1, 0, 1, 0, 1]), np.repeat([0, 1], 4)
    times = np.array([4, 3, 2, 1, 4, 2, 3, 1])
    for ask in (
        lambda kept: test_effects.diagnosed(X[kept], y[kept], "binomial", [group[kept]]),
        lambda kept: test_pairs.diagnosed(X[kept], y[kept], group[kept]),
        lambda kept: test_pairs.diagnosed(X[kept], y[kept] * 0 + 1, group[kept], times[kept]),
    ):
        assert ask(y >= 0).hinges_on().tolist() == [5, 6]
        assert [ask(np.arange(8) != i).separated for i in (4, 5, 6)] == [False, True, True]


def test_iris_hinges_on_two_flowers_and_few_are_tried(monkeypatch):
    X, y = pytest.importorskip("sklearn.datasets").load_iris(return_X_y=True)
    found, tried = sep.diagnose(X[50:], y[50:]), []
    hinges = pytest.importorskip("separability._regression.report.hinges")
    monkeypatch.setattr(
        hinges, "solve", lambda *a, solve=hinges.solve: tried.append(1) or solve(*a)
    )
    assert found.hinges_on().tolist() == [33, 83] and len(tried) <= 2 * 5 + 2
    with pytest.raises(sep.InputError, match="separated already"):
        sep.diagnose(X[:100], y[:100]).hinges_on()


@pytest.mark.parametrize("scale", [1, np.pi])
def test_the_direction_separates_exactly_the_rows(scale):
    for seed in range(12):
        X, y = integer_model(seed, "binomial")
        found = sep.diagnose(X / scale, y)
        scores = (2 * y - 1) * (np.c_[np.ones(len(X)), X / scale] @ [*found.direction.values()])
        assert scores.min() > -1e-9 and (scores > 1e-9).tolist() == found.mask.tolist(), seed


def test_the_pairs_of_a_multinomial():
    frame = {"g": [None, *"aaabbb", *"cc"], "y": [*"rrstrst", *"rs"]}
    found = sep.diagnose("y ~ g", frame, family="multinomial", missing="drop")
    assert found.pairs == [(7, "t"), (8, "t")]


def test_the_mask_fits_the_rows_that_a_model_kept():
    sm = pytest.importorskip("statsmodels.api")
    frame = pd.DataFrame({"x": [np.nan, 1, 1, 0, 0], "y": [0, 1, 1, 0, 1]})
    assert sep.diagnose(sm.Logit.from_formula("y ~ x", frame)).mask.tolist() == [1, 1, 0, 0]
    assert sep.diagnose("y ~ x", frame, missing="drop").mask.tolist() == [0, 1, 1, 0, 0]


@pytest.mark.parametrize("name", ["rows", "labels", "mask"])
def test_an_undecided_result_does_not_pass_for_overlap(name):
    found = sep.diagnose([0, 1], [0, 1], time_limit=0)
    for ask in (lambda: getattr(found, name), lambda: bool(found)):
        with pytest.raises(sep.UndecidedError):
            ask()
    assert sep.load(found.to_json()).kind is None and str(found).startswith("Undecided")


def test_the_outcome_is_named_and_is_that_of_check():
    y = pd.Categorical(["low", "low", "high", "high"], ["low", "high"])
    found = sep.diagnose([0, 1, 3, 4], y)
    assert "Modelled:  y = high" in str(found) and found.coefficients["x0"] == "+inf"
    assert sep.check([0, 1, 3, 4], y).hyperplane.coef[0] > 0
    assert "y = low" in str(sep.load(sep.diagnose([0, 1, 3, 4], y, positive="low").to_json()))


def test_a_random_effect_s_constant_groups_are_reported():
    frame = pd.DataFrame({"y": [0, 0, 1, 1, 0, 1, 1, 0], "x": [1, 2] * 4, "g": [*"aabbccdd"]})
    for term in ("(1 | g)", "(1 + x || g)", "(x|g) - 1"):
        found = sep.diagnose(f"y ~ x + {term}", frame)
        assert (found.kind, found.constant_groups) == ("overlap", {"g": ("a", "b")})
    again = sep.load(found.to_json())
    assert "fixed part" in str(again) and "constant in 2 of 4 levels of g (a, b)" in str(again)
    assert again.verify("y ~ 0 + x + (1 | g)", frame) and not again.verify("y ~ 0 + x", frame)
    nested = sep.diagnose("y ~ . + (1 | g/h)", frame.assign(h=[0] * 7 + [1]), family="poisson")
    assert nested.constant_groups == {"g": ("a",), "g:h": ("a:0", "d:1")}
    assert list(nested.coefficients) == ["Intercept", "x"]
    with pytest.raises(sep.InputError, match="with random effects"):
        found.fit()


def test_advice_fits_the_model():
    ward = {"t": [1, 2, 3, 4], "e": [1, 1, 1, 0], "arm": [*"bbba"], "a": [0, 0, 2, 0]}
    advice = sep.diagnose("Surv(t, e) ~ arm", ward).advice
    assert "reference" not in advice and 'fit(method="firth")' in advice
    assert "coxphf" in sep.diagnose("Surv(a, t, e) ~ arm", ward).advice
    assert "firth" not in sep.diagnose("e ~ arm", ward, family="poisson").advice
    wide = sep.diagnose(np.random.default_rng(0).integers(0, 9, (5, 12)), [0, 1, 0, 1, 1])
    assert "more columns (13) than rows (5)" in str(wide) and "irth" not in str(wide)


def test_advice_names_a_better_reference():
    frame = {"g": [*"aabbbcccc"], "y": [0, 0, 0, 1, 1, 0, 0, 0, 1]}
    assert "g, a, has separated rows" in (advice := sep.diagnose("y ~ g", frame).advice)
    assert "make c the reference" in advice and "Firth" in advice
    mended = sep.diagnose("y ~ relevel(g, ref='c')", frame)
    assert list(mended.coefficients.values()) == ["finite", "-inf", "finite"]
    assert "reference" not in mended.advice


def test_the_columns_of_a_dependency_are_named():
    frame = pd.DataFrame({"g": [*"aabbcc"], "u": [1, 1, 3, 3, 1, 1], "x": [1, 2, 4, 3, 5, 7]})
    found = sep.diagnose("y ~ u + x + g", frame.assign(y=[0, 1] * 3))
    assert found.dependencies == {"g[T.b]": ("Intercept", "u")}
    assert "not identified apart from each other: g[T.b], Intercept, u" in str(found)
    X = np.random.default_rng(0).normal(size=(30, 3))
    found = sep.diagnose(np.c_[X, X[:, 0] + X[:, 2]], np.arange(30) % 2)
    assert (found.dependencies, found.exact) == ({"x3": ("x0", "x2")}, False)


def test_a_multinomial_cause_names_every_term():
    cells = {(1, 1): "dd", (1, 0): "dw", (0, 1): "dt", (0, 0): "dwt"}
    rows = [(f, bus, choice) for (f, bus), choices in cells.items() for choice in choices]
    frame = pd.DataFrame(rows, columns=["f", "bus", "choice"])
    found = sep.diagnose("choice ~ f + bus", frame, family="multinomial")
    assert found.terms == ("f", "bus") and all(f"{t} = 1" in found.cause for t in found.terms)
    for seed in range(12):
        found = sep.diagnose(
            *integer_model(seed, FAMILIES[1 + seed % 2], 3), family=FAMILIES[1 + seed % 2]
        )
        assert all(term in found.cause for term in found.terms), seed


def test_a_released_diagnosis_opens_and_verifies():
    folder = ROOT / "tests/stored/released"
    found, table = sep.load(folder / "diagnosis.json"), pd.read_csv(folder / "table.csv")
    assert json.loads(found.to_json()) == json.loads((folder / "diagnosis.json").read_text())
    assert (found.kind, found.terms, found.coefficients["a"]) == ("complete", ("a", "b"), "+inf")
    assert found.verify("split ~ a + b", data=table) and "a (+inf)" in str(found)
    with pytest.raises(sep.InputError, match="holds no data"):
        found.fit()


@pytest.mark.parametrize(
    "edit",
    [
        {"kind": "complete"},
        {"rows": [0]},
        {"observations": 9},
        {"coefficients": {"x": "-inf"}},
        {"cause": ["none"]},
        {"terms": []},
        {"effects": ["h"]},
        {"effects": []},
        {"cited": ["id 3", ""]},
        {"outcome": "y = 0"},
        {"dependencies": {"x": []}},
    ],
    ids=lambda edit: next(iter(edit)),
)
def test_an_edited_diagnosis_is_rejected(edit):
    frame = pd.DataFrame({"x": [0, 1, 0, 0], "g": [*"aabb"], "y": [0, 1, 0, 1]}).rename_axis("id")
    found = sep.diagnose("y ~ x | g", frame)
    again = sep.load(found.to_json())
    assert str(again) == str(found) and again.verify("y ~ x | g", frame)
    assert not sep.load(json.dumps(found.to_dict() | edit)).verify("y ~ x | g", frame)


def test_a_reference_is_not_blamed_for_a_cell_of_an_interaction(shared_data):
    survey = pd.read_csv(shared_data / "real/nsduh2019.csv")
    before, after = (
        sep.diagnose(f"her_lifetime ~ alc_agefirst + {age} * demog_sex", survey)
        for age in ("demog_age_cat6", "relevel(demog_age_cat6, '35-49')")
    )
    assert before.advice.endswith("make 35-49 the reference.") and "reference" not in after.advice
    assert [sum(f != "finite" for f in d.coefficients.values()) for d in (before, after)] == [10, 4]
