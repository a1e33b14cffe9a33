"""MPS files, and the command that solves them."""

import gzip
import json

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
        (" y same 1", " y sane 1", "cannot be read whole"),
        (" y same 1", " y same 1e-14", "cannot be read whole"),
        (" y same 1", " y same one", "cannot be read whole"),
        (" y same 1", " y same 1,5", "cannot be read whole"),
        (" y same 1", " y same 1\n y same 2", "cannot be read whole"),
        ("ENDATA\n", "", "cannot be read whole"),
        (TEXT, "a,b\n1,2\n", "MPS file"),
    ],
)
def test_what_would_be_lost_is_refused(written, old, new, words):
    with pytest.raises(sep.InputError, match=words):
        sep.read_mps(written(TEXT.replace(old, new)))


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
