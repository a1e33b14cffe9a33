"""Formats other than CSV, each written by its usual library."""

import gzip
import io
import json
import pickle
import sys
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import savemat

import separability as sep
from separability._data.files import loading, reading
from tests.support.formats import arrays, table_file, workbook, written
from tests.support.table_files import mentions, reader, refusal  # noqa: F401

X = np.array([[0.1, -2.0], [1.234, 0.0], [1e-9, 7.0]])
Y = np.array([1, -1, 1])
KINDS = ["xlsx", "parquet", "feather", "stata", "spss", "sas", "r"]
KINDS += ["npz", "hdf5", "safetensors", "libsvm"]


def parquet(frame):
    pytest.importorskip("pyarrow")
    return written(frame.to_parquet)


def sample(kind):
    frame = pd.DataFrame({"x1": X[:, 0], "x2": X[:, 1], "y": Y})
    if kind == "xlsx":
        return workbook(data=[list(frame), *frame.to_numpy().tolist()])
    if kind == "libsvm":
        file = io.BytesIO()
        pytest.importorskip("sklearn.datasets").dump_svmlight_file(X, Y, file, zero_based=False)
        return file.getvalue()
    if kind in ("npz", "hdf5", "safetensors"):
        return arrays(kind, X=X, y=Y)
    return table_file(kind, frame)


@pytest.mark.parametrize("kind", KINDS)
def test_a_format_is_known_by_its_content(read, kind):
    table = read(gzip.compress(sample(kind)), name="data")
    assert table.frame(table.names).to_dict("list") == {
        "x1": list(X[:, 0]),
        "x2": list(X[:, 1]),
        "y": list(Y),
    }
    data = table.problem("Y", ignore=["x1"])
    assert (data.names, data.X.shape, repr(data.y.tolist())) == (["x2"], (3, 1), "[1, -1, 1]")
    assert sep.check(data.points, data.y, decimal=True).separable is False
    assert table.notes == []
    assert "--delimiter does not apply" in refusal(read, sample(kind), delimiter=",")


@pytest.mark.parametrize("kind", KINDS)
def test_a_damaged_or_misnamed_file_is_bad_input(read, kind):
    content = sample(kind)
    for damaged in (content[:4], content[: len(content) // 2] + b":", b"x,y\n1,2\n"):
        assert refusal(read, damaged, format=kind).isprintable()


@pytest.mark.parametrize(
    ("kind", "module"),
    [
        ("xlsx", "python_calamine"),
        ("libsvm", "sklearn.datasets"),
        ("spss", "pyreadstat"),
        ("r", "rdata"),
        ("hdf5", "h5py"),
        ("safetensors", "safetensors"),
    ],
)
def test_a_missing_library_names_its_extra(read, monkeypatch, kind, module):
    content = sample(kind)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ModuleNotFoundError, match=r"pip install .*\[files\]"):
        read(content)


def test_a_sheet_with_a_title_a_margin_and_numbers_as_text(read):
    rows = [["Title"], [], [None, "x", "y"], [None, 1.234, "a"], [], [None, " 2,5 ", "b"]]
    content = workbook(
        cover=[["Read me"]], data=rows, other=[["x", "y"], [9, "#DIV/0!"], [8, 1], [7, 0]]
    )
    table = read(content)
    data = table.problem("y")
    assert (data.X.tolist(), data.lines.tolist()) == ([[1.234], [2.5]], [4, 6])
    assert mentions(table.notes[0], "'data'", "--sheet")
    for sheet in ("OTHER", "3"):
        assert "row 2, column 'y'" in refusal(read(content, sheet=sheet).problem, "y")
    assert "cover, data, other" in refusal(read, content, sheet="4")


def test_parquet_keeps_each_type_as_stored(read):
    frame = pd.DataFrame(
        {
            "single": np.float32([0.1, 0.3]),
            "flag": [True, False],
            "big": [2**53, 2**53 + 1],
            "money": [Decimal("0.10000000000000000001"), Decimal("0.1")],
            "gap": pd.array([None, 1], "Int64"),
            "y": pd.Categorical(["a", "b"]),
        },
        index=[7, 3],
    )
    table = read(parquet(frame))
    assert table.problem("y", columns=["single", "flag"]).X[:, 1].tolist() == [1, 0]
    assert table.frame(["single"]).single.dtype == np.float32
    for name in ("big", "money"):
        data = table.problem("y", columns=[name])
        assert sep.check(data.points, data.y, decimal=True).separable is True
    assert "row 1, column 'gap'" in refusal(table.problem, "y")
    assert table.problem("y", ignore=["gap"]).names == ["single", "flag", "big", "money"]


def test_npz_keeps_its_dtype_and_finds_its_arrays(read):
    big = np.array([[2**53], [2**53 + 1]])
    data = read(written(np.savez, big, np.array([b"a", b"b"]))).problem(None)
    assert (data.points.values.tolist(), data.y.tolist()) == (big.tolist(), ["a", "b"])
    table = read(written(np.savez, X=X, kind=Y, weights=Y * 2))
    assert table.problem("kind").X.tolist() == table.matrix().X.tolist() == X.tolist()
    assert "kind, weights" in refusal(table.problem, None)
    assert "shape (2,)" in refusal(read(written(np.savez, X=X, y=Y[:2])).problem, None)
    assert "complex" in refusal(read(written(np.savez, X=X, y=Y * 1j)).problem, None)
    assert "named X" in refusal(read, written(np.savez, a=X, b=X))


def test_npz_gaps_are_named_or_dropped(read):
    table = read(written(np.savez, X=np.where(X == 0, np.nan, X), y=Y))
    assert mentions(refusal(table.problem, None), "row 2, column 'x2'", "--missing drop")
    assert table.problem(None, drop_missing=True).lines.tolist() == [1, 3]


def test_npz_is_never_unpickled(read):
    assert "Python objects" in refusal(
        read(written(np.savez, X=X, y=Y.astype(object))).problem, None
    )


def test_libsvm_lines_and_faults(read):
    pytest.importorskip("sklearn")
    data = read("# about\n+1 0:1 2:0.5\n\n-1 1:3 # why\n-1\n").problem(None)
    assert data.X.tolist() == [[1, 0, 0.5], [0, 3, 0], [0, 0, 0]]
    assert (data.names, data.lines.tolist()) == (["x0", "x1", "x2"], [2, 4, 5])
    assert "line 3 " in refusal(read, "1 1:1\n\n0 2:1 1:1\n1 1:2\n")
    assert "line 2, column 'x3'" in refusal(read("1 1:1\n0 3:nan\n").problem, None)
    assert "limit" in refusal(read, "1 2000000000:1\n")


@pytest.mark.parametrize("big", [2**53, 10**25])
def test_libsvm_keeps_whole_numbers(read, big):
    data = read(f"{big} 1:0.5 2:{big}\n{big + 1} 1:0.5 2:{big + 1}\n").problem(None)
    assert data.y.tolist() == [big, big + 1]
    assert sep.check(data.points, data.y).separable is True


def test_archives_are_measured_before_they_are_unpacked(read, monkeypatch):
    monkeypatch.setattr(reading, "MOST_UNPACKED_BYTES", 100)
    monkeypatch.setattr(reading, "MOST_WORKBOOK_BYTES", 100)
    for kind in ("npz", "xlsx"):
        assert "limit" in refusal(read, sample(kind))


def test_other_binary_files_are_refused_with_a_way_out(read):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("table.csv", "x,y\n")
    assert "unpack" in refusal(read, file.getvalue())
    assert "spreadsheet" in refusal(read, b"\xd0\xcf\x11\xe0" + bytes(100))
    assert "compressed" in refusal(read, gzip.compress(b"x,y\n1,2\n")[:-9])


ARFF = """% A comment
@RELATION weather
@attribute sky {sun, 'light rain', None}
@attribute 'the date' date "yyyy-MM-dd"
@attribute count integer
@attribute grade {3, 1}
@attribute go {yes, no}

@data
sun,2020-01-01,1.5,1,yes
% Another
'light rain',2020-01-02,?,3,no
None,2020-01-03,9007199254740993,3,no
{2 7, 4 no}
"""


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_arff_with_nominal_values_and_sparse_rows(read, end):
    pytest.importorskip("arff")
    table = read(ARFF.replace("\n", end))
    assert mentions(
        refusal(table.problem, "go", ["count"]), "line 12, column 'count'", "--missing drop"
    )
    assert "--one-hot" in refusal(table.problem, "go", columns=["grade"])
    data = table.problem("go", ignore=["the date"], one_hot=True, drop_missing=True)
    assert data.names == ["sky=None", "sky=sun", "count", "grade=1", "grade=3"]
    assert (data.y.tolist(), data.lines.tolist()) == (["yes", "no", "no"], [10, 13, 14])
    tops, bottoms = data.points.exact(np.arange(3), np.arange(5))
    assert (tops[:, :2] // bottoms[:2]).tolist() == [[0, 1], [1, 0], [0, 1]]
    assert (2 * tops[:, 2] // bottoms[2]).tolist() == [3, 2 * 9007199254740993, 14]
    assert "line 10" in refusal(read, ARFF.replace("sun,2020", "fog,2020"))


@pytest.mark.parametrize("version", [114, 118])
def test_stata_keeps_labels_gaps_and_typed_digits(read, version):
    grade = pd.Categorical(["low", "high", "low"], ["low", "high"])
    frame = pd.DataFrame({"x": np.float32([0.1, np.nan, 0.3]), "age": [30, 99, 41], "y": grade})
    options = {"version": version, "write_index": False, "value_labels": {"age": {99: "refused"}}}
    table = read(written(frame.to_stata, **options))
    assert table.problem("y", columns=["x"], drop_missing=True).points.values.dtype == np.float32
    assert mentions(refusal(table.problem, "y", columns=["age"]), "row 2", "refused", "--na 99")
    assert table.frame(["y"], target="y").y.cat.categories.tolist() == ["low", "high"]


@pytest.mark.parametrize("points", [X, sparse.csc_array(X)])
@pytest.mark.parametrize(
    "labels", [Y, Y[:, None], np.array(["a", "bb", "a"], object), ["a", "bb", "a"]]
)
def test_matlab_holds_x_and_y(read, points, labels):
    data = read(written(savemat, {"X": points, "y": labels}, do_compression=True)).problem(None)
    assert data.X.tolist() == X.tolist()
    assert data.y.tolist() == np.ravel(labels).tolist()


def test_matlab_without_a_matrix_is_refused(read):
    assert "must hold numbers" in refusal(read, written(savemat, {"table": {"a": Y}}))


def test_a_pickle_is_never_opened(read):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("archive/data.pkl", pickle.dumps(X))
    for content, name in (pickle.dumps(X), "a"), (file.getvalue(), "a"), (b"(dp0\n.", "a.pkl"):
        assert mentions(refusal(read, content, name), "pickle", "safetensors")


@pytest.mark.parametrize("kind", ["stata", "spss"])
@pytest.mark.parametrize(
    ("labels", "doubted"),
    [
        ({1: "not at all", 7: "fully"}, None),
        ({1: "weak", 2: "weak"}, None),
        ({0: "None", 99: "99 or more"}, None),
        ({99: "top-coded"}, None),
        ({7: "Don't know"}, "7"),
        ({99: "keine Angabe"}, "99"),
    ],
)
def test_labels_on_some_values_leave_them_numbers(read, kind, labels, doubted):
    frame = pd.DataFrame({"x": [0, 1, 2, 7, 99], "y": [0, 0, 1, 1, 0]})
    content = table_file(kind, frame, {"x": labels, "y": {0: "well", 1: "ill"}})
    if doubted:
        assert f"--na {doubted} --missing drop" in refusal(read(content).problem, "y")
        for mark in (doubted, labels[int(doubted)]):
            assert len(read(content, na=[mark]).problem("y", drop_missing=True).X) == 4
    table = read(content, na=[""] if doubted else None)
    assert table.problem("y").X[:, 0].tolist() == frame.x.tolist()
    assert table.frame(["y"]).y.cat.categories.tolist() == ["well", "ill"]


def test_r_keeps_factors_and_gaps_and_chooses_by_key(read, tmp_path):
    grade = pd.Categorical(["low", "high", "low"], ["low", "high"])
    frame = pd.DataFrame({"n": pd.array([1, None, 3], "Int32"), "g": grade, "t": list("aba")})
    frame = frame.astype({"t": object})  # rdata cannot write the text type of pandas 3
    pytest.importorskip("rdata").write_rda(path := tmp_path / "a", {"one": frame, "two": frame[:1]})
    assert mentions(refusal(read, path.read_bytes()), "--key", "one, two")
    found = read(path.read_bytes(), key="one").frame(["n", "g", "t"])
    assert found.isna().sum().tolist() == [1, 0, 0] and found.g.dtype == grade.dtype


@pytest.mark.parametrize("kind", ["npz", "hdf5", "safetensors"])
def test_arrays_are_chosen_by_key(read, kind):
    content = arrays(kind, X_train=X, y_train=Y, X_test=X[:2], y_test=Y[:2], concepts=np.eye(3))
    assert mentions(refusal(read, content), "--key", "X_test")
    assert read(content, key="X_test").problem(None).y.tolist() == [1, -1]
    assert read(content, key="X_train").labels("concepts").shape == (3, 3)
    assert "not among" in refusal(read, content, key="Z")
    assert read(arrays(kind, hidden=X, labels=Y)).problem(None).X.tolist() == X.tolist()


@pytest.mark.parametrize(
    "others",
    [{"cls": Y[:, None]}, {"cls": Y, "mean": X[0]}, {"Labels": Y, "w": X[:, 0]}, {"y": Y[None]}],
)
def test_labels_are_found_by_name_or_by_shape(read, others):
    assert read(arrays("npz", hidden=X, **others)).problem(None).y.tolist() == Y.tolist()


def test_an_array_of_names_names_the_labellings(read):
    both = {"X": X, "Y": np.c_[Y, -Y]}
    assert read(arrays("npz", **both)).labels("Y").names == ("Y[0]", "Y[1]")
    assert read(arrays("npz", **both, names=np.array(["a", "b"]))).labels("Y").names == ("a", "b")


def test_no_hdf5_file_is_left_open(read):
    """One that is open when Python exits can crash it, and the exit code is the verdict."""
    h5f = pytest.importorskip("h5py").h5f
    content, before = arrays("hdf5", X=X, y=Y), h5f.get_obj_count(types=h5f.OBJ_FILE)
    table = read(content)
    assert table.problem(None).y.tolist() == Y.tolist()
    assert h5f.get_obj_count(types=h5f.OBJ_FILE | h5f.OBJ_DATASET) <= before


def test_r_takes_a_scaled_column(read):
    """Written by R: d <- data.frame(y = 0:1); d$x <- scale(c(1, 3), scale = FALSE)."""
    pytest.importorskip("rdata")
    assert read(
        bytes.fromhex(
            "1f8b08000000000000038be06260606066606165666066053219584343dc742d8062c2400e1310bf"
            "83d28c0c2c0c9c409a2f393fb72031b9243e33afa438b5104d962529b138152ac60b1687d0ff403a"
            "41563930a002fb0f7026500d13480dd3fe0fe8722cc87630a764e6428d65825b8faa84b738393127"
            "35c52a3935af24b5086a372392ddffd034b0e625e6a616031902601321828c953046059a72cea2fc"
            "723d9816b0431a80c4ffffff31cc4dce492c86990b13e44a492c49d44b2b02ea0739050002ac4e56"
            "84010000"
        )
    ).problem("y").X.tolist() == [[-1], [1]]


def test_hdf5_groups_and_text(read):
    content = arrays("hdf5", **{"a/X": X, "a/y": np.array([b"p", b"q", b"p"]), "b/X": X, "b/y": Y})
    assert read(content, key="/a/X").problem(None).y.tolist() == list("pqp")


def test_safetensors_in_bfloat16(read):
    about = {"X": {"dtype": "BF16", "shape": [2, 1], "data_offsets": [0, 4]}}
    header = json.dumps(about).encode()
    content = len(header).to_bytes(8, "little") + header + bytes([0xC0, 0x3F, 0x01, 0xC0])
    assert read(content).matrix().X.tolist() == [[1.5], [-2.015625]]


@pytest.mark.parametrize(
    ("labels", "target"),
    [
        (written(np.save, Y), None),
        (written(np.save, Y[:, None]), None),
        (written(np.savez, kind=Y, other=-Y), "kind"),
        (b"1\n-1\n1\n", None),
        (b"0\n1\n-1\n1\n", None),
        (b"the kind\n1\n-1\n1\n", None),
        (b",kind\n0,1\n1,-1\n2,1\n", None),
        (b"who;kind\na;1\nb;-1\nc;1\n", "kind"),
    ],
    ids=range(8),
)
@pytest.mark.parametrize("points", [written(np.save, X), b"0.1,-2\n1.234,0\n1e-9,7"], ids=range(2))
def test_labels_from_a_second_file(read, tmp_path, points, labels, target):
    (path := tmp_path / "labels").write_bytes(labels)
    data = read(points, labels=str(path), target=target).problem(target)
    assert (data.X.tolist(), data.y.tolist()) == (X.tolist(), Y.tolist())


def test_too_few_labels(read, tmp_path):
    (path := tmp_path / "labels").write_text("kind\nnot ripe\nripe\n")
    assert mentions(refusal(read, written(np.save, X), labels=str(path)), "--labels", "2 rows")


def test_a_sparse_matrix_and_a_mapped_array_are_not_copied(read, monkeypatch):
    monkeypatch.setattr(loading, "MAPPED_ABOVE_BYTES", 0)
    assert not read(written(np.save, X)).matrix().points.values.flags.owndata
    assert read(arrays("hdf5", X=X), "c").matrix().X.tolist() == X.tolist()
    stored = read(written(sparse.save_npz, sparse.csc_array(X)), "b").matrix().points.values
    assert stored.toarray().tolist() == X.tolist()


@pytest.mark.parametrize("target", ["y", None])
def test_a_sheet_of_notes_is_passed_over(read, target):
    notes = [["Title", "Samples"], ["y", "1 if ripe"], ["Season", "Autumn"], ["Rows", 2]]
    assert read(workbook(a=notes, b=[["x", "y"], [1, 0], [2, 1]]), target=target).names == list(
        "xy"
    )


@pytest.mark.parametrize(
    "first", [[["y", "x"], [0, 4.5], [1, 5.5]], [["name", "place"], ["y", 1], ["x", 2], ["z", 3]]]
)
def test_a_summary_or_a_codebook_is_passed_over(read, first):
    rows = [["x", "y"], *([k, k % 2] for k in range(12))]
    assert len(read(workbook(a=first, b=rows), target="y").lines) == 12


def test_a_sheet_with_one_far_cell_is_refused_before_it_is_filled_in(read):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    assert "limit" in refusal(read, written(book.save))


@pytest.mark.parametrize("levels", [["9", "10", "2"], [2, 9, 10]])
def test_parquet_categories_are_no_numbers_and_keep_their_order(read, levels):
    grade = pd.Categorical([levels[2], levels[0], levels[1]], levels, ordered=True)
    table = read(parquet(pd.DataFrame({"x": [1, 5, 2], "grade": grade})))
    assert mentions(refusal(table.problem, "x"), "the category", "--one-hot")
    assert table.problem("x", one_hot=True).names == [f"grade={level}" for level in levels]
    assert table.problem("grade").y.tolist() == list(grade)


def test_an_order_that_parquet_loses_is_not_guessed(read):
    frame = pd.DataFrame({"text": list("312"), "number": [3, 1, 2]})
    frame = frame.apply(lambda cells: pd.Categorical(cells, cells, ordered=True))
    assert read(parquet(frame)).frame(["text"]).text.dtype == frame.text.dtype
    assert "--text number" in refusal(read(parquet(frame)).frame, ["number"])
    assert read(parquet(frame), text=["number"]).frame(["number"]).number.min() == 1


def test_parquet_text_stays_text(read):
    table = read(parquet(pd.DataFrame({"code": ["01", "1", "NA"], "y": Y})))
    assert table.problem("y", one_hot=True).names == ["code=01", "code=1", "code=NA"]


def test_npz_may_be_big_endian(read):
    table = read(written(np.savez, X=X.astype(">f8"), y=Y.astype(">i4")))
    assert sep.diagnose("y ~ x1", data=table.frame(table.names, target="y")).kind == "complete"


def test_a_frame_spells_labels_as_a_problem_does(read):
    tables = [read("x,y\n1,1.0\n5,\n2,0\n"), read(written(np.savez, X=X, y=[1, np.nan, 0]))]
    for table in tables:
        labels = table.frame(["y"], target="y").y.dropna().tolist()
        assert repr(labels) == repr(table.problem("y", drop_missing=True).y.tolist()) == "[1, 0]"
