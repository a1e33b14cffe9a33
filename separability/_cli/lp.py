"""The command that solves a linear program."""

from typing import Annotated

from typer import Argument, Option

from separability._cli.options import Json, Seed, TimeLimit, at_terminal, finish
from separability._errors import Argument as Named
from separability._errors import InputError


def lp(
    file: Annotated[str, Argument(metavar="FILE", help="An MPS or .lp file, gzipped or not.")],
    *,
    method: Annotated[str, Option(metavar="NAME", help="Such as perceptron or simplex.")] = "auto",
    rule: Annotated[
        str | None,
        Option(metavar="NAME", help="The simplex method's pivot rule.", show_default="dantzig"),
    ] = None,
    tol: Annotated[float, Option(help="How close the proved bounds must be, as a share.")] = 1e-9,
    time_limit: TimeLimit = None,
    seed: Seed = 0,
    as_json: Json = False,
    verbose: Annotated[bool, Option("--verbose", help="Add the steps and the time.")] = False,
) -> None:
    """Solve a linear program, with proof.

    Exit codes: 0 optimal, 1 infeasible or unbounded, 3 undecided or only up to a tolerance.

    \b
    Example:
      separability lp examples/diet.mps --method simplex
    """
    from separability._account import Stop
    from separability._programs.api import solve_lp
    from separability._programs.files import read_mps
    from separability.methods import Simplex

    if rule is not None and method != "simplex":
        raise InputError(Named("rule"), " is for ", Named("method", "simplex"))
    result = solve_lp(
        **read_mps(file, names=True),
        method=method if rule is None else Simplex(rule),
        tol=tol,
        time_limit=time_limit,
        seed=seed,
        progress=at_terminal(),
    )
    verdict = result.success if result.stop is Stop.PROVED else None
    said = result.details() if verbose else result.summary()
    finish(verdict, result.to_dict() if as_json else said)
