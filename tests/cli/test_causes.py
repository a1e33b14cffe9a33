import json

import pytest

import separability as sep
from tests.cli.test_cli import run

VISITS = "ward,a,b,y\nn,1,7,no\nn,2,,no\ns,2,5,no\ns,3,9,no\ne,5,5,yes\ne,6,8,yes\nw,7,6,yes\n"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "visits.csv").write_text(VISITS)
    (tmp_path / "twice.csv").write_text("x,y\n1,a\n4,b\n\n4,c\n8,c\n")


def test_fewest_features():
    command = "fewest-features visits.csv --target y --missing drop --columns"
    assert "Keep: a." in run(command, "b,a", code=0).stdout
    assert sep.load(run(command, "b,a", "--json", code=0).stdout).columns == ["a"]
    assert "lines alone make it impossible" in run(command, "b", code=1).stdout


def test_permutation_test():
    command = "permutation-test visits.csv --target y --draws 9 --missing drop --groups"
    test = sep.load(run(command, "WARD", "--json", code=0).stdout)
    assert (test.draws, test.shuffled) == (9, "whole groups")
    assert test.observed.question.columns == ("a", "b")
    assert "line 3, column 'b'" in run(command, "b", "--columns", "a", code=2).stderr
    assert "--draws must be" in run(command, "ward", "--draws", "0", code=2).stderr


def test_suspects():
    shown = run("suspects twice.csv --target y --top 2", code=0).stdout.splitlines()
    assert sorted(line.split()[0] for line in shown[1:4]) == ["3", "5", "line"]
    text = run("suspects twice.csv --target y --json", code=0).stdout
    assert sorted(json.loads(text)["lines"][:2]) == [3, 5] and len(sep.load(text)) == 4
    assert "--time-limit" in run("suspects twice.csv --target y --time-limit 0", code=3).stdout


def test_explain(tmp_path):
    command = "explain visits.csv --target y --missing drop --ignore ward"
    assert "Keep: a." in run(command, "--html", "report.html", code=0).stdout
    assert "support lines: " in (tmp_path / "report.html").read_text()
    report = sep.load(run("explain twice.csv --target y --json", code=1).stdout)
    assert report.pairs["separable"].tolist() == [True, True, False]
    assert "named twice" in run(command, "--html", "visits.csv", code=2).stderr
    assert "--time-limit" in run(command, "--time-limit", "0", code=3).stdout


def test_robust_verdicts_have_certificates(tmp_path):
    (tmp_path / "thin.csv").write_text("x,y\n0,a\n1,a\n1.0000000000000002,b\n2,b\n")
    assert "--exact" in run("check thin.csv --target y", code=1).stdout
    run("check thin.csv --target y --exact", code=0)
    assert "opposite" in run("check thin.csv --target y --exact --robust", code=2).stderr
    for file, code, words in ("thin.csv", 1, "Not separable, up"), ("visits.csv", 0, "Separable"):
        flags = ["--columns", "a"] * (file == "visits.csv")
        run("check --target y --robust --certificate proof.json", file, *flags, code=code)
        assert f"Verified. {words}" in run("verify", file, "proof.json", code=0).stdout
    assert (
        "up to rounding, lines 3, 4" in run("classes thin.csv --target y --robust", code=1).stdout
    )


def test_numbers_with_more_digits_than_a_float(tmp_path):
    low, high = "0.10000000000000000001", "0.10000000000000000002"
    (tmp_path / "long.csv").write_text(f"a,b,y\n{low},1,0\n{high},1,1\n{high},1,0\n3,2,1\n")

    def answer(command, code):
        return sep.load(run(command + " long.csv --target y --json --exact", code=code).stdout)

    assert answer("fewest-errors", 1).conflicts == ((1, 2),)
    assert answer("fewest-features", 1).separable is False
    assert answer("explain", 1).errors.upper == 1
    ranked = answer("suspects", 0)
    assert sorted(ranked["row"][ranked["score"] >= 1]) == [1, 2]
