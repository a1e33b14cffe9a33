"""`diagnose` with fixed effects and on a Cox model, against one fit of the same model."""

import multiprocessing
import tracemalloc
import warnings
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd

import separability as sep
from benchmarks.harness import Timing, print_row, speedup, timed

PEER_LIMIT = 15.0
SEPARATED = 20  # rows that the slope `rare` sets apart


def with_rare(frame: pd.DataFrame, eligible: np.ndarray) -> pd.DataFrame:
    chosen = np.random.default_rng(1).choice(np.flatnonzero(eligible), SEPARATED, replace=False)
    return frame.assign(rare=np.isin(np.arange(len(frame)), chosen) * 1.0)


def workers(rows: int, family: str) -> pd.DataFrame:
    """A level for every ten rows: nine in ten are workers, who mostly stay with one firm."""
    rng = np.random.default_rng(0)
    people, firms = 9 * rows // 100, rows // 100
    worker = rng.integers(0, people, rows)
    firm = np.where(rng.random(rows) < 0.3, rng.integers(0, firms, rows), worker % firms)
    x = rng.normal(size=(3, rows))
    score = 0.3 * x.sum(axis=0) + rng.normal(size=people)[worker] + rng.normal(0, 0.5, firms)[firm]
    y = (
        score + rng.logistic(size=rows) > 0
        if family == "binomial"
        else rng.poisson(np.exp(score - 1))
    )
    frame = pd.DataFrame(
        {"y": y * 1, "a": x[0], "b": x[1], "c": x[2], "worker": worker, "firm": firm}
    )
    return with_rare(frame, y == 0)


def trade(rows: int) -> pd.DataFrame:
    """Flows between countries over 25 years, about half of them zero."""
    rng = np.random.default_rng(0)
    countries = round((rows / 25) ** 0.5)
    i, j, t = (index.ravel() for index in np.indices((countries, countries, 25)))
    x, size = rng.normal(size=(3, len(i))), rng.normal(size=(countries, 25))
    score = 0.3 * x.sum(axis=0) + size[i, t] + size[j, t]
    y = rng.poisson(np.exp(score + rng.normal(-0.5, 1.5, (countries, countries))[i, j]))
    return with_rare(
        pd.DataFrame({"y": y, "a": x[0], "b": x[1], "c": x[2], "i": i, "j": j, "t": t}), y == 0
    )


def cohort(rows: int) -> pd.DataFrame:
    """Days to an event, so with many ties."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3, rows))
    days = np.ceil(1000 * rng.exponential(np.exp(-0.3 * x.sum(axis=0))))
    frame = pd.DataFrame({"t": days, "e": rng.random(rows) < 0.6, "a": x[0], "b": x[1], "c": x[2]})
    return with_rare(frame, ~frame.e & (frame.t > 100))


def visits(rows: int) -> pd.DataFrame:
    """Four intervals a patient, of about three months each, with covariates that change."""
    rng = np.random.default_rng(0)
    days = np.cumsum(rng.integers(1, 180, (rows // 4, 5)), axis=1)
    x, is_last = rng.normal(size=(3, rows)), np.arange(rows) % 4 == 3
    events = is_last & (0.3 * x.sum(axis=0) + rng.logistic(size=rows) > 0)
    times = {"start": days[:, :-1].ravel(), "stop": days[:, 1:].ravel()}
    frame = pd.DataFrame(times | {"e": events, "a": x[0], "b": x[1], "c": x[2]})
    return with_rare(frame, ~frame.e & (frame.start > 200))


def lifelines_fit(_: str, frame: pd.DataFrame, __: str) -> None:
    from lifelines import CoxTimeVaryingFitter

    with warnings.catch_warnings(action="ignore"):
        CoxTimeVaryingFitter().fit(frame.drop(columns="rare"), "e")  # which converges soonest


def pyfixest_fit(formula: str, frame: pd.DataFrame, family: str) -> None:
    import pyfixest

    with warnings.catch_warnings(action="ignore"):
        if family == "poisson":
            pyfixest.fepois(formula, frame)
        else:
            pyfixest.feglm(formula, frame, family="logit")


def phreg_fit(_: str, frame: pd.DataFrame, __: str) -> None:
    from statsmodels.duration.hazard_regression import PHReg

    with warnings.catch_warnings(action="ignore"):
        PHReg(frame.t, frame[["a", "b", "c", "rare"]], frame.e * 1).fit()


def warmed(small: Callable[[], None], work: Callable[[], None]) -> Timing:
    """A peer's time in its own process, once a small fit has paid for imports and compiling."""
    with multiprocessing.get_context("fork").Pool(1) as pool:
        pool.apply(small)
        pending = pool.apply_async(timed, (work, 0))
        pending.wait(PEER_LIMIT + 1)  # a second for sending the data
        return pending.get() if pending.ready() else Timing(PEER_LIMIT, None, False)


def peak_bytes(work: Callable[[], object]) -> int:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


SLOPES = "a + b + c + rare"
TWO_SETS = f"y ~ {SLOPES} | worker + firm"
MODELS = {
    "two sets, logit": (partial(workers, family="binomial"), 10**6, TWO_SETS, "binomial"),
    "two sets, Poisson": (partial(workers, family="poisson"), 10**6, TWO_SETS, "poisson"),
    "three sets, Poisson": (trade, 500_000, f"y ~ {SLOPES} | i^t + j^t + i^j", "poisson"),
    "Cox": (cohort, 100_000, f"Surv(t, e) ~ {SLOPES}", "cox"),
    "Cox, start and stop": (visits, 100_000, f"Surv(start, stop, e) ~ {SLOPES}", "cox"),
}  # fmt: skip
PEERS = {"Cox": ("statsmodels", phreg_fit), "Cox, start and stop": ("lifelines", lifelines_fit)}


def diagnosed(formula: str, frame: pd.DataFrame, family: str) -> None:
    found = sep.diagnose(formula, frame, family=family)
    assert found.exact and found.coefficients["rare"] == "-inf"


def run(quick: bool = False) -> None:
    header = ["Model", "rows", "diagnose", "over a tenth of the rows", "peak memory"]
    print_row([*header, "over a tenth", "peer", "its fit", "speed-up"], header=True)
    for name, (make, most, formula, family) in MODELS.items():
        frames = [make(rows) for rows in ((1000, 2000) if quick else (most // 10, most))]
        asks = [partial(diagnosed, formula, frame, family) for frame in frames]
        peaks = [peak_bytes(ask) for ask in asks]  # which also pays for the imports
        small, ours = (timed(ask, 0 if quick else 2) for ask in asks)
        cells = [name, f"{len(frames[1]):,}", ours, f"{ours.seconds / small.seconds:.1f}×"]
        cells += [f"{peaks[1] / 1e6:,.0f} MB", f"{peaks[1] / peaks[0]:.1f}×"]
        peer, fit = PEERS.get(name, ("pyfixest", pyfixest_fit))
        if find_spec(peer) is None or quick:
            print_row([*cells, peer, "not run", ""])
            continue
        theirs = warmed(*(partial(fit, formula, rows, family) for rows in (make(2000), frames[1])))
        print_row([*cells, peer, theirs, speedup(ours, theirs)])
