"""The sentences that answers about data share."""

from collections.abc import Iterator, Sequence

import numpy as np

from separability._account import Stop
from separability._answer.rendering import Aside, Citing
from separability._answer.surface import Quadric, Sphere, surface_of
from separability._answer.terms import equation_text
from separability._data.question import Question
from separability._errors import Argument
from separability._proof.hyperplane import Hyperplane
from separability._proof.survival import MOST_TERMS
from separability._proof.witness import Witness
from separability._text import counted, listing, printable

_MOST_NAMED = 50  # rows of a witness; more than that explain nothing


def allow_more_time() -> str:
    return f"Allow more with {Argument('time_limit')}."


def boundary_text(question: Question) -> str:
    lift = question.lift
    shape = f"polynomial of degree {lift}" if isinstance(lift, int) else lift or "plane"
    shape = shape if question.intercept else f"{shape} through the origin"
    return f"{shape} with {counted(question.fixed, 'fixed sign')}" if question.fixed else shape


def class_names(question: Question) -> tuple[str, str]:
    negative = "the rest" if question.negative is None else printable(question.negative)
    return printable(question.positive), negative


def size_text(question: Question) -> str:
    size = f"{counted(question.shape[0], 'row')}, {counted(question.shape[1], 'column')}"
    dropped = len(question.coding.dropped) if question.coding else 0
    return f"{size}; {counted(dropped, 'row')} with a missing value left out" if dropped else size


def split_text(question: Question) -> str:
    """What is asked for, to follow "a" or "no"."""
    if question.classes is None:
        return "{} splits {} from {}".format(boundary_text(question), *class_names(question))
    lift = question.lift
    kind = f"degree-{lift} polynomial" if isinstance(lift, int) else lift or "linear"
    kind = kind if question.intercept else f"intercept-free {kind}"
    return f"set of {kind} scores for {len(question.classes):,} classes ranks each row's own first"


def numbers_text(question: Question) -> str:
    if question.robust:
        return "This holds however the computed numbers were rounded."
    return f"This is about the {'decimals' if question.decimal else 'numbers exactly as stored'}."


def undecided(stop: Stop) -> Iterator[str]:
    if stop is Stop.TOO_COARSE:
        yield (
            "Undecided (too coarse): the stored numbers separate, but no plane was found that "
            "survives their rounding to half precision."
        )
    else:
        yield f"Undecided ({stop}): nothing was proved."
    yield stop.advice


def separated(question: Question) -> str:
    if question.labelled:
        return f"Separable (proved): a {split_text(question)} ({size_text(question)})."
    return f"Feasible (proved): some w has A w > 0 ({size_text(question)})."


def boundary(question: Question, plane: Hyperplane, heaviest: Sequence[int]) -> Iterator[str]:
    """The plane or surface, in the caller's own columns."""
    if question.classes is not None:
        return
    if (equation := equation_text(plane, question.coefficient_names(), heaviest)) is None:
        yield "Its equation needs more digits than are printed: see hyperplane.exact."
    else:
        side = f"Class {question.positive}" if question.labelled else "Every row"
        yield f"{side} has {equation} > 0"
    if isinstance(surface := surface_of(plane, question), Sphere):
        inside = "the rest" if surface.inside is None else surface.inside
        size = f"centre {_vector(surface.centre)}, radius {surface.radius:.6g}"
        yield f"Inside: {inside}. To six digits: {size}."
    elif isinstance(surface, Quadric):
        yield f"This quadric is {'an' if surface.is_ellipsoid else 'not an'} ellipsoid."


def refuted(question: Question, witness: Witness, cite: Citing) -> Iterator[str]:
    """The verdict that a witness proves, and then its rows."""
    verdict = "Not separable" if question.labelled else "Infeasible"
    verdict += ", up to rounding" * witness.up_to_rounding
    split = split_text(question) if question.labelled else "w has A w > 0"
    yield f"{verdict} (proved): no {split} ({size_text(question)})."
    if witness.is_pending:
        yield "Read witness.rows for the rows that show it."
        return
    yield from (_against_signs if witness.needs else conflict)(question, witness, cite)
    if question.fixed and not witness.needs:
        yield "This needs none of the fixed signs: no other plane does it either."
    if witness.up_to_rounding:
        yield f"The stored bits may still separate; {Argument('robust', False)} asks about those."


def _against_signs(question: Question, witness: Witness, cite: Citing) -> Iterator[str]:
    names, signs, rows = question.coefficient_names(), question.signs or (), witness.rows
    known = (j for j in witness.needs if 0 <= j < min(len(names), len(signs)))
    needed = [f"{names[j]} {'>=' if signs[j] > 0 else '<='} 0" for j in known]
    where = cite.listed(rows) if len(rows) <= _MOST_NAMED else "the witness lists them"
    yield f"The conflict is in {cite.count(rows)}: {where}."
    yield f"It needs the sign of {counted(len(needed), 'weight')}: {listing(needed)}."


def conflict(question: Question, witness: Witness, cite: Citing) -> Iterator[str]:
    rows, noun = np.unique(witness.rows), cite.noun
    nearly = " up to rounding" * witness.up_to_rounding
    if len(witness.rows) == 1:
        yield f"{noun.capitalize()} {cite.listed(rows)} is all zeros, so it is on every such plane."
        return
    if len(witness.rows) == 2 == len(rows) and (question.intercept or witness.point.any()):
        first, second = cite.numbers(rows)
        alike = "equal" if question.intercept else "equal or in proportion"
        yield f"{noun.capitalize()}s {first} and {second} are {alike}{nearly}, but differ in label."
        return
    if len(rows) <= _MOST_NAMED:
        yield f"{cite.count(rows)} alone make it impossible: {cite.listed(rows)}."
    else:
        yield f"{cite.count(rows)} together make it impossible; the witness lists them."
    if question.classes is not None:
        return
    if not question.intercept:
        yield Aside(f"With positive weights they cancel to zero{nearly}.")
    elif question.lift is None:
        yield Aside(f"Both classes among them have the weighted average {_vector(witness.point)}.")
    else:
        yield Aside("Once lifted, weighted averages of the two classes among them coincide.")
    if witness.irreducible and not question.fixed:  # the others' plane may break the signs
        yield Aside(
            f"Without any one of them the others separate, though other {noun}s may conflict too."
        )


def _vector(values: np.ndarray) -> str:
    return f"({listing([f'{value:.6g}' for value in values.tolist()], MOST_TERMS)})"
