"""What every picture needs: axes, inert text, and a file that is written whole."""

from pathlib import Path
from typing import TYPE_CHECKING

from separability._errors import import_extra, require_choice
from separability._files import require_writable, written_whole
from separability._text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def axes_for(ax: "Axes | None") -> "Axes":
    if ax is not None:
        return ax
    return import_extra("matplotlib.pyplot", "plot").subplots(layout="constrained")[1]


def plain_text(value: object) -> str:
    """Text that matplotlib shows as it is: not as mathematics, and not hidden from a legend."""
    text = printable(value).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def axes_for_file(path: Path) -> "Axes":
    """Axes that need no display. A path that cannot take a picture is refused now."""
    require_choice("picture format", path.suffix.lower(), (".png", ".svg", ".pdf"))
    require_writable(path)
    return import_extra("matplotlib.figure", "plot").Figure(layout="constrained").add_subplot()


def save(ax: "Axes", path: Path) -> None:
    with written_whole(path) as draft:
        ax.get_figure(root=True).savefig(draft, dpi=150)  # type: ignore[union-attr]
