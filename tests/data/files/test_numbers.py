"""Numbers stay as typed, however the file is laid out."""

import random
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest

import separability as sep
from separability._budget import Budget
from separability._data.files import delimited, loading
from separability._data.files.grid import Grid, text_column
from separability._data.files.numerals import Notation, tidy
from tests.support.table_files import mentions, reader  # noqa: F401


@pytest.fixture(params=["tidy", "untidy"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(loading, "MAPPED_ABOVE_BYTES", 0)
    if request.param == "untidy":
        monkeypatch.setattr(delimited, "_split", lambda *_: None)


@pytest.mark.parametrize("form", ["%r", "%.18e", "%.17g", "%.30f", "%.4f"])
def test_floats_are_correctly_rounded(read, either_way, form):
    rng = np.random.default_rng(0)
    texts = [form % x for x in (rng.normal(size=1000) * 10.0 ** rng.integers(-9, 9, 1000)).tolist()]
    data = read("x,y\n" + "".join(f"{text},a\n" for text in texts)).problem("y")
    assert data.X[:, 0].tolist() == [float(Fraction(text)) for text in texts]


@pytest.mark.parametrize(
    ("low", "high"),
    [
        ("9007199254740992", "9007199254740993"),
        ("0.1", "0.10000000000000001"),
        ("1e30", "1000000000000000000000000000001"),
        ("4e-324", "5e-324"),
    ],
)
def test_an_exact_verdict_is_about_the_digits_typed(read, either_way, low, high):
    assert float(low) == float(high)
    content = f"z,x,y\n0,,b\n0,{low},a\n0,{high},b\n"
    data = read(content, as_written=True).problem("y", drop_missing=True)
    result = sep.check(data.points, data.y, decimal=True)
    _, slope, offset = result.hyperplane.exact
    assert slope * Fraction(low) + offset < 0 < slope * Fraction(high) + offset


def test_long_digits_can_also_prove_an_overlap(read, either_way):
    # The middle point lies on the segment as typed, and off it as floats.
    rows = "0,0,a\n1.00000000000000011,3.00000000000000033,b\n2,6,a\n"
    data = read("x,z,y\n" + rows, as_written=True).problem("y")
    assert sep.check(data.points, data.y, decimal=True).separable is False
    assert sep.check(data.X, data.y, decimal=True).separable is True


def test_labels_that_a_float_would_merge_stay_apart(read, either_way):
    labels = [2**53, 2**53 + 1]
    assert read(f"x,y\n1,{labels[0]}\n5,{labels[1]}\n").problem("y").y.tolist() == labels


@pytest.mark.parametrize("other", ["7", "0.5", "NA", "1e3", "$4"])
@pytest.mark.parametrize("big", [2**53, -(2**63), 10**30])
def test_whole_numbers_stay_exact_and_others_are_floats(read, either_way, big, other):
    table = read(f"x,z,y\n{big},0.10000000000000001,a\n{big + 1},0.1,b\n{other},0.1,b\n")
    tops, bottoms = table.problem("y", drop_missing=True).points.exact(np.arange(2), np.arange(2))
    assert [Fraction(top, bottoms[0]) for top in tops[:, 0]] == [big, big + 1]
    assert tops[0, 1] == tops[1, 1]
    assert table.frame(["x"]).x.tolist()[:2] == [big, big + 1]


def test_a_file_is_split_in_pieces(read, monkeypatch):
    monkeypatch.setattr(delimited, "_SPLIT_AT_ONCE", 10)
    data = read("x,y\n" + "".join(f'{k},"a"\n\n' for k in range(9))).problem("y")
    assert (data.X[:, 0].tolist(), data.lines.tolist()) == ([*range(9)], [*range(2, 20, 2)])


ODD_CELLS = [
    *["", " ", "NA", "nan", "inf", "-Infinity", "True", "oops", "é", "1e", "1e+", "1d3", "0x1f"],
    *["1_0", "- 1", "+.5", "5.", ".", "-0", "1e400", "1e-400", "0e-400", "1e-005", "1e-320", "1\0"],
    *[
        "1\x002",
        " 7 ",
        "\t7",
        "1 234",
        "１",
        "−3",
        "9007199254740993",
        "1" * 25,
        "0." + "0" * 400 + "1",
    ],
    *[
        '"4"',
        ' "4" ',
        '"1,234"',
        '"2,5"',
        "1.234",
        '"a;b,c"',
        '"a\n\nb"',
        '"1\n2,3,a\n"',
        '5"',
        '"',
    ],
]


def odd_file(rng):
    delimiter, mark = rng.choice([",.", ",.", ";,", "\t.", " ."])
    tail, end = rng.choice(["", "", delimiter]), rng.choice(["\n", "\n", "\r\n"])
    rows = [["x", "n", "y"]]
    for _ in range(24):
        rows.append(
            [f"{rng.random():.2f}".replace(".", mark), str(rng.randrange(9)), rng.choice("ab")]
        )
    for _ in range(rng.randrange(1, 3)):
        row = rng.choice(rows[1:])
        match rng.randrange(10):
            case 0:
                row[:] = rng.choice([[], [" "], ["", "", ""], row[:2], [*row, "1"], [*row, ""]])
            case 1:
                row[:1] = ["\r" + "".join(row[:1])]
            case _ if row:
                row[rng.randrange(len(row))] = rng.choice(ODD_CELLS)
    return end.join(delimiter.join(row) + tail for row in rows) + rng.choice([end, ""])


def outcome(read, content):
    try:
        data = read(content).problem("y", drop_missing=True)
    except sep.InputError as error:
        return str(error)
    return data.X.tolist(), data.y.tolist(), data.lines.tolist()


def test_tidying_an_odd_file_changes_nothing(read, monkeypatch):
    rng = random.Random(0)
    files = [odd_file(rng) for _ in range(200)]
    expected = [outcome(read, content) for content in files]
    assert 50 < sum(isinstance(result, str) for result in expected) < 150
    monkeypatch.setattr(delimited, "_split", lambda *_: None)
    for content, result in zip(files, expected, strict=True):
        assert outcome(read, content) == result, content


@pytest.mark.parametrize("extra", [",7", ","])
def test_long_rows_below_the_first_lines_are_refused(read, extra):
    content = "x,y\n" + "1,a\n" * 201 + f"2,b{extra}\n" * 9
    assert mentions(outcome(read, content), "line 203, column 3", "an extra cell")


@pytest.mark.parametrize(
    "row",
    ["1.5,2,a\n", "1,5;2;a\r\n", '"1.5", "2", "a,b"\n', "1.5,NA,\n\n", "1.5,2,a,\n", "1.5  2 a\n"],
)
def test_ordinary_large_files_need_no_tidying(read, monkeypatch, row):
    monkeypatch.delattr(delimited, "_split_untidy")
    delimiter = next(mark for mark in ";, " if mark in row)
    data = read(delimiter.join("xzy") + "\n" + row * 500).matrix(columns=["x"])
    assert data.X.tolist() == [[1.5]] * 500
    assert data.lines.tolist() == [2 + i * row.count("\n") for i in range(500)]


@pytest.mark.parametrize(
    "top",
    ["x,y\n", "\ufeffA title\n\n\nx,y\r\n", '"x\nin cm",y\n', 'A 5" title\nx,y\n', "A\rx,y\n", ""],
)
def test_a_file_starts_where_its_table_does(read, either_way, top):
    content = top + "".join(f"{i},{'ab'[i % 2]}\n" for i in range(50))
    target = "y" if top else "2"
    found, lines = read(content).problem(target), [len(top.splitlines()) + 1 + i for i in range(50)]
    assert found.X[:, 0].tolist() == list(range(50))
    assert (found.y.tolist(), found.lines.tolist()) == (list("ab" * 25), lines)


@pytest.mark.parametrize("mark", [".", ",", None])
def test_arrow_casts_each_cell_as_the_notation_reads_it(mark):
    notation = Notation(mark)
    for text in [*ODD_CELLS, "1,5", "1,234", "1e5", "-,5e-3", "nan(1)", "0.000000"]:
        grid = Grid([text_column(["1", text])], notation, Budget())
        grid.words(0)
        assert repr(float(grid.numbers[0, 1])) == repr(notation.nearest(tidy(text))), text


def test_a_small_csv_loads_no_extra_and_no_pandas(tmp_path):
    path = tmp_path / "small.csv"
    path.write_text("x,y\n1,a\n5,b\n")
    code = (
        "import sys; from separability._cli.problems import *;"
        "load_problem(sys.argv[1], SelectionFlags('y'), Reading());"
        "print({'pandas', 'python_calamine', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, path], text=True) == "set()\n"
