"""`separability diagnose`, on files."""

import csv
import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import separability as sep
from separability._cli import app

TRIAL = """dose,site,cured,n
1.5,east,no,1

2,east,no,0
1,north,yes,1
2,north,no,1
3,north,yes,1
4,north,no,1
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def diagnose(*flags, text=TRIAL):
        if text is not None:
            (tmp_path / "data.csv").write_text(text)
        return CliRunner().invoke(app, ["diagnose", "data.csv", *flags])

    return diagnose


@pytest.mark.parametrize("flags", [[], ["--exact"], ["--decimal"]], ids=str)
def test_numbers_are_read_as_check_reads_them(flags, tmp_path):
    (tmp_path / "t.csv").write_text(f"a,b,y\n1,{1 / 3},0\n2,{2 / 3},1\n5,{5 / 3},0\n")
    words = [str(tmp_path / "t.csv"), "--target", "y", "--json", *flags]
    found, checked = (
        json.loads(CliRunner().invoke(app, [verb, *words]).stdout) for verb in ("diagnose", "check")
    )
    assert (found["kind"] == "complete") == checked["separable"] == bool(flags) == found["exact"]


def test_rows_are_cited_as_lines(run):
    result = run("--formula", "cured ~ dose + site")
    assert result.exit_code == 1
    assert "both rows with site = east have cured = no" in result.stdout
    assert "(lines 2, 4)" in result.stdout


@pytest.mark.parametrize("model", [("--target", "cured"), ("--formula", "cured ~ .")])
def test_json(run, model):
    record = json.loads(run(*model, "--weights", "n", "--json").stdout)
    assert (record["format"], record["version"]) == ("separability-diagnosis", 2)
    assert (record["kind"], record["rows"], record["lines"]) == ("quasi-complete", [0], [2])
    assert list(record["coefficients"]) == ["Intercept", "dose", "site[T.north]"]


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        (["--formula", "cured ~ dose"], 0),
        (["--target", "cured", "--ignore", "site,n"], 0),
        (["--formula", "cured ~ . - site - n"], 0),
        (["--formula", "n ~ dose", "--family", "poisson"], 0),
        (["--target", "cured", "--columns", "site"], 1),
        (["--target", "n", "--positive", "0.0"], 1),
        (["--formula", "cured ~ site", "--family", "ordinal", "--order", "yes,no"], 1),
        (["--formula", "cured ~ site", "--family", "ordinal", "--order", "YES,maybe,No"], 1),
        (["--target", "cured", "--columns", "site", "--positive", "Yes"], 1),
        (["--formula", "I(dose > 2) ~ dose", "--positive", "True"], 1),
        (["--target", "cured", "--positive", "maybe"], 2),
        ([], 2),
        (["--target", "cured", "--formula", "cured ~ ."], 2),
        (["--formula", "cured ~ age"], 2),
        (["--formula", "cured ~ dose", "--ignore", "site"], 2),
        (["--target", "dose"], 2),
        (["--target", "cured", "--columns", "cured"], 2),
        (["--target", "cured", "--time-limit", "0"], 3),
    ],
)
def test_exit_codes(run, flags, code):
    assert run(*flags).exit_code == code


def test_missing_values(run):
    text = TRIAL.replace("1.5", "")
    message = run("--target", "cured", text=text).stderr
    assert "'dose' (line 2)" in message and "--missing drop" in message
    result = run("--target", "cured", "--missing", "drop", "--json", text=text)
    assert [json.loads(result.stdout)[key] for key in ("lines", "dropped_lines")] == [[4], [2]]


def test_a_saved_index_is_no_predictor(run):
    result = run("--formula", "y ~ .", text=",x,y\n0,1,0\n1,2,0\n2,1,1\n3,2,1\n")
    assert result.exit_code == 0 and "saved index" in result.stderr


def test_true_and_false_are_numbers(run):
    text = "f,x,y\nTRUE,1,No\nFALSE,5,No\ntrue,3,Some\nFALSE,4,No\n"
    record = json.loads(run("--formula", "y ~ I(f * x)", "--json", text=text).stdout)
    assert record["coefficients"] == {"Intercept": "-inf", "I(f * x)": "+inf"}


def test_a_column_of_names_is_refused(run):
    refusal = run("--target", "y", text="name,y\nal,0\nbo,1\ncy,0\n").stderr
    assert "--ignore name" in refusal and "--keep-ids" in refusal
    assert run("--target", "y", "--keep-ids", text=None).exit_code == 1


def test_a_large_integer_is_not_rounded(run):
    for big in (2**53, 10**25):
        assert run("--target", "y", text="x,y\n" + f"{big},0\n{big + 1},1\n" * 2).exit_code == 1


def test_other_arrays_of_an_npz_are_no_predictors(run):
    with open("data.csv", "wb") as file:
        np.savez(file, X=[[1], [2], [1], [2]], y=[0, 0, 1, 1], fold=[0, 0, 1, 1])
    assert run("--target", "y", text=None).exit_code == 0


@pytest.mark.parametrize("wrap", ["{}", "{{{}}}", "I({})", "a`+{{{}}}+`b", 'Q("a")+I({})'])
def test_column_names_are_never_evaluated(run, tmp_path, wrap):
    name = wrap.format("open('evaluated','w').close()")
    with open(tmp_path / "data.csv", "w", newline="") as file:
        csv.writer(file).writerows([[name, "y"], [1, 0], [2, 0], [3, 1]])
    assert run("--formula", "y ~ .", text=None).exit_code == 1
    assert run("--target", "y", text=None).exit_code == 1
    assert run("--target", name, "--family", "poisson", text=None).exit_code == 0
    assert not (tmp_path / "evaluated").exists()


def test_a_file_with_its_own_labels_needs_no_target(run):
    text = "1 1:1 2:2\n1 1:2 2:3\n-1 1:0.5\n-1 2:0.5\n"
    assert run("--format", "libsvm", text=text).exit_code == 1


def test_a_label_is_spelled_one_way(run):
    text = "x,y\n1,1.0\n2,2\n3,3.0\n4,\n"
    said = run("--target", "y", "--family", "multinomial", "--missing", "drop", text=text).stdout
    assert "2: x (+inf)" in said and ".0" not in said


def test_a_parquet_categorical_is_a_factor(run):
    pytest.importorskip("pyarrow")
    frame = pd.DataFrame({"y": [0, 1, 0, 0, 0, 1], "g": pd.Categorical(list("112233"))})
    frame.to_parquet("data.csv")
    assert run("--target", "y", "--format", "parquet", text=None).exit_code == 1


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--formula", "cured ~ dose | site"], "No slope is infinite"),
        (["--formula", "cured ~ dose + strata(site)"], "Overlap: the conditional logit"),
        (
            ["--formula", "Surv(dose, cured) ~ site", "--positive", "Yes"],
            "site = east has an event",
        ),
        (["--formula", "cured ~ site", "--family", "probit", "--direction"], "Intercept -1"),
        (["--formula", "cured ~ 0 + site", "--fit"], " -inf  "),
        (["--formula", "n ~ 1", "--family", "poisson", "--offset", "dose", "--fit"], "Limiting"),
        (["--formula", "cured ~ dose", "--hinges"], "separates the rest: line 7."),
        (["--formula", "cured ~ site", "--family", "multinomial", "--direction"], "yes in line 2"),
    ],
)
def test_models_and_extras(run, flags, said):
    assert said in run(*flags).stdout
    assert sep.load(run(*flags, "--json").stdout).exact


def test_the_json_of_the_extras(run):
    record = json.loads(run("--formula", "cured ~ dose", "--hinges", "--fit", "--json").stdout)
    assert (record["hinges"], record["hinge_lines"]) == ([4], [7])
    assert list(sep.load(json.dumps(record["fit"])).table.index) == ["Intercept", "dose"]
    refused = run("--formula", "cured ~ dose | site", "--fit")
    assert refused.exit_code == 2 and "No slope is infinite" in refused.stdout


def test_from_a_file_to_saved_odds_ratios(run):
    pytest.importorskip("firthmodels")
    done = run("--formula", "cured ~ site", "--method", "firth", "--ratios", "--out", "odds.csv")
    assert done.exit_code == 1 and "odds_ratio" in done.stdout and "--method firth" in done.stdout
    # Firth's fit of a table adds a half to each cell.
    assert pd.read_csv("odds.csv").odds_ratio.tolist() == pytest.approx([0.2, 5], rel=1e-4)
    assert run("--formula", "cured ~ site", "--out", "data.csv").exit_code == 2


def test_clustered_errors(run):
    frame = pd.DataFrame({"y": [0, 1, 1, 0, 1, 1, 0, 0, 1], "x": range(9), "g": [*"abc"] * 3})
    done = run("--target", "y", "--cluster", "g", "--json", text=frame.to_csv(index=False))
    expected = sep.diagnose("y ~ x", frame).fit(cov_type="cluster", cov_kwds={"groups": "g"})
    np.testing.assert_allclose(
        sep.load(json.dumps(json.loads(done.stdout)["fit"])).table, expected.table
    )


def test_sorted_times_are_no_id(run):
    rows = "".join(f"{day},{day % 3 > 0:d},{day * 7 % 5}\n" for day in range(1, 61))
    done = run("--formula", "Surv(days, died) ~ age", text="days,died,age\n" + rows)
    assert (done.exit_code, done.stderr) == (0, "")
