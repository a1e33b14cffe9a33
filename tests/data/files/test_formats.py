"""xlsx, Parquet, npz and libsvm, each written by its usual library."""

import gzip
import io
import sys
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import savemat

import separability as sep
from separability._data.files import reading
from tests.support.table_files import mentions, reader, refusal  # noqa: F401

X = np.array([[0.1, -2.0], [1.234, 0.0], [1e-9, 7.0]])
Y = np.array([1, -1, 1])


def written(write, *arguments, **options):
    file = io.BytesIO()
    write(file, *arguments, **options)
    return file.getvalue()


def workbook(**sheets):
    book = pytest.importorskip("openpyxl").Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return written(book.save)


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
    return parquet(frame) if kind == "parquet" else written(np.savez_compressed, X=X, y=Y)


@pytest.mark.parametrize("kind", ["xlsx", "parquet", "npz", "libsvm"])
def test_a_format_is_known_by_its_content(read, kind):
    table = read(gzip.compress(sample(kind)), name="data")
    assert table.frame().to_dict("list") == {"x1": list(X[:, 0]), "x2": list(X[:, 1]), "y": list(Y)}
    data = table.problem("Y", ignore=["x1"])
    assert (data.names, data.X.shape, repr(data.y.tolist())) == (["x2"], (3, 1), "[1, -1, 1]")
    assert sep.check(data.X, data.y, decimal=True).separable is False
    assert table.notes == []
    assert "--delimiter does not apply" in refusal(read, sample(kind), delimiter=",")


@pytest.mark.parametrize("kind", ["xlsx", "parquet", "npz", "libsvm"])
def test_a_damaged_or_misnamed_file_is_bad_input(read, kind):
    content = sample(kind)
    for damaged in (content[:4], content[: len(content) // 2] + b":", b"x,y\n1,2\n"):
        assert refusal(read, damaged, format=kind).isprintable()


@pytest.mark.parametrize(
    ("kind", "module"),
    [("xlsx", "openpyxl"), ("libsvm", "sklearn.datasets")],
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
    assert table.problem("y", columns=["single", "flag"]).X.tolist() == [[0.1, 1], [0.3, 0]]
    for name in ("big", "money"):
        data = table.problem("y", columns=[name])
        assert sep.check(data.X, data.y, decimal=True).separable is True
    assert "row 1, column 'gap'" in refusal(table.problem, "y")
    assert table.problem("y", ignore=["gap"]).names == ["single", "flag", "big", "money"]


def test_npz_keeps_its_dtype_and_finds_its_arrays(read):
    big = np.array([[2**53], [2**53 + 1]])
    data = read(written(np.savez, big, np.array([b"a", b"b"]))).problem(None)
    assert (data.X.tolist(), data.y.tolist()) == (big.tolist(), ["a", "b"])
    table = read(written(np.savez, X=X, labels=Y, weights=Y * 2))
    assert table.problem("labels").X.tolist() == table.matrix().X.tolist() == X.tolist()
    assert "labels" in refusal(table.problem, None)
    assert "shape (2,)" in refusal(read, written(np.savez, X=X, y=Y[:2]))
    assert "complex" in refusal(read, written(np.savez, X=X, y=Y * 1j))
    assert "named X" in refusal(read, written(np.savez, a=X, b=X))


def test_npz_gaps_are_named_or_dropped(read):
    table = read(written(np.savez, X=np.where(X == 0, np.nan, X), y=Y))
    assert mentions(refusal(table.problem, None), "row 2, column 'x2'", "--missing drop")
    assert table.problem(None, drop_missing=True).lines.tolist() == [1, 3]


def test_npz_is_never_unpickled(read):
    assert "Python objects" in refusal(read, written(np.savez, X=X, y=Y.astype(object)))


def test_libsvm_lines_and_faults(read):
    pytest.importorskip("sklearn")
    data = read("# about\n+1 0:1 2:0.5\n\n-1 1:3 # why\n-1\n").problem(None)
    assert data.X.toarray().tolist() == [[1, 0, 0.5], [0, 3, 0], [0, 0, 0]]
    assert (data.names, data.lines.tolist()) == (["x0", "x1", "x2"], [2, 4, 5])
    assert "line 3 " in refusal(read, "1 1:1\n\n0 2:1 1:1\n1 1:2\n")
    assert "line 2, column 'x3'" in refusal(read("1 1:1\n0 3:nan\n").problem, None)
    assert "limit" in refusal(read, "1 2000000000:1\n")
    for number in ("9007199254740993", "1e-400"):
        assert mentions(read(f"1 1:1\n0 1:{number}\n").notes[0], "line 2", number)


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
    assert "xlsx or CSV" in refusal(read, b"\xd0\xcf\x11\xe0" + bytes(100))
    assert "savez" in refusal(read, written(np.save, X))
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
    assert mentions(refusal(table.problem, "go"), "line 12, column 'count'", "--missing drop")
    assert "--one-hot" in refusal(table.problem, "go", columns=["grade"])
    data = table.problem("go", ignore=["the date"], one_hot=True, drop_missing=True)
    assert data.names == ["sky=None", "sky=sun", "count", "grade=1", "grade=3"]
    assert (data.y.tolist(), data.lines.tolist()) == (["yes", "no", "no"], [10, 13, 14])
    tops, bottoms = data.X.exact(np.arange(3), np.arange(5))
    assert (tops[:, :2] // bottoms[:2]).tolist() == [[0, 1], [1, 0], [0, 1]]
    assert (2 * tops[:, 2] // bottoms[2]).tolist() == [3, 2 * 9007199254740993, 14]
    assert "line 10" in refusal(read, ARFF.replace("sun,2020", "fog,2020"))


@pytest.mark.parametrize("version", [114, 118])
def test_stata_keeps_labels_gaps_and_typed_digits(read, version):
    grade = pd.Categorical(["low", "high", "low"], ["low", "high"])
    frame = pd.DataFrame({"x": np.float32([0.1, np.nan, 0.3]), "age": [30, 99, 41], "y": grade})
    options = {"version": version, "write_index": False, "value_labels": {"age": {99: "refused"}}}
    table = read(written(frame.to_stata, **options))
    assert table.problem("y", columns=["x"], drop_missing=True).X.tolist() == [[0.1], [0.3]]
    assert mentions(refusal(table.problem, "y", columns=["age"]), "row 2", "--na refused")
    assert table.frame(["y"], target="y").y.cat.categories.tolist() == ["low", "high"]


@pytest.mark.parametrize("points", [X, sparse.csc_array(X)])
@pytest.mark.parametrize(
    "labels", [Y, Y[:, None], np.array(["a", "bb", "a"], object), ["a", "bb", "a"]]
)
def test_matlab_holds_x_and_y(read, points, labels):
    data = read(written(savemat, {"X": points, "y": labels}, do_compression=True)).problem(None)
    assert sparse.csr_array(data.X).toarray().tolist() == X.tolist()
    assert data.y.tolist() == np.ravel(labels).tolist()


def test_matlab_without_a_matrix_says_how_to_save_one(read):
    assert "save('data.mat'" in refusal(read, written(savemat, {"table": {"a": Y}}))


@pytest.mark.parametrize(
    ("start", "words"),
    [
        (b"$FL2@(#) IBM SPSS STATISTICS", ["SPSS", "read_spss"]),
        (bytes(12) + b"\xc2\xea\x81\x60\xb3\x14\x11\xcf", ["SAS", "read_sas"]),
        (b"HEADER RECORD*******LIBRARY HEADER RECORD!!!!!!!", ["SAS", "read_sas"]),
        (b"RDX3\nX\n", ["RData", "write.csv"]),
        (b"X\n\0\0\0\3", ["RDS", "readRDS"]),
        (b"MATLAB 7.3 MAT-file", ["MATLAB 7.3", "-v7"]),
    ],
)
def test_another_program_s_file_is_named_with_a_way_to_convert_it(read, start, words):
    assert mentions(refusal(read, gzip.compress(start + bytes(200))), *words)


@pytest.mark.parametrize("levels", [["9", "10", "2"], [2, 9, 10]])
def test_parquet_categories_are_no_numbers_and_keep_their_order(read, levels):
    grade = pd.Categorical([levels[2], levels[0], levels[1]], levels, ordered=True)
    table = read(parquet(pd.DataFrame({"x": [1, 5, 2], "grade": grade})))
    assert mentions(refusal(table.problem, "x"), "is a category", "--one-hot")
    assert table.problem("x", one_hot=True).names == [f"grade={level}" for level in levels]
    assert table.problem("grade").y.tolist() == list(map(int, grade))
    assert table.frame().grade.dtype == pd.CategoricalDtype(list(map(str, levels)), ordered=True)


def test_npz_may_be_big_endian(read):
    table = read(written(np.savez, X=X.astype(">f8"), y=Y.astype(">i4")))
    assert sep.diagnose("y ~ x1", data=table.frame(target="y")).kind == "complete"


def test_a_frame_spells_labels_as_a_problem_does(read):
    tables = [read("x,y\n1,1.0\n5,\n2,0\n"), read(written(np.savez, X=X, y=[1, np.nan, 0]))]
    for table in tables:
        labels = table.frame(target="y", keep_missing=True).y.dropna().tolist()
        assert repr(labels) == repr(table.problem("y", drop_missing=True).y.tolist()) == "[1, 0]"
