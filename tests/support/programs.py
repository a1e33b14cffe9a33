"""Seeded linear programs of every kind, as keyword arguments for linprog."""

import numpy as np

FREE = (None, None)


def _base(rng, integers):
    n = int(rng.integers(2, 8))
    m = int(rng.integers(n, 3 * n))

    def draw(*shape):
        return rng.integers(-5, 6, shape).astype(float) if integers else rng.normal(size=shape)

    A, x = draw(m, n), np.abs(draw(n)) + 1
    return {"c": draw(n), "A_ub": A, "b_ub": A @ x + np.abs(draw(m)) + 1}, x, draw


def _with_rows(program, rows, limits):
    A, b = np.vstack([program["A_ub"], rows]), np.append(program["b_ub"], limits)
    return {**program, "A_ub": A, "b_ub": b}


def plain(program, x, draw):
    return program


def mixed_bounds(program, x, draw):
    kinds = [lambda v: FREE, lambda v: (v - 2, None), lambda v: (None, v + 1), lambda v: (v, v)]
    kinds.append(lambda v: (-3, v + 2))
    picks = np.abs(10 * draw(len(x)) + np.arange(len(x))).astype(int) % len(kinds)
    return {**program, "bounds": [kinds[k](v) for k, v in zip(picks, x, strict=True)]}


def equalities(program, x, draw):
    E = draw(len(x) // 2, len(x))
    return {**program, "A_eq": E, "b_eq": E @ x}


def redundant_equalities(program, x, draw):
    E = draw(len(x) // 2, len(x))
    E = np.vstack([E, draw(len(E)) @ E])
    return {**program, "A_eq": E, "b_eq": E @ x}


def flat(program, x, draw):
    rows = draw(1 + len(x) // 3, len(x))
    rows = np.vstack([rows, -rows.sum(axis=0)])
    return _with_rows(program, rows, rows @ x)


def single_point(program, x, draw):
    rows = draw(len(x), len(x))
    rows = np.vstack([rows, -rows.sum(axis=0)])
    return _with_rows(program, rows, rows @ x)


def degenerate_vertex(program, x, draw):
    A = program["A_ub"]
    return {**program, "c": -np.abs(draw(len(A))) @ A, "b_ub": A @ x}


def optimal_face(program, x, draw):
    return {**program, "c": -np.abs(draw(2)) @ program["A_ub"][:2], "bounds": FREE}


def infeasible(program, x, draw):
    weights = np.abs(draw(len(program["b_ub"])))
    return _with_rows(program, -weights @ program["A_ub"], -weights @ program["b_ub"] - 0.5)


def inconsistent_equalities(program, x, draw):
    program = redundant_equalities(program, x, draw)
    program["b_eq"][-1] += 1
    return program


def unbounded(program, x, draw):
    ray = np.abs(draw(len(x))) + np.eye(len(x))[0]
    A = program["A_ub"] * np.where(program["A_ub"] @ ray > 0, -1, 1)[:, None]
    c = program["c"] * (-1 if program["c"] @ ray > 0 else 1) - np.eye(len(x))[0]
    return {"c": c, "A_ub": A, "b_ub": A @ x + 1}


def unbounded_and_flat(program, x, draw):
    few = {"c": program["c"], "A_ub": program["A_ub"][:1], "b_ub": program["b_ub"][:1]}
    kind = flat if program["c"][0] > 0 else redundant_equalities
    return {**kind(few, x, draw), "bounds": FREE}


def badly_scaled(program, x, draw):
    A = program["A_ub"]
    rows, columns = (10.0 ** np.clip(np.rint(draw(size)), -2, 2) for size in A.shape)
    scaled = rows[:, None] * A * columns
    return {"c": program["c"] * columns, "A_ub": scaled, "b_ub": rows * program["b_ub"]}


KINDS = [
    plain,
    mixed_bounds,
    equalities,
    redundant_equalities,
    flat,
    single_point,
    degenerate_vertex,
    optimal_face,
    infeasible,
    inconsistent_equalities,
    unbounded,
    unbounded_and_flat,
    badly_scaled,
]


def seeded(kind, seed):
    """Even seeds give whole numbers; odd ones give floats, whose sums are rounded."""
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    return kind(*_base(rng, integers=seed % 2 == 0))


def klee_minty(d, base=2, top=5):
    """The optimum is −top**d, at (0, …, 0, top**d)."""
    i, j = np.indices((d, d))
    A = np.where(j < i, 2.0 * float(base) ** (i - j), i == j)
    return {
        "c": -(float(base) ** np.arange(d))[::-1],
        "A_ub": A,
        "b_ub": float(top) ** (i[:, 0] + 1),
    }
