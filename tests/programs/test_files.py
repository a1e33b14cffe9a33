"""MPS and LP files, and the command that solves them."""

import gzip
import json

import numpy as np
import pytest
from typer.testing import CliRunner

import separability as sep
from separability._cli import app
from tests.support import ROOT

TEXT = """NAME all
OBJSENSE
    MAX
ROWS
 N gain
 L most
 G least
 E same
 E band
COLUMNS
 x gain 3 most 1
 x least 1 band 1
 y gain 2 most 1
 y same 1
 z same -1 gain -0.5
RHS
 b most 10 least 1
 b same 2 gain -7
 b band 4
RANGES
 r most 6 band -3
BOUNDS
 UP limit y 5
 FR limit z
ENDATA
"""


@pytest.fixture
def written(tmp_path):
    def write(text=TEXT, name="program.mps"):
        content = text.encode()
        (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
        return tmp_path / name

    return write


@pytest.mark.parametrize("name", ["program.mps", "PROGRAM", "program.mps.gz"])
@pytest.mark.parametrize("text", [TEXT, TEXT.replace("\n", "\r\n")], ids=["unix", "windows"])
def test_ranges_bounds_a_maximum_and_a_constant(written, name, text):
    program = sep.read_mps(written(text, name))
    assert program["A_ub"].tolist() == [[1, 1, 0], [-1, -1, 0], [-1, 0, 0], [1, 0, 0], [-1, 0, 0]]
    assert program["b_ub"].tolist() == [10, -4, -1, 4, -1]
    assert program["bounds"] == [(0, None), (0, 5), (None, None)]
    result = sep.solve_lp(**program)
    assert (result.x.tolist(), result.fun) == ([4, 5, 3], 12 + 10 - 1.5 + 7)
    assert result.verify(**program)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (" z same", " m 'MARKER' 'INTORG'\n z same", r"integer.*\(z\)"),
        (" FR limit z", " BV limit z", "integer"),
        ("ENDATA", "QUADOBJ\n x x -1\nENDATA", "quadratic"),
        ("ENDATA", "QCMATRIX most\n x x 1\nENDATA", "quadratic constraints"),
        ("ENDATA", "SOS\n S1 SOS s 1\n x 1\nENDATA", "special ordered sets"),
        ("ENDATA", "INDICATORS\n IF most x 1\nENDATA", "indicator"),
        ("ENDATA", "LAZYCONS\n L late\nENDATA", "'LAZYCONS' is not a section"),
        ("ENDATA", "ENDATA\nQUADOBJ\n x x 1", "after ENDATA"),
        (" z same", " m 'MARKER' 'SOSORG'\n z same", "SOSORG"),
        (" FR limit z", " SC limit z 4", r"semi-continuous.*\(z\)"),
        (" FR limit z", " XX limit z", "not a kind of bound"),
        (" FR limit z", " FR limit zz", r"'zz', which is not in COLUMNS \(line 24\)"),
        (" FR limit z", " FR other z", "BOUNDS is both 'limit' and 'other'"),
        (" FR limit z", " FX limit y 2", "two bounds"),
        (" FR limit z", " LO limit z 1e30", "HiGHS says"),
        (" b band 4", " b2 band 4", "RHS is both"),
        (" b band 4", " b bend 4", "'bend', which is not in ROWS"),
        (" b band 4", " b most 4", "two entries"),
        ("least 1\n b", "least 1e30\n b", "HiGHS says"),
        ("band -3", "gain 3", "cannot have a range"),
        (" E band", " E band\n L same", "two rows"),
        ("    MAX", "    LARGEST", "not MAX or MIN"),
        ("NAME all", "*SENSE:Minimize\nNAME all", "both 'MIN' and 'MAX'"),
        ("all\nOBJSENSE\n    MAX", "all MAX", "only its NAME says to maximise"),
        ("all\nOBJSENSE\n    MAX", "LINDO FILE( MAX)", "only its NAME says to maximise"),
        ("ROWS", "OBJNAME most\nROWS", "not an N row"),
        (" y same 1", " y sane 1", "'sane'"),
        (" y same 1", " y same", "pairs of a row and a number"),
        (" y same 1", " y same 1e-14", "1e-14"),
        (" y same 1", " y same one", "not a number"),
        (" y same 1", " y same 1,5", "not a number"),
        (" y same 1", " y same 1\n y same 2", "two entries"),
        ("ENDATA\n", "", "without ENDATA"),
        (TEXT, "a,b\n1,2\n", "MPS file"),
    ],
)
def test_what_would_be_lost_is_refused(written, old, new, words):
    with pytest.raises(sep.InputError, match=words):
        sep.read_mps(written(TEXT.replace(old, new)))


UNSAID = TEXT.replace("OBJSENSE\n    MAX\n", "")
LAYOUTS = {
    "the sense on one line": UNSAID.replace("ROWS", "OBJSENSE MAXIMIZE\nROWS"),
    "the sense last": UNSAID.replace("ENDATA", "OBJSENSE MAX\nENDATA"),
    "the sense unindented": TEXT.replace("    MAX", "Maximise"),
    "PuLP's comment": "*SENSE:Maximize\n" + UNSAID,
    "OBJNAME": TEXT.replace("ROWS", "OBJNAME gain\nROWS\n N x").replace("y same 1", "y same 1 x 9"),
    "a second N row": TEXT.replace(" L most", " N x\n L most").replace("band 4", "band 4 x 2"),
    "a column in two runs": TEXT.replace(" y same 1\n", "").replace("RHS", " y same 1\nRHS"),
    "sections' names": TEXT.replace(" y ", " name ").replace(" x ", " OBJSENSE "),
    "a set named as a row": TEXT.replace(" b ", " most ").replace("limit", "y"),
    "no sets' names": TEXT.replace(" b ", " ").replace(" limit ", " "),
    "ranges first": TEXT.replace("RANGES\n r most 6 band -3\n", "").replace(
        "RHS", "RANGES\n r most 6 band -3\nRHS"
    ),
    "lower case, tabs and a mark": "\ufeff" + TEXT.lower().replace(" ", "\t"),
    "no indent": TEXT.replace("\n ", "\n"),
    "Fortran's exponent": TEXT.replace("most 10", "most 1.D1"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_program(written, layout):
    np.testing.assert_equal(sep.read_mps(written(LAYOUTS[layout])), sep.read_mps(written()))


@pytest.mark.parametrize(
    ("lines", "bounds"),
    [
        (" UP limit y -3", (None, -3)),
        (" UP limit y -3\n LO limit y -8", (-8, -3)),
        (" LO limit y 0\n UP limit y -3", (0, -3)),
        (" UP limit y 0", (0, 0)),
        (" MI limit y 0\n UP limit y 1e30", (None, None)),
        (" FX limit y -3", (-3, -3)),
    ],
)
def test_a_negative_upper_bound_alone_lifts_the_lower(written, lines, bounds):
    assert sep.read_mps(written(TEXT.replace(" UP limit y 5", lines)))["bounds"][1] == bounds


def test_names_in_fixed_columns_may_hold_spaces(written):
    text = """NAME          FIXED
OBJSENSE
    MAX
ROWS
 N  GAIN
 L  MY ROW
COLUMNS
    MY X      GAIN                3.   MY ROW              2.
RHS
              MY ROW              5.
ENDATA
"""
    assert "7.5 at MY X = 2.5" in str(sep.solve_lp(**sep.read_mps(written(text), names=True)))


LP = """\\ The same program
Maximize
 gain: 3 x + 2 y - 0.5 z + 7
Subject To
 most: x + y <= 10
 x + y >= 4
 same: 2 y - z - y = 2
 band: x <= 4
Bounds
 y <= 5
 z free
End
"""


@pytest.mark.parametrize("name", ["plan.lp", "PLAN.LP", "plan.lp.gz"])
def test_a_cplex_file(written, name):
    done = command(written("\ufeff" + LP.replace("\n", "\r\n"), name))
    assert (done.exit_code, "27.5 at x = 4, y = 5, z = 3" in done.stdout) == (0, True)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("End", "General\n y\nEnd", r"integer.*\(y\)"),
        ("End", "Binary\n x\nEnd", "integer"),
        ("End", "Semi-continuous\n y\nEnd", "semi-continuous"),
        ("End", "SOS\n s: S1:: x:1 y:2\nEnd", "SOS"),
        (" + 7", " + [ x^2 ] / 2", "quadratic"),
        ("x <= 4", "x = 1 -> y <= 4", "indicator"),
        ("x <= 4", "x + 1 <= 4", "constant"),
        ("x <= 4", "x <= y", "expected a number"),
        (" y <= 5", " yy <= 5", "'yy', which appears nowhere else"),
        (" y <= 5", " y <= -5", "write -inf <= y <= -5"),
        ("End\n", "", "end"),
    ],
)
def test_what_a_cplex_file_would_lose_is_refused(written, old, new, words):
    with pytest.raises(sep.InputError, match=words):
        sep.read_mps(written(LP.replace(old, new), "plan.lp"))


def command(*words):
    return CliRunner().invoke(app, ["lp", *map(str, words)])


def test_the_command(written):
    path = ROOT / "examples" / "diet.mps"
    done = command(path, "--json", "--method", "simplex", "--rule", "bland")
    assert done.exit_code == 0
    assert json.loads(done.stdout)["names"]["columns"] == ["OATS", "MILK", "BEANS"]
    assert sep.load(done.stdout).verify(**sep.read_mps(path))
    assert command(path, "--method", "perceptron", "--tol", 0.01).exit_code == 3
    impossible = written(TEXT.replace("least 1\n b", "least 9\n b"))
    done = command(impossible)
    assert (done.exit_code, "cannot all hold: least, band" in done.stdout) == (1, True)
    assert sep.load(command(impossible, "--json").stdout).verify(**sep.read_mps(impossible))
    assert "--rule is for --method simplex" in command(path, "--rule", "bland").stderr
    assert command("absent.mps").exit_code == 2
    assert "pivots" in command(path, "--method", "simplex", "--verbose").stdout
