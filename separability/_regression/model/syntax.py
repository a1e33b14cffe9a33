"""The text of a formula: its parts, the columns that it reads, and the names known from R.

Only the formula's own text is ever parsed. A column's name becomes a factor that is looked up.
"""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from formulaic import Formula, SimpleFormula
from formulaic.errors import FormulaicError
from formulaic.parser.types import Factor, Term

from separability._errors import InputError
from separability._text import listing

LOOKUP, _LITERAL = Factor.EvalMethod.LOOKUP, Factor.EvalMethod.LITERAL
_TOKEN = re.compile(r"""`[^`]*`|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\bas\.factor\b|.""", re.DOTALL)
_RESPELLED = {"^": "**", "as.factor": "factor"}  # to Python, ^ is a bitwise XOR
_OUR_SPELLING = {
    "i": "write C(g) for a factor, or x:C(g) for a slope in each level",
    "interaction": "write a:b",
    "ordered": "write C(x, contr.poly)",
    "cluster": "leave it out, as clustering changes only standard errors",
    "cut": "write C(np.digitize(x, [10, 20])), with the breaks in the list",
    "rcs": "write ns(x, df)",
    "s": "write ns(x, df) or bs(x, df)",
    **dict.fromkeys(["strata", "offset"], "it must be a term of its own, on the right of ~"),
    **dict.fromkeys(["Surv", "cbind"], "it must be the whole left of the formula"),
}


class Parts(NamedTuple):
    """A formula such as `Surv(t, e) ~ x + strata(s) + offset(o) | a + b^c`, taken apart."""

    predictors: SimpleFormula
    response: Sequence[Factor] = ()
    is_survival: bool = False
    effects: Sequence[Term] = ()
    strata: Sequence[Factor] = ()
    offsets: Sequence[Factor] = ()

    def factors(self) -> list[Factor]:
        others = *self.response, *factors_of(self.effects), *self.strata, *self.offsets
        return list(dict.fromkeys([*others, *factors_of(self.predictors)]))


def parse(formula: str, columns: list[str]) -> Parts:
    """`.` stands for the columns that have no other role in the formula."""
    roles = _parts(formula, [])._replace(predictors=SimpleFormula([])).factors()
    taken = columns_read(roles, columns + [f.expr for f in roles if f.eval_method is LOOKUP])
    return _parts(formula, [name for name in columns if name not in taken])


def main_effects(columns: list[str], intercept: bool) -> Parts:
    factors = [Factor("1", eval_method=_LITERAL)] * intercept
    factors += [Factor(alias(name), eval_method=LOOKUP) for name in columns]
    return Parts(SimpleFormula([Term([factor]) for factor in factors]))


def _parts(formula: str, columns: list[str]) -> Parts:
    model, effects = _split_at_bar(formula)
    with formula_errors():
        available = {"__formulaic_variables_available__": [alias(name) for name in columns]}
        parsed: Any = Formula(model, _context=available)
        absorbed: Any = Formula(f"0 + {effects}") if effects else []
    left, right = getattr(parsed, "lhs", None), getattr(parsed, "rhs", None)
    if not (isinstance(left, SimpleFormula) and isinstance(right, SimpleFormula) and left):
        raise InputError(f"the formula must read 'response ~ terms', not {formula!r}")
    if any(len(term.factors) > 1 or not factors_of([term]) for term in left):
        raise InputError("the left of the formula must be a response, or 'successes + failures'")
    survival = _arguments(left[0], "Surv") if len(left) == 1 else []
    response = survival or [f for term in left for f in _arguments(term, "cbind") or term.factors]
    return Parts(
        SimpleFormula(
            [t for t in right if not (_arguments(t, "strata") or _arguments(t, "offset"))]
        ),
        response,
        bool(survival),
        [term for term in absorbed if factors_of([term])],
        [factor for term in right for factor in _arguments(term, "strata")],
        [factor for term in right for factor in _arguments(term, "offset")],
    )


def _split_at_bar(formula: str) -> tuple[str, str]:
    """The model and the fixed effects, each in formulaic's spelling."""
    pieces: list[list[str]] = [[]]
    calls: list[bool] = []  # for each open bracket, whether Python code is inside
    previous = " "
    for token in _TOKEN.findall(formula):
        in_effects = len(pieces) > 1 and not any(calls)
        if token == "[" and in_effects:
            raise InputError("a slope that varies by level goes before the |, as x:C(g)")
        if token in ("(", "[", "{"):
            calls.append(token != "(" or previous[-1].isalnum() or previous == "_")
        elif token in (")", "]", "}"):
            calls = calls[:-1]
        if token != "|" or any(calls):
            pieces[-1].append(":" if token == "^" and in_effects else _RESPELLED.get(token, token))
        elif calls:
            raise InputError(
                "random effects such as (1 | g) cannot be diagnosed; leave them out, "
                "or write 'y ~ x | g' for fixed effects"
            )
        else:
            pieces.append([])
        previous = token
    model, *effects = ("".join(piece).strip() for piece in pieces)
    if len(effects) > 1 or effects == [""] or (effects and "~" in pieces[1]):
        raise InputError(f"the formula must read 'response ~ terms | effects', not {formula!r}")
    return model, "".join(effects)


def _arguments(term: Term, function: str) -> list[Factor]:
    """What this function is given, if the term is one call of it."""
    factor = term.factors[0]
    if len(term.factors) > 1 or factor.eval_method in (LOOKUP, _LITERAL):
        return []
    call = _tree(factor)
    if not (isinstance(call, ast.Call) and ast.unparse(call.func) == function):
        return []
    named = {keyword.arg: keyword.value for keyword in call.keywords}
    allowed = ("time", "time2", "event") if function == "Surv" else ()
    if unknown := [name for name in named if name not in allowed]:
        raise InputError(f"{function}() takes no argument {unknown[0]!r} here")
    return [
        Factor(node.id, eval_method=LOOKUP)
        if isinstance(node, ast.Name)
        else Factor(ast.unparse(node), eval_method=Factor.EvalMethod.PYTHON)
        for node in [*call.args, *(named[name] for name in allowed if name in named)]
    ]


def _tree(factor: Factor) -> ast.expr:
    with formula_errors():
        code = re.sub(r"`([^`]*)`", lambda quoted: f"Q({quoted[1]!r})", factor.expr)
        return ast.parse(code.strip(), mode="eval").body


def factors_of(terms: Iterable[Term]) -> list[Factor]:
    factors = (factor for term in terms for factor in term.factors)
    return [factor for factor in dict.fromkeys(factors) if factor.eval_method is not _LITERAL]


def columns_read(factors: Iterable[Factor], columns: list[str]) -> list[str]:
    """The columns that these factors use, in the data's order."""
    known, read = set(columns), set()
    for factor in factors:
        if factor.eval_method is not LOOKUP:
            read |= _names_in(factor)
        elif (name := "1" if factor.expr == alias("1") else factor.expr) in known:
            read.add(name)
        else:
            raise InputError(f"the formula names {name!r}; the columns are {listing(columns)}")
    return [name for name in columns if name in read]


def _names_in(factor: Factor) -> set[Any]:
    """formulaic's own list misses the arguments of poly(x) and the like, and Q("x")."""
    nodes = list(ast.walk(_tree(factor)))
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    callees = {call.func for call in calls}
    names: set[Any] = {n.id for n in nodes if isinstance(n, ast.Name) and n not in callees}
    for call in calls:
        if isinstance(call.func, ast.Name) and call.func.id == "Q":
            names.update(given.value for given in call.args if isinstance(given, ast.Constant))
    return names


def alias(name: str) -> str:
    """formulaic would take a column named 1 for the intercept, and drop it."""
    return "`1`" if name == "1" else name


@contextmanager
def formula_errors() -> Iterator[None]:
    """A formula is the user's own code, and can fail in any way."""
    try:
        with np.errstate(all="ignore"):
            yield
    except MemoryError:
        raise
    except Exception as error:
        reason = str(error).partition("\n")[0]
        if isinstance(error, NameError):
            advice = "a formula sees the data's columns, np, and the functions in the manual"
            reason = f"{error.name!r} is not known; {_OUR_SPELLING.get(str(error.name), advice)}"
        elif not isinstance(error, FormulaicError):
            reason = f"{type(error).__name__}: {reason}"
        if isinstance(error, SyntaxError):
            reason += (
                '; inside a call the language is Python, so write Q("name") for a column whose '
                "name is no Python name, x == 0 for R's !x, and 1 * x for as.numeric(x)"
            )
        elif "truth value of a Series" in reason:
            reason = "join comparisons with & or |, each in brackets, as in I((a > 1) & (b == 0))"
        raise InputError(f"the formula cannot be used: {reason}") from error
