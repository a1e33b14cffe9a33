"""A sweep's records as a tidy frame, and the statistics of that frame, cell by cell."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from separability._account import Stop
from separability._answer.chance import cover_probability
from separability.experiments._journal import RUN_FIELDS, TRIAL_FIELDS, Contents
from separability.experiments._perturbation import beyond_theorem, theorem_speaks
from separability.experiments._program_trial import COUNTED
from separability.experiments._statistics import Costs, growth, share
from separability.experiments._theory import gardner_margin, small_margin_bound, update_bound

_TRIAL_COLUMNS = {
    "m": "int64",
    "d": "int64",
    "sigma": "float64",
    "trial": "int64",
    "seed": "int64",
    "method": "str",
    "feasible": "bool",
    "iterations": "Int64",
    "unit": "str",
    "seconds": "float64",
    "solved": "bool",
    "capped": "bool",
    "stop": "str",
    "margin": "float64",
    "margin_lower": "float64",
    "margin_upper": "float64",
    "found_margin": "float64",
    "radius": "float64",
    "beyond_theorem": "bool",
    "condition": "float64",
    "condition_lower": "float64",
    "condition_upper": "float64",
    "kappa": "float64",
}
_PROGRAM_COLUMNS = {"outcome": "str", "optimum": "float64"}
OUTCOMES = ("optimal", "unbounded", "infeasible")
COSTS = ("iterations", "seconds")
_FIT_COLUMNS = (
    *("exponent", "low", "high", "misfit", "points", "left_out"),
    *("law", "factor", "factor_low", "factor_high", "factor_misfit"),
)
_TAKEN_NAMES = {
    *_FIT_COLUMNS,
    *_TRIAL_COLUMNS,
    *_PROGRAM_COLUMNS,
    *OUTCOMES,
    *("trials", "share", "low", "high", "cover", "runs", "failed", "q", "estimate", "bound"),
    *("survival", "start", "slope", "epsilon", "against", "gardner"),
}
_NOT_RUN = dict.fromkeys(RUN_FIELDS) | {"stop": "infeasible"}
_BINS, _FEWEST_IN_BIN = 8, 5
_CAPS = (Stop.ITERATION_LIMIT.value, Stop.TIME_LIMIT.value)

Row = dict[str, Any]


def size_columns(settings: dict[str, Any]) -> list[Row]:
    """Each size's columns: the family's own arguments, then the system's m and d."""
    sizes = settings["sizes"]
    names = {
        name: f"family_{name}" if name in _TAKEN_NAMES else name
        for name in sizes[0]["arguments"]
        if name not in ("m", "d") or any(size["arguments"][name] != size[name] for size in sizes)
    }
    return [
        {column: size["arguments"][name] for name, column in names.items()}
        | {"m": size["m"], "d": size["d"]}
        for size in sizes
    ]


def trials_frame(contents: Contents) -> pd.DataFrame:
    settings = contents.settings
    sizes, methods = size_columns(settings), settings["methods"]
    position = {sigma: place for place, sigma in enumerate(settings["sigmas"])}
    rows = []
    for key in sorted(contents.records, key=lambda key: key._replace(sigma=position[key.sigma])):
        record, size = contents.records[key], sizes[key.size]
        shared = size | {name: record[name] for name in ("sigma", "trial", *TRIAL_FIELDS)}
        shared["beyond_theorem"] = theorem_speaks(settings) and beyond_theorem(key.sigma, size["d"])
        shared |= _conditions(record) | {name: record.get(name) for name in _PROGRAM_COLUMNS}
        shared["kappa"] = _kappa(record, size["d"], settings)
        for method, run in zip(methods, record["runs"] or [_NOT_RUN] * len(methods), strict=True):
            if run is None:
                continue
            outcome = {
                "solved": run["stop"] in (Stop.PROVED, COUNTED),
                "capped": run["stop"] in _CAPS,
            }
            rows.append(
                shared | run | outcome | {"method": method["label"], "unit": method["unit"]}
            )
    columns: dict[str, Any] = dict.fromkeys(sizes[0]) | _TRIAL_COLUMNS
    columns |= _PROGRAM_COLUMNS if settings["programs"] else {}
    return pd.DataFrame(
        {name: _column([row[name] for row in rows], kind) for name, kind in columns.items()}
    )


def _kappa(record: Row, d: int, settings: dict[str, Any]) -> float:
    """Gardner's margin: ρ once the entries are scaled to a mean square of 1."""
    if record["margin"] is None or settings["programs"]:
        return np.nan
    model, sigma = settings["model"], record["sigma"]
    is_even = not sigma or (isinstance(model["law"], str) and model["entries"] == "all")
    if model["scale"] == "rows" and is_even:  # the model fixes it, even for files with no "rms"
        return record["margin"] / np.sqrt(1 / d + sigma**2)
    return record["margin"] / (record.get("rms") or np.nan)


def _conditions(record: Row) -> Row:
    """R over the distance from 0 to the boundary of the rows' hull, from outside or inside."""
    outside = record["margin"] is not None
    names = (
        ("margin", "margin_upper", "margin_lower")
        if outside
        else ("depth_upper", "depth_upper", "depth_lower")
    )
    with np.errstate(all="ignore"):
        values = record["radius"] / np.array([record.get(name) for name in names], np.float64)
    return dict(zip(("condition", "condition_lower", "condition_upper"), values, strict=True))


def _column(values: list[Any], kind: str | None) -> Any:
    if kind is None:
        return values
    return pd.array(values, dtype=kind) if kind in ("str", "Int64") else np.array(values, kind)


def cell_columns(trials: pd.DataFrame) -> list[str]:
    """The columns that tell one size and σ from another."""
    return list(trials.columns[: trials.columns.get_loc("sigma") + 1])


def groups(frame: pd.DataFrame, by: Sequence[str]) -> Iterator[tuple[Row, pd.DataFrame]]:
    if not by:
        yield {}, frame
        return
    for values, rows in frame.groupby(list(by), sort=False):
        yield dict(zip(by, values, strict=True)), rows


def feasibility(trials: pd.DataFrame, confidence: float) -> pd.DataFrame:
    rows = []
    for cell, draws in _draws(trials):
        feasible = int(draws["feasible"].sum())
        value, low, high = share(feasible, len(draws), confidence)
        rows.append(
            cell
            | {"trials": len(draws), "feasible": feasible, "share": value, "low": low, "high": high}
            | (
                {name: int((draws["outcome"] == name).sum()) for name in OUTCOMES}
                if "outcome" in draws
                else {"cover": cover_probability(cell["m"], cell["d"])}
            )
        )
    return pd.DataFrame(rows)


def quantiles(
    trials: pd.DataFrame,
    levels: Sequence[float],
    of: str,
    confidence: float,
    bounded: set[str],
    by: Sequence[str] | None = None,
) -> pd.DataFrame:
    """`bounded` holds the labels of the methods to which the bound on updates applies."""
    rows = []
    for cell, draws in _runs(trials, by):
        runs, costs = draws[draws["feasible"]], _costs(draws, of)
        capped, solved = int(runs["capped"].sum()), int(runs["solved"].sum())
        counts = {"runs": len(runs), "capped": capped, "failed": len(runs) - capped - solved}
        for q in levels:
            value, low, high = costs.quantile(q, confidence)
            bound = np.nan
            if of == "iterations" and cell["method"] in bounded and cell["sigma"] and len(runs):
                # The quantile is among feasible draws, and δ is a share of all draws.
                delta = (1 - q) * len(runs) / len(draws)
                bound = update_bound(delta, radius=draws["radius"].max(), **_noise_and_shape(cell))
            interval = {"estimate": value, "low": low, "high": high}
            rows.append(cell | counts | {"q": q} | interval | {"bound": bound})
    return pd.DataFrame(rows)


def kappas(trials: pd.DataFrame, confidence: float) -> pd.DataFrame:
    rows = []
    for cell, draws in _draws(trials):
        # An infeasible draw ranks below every other. Leaving it out would raise the median.
        values = draws["kappa"].where(draws["feasible"], 0).dropna().to_numpy()
        median = Costs(values, np.zeros(len(values), bool)).quantile(0.5, confidence)
        measured = dict(zip(("kappa", "low", "high"), median, strict=True))
        rows.append(cell | measured | {"gardner": gardner_margin(cell["m"] / cell["d"])})
    return pd.DataFrame(rows)


def survival(trials: pd.DataFrame, of: str, confidence: float) -> pd.DataFrame:
    curves = []
    for cell, draws in _runs(trials):
        times, (value, low, high) = _costs(draws, of).survival(confidence)
        curves.append(pd.DataFrame(cell | {of: times, "survival": value, "low": low, "high": high}))
    return pd.concat(curves, ignore_index=True)


def tail_slopes(trials: pd.DataFrame, top: float, of: str, confidence: float) -> pd.DataFrame:
    rows = []
    for cell, draws in _runs(trials):
        start, count, (slope, low, high) = _costs(draws, of).tail_slope(top, confidence)
        rows.append(
            cell | {"start": start, "runs": count, "slope": slope, "low": low, "high": high}
        )
    return pd.DataFrame(rows)


def small_margins(
    trials: pd.DataFrame, epsilons: Sequence[float] | None, confidence: float, bounded: bool
) -> pd.DataFrame:
    curves = []
    for cell, draws in _draws(trials):
        margins = np.sort(draws["margin"].dropna().to_numpy())
        points = np.unique(margins) if epsilons is None else np.array(epsilons, np.float64)
        value, low, high = share(np.searchsorted(margins, points, "right"), len(draws), confidence)
        applies = bounded and cell["sigma"] > 0
        bound = small_margin_bound(points, **_noise_and_shape(cell)) if applies else np.nan
        measured = {"epsilon": points, "share": value, "low": low, "high": high}
        curves.append(pd.DataFrame(cell | measured | {"bound": bound}))
    return pd.concat(curves, ignore_index=True)


def exponents(
    trials: pd.DataFrame, q: float, of: str, confidence: float, axes: Sequence[str] | None
) -> pd.DataFrame:
    rows = []
    for against in axes or ("sigma", "d", "m"):
        placed, held = points_on_axis(trials, against)
        if not axes and against == "m" and "d" not in held:
            continue  # m and d move together, and the fit in d has said all there is
        for fixed, line in groups(placed, ["method", *held]):
            samples = {at[against]: _costs(draws, of) for at, draws in groups(line, [against])}
            if len(samples) < 2:
                continue
            usable = {x: costs for x, costs in samples.items() if costs.point(q) > 0}
            fit = growth(np.array([*usable], np.float64), [*usable.values()], q, confidence)
            left_out = len(samples) - len(usable)
            power = *fit.exponent, fit.misfit, len(usable), left_out
            values = *power, fit.law, *fit.factor, fit.factor_misfit
            rows.append(fixed | {"against": against} | dict(zip(_FIT_COLUMNS, values, strict=True)))
    return pd.DataFrame(rows, columns=["method", "against", *cell_columns(trials), *_FIT_COLUMNS])


def points_on_axis(trials: pd.DataFrame, against: str) -> tuple[pd.DataFrame, list[str]]:
    """The rows that have a place on a log axis, and the columns that tell one line from another.

    A column that differs from draw to draw is cut into bins of equal width on that axis, and each
    value is replaced by the median of its bin. Bins with very few draws are left out.
    """
    values = trials[against].astype(np.float64)
    placed = trials[(values > 0) & (values < np.inf)]
    if against in cell_columns(trials):
        return placed, held_fixed(trials, against)
    sizes, placed = cell_columns(trials)[:-1], placed[placed["feasible"]]
    if placed.empty:
        return placed, sizes
    values = placed[against].astype(np.float64)
    bins = values.groupby(
        [
            *(placed[name] for name in ("method", *sizes)),
            pd.cut(np.log(values), _BINS, labels=False),
        ]
    )
    return placed.assign(**{against: bins.transform("median")})[
        bins.transform("size") >= _FEWEST_IN_BIN
    ], sizes


def held_fixed(trials: pd.DataFrame, against: str) -> list[str]:
    """The cell's columns that stay put along `against`: all but those that follow from it.

    In a square family m follows d. On a full grid nothing follows anything. Where some d has
    several m, a line along m keeps to one d, however the two are paired.
    """
    cells = trials[cell_columns(trials)].drop_duplicates()
    keeps_d = against == "m" and cells.groupby("d")["m"].nunique().max() > 1
    lines = cells["d"].to_numpy() if keeps_d else np.zeros(len(cells))
    on_a_line = cells.groupby(lines).nunique().max()
    at_a_point = cells.groupby([lines, cells[against].to_numpy()]).nunique().max()
    return [
        name for name in cells.columns.drop(against) if on_a_line[name] == 1 or at_a_point[name] > 1
    ]


def _costs(draws: pd.DataFrame, of: str) -> Costs:
    """Of the feasible draws. A run that ended short of its cap with no proved plane never ends."""
    if of not in COSTS:  # no cap hides these, and an infeasible draw may have one
        known = draws[of].dropna().to_numpy(np.float64)
        return Costs(known, np.zeros(len(known), bool))
    runs = draws[draws["feasible"]]
    values = runs[of].to_numpy(np.float64, na_value=np.nan)
    capped, solved = runs["capped"].to_numpy(), runs["solved"].to_numpy()
    if len(runs) and (np.isnan(values).all() or np.isnan(values[solved]).any()):
        return Costs(values[:0], capped[:0])  # the method does not count its steps
    return Costs(np.where(solved | capped, np.nan_to_num(values), np.inf), ~solved)


def _runs(
    trials: pd.DataFrame, by: Sequence[str] | None = None
) -> Iterator[tuple[Row, pd.DataFrame]]:
    for _, own in groups(trials, ["method"]):
        yield from groups(own, ["method", *(by or cell_columns(trials))])


def _draws(trials: pd.DataFrame) -> Iterator[tuple[Row, pd.DataFrame]]:
    """Each draw once, however many methods ran on it."""
    cell = cell_columns(trials)
    return groups(trials.drop_duplicates([*cell, "trial"]), cell)


def _noise_and_shape(cell: Row) -> Row:
    return {name: cell[name] for name in ("sigma", "m", "d")}
