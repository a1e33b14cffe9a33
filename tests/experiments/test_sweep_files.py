"""Sweeps across processes: workers, clusters, kills, stored files and the command."""

import json
import os
import subprocess
import sys
import warnings
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits
from typer.testing import CliRunner

import separability as sep
from separability._cli import app
from separability.experiments import Perturbation, bits, read_sweep, smoothed, yu
from separability.methods import Simplex
from tests.support import ROOT, STORED

SETTINGS = {
    "sizes": {"d": [3, 4], "m": 12},
    "sigmas": [0.2, 0.01],
    "trials": 5,
    "methods": ["auto", "linprog"],
}


@pytest.fixture(scope="module")
def uninterrupted():
    return smoothed(yu, **SETTINGS)


@pytest.fixture
def stored(tmp_path):
    path = tmp_path / "sweep.jsonl"
    smoothed(bits(4), sigmas=0.1, trials=3, out=path)
    return path


def assert_same(sweep, expected):
    tables = (each.trials.drop(columns="seconds") for each in (sweep, expected))
    pd.testing.assert_frame_equal(*tables, check_exact=True)


def process_number():
    return lambda A: (None, os.getpid())


def test_a_killed_sweep_resumes_with_nothing_lost_or_repeated(tmp_path, uninterrupted):
    path = tmp_path / "sweep.jsonl"
    code = (
        "from separability.experiments import smoothed, yu\n"
        "def wait_midway(done, total):\n"
        "    if done == 9: input('midway\\n')\n"
        f"smoothed(yu, out={str(path)!r}, progress=wait_midway, **{SETTINGS})"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], text=True, **pipes) as child:
        assert child.stdout.readline() == "midway\n"
        child.kill()
    before = path.read_bytes()
    path.write_bytes(before + b'{"size": 0, "sig')  # as if the kill had come during a write
    assert "Unfinished: 11 trials to go" in str(read_sweep(path))

    counts = []
    resumed = smoothed(yu, out=path, progress=lambda done, _: counts.append(done), **SETTINGS)
    assert counts == list(range(10, 21))
    assert path.read_bytes().startswith(before)
    assert len(path.read_bytes().splitlines()) == 1 + 20
    assert_same(resumed, uninterrupted)
    assert read_sweep(path).trials.equals(resumed.trials)


def test_any_number_of_workers_gives_the_same_table(uninterrupted):
    assert_same(smoothed(yu, n_jobs=2, **SETTINGS), uninterrupted)
    where = smoothed(bits(2), sigmas=0, trials=4, methods=process_number(), n_jobs=2)
    assert os.getpid() not in set(where.trials["iterations"])


def test_a_dask_cluster_gives_the_same_table(uninterrupted):
    from distributed import Client, LocalCluster

    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "n_workers": 1,
        "threads_per_worker": 2,
    }
    with LocalCluster(**local) as cluster, Client(cluster) as client:
        with joblib.parallel_config(backend="dask"):
            assert_same(smoothed(yu, **SETTINGS), uninterrupted)
            where = smoothed(bits(2), sigmas=0, trials=4, methods=process_number())
        assert set(where.trials["iterations"]) == set(client.run(os.getpid).values())


def test_blas_has_one_thread_in_a_trial_and_its_own_number_after():
    def threads(A=None):
        return None, max(p["num_threads"] for p in threadpool_info() if p["user_api"] == "blas")

    with threadpool_limits(2, "blas"):
        before = threads()
        assert smoothed(bits(2), sigmas=0, trials=1, methods=threads).trials["iterations"][0] == 1
        assert threads() == before


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"A": bits(4)[::-1]}, "the data differs"),
        ({"seed": 1}, "seed was 0"),
        ({"model": Perturbation(law="laplace")}, "model.law"),
        ({"max_iterations": 50}, "max_updates was 10000000"),
        ({"model": Perturbation(entries="nonzero")}, "model.entries"),
        ({"time_limit": 5}, "time_limit"),
    ],
)
def test_a_file_made_with_other_settings_is_refused_and_kept(stored, changes, words):
    before = stored.read_bytes()
    with pytest.raises(sep.InputError, match=words):
        smoothed(**{"A": bits(4), "sigmas": 0.1, "trials": 3, "out": stored} | changes)
    assert stored.read_bytes() == before


def test_an_edited_function_is_another_setting(tmp_path):
    def scaled_by(factor):
        return lambda A: factor * np.linalg.solve(A, np.ones(3))

    def run(method):
        return smoothed(bits(3), sigmas=0.1, trials=2, methods=method, out=tmp_path / "s").trials

    assert run(scaled_by(2)).equals(run(scaled_by(2)))
    with pytest.raises(sep.InputError, match="factor was 2"):
        run(scaled_by(3))
    with pytest.raises(sep.InputError, match="code was"):
        run(lambda A: A[0])


def test_a_scripts_constants_and_helpers_are_settings_too(tmp_path):
    script = {"np": np}
    exec(
        "STEP, log = 2, []\n"
        "def helper(A): return [STEP * x for x in np.linalg.solve(A, np.ones(3))]\n"
        "def method(A): return log.append(1) or helper(A)",
        script,
    )

    def run():
        return smoothed(bits(3), sigmas=0.1, trials=2, methods=script["method"], out=tmp_path / "s")

    assert run().trials.equals(run().trials)
    script["STEP"] = -2
    with pytest.raises(sep.InputError, match="STEP was 2"):
        run()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('{"format"', "a,b\n1,2\n", "not a sweep's file"),
        ('"version": 2', '"version": 3', "version 3"),
        ('"sigmas"', '"sigmoids"', "line 1"),
        ('"trial": 1,', '"trial": 1', "line 3 is damaged"),
        ('"trial": 1,', '"trial": 7,', "line 3 is damaged"),
    ],
)
def test_a_foreign_or_damaged_file_is_refused_and_kept(stored, old, new, words):
    text = stored.read_text().replace(old, new)
    stored.write_text(text)
    with pytest.raises(sep.InputError, match=words):
        smoothed(bits(4), sigmas=0.1, trials=3, out=stored)
    assert stored.read_text() == text


def test_resuming_after_an_upgrade_records_both_versions(stored):
    lines = stored.read_text().replace(f'"numpy": "{np.__version__}"', '"numpy": "0"').splitlines()
    stored.write_text("\n".join(lines[:-1]) + "\n")
    with pytest.warns(UserWarning, match="other package versions"):
        smoothed(bits(4), sigmas=0.1, trials=3, out=stored)
    assert [each["numpy"] for each in read_sweep(stored).versions] == ["0", np.__version__]


def test_a_file_of_version_1_is_read_and_its_seeds_are_still_ours():
    old = read_sweep(ROOT / "tests" / "stored" / "sweep_v1.jsonl").trials
    new = smoothed(bits(3, doubled=True), sigmas=0.3, trials=6).trials
    assert set(old["feasible"]) == {True, False}
    assert old["condition"].isna().equals(~old["feasible"])
    both = (each.loc[:, :"beyond_theorem"].drop(columns="seconds") for each in (old, new))
    pd.testing.assert_frame_equal(*both)


def test_a_file_of_version_1_loads_and_grows(tmp_path):
    released = (ROOT / "tests" / "stored" / "sweep_v1.jsonl").read_bytes()
    path, A = tmp_path / "old.jsonl", bits(3, doubled=True)
    path.write_bytes(released)
    assert len(sep.load(path).trials) == len(smoothed(A, sigmas=0.3, trials=6, out=path).trials)
    assert path.read_bytes() == released
    more = {"sigmas": [0.1, 0.3], "trials": 8, "methods": ["smooth", "perceptron"]}
    with warnings.catch_warnings(action="ignore"):  # of other package versions
        smoothed(A, out=path, **more)
    tables = (
        each.trials.drop(columns="seconds") for each in (read_sweep(path), smoothed(A, **more))
    )
    pd.testing.assert_frame_equal(*tables)
    assert 0.00043330600010449416 in set(read_sweep(path).trials["seconds"])


@pytest.mark.parametrize(
    "more",
    [
        {"trials": 4},
        {"sigmas": [0.05, 0.1]},
        {"sizes": {"d": [2, 3], "m": 8}},
        {"methods": [Simplex("bland"), Simplex("random-edge"), "auto"]},
    ],
    ids=lambda more: str(*more),
)
def test_a_sweep_grows_by_only_what_is_new(tmp_path, more):
    path = tmp_path / "sweep.jsonl"
    first = {
        "sizes": {"d": 3, "m": 8},
        "sigmas": 0.1,
        "trials": 2,
        "methods": Simplex("random-edge"),
    }
    small = smoothed(yu, out=path, **first)
    grown = smoothed(yu, out=path, **first | more)
    for sweep in grown, read_sweep(path), sep.load(grown.to_json()):
        assert_same(sweep, smoothed(yu, **first | more))
    assert set(small.trials["seconds"].dropna()) < set(grown.trials["seconds"])
    before = path.read_bytes()
    assert smoothed(yu, out=path, **first).trials.equals(small.trials)
    assert path.read_bytes() == before


def test_a_sweep_that_is_stopped_while_growing_loses_nothing(stored):
    def stop(done, total):
        raise KeyboardInterrupt

    old = read_sweep(stored).trials
    more = {"sigmas": 0.1, "trials": 5, "methods": ["smooth", "perceptron"]}
    with pytest.raises(KeyboardInterrupt):
        smoothed(bits(4), out=stored, progress=stop, **more)
    midway = read_sweep(stored)
    assert midway.trials.query("method == 'perceptron'").reset_index(drop=True).equals(old)
    assert "Unfinished: 4 trials" in str(midway)
    assert_same(smoothed(bits(4), out=stored, **more), smoothed(bits(4), **more))


def test_the_multiprocessing_backend(uninterrupted):
    with joblib.parallel_config(backend="multiprocessing"):
        assert_same(smoothed(yu, n_jobs=2, **SETTINGS), uninterrupted)


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(words, code=0):
        done = CliRunner().invoke(app, ["smoothed", *words.split()])
        assert done.exit_code == code, done.output
        return done

    return run


def test_the_command_writes_tables_and_figures_and_resumes(command):
    words = "--family bits --size d=4,6 --sigmas 0.01,0.1 --trials 4 --out lab"
    assert "Exponent of the median in d" in command(f"{words} --figures svg").stdout
    figures = {path.stem for path in Path("lab").glob("*.svg")}
    assert figures == {
        "iterations_by_sigma",
        "iterations_by_d",
        "survival",
        "margins",
        "feasibility",
    }
    expected = smoothed(bits, sizes={"d": [4, 6]}, sigmas=[0.01, 0.1], trials=4).trials
    table = Path("lab/trials.csv").read_text()
    assert pd.read_csv("lab/trials.csv")["iterations"].tolist() == expected["iterations"].tolist()
    command(f"{words} --figures none")
    assert "seed was 0" in command(f"{words} --seed 1", code=2).stderr
    assert Path("lab/trials.csv").read_text() == table


def test_the_command_takes_programs_rules_and_laws(command):
    flags = "--methods simplex:dantzig,simplex:bland --law laplace --figures none --trials 1"
    command(f"--family klee-minty --size d=5 --sigmas 0 {flags} --out lab")
    assert pd.read_csv("lab/trials.csv")["iterations"].tolist() == [31, 15]


def test_the_command_reads_a_file_and_prints_only_json(command):
    Path("line.csv").write_text("a,b,y\n0.1,0.3,p\n0.2,0.6,n\n0.3,0.9,p\n")
    flags = "--sigmas 0 --sigmas 0.5 --trials 3 --json --figures none"
    done = command(f"line.csv --target y {flags} --out labelled")
    record = json.loads(done.stdout)
    assert [cell["share"] for cell in record["feasibility"]] == [0, 1]  # collinear as typed
    assert record["quantiles"][0]["estimate"] is None
    assert "note: σ² passes 1/(2d)" in done.stderr
    record = json.loads(command(f"line.csv --matrix --ignore y {flags} --out bare").stdout)
    assert (record["feasibility"][0]["d"], record["feasibility"][0]["share"]) == (2, 1)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--family bits --size d=3 --sigmas -0.1", "--sigmas must"),
        ("--family bits --size d=3 --sigmas x", "not a number"),
        ("--family bits --size d=3 --sigmas 0.1 --trials 0", "trials must"),
        ("--family bits --size d=3 --sigmas 0.1 --out absent/lab", "cannot make"),
        ("--family bits --size 3 --sigmas 0.1", "d=10,20"),
        ("--family bits --size d=3 --sigmas 0.1 --target y", "do not fit --family"),
        ("--family yu --size d=3 --sigmas 0.1", "takes d, m"),
        ("--family bytes --sigmas 0.1", "unknown family"),
        ("--sigmas 0.1", "either FILE or --family"),
    ],
)
def test_the_command_refuses_bad_flags_and_leaves_nothing(command, words, message):
    assert message in command(f"--out lab {words}", code=2).stderr
    assert not list(Path().iterdir())


@pytest.mark.filterwarnings("ignore:.*other package versions")
@pytest.mark.parametrize(
    ("name", "family", "sizes", "method"),
    [
        ("yu", yu, {"d": 30, "m": 60}, "auto"),
        (
            "planted",
            partial(sep.experiments.planted_margin, margin=0.5),
            {"d": 30, "n": 60},
            "auto",
        ),
        ("folded", sep.experiments.folded_polygon, {"k": 3}, "simplex"),
    ],
)
def test_a_released_sweep_of_a_built_in_family_resumes_on_any_processor(
    tmp_path, name, family, sizes, method
):
    text = (STORED / "programs" / f"{name}.jsonl").read_text()
    digest = json.loads(text.splitlines()[0])["settings"]["sizes"][0]["digest"]
    out = tmp_path / "sweep.jsonl"
    out.write_text(text.replace(digest, "0" * 16))  # as other last bits would make it
    before, asked = read_sweep(out).trials, {"sizes": sizes, "sigmas": 0.01, "methods": method}
    with pytest.raises(sep.InputError, match="seed was 0"):
        smoothed(family, trials=3, seed=1, out=out, **asked)
    after = smoothed(family, trials=3, out=out, **asked).trials
    assert len(after) == 3
    pd.testing.assert_frame_equal(after[:2], before)


def test_a_built_in_family_still_differs_by_how_it_is_read(tmp_path):
    asked = {"sizes": {"n": 8, "d": 3}, "sigmas": 0.01, "trials": 1, "out": tmp_path / "sweep"}
    smoothed(sep.experiments.planted_margin, **asked)
    for change in {"positive": -1}, {"intercept": False}:
        with pytest.raises(sep.InputError, match="other settings"):
            smoothed(sep.experiments.planted_margin, **asked, **change)


def test_each_pivot_rule_is_named():
    def swept(*rules):
        methods = [Simplex(rule) for rule in rules]
        return smoothed(sep.experiments.klee_minty(3), sigmas=0, trials=1, methods=methods)

    labels = swept("dantzig", "bland").trials["method"].tolist()
    assert labels == ["simplex(rule=dantzig)", "simplex(rule=bland)"]
    assert swept("bland").trials["method"].tolist() == labels[1:]
    assert labels[0] in str(swept("dantzig"))
