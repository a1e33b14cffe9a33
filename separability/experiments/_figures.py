"""A sweep's figures: measurements with their intervals, and theory dashed beside them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from separability._errors import InputError, require_choice
from separability._figures import (
    add_legend,
    axes_for,
    curve_name,
    curve_style,
    plain_text,
    tick_at,
)
from separability.experiments._instances import as_list
from separability.experiments._report import fitted_value, setting, symbol
from separability.experiments._tables import (
    cell_columns,
    groups,
    held_fixed,
    points_on_axis,
    quantiles,
)
from separability.experiments._theory import (
    candes_sur_boundary,
    cover_probability,
    gardner_capacity,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from separability.experiments._sweep import Sweep

_SPECIAL = ("survival", "margins", "feasibility", "gardner")

_ACROSS = "position on the axis"  # no family can have an argument of this name
_FEWEST_DRAWS = 10
_BAND: dict[str, Any] = {"alpha": 0.18, "linewidth": 0}
_THEORY: dict[str, Any] = {"linestyle": "--", "linewidth": 1}
_AXIS_NAMES = {"sigma": "noise σ", "d": "columns d", "m": "rows m", "condition": "condition number"}


def kinds_for(sweep: "Sweep") -> list[str]:
    """The figures that have something to show: a cost is drawn only against what varies."""
    fitted = {*sweep.exponents()["against"], *sweep.exponents(against="condition")["against"]}
    kinds = [*(kind for kind in _AXIS_NAMES if kind in fitted), *_SPECIAL]
    if sweep.family[0] != "random_labels":
        kinds.remove("gardner")
    return [kind for kind in kinds if len(_table(sweep, kind))]


def _table(sweep: "Sweep", kind: str, q: float = 0.5, of: str = "iterations") -> pd.DataFrame:
    if kind == "survival":
        return sweep.survival(of=of)
    if kind == "gardner":
        return sweep.kappas().dropna(subset="kappa")
    if kind in _SPECIAL:
        return sweep.small_margins() if kind == "margins" else sweep.feasibility()
    table = sweep.quantiles([q], of=of)
    if kind not in cell_columns(sweep.trials):
        placed, held = points_on_axis(sweep.trials, kind)
        table = quantiles(placed, [q], of, 0.95, set(), [*held, kind])
    return table[(table[kind] > 0) & table["low"].notna()] if len(table) else table


def draw(
    sweep: "Sweep",
    kind: str,
    q: float,
    of: str,
    where: Mapping[str, Any],
    theory: bool,
    label: str | None,
    ax: "Axes | None",
) -> "Axes":
    numbers = sweep.trials.select_dtypes("number").columns
    require_choice("kind of figure", kind, [*_SPECIAL, *numbers])
    table = _table(sweep, kind, q, of)
    for name, values in where.items():
        require_choice("column", name, ["method", *cell_columns(sweep.trials)])
        if absent := [v for v in as_list(values) if v not in sweep.trials[name].unique().tolist()]:
            raise InputError(f"where: no trial has {name} = {absent[0]!r}")
        if name in table:  # margins and feasibility are the same for every method
            table = table[table[name].isin(as_list(values))]
        elif name == "sigma":
            raise InputError(f"where: the draws of every σ are pooled in a figure against {kind}")
    if table.empty:
        needed = "feasible draw with σ above 0" if kind == "sigma" else "feasible draw"
        raise InputError(f"nothing to draw for {kind!r}: no {needed} has a measured value")
    ax = axes_for(ax)
    if kind == "survival":
        _survival(ax, sweep, table, of, theory, label)
    elif kind == "margins":
        _margins(ax, sweep, table, theory, label)
    elif kind == "gardner":
        _kappas(ax, sweep, table, theory, label)
    elif kind == "feasibility":
        _feasibility(ax, sweep, table, theory, label)
    else:
        _costs(ax, sweep, table, kind, q, of, theory, label, fitted=kind not in where)
    ax.grid(alpha=0.25, linewidth=0.5)
    ax.spines[["top", "right"]].set_visible(False)
    add_legend(ax)
    return ax


def _costs(
    ax: "Axes",
    sweep: "Sweep",
    table: pd.DataFrame,
    against: str,
    q: float,
    of: str,
    theory: bool,
    name: str | None,
    fitted: bool,
) -> None:
    """`fitted` is False where the sweep's slopes rest on points that are not shown."""
    fits = sweep.exponents(q, of=of, against=against)
    units = {method["label"]: method["unit"] for method in sweep.settings["methods"]}
    by = ["method", *points_on_axis(sweep.trials, against)[1]]
    for label, line in _series(sweep, table, by, name):
        line = line.sort_values(against)
        first = line.iloc[0]
        if of == "iterations" and len({*units.values()}) > 1:
            label += f" ({plain_text(units[first['method']])})"
        for fit in fits[(fits[by] == first[by]).all(axis=1)].to_dict("records"):
            if fitted and fit["law"] in ("power", "exponential"):
                law = "slope" if fit["law"] == "power" else "exponential, factor"
                label += f"{': ' if label else ''}{law} {fitted_value(fit).replace('-', '−')}"
        (drawn,) = ax.plot(line[against], line["estimate"], label=label, **curve_style(ax))
        colour = drawn.get_color()
        ax.fill_between(line[against], line["low"], line["high"], color=colour, **_BAND)
        # An interval with no upper end, as past a cap, is an arrow from its lower one.
        unbounded = line[np.isinf(line["high"]) & (line["low"] > 0)]
        ax.plot(
            unbounded[against], unbounded["low"], ls="", marker=r"$\uparrow$", ms=14, color=colour
        )
        if theory and line["bound"].notna().any():
            ax.plot(line[against], line["bound"], color=colour, **_THEORY)
    if theory and table["bound"].notna().any():
        ax.plot([], [], color="grey", label="bound on the perceptron's updates", **_THEORY)
    level = "median" if q == 0.5 else f"{q:g} quantile of"
    ax.set(
        xscale="log",
        xlabel=_AXIS_NAMES.get(against, plain_text(against)),
        ylabel=f"{level} {_cost_name(sweep, of)}",
    )
    if (table["estimate"] == 0).any():
        ax.set_yscale("symlog", linthresh=1)
        ax.set_ylim(bottom=0)
    elif (table["estimate"] > 0).any() or table["low"].between(0, np.inf, "neither").any():
        ax.set_yscale("log")
    if against in cell_columns(sweep.trials):
        tick_at(ax, table[against])


def _survival(
    ax: "Axes", sweep: "Sweep", table: pd.DataFrame, of: str, theory: bool, name: str | None
) -> None:
    by = ["method", *cell_columns(sweep.trials)]
    curves = [*_series(sweep, table, by, name)]
    for label, line in curves:
        _steps(ax, line[of], line["survival"], line, label, len(curves))
    ax.set(
        xlabel=f"{_cost_name(sweep, of)} t", ylabel="share of feasible draws that need more than t"
    )
    seen = table[(table["survival"] > 0) & (table[of] > 0)]
    if seen.empty:
        return
    ax.set(xscale="log", yscale="log", ylim=(seen["survival"].min() / 2, 1.3))
    if theory and sweep.bounds_apply and of == "iterations" and (seen["sigma"] > 0).any():
        # The tail bound is a multiple of t^(−½), drawn here as the least that covers the data.
        ends = np.array([seen[of].min(), seen[of].max()])
        height = 1.5 * (seen["survival"] * np.sqrt(seen[of])).max()
        ax.plot(ends, height / np.sqrt(ends), color="black", label="slope −½", **_THEORY)


def _margins(
    ax: "Axes", sweep: "Sweep", table: pd.DataFrame, theory: bool, name: str | None
) -> None:
    lowest, curves = 1.0, [*_series(sweep, table, cell_columns(sweep.trials), name)]
    for label, line in curves:
        if len(line) >= 10 * _FEWEST_DRAWS:  # the first few steps are all sampling error
            line = line.iloc[_FEWEST_DRAWS - 1 :]
        lowest = min(lowest, line["share"].min())
        colour = _steps(ax, line["epsilon"], line["share"], line, label or "measured", len(curves))
        if theory and line["bound"].notna().any():
            ax.plot(line["epsilon"], line["bound"], color=colour, **_THEORY)
    if theory and table["bound"].notna().any():
        ax.plot([], [], color="grey", label="bound G √m ε / σ", **_THEORY)
    ax.set(xscale="log", yscale="log", ylim=(lowest / 2, 1.3))
    ax.set(xlabel="margin ε", ylabel="share of draws with 0 < ρ ≤ ε")


def _feasibility(
    ax: "Axes", sweep: "Sweep", table: pd.DataFrame, theory: bool, name: str | None
) -> None:
    """Against m/d if that varies, else against σ."""
    ratios = table["m"] / table["d"]
    against = "sigma" if ratios.nunique() == 1 else "m" if table["m"].nunique() > 1 else "d"
    table = table.assign(**{_ACROSS: table["sigma"] if against == "sigma" else ratios})
    by = held_fixed(sweep.trials, against)
    family, fixed = sweep.family if theory and against != "sigma" else (None, {})
    for label, line in _series(sweep, table, by, name):
        line = line.sort_values(_ACROSS)
        errors = [line["share"] - line["low"], line["high"] - line["share"]]
        style = curve_style(ax)["marker"] + ("" if family == "random_labels" else "-")
        drawn = ax.errorbar(
            line[_ACROSS], line["share"], errors, fmt=style, ms=4, lw=1, label=label
        )
        colour = drawn[0].get_color()
        if family == "random_labels" and line["d"].nunique() == 1:
            d, m = line["d"].iloc[0], np.arange(line["m"].min(), line["m"].max() + 1)
            ax.plot(m / d, cover_probability(m, d), color=colour, **_THEORY)
        elif family == "random_labels":
            ax.plot(line[_ACROSS], line["cover"], color=colour, **_THEORY)
        elif family == "logistic" and not line["sigma"].any():
            signal = (fixed | line.iloc[0].to_dict()).get("signal", 1.0)
            ax.axvline(1 / candes_sur_boundary(signal), color=colour, **_THEORY)
    if family == "random_labels" or (family == "logistic" and (table["sigma"] == 0).any()):
        curve = "Cover's curve" if family == "random_labels" else "Candès–Sur boundary"
        ax.plot([], [], color="grey", label=curve, **_THEORY)
    ax.set(ylabel="share of draws that are feasible", ylim=(-0.03, 1.03))
    ax.set_xlabel(_AXIS_NAMES["sigma"] if against == "sigma" else "rows per column, m / d")
    positive = table["sigma"][table["sigma"] > 0]
    if against == "sigma" and len(positive) == len(table):
        ax.set_xscale("log")
        tick_at(ax, positive)
    elif against == "sigma" and len(positive):
        linear = 10 ** math.floor(math.log10(positive.min()))
        ax.set_xscale("symlog", linthresh=linear)
        ax.set_xlim(-linear / 5, 1.5 * positive.max())


def _kappas(
    ax: "Axes", sweep: "Sweep", table: pd.DataFrame, theory: bool, name: str | None
) -> None:
    table = table.assign(**{_ACROSS: table["m"] / table["d"]})
    by = held_fixed(sweep.trials, "m" if table["m"].nunique() > 1 else "d")
    for label, line in _series(sweep, table, by, name):
        ends = np.nan_to_num([line["kappa"] - line["low"], line["high"] - line["kappa"]], posinf=0)
        style = {"fmt": curve_style(ax)["marker"], "ms": 4, "lw": 1, "label": label or "measured"}
        ax.errorbar(line[_ACROSS], line["kappa"], ends, **style)
    if theory and sweep.family[0] == "random_labels":
        curve = np.linspace(0, 1.1 * max(table["gardner"].max(), 0.1))
        ax.plot(gardner_capacity(curve), curve, color="grey", label="Gardner's curve", **_THEORY)
    ax.set(xlabel="rows per column, m / d", ylabel="median margin κ")


def _series(
    sweep: "Sweep", table: pd.DataFrame, by: Sequence[str], label: str | None
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each curve, labelled by what sets it apart from the others."""
    telling: list[str] = []
    curves = 1
    for name in reversed(by):  # from σ backwards, so that m is left out where d implies it
        if (count := len(table[[*telling, name]].drop_duplicates())) > curves:
            telling, curves = [*telling, name], count
    for values, line in groups(table, by):
        parts = [
            f"{symbol(n)} = {setting(values[n])}" for n in by if n in telling and n != "method"
        ]
        own = ", ".join([sweep.title_of(values["method"]), *parts] if "method" in by else parts)
        yield curve_name(label, own, alone=curves == 1), line


def _steps(ax: "Axes", x: Any, y: Any, line: pd.DataFrame, label: str, curves: int) -> Any:
    (drawn,) = ax.step(x, y, where="post", label=label, marker="o" if len(x) == 1 else "")
    band = _BAND | {"alpha": _BAND["alpha"] * min(1, 3 / curves)}  # many bands add up to mud
    ax.fill_between(x, line["low"], line["high"], step="post", color=drawn.get_color(), **band)
    return drawn.get_color()


def _cost_name(sweep: "Sweep", of: str) -> str:
    units = {method["unit"] for method in sweep.settings["methods"]}
    return plain_text(units.pop()) if of == "iterations" and len(units) == 1 else plain_text(of)
