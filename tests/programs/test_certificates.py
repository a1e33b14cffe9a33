"""`verify` takes nothing on trust from a stored answer, and needs no solver."""

import copy
import json
import math
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import separability as sep
from separability._budget import OutOfTime
from tests.support import ROOT, STORED

RESULTS = STORED / "programs" / "results.jsonl"
RELEASED = {each["name"]: each for each in map(json.loads, RESULTS.read_text().splitlines())}
TEXTBOOK = {"c": [-3, -5], "A_ub": [[1, 0], [0, 2], [3, 2]], "b_ub": [4, 12, 18]}
WORK = {"method", "questions", "nit", "unit", "history", "seconds", "timed_out", "names"}
WALK = {"rule", "pivots", "first_phase", "path", "arrived"}


def opened(record):
    return sep.load(json.dumps(record))


@pytest.mark.parametrize("name", RELEASED)
def test_what_the_release_stored_opens_whole_and_verifies(name):
    record = RELEASED[name]["result"]
    result = opened(record)
    assert result.verify(**RELEASED[name]["program"], tol=record["tol"])
    assert result.to_dict() == record | {
        "stop": record["stop"] if result.exact else "unproved claim"
    }


def test_verify_imports_no_solver():
    code = """
import json, sys
for name in "separability._solve separability.methods scipy.optimize highspy numba".split():
    sys.modules[name] = None
import separability as sep
for each in map(json.loads, open(sys.argv[1])):
    if "hurried" not in each["name"]:
        assert sep.load(json.dumps(each["result"])).verify(**each["program"], tol=0.25)
"""
    subprocess.run([sys.executable, "-c", code, RESULTS], check=True, cwd=ROOT)


def leaves(node, place=()):
    yield place, node
    if isinstance(node, dict | list):
        for key, part in node.items() if isinstance(node, dict) else enumerate(node):
            yield from leaves(part, (*place, key))


def edits(key, value, rng):
    if key == "message":
        return [each["result"]["message"] for each in RELEASED.values()]
    if key == "status":
        return range(-1, 6)
    if key in ("lower", "upper") and not isinstance(value, list):
        return ["inf", "-inf", "nan", *(float(value) + rng.normal(size=4)).tolist()]
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int | float):
        return [value + type(value)(rng.integers(1, 4)), value - 1, 0.9]
    if isinstance(value, str):
        return [f"{rng.integers(50, 99):#x}/0x7", "x[1] >= 0"]
    return [None, value[1:]] if isinstance(value, list) else [None]


def claims(result):
    """All that it states, but for the bracket, which may be wider and still true."""
    stored = result.to_dict()
    stated = [stored[name] for name in ("x", "fun", "slack", "con", "ray", "duals", "farkas")]
    return result.outcome, result.conflict, stated


@pytest.mark.parametrize("name", [name for name in RELEASED if "hurried" not in name])
def test_an_edit_that_makes_a_claim_false_is_rejected(name):
    program, record = RELEASED[name]["program"], RELEASED[name]["result"]
    honest, rng, rejected = opened(record), np.random.default_rng(0), 0
    for place, value in list(leaves(record))[1:]:
        for new in () if place[0] in WORK | WALK else edits(place[-1], value, rng):
            edited = node = copy.deepcopy(record)
            for key in place[:-1]:
                node = node[key]
            node[place[-1]] = new
            try:
                fake = opened(edited)
            except sep.InputError:
                continue
            if not fake.verify(**program, tol=record["tol"]):
                rejected += 1
                continue
            assert claims(fake) == claims(honest), place
            assert fake.message == honest.message, place
            assert fake.lower <= honest.lower, place
            assert fake.upper >= honest.upper, place
            assert fake.exact <= honest.exact, place
    assert rejected > 20


def test_a_stored_tol_is_not_the_callers():
    found = sep.solve_lp(**TEXTBOOK, method="perceptron", tol=0.5)
    best = sep.solve_lp(**TEXTBOOK)
    assert found.fun > best.fun
    loose = replace(
        found,
        status=0,
        message="Optimal (proved to within tol=0.5).",
        lower=best.lower,
        duals=best.duals,
        certificate=replace(best.certificate, point=found.certificate.point),
    )
    stored = sep.load(loose.to_json())
    assert loose.verify(**TEXTBOOK)
    assert stored.verify(**TEXTBOOK, tol=0.5)
    assert not stored.verify(**TEXTBOOK)


def test_a_stored_tol_cannot_widen_the_region():
    honest = sep.solve_lp([1], [[1], [-1]], [2, -2]).to_dict()
    message = "Optimal up to tol=0.5: x may miss each constraint by that much."
    edit = {"tol": 0.5, "exact": False, "upper": "inf", "slack": [0.0, -1.0], "message": message}
    assert not opened(honest | edit).verify([1], [[1], [-1]], [2, -3])


def test_names_in_a_conflict_are_never_taken_on_trust():
    program = RELEASED["named"]["program"]
    bare = {key: value for key, value in program.items() if key != "names"}
    result = sep.solve_lp(**program)
    assert result.verify(**bare)
    assert sep.load(result.to_json()).verify(**program)
    assert not sep.load(result.to_json()).verify(**bare)
    assert not sep.load(result.to_json().replace("oats", "rye")).verify(**program)


def test_only_an_exact_optimum_is_true():
    assert sep.solve_lp(**TEXTBOOK)
    for name in ("feasible", "infeasible", "unbounded", "inexact"):
        with pytest.raises(sep.UndecidedError):
            bool(opened(RELEASED[name]["result"]))
    assert sep.solve_lp([2], A_eq=[[1], [1]], b_eq=[3, 3 + 1e-11]).stop is sep.Stop.UNPROVED


@pytest.mark.parametrize("limit", [18, -1], ids=["optimal", "infeasible"])
def test_no_bound_is_claimed_without_its_weights(monkeypatch, limit):
    def hurried(*_):
        raise OutOfTime

    monkeypatch.setattr("separability._programs.solver.weights_on", hurried)
    result = sep.solve_lp(**TEXTBOOK | {"b_ub": [4, 12, limit]})
    assert (result.stop, result.lower) == (sep.Stop.TIME_LIMIT, -math.inf)
