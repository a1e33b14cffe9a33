"""The manual's code runs and prints what the manual shows, and the manual matches the product.

A `text` block right after a `python` block is that block's standard output. So is one right after
a `sh` block that runs `separability`. The two must be equal, apart from times ("0.012 s") and
blanks at the end of a line. So a page should print nothing that depends on the last bits of a sum,
which differ between BLAS builds: round it. To rewrite the outputs that differ, from the code:

    UPDATE_MANUAL=1 pytest tests/test_manual.py -k page_prints
"""

import ast
import dataclasses
import doctest
import inspect
import io
import os
import re
import runpy
import shlex
import sys
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from matplotlib.layout_engine import ConstrainedLayoutEngine
from typer.testing import CliRunner

import separability as sep
from separability._cli import app
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MODULES = sep, sep.methods, sep.experiments, sep.plot, sep.estimators
PUBLIC = {name: getattr(module, name) for module in MODULES for name in module.__all__}
FUNCTIONS = [name for name, value in PUBLIC.items() if inspect.isfunction(value)]
_LINES = r"(?:(?!```).*\n)*"
EXAMPLE = re.compile(
    rf"^```(?P<language>python|sh)\n(?P<code>{_LINES})```\n(?:\s*```text\n(?P<shown>{_LINES})```)?",
    flags=re.M,
)
TIME = re.compile(r"\b\d[\d.,]*(?:e[-+]\d+)? s\b")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


def python_output(code, namespace):
    with redirect_stdout(io.StringIO()) as printed:
        exec(code, namespace)
    return printed.getvalue()


def shell_output(code, is_shown):
    """What the block's `separability` commands print. Unless that is shown, only check flags."""
    commands = [shlex.split(line) for line in re.split(r"\n|&&", code.replace("\\\n", ""))]
    printed = ""
    for program, *arguments in filter(None, commands):
        if Path(program).name == "separability":
            done = CliRunner().invoke(app, arguments if is_shown else [*arguments, "--help"])
            assert done.exit_code in (0, 1, 3), done.output
            printed += done.stdout
    return printed


def with_real_outputs(text):
    """A page's text, with each shown output that is not what its code prints replaced."""
    namespace = {"__name__": "manual"}

    def corrected(example):
        language, code, shown = example.groups()
        if language == "python":
            printed = python_output(code, namespace)
        else:
            printed = shell_output(code, is_shown=shown is not None)
        printed = "".join(line.rstrip() + "\n" for line in printed.splitlines())
        if shown is None or TIME.sub("", printed) == TIME.sub("", re.sub(r" +\n", "\n", shown)):
            return example[0]
        return f"{text[example.start() : example.start('shown')]}{printed}```"

    return EXAMPLE.sub(corrected, text)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.name
)
def test_page_prints_what_it_shows(page):
    real = with_real_outputs(page.read_text())
    if os.environ.get("UPDATE_MANUAL"):
        page.write_text(real)
    assert page.read_text() == real


@pytest.mark.parametrize(
    ("language", "code", "real"),
    [
        ("python", "print('7 rows in 1e-05 s')", "7 rows in 1e-05 s"),
        ("sh", "cd . && bin/separability --version", f"separability {sep.__version__}"),
    ],
)
def test_a_wrong_output_is_noticed(language, code, real):
    page = f"```{language}\n{code}\n```\n\n```text\n{{}}\n```\nProse.\n".format
    assert with_real_outputs(page("8 rows in 1e-05 s")) == page(real)
    slower = page(real.replace("1e-05 s", "2.5 s"))
    assert with_real_outputs(slower) == slower


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), flags=re.M)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = []
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{name}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    manual = (ROOT / "README.md").read_text().split("## Manual")[1]
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in manual] == []


def test_the_api_page_names_everything_public():
    text = (ROOT / "docs" / "api.md").read_text()
    fields = [
        f.name
        for kind in (sep.Result, sep.Hyperplane, sep.Witness)
        for f in dataclasses.fields(kind)
    ]
    assert [name for name in [*PUBLIC, *fields] if not re.search(rf"`{name}[`(]", text)] == []


@pytest.mark.parametrize("name", [*FUNCTIONS, *sep.estimators.__all__])
def test_the_api_page_gives_every_argument(name):
    listed = re.search(rf"`{name}\((.*?)\)`", (ROOT / "docs" / "api.md").read_text())[1]
    shown = dict(re.findall(r"(\w+)(?:=([^,]+))?", listed))
    parameters = inspect.signature(PUBLIC[name]).parameters
    assert list(shown) == list(parameters)
    for argument, default in shown.items():
        assert not default or ast.literal_eval(default) == parameters[argument].default


@pytest.mark.parametrize("name", [*FUNCTIONS, *sep.estimators.__all__])
def test_a_public_function_has_an_example(name):
    assert doctest.DocTestParser().get_examples(PUBLIC[name].__doc__)


@pytest.mark.parametrize(
    "source",
    [
        path.relative_to(ROOT)
        for path in sorted((ROOT / "separability").rglob("*.py"))
        if ">>>" in path.read_text()
    ],
    ids=str,
)
def test_docstring_examples_hold(source):
    module = import_module(".".join(source.with_suffix("").parts).removesuffix(".__init__"))
    outcome = doctest.testmod(module, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert outcome.failed == 0
    assert outcome.attempted == (ROOT / source).read_text().count(">>> ")


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda p: p.name)
def test_example_runs(script, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [str(script), "--quick", "--out", "figures"])
    # Arranging the axes takes most of a small run, and nobody looks at these figures.
    monkeypatch.setattr(ConstrainedLayoutEngine, "execute", lambda engine, figure: None)
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out or list(Path("figures").iterdir())


def test_type_checkers_see_every_public_name():
    source = (ROOT / "separability" / "__init__.py").read_text()
    assert [name for name in sep.__all__ if f"import {name} as {name}" not in source] == []
    assert all(getattr(sep, name).__name__ == name for name in sep.__all__)
