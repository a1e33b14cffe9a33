"""Pictures of the tables that `compare` gives."""

from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from separability._errors import require_choice
from separability._figures import add_legend, axes_for, curve_name, curve_style, plain_text, tick_at

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes


_DASHES = "-", "-", "--", "-", ":"  # so that a curve shows through one that lies on it
_MEASURES = {"iterations": "iterations", "margin": "margin", "solve_seconds": "seconds to solve"}


def against(
    table: "pandas.DataFrame",
    x: str,
    measure: str = "iterations",
    ax: "Axes | None" = None,
    *,
    label: str | None = None,
) -> "Axes":
    """A line a method, on log axes, from `compare` tables stacked with a column `x` added.

    `measure` is a column such as "iterations", "margin" or "solve_seconds"; rows with the same x
    give their median, and a band between their quartiles. A hollow marker includes a run that
    ended undecided, so its cost is a floor.

    >>> import pandas as pd, separability as sep
    >>> tables = [sep.compare(sep.experiments.bits(d), methods="auto").assign(d=d) for d in (2, 4)]
    >>> sep.plot.against(pd.concat(tables), "d").lines[0].get_label()
    'auto'
    """
    _require_numbers(table, x, measure)
    ax = axes_for(ax)
    for (method, runs), dashes in zip(table.groupby("method", sort=False), cycle(_DASHES)):
        measured = runs[measure].astype(float).groupby(runs[x].to_numpy())
        values, decided = measured.median(), runs["separable"].notna().groupby(runs[x]).all()
        name = curve_name(label, method, table["method"].nunique() == 1)
        (line,) = ax.plot(values.index, values, linestyle=dashes, label=name, **curve_style(ax))
        colour, quartiles = line.get_color(), (measured.quantile(0.25), measured.quantile(0.75))
        ax.fill_between(values.index, *quartiles, color=colour, alpha=0.18, linewidth=0)
        hollow: Any = {"marker": line.get_marker(), "ms": line.get_markersize(), "mfc": "white"}
        ax.plot(values[~decided], linestyle="", color=colour, **hollow)
    ax.set(xscale="log", yscale="log", xlabel=plain_text(x))
    if (table[x] > 0).any():
        tick_at(ax, table[x][table[x] > 0])
    ax.set_ylabel(plain_text(_MEASURES.get(measure, measure)))
    add_legend(ax)
    return ax


def comparison(
    table: "pandas.DataFrame",
    measure: str = "solve_seconds",
    ax: "Axes | None" = None,
    *,
    label: str | None = None,
) -> "Axes":
    """One `compare` table, with a dot for each method. Undecided runs are hollow.

    >>> import separability as sep
    >>> sep.plot.comparison(sep.compare([0, 1], [0, 1], "auto")).get_xlabel()
    'seconds to solve'
    """
    _require_numbers(table, measure)
    ax = axes_for(ax)
    values, places = table[measure].astype(float), np.arange(len(table))
    decided = table["separable"].notna().to_numpy()
    colour = f"C{len(ax.get_legend_handles_labels()[1])}"
    for chosen, face, outcome in ((decided, colour, "proved"), (~decided, "white", "undecided")):
        if chosen.any():
            name = curve_name(label, outcome, alone=False)
            ax.plot(values[chosen], places[chosen], "o", color=colour, mfc=face, label=name)
    ax.set_yticks(places, [plain_text(method) for method in table["method"]])
    ax.set_xscale("log" if (values > 0).any() else "linear")
    ax.set(xlabel=plain_text(_MEASURES.get(measure, measure)), ylim=(len(table) - 0.5, -0.5))
    ax.grid(axis="y", color="0.9")
    add_legend(ax)
    return ax


def _require_numbers(table: "pandas.DataFrame", *columns: str) -> None:
    for name in columns:
        require_choice("column of numbers", name, list(table.select_dtypes("number").columns))
