"""Forged certificates are rejected, and stored ones open."""

import json
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import separability as sep
from separability._budget import Budget
from separability._problem.question import pose
from separability._proof.hyperplane import inspect_plane, plane_from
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
        ({"version": 2}, "version 2"),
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
