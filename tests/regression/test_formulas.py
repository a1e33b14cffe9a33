"""Formulas mean what they do in R, whose answers are stored beside this file."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import separability as sep
from separability._budget import Budget
from separability._regression.model.reading import read_study

DATA = pd.read_csv(Path(__file__).with_name("r_data.csv"))
R = pd.read_csv(Path(__file__).with_name("r_matrices.csv"), index_col="terms", na_filter=False)


def design_of(formula, data=DATA):
    return read_study(formula, data, missing="drop", budget=Budget()).design


@pytest.mark.parametrize("terms", R.index)
def test_the_columns_span_what_those_of_r_do(terms):
    design, expected = design_of(f"y ~ {terms}"), R.loc[terms]
    X, rows = design.X, design.in_use.positions
    assert X.shape[1] == expected["columns"]
    assert " ".join(map(str, design.in_use.dropped)) == expected["dropped"]
    fitted = X @ np.linalg.lstsq(X, np.cos(rows))[0]
    assert fitted @ fitted == pytest.approx(expected["projection"], rel=1e-7)
    # New rows get the first data's means, breaks, knots and levels.
    np.testing.assert_allclose(design.encode(DATA.iloc[rows[3:6]])[0], X[3:6], atol=1e-9)


def test_fixest_s_i_is_a_factor():
    np.testing.assert_array_equal(design_of("y ~ i(dose)").X, design_of("y ~ C(dose)").X)


def test_calls_keep_their_names():
    names = design_of("y ~ log (Sepal.Length) + I(age^2) + as.numeric(dose > 2) + {dose+1}").names
    assert names[1:] == ["log(Sepal.Length)", "I(age ** 2)", "as.numeric(dose > 2)", "dose + 1"]


def test_python_works_inside_a_call():
    python = (
        "np.log(age) + age.clip(30, 50) + I(~(dose > 2)) + C(site, Treatment('b')) + {age // 9}"
    )
    r = "log(age) + pmin(pmax(age, 30), 50) + I(dose <= 2) + relevel(site, 'b') + I(age %/% 9)"
    np.testing.assert_array_equal(design_of(f"y ~ {python}").X, design_of(f"y ~ {r}").X)


def test_a_response_may_be_a_comparison_or_a_factor():
    assert sep.diagnose("age > 45 ~ age", DATA).kind == "complete"
    data = {"x": [1, 2, 3, 4], "y": ["a", "a", "b", "b"]}
    for left in ("factor(y, levels = c('b', 'a'))", "relevel(y, 'b')", "C(y, levels=['b', 'a'])"):
        assert sep.diagnose(f"{left} ~ x", data).coefficients["x"] == "-inf"


@pytest.mark.parametrize("term", ["I(b - a)", "abs(a - b)", "I(10 * b - a / 0.1)", "I((b - a)^2)"])
@pytest.mark.parametrize("tied", [[0, 1], [1, 0]])
def test_arithmetic_on_typed_decimals_is_exact(term, tied):
    data = {"a": [700000.1, 30.6, 0, 0], "b": [700000.4, 30.9, 0.1, 0.5], "y": [*tied, 0, 1]}
    found = sep.diagnose(f"y ~ {term}", data)
    assert (found.rows.tolist(), found.exact) == ([2, 3], True)


def test_a_step_sees_the_floats_that_r_would():
    X = design_of("y ~ 0 + floor(x / 0.1) + I(x - 0.1 == 0.2)", {"x": [0.3, 0.5], "y": [0, 1]}).X
    assert X.tolist() == [[2, 0], [5, 0]]


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("factor(site, levels = c('a', 'b'))", "missing values in"),
        ("C(site, levels=['a', 'b'])", "missing values in"),
        ("as.roman(dose)", "'as.roman' is not known"),
        ("bs(age, df=100000)", "the limit is 6,000"),
        ("cut(age, 1e7)", "the limit is 6,000"),
        ("factor(site, exclude = 'a')", "'exclude'"),
        ("relevel(site, 'z')", "no level 'z'"),
        ("i(site, ref = 'z')", "no level 'z'"),
        ("i(dose, site)", "write a:b"),
        ("sqrt(age, dose)", "1 positional argument"),
        ("mean(age)", "one value for each row"),
        ("is.na(age)", "fill the gaps"),
        ("pspline(age)", "penalised"),
        ("I(30 < age < 50)", "join comparisons"),
        ("age:(1 | site)", "a term of its own"),
        ("2:age", "a number cannot"),
        ("log(`height`)", "'height'"),
    ],
)
def test_what_is_not_understood_is_refused(terms, message):
    with pytest.raises(sep.InputError, match=re.escape(message)):
        sep.diagnose(f"y ~ {terms}", DATA)


WIDE = pd.DataFrame(np.eye(40)).add_prefix("x").assign(y=np.arange(40) % 2)


@pytest.mark.parametrize("terms", [" * ".join(WIDE.columns[:40]), ".^8", ". * . * . * ."])
def test_too_many_interactions_are_refused_before_they_are_listed(terms):
    with pytest.raises(sep.InputError, match="the limit is 6,000"):
        sep.diagnose(f"y ~ {terms}", WIDE)


def test_a_high_power_of_few_terms_is_cheap():
    assert len(design_of("y ~ (x0 + x1 + x2 + x3 + x4 + x5)^30", WIDE).names) == 64
