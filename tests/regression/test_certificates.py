"""`diagnose` reads numbers as `check` does, and its certificates need no solver."""

import json
import pickle
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction
from runpy import run_path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import separability as sep
from separability import checker
from separability._budget import Budget
from separability._proof.separation.certificate import Unproved
from separability._proof.separation.frames import vanishing_rows
from separability._proof.separation.rows import Meaning, Rows
from tests.regression.test_effects import panel
from tests.support import ROOT
from tests.support.regression_oracle import integer_model
from tests.support.verified import verified

LINE = np.array([[0.1, 0.3], [0.2, 0.2], [0.3, 0.1]])
THIRDS = np.array([[1, 1 / 3], [2, 2 / 3], [5, 5 / 3]])


@pytest.mark.parametrize(
    "options",
    [{}, {"robust": False}, {"decimal": True}, {"decimal": True, "robust": True}],
    ids=str,
)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("X", [LINE, THIRDS], ids=["typed", "computed"])
def test_separation_is_complete_when_check_says_so(X, dtype, options):
    X, y = X.astype(dtype), [0, 1, 0]
    expected = sep.check(X, y, **options).separable
    frame = pd.DataFrame(X).add_prefix("x")
    for model in (X, y), (frame, y), (sparse.csr_array(X), y), ("y ~ .", frame.assign(y=y)):
        assert (verified(*model, **options).kind == "complete") is expected
    stored = sep.diagnose(X, y, **options).to_json()
    assert checker.holds(stored, X.tolist(), y) and sep.load(stored).verify(X, y)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_a_cast_to_a_wider_type_changes_nothing(dtype):
    for seed in range(8):
        X, y = integer_model(seed, "binomial", 3)
        X = (X / (10, 7)[seed % 2]).astype(dtype)
        narrow, wide = (sep.diagnose(rows, y).to_dict() for rows in (X, X.astype(float)))
        assert all(narrow[key] == wide[key] for key in ("kind", "rows", "coefficients", "exact"))
        assert (narrow["kind"] == "complete") is bool(sep.check(X, y).separable)


@pytest.mark.parametrize("shape", [(40, 60), (120, 20)], ids=["wide", "tall"])
@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "bfloat16"])
def test_an_erased_concept_is_never_separated(dtype, shape):
    rng = np.random.default_rng(0)
    y = rng.random(shape[0]) < 0.5
    X = rng.normal(size=shape) + np.outer(y, rng.normal(size=shape[1]))
    gap = X[y].mean(axis=0) - X[~y].mean(axis=0)
    X -= np.outer(X @ gap, gap) / (gap @ gap)
    if dtype == "bfloat16":
        X = ((X.astype("f4").view("u4") + 0x8000) & 0xFFFF0000).view("f4")
    found = verified(X if dtype == "bfloat16" else X.astype(dtype), y)
    if found.kind is None:
        assert "16" in dtype and str(found).startswith("Undecided (too coarse)")
        assert sep.load(found.to_json()).stop is sep.Stop.TOO_COARSE
    else:
        assert found.kind == "overlap"


def test_half_precision_may_need_the_aliased_columns_to_survive():
    X = np.random.default_rng(1).normal(size=(12, 40)).astype(np.float16)
    X[:, 1:12] = np.nextafter(X[:, :1], np.float16(9) * np.sign(X[:, 1:12]))
    found = verified(X, y := np.arange(12) % 2)
    assert found.kind == "complete" and "sturdy" in found.to_dict()["certificate"]
    assert sep.check(X, y).separable and not sep.check(X[:, :11], y).separable


@pytest.mark.parametrize(
    "held",
    [
        lambda x: np.array(x)[:, None],
        lambda x: sparse.csr_array(np.array(x)[:, None]),
        lambda x: [[Decimal(value)] for value in x],
        lambda x: pd.DataFrame({"x": [Fraction(value, 3) for value in x]}),
    ],
    ids=["int64", "sparse", "Decimal", "Fraction"],
)
def test_long_numbers_are_exact_in_any_container(held):
    X = held([2**60 + k for k in (0, 1, 1, 2)])
    assert verified(X, [0, 0, 1, 1]).rows.tolist() == [0, 3]
    assert verified(X, [0, 1, 1, 0]).kind == "overlap"


def models():
    X, y, (a, b, c) = panel(5, 3, "binomial")
    frame = pd.DataFrame({"x": X[:, 0], "y": y, "a": a, "b": b, "c": c, "t": 1 + a + b})
    frame = frame.assign(rare=(y == 0) & (np.arange(len(y)) % 9 == 0), z=X[:, 0] / 7 + c / 3)
    yield "y ~ x + rare | a + b", frame, None
    yield "y ~ x + rare | a + b + c", frame, "poisson"
    yield "y ~ z + x + c + rare + strata(a)", frame, None
    yield "Surv(t, y) ~ x + rare + strata(c)", frame, None
    yield "Surv(a, t, y) ~ x + rare", frame, None
    yield "c ~ x + rare", frame, "multinomial"
    yield "y ~ bs(z, df=4) + poly(t, 2) + scale(x) + rare", frame, None


WITHOUT_SOLVERS = """
import pickle, sys
solvers = "separability._solve separability.methods scipy.optimize cvxpy highspy numba"
sys.modules.update(dict.fromkeys(solvers.split()))
import separability as sep
print([sep.load(text).verify(*model) for text, *model in pickle.load(sys.stdin.buffer)])
"""


def test_every_family_verifies_without_a_solver():
    stored = [(sep.diagnose(*m, family=family).to_json(), *m) for *m, family in models()]
    command = [sys.executable, "-c", WITHOUT_SOLVERS]
    done = subprocess.run(command, input=pickle.dumps(stored), capture_output=True, cwd=ROOT)
    assert done.stdout.decode().strip() == str([True] * len(stored)), done.stderr.decode()


def test_a_tie_must_be_made_of_cycles():
    """Without the effects the slope overlaps, so the rows alone would cancel."""
    frame = pd.DataFrame({"x": [0, 1, 2, 3], "y": [0, 1, 0, 1], "g": [*"aabb"]})
    mixed = frame.assign(y=[0, 1, 1, 0])
    record = sep.diagnose("y ~ x | g", mixed).to_dict()
    assert record["kind"] == "overlap" and sep.load(json.dumps(record)).verify("y ~ x | g", mixed)
    for cycles in [[1], [2]], [[0, 1], [~2, ~3]], [[0, 1], [2, 9]]:
        record["certificate"]["ties"] = [{"rows": [], "weights": None, "cycles": cycles}]
        assert not sep.load(json.dumps(record)).verify("y ~ x | g", frame)


@pytest.mark.parametrize("version", [1, 2])
def test_stored_diagnoses_open_whole_and_verify(version):
    folder = ROOT / "tests/stored/diagnoses"
    texts = (folder / f"version-{version}.jsonl").read_text().splitlines()
    for text, (model, _) in zip(texts, run_path(folder / "write.py")["MODELS"], strict=True):
        found, record = sep.load(text), json.loads(text)
        assert json.loads(found.to_json()) == record
        assert found.verify(*model) == (record["exact"] or "certificate" in record)
        assert ("up to rounding" in str(found)) == (bool(found.kind) and not found.exact)
        if found.kind:
            assert not sep.load(json.dumps(record | {"rows": [2]})).verify(*model)


def test_columns_that_cancel_cannot_lend_their_rounding_to_another():
    """The first two columns differ in one last bit, and the third separates."""
    x = np.array([1, 2, 4, 5, 7, 8]) / 3
    X, y = np.c_[x, x, [0, 1] * 3], [0, 1] * 3
    X[2, 1] = np.nextafter(X[2, 1], 9)
    assert verified(X, y).kind == "complete"
    rows = Rows(X, Meaning(np.zeros(3, bool), np.array([2.0**-50, 2.0**-50, 0]), {}))
    assert vanishing_rows(rows, [{0: 1, 1: -1}], Budget()).all()
    with pytest.raises(Unproved):
        vanishing_rows(rows, [{0: 2**70, 1: -(2**70), 2: 1}], Budget())
    exact = [[Fraction(value) for value in row] for row in X.tolist()]
    deltas = [Fraction(delta) for delta in rows.meaning.deltas]
    lent = {"columns": [0, 1, 2], "entries": ["0x1/0x1", "-0x1/0x1", f"0x1/{2**70:#x}"]}
    with pytest.raises(checker.Unproved):
        checker.snap(exact, [lent], deltas)
