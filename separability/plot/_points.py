"""The points of a data set, with what a result found in them."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from separability._answer.surface import Scores, surface_of
from separability._budget import Budget
from separability._data.coding import Coding
from separability._data.labels import read_labels
from separability._data.lifts import lifted
from separability._data.points import read_points
from separability._data.question import Question, read_labelled
from separability._data.sources import Source
from separability._data.system import System
from separability._errors import InputError
from separability._figures import add_legend, axes_for, curve_name, plain_text
from separability._numeric.arrays import Array, Floats, Indices, densified
from separability._proof.hyperplane import Hyperplane
from separability._questions.kernel_perceptron import KernelFit
from separability._questions.projection import Projection, nearest_rows, projection, sampled
from separability._text import counted
from separability.plot._cloud import (
    MOST_POINTS,
    SIDES,
    labelled_rows,
    name_axes,
    sample_rows,
    scatter_classes,
)
from separability.plot._scene import Scene, scene_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NAMED = 20  # classes in a legend


def points(
    X: Any, y: Any, result: Any, ax: "Axes | None" = None, *, label: str | None = None
) -> "Axes":
    """The points, with a result's plane and margin, and its support, witness or suspect rows.

    It takes the result of any question about rows of data; for `find_halfspace`, y is None.
    Data with other than two columns is projected: on the plane's normal, so that the gap is true
    to scale, or else on the line between the class means; and on the main direction across that.
    Of more than 5,000 rows a sample is drawn, with the marked rows and those nearest the plane.
    Of `suspects`, the first 20 are marked. `label` names the boundary in the legend.

    >>> import separability as sep
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> sep.plot.points(X, y, sep.check(X, y)).get_title()
    'Not separable'
    """
    if isinstance(result, KernelFit):
        return _kernel_points(X, y, result, ax, label)
    scene = scene_of(result)
    data = _read(X, y, scene.question)
    asked, witness, ax = data.question, scene.witness, axes_for(ax)
    marks = {name: data.places(rows) for name, rows in scene.marks.items() if len(rows)}
    conflict = data.places([] if witness is None else witness.rows)
    rows = _shown_rows(data, scene, [conflict, *marks.values()])
    places, seen = _placed(data, scene, rows)

    is_two_sided = asked.positive is not None
    signs = np.where(data.codes[rows] > 0, 1, -1)
    if is_two_sided:
        scatter_classes(ax, places, signs, asked)
    else:
        _scatter_many(ax, places, data.codes[rows], asked.classes or ("rows",))
    if seen is None:
        name_axes(ax, asked)
    else:
        ax.set(xlabel=seen.across, ylabel=seen.up)
        if not seen.up:
            ax.set_yticks([])
    if (plane := scene.plane) is not None and asked.classes is not None:
        if seen is None:
            _draw_regions(ax, plane, asked, label)
    elif plane is not None and plane.coef.any():
        if seen is None:
            _draw_boundary(ax, plane, scene.margin, asked, label)
        else:
            ax.axvline(0, color="black", label=curve_name(label, "plane"))
            if scene.margin is not None:
                ax.axvspan(-scene.margin, scene.margin, color="0.85", zorder=0, label="margin")
    for name, marked in marks.items():
        _ring(ax, places[np.isin(rows, marked)], name, marker="s" if name == "suspect" else "o")
    if witness is not None:
        chosen = np.isin(rows, conflict)
        _ring(ax, places[chosen], "witness", size=130)
        if is_two_sided:
            _draw_hulls(ax, places[chosen], signs[chosen])
        width = 2 if seen is None else len(seen.origin)
        if is_two_sided and asked.intercept and len(witness.point) == width and not witness.needs:
            common = witness.point if seen is None else seen.of(witness.point)
            star: Any = {"marker": "*", "s": 220, "color": "crimson", "zorder": 5}
            ax.scatter(*common, label="in both hulls", **star)
    count = len(data.members)
    ax.set_title(scene.title + (f" ({len(rows):,} of {count:,} rows)" if len(rows) < count else ""))
    add_legend(ax)
    return ax


class _Data(NamedTuple):
    source: Source  # coded, but not lifted
    codes: Array  # each row's class; for two sides, 1 if it is positive
    members: Indices  # the rows that the result is about
    question: Question

    def places(self, rows: Any) -> Indices:
        """Where some of the caller's rows are in `source`."""
        found = (self.question.coding or Coding()).kept_rows(rows)
        if not ((found >= 0) & (found < len(self.codes))).all():
            raise InputError("the result is not about this X and y: it cites other rows")
        return found


def _read(X: Any, y: Any, asked: Question | None) -> _Data:
    if asked is None or (y is not None and not asked.labelled):
        source, found, asked = read_labelled(X, y, one_hot=True, missing="drop")
        asked = replace(asked, classes=tuple(found.classes))
        return _Data(source, found.codes, np.arange(len(found.codes)), asked)
    if asked.coding:
        X, y = _coded(X, y, asked)
    if asked.positive is not None:
        source, signs, members = labelled_rows(X, y, replace(asked, coding=None))
        return _Data(source, (signs > 0).view(np.int8), members, asked)
    source = read_points(X).source
    labels = read_labels(y, source.shape[0]) if asked.classes else None
    if source.shape != asked.shape or (labels and len(labels.classes) != len(asked.classes or ())):
        raise InputError("the result is not about this X and y")
    codes = np.zeros(source.shape[0], np.int8) if labels is None else labels.codes
    return _Data(source, codes, np.arange(len(codes)), asked)


def _coded(X: Any, y: Any, asked: Question) -> tuple[Any, Any]:
    if asked.coding is None:
        return X, y
    if (data := asked.coding.again(X, y, asked.decimal)) is None:
        raise InputError("the result is not about this X and y: its gaps or categories differ")
    return data.points.source, data.y


def _shown_rows(data: _Data, scene: Scene, marked: list[Indices]) -> Indices:
    asked, members = data.question, data.members
    shown = lifted(data.source, asked.lift)
    rows = members[sampled(data.codes[members], shown.entries_per_row, MOST_POINTS)]
    if scene.plane and scene.margin is not None and len(rows) < len(members):
        signs = np.where((data.codes > 0) | (not asked.labelled), 1, -1)
        system = System(shown, signs, True).subset(members)
        rows = np.union1d(rows, members[nearest_rows(system, scene.plane, Budget())])
    if len(rows) < len(members):  # a sample of very many marks, so that they do not hide the rest
        marked = [some[:: 1 + len(some) // MOST_POINTS] for some in marked]
    return np.unique(np.concatenate([rows, *marked]))


def _placed(data: _Data, scene: Scene, rows: Indices) -> tuple[Floats, Projection | None]:
    """The rows' places, and the projection unless they have just two columns."""
    if data.source.shape[1] == 2:
        return densified(data.source.take(rows)), None
    cloud, plane = lifted(data.source, data.question.lift).take(rows), scene.plane
    if plane is None or data.question.classes is None:
        seen = projection(cloud, data.codes[rows], plane)
    else:
        cloud = _class_scores(cloud, plane, data.question)
        cloud -= cloud.mean(axis=1, keepdims=True)
        seen = projection(cloud, data.codes[rows])._replace(across="between the mean scores")
    return seen.of(cloud), seen


def _class_scores(rows: Any, plane: Hyperplane, asked: Question) -> Floats:
    scores = surface_of(plane, asked)
    assert isinstance(scores, Scores)
    return rows @ scores.coef.T + scores.intercept


def _scatter_many(ax: "Axes", places: Floats, codes: Array, classes: tuple[Any, ...]) -> None:
    size = 36 if len(places) < 100 else 12
    for code, name in enumerate(classes):
        style: Any = {"color": f"C{code % 10}", "marker": "o^sDv"[(code + code // 10) % 5]}
        if len(classes) <= _MOST_NAMED:
            style["label"] = plain_text(name)
        across, up = places[codes == code].T
        ax.scatter(across, up, s=size, linewidths=0, alpha=0.8, **style)


def _ring(ax: "Axes", places: Floats, name: str, size: int = 90, marker: str = "o") -> None:
    style: Any = {"facecolors": "none", "edgecolors": "black", "linewidths": 0.8, "zorder": 4}
    ax.scatter(places[:, 0], places[:, 1], s=size, marker=marker, label=name, **style)


def _kernel_points(X: Any, y: Any, fit: KernelFit, ax: "Axes | None", label: str | None) -> "Axes":
    """With other than two columns, each row is placed by the fitted function's value."""
    X, y = _coded(X, y, fit.question)
    fit = fit._uncoded()
    source, signs, members = labelled_rows(X, y, fit.question)
    ax, flat = axes_for(ax), source.shape[1] == 2
    rows = np.union1d(sample_rows(members, source.shape[1]), fit.support)
    places, name = densified(source.take(rows)), curve_name(label, "boundary")
    if not flat:
        places = np.column_stack([fit.decision_function(places), rows])
    scatter_classes(ax, places, signs[rows], fit.question)
    _ring(ax, places[np.isin(rows, fit.support)], "support")
    if flat:
        name_axes(ax, fit.question)
        grid, nodes = _grid(ax)
        ax.contour(*grid, fit.decision_function(nodes).reshape(grid[0].shape), [0], colors="black")
        ax.plot([], [], color="black", label=name)
    else:
        ax.set(xlabel="value of the fitted function", ylabel="row")
        ax.axvline(0, color="black", label=name)
    ax.set_title(f"Kernel perceptron, {counted(fit.errors, 'error')} (not a proof)")
    add_legend(ax)
    return ax


def _grid(ax: "Axes") -> tuple[Any, Floats]:
    """A mesh over the axes, and its nodes as rows."""
    grid = np.meshgrid(np.linspace(*ax.get_xlim(), 200), np.linspace(*ax.get_ylim(), 200))
    return grid, np.column_stack([part.ravel() for part in grid])


def _draw_boundary(
    ax: "Axes", plane: Hyperplane, margin: float | None, asked: Question, label: str | None
) -> None:
    lift = asked.lift
    grid, places = _grid(ax)
    nodes = lifted(read_points(places).source, lift)
    scores = np.concatenate([nodes.take(span) @ plane.coef for span in nodes.spans()])
    scores = (scores + plane.intercept).reshape(grid[0].shape)
    ax.contour(*grid, scores, [0], colors="black")
    ax.plot([], [], color="black", label=curve_name(label, "plane" if lift is None else "boundary"))
    if lift is None and (reach := (margin or 0) * np.hypot(*plane.coef)) > 0:
        ax.contourf(*grid, scores, [-reach, reach], colors=["0.85"], zorder=0)
        ax.fill([], [], color="0.85", label="margin")


def _draw_regions(ax: "Axes", plane: Hyperplane, asked: Question, label: str | None) -> None:
    """Around each class, the line where its score stops being the highest."""
    grid, places = _grid(ax)
    nodes = lifted(read_points(places).source, asked.lift)
    scores = np.vstack([_class_scores(nodes.take(span), plane, asked) for span in nodes.spans()])
    second, first = np.sort(scores, axis=1)[:, -2:].T
    for own in scores.T:
        lead = own - np.where(own == first, second, first)
        if lead.min() < 0 < lead.max():
            ax.contour(*grid, lead.reshape(grid[0].shape), [0], colors="black")
    ax.plot([], [], color="black", label=curve_name(label, "boundary"))


def _draw_hulls(ax: "Axes", places: Floats, signs: Array) -> None:
    from scipy.spatial import ConvexHull

    for sign, colour, _ in SIDES:
        corners = places[signs == sign]
        if len(corners) > 3:
            corners = corners[ConvexHull(corners, qhull_options="QJ").vertices]
        ax.fill(*corners.T, facecolor=(colour, 0.2), edgecolor=colour, linewidth=1.5)
