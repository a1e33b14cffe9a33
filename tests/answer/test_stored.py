"""What either release stored still opens, whole, and means what it did."""

import json
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import separability as sep
from separability._answer import storage
from tests.support import STORED

RELEASED = STORED / "released"
TABLE = pd.read_csv(RELEASED / "table.csv")
X, LINES = TABLE[["a", "b"]], np.arange(2, 7)


def record(name):
    return json.loads((RELEASED / f"{name}.json").read_text())


@pytest.mark.parametrize(
    ("name", "kind", "target"),
    [
        ("check", sep.Result, "split"),
        ("check-witness", sep.Result, "mixed"),
        ("check-sphere", sep.Result, "split"),
        ("margin", sep.MaxMargin, "split"),
        ("margin-witness", sep.MaxMargin, "mixed"),
        ("fewest-errors", sep.FewestErrors, "mixed"),
        ("kernel-fit", sep.KernelFit, None),
    ],
)
def test_a_command_s_json_opens_whole(name, kind, target):
    result = sep.load(RELEASED / f"{name}.json")
    assert type(result) is kind and result.summary()
    assert result.to_dict(LINES) == json.loads(result.to_json()) == record(name)
    assert target is None or result.verify(X, TABLE[target])


@pytest.mark.parametrize("name", ["classes", "classes-joint"])
def test_a_table_of_classes_opens_whole(name):
    table = sep.load(RELEASED / f"{name}.json")
    assert table.to_record(LINES) == record(name)
    assert table.verify(X, TABLE.three)


def test_a_certificate_opens_whole():
    result = sep.load((RELEASED / "certificate.json").read_bytes())
    assert result.verify(X, TABLE.split)
    assert json.loads(result.to_json()) == record("certificate")


SECOND = [
    json.loads(line) for line in (STORED / "second" / "answers.jsonl").read_text().splitlines()
]


@pytest.mark.parametrize("case", SECOND, ids=lambda case: case["name"])
def test_an_answer_of_the_second_release_keeps_its_question(case):
    answer = sep.load(json.dumps(case["answer"]))
    assert json.loads(answer.to_json()) == case["answer"]
    assert str(answer) and answer._repr_html_()
    if case["name"] not in ("suspects", "kernel"):
        X, y = pd.DataFrame(case["X"], dtype=case["dtype"]), case["y"]
        assert answer.verify(X, y)
        assert not answer.verify(X.assign(a=X.a * (-3 + X.index % 2 * 5)), y)


def test_a_loaded_answer_is_written_from_its_fields():
    stored = record("certificate")
    result = sep.load(json.dumps(stored))
    object.__setattr__(result, "iterations", stored["iterations"] + 1)
    assert result.to_dict() == stored | {"iterations": stored["iterations"] + 1}


def test_an_answer_is_saved_to_a_path(tmp_path):
    text = sep.check(X, TABLE.split).to_json(str(tmp_path / "a.json"))
    assert sep.load(tmp_path / "a.json").to_json() == text


def test_the_commands_reports_open():
    for name in "verification", "sweep-summary":
        assert sep.load(RELEASED / f"{name}.json") == record(name)
    assert sep.load(RELEASED / "comparison.json").method.tolist() == ["auto", "linprog"]


@pytest.mark.parametrize("text", ["", "{", "[1]", '{"format": ["x"]}', "[" * 10**5, b"\xff", None])
def test_other_text_is_refused(text):
    with pytest.raises(sep.InputError):
        sep.load(text)


@pytest.mark.parametrize("kernel", ["gaussian", "polynomial"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_stored_kernel_fit_scores_alike(kernel, form):
    fit = sep.kernel_perceptron(form(X.to_numpy()), TABLE.mixed, kernel=kernel, degree=3)
    scores = sep.load(fit.to_json()).decision_function(X)
    assert scores.tolist() == fit.decision_function(X).tolist()


def test_a_callable_kernel_is_not_stored():
    fit = sep.kernel_perceptron(X, TABLE.split, kernel=lambda A, B: A @ B.T)
    with pytest.raises(sep.InputError, match="without its kernel"):
        sep.load(fit.to_json()).decision_function(X)


def test_a_margin_keeps_its_exact_weights():
    points, y = [[0, 0], [3, 1], [1, 1 / 3 + 1e-15]], [0, 0, 1]
    found = sep.max_margin(points, y, robust=False)
    assert found.exact_weights
    assert sep.load(found.to_json()).verify(points, y)


def test_a_later_field_raises_the_version_only_where_it_is_used():
    @dataclass(frozen=True)
    class Grown:
        __module__ = "separability._answer.storage"
        old: int
        new: bool = field(default=False, metadata={"since": 2})

    assert storage.record_of("f", Grown(1)) == {"format": "f", "version": 1, "old": 1}
    assert storage.record_of("f", replace(Grown(1), new=True))["version"] == 2
    assert storage.restored(Grown, {"old": 1}) == Grown(1)
    assert storage.restored(Grown, {"old": 1, "new": True}).new
