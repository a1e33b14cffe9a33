"""The proved optimum of `fewest_errors`, against brute force."""

import json
from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest

import separability as sep
from separability import checker
from separability._budget import Budget
from separability._data.question import pose
from separability._proof.cones import tree_holds
from separability._proof.packing import cases_hold
from separability._questions.fewest_errors.cone_search import ConeSearch
from separability._questions.fewest_errors.hitting_sets import cases_for
from tests.proof.cases import seeded
from tests.support.oracles import signed_rows, strictly_feasible

EPS = 2.0**-52


def by_brute_force(X, y, intercept):
    rows = signed_rows(X, y, intercept)
    sizes = range(len(rows), -1, -1)
    return len(rows) - next(k for k in sizes if any(map(strictly_feasible, combinations(rows, k))))


def tied(rng, width):
    """A few rows on a small grid, so that many repeat, oppose each other or share a plane."""
    X = rng.integers(-1, 2, (rng.integers(5, 10), width))
    if rng.integers(3) == 0:
        X = np.column_stack([X, X @ rng.integers(-1, 2, width), np.ones(len(X), int)])
    return X, rng.permutation(len(X)) % 2


def assert_proved(found, X, y):
    assert found.stop is sep.Stop.PROVED and found.lower == found.proved_lower == found.upper
    assert sep.load(found.to_json()).verify(X, y)
    assert checker.holds(found.to_json(), np.asarray(X).tolist(), np.asarray(y).tolist())


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("width", [1, 2, 3])
def test_problems_full_of_ties_equal_brute_force(width, intercept):
    for rng in seeded(12):
        X, y = tied(rng, width)
        fewest = by_brute_force(X, y, intercept)
        found = sep.fewest_errors(X, y, intercept=intercept)
        assert found.upper == fewest
        assert_proved(found, X, y)
        # The cones alone, with no help from witnesses, prove that much and no more.
        system = pose(X, y, intercept=intercept)[0]
        search = ConeSearch(system, None, len(y), seed=0)
        search.run(Budget())
        bound, tree = search.certificate()
        assert bound == search.fewest == fewest
        assert [tree_holds(system, tree, None, k) for k in (bound, bound + 1)] == [True, False]
        alone = replace(found, witnesses=(), shares=(), cases=None, cones=np.array(tree))
        assert_proved(alone, X, y)


def test_cones_agree_with_witnesses_in_more_columns():
    for rng in seeded(3):
        X, y = rng.integers(-1, 2, (22, 5)), rng.permutation(22) % 2
        search = ConeSearch(pose(X, y)[0], None, len(y), seed=0)
        search.run(Budget())
        found = sep.fewest_errors(np.column_stack([X, np.zeros((22, 40), int)]), y)
        assert found.cones is None and found.upper == found.lower == search.certificate()[0]


def test_the_fewest_errors_count_a_row_that_rounding_could_move_across():
    """Three runs of points that are on one line, and alternate, but for their last bits."""
    x = np.tile([1.0, 2.0, 4.0], 2) * np.repeat([1, -1], 3)
    X, y = np.column_stack([x, x / 3 + 2 * EPS * (abs(x) == 2)]), np.tile([0, 1, 0], 2)
    exact, found = sep.fewest_errors(X, y, robust=False), sep.fewest_errors(X, y)
    assert (exact.upper, found.upper) == (0, 2)
    assert found.up_to_rounding and "up to rounding" in str(found).splitlines()[0]
    assert_proved(found, X, y)
    system = pose(X, y, robust=True)[0]
    search = ConeSearch(system, system.points.deltas, len(y), seed=0)
    search.run(Budget())
    tree = {"cones": np.array(search.certificate()[1]), "deltas": system.points.deltas}
    alone = replace(found, witnesses=(), shares=(), cases=None, **tree)
    assert_proved(alone, X, y)
    assert not replace(alone, deltas=2 * system.points.deltas).verify(X, y)


def test_half_precision_that_separates_only_as_stored_is_too_coarse():
    X, y = np.float16([[0.1, 0.3], [0.2, 0.2], [0.3, 0.1]]), [0, 1, 0]
    found = sep.fewest_errors(X, y, time_limit=None)
    assert (found.lower, found.separable, found.stop) == (0, None, sep.Stop.TOO_COARSE)


@pytest.mark.parametrize("size", [5, 7])
def test_cases_prove_more_than_shares(size):
    """To meet every pair of k rows takes k − 1 of them, and shares show only k / 2."""
    pairs = list(combinations(range(size), 2))
    tree, leaves = cases_for(pairs, size - 1, Budget())
    assert cases_hold(pairs, tree, leaves, size - 1) and len(tree) > 1
    assert not cases_hold(pairs, tree, leaves, size)
    assert not cases_hold(pairs, tree[:-1], leaves, size - 1)
    assert cases_for(pairs, size, Budget()) is None
    assert cases_for(list(pairwise(range(size))), size // 2 + 1, Budget()) is None


def test_a_bound_by_cases_is_stored_and_checked():
    rng = np.random.default_rng(5)
    found, data = None, ()
    while found is None or found.cases is None:
        data = (
            np.column_stack([rng.integers(-9, 10, (24, 3)), np.zeros((24, 40), int)]),
            rng.permutation(24) % 2,
        )
        found = sep.fewest_errors(*data)
    assert_proved(found, *data)
    forged = json.dumps(found.to_dict() | {"cases": [-1], "leaves": found.to_dict()["leaves"][:1]})
    assert not sep.load(forged).verify(*data)
    assert not checker.holds(forged, data[0].tolist(), data[1].tolist())


def test_real_tables_get_their_known_optimum(shared_data):
    for name, known in json.loads((shared_data / "errors" / "answers.json").read_text()).items():
        table = pd.read_csv(shared_data / "errors" / f"{name}.csv")
        X, y = table.iloc[:, :-1], table.iloc[:, -1]
        found = sep.fewest_errors(X, y, time_limit=None)
        assert found.proved_lower == found.upper == known["fewest"] and found.verify(X, y)
