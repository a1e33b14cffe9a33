"""A diagnosis in words."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from separability._account import Stop
from separability._answer.rendering import Aside, Citing
from separability._errors import Argument
from separability._regression.report.report import Report
from separability._text import counted, listing

if TYPE_CHECKING:
    from separability._regression.report.diagnosis import Diagnosis

FEW_SIGNS = 12  # each sign can cost a solve
_MOST_DEPENDENCIES = 4


class Sentences(tuple[str, ...]):
    """A tuple in which `in` also finds a part of a sentence, such as a column's name."""

    def __contains__(self, text: object) -> bool:
        return isinstance(text, str) and any(text in sentence for sentence in self)


def summary_lines(found: "Diagnosis", report: Report, cite: Citing) -> Iterator[str]:
    fates, count = report.coefficients or {}, len(found.rows)
    infinite = {name: fate for name, fate in fates.items() if fate not in ("finite", "aliased")}
    nearly = ", with signs up to rounding" * bool(report.signs and report.signs.up_to_rounding)
    both = found.rows, found.dropped
    listed = [f"{cite.noun}{'s' * (len(rows) > 1)} {cite.listed(rows, 8)}" for rows in both]
    separated, dropped = report.cited if report.cited and cite.lines is None else listed
    yield _headline(found, report, len(infinite))
    if found.effects and fates:
        yield _line("Slopes", _fates(infinite | fates) + nearly)
    for number, sentence in enumerate(report.cause or ()):
        yield _line("" if number else "Cause", sentence)
    rows = counted(found.observations, "row")
    if found.kind == "overlap":
        yield _line("Separated", f"none of {rows}")
    else:
        which = f" ({separated})" * (count < found.observations)
        yield _line("Separated", f"{count:,} of {rows}{which}")
    if infinite and not found.effects:
        yield _line("Infinite", _fates(infinite) + nearly)
    if report.outcome:  # which gives the signs their meaning
        yield (str if infinite else Aside)(_line("Modelled", report.outcome))
    for name, (levels, constant) in (report.groups or {}).items():
        which = f" ({listing(constant)})" * bool(constant)
        share = f"{len(constant):,} of {counted(levels, 'level')} of {name}{which}"
        yield _line("Groups", f"the outcome is constant in {share}")
    yield from _aliased(found, fates, report.dependencies or {})
    if len(found.dropped):
        yield _line(
            "Dropped", f"{counted(len(found.dropped), 'row')} with missing values ({dropped})"
        )
    if report.advice:
        yield report.advice
    if found.stop is not Stop.PROVED:
        yield "Not proved: this was found in floating point."
    elif found.up_to_rounding:
        exactly = Argument("robust", False)
        yield f"Proved, with the ties that rounding broke. {exactly} asks about the stored bits."
    else:
        yield "Proved."


def undecided(stop: Stop) -> tuple[str, str]:
    """Why, and what to do."""
    if stop is Stop.TIME_LIMIT:
        return "Undecided: time ran out.", f"Allow more time with {Argument('time_limit')}."
    why = "the stored numbers separate rows, but no direction was found that survives rounding."
    if stop is Stop.TOO_COARSE:
        return f"Undecided (too coarse): {why}", stop.advice
    exactly = Argument("robust", False)
    return f"Undecided: {why}", f"Leave out nearly dependent columns, or ask with {exactly}."


def _line(label: str, text: str) -> str:
    return f"{label + ':' * bool(label):11}{text}"


def _headline(found: "Diagnosis", report: Report, infinite: int) -> str:
    name = {"cox": "Cox", "binomial": "conditional logit" if found.strata else "binomial"}
    own = "log-binomial" if report.link == "log" else name.get(found.family, found.family)
    model = f"{'the fixed part of ' * bool(report.groups)}the {own} model"
    if found.effects:
        model += f" with fixed effects for {listing(found.effects)}"
    nearly = ", up to rounding" * (not found.exact)
    if found.kind == "overlap":
        return f"Overlap{nearly}: {model} has a finite maximum-likelihood estimate."
    if not (found.effects and report.coefficients):
        return f"{str(found.kind).capitalize()} separation{nearly}: {model} has no finite estimate."
    slopes = "No slope is infinite"
    if infinite:
        count = counted(len(report.coefficients), "slope")
        slopes = f"{infinite:,} of {count} {'has' if infinite == 1 else 'have'} no finite estimate"
    return f"{slopes}{nearly}. There is {found.kind} separation in {model}."


def _fates(fates: Mapping[str, str]) -> str:
    if "infinite" in fates.values() and "finite" not in fates.values():
        return listing(list(fates))
    shown = [f"{name} ({fate.replace('either', 'either sign')})" for name, fate in fates.items()]
    return listing(shown, FEW_SIGNS)


def _aliased(
    found: "Diagnosis", fates: Mapping[str, str], dependencies: Mapping[str, tuple[str, ...]]
) -> Iterator[str]:
    absorber = ["the fixed effects"] if found.effects else ["the strata"] if found.strata else []
    if found.family == "cox":
        absorber = ["the baseline hazard"]
    if aliased := [name for name, fate in fates.items() if fate == "aliased"]:
        by = " or ".join(["earlier columns", *absorber])
        yield _line("Aliased", f"{listing(aliased)} (fixed by {by}, so left out)")
    is_wide = len(fates) > found.observations  # then all depend on all
    tangled = [(name, others) for name, others in dependencies.items() if others]
    for name, others in tangled[:_MOST_DEPENDENCIES]:
        line = _line("", f"not identified apart from each other: {listing([name, *others])}")
        yield Aside(line) if is_wide else line
    if (more := len(tangled) - _MOST_DEPENDENCIES) > 0:
        yield (Aside if is_wide else str)(_line("", f"and {counted(more, 'more such group')}"))
