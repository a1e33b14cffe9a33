"""What each kind of result asks a picture of the points to show."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from separability._answer.result import Result
from separability._data.question import Question
from separability._errors import InputError
from separability._numeric.arrays import Indices
from separability._proof.hyperplane import Hyperplane
from separability._proof.witness import Witness
from separability._questions.classes.table import ClassTable
from separability._questions.explain.answer import Explanation
from separability._questions.fewest_errors.answer import FewestErrors
from separability._questions.fewest_features.answer import FewestFeatures
from separability._questions.margin.answer import MaxMargin
from separability._questions.permutations.answer import PermutationTest
from separability._questions.suspects.table import Suspects
from separability._text import counted

_VERDICTS = {True: "Separable", False: "Not separable", None: "Undecided"}
_SUSPECTS = 20


@dataclass(frozen=True)
class Scene:
    """Rows are positions in the caller's X."""

    title: str
    question: Question | None = None  # None if the result does not say what was asked
    plane: Hyperplane | None = None
    margin: float | None = None
    witness: Witness | None = None
    marks: dict[str, Indices] = field(default_factory=dict)


def scene_of(result: Any) -> Scene:
    if isinstance(result, PermutationTest):
        return scene_of(result.observed)
    if isinstance(result, Explanation):
        scene = scene_of(result._with_best_plane)
        if result.pairs is not None and result.verdict.separable is None:
            scene = scene_of(result.pairs)
        if result.suspects is None:
            return scene
        return replace(scene, marks=scene_of(result.suspects).marks)
    if isinstance(result, Suspects):
        title = "Suspect labels (a ranking, not a proof)"
        return Scene(title, marks={"suspect": result["row"].to_numpy()[:_SUSPECTS]})
    if isinstance(result, ClassTable) and len(result):
        results = list(result["result"])
        if len(results) == 1:
            return scene_of(results[0])
        passed = sum(r.separable is True for r in results)
        rows = [r.witness.rows for r in results if r.witness is not None]
        marks = {"witness": np.unique(np.concatenate(rows))} if rows else {}
        return Scene(f"Separable in {passed:,} of {len(results):,} tests", marks=marks)
    if isinstance(result, FewestErrors):
        title = f"{'The best' if result.optimal else 'A'} plane, {counted(result.upper, 'error')}"
        return Scene(title, result.question, result.hyperplane, marks={"error": result.rows})
    if not isinstance(result, Result | MaxMargin | FewestFeatures):
        raise InputError(f"points draws a result about rows of data, not {type(result).__name__}")
    asked, plane, title = result.question, result.hyperplane, _VERDICTS[result.separable]
    margin = getattr(result, "margin", None) if plane and asked.classes is None else None
    if margin is not None:
        title += f", margin {margin:.3g}"
    elif result.witness is not None and result.witness.up_to_rounding:
        title = "Not robustly separable"
    elif plane and isinstance(result, FewestFeatures):
        title += f" on {counted(len(result.positions), 'column')}"
    title += " (signs fixed)" * bool(asked.fixed)
    marks = {"support": result.support} if isinstance(result, MaxMargin) else {}
    return Scene(title, asked, plane, margin, result.witness, marks)
