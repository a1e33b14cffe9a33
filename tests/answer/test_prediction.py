from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import separability as sep

rng = np.random.default_rng(0)
X = rng.normal(size=(80, 9))
Y = np.where(X @ rng.normal(size=9) > 0.3, "yes", "no")
FRAME = pd.DataFrame(X).add_prefix("c")
QUESTIONS = [sep.check, sep.max_margin, sep.fewest_errors, sep.fewest_features]


def joint(X, y, **options):
    return sep.check_classes(X, y, "joint", **options)["result"][0]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("ask", QUESTIONS)
def test_a_plane_predicts_also_after_loading(ask, form):
    found, new = ask(form(X), Y), rng.normal(size=(30, 9))
    expected = new @ found.hyperplane.coef + found.hyperplane.intercept
    for result in found, sep.load(found.to_json()):
        assert np.array_equal(result.predict(form(X)), Y)
        assert np.allclose(result.decision_function(form(new)), expected)


@pytest.mark.parametrize("lift", ["sphere", "quadric", 3])
def test_a_lift_predicts_on_the_original_columns(lift):
    inside = (X[:, :2] ** 2).sum(axis=1) < 1
    labels = sep.check(X[:, :2], inside, lift=lift).predict(X[:, :2])
    assert labels.dtype == bool and np.array_equal(labels, inside)


@pytest.mark.parametrize("intercept", [True, False])
def test_joint_scores_predict(intercept):
    y = np.array(["a", "b", "c"])[X[:, :3].argmax(axis=1)]
    found = sep.load(joint(X, y, intercept=intercept).to_json())
    assert np.array_equal(found.predict(sparse.csr_array(X)), y)
    assert np.allclose(
        found.decision_function(X), X @ found.surface.coef.T + found.surface.intercept
    )


def test_rows_that_floats_cannot_tell_apart_get_their_labels():
    close = [[2**70 + k] for k in range(6)]
    for ask, y in (sep.check, [0, 0, 0, 1, 1, 1]), (joint, [2, 2, 0, 0, 1, 1]):
        assert sep.load(ask(close, y).to_json()).predict(close).tolist() == y
    tiny = [[Fraction(1, 3) + Fraction(k, 10**400)] for k in (0, 1)]
    assert np.sign(sep.check(tiny, [0, 1]).decision_function(tiny)).tolist() == [-1, 1]


def test_columns_are_matched_by_name():
    found = sep.check(FRAME, Y)
    shuffled = FRAME.iloc[:, ::-1].assign(label=Y)
    for new in shuffled, pl.from_pandas(shuffled), X:
        assert np.array_equal(found.predict(new), Y)
    with pytest.raises(sep.InputError, match="'c3'"):
        found.predict(FRAME.drop(columns="c3"))
    with pytest.raises(sep.InputError, match=r"1 column, but 9.*\[row\]"):
        found.predict(X[0])


def test_the_original_frame_is_coded_again_and_keeps_its_positions():
    frame = pd.DataFrame({"n": [1, None, 3, 4, 5, 6], "kind": list("aabbza")})
    found = sep.check(frame, ["x", "x", "y", "y", None, "x"], one_hot=True, missing="drop")
    labels = pd.Series(sep.load(found.to_json()).predict(frame[["kind", "n"]]))
    assert labels.fillna("-").tolist() == list("x-yy-x")
    with pytest.raises(sep.InputError, match="'z' is not among"):
        found.predict(frame[3:])


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_gap_scores_nan_only_if_gaps_were_dropped(form):
    holed = form(np.array([[0], [np.nan], [2.0]]))
    found = sep.check(holed, [0, 0, 1], missing="drop")
    assert np.array_equal(np.sign(found.decision_function(holed)), [-1, np.nan, 1], equal_nan=True)
    with pytest.raises(sep.InputError, match="row 1"):
        sep.check([0, 2], [0, 1]).predict(holed)


def test_the_rest_is_none():
    assert sep.check([0, 1, 2], [5, 6, 7], positive=7).predict([0, 3]).tolist() == [None, 7]


def test_a_result_without_a_plane_says_so():
    with pytest.raises(sep.InputError, match="fewest_errors"):
        sep.check([0, 0], [0, 1]).predict([1])
    with pytest.raises(sep.UndecidedError):
        sep.check([0, 0], [0, 1], method=sep.methods.Perceptron(max_epochs=1)).predict([1])
    bare = sep.find_halfspace([[1, 2], [2, -1]])
    assert (bare.decision_function([[1, 2], [2, -1]]) > 0).all()
    with pytest.raises(sep.InputError, match="no classes"):
        bare.predict([[1, 2]])


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("ask", [sep.check, sep.fewest_errors])
def test_the_heaviest_terms_are_printed_first(ask, form):
    noise = np.random.default_rng(1).normal(size=(400, 12))
    y = noise[:, 10] > noise[:, 11]
    noise[:, 10:] *= 1e6  # so their coefficients are the smallest
    text = str(sep.load(ask(form(noise), y).to_json()))
    terms = text.split(" has ")[1].split()
    assert {terms[0].split("*")[1], terms[2].split("*")[1]} == {"x10", "x11"}


def test_a_column_that_marks_a_rare_class_weighs_most():
    data, y = np.random.default_rng(1).normal(size=(20_000, 10)), np.arange(20_000) == 777
    data[:, 8] = y
    found = sep.check(data, y, start=([1e-4] * 8 + [1, 1e-4], -0.5))
    assert found.heaviest[0] == 8 and "has 1*x8 " in str(found)
