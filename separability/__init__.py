"""Can a hyperplane separate this data? Every verdict is proved on the caller's own numbers.

>>> import separability as sep
>>> sep.is_separable([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])
False
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from separability import experiments as experiments
    from separability import methods as methods

# Names load on first use, so that `separability --help` imports no numerical library.
_HOMES = {
    "_errors": ("InputError", "UndecidedError"),
    "_proof.hyperplane": ("Hyperplane",),
    "_proof.witness": ("Witness",),
    "methods": ("Stop",),
    "_core.result": ("Result",),
    "_core.api": ("check", "find_halfspace", "is_separable"),
    "_analysis.classes": ("check_classes",),
    "_analysis.fewest_errors": ("FewestErrors", "fewest_errors"),
    "_analysis.kernel_perceptron": ("KernelFit", "kernel_perceptron"),
    "_analysis.linear_programs": ("LPResult", "solve_lp"),
    "_analysis.margin": ("MaxMargin", "max_margin"),
    "_regression.api": ("diagnose",),
    "_regression.diagnosis": ("Diagnosis",),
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
    return [*__all__, *_SUBMODULES, "__version__"]
