"""The `separability` command. Numerical libraries load inside each command, so help is instant."""

import functools
import gc
import inspect
import io
import os
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any

import typer

from separability import __version__
from separability._budget import OutOfTime
from separability._cli import causes, commands, diagnose, lp, smoothed
from separability._cli.options import OutputFlags, flattened
from separability._errors import InputError, MissingExtraError, spelled_as
from separability._text import printable

BAD_INPUT, OUR_BUG, INTERRUPTED, CLOSED_PIPE = 2, 70, 130, 141
_OTHER_NAMES = {"n_jobs": "jobs", "sizes": "size", "sigma": "sigmas", "method": "methods"}

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"separability {__version__}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Can a hyperplane separate this data? Every verdict is proved.

    Exit codes: 0 separable (for diagnose, overlap), 1 the opposite, 2 bad input, 3 undecided,
    70 a bug in this program.

    \b
    Example:
      separability check examples/breast_cancer.csv --target diagnosis
    """


def _flags(command: Callable[..., None]) -> dict[str, str]:
    """What the command's user calls each of the library's arguments."""
    flags = {name: f"--{name.replace('_', '-')}" for name in inspect.signature(command).parameters}
    others = {name: flags[flag] for name, flag in _OTHER_NAMES.items() if flag in flags}
    others |= {"robust=False": "--exact"} if "exact" in flags else {}
    return {"X": "the data", "A": "the data", "y": "the target", **others, **flags}


def _finish_unread(output: OutputFlags) -> None:
    """The answer that Python gives when the time runs out before the data is read."""
    from separability._questions.run import not_begun
    from separability.methods._table import resolve

    output.finish(None, not_begun(resolve("auto"), "while reading the file"), None)


def _with_exit_codes(command: Callable[..., None]) -> Callable[..., None]:
    """Exit code 1 is a verdict, so no failure may reach Python's or typer's handlers."""

    @functools.wraps(command)
    @spelled_as(_flags(command))
    def guarded(**arguments: Any) -> None:
        try:
            try:
                command(**arguments)
            except OutOfTime:
                _finish_unread(OutputFlags(arguments.get("as_json", False)))
        except (typer.Exit, typer.BadParameter, OSError):  # the last is for `main`
            raise
        except (InputError, MissingExtraError, MemoryError) as error:
            print(f"error: {printable(str(error) or 'out of memory')}", file=sys.stderr)
            raise typer.Exit(BAD_INPUT) from None
        except KeyboardInterrupt:
            raise typer.Exit(INTERRUPTED) from None
        except Exception:
            lines = traceback.format_exc().splitlines()
            print(*map(printable, lines), sep="\n", file=sys.stderr)
            print("This is a bug in separability, not a verdict.", file=sys.stderr)
            raise typer.Exit(OUR_BUG) from None

    return guarded


_COMMANDS: tuple[Callable[..., None], ...] = (
    commands.check,
    causes.explain,
    commands.verify,
    commands.classes,
    commands.margin,
    commands.fewest_errors,
    causes.fewest_features,
    causes.permutation_test,
    causes.suspects,
    commands.kernel,
    commands.compare,
    diagnose.diagnose,
    lp.lp,
    smoothed.smoothed,
)
for _command in _COMMANDS:
    app.command()(_with_exit_codes(flattened(_command)))


def main() -> None:
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # closed, and `print` would send stderr's text to stdout
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            app(prog_name="separability")
        except SystemExit as stop:
            if isinstance(stop.__context__, BrokenPipeError):  # which typer answers with 1
                raise stop.__context__ from None
            sys.stdout.flush()
            raise
    except OSError as error:  # such as a full disk
        is_closed = isinstance(error, BrokenPipeError)
        with suppress(OSError):
            if not is_closed:
                print(f"error: {printable(error)}", file=sys.stderr)
        for descriptor in (1, 2):  # or the last flush fails too
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        sys.exit(CLOSED_PIPE if is_closed else BAD_INPUT)
    finally:
        gc.freeze()  # or collecting the libraries' objects at exit adds a tenth of a second
