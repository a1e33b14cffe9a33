"""Families of linear programs whose behaviour under the simplex method is known."""

import numpy as np

from separability._errors import Argument, InputError, require_flags, require_integer
from separability._programs.program import Program
from separability.experiments._families import gaussian_rows, require_room


def klee_minty(d: int, *, base: int = 10, unit_cube: bool = False) -> Program:
    """Klee and Minty's cube, in Chvátal's form, from the origin.

    Maximise Σ 10^(d−j) xⱼ subject to x >= 0 and 2 Σ_{j<i} 10^(i−j) xⱼ + xᵢ <= 100^(i−1). Dantzig's
    rule visits all 2ᵈ vertices. `base` replaces the 10. `unit_cube` measures xⱼ in units of
    100^(j−1), which leaves Dantzig's and Bland's paths as they are, and fits the region in [0, 1]ᵈ
    so that noise of one size means the same in every direction.

    >>> klee_minty(3).b.tolist()
    [0.0, 0.0, 0.0, 1.0, 100.0, 10000.0]
    """
    require_integer("d", d, 1)
    require_integer("base", base, 3)
    require_flags(unit_cube=unit_cube)
    if d * np.log2(float(base)) > 500:
        raise InputError(Argument("d"), f" is too large: {base}^(2d) is beyond float64")
    powers, (i, j) = np.array([float(int(base) ** k) for k in range(d)]), np.indices((d, d))
    A = np.vstack([-np.eye(d), np.where(j < i, 2 * powers[i - j], i == j)])
    c, b = -powers[::-1], np.append(np.zeros(d), powers**2)
    if unit_cube:
        c, A = c * powers**2, A * powers**2
    return Program(c, A + 0.0, b, start=np.arange(d))


def goldfarb(d: int) -> Program:
    """Goldfarb's cube, all of whose 2ᵈ vertices show in its shadow on the last two coordinates.

    Maximise x_d subject to ℓₖ <= xₖ <= 1 − ℓₖ, where ℓₖ = (xₖ₋₁ − xₖ₋₂ / 12) / 3 and x₀ = x₋₁ = 0.
    From the origin, the shadow rule goes the long way round.

    >>> goldfarb(4).A.shape
    (8, 4)
    """
    require_integer("d", d, 2)
    require_room(2 * d, d)
    unit = np.eye(d)
    floors = 12 * np.eye(d, k=-1) - np.eye(d, k=-2)  # 36 ℓ, in whole numbers
    A, b = np.vstack([floors - 36 * unit, floors + 36 * unit]), np.repeat([0.0, 36.0], d)
    # The origin is best for this first direction, which leans a little towards the long way.
    return Program(-unit[-1], A, b, np.arange(d), np.array([unit[-2] / 12 - unit[-1], unit[-1]]))


def folded_polygon(k: int) -> Program:
    """The polytope of Huiberts, Lee and Zhang (arXiv 2211.11860), as A z <= 1.

    It has 4k + 7 rows in k + 5 variables. Each of k mirrors doubles its shadow on the first two,
    which is a regular polygon of 2^(k+1) vertices. The objective is to maximise the first.

    >>> folded_polygon(10).A.shape
    (47, 15)
    """
    require_integer("k", k, 1)
    if k > 50:
        raise InputError(Argument("k"), " must be at most 50, or float64 cannot hold the angles")
    unit = np.eye(k + 5)
    x, y, p, s, t = unit[0], unit[1], unit[2:4], unit[4], unit[5:]
    at_most_zero = [x - p[0], -x - p[0], y - p[1], -y - p[1], -s, *-t]
    for i in range(1, k + 1):
        angle, height = np.pi / 2 ** (i + 1), t[i - 1] + i * s
        w, v = np.array([np.cos(angle), np.sin(angle)]), np.array([np.sin(angle), -np.cos(angle)])
        at_most_zero += [v @ p - height, -v @ p - height]
        p = np.outer(w, w @ p) + np.outer(v, height)
    A = np.array([*at_most_zero, s, *t, p[0]])
    b = np.append(np.zeros(len(at_most_zero)), np.ones(k + 2))
    centre = np.array([0, 0, 1 / 6, 1 / 6, 1 / 3, *[1 / 30] * k])
    return Program(-x, A / (b - A @ centre)[:, None], np.ones(len(A)), plane=unit[:2])


def random_program(m: int, d: int, *, seed: int = 0) -> Program:
    """Borgwardt's model: A x <= 1 with m rows, an objective and a plane, uniform on the sphere.

    It is always feasible. With few rows it is often unbounded.

    >>> random_program(20, 3).plane.shape
    (2, 3)
    """
    require_integer("m", m, 1)
    require_integer("d", d, 2)
    rows = gaussian_rows(m + 2, d, seed)[1]
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return Program(-rows[-1], rows[:m], np.ones(m), plane=rows[m:])
