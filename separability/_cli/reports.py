"""Tables and JSON records for the commands."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from separability._text import listing, printable

if TYPE_CHECKING:
    import pandas

    from separability._answer.result import Result

_VERDICTS = {True: "separable", False: "not separable", None: "undecided"}


def json_report(kind: str, **fields: Any) -> dict[str, Any]:
    """The JSON of a command whose answer is no result of the library's."""
    from separability._answer.storage import jsonable

    return {"format": f"separability-{kind}", "version": 1, **jsonable(fields)}


def records_of(table: "pandas.DataFrame") -> list[dict[Any, Any]]:
    return table.astype(object).where(table.notna(), None).to_dict("records")


def comparison_text(table: "pandas.DataFrame") -> str:
    def number(value: float | None) -> str:
        return "" if value is None else f"{value:.3g}"

    def seconds(row: dict[str, Any], stage: str) -> str:
        spread = row[f"{stage}_spread"]
        return number(row[f"{stage}_seconds"]) + ("" if spread is None else f" ({spread:.1g})")

    rows = records_of(table)
    cells = [
        [
            row["method"],
            _VERDICTS[row["separable"]],
            "" if row["iterations"] is None else f"{row['iterations']:,} {row['unit']}",
            number(row["margin"]),
            "" if row["errors"] is None else f"{row['errors']:,}",
            seconds(row, "solve"),
            seconds(row, "proof"),
            row["claim"] if row["separable"] is not None else f"{row['stop']}: {row['claim']}",
        ]
        for row in rows
    ]
    header = ["method", "verdict", "work", "margin", "errors", "solve s", "proof s", "its claim"]
    lines = [_aligned([header, *cells])]
    if rows[0]["best_margin"] is not None:
        lines.append(f"The best possible margin is {rows[0]['best_margin']:.3g}.")
    lines += [
        f"Novikoff's bound for the {row['method']} is {row['novikoff_bound']:.3g} updates."
        for row in rows
        if row["novikoff_bound"] is not None
    ]
    return "\n".join(lines)


def classes_text(results: Sequence["Result"], lines: Any, verbose: bool) -> str:
    if results[0].question.classes is not None:
        return results[0].details(lines) if verbose else results[0].summary(lines)

    def evidence(result: "Result") -> str:
        if result.witness is not None:
            kind = "up to rounding, " * result.witness.up_to_rounding
            return f"{kind}lines {listing(lines[result.witness.rows].tolist())}"
        if result.separable is None:
            return str(result.stop)
        cautions = ["; fragile"] * bool(result.fragile)
        cautions += ["; random labels would probably separate too"] * (
            result.shuffled_chance >= 0.5
        )
        return f"margin {result.margin:.3g}{''.join(cautions)}"

    cells = [
        [
            result.question.positive,
            "the rest" if result.question.negative is None else result.question.negative,
            f"{result.question.shape[0]:,}",
            _VERDICTS[result.separable],
            evidence(result),
        ]
        for result in results
    ]
    table = _aligned([["class", "against", "rows", "verdict", "evidence"], *cells])
    return "\n\n".join([table, *(result.details(lines) for result in results if verbose)])


def _aligned(table: list[list[Any]]) -> str:
    rows = [[printable(cell) for cell in row] for row in table]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
