"""Edit each field of a stored answer, or an entry of the data. What then passes must be true."""

import json
import shutil
import subprocess
import sys
from copy import deepcopy
from fractions import Fraction
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import separability as sep
from separability import checker
from separability._answer.storage import hexadecimal
from tests.support import ROOT
from tests.support.oracles import is_feasible
from tests.support.regression_oracle import answer as by_linear_programs

EPS = 2.0**-52
WIDE = [[0.5, 0.25], [0.0, 1.0], [1.0, 0.1], [1.0, 2 / 3], [3.0, 3.0], [4.0, 0.0]]
LINE = [[0.1, 0.3], [0.2, 0.2], [0.3, 0.1]]
THIRDS = [[1.0, 1 / 3], [2.0, 2 / 3], [4.0, 4 / 3 + EPS]]
SPLIT, MIXED = [0, 0, 0, 0, 1, 1], [0, 1, 1, 0, 0, 1]

CASES = {
    "plane": (sep.check, WIDE, SPLIT, {}),
    "witness": (sep.check, WIDE, MIXED, {}),
    "through the origin": (sep.check, WIDE, MIXED, {"intercept": False}),
    "typed witness": (sep.check, LINE, [0, 1, 0], {}),
    "decimals": (sep.check, LINE, [0, 1, 0], {"decimal": True}),
    "fragile bits": (sep.check, LINE, [0, 1, 0], {"robust": False}),
    "up to rounding": (sep.check, THIRDS, [0, 1, 0], {}),
    "moved points": (sep.check, [[1.0], [1 + 5 * EPS], [3.0]], [0, 1, 1], {"lift": 2}),
    "sphere": (sep.check, [[0.0], [1 / 3], [2.0]], [0, 1, 0], {"lift": "sphere"}),
    "rows left out": (sep.check, [[0.0], [None], [1.0], [2.0]], [0, 0, 1, 0], {"missing": "drop"}),
    "halfspace": (sep.find_halfspace, [[1.0, 2.0], [2.0, -1.0]], None, {}),
    "no halfspace": (sep.find_halfspace, [[1.0, 2.0], [0.0, 1.0], [-1.0, -2.0]], None, {}),
    "margin": (sep.max_margin, WIDE, SPLIT, {}),
    "no margin": (sep.max_margin, THIRDS, [0, 1, 0], {}),
    "errors in a plane": (
        sep.fewest_errors,
        [[float(k % 3), float(k // 3)] for k in range(8)],
        [0, 1, 0, 1, 0, 1, 0, 1],
        {},
    ),
    "errors up to rounding": (sep.fewest_errors, THIRDS, [0, 1, 0], {}),
    "errors": (
        sep.fewest_errors,
        [[float(x)] for x in (1, 2, 3, 4, 5, 6, 7)],
        [0, 1, 0, 0, 1, 0, 1],
        {},
    ),
}
each_case = pytest.mark.parametrize("case", CASES)


def asked(case):
    ask, X, y, options = CASES[case]
    return json.loads(ask(*([X] if y is None else [X, y]), **options).to_json()), X, y


def others(value, rng):
    """Values to put in this one's place."""
    if isinstance(value, bool) or value is None:
        return [other for other in (True, False, None) if other is not value]
    if isinstance(value, int):
        return [value + 1, value - 1, None]
    if isinstance(value, float):
        return [value * rng.uniform(1.01, 3) + 1e-3 * (not value), value / 2, -value, 0.9, None]
    if isinstance(value, str):
        return ["-0x1/0x1", "0x0/0x1", "0x3/0x2"] if "0x" in value else ["other", "\x1b[5m"]
    if isinstance(value, list):
        return [value[:-1], value[::-1], value + value[:1], None]
    return [None, *({k: v for k, v in value.items() if k != key} for key in value)]


def edits(node, rng):
    """Copies of a record, each with one change."""
    yield from others(node, rng)
    for key in (
        node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    ):
        for changed in edits(node[key], rng):
            copy = deepcopy(node)
            copy[key] = changed
            yield copy


def opened(record, X, y):
    """The answer, if `verify` passes it; and whether the checker does."""
    text = json.dumps(record)
    try:
        is_checked = checker.holds(text, X, y)
    except NotImplementedError:
        is_checked = False
    try:
        answer = sep.load(text)
        return answer if answer.verify(X, y) else None, is_checked
    except sep.InputError:
        return None, is_checked


def assert_true(record, X, y):
    """Derive the record's claims afresh, with neither `verify` nor the checker's proofs."""
    data = checker.Data(record["question"], X, y)
    plane, witness, signs = record["hyperplane"], record.get("witness"), data.signs

    def corners(rows, deltas):
        moves = [
            [1 + d * (1, -1)[k >> j & 1] for j, d in enumerate(deltas)]
            for k in range(2 ** len(deltas))
        ]
        return [
            data.row(i, [x * m for x, m in zip(data.points[i], move, strict=True)])
            for i in rows
            for move in moves
        ]

    def separate(rows, deltas=data.deltas):
        return is_feasible(sorted({*map(tuple, corners(rows, deltas))}))

    kept = [i for i in signs if i not in record.get("rows", ())]
    if plane is not None:
        w = checker.fractions(plane["exact"])[: len(data.terms)]
        assert all(checker.dot(row, w) > 0 for row in corners(kept, data.deltas))
    if plane is not None and record.get("margin") is not None:
        least = float(min(checker.dot(data.row(i), w) for i in kept)) / np.hypot.reduce(
            plane["coef"]
        )
        assert record["margin"] == pytest.approx(least, rel=1e-5, abs=1e-15)
    if "separable" in record:
        assert record["separable"] is (witness is None) is separate(signs)
    if witness is not None:
        assert not separate(
            witness["rows"], [d * witness.get("up_to_rounding", 0) for d in data.deltas]
        )
    if plane and record.get("fragile") is not None and not record["question"].get("robust"):
        assert record["fragile"] is not separate(
            signs, [checker.last_bits(data.asked)] * len(data.deltas)
        )
    if plane and "tol" in record:
        rows = [data.points[i] for i in signs]
        best = sep.max_margin(rows, list(signs.values()), intercept=data.asked["intercept"])
        assert record["lower"] <= best.upper and best.lower <= float(record["upper"])
    if record.get("proved_lower"):
        assert not any(map(separate, combinations(signs, len(signs) - record["proved_lower"] + 1)))


@each_case
def test_an_edited_field_passes_only_if_every_claim_is_still_true(case):
    record, X, y = asked(case)
    answer, is_checked = opened(record, X, y)
    assert answer is not None and is_checked
    rejected = 0
    for edited in edits(record, np.random.default_rng(0)):
        answer, is_checked = opened(edited, X, y)
        if answer is not None:
            assert "\x1b" not in answer.details() + answer._repr_html_()
            assert_true(answer.to_dict(), X, y)
        if is_checked:
            assert_true(edited, X, y)
        rejected += answer is None and not is_checked
    assert rejected > 80


@each_case
def test_edited_data_passes_only_if_every_claim_is_still_true(case):
    record, X, y = asked(case)
    rng, rejected = np.random.default_rng(0), 0
    for _ in range(40):
        X_, y_, i = deepcopy(X), deepcopy(y), rng.integers(len(X))
        if y and rng.integers(4) == 0:
            y_[i] = 1 - y_[i]
        else:
            j = rng.integers(len(X[0]))
            X_[i][j] = float((X[i][j] or 1) * rng.choice([-1, 1 + 2 * EPS, 1 + 40 * EPS, 1.01, 9]))
        answer, is_checked = opened(record, X_, y_)
        if answer is not None or is_checked:
            assert_true(record, X_, y_)
        rejected += answer is None and not is_checked
    assert rejected


TIED = [[0.1, 0.5], [0.1 + 0.2, 0.3], [0.5, 0.1], [0.0, 0.0], [1.0, 1.0]]
RARE = [[0, 1, 1], [0, 2, 2], [0, 3, 3], [0, 4, 4], [1, 2, 3], [1, 5, 6]]
MODELS = {
    "overlap": ([[1], [2], [3], [4]], [0, 1, 0, 1], "binomial"),
    "fewer terms": ([[1, 7], [2, 1], [3, 8], [4, 0]], [0, 0, 1, 1], "binomial"),
    "aliased": (RARE, [0, 1, 0, 1, 1, 1], "binomial"),
    "counts": (RARE, [2, 0, 0, 1, 0, 0], "poisson"),
    "ordinal": ([row[:2] for row in RARE], [0, 1, 2, 0, 2, 2], "ordinal"),
    "tied up to rounding": (TIED, [0, 1, 0, 0, 1], "binomial"),
    "aliased up to rounding": ([[x, x / 3] for x in (1.0, 2, 4, 5)], [0, 1, 0, 1], "binomial"),
}
each_model = pytest.mark.parametrize("case", MODELS)


def diagnosed(case):
    X, y, family = MODELS[case]
    return json.loads(sep.diagnose(X, y, family=family).to_json()), X, y


def assert_diagnosed_truly(record, X, y):
    """The claims are those of linear programs, on the numbers as they are on paper."""
    X, y, family = np.rint(np.array(X) * 30), np.array(y), record["family"]
    kind, rows, fates = by_linear_programs(X, y, family)
    assert (record["kind"], record["rows"], record["observations"]) == (kind, rows, len(y))
    if record["coefficients"] is not None:
        assert [fate for fate in record["coefficients"].values() if fate != "aliased"] == fates
    if record["terms"] is not None and rows:
        columns = [int(term[1:]) for term in record["terms"]]
        assert by_linear_programs(X[:, columns], y, family, signs=False)[1] == rows


@each_model
def test_an_edited_diagnosis_passes_only_if_every_claim_is_still_true(case):
    record, X, y = diagnosed(case)
    answer, is_checked = opened(record, X, y)
    assert answer is not None and is_checked == (case != "ordinal")
    assert record["exact"] == ("rounding" not in case)
    passed, rejected = {}, 0
    for edited in edits(record, np.random.default_rng(0)):
        answer, is_checked = opened(edited, X, y)
        if answer is not None:
            assert "\x1b" not in answer.details() + answer._repr_html_()
            assert edited["cause"] in (None, record["cause"])
        if answer is not None or is_checked:
            assert edited["exact"] == record["exact"]
            for name, others in (edited.get("dependencies") or {}).items():
                assert set(others) == set(record["dependencies"][name])
            claims = "kind", "rows", "observations", "coefficients", "terms", "family"
            passed[str([edited[key] for key in claims])] = edited
        rejected += answer is None and not is_checked
    for edited in passed.values():
        assert_diagnosed_truly(edited, X, y)
    assert rejected > 80


@each_model
def test_a_diagnosis_passes_on_edited_data_only_if_it_is_still_true(case):
    record, X, y = diagnosed(case)
    rng, rejected = np.random.default_rng(0), 0
    for _ in range(25):
        X_, y_, i = deepcopy(X), deepcopy(y), rng.integers(len(X))
        if rng.integers(4) == 0:
            y_[i] = int(not y_[i])
        else:
            X_[i][rng.integers(len(X[0]))] += int(rng.choice([-3, -1, 1, 9]))
        answer, is_checked = opened(record, X_, y_)
        if answer is not None or is_checked:
            assert_diagnosed_truly(record, X_, y_)
        rejected += answer is None and not is_checked
    assert rejected


def test_the_checker_works_when_it_is_copied_alone(tmp_path):
    shutil.copy(ROOT / "separability" / "checker.py", tmp_path)
    answers = *map(asked, CASES), *map(diagnosed, MODELS.keys() - {"ordinal"})
    cases = [(json.dumps(record), X, y) for record, X, y in answers]
    code = "import sys; sys.path.insert(0, '.'); from checker import holds\n"
    code += f"print([holds(*case) for case in {cases!r}])"
    done = subprocess.run(
        [sys.executable, "-I", "-S", "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.strip() == str([True] * len(cases)), done.stderr


def test_the_checker_names_what_it_does_not_cover():
    for answer in sep.suspects(WIDE, MIXED), sep.check_classes(WIDE, SPLIT, "joint").result[0]:
        with pytest.raises(NotImplementedError):
            checker.holds(answer.to_json(), WIDE, SPLIT)


def forged(answer, **changes):
    return sep.load(json.dumps(answer.to_dict() | changes))


def test_a_forged_tol_does_not_make_a_narrow_plane_the_widest():
    X, y = [[0], [1], [3], [4]], [0, 0, 1, 1]
    plane = {"coef": [1.0], "intercept": -1.25, "exact": ["0x1/0x1", "-0x5/0x4"]}
    narrow = forged(sep.max_margin(X, y), tol=0.9, hyperplane=plane, margin=0.25, lower=0.2)
    assert narrow.verify(X, y) and not narrow.converged and "plane found" in str(narrow)
    assert not checker.holds(json.dumps(narrow.to_dict() | {"converged": True}), X, y)


@pytest.mark.parametrize(
    ("about", "other", "part"),
    [
        ("b", "a", "margin"),
        ("a", "c", "margin"),
        ("a", "b", "errors"),
        ("a", "c", "features"),
        ("a", "c", "shuffles"),
    ],
)
def test_an_explanation_with_a_part_of_another_is_rejected(about, other, part):
    X, y = [[0], [1], [5], [6], [2], [3]], list("aaccbb")
    report, donor = (sep.explain(X, y, positive=label) for label in (about, other))
    assert forged(report).verify(X, y)
    assert not forged(report, **{part: donor.to_dict()[part]}).verify(X, y)


def test_a_set_of_columns_is_not_the_fewest_on_another_s_witnesses():
    X, y = [[0, 1, 0], [2, 3, 0], [1, 0, 1], [3, 2, 1]], [0, 0, 1, 1]
    pair = sep.fewest_features([[*row[:2], 0] for row in X], y)
    assert pair.positions.tolist() == [0, 1] and pair.minimum
    assert not pair.verify(X, y)
    assert forged(pair, minimum=False).verify(X, y)
    swapped = pair.to_dict()["witnesses"][::-1]
    assert not forged(pair, minimum=False, witnesses=swapped).verify(X, y)


def is_rejected(record, X, y):
    return opened(record, X, y) == (None, False)


@pytest.mark.parametrize("weight", [5e-324, 1e-323, 1.7e308])
def test_weights_that_underflow_or_overflow_do_not_prove_an_overlap(weight):
    X, y = [[k, 7 * k % 5] for k in range(40)], [int(k >= 20) for k in range(40)]
    record = sep.diagnose(X, [0, 1] * 20).to_dict()
    record["certificate"]["ties"] = [{"rows": list(range(40)), "weights": [weight] * 40}]
    assert sep.diagnose(X, y).kind == "complete" and is_rejected(record, X, y)


def test_a_margin_is_not_checked_under_a_lift_that_it_never_takes():
    X, y = [[-1], [1], [1.5]], [0, 0, 1]
    lifted = sep.max_margin([[x, x**2, x**3] for (x,) in X], y).to_dict()
    lifted["question"] |= {"shape": [3, 1], "lift": 3}
    assert is_rejected(lifted, X, y)


def test_whole_weights_do_not_pass_as_those_of_a_joint_test():
    X, y = [[0], [1], [2]], [0, 1, 0]
    record = sep.integer_weights(X, [0, 1, 1]).to_dict()
    record |= {"whole": [0, 0], "intercept": 0, "lower": 0, "tree": [[-1, 0]]}
    record["question"]["classes"] = [0, 1]
    assert not sep.load(json.dumps(record)).verify(X, y)


@pytest.mark.parametrize("change", [{"lower": 1.5, "proved_lower": 1.5}, {"shares": [1.0, 1.0]}])
def test_the_checker_counts_errors_in_whole_numbers(change):
    X, y = [[0], [0], [1], [1]], [0, 1, 0, 1]
    record = sep.fewest_errors(X, y).to_dict()
    record = {k: v for k, v in record.items() if k not in ("cones", "cases", "leaves")}
    record |= {"witnesses": [[0, 1], [2, 3]], "shares": [1, 1]}
    assert all(opened(record, X, y)[1:]) and is_rejected(record | change, X, y)


def test_a_forged_float_type_does_not_widen_the_rounding():
    X, y = [[1.0], [1.001]], [0, 1]
    record = sep.check(np.float16(X), y, robust=False).to_dict()
    assert record["fragile"] and record["rounding_witness"]
    record["margin"] = None
    assert checker.holds(json.dumps(record), np.float16(X), y) and is_rejected(record, X, y)


def test_a_margin_is_not_that_of_a_farther_row_far_from_the_origin():
    X, y = [[10**9], [10**9 + 2], [10**9 + 90]], [0, 1, 1]
    record = sep.check(X, y).to_dict()
    farthest = 90 + 10**9 + record["hyperplane"]["intercept"] / record["hyperplane"]["coef"][0]
    assert all(opened(record, X, y)) and is_rejected(record | {"margin": farthest}, X, y)


@pytest.mark.parametrize("size", [Fraction(7, 10**324), Fraction(1, 10**400)])
def test_coefficients_that_floats_lose_keep_their_margin_and_their_place_in_print(size):
    X, y = [[-3], [3]], [0, 1]
    plane = {"coef": [float(size)], "intercept": 0.0, "exact": hexadecimal([size, 0]), "digits": 4}
    record = sep.check(X, y).to_dict() | {"hyperplane": plane, "margin": 3.0}
    answer, is_checked = opened(record, X, y)
    assert is_checked and "*x0 > 0" in str(answer)
    wrong = float(3 * size / Fraction(float(size))) if float(size) else "inf"
    assert is_rejected(record | {"margin": wrong}, X, y)


def test_a_pair_is_not_printed_as_a_class_against_the_rest():
    X, y = [[0], [1], [2]], list("abc")
    rest, pairs = (sep.check_classes(X, y, scheme) for scheme in ("one-vs-rest", "pairwise"))
    record = json.loads(rest.to_json())
    record["results"][1] = next(r for r in pairs.result if r.question.positive == "b").to_dict()
    assert "the rest" not in str(sep.load(json.dumps(record)))


def test_a_stored_selection_of_a_hull_keeps_each_point_s_position():
    table = sep.in_hull([[5], [1], [9]], [[0], [2]])
    assert sep.load(table.iloc[[1, 2]].to_json()).inside.to_dict() == {1: True, 2: False}


@pytest.mark.parametrize(
    ("ask", "edit"),
    [
        (sep.fewest_errors, lambda record: record.update(conflicts=[[2**70]])),
        (sep.fewest_features, lambda record: record["question"].update(columns=["a"])),
        (sep.fewest_features, lambda record: record.update(positions=[9])),
        (sep.check, lambda record: record["question"].update(lift=10**11)),
    ],
)
def test_numbers_out_of_all_range_are_refused(ask, edit):
    X = pd.DataFrame(WIDE, columns=["a", "b"])
    edit(record := ask(X, SPLIT).to_dict())
    assert opened(record, WIDE, SPLIT)[0] is None


def test_a_count_has_no_more_steps_than_rows():
    assert not forged(sep.count_separable(WIDE), steps=2**70).verify(WIDE)


READINGS = {
    "an integer beside half floats": ([[257], [0.33203125], [0.6640625]], {}),
    "and beside fractions": ([[2**24 + 1, Fraction(1, 3)], [2**-30, 1], [0.33203125, 2]], {}),
    "typed half floats": (np.float16([[1.03125], [1.09375], [1.15625]]), {"robust": True}),
    "half floats": (np.float16([[1 / 7], [1 / 3], [6 / 7]]), {"robust": False}),
    "numpy's floats": (np.array([[0.1], [0.2], [0.3]]), {}),
    "numpy's integers": (np.array([[2**62], [2**62 + 5], [2**62 + 6]]), {}),
}


@pytest.mark.parametrize("y", [[0, 1, 0], [0, 1, 1]])
@pytest.mark.parametrize("decimal", [False, True])
@pytest.mark.parametrize("case", READINGS)
def test_the_checker_reads_numbers_as_the_library_does(case, decimal, y):
    X, options = READINGS[case]
    record = sep.check(X, y, decimal=decimal, **options).to_dict()
    assert all(part is not None and part is not False for part in opened(record, X, np.array(y)))


def test_the_checker_refuses_a_data_frame_by_name():
    with pytest.raises(TypeError, match="list or dense array"):
        checker.holds(sep.check(WIDE, SPLIT).to_json(), pd.DataFrame(WIDE), SPLIT)


@pytest.mark.parametrize(
    "X",
    [
        np.float32([[0.1, 0.3], [0.2, 0.2], [0.3, 0.1]]).astype(float),
        np.float16([[1.03125, 1], [1.0625, 2], [1.09375, 3]]),
    ],
)
def test_typed_columns_mean_the_same_to_check_and_diagnose_with_both_options(X):
    y, options = [0, 1, 0], {"decimal": True, "robust": True}
    found = sep.diagnose(X, y, **options)
    assert sep.check(X, y, **options).separable is False and found.kind == "overlap"
    assert found.verify(X, y) and checker.holds(found.to_json(), X, y)
