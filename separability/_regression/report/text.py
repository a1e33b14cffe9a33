"""A diagnosis in words."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from separability._errors import Argument
from separability._regression.cone.exact import FEW_SIGNS
from separability._regression.cone.solution import Basis
from separability._text import counted, listing, printable

_MOST_DEPENDENCIES = 4
_FIRTH_TOOLS = {
    "binomial": "firthmodels in Python, logistf or brglm2 in R",
    "cox": "firthmodels in Python, coxphf in R",
}


class Sentences(tuple[str, ...]):
    """A tuple in which `in` also finds a part of a sentence, such as a column's name."""

    def __contains__(self, text: object) -> bool:
        return isinstance(text, str) and any(text in sentence for sentence in self)


class Facts(NamedTuple):
    """What is printed. A part that time did not allow is empty."""

    kind: str
    family: str
    observations: int
    separated: int
    dropped: int
    cited_rows: str
    cited_dropped: str
    effects: tuple[str, ...]
    strata: str | None
    coefficients: Mapping[str, str]  # "infinite" where the sign was not worked out
    dependencies: Mapping[str, tuple[str, ...]]
    cause: tuple[str, ...]
    advice: str
    basis: Basis
    on_decimals: tuple[str, int] | None
    cast: tuple[str, ...]


def summary_lines(facts: Facts) -> Iterator[str]:
    infinite = {n: f for n, f in facts.coefficients.items() if f not in ("finite", "aliased")}
    yield _headline(facts, len(infinite))
    if facts.effects and facts.coefficients:
        yield _line("Slopes", _fates(infinite | dict(facts.coefficients)))
    for number, sentence in enumerate(facts.cause):
        yield _line("" if number else "Cause", printable(sentence))
    rows = counted(facts.observations, "row")
    if facts.kind == "overlap":
        yield _line("Separated", f"none of {rows}")
    else:
        which = f" ({printable(facts.cited_rows)})" * (facts.separated < facts.observations)
        yield _line("Separated", f"{facts.separated:,} of {rows}{which}")
    if infinite and not facts.effects:
        yield _line("Infinite", _fates(infinite))
    yield from _aliased(facts)
    if facts.dropped:
        count = counted(facts.dropped, "row")
        yield _line("Dropped", f"{count} with missing values ({printable(facts.cited_dropped)})")
    if facts.advice:
        yield printable(facts.advice)
    yield _basis(facts)


def advice(
    family: str,
    has_effects: bool,
    has_strata: bool,
    any_infinite: bool,
    references: Mapping[str, tuple[str, str]],
) -> str:
    """For a separated model."""
    firth = f"a bias-reduced (Firth) fit ({_FIRTH_TOOLS.get(family, 'brglm2 in R')})"
    firth = firth.replace("logistf or brglm2", "coxphf") if has_strata else firth
    if has_effects:
        words = "Leave the separated rows out of the fit, which changes no finite slope."
        words += " Report no estimate for an infinite one." * any_infinite
    elif family == "poisson":
        words = (
            f"These rows are fitted as exactly 0. Merge sparse levels, use {firth}, or fit the "
            "other rows and report only the finite coefficients."
        )
    else:
        words = (
            f"Use {firth} or a prior, or merge sparse levels. An ordinary fit's estimates and Wald "
            "tests of these coefficients mean nothing."
        )
    for name, (old, new) in references.items():
        words += (
            f" The reference level of {name}, {old}, has separated rows, which makes the other "
            f"levels' coefficients infinite; make {new} the reference."
        )
    return words


def out_of_time() -> str:
    return f"Allow more time with {Argument('time_limit')}."


def cast_note(columns: tuple[str, ...]) -> str:
    return (
        f"Every number in {listing(columns, 3)} is a float32, so the digits past the seventh "
        "were taken for rounding; give the original numbers if you have them."
    )


def _line(label: str, text: str) -> str:
    return f"  {label + ':' * bool(label):11}{text}"


def _headline(facts: Facts, infinite: int) -> str:
    name = {"cox": "Cox", "binomial": "conditional logit" if facts.strata else "binomial"}
    model = f"the {name.get(facts.family, facts.family)} model"
    if facts.effects:
        model += f" with fixed effects for {listing(facts.effects)}"
    if facts.kind == "overlap":
        return f"Overlap: {model} has a finite maximum-likelihood estimate."
    if not (facts.effects and facts.coefficients):
        return f"{facts.kind.capitalize()} separation: {model} has no finite estimate."
    slopes = "No slope is infinite"
    if infinite:
        count = counted(len(facts.coefficients), "slope")
        slopes = f"{infinite:,} of {count} {'has' if infinite == 1 else 'have'} no finite estimate"
    return f"{slopes}. There is {facts.kind} separation in {model}."


def _fates(fates: Mapping[str, str]) -> str:
    if "infinite" in fates.values() and "finite" not in fates.values():
        return listing(list(fates))
    shown = [f"{name} ({fate.replace('either', 'either sign')})" for name, fate in fates.items()]
    return listing(shown, FEW_SIGNS)


def _aliased(facts: Facts) -> Iterator[str]:
    absorber = ["the fixed effects"] if facts.effects else ["the strata"] if facts.strata else []
    if facts.family == "cox":
        absorber = ["the baseline hazard"]
    if aliased := [name for name, fate in facts.coefficients.items() if fate == "aliased"]:
        by = " or ".join(["earlier columns", *absorber])
        yield _line("Aliased", f"{listing(aliased)} (fixed by {by}, so left out)")
    tangled = [(name, others) for name, others in facts.dependencies.items() if others]
    for name, others in tangled[:_MOST_DEPENDENCIES]:
        yield _line("", f"not identified apart from each other: {listing([name, *others])}")
    if (more := len(tangled) - _MOST_DEPENDENCIES) > 0:
        yield _line("", f"and {counted(more, 'more such group')}")


def _basis(facts: Facts) -> str:
    if facts.basis is Basis.ITERATIVE:
        return (
            "Not exact: three or more large sets of fixed effects were solved in floating point, "
            "which proves nothing."
        )
    if facts.basis is Basis.ROUNDED:
        return _up_to_rounding(facts)
    reason = {
        Basis.TOO_LARGE: "the model is too large",
        Basis.TOO_WIDE_A_RANGE: "an outlier or very fine differences hide it",
    }.get(facts.basis)
    return "Proved on the data's decimals." + (
        f" Rounding in computed columns was not judged, as {reason}." if reason else ""
    )


def _up_to_rounding(facts: Facts) -> str:
    words = (
        "Not exact: this holds up to rounding. Computed columns can break ties in their last "
        "digits, and this is the answer with any such ties restored."
    )
    if facts.on_decimals is None:
        words += " The verdict on the decimals as they stand was not worked out."
    else:
        kind, rows = facts.on_decimals
        verdict = "overlap" if not rows else f"{kind} separation of {counted(rows, 'row')}"
        words += f" The decimals as they stand give {verdict} (proved)."
        words += " A fit diverges either way." * bool(rows and facts.separated)
    return f"{words} {cast_note(facts.cast)}" if facts.cast else words
