"""The pictures of a report, as markup that needs no library, script or file."""

from collections.abc import Iterator
from html import escape
from typing import NamedTuple

import numpy as np

from separability._answer.result import Result
from separability._numeric.arrays import Floats
from separability._questions.classes.table import ClassTable
from separability._questions.explain.parts import Picture
from separability._text import printable

_COLOURS = (
    *("#2f7ed8", "#f28e2b", "#2ca02c", "#d62728", "#9467bd"),
    *("#8c564b", "#e377c2", "#7f7f7f", "#bcbd22", "#17becf"),
)
_MOST_NAMED, _MOST_IN_GRID = 20, 40  # classes
_FAR = 15  # times the median distance: beyond it, a linear axis would squash most of the rows
_CELLS = {
    True: ("apart", "✓", "separable"),
    False: ("mixed", "✗", "not separable"),
    None: ("open", "?", "undecided"),
}


def inert(value: object) -> str:
    return escape(printable(value))


class _Axis(NamedTuple):
    """Values as percentages of the picture. Past `knee` it is logarithmic, if there is one."""

    low: float
    high: float
    knee: float

    @classmethod
    def holding(cls, values: Floats) -> "_Axis":
        sizes = np.abs(values)
        usual = float(np.median(sizes))
        knee = usual / 2 if sizes.max() > _FAR * usual else 0.0
        return cls(min(float(values.min()), 0.0), max(float(values.max()), 0.0), knee)

    def place(self, values: Floats | float) -> Floats:
        low, high, bent = (
            np.arcsinh(np.divide(x, self.knee)) if self.knee else np.asarray(x)
            for x in (self.low, self.high, values)
        )
        return 3 + 94 * (bent - low) / (high - low) if high > low else 50 + 0 * bent


def scatter(picture: Picture, count: int) -> str:
    """Positions are percentages, so that dots and letters keep their size at any width."""
    heights = picture.up - np.median(picture.up)
    across, up = _Axis.holding(picture.across), _Axis.holding(heights)
    xs, ys = across.place(picture.across), 100 - up.place(heights)
    zero, parts = float(across.place(0.0)), []
    if picture.has_plane:
        left, right = across.place(np.array([-picture.margin, picture.margin]))
        parts.append(
            f'<rect class="gap" x="{left:.2f}%" width="{right - left:.2f}%" height="100%"/>'
        )
    size = 4 if len(xs) < 100 else 2.5
    for code in np.argsort(-np.bincount(picture.codes), kind="stable"):  # rare classes on top
        own = picture.codes == code
        dots = "".join(_dot(code, x, y, size) for x, y in zip(xs[own], ys[own], strict=True))
        parts.append(f'<g fill="{_colour(code)}" opacity=".75">{dots}</g>')
    if picture.has_plane:
        parts.append(f'<line x1="{zero:.2f}%" x2="{zero:.2f}%" y2="100%"/>')
    ringed = np.isin(picture.rows, picture.marked)
    parts += [
        f'<circle class="ring" cx="{x:.1f}%" cy="{y:.1f}%" r="{size + 3}"/>'
        for x, y in zip(xs[ringed], ys[ringed], strict=True)
    ]
    ticks = f"<span>{across.low:.3g}</span><span>{across.high:.3g}</span>"
    if 18 < zero < 82:
        ticks += f'<span class="zero" style="left:{zero:.2f}%">0</span>'
    caption = inert(" ".join(_caption(picture, count, across, up)))
    return (
        f'<figure><svg class="cloud" role="img" aria-label="{caption}">{"".join(parts)}</svg>'
        f'<div class="ticks">{ticks}</div><div class="key">{"".join(_key(picture))}</div>'
        f"<figcaption>{caption}</figcaption></figure>"
    )


def _colour(code: int) -> str:
    return _COLOURS[code % len(_COLOURS)]


def _dot(code: int, x: float, y: float, size: float) -> str:
    """Neighbouring classes differ in shape too, as do the two that share each colour."""
    if (code + code // len(_COLOURS)) % 2 == 0:
        return f'<circle cx="{x:.1f}%" cy="{y:.1f}%" r="{size}"/>'
    side, half = f"{1.8 * size:g}", f"{0.9 * size:g}"
    centred = f'transform="translate(-{half} -{half})"'
    return f'<rect x="{x:.1f}%" y="{y:.1f}%" width="{side}" height="{side}" {centred}/>'


def _key(picture: Picture) -> Iterator[str]:
    for code, name in enumerate(picture.classes if len(picture.classes) <= _MOST_NAMED else ()):
        dot = _dot(code, 50, 50, 4.5)
        yield f'<span><svg fill="{_colour(code)}">{dot}</svg>{inert(name)}</span>'
    if picture.has_plane:
        yield '<span><svg><line x1="50%" x2="50%" y2="100%"/></svg>plane</span>'
    if len(picture.marked):
        ring = '<circle class="ring" cx="50%" cy="50%" r="5.5"/>'
        yield f"<span><svg>{ring}</svg>{inert(picture.mark)}</span>"


def _caption(picture: Picture, count: int, *axes: _Axis) -> Iterator[str]:
    for way, name, axis in zip(("Left to right", "Upwards"), picture.axes, axes, strict=True):
        if name:
            yield f"{way}: {name}{', compressed far from 0' * bool(axis.knee)}."
    if not picture.has_plane:
        yield "Classes that overlap here may still separate in other directions."
    if len(picture.rows) < count:
        yield f"It shows {len(picture.rows):,} of {count:,} rows."


def pair_grid(pairs: ClassTable) -> str:
    """Each class against each other. Of very many, those that overlap most are shown."""
    found: dict[tuple[str, str], Result] = {}
    troubles: dict[str, int] = {}
    for result in pairs["result"]:
        first, second = str(result.question.negative), str(result.question.positive)
        found[first, second] = found[second, first] = result
        for name in first, second:
            troubles[name] = troubles.get(name, 0) + (result.separable is False)
    chosen = set(sorted(troubles, key=lambda name: -troubles[name])[:_MOST_IN_GRID])
    names = [name for name in troubles if name in chosen]
    turned = ' class="turned"' if max(map(len, names)) > 2 else ""
    heads = "".join(f'<th scope="col"><div{turned}>{inert(name)}</div></th>' for name in names)
    body = "".join(
        f'<tr><th scope="row"><div>{inert(name)}</div></th>'
        f"{''.join(_cell(name, other, found.get((name, other))) for other in names)}</tr>"
        for name in names
    )
    key = "".join(
        f'<span><i class="{c}">{sign}</i>{words}</span>' for c, sign, words in _CELLS.values()
    )
    if len(names) < len(troubles):
        key += f"<span>These are the {len(names)} of {len(troubles):,} that overlap most.</span>"
    return (
        f'<div class="scroll"><table class="pairs"><tr><td></td>{heads}</tr>{body}</table></div>'
        f'<div class="key">{key}</div>'
    )


def _cell(name: str, other: str, result: Result | None) -> str:
    if result is None:
        return "<td></td>"
    kind, sign, words = _CELLS[result.separable]
    return f'<td class="{kind}" title="{inert(name)} / {inert(other)}: {words}">{sign}</td>'
