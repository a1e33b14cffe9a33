import numpy as np
import pandas as pd
import pytest

import separability as sep
from separability.experiments import planted_margin
from separability.methods import Cvxpy, Linprog, Perceptron
from tests.support.oracles import planted


def test_a_row_for_every_method():
    X, y = planted_margin(100, 4, margin=0.2)
    table = sep.compare(X, y, repeats=3).set_index("method")
    assert table.index.tolist() == sep.methods.names()
    assert table.separable.all()
    assert (table.best_margin == sep.max_margin(X, y).margin).all()
    assert (table.margin <= table.best_margin * (1 + 1e-6)).all()
    assert (table[["solve_seconds", "proof_seconds"]] > 0).all(axis=None)
    assert (table[["solve_spread", "proof_spread"]] >= 0).all(axis=None)
    perceptron = table.loc["perceptron"]
    assert perceptron.unit == "updates"
    assert perceptron.iterations == sep.check(X, y, method="perceptron").iterations
    assert perceptron.iterations <= perceptron.novikoff_bound
    assert table.novikoff_bound.count() == 1


def test_novikoffs_bound_is_for_the_rows_that_the_perceptron_sees():
    methods = {"unit": Perceptron(), "raw": Perceptron(normalize=False)}
    table = sep.compare([[3, 4], [-3, 4], [0, 10]], methods=methods)
    assert table.novikoff_bound.tolist() == pytest.approx([(5 / 4) ** 2, (10 / 4) ** 2], rel=1e-5)


def test_settings_get_their_own_labels():
    methods = [Linprog(), Linprog("interior-point"), Cvxpy("HIGHS")]
    table = sep.compare(*planted(50, 3, flips=4), methods)
    assert table.method.tolist() == ["linprog", "linprog(algorithm=interior-point)", "cvxpy"]
    assert table.separable.tolist() == [False] * 3
    assert table.claim.tolist() == ["not separable"] * 3


def test_a_plain_function_stands_beside_the_rest():
    methods = {
        "counted": lambda A: (np.linalg.solve(A, np.ones(3)), 7),
        "uncounted": lambda A: np.linalg.solve(A, np.ones(3)),
        "wrong": lambda A: -A[0],
        "broken": lambda A: 1 / 0,
    }
    table = sep.compare(sep.experiments.bits(3), methods=methods)
    assert table.separable.tolist() == [True, True, None, None]
    assert table.iterations.dropna().tolist() == [7]
    assert table.claim[3].startswith("ZeroDivisionError")


def test_failures_get_a_row_and_the_rest_go_on():
    methods = [Cvxpy("nope"), Perceptron(max_epochs=10**12), "auto"]
    table = sep.compare(*planted(50, 3, flips=4), methods, time_limit=0.2)
    assert table.separable.tolist() == [None, None, False]
    assert table.stop.tolist() == ["solver failed", "time limit", "proved"]
    assert "unknown cvxpy solver" in table.claim[0]
    assert table.errors[1] > 0


@pytest.mark.parametrize("intercept", [True, False])
def test_the_usual_classifiers(intercept):
    X, y = planted(300, 4)
    y = y if intercept else X[:, 0] > X[:, 1]
    names = ["fisher", "logistic", "logistic-l1", "logistic-l2"]
    table = sep.compare(X, y, names, intercept=intercept).set_index("method")
    assert table.separable["logistic"] is True
    assert table.separable["fisher"] is None  # a poor fit refutes nothing
    assert 0 < table.errors["fisher"] < 30
    assert (table.errors < 30).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [({"methods": ["svm"]}, "unknown method"), ({"methods": []}, "empty"), ({"repeats": 0}, "rep")],
)
def test_bad_arguments(options, message):
    with pytest.raises(sep.InputError, match=message):
        sep.compare(pd.DataFrame(np.eye(2)), [0, 1], **options)


def test_labelled_points_follow_the_rule_for_numbers_and_a_bare_system_is_exact():
    X, y = np.array([[0.1, 0.3], [0.2, 0.2], [0.3, 0.1]]), np.array([-1, 1, -1])
    A = np.column_stack([X, np.ones(3)]) * y[:, None]
    assert sep.compare(X, y, "auto").separable.tolist() == [False]
    assert sep.compare(X, y, "auto", robust=False).separable.tolist() == [True]
    assert sep.compare(A, None, "auto").separable.tolist() == [True]
