"""The methods, as frozen settings. Pass one, or its name, as `method=`.

`Method`, `Proposal`, `System` and `Budget` are what a method of your own is written with.
"""

from separability._account import Perturbed, Stop, Trace
from separability._budget import Budget
from separability._data.system import System
from separability._solve.auto import Auto
from separability._solve.protocol import Method, Proposal
from separability.methods._cvxpy import Cvxpy
from separability.methods._ellipsoid import Ellipsoid
from separability.methods._linprog import Linprog
from separability.methods._mirror_prox import MirrorProx
from separability.methods._perceptron import Perceptron
from separability.methods._pocket import Pocket
from separability.methods._rescaled import Rescaled
from separability.methods._simplex import Simplex
from separability.methods._smooth import Smooth
from separability.methods._table import names
from separability.methods._von_neumann import VonNeumann

__all__ = [
    "Auto",
    "Budget",
    "Cvxpy",
    "Ellipsoid",
    "Linprog",
    "Method",
    "MirrorProx",
    "Perceptron",
    "Perturbed",
    "Pocket",
    "Proposal",
    "Rescaled",
    "Simplex",
    "Smooth",
    "Stop",
    "System",
    "Trace",
    "VonNeumann",
    "names",
]
