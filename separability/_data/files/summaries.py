"""Rows of a spreadsheet that sum up the others, and are no data."""

import re

import numpy as np

from separability._data.files.grid import Grid, matching, take_rows
from separability._data.totals import is_total
from separability._errors import InputError
from separability._numeric.arrays import Array, Floats, Indices
from separability._text import listing, quoted

_TOTAL = (
    "totals?|totale|totaal|totaux|sum|summe|suma|somme|gesamt(summe)?|insgesamt|итого|合计|合計"
)
_AVERAGE = "mean|average|avg|median|mittelwert|moyenne|overall"
SUMMARY = rf"(?i)^\s*((\S+ )?(sub-?)?({_TOTAL})|{_AVERAGE})([ :.(].{{0,24}})?\s*$"
# These also start ordinary names, so only the numbers can tell.
_MAY_SUM_UP = rf"{SUMMARY}|^\s*(all|whole|entire|combined|{_TOTAL}|{_AVERAGE})(\W|$)|^\s*[Σ∑]\s*$"
_STATISTIC = re.compile(r"(?i)(all|n|count|min(imum)?|max(imum)?|s\.?d|st(an)?d.{0,14}|sem?)[.:]?")
_LAST_ROWS = 8
_FEWEST_AVERAGED = 5
_LABEL_COLUMNS = 20


def without_summaries(grid: Grid, lines: Array, unit: str, notes: list[str]) -> tuple[Grid, Array]:
    found = _summaries(grid, lines, unit)
    if not found:
        return grid, lines
    rows = sorted(found)
    called = f" ({listing([quoted(found[row]) for row in rows], 3)})" if found[rows[0]] else ""
    notes.append(
        f"left out {unit}{'s' * (len(rows) > 1)} {listing(lines[rows].tolist())}{called} as a "
        "total or summary of the others; --skip-footer 0 keeps every row"
    )
    kept = np.delete(np.arange(grid.size), rows)
    columns = [take_rows(column, kept) for column in grid.columns]
    return Grid(columns, grid.notation, grid.budget), lines[kept]


def _summaries(grid: Grid, lines: Array, unit: str) -> dict[int, str]:
    """Each such row, with its label. A word alone is no proof: a firm may be called Total."""
    last = range(max(grid.size - _LAST_ROWS, 2), grid.size)
    for j in np.flatnonzero(~grid.is_plain)[:_LABEL_COLUMNS].tolist() if last else ():
        if j > 1 and not any(re.match(_MAY_SUM_UP, grid.text(row, j)) for row in last):
            continue
        ends = [row for row in (0, grid.size - 1) if re.match(_MAY_SUM_UP, grid.text(row, j))]
        if not len(rows := np.flatnonzero(matching(grid.columns[j], SUMMARY))):
            is_alone = ends and matching(grid.columns[j], _MAY_SUM_UP).sum() == 1
            if is_alone and _sums_up(_numbers(grid), ends[0], np.array(ends), least=2):
                return {ends[0]: grid.text(ends[0], j)}
            continue
        labels = {row: grid.text(row, j) for row in rows[:1000].tolist()}
        numbers = _numbers(grid)
        if len(labels) == len(rows) and all(_sums_up(numbers, row, rows) for row in labels):
            labels = {**labels, **_closing_rows(grid, j, last)} if rows[-1] in last else labels
            return labels
        closing = _closing_rows(grid, j, last)
        named = [row for row in closing if row in labels]
        is_category = len(set(closing.values())) < len(closing)
        if not named or is_category or rows[0] < min(closing):
            continue
        is_among_numbers = not np.isnan(grid.numbers[j, : min(closing)]).all()
        if is_among_numbers or any(_sums_up(numbers, r, np.array([*closing])) for r in named):
            return closing
        raise InputError(
            f"{unit} {lines[named[-1]]}: {quoted(closing[named[-1]])} could be data or a total of "
            f"the rows above; pass --skip-footer {len(closing)} to leave it out, or --skip-footer 0"
        )
    for row, others in ((grid.size - 1, slice(-1)), (0, slice(1, None))):
        if is_total(grid.numbers[:, row], grid.numbers[:, others]):
            return {row: ""}
    return {}


def _numbers(grid: Grid) -> Floats:
    for j in np.flatnonzero(~grid.is_plain).tolist():
        grid.words(j)
    return grid.numbers


def _closing_rows(grid: Grid, j: int, last: range) -> dict[int, str]:
    """The run of rows at the end that have the name of a statistic."""
    closing = {}
    for row in reversed(last):
        if not (re.match(SUMMARY, text := grid.text(row, j)) or _STATISTIC.fullmatch(text)):
            break
        closing[row] = text
    return closing


def _sums_up(numbers: Floats, row: int, summaries: Indices, least: int = 1) -> bool:
    """Whether half its numbers are sums or means: of all data, or of the rows above or below."""
    claimed = numbers[:, row]
    known = np.abs(claimed) > 0
    start = summaries[summaries < row].max(initial=-1) + 1
    stop = summaries[summaries > row].min(initial=numbers.shape[1])
    for rows in (slice(start, row), slice(row + 1, stop), None):
        block = (np.delete(numbers, summaries, 1) if rows is None else numbers[:, rows])[known]
        counts, sums = (~np.isnan(block)).sum(axis=1), np.nansum(block, axis=1)
        may_be_mean = rows is None and _FEWEST_AVERAGED <= block.shape[1] <= row
        kinds = [sums, sums / counts.clip(1)] if may_be_mean else [sums]
        agrees = np.isclose(claimed[known], kinds, rtol=2e-3, atol=0).any(axis=0)
        if block.shape[1] > 1 and agrees.sum() >= max(least, known.sum() / 2):
            return True
    return False
