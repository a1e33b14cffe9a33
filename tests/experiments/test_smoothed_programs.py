"""Sweeps on linear programs, other laws of noise, and condition numbers."""

from functools import partial

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats
from scipy.optimize import linprog
from scipy.spatial import ConvexHull

import separability as sep
from separability import experiments as lab
from separability.experiments import Perturbation, rebuild, smoothed
from separability.methods import Simplex

CUBE = partial(lab.klee_minty, base=3, unit_cube=True)


def test_each_outcome_is_proved_whatever_the_methods_say():
    wedge = lab.Program([-1, 0], [[0, 1], [0, -1], [-1, 0], [0, 0.01]], [0, 0, -1, 1])
    methods = {"simplex": "simplex", "linprog": "linprog", "auto": "auto", "idle": lambda A: None}
    sweep = smoothed(wedge, sigmas=0.1, trials=14, methods=methods)
    for row in sweep.trials.itertuples():
        program = rebuild(wedge, sigma=0.1, seed=row.seed)
        peer = linprog(**program.arguments, options={"presolve": False})
        assert row.outcome == {0: "optimal", 2: "infeasible", 3: "unbounded"}[peer.status]
        assert row.optimum == pytest.approx(peer.fun if peer.success else np.nan, nan_ok=True)
        assert row.solved == (row.feasible and row.method != "idle")
    counts = sweep.feasibility().loc[0, ["optimal", "unbounded", "infeasible"]]
    assert counts.min() > 0 and counts.sum() == 14
    assert "unbounded" in str(sweep)


def test_noise_shortens_dantzigs_walk_and_the_perceptron_reaches_the_optimum():
    methods = ["perceptron", Simplex("dantzig")]
    sweep = smoothed(CUBE, sizes={"d": 8}, sigmas=[0, 0.03], trials=3, methods=methods)
    assert sweep.trials["solved"].all()
    pivots = sweep.trials.query("method == 'simplex'")
    assert pivots["iterations"][:3].tolist() == [255] * 3
    assert pivots["iterations"][3:].max() < 128
    row = pivots.iloc[-1]
    again = rebuild(CUBE, size={"d": 8}, sigma=row.sigma, seed=row.seed)
    assert lab.simplex(again, seed=row.seed).pivots == row.iterations
    assert sweep.quantiles()["bound"].isna().all()


def test_the_cap_is_for_the_whole_program():
    methods = ["perceptron", "simplex"]
    trials = smoothed(CUBE(8), sigmas=0, trials=1, methods=methods, max_iterations=100).trials
    assert trials[["iterations", "capped"]].to_numpy().tolist() == [[100, True]] * 2


def test_the_shadow_as_the_cost_and_a_familys_argument_as_the_axis():
    sizes = {"k": [2, 4, 8]}
    sweep = smoothed(lab.folded_polygon, sizes=sizes, sigmas=0, trials=1, methods=lab.shadow_size)
    assert sweep.quantiles(0.5)["estimate"].tolist() == [8, 32, 512]
    assert sweep.exponents(against="k")["exponent"].tolist() == [pytest.approx(3)]
    ax = sweep.plot("k", label="mine", ax=Figure().add_subplot())
    assert ax.lines[0].get_xydata().tolist() == [[2, 8], [4, 32], [8, 512]]
    assert ax.get_legend_handles_labels()[1][0].startswith("mine")
    with pytest.raises(sep.InputError, match="has a plane"):
        smoothed(lab.klee_minty(3), sigmas=0, methods="shadow")


@pytest.mark.parametrize(
    ("model", "spreads"),
    [
        (Perturbation(), [[5, 5], [1, 1]]),
        (Perturbation("matrix", "features"), [[3, 0], [3, 0]]),
        (Perturbation("none", "nonzero"), [[1, 1], [1, 0]]),
    ],
)
def test_what_is_perturbed_in_a_program(model, spreads):
    program = lab.Program([1], np.tile([[3], [1]], (1000, 1)), np.tile([4, 0], 1000))
    noisy = rebuild(program, sigma=0.1, seed=0, model=model)
    noise = np.c_[noisy.A - program.A, noisy.b - program.b].reshape(1000, 2, 2)
    assert noise.std(axis=0) / 0.1 == pytest.approx(np.array(spreads), rel=0.08)
    assert noisy.c.tolist() == [1]


@pytest.mark.parametrize(
    ("law", "peer"),
    [
        ("laplace", stats.laplace(scale=0.5**0.5)),
        ("uniform", stats.uniform(-(3**0.5), 12**0.5)),
        (lambda rng, shape: rng.standard_t(3, shape), stats.t(3)),
    ],
)
def test_other_laws_have_no_gaussian_bounds(law, peer):
    model = Perturbation(law=law)
    noise = rebuild(np.ones((5000, 1)), sigma=0.1, seed=0, model=model).ravel() - 1
    assert (
        stats.kstest(noise / 0.1, peer.cdf).pvalue > 0.01 > stats.kstest(noise / 0.1, "norm").pvalue
    )
    sweep = smoothed(lab.bits(4), sigmas=0.1, trials=3, model=model)
    assert sweep.quantiles()["bound"].isna().all()
    assert sweep.small_margins()["bound"].isna().all()
    assert (
        "slope −½"
        not in sweep.plot("survival", ax=Figure().add_subplot()).get_legend_handles_labels()[1]
    )


def test_a_law_that_is_not_one_is_refused():
    with pytest.raises(sep.InputError, match="unknown law"):
        Perturbation(law="cauchy")
    with pytest.raises(sep.InputError, match="law must return"):
        smoothed(lab.bits(2), sigmas=0.1, model=Perturbation(law=lambda rng, shape: 1.0))


def test_condition_numbers_bracket_qhulls_on_both_sides():
    A = lab.bits(3, doubled=True)
    trials = smoothed(A, sigmas=0.3, trials=40, methods="auto").trials
    assert trials["condition"][trials["feasible"]].equals((trials.radius / trials.margin).dropna())
    hits = []
    for row in trials.query("not feasible").itertuples():
        facets = ConvexHull(rebuild(A, sigma=0.3, seed=row.seed)).equations
        true = row.radius / -facets[:, -1].max()
        assert row.condition_lower * (1 - 1e-9) <= true <= row.condition_upper * (1 + 1e-9)
        hits.append(row.condition == pytest.approx(true))
    assert len(hits) > 5 and np.mean(hits) > 0.7


def test_a_fit_against_a_column_that_differs_from_draw_to_draw():
    def known(A):
        return np.ones(1), round(1000 / A[0, 0] ** 2)

    def single(seed):
        return [[10 ** np.random.default_rng(seed).uniform(-2, 0)]]

    sweep = smoothed(single, sigmas=0, trials=80, methods=known, model=Perturbation("none"))
    assert sweep.exponents(against="margin")["exponent"][0] == pytest.approx(-2, abs=0.05)
    assert sweep.exponents(against="margin", of="radius")["exponent"][0] == pytest.approx(
        1, abs=0.03
    )
    x, y = sweep.plot("margin", ax=Figure().add_subplot()).lines[0].get_xydata().T
    assert y == pytest.approx(1000 / x**2, rel=0.3)
    with pytest.raises(sep.InputError, match="unknown column of numbers 'stop'"):
        sweep.exponents(against="stop")
