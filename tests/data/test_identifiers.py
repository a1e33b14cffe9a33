"""A frame's column that only numbers the rows is pointed out when the answer is "separable"."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import separability as sep

Y = [0] * 5 + [1] * 5
OVERLAPPING = [1.5, 2.5, 3.5, 4.5, 5.5] * 2


@pytest.mark.parametrize("ask", [sep.check, sep.max_margin, sep.fewest_errors, sep.check_classes])
@pytest.mark.parametrize(
    ("name", "values"),
    [("Id", range(1, 11)), ("k", [85, 86, 86, 91, 99, 4, 10, 11, 13, 15])],
)
def test_an_identifier_is_named_and_kept(ask, name, values):
    with pytest.warns(UserWarning, match=f"'{name}' seems only to number the rows"):
        found = ask(pl.DataFrame({name: list(values), "x": OVERLAPPING}), Y)
    assert np.all(found.separable)


@pytest.mark.filterwarnings("error")
def test_there_is_no_warning_without_a_reason():
    assert not sep.check(pd.DataFrame({"id": range(10)}), [0, 1] * 5)
    assert sep.check(np.arange(10), Y)
    assert sep.check(pd.DataFrame({"age": [31, 18, 25, 22, 40, 71, 60, 66, 52, 80]}), Y)
