from functools import partial

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import sparse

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


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_second_axis_is_the_main_direction_of_what_is_left(ax, form):
    X, y = planted(200, 5)
    X[:, 3] *= 30
    widest = sep.max_margin(X, y)
    sep.plot.points(form(X), y, widest, ax)
    assert np.allclose(np.abs(drawn(ax, "support")[:, 0]), widest.margin, rtol=1e-4)
    normal = widest.hyperplane.coef
    rest = X - X.mean(axis=0) - np.outer((X - X.mean(axis=0)) @ normal, normal)
    heights = np.concatenate([drawn(ax, name)[:, 1] for name in ("True", "False")])
    assert np.linalg.norm(heights) == pytest.approx(np.linalg.norm(rest, 2))


def test_errors_and_suspects_are_marked_at_the_callers_rows():
    X, y = planted(40, 2, flips=2)
    X[0] = np.nan
    errors, ranked = sep.fewest_errors(X, y, missing="drop"), sep.suspects(X, y, missing="drop")
    for result, name, rows in (
        (errors, "error", errors.rows),
        (ranked[:3], "suspect", ranked.row[:3]),
    ):
        ax = sep.plot.points(X, y, result, Figure().add_subplot())
        assert len(rows) and np.array_equal(drawn(ax, name), X[np.sort(rows)])


@pytest.mark.parametrize("width", [1, 2, 5])
def test_any_result_is_drawn_in_any_dimension(width):
    X = np.random.default_rng(0).normal(size=(18, width))
    many = np.digitize(X[:, 0], [-0.4, 0.4])
    mixed = np.arange(18) % 3
    cases = [
        (many > 0, ask) for ask in (sep.fewest_features, partial(sep.permutation_test, draws=1))
    ]
    for y in many, mixed:
        cases += [(y, sep.check_classes), (y, sep.explain)]
    for y, ask in cases:
        ax = sep.plot.points(X, y, ask(X, y), Figure().add_subplot())
        assert sum(len(drawn(ax, str(name))) for name in np.unique(y)) == 18
    ax = sep.plot.points(X, None, sep.find_halfspace(X), Figure().add_subplot())
    assert len(drawn(ax, "rows")) == 18


def test_a_conflict_up_to_rounding_is_titled_so(ax):
    x, y = [0, 1, 1 + 2**-52, 2], [0, 0, 1, 1]
    title = sep.plot.points(x, y, sep.check(x, y, robust=True), ax).get_title()
    assert title == "Not robustly separable"


def test_a_rare_class_is_in_the_sample(ax):
    X, y = np.random.default_rng(0).normal(size=(60_000, 3)), np.arange(60_000) < 7
    sep.plot.points(X, y, sep.check(X, y), ax)
    assert len(drawn(ax, "True")) == 7 and "of 60,000 rows" in ax.get_title()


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
    with pytest.raises(sep.InputError, match="not LPResult"):
        sep.plot.points(X, y, sep.solve_lp([1]), ax)
    with pytest.raises(sep.InputError, match="most must be"):
        sep.plot.steps(X, y, sep.check(X, y, method=Perceptron(trace=True)), ax, most=0)
    with pytest.raises(sep.InputError, match="column of numbers 'claim'"):
        sep.plot.comparison(sep.compare(X, y, "auto"), "claim", ax)


@pytest.mark.parametrize("width", [2, 3])
def test_a_kernel_boundary_lies_where_the_function_is_zero(ax, width):
    X = np.random.default_rng(0).normal(size=(60, width))
    y = (X**2).sum(axis=1) > width
    fit = sep.kernel_perceptron(X, y)
    sep.plot.points(X, y, fit, ax, label="mine")
    assert "mine" in ax.get_legend_handles_labels()[1]
    assert len(drawn(ax, "support")) == len(fit.support)
    if width == 2:
        on_curve = fit.decision_function(ax.collections[-1].get_paths()[0].vertices)
        assert np.abs(on_curve).max() < 0.01 * np.abs(fit.decision_function(X)).max()
    else:
        assert drawn(ax, "True")[:, 0].min() > 0 > drawn(ax, "False")[:, 0].max()


def test_labelled_calls_share_axes_and_the_legend_covers_nothing(ax):
    for order in ("cyclic", "worst"):
        result = sep.check(*planted(30, 2), method=Perceptron(order=order, trace=True))
        sep.plot.convergence(result, ax=ax, label=order)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["cyclic", "worst"]
    ax.figure.draw_without_rendering()
    box = ax.get_legend().get_window_extent()
    assert box.y0 >= 0
    assert box.y1 <= ax.xaxis.label.get_window_extent().y0


@pytest.mark.parametrize("order", ["cyclic", "shuffled", "worst"])
def test_the_trace_names_the_row_of_each_update(order):
    X, y = planted(30, 2)
    result = sep.check(X, y, method=Perceptron(order=order, normalize=False, trace=True))
    trace = sep.Result.from_json(result.to_json()).trace
    rows, planes = trace.rows[1:200], trace.planes[:200]
    added = (np.c_[X, np.ones(30)] * np.where(y, 1, -1)[:, None])[rows]
    assert np.diff(planes, axis=0) == pytest.approx(added)
    assert ((planes[:-1] * added).sum(axis=1) <= 0).all()


def test_the_animation_ends_on_its_last_update(ax):
    X, y = planted(30, 2)
    result = sep.check(X, y, method=Perceptron(trace=True))
    sep.plot.updates(X, y, result, ax, most=2).to_jshtml()
    assert ax.lines[0].get_xydata().tolist() == [X[result.trace.rows[2]].tolist()]
    assert ax.texts[1].xy.tolist() == result.trace.planes[2, :2].tolist()


def test_novikoffs_curves_lie_between_their_bounds(ax):
    length, _, along, _, crossing = sep.plot.novikoff(*planted(30, 2), ax).lines
    k, limit = length.get_xdata(), crossing.get_xdata()[0]
    assert len(k) > 3
    assert (length.get_ydata() <= np.sqrt(k) + 1e-9).all()
    assert (length.get_ydata() >= along.get_ydata()).all()
    assert (along.get_ydata() >= k / np.sqrt(limit) - 1e-6).all()


def test_the_cone_of_the_axes_is_an_octant(ax):
    radii = np.hypot(*sep.plot.sphere(np.eye(3), ax=ax).patches[0].get_xy().T)
    assert [radii.min(), radii.max()] == pytest.approx([(1 / 3) ** 0.5, (2 / 3) ** 0.5], abs=0.01)
