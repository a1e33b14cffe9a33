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

from separability._budget import OutOfTime
from separability._data import points
from separability._data.files import reading
from separability._data.files.formats import read_file
from separability._data.files.reading import Purpose, Reading
from tests.support.table_files import CountedBudget, Opened, mentions, reader, refusal  # noqa: F401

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
    "pandas index": ("," + row_names(",", "0", "1", "7"), [2, 3, 4]),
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
    assert Opened("-").problem("kind").X.tolist() == X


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
    "x,y\n(5),a\n(6),b\n": ["line 2, column 'x'", "not a plain number"],
    "x,y\n0.5,a\n6%,b\n": ["line 3, column 'x'", "another unit"],
    "x,y\n$5,a\n€6,b\n": ["line 3, column 'x'", "another unit"],
    "x,y\n€950,a\n€1.250,b\n": ["line 3, column 'x'", "--decimal-mark"],
    "x,y\n1,None\n5,Mild\n": ["line 2, column 'y'", "--na ''", "--na None"],
    "x,y\n1,1\n5,NA\n": ["line 3, column 'y'", "--na ''", "--na NA"],
    ",x,y\n700,1,a\n120,5,b\n": ["column 1", "--ignore x1", "--keep-ids"],
    "x,y\n1,a\ninf,b\n": ["line 3, column 'x'", "'inf'"],
    "x,y\n1,a\n1_000,b\n": ["line 3, column 'x'", "'1_000'"],
    "x,y\n1,a\n1e400,b\n": ["line 3, column 'x'", "range"],
    "x,y\n0,a\n1e-400,b\n": ["line 3, column 'x'", "range"],
    "x,z,y\n1,2,a\n3,,b\n": ["line 3, column 'z'", "empty", "--missing drop"],
    "x,z,y\n1,2,a\n3,NA,b\n": ["line 3, column 'z'", "NA", "--missing drop"],
    "x,y\n1,a\n2,\n3,b\n": ["line 3, column 'y'", "empty", "--missing drop"],
    "x,z,y\n1,2,a\n3,b\n4,5,b\n": ["line 3, column 'y'", "ends early", "--delimiter"],
    "x,z,y\n1,2,a\n3,4,5,b\n4,5,b\n": ["line 3, column 4", "extra cell"],
    "x,y\n1,5,a\n3,5,b\n": ["line 2, column 3", "extra cell"],
    "x,y\n1,a\n1,5,\n3,b\n": ["line 3, column 3", "extra cell"],
    'x,y\n1,a\n2,"b\n3,a\n4,b\n': ["line 3", "quote"],
    'x,y\n1,a\n2,"b\n3,"a\n4,b\n': ["line 3", "quote"],
    "x,y\n1,yes\n2,no\n3,Yes\n4,yes\n": ["line 4, column 'y'", "--merge-case", "--keep-case"],
    "x,y\n1,yes\n2,no\n3,NA\n": ["line 4, column 'y'", "--na ''", "--na NA"],
    "x,c,y\n1,red,a\n2,blue,b\n": ["line 2, column 'c'", "--one-hot", "--ignore c"],
    "x,z,y\ncm,7,a\n1,2,a\n3,4,b\n": ["line 2, column 'x'", "units"],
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
        ('x,y\n"$1,234",a\n-$2.50,b\n($3),b\n4,b', {}, [1234, -2.5, -3, 4], list("abbb")),
        ('x,y\n $-  ,a\n"$1,200",b', {}, [0, 1200], ["a", "b"]),
        ('x,y\n"Rs. 12,34,567",a\nRs. 2.50,b', {}, [1234567, 2.5], ["a", "b"]),
        ("x,y\n7 SEK,a\n2.50 SEK,b", {}, [7, 2.5], ["a", "b"]),
        ("x;y\n1.234 €;a\n2,50 €;b", {}, [1234, 2.5], ["a", "b"]),
        ("x,y\n5%,a\n0,a\n-1.5 %,b", {}, [5, 0, -1.5], list("aab")),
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
    title, index = table.notes
    assert mentions(title, "line 1", "'Results'")
    assert "saved index" in index
    assert table.problem("y", columns=["x1"]).X[:, 0].tolist() == [0, 1, 2]


DATA = [[1.5, 20], [2.5, 10], [4, 40], [3, 35], [7, 15], [6, 30]]
ROWS = "".join(f"{a},{b},{k % 2}\n" for k, (a, b) in enumerate(DATA))
NAMED = "".join(f"tree {k},{row}\n" for k, row in enumerate(ROWS.splitlines()))
HALVES = NAMED.replace("tree 3", "Subtotal,8,70,1\ntree 3") + "Subtotal,16,80,2\n"


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("a,b,y\ng,%,\n" + ROWS, "line 2 ('g, %') as units"),
        ("a,b,y\n(cm),[kg],0/1\n" + ROWS, "as units"),
        ("a,b,y\n" + ROWS + "Source: our own scales.,,\n", "'Source: our own scales.'"),
        ("a,b,y\n" + ROWS + "\nSource: lab, 2020\n* by hand\nN = 6\n(6 rows)\n", "4 rows"),
        ("a,b,y\n" + ROWS + '"Note: mass, in grams",,\n,,\n', "footer"),
        ("a,b,y\n" + ROWS + "24,150,3\n", "line 8 as a total"),
        ("a,b,y\n" + ROWS + "Total,150,3\n", "line 8 ('Total')"),
        ("a,b,y\n" + ROWS + "24,150,Sum\n", "line 8 ('Sum')"),
        ("t,a,b,y\n" + NAMED + "GRAND TOTAL:,24,150,\n", "footer"),
        ("t,a,b,y\n" + NAMED + ",24,150,3\n", "line 8 as a total"),
        ("t,a,b,y\n" + NAMED + "Mean,4,25,0.5\nSD,2.1,11.8,0.55\n", "lines 8, 9"),
        ("t,a,b,y\nTotal,24,150,3\n" + NAMED, "line 2 ('Total')"),
        ("t,a,b,y\n,24,150,3\n" + NAMED, "line 2 as a total"),
        ("t,a,b,y\n" + NAMED + "All trees,4,150,0.5\n", "line 8 ('All trees')"),
        ("a,b,y\n" + ROWS + "Source,FAO 2020,\n,Weighed on the day,\n", "2 rows"),
        ("a,b,y\n" + ROWS + '"Note: one line\nand another",,\n', "1 row at the end"),
        ("t,a,b,y\n" + HALVES + "Total,24,150,3\n", "lines 5, 9, 10"),
    ],
)
def test_units_footers_and_totals_are_no_data(read, content, note):
    table = read(content)
    data = table.problem("y", columns=["a", "b"])
    assert (data.X.tolist(), data.y.tolist()) == (DATA, [0, 1] * 3)
    assert note in table.notes[0]


def test_a_word_alone_makes_no_total(read):
    assert len(read("t,a,b,y\n" + NAMED + "All Saints,4,22,0\n").lines) == 7
    content = "t,a,b,y\n" + NAMED + "Total,5,22,1\n"
    assert mentions(refusal(read, content), "line 8", "'Total'", "--skip-footer 1")
    assert [len(read(content, skip_footer=count).lines) for count in (0, 1, 3)] == [7, 6, 4]
    assert len(read(content + "Shell,6,21,0\n").lines) == 8
    assert len(read("x,y\n1,low\n3,high\n2,average\n2,average\n").lines) == 4
    assert len(read(content.replace("tree 1", "Total")).lines) == 7
    assert "no rows" in refusal(read, content, skip_footer=10**30)


@pytest.mark.parametrize(
    ("first", "is_index"),
    [
        (range(1, 7), True),
        ([3, 0, 5, 1, 4, 2], True),
        ([0, 1, 2, 0, 1, 2], True),
        ([4, 17, 18, 90, 91, 300], True),
        ("abcdef", True),
        ([70, 12, 70, 15, 12, 64], False),
        ([1.5, 2, 3, 4, 5, 6], False),
        ([-3, -1, 0, 2, 5, 9], False),
    ],
)
def test_a_first_column_without_a_name(read, first, is_index):
    rows = zip(first, ROWS.splitlines(), strict=True)
    table = read(",a,b,y\n" + "".join(f"{cell},{row}\n" for cell, row in rows))
    assert table.features("y") == ["x1", "a", "b"][is_index:]


def test_one_bad_byte_is_not_another_encoding(read):
    content = "shop,y\ncafé,0\n".encode() + b"caf\xe9,1\n"
    assert mentions(refusal(read, content), "line 3", "UTF-8")


def test_an_empty_column_is_named(read):
    message = refusal(read("x,z,y\n1,,a\n3,,b\n").problem, "y", drop_missing=True)
    assert mentions(message, "column 'z'", "--ignore z")


@pytest.mark.parametrize("filler", [b"\n", b",", b",,\r\n"])
def test_filler_at_the_end_costs_no_step_for_each_line(tmp_path, filler):
    (path := tmp_path / "t.gz").write_bytes(gzip.compress(b"a,y\n1,0\n2,1\n" + filler * 2**20))
    file = read_file(str(path), Reading(), Purpose(budget=(budget := CountedBudget())))
    assert file.lines.tolist() == [2, 3] and budget.looks < 50


def test_a_wide_table_is_cast_in_a_few_steps_and_not_copied(tmp_path):
    cells = np.random.default_rng(0).integers(0, 99, (5, 3000))
    np.savetxt(path := tmp_path / "t.csv", cells, "%d", ",")
    file = read_file(str(path), Reading(), Purpose(budget=(budget := CountedBudget())))
    X = file.select(file.features("x1")).matrix
    assert (cells[:, 1:] == X).all() and X.base is not None and budget.looks < 50


def test_reading_stops_when_the_time_is_up(tmp_path):
    (path := tmp_path / "t.csv").write_text("x,y\n" + "\n" * 1000 + "1,a\n2,b\n")
    with pytest.raises(OutOfTime):
        read_file(str(path), Reading(), Purpose(budget=CountedBudget(most=500)))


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
    monkeypatch.setattr(points, "_MOST_DENSE_ONE_HOT_CELLS", most_dense)
    frame = pd.DataFrame({"x": np.arange(30) / 4, "c": list("jihgfedcba") * 3, "y": [0, 1] * 15})
    data = read(frame.to_csv(index=False)).problem("y", one_hot=True)
    expected = pd.get_dummies(frame[["x", "c"]], prefix_sep="=", dtype=float)
    assert data.names == list(expected)
    assert sparse.issparse(data.points.values) == (most_dense == 0)
    assert data.X.tolist() == expected.to_numpy().tolist()


def test_one_hot_does_not_hide_a_stray_word(read):
    assert "'oops'" in refusal(read("x,y\n1,a\noops,a\n3,b\n").problem, "y", one_hot=True)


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
    expected.index = pd.Index([2, 3], name="line")
    pd.testing.assert_frame_equal(table.frame(table.features(None)), expected)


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
        assert "cannot read" in refusal(Opened, path)


def test_shared_files_agree_with_pandas(shared_data):
    answers = json.loads((shared_data / "answers.json").read_text())
    for name in sorted({answer["file"] for answer in answers}):
        path = shared_data / name
        expected = pd.read_csv(path, dtype=str)
        frame = (file := Opened(path)).frame(file.names)
        assert list(frame) == list(expected)
        for column, values in frame.items():
            convert = float if values.dtype.kind in "if" else str
            assert values.tolist() == [convert(text) for text in expected[column]]
