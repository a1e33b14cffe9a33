"""What `check` accepts, and how it refuses the rest."""

import subprocess
import sys
from decimal import Decimal
from fractions import Fraction

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import separability as sep
from separability._data.columns import read_column
from separability._data.labels import read_labels
from separability._data.points import read_points
from tests.support.table_files import CountedBudget

X3, Y3 = [[1.0], [2.0], [3.0]], [0, 0, 1]
BIG = 2**53
ORDERED = pa.DictionaryArray.from_arrays(pa.array([0, 1, None]), ["lo", "hi"], ordered=True)


@pytest.mark.parametrize(
    ("X", "y", "options", "message"),
    [
        ([[1, 2], [3, np.nan]], [0, 1], {}, "row 1, column 1: NaN"),
        (np.asfortranarray([[1, np.inf], [3, 4]]), [0, 1], {}, "row 0, column 1: inf"),
        (sparse.csc_array([[0, 1], [np.nan, 0]]), [0, 1], {}, "row 1, column 0: NaN"),
        (pd.DataFrame({"a": [1, 2], "b": [1, None]}), [0, 1], {}, "row 1, column 'b'"),
        (pd.DataFrame({"a": pd.array([1, None], "Int64")}), [0, 1], {}, "row 1, column 'a'"),
        (pd.DataFrame({"a": [1, 2], "town": ["x", "y"]}), [0, 1], {}, "'town': found the text"),
        (pd.DataFrame({"a": [1, 2], "t": pd.to_datetime([1, 2])}), [0, 1], {}, "column 't'"),
        (np.ma.array(X3, mask=[[0], [1], [0]]), Y3, {}, "row 1, column 0: a masked"),
        ([[1, "2"], [3, 4]], [0, 1], {}, "row 0, column 1: found the text '2'"),
        ([[1j], [2]], [0, 1], {}, "row 0, column 0"),
        ([[10**400], [2]], [0, 1], {}, "float64's range"),
        ([[1, 2], [3]], [0, 1], {}, "row 1: 1 values, but row 0 has 2"),
        (np.zeros((2, 2, 2)), [0, 1], {}, "3 dimensions"),
        (None, [0, 1], {}, "not NoneType"),
        ([], [], {}, "no rows"),
        (pd.DataFrame({"a": [], "b": []}), [], {}, "no rows"),
        (np.zeros((2, 0)), [0, 1], {}, "no columns"),
        (X3, [0, 1], {}, "3 rows but y has 2"),
        (X3, [1, 1, 1], {}, "one class"),
        (X3, [0, 1, 2], {}, "3 classes .* positive="),
        (X3, np.array([0, np.nan, 1]), {}, "y, row 1"),
        (X3, ["a", "b", None], {}, "y, row 2"),
        (X3, pd.array(["a", pd.NA, "b"], "string"), {}, "y, row 1"),
        (X3, np.eye(3), {}, "one label for each row"),
        (X3, Y3, {"positive": 7}, "positive=7 is not among the labels: 0, 1"),
        (X3, Y3, {"method": "svm"}, "unknown method 'svm'; choose from auto"),
        (X3, Y3, {"method": sep.methods.Linprog}, "settings object"),
        (X3, Y3, {"method": sep.methods.Cvxpy("nope")}, "unknown cvxpy solver"),
        (X3, Y3, {"time_limit": -1}, "time_limit"),
        (X3, Y3, {"seed": -1}, "seed"),
        (X3, Y3, {"intercept": "False"}, "intercept must be True or False"),
        (X3, Y3, {"decimal": None}, "decimal must be True or False"),
        (X3, Y3, {"lift": "cube"}, "unknown lift"),
        (pl.DataFrame({"a": [1, 2], "v": [[1], [2]]}), [0, 1], {}, "column 'v' holds lists"),
        (pa.table({"v": [{"a": 1}, {"a": 2}]}), [0, 1], {}, "column 'v' holds lists or records"),
        (pd.DataFrame({"v": [np.ones(2), np.ones(2)]}), [0, 1], {}, "row 0, column 'v'"),
        (pa.table({"a": [BIG + 1, None]}), [0, 1], {}, "row 1, column 'a'.* missing=\"drop\""),
        (pa.table({"a": pa.array(["1", "2"]).dictionary_encode()}), [0, 1], {}, "one_hot=True"),
        (list(np.ma.array(X3, mask=[[0], [1], [0]])), Y3, {}, "row 1, column 0: a masked"),
        (X3, pl.Series([0, None, 1]), {}, "y, row 1"),
        (X3, [0, np.inf, 1], {}, "y, row 1"),
        (X3, [{}, {}, {}], {}, "one label for each row"),
    ],
)
def test_bad_input_names_the_place(X, y, options, message):
    with pytest.raises(sep.InputError, match=message):
        sep.check(X, y, **options)


@pytest.mark.parametrize(
    "X",
    [
        np.array([[BIG], [BIG + 1]]),
        np.array([[2**64 - 2], [2**64 - 1]], np.uint64),
        np.array([[-(2**63)], [1 - 2**63]]),
        [[BIG, 0.5], [BIG + 1, 0.5]],
        [[10**30], [10**30 + 1]],
        [[Fraction(1, 3)], [1 / 3]],
        [[Decimal("1e-400")], [Decimal("2e-400")]],
        np.array([[1], [1 + np.finfo(np.longdouble).eps]], np.longdouble),
        sparse.csr_array(np.array([[BIG], [BIG + 1]])),
        pd.DataFrame({"a": [BIG, BIG + 1], "b": [0.5, 0.5]}),
        pl.DataFrame({"a": [BIG, BIG + 1], "b": [0.5, 0.5]}),
    ],
)
def test_numbers_that_float64_cannot_hold_are_not_rounded(X):
    result = sep.check(X, [0, 1], robust=False)
    assert result.separable is True
    assert result.verify(X, [0, 1])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_keep_their_names(frame):
    result = sep.check(frame({"height": [1.0, 2, 3], "tall": [False, False, True]}), Y3)
    assert result.columns == ("height", "tall")
    assert "*height" in str(result)


def test_narrow_floats_beside_wide_ones_keep_their_decimals():
    frame = pd.DataFrame({"a": np.float32([0.1, 0.2, 0.3]), "b": [0.3, 0.2, 0.1]})
    assert sep.check(frame, [0, 1, 0], decimal=True).separable is False


@pytest.mark.parametrize(
    "y",
    [
        ["no", "no", "yes"],
        [False, False, True],
        np.array([[-1], [-1], [1]]),
        [1, 1, "1"],
        dd.from_pandas(pd.Series(list("aab"))),
        pd.Categorical(["b", "b", "a"], categories=["unused", "b", "a"]),
        np.array(["2020-01-01", "2020-01-01", "2021-01-01"], "datetime64[ns]"),
    ],
)
def test_the_later_label_is_positive(y):
    result = sep.check(X3, y)
    assert result.hyperplane.coef[0] > 0
    assert sep.Result.from_json(result.to_json()).verify(X3, y)


@pytest.mark.parametrize(
    "ask", [sep.check, sep.check_classes, sep.max_margin, sep.fewest_errors, sep.diagnose]
)
def test_labels_with_the_index_in_another_order_are_refused(ask):
    X, y = pd.DataFrame({"a": [1, 2, 3]}), pd.Series([0, 1, 0], index=[0, 2, 1])
    with pytest.raises(sep.InputError, match=r"y\.loc\[X\.index\]"):
        ask(X, y)


def test_labels_with_an_unrelated_index_are_paired_by_position():
    X = pd.DataFrame({"a": [1, 2, 3]}, index=[7, 2, 5])
    assert sep.check(X, pd.Series(Y3)).separable is True
    assert sep.check(X3, pd.Series(Y3, index=[0, 2, 1])).separable is True


def test_positive_against_the_rest():
    verdicts = [sep.is_separable([1, 2, 3], list("abc"), positive=label) for label in "abc"]
    assert verdicts == [True, False, True]


def test_repeated_sparse_entries_are_summed_in_a_copy():
    X = sparse.csr_array(([1.0, 1.0, 2.0], [0, 0, 0], [0, 2, 3]), shape=(2, 1))
    assert sep.check(X, [0, 1]).separable is False
    assert X.data.tolist() == [1, 1, 2]


def test_names_and_labels_print_as_text():
    text = str(sep.check(pd.DataFrame({"a\x1b[2J": [1, 2]}), ["x\n", "y\x07"]))
    assert "a\\x1b[2J" in text
    assert all(c.isprintable() for line in text.split("\n") for c in line)


def test_a_default_check_loads_no_heavy_library():
    code = (
        "import sys, separability as sep; print(sep.check([[0], [1], [2]], [0, 1, 0]));"
        "assert not {'cvxpy', 'numba', 'pandas'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.startswith("Not separable (proved)")


@pytest.mark.parametrize("kind", [np.int64, np.int32, np.uint8])
def test_a_fraction_may_hold_numpy_integers(kind):
    X = [[Fraction(kind(1), 10)], [Fraction(kind(1), 10)], [Fraction(kind(7), kind(3))]]
    assert sep.check(X, [0, 1, 1]).separable is False
    assert not sep.check([[0], [1], [2]], [0, 1, 1]).verify(X, [0, 1, 1])


@pytest.mark.parametrize(
    "X",
    [
        np.array([[1700000000.001], [1700000000.002], [1700000000.003]]),
        np.float32([[1.0000001], [1.0000002], [1.0000004]]),
        pd.DataFrame({"a": np.float32([1.0000001, 1.0000002, 1.0000004]), "b": 0.5}),
        np.longdouble(1700000000) + np.array([[0.001], [0.002], [0.003]]),
    ],
)
def test_print_options_change_nothing(X):
    with np.printoptions(legacy="1.13", precision=2):
        assert sep.check(X, [0, 1, 1], decimal=True).separable is True


def test_narrow_floats_in_a_list_keep_their_decimals():
    X = list(zip(np.float32([0.1, 0.2, 0.3]), [0.3, 0.2, 0.1], strict=True))
    assert sep.check(X, [0, 1, 0], decimal=True).separable is False


def test_a_large_integer_far_down_a_list_of_floats_is_not_rounded():
    X = [0.5] * 70_000 + [BIG, BIG + 1]
    assert sep.check(X, [0] * 70_001 + [1]).separable is True


@pytest.mark.parametrize(
    "values",
    [
        pd.Categorical(["lo", "hi", None], ["lo", "hi"], ordered=True),
        pl.Series(["lo", "hi", None], dtype=pl.Enum(["lo", "hi"])),
        ORDERED,
        pd.Series(ORDERED, dtype=pd.ArrowDtype(ORDERED.type)),
    ],
)
def test_every_library_s_categories_keep_their_order(values):
    column = read_column(values, "grade")
    assert (column.levels, column.ordered) == (("lo", "hi"), True)
    assert column.cells().tolist() == ["lo", "hi", None]


def test_categories_are_not_taken_for_numbers():
    with pytest.raises(sep.InputError, match=r"'site': found the category '1'.*one_hot=True"):
        sep.check(pd.DataFrame({"site": pd.Categorical([1, 2, 3])}), [0, 1, 0])


@pytest.mark.parametrize(
    "read",
    [
        lambda budget: read_points([[0.5, 1]] * 200_000, budget=budget),
        lambda budget: read_labels(["a", "b"] * 200_000, 400_000, budget),
        lambda budget: read_labels(pl.Series(["a", "b"] * 200_000), 400_000, budget),
    ],
)
def test_reading_looks_at_the_clock_between_short_steps(read):
    read(budget := CountedBudget())
    assert budget.looks >= 12


def test_what_is_no_table_is_named_by_its_type():
    with pytest.raises(sep.InputError, match="data frame, not dict"):
        sep.check({"a": [0, 1]}, [0, 1])


def test_progress_is_a_flag_or_a_function():
    with pytest.raises(sep.InputError, match="progress"):
        sep.check([0, 1], [0, 1], progress="False")


@pytest.mark.filterwarnings("error")
def test_a_list_of_half_precision_rows():
    assert sep.check(list(np.float16([[0], [1]])), [0, 1])
