"""Text tables as people save them: what is read, and what is refused with which advice."""

import bz2
import gzip
import io
import json
import lzma
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from separability._data import one_hot
from separability._data.files import Reading, read_table, reading
from tests.support.table_files import mentions, reader, refusal  # noqa: F401

PLAIN = "größe,mass,kind\n1.5,-2,café\n2.25,30,café\n0.125,4,thé\n"
X, Y = [[1.5, -2], [2.25, 30], [0.125, 4]], ["café", "café", "thé"]
GERMAN = PLAIN.replace(",", ";").replace(".", ",")
BARE = PLAIN.partition("\n")[2]


def each_line(template, text=PLAIN):
    return "".join(template.format(line) + "\n" for line in text.splitlines())


def row_names(delimiter, *names):
    rows = [f"{name},{row}" for name, row in zip(names, BARE.splitlines(), strict=True)]
    return "\n".join(["größe,mass,kind", *rows]).replace(",", delimiter)


SAME_TABLE = {
    "plain": (PLAIN, [2, 3, 4]),
    "bom": (PLAIN.encode("utf-8-sig"), [2, 3, 4]),
    "utf-16": (PLAIN.replace(",", "\t").encode("utf-16"), [2, 3, 4]),
    "utf-16 big-endian": (("\ufeff" + PLAIN).encode("utf-16-be"), [2, 3, 4]),
    "cp1252": (GERMAN.encode("cp1252"), [2, 3, 4]),
    "one accent decomposed": (PLAIN.replace("é", "e\u0301", 1), [2, 3, 4]),
    "crlf": (PLAIN.replace("\n", "\r\n"), [2, 3, 4]),
    "cr": (PLAIN.replace("\n", "\r"), [2, 3, 4]),
    "no last line end": (PLAIN.strip(), [2, 3, 4]),
    "decimal commas": (GERMAN, [2, 3, 4]),
    "quoted decimal commas": (each_line('"{}"', GERMAN.replace(";", '","')), [2, 3, 4]),
    "bars": (PLAIN.replace(",", "|"), [2, 3, 4]),
    "aligned": (each_line("  {} ", PLAIN.replace(",", "   ")), [2, 3, 4]),
    "padded": (PLAIN.replace(",", " , "), [2, 3, 4]),
    "padded and quoted": (each_line('"{}" ', PLAIN.replace(",", '" , "')), [2, 3, 4]),
    "typographic minus": (PLAIN.replace("-", "−"), [2, 3, 4]),
    "trailing delimiter": (each_line("{},"), [2, 3, 4]),
    "trailing delimiter on data": ("größe,mass,kind\n" + each_line("{},", BARE), [2, 3, 4]),
    "margin": (each_line(",{}"), [2, 3, 4]),
    "title": ("Tea and coffee, by the cup\n\n" + PLAIN, [4, 5, 6]),
    "padded title": ("Tea;;\n;;\n" + GERMAN, [4, 5, 6]),
    "details": ("Exported,2024-01-01\nRows,3\n" + PLAIN, [4, 5, 6]),
    "group names": ("measured,,seen\n" + PLAIN, [3, 4, 5]),
    "excel's hint": ("sep=;\n" + GERMAN, [3, 4, 5]),
    "savetxt header": ("# " + PLAIN, [2, 3, 4]),
    "empty rows": (PLAIN.replace("café\n", "café\n,,\n  \n") + "\n\n", [2, 5, 8]),
    "pandas index": (",größe,mass,kind\n" + each_line("7,{}", BARE), [2, 3, 4]),
    "index saved twice": ("Unnamed: 0,größe,mass,kind\n" + each_line("7,{}", BARE), [2, 3, 4]),
    "R row names": ("größe,mass,kind\n1,1.5,-2,café\n2,2.25,30,café\n3,0.125,4,thé", [2, 3, 4]),
    "write.table": (row_names(" ", '"7"', '"2"', '"2.1"'), [2, 3, 4]),
    "write.table with commas": (row_names(",", '"85"', '"4"', '"10"'), [2, 3, 4]),
    "write.table unquoted": (row_names("\t", "85", "4", "10"), [2, 3, 4]),
    "gzip": (gzip.compress(PLAIN.encode()), [2, 3, 4]),
    "bzip2": (bz2.compress(PLAIN.encode()), [2, 3, 4]),
    "xz": (lzma.compress(PLAIN.encode()), [2, 3, 4]),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_every_form_gives_the_same_points(read, form):
    content, lines = SAME_TABLE[form]
    data = read(content).problem(" KIND ")
    assert (data.X.tolist(), data.y.tolist()) == (X, Y)
    assert (data.names, data.lines.tolist()) == (["größe", "mass"], lines)


@pytest.mark.parametrize("content", [BARE, "A title\n" + BARE, GERMAN.partition("\n")[2]])
def test_without_a_header_columns_go_by_position(read, content):
    table = read(content)
    data = table.problem("3")
    assert (data.X.tolist(), data.y.tolist(), data.names) == (X, Y, ["x1", "x2"])
    assert mentions(refusal(table.find, "kind", "--target"), "position", "--header")


def test_standard_input_may_be_compressed(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(PLAIN.encode()))))
    assert read_table("-", Reading()).problem("kind").X.tolist() == X


@pytest.mark.parametrize(
    "label", ["Гови", "环户", "👩‍🎨 ✅", "34 ℃ ㎡ №", "\x1b[32mgo", "a b; c|d"]
)
def test_utf8_is_never_taken_for_another_encoding(read, label):
    table = read(f"x,y\n1,{label}\n5,b\n")
    assert (table.problem("y").y.tolist(), table.notes) == ([label, "b"], [])


def test_other_encodings_are_named_by_flag(read):
    content = "x,y\n1,да\n5,нет\n".encode("cp1251")
    assert "--encoding" in read(content).notes[0]
    assert read(content, encoding="cp1251").problem("y").y.tolist() == ["да", "нет"]
    assert mentions(refusal(read, content, encoding="utf-8"), "line 2", "--encoding")
    assert "--encoding" in refusal(read, "x,y\n1,2\n".encode("utf-16-le"))


@pytest.mark.parametrize("label", ["a;b", "a|b"])
def test_one_odd_row_does_not_choose_the_delimiter(read, label):
    assert read(f"x,y\n1,a\n2,{label}\n5,b\n").problem("y").y.tolist() == ["a", label, "b"]


def test_a_line_break_in_a_cell_keeps_line_numbers_true(read):
    data = read('x,note,y\n1,"two\n\nmore",a\n5,,b\n').problem("y", ignore=["note"])
    assert data.lines.tolist() == [2, 5]


BROKEN = {
    'x,y\n1.5,a\n"1,234",b\n': ["line 3, column 'x'", "ambiguous", "--decimal-mark"],
    'x,y\n"2,500",a\n"1,234",b\n': ["line 2, column 'x'", "ambiguous", "--decimal-mark"],
    "x;y\n7;a\n1.234;b\n": ["line 3, column 'x'", "ambiguous", "--decimal-mark"],
    "x;y\n1,5;a\n1.234;b\n": ["line 3, column 'x'", "ambiguous", "--decimal-mark"],
    "x;y\n1,5;a\n2,5;a\n3.5;b\n": ["line 4, column 'x'", "--decimal-mark"],
    "x,y\n1,a\noops,a\n3,b\n": ["line 3, column 'x'", "'oops'", "--na oops", "--ignore x"],
    "x,y\n1,0\n2,1\n3,oops\n4,1\n": ["line 4, column 'y'", "--text y"],
    "x,y\n5%,a\n6%,b\n": ["line 2, column 'x'", "not a plain number"],
    "x,y\n1,a\ninf,b\n": ["line 3, column 'x'", "'inf'"],
    "x,y\n1,a\n1_000,b\n": ["line 3, column 'x'", "'1_000'"],
    "x,y\n1,a\n1e400,b\n": ["line 3, column 'x'", "range"],
    "x,y\n0,a\n1e-400,b\n": ["line 3, column 'x'", "range"],
    "x,z,y\n1,2,a\n3,,b\n": ["line 3, column 'z'", "empty", "--missing drop"],
    "x,z,y\n1,2,a\n3,NA,b\n": ["line 3, column 'z'", "'NA'", "--missing drop"],
    "x,y\n1,a\n2,\n3,b\n": ["line 3, column 'y'", "empty", "--missing drop"],
    "x,z,y\n1,,a\n3,,b\n": ["column 'z'", "--ignore z"],
    "x,z,y\n1,2,a\n3,b\n4,5,b\n": ["line 3, column 'y'", "ends early", "--delimiter"],
    "x,z,y\n1,2,a\n3,4,5,b\n4,5,b\n": ["line 3, column 4", "extra cell"],
    "x,y\n1,5,a\n3,5,b\n": ["line 2, column 3", "extra cell"],
    "x,y\n1,a\n1,5,\n3,b\n": ["line 3, column 3", "extra cell"],
    'x,y\n1,a\n2,"b\n3,a\n4,b\n': ["line 3", "quote"],
    'x,y\n1,a\n2,"b\n3,"a\n4,b\n': ["line 3", "quote"],
    "x,y\n1,yes\n2,no\n3,Yes\n4,yes\n": ["line 4, column 'y'", "--merge-case", "--keep-case"],
    "x,y\n1,yes\n2,no\n3,NA\n": ["line 4, column 'y'", "--na ''", "--na NA"],
    "x,c,y\n1,red,a\n2,blue,b\n": ["line 2, column 'c'", "--one-hot", "--ignore c"],
    "x,z,y\ncm,kg,-\n1,2,a\n3,4,b\n": ["line 2, column 'x'", "units"],
    "y,x,y\n0,1,0\n1,2,1\n": ["--target 'y'", "y_1", "y_3"],
    "Y ,x,Y\t\n0,1,0\n1,2,1\n": ["--target 'y'"],
    "0,1\n3,0\n4,1\n": ["line 1", "--header", "--no-header"],
    "y\n0\n1\n": ["--delimiter"],
    "x,y\n": ["no rows"],
    "\n \n": ["no rows"],
    "": ["empty"],
}


@pytest.mark.parametrize("content", BROKEN)
def test_a_fault_is_named_with_its_place_and_remedy(read, content):
    message = refusal(lambda: read(content).problem("y"))
    assert mentions(message, *BROKEN[content]), message


@pytest.mark.parametrize(
    ("content", "flags", "x", "y"),
    [
        ('x,y\n"1,234",a\n2,b', {"decimal_mark": "point"}, [1234, 2], ["a", "b"]),
        ('x,y\n"1,234",a\n2,b', {"decimal_mark": ","}, [1.234, 2], ["a", "b"]),
        ("x;y\n1.234;a\n2;b", {"decimal_mark": "comma"}, [1234, 2], ["a", "b"]),
        ("x;y\n1.234,5;a\n1 234 567;b", {}, [1234.5, 1234567], ["a", "b"]),
        ("x;y\n1,234;a\n0,5;b", {}, [1.234, 0.5], ["a", "b"]),
        ("x;y\n1.234;a\n0.5;b", {}, [1.234, 0.5], ["a", "b"]),
        ("x:y\n1:a\n5:b", {"delimiter": ":"}, [1, 5], ["a", "b"]),
        ("made,today\nx,y\n1,a\n5,b", {"skip_lines": 1}, [1, 5], ["a", "b"]),
        ("x,y\n1,NA\n5,EU\n3,AS", {"na": ("",)}, [1, 5, 3], ["NA", "EU", "AS"]),
        ("x,y\n1,NA\n5,EU\n3,AS", {"na": ("NA",)}, [5, 3], ["EU", "AS"]),
        ("x,y\n1,None\n5,Mild", {}, [1, 5], ["None", "Mild"]),
        ("x,y\n-999.0,a\n5,a\n3,b", {"na": ("-999",)}, [5, 3], ["a", "b"]),
        ("x,y\n1,AA\n5,Aa", {"keep_case": True}, [1, 5], ["AA", "Aa"]),
        ("x,y\n1,01\n5,1\n3,2+", {"text": ("y",)}, [1, 5, 3], ["01", "1", "2+"]),
        ("x,y\n1,0\n5,1+", {}, [1, 5], ["0", "1+"]),
        ("x,y\n1,10\n5,9\n3,1e1\n4,9.0\n6,NA", {}, [1, 5, 3, 4], [10, 9, 10, 9]),
        ("x,y\nTRUE,True\nFALSE,False", {}, [1, 0], ["True", "False"]),
    ],
)
def test_flags_and_evidence_settle_the_reading(read, content, flags, x, y):
    data = read(content, **flags).problem("y", drop_missing=True)
    assert data.X[:, 0].tolist() == x
    assert repr(data.y.tolist()) == repr(y)


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("0,1,y\n5,6,0\n7,8,1\n", ["0", "1", "y"], 2),
        (",0,1\n0,6,0\n1,8,1\n", ["x1", "0", "1"], 2),
        ("0,1,2,y\n5,6,1,a\n7,8,1,b\n", ["0", "1", "2", "y"], 2),
        ("0,1,a\n1,0,a\n1,1,b\n", ["x1", "x2", "x3"], 3),
        ("a,,y\n1,2,0\n3,4,1\n", ["a", "x2", "y"], 2),
        ("NA,NA,a\n1,2,a\n3,4,b\n", ["x1", "x2", "x3"], 3),
        ("1,,a\n1,2,a\n3,4,b\n", ["x1", "x2", "x3"], 3),
        ("colour,y\nred,a\nred,b\n", ["colour", "y"], 2),
        ("red,a\nblue,a\nred,b\n", ["x1", "x2"], 3),
        ("tags,y\na;b,0\nc;d,1\ne;f,1\n", ["tags", "y"], 3),
    ],
)
def test_header_is_told_from_data(read, content, names, rows):
    table = read(content)
    assert (table.names, len(table.lines)) == (names, rows)


def test_header_flags_overrule(read):
    assert read("0,1\n3,0\n4,1\n", header=True).names == ["0", "1"]
    assert read("0,1\n3,0\n4,1\n", header=False).matrix().X.tolist() == [[0, 1], [3, 0], [4, 1]]
    assert read("Title,,\n2019,2020,y\n3,0,a\n4,1,b\n", header=True).names == ["2019", "2020", "y"]


def test_merge_case_keeps_the_commonest_spelling(read):
    data = read("x,y\n1,YES\n5,yes\n3,yes\n9,no\n").problem("y", merge_case=True)
    assert data.y.tolist() == ["yes", "yes", "yes", "no"]


def test_nothing_is_left_out_without_a_note(read):
    table = read("Results\n,x,y\n0,1,a\n1,,a\n2,7,b\n")
    assert table.problem("y", drop_missing=True).lines.tolist() == [3, 5]
    title, index, dropped = table.notes
    assert mentions(title, "line 1", "'Results'")
    assert "saved index" in index
    assert mentions(dropped, "1 row", "line 4")
    assert table.problem("y", columns=["x1"]).X[:, 0].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("name", "values", "warns"),
    [
        ("n", [1, 2, 3, 4], True),
        ("PatientId", [101, 105, 109, 230], True),
        ("n", np.random.default_rng(0).permutation(30), True),
        ("age", [18, 25, 31, 60], False),
        ("acid", [2, 1, 3, 4], False),
        ("id", [1, 1, 2, 2], False),
        ("id", [7, 7, 3, 3, 5, 5], True),
        ("rownames", [85, 86, 4, 10], True),
        ("k", [2, 2, 5, 8, 9, 12, 13, 17, 18, 21], True),
        ("k", [84, 86, 90, 92, 98, 120, 3, 7, 9, 15, 21], True),  # within each class
        ("k", [84, 86, 90, 92, 98, 120, 3, 9, 7, 15, 21], False),
        ("dose", [1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4], False),
        ("refractive_index", [1.5, 1.6, 1.7, 1.8], False),
    ],
)
def test_a_column_that_numbers_the_rows_draws_a_warning(read, name, values, warns):
    table = read(f"{name},y\n" + "".join(f"{value},{value % 2}\n" for value in values))
    assert table.problem("y").names == [name]
    assert [f"--ignore {name}" in note for note in table.notes] == [True] * warns


def test_no_column_of_the_real_sets_is_taken_for_an_identifier(shared_data):
    for path in (shared_data / "real").glob("*.csv"):
        table = read_table(str(path), Reading())
        frame = table.frame(keep_missing=True)
        for target in [name for name in frame if frame[name].nunique() <= 4][-3:]:
            table.frame(target=target, keep_missing=True)
        assert table.notes == [], path.name


def test_only_chosen_columns_are_judged(read):
    table = read("a,b,c,y\n1,oops,5,0\n7,2,6,1\n9,3,8,1\n")
    assert table.problem("y", columns=["C", "a"]).X.tolist() == [[5, 1], [6, 7], [8, 9]]
    assert table.matrix(ignore=["b"]).names == ["a", "c", "y"]
    assert "target" in refusal(table.problem, "y", columns=["y"])
    assert "no feature" in refusal(table.problem, "y", ignore=["a", "b", "c"])
    assert "--target" in refusal(table.problem, None)
    assert "Did you mean 'y'" in refusal(table.problem, "yy")


@pytest.mark.parametrize("most_dense", [10**6, 0])
def test_one_hot_agrees_with_pandas(read, monkeypatch, most_dense):
    monkeypatch.setattr(one_hot, "_MOST_DENSE_ONE_HOT_CELLS", most_dense)
    frame = pd.DataFrame({"x": np.arange(30) / 4, "c": list("jihgfedcba") * 3, "y": [0, 1] * 15})
    data = read(frame.to_csv(index=False)).problem("y", one_hot=True)
    expected = pd.get_dummies(frame[["x", "c"]], prefix_sep="=", dtype=float)
    assert data.names == list(expected)
    assert sparse.issparse(data.X) == (most_dense == 0)
    assert sparse.csr_array(data.X).toarray().tolist() == expected.to_numpy().tolist()


def test_one_hot_does_not_hide_a_stray_word_or_an_identifier(read):
    assert "'oops'" in refusal(read("x,y\n1,a\noops,a\n3,b\n").problem, "y", one_hot=True)
    table = read("who,y\nAnn,0\nBo,0\nCy,1\n")
    table.problem("y", one_hot=True)
    assert "--ignore who" in table.notes[0]


def test_true_and_false_are_numbers_and_text_overrules_numbers(read):
    content = "f,z,y\nTRUE,7,a\nfalse,9,b\n"
    assert read(content).problem("y").X.tolist() == [[1, 7], [0, 9]]
    data = read(content, text=("z",)).problem("y", columns=["z"], one_hot=True)
    assert data.X.tolist() == [[1, 0], [0, 1]]


def test_dates_and_ranges_are_text(read):
    data = read("day,age,y\n05.01.2024,26-34,0\n2024-01-05,65+,1\n").problem("y", one_hot=True)
    assert data.names == ["day=05.01.2024", "day=2024-01-05", "age=26-34", "age=65+"]


def test_frame_keeps_types_and_gaps(read):
    table = read(",n,x,c\n0,1,,red\n1,7,2.5,\n")
    expected = pd.DataFrame({"n": [1, 7], "x": [np.nan, 2.5], "c": ["red", None]})
    pd.testing.assert_frame_equal(table.frame(keep_missing=True), expected)
    assert table.frame(["N"]).to_dict("list") == {"n": [1, 7]}
    assert "line 2, column 'x'" in refusal(table.frame)


def test_messages_print_names_and_cells_as_text(read):
    message = refusal(read("\x1b[2Jx,y\n1,a\n2,a\n\x1b]0;oops\x07,b\n").problem, "y")
    assert message.isprintable()
    assert "oops" in message


@pytest.mark.parametrize(
    ("limit", "value", "content"),
    [
        ("MOST_BYTES", 10, PLAIN),
        ("MOST_UNPACKED_BYTES", 1000, gzip.compress(b"0,0\n" * 1000, mtime=0)),  # a stable id
        ("MOST_CELLS", 8, PLAIN),
        ("MOST_COLUMNS", 2, PLAIN),
    ],
)
def test_limits_on_size(read, monkeypatch, limit, value, content):
    monkeypatch.setattr(reading, limit, value)
    assert "limit" in refusal(read, content)


def test_limits_on_a_cell_and_on_one_hot(read):
    assert mentions(refusal(read, f"x,y\n1,{'a' * 200_000}\n"), "line 2", "131,072")
    table = read("c,y\n" + "".join(f"w{i},{i % 2}\n" for i in range(5001)))
    assert mentions(refusal(table.problem, "y", one_hot=True), "5,000", "--ignore c")


@pytest.mark.parametrize(
    "flags",
    [
        {"format": "dbf"},
        {"delimiter": "ab"},
        {"decimal_mark": ";"},
        {"encoding": "nonesuch"},
        {"encoding": "hex"},
        {"skip_lines": -1},
        {"skip_lines": 10**30},
        {"sheet": "one"},
    ],
)
def test_a_bad_flag_is_named(read, flags):
    assert "--" + next(iter(flags)).replace("_", "-") in refusal(read, PLAIN, **flags)


def test_unreadable_paths(tmp_path):
    for path in (tmp_path, tmp_path / "absent.csv"):
        assert "cannot read" in refusal(read_table, str(path), Reading())


def test_shared_files_agree_with_pandas(shared_data):
    answers = json.loads((shared_data / "answers.json").read_text())
    for name in sorted({answer["file"] for answer in answers}):
        path = shared_data / name
        expected = pd.read_csv(path, dtype=str)
        frame = read_table(str(path), Reading()).frame()
        assert list(frame) == list(expected)
        for column, values in frame.items():
            convert = float if values.dtype.kind in "if" else str
            assert values.tolist() == [convert(text) for text in expected[column]]
