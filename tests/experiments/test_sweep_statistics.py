import math

import numpy as np
import pytest
from scipy import integrate, optimize, special, stats

import separability as sep
from separability import experiments as ex
from separability.experiments._statistics import Costs, growth, share
from separability.experiments._theory import gaussian_perimeter
from separability.methods import Perceptron


def capped_at(values, cap):
    return Costs(np.minimum(values, cap), values > cap)


@pytest.mark.parametrize(("count", "total"), [(0, 1), (0, 20), (7, 20), (20, 20)])
def test_share_interval_is_scipys(count, total):
    expected = stats.binomtest(count, total).proportion_ci(0.9)
    assert share(count, total, 0.9) == pytest.approx((count / total, *expected))


@pytest.mark.parametrize("q", [0.1, 0.5, 0.9])
@pytest.mark.parametrize("count", [40, 100, 333])
def test_quantiles_are_numpys_and_their_intervals_scipys(q, count):
    values = np.random.default_rng(count).pareto(0.5, count)
    value, *interval = capped_at(values, np.inf).quantile(q, 0.95)
    assert value == np.quantile(values, q, method="inverted_cdf")
    assert interval == [*stats.quantile_test(values, p=q).confidence_interval(0.95)]


def test_too_few_runs_give_an_unbounded_interval():
    assert capped_at(np.array([3.0, 5, 9]), 100).quantile(0.5, 0.95) == (5, 0, np.inf)


def test_a_cap_hides_only_the_quantiles_beyond_it():
    values = np.arange(1.0, 101)
    capped = capped_at(values, 70)
    assert capped.quantile(0.5, 0.95) == capped_at(values, np.inf).quantile(0.5, 0.95)
    value, low, high = capped.quantile(0.9, 0.95)
    assert math.isnan(value)
    assert (low, high) == (70, np.inf)


def test_survival_is_scipys_kaplan_meier_inside_its_band():
    rng = np.random.default_rng(0)
    values, capped = rng.integers(1, 30, 200).astype(float), rng.random(200) < 0.3
    expected = stats.ecdf(stats.CensoredData.right_censored(values, capped)).sf
    times, (survival, low, high) = Costs(values, capped).survival(0.95)
    assert times == pytest.approx(expected.quantiles)
    assert survival == pytest.approx(expected.probabilities)
    assert (low <= survival).all()
    assert (survival <= high).all()


def test_intervals_cover_the_truth_of_a_capped_heavy_tail():
    rng, x = np.random.default_rng(1), np.array([1.0, 2, 4])
    tails, fits = [], []
    for _ in range(200):
        samples = [capped_at(at**-2 * rng.random(80) ** -2, 300) for at in x]
        tails.append(samples[0].tail_slope(0.4, 0.9)[2])
        fits.append(growth(x, samples, 0.5, 0.9).exponent)
    for estimates, truth in ((tails, -0.5), (fits, -2)):
        value, low, high = np.transpose(estimates)
        assert np.median(value) == pytest.approx(truth, rel=0.05)
        assert 0.85 <= np.mean((low <= truth) & (truth <= high)) <= 0.97


def test_a_fit_on_single_runs_claims_no_precision_and_shows_its_misfit():
    x = np.array([1.0, 10, 100])
    samples = [capped_at(np.array([value]), np.inf) for value in (1.0, 80, 100)]
    _, (slope, low, high), misfit, *_ = growth(x, samples, 0.5, 0.95)
    assert (slope, misfit) == pytest.approx((1, 4))
    assert (low, high) == (-np.inf, np.inf)


def test_known_values_of_the_curves():
    assert ex.cover_probability(10, [3, 4]) * 2**10 == pytest.approx([92, 260])
    assert ex.cover_probability(40, 20) == pytest.approx(0.5)
    assert ex.gardner_capacity([0, 0.5, 1]) == pytest.approx([2, 0.96121, 0.51957], abs=1e-5)
    assert ex.candes_sur_boundary([0, 1, 5**0.5]) == pytest.approx([0.5, 0.4389, 0.3256], abs=1e-4)
    assert ex.small_margin_bound(0.01, sigma=0.1, m=2, d=2) == pytest.approx(0.129, abs=5e-4)
    assert ex.small_margin_bound(1, sigma=0.1, m=2, d=2) == 1


def test_the_boundary_at_a_strong_signal_agrees_with_adaptive_quadrature():
    def expectation(t):
        def term(v):
            hinge = (1 + (t * v) ** 2) * special.ndtr(t * v) + t * v * normal(t * v)
            return 2 * normal(v) * special.expit(50 * v) * hinge

        return integrate.quad(term, -2, 2, points=[-0.1, 0, 0.1])[0]

    def normal(v):
        return math.exp(-v * v / 2) / math.sqrt(2 * math.pi)

    expected = optimize.minimize_scalar(expectation, bounds=(-500, 0)).fun
    assert ex.candes_sur_boundary(50) == pytest.approx(expected, rel=1e-5)


def test_the_update_bound_is_novikoffs_at_the_margin_bound():
    shape = {"sigma": 0.01, "m": 30, "d": 7}
    margin = 1.2 / math.sqrt(ex.update_bound(0.05, radius=1.2, **shape))
    assert ex.small_margin_bound(margin, **shape) == pytest.approx(0.05)


@pytest.mark.parametrize("d", [1, 2, 5, 20, 1000])
def test_balls_and_cubes_keep_to_the_perimeter_constant(d):
    r = np.linspace(1e-9, 40, 8000)
    ball, cube = stats.chi.pdf(r, d), 2 * d * stats.norm.pdf(r) * special.erf(r / 2**0.5) ** (d - 1)
    assert max(ball.max(), cube.max()) <= gaussian_perimeter(d)


@pytest.mark.parametrize(
    "call",
    [
        lambda: ex.small_margin_bound(0.1, sigma=0, m=2, d=2),
        lambda: ex.update_bound(2, sigma=1, m=2, d=2),
        lambda: ex.cover_probability(2.5, 2),
        lambda: ex.gardner_capacity(-1),
        lambda: ex.candes_sur_boundary("1"),
    ],
)
def test_curves_refuse_what_is_outside_their_domain(call):
    with pytest.raises(sep.InputError):
        call()


def test_exponential_growth_is_called_so_and_has_no_interval():
    plain = {"sigmas": 0, "trials": 8, "model": ex.Perturbation(scale="none")}
    method = Perceptron(normalize=False)
    sweep = ex.smoothed(ex.bits, sizes={"d": [4, 6, 8]}, methods=method, **plain)
    (fit,) = sweep.exponents().itertuples()
    assert (fit.law, fit.factor) == ("exponential", pytest.approx(4, abs=0.01))
    assert np.isnan([fit.low, fit.high, fit.factor_low, fit.factor_high]).all()
    assert "exponential in d at σ = 0: × 4.00 for each unit of d." in str(sweep)
    assert "[85, 85]" not in str(sweep)


def test_sampling_error_does_not_turn_a_power_into_an_exponential():
    rng, x = np.random.default_rng(0), np.array([10.0, 15, 20])

    def law(costs):
        samples = [Costs(c * rng.lognormal(size=15), np.zeros(15, bool)) for c in costs]
        return growth(x, samples, 0.5, 0.95).law

    assert [law(x**2) for _ in range(60)].count("power") >= 57
    assert [law(4**x) for _ in range(60)].count("exponential") >= 25


@pytest.mark.parametrize("options", [{}, {"model": ex.Perturbation("none"), "intercept": False}])
def test_kappa_follows_gardners_curve_whatever_the_scale(options):
    sizes = {"n": [30, 60], "d": 60}
    sweep = ex.smoothed(
        ex.random_labels, sizes=sizes, sigmas=0, trials=9, methods="auto", **options
    )
    table = sweep.kappas()
    assert ex.gardner_capacity(table["gardner"]) == pytest.approx(table["m"] / table["d"])
    assert table["kappa"].tolist() == pytest.approx(table["gardner"].tolist(), abs=0.1)
    assert "Gardner's κ" in str(sweep)
    assert "Gardner's curve" in sweep.plot("gardner").get_legend_handles_labels()[1]
