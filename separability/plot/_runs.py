"""Pictures of a traced run."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from separability._answer.result import Result
from separability._errors import InputError, import_extra, require_choice, require_integer
from separability._figures import add_legend, axes_for, curve_name, plain_text
from separability._numeric.arrays import densified
from separability.plot._cloud import labelled_rows, name_axes, sample_rows, scatter_classes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def steps(
    X: Any,
    y: Any,
    result: Result,
    ax: "Axes | None" = None,
    most: int = 12,
    *,
    label: str | None = None,
) -> "Axes":
    """Two-dimensional points with up to `most` of a traced run's planes, from light to dark.

    >>> import separability as sep
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, 1]
    >>> traced = sep.check(X, y, method=sep.methods.Perceptron(trace=True))
    >>> len(sep.plot.steps(X, y, traced, most=3).lines)
    3
    """
    asked, trace = result.question, trace_of(result)
    require_integer("most", most, 1)
    if asked.shape[1] != 2 or asked.lift is not None:
        raise InputError("steps draws data with two columns and no lift")
    ax = axes_for(ax)
    source, signs, members = labelled_rows(X, y, asked)
    rows = sample_rows(members, 2)
    scatter_classes(ax, densified(source.take(rows)), signs[rows], asked)
    name_axes(ax, asked)
    limits = {"xlim": ax.get_xlim(), "ylim": ax.get_ylim()}
    drawable = np.flatnonzero(trace.planes[:, :2].any(axis=1))
    picks = np.unique(np.linspace(0, len(drawable) - 1, min(most, len(drawable))).round())
    shades = import_extra("matplotlib", "plot").colormaps["Greys"]
    for place, sample in enumerate(drawable[picks.astype(int)], start=1):
        normal, offset = trace.planes[sample, :2], trace.planes[sample, 2:].sum()
        foot = -offset * normal / (normal @ normal)
        ax.axline(
            tuple(foot),
            tuple(foot + np.array([normal[1], -normal[0]]) / np.hypot(*normal)),
            color=shades(0.2 + 0.8 * (place / len(picks)) ** 2),
            linewidth=2 if place == len(picks) else 1,
            label=curve_name(label, f"after {trace.iterations[sample]:,}", alone=False)
            if place in (1, len(picks))
            else None,
        )
    ax.set(**limits, title=plain_text(f"{result.method}: {result.iterations:,} {result.unit}"))
    add_legend(ax)
    return ax


def convergence(
    results: Result | Iterable[Result] | Mapping[str, Result],
    measure: str = "errors",
    ax: "Axes | None" = None,
    *,
    label: str | None = None,
) -> "Axes":
    """The "errors" or the "margin" along runs that were made with ``trace=True``.

    >>> import separability as sep
    >>> traced = sep.find_halfspace([[1, 0], [-1, 1]], method=sep.methods.Smooth(trace=True))
    >>> sep.plot.convergence(traced).get_ylabel()
    'rows that fail'
    """
    require_choice("measure", measure, ("errors", "margin"))
    if isinstance(results, Mapping):
        named = list(results.items())
    else:
        named = [(r.method, r) for r in ([results] if isinstance(results, Result) else results)]
    ax = axes_for(ax)
    for name, result in named:
        trace = trace_of(result)
        values = trace.errors if measure == "errors" else trace.margins
        begun = trace.planes.any(axis=1)
        ax.plot(
            trace.iterations[begun],
            values[begun],
            linewidth=1,
            label=curve_name(label, name, len(named) == 1),
        )
    ax.set_xscale("symlog", linthresh=1, linscale=0.3)
    if measure == "errors":
        ax.set_yscale("symlog", linthresh=1, linscale=0.3)
        ax.set_ylim(bottom=0)
    else:
        ax.axhline(0, color="0.7", linewidth=0.8, zorder=0)
    ax.set(xlabel="iterations", ylabel="rows that fail" if measure == "errors" else "least margin")
    add_legend(ax)
    return ax


def trace_of(result: Result) -> Any:
    if result.trace is None:
        raise InputError("this run has no trace; use a method such as Perceptron(trace=True)")
    return result.trace
