import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import separability as sep

rng = np.random.default_rng(0)
CODES = np.arange(90) % 3
X = rng.normal(size=(90, 5)) + 9 * np.eye(5)[CODES]
FRAME = pd.DataFrame(X, columns=list("vwxyz"))
MANY, TWO = np.array(["a", "b", "c"])[CODES], np.where(CODES == 0, "in", "out")


def is_instant(result):
    return result.separable and result.iterations == 0 and "start" in result.claim


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_plane_that_separates_is_proved_as_it_is(form):
    model, earlier = LogisticRegression().fit(X, TWO), sep.max_margin(X, TWO)
    pair = model.coef_[0], model.intercept_[0]
    for start in model, pair, earlier, earlier.hyperplane, sep.load(earlier.to_json()):
        found = sep.check(form(X), TWO, start=start)
        assert is_instant(found) and found.verify(X, TWO)
    assert np.array_equal(found.hyperplane.coef, earlier.hyperplane.coef)
    assert is_instant(sep.check(form(X), TWO, start=model.sparsify(), method="perceptron"))


def test_classes_and_columns_are_matched():
    for start in LogisticRegression().fit(FRAME, TWO), sep.check(FRAME, TWO):
        other = FRAME.iloc[:, ::-1].assign(new=1.0)
        assert is_instant(sep.check(other, TWO, positive="in", start=start))
        assert is_instant(sep.check(FRAME, TWO, lift=2, start=start))
    assert is_instant(sep.check(FRAME, TWO, start=(pd.Series({"v": -1.0}), 4.5)))


def test_a_statsmodels_fit_is_a_start():
    api = pytest.importorskip("statsmodels.api")
    fit = api.OLS(np.where(CODES == 0, -1.0, 1.0), api.add_constant(FRAME)).fit()
    assert is_instant(sep.check(FRAME.iloc[:, ::-1], TWO, start=fit))


def test_a_plane_that_floats_cannot_hold_is_still_a_start():
    close, y = [[2**70 + k] for k in range(4)], [0, 0, 1, 1]
    assert is_instant(sep.check(close, y, start=sep.check(close, y)))


@pytest.mark.parametrize("size", [0, 1e-320, 1, 1e308])
def test_a_bad_start_changes_no_answer(size):
    start, mixed = (size * np.array([1, -1, 1, -1, 1]), -size), np.arange(90) % 2
    for y in TWO, mixed:
        found = sep.check(X, y, start=start)
        assert found.separable is (y is TWO) and found.verify(X, y)
        widest = sep.max_margin(X, y, start=start)
        assert widest.margin == pytest.approx(sep.max_margin(X, y).margin, rel=1e-5)
    assert sep.is_separable(X, TWO, start=sep.check(X, mixed))


@pytest.mark.parametrize("scheme", ["joint", "pairwise", "one-vs-rest"])
def test_many_classes_take_a_multinomial_model_or_an_earlier_table(scheme):
    model = LogisticRegression().fit(FRAME, MANY)
    turned = LogisticRegression().fit(FRAME, MANY)
    for name in "classes_", "coef_", "intercept_":
        setattr(turned, name, getattr(model, name)[::-1])
    earlier = sep.check_classes(FRAME, MANY, scheme)
    for start in model, turned, (model.coef_, model.intercept_), earlier:
        table = sep.check_classes(FRAME, MANY, scheme, start=start)
        assert all(map(is_instant, table["result"])) and table.verify(FRAME, MANY)
    wrong = sep.check_classes(FRAME, MANY, scheme, start=(-model.coef_, 0))
    assert wrong["separable"].all()


@pytest.mark.parametrize(
    ("start", "fault"),
    [
        ("plane", "must be a result"),
        (LogisticRegression(), "fitted linear model"),
        (([1, 2], 0), "2 columns, but the data has 5"),
        (([np.nan] * 5, 0), "not finite"),
        ((list("abcde"), 0), "must hold numbers"),
        ((np.ones((3, 5)), 0), "scores 3 classes"),
        ((pd.Series({"q": 1.0}), 0), "other columns"),
    ],
)
def test_what_is_no_plane_for_the_data_is_refused(start, fault):
    with pytest.raises(sep.InputError, match=f"start .*{fault}"):
        sep.check(FRAME, TWO, start=start)
