"""Weights of fixed sign, in `check`, `check_many` and `max_margin`."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import linprog, minimize

import separability as sep
from separability.checker import holds
from tests.cli.test_cli import run

FALLING = pd.DataFrame({"dose": [1.0, 2, 3, 4], "age": [0.5, 0.1, 0.5, 0.1]}), [1, 1, 0, 0]


def drawn(seed):
    rng = np.random.default_rng(seed)
    count, width = rng.integers(3, 14), rng.integers(1, 7)
    X = rng.normal(size=(count, width))
    X = [X, np.rint(X), X.round(1), X.astype(np.float32)][seed % 4]
    y = rng.permutation(count) % 2
    return X, y, np.append(rng.integers(-1, 2, width - 1), 1), seed % 3 > 0


def feasible(X, y, signs, intercept):
    A = np.column_stack([X, np.full(len(X), intercept)]) * (2 * y - 1)[:, None]
    bounds = [(0 if s > 0 else None, 0 if s < 0 else None) for s in [*signs, 0]]
    return linprog(np.zeros(A.shape[1]), -A, -np.ones(len(A)), bounds=bounds).status == 0


def accepted(record, X, y):
    text = json.dumps(record)
    verdicts = sep.load(text).verify(X, y), holds(text, np.asarray(X).tolist(), list(map(int, y)))
    assert verdicts[0] == verdicts[1]
    return verdicts[0]


@pytest.mark.parametrize("seed", range(40))
def test_the_verdict_is_that_of_a_linear_program(seed):
    X, y, signs, intercept = drawn(seed)
    robust = False if seed % 5 == 0 else None
    result = sep.check(X, y, signs=signs, intercept=intercept, robust=robust)
    assert result.separable == feasible(X, y, signs, intercept)
    assert accepted(result.to_dict(), X, y) and "fixed sign" in str(result)
    again = sep.check(sparse.csr_array(X), y, signs=signs, intercept=intercept)
    assert again.separable == result.separable


def test_a_weight_may_be_zero():
    X, y = [[0, 1], [1, 0], [0, 0], [1, 1]], [0, 1, 0, 1]
    assert sep.is_separable(X, y, signs=[1, -1]) and sep.is_separable(X, y, signs=1)
    started = sep.check(X, y, signs=1, start=([2, 0], -1))
    assert started.hyperplane.coef.tolist() == [2, 0] and started.iterations == 0
    assert not sep.check(X, y, signs=-1, start=([2, 0], -1))


def test_the_witness_names_the_signs_that_it_needs():
    X, y = FALLING
    result = sep.check(X, y, signs={"dose": 1})
    assert result.witness.needs == (0,) and "dose >= 0" in str(result)
    assert result.witness.weights.sum() == pytest.approx(1)
    assert sep.check(X, y, signs=pd.Series({"age": 0, "dose": -1}))
    assert "none of the fixed signs" in str(sep.check([1, 1], [0, 1], signs=1))


def test_witness_rows_are_positions_in_X():
    result = sep.check([np.nan, 2, 1], [0, 0, 1], signs=1, missing="drop")
    assert result.witness.rows.tolist() == [1, 2] and result.verify([np.nan, 2, 1], [0, 0, 1])


@pytest.mark.parametrize("ask", [sep.check, sep.max_margin])
def test_forged_signs_are_rejected(ask):
    X, y = FALLING
    for asked, forgeries in ([1, 0], (None, [-1, 0], [0, 1])), ([-1, 0], ([1, 0], [-1])):
        record = ask(X, y, signs=asked).to_dict()
        assert record["version"] == 3 and accepted(record, X, y)
        for forged in forgeries:
            assert not accepted(record | {"question": record["question"] | {"signs": forged}}, X, y)


def test_a_conflict_up_to_rounding():
    X, y = [[1 / 3, 1 / 7], [1 / 3 + 2**-54, 0.01 / 7]], [0, 1]
    result = sep.check(X, y, signs=1)
    assert result.witness.up_to_rounding and result.witness.needs == (1,)
    assert accepted(result.to_dict(), X, y)
    assert accepted((exact := sep.check(X, y, signs=1, robust=False)).to_dict(), X, y) and exact


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"signs": [1]}, "each of 2 columns"),
        ({"signs": 2}, "must hold"),
        ({"signs": True}, "must hold"),
        ({"signs": "+"}, "must hold"),
        ({"signs": [[1], [1]]}, "must hold"),
        ({"signs": {"weight": 1}}, "'weight', which is not one"),
        ({"signs": 1, "lift": 2}, "lift"),
    ],
)
def test_what_cannot_be_honoured_is_refused(options, message):
    with pytest.raises(sep.InputError, match=message):
        sep.check(*FALLING, **options)


def test_a_coded_column_takes_its_coded_name():
    X, y = pd.DataFrame({"site": ["a", "b"]}), [0, 1]
    assert not sep.check(X, y, one_hot=True, signs={"site=a": 1, "site=b": -1})
    with pytest.raises(sep.InputError, match="site=a"):
        sep.check(X, y, one_hot=True, signs={"site": 1})


@pytest.mark.parametrize("seed", range(20))
def test_the_widest_plane_is_that_of_a_quadratic_program(seed):
    X, _, signs, intercept = drawn(seed)
    scores = X @ np.where(signs, signs, 1) + np.arange(len(X)) / 1e3
    X, scores = np.vstack([X, -X[:1]]), np.append(scores, -scores[0])
    y = (scores > 0).astype(int)
    found = sep.max_margin(X, y, signs=signs, intercept=intercept)
    assert found.separable == feasible(X, y, signs, intercept)
    assert accepted(found.to_dict(), X, y)
    if found:
        A = np.column_stack([X, np.full(len(X), intercept)]) * (2 * y - 1)[:, None]
        peer = minimize(
            lambda w: w[:-1] @ w[:-1],
            np.append(found.hyperplane.coef, found.hyperplane.intercept) * 2 / found.margin,
            constraints={"type": "ineq", "fun": lambda w: A @ w - 1},
            bounds=[(0 if s > 0 else None, 0 if s < 0 else None) for s in [*signs, 0]],
        )
        assert found.converged and found.margin == pytest.approx(peer.fun**-0.5, rel=1e-3)


def test_a_sign_that_binds_gives_a_weight_of_zero_and_a_narrower_margin():
    X, y = [[0, 4], [3, 0]], [0, 1]
    found = sep.max_margin(X, y, signs=1)
    assert found.hyperplane.coef.tolist() == [1, 0] and found.margin == pytest.approx(1.5)
    record = found.to_dict()
    del record["question"]["signs"]
    assert not accepted(record, X, y)


@pytest.mark.parametrize(("shape", "intercept"), [((6, 3), 1), ((30, 24), 1), ((30, 28), 0)])
def test_many_labellings_agree_with_one_at_a_time(shape, intercept):
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=shape), rng.integers(2, size=(shape[0], 30))
    Y[:, 0] = 1
    table = sep.check_many(X, Y, signs=1, intercept=bool(intercept))
    assert table.separable.tolist() == [feasible(X, y, [1] * shape[1], intercept) for y in Y.T]
    assert 0 < table.separable.sum() < 30
    assert table.verify(X, Y) and sep.load(table.to_json()).verify(X, Y)


@pytest.mark.parametrize("command", ["check", "margin"])
def test_the_commands_take_signs(command, tmp_path):
    path = tmp_path / "doses.csv"
    FALLING[0].assign(label=FALLING[1]).to_csv(path, index=False)
    for signs, code in ("dose=+", 1), ("dose=-, age=+", 0), ("-", 0), ("dose", 2):
        run(command, str(path), "--target", "label", "--signs", signs, code=code)
