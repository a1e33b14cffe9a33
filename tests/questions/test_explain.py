from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.svm import SVC

import separability as sep
from separability._budget import Budget, OutOfMemory
from separability._data.question import pose
from separability._questions.explain import inquiry
from separability._questions.explain.held_out import held_out

X = np.random.default_rng(0).normal(size=(40, 4))
Y = X[:, 1] > X[:, 3]


@pytest.fixture(autouse=True)
def few_shuffles(monkeypatch):
    monkeypatch.setattr(inquiry, "_DRAWS", 9)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_separable_data_gets_margin_chance_features_and_accuracy(form):
    report = sep.explain(form(X), Y)
    assert report and report.stop is sep.Stop.PROVED and report.verify(X, Y)
    assert report.margin.margin == pytest.approx(sep.max_margin(X, Y).margin, rel=1e-5)
    assert (report.features.columns, report.shuffles.p_separable) == ([1, 3], 0.1)
    assert report.held_out.accuracy > 0.8 > report.held_out.majority == max(Y.mean(), 1 - Y.mean())
    assert report.errors is report.suspects is report.pairs is None
    assert np.abs(report.picture.across).min() == pytest.approx(report.margin.margin)
    assert np.array_equal(report.picture.across > 0, Y)
    assert sep.load(report.to_json()).to_html() == report.to_html()


def test_a_report_predicts_with_its_best_plane():
    report = sep.load(sep.explain([0, 1, 3], ["low", "low", "up"]).to_json())
    assert report.decision_function([0, 5]) == pytest.approx([-2, 3])
    assert sep.check([0, 1, 3], ["low", "low", "up"], start=report).iterations == 0
    x = [0, 1, 2, 3, 4, 5, 6]
    assert sep.explain(x, list("abaaabb")).predict(x).tolist() == list("aaaaabb")
    assert sep.explain(x, list("aabbbcc")).predict(x).tolist() == list("aabbbcc")


@pytest.mark.parametrize(
    ("y", "headline"),
    [("aabbcc", "Undecided (time limit) for all"), ("ababcc", "Not separable (proved): some")],
)
def test_the_pairs_stand_when_the_joint_test_does_not_finish(y, headline, monkeypatch):
    def hurried(*data, **options):
        return sep.check_classes(*data, **options | {"time_limit": 0 if "scheme" in options else 9})

    monkeypatch.setattr(inquiry, "check_classes", hurried)
    report = sep.explain(range(6), list(y))
    assert str(report).startswith(headline) and report.unfinished == ("the joint test",)
    assert report.verify(range(6), list(y)) is (report.separable is False)


def test_held_out_rows_are_not_seen_by_their_fit():
    wide, y = np.random.default_rng(0).normal(size=(60, 200)), np.arange(60) % 2
    assert SVC(kernel="linear", C=1e6).fit(wide, y).score(wide, y) == 1
    scored = held_out(pose(wide, y)[0], Budget(), seed=0)
    assert scored.tested == (30, 30) and scored.accuracy < 0.75


def test_a_lone_row_of_a_class_cannot_be_held_out():
    report = sep.explain([0, 1, 2, 3], [0, 0, 0, 1])
    assert report.held_out is None and not report.unfinished
    assert "one class has a single row" in str(report)


def test_overlap_is_explained_at_the_callers_rows():
    frame = pd.DataFrame({"n": [None, 1, 2, 2, 3, 4, 5], "kind": list("uuvvuvu")})
    y = list("aaabbbb")
    report = sep.load(sep.explain(frame, y, one_hot=True, missing="drop").to_json())
    assert report.separable is False and report.verify(frame, y)
    assert report.errors.conflicts == ((2, 3),) and set(report.suspects["row"][:2]) == {2, 3}
    assert report.picture.rows.tolist() == [1, 2, 3, 4, 5, 6]
    assert "2 lines: 12, 13." in report.summary(np.arange(10, 17))


def test_many_classes_get_the_table_of_pairs():
    x, y = [0, 1, 5, 7, 6, 8], list("aabbcc")
    report = sep.explain(x, y)
    assert report.pairs["separable"].tolist() == [True, True, False] and not report
    assert "No plane splits 1 (proved): b / c." in str(report)
    titles = [value for name, value in Page(report.to_html()).attributes if name == "title"]
    assert len(titles) == 6 and "c / b: not separable" in titles
    assert sep.explain(x, y, positive="a").margin.margin == pytest.approx(2)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_of_very_many_classes_the_most_crowded_are_paired(form, monkeypatch):
    monkeypatch.setattr(inquiry, "_MOST_PAIRED", 2)
    x, y = form(np.c_[[np.nan, 0, 1, 50, 51, 20, 22, 21, 23]]), list("aaabbccdd")
    report = sep.explain(x, y, missing="drop")
    (pair,) = report.pairs["result"]
    assert set(pair.witness.rows) <= {5, 6, 7, 8} and report.verify(x, y)
    assert "Of all 6 pairs" in str(report) and "(proved): c / d." in str(report)


@pytest.mark.parametrize("classes", [[0, 0, 1, 1], [0, 1, 0, 1], [0, 1, 2, 1]])
def test_the_page_fetches_nothing_and_users_text_stays_text(classes):
    name = "\"'><img src=x onerror=f()></style>é\x1b"
    page = sep.explain(
        pd.DataFrame({name: [0, 1, 2, 3]}), [name + str(k) for k in classes]
    ).to_html()
    parsed = Page(page)
    assert not parsed.tags & {"img", "script", "link", "a", "iframe"} and "svg" in parsed.tags
    assert not {key for key, _ in parsed.attributes} & {"src", "href", "onerror"}
    assert name[:-1] + "\\x1b" in parsed.text and page.isascii() and "url(" not in page


def test_what_did_not_fit_is_named(monkeypatch):
    def hurried(*data, **options):
        return sep.permutation_test(*data, **options | {"time_limit": 0})

    def too_large(*data, **options):
        raise OutOfMemory("a copy")

    monkeypatch.setattr(inquiry, "permutation_test", hurried)
    monkeypatch.setattr(inquiry, "fewest_features", too_large)
    report = sep.explain(X, Y)
    assert report.stop is sep.Stop.TIME_LIMIT and report.verify(X, Y)
    for text in str(report), report.to_html():
        assert "Time ran out on the shuffles." in text and "short for the fewest features" in text


def test_the_parts_share_the_time_limit(monkeypatch):
    limits = []

    def watched(*data, **options):
        limits.append(options["time_limit"])
        return sep.fewest_errors(*data, **options)

    monkeypatch.setattr(inquiry, "fewest_errors", watched)
    for limit in 5, 300, None:
        sep.explain([0, 1, 2], [0, 1, 0], time_limit=limit)
    assert limits[0] < 5 and 10 < limits[1] <= 100 and limits[2] == 10


@pytest.mark.parametrize("y", [Y, np.arange(40) % 3])
def test_with_no_time_it_is_undecided(y):
    report = sep.load(sep.explain(X, y, time_limit=0).to_json())
    assert report.separable is None and not report.verify(X, y)
    assert "Time ran out on" in report.to_html()
    with pytest.raises(sep.UndecidedError):
        bool(report)


def test_the_plane_that_predicts_survives_rounding():
    """The widest plane leans on one last bit of the first column."""
    report = sep.explain([[1e9, 0], [1e9 + 2**-23, 1e-9]], [0, 1])
    assert report.predict([[1e9 + 2**-23, 0], [1e9, 1e-9]]).tolist() == [0, 1]
