import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import separability as sep
from separability.methods import Perceptron
from tests.support.oracles import planted


@pytest.fixture
def ax():
    return Figure().add_subplot()


def drawn(ax, label):
    return next(c for c in ax.collections if c.get_label() == label).get_offsets()


@pytest.mark.parametrize("shape", [(50, 1), (50, 6), (9000, 3)])
def test_a_projection_keeps_the_true_gap(ax, shape):
    X, y = planted(*shape)
    result = sep.check(X, y)
    assert sep.plot.points(X, y, result, ax) is ax
    above, below = drawn(ax, "True")[:, 0], drawn(ax, "False")[:, 0]
    assert min(above.min(), -below.max()) == pytest.approx(result.margin)


def test_the_witness_is_ringed(ax):
    X, y = planted(50, 2, flips=5)
    result = sep.check(X, y)
    sep.plot.points(X, y, result, ax)
    assert np.array_equal(drawn(ax, "witness"), X[result.witness.rows])
    assert np.array_equal(drawn(ax, "in both hulls"), [result.witness.point])


def test_names_are_not_markup(ax):
    X, y = pd.DataFrame({r"$\bad$": [0, 1], "b": [0, 1]}), ["_hidden", r"$\worse$"]
    sep.plot.points(X, y, sep.check(X, y), ax).figure.draw_without_rendering()
    assert " _hidden" in [text.get_text() for text in ax.get_legend().get_texts()]


def test_steps_and_convergence_follow_the_trace(ax):
    X, y = planted(30, 2)
    result = sep.check(X, y, method=Perceptron(trace=True))
    last = sep.plot.steps(X, y, result, ax).lines[-1]
    for point in (last.get_xy1(), last.get_xy2()):
        assert result.hyperplane.coef @ point == pytest.approx(-result.hyperplane.intercept)
    line = sep.plot.convergence(result, ax=Figure().add_subplot()).lines[0]
    assert line.get_xydata()[-1].tolist() == [result.iterations, 0]
    with pytest.raises(sep.InputError, match="trace=True"):
        sep.plot.steps(X, y, sep.check(X, y), ax)


def test_against_draws_medians(ax):
    table = pd.DataFrame(
        {"method": "m", "n": [1, 1, 1, 2], "iterations": [1, 2, 9, 5], "separable": [1, 1, 1, None]}
    )
    line, hollow = sep.plot.against(table, "n", ax=ax).lines
    assert line.get_xydata().tolist() == [[1, 2], [2, 5]]
    assert hollow.get_xydata().tolist() == [[2, 5]]


def test_what_cannot_be_drawn_is_refused(ax):
    X, y = planted(30, 2)
    with pytest.raises(sep.InputError, match="not FewestErrors"):
        sep.plot.points(X, y, sep.fewest_errors(X, y), ax)
    with pytest.raises(sep.InputError, match="most must be"):
        sep.plot.steps(X, y, sep.check(X, y, method=Perceptron(trace=True)), ax, most=0)
    with pytest.raises(sep.InputError, match="column of numbers 'claim'"):
        sep.plot.comparison(sep.compare(X, y, "auto"), "claim", ax)
