"""A sweep in words and a small table."""

import math
from collections.abc import Iterator
from typing import Any

from separability._text import counted, printable
from separability.experiments._measurements import Measurements
from separability.experiments._perturbation import theorem_notes
from separability.experiments._tables import OUTCOMES, cell_columns

_SCALES = {
    "rows": "Rows scaled to norm 1",
    "matrix": "Rows scaled so that the longest has norm 1",
    "none": "Rows as given",
}
_ENTRIES = {
    "all": "every entry",
    "features": "every entry but the intercept's",
    "nonzero": "every nonzero entry",
}
_UNITS = {
    "rows": ", times the norm of its row",
    "matrix": ", times the largest norm of a row",
    "none": "",
}
_PARTS = {
    "all": "entry of A and b",
    "features": "entry of A",
    "nonzero": "nonzero entry of A and b",
}
_LAWS = {
    "gaussian": "N(0, σ²)",
    "laplace": "Laplace noise of variance σ²",
    "uniform": "uniform noise of variance σ²",
}


def report(sweep: Measurements) -> str:
    settings, sizes = sweep.settings, sweep.settings["sizes"]
    lines = [
        f"Smoothed analysis: {counted(settings['trials'], 'trial')} for each size and σ, "
        f"seed {settings['seed']}."
        + (f" The system is {sizes[0]['m']:,} × {sizes[0]['d']:,}." if len(sizes) == 1 else ""),
        _noise(settings),
        *(f"{note}." for note in theorem_notes(settings)),
        *([f"Unfinished: {counted(sweep.missing, 'trial')} to go."] if sweep.missing else []),
        "Costs are of feasible draws. Brackets hold 95 % intervals.",
    ]
    trials = sweep.trials
    cell = cell_columns(trials)
    echoes = {"family_d", "n"} if "n" in cell and trials["n"].equals(trials["m"]) else set()
    shown = [n for n in cell if n == "sigma" or (trials[n].nunique() > 1 and n not in echoes)]
    shares = sweep.feasibility().set_index(cell)
    drawn = OUTCOMES if settings["programs"] else ["feasible"]
    fits = sweep.exponents()
    for method in settings["methods"]:
        label = method["label"]
        counts = trials["iterations"][trials["solved"] & (trials["method"] == label)]
        of = "seconds" if counts.isna().any() else "iterations"
        lines += ["", f"{printable(label)}, in {method['unit'] if of == 'iterations' else of}:"]
        table = sweep.quantiles((0.5, 0.9), of=of)
        rows = table[table["method"] == label].to_dict("records")
        cells = [
            [
                *(setting(median[name]) for name in shown),
                *_draws(shares.loc[tuple(median[name] for name in cell)]),
                *map(_quantile, (median, ninetieth)),
                *(f"{median[name]:,}" for name in ("capped", "failed")),
            ]
            for median, ninetieth in zip(rows[::2], rows[1::2], strict=True)
        ]
        header = [*map(symbol, shown), *drawn, "median", "90th percentile", "capped", "failed"]
        lines += _aligned([header, *cells])
        if of == "iterations":
            lines += (_fit(fit, shown) for fit in fits[fits["method"] == label].to_dict("records"))
    return "\n".join(lines)


def _noise(settings: dict[str, Any]) -> str:
    scale, entries, law = (settings["model"][name] for name in ("scale", "entries", "law"))
    noise = _LAWS.get(str(law), "σ times a function's noise")
    if settings["programs"]:
        return f"Each {_PARTS[entries]} gets {noise}{_UNITS[scale]}."
    return f"{_SCALES[scale]}, then {noise} added to {_ENTRIES[entries]}."


def symbol(column: str) -> str:
    return "σ" if column == "sigma" else printable(column)


def setting(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else printable(value)


def _draws(row: Any) -> list[str]:
    if "optimal" in row:
        return [f"{row[name]:,.0f}" for name in OUTCOMES]
    return [f"{row['share']:.2f} [{row['low']:.2f}, {row['high']:.2f}]"]


def _quantile(row: dict[str, Any]) -> str:
    if not row["runs"]:
        return "-"
    value = "not reached" if math.isnan(row["estimate"]) else _cost(row["estimate"])
    return f"{value} [{_cost(row['low'])}, {_cost(row['high'])}]"


def _cost(value: float) -> str:
    return "∞" if value == math.inf else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _fit(fit: dict[str, Any], shown: list[str]) -> str:
    held = [f"{symbol(n)} = {setting(fit[n])}" for n in shown if fit[n] == fit[n]]  # not NaN
    start = f"  Exponent of the median in {symbol(fit['against'])}"
    start += f" at {', '.join(held)}" if held else ""
    if math.isnan(fit["exponent"]):
        return f"{start}: too few medians are known."
    return (
        f"{start}: {fit['exponent']:z.2f} [{fit['low']:z.2f}, {fit['high']:z.2f}]"
        + (
            f", but the line misses by a factor of {fit['misfit']:,.1f}"
            if fit["misfit"] > 2
            else ""
        )
        + (f", leaving out {counted(fit['left_out'], 'point')}" if fit["left_out"] else "")
        + "."
    )


def _aligned(rows: list[list[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ("  " + "  ".join(map(str.rjust, row, widths)) for row in rows)
