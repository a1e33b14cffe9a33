"""Pictures that explain the perceptron: its update, the proof that it ends, and its geometry."""

from typing import TYPE_CHECKING, Any

import numpy as np

from separability._answer.result import Result
from separability._budget import Budget
from separability._data.question import pose, pose_bare
from separability._errors import InputError, import_extra, require_integer
from separability._figures import add_legend, axes_for, curve_name
from separability._numeric.arrays import Floats, densified
from separability._questions.check import find_halfspace
from separability._questions.margin.ask import widest
from separability._text import counted
from separability.methods import Perceptron
from separability.methods._compiled.rows import signed_block
from separability.plot._cloud import labelled_rows, name_axes, sample_rows, scatter_classes
from separability.plot._runs import trace_of

if TYPE_CHECKING:
    from matplotlib.animation import FuncAnimation
    from matplotlib.axes import Axes


def updates(
    X: Any, y: Any, result: Result, ax: "Axes | None" = None, most: int = 30
) -> "FuncAnimation":
    """An animation of a traced perceptron's first updates, on data with two columns.

    Each frame rings the mistaken point, and draws w and w + y x with their planes. The arrows are
    the sum exactly; with `normalize=False` and no intercept, y x is also the point to scale.
    Keep the animation in a variable, and call its `save("updates.gif")` or `to_jshtml()`.

    >>> import separability as sep
    >>> X, y = [[2, 1], [1, 2]], [0, 1]
    >>> traced = sep.check(X, y, method=sep.methods.Perceptron(trace=True))
    >>> "<img" in sep.plot.updates(X, y, traced, most=1).to_jshtml()
    True
    """
    asked, trace = result.question, trace_of(result)
    require_integer("most", most, 1)
    if asked.shape[1] != 2 or asked.lift is not None:
        raise InputError("updates draws data with two columns and no lift")
    if result.method != "perceptron" or trace.rows is None:
        raise InputError("updates draws a run of Perceptron(trace=True) that made an update")
    source, signs, members = labelled_rows(X, y, asked)
    ax, shown = axes_for(ax), sample_rows(members, 2)
    count = min(most, int(np.count_nonzero(trace.iterations == np.arange(len(trace.rows)))) - 1)
    planes, mistaken = trace.planes[: count + 1], members[trace.rows[1 : count + 1]]
    places = densified(source.take(mistaken))
    scatter_classes(ax, densified(source.take(shown)), signs[shown], asked)
    name_axes(ax, asked)
    ax.update_datalim([(0, 0), *(1.1 * planes[:, :2])])
    ax.autoscale_view()
    ax.set(aspect="equal", xlim=ax.get_xlim(), ylim=ax.get_ylim())
    reach = 2 * np.abs([ax.get_xlim(), ax.get_ylim()]).max()

    (ring,) = ax.plot([], [], "o", ms=15, mfc="none", mec="crimson", mew=2, label="mistake")
    (old,) = ax.plot([], [], "--", color="0.55", label="w")
    (new,) = ax.plot([], [], color="black", label="w + y x")
    arrows: list[Any] = [
        ax.annotate("", (0, 0), (0, 0), arrowprops={"arrowstyle": "-|>", "color": colour, "lw": 2})
        for colour in ("0.55", "crimson", "black")
    ]
    add_legend(ax)

    def draw(frame: int) -> list[Any]:
        before, after, origin = planes[frame], planes[frame + 1], np.zeros(2)
        ring.set_data(places[frame, :, None])
        old.set_data(_line_of(before, reach))
        new.set_data(_line_of(after, reach))
        ends = (origin, before[:2]), (before[:2], after[:2]), (origin, after[:2])
        for arrow, (tail, head) in zip(arrows, ends, strict=True):
            arrow.xy, arrow.xyann = head, tail
        ax.set_title(f"Update {frame + 1:,} of {result.iterations:,}: row {mistaken[frame]:,}")
        return [ring, old, new, *arrows]

    draw(0)
    animation = import_extra("matplotlib.animation", "plot")
    return animation.FuncAnimation(ax.get_figure(root=True), draw, count, interval=900)


def novikoff(
    X: Any,
    y: Any = None,
    ax: "Axes | None" = None,
    *,
    intercept: bool = True,
    label: str | None = None,
) -> "Axes":
    """Novikoff's proof, on a run of the perceptron. With no y, X is a bare system.

    On unit rows, let the unit vector w* have the best margin ρ. After k updates w·w* >= k ρ and
    ‖w‖ <= √k. As w·w* <= ‖w‖, the run must end before those two bounds cross, at k = 1/ρ².

    >>> import separability as sep
    >>> sep.plot.novikoff([[3, 4], [-3, 4]]).get_title()
    'The bound allows 1 update; it took 1'
    """
    rows = _unit_rows(X, y, intercept)
    best = widest(pose_bare(rows)[0], Budget())
    if best.hyperplane is None or not best.margin:
        raise InputError("novikoff needs data that is separable")
    trace = trace_of(find_halfspace(rows, method=Perceptron(trace=True)))
    ax, limit = axes_for(ax), best.margin**-2
    steps, planes, k = trace.iterations[1:], trace.planes[1:], np.geomspace(1, limit, 50)
    for colour, measured, name, bound, bound_name in (
        ("tab:red", np.linalg.norm(planes, axis=1), "‖w‖", np.sqrt(k), "√k"),
        ("tab:blue", planes @ best.hyperplane.coef, "w·w*", k * best.margin, "k ρ"),
    ):
        ax.plot(steps, measured, color=colour, label=curve_name(label, name, alone=False))
        ax.plot(k, bound, "--", color=colour, linewidth=1, label=bound_name)
    ax.plot(limit, 1 / best.margin, "o", color="black", label="k = 1/ρ²")
    ax.set(xscale="log", yscale="log", xlabel="updates k", ylabel="length")
    ax.set_title(
        f"The bound allows {counted(int(limit * (1 + 1e-6)), 'update')}; it took {steps[-1]:,}"
    )
    add_legend(ax)
    return ax


def sphere(
    X: Any,
    y: Any = None,
    ax: "Axes | None" = None,
    *,
    intercept: bool = True,
    label: str | None = None,
) -> "Axes":
    """The signed rows on the unit sphere, and the cone of all w with A w > 0.

    The rows must have three entries: two columns and an intercept, or a bare system of three.
    Each row's great circle bounds the w that get it right. The sphere is seen from the best w,
    so rows on its far side, which are drawn hollow, show that there is no plane.

    >>> import separability as sep
    >>> sep.plot.sphere([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]).get_title()
    'No w has A w > 0'
    """
    rows = _unit_rows(X, y, intercept)
    if rows.shape[1] != 3:
        raise InputError(f"sphere draws rows of three entries, not of {rows.shape[1]:,}")
    best = widest(pose_bare(rows)[0], Budget()).hyperplane
    facing = rows.sum(axis=0) if best is None else best.coef
    frame = np.linalg.svd(facing[None])[2][::-1]  # its last axis points at the viewer
    rows = rows @ frame.T * (1 if frame[2] @ facing >= 0 else -1)
    ax, turn = axes_for(ax), np.linspace(0, 2 * np.pi, 721)
    circle = np.column_stack([np.cos(turn), np.sin(turn)])
    ax.plot(*circle.T, color="black", linewidth=1)
    shown = rows[sample_rows(np.arange(len(rows)), 3)]
    for row in shown[np.argsort(shown[:, 2])[:60]]:
        edge = circle @ np.linalg.svd(row[None])[2][1:]
        ax.plot(*np.where(edge[:, 2:] >= 0, edge[:, :2], np.nan).T, color="0.75", linewidth=0.6)
    for side, face, name in (
        (shown[:, 2] > 0, "C0", "rows"),
        (shown[:, 2] <= 0, "white", "behind"),
    ):
        if side.any():
            name = curve_name(label, name, alone=False)
            ax.plot(*shown[side, :2].T, "o", ms=5, color="C0", mfc=face, label=name)
    if best is not None:
        # Along each meridian from the best w, the cone ends where the first row's score does.
        angles = np.array([np.arctan2(rows[:, 2], -rows[:, :2] @ way).min() for way in circle])
        outline = np.sin(np.minimum(angles, np.pi / 2))[:, None] * circle
        ax.fill(*outline.T, color="tab:green", alpha=0.5, zorder=3, label="feasible cone")
        ax.plot(0, 0, "+", color="black", zorder=4, label="best w")
    ax.set(aspect="equal", title="No w has A w > 0" if best is None else "The w with A w > 0")
    ax.set_axis_off()
    add_legend(ax)
    return ax


def _unit_rows(X: Any, y: Any, intercept: bool) -> Floats:
    system = (pose_bare(X) if y is None else pose(X, y, intercept=intercept))[0]
    return densified(signed_block(system))


def _line_of(w: Floats, reach: float) -> Floats:
    """Two far points of the line where w scores zero, as a column each; none if w has no line."""
    length = np.hypot(*w[:2])
    if not length:
        return np.empty((2, 0))
    foot, along = -w[2:].sum() * w[:2] / length**2, np.array([w[1], -w[0]]) / length
    return np.column_stack([foot - reach * along, foot + reach * along])
