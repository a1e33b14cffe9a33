import json
from dataclasses import replace
from functools import partial

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, load_iris

import separability as sep
from separability._budget import Budget
from separability._data.points import read_points
from separability._data.rivals import RivalRows
from separability._data.system import System
from separability._numeric.arrays import densified

# Three intervals: the middle one cannot be cut from the rest, yet three scores order them.
LINE = np.array([[0.0], [1], [3], [4], [6], [7]]), np.array(list("aabbcc"))


def test_iris_pairs_cite_rows_of_the_whole_table():
    X, y = load_iris(return_X_y=True)
    table = sep.check_classes(X, y, decimal=True)
    assert list(zip(table.negative, table.positive, table.separable, strict=True)) == [
        (0, 1, True),
        (0, 2, True),
        (1, 2, False),
    ]
    witness = table.result[2].witness
    assert set(y[witness.rows]) == {1, 2}
    assert table.witness_size[2] == len(witness.rows)
    assert all(sep.Result.from_json(result.to_json()).verify(X, y) for result in table.result)
    assert not table.result[2].verify(X, (y + 1) % 3)


def test_joint_is_weaker_than_one_against_the_rest():
    assert sep.check_classes(*LINE, "one-vs-rest").separable.tolist() == [True, False, True]
    (result,) = sep.check_classes(*LINE, "joint").result
    scores = result.surface
    winners = (LINE[0] @ scores.coef.T + scores.intercept).argmax(axis=1)
    assert [scores.classes[k] for k in winners] == list(LINE[1])
    assert sep.Result.from_json(result.to_json()).verify(*LINE)
    assert not result.verify(LINE[0][::-1], LINE[1])


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("method", ["auto", "linprog"])
def test_joint_is_stronger_than_pairwise(form, method):
    # A pinwheel: each pair has a line, but the three lines cannot meet in a point.
    X = np.array([[0, 0], [20, 0], [10, 1], [0, 17], [4, 8], [-6, -8.0]])
    y = [0, 0, 1, 1, 2, 2]
    assert sep.check_classes(form(X), y, method=method).separable.all()
    (result,) = sep.check_classes(form(X), y, "joint", method=method).result
    assert result.separable is False
    assert sep.Result.from_json(result.to_json()).verify(X, y)
    forged = replace(result.witness, rivals=(result.witness.rivals + 1) % 3)
    assert not replace(result, witness=forged).verify(X, y)


def test_joint_with_an_overlapping_pair_cites_that_pair():
    X, y = load_iris(return_X_y=True)
    (result,) = sep.check_classes(X, y, "joint").result
    assert set(y[result.witness.rows]) == {1, 2}
    assert result.verify(X, y)
    assert "no set of linear scores" in str(result)


def test_joint_on_labels_made_by_many_scores():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90, 2))
    angles = np.arange(26) * 2 * np.pi / 26
    y = (X @ np.array([np.cos(angles), np.sin(angles)])).argmax(axis=1)
    (result,) = sep.check_classes(X, y, "joint", intercept=False).result
    assert result.separable is True
    assert result.verify(X, y)


def test_workers_change_nothing():
    X, y = load_iris(return_X_y=True)
    alone, shared = (sep.check_classes(X, y, n_jobs=jobs).iloc[:, :-2] for jobs in (1, 2))
    assert alone.equals(shared)


def test_out_of_time_is_undecided():
    assert sep.check_classes(*LINE, time_limit=0).separable.tolist() == [None] * 3


@pytest.mark.parametrize(
    ("options", "message"), [({"scheme": "all"}, "unknown scheme"), ({"n_jobs": 0}, "n_jobs")]
)
def test_bad_arguments(options, message):
    with pytest.raises(sep.InputError, match=message):
        sep.check_classes(*LINE, **options)


def test_a_continuous_target_is_refused():
    with pytest.raises(sep.InputError, match="2,000 classes; the limit"):
        sep.check_classes(np.arange(2000), np.arange(2000) / 7)


def test_no_test_is_begun_once_time_is_up(monkeypatch):
    monkeypatch.setattr("separability._questions.classes.ask.run", None)
    table = sep.check_classes([0, 1, 2, 3], list("abbc"), time_limit=0)
    assert table.rows.tolist() == [3, 2, 3]
    assert table.negative.tolist() == list("aab")
    assert table.result[2].stop is sep.methods.Stop.TIME_LIMIT


def test_pairs_that_never_began_cost_nothing(monkeypatch):
    begun = []
    monkeypatch.setattr(Budget, "expired", property(lambda _: len(begun) > 1))
    monkeypatch.setattr("separability._questions.classes.ask.not_begun", None)
    X, y = np.arange(2000), np.arange(2000) // 2
    table = sep.check_classes(X, y, progress=begun.append)
    monkeypatch.undo()
    assert len(table) == 499_500 and table.separable[:3].tolist() == [True, True, None]
    assert "Undecided (time limit): 499,498" in str(table) and table.head(2).verify(X, y)
    assert table.result.iloc[-1].question.positive == table.positive.iloc[-1] == 999
    assert str(sep.load(table.head(4).to_json())) == str(table.head(4))


def test_the_margin_is_said_not_to_be_the_widest():
    assert "max_margin gives the widest" in str(sep.check_classes(*LINE))


def test_numpy_scalars_as_arguments():
    table = sep.check_classes(*LINE, lift=np.int64(2), time_limit=np.float32(20))
    assert table.separable.tolist() == [True] * 3
    assert "polynomial of degree 2" in str(table.result[0])


@pytest.mark.parametrize("y", [LINE[1], [1, 1, "b", "b", 2.5, 2.5]])
@pytest.mark.parametrize("scheme", ["pairwise", "one-vs-rest", "joint"])
def test_the_table_is_saved_as_parquet(y, scheme, tmp_path):
    table = sep.check_classes(LINE[0], y, scheme)
    table[table.separable].to_parquet(tmp_path / "table.parquet")
    saved = pd.read_parquet(tmp_path / "table.parquet")
    assert saved.margin.tolist() == table.margin.dropna().tolist()
    assert all(sep.load(text).verify(LINE[0], y) for text in saved.result)


def test_the_table_is_still_a_data_frame():
    table = sep.check_classes(*LINE)
    assert type(table[["rows", "margin"]]) is type(table.describe()) is pd.DataFrame
    assert len(pd.concat([table, table]).query("rows == 4")) == 6
    assert json.loads(table.to_json(orient="records"))[2]["positive"] == "c"


def test_an_edited_table_is_rejected():
    table = sep.check_classes(*LINE, "one-vs-rest")
    assert table.verify(*LINE)
    assert not table.assign(separable=True).verify(*LINE)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, partial(da.from_array, chunks=70)])
def test_rival_rows_are_scored_without_being_made(form, intercept):
    rng = np.random.default_rng(0)
    X, codes = rng.integers(-3, 4, (200, 6)).astype(float), rng.integers(4, size=200)
    system = System.bare(RivalRows(read_points(form(X)).source, codes, 4, intercept))
    A, w = system.dense(), rng.integers(-5, 6, system.shape[1]).astype(float)
    some = np.array([0, 5, 31])
    parts = dict(system.map_scores(w, lambda rows, scores: (rows[some], scores), Budget()))
    assert np.array_equal(np.concatenate([parts[start][1] for start in sorted(parts)]), A @ w)
    assert all(np.array_equal(densified(parts[start][0]), A[start + some]) for start in parts)


@pytest.mark.parametrize("flipped", [False, True])
def test_joint_on_wide_data(flipped):
    X, y = load_digits(return_X_y=True)
    if flipped:
        X, y = np.vstack([X, (X[3] + X[13]) / 2]), np.append(y, 8)
    (result,) = sep.check_classes(X, y, "joint").result
    assert result.separable is not flipped and result.verify(X, y)
    if flipped:
        assert set(y[result.witness.rows]) == {3, 8}
    else:
        assert ((X @ result.surface.coef.T + result.surface.intercept).argmax(axis=1) == y).all()


def test_a_narrow_terminal_still_shows_the_verdicts():
    with pd.option_context("display.width", 40, "display.max_columns", 4):
        assert "separable" in repr(sep.check_classes(*LINE)).splitlines()[1]


def test_a_joint_summary_names_its_lift():
    (result,) = sep.check_classes(LINE[0], list("abcabc"), "joint", lift=5).result
    assert "degree-5 polynomial scores" in str(result)
