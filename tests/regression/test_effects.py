"""Fixed effects after a `|`, against known answers and the linear program on their dummies."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import separability as sep
from separability._proof.separation import effects, elimination
from tests.support.regression_oracle import answer_with_effects
from tests.support.verified import verified


def panel(seed, sets, family):
    """Few levels and values, and a planted rule, so that every kind and fate is common."""
    rng = np.random.default_rng(seed)
    n, d = int(rng.integers(8, 70)), int(rng.integers(1, 4))
    codes = [rng.integers(0, rng.integers(2, 7), n) for _ in range(sets)]
    X = np.where(rng.random(d) < 0.5, rng.random((n, d)) < 0.2, rng.integers(-2, 3, (n, d)))
    if seed % 4 == 0:
        X[:, -1] = codes[0] - 2 * codes[-1] + X[:, 0] * (d > 1)
    score = X @ rng.integers(-1, 2, d) + sum(rng.integers(-1, 2, 7)[c] for c in codes)
    score = score + rng.normal(size=n) * rng.choice([0.1, 2.0, 5.0])
    y = score > 0 if family == "binomial" else (np.abs(score) < 1.5) * rng.integers(0, 3, n)
    return X, y * 1, codes


def diagnosed(X, y, family, codes):
    slopes = {f"x{j}": column for j, column in enumerate(X.T)}
    levels = {f"g{j}": column for j, column in enumerate(codes)}
    formula = f"y ~ {' + '.join(slopes)} | {' + '.join(levels)}"
    return verified(formula, {"y": y} | slopes | levels, family=family)


def told(found):
    return found.kind, found.rows.tolist(), list(found.coefficients.values())


WAYS = {
    "one set": (1, {}),
    "two sets": (2, {}),
    "a third as slopes": (3, {}),
    "elimination": (3, {(effects, "_FEW_DUMMIES"): 0}),
    "four sets": (4, {(effects, "_FEW_DUMMIES"): 0}),
    "floating point": (
        3,
        {
            (effects, "_FEW_DUMMIES"): 0,
            (effects, "_MOST_DUMMIES"): 0,
            (elimination, "_MOST_PARAMETERS"): 0,
        },
    ),
}


def compare_with_the_oracle(way, seeds, monkeypatch):
    sets, limits = WAYS[way]
    for (module, name), value in limits.items():
        monkeypatch.setattr(module, name, value)
    for seed in seeds:
        family = ("binomial", "poisson")[seed % 3 == 0]
        X, y, codes = panel(seed, sets, family)
        found = diagnosed(X / 10 ** (seed % 2), y, family, codes)
        assert told(found) == answer_with_effects(X, y, family, codes), seed
        assert found.exact or (way == "floating point" and "floating point" in str(found)), seed
        yield found


@pytest.mark.parametrize("way", WAYS)
def test_small_panels_match_the_oracle(way, monkeypatch):
    results = list(compare_with_the_oracle(way, range(8), monkeypatch))
    assert len({fate for found in results for fate in found.coefficients.values()}) >= 3
    assert all(found.exact for found in results) == (way != "floating point")


@pytest.mark.parametrize("sets", [2, 3])
def test_standardising_changes_nothing(sets):
    for seed in range(2):
        X, y, codes = panel(seed, sets, "binomial")
        scaled = (X - X.mean(axis=0)) / np.maximum(X.std(axis=0), 0.1)
        assert told(diagnosed(scaled, y, "binomial", codes)) == told(
            diagnosed(X, y, "binomial", codes)
        )


def test_a_slope_that_few_levels_absorb_up_to_rounding_is_proved_aliased():
    X, y, codes = panel(4, 2, "binomial")
    found = diagnosed(X / 7, y, "binomial", codes)
    assert found.up_to_rounding and told(found) == answer_with_effects(X, y, "binomial", codes)


def test_shared_cases(shared_data):
    cases = json.loads((shared_data / "models/answers.json").read_text())
    cases = [case for case in cases if "|" in case["formula"]]
    assert len(cases) == 3
    for case in cases:
        frame = pd.read_csv(shared_data / "models" / case["file"])
        found = verified(case["formula"], frame, family=case["family"])
        assert (found.kind, found.coefficients) == (case["kind"], case["coefficients"])
        assert found.exact and found.mask.tolist() == (frame.separated == 1).tolist()


def test_the_files_of_ppmlhdfe(shared_data):
    files = sorted((shared_data / "poisson").glob("*.csv"))
    assert len(files) == 18
    for file in files:
        frame = pd.read_csv(file)
        slopes, levels = (" + ".join(frame.filter(regex=f"^{start}")) for start in ("x", "id"))
        formula = f"y ~ {slopes or 1}" + f" | {levels}" * bool(levels)
        found = verified(formula, frame, family="poisson")
        assert found.exact and found.mask.tolist() == (frame.separated == 1).tolist(), file.name


@pytest.fixture(scope="module")
def workers():
    """More levels than a model may have coefficients. Each worker has both outcomes at one firm."""
    rng = np.random.default_rng(0)
    worker = np.repeat(np.arange(7000), 4)
    firm = np.repeat(rng.integers(0, 300, 14_000), 2)
    frame = pd.DataFrame({"worker": worker, "firm": firm, "y": np.arange(28_000) % 2})
    return frame.assign(x=rng.normal(size=28_000), bonus=np.isin(frame.index, [1, 4001, 9001]) * 1)


def test_many_levels_and_a_separating_slope(workers):
    found = verified("y ~ x + bonus | worker + firm", workers)
    assert (found.rows.tolist(), found.exact) == ([1, 4001, 9001], True)
    assert found.direction == {"x": 0, "bonus": 1}
    assert str(found).splitlines()[:3] == [
        "1 of 2 slopes has no finite estimate. There is quasi-complete separation in the "
        "binomial model with fixed effects for worker, firm.",
        "  Slopes:    bonus (+inf), x (finite)",
        "  Cause:     all 3 rows with bonus = 1 have y = 1",
    ]


def test_a_computed_slope_that_separates_with_the_effects(workers):
    rng = np.random.default_rng(1)
    score = workers.x + rng.normal(size=7000)[workers.worker] + rng.normal(size=300)[workers.firm]
    found = sep.diagnose("y ~ x | worker + firm", workers.assign(y=score > 0))
    assert (found.kind, found.exact, found.coefficients) == ("complete", True, {"x": "+inf"})
    assert sep.load(found.to_json()).verify("y ~ x | worker + firm", workers.assign(y=score > 0))


def test_a_slope_that_the_effects_absorb_up_to_rounding(workers):
    found = sep.diagnose("y ~ x + log((1 + worker) * (1 + firm)) | worker + firm", workers)
    assert (*told(found), found.exact) == ("overlap", [], ["finite", "aliased"], False)


def test_a_long_chain_of_levels():
    """Level k meets only levels k and k + 1 of the other set, and x hides a path in the chain."""
    link = np.repeat(np.arange(4000), 2)
    frame = {"a": link // 2, "b": (link + 1) // 2, "y": np.arange(8000) % 2, "x": link % 7}
    frame["x"][4001] += 1
    found = verified("y ~ x | a + b", frame)
    assert told(found) == ("quasi-complete", [4000, 4001], ["+inf"])


def test_a_trade_panel_with_three_large_sets():
    rng = np.random.default_rng(2)
    i, j, t = (index.ravel() for index in np.indices((25, 25, 30)))
    y = rng.poisson(1.5, len(i)) * ((i != 3) | (j != 4))
    ban = (y == 0) & (rng.random(len(y)) < 0.01)
    frame = {"y": y, "x": rng.normal(size=len(y)), "ban": ban, "size": np.sqrt(i + 9 * t)}
    found = verified("y ~ . | i^t + j^t + i^j", frame | {"i": i, "j": j, "t": t}, family="poisson")
    assert found.coefficients == {"x": "finite", "ban": "-inf", "size": "aliased"}
    assert found.exact and found.mask.tolist() == (ban | (i == 3) & (j == 4)).tolist()
    assert "all 30 rows in 1 level of i^j have y = 0" in found.cause
    gravity = frame | {"i": i, "j": j, "t": t, "size": np.log((1 + i + t) * (2.5 + j * t))}
    found = sep.diagnose("y ~ x + size | i^t + j^t + i^j", gravity, family="poisson")
    assert (found.coefficients, found.exact) == ({"x": "finite", "size": "aliased"}, False)


def test_effects_alone_and_missing_levels():
    frame = pd.DataFrame(
        {"g": [*"aabbcc", None], "y": [0, 1, 1, 1, 0, 0, 1], "x": [1, 1, 2, 3, 1, 2, 1]}
    )
    found = sep.diagnose("y ~ 1 | g", frame, missing="drop")
    assert (*told(found), found.dropped.tolist()) == ("quasi-complete", [2, 3, 4, 5], [], [6])
    assert found.cause == tuple(f"both rows in 1 level of g have y = {y}" for y in (0, 1))
    assert sep.diagnose("y ~ x | factor(g)", frame[:6]).coefficients == {"x": "either"}


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ x | g", {"family": "ordinal"}, "binomial and Poisson"),
        ("y ~ x + strata(g) | g", {}, "without strata"),
        ("y ~ x | g[x]", {}, "x:C(g)"),
        ("y ~ x | g | x ~ g", {}, "terms | effects"),
        ("y ~ x |", {}, "terms | effects"),
        ("y ~ x | h", {}, "names 'h'"),
    ],
)
def test_refusals(formula, options, message):
    with pytest.raises(sep.InputError, match=re.escape(message)):
        sep.diagnose(formula, {"y": [0, 1, 0], "x": [1, 2, 3], "g": [1, 1, 2]}, **options)
