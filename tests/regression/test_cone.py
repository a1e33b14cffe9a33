"""The kind, the rows and the coefficients, against known answers and an independent oracle."""

import json

import numpy as np
import pandas as pd
import pytest
from formulaic import model_matrix
from scipy import sparse
from scipy.sparse.csgraph import connected_components

import separability as sep
from separability._budget import Budget
from separability._proof.separation.null_space import balances_at_full_rank, certified_null_space
from separability._proof.separation.reduced import Reduced
from separability._proof.separation.rows import Meaning, Rows
from separability._regression.cone import exact
from separability._solve.driver import Decision
from separability._solve.protocol import Proposal
from tests.support.regression_oracle import FAMILIES, answer, integer_model
from tests.support.verified import verified


def verdict(found):
    return found.kind, found.rows.tolist()


def not_finite(found):
    return {name: fate for name, fate in found.coefficients.items() if fate != "finite"}


def standardised(X):
    spread = X.std(axis=0)
    return (X - X.mean(axis=0)) / np.where(spread > 0, spread, 1)


@pytest.fixture(scope="module")
def known_models(shared_data):
    models = json.loads((shared_data / "answers.json").read_text())
    assert len(models) == 49
    return [(m, pd.read_csv(shared_data / m["file"])) for m in models]


def test_known_models(known_models):
    for model, frame in known_models:
        options = {key: model[key] for key in ("family", "weights")}
        found = verified(model["formula"], data=frame, **options)
        assert verdict(found) == (model["kind"], model["rows"]), model["file"]
        assert found.exact, model["file"]
        if "not_finite" in model:
            assert not_finite(found) == model["not_finite"], model["file"]


def test_known_binomial_models_once_standardised(known_models):
    for model, frame in known_models:
        if model["family"] == "binomial" and frame.size < 20_000:
            X = model_matrix(model["formula"], frame, context={}).rhs.to_numpy(float)
            y, weights = frame[model["formula"].split()[0]], frame.get(model["weights"])
            found = sep.diagnose(standardised(X), y, weights=weights)
            assert verdict(found) == (model["kind"], model["rows"]), model["file"]


@pytest.mark.parametrize("family", FAMILIES)
def test_integer_models_match_the_oracle(family):
    kinds = set()
    for seed in range(15):
        X, y = integer_model(seed, family, most_columns=4)
        kind, rows, fates = answer(X, y, family)
        found = verified(X, y, family=family)
        assert (*verdict(found), found.exact) == (kind, rows, True), seed
        assert [f for f in found.coefficients.values() if f != "aliased"] == fates, seed
        kinds.add(kind)
    assert kinds >= {"overlap", "quasi-complete"}


CHANGES = {
    "standardised": lambda X, rng: standardised(X),
    "standardised far from zero": lambda X, rng: standardised(X * 0.1 + 2020),
    "saved with 15 digits": lambda X, rng: np.char.mod("%.15g", standardised(X)).astype(float),
    "single precision": lambda X, rng: standardised(X).astype(np.float32),
    "rounded sum": lambda X, rng: np.c_[X * 0.1, X * 0.1 @ rng.normal(size=X.shape[1])],
    "units": lambda X, rng: X * 10.0 ** rng.integers(-200, 200, X.shape[1]),
    "whole offset": lambda X, rng: X + 10**15,
    "rounded offset": lambda X, rng: standardised(X) + 1e9,
}


@pytest.fixture(scope="module")
def tied_models():
    models = [(*integer_model(seed, FAMILIES[seed % 4]), FAMILIES[seed % 4]) for seed in range(24)]
    return [(*model, answer(*model, signs=False)[:2]) for model in models]


@pytest.mark.parametrize("change", CHANGES)
def test_units_and_rounding_change_nothing(change, tied_models):
    rng = np.random.default_rng(0)
    for seed, (X, y, family, expected) in enumerate(tied_models):
        assert verdict(verified(CHANGES[change](X, rng), y, family=family)) == expected, seed


@pytest.mark.parametrize("y", [[0, 1, 0, 0, 1], [1, 0, 1, 0, 1]])
def test_a_tie_broken_either_way_is_restored_and_flagged(y):
    """The first three points lie on a line, until the middle one moves by its last bit."""
    X = np.array([[0.1, 0.5], [0.3, 0.3], [0.5, 0.1], [0, 0], [1, 1]])
    typed = sep.diagnose(X, y)
    assert (*verdict(typed), typed.exact) == ("quasi-complete", [3, 4], True)
    X[1, 0] = 0.1 + 0.2
    assert sep.is_separable(X, y, decimal=True) == bool(y[1])
    computed = sep.diagnose(X, y)
    assert (*verdict(computed), computed.exact) == ("quasi-complete", [3, 4], False)
    assert computed.coefficients == typed.coefficients
    assert "up to rounding" in str(computed).splitlines()[0] and "rounding" not in str(typed)
    assert computed.up_to_rounding and computed.verify(X, y) and not typed.verify(X, y)


@pytest.mark.parametrize("seed", [237, 253])
def test_a_sign_that_rests_on_a_tie_survives_standardising(seed):
    family = FAMILIES[seed % 4]
    X, y = integer_model(seed, family, most_columns=4)
    plain, scaled = (sep.diagnose(Z, y, family=family) for Z in (X, standardised(X)))
    slopes = [name for name in plain.coefficients if "x" in name]
    assert all(plain.coefficients[name] == scaled.coefficients[name] for name in slopes)
    assert "signs up to rounding" in str(scaled) and "rounding" not in str(plain)
    assert sep.load(scaled.to_json()).verify(standardised(X), y)


@pytest.mark.parametrize("seed", [642, 718, 757, 802])
def test_an_offset_does_not_swamp_thresholds_or_intercepts(seed):
    family = FAMILIES[seed % 4]
    X, y = integer_model(seed, family)
    found = sep.diagnose(standardised(X) + 1e10, y, family=family)
    assert verdict(found) == answer(X, y, family, signs=False)[:2]


@pytest.mark.parametrize("offset", [1e11, 1e13])
def test_an_offset_that_blurs_real_differences_gets_the_proved_answer(offset):
    X, y = integer_model(1017, "multinomial")
    stored = standardised(X) + offset
    found = sep.diagnose(stored, y, family="multinomial")
    assert found.exact and verdict(found) == answer(X, y, "multinomial", signs=False)[:2]


def test_a_rounded_sum_is_aliased_and_does_not_separate():
    a, b = np.random.default_rng(1).normal(size=(2, 60))
    y = (a + b) - a - b > 0  # only the rounding predicts this
    found = sep.diagnose(np.c_[a, b, a + b], y)
    assert (found.kind, found.exact, not_finite(found)) == ("overlap", False, {"x2": "aliased"})


@pytest.mark.parametrize(
    "x",
    [
        [0, 1, 1.0000000000001, 2],
        [1e-30, 2e-30, 3e-30, 1],
        [*np.pi * 10.0 ** np.arange(-40, -35), *np.pi * np.arange(1, 30)],
        [np.pi, np.e + 1, np.e + 2, np.pi * 1e18],
        [-np.pi, np.e + 1, np.e + 2, np.e * 1e16, np.pi * 1e16],
        [5e-324, 1e-323, 1.5e-323, 1e308],
    ],
)
def test_small_real_differences_are_not_taken_for_rounding(x):
    y = np.arange(len(x)) >= 2
    for X in (np.c_[x], np.c_[x, np.full(len(x), 1 / 3)]):
        found = sep.diagnose(X, y)
        assert (found.kind, found.exact) == ("complete", True)


@pytest.mark.parametrize("level", [0, 3])
@pytest.mark.parametrize("change", [np.asarray, standardised])
def test_a_rare_level_among_many_rows(level, change):
    rng = np.random.default_rng(2)
    group = rng.choice([g for g in range(5) if g != level], 8000)
    y = rng.random(8000) < 0.4
    rare = np.flatnonzero(y)[[5, 900, 2000]]
    group[rare] = level
    X = np.c_[rng.normal(size=(8000, 4)), np.eye(5)[group][:, 1:]]
    found = sep.diagnose(change(X), y)
    assert (*verdict(found), found.exact) == ("quasi-complete", rare.tolist(), True)
    y[rare[0]] = False
    assert sep.diagnose(change(X), y).kind == "overlap"


def test_more_columns_than_rows():
    X = np.random.default_rng(3).normal(size=(6, 300))
    X[:, 1] = 2 * X[:, 0]
    found = sep.diagnose(np.r_[X, X[:1]], [0, 1, 0, 1, 1, 0, 1])
    assert verdict(found) == ("quasi-complete", [1, 2, 3, 4, 5])
    kept = [name for name, fate in found.coefficients.items() if fate != "aliased"]
    assert kept == ["Intercept", "x0", "x2", "x3", "x4", "x5"]


def test_poisson_with_two_sparse_factors_matches_the_graph_rule():
    """A zero is separated exactly when it is on no cycle, with positive rows going both ways."""
    rng = np.random.default_rng(4)
    a, b = rng.integers(0, 150, 700), rng.integers(0, 100, 700)
    y = rng.random(700) < 0.3
    edges = np.r_[a, 150 + b[y]], np.r_[150 + b, a[y]]
    graph = sparse.csr_array((np.ones(len(edges[0])), edges), shape=(250, 250))
    component = connected_components(graph, connection="strong")[1]
    expected = np.flatnonzero(component[a] != component[150 + b]).tolist()
    frame = {"y": y * 2, "a": a, "b": b, "u": rng.normal(size=150).round(7)[a]}
    found = sep.diagnose("y ~ C(a) + C(b) + u", data=frame, family="poisson")
    assert 0 < len(expected) < (~y).sum()
    assert (found.rows.tolist(), found.exact, found.coefficients["u"]) == (
        expected,
        True,
        "aliased",
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_sparse_models_match_the_oracle(family):
    rng = np.random.default_rng(5)
    X = np.c_[np.eye(105)[rng.integers(0, 105, 330)], rng.integers(-3, 4, (330, 2))]
    y = rng.integers(0, 2 if family in ("binomial", "poisson") else 3, 330)
    found = verified(sparse.csr_array(X), y, family=family)
    assert verdict(found) == answer(X, y, family, signs=False)[:2]


@pytest.mark.parametrize(
    ("rows", "balanced"),
    [
        ([[1, 1], [-1, -1]], True),
        ([[1, 1], [-1, -0.999999999999]], False),
        ([[1, 0], [-1, 0], [0, 1e-9]], False),
        ([[1, 0], [0, 1], [1, 1]], False),
    ],
)
def test_only_true_weights_are_certified(rows, balanced):
    reduced = Reduced(Rows(np.array(rows, float), Meaning.whole(2)), [{0: 1}, {1: 1}], Budget())
    every, weights = np.arange(len(rows)), np.ones(len(rows))
    basis = certified_null_space(reduced, every, weights, Budget())
    assert basis in ([[{0: 1, 1: -1}], [{0: -1, 1: 1}]] if balanced else [None])


@pytest.mark.parametrize("last", [-1, 0, 1e-7, 1])
def test_only_true_weights_are_certified_when_whitened(last):
    rows = np.array([[1, 1 + 1e-6], [-1, -1], [1, 1 + last * 1e-6]])
    reduced = Reduced(Rows(rows, Meaning.whole(2)), [{0: 1}, {1: 1}], Budget())
    weights = np.array([1.0, 2, 1])
    assert balances_at_full_rank(reduced, np.arange(3), weights, Budget()) == (last < 0)


BOTH = {"Intercept": "-inf", "x0": "+inf"}
FAULTS = {
    "a tie": ([-2, 0, 0, 3], [0, 1, 0, 1], "quasi-complete", {"x0": "+inf"}),
    "y is x": ([0, 1, 0, 1, 1], [0, 1, 0, 1, 1], "complete", BOTH),
    "large units": ([2e5, 3e5, 7e5, 9e5], [0, 0, 1, 1], "complete", BOTH),
    "tiny units": ([2e-12, 3e-12, 7e-12, 9e-12], [1, 0, 1, 0], "overlap", {}),
    "xor": ([[1, 1], [2, 2], [1, 2], [2, 1]], [1, 1, 0, 0], "overlap", {}),
    "a near miss": ([1, 2, 3, 4.001, 4, 5, 6, 7], [0] * 4 + [1] * 4, "overlap", {}),
    "and": (
        [[0, 0], [0, 1], [1, 0], [1, 1]],
        [0, 0, 0, 1],
        "complete",
        BOTH | {"x1": "+inf"},
    ),
    "three points": ([[1, 1], [3, 1], [1, 3]], [0, 1, 1], "complete", BOTH | {"x1": "+inf"}),
    "only jointly": (
        [[0, 2], [3, 5], [2, 0], [5, 3]],
        [0, 0, 1, 1],
        "complete",
        {"Intercept": "either", "x0": "+inf", "x1": "-inf"},
    ),
    "a second constant": (
        [[1, 7], [2, 7], [3, 7]],
        [0, 1, 1],
        "complete",
        BOTH | {"x1": "aliased"},
    ),
    "no successes": ([1, 2, 3], [0, 0, 0], "complete", {"Intercept": "either", "x0": "either"}),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_small_faults(fault):
    X, y, kind, fates = FAULTS[fault]
    found = sep.diagnose(X, y)
    assert (found.kind, not_finite(found), found.exact) == (kind, fates, True)


def test_an_interaction_cell():
    frame = {"a": [0, 0, 1, 1] * 2, "b": [0, 1] * 4, "y": [0, 0, 0, 1, 1, 1, 1, 1]}
    assert sep.diagnose("y ~ a + b", data=frame).kind == "overlap"
    assert not_finite(sep.diagnose("y ~ a * b", data=frame)) == {"a:b": "+inf"}


def test_a_zero_weight_hides_the_only_counterexample():
    X, y = [0, 0, 1, 1], [1, 0, 0, 1]
    assert sep.diagnose(X, y, weights=[3, 1e-9, 2, 2]).kind == "overlap"
    assert verdict(sep.diagnose(X, y, weights=[0, 3, 2, 2])) == ("quasi-complete", [1])


def test_poisson_faults():
    assert sep.diagnose(np.eye(3), [2, 7, 1], family="poisson").kind == "overlap"
    X = [[1, 1], [4, 4], [-2, -2], [3, 3], [2, 5], [-1, 0]]
    found = sep.diagnose(X, [3, 1, 2, 0, 0, 0], family="poisson")
    assert (found.rows.tolist(), not_finite(found)) == ([4, 5], {"x0": "+inf", "x1": "-inf"})


def test_wide_rows_of_low_rank_in_single_precision():
    rng = np.random.default_rng(6)
    left, right = (
        rng.standard_normal((30, 3), np.float32),
        rng.standard_normal((3, 200), np.float32),
    )
    X = np.c_[left @ right, np.arange(30, dtype=np.float32) / 10]
    found = sep.diagnose(X, left[:, 0] > 0)
    kept = [name for name in found.coefficients if name not in found.dependencies]
    assert (found.kind, kept) == ("complete", ["Intercept", "x0", "x1", "x2", "x200"])


def test_want_of_memory_is_not_called_a_time_limit(monkeypatch):
    stopped = Decision(Proposal(0, "too large"), stop=sep.Stop.MEMORY_LIMIT)
    monkeypatch.setattr(exact, "decide", lambda *_: stopped)
    with pytest.raises(sep.InputError, match="more memory"):
        sep.diagnose([1, 2, 3, 4], [0, 0, 1, 1])


def test_smooth_columns_overlap_without_a_search_for_witnesses(monkeypatch):
    rng = np.random.default_rng(0)
    X = np.cumsum(np.cumsum(np.cumsum(np.cumsum(rng.normal(size=(600, 60)), 1), 1), 1), 1)
    monkeypatch.setattr(exact, "decide", None)
    found = verified(X, rng.random(600) < 0.5)
    assert (found.kind, found.exact) == ("overlap", True)


@pytest.mark.parametrize("terms", ["bs(x, df=8)", "ns(x, df=6) + scale(z) + I(x / 3) + x"])
def test_splines_are_separated_up_to_rounding(terms):
    rng = np.random.default_rng(1)
    x, z = rng.uniform(0, 10, 200), rng.integers(0, 6, 200)
    frame = {"x": x, "z": z, "y": rng.poisson(2, 200) * (x > 5)}
    found = verified(f"y ~ {terms}", frame, family="poisson")
    assert found.up_to_rounding and found.mask[x < 1].all() and not found.mask[x > 5].any()
