"""`solve_lp` against linprog, and against optima that are known exactly."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import Bounds, linprog

import separability as sep
from tests.support import programs

FREE = (None, None)
TEXTBOOK = {"c": [-3, -5], "A_ub": [[1, 0], [0, 2], [3, 2]], "b_ub": [4, 12, 18]}
deciders = pytest.mark.parametrize("method", ["auto", "rescaled"])


def assert_agrees(program, method):
    ours, peer = sep.solve_lp(**program, method=method), linprog(**program)
    assert (ours.status, ours.success) == (peer.status, peer.success)
    assert ours.verify(**program) or not ours.exact
    if ours.status == 0:
        room = 1e-7 * max(1, abs(peer.fun))
        assert ours.fun == pytest.approx(peer.fun, abs=room)
        assert ours.fun == pytest.approx(np.dot(program["c"], ours.x), abs=room)
        assert ours.lower - room <= peer.fun <= ours.upper + room
        assert ours.slack.shape == peer.slack.shape
        assert ours.con == pytest.approx(peer.con, abs=1e-6)
        assert (ours.slack >= -1e-6).all()
    if ours.status == 3:
        assert np.dot(program["c"], ours.ray) < 0
        assert (np.dot(program.get("A_ub", 0), ours.ray) <= 1e-9).all()
    return ours


@deciders
@pytest.mark.parametrize("kind", programs.KINDS)
def test_agrees_with_linprog(kind, method):
    for seed in range(16):  # 208 programs in all
        result = assert_agrees(programs.seeded(kind, seed), method)
        if seed % 2 == 0:  # whole numbers leave nothing to a tolerance
            assert result.exact


@pytest.mark.parametrize("kind", programs.KINDS)
def test_the_simplex_method_proves_programs_of_whole_numbers(kind):
    for seed in range(0, 12, 2):
        assert assert_agrees(programs.seeded(kind, seed), "simplex").exact


@deciders
@pytest.mark.parametrize(("base", "top"), [(2, 5), (10, 100)])
def test_klee_minty_cubes(method, base, top):
    for d in range(1, 9):
        result = assert_agrees(programs.klee_minty(d, base, top), method)
        assert result.lower <= -(top**d) <= result.upper


@pytest.mark.parametrize("method", sep.methods.names())
def test_every_method_reaches_the_optimum_and_claims_only_what_it_proved(method):
    capped = {
        "perceptron": sep.methods.Perceptron(max_updates=20_000),
        "pocket": sep.methods.Pocket(max_updates=20_000),
    }
    result = sep.solve_lp(**TEXTBOOK, method=capped.get(method, method))
    assert result.x == pytest.approx([2, 6], abs=1e-6)
    assert result.lower <= -36 <= result.upper
    if method in ("perceptron", "pocket", "ellipsoid"):
        assert (result.status, result.lower) == (4 if method == "ellipsoid" else 1, -math.inf)
        assert "Optimality is unproved" in str(result)
    else:
        assert (result.status, result.lower, result.upper) == (0, -36, -36)


def test_a_method_without_witnesses_never_says_infeasible():
    result = sep.solve_lp([1, 1], [[1, 1]], [-1], method=sep.methods.Perceptron(max_updates=1000))
    assert (result.status, result.x, result.conflict) == (1, None, None)


def test_the_bracket_is_rounded_outwards():
    result = sep.solve_lp([-1], [[3]], [1])
    assert Fraction(result.lower) < Fraction(-1, 3) < Fraction(result.upper)
    assert result.upper == math.nextafter(result.lower, 0)


def test_a_conflict_names_its_constraints():
    result = sep.solve_lp([1, 1, 1], [[0, 0, 1], [1, 1, 0]], [5, -1])
    assert set(result.conflict) == {"A_ub[1]", "x[0] >= 0", "x[1] >= 0"}
    assert (result.status, result.lower, result.x) == (2, math.inf, None)


def test_what_holds_only_up_to_tol_says_so():
    # As doubles, 0.1 + 0.2 is above 0.3.
    result = sep.solve_lp([1, 1], [[1, 1]], [0.3], bounds=[(0.1, None), (0.2, None)])
    assert (result.status, result.exact, result.upper) == (0, False, math.inf)
    assert result.fun == pytest.approx(0.3, abs=1e-8)
    assert "up to tol" in result.message
    given = [1, 1], [[1, 1]], [0.3], None, None, [(0.1, None), (0.2, None)]
    assert result.verify(*given)
    assert not replace(result, exact=True).verify(*given)

    # And 3 × 0.1 is above 0.3, which tilts this objective along the constraint.
    result = sep.solve_lp([-0.1, -0.3], [[1, 3]], [1], bounds=FREE)
    assert (result.status, result.exact, result.lower) == (0, False, -math.inf)
    assert result.fun == pytest.approx(-0.1)

    just_infeasible = {"c": [1], "A_ub": [[1]], "b_ub": [-1e-7]}
    assert sep.solve_lp(**just_infeasible, bounds=(0, 1)).status == 2
    assert sep.solve_lp(**just_infeasible, bounds=(0, 1), tol=1e-6).status == 0


@deciders
def test_parallel_equalities_that_rounding_lets_meet_are_infeasible(method):
    result = assert_agrees(programs.seeded(programs.inconsistent_equalities, 83), method)
    assert (result.status, result.exact, result.lower) == (2, False, -math.inf)


@pytest.mark.parametrize("size", [1e-300, 1e-12, 1e12, 1e300])
def test_the_units_do_not_matter(size):
    A, b, c = (np.array(TEXTBOOK[key]) for key in ("A_ub", "b_ub", "c"))
    for program in ((c * size, A, b), (c, A, b * size), (c, A / size, b)):
        for method in "auto", "simplex", "perceptron":
            assert sep.solve_lp(*program, method=method, tol=1e-8).fun / size == pytest.approx(-36)


@pytest.mark.parametrize("slope", [1e-10, 1e-14, 1e-30])
def test_a_distant_optimum_is_not_called_unbounded(slope):
    assert sep.solve_lp([-1, 0], [[slope, 1]], [1]).fun == pytest.approx(-1 / slope)


@pytest.mark.parametrize(
    "program",
    [
        {"c": [1, 2]},
        {"c": [1, -2]},
        {"c": [0, 0], "bounds": FREE},
        {"c": [1, 0], "bounds": FREE},
        {"c": 3, "bounds": [[1], [2]]},
        {"c": [1, 2], "bounds": None},
        {"c": [1, 2], "bounds": []},
        {"c": [1, 2], "bounds": [(1, 1), (2, 2)]},
        {"c": [1, 2], "bounds": [(3, 1), (0, None)]},
        {"c": [1, 2], "bounds": (math.inf, None)},
        {"c": [1, -2], "bounds": np.array([[-1, math.inf], [math.nan, 4]])},
        {"c": [[1], [2]], "A_ub": [[-1, -1]], "b_ub": -2},
        {"c": [1, 2], "A_ub": np.empty((0, 2)), "b_ub": []},
        {"c": [1, 2], "A_ub": [[0, 0]], "b_ub": [-1]},
        {"c": [1, 2], "A_eq": [[0, 0]], "b_eq": [0]},
        {"c": [1, 2], "A_eq": sparse.coo_matrix([[1, 1]]), "b_eq": [3]},
    ],
)
def test_takes_what_linprog_takes(program):
    peer = linprog(**program)
    for method in "auto", "simplex":
        ours = sep.solve_lp(**program, method=method)
        assert (ours.status, ours.fun, ours.verify(**program)) == (peer.status, peer.fun, True)
    near = sep.solve_lp(**program, method="perceptron", tol=1e-5)
    assert near.fun == (None if peer.fun is None else pytest.approx(peer.fun, abs=1e-3))


def test_takes_a_bounds_object():
    assert sep.solve_lp([1, -1], bounds=Bounds([1, 2], 5)).x.tolist() == [1, 5]


def test_out_of_time_is_status_one():
    result = sep.solve_lp(**TEXTBOOK, time_limit=0)
    assert (result.status, result.lower, result.upper) == (1, -math.inf, math.inf)


@pytest.mark.parametrize(
    ("change", "place"),
    [
        ({"c": []}, "c is empty"),
        ({"c": [1, math.nan]}, "c, row 1"),
        ({"c": [[1, 2], [3, 4]]}, "c must be a vector"),
        ({"c": [1, 2**53 + 1]}, "c, row 1.*cannot hold"),
        ({"A_ub": [[1, 2, 3]]}, "A_ub must be a table"),
        ({"A_ub": [[1, "a"]] * 3}, "A_ub, row 0, column 1"),
        ({"A_ub": [[1, 2], [3]]}, "A_ub, row 1"),
        ({"b_ub": None}, "b_ub has 0"),
        ({"b_ub": [1, 2, math.inf]}, "b_ub, row 2"),
        ({"b_eq": [1]}, "A_eq has 0 rows"),
        ({"bounds": [(0, 1)] * 3}, "bounds must be one"),
        ({"bounds": [(0, 1), (0,)]}, "bounds must be"),
        ({"bounds": (0, 2**53 + 1)}, "bounds: 9007199254740993"),
        ({"method": "highs"}, "unknown method"),
        ({"tol": 0}, "tol"),
        ({"tol": 1}, "tol"),
    ],
)
def test_bad_input_is_named(change, place):
    with pytest.raises(sep.InputError, match=place):
        sep.solve_lp(**{**TEXTBOOK, **change})


@pytest.mark.parametrize("method", ["auto", "simplex"])
@pytest.mark.parametrize("kind", [programs.plain, programs.mixed_bounds, programs.equalities])
def test_the_duals_are_linprogs_marginals(kind, method):
    compared = 0
    for seed in range(1, 16, 2):
        program = programs.seeded(kind, seed)
        ours, peer = sep.solve_lp(**program, method=method), linprog(**program)
        if ours.success:
            assert ours.duals.ub == pytest.approx(peer.ineqlin.marginals, abs=1e-7)
            assert ours.duals.eq == pytest.approx(peer.eqlin.marginals, abs=1e-7)
            both = peer.lower.marginals + peer.upper.marginals
            assert ours.duals.lower + ours.duals.upper == pytest.approx(both, abs=1e-7)
            compared += 1
    assert compared


def test_the_farkas_weights_add_up_to_a_contradiction():
    A, b, E, f = np.array([[1, 2]]), [3], np.array([[1, -1]]), [2]
    weights = sep.solve_lp([1, 1], A, b, E, f, bounds=(1, None)).farkas
    assert weights.ub @ A + weights.eq @ E - weights.lower == pytest.approx([0, 0])
    assert weights.ub @ b + weights.eq @ f - weights.lower.sum() == pytest.approx(-1)


def test_a_maximum_with_a_constant():
    program = {**TEXTBOOK, "c": [3, 5], "maximize": True, "constant": 0.5}
    result = sep.solve_lp(**program)
    assert result.fun == result.lower == result.upper == 36.5
    assert result.verify(**program)
    assert not result.verify(**program | {"constant": 0})
    assert sep.solve_lp([1], maximize=True).lower == math.inf
    lows, highs = np.array(result.history)[:, 2:4].T
    assert lows[0] < 36.5 == lows[-1] == highs[-1]
    assert (np.diff(lows) >= 0).all()


def test_a_feasible_point_does_not_verify_as_an_optimum():
    result = sep.solve_lp(**TEXTBOOK, method="perceptron", tol=1e-3)
    assert result.verify(**TEXTBOOK)
    assert not replace(result, status=0).verify(**TEXTBOOK)


@pytest.mark.parametrize("kind", programs.KINDS)
def test_the_perceptron_comes_near_every_kind_of_answer(kind):
    for seed in range(2):
        program = programs.seeded(kind, seed)
        ours, peer = sep.solve_lp(**program, method="perceptron", tol=1e-7), linprog(**program)
        assert (ours.status == 3) == (peer.status == 3)
        assert ours.fun == (peer.fun and pytest.approx(peer.fun, rel=1e-4, abs=1e-4))


def test_the_perceptron_does_not_drift_along_a_level_ray():
    result = sep.solve_lp([1, -1], [[-1, 1]], [3], method="perceptron")
    assert result.fun == pytest.approx(-3)
    assert result.x.max() < 1e6


@pytest.mark.parametrize("method", [lambda A: None, sep.methods.Perceptron(max_updates=0)])
def test_a_method_that_finds_nothing_moves_no_point(method):
    result = sep.solve_lp(**TEXTBOOK, bounds=(-1, None), method=method)
    assert result.x.tolist() == [0, 0]


@pytest.mark.parametrize("name", ["afiro", "sc50a", "kb2"])
def test_the_perceptron_on_netlib(shared_data, name):
    program = sep.read_mps(shared_data / "netlib" / f"{name}.mps")
    result = sep.solve_lp(**program, method="perceptron", tol=1e-6)
    assert result.fun == pytest.approx(linprog(**program).fun, rel=1e-5)
    assert result.questions < 100
    assert result.verify(**program)


def test_equalities_are_eliminated_in_steps_that_look_at_the_clock(monkeypatch):
    program = programs.seeded(programs.equalities, 1) | {"bounds": (0, 50)}
    whole = sep.solve_lp(**program)
    monkeypatch.setattr("separability._programs.regions._LONGEST_STEP", 0)
    assert sep.solve_lp(**program).certificate.point.exact == whole.certificate.point.exact
    monkeypatch.setattr("separability._programs.regions.SOLVE_SECONDS", 1e6)
    assert sep.solve_lp(**program, time_limit=60).stop is sep.Stop.TIME_LIMIT


@pytest.mark.parametrize("name", ["adlittle", "blend", "klein1"])
@pytest.mark.parametrize("rule", ["dantzig", "bland", "random-edge"])
def test_the_simplex_methods_own_basis_proves_degenerate_programs(shared_data, name, rule):
    program = sep.read_mps(shared_data / "netlib" / f"{name}.mps")
    result = sep.solve_lp(**program, method=sep.methods.Simplex(rule))
    assert (result.status, result.questions) == (linprog(**program).status, 0)
