"""How far a system A w > 0 is from changing its verdict."""

from typing import Any

import numpy as np

from separability._budget import Budget
from separability._data.question import pose_bare
from separability._numeric.arrays import Floats, Indices, row_norms
from separability._questions.margin.ask import widest
from separability.methods._compiled.dictionary import Dictionary, Pivoting
from separability.methods._compiled.pivot_codes import OPTIMAL, STEEPEST_EDGE, UNBOUNDED

_SMALL = 10**5  # m d², up to which a longer search costs little beside the proof


def geometry(A: Floats, feasible: bool | None = None) -> dict[str, Any]:
    """The proved verdict with the best margin or, if there is none, the depth of 0 in the hull.

    `feasible` is the verdict, where that is about numbers of which A is only a rounded copy.
    """
    best = widest(pose_bare(A)[0], Budget())
    feasible = bool(best) if feasible is None else feasible
    margins = (best.margin, best.lower, best.upper) if feasible and best else (None,) * 3
    depths: Any = (None, None) if feasible else (0.0, 0.0)
    if best.witness is not None and not feasible:
        depths = depth_bounds(A, best.witness.rows)
    names = "margin", "margin_lower", "margin_upper", "depth_lower", "depth_upper"
    measures = dict(zip(names, map(finite, (*margins, *depths)), strict=True))
    norms = row_norms(A)
    sizes = {"radius": float(norms.max()), "rms": float(np.hypot.reduce(norms) / np.sqrt(A.size))}
    return {"feasible": feasible, **measures, **sizes}


@np.errstate(all="ignore")
def depth_bounds(A: Floats, witness: Indices) -> tuple[float, float]:
    """Bounds, in floating point, on the distance from 0 to the boundary of the rows' hull.

    The hull holds the witness's simplex, which gives the lower one. Its facets are the vertices w
    of A w <= 1, at the distance 1/‖w‖, so a long vertex gives the upper one.
    """
    d, lower, ways = A.shape[1], 0.0, A[witness].T
    if len(witness) == d + 1:
        facets = np.linalg.pinv(np.column_stack([A[witness], np.ones(d + 1)]), rcond=0)
        distances = facets[d] / np.linalg.norm(facets[:d], axis=0)
        lower, ways = max(0.0, distances.min()), -facets[:d, np.argsort(distances)]
    polar, longest = Dictionary(A, np.ones(len(A))), 0.0
    run = Pivoting(Budget(), np.random.default_rng(0), 100 * sum(A.shape), room=0)
    if polar.reach_vertex(None, STEEPEST_EDGE, run)[0] != OPTIMAL:
        return lower, float(row_norms(A).max())
    if len(polar.rows) < d:
        return 0.0, 0.0
    starts, rounds = (3, 5) if A.size * d <= _SMALL else (1, 1)
    for way in ways.T[:starts]:
        for _ in range(rounds):
            before, outcome = run.pivots, polar.climb(way, STEEPEST_EDGE, run)
            if outcome == UNBOUNDED:
                return 0.0, 0.0
            way = polar.vertex
            longest = np.fmax(longest, np.linalg.norm(way) / (A @ way).max())
            if run.pivots == before:
                break
    return min(lower, 1 / longest), 1 / longest


def finite(value: float | None) -> float | None:
    return float(value) if value is not None and np.isfinite(value) else None
