import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import optimize, sparse, stats

import separability as sep
from separability import experiments as ex
from separability.experiments import Perturbation, bits, rebuild, smoothed
from separability.methods import Perceptron

DOUBLED = bits(10, doubled=True)


def axes():
    return Figure().add_subplot()


def loop(A, max_iterations):
    w, updates = np.zeros(A.shape[1]), 0
    while (A @ w).min() <= 0 and updates < max_iterations:
        w, updates = w + A[np.argmin(A @ w)], updates + 1
    return w, updates


@pytest.fixture(scope="module")
def by_noise():
    methods = ["perceptron", "smooth"]
    return smoothed(bits(20), sigmas=[0.001, 0.003, 0.01], trials=40, methods=methods)


@pytest.fixture(scope="module")
def heavy_tail():
    return smoothed(DOUBLED, sigmas=0.03, trials=600, max_iterations=300_000)


def test_exponents_in_sigma(by_noise):
    fits = by_noise.exponents().set_index("method")
    assert fits["against"].tolist() == ["sigma", "sigma"]
    assert fits["exponent"].tolist() == [pytest.approx(-2, abs=0.3), pytest.approx(-1, abs=0.2)]
    assert ((fits["low"] < fits["exponent"]) & (fits["exponent"] < fits["high"])).all()
    assert f"in σ: {fits['exponent']['smooth']:.2f} [" in str(by_noise)


def test_updates_keep_to_their_bounds(by_noise):
    runs = by_noise.trials.query("method == 'perceptron'")
    assert (runs["iterations"] <= (runs["radius"] / runs["margin_lower"]) ** 2).all()
    assert (runs["found_margin"] <= runs["margin_upper"]).all()
    table = by_noise.quantiles().set_index("method")
    assert (table["estimate"]["perceptron"] < table["bound"]["perceptron"]).all()
    assert table["bound"]["smooth"].isna().all()


def test_the_tail_falls_like_a_square_root(heavy_tail):
    (tail,) = heavy_tail.tail_slopes().itertuples()
    assert tail.low < -0.5 < tail.high < tail.low + 0.35
    capped = heavy_tail.trials.query("capped")
    assert set(capped["iterations"]) == {300_000}
    feasible = heavy_tail.trials["feasible"].sum()
    assert heavy_tail.survival()["survival"].iloc[-1] == pytest.approx(len(capped) / feasible)


def test_small_margins_lie_under_the_bound(heavy_tail):
    table = heavy_tail.small_margins([3e-4, 1e-3, 3e-3])
    assert ((table["share"] > 0) & (table["high"] < table["bound"]) & (table["bound"] < 1)).all()
    assert table["share"][1] == (heavy_tail.trials["margin"] <= 1e-3).mean()


def test_the_transition_follows_cover():
    sizes = {"n": [3, 7, 10, 13], "d": 4}
    sweep = smoothed(ex.random_labels, sizes=sizes, sigmas=0, trials=100, methods="auto")
    table = sweep.feasibility()
    assert table[["n", "family_d", "m", "d"]].iloc[2].tolist() == [10, 4, 10, 5]
    assert table["cover"][2] == pytest.approx(0.5)
    for cell in table.itertuples():
        assert stats.binomtest(cell.feasible, cell.trials, cell.cover).pvalue > 0.01
    assert "Cover's curve" in sweep.plot("feasibility", ax=axes()).get_legend_handles_labels()[1]


def test_infeasible_draws_are_not_slow_ones(heavy_tail):
    infeasible = heavy_tail.trials.query("not feasible")
    assert 0.3 < len(infeasible) / 600 < 0.5
    assert infeasible[["iterations", "seconds", "margin"]].isna().all(axis=None)
    assert not infeasible[["capped", "solved"]].any(axis=None)
    assert set(heavy_tail.quantiles()["runs"]) == {600 - len(infeasible)}


def test_a_trial_is_rebuilt_from_its_seed_and_agrees_with_scipy(heavy_tail):
    for row in heavy_tail.trials.head(12).itertuples():
        A = rebuild(DOUBLED, sigma=row.sigma, seed=row.seed)
        program = optimize.linprog(np.zeros(10), -A, -np.ones(20), bounds=(None, None))
        assert row.feasible == program.success
        if row.feasible:
            hull = optimize.nnls(np.vstack([A.T, np.ones(20)]), np.eye(11)[-1])[0]
            assert row.margin == pytest.approx(np.linalg.norm(hull @ A) / hull.sum(), rel=1e-5)


def test_a_random_method_on_a_random_family_is_rebuilt():
    method, size = Perceptron(order="shuffled", start="random"), {"d": 4, "m": 30}
    trials = smoothed(ex.yu, sizes=size, sigmas=[0, 0.001], trials=4, methods=method).trials
    assert trials["margin"].nunique() == 8
    for row in trials.itertuples():
        A = rebuild(ex.yu, size=size, sigma=row.sigma, seed=row.seed)
        assert sep.find_halfspace(A, method=method, seed=row.seed).iterations == row.iterations


def test_a_larger_sweep_keeps_a_smaller_ones_trials():
    small = smoothed(bits, sizes={"d": 5}, sigmas=0.1, trials=2).trials
    large = smoothed(bits, sizes={"d": [4, 5]}, sigmas=[0.2, 0.1], trials=3).trials
    kept = large.query("d == 5 and sigma == 0.1 and trial < 2")
    assert kept["margin"].tolist() == small["margin"].tolist()
    assert not {*small["seed"]} & {*smoothed(bits(5), sigmas=0.1, trials=2, seed=1).trials["seed"]}


def test_every_method_sees_the_same_draw_whatever_another_does_to_it():
    seen = []

    def vandal(A):
        seen.append(A.copy())
        A[:] = 0

    trials = smoothed(bits(4), sigmas=0.1, trials=3, methods={"a": vandal, "b": vandal}).trials
    for A, seed in zip(seen, trials["seed"], strict=True):
        assert np.array_equal(A, rebuild(bits(4), sigma=0.1, seed=seed))


def test_a_researchers_function_is_counted_capped_and_proved():
    methods = {
        "loop": loop,
        "ours": Perceptron(order="worst", normalize=False),
        "liar": lambda A: (-A[0], 1),
        "quitter": lambda A: (None, 7),
        "solver": lambda A, rng: np.linalg.solve(A, 1 + rng.random(len(A))),
    }
    sweep = smoothed(bits(6), sigmas=0.1, trials=20, methods=methods, max_iterations=40)
    runs = dict(list(sweep.trials.groupby("method")))
    for column in ("iterations", "capped"):
        assert runs["loop"][column].tolist() == runs["ours"][column].tolist()
    assert 0 < runs["loop"]["capped"].sum() < 20
    assert set(runs["liar"]["stop"]) == {"unproved claim"}
    assert runs["solver"]["solved"].all()
    medians = sweep.quantiles(0.5).set_index("method")
    assert medians.loc["liar", ["failed", "low"]].tolist() == [20, np.inf]
    assert medians.loc["quitter", ["capped", "low", "high"]].tolist() == [20, 7, np.inf]
    assert medians["estimate"][["liar", "quitter", "solver"]].isna().all()
    assert "solver, in seconds:" in str(sweep)


def test_caps_and_labels():
    methods = [Perceptron(max_updates=5), Perceptron(order="worst"), "smooth"]
    trials = smoothed(bits(9), sigmas=0, trials=1, methods=methods, max_iterations=9).trials
    assert trials[["method", "iterations", "capped"]].to_numpy().tolist() == [
        ["perceptron(max_updates=5)", 5, True],
        ["perceptron(order=worst)", 9, True],
        ["smooth", 9, True],
    ]
    (row,) = smoothed(bits(25), sigmas=0, trials=1, time_limit=0).trials.itertuples()
    assert (row.feasible, row.capped, row.stop) == (True, True, "time limit")


def test_exponents_in_d_and_m_of_a_known_law():
    def known(A):
        return np.ones(A.shape[1]), len(A) * A.shape[1] ** 3

    def ones(m, d):
        return np.ones((m, d))

    def fits(sizes):
        table = smoothed(ones, sizes=sizes, sigmas=0, trials=1, methods=known).exponents()
        return list(zip(table["against"], table["exponent"].round(9), strict=True))

    assert fits({"m": [4, 8], "d": [2, 3]}) == [("d", 3), ("d", 3), ("m", 1), ("m", 1)]
    assert fits([{"m": 2 * d, "d": d} for d in (2, 3, 5)]) == [("d", 4)]
    assert fits([{"m": k * d, "d": d} for d in (3, 5) for k in (1, 2)]) == [("m", 1), ("m", 1)]


def test_a_capped_median_is_left_out_of_the_fit():
    sweep = smoothed(bits(20), sigmas=[0.001, 0.03, 0.1], trials=10, max_iterations=1000)
    assert sweep.exponents()[["points", "left_out"]].to_numpy().tolist() == [[2, 1]]
    assert "not reached [1,000, ∞]" in str(sweep)
    assert "leaving out 1 point" in str(sweep)


def test_the_models():
    X, y = np.array([[3e200, 0], [0, 0], [0, 4e200]]), ["b", "a", "a"]
    noiseless = partial(rebuild, sigma=0, seed=0)
    assert noiseless(X, y) == pytest.approx(np.array([[1, 0, 0], [0, 0, -1], [0, -1, 0]]))
    assert noiseless(sparse.csr_array(X), model=Perturbation("matrix")) == pytest.approx(X / 4e200)
    assert noiseless(bits(3), model=Perturbation("none")).tolist() == bits(3).tolist()

    X, y = np.tile([1.0, 0], (2000, 1)), np.arange(2000) % 2
    for entries, spreads in {"all": [1, 1, 1], "features": [1, 1, 0], "nonzero": [1, 0, 1]}.items():
        noisy = rebuild(X, y, sigma=0.1, seed=1, model=Perturbation(entries=entries))
        assert (noisy - noiseless(X, y)).std(axis=0) / 0.1 == pytest.approx(spreads, rel=0.06)


def test_no_bound_is_offered_where_some_entries_have_no_noise():
    sweep = smoothed(bits(4), sigmas=0.1, trials=3, model=Perturbation(entries="nonzero"))
    assert sweep.quantiles()["bound"].isna().all()
    assert sweep.small_margins()["bound"].isna().all()


def test_without_noise_the_verdict_is_about_the_data_and_not_its_rounded_rows():
    X, y = [[1, 3], [2, 5], [3, 7]], [1, 0, 1]
    assert sep.find_halfspace(rebuild(X, y, sigma=0, seed=0)).separable
    assert not smoothed(X, y, sigmas=0, trials=1).trials["feasible"].item()


def test_it_says_when_the_noise_passes_the_theorems_limit():
    with pytest.warns(UserWarning, match="σ ≥ 0.3 at d = 8"):
        sweep = smoothed(bits(8), sigmas=[0.25, 0.3], trials=1)
    assert sweep.trials["beyond_theorem"].tolist() == [False, True]
    assert "σ² passes 1/(2d)" in str(sweep)


def test_progress(capsys):
    calls = []
    smoothed(bits(3), sigmas=0.1, trials=2, progress=lambda *counts: calls.append(counts))
    smoothed(bits(3), sigmas=0.1, trials=2)
    assert calls == [(1, 2), (2, 2)]
    assert capsys.readouterr() == ("", "")
    smoothed(bits(3), sigmas=0.1, trials=2, progress=True)
    assert "0/2" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"sigmas": [0.1, -0.1]}, "sigma must"),
        ({"sigmas": np.nan}, "sigma must"),
        ({"sigmas": 1e300}, "at most"),
        ({"sigmas": []}, "at least one"),
        ({"sigmas": [0.1, 0.1]}, "twice"),
        ({"trials": 0}, "trials must"),
        ({"trials": 10**13}, "memory"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"time_limit": -1}, "time_limit"),
        ({"max_iterations": 0}, "max_iterations"),
        ({"out": "absent/sweep.jsonl"}, "cannot write"),
        ({"model": "gaussian"}, "Perturbation"),
        ({"methods": []}, "at least one"),
        ({"methods": ["smooth", "smooth"]}, "two methods"),
        ({"methods": "guess"}, "unknown method"),
        ({"methods": Perceptron(sigma=0.1)}, "leave out sigma"),
        ({"methods": lambda A, b: None}, "one argument"),
        ({"A": [[1, np.nan]]}, "row 0, column 1"),
        ({"sizes": {"d": [3]}}, "for a family"),
        ({"positive": 1}, "no labels"),
        ({"A": bits}, "takes d, doubled"),
        ({"A": bits, "sizes": [3, 4]}, "sizes must"),
        ({"A": bits, "sizes": {"d": [3, 0]}}, "d must"),
        ({"A": bits, "sizes": {"d": [3, 3]}}, "twice"),
        ({"A": lambda: np.random.default_rng().random((2, 2))}, "named seed"),
        ({"A": (np.eye(2), [0, 1])}, "two arguments"),
        ({"out": True}, "out must be a path"),
    ],
)
def test_bad_settings_are_refused_before_any_work(changes, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    seen = []
    settings = {"A": bits(3), "sigmas": 0.1, "methods": lambda A: seen.append(A), "out": "s.jsonl"}
    with pytest.raises(sep.InputError, match=words):
        smoothed(**settings | changes)
    assert not seen
    assert not list(tmp_path.iterdir())


def test_a_set_has_one_order_so_that_another_process_can_resume():
    sweep = smoothed(bits(3), sigmas=0.1, trials=1, methods={"smooth", "auto", "linprog"})
    assert sweep.trials["method"].tolist() == ["auto", "linprog", "smooth"]


@pytest.mark.parametrize("answer", [np.ones(2), "plane", (np.ones(3), -2), (np.ones(3), 1.5)])
def test_a_functions_malformed_answer_is_explained(answer):
    with pytest.raises(sep.InputError, match="<lambda> must"):
        smoothed(bits(3), sigmas=0.1, methods=lambda A: answer)


def test_figures_draw_the_tables(by_noise, heavy_tail):
    ax = by_noise.plot(ax=axes())
    medians = by_noise.quantiles(0.5).query("method == 'perceptron'")
    assert ax.lines[0].get_ydata().tolist() == medians["estimate"].tolist()
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")
    assert ax.get_legend_handles_labels()[1][0].startswith("perceptron (updates): slope −1.")
    curve = heavy_tail.plot("survival", ax=axes()).lines[0]
    assert curve.get_ydata().tolist() == heavy_tail.survival()["survival"].tolist()
    measured, bound, _ = heavy_tail.plot("margins", ax=axes()).lines
    assert (measured.get_ydata() <= bound.get_ydata()).all()
    assert len(heavy_tail.plot("margins", theory=False, ax=axes()).lines) == 1


def test_a_figure_of_some_curves(by_noise):
    def labels(**where):
        return by_noise.plot(where=where, ax=axes()).get_legend_handles_labels()[1]

    assert [label[:26] for label in labels(method="smooth")] == ["smooth (iterations): slope"]
    assert labels(method="smooth", sigma=[0.001, 0.01]) == ["smooth (iterations)"]
    with pytest.raises(sep.InputError, match="no trial has d = 3"):
        labels(d=3)


def test_a_label_stays_text():
    sweep = smoothed(bits(5), sigmas=0.01, trials=2, methods={"_$\\bad{$\x1b": "smooth"})
    ax = sweep.plot("survival", ax=axes())
    ax.figure.draw_without_rendering()
    assert ax.get_legend().get_texts()[0].get_text() == r" _\$\bad{\$\x1b"
    assert "\x1b" not in str(sweep)


def test_a_sweep_with_no_feasible_draw_still_reports():
    sweep = smoothed(ex.overlap, sizes={"n": 30, "d": 2}, sigmas=[1e-6, 1e-5], trials=2)
    assert "0.00 [0.00, 0.84]" in str(sweep)
    assert sweep.survival().empty
    assert sweep.tail_slopes()["slope"].isna().all()
    with pytest.raises(sep.InputError, match="nothing to draw"):
        sweep.plot()


def test_the_package_loads_no_heavy_library():
    code = "import sys, separability.experiments; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "pandas", "numba", "cvxpy"} & set(loaded)


def test_a_sweep_asks_about_the_stored_bits():
    """As decimals the points lie on a line. Computed, they are within rounding of one."""
    for X in [[0.1, 0.3], [0.2, 0.2], [0.3, 0.1]], [[1 / 3], [1 / 3 + 2**-54], [1 / 3]]:
        sweep = smoothed(X, [0, 1, 0], sigmas=0, trials=1, methods="auto")
        assert sweep.trials["feasible"].all()
