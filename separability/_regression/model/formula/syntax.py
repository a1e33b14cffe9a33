"""The text of a formula, taken apart into terms and their variables.

Only the formula's own text is ever parsed. A column's name is looked up.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

from formulaic import Formula, SimpleFormula
from formulaic.parser import DefaultFormulaParser, DefaultOperatorResolver
from formulaic.parser.types import Factor, Operator

from separability._errors import InputError
from separability._regression.model.design import MOST_COEFFICIENTS, require_size
from separability._regression.model.formula.expressions import (
    Variable,
    closing,
    formula_errors,
    outside_brackets,
    tokens_of,
    variable_of,
)
from separability._text import listing

Product: TypeAlias = tuple[Variable, ...]  # a term; the intercept has no variables

_COMPARISONS = {"<", ">", "<=", ">=", "==", "!=", "!"}
_SURV_ARGUMENTS = "time", "time2", "event"
_MOST_PRODUCTS = 4 * MOST_COEFFICIENTS  # that one operator may form, repeats included


class Parts(NamedTuple):
    """A formula such as `Surv(t, e) ~ x + strata(s) + offset(o) + (1 | g) | a + b^c`."""

    predictors: Sequence[Product]
    response: Sequence[Variable] = ()
    is_survival: bool = False
    effects: Sequence[Product] = ()
    strata: Sequence[Variable] = ()
    offsets: Sequence[Variable] = ()
    groups: Sequence[Product] = ()  # of the random effects
    random_slopes: Sequence[Variable] = ()  # read only for their missing values
    unpicked: Sequence[str] = ()  # the columns that only a `.` brought in

    def variables(self) -> list[Variable]:
        products = *self.effects, *self.groups, *self.predictors
        others = self.response, self.strata, self.offsets, self.random_slopes
        return variables_in([*others, *products])


def variables_in(products: Iterable[Iterable[Variable]]) -> list[Variable]:
    return list(dict.fromkeys(variable for product in products for variable in product))


def columns_read(variables: Iterable[Variable]) -> list[str]:
    return list(dict.fromkeys(name for variable in variables for name in variable.columns))


def title(product: Sequence[Variable], joint: str = ":") -> str:
    return joint.join(variable.name for variable in product)


def main_effects(columns: Sequence[str], intercept: bool) -> Parts:
    return Parts(
        [*[()] * intercept, *((Variable.of_column(name),) for name in columns)], unpicked=columns
    )


def parse(formula: str, columns: Sequence[str], reserved: Sequence[str] = ()) -> Parts:
    """`.` stands for the columns that are not `reserved` and have no other role in the formula."""
    reader = _Reader(columns)
    left, *rights = _split(tokens_of(formula), "~")
    if len(rights) != 1 or not "".join(left).strip():
        shape = "response ~ terms" + " | effects" * ("|" in formula)
        raise InputError(f"the formula must read {shape!r}, not {formula!r}")
    right, *absorbed = _split(rights[0], "|")
    if len(absorbed) > 1 or (absorbed and not "".join(absorbed[0]).strip()):
        raise InputError(f"the formula must read 'response ~ terms | effects', not {formula!r}")
    response, is_survival = reader.response(left)
    right, roles = reader.roles(right)
    parts = Parts(
        reader.terms(right),
        response,
        is_survival,
        reader.effects(absorbed[0]) if absorbed else (),
        **roles,
    )
    if "." in right:
        taken = {*reserved, *columns_read(parts._replace(predictors=()).variables())}
        rest, picked = [c for c in columns if c not in taken], set(columns_read(parts.variables()))
        unpicked = [name for name in rest if name not in picked]
        parts = parts._replace(predictors=reader.terms(right, rest), unpicked=unpicked)
    require_size(sum(len(product) > 1 for product in parts.predictors))
    return parts


class _Reader:
    """Hands formulaic's parser a formula in which each variable is a plain key."""

    def __init__(self, columns: Sequence[str]) -> None:
        self.columns, self.known = columns, set(columns)
        self.keys: dict[Variable, str] = {}

    def response(self, tokens: list[str]) -> tuple[list[Variable], bool]:
        if (given := self._arguments(tokens, "Surv", _SURV_ARGUMENTS)) is not None:
            return given, True
        if (given := self._arguments(tokens, "cbind")) is not None:
            return given, False
        if {*_COMPARISONS, "/", "%in%"} & {*outside_brackets(tokens)}:
            return [self._variable(tokens)], False
        terms = self.terms(["0", "+", *tokens])
        if not terms or any(len(product) != 1 for product in terms):
            raise InputError(
                "the left of the formula must be a response, or 'successes + failures'"
            )
        return variables_in(terms), False

    def roles(self, tokens: list[str]) -> tuple[list[str], dict[str, Any]]:
        """The fixed terms; and the strata, offsets and random effects that stood among them."""
        roles: dict[str, Any] = {"strata": [], "offsets": [], "groups": [], "random_slopes": []}
        fixed = []
        for summand in _split(tokens, "+"):
            first, *removed = _split(summand, "-")
            if (given := self._arguments(first, "strata")) is not None:
                roles["strata"] += given
            elif (given := self._arguments(first, "offset", ("object",))) is not None:
                roles["offsets"] += given
            elif (sides := _random_effect(first)) is not None:
                roles["random_slopes"] += variables_in(self.terms(sides[0]))
                roles["groups"] += self.terms(["0", "+", *sides[-1]])
            else:
                fixed.append(summand)
                continue
            fixed += [["-", *term] for term in removed]
        return [token for summand in fixed for token in ("+", *summand)][1:] or ["1"], roles

    def effects(self, tokens: list[str]) -> list[Product]:
        if "[" in tokens:
            raise InputError("a slope that varies by level goes before the |, as x:C(g)")
        return self.terms(["0", "+", *tokens], caret=":")

    def terms(self, tokens: list[str], rest: Sequence[str] = (), caret: str = "^") -> list[Product]:
        spelling = {"^": caret, "%in%": ":"}  # formulaic's %in% would add a main effect
        text = " ".join(spelling.get(word, word) for word in self._keyed(tokens))
        dot = [self._key(Variable.of_column(name)) for name in rest]
        with formula_errors():
            parsed: Any = Formula(
                text, _parser=_PARSER, _context={"__formulaic_variables_available__": dot}
            )
        variable_at = {key: variable for variable, key in self.keys.items()}
        if not isinstance(parsed, SimpleFormula):
            raise InputError("the formula must read 'response ~ terms'")
        literal = Factor.EvalMethod.LITERAL
        if any(f.eval_method is literal and f.expr != "1" for term in parsed for f in term.factors):
            raise InputError("a number cannot be part of a term; write arithmetic inside I()")
        return [tuple(variable_at[f.expr] for f in t.factors if f.expr != "1") for t in parsed]

    def _keyed(self, tokens: list[str]) -> Iterable[str]:
        start = 0
        while start < len(tokens):
            end = _variable_end(tokens, start)
            if end > start:
                yield self._key(self._variable(tokens[start:end]))
            elif tokens[start] in ("|", "||"):
                raise InputError("a random effect must be a term of its own, as in + (1 | g)")
            else:
                yield tokens[start]
            start = max(end, start + 1)

    def _key(self, variable: Variable) -> str:
        return self.keys.setdefault(variable, f"v{len(self.keys)}")

    def _variable(self, tokens: list[str]) -> Variable:
        tokens = _stripped(tokens)
        if len(tokens) != 1 or not _is_name(tokens[0]):
            return variable_of(tokens, self.known)
        if (name := tokens[0].strip("`")) not in self.known:
            raise InputError(f"the formula names {name!r}; the columns are {listing(self.columns)}")
        return Variable.of_column(name)

    def _arguments(
        self, tokens: list[str], function: str, names: Sequence[str] = ()
    ) -> list[Variable] | None:
        """What this function is given, in the order of `names`, if the tokens are a call of it."""
        tokens = _stripped(tokens)
        if tokens[:2] != [function, "("] or closing(tokens, 1) != len(tokens) - 1:
            return None
        named, unnamed = {}, []
        for argument in _split(tokens[2:-1], ","):
            *keyword, value = _split(argument, "=")
            if not keyword:
                unnamed.append(self._variable(value))
            elif (name := "".join(keyword[0]).strip()) in names:
                named[name] = self._variable(value)
            else:
                raise InputError(f"{function}() takes no argument {name!r} here")
        slots = [
            named[name] if name in named else unnamed.pop(0) if unnamed else None for name in names
        ]
        return [*filter(None, slots), *unnamed]


def _is_name(token: str) -> bool:
    return token[0] == "`" or token.lstrip(".")[:1].isidentifier()


def _variable_end(tokens: list[str], start: int) -> int:
    """Where the name, call or bracketed comparison at `start` ends; `start` if none is there."""
    first = tokens[start]
    if first in ("(", "{"):
        end = closing(tokens, start)
        is_code = first == "{" or _COMPARISONS & {*outside_brackets(tokens[start + 1 : end])}
        return end + 1 if is_code else start
    if not _is_name(first):
        return start
    end = start + 1
    while end < len(tokens) and (tokens[end] in "([" or (tokens[end][0] == "." != tokens[end])):
        end = closing(tokens, end) + 1 if tokens[end] in "([" else end + 1
    return end


def _random_effect(tokens: list[str]) -> list[list[str]] | None:
    """The two sides of `(x | g)` or `(x || g)`."""
    tokens = _stripped(tokens)
    if tokens[:1] != ["("] or closing(tokens, 0) != len(tokens) - 1:
        return None
    inside = ["|" if token == "||" else token for token in tokens[1:-1]]
    is_condition = _COMPARISONS & {*outside_brackets(inside)}
    return sides if len(sides := _split(inside, "|")) == 2 and not is_condition else None


def _split(tokens: list[str], separator: str) -> list[list[str]]:
    """At each separator that is outside all brackets."""
    cuts = [k for k, token in enumerate(outside_brackets(tokens)) if token == separator]
    return [tokens[a + 1 : b] for a, b in zip([-1, *cuts], [*cuts, len(tokens)], strict=True)]


def _stripped(tokens: list[str]) -> list[str]:
    filled = [k for k, token in enumerate(tokens) if not token.isspace()]
    return tokens[filled[0] : filled[-1] + 1] if filled else []


class _CountingResolver(DefaultOperatorResolver):
    """formulaic's operators, which count the terms that they would form before they form them."""

    @property
    def operators(self) -> list[Operator]:
        operators = super().operators
        cross: Any = next(operator for operator in operators if operator.symbol == ":")._to_terms
        for operator in operators:
            if operator.symbol in ("*", ":"):
                operator._to_terms = _counted(operator._to_terms)
            elif operator.symbol in ("^", "**"):
                operator._to_terms = lambda terms, order: _power(cross, terms, order)
        return operators


def _counted(product: Any) -> Callable[[Any, Any], Any]:
    def checked(left: Any, right: Any) -> Any:
        if (count := len(left) * len(right)) > _MOST_PRODUCTS or len(left) > _MOST_PRODUCTS:
            require_size(count)
        return product(left, right)

    return checked


def _power(cross: Callable[[Any, Any], Any], terms: Any, order: Any) -> Any:
    """One factor at a time, as formulaic would list all tuples of terms: 10¹⁰ for 1,023."""
    if not (text := "".join(map(str, order))).isdecimal() or not int(text):
        raise InputError("a power of terms must be a whole number; write arithmetic inside I()")
    times = min(int(text), len(terms))
    if times > 1:
        require_size(sum(math.comb(len(terms), k) for k in range(2, min(times, 20) + 1)))
    products = terms
    for _ in range(times - 1):
        products = cross(products, terms)
    return products


_PARSER = DefaultFormulaParser(operator_resolver=_CountingResolver())
