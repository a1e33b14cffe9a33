"""An error carries the names of its arguments, and prints them as its reader would type them."""

import pickle

import pandas as pd
import pytest

import separability as sep
from separability._errors import Argument, spelled_as


def test_an_error_from_another_process_still_shows_the_flag():
    with pytest.raises(sep.InputError) as caught:
        sep.check([0, 1], [0, 1], time_limit=-1)
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.arguments == ("time_limit",)
    with spelled_as({"time_limit": "--time-limit"}):
        assert str(error).startswith("--time-limit must")
    assert str(error).startswith("time_limit must")


@pytest.mark.parametrize(
    ("value", "in_python", "as_flag"),
    [("drop", 'a="drop"', "--a drop"), (True, "a=True", "--a"), (False, "a=False", "--no-a")],
)
def test_a_value_is_spelled_for_its_reader(value, in_python, as_flag):
    assert str(Argument("a", value)) == in_python
    with spelled_as({"a": "--a"}):
        assert str(Argument("a", value)) == as_flag


def test_slips_of_a_newcomer_are_named():
    frame = pd.DataFrame({"a": [1, 2, 3], "b": [2, 1, 0], "ill": ["no", "no", "yes"]})
    with pytest.raises(sep.InputError, match=r"frame.drop\(columns='ill'\)"):
        sep.check(frame, "ill")
    with pytest.raises(sep.InputError, match="swapped"):
        sep.check(frame.ill, frame[["a", "b"]])
    with pytest.raises(sep.InputError, match=r"write Perceptron\(\)"):
        sep.check(frame.a, frame.ill, method=sep.methods.Perceptron)
    with pytest.raises(sep.InputError, match=r"pathlib.Path\('result.json'\)"):
        sep.load("result.json")
