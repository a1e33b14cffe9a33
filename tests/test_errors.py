"""An error carries the names of its arguments, and prints them as its reader would type them."""

import pickle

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
