import hashlib
import json
import os
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

import separability as sep
from separability._cli import app
from tests.support import ROOT

CANCER = [str(ROOT / "examples" / "breast_cancer.csv"), "--target", "diagnosis"]
XOR = "Gates\n\na,b,y\n0,0,no\n0,1,yes\n\n1,0,yes\n1,1,no\n"
THREE = "x,y\n1,a\n2,a\n4,b\n5,b\n7,c\n8,c\n"
COMMANDS = [
    "check", "verify", "classes", "margin", "fewest-errors", "kernel", "compare",
    "fewest-features", "permutation-test", "suspects", "diagnose", "lp", "smoothed"
]  # fmt: skip


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "xor.csv").write_text(XOR)
    (tmp_path / "three.csv").write_text(THREE)


def run(command, *more, code, **options):
    done = CliRunner().invoke(app, [*command.split(), *more], **options)
    assert done.exit_code == code, done.output
    return done


def test_exit_codes_are_the_verdicts():
    assert "mean_radius" in run("check", *CANCER, code=0).stdout
    assert (
        "4 lines alone make it impossible: 4, 5, 7, 8."
        in run("check xor.csv --target y", code=1).stdout
    )
    run("check xor.csv --target y --lift quadric", code=0)
    run("check xor.csv --target y --lift 2", code=0)
    assert "with --time-limit" in run("check xor.csv --target y --time-limit 0", code=3).stdout


def test_a_crash_is_not_a_verdict(monkeypatch):
    def crash(*_, **__):
        raise EOFError

    monkeypatch.setattr("separability._questions.check.check", crash)
    assert "bug" in run("check xor.csv --target y", code=70).stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("check none.csv --target y", "none.csv"),
        ("check xor.csv", "--target"),
        ("check three.csv --target y", "--positive"),
        ("check three.csv --target y --positive z", "a, b, c"),
        ("check xor.csv --target y --method svm", "unknown method"),
        ("check xor.csv --target y --certificate xor.csv", "named twice"),
        ("check xor.csv --target y --certificate no/where.json", "cannot write"),
        ("check xor.csv --target y --certificate -", "must be a file"),
        ("check xor.csv --target y --plot picture.txt", ".png"),
        ("verify xor.csv three.csv", "JSON"),
        ("check xor.csv --target y --time-limit -1", "--time-limit must"),
        ("classes three.csv --target y --jobs 0", "--jobs must"),
        ("kernel xor.csv --target y --sigma -1", "--sigma must"),
        ("margin xor.csv --target y --tol 2", "--tol must"),
        ("kernel xor.csv --target y --degree 3", "--kernel polynomial"),
        ("diagnose three.csv --target y", "with --positive"),
        ("diagnose three.csv --target y --positive z", "--positive 'z' is not"),
        ("diagnose three.csv --target y --family ordinal", "give --order"),
    ],
)
def test_bad_input_exits_2(command, message):
    done = run(command, "--json", code=2)
    assert message in done.stderr
    assert not done.stdout
    assert "Traceback" not in done.stderr


def test_an_output_never_replaces_the_file_behind_stdout(tmp_path):
    log = tmp_path / "log.txt"
    log.write_text("earlier lines\n")
    command = [sys.executable, "-m", "separability", "check", *CANCER, "--certificate", log]
    with log.open("a") as stdout:
        assert subprocess.run(command, stdout=stdout, check=False).returncode == 2
    assert log.read_text() == "earlier lines\n"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a full device")
@pytest.mark.parametrize(("flag", "stream"), [("--help", "stdout"), ("--unknown", "stderr")])
def test_a_stream_that_fails_is_not_a_verdict(flag, stream):
    command = [sys.executable, "-m", "separability", flag]
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as closed, open("/dev/full", "w") as full:
        assert [subprocess.call(command, **{stream: s}) for s in (closed, full)] == [141, 2]


def test_a_missing_extra_names_its_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    done = run("check xor.csv --target y --plot a.png", code=2)
    assert 'pip install "linear-separability[plot]"' in done.stderr


def test_numbers_are_the_typed_decimals():
    run("check - --target y", input="a,b,y\n0.1,0.3,0\n0.2,0.2,1\n0.3,0.1,0\n", code=1)


def test_positive_as_typed():
    run("check three.csv --target y --positive B", code=1)
    run("check - --target y --positive 3", input="x,y\n5,1.0\n7,2.5\n9,3.0\n", code=0)


def test_json_is_a_stored_result():
    text = run("check xor.csv --target y --json", code=1).stdout
    assert json.loads(text)["witness"]["lines"] == [4, 5, 7, 8]
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], ["no", "yes", "yes", "no"]
    assert sep.Result.from_json(text).verify(X, y)


@pytest.mark.parametrize(("flags", "code"), [("--positive a", 0), ("--positive b", 1)])
def test_certificates(tmp_path, flags, code):
    run(f"check three.csv --target y {flags} --certificate proof.json", code=code)
    assert f"splits {flags[-1]} from the rest" in run("verify three.csv proof.json", code=0).stdout
    run("verify - proof.json", input=THREE.replace(",", ";"), code=0)
    assert "other data" in run("verify - proof.json", input=THREE.replace("8", "9"), code=1).stdout
    record = json.loads((tmp_path / "proof.json").read_text())
    (tmp_path / "edited.json").write_text(json.dumps(record | {"method": "magic"}))
    assert "changed" in run("verify three.csv edited.json", code=1).stdout
    del record["sha256"], record["table"]  # a forger can drop the digests, but not the proof
    (tmp_path / "bare.json").write_text(json.dumps(record))
    run("verify three.csv bare.json --target y", code=0)
    record["question"]["positive"] = "c"
    (tmp_path / "forged.json").write_text(json.dumps(record))
    assert "does not hold" in run("verify three.csv forged.json --target y", code=1).stdout


@pytest.mark.parametrize(
    ("section", "flag", "value"),
    [
        ("selection", "target", 3),
        ("selection", "columns", [1]),
        ("selection", "missing", "fill"),
        ("reading", "skip_lines", "1"),
        ("reading", "na", "?"),
    ],
)
def test_stored_flags_of_the_wrong_type(tmp_path, section, flag, value):
    run("check three.csv --target y --positive a --certificate proof.json", code=0)
    record = json.loads((tmp_path / "proof.json").read_text())
    del record["sha256"]
    record["table"][section][flag] = value
    record["sha256"] = hashlib.sha256(json.dumps(record, sort_keys=True).encode()).hexdigest()
    (tmp_path / "proof.json").write_text(json.dumps(record))
    assert f"damaged: {flag}" in run("verify three.csv proof.json", code=2).stderr


LINE = [[0.1, 0.3], [0.2, 0.2], [0.3, 0.1]]  # as floats the middle point is off the line


def test_verify_is_about_the_decimals_of_the_file(tmp_path):
    def verify(X, code):
        rows = "".join(f"{a},{b},{y}\n" for (a, b), y in zip(X, [0, 1, 0], strict=True))
        (tmp_path / "proof.json").write_text(sep.check(X, [0, 1, 0], robust=False).to_json())
        return run("verify - proof.json --target y", input="a,b,y\n" + rows, code=code).stdout

    assert "decimal=True" in verify(LINE, code=1)
    assert "Separable" in verify([[0.1, 0.3], [0.2, 0.7], [0.3, 0.1]], code=0)


def test_verify_refuses_a_witness_of_floats_that_the_decimals_keep_apart(tmp_path):
    (tmp_path / "proof.json").write_text(sep.check([0.1, 0.1], [0, 1], robust=False).to_json())
    run("verify - proof.json --target y", input="x,y\n0.1,0\n0.10000000000000001,1\n", code=1)


def test_verify_reads_the_names_of_the_columns(tmp_path):
    text = run("check xor.csv --target y --json --certificate proof.json", code=1).stdout
    (tmp_path / "bare.json").write_text(text)
    run("verify xor.csv bare.json --target y", code=0)
    run("verify - proof.json", input=XOR.replace("a,b", "p,q"), code=0)
    for stored in ("proof.json", "bare.json --target y"):
        done = run(f"verify - {stored}", input=XOR.replace("a,b", "b,a"), code=1)
        assert "other columns" in done.stdout


def test_an_id_is_refused_if_it_alone_separates_and_else_pointed_out():
    ids = [2, 3, 5, 8, 9, 12, 13, 17, 18, 21, 22, 30]
    text = "rownames,x,y,z\n" + "".join(f"{k},{k % 2},{int(k > 10)},{k % 3 % 2}\n" for k in ids)
    for command in ("check", "margin", "classes", "explain", "kernel", "suspects", "compare"):
        said = run(f"{command} - --target y", input=text, code=2).stderr
        assert "--ignore rownames" in said and "--keep-ids" in said
    assert not run("check - --target y --keep-ids", input=text, code=0).stderr
    assert not run("check - --target y --ignore rownames", input=text, code=1).stderr
    assert "--ignore rownames" in run("check - --target z", input=text, code=1).stderr
    text = text.replace("rownames", "lot")
    assert "note: column 'lot' rises" in run("check - --target y", input=text, code=0).stderr


def test_certificate_of_version_1_holds():
    stored = str(ROOT / "tests" / "stored" / "certificate-1.json")
    assert "splits malignant from benign" in run("verify", CANCER[0], stored, code=0).stdout


def test_several_targets_give_a_table(tmp_path):
    gates = "a,b,and,xor\n0,0,no,no\n0,1,no,yes\n1,0,no,yes\n1,1,yes,no\n2,2,yes,\n"
    (tmp_path / "gates.csv").write_text(gates)
    assert "line 6, column 'xor'" in run("check gates.csv --target and,xor", code=2).stderr
    command = "check gates.csv --target and --target XOR --missing drop"
    said = run(command, "--certificate", "proof.json", "--plot", "gates.png", code=1).stdout
    assert said.startswith("Separable (proved): 1 of 2 labellings") and os.path.exists("gates.png")
    record = json.loads(run(command, "--json", "--positive", "NO", code=1).stdout)
    assert record["positives"] == [3, 2] and record["results"][1]["witness"]["lines"] == [
        2,
        3,
        4,
        5,
    ]
    assert (
        json.loads(run("verify gates.csv proof.json --json", code=0).stdout)["separable"] is False
    )
    (tmp_path / "gates.csv").write_text(gates.replace("0,1,no", "0,9,no"))
    assert "does not hold" in run("verify gates.csv proof.json", code=1).stdout


def test_labels_in_a_two_dimensional_array_give_a_table():
    X, Y = np.arange(4.0), np.array([[0, 0, 1], [0, 0, 1], [0, 1, 1], [1, 1, 1]])
    np.savez("both.npz", X=X, Y=Y)
    np.save("X.npy", X)
    np.save("Y.npy", Y)
    for data in "both.npz", "X.npy --labels Y.npy":
        table = sep.load(run(f"check {data} --json --certificate proof.json", code=0).stdout)
        assert table.positives.tolist() == [1, 2, 4]
        assert (
            "Verified. Separable (proved): 3 of 3"
            in run(f"verify {data} proof.json", code=0).stdout
        )


def test_classes():
    assert "Separable (proved): 3 of 3 pairs" in run("classes three.csv --target y", code=0).stdout
    record = json.loads(
        run("classes three.csv --target y --scheme one-vs-rest --json", code=1).stdout
    )
    assert [result["separable"] for result in record["results"]] == [True, False, True]
    run("classes three.csv --target y --scheme joint", code=0)


def test_margin_and_fewest_errors():
    record = json.loads(run("margin three.csv --target y --positive a --json", code=0).stdout)
    assert record["lower"] <= 1 <= record["upper"]
    assert record["support_lines"] == [3, 4]
    assert "no margin" in run("margin xor.csv --target y", code=1).stdout
    record = json.loads(run("fewest-errors xor.csv --target y --json", code=1).stdout)
    assert (record["lower"], record["upper"], len(record["lines"])) == (1, 1, 1)
    run("fewest-errors three.csv --target y --positive a", code=0)


def test_kernel():
    assert "splits yes from no" in run("kernel xor.csv --target y", code=0).stdout
    command = "kernel xor.csv --target y --kernel polynomial --degree 1 --json"
    assert json.loads(run(command, code=3).stdout)["errors"] > 0


def test_compare():
    command = "compare xor.csv --target y --methods auto,fisher --method linprog --repeats 2"
    record = json.loads(run(command, "--json", code=1).stdout)
    assert [row["separable"] for row in record["methods"]] == [False, None, False]
    text = run("compare three.csv --target y --positive a --methods perceptron", code=0).stdout
    assert "best possible margin is 1." in text
    assert "Novikoff" in text


@pytest.mark.parametrize("command", ["check", "margin", "compare --methods auto"])
def test_plot_is_the_only_new_file(tmp_path, command):
    run(command, *CANCER, "--plot", "picture.png", code=0)
    assert (tmp_path / "picture.png").read_bytes().startswith(b"\x89PNG")
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(command):
    assert f"  separability {command} " in run(command, "--help", code=0).stdout


def test_help_and_version_import_nothing_heavy():
    for flag, expected in (("--help", "Exit codes"), ("--version", sep.__version__)):
        command = [sys.executable, "-X", "importtime", "-m", "separability", flag]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        assert expected in done.stdout
        assert "numpy" not in done.stderr


def test_what_each_flag_says_that_a_number_means(tmp_path):
    (tmp_path / "long.csv").write_text("x,y\n0.1,0\n0.10000000000000001,1\n")
    np.savez("line.npz", X=LINE, y=[0, 1, 0])
    for file in ("long.csv --target y", "line.npz"):
        for flag, code in ("", 1), ("--decimal", 1), ("--exact", 0):
            run(f"check {file} {flag} --certificate proof.json", code=code)
            run(f"verify {file.split()[0]} proof.json", code=0)


@pytest.mark.parametrize("command", ["check --positive a", "margin --positive a", "classes"])
def test_verbose_adds_the_details(command):
    short, long = (run(f"{command} three.csv --target y {v}", code=0) for v in ("", "--verbose"))
    assert set(short.stdout.splitlines()) < set(long.stdout.splitlines())


def test_labels_in_a_second_file(tmp_path):
    np.save("X.npy", [[1.5], [2], [4]])
    (tmp_path / "y.txt").write_text("not ripe\nnot ripe\nripe\n")
    run("check X.npy --labels y.txt --certificate proof.json", code=0)
    run("verify X.npy proof.json", code=0)
    run("diagnose X.npy --labels y.txt", code=1)
    assert "named twice" in run("check X.npy --labels y.txt --certificate y.txt", code=2).stderr
    assert "--labels" in run("check X.npy", code=2).stderr
    (tmp_path / "y.txt").rename("moved.txt")
    assert "--labels" in run("verify X.npy proof.json", code=2).stderr
    run("verify X.npy proof.json --labels moved.txt", code=0)


def test_time_that_runs_out_while_reading_is_undecided(monkeypatch):
    monkeypatch.setattr("separability._cli.problems._GRACE", 0)
    text = run("check xor.csv --target y --time-limit 0 --json", code=3).stdout
    assert sep.load(text).separable is None


@pytest.mark.parametrize(
    "proof", sorted((ROOT / "tests/stored/files").glob("*.json")), ids=lambda p: p.stem
)
def test_a_released_certificate_holds_under_the_reading_that_made_it(proof):
    run("verify", str(proof.with_suffix("")), str(proof), code=0)
