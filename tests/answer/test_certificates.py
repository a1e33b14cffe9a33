"""Forged certificates are rejected, and stored ones open."""

import json
import re
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import separability as sep
from separability._budget import Budget
from separability._data.question import pose
from separability._proof.hyperplane import inspect_plane, plane_from
from separability._proof.margin import ceiling_of
from separability._proof.witness import prove_witness
from tests.support import STORED
from tests.support.oracles import is_irreducible_witness, planted, signed_rows

X, Y = np.array([[0, 0], [0, 1], [1, 0], [1, 1], [2, 2]]), np.array([0, 0, 0, 1, 1])
XOR = np.array([0, 1, 1, 0, 0])


def claiming(*exact, intercept=True):
    plane = plane_from([Fraction(value) for value in exact], intercept=True)
    result = sep.check(X, Y)
    question = replace(result.question, intercept=intercept)
    return replace(result, hyperplane=plane, margin=None, question=question)


def test_forged_planes():
    assert claiming(2, 2, -3).verify(X, Y)
    assert claiming(1, 1, Fraction(1, 10**40) - 2).verify(X, Y)
    assert not claiming(1, 1, -2).verify(X, Y)  # through a point
    assert not claiming(1, 1, -2 - Fraction(1, 10**40)).verify(X, Y)
    assert not claiming(0, 0, 0).verify(X, Y)
    assert not claiming(-2, -2, 3).verify(X, Y)
    assert not claiming(2, -3).verify(X, Y)
    assert not claiming(2, 2, -3, intercept=False).verify(X, Y)


def test_a_true_plane_with_false_floats():
    result = sep.check(X, Y)
    assert not replace(result, hyperplane=replace(result.hyperplane, intercept=9.0)).verify(X, Y)
    assert not replace(result, margin=2 * result.margin).verify(X, Y)
    assert not replace(result, separable=False).verify(X, Y)
    assert not replace(result, separable=None).verify(X, Y)


@pytest.mark.parametrize(
    "change",
    [
        {"rows": np.array([0, 1, 2])},
        {"rows": np.array([0, 1, 2, 2])},
        {"rows": np.array([0, 1, 2, -2])},
        {"rows": np.array([0, 1, 2, 9])},
        {"rows": np.arange(5)},
        {"rows": np.array([], int)},
        {"weights": np.array([0.4, 0.1, 0.4, 0.1])},
        {"weights": np.full(4, np.nan)},
        {"point": np.array([0.5, 0.6])},
    ],
)
def test_forged_witnesses(change):
    result = sep.check(X, XOR)
    assert result.verify(X, XOR)
    assert not replace(result, witness=replace(result.witness, **change)).verify(X, XOR)


def test_other_data():
    assert not sep.check(X, XOR).verify(X, Y)
    assert not sep.check(X, Y).verify(X, XOR)
    assert not sep.check(X, Y).verify(X[:4], Y[:4])
    assert not sep.check(X, Y).verify(X, Y + 5)
    touching = np.array([[0.0, 1], [2, 1], [1, 1]])
    result = sep.check(touching, [0, 0, 1])
    touching[2, 1] = np.nextafter(1, 2)
    assert not result.verify(touching, [0, 0, 1])


@pytest.mark.parametrize("seed", range(30))
def test_proofs_agree_with_fractions_at_the_last_bit(seed):
    rng = np.random.default_rng(seed)
    points, y = rng.normal(size=(5, 3)), np.array([0, 0, 0, 1, 1])
    points[3] = rng.dirichlet(np.ones(3)) @ points[:3]  # in their triangle, but for rounding
    system, _ = pose(points, y)
    proved = prove_witness(system, np.arange(5), Budget())
    assert (proved is not None) == is_irreducible_witness(signed_rows(points, y))
    w = np.linalg.svd(np.c_[points, np.ones(5)][:3])[2][-1]  # scores four rows at rounding level
    scores = [np.dot(row, [Fraction(v) for v in w]) for row in signed_rows(points, y)]
    failing = inspect_plane(system, plane_from(w, True), Budget(), enough=5).failing
    assert failing.tolist() == [row for row, score in enumerate(scores) if score <= 0]


def test_round_trip_keeps_everything():
    points, y = planted(50, 3, flips=5)
    for method in ("auto", sep.methods.Perceptron(max_epochs=3, trace=True, sigma=0.01)):
        result = sep.check(points, y, method=method)
        again = sep.Result.from_json(result.to_json())
        assert (again.to_json(), str(again)) == (result.to_json(), str(result))


def test_version_1_opens():
    stored = (STORED / "results-1.jsonl").read_text().splitlines()
    results = [sep.Result.from_json(line) for line in stored]
    assert [result.separable for result in results] == [True, False, None]
    assert results[0].verify(X, Y)
    assert results[1].verify(X, XOR)
    assert results[2].best.errors > 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 4}, "version 4"),
        ({"format": "other"}, "not a stored result"),
        ({"separable": "yes"}, "damaged"),
        ({"hyperplane": {"exact": ["1e999999999"]}}, "hexadecimal"),
        ({"hyperplane": {"exact": ["0x1/0x0"]}}, "damaged"),
        ({"question": {}}, "'shape' is missing"),
    ],
)
def test_damaged_files(change, message):
    record = json.loads(sep.check(X, Y).to_json())
    with pytest.raises(sep.InputError, match=message):
        sep.Result.from_json(json.dumps(record | change))


def test_dependent_columns_are_confirmed_not_assumed(monkeypatch):
    rng = np.random.default_rng(0)
    points = np.c_[rng.normal(size=(400, 70)), np.eye(3)[rng.integers(3, size=400)]]
    points, y = np.c_[points, points[:, 0]], np.arange(400) % 2
    with monkeypatch.context() as patch:
        patch.setattr("separability._proof.witness.only_dependency", None)  # floats must do
        result = sep.check(points, y)
    assert len(result.witness.rows) == 74
    assert result.verify(points, y)
    row = result.witness.rows[0]
    points[row, -1] = np.nextafter(points[row, -1], np.inf)
    assert not result.verify(points, y)


@pytest.mark.parametrize("ask", [sep.check, sep.max_margin, sep.fewest_errors])
def test_a_verdict_holds_only_for_the_classes_that_it_names(ask):
    line, y = [0, 1, 3, 4, 6, 7], list("aabbcc")
    result = ask(line, y, positive="b")  # b does split from a alone
    assert result.verify(line, y)
    for negative in "abz":
        question = replace(result.question, negative=negative)
        assert not replace(result, question=question).verify(line, y)
    assert not result.verify(line, list("aaxxcc"))


def test_a_pair_needs_both_its_classes():
    line, y = [0, 1, 3, 4], list("abbc")
    result = sep.check_classes(line, y).result[0]
    question = replace(result.question, negative="z", shape=(2, 1))
    assert not replace(result, question=question, margin=None).verify(line, y)


@pytest.mark.parametrize(
    "names", [[(1, 2), (1, 3)], [np.datetime64("2020", "ns"), np.datetime64("2021", "ns")]]
)
def test_unusual_labels_survive_storage(names):
    y = np.fromiter((names[code] for code in Y), object)
    assert sep.Result.from_json(sep.check(X, y).to_json()).verify(X, y)


def edited(result, edit):
    record = json.loads(result.to_json())
    edit(record)
    return sep.load(json.dumps(record))


def asked(**changes):
    return lambda record: record["question"].update(changes)


@pytest.mark.parametrize("start", [0, 1.7e9, 1.7e15])
@pytest.mark.parametrize("ask", [sep.check, sep.max_margin])
@pytest.mark.parametrize(
    "edit",
    [
        lambda record: record.update(margin=1.5),
        lambda record: record.update(margin=-1.5),
        lambda record: record.update(margin=record["margin"] * 1.01),
        lambda record: record.update(margin="nan"),
        asked(columns=["dose", "time"]),
        asked(columns=["time"]),
        asked(lift=2),
    ],
)
def test_an_edited_plane_is_rejected(edit, ask, start):
    frame = pd.DataFrame({"time": [start, start + 50] * 2, "dose": [0, 0, 0.002, 0.002]})
    result, y = ask(frame, [0, 0, 1, 1]), [0, 0, 1, 1]
    assert result.verify(frame, y) and result.verify(frame.to_numpy(), y)
    assert not edited(result, edit).verify(frame, y)


@pytest.mark.parametrize("edit", [asked(columns=["b", "a"]), asked(lift="sphere")])
def test_an_edited_question_of_fewest_errors_is_rejected(edit):
    frame = pd.DataFrame(X, columns=["a", "b"])
    assert not edited(sep.fewest_errors(frame, XOR), edit).verify(frame, XOR)


@pytest.mark.parametrize("ask", [sep.check, sep.max_margin])
@pytest.mark.parametrize(
    ("line", "point"),
    [
        ([1.7e9, 1.7e9 + 10, 1.7e9 + 20], 1.7e9 + 1.5e5),
        ([1.7e9, 1.7e9 + 10, 1.7e9 + 20], 1.7e9 + 11),
        ([0, 1, 1e12], 1.01),
        ([0, 1e-200, 3e-200], 2e-200),
        ([0, 1e308, 1.5e308], "inf"),
    ],
)
def test_an_edited_witness_point_is_rejected(line, point, ask):
    result, y = ask(line, [0, 1, 0]), [0, 1, 0]
    assert result.verify(line, y)
    assert not edited(result, lambda r: r["witness"].update(point=[point])).verify(line, y)


@pytest.mark.parametrize(
    "changes",
    [
        # The second class's weights overflow in their sum, which would put its point at 0.
        {"support": [0, 2, 3], "weights": [1, 1e308, 1e308], "upper": 0.5, "margin": 0.5},
        {"upper": "inf", "margin": 9.0},
        {"margin": 0.5},
        {"support": []},
    ],
)
def test_edited_bounds_are_rejected(changes):
    line, y = [1, -1, 5, 6], [0, 0, 1, 1]
    loose = edited(sep.max_margin(line, y), lambda record: record.update(lower=0.25))
    assert loose.verify(line, y)
    assert not edited(loose, lambda record: record.update(changes)).verify(line, y)


def test_overflowing_weights_still_bound_the_margin():
    system, _ = pose([1, 5, 5], [0, 1, 1])
    bound = ceiling_of(system, np.arange(3), np.array([1, 1e308, 1e308]), 1e-7, Budget())
    assert 2 <= bound < 2.001


def test_a_tied_row_may_be_taken_for_the_nearest():
    line, y = [0, 1, 1 + 2.0**-50, 1 + 2.0**-49, 3], [0, 0, 1, 1, 1]
    plane = plane_from([Fraction(1), -1 - Fraction(3, 2**52)], intercept=True)
    result = replace(
        sep.check(line, y, robust=False), hyperplane=plane, fragile=None, rounding_witness=None
    )
    margins = [replace(result, margin=k * 2.0**-52).verify(line, y) for k in (1, 2, 3)]
    assert margins == [True, False, True]


def test_a_bare_system_has_no_lift_or_intercept():
    result = sep.find_halfspace([[1], [-1]])
    assert not edited(result, asked(intercept=True)).verify([[1], [-1]])
    lifted = sep.find_halfspace([[1, 1], [-1, 1]])
    assert not edited(lifted, asked(lift=2, shape=[2, 1])).verify([[1], [-1]])


def test_a_claim_of_fragility_is_checked():
    result = sep.check([1, 1 + 2.0**-52], [0, 1], robust=False)
    assert result.fragile and result.verify([1, 1 + 2.0**-52], [0, 1])
    for robust in True, False:
        X, y = [1, 1 + 2.0**-48], [0, 1]
        assert not replace(sep.check(X, y, robust=robust), fragile=True).verify(X, y)


@pytest.mark.parametrize("ask", [sep.check, sep.max_margin, sep.fewest_errors, sep.fewest_features])
@pytest.mark.parametrize("start", ["2020", "100000000", "0.001"])
def test_a_plane_separates_as_it_is_printed(ask, start):
    line = [Fraction(start) + Fraction(k, 10) for k in range(1, 5)]
    text = str(ask([float(x) for x in line], [0, 0, 1, 1]))
    slope, sign, offset = re.search(r"1 has (\S+)\*x0 ([+-]) (\S+) > 0", text).groups()
    scores = [Fraction(slope) * x + Fraction(sign + offset) for x in line]
    assert max(scores[:2]) < 0 < min(scores[2:])


def test_equal_rows_are_said_to_be_equal():
    assert "Rows 0 and 2 are equal, but" in str(sep.check([[1, 2], [5, 0], [1, 2]], [0, 0, 1]))
    assert "equal up to rounding" in str(sep.check([1, 1 + 2.0**-52], [0, 1]))
    assert "equal" not in str(sep.check([1, 2, 3], [0, 1, 0]))


def test_steps_and_times_are_details():
    result = sep.check(X, Y)
    assert "Took" in result.details() and "Took" not in str(result)
    assert result.details().startswith(str(result))
