"""The methods, as frozen settings. Pass one, or its name, as `method=`."""

from separability._engine.auto import Auto
from separability._engine.protocol import Perturbed, Stop, Trace
from separability.methods._cvxpy import Cvxpy
from separability.methods._ellipsoid import Ellipsoid
from separability.methods._linprog import Linprog
from separability.methods._mirror_prox import MirrorProx
from separability.methods._perceptron import Perceptron
from separability.methods._pocket import Pocket
from separability.methods._rescaled import Rescaled
from separability.methods._smooth import Smooth
from separability.methods._table import names
from separability.methods._von_neumann import VonNeumann

__all__ = [
    "Auto",
    "Cvxpy",
    "Ellipsoid",
    "Linprog",
    "MirrorProx",
    "Perceptron",
    "Perturbed",
    "Pocket",
    "Rescaled",
    "Smooth",
    "Stop",
    "Trace",
    "VonNeumann",
    "names",
]
