"""What every picture needs: axes, inert text, a legend, and a file that is written whole."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from separability._errors import import_extra, require_choice
from separability._files import require_writable, written_whole
from separability._text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MARKERS = "osD^vPX"
_LETTERS_PER_INCH = 16


def axes_for(ax: "Axes | None") -> "Axes":
    if ax is not None:
        return ax
    return import_extra("matplotlib.pyplot", "plot").subplots(layout="constrained")[1]


def plain_text(value: object) -> str:
    """Text that matplotlib shows as it is: not as mathematics, and not hidden from a legend."""
    text = printable(value).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def curve_name(label: str | None, name: object, alone: bool = True) -> str:
    """A curve's entry in the legend. The caller's `label` replaces a lone name, or leads it."""
    if label is None:
        return plain_text(name)
    return plain_text(label if alone or name == "" else f"{label}: {name}")


def curve_style(ax: "Axes") -> dict[str, Any]:
    """For the next named curve. Each is thinner than the last, so equal curves all show."""
    number = len(ax.get_legend_handles_labels()[1])
    size = 0.85 ** min(number, 5)
    return {"marker": _MARKERS[number % len(_MARKERS)], "ms": 7 * size, "linewidth": 2.2 * size}


def _letters_across(ax: "Axes") -> float:
    """Roughly how many small letters fit side by side under the axes."""
    figure: Any = ax.get_figure(root=True)
    return _LETTERS_PER_INCH * ax.get_position().width * figure.get_figwidth()


def tick_at(ax: "Axes", values: Any) -> None:
    """Label a log axis at the values that were run, each clear of the last."""
    distinct = sorted(set(values))
    labels = {value: f"{value:,.3g}" if value < 100 else f"{value:,.0f}" for value in distinct}
    room = (distinct[-1] / distinct[0]) ** (
        (3 + max(map(len, labels.values()))) / _letters_across(ax)
    )
    ticks = [distinct[0]]
    for value in distinct[1:]:
        if value / ticks[-1] > room:
            ticks.append(value)
    ax.set_xticks(ticks, [labels[tick] for tick in ticks])
    ax.set_xticks([], minor=True)


def add_legend(ax: "Axes") -> None:
    """Under the axes, where it can cover nothing. A figure with no layout gets one to fit it."""
    from matplotlib.transforms import offset_copy

    names = ax.get_legend_handles_labels()[1]
    if not names:
        return
    figure: Any = ax.get_figure(root=True)
    if figure.get_layout_engine() is None:
        figure.set_layout_engine("tight")
    ax.legend(
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=offset_copy(ax.transAxes, figure, y=-32, units="points"),
        ncols=max(1, int(_letters_across(ax) / (max(map(len, names)) + 8))),
        fontsize="small",
        frameon=False,
    )


def axes_for_file(path: Path) -> "Axes":
    """Axes that need no display. A path that cannot take a picture is refused now."""
    require_choice("picture format", path.suffix.lower(), (".png", ".svg", ".pdf"))
    require_writable(path)
    return import_extra("matplotlib.figure", "plot").Figure(layout="constrained").add_subplot()


def save(ax: "Axes", path: Path) -> None:
    with written_whole(path) as draft:
        ax.get_figure(root=True).savefig(draft, dpi=150)  # type: ignore[union-attr]
