"""An id that alone separates is refused, and a measurement is not."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import separability as sep
from separability.estimators import MaxMarginClassifier, PerceptronClassifier

pytestmark = pytest.mark.filterwarnings("error")

Y = [0] * 8 + [1] * 8
OVERLAPPING = [1.5, 2.5, 3.5, 4.5] * 4
RISING = [2, 3, 5, 8, 9, 12, 13, 17, 18, 21, 30, 31, 35, 36, 40, 52]
SHUFFLED = [85, 99, 86, 91, 80, 95, 84, 90, 15, 4, 11, 10, 13, 1, 7, 6]


def frame(name, values):
    return pl.DataFrame({name: list(values), "x": OVERLAPPING})


@pytest.mark.parametrize(
    "ask",
    [
        sep.check,
        sep.is_separable,
        sep.max_margin,
        sep.fewest_errors,
        sep.fewest_features,
        sep.check_classes,
        sep.explain,
        sep.suspects,
        sep.kernel_perceptron,
        lambda X, y, **keep: sep.permutation_test(X, y, 2, **keep),
        lambda X, y, **keep: sep.compare(X, y, ["auto"], **keep),
        lambda X, y, **keep: MaxMarginClassifier(**keep).fit(X, y),
        lambda X, y, **keep: PerceptronClassifier(**keep).fit(X, y),
    ],
)
def test_every_question_refuses_an_id_unless_it_is_kept(ask):
    with pytest.raises(sep.InputError, match=r"'Id'.*drop the column.*keep_ids=True"):
        ask(frame("Id", range(16)), Y)
    ask(frame("Id", range(16)), Y, keep_ids=True)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("PatientId", SHUFFLED),
        ("sample no.", RISING),
        ("subject", SHUFFLED),
        ("Unnamed: 0", range(16)),
        ("site_id", [7] * 4 + [9] * 4 + [2] * 8),
        ("lot", range(101, 117)),
        ("lot", range(16, 0, -1)),
        ("mouse", [*range(101, 109), *range(201, 209)]),
        ("n", range(16)),
        ("invoice", RISING),
        ("record_id", [2**60 + 1000 * k for k in range(16)]),
        ("who", list("abcdefghijklmnop")),
        ("user_id", list("aabbccddeeffgghh")),
    ],
)
def test_what_is_an_id(name, values):
    with pytest.raises(sep.InputError, match="name the rows"):
        sep.check(frame(name, values), Y, one_hot=True)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("dose", range(16)),
        ("age_years", RISING),
        ("x1", range(16)),
        ("acid", SHUFFLED),
        ("pain_index", SHUFFLED),
        ("ID", np.arange(16) / 4),  # an inner diameter
        ("colour", list("aabbccddeeffgghh")),
    ],
)
def test_what_is_a_measurement(name, values):
    assert sep.check(frame(name, values), Y, one_hot=True)


def test_what_may_be_either_is_pointed_out():
    with pytest.warns(UserWarning, match="'lot' rises"):
        assert sep.check(frame("lot", RISING), Y)


def test_an_id_must_split_the_classes_in_question():
    X, thirds = frame("id", range(16)), [0] * 5 + [1] * 5 + [2] * 6
    assert not sep.check(X, [0, 1, 1, 0, 1, 0, 0, 1] * 2)
    assert not sep.check(X, thirds, positive=1)
    for ask in (sep.check_classes, lambda X, y: sep.check(X, y, positive=2)):
        with pytest.raises(sep.InputError, match="'id'"):
            ask(X, thirds)


def test_a_frame_s_total_row_is_refused():
    data = pd.DataFrame({"x": OVERLAPPING, "dose": RISING, "y": Y})
    data.loc["Total"] = data.sum()
    with pytest.raises(sep.InputError, match="total of the others"):
        sep.check(data[["x", "dose"]], data.y, positive=1)
