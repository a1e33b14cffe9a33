"""The points of a data set, with what a result found in them."""

from typing import TYPE_CHECKING, Any

import numpy as np

from separability._analysis.kernel_perceptron import KernelFit
from separability._analysis.margin import MaxMargin
from separability._budget import Budget
from separability._core.coded import as_tested
from separability._core.result import Result
from separability._errors import InputError
from separability._figures import add_legend, axes_for, curve_name
from separability._problem.arrays import Array, Floats, Indices, densified
from separability._problem.lifts import lifted
from separability._problem.points import read_points
from separability._problem.sources import Source
from separability._problem.system import System
from separability._proof.hyperplane import vector_of
from separability._text import counted
from separability.plot._cloud import SIDES, labelled_rows, name_axes, sample_rows, scatter_classes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def points(
    X: Any,
    y: Any,
    result: Result | MaxMargin | KernelFit,
    ax: "Axes | None" = None,
    *,
    label: str | None = None,
) -> "Axes":
    """The points, with the plane and its margin or with the witness.

    Data with other than two columns is projected: on the plane's normal, so that the gap is true
    to scale, or else on the line between the class means; and on the main direction across that.
    Of more than 5,000 rows a sample is drawn, with the witness or the rows nearest the plane.
    A kernel perceptron's fit is drawn with its boundary and support rows. `label` names the
    boundary in the legend.

    >>> import separability as sep
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> sep.plot.points(X, y, sep.check(X, y)).get_title()
    'Not separable'
    """
    if not isinstance(result, Result | MaxMargin | KernelFit):
        raise InputError(
            "points draws what check, max_margin or kernel_perceptron gives, "
            f"not {type(result).__name__}"
        )
    if (tested := as_tested(result, X, y)) is None:
        raise InputError("the result is not about this X and y: its gaps or categories differ")
    result, X, y = tested
    if isinstance(result, KernelFit):
        return _kernel_points(X, y, result, ax, label)
    asked, plane, witness = result.question, result.hyperplane, result.witness
    source, signs, members = labelled_rows(X, y, asked)
    ax = axes_for(ax)
    flat = source.shape[1] == 2
    shown = source if flat else lifted(source, asked.lift)
    rows = sample_rows(members, shown.shape[1])
    if witness is not None:
        rows = np.union1d(rows, witness.rows)
    elif plane is not None and len(rows) < len(members):
        rows = np.union1d(rows, members[_nearest(source, signs, members, result)])
    cloud, signs = densified(shown.take(rows)), signs[rows]

    origin, view = (np.zeros(2), np.eye(2)) if flat else _projection(cloud, signs, result)
    scatter_classes(ax, (cloud - origin) @ view, signs, asked)
    if flat:
        name_axes(ax, asked)
    else:
        ax.set_xlabel("signed distance to the plane" if plane else "between the class means")
        ax.set_ylabel("main direction across" if view[:, 1].any() else "")
    if plane is not None and flat:
        _draw_boundary(ax, result, label)
    elif plane is not None and result.margin is not None:
        ax.axvline(0, color="black", label=curve_name(label, "plane"))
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
    add_legend(ax)
    return ax


def _kernel_points(X: Any, y: Any, fit: KernelFit, ax: "Axes | None", label: str | None) -> "Axes":
    """With other than two columns, each row is placed by the fitted function's value."""
    source, signs, members = labelled_rows(X, y, fit.question)
    ax, flat = axes_for(ax), source.shape[1] == 2
    rows = np.union1d(sample_rows(members, source.shape[1]), fit.support)
    places, name = densified(source.take(rows)), curve_name(label, "boundary")
    if not flat:
        places = np.column_stack([fit.decision_function(places), rows])
    scatter_classes(ax, places, signs[rows], fit.question)
    across, up = places[np.isin(rows, fit.support)].T
    ax.scatter(across, up, s=90, facecolors="none", edgecolors="0.3", label="support")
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


def _draw_boundary(ax: "Axes", result: Any, label: str | None) -> None:
    plane, lift = result.hyperplane, result.question.lift
    grid, places = _grid(ax)
    nodes = lifted(read_points(places).source, lift)
    scores = np.concatenate([nodes.take(span) @ plane.coef for span in nodes.spans()])
    scores = (scores + plane.intercept).reshape(grid[0].shape)
    ax.contour(*grid, scores, [0], colors="black")
    ax.plot([], [], color="black", label=curve_name(label, "plane" if lift is None else "boundary"))
    if lift is None and (reach := result.margin * np.hypot(*plane.coef)) > 0:
        ax.contourf(*grid, scores, [-reach, reach], colors=["0.85"], zorder=0)
        ax.fill([], [], color="0.85", label="margin")


def _draw_witness(ax: "Axes", places: Floats, signs: Array) -> None:
    from scipy.spatial import ConvexHull

    across, up = places.T
    ax.scatter(across, up, s=130, facecolors="none", edgecolors="black", zorder=4, label="witness")
    for sign, colour, _ in SIDES:
        corners = places[signs == sign]
        if len(corners) > 3:
            corners = corners[ConvexHull(corners, qhull_options="QJ").vertices]
        ax.fill(*corners.T, facecolor=(colour, 0.2), edgecolor=colour, linewidth=1.5)
