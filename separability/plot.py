"""Pictures of results and comparisons. Each draws on matplotlib axes, and returns them.

This needs the `plot` extra.
"""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from separability._analysis.margin import MaxMargin
from separability._budget import Budget
from separability._core.result import Result
from separability._errors import InputError, import_extra, require_choice, require_integer
from separability._figures import axes_for, plain_text
from separability._problem.arrays import Array, Floats, Indices, densified
from separability._problem.labels import read_labels
from separability._problem.lifts import lifted
from separability._problem.points import read_points
from separability._problem.question import Question
from separability._problem.sources import Source
from separability._problem.system import System
from separability._proof.hyperplane import vector_of

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes

__all__ = ["against", "comparison", "convergence", "points", "steps"]

_MOST_POINTS, _MOST_ENTRIES = 5_000, 2**24
_SIDES = ((-1, "tab:blue", "o"), (1, "tab:orange", "^"))
_MEASURES = {"iterations": "iterations", "margin": "margin", "solve_seconds": "seconds to solve"}


def points(X: Any, y: Any, result: Result | MaxMargin, ax: "Axes | None" = None) -> "Axes":
    """The points, with the plane and its margin or with the witness.

    Data with other than two columns is projected: on the plane's normal, so that the gap is true
    to scale, or else on the line between the class means; and on the main direction across that.
    Of more than 5,000 rows a sample is drawn, with the witness or the rows nearest the plane.
    """
    if not isinstance(result, Result | MaxMargin):
        raise InputError(
            f"points draws what check or max_margin gives, not {type(result).__name__}"
        )
    asked, plane, witness = result.question, result.hyperplane, result.witness
    source, signs, members = _labelled(X, y, asked)
    ax = axes_for(ax)
    flat = source.shape[1] == 2
    shown = source if flat else lifted(source, asked.lift)
    rows = _sample(members, shown.shape[1])
    if witness is not None:
        rows = np.union1d(rows, witness.rows)
    elif plane is not None and len(rows) < len(members):
        rows = np.union1d(rows, members[_nearest(source, signs, members, result)])
    cloud, signs = densified(shown.take(rows)), signs[rows]

    origin, view = (np.zeros(2), np.eye(2)) if flat else _projection(cloud, signs, result)
    _scatter(ax, (cloud - origin) @ view, signs, asked)
    if flat:
        _name_axes(ax, asked)
    else:
        ax.set_xlabel("signed distance to the plane" if plane else "between the class means")
        ax.set_ylabel("main direction across" if view[:, 1].any() else "")
    if plane is not None and flat:
        _draw_boundary(ax, result)
    elif plane is not None and result.margin is not None:
        ax.axvline(0, color="black", label="plane")
        ax.axvspan(-result.margin, result.margin, color="0.85", zorder=0, label="margin")
    if witness is not None:
        chosen = np.isin(rows, witness.rows)
        _draw_witness(ax, (cloud[chosen] - origin) @ view, signs[chosen])
        if asked.intercept and len(witness.point) == len(origin):
            common = (witness.point - origin) @ view
            star: Any = {"marker": "*", "s": 220, "color": "crimson", "zorder": 5}
            ax.scatter(*common, label="in both hulls", **star)
    verdict = {True: "Separable", False: "Not separable", None: "Undecided"}[result.separable]
    sampled = f" ({len(rows):,} of {len(members):,} rows)" if len(rows) < len(members) else ""
    ax.set_title(verdict + (f", margin {result.margin:.3g}" if plane else "") + sampled)
    ax.legend()
    return ax


def steps(X: Any, y: Any, result: Result, ax: "Axes | None" = None, most: int = 12) -> "Axes":
    """Two-dimensional points with up to `most` of a traced run's planes, from light to dark."""
    asked, trace = result.question, _trace_of(result)
    require_integer("most", most, 1)
    if asked.shape[1] != 2 or asked.lift is not None:
        raise InputError("steps draws data with two columns and no lift")
    ax = axes_for(ax)
    source, signs, members = _labelled(X, y, asked)
    rows = _sample(members, 2)
    _scatter(ax, densified(source.take(rows)), signs[rows], asked)
    _name_axes(ax, asked)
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
            label=f"after {trace.iterations[sample]:,}" if place in (1, len(picks)) else None,
        )
    ax.set(**limits, title=plain_text(f"{result.method}: {result.iterations:,} {result.unit}"))
    ax.legend()
    return ax


def convergence(
    results: Result | Iterable[Result] | Mapping[str, Result],
    measure: str = "errors",
    ax: "Axes | None" = None,
) -> "Axes":
    """The "errors" or the "margin" along runs that were made with ``trace=True``."""
    require_choice("measure", measure, ("errors", "margin"))
    if isinstance(results, Mapping):
        named = list(results.items())
    else:
        named = [(r.method, r) for r in ([results] if isinstance(results, Result) else results)]
    ax = axes_for(ax)
    for name, result in named:
        trace = _trace_of(result)
        values = trace.errors if measure == "errors" else trace.margins
        begun = trace.planes.any(axis=1)
        ax.plot(trace.iterations[begun], values[begun], linewidth=1, label=plain_text(name))
    ax.set_xscale("symlog", linthresh=1, linscale=0.3)
    if measure == "errors":
        ax.set_yscale("symlog", linthresh=1, linscale=0.3)
        ax.set_ylim(bottom=0)
    else:
        ax.axhline(0, color="0.7", linewidth=0.8, zorder=0)
    ax.set(xlabel="iterations", ylabel="rows that fail" if measure == "errors" else "least margin")
    ax.legend()
    return ax


def against(
    table: "pandas.DataFrame", x: str, measure: str = "iterations", ax: "Axes | None" = None
) -> "Axes":
    """A line a method, on log axes, from `compare` tables stacked with a column `x` added.

    `measure` is a column such as "iterations", "margin" or "solve_seconds"; rows with the same x
    give their median. A hollow marker includes a run that ended undecided, so its cost is a floor.
    """
    _require_numbers(table, x, measure)
    ax = axes_for(ax)
    for method, runs in table.groupby("method", sort=False):
        values = runs[measure].astype(float).groupby(runs[x]).median()
        decided = runs["separable"].notna().groupby(runs[x]).all()
        (line,) = ax.plot(values.index, values, marker="o", label=plain_text(method))
        ax.plot(values[~decided], "o", color=line.get_color(), markerfacecolor="white")
    ax.set(xscale="log", yscale="log", xlabel=plain_text(x))
    ax.set_ylabel(plain_text(_MEASURES.get(measure, measure)))
    ax.legend()
    return ax


def comparison(
    table: "pandas.DataFrame", measure: str = "solve_seconds", ax: "Axes | None" = None
) -> "Axes":
    """One `compare` table, with a dot for each method. Undecided runs are hollow."""
    _require_numbers(table, measure)
    ax = axes_for(ax)
    values, places = table[measure].astype(float), np.arange(len(table))
    decided = table["separable"].notna().to_numpy()
    for chosen, face, label in ((decided, "tab:blue", "proved"), (~decided, "white", "undecided")):
        if chosen.any():
            ax.plot(values[chosen], places[chosen], "o", color="tab:blue", mfc=face, label=label)
    ax.set_yticks(places, [plain_text(method) for method in table["method"]])
    ax.set_xscale("log" if (values > 0).any() else "linear")
    ax.set(xlabel=plain_text(_MEASURES.get(measure, measure)), ylim=(len(table) - 0.5, -0.5))
    ax.grid(axis="y", color="0.9")
    ax.legend()
    return ax


def _require_numbers(table: "pandas.DataFrame", *columns: str) -> None:
    for name in columns:
        require_choice("column of numbers", name, list(table.select_dtypes("number").columns))


def _trace_of(result: Result) -> Any:
    if result.trace is None:
        raise InputError("this run has no trace; use a method such as Perceptron(trace=True)")
    return result.trace


def _labelled(X: Any, y: Any, asked: Question) -> tuple[Source, Array, Indices]:
    """The points, each row's side, and the rows that the result is about."""
    source = read_points(X).source
    labels = read_labels(y, source.shape[0])
    positive = labels.find(asked.positive)
    members = np.arange(source.shape[0])
    if asked.pair_only:
        members = labels.rows_in_pair(positive, labels.find(asked.negative))
    if positive is None or (len(members), source.shape[1]) != asked.shape:
        raise InputError("the result is not about two classes of this X and y")
    return source, labels.signs(positive), members


def _sample(rows: Indices, width: int) -> Indices:
    size = min(len(rows), _MOST_POINTS, max(100, _MOST_ENTRIES // width))
    return np.sort(np.random.default_rng(0).choice(rows, size, replace=False))


def _nearest(source: Source, signs: Array, members: Indices, result: Any) -> Indices:
    system = System(lifted(source, result.question.lift), signs, True).subset(members)
    return system.scan(vector_of(result.hyperplane, system), Budget(), 50, below=np.inf).rows


def _projection(cloud: Floats, signs: Array, result: Any) -> tuple[Floats, Floats]:
    """An origin, on the plane if there is one, and two orthonormal directions."""
    plane, origin = result.hyperplane, cloud.mean(axis=0)
    first = plane.coef if plane else (signs - signs.mean()) @ cloud
    first = first / np.abs(first).max() if first.any() else np.eye(1, len(first))[0]
    first = first / np.linalg.norm(first)
    if plane and plane.coef.any():
        origin = origin - first * (origin @ plane.coef + plane.intercept) / (first @ plane.coef)
    rest = cloud - cloud.mean(axis=0)
    rest -= np.outer(rest @ first, first)
    second = np.zeros_like(first)
    if len(first) > 1 and rest.any():
        rest /= np.abs(rest).max()
        second = rest[np.abs(rest).sum(axis=1).argmax()]
        for _ in range(20):  # power iteration
            second = (rest @ second) @ rest
            second /= np.linalg.norm(second)
    return origin, np.column_stack([first, second])


def _scatter(ax: "Axes", places: Floats, signs: Array, asked: Question) -> None:
    names = {1: asked.positive, -1: "the rest" if asked.negative is None else asked.negative}
    size = 36 if len(places) < 100 else 12
    for sign, colour, marker in _SIDES:
        style: Any = {"color": colour, "marker": marker, "linewidths": 0, "alpha": 0.8}
        across, up = places[signs == sign].T
        ax.scatter(across, up, s=size, label=plain_text(names[sign]), **style)


def _name_axes(ax: "Axes", asked: Question) -> None:
    across, up = map(plain_text, asked.columns or ("x0", "x1"))
    ax.set(xlabel=across, ylabel=up)


def _draw_boundary(ax: "Axes", result: Any) -> None:
    plane, lift = result.hyperplane, result.question.lift
    grid = np.meshgrid(np.linspace(*ax.get_xlim(), 200), np.linspace(*ax.get_ylim(), 200))
    nodes = lifted(read_points(np.column_stack([g.ravel() for g in grid])).source, lift)
    scores = np.concatenate([nodes.take(span) @ plane.coef for span in nodes.spans()])
    scores = (scores + plane.intercept).reshape(grid[0].shape)
    ax.contour(*grid, scores, [0], colors="black")
    ax.plot([], [], color="black", label="plane" if lift is None else "boundary")
    if lift is None and (reach := result.margin * np.hypot(*plane.coef)) > 0:
        ax.contourf(*grid, scores, [-reach, reach], colors=["0.85"], zorder=0)
        ax.fill([], [], color="0.85", label="margin")


def _draw_witness(ax: "Axes", places: Floats, signs: Array) -> None:
    from scipy.spatial import ConvexHull

    across, up = places.T
    ax.scatter(across, up, s=130, facecolors="none", edgecolors="black", zorder=4, label="witness")
    for sign, colour, _ in _SIDES:
        corners = places[signs == sign]
        if len(corners) > 3:
            corners = corners[ConvexHull(corners, qhull_options="QJ").vertices]
        ax.fill(*corners.T, facecolor=(colour, 0.2), edgecolor=colour, linewidth=1.5)
