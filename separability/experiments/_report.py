"""A sweep in words and a small table."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from separability._answer.rendering import Aside, Heading, aligned
from separability._text import counted, printable
from separability.experiments import _tables
from separability.experiments._perturbation import theorem_notes
from separability.experiments._tables import OUTCOMES, cell_columns

if TYPE_CHECKING:
    from separability.experiments._sweep import Sweep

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


def report(sweep: "Sweep") -> Iterator[str]:
    settings, sizes, trials = sweep.settings, sweep.settings["sizes"], sweep.trials
    cell = cell_columns(trials)
    echoes = {"family_d", "n"} if "n" in cell and trials["n"].equals(trials["m"]) else set()
    shown = [n for n in cell if n == "sigma" or (trials[n].nunique() > 1 and n not in echoes)]
    fits = [fit | {"said": _fit(fit, shown)} for fit in sweep.exponents().to_dict("records")]
    if len(fits) == len(settings["methods"]) == 1 and fits[0]["points"] > 1:
        yield fits.pop()["said"]  # one law is the whole answer

    shape = f" of a {sizes[0]['m']:,} × {sizes[0]['d']:,} system" if len(sizes) == 1 else ""
    yield f"Smoothed analysis{shape}: {counted(settings['trials'], 'trial')} for each size and σ."
    yield _noise(settings)
    yield from (f"{note}." for note in theorem_notes(settings))
    if sweep.missing:
        yield f"Unfinished: {counted(sweep.missing, 'trial')} to go."
    yield "Costs are of feasible draws. Brackets hold 95 % intervals."
    yield Aside(f"Seed {settings['seed']}. The methods ran for {sweep.seconds:.3g} s.")
    for method in settings["methods"]:
        label = method["label"]
        counts = trials["iterations"][trials["solved"] & (trials["method"] == label)]
        of = "seconds" if counts.isna().any() else "iterations"
        yield Heading(f"{sweep.title_of(label)}, in {of if of == 'seconds' else method['unit']}:")
        yield from _costs(sweep, label, of, shown)
        yield from (fit["said"] for fit in fits if fit["method"] == label and of == "iterations")
    if sweep.family[0] == "random_labels":
        yield Heading("The best margin, as Gardner's κ (0 if infeasible):")
        cells = [
            [*(setting(row[n]) for n in shown), _interval(row, "kappa"), _cost(row["gardner"])]
            for row in sweep.kappas().to_dict("records")
        ]
        yield from aligned([[*map(symbol, shown), "median", "Gardner's, as d grows"], *cells])


def _costs(sweep: "Sweep", label: str, of: str, shown: list[str]) -> Iterator[str]:
    trials, cell = sweep.trials, cell_columns(sweep.trials)
    shares = sweep.feasibility().set_index(cell)
    rows = _tables.quantiles(trials[trials["method"] == label], (0.5, 0.9), of, 0.95, set())
    records = rows.to_dict("records")
    cells = [
        [
            *(setting(median[name]) for name in shown),
            *_draws(shares.loc[tuple(median[name] for name in cell)]),
            *(_interval(row, "estimate") if row["runs"] else "-" for row in (median, ninetieth)),
            *(f"{median[name]:,}" for name in ("capped", "failed")),
        ]
        for median, ninetieth in zip(records[::2], records[1::2], strict=True)
    ]
    drawn = OUTCOMES if sweep.settings["programs"] else ["feasible"]
    header = [*map(symbol, shown), *drawn, "median", "90th percentile", "capped", "failed"]
    yield from aligned([header, *cells])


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


def _interval(row: dict[str, Any], name: str) -> str:
    value = "not reached" if math.isnan(row[name]) else _cost(row[name])
    low, high = _cost(row["low"]), _cost(row["high"])
    return value if low == high else f"{value} [{low}, {high}]"


def _cost(value: float) -> str:
    return "∞" if value == math.inf else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def fitted_value(fit: dict[str, Any]) -> str:
    """The exponent, or the factor of an exponential law, with digits enough for its interval."""
    value, prefix = ("factor", "factor_") if fit["law"] == "exponential" else ("exponent", "")
    low, high = fit[f"{prefix}low"], fit[f"{prefix}high"]
    # A factor near 1, as for each added row, needs its later digits.
    fewest = 4 if value == "factor" and abs(fit[value] - 1) < 0.1 else 2
    for digits in range(fewest, 7):
        if low < high and round(low, digits) < round(high, digits):
            return "{:z.{n}f} [{:z.{n}f}, {:z.{n}f}]".format(fit[value], low, high, n=digits)
    return f"{fit[value]:z.{fewest}f}"


def _fit(fit: dict[str, Any], shown: list[str]) -> str:
    held = [f"{symbol(n)} = {setting(fit[n])}" for n in shown if fit[n] == fit[n]]  # not NaN
    axis = symbol(fit["against"])
    place = f"in {axis} at {', '.join(held)}" if held else f"in {axis}"
    if fit["points"] < 2:
        return f"Exponent of the median {place}: too few medians are known."
    if fit["law"] == "exponential":
        said = f"The median is exponential {place}: × {fitted_value(fit)} for each unit of {axis}"
    elif fit["law"] == "power":
        said = f"Exponent of the median {place}: {fitted_value(fit)}"
        said += ", if it is a power law; two points cannot tell" if fit["points"] == 2 else ""
    else:
        said = (
            f"The median {place} follows neither law: a power misses by a factor of "
            f"{fit['misfit']:,.1f}, and an exponential by {fit['factor_misfit']:,.1f}"
        )
    return said + (
        f", leaving out {counted(fit['left_out'], 'point')}." if fit["left_out"] else "."
    )
