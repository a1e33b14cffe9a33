"""What users write today. Each recipe gives its verdict, or None when it reports a failure."""

import warnings

import cvxpy
import numpy as np
from scipy import optimize, sparse


def signed(X, y):
    signs = np.where(np.asarray(y) == np.max(y), 1.0, -1.0)[:, None]
    if sparse.issparse(X):
        return sparse.csr_array(sparse.hstack([X, np.ones_like(signs)]).multiply(signs))
    return np.hstack([X, np.ones_like(signs)]) * signs


def _linprog(method):
    def recipe(X, y):
        A = signed(X, y)
        costs, ones = np.zeros(A.shape[1]), np.ones(A.shape[0])
        solved = optimize.linprog(costs, -A, -ones, bounds=(None, None), method=method)
        return {0: True, 2: False}.get(solved.status)

    return recipe


def clarabel(X, y):
    A = signed(X, y)
    program = cvxpy.Problem(cvxpy.Minimize(0), [A @ cvxpy.Variable(A.shape[1]) >= 1])
    try:
        with warnings.catch_warnings(action="ignore"):
            program.solve(solver="CLARABEL")
    except cvxpy.SolverError:
        return None
    return {"optimal": True, "infeasible": False}.get(program.status.removesuffix("_inaccurate"))


def nnls(X, y):
    """The dual: weights that sum to 1 and cancel the rows exist only without a plane."""
    A = signed(X, y)
    if sparse.issparse(A):
        return None  # it takes dense input only
    target = np.append(np.zeros(A.shape[1]), 1)
    try:
        _, distance = optimize.nnls(np.vstack([A.T, np.ones(len(A))]), target)
    except RuntimeError:
        return None
    return bool(distance > 1e-10)


LP_RECIPES = {"highs": _linprog("highs"), "highs-ipm": _linprog("highs-ipm"), "Clarabel": clarabel}
