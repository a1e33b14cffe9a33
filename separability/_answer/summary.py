"""A result in a few plain sentences."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from separability._account import Stop
from separability._answer.chance import cautions
from separability._answer.surface import Quadric, Sphere
from separability._answer.terms import MOST_TERMS, equation_text
from separability._answer.verdict import Verdict
from separability._data.question import Question
from separability._errors import Argument
from separability._proof.hyperplane import Hyperplane
from separability._proof.witness import Witness
from separability._text import counted, listing, printable

UNCHECKED = "(not checked by verify)"


def summarise(result: Verdict, lines: Any = None) -> str:
    if result.witness is not None and result.witness.up_to_rounding:
        body = _up_to_rounding(result.question, result.witness, lines)
    elif result.question.classes is not None and result.separable is not None:
        body = _joint(result, result.question.classes, lines)
    elif result.hyperplane is not None:
        body = _separable(result, result.hyperplane)
    elif result.witness is not None:
        body = witness_sentences(result.question, result.witness, lines)
    else:
        body = _undecided(result, lines)
    return "\n".join([*body, *_footer(result)])


def allow_more_time() -> str:
    return f"Allow more with {Argument('time_limit')}."


def boundary_text(question: Question) -> str:
    lift = question.lift
    shape = f"polynomial of degree {lift}" if isinstance(lift, int) else lift or "plane"
    return shape if question.intercept else f"{shape} through the origin"


def class_names(question: Question) -> tuple[str, str]:
    negative = "the rest" if question.negative is None else printable(question.negative)
    return printable(question.positive), negative


def size_text(question: Question) -> str:
    size = f"{counted(question.shape[0], 'row')}, {counted(question.shape[1], 'column')}"
    dropped = len(question.coding.dropped) if question.coding else 0
    return f"{size}; {counted(dropped, 'row')} with a missing value left out" if dropped else size


def _separable(result: Verdict, plane: Hyperplane) -> Iterator[str]:
    question, surface = result.question, result.surface
    positive, negative = class_names(question)
    if question.labelled:
        split = f"a {boundary_text(question)} splits {positive} from {negative}"
        yield f"Separable (proved): {split} ({size_text(question)})."
    else:
        yield f"Feasible (proved): some w has A w > 0 ({size_text(question)})."
    if isinstance(surface, Sphere):
        inside = "the rest" if surface.inside is None else printable(surface.inside)
        yield f"  Inside: {inside}. Centre {_vector(surface.centre)}, radius {surface.radius:.6g}."
    else:
        side = f"Class {positive}" if question.labelled else "Every row"
        equation = equation_text(plane, question.coefficient_names(), result.heaviest)
        yield f"  {side} has {equation} > 0"
    if isinstance(surface, Quadric):
        yield f"  This quadric is {'an' if surface.is_ellipsoid else 'not an'} ellipsoid."
    space = "" if question.lift is None else ", among the lifted points"
    if result.margin is not None:
        yield f"  The nearest row is {result.margin:.3g} from the plane{space}."
    yield from _fragility(result)
    if question.labelled:
        yield from cautions(result.chance, result.shuffled_chance, result.smaller_class)


def _fragility(result: Verdict) -> Iterator[str]:
    if result.question.robust:
        yield "  Robust: this holds however the last few bits of the numbers change."
    if result.fragile:
        yield (
            "  Fragile: the data separates only through the last few bits of its numbers "
            f"{UNCHECKED}."
        )
        yield (
            "  Look for a column that is the rounded sum of others."
            if result.question.decimal
            else f"  If they were typed as decimals, use {Argument('decimal', True)}; "
            "or look for a column that is the rounded sum of others."
        )
    elif result.fragile is None:
        yield (
            "  The gap is near rounding error, and no wider one was found or ruled out "
            f"{UNCHECKED}."
        )


def witness_sentences(question: Question, witness: Witness, lines: Any) -> Iterator[str]:
    noun, rows = cited(witness.rows, lines)
    if question.labelled:
        split = "no {} splits {} from {}".format(boundary_text(question), *class_names(question))
        yield f"Not separable (proved): {split} ({size_text(question)})."
    else:
        yield f"Infeasible (proved): no w has A w > 0 ({size_text(question)})."
    if len(rows) == 1:
        yield f"  {noun.capitalize()} {rows[0]} is all zeros, so it lies on every such plane."
        return
    yield f"  {counted(len(rows), noun)} alone make it impossible: {listing(rows, 12)}."
    if not question.intercept:
        yield "  With positive weights they cancel to zero."
    elif question.lift is None:
        yield f"  Both classes among them have the weighted average {_vector(witness.point)}."
    else:
        yield "  Once lifted, weighted averages of the two classes among them coincide."
    yield f"  Without any one of them the others separate, though other {noun}s may conflict too."


def _up_to_rounding(question: Question, witness: Witness, lines: Any) -> Iterator[str]:
    noun, rows = cited(np.unique(witness.rows), lines)
    if question.classes is not None:
        split = f"{_score_kind(question)} scores put every row's own class first"
    elif question.labelled:
        split = "{} splits {} from {}".format(boundary_text(question), *class_names(question))
    else:
        split = "w has A w > 0"
    verdict = "separable" if question.labelled else "feasible"
    yield f"Not robustly {verdict} (proved): up to rounding, no {split} ({size_text(question)})."
    yield f"  {counted(len(rows), noun)} conflict up to their last bits: {listing(rows, 12)}."
    if witness.irreducible and question.classes is None:
        yield "  Without any one of them the others separate, though more may conflict."
    yield "  The numbers exactly as they are stored may still separate."


def _joint(result: Verdict, classes: Sequence[Any], lines: Any) -> Iterator[str]:
    scores = f"scores, one for each of {len(classes):,} classes, put every row's own class first"
    scores = f"{_score_kind(result.question)} {scores}"
    if result.witness is None:
        yield f"Separable (proved): {scores} ({size_text(result.question)})."
        yield from _fragility(result)
        return
    noun, rows = cited(np.unique(result.witness.rows), lines)
    yield f"Not separable (proved): no {scores} ({size_text(result.question)})."
    yield f"  {counted(len(rows), noun)} alone make it impossible: {listing(rows, 12)}."


def _score_kind(question: Question) -> str:
    lift = question.lift
    kind = f"degree-{lift} polynomial" if isinstance(lift, int) else lift or "linear"
    return kind if question.intercept else f"intercept-free {kind}"


def cited(rows: np.ndarray, lines: Any) -> tuple[str, list[int]]:
    """Rows by position or, given each row's line in a file, by line."""
    return ("row", rows.tolist()) if lines is None else ("line", lines_of(rows, lines))


def lines_of(rows: np.ndarray, lines: Any) -> list[int]:
    return np.asarray(lines)[rows].tolist()


def _undecided(result: Verdict, lines: Any) -> Iterator[str]:
    if result.rounding_witness is None:
        is_last_resort = result.method == "auto" and result.stop is Stop.UNPROVED
        advice = "" if is_last_resort else f" {result.stop.advice}"
        yield f"Undecided ({result.stop}): nothing was proved.{advice}"
    else:
        noun, rows = cited(np.unique(result.rounding_witness.rows), lines)
        yield f"Undecided ({result.stop}) on the exact numbers. {result.stop.advice}"
        yield (
            f"  Fragile (proved): no {boundary_text(result.question)} survives rounding, since "
            f"{counted(len(rows), noun)} conflict up to their last few bits: {listing(rows, 12)}."
        )
        yield f"  Ask with {Argument('robust', True)} to have that as the verdict."
    yield f"  The method said: {printable(result.claim)}"
    if result.best is not None:
        total = counted(result.question.shape[0], "row")
        yield f"  Its best plane fails {result.best.errors:,} of {total}."


def _footer(result: Verdict) -> Iterator[str]:
    if result.perturbed is not None:
        outcome = "solved" if result.perturbed.solved else "not solved"
        copy = f"The copy with noise of sigma {result.perturbed.sigma:g}"
        yield f"  {copy} was {outcome} {UNCHECKED}."
    unit = result.unit.removesuffix("s") if result.iterations == 1 else result.unit
    yield (
        f"  {printable(result.method)}: {result.iterations:,} {printable(unit)}; "
        f"{result.seconds.solve:.2g} s to solve, {result.seconds.proof:.2g} s to prove {UNCHECKED}."
    )


def _vector(values: np.ndarray) -> str:
    return f"({listing([f'{value:.6g}' for value in values.tolist()], MOST_TERMS)})"
