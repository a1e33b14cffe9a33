"""A picture of the table that `check_many` gives."""

from typing import TYPE_CHECKING, Any

import numpy as np

from separability._answer.chance import WORTH_A_CAUTION
from separability._errors import InputError
from separability._figures import add_legend, axes_for, curve_name, curve_style, plain_text
from separability._questions.many.table import LabellingTable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NAMED, _INCHES_PER_NAME = 60, 0.17
_LEFT, _RIGHT = 0.02, 0.98  # of the axes, for labellings with no margin or an infinite one


def labellings(
    table: LabellingTable, ax: "Axes | None" = None, *, label: str | None = None
) -> "Axes":
    """Each labelling's verdict and margin. Past 60, the share that separate by class size.

    >>> import separability as sep
    >>> table = sep.check_many([0, 1, 2], [[0, 0], [0, 1], [1, 0]])
    >>> sep.plot.labellings(table).get_xlabel()
    'margin of the plane found'
    """
    needed = {"positives", "separable", "margin", "shuffled_chance"}
    if not (isinstance(table, LabellingTable) and needed <= set(table.columns)):
        raise InputError("labellings draws a table from check_many, with all its columns")
    ax = axes_for(ax)
    if len(table) > _MOST_NAMED:
        _shares(table, ax, label)
    else:
        _margins(table, ax, label)
        figure: Any = ax.get_figure(root=True)
        if len(figure.axes) == 1:
            figure.set_figheight(max(figure.get_figheight(), 2 + _INCHES_PER_NAME * len(table)))
    add_legend(ax)
    return ax


def _margins(table: LabellingTable, ax: "Axes", label: str | None) -> None:
    margins, places, verdicts = (
        table["margin"].to_numpy(),
        np.arange(len(table)),
        table["separable"],
    )
    is_lucky, is_finite = table["shuffled_chance"] >= WORTH_A_CAUTION, np.isfinite(margins)
    colour = f"C{len({line.get_color() for line in ax.lines})}"
    for chosen, edge, style, name in (
        (is_finite & ~is_lucky, None, {"marker": "o"}, "separable"),
        (
            is_finite & is_lucky,
            None,
            {"marker": "o", "mfc": "white"},
            "separable, perhaps by chance",
        ),
        (np.isinf(margins), _RIGHT, {"marker": ">"}, "one class"),
        (verdicts.eq(False), _LEFT, {"marker": "x"}, "not separable"),
        (verdicts.isna(), _LEFT, {"marker": "$?$"}, "undecided"),
    ):
        if (chosen := np.asarray(chosen)).any():
            options: Any = style | {"color": colour, "label": curve_name(label, name, alone=False)}
            if edge is not None:
                options |= {"transform": ax.get_yaxis_transform(), "scalex": False}
            x = margins[chosen] if edge is None else np.full(chosen.sum(), edge)
            ax.plot(x, places[chosen], linestyle="", **options)
    ax.set_xscale("log" if (margins[is_finite] > 0).any() else "linear")
    ax.margins(x=0.1)
    ax.set_yticks(places, [plain_text(name) for name in table["labelling"]], fontsize="small")
    ax.set(xlabel="margin of the plane found", ylim=(len(table) - 0.5 + (not len(table)), -0.5))
    ax.grid(axis="y", color="0.9")


def _shares(table: LabellingTable, ax: "Axes", label: str | None) -> None:
    decided = table.loc[table["separable"].notna(), ["positives", "separable"]].astype(float)
    shares = decided.groupby("positives")["separable"].mean()
    name = curve_name(label, f"{len(decided):,} labellings decided")
    ax.plot(shares.index, shares, label=name, **curve_style(ax))
    ax.set(xlabel="rows in the positive class", ylabel="share that separate", ylim=(-0.03, 1.03))
