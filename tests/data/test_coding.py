"""`one_hot` and `missing`, against the same question on a table that pandas coded."""

import json

import dask.array as da
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from typer.testing import CliRunner

import separability as sep
from separability._cli import app
from separability._data import points as assembly
from separability._data.coding import Coding

BOTH = {"one_hot": True, "missing": "drop"}
GAPS = [0, 3, 4, 19]


def table(separable):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"x": rng.integers(-20, 20, 20) / 4, "c": rng.choice(list("pqr"), 20)})
    y = pd.Series(frame.x + 9 * (frame.c == "q") > 0.1 if separable else rng.random(20) > 0.5)
    y = y.map({True: "yes", False: "no"})
    frame.loc[[0, 19], "x"], frame.loc[3, "c"], y[4] = np.nan, None, None
    frame.loc[0, "c"] = "only in a row that is left out"
    return frame, y


def by_pandas(frame, y):
    kept = np.delete(np.arange(len(frame)), GAPS)
    return pd.get_dummies(frame.iloc[kept], prefix_sep="=", dtype=float), y.iloc[kept], kept


@pytest.mark.parametrize(
    ("ask", "separable", "rows"),
    [
        (sep.check, False, lambda found: found.witness.rows),
        (sep.max_margin, False, lambda found: found.witness.rows),
        (sep.max_margin, True, lambda found: found.support),
        (sep.fewest_errors, False, lambda found: np.r_[found.rows, *found.witnesses]),
        (sep.kernel_perceptron, False, lambda found: found.support),
    ],
)
def test_rows_are_positions_in_the_original_frame(ask, separable, rows):
    frame, y = table(separable)
    X, labels, kept = by_pandas(frame, y)
    found = ask(frame, y, **BOTH)
    assert rows(found).tolist() == kept[rows(ask(X, labels))].tolist()
    assert found.question.columns == tuple(X) == ("x", "c=p", "c=q", "c=r")
    loaded = sep.load(found.to_json())
    assert loaded.question.coding == Coding((*GAPS,), ("x", "c"), (None, ("p", "q", "r")))
    assert json.loads(found.to_json())["version"] >= 2
    assert "4 rows with a missing value left out" in str(found) or ask is sep.fewest_errors
    if ask is not sep.kernel_perceptron:
        assert loaded.verify(frame, y)
    if ask is not sep.fewest_errors:
        plt.close(sep.plot.points(frame, y, loaded).figure)


@pytest.mark.parametrize("scheme", ["pairwise", "one-vs-rest", "joint"])
def test_many_classes(scheme):
    frame, y = table(separable=False)
    y[10:16] = "perhaps"
    X, labels, kept = by_pandas(frame, y)
    found, expected = (
        sep.check_classes(frame, y, scheme, **BOTH),
        sep.check_classes(X, labels, scheme),
    )
    assert not found.separable.all()
    for ours, theirs in zip(found.result, expected.result, strict=True):
        assert ours.separable or ours.witness.rows.tolist() == kept[theirs.witness.rows].tolist()
    assert sep.load(found.to_json()).verify(frame, y)


def test_compare_and_is_separable():
    assert sep.is_separable(*table(separable=True), **BOTH)
    assert not sep.compare(*table(separable=False), ["auto"], **BOTH).separable.any()


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        pa.Table.from_pandas,
        lambda frame: frame.astype({"c": "category"}),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.to_numpy().tolist(),
    ],
)
def test_every_container_is_coded_alike(convert):
    frame, y = table(separable=False)
    expected, found = sep.check(frame, y, **BOTH), sep.check(convert(frame), y, **BOTH)
    assert found.witness.rows.tolist() == expected.witness.rows.tolist()
    assert expected.verify(convert(frame), y)


@pytest.mark.parametrize(
    "convert", [np.array, list, sparse.csc_array, da.from_array, np.ma.masked_invalid, pd.DataFrame]
)
def test_a_matrix_may_have_gaps(convert):
    X = convert(np.array([[np.nan], [1], [9], [2], [np.nan], [3]]))
    y = [0, 0, None, 1, 1, 0]
    result = sep.check(X, y, **BOTH)
    assert (result.witness.rows.tolist(), result.question.coding.dropped) == ([1, 3, 5], (0, 2, 4))
    assert result.verify(X, y)


def test_the_flags_give_the_same_answer(tmp_path):
    frame, y = table(separable=False)
    frame.assign(y=y).to_csv(path := tmp_path / "table.csv", index=False)
    flags = ["--target", "y", "--one-hot", "--missing", "drop"]
    record = json.loads(CliRunner().invoke(app, ["check", str(path), *flags, "--json"]).stdout)
    result = sep.check(frame, y, decimal=True, **BOTH)
    assert record["witness"]["lines"] == (result.witness.rows + 2).tolist()
    assert record["question"]["columns"] == list(result.columns)
    (stored := tmp_path / "proof.json").write_text(result.to_json())
    assert CliRunner().invoke(app, ["verify", str(path), str(stored), *flags]).exit_code == 0


def test_verify_rejects_other_gaps_categories_and_rows():
    frame, y = table(separable=True)
    result = sep.check(frame, y, **BOTH)
    assert result.verify(frame, y)
    assert not result.verify(frame.fillna({"x": 1.0}), y)
    assert not result.verify(frame.replace({"c": {"p": "s"}}), y)
    assert not result.verify(frame.replace({"c": {"p": "q", "q": "p"}}), y)
    assert not result.verify(frame.rename(columns={"c": "d"}), y)

    frame, y = table(separable=False)
    edits = [
        lambda record: record["question"]["coding"]["dropped"].append(7),
        lambda record: record["question"]["columns"].reverse(),
        lambda record: record["question"]["coding"]["levels"].pop(),
        lambda record: record["witness"]["rows"].__setitem__(0, 0),
    ]
    for edit in edits:
        edit(record := sep.check(frame, y, **BOTH).to_dict())
        assert not sep.load(json.dumps(record)).verify(frame, y)


def test_new_rows_are_coded_by_name_and_by_the_stored_levels():
    fit = sep.load(sep.kernel_perceptron(*table(separable=True), **BOTH).to_json())
    new = pd.DataFrame({"other": 0, "c": ["r", "q"], "x": [1.5, 2.0]})
    points = fit.question.coding.points(new)
    assert points.source.take(slice(None)).tolist() == [[1.5, 0, 0, 1], [2, 0, 1, 0]]
    assert fit.decision_function(new).tolist() == fit.decision_function(points.source).tolist()
    assert np.isnan(fit.decision_function(new.assign(x=[1, None]))).tolist() == [False, True]
    for bad, message in [
        (new.assign(c="z"), "'z' is not among the categories"),
        (new.drop(columns="c"), "one column named 'c'"),
    ]:
        with pytest.raises(sep.InputError, match=message):
            fit.decision_function(bad)


@pytest.mark.parametrize("most_dense", [0, 10**6])
def test_coding_rounds_no_number(monkeypatch, most_dense):
    monkeypatch.setattr(assembly, "_MOST_DENSE_ONE_HOT_CELLS", most_dense)
    big = [None, *(2**60 + k % 2 for k in range(40))]
    data = pa.table({"n": big, "c": [f"c{k // 2}" for k in [0, *range(40)]]})
    assert sep.check(data, [0, *(k % 2 for k in range(40))], **BOTH).separable is True


def test_data_that_needs_neither_is_stored_as_before():
    result = sep.check(pd.DataFrame({"a": [1, 2]}), [0, 1], robust=False, **BOTH)
    assert (result.to_dict()["version"], result.question.coding) == (1, None)


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        ({"c": ["a", "b", "a"]}, {"missing": "drop"}, "row 0, column 'c'.* one_hot=True"),
        ({"c": ["a", None, "b"]}, {"one_hot": True}, "row 1, column 'c'.* missing=\"drop\""),
        ({"x": [None, 1, np.inf], "c": list("aba")}, BOTH, "row 2, column 'x': inf"),
        ({"x": [None, 1, "oops"]}, BOTH, "row 2, column 'x': found the text 'oops'"),
        ({"x": [1, 2, 3], "z": [None] * 3}, BOTH, "'z': every value is missing"),
        ({"x": [None, 2, 3], "z": [1, None, None]}, BOTH, "every row has a missing value"),
        ({"x": [1, 2, 3]}, {"missing": "fill"}, "unknown missing 'fill'"),
        ({"x": [1, 2, 3]}, {"one_hot": "no"}, "one_hot must be True or False"),
    ],
)
def test_a_refusal_names_the_place_and_the_argument(X, options, message):
    with pytest.raises(sep.InputError, match=message):
        sep.check(pd.DataFrame(X), [0, 1, 0], **options)


def test_one_hot_has_a_limit():
    with pytest.raises(sep.InputError, match="limit of 5,000"):
        sep.check([[f"w{k // 2}"] for k in range(10_002)], [0, 1] * 5001, one_hot=True)
