import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_wine, make_circles
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.utils.estimator_checks import check_estimator

import separability as sep
from separability.estimators import (
    KernelPerceptronClassifier,
    MaxMarginClassifier,
    PerceptronClassifier,
)
from tests.data.test_tensors import Tensor
from tests.support.oracles import planted

LINEAR = [
    PerceptronClassifier(),
    PerceptronClassifier("averaged"),
    PerceptronClassifier("pocket"),
    MaxMarginClassifier(),
]
ALL = [*LINEAR, KernelPerceptronClassifier(max_epochs=20)]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", ALL, ids=repr)
def test_passes_scikit_learns_checks(estimator):
    check_estimator(estimator)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("estimator", ALL, ids=repr)
def test_three_separable_classes_are_fitted_without_error_or_warning(estimator):
    X, y = load_wine(return_X_y=True)
    names = np.array(["a", "b", "c"])[y]
    assert make_pipeline(StandardScaler(), estimator).fit(X, names).score(X, names) == 1


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("estimator", ALL, ids=repr)
def test_overlap_warns_and_still_predicts_well(estimator, form):
    X, y = planted(1500, 3, flips=15)
    X[15:20], y[15:20] = X[20:25], ~y[20:25]  # no kernel separates these
    with pytest.warns(ConvergenceWarning, match="not separa"):
        estimator.fit(form(X[:500]), y[:500])
    assert estimator.score(form(X[500:]), y[500:]) > 0.9


def test_soft_margin_does_not_mind_an_offset():
    X, y = planted(400, 3, flips=8)
    with pytest.warns(ConvergenceWarning, match="soft margin"):
        model = MaxMarginClassifier().fit(X + 1e6, y)
    assert model.score(X + 1e6, y) > 0.93
    assert model.separable_.tolist() == [False] and model.margin_.tolist() == [0]


def test_running_out_of_epochs_is_not_called_overlap():
    X, y = planted(2000, 5)
    with pytest.warns(ConvergenceWarning, match="is separable, but"):
        assert PerceptronClassifier(max_epochs=1).fit(X, y).separable_.all()


def test_warning_names_the_classes():
    with pytest.warns(ConvergenceWarning, match=r"\(For middle against the rest"):
        MaxMarginClassifier().fit([[0], [1], [2]], ["left", "middle", "right"])


def test_max_margin_agrees_with_svc():
    X, y = planted(60, 3)
    ours, svc = MaxMarginClassifier().fit(X, y), SVC(kernel="linear", C=1e9, tol=1e-8).fit(X, y)
    assert ours.support_.tolist() == sorted(svc.support_)
    scores = ours.decision_function(X) / ours.margin_
    assert scores == pytest.approx(svc.decision_function(X), rel=1e-3)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_grid_search_finds_the_degree_that_rings_need():
    X, y = make_circles(150, noise=0.05, factor=0.4, random_state=0)
    pipeline = make_pipeline(StandardScaler(), KernelPerceptronClassifier("polynomial"))
    search = GridSearchCV(pipeline, {"kernelperceptronclassifier__degree": [1, 2]}, cv=3).fit(X, y)
    assert list(search.best_params_.values()) == [2] and search.best_score_ > 0.95


@pytest.mark.parametrize(
    ("estimator", "name"),
    [
        (PerceptronClassifier("voted"), "variant"),
        (PerceptronClassifier(max_epochs=0), "max_epochs"),
        (MaxMarginClassifier(C=0), "C"),
        (KernelPerceptronClassifier("rbf"), "kernel"),
    ],
)
def test_bad_settings_are_named(estimator, name):
    with pytest.raises(sep.InputError, match=name):
        estimator.fit([[0], [1]], [0, 1])


def test_without_scikit_learn_the_error_names_the_extra():
    code = "import sys; sys.modules['sklearn'] = None; import separability.estimators"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "linear-separability[sklearn]" in run.stderr


def test_a_time_limit_leaves_a_fit_and_says_what_is_unknown():
    X = np.random.default_rng(0).normal(size=(400, 30))
    with pytest.warns(ConvergenceWarning, match="Raise time_limit"):
        model = MaxMarginClassifier(time_limit=0).fit(X, X[:, 0] > 0)
    assert model.separable_.tolist() == [None] and np.isnan(model.margin_).all()
    assert model.score(X, X[:, 0] > 0) > 0.8
    with pytest.raises(ValueError, match="time_limit"):
        MaxMarginClassifier(time_limit=-1).fit(X, X[:, 0] > 0)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_soft_margin_is_liblinear_s(form):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 4)) * [1, 10, 0.1, 1]
    y = X[:, 0] + rng.normal(size=300) > 0
    X -= X.mean(axis=0)
    with pytest.warns(ConvergenceWarning, match="not separable"):
        ours = MaxMarginClassifier().fit(form(X), y).coef_
    theirs = LinearSVC(dual=False, tol=1e-9).fit(X, y).coef_
    assert ours == pytest.approx(theirs / np.linalg.norm(theirs), abs=1e-3)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("kind", [PerceptronClassifier, MaxMarginClassifier])
def test_numbers_mean_what_they_do_in_check(kind):
    frame = pd.DataFrame({"n": [2**53, 2**53 + 1], "x": 0.5})
    assert kind().fit(frame, [0, 1]).separable_.tolist() == [True]
    line = [[0.1, 0.3], [0.2, 0.2], [0.3, 0.1]]
    verdicts = [kind(robust=robust).fit(line, [0, 1, 0]).separable_[0] for robust in (None, False)]
    assert verdicts == [False, True]
    tensor = Tensor(np.array([[0.5], [2.0]]))
    assert kind().fit(tensor, [0, 1]).predict(tensor).tolist() == [0, 1]


def test_categories_are_sent_to_an_encoder():
    X = pd.DataFrame({"site": pd.Categorical([1, 2, 3])})
    with pytest.raises(sep.InputError, match=r"'site'.*OneHotEncoder"):
        MaxMarginClassifier().fit(X, [0, 1, 0])
