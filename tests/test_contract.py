"""Every question starts in the same way, and every result has the same habits.

To enrol a question, add a row to `QUESTIONS`.
"""

import inspect
import json
import pickle
import re
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import separability as sep
from separability import experiments as lab
from separability._budget import Budget
from tests.support import ROOT

MARKUP = "<script>$x$&"
X = pd.DataFrame({MARKUP: [0.0, 0, 1, 1, 3], "b": [0.0, 1, 0, 1, 3]})
SPLIT = ["no", "no", "no", MARKUP, MARKUP]
MIXED = ["no", MARKUP, MARKUP, "no", "no"]


class Row(NamedTuple):
    ask: Callable
    data: tuple  # the positional arguments, which `verify` takes too
    other: tuple | None  # data that it must not verify on; None if it claims no proof
    draws: bool = True  # whether it takes a seed
    names: bool = True  # whether its summary shows MARKUP


QUESTIONS = {
    "check": Row(sep.check, (X, SPLIT), (X, MIXED)),
    "check, not separable": Row(sep.check, (X, MIXED), (X, SPLIT)),
    "find_halfspace": Row(sep.find_halfspace, (X + 1,), (X,)),
    "check_classes": Row(sep.check_classes, (X, [*SPLIT[:4], "c"]), (X, [*MIXED[:4], "c"])),
    "check_many": Row(
        sep.check_many,
        (X, pd.DataFrame({MARKUP: SPLIT, "mixed": MIXED, "constant": True})),
        (X, pd.DataFrame({MARKUP: MIXED, "mixed": SPLIT, "constant": True})),
    ),
    "max_margin": Row(sep.max_margin, (X, SPLIT), (X, MIXED)),
    "max_margin, not separable": Row(sep.max_margin, (X, MIXED), (X, SPLIT)),
    "fewest_errors": Row(sep.fewest_errors, (X, MIXED), (X, SPLIT)),
    "solve_lp": Row(
        sep.solve_lp, ([-1, -2], [[1, 3]], [1]), ([-1, -2], [[1, 3]], [2]), names=False
    ),
    "simplex": Row(lab.simplex, (lab.klee_minty(3),), (lab.goldfarb(3),), names=False),
    "fewest_features": Row(sep.fewest_features, (X, SPLIT), (X, MIXED)),
    "fewest_features, not separable": Row(sep.fewest_features, (X, MIXED), (X, SPLIT)),
    "permutation_test": Row(sep.permutation_test, (X, SPLIT), (X, MIXED)),
    "suspects": Row(sep.suspects, (X, MIXED), None),
    "explain": Row(sep.explain, (X, SPLIT), (X, MIXED)),
    "explain, not separable": Row(sep.explain, (X, MIXED), (X, SPLIT)),
    "explain, many classes": Row(sep.explain, (X, [*SPLIT[:4], "c"]), (X, [*MIXED[:4], "c"])),
    "kernel_perceptron": Row(sep.kernel_perceptron, (X, MIXED), None, draws=False),
    "check, with signs": Row(partial(sep.check, signs=-1), (X, SPLIT), (-X, SPLIT)),
    "max_margin, with signs": Row(partial(sep.max_margin, signs=1), (X, SPLIT), (X, MIXED)),
    "in_hull": Row(sep.in_hull, (X + 0.5, X), (X + 0.5, X + 9), names=False),
    "integer_weights": Row(sep.integer_weights, (X, SPLIT), (X, MIXED)),
    "integer_weights, not separable": Row(sep.integer_weights, (X, MIXED), (X, SPLIT)),
    "count_separable": Row(sep.count_separable, (X,), (X * [1, 0],), names=False),
    "capacity": Row(partial(lab.capacity, trials=20), (X,), (X * 0,), names=False),
    "diagnose": Row(sep.diagnose, (X, SPLIT), (X, MIXED), draws=False),
}
TIMING = re.compile(r"\d (s|ms|µs)\b")
each_question = pytest.mark.parametrize("row", QUESTIONS.values(), ids=QUESTIONS)


@each_question
def test_a_result_explains_itself(row):
    result = row.ask(*row.data)
    answer, details = str(result).splitlines()[0], result.details()
    assert answer and details.startswith(answer)
    assert not TIMING.search(str(result)) and TIMING.search(details)
    assert result.stop in (sep.Stop.PROVED, sep.Stop.STOPPING_RULE)
    assert float(result.seconds.sum() if isinstance(result, pd.DataFrame) else result.seconds) > 0
    card = result._repr_html_()
    assert "<script" not in card and "mathjax_ignore" in card
    if row.names:
        assert MARKUP in str(result) and "&lt;script&gt;$x$&amp;" in card


@each_question
def test_a_result_is_stored_whole(row):
    result = row.ask(*row.data)
    text = result.to_json()
    header = json.loads(text, parse_constant=pytest.fail)
    assert header["format"].startswith("separability-") and header["version"] >= 1
    for again in sep.load(text), pickle.loads(pickle.dumps(result)):
        assert type(again) is type(result)
        assert (str(again), again.stop, again.to_json()) == (str(result), result.stop, text)
        if row.other is not None:
            assert again.verify(*row.data) is True
            assert again.verify(*row.other) is False
    with pytest.raises(sep.InputError, match="version 99"):
        sep.load(json.dumps(header | {"version": 99}))
    with pytest.raises(sep.InputError, match="damaged"):
        sep.load(json.dumps({key: header[key] for key in ("format", "version")}))


@each_question
def test_a_question_takes_the_shared_arguments(row):
    assert ("seed" in inspect.signature(row.ask).parameters) == row.draws
    for name in ["time_limit", "progress"] + ["seed"] * row.draws:
        with pytest.raises(sep.InputError, match=name):
            row.ask(*row.data, **{name: "1"})
    assert row.ask(*row.data, time_limit=60, progress=print).stop is row.ask(*row.data).stop


@each_question
def test_the_time_limit_covers_reading(row, monkeypatch):
    monkeypatch.setattr("separability._questions.asking.GRACE", 0)
    result = row.ask(*row.data, time_limit=0)
    assert result.stop is sep.load(result.to_json()).stop is sep.Stop.TIME_LIMIT
    with pytest.raises((sep.UndecidedError, ValueError)):  # a table has no truth value at all
        bool(result)


@pytest.mark.parametrize("name", ["check_classes", "fewest_errors", "kernel_perceptron"])
def test_data_is_not_read_once_time_is_up(name, monkeypatch):
    monkeypatch.setattr("separability._questions.asking.GRACE", 0)
    unreadable = np.full((5, 2), np.nan)
    assert getattr(sep, name)(unreadable, SPLIT, time_limit=0).stop is sep.Stop.TIME_LIMIT


@pytest.mark.parametrize("name", ["check", "check_classes", "fewest_errors", "kernel_perceptron"])
def test_labels_are_not_read_once_time_is_up(name, monkeypatch):
    monkeypatch.setattr("separability._questions.asking.GRACE", 0)
    monkeypatch.setattr("separability._data.question._SECONDS_FOR_LABELS", 0)
    result = sep.load(getattr(sep, name)(X, [*SPLIT[:4], None], time_limit=0).to_json())
    assert result.stop is sep.Stop.TIME_LIMIT and result.summary()
    assert name == "kernel_perceptron" or not result.verify(X, SPLIT)


@each_question
def test_running_out_of_memory_is_an_input_error(row, monkeypatch):
    def exhausted(budget):
        raise MemoryError("Unable to allocate 9 GiB")

    monkeypatch.setattr(Budget, "check", exhausted)
    with pytest.raises(sep.InputError, match=r"more memory.*9 GiB"):
        row.ask(*row.data)


WITHOUT_SOLVERS = """
import pickle, sys
solvers = "separability._solve separability.methods scipy.optimize cvxpy highspy numba"
sys.modules.update(dict.fromkeys(solvers.split()))
import separability as sep
stored = pickle.load(sys.stdin.buffer)
print({name: sep.load(text).verify(*data) for name, (text, data) in stored.items()})
"""


def test_verify_needs_no_solver():
    """Programs of the laboratory are its own objects, whose package holds solvers."""
    rows = {name: row for name, row in QUESTIONS.items() if row.other and name != "simplex"}
    rows["up to rounding"] = Row(
        sep.explain, ([[1, 1 / 3], [2, 2 / 3], [4, 4 / 3 + 2**-52]], [0, 1, 0]), ()
    )
    rows["three columns"] = Row(
        sep.fewest_features,
        (
            [[0, 0, 0], [3, 0, 0], [0, 3, 0], [0, 0, 3], [2, 2, 0], [2, 0, 2], [0, 2, 2]],
            [0] * 4 + [1] * 3,
        ),
        (),
    )
    stored = {name: (row.ask(*row.data).to_json(), row.data) for name, row in rows.items()}
    command = [sys.executable, "-c", WITHOUT_SOLVERS]
    done = subprocess.run(command, input=pickle.dumps(stored), capture_output=True, cwd=ROOT)
    assert done.stdout.decode().strip() == str(dict.fromkeys(rows, True)), done.stderr.decode()
