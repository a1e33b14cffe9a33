"""Every method by name. A row here enrols it in the tests, `compare` and the command line."""

from separability._engine.auto import Auto
from separability._engine.protocol import Method
from separability._errors import InputError, require_choice
from separability.methods._cvxpy import Cvxpy
from separability.methods._ellipsoid import Ellipsoid
from separability.methods._linprog import Linprog
from separability.methods._mirror_prox import MirrorProx
from separability.methods._perceptron import Perceptron
from separability.methods._pocket import Pocket
from separability.methods._rescaled import Rescaled
from separability.methods._smooth import Smooth
from separability.methods._von_neumann import VonNeumann

_DEFAULTS: tuple[Method, ...] = (
    Auto(),
    Perceptron(),
    Pocket(),
    VonNeumann(),
    Smooth(),
    MirrorProx(),
    Rescaled(),
    Ellipsoid(),
    Linprog(),
    Cvxpy(),
)
METHODS = {method.name: method for method in _DEFAULTS}


def names() -> list[str]:
    """The names that `method=` accepts."""
    return list(METHODS)


def resolve(method: str | Method) -> Method:
    if isinstance(method, str):
        require_choice("method", method, METHODS)
        return METHODS[method]
    if isinstance(method, type) or not hasattr(method, "propose"):
        raise InputError(
            f"method must be a name or a settings object such as Perceptron(), not {method!r}"
        )
    return method
