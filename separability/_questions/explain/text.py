"""An explanation in words: the verdict, then a section for each part."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from separability._answer.answer import Answer
from separability._answer.rendering import Aside, Citing
from separability._answer.result import Result
from separability._answer.sentences import allow_more_time, class_names, size_text
from separability._questions.classes.table import ClassTable
from separability._questions.explain.parts import HeldOut
from separability._questions.fewest_errors.answer import FewestErrors
from separability._questions.margin.answer import MaxMargin
from separability._questions.suspects.table import Suspects
from separability._text import counted, listing, printable

if TYPE_CHECKING:
    from separability._questions.explain.answer import Explanation

_CONFLICTS, _SUSPECTS, _PAIRS = 3, 8, 8  # how many of each are shown
_AS_PRINTED = 1e-4  # how closely four digits hold
PAIRS, HELD_OUT = "Pairs of classes", "the held-out accuracy"


class Section(NamedTuple):
    title: str
    sentences: list[str]
    table: list[list[str]] | None = None  # under its row of headings


def sections(found: "Explanation", cite: Citing) -> Iterator[Section]:
    """The first is titled by the verdict."""
    yield _verdict(found, cite)
    if found.margin is not None and found.margin.hyperplane is not None:
        yield Section("Widest margin", list(_margin(found.margin, cite)))
    is_split = found.verdict.separable and found.verdict.question.classes is None
    if is_split and (chance := list(_chance(found))):
        yield Section("Chance", chance)
    if found.features is not None and found.features.hyperplane is not None:
        count = counted(len(found.features.positions), "column")
        details = _reasons(found.features, cite)
        yield Section("Fewest features", [f"It takes no more than {count} (proved).", *details])
    if found.held_out is not None:
        yield Section("New rows", list(_held_out(found.held_out, found)))
    elif is_split and HELD_OUT not in found.unfinished + found.too_large:
        yield Section("New rows", ["None can be held out, as one class has a single row."])
    if found.pairs is not None:
        yield _pairs(found.pairs, len(found.verdict.question.classes or ()))
    if found.errors is not None and found.errors.question.labelled:
        nearly = (
            found.errors.up_to_rounding
            if found.errors.proved_lower
            else _is_up_to_rounding(found.verdict)
        )
        yield Section("Fewest errors", list(_errors(found.errors, nearly, cite)))
        if found.errors.conflicts:
            yield Section("Smallest conflicts", list(_conflicts(found.errors, cite)))
    if found.suspects is not None and len(found.suspects):
        yield _suspects(found.suspects, cite)
    if found.unfinished or found.too_large:
        yield Section("Not finished", list(_shortfalls(found)))


def _reasons(part: Answer, cite: Citing) -> list[str]:
    """What a part says after its headline, but for the advice that is given once at the end."""
    said = list(part._say(cite))[1:]
    return [line for line in said if not isinstance(line, Aside) and allow_more_time() not in line]


def _verdict(found: "Explanation", cite: Citing) -> Section:
    verdict, margin = found.verdict, found.margin
    if verdict.separable is None and found.pairs is not None:
        size = size_text(verdict.question)
        if found.separable is None:
            return Section(f"Undecided ({verdict.stop}) for all the classes at once ({size}).", [])
        mixed = (result for result in found.pairs["result"] if result.separable is False)
        kind = ", up to rounding" * all(map(_is_up_to_rounding, mixed))
        return Section(f"Not separable{kind} (proved): some pairs of classes overlap ({size}).", [])
    is_sturdy = margin is not None and margin.sturdy is None and verdict.fragile is False
    if (
        margin is not None
        and margin.hyperplane
        and is_sturdy
        and margin.question.robust == verdict.question.robust
    ):
        verdict = replace(
            verdict, hyperplane=margin.hyperplane, margin=None, heaviest=margin.heaviest
        )
    has_conflicts = found.errors is not None and found.errors.conflicts  # which say more
    return Section(next(verdict._say(cite)), [] if has_conflicts else _reasons(verdict, cite))


def _is_up_to_rounding(result: Result) -> bool:
    return result.witness is not None and result.witness.up_to_rounding


def _margin(margin: MaxMargin, cite: Citing) -> Iterator[str]:
    if margin.upper - margin.lower <= _AS_PRINTED * margin.lower:
        yield f"The widest plane is {margin.margin:.4g} from either class (proved)."
    else:
        yield f"The widest margin is between {margin.lower:.4g} and {margin.upper:.4g} (proved)."
    if len(margin.support):
        noun, rows = cite.noun, cite.numbers(margin.support)
        yield f"It rests on {counted(len(rows), f'support {noun}')}: {listing(rows, 12)}."


def _chance(found: "Explanation") -> Iterator[str]:
    chance, test = found.verdict.shuffled_chance, found.shuffles
    often = "under 0.1%" if chance < 1e-3 else f"about {chance:.1%}"
    if found.verdict.generic:
        yield f"By formula, {often} of shuffled labels would separate too (an estimate)."
    if test is not None and test.separable and test.draws > test.undecided:
        undecided = f" and {test.undecided:,} went undecided" if test.undecided else ""
        yield f"Of {counted(test.draws, 'shuffle')} tried, {test.separated:,} separated{undecided}."
        yield (
            f"Separating at all: p = {test.p_separable:.3g}. "
            f"A margin this wide: p = {test.p_margin:.3g}."
        )


def _held_out(scored: HeldOut, found: "Explanation") -> Iterator[str]:
    yield (
        f"Held-out accuracy is {scored.accuracy:.1%}, against {scored.majority:.1%} for always "
        "naming the larger class."
    )
    names = class_names(found.verdict.question)[::-1]
    counts = zip(names, scored.right, scored.tested, strict=True)
    yield f"By class: {'; '.join(f'{name}, {a:,} of {b:,} right' for name, a, b in counts)}."
    part = "" if scored.folds == scored.planned else f"{scored.folds} of "
    yield f"This is an estimate, from the widest planes of {part}{scored.planned} folds."


def _errors(errors: FewestErrors, nearly: bool, cite: Citing) -> Iterator[str]:
    noun, rows = cite.noun, cite.numbers(errors.rows)
    share = errors.upper / errors.question.shape[0]
    least, kind = counted(max(1, errors.proved_lower), "row"), ", up to rounding" * nearly
    yield f"Every plane fails at least {least}{kind} (proved)."
    if errors.lower > max(1, errors.proved_lower):
        yield f"An integer program raises that to {errors.lower:,} (not checked by verify)."
    best = "The best plane" if errors.optimal else "The best plane found"
    where = f"{noun}{'s' * (len(rows) > 1)} {listing(rows, 12)}"
    yield f"{best} fails {errors.upper:,} ({share:.1%}): {where}."


def _conflicts(errors: FewestErrors, cite: Citing) -> Iterator[str]:
    count = len(errors.conflicts)
    apart = ", with no row in common" * (count > 1) + ", some up to rounding" * bool(
        errors.roundings
    )
    yield f"A conflict is a set of rows that no plane splits. Found {count:,}{apart} (proved)."
    for conflict in errors.conflicts[:_CONFLICTS]:
        noun, rows = cite.noun, cite.numbers(np.array(conflict))
        yield f"{counted(len(rows), noun)}: {listing(rows, 12)}."


def _suspects(ranked: Suspects, cite: Citing) -> Section:
    top = ranked.head(_SUSPECTS)
    noun, rows = cite.noun, cite.numbers(top["row"].to_numpy())
    cells = zip(rows, top["label"], top["score"], top["reason"], strict=True)
    return Section(
        "Suspect labels",
        ["Likeliest wrong first. This is a ranking, not a proof."],
        [
            [noun, "label", "score", "reason"],
            *([str(a), printable(b), f"{c:.3f}", printable(d)] for a, b, c, d in cells),
        ],
    )


def _pairs(pairs: ClassTable, classes: int) -> Section:
    results = list(pairs["result"])
    apart, mixed, undecided = (
        [r for r in results if r.separable is v] for v in (True, False, None)
    )

    def named(chosen: list[Any]) -> str:
        names = [" / ".join(class_names(result.question)[::-1]) for result in chosen]
        return listing(names, _PAIRS)

    sentences = [f"A plane splits {len(apart):,} of {counted(len(results), 'pair')} (proved)."]
    if len(results) < math.comb(classes, 2):
        sentences.append(
            f"Of all {math.comb(classes, 2):,} pairs, these are among the classes whose means "
            "lie nearest to another's."
        )
    if mixed:
        kind = "Up to rounding, no" if any(map(_is_up_to_rounding, mixed)) else "No"
        sentences.append(f"{kind} plane splits {len(mixed):,} (proved): {named(mixed)}.")
    if undecided:
        sentences.append(f"Undecided: {named(undecided)}.")
    if lucky := [result for result in apart if result.generic and result.shuffled_chance >= 0.5]:
        sentences.append(
            f"Caution: shuffled labels would probably separate too for {named(lucky)}."
        )
    return Section(PAIRS, sentences)


def _shortfalls(found: "Explanation") -> Iterator[str]:
    if found.unfinished:
        yield f"Time ran out on {', '.join(map(printable, found.unfinished))}. {allow_more_time()}"
    if found.too_large:
        yield f"Memory was too short for {', '.join(map(printable, found.too_large))}."
