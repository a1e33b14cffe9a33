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
    from separability._analysis.classes import check_classes as check_classes
    from separability._analysis.classes.table import ClassTable as ClassTable
    from separability._analysis.explain import Explanation as Explanation
    from separability._analysis.explain import explain as explain
    from separability._analysis.fewest_errors import FewestErrors as FewestErrors
    from separability._analysis.fewest_errors import fewest_errors as fewest_errors
    from separability._analysis.fewest_features import FewestFeatures as FewestFeatures
    from separability._analysis.fewest_features import fewest_features as fewest_features
    from separability._analysis.kernel_perceptron import KernelFit as KernelFit
    from separability._analysis.kernel_perceptron import kernel_perceptron as kernel_perceptron
    from separability._analysis.linear_programs import LPResult as LPResult
    from separability._analysis.linear_programs import solve_lp as solve_lp
    from separability._analysis.linear_programs.mps import read_mps as read_mps
    from separability._analysis.margin import MaxMargin as MaxMargin
    from separability._analysis.margin import max_margin as max_margin
    from separability._analysis.permutations import PermutationTest as PermutationTest
    from separability._analysis.permutations import permutation_test as permutation_test
    from separability._analysis.suspects import suspects as suspects
    from separability._analysis.suspects.table import Suspects as Suspects
    from separability._core.api import check as check
    from separability._core.api import find_halfspace as find_halfspace
    from separability._core.api import is_separable as is_separable
    from separability._core.result import Result as Result
    from separability._core.surface import Polynomial as Polynomial
    from separability._core.surface import Quadric as Quadric
    from separability._core.surface import Scores as Scores
    from separability._core.surface import Sphere as Sphere
    from separability._errors import InputError as InputError
    from separability._errors import UndecidedError as UndecidedError
    from separability._loading import load as load
    from separability._proof.hyperplane import Hyperplane as Hyperplane
    from separability._proof.witness import Witness as Witness
    from separability._regression.api import diagnose as diagnose
    from separability._regression.fitting.limit import LimitingFit as LimitingFit
    from separability._regression.report.diagnosis import Diagnosis as Diagnosis
    from separability.experiments._compare import compare as compare
    from separability.methods import Stop as Stop

# Names load on first use, so that `separability --help` imports no numerical library.
_HOMES = {
    "_errors": ("InputError", "UndecidedError"),
    "_proof.hyperplane": ("Hyperplane",),
    "_proof.witness": ("Witness",),
    "methods": ("Stop",),
    "_core.result": ("Result",),
    "_core.surface": ("Polynomial", "Quadric", "Scores", "Sphere"),
    "_core.api": ("check", "find_halfspace", "is_separable"),
    "_loading": ("load",),
    "_analysis.classes": ("check_classes",),
    "_analysis.classes.table": ("ClassTable",),
    "_analysis.explain": ("Explanation", "explain"),
    "_analysis.fewest_errors": ("FewestErrors", "fewest_errors"),
    "_analysis.kernel_perceptron": ("KernelFit", "kernel_perceptron"),
    "_analysis.linear_programs": ("LPResult", "solve_lp"),
    "_analysis.linear_programs.mps": ("read_mps",),
    "_analysis.margin": ("MaxMargin", "max_margin"),
    "_analysis.fewest_features": ("FewestFeatures", "fewest_features"),
    "_analysis.permutations": ("PermutationTest", "permutation_test"),
    "_analysis.suspects": ("suspects",),
    "_analysis.suspects.table": ("Suspects",),
    "_regression.api": ("diagnose",),
    "_regression.fitting.limit": ("LimitingFit",),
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
