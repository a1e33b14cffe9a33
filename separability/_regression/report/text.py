"""A diagnosis in words."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from separability._answer.rendering import Aside
from separability._errors import Argument
from separability._regression.cone.exact import FEW_SIGNS
from separability._regression.cone.solution import Basis
from separability._regression.fitting.request import remedy
from separability._regression.model.reading import Study
from separability._text import counted, listing

_MOST_DEPENDENCIES = 4


class Groups(NamedTuple):
    """Of a random effect."""

    levels: int
    constant: tuple[str, ...]  # those whose rows all have one outcome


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
    link: str
    outcome: str
    groups: Mapping[str, Groups]


def summary_lines(facts: Facts) -> Iterator[str]:
    infinite = {n: f for n, f in facts.coefficients.items() if f not in ("finite", "aliased")}
    yield _headline(facts, len(infinite))
    if facts.effects and facts.coefficients:
        yield _line("Slopes", _fates(infinite | dict(facts.coefficients)))
    for number, sentence in enumerate(facts.cause):
        yield _line("" if number else "Cause", sentence)
    rows = counted(facts.observations, "row")
    if facts.kind == "overlap":
        yield _line("Separated", f"none of {rows}")
    else:
        which = f" ({facts.cited_rows})" * (facts.separated < facts.observations)
        yield _line("Separated", f"{facts.separated:,} of {rows}{which}")
    if infinite and not facts.effects:
        yield _line("Infinite", _fates(infinite))
    if facts.outcome:  # which gives the signs their meaning
        yield (str if infinite else Aside)(_line("Modelled", facts.outcome))
    for name, (levels, constant) in facts.groups.items():
        which = f" ({listing(constant)})" * bool(constant)
        share = f"{len(constant):,} of {counted(levels, 'level')} of {name}{which}"
        yield _line("Groups", f"the outcome is constant in {share}")
    yield from _aliased(facts)
    if facts.dropped:
        count = counted(facts.dropped, "row")
        yield _line("Dropped", f"{count} with missing values ({facts.cited_dropped})")
    if facts.advice:
        yield facts.advice
    yield from _basis(facts)


def advice(
    study: Study,
    is_separated: bool,
    any_infinite: bool,
    references: Mapping[str, tuple[str, str]],
    groups: Mapping[str, Groups],
) -> str:
    """`references` has, by factor, a reference level that is separated and a better one."""
    design, sentences = study.design, []
    rows, columns = design.X.shape
    if is_separated and design.effects:
        sentences += ["Leave the separated rows out of the fit, which changes no finite slope."]
        sentences += ["Report no estimate for an infinite one."] * any_infinite
    elif columns > rows:
        sentences += [
            f"There are more columns ({columns:,}) than rows ({rows:,}), so the data cannot fix "
            "every coefficient. Use fewer predictors, or a penalty such as ridge or lasso."
        ]
    elif is_separated:
        sentences += [
            "An ordinary fit's estimates and tests of the infinite coefficients mean nothing. "
            f"Use {remedy(study)}."
        ]
    sentences += [
        f"The reference level of {name}, {old}, has separated rows, which makes other "
        f"coefficients infinite too; make {new} the reference."
        for name, (old, new) in references.items()
    ]
    if constant := [name for name, group in groups.items() if group.constant]:
        sentences += [
            f"Only the random effect keeps the constant levels of {listing(constant)} finite; "
            "where most are constant, its variance is poorly determined and may diverge."
        ]
    return " ".join(sentences)


def out_of_time() -> str:
    return f"Allow more time with {Argument('time_limit')}."


def _line(label: str, text: str) -> str:
    return f"{label + ':' * bool(label):11}{text}"


def _headline(facts: Facts, infinite: int) -> str:
    name = {"cox": "Cox", "binomial": "conditional logit" if facts.strata else "binomial"}
    own = "log-binomial" if facts.link == "log" else name.get(facts.family, facts.family)
    model = f"{'the fixed part of ' * bool(facts.groups)}the {own} model"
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
    is_wide = len(facts.coefficients) > facts.observations  # then all depend on all
    tangled = [(name, others) for name, others in facts.dependencies.items() if others]
    for name, others in tangled[:_MOST_DEPENDENCIES]:
        line = _line("", f"not identified apart from each other: {listing([name, *others])}")
        yield Aside(line) if is_wide else line
    if (more := len(tangled) - _MOST_DEPENDENCIES) > 0:
        yield (Aside if is_wide else str)(_line("", f"and {counted(more, 'more such group')}"))


def _basis(facts: Facts) -> Iterator[str]:
    if facts.basis is Basis.ITERATIVE:
        yield "Not proved: three or more large sets of fixed effects were solved in floating point."
    elif facts.basis is Basis.ROUNDED:
        cast = f" {listing(facts.cast, 3)} came from float32." * bool(facts.cast)
        yield f"Not exact: this holds up to rounding in computed columns.{cast}"
        if facts.on_decimals is not None:
            kind, rows = facts.on_decimals
            verdict = f"{kind} separation of {counted(rows, 'row')}" if rows else "overlap"
            diverges = " A fit diverges either way." * bool(rows and facts.separated)
            yield Aside(f"The decimals as they stand give {verdict} (proved).{diverges}")
    else:
        reason = {
            Basis.TOO_LARGE: "the model is too large",
            Basis.TOO_WIDE_A_RANGE: "an outlier or very fine differences hide it",
        }.get(facts.basis)
        yield "Proved." + f" Rounding in computed columns was not judged, as {reason}." * bool(
            reason
        )
