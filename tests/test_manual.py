"""The code in the docs and the examples runs, and the docs match the product."""

import re
import runpy
import subprocess
import sys

import matplotlib.pyplot as plt
import pytest

import separability as sep
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), flags=re.M | re.S)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_page_runs(page):
    namespace = {"__name__": "manual"}
    for block in blocks(page, "python"):
        exec(compile(block, str(page), "exec"), namespace)
    assert "sep" in namespace


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_api_page_names_everything_public():
    text = (ROOT / "docs" / "api.md").read_text()
    modules = sep, sep.methods, sep.experiments, sep.plot, sep.estimators
    assert [name for m in modules for name in m.__all__ if f"`{name}" not in text] == []


def test_the_readme_shows_what_its_command_prints():
    (shown,) = blocks(ROOT / "README.md", "text")
    arguments = re.search(r"bin/separability (.*)", blocks(ROOT / "README.md", "sh")[0])[1].split()
    command = [sys.executable, "-m", "separability", *arguments]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[0] == shown.splitlines()[0]


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda p: p.name)
def test_example_runs(script, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [str(script), "--quick", "--out", str(tmp_path)])
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out or list(tmp_path.iterdir())


def test_type_checkers_see_every_public_name():
    source = (ROOT / "separability" / "__init__.py").read_text()
    assert [name for name in sep.__all__ if f"import {name} as {name}" not in source] == []
    assert all(getattr(sep, name).__name__ == name for name in sep.__all__)
