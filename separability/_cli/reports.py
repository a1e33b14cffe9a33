"""Tables and JSON records for the commands."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas

_VERDICTS = {True: "separable", False: "not separable", None: "undecided"}


def json_report(kind: str, **fields: Any) -> dict[str, Any]:
    """The JSON of a command whose answer is no result of the library's."""
    from separability._answer.storage import jsonable

    return {"format": f"separability-{kind}", "version": 1, **jsonable(fields)}


def records_of(table: "pandas.DataFrame") -> list[dict[Any, Any]]:
    return table.astype(object).where(table.notna(), None).to_dict("records")


def comparison_text(table: "pandas.DataFrame") -> str:
    from separability._answer.rendering import aligned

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
    lines: list[str] = list(aligned([header, *cells]))
    if rows[0]["best_margin"] is not None:
        lines.append(f"The best possible margin is {rows[0]['best_margin']:.3g}.")
    lines += [
        f"Novikoff's bound for the {row['method']} is {row['novikoff_bound']:.3g} updates."
        for row in rows
        if row["novikoff_bound"] is not None
    ]
    return "\n".join(lines)
