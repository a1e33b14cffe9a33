"""The simplex method and shadows, against published counts, scipy and Qhull."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.optimize import linprog
from scipy.spatial import ConvexHull, HalfspaceIntersection

import separability as sep
from separability import experiments as lab

RULES = ["dantzig", "bland", "steepest-edge", "random-edge", "shadow-vertex"]
every_rule = pytest.mark.parametrize("rule", RULES)


@pytest.mark.parametrize("form", [{}, {"base": 3, "unit_cube": True}], ids=str)
def test_the_published_counts_on_klee_and_mintys_cube(form):
    fibonacci = [0, 1]
    for d in range(1, 16):
        fibonacci.append(sum(fibonacci[-2:]))
        cube = lab.klee_minty(d, **form)
        runs = [lab.simplex(cube, rule) for rule in RULES[:3]]
        assert [run.pivots for run in runs] == [2**d - 1, 2 * fibonacci[d + 1] - 1, 1]
        assert all(run.arrived and not run.questions and run.verify(cube) for run in runs)


def test_the_shadow_rule_visits_all_of_goldfarbs_cube():
    run = lab.simplex(lab.goldfarb(9), "shadow-vertex")
    assert len(np.unique(run.path, axis=0)) == run.pivots + 1 == 2**9


@every_rule
def test_agrees_with_linprog_and_never_goes_uphill(rule):
    seen = set()
    for seed in range(30):
        rng = np.random.default_rng(seed)
        program = lab.Program(rng.normal(size=4), rng.normal(size=(9, 4)), rng.normal(0.5, size=9))
        run = lab.simplex(program, rule, seed=seed)
        peer = linprog(**program.arguments, options={"presolve": False})
        assert (run.status, run.arrived, run.verify(program)) == (peer.status, True, True)
        assert run.fun == pytest.approx(peer.fun)
        assert (np.diff(run.path @ program.c) < 0).all()
        assert (run.path @ program.A.T <= program.b + 1e-9).all()
        seen.add(run.outcome)
    assert seen == {"optimal", "infeasible", "unbounded"}


@every_rule
def test_a_program_on_which_the_textbook_method_cycles(rule):
    A = [[0.5, -5.5, -2.5, 9], [0.5, -1.5, -0.5, 1], [1, 0, 0, 0]]
    program = lab.Program([-10, 57, 9, 24], [*-np.eye(4), *A], [0] * 6 + [1], start=range(4))
    run = lab.simplex(program, rule, max_iterations=200)
    assert (run.fun, run.arrived) == (-1, True)


def test_a_start_that_is_not_feasible_gets_a_first_phase():
    program = lab.Program([1, 1], [[-1, 0], [0, -1], [-1, -2]], [0, 0, -4], start=[0, 1])
    run = lab.simplex(program)
    assert (run.first_phase, run.fun) == (1, 2)


def test_a_capped_run_keeps_its_point():
    run = lab.simplex(lab.klee_minty(6), max_iterations=10)
    assert (run.pivots, run.stop, run.arrived) == (10, sep.Stop.ITERATION_LIMIT, False)
    assert run.x.tolist() == run.path[-1].tolist()
    assert lab.simplex(lab.klee_minty(3), max_iterations=7).success


def test_the_known_shadows():
    assert [lab.shadow_size(lab.goldfarb(d)) for d in range(2, 13)] == [2**d for d in range(2, 13)]
    folded = [lab.shadow_size(lab.folded_polygon(k)) for k in range(1, 13)]
    assert folded == [2 ** (k + 1) for k in range(1, 13)]


def test_a_shadow_too_fine_for_floating_point_is_exact_or_refused(monkeypatch):
    assert lab.shadow_size(lab.goldfarb(15)) == 2**15
    # A square with one corner cut off by 2^-45 of its side.
    A, b = [[1, 0], [0, 1], [-1, 0], [0, -1], [1, 1]], [2**45, 2**45, 0, 0, 2**46 - 1]
    assert lab.shadow_size(lab.Program([1, 0], A, b), np.eye(2)) == 5
    monkeypatch.setattr("separability.experiments._exact_shadow._MOST_WORK", 10**4)
    with pytest.raises(sep.UndecidedError, match="too large to count exactly"):
        lab.shadow_size(lab.goldfarb(9))


@pytest.mark.parametrize("m", [5, 7, 12])
def test_the_exact_count_agrees_with_floating_point_on_generic_programs(m):
    for seed in range(12):
        drawn = lab.random_program(m, 4, seed=seed)
        whole = lab.Program(drawn.c, np.round(drawn.A * 2**40), drawn.b, plane=drawn.plane)
        assert lab.shadow_size(whole) == lab.shadow_size(drawn)


@pytest.mark.parametrize("m", [5, 7, 10, 40])
def test_shadows_agree_with_qhull_whether_bounded_or_not(m):
    for seed in range(8):
        program = lab.random_program(m, 4, seed=seed)
        far = np.vstack([np.eye(4), -np.eye(4)]) / 1e7
        sides = np.vstack([program.A, far])
        corners = HalfspaceIntersection(np.c_[sides, -np.ones(len(sides))], np.zeros(4))
        points = corners.intersections @ program.plane.T
        near = np.abs(corners.intersections[ConvexHull(points).vertices]).max(axis=1) < 1e6
        assert lab.shadow_size(program) == near.sum()


@pytest.mark.parametrize(
    ("A", "b", "size"),
    [
        ([[1, 0], [-1, 0]], [1, -2], 0),
        ([[1, 0], [-1, 0]], [1, 1], 0),
        ([[1, 0], [0, 1]], [0, 0], 1),
        ([[1, 0], [-1, 0], [0, 1]], [1, 1, 0], 2),
        ([[1, 0], [-1, 0], [0, 1]], [0, 0, 0], 1),
        ([[1, 0], [-1, 0], [0, 1], [0, -1]], [0, 0, 1, 1], 2),
        ([[1, 0], [-1, 0], [0, 1], [0, -1]], [0, 0, 0, 0], 1),
    ],
    ids=["empty", "strip", "quadrant", "half strip", "ray", "segment", "point"],
)
def test_degenerate_shadows(A, b, size):
    assert lab.shadow_size(lab.Program([1, 0], A, b), np.eye(2)) == size


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: lab.simplex(lab.goldfarb(2), "fastest"), "unknown pivot rule"),
        (lambda: lab.simplex(np.eye(2)), "takes a Program"),
        (lambda: lab.shadow_size(lab.klee_minty(3)), "no plane"),
        (lambda: lab.Program([1, 1], np.eye(2), [1]), "A has 2 rows, but b has 1"),
        (lambda: lab.Program([1, 1], np.eye(2), [1, 1], start=[0, 0]), "different rows"),
        (lambda: lab.Program([1, 1], np.eye(2), [1, 1], plane=np.ones((2, 2))), "independent"),
        (lambda: lab.klee_minty(400), "too large"),
        (lambda: sep.solve_lp(lab.goldfarb(2), np.eye(2), [1, 1]), "its own constraints"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(sep.InputError, match=words):
        call()


def test_the_polygon_has_every_corner():
    program = lab.random_program(12, 2)
    run, found = lab.simplex(program), sep.solve_lp(program, method="perceptron", tol=0.01)
    ax = sep.plot.polygon(program, run, found, ax=Figure().add_subplot())
    assert len(np.unique(ax.patches[0].get_xy(), axis=0)) == lab.shadow_size(program) == 12
    assert ax.lines[0].get_xydata().tolist() == run.path.tolist()
    assert program.c @ ax.lines[-1].get_xy1() == pytest.approx(found.fun)
