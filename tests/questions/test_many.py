import itertools
import json
import pickle
import subprocess
import sys
import tracemalloc
from fractions import Fraction

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import separability as sep
from separability._budget import Budget
from separability._solve import many
from separability.checker import holds
from tests.support import ROOT

SQUARE = [[0, 0], [0, 1], [1, 0], [1, 1]]


def coins(rows, count, seed=0):
    return np.random.default_rng(seed).random((rows, count)) < 0.5


def gaussian(rows, columns, seed=1):
    return np.random.default_rng(seed).normal(size=(rows, columns))


def cube(variables):
    X = np.array(list(itertools.product([0, 1], repeat=variables)))
    return X, (np.arange(2 ** len(X)) >> np.arange(len(X))[:, None]) & 1


def layer_normed(X):
    return ((X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, keepdims=True)).astype(np.float32)


G = gaussian(60, 29)
KINDS = {
    "gaussian": G,
    "float32": G.astype(np.float32),
    "float16": G.astype(np.float16),
    "typed": G.round(2) + 2000,
    "typed in float32": G.round(2).astype(np.float32),
    "whole": np.rint(3 * G).astype(int),
    "fractions": np.rint(9 * G[:16, :7]).astype(int) * Fraction(1, 3),
    "sparse": sparse.csr_array(G * (gaussian(60, 29, 2) > 0)),
    "dask": da.from_array(G[:20, :9], chunks=10),
    "repeated columns": np.c_[G, G[:, :4], np.zeros(60), np.full(60, 0.1)],
    "one-hot": np.c_[G[:, :25], np.eye(5)[np.arange(60) % 5]],
    "low rank": G @ gaussian(29, 45, 3),
    "wide and of low rank": G[:, :27] @ gaussian(27, 90, 3),
    "layer norm": layer_normed(G),
    "wide": gaussian(20, 90),
    "repeated rows": G[np.arange(60) % 58],
    "tall": gaussian(700, 3),
    "of many sizes": G * 10.0 ** np.arange(-70, 75, 5),
    "huge": G * 1e300,
    "zero": np.zeros((6, 2)),
}


@pytest.mark.parametrize("X", KINDS.values(), ids=KINDS)
def test_every_verdict_is_that_of_check_and_verifies(X):
    Y = coins(X.shape[0], 8)
    Y[:, 0] = (X @ np.ones(X.shape[1], int)) > np.median(np.asarray(X @ np.ones(X.shape[1], int)))
    Y[0, 0] |= not Y[:, 0].any()
    table = sep.check_many(X, Y)
    assert table.separable.tolist() == [sep.check(X, y).separable for y in Y.T]
    assert table.positives.tolist() == Y.sum(axis=0).tolist()
    assert table.verify(X, Y) and not table.verify(X, Y[::-1] ^ coins(len(Y), 8, 5))


@pytest.mark.parametrize(
    "options",
    [
        {"intercept": False},
        {"lift": 2},
        {"lift": "sphere"},
        {"robust": False},
        {"decimal": True},
        {"method": "linprog"},
        {"positive": False},
        {"start": (np.ones(3), 0.0)},
    ],
    ids=str,
)
def test_the_options_are_those_of_check(options):
    X, Y = gaussian(18 if options.get("lift") == 2 else 9, 3), coins(18, 12)
    table = sep.check_many(X, Y := Y[: len(X)], **options)
    alone = [sep.check(X, y, **options) for y in Y.T]
    assert [r.question for r in table.result] == [r.question for r in alone]
    assert table.separable.tolist() == [r.separable for r in alone]
    assert table.verify(X, Y)


def test_the_threshold_functions_of_four_variables():
    X, Y = cube(4)
    table = sep.check_many(X, Y)
    assert table.separable.sum() == 1882
    assert table.iloc[::997].verify(X, Y) and table.iloc[[0, -1]].verify(X, Y)


@pytest.mark.parametrize("kind", ["gaussian", "float16", "one-hot", "layer norm", "sparse", "wide"])
def test_most_labellings_are_never_solved_alone(kind):
    X = KINDS[kind][:, :15] if kind in ("gaussian", "float16") else KINDS[kind]
    table = sep.check_many(X, coins(X.shape[0], 60))
    assert sum(result.unit == "shared steps" for result in table.result) > 48


@pytest.mark.parametrize("labels", [(0, 1), (False, True), (-1.0, 1.0), ("no", "yes")])
def test_a_constant_labelling_is_answered(labels):
    Y = np.array(labels)[[[0, 1, 0], [0, 1, 0], [0, 1, 0], [0, 1, 1]]]
    table = sep.check_many(SQUARE, Y)
    assert table.separable.all() and table.positives.tolist() == [0, 4, 1]
    assert [r.hyperplane.intercept for r in table.result[:2]] == [-1, 1]
    for result, y in zip(sep.load(table.to_json()).result, Y.T, strict=True):
        assert result.verify(SQUARE, y) and holds(result.to_json(), SQUARE, y.tolist())
        assert list(result.predict(SQUARE)) == list(y) and "Separable" in str(result)
    assert not table.result[0].verify(SQUARE, Y[:, 1]) and not table.verify(SQUARE, Y[:, ::-1])
    assert not holds(table.result[0].to_json(), SQUARE, Y[:, 1].tolist())
    assert sep.check_many([[-1], [1]], [[1], [1]], intercept=False).separable.tolist() == [False]


def test_a_witness_is_worked_out_when_it_is_read_from_the_data_as_it_was():
    X, Y = gaussian(80, 12), coins(80, 5)
    original, table = X.copy(), sep.check_many(X, Y := np.c_[Y, X[:, 0] > 0])
    X[:], labels, Y[:] = 0, Y.copy(), False
    result = table.result[0]
    assert "Not separable (proved)" in str(result) and str(table) and result._repr_html_()
    assert result.witness.is_pending and table.result[0] is result
    assert len(result.witness.rows) == 14 and type(result.witness) is sep.Witness
    assert holds(table.result[1].to_json(), original.tolist(), labels[:, 1].tolist())
    assert pickle.loads(pickle.dumps(table)).verify(original, labels)


def test_half_precision_gets_planes_that_survive_it():
    X = layer_normed(gaussian(300, 60) * np.geomspace(30, 1, 60)).astype(np.float16)
    scores = X.astype(float) @ gaussian(60, 10, 4)
    Y = scores > np.median(scores, axis=0)
    table = sep.check_many(X, Y)
    assert table.separable.tolist() == [sep.check(X, y).separable for y in Y.T]
    assert table[table.separable.eq(True)].verify(X, Y)


def test_real_activations(shared_data):
    data = np.load(shared_data / "real" / "tokens.npz")
    X, Y = data["X"], np.delete(data["Y"], 18, axis=1)  # which is too coarse, and slow
    table = sep.check_many(X, Y)
    assert table.separable.sum() == 26 and table.iloc[[16, 18, 22]].verify(X, Y)


def test_frames_are_matched_by_name_and_may_have_gaps():
    X = pd.DataFrame({"x": [0, 1, np.nan, 3, 4, 5], "kind": list("aabbab")})
    Y = pd.DataFrame(
        {"=late": list("nnnyyy"), "odd": [0, 1, 0, None, 0, 1], "mid": [0, 1, 1, 0, 0, 1]}
    )
    table = sep.check_many(X, Y, one_hot=True, missing="drop")
    alone = [sep.check(X, Y[name], one_hot=True, missing="drop") for name in Y]
    assert [r.question for r in table.result] == [r.question for r in alone]
    assert table.separable.tolist() == [r.separable for r in alone]
    assert table.verify(X, Y.iloc[:, ::-1]) and not table.verify(X, Y.drop(columns="odd"))
    assert table.to_csv(index=False).splitlines()[1].startswith("'=late,3,True")


def test_a_class_against_the_rest_in_each_column():
    Y = np.array([list("abc" + "a"), list("bcbd"), list("bbba")]).T
    table = sep.check_many(SQUARE, Y, positive="a")
    assert table.positives.tolist() == [2, 0, 1] and table.separable.tolist() == [False, True, True]
    assert table.verify(SQUARE, Y)


def test_an_id_that_alone_separates_any_labelling_is_refused():
    X = pd.DataFrame({"id": range(16), "x": [0.5, 1.5] * 8})
    Y = np.c_[np.arange(16) % 2, np.arange(16) // 8]
    with pytest.raises(sep.InputError, match="only to name the rows"):
        sep.check_many(X, Y)
    assert sep.check_many(X, Y, keep_ids=True).separable.all()


@pytest.mark.parametrize(
    ("Y", "options", "message"),
    [
        (np.zeros((3, 4)), {}, "transpose Y"),
        ([[0, 0], [1, 1], [0, 2], [1, 0]], {}, "Y, column 1 has 3 classes"),
        ([[0, 0], [1, 1], [0, np.nan], [1, 0]], {}, "Y, row 2, column 1: the label is missing"),
        ([[0, 0], [1, 0], [0, np.inf], [1, 0]], {}, "Y, column 1.*infinite"),
        (np.eye(4), {"positive": 7}, "not among the labels"),
        (pd.DataFrame(np.eye(4), columns=list("abca")), {}, "more than one column named a"),
        (np.zeros((4, 0)), {}, "no columns"),
        ("target", {}, "labelling in each column"),
    ],
)
def test_bad_labellings(Y, options, message):
    with pytest.raises(sep.InputError, match=message):
        sep.check_many(SQUARE, Y, **options)


def test_a_time_limit_keeps_the_verdicts_so_far(monkeypatch):
    X, Y = gaussian(2000, 60), coins(2000, 200)
    seen = []
    monkeypatch.setattr(Budget, "expired", property(lambda _: bool(seen)))
    table = sep.check_many(X, Y, time_limit=100, progress=seen.append)
    monkeypatch.undo()
    decided = table[table.separable.notna()]
    assert 0 < len(decided) < 200 and seen[-1] == f"{len(decided)} of 200 labellings done"
    assert table.stop is sep.Stop.TIME_LIMIT and "Undecided (time limit)" in str(table)
    assert decided.head(2).verify(X, Y) and not table.tail(1).verify(X, Y)


def test_working_memory_does_not_grow_with_the_labellings():
    def peak(count):
        Y = coins(600, count)
        tracemalloc.start()
        sep.check_many(X, Y)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    X = gaussian(600, 60)
    assert peak(2500) < 1.2 * peak(250)


def test_workers_and_an_earlier_table_change_no_verdict():
    X, Y = sparse.random_array((150, 60), density=0.03, rng=0).tocsr(), coins(150, 6)
    alone, shared = (sep.check_many(X, Y, n_jobs=jobs) for jobs in (1, 2))
    assert alone.iloc[:, :-2].equals(shared.iloc[:, :-2])
    first = sep.check_many(KINDS["wide"], Y[:20])
    again = sep.check_many(KINDS["wide"], Y[:20], start=first)
    assert again.separable.all() and {result.iterations for result in again.result} == {0}


def test_the_table_is_a_data_frame_that_prints_its_answer(tmp_path):
    table = sep.check_many(*cube(3))
    first, header, *_ = str(table).splitlines()
    assert first == "Separable (proved): 104 of 256 labellings. Not separable (proved): 152."
    assert header.split()[:3] == ["labelling", "positives", "separable"]
    assert "246 more" in str(table) and len(table.details().splitlines()) > 256
    part = pd.concat([table.query("positives == 4"), table.head(2)]).sort_values("margin")
    part.to_json(tmp_path / "part.json")
    assert sep.load(tmp_path / "part.json").verify(*cube(3))
    assert part.result.map(bool).tolist() == part.separable.tolist()
    assert type(table[["separable"]]) is type(table[1:9].describe()) is pd.DataFrame
    assert json.loads(table.head(1).to_json(orient="records"))[0]["separable"] is True
    for edit in {"separable": True}, {"positives": 4}, {"labelling": 0}, {"margin": 1.0}:
        assert not table.head(8).assign(**edit).verify(*cube(3))


@pytest.mark.parametrize("ask", [sep.check, sep.check_classes, sep.check_many, sep.find_halfspace])
def test_a_setting_of_a_method_is_sent_to_it(ask):
    data = (SQUARE, [0, 0, 0, 1])[: 1 if ask is sep.find_halfspace else 2]
    with pytest.raises(TypeError, match=r"method=Perceptron\(max_epochs=3\)"):
        ask(*data, max_epochs=3)
    with pytest.raises(TypeError, match="unexpected keyword"):
        ask(*data, nonsense=3)


def test_the_picture_names_few_labellings_and_counts_many():
    few = sep.check_many(
        SQUARE, pd.DataFrame({"$and$": [0, 0, 0, 1], "xor": [0, 1, 1, 0], "no": 0})
    )
    ax = sep.plot.labellings(few)
    assert [label.get_text() for label in ax.get_yticklabels()] == [r"\$and\$", "xor", "no"]
    assert [line.get_ydata()[0] for line in ax.lines] == [0, 2, 1]
    assert ax.lines[0].get_xdata() == few.margin[0]
    (curve,) = sep.plot.labellings(sep.check_many(*cube(3))).lines
    assert curve.get_ydata()[[0, 2, 4]] == pytest.approx([1, 12 / 28, 14 / 70])


def test_thin_margins_and_half_precision_are_finished_in_the_shared_basis():
    """Near capacity, some labellings separate, some do not, and some only as they are stored."""
    X, Y = (gaussian(140, 69) + 10).astype(np.float16), coins(140, 40)
    table = sep.check_many(X, Y)
    assert [r.stop for r in table.result] == [sep.check(X, y).stop for y in Y.T]
    assert table.stop is sep.Stop.TOO_COARSE and table[table.separable.notna()].verify(X, Y)
    coarse = table.result[table.separable.isna()]
    assert "no plane survives rounding" in [result.claim for result in coarse]
    assert {result.best.errors for result in coarse} == {0}


@pytest.mark.parametrize("kind", ["cube", "gaussian", "typed", "one-hot", "sparse"])
@pytest.mark.parametrize("intercept", [True, False])
def test_the_compiled_loops_give_the_same_verdicts(kind, intercept, monkeypatch):
    X = np.array(list(itertools.product([-1, 1], repeat=5))) if kind == "cube" else KINDS[kind]
    X = X[:32, -8:] if kind in ("one-hot", "sparse") else X[:32, :5]
    Y = (X @ gaussian(X.shape[1], 150) > X.mean(axis=0) @ gaussian(X.shape[1], 150)) ^ (
        np.arange(32)[:, None] == np.arange(150) % 40
    )
    plain = sep.check_many(X, Y, intercept=intercept)
    monkeypatch.setattr(many, "_TRIAL", 2)
    monkeypatch.setattr(many, "_WORTH_COMPILING", 0)
    monkeypatch.setattr(many, "LARGEST_ORDER", 0)
    table = sep.check_many(X, Y, intercept=intercept)
    assert table.separable.equals(plain.separable) and table.iloc[::7].verify(X, Y)
    assert sum(r.iterations == 1 and r.unit == "shared steps" for r in table.result) > 20


def test_small_batches_wait_for_no_compiler(monkeypatch):
    monkeypatch.setattr(many, "Tiny", None)
    assert sep.check_many(*cube(4)).separable.sum() == 1882


def test_a_stored_table_verifies_with_no_solver(tmp_path):
    sep.check_many(*cube(2)).to_json(tmp_path / "table.json")
    code = f"""
import pathlib, sys
for name in "separability._solve separability.methods scipy.optimize numba".split():
    sys.modules[name] = None
import separability as sep
table = sep.load(pathlib.Path({str(tmp_path / "table.json")!r}))
assert table.verify(*{[part.tolist() for part in cube(2)]})
"""
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT)
