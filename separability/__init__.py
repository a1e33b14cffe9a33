"""Can a hyperplane separate this data? Every verdict is proved on the caller's own numbers.

>>> import separability as sep
>>> sep.is_separable([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])
False
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from separability import estimators as estimators
    from separability import experiments as experiments
    from separability import methods as methods
    from separability import plot as plot
    from separability._account import Stop as Stop
    from separability._answer.result import Result as Result
    from separability._answer.surface import Polynomial as Polynomial
    from separability._answer.surface import Quadric as Quadric
    from separability._answer.surface import Scores as Scores
    from separability._answer.surface import Sphere as Sphere
    from separability._errors import InputError as InputError
    from separability._errors import UndecidedError as UndecidedError
    from separability._loading import load as load
    from separability._programs.api import solve_lp as solve_lp
    from separability._programs.files import read_mps as read_mps
    from separability._programs.result import LPResult as LPResult
    from separability._proof.hyperplane import Hyperplane as Hyperplane
    from separability._proof.witness import Witness as Witness
    from separability._questions.check import check as check
    from separability._questions.check import find_halfspace as find_halfspace
    from separability._questions.check import is_separable as is_separable
    from separability._questions.classes.ask import check_classes as check_classes
    from separability._questions.classes.table import ClassTable as ClassTable
    from separability._questions.count.answer import SeparableCount as SeparableCount
    from separability._questions.count.ask import count_separable as count_separable
    from separability._questions.explain.answer import Explanation as Explanation
    from separability._questions.explain.ask import explain as explain
    from separability._questions.fewest_errors.answer import FewestErrors as FewestErrors
    from separability._questions.fewest_errors.ask import fewest_errors as fewest_errors
    from separability._questions.fewest_features.answer import FewestFeatures as FewestFeatures
    from separability._questions.fewest_features.ask import fewest_features as fewest_features
    from separability._questions.hull.answer import HullTable as HullTable
    from separability._questions.hull.answer import Membership as Membership
    from separability._questions.hull.ask import in_hull as in_hull
    from separability._questions.integer_weights.answer import IntegerWeights as IntegerWeights
    from separability._questions.integer_weights.ask import integer_weights as integer_weights
    from separability._questions.kernel_perceptron import KernelFit as KernelFit
    from separability._questions.kernel_perceptron import kernel_perceptron as kernel_perceptron
    from separability._questions.many.ask import check_many as check_many
    from separability._questions.many.table import LabellingTable as LabellingTable
    from separability._questions.margin.answer import MaxMargin as MaxMargin
    from separability._questions.margin.ask import max_margin as max_margin
    from separability._questions.permutations.answer import PermutationTest as PermutationTest
    from separability._questions.permutations.ask import permutation_test as permutation_test
    from separability._questions.suspects.ask import suspects as suspects
    from separability._questions.suspects.table import Suspects as Suspects
    from separability._regression.api import diagnose as diagnose
    from separability._regression.fitting.table import LimitingFit as LimitingFit
    from separability._regression.report.diagnosis import Diagnosis as Diagnosis
    from separability.experiments._compare import compare as compare

# Names load on first use, so that `separability --help` imports no numerical library.
_HOMES = {
    "_errors": ("InputError", "UndecidedError"),
    "_proof.hyperplane": ("Hyperplane",),
    "_proof.witness": ("Witness",),
    "_account": ("Stop",),
    "_answer.result": ("Result",),
    "_answer.surface": ("Polynomial", "Quadric", "Scores", "Sphere"),
    "_questions.check": ("check", "find_halfspace", "is_separable"),
    "_loading": ("load",),
    "_questions.many.ask": ("check_many",),
    "_questions.many.table": ("LabellingTable",),
    "_questions.classes.ask": ("check_classes",),
    "_questions.classes.table": ("ClassTable",),
    "_questions.explain.answer": ("Explanation",),
    "_questions.explain.ask": ("explain",),
    "_questions.fewest_errors.answer": ("FewestErrors",),
    "_questions.fewest_errors.ask": ("fewest_errors",),
    "_questions.count.answer": ("SeparableCount",),
    "_questions.count.ask": ("count_separable",),
    "_questions.hull.answer": ("HullTable", "Membership"),
    "_questions.hull.ask": ("in_hull",),
    "_questions.integer_weights.answer": ("IntegerWeights",),
    "_questions.integer_weights.ask": ("integer_weights",),
    "_questions.kernel_perceptron": ("KernelFit", "kernel_perceptron"),
    "_programs.api": ("solve_lp",),
    "_programs.result": ("LPResult",),
    "_programs.files": ("read_mps",),
    "_questions.margin.answer": ("MaxMargin",),
    "_questions.margin.ask": ("max_margin",),
    "_questions.fewest_features.answer": ("FewestFeatures",),
    "_questions.fewest_features.ask": ("fewest_features",),
    "_questions.permutations.answer": ("PermutationTest",),
    "_questions.permutations.ask": ("permutation_test",),
    "_questions.suspects.ask": ("suspects",),
    "_questions.suspects.table": ("Suspects",),
    "_regression.api": ("diagnose",),
    "_regression.fitting.table": ("LimitingFit",),
    "_regression.report.diagnosis": ("Diagnosis",),
    "experiments._compare": ("compare",),
}
_SUBMODULES = ("estimators", "experiments", "methods", "plot")
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
__all__ = sorted(_HOME_OF)


def __getattr__(name: str) -> object:
    if name in _SUBMODULES:
        return import_module(f"{__name__}.{name}")
    if name not in _HOME_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"{__name__}.{_HOME_OF[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "experiments", "methods", "plot", "__version__"]  # estimators needs an extra
