"""The methods, as frozen settings. Pass one, or its name, as `method=`."""

from separability.methods._auto import Auto
from separability.methods._cvxpy import Cvxpy
from separability.methods._linprog import Linprog
from separability.methods._protocol import Perturbed, Stop, Trace
from separability.methods._table import names

__all__ = ["Auto", "Cvxpy", "Linprog", "Perturbed", "Stop", "Trace", "names"]
