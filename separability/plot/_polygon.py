"""A linear program in two variables, with the ways that methods take through it."""

from typing import TYPE_CHECKING, Any

import numpy as np

from separability._errors import InputError
from separability._figures import add_legend, axes_for, curve_name
from separability._numeric.arrays import Floats
from separability._programs.api import solve_lp
from separability._programs.program import Program
from separability._programs.result import LPResult
from separability._text import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def polygon(
    program: Program, *results: LPResult, ax: "Axes | None" = None, label: str | None = None
) -> "Axes":
    """The bounded region of a program in two variables.

    A run of `experiments.simplex` is drawn as its path. Any other result of `solve_lp` is drawn as
    the level lines of the objective that it reached, one after another.

    >>> import separability as sep
    >>> program = sep.experiments.goldfarb(2)
    >>> sep.plot.polygon(program, sep.experiments.simplex(program)).lines[0].get_label()
    'dantzig: 1 pivot'
    """
    if not isinstance(program, Program) or len(program.c) != 2 or not program.c.any():
        raise InputError("polygon draws a Program in two variables, whose objective is not zero")
    corners, ax = _corners(program), axes_for(ax)
    (region,) = ax.fill(*corners.T, facecolor="0.93", edgecolor="0.3")
    ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim(), xlabel="x0", ylabel="x1")
    normal = program.c / (program.c @ program.c)
    for number, result in enumerate(results):
        run: Any = result
        if hasattr(result, "path"):
            name = curve_name(label, f"{run.rule}: {counted(run.pivots, 'pivot')}", alone=False)
            ax.plot(*run.path.T, "o-", color=f"C{number}", lw=2.5, ms=5, label=name, zorder=3)
            continue
        name = curve_name(label, f"{result.method}: levels reached", alone=False)
        for step in result.history:
            foot: Any = step.fun * normal
            line = ax.axline(foot, foot + normal[::-1] * [1, -1], color=f"C{number}", linewidth=0.9)
            line.set(clip_path=region, label=name if step is result.history[0] else None)
    add_legend(ax)
    return ax


def _corners(program: Program) -> Floats:
    """Between two corners there is another if some point lies beyond their chord."""

    def farthest(direction: Any) -> Floats:
        found = solve_lp(-np.array(direction), program.A, program.b, bounds=(None, None))
        if found.x is None:
            raise InputError("polygon draws a region that is bounded and not empty")
        return found.x

    corners, place = [farthest(way) for way in ([1, 0], [0, 1], [-1, 0], [0, -1])], 0
    while place < len(corners):
        here, there = corners[place], corners[(place + 1) % len(corners)]
        outwards = (there - here)[::-1] * [1, -1]
        beyond = farthest(outwards)
        if outwards @ (beyond - here) > 1e-9 * (outwards @ outwards):
            corners.insert(place + 1, beyond)
        else:
            place += 1
    return np.array(corners)
