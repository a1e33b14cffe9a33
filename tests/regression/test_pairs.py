"""The Cox model and the conditional logit, against the linear program on all their pairs."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import separability as sep
from tests.support.regression_oracle import answer_on_pairs
from tests.support.verified import verified


def cohort(seed):
    """With tied times, tied scores, and strata that have no event."""
    rng = np.random.default_rng(seed)
    n, d = int(rng.integers(5, 26)), int(rng.integers(1, 4))
    X = np.where(rng.random(d) < 0.5, rng.random((n, d)) < 0.2, rng.integers(-2, 3, (n, d)))
    risk = X @ rng.integers(-1, 2, d) + rng.normal(size=n) * rng.choice([0.01, 0.01, 2.0])
    strata = rng.integers(0, rng.integers(1, 6), n)
    events = (risk + strata % 2 > 0.5) if seed % 2 else rng.random(n) < 0.5
    return X, events, strata, np.round(-risk * rng.choice([1, 100]))


def diagnosed(X, events, strata, times=None):
    slopes = {f"x{j}": column for j, column in enumerate(X.T)}
    formula = f"{'e' if times is None else 'Surv(t, e)'} ~ {' + '.join(slopes)} + strata(s)"
    return verified(
        formula, {"e": events, "s": strata, "t": times if times is not None else 0} | slopes
    )


def told(found):
    return found.kind, found.rows.tolist(), list(found.coefficients.values())


def compare_with_the_oracle(timed, seeds):
    for seed in seeds:
        X, *rest = cohort(seed)[: 3 + timed]
        if (expected := answer_on_pairs(X, *rest)) is None:
            with pytest.raises(sep.InputError, match=r"nothing to compare|no row as an event"):
                diagnosed(X, *rest)
            continue
        found = diagnosed(X / 10, *rest)
        assert told(found) == expected and found.exact, seed
        if seed % 3 == 0:
            assert bool(found.cause) == found.separated, seed
        elif seed % 3 == 1:
            assert told(diagnosed((X - 0.3) / np.pi, *rest)) == expected, seed
        yield found.kind


@pytest.mark.parametrize("timed", [True, False], ids=["cox", "conditional logit"])
def test_small_cohorts_match_the_oracle(timed):
    assert set(compare_with_the_oracle(timed, range(15))) == {
        "overlap",
        "quasi-complete",
        "complete",
    }


def test_shared_cases(shared_data):
    cases = json.loads((shared_data / "models/answers.json").read_text())
    cases = [case for case in cases if "pairs" in case]
    assert len(cases) == 6
    for case in cases:
        frame = pd.read_csv(shared_data / "models" / case["file"])
        found = verified(case["formula"], frame, family=case["family"])
        assert (found.kind, found.coefficients) == (case["kind"], case["coefficients"])
        assert found.exact and set(found.rows) == {*case["winning_rows"], *case["losing_rows"]}


def test_one_large_risk_set_needs_no_list_of_pairs():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"t": rng.random(30_000), "e": rng.random(30_000) < 0.5, "s": 0})
    frame = frame.assign(x=rng.normal(size=30_000), z=~frame.e & (frame.t > 0.999))
    frame.loc[frame.z, "t"] = 2
    for formula in ("Surv(t, e) ~ x + z", "e ~ x + z + strata(s)"):
        found = sep.diagnose(formula, frame)
        assert found.coefficients == {"x": "finite", "z": "-inf"}
        assert found.mask.tolist() == (frame.e | frame.z).tolist()


WARD = pd.DataFrame(
    {
        "t": [1, 2, 3, 4, 5, 6],
        "e": [1, 1, 1, 0, 1, 0],
        "dose": [9, 7, 7, 2, 3, 1],
        "first": [1, 0, 0, 0, 0, 0],
        "site": [*"aaabab"],
        "strata": [1, 2, 1, 1, 2, 2],
    }
)


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("Surv(t, e) ~ dose", "at every event, no row at risk has a higher dose"),
        ("Surv(t, e) ~ site", "none of the 2 rows with site = b has an event"),
        (
            "Surv(t, event=e) ~ first + strata(strata)",
            "while a row with first = 1 is at risk in its stratum, "
            "no row outside that group has an event",
        ),
        (
            "e ~ dose + strata(strata)",
            "in every stratum, no row without an event (e = 1) has a higher dose "
            "than a row with one",
        ),
    ],
)
def test_causes_speak_of_events_and_strata(formula, cause):
    assert sep.diagnose(formula, WARD).cause == (cause,)


def test_ways_to_give_the_events():
    expected = sep.diagnose("Surv(t, e) ~ dose", WARD, family="cox")
    ward = WARD.assign(r=WARD.e + 1, fate=np.where(WARD.e, "died", "left"), zero=WARD.t - 4)
    for found in (
        sep.diagnose("Surv(t, r) ~ dose", ward),
        sep.diagnose("Surv(zero, r == 2) ~ dose", ward),
        sep.diagnose("Surv(t, fate) ~ dose", ward, positive="died"),
        sep.diagnose("Surv(t, e) ~ .", WARD[["t", "e", "dose"]]),
        sep.diagnose(WARD[["dose"]], ward[["zero", "e"]], family="cox"),
    ):
        assert (found.family, found.observations, told(found)) == ("cox", 6, told(expected))
    assert sep.diagnose("Surv(t) ~ dose", WARD).kind == "overlap"


@pytest.mark.filterwarnings("ignore")
def test_statsmodels_models():
    sm = pytest.importorskip("statsmodels.api")
    from statsmodels.discrete.conditional_models import ConditionalLogit

    for model, formula in [
        (sm.PHReg(WARD.t, WARD[["first"]], WARD.e), "Surv(t, e) ~ first"),
        (
            sm.PHReg.from_formula("t ~ first", WARD, status="e", strata="strata"),
            "Surv(t, e) ~ first + strata(strata)",
        ),
        (
            ConditionalLogit(WARD.e, WARD[["first"]], groups=WARD.strata),
            "e ~ first + strata(strata)",
        ),
    ]:
        assert told(sep.diagnose(model)) == told(sep.diagnose(formula, WARD))


def intervals(seed):
    """Late entry, with ties among starts and stops. Odd seeds follow a planted ranking."""
    X, events, strata, times = cohort(seed)
    rng = np.random.default_rng(seed)
    stops = pd.factorize(times, sort=True)[0] * (1 + seed % 3) + rng.integers(
        0, 1 + seed % 2 * 2, len(X)
    )
    return X, events, strata % 2, stops, stops - rng.integers(1, rng.choice([3, 8, 40]), len(X))


def diagnosed_on_intervals(X, events, strata, stops, starts):
    frame = pd.DataFrame(X).add_prefix("x").assign(e=events, s=strata, a=starts, b=stops)
    return verified("Surv(a, b, e) ~ . + strata(s)", frame)


def compare_intervals(seeds):
    for seed in seeds:
        X, *rest = intervals(seed)
        if (expected := answer_on_pairs(X, *rest)) is None:
            with pytest.raises(sep.InputError, match=r"nothing to compare|no row as an event"):
                diagnosed_on_intervals(X, *rest)
            continue
        found = diagnosed_on_intervals(X / 10, *rest)
        assert told(found) == expected and found.exact, seed
        assert bool(found.cause) == found.separated, seed
        if seed % 3 == 1:
            assert told(diagnosed_on_intervals((X - 0.3) / np.pi, *rest)) == expected, seed
        yield found.kind


def test_start_and_stop_match_the_program_over_all_risk_sets():
    assert set(compare_intervals(range(40))) == {"overlap", "quasi-complete", "complete"}


def test_long_intervals_beside_short_ones_need_no_list_of_pairs():
    """No event is at risk at another's time, so none of the 4 million pairs implies another."""
    times = np.arange(1, 2001)
    frame = pd.DataFrame({"a": [*times - 1, *0 * times], "b": [*times, *times + 2000]})
    frame = frame.assign(e=frame.b <= 2000, x=np.arange(4000) % 7)
    found = sep.diagnose("Surv(a, b, e) ~ x + I(b > 3990)", frame)
    assert list(found.coefficients.values()) == ["finite", "-inf"] and len(found.rows) == 2010
    assert len(found._live().solution.system.owners) < 4000 * 12


LATE = pd.DataFrame(
    {
        "start": [0, 0, 4, 4, 5, 0, 6],
        "stop": [2, 4, 5, 7, 8, 3, 9],
        "died": [1, 1, 1, 1, 1, 0, 0],
        "x": [1, 0, 3, 2, 1, 0, 0],
        "ward": [*"aabbbab"],
        "id": range(7),
    }
)


def test_a_row_is_at_risk_after_its_start_but_in_statsmodels_at_its_entry():
    sm = pytest.importorskip("statsmodels.api")
    assert sep.diagnose("Surv(start, stop, died) ~ x", LATE).kind == "complete"
    assert sep.diagnose("Surv(stop, died) ~ x", LATE).kind == "overlap"
    for later, kind in {0: "overlap", 0.5: "complete"}.items():
        model = sm.PHReg(LATE.stop, LATE[["x"]], LATE.died, entry=LATE.start + later)
        assert sep.diagnose(model).kind == kind
        assert (model.loglike(np.array([9.0])) > -0.01) == (kind == "complete")


@pytest.mark.filterwarnings("ignore")
def test_fits_of_lifelines():
    lifelines = pytest.importorskip("lifelines")
    frame = LATE.set_axis([*"gfedcba"])
    expected = sep.diagnose("Surv(start, stop, died) ~ x + strata(ward)", frame)
    late = lifelines.CoxPHFitter(strata="ward")
    changing = lifelines.CoxTimeVaryingFitter(strata=["ward"])
    for fitter in (
        late.fit(frame, "stop", "died", entry_col="start", formula="x"),
        changing.fit(frame, "died", id_col="id"),
    ):
        found = sep.diagnose(fitter, data=frame)
        assert told(found) == told(expected) and found.cause == expected.cause
        with pytest.raises(
            sep.InputError, match=re.escape("(start, stop, died) ~ x + strata(ward)")
        ):
            sep.diagnose(fitter)
        with pytest.raises(sep.InputError, match="not the data"):
            sep.diagnose(fitter, data=frame.assign(x=frame.x * 2))
    plain = frame[["stop", "died", "x"]]
    assert sep.diagnose(lifelines.CoxPHFitter().fit(plain, "stop", "died"), plain).kind == "overlap"
    for reason, fitter in {
        "penalizer": lifelines.CoxPHFitter(penalizer=0.1),
        "spline baseline": lifelines.CoxPHFitter("spline", n_baseline_knots=2),
        "never fitted": lifelines.CoxPHFitter(),
        "WeibullAFTFitter": lifelines.WeibullAFTFitter(),
        "Mine": type("Mine", (lifelines.CoxPHFitter,), {})(),
    }.items():
        with pytest.raises(sep.InputError, match=reason):
            sep.diagnose(fitter, data=plain)


@pytest.mark.filterwarnings("ignore")
def test_fits_of_pyfixest():
    pyfixest = pytest.importorskip("pyfixest")
    frame = pd.DataFrame(
        {"y": [0, 0, 1, 2, 4, 1, 3], "x": [1, 2, 3, 1, 2, 4, 5], "g": [*"aabbccc"]}
    )
    fit = pyfixest.fepois("y ~ x | g", frame)
    assert sep.diagnose(fit, data=frame).rows.tolist() == [0, 1]
    with pytest.raises(sep.InputError, match=r'y ~ x ?\| ?g", data=frame, family="poisson'):
        sep.diagnose(fit)
    with pytest.raises(sep.InputError, match="cannot be read; choose them with cov_type"):
        sep.diagnose(pyfixest.fepois("y ~ x", frame, vcov="hetero"), data=frame).fit()
    with pytest.raises(sep.InputError, match="cannot diagnose a Feols"):
        sep.diagnose(pyfixest.feols("y ~ x", frame), data=frame)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("t ~ dose", {"family": "cox"}, "Surv(time, event)"),
        ("Surv(first, t, e) ~ dose", {}, "row 0: the stop must be later"),
        ("Surv(t, dose) ~ first", {}, "1 for an event"),
        ("Surv(site, e) ~ dose", {}, "must be numbers"),
        ("Surv(t, e * 0) ~ dose", {}, "no row as an event"),
        ("Surv(t, e) ~ dose", {"family": "poisson"}, 'family="cox"'),
        ("Surv(t, e) ~ 1", {}, "no coefficients"),
        ("t ~ dose + strata(site)", {"family": "poisson"}, "strata() is for"),
        ("e ~ dose + strata(site)", {}, "nothing to compare"),
        ("e ~ dose:strata(site)", {}, "a term of its own"),
    ],
)
def test_refusals(formula, options, message):
    with pytest.raises(sep.InputError, match=re.escape(message)):
        sep.diagnose(formula, WARD, **options)
