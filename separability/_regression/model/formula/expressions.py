"""What stands inside a formula's calls: R's operators and names, or Python's, made into Python."""

import ast
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np
from formulaic.errors import FormulaicError
from formulaic.parser.algos.sanitize_tokens import sanitize_python_code
from formulaic.utils.stateful_transforms import stateful_eval

from separability._errors import InputError
from separability._regression.model.design import require_size
from separability._regression.model.formula.arithmetic import calculate, compare, connect, negate
from separability._regression.model.formula.functions import EXPANDING, FUNCTIONS, INSTEAD, STEPS

_TOKEN = re.compile(
    r"""`[^`]*`|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
    r"|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?L?|\w+::|\.?[^\W\d][\w.]*"
    r"|%(?:in|/)?%|[<>=!]=|&&|\|\||\*\*|//|\s+|.",
    re.DOTALL,
)
_DEPTH = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
# Python's and, or and not bind as R's &, | and ! do. Its own & binds tighter than a comparison.
_RESPELLED = {
    "^": "**",
    "!": " not ",
    **dict.fromkeys(["&", "&&"], " and "),
    **dict.fromkeys(["|", "||"], " or "),
    "%in%": " @ 'in' @ ",
    "%%": " @ 'Mod' @ ",
    "%/%": " @ 'FloorDiv' @ ",
}
_OPERATORS = {"_calculate": calculate, "_compare": compare, "_connect": connect, "_negate": negate}
_NUMPY_OPERATORS = {"np.add": "Add", "np.subtract": "Sub", "np.multiply": "Mult", "np.power": "Pow"}


class Variable(NamedTuple):
    """A column, or code that computes from columns."""

    name: str
    columns: tuple[str, ...]
    code: str | None = None  # Python, in which the columns are _0, _1, ...

    @classmethod
    def of_column(cls, name: str) -> "Variable":
        return cls(name, (name,))

    def evaluate(self, columns: Mapping[str, Any], state: dict[str, Any]) -> Any:
        """`state` keeps what is learnt from the first data, such as a mean or a spline's knots."""
        if self.code is None:
            return columns[self.name]
        own = {f"_{k}": columns[name] for k, name in enumerate(self.columns)}
        with formula_errors():
            return stateful_eval(self.code, FUNCTIONS | _OPERATORS | own, None, state, None)


def tokens_of(text: str) -> list[str]:
    """Without the names of R's packages, as in splines::ns, and the space in `log (x)`."""
    tokens: list[str] = []
    for token in _TOKEN.findall(text):
        if token == "(" and len(tokens) > 1 and tokens[-1].isspace() and tokens[-2][-1].isalnum():
            tokens.pop()
        if not re.fullmatch(r"\w+::", token):
            tokens.append(token)
    return tokens


def outside_brackets(tokens: list[str]) -> Iterator[str]:
    """Each token, or "" for one that is in brackets."""
    depth = 0
    for token in tokens:
        depth += _DEPTH.get(token, 0)
        yield "" if depth else token


def closing(tokens: list[str], opening: int) -> int:
    """Where the bracket that opens at this position closes."""
    for position, token in enumerate(outside_brackets(tokens[opening:]), opening):
        if token:
            return position
    raise InputError(f"the formula cannot be used: a {tokens[opening]} is never closed")


def variable_of(tokens: list[str], known: Collection[str]) -> Variable:
    """`known` has the data's columns."""
    tokens = tokens[1:-1] if tokens[:1] == ["{"] else tokens
    words = [token for token in tokens if not token.isspace()]
    columns: dict[str, int] = {}
    code, position = [], 0
    while position < len(words):
        word, after = words[position], words[position + 1 : position + 3]
        used, name, rest = _column_at(word, after, known)
        if name is not None:
            word = f"_{columns.setdefault(name, len(columns))}{rest}"
        elif span := _range_at(words, position):
            used, word = len(span), f"seq({''.join(span).replace(':', ',')})"
        elif word.startswith(("as.", "is.")) and word.replace(".", "_") not in FUNCTIONS:
            with formula_errors():
                raise NameError(name=word)
        elif word[0].isidentifier() and (after[:1] == ["="] or word.replace(".", "_") in FUNCTIONS):
            word = word.replace(".", "_")  # na.rm, as.numeric
        elif word[0].isdecimal():
            word = word.removesuffix("L")
        code.append(_RESPELLED.get(word, word))
        position += used
    with formula_errors():
        tree = _Vectorised().visit(ast.parse(" ".join(code).strip(), mode="eval").body)
    return Variable(_name(tokens), tuple(columns), ast.unparse(tree))


def _range_at(words: list[str], position: int) -> list[str]:
    """The words of a range such as -1:3 that starts here. In [] or {} a colon is Python's."""
    before = words[:position]
    is_sign = words[position] == "-" and (not before or before[-1][-1] in "(,=%")
    span = words[position : position + 3 + is_sign]
    if not re.fullmatch(r"-?\d+:\d+", "".join(span)) or (span[0] == "-") != is_sign:
        return []
    return [] if sum(_DEPTH[word] for word in before if word in "[]{}") else span


def _column_at(word: str, after: list[str], known: Collection[str]) -> tuple[int, str | None, str]:
    """How many words name a column here, which one, and any attribute that follows its name."""
    if word[0] == "`" or (word == "Q" and after[:1] == ["("] and after[-1][0] in "\"'"):
        with formula_errors():
            name = word[1:-1] if word[0] == "`" else ast.literal_eval(after[-1])
        if name not in known:
            raise InputError(f"the formula names {name!r}, which is no column")
        return 1 if word[0] == "`" else 4, name, ""
    is_call = after[:1] == ["("]
    if word.lstrip(".")[:1].isidentifier() and after[:1] != ["="]:
        pieces = word.split(".")
        is_function = is_call and (word.replace(".", "_") in FUNCTIONS or pieces[0] == "np")
        for count in range(0 if is_function else len(pieces) - is_call, 0, -1):
            if (name := ".".join(pieces[:count])) in known and (name, len(pieces)) != ("contr", 2):
                return 1, name, word.removeprefix(name)
    return 1, None, ""


def _name(tokens: list[str]) -> str:
    """As formulaic spells it, where it is Python; or else as it was typed."""
    with suppress(SyntaxError):
        spelling = {"^": "**", "as.factor": "factor"}
        return sanitize_python_code("".join(spelling.get(token, token) for token in tokens))
    return "".join(" " if token.isspace() else token for token in tokens)


class _Vectorised(ast.NodeTransformer):
    """Turns each operator into a call that works on columns.

    Arithmetic keeps to the decimals, except on its way to a comparison or a step such as floor().
    There the last bit chooses the model, which must be the one that R or numpy would fit.
    """

    is_decimal = True

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        left = node.left
        if not (isinstance(node.op, ast.MatMult) and isinstance(left, ast.BinOp)):
            return self._calculated(type(node.op).__name__, left, node.right)
        first, operator = left.left, ast.literal_eval(left.right)
        is_bare = isinstance(first, ast.BinOp) and first.col_offset == node.col_offset
        if is_bare and isinstance(first, ast.BinOp) and isinstance(first.op, ast.Mult | ast.Div):
            left.left, node.col_offset, first.right = first.right, -1, node  # R's %% binds tighter
            return self.visit(first)
        return self._calculated(operator, first, node.right)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        if len(node.ops) > 1:
            raise InputError("join comparisons with &, as in I(1 < x & x < 3)")
        operands = self._in_floats(node.left, *node.comparators)
        return _call("_compare", ast.Constant(type(node.ops[0]).__name__), *operands)

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        is_any = ast.Constant(isinstance(node.op, ast.Or))
        return _call("_connect", is_any, *map(self.visit, node.values))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if isinstance(node.op, ast.Not | ast.Invert):
            return _call("_negate", self.visit(node.operand))
        return self._calculated(
            "Sub" if isinstance(node.op, ast.USub) else "Add", ast.Constant(0), node.operand
        )

    def visit_Call(self, node: ast.Call) -> ast.AST:
        function = ast.unparse(node.func)
        if function in _NUMPY_OPERATORS and len(node.args) == 2 and not node.keywords:
            return self._calculated(_NUMPY_OPERATORS[function], *node.args)
        if function == "np.square" and len(node.args) == 1:
            return self._calculated("Pow", node.args[0], ast.Constant(2))
        counts = [k.value for k in node.keywords if k.arg in ("df", "degree", "breaks")]
        for count in [*node.args[1:2], *counts] if function in EXPANDING else ():
            if isinstance(count, ast.Constant) and isinstance(count.value, int | float):
                require_size(int(count.value))
        is_decimal = self.is_decimal
        self.is_decimal &= function.rpartition(".")[2] not in STEPS
        self.generic_visit(node)
        self.is_decimal = is_decimal
        return node

    def _calculated(self, operator: str, *operands: ast.expr) -> ast.AST:
        if operator == "in":
            return _call("_compare", ast.Constant("In"), *self._in_floats(*operands))
        is_step = operator in ("Mod", "FloorDiv")
        visited = self._in_floats(*operands) if is_step else map(self.visit, operands)
        return _call("_calculate", ast.Constant(operator), *visited, ast.Constant(self.is_decimal))

    def _in_floats(self, *nodes: ast.expr) -> list[ast.expr]:
        is_decimal, self.is_decimal = self.is_decimal, False
        visited = list(map(self.visit, nodes))
        self.is_decimal = is_decimal
        return visited


def _call(function: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(function), list(arguments), [])


@contextmanager
def formula_errors() -> Iterator[None]:
    """A formula is the user's own code, and can fail in any way."""
    try:
        with np.errstate(all="ignore"):
            yield
    except (MemoryError, InputError):
        raise
    except Exception as error:
        reason = str(error).partition("\n")[0]
        if isinstance(error, NameError):
            advice = "a formula sees the data's columns, np, and the functions in the manual"
            reason = f"{error.name!r} is not known; {INSTEAD.get(str(error.name), advice)}"
        elif isinstance(error, SyntaxError):
            advice = 'quote a name with spaces, as `age group` or Q("name")'
            reason = f"{error.msg.partition('.')[0]}; {advice}"
        elif not isinstance(error, FormulaicError):
            reason = f"{type(error).__name__}: {reason}"
        raise InputError(f"the formula cannot be used: {reason}") from error
