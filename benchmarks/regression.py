"""`diagnose` against one statsmodels fit of the same model, and against Konis's linear program."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.optimize import linprog

import separability as sep
from benchmarks.harness import limited, print_row, speedup, timed

LP_LIMIT = 10.0
LEVELS = 11  # three such factors and 20 measurements make 50 columns


def survey(rows: int, rare: bool) -> pd.DataFrame:
    """With `rare`, one level is left with only 20 rows, all of them successes."""
    rng = np.random.default_rng(0)
    measurements, groups = rng.normal(size=(rows, 20)), rng.integers(0, LEVELS, (rows, 3))
    score = measurements @ rng.normal(0, 0.3, 20) + rng.normal(0, 0.3, LEVELS)[groups].sum(axis=1)
    y = score + rng.logistic(size=rows) > 0
    if rare:
        groups[:, 0] = rng.integers(0, LEVELS - 1, rows)
        groups[rng.choice(np.flatnonzero(y), 20, replace=False), 0] = LEVELS - 1
    factors = {f"g{j}": pd.Categorical(codes) for j, codes in enumerate(groups.T)}
    return pd.DataFrame(measurements).add_prefix("x").assign(**factors, y=y * 1.0)


def konis(X: np.ndarray, y: np.ndarray) -> bool:
    """Separation shows as a positive maximum of Σ A w, over A w ≥ 0 and |w| ≤ 1."""
    A = X * (2 * y - 1)[:, None]
    return bool(linprog(-A.sum(axis=0), -A, np.zeros(len(A)), bounds=(-1, 1)).fun < -1e-6)


def fit(X: np.ndarray, y: np.ndarray) -> None:
    with warnings.catch_warnings(action="ignore"):
        sm.GLM(y, X, family=sm.families.Binomial()).fit()


def run(quick: bool = False) -> None:
    rows = 1000 if quick else 100_000
    header = ["kind", "diagnose", "from a formula", "GLM fit", "speed-up", "Konis's LP", "speed-up"]
    print_row([f"{rows:,} × 50", *header], header=True)
    repeats = 0 if quick else 5
    for name, rare in (("no rare level", False), ("a rare level", True)):
        frame = survey(rows, rare)
        y = frame.y.to_numpy()
        X = pd.get_dummies(frame.drop(columns="y"), drop_first=True).to_numpy(float)
        with_ones = sm.add_constant(X)
        ours = timed(partial(sep.diagnose, X, y), repeats)
        by_formula = timed(partial(sep.diagnose, "y ~ .", data=frame), repeats)
        glm = timed(partial(fit, with_ones, y), repeats)
        lp = limited(partial(konis, with_ones, y), LP_LIMIT, repeats=0)
        assert len(ours.value.rows) == len(by_formula.value.rows) == 20 * rare and ours.value.exact
        verdict = speedup(ours, lp) if lp.value in (None, rare) else "wrong answer"
        print_row([name, ours.value.kind, ours, by_formula, glm, speedup(ours, glm), lp, verdict])

    print_row([f"Poisson, {rows:,} rows", "separated rows", "diagnose"], header=True)
    rng = np.random.default_rng(0)
    for levels in (40,) if quick else (200, 2000):
        a, b = rng.integers(0, levels, rows), rng.integers(0, levels // 4, rows)
        counts = rng.poisson(np.exp(rng.normal(-2, 1.5, levels))[a])
        data = {"y": counts, "x": rng.normal(size=rows), "a": a, "b": b}
        ours = timed(partial(sep.diagnose, "y ~ x + C(a) + C(b)", data, family="poisson"), repeats)
        print_row([f"factors of {levels:,} and {levels // 4} levels", len(ours.value.rows), ours])
