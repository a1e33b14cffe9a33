"""Check a stored answer of `separability` against the data, in exact fractions.

This file needs the standard library alone, and works wherever it is copied. It shares no code with
the library, and is written to be read, not to be fast. docs/certificates.md gives the format.

    holds(result.to_json(), X, y)

Append 1 to each point and multiply it by its label, +1 or −1, to make the rows of A. A plane is a
w with A w > 0. A witness is rows with weights λ > 0 and Aᵀλ = 0, so that no w is a plane.
"""

import json
import math
import struct
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Context, Decimal
from fractions import Fraction
from itertools import combinations_with_replacement, product
from operator import mul
from typing import Any

Record = dict[str, Any]
Vector = list[Fraction]
# Rays, each with a bit for every cut that it lies on; lines; and the next cut's bit.
Cone = tuple[list[tuple[list[int], int]], list[list[int]], int]
DAMAGE = LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError


class Unproved(Exception):
    """A claim that does not hold."""


def require(condition: object) -> None:
    if not condition:
        raise Unproved


def holds(text: str, X: Iterable[Any], y: Iterable[Any] | None = None) -> bool:
    """Whether every claim of a stored answer is proved. For `find_halfspace`, pass only A.

    X is a list or array of rows of numbers, and y of labels. An undecided or damaged answer gives
    False. A kind of answer that this file does not cover raises NotImplementedError.
    """
    if hasattr(X, "columns") or hasattr(X, "toarray"):
        raise TypeError("X must be a list or dense array of rows")
    points = [plain(row if isinstance(row, Iterable) else [row]) for row in X]
    labels = None if y is None else plain(y)
    try:
        answer = json.loads(text)
        if answer["format"] not in CHECKS:
            raise NotImplementedError(f"the checker does not cover {answer['format']!r}")
        check, newest = CHECKS[answer["format"]]
        require(type(answer["version"]) is int and 1 <= answer["version"] <= newest)
        check(answer, points, labels)
    except (Unproved, *DAMAGE):
        return False
    return True


# What a number means


def plain(cells: Iterable[Any]) -> list[Any]:
    """Python's own numbers in place of numpy's, whose integers wrap."""
    return [x.item() if hasattr(x, "item") and x.dtype.kind in "biuf" else x for x in cells]


def narrowed(x: float, bits: int) -> float:
    """The nearest float of 16, 32 or 64 bits."""
    code = {16: "e", 32: "f", 64: "d"}[bits]
    try:
        return float(struct.unpack(code, struct.pack(code, x))[0])
    except OverflowError:
        return math.inf


def shortest(x: float, bits: int) -> Fraction:
    """The decimal with the fewest digits that gives this float back."""
    if bits == 64:
        return Fraction(repr(x))
    for digits in range(1, 10):  # past a power of two, the farther neighbour may be the one
        nearest = Decimal(f"{x:.{digits}g}")
        for decimal in nearest, Context(prec=digits).next_toward(nearest, Decimal(2 * x)):
            if narrowed(float(decimal), bits) == x:
                return Fraction(decimal)
    raise Unproved


def is_whole(x: Any) -> bool:
    """And so small that float64 holds its neighbours too."""
    return isinstance(x, int | float) and abs(x) <= 2**53 and x == int(x)


def is_short(x: float, digits: int) -> bool:
    return float(f"{x:.{digits}g}") == x and abs(x) >= 2**-1022


def meaning(column: Sequence[Any]) -> tuple[Fraction, int | None]:
    """The rule: a column's δ and, if it was typed, the size of float that gives its decimals."""
    floats = [float(x) for x in column if isinstance(x, float) or is_whole(x)]
    if all(x.is_integer() for x in floats):
        return Fraction(0), None
    long = [x for x in floats if not is_whole(x)]

    def have(digits: int) -> bool:
        return all(is_short(x, digits) for x in long)

    if all(narrowed(x, 32) == x for x in floats):
        is_brain = all(struct.pack("<f", x)[:2] == bytes(2) for x in floats)
        if is_brain or all(narrowed(x, 16) == x for x in floats):
            return (
                (Fraction(0), 64) if have(6) else (Fraction(1, 2 ** (8 if is_brain else 11)), None)
            )
        if have(9):
            return Fraction(0), 64
        if all(narrowed(float(f"{x:.6g}"), 32) == x and abs(x) >= 2**-126 for x in long):
            return Fraction(0), 32
        return Fraction(1, 2**21), None
    if not have(14):
        return Fraction(1, 2**50), None
    first_digits = {f"{abs(x):.14e}"[0] for x in long if not is_short(x, 7)}
    if len(first_digits) >= 4 and all(spells_a_single(x) for x in long):
        return Fraction(1, 2**21), None
    return Fraction(0), 64


def spells_a_single(x: float) -> bool:
    single = narrowed(x, 32)
    decimals = (float(f"{single:.{digits}g}") for digits in (6, 7, 8, 9))
    return x == next((d for d in decimals if narrowed(d, 32) == single), None)


def read_column(column: Sequence[Any], asked: Record) -> tuple[Vector, Fraction]:
    """The exact numbers that a column stands for in this question, and its δ."""
    delta, typed = meaning(column) if asked.get("rule") else (last_bits(asked), None)
    bits = asked.get("float_bits", 64)

    def exact(x: Any) -> Fraction:
        require(not isinstance(x, str) and (bits == 64 or narrowed(x, bits) == x))
        if isinstance(x, float) and typed:
            return Fraction(x if is_whole(x) else f"{x:.6g}" if typed == 32 else repr(x))
        return shortest(x, bits) if isinstance(x, float) and asked["decimal"] else Fraction(x)

    return [exact(x) for x in column], delta if asked.get("robust") else Fraction(0)


def last_bits(asked: Record) -> Fraction:
    return Fraction(4, 2 ** {16: 10, 32: 23, 64: 52}[asked.get("float_bits", 64)])


# The question


class Data:
    """The points that were tested and their signs, each under its position in X."""

    def __init__(self, asked: Record, X: list[list[Any]], y: list[Any] | None) -> None:
        coding = asked.get("coding") or {"dropped": [], "variables": []}
        if asked["classes"] is not None or coding["variables"]:
            raise NotImplementedError("the checker covers two classes and columns of numbers")
        require((y is None) == (asked["positive"] is None) and len(y or X) == len(X))
        require(type(asked["intercept"]) is bool and (asked.get("robust") or not asked.get("rule")))
        cells = X if y is None else [[*row, label] for row, label in zip(X, y, strict=True)]
        gaps = [i for i, row in enumerate(cells) if any(x is None or x != x for x in row)]
        require(gaps == coding["dropped"])
        kept = sorted(set(range(len(X))) - set(gaps))
        columns = [read_column(c, asked) for c in zip(*(X[i] for i in kept), strict=True)]
        self.asked, self.deltas = asked, [delta for _, delta in columns]
        self.points = dict(
            zip(kept, zip(*(values for values, _ in columns), strict=True), strict=True)
        )
        self.signs = (
            dict.fromkeys(kept, 1) if y is None else signs_of({i: y[i] for i in kept}, asked)
        )
        require(asked["shape"] == [len(self.signs), len(columns)])
        require(y is not None or not (asked["intercept"] or asked["lift"]))
        self.fixed = asked.get("signs") or [0] * len(columns)  # the sign of each weight, or 0
        require(len(self.fixed) == len(columns) and not (any(self.fixed) and asked["lift"]))
        self.terms = terms_of(len(columns), asked["lift"]) + [[()]] * asked["intercept"]
        # The share of its terms' sizes by which a sum that is only shown, in floats, may be off.
        pairs = (pair for i in kept for pair in zip(X[i], self.points[i], strict=True))
        gap = max((abs(Fraction(x) / exact - 1) for x, exact in pairs if exact), default=0)
        degree = max(len(sums[0]) for sums in self.terms)
        self.blur = 4 * degree * (gap + Fraction(len(self.terms) + 2, 2**52))

    def rows(self, witness: Record) -> list[Vector]:
        """A witness's rows of A, and one more for each fixed sign that it needs."""
        needs, width = witness.get("needs", []), len(self.terms)
        require(all(j >= 0 and self.fixed[j] in (1, -1) for j in needs))
        added = [[Fraction(self.fixed[j] * (k == j)) for k in range(width)] for j in needs]
        return [self.row(i) for i in witness["rows"]] + added

    def row(self, i: int, point: Sequence[Fraction] | None = None) -> Vector:
        """Row i of A; or what it would be with another point."""
        require(type(i) is int)
        x = self.points[i] if point is None else point
        products = ((math.prod(x[j] for j in factors) for factors in sums) for sums in self.terms)
        return [Fraction(self.signs[i] * sum(terms)) for terms in products]


def signs_of(labels: dict[int, Any], asked: Record) -> dict[int, int]:
    def rows_of(stored: Any) -> set[int]:
        """JSON has lists for tuples, and text for what it has no type for."""
        rows = {i for i, a in labels.items() if (list(a) if type(a) is tuple else a) == stored}
        known = str | int | float | tuple
        return rows or {
            i for i, a in labels.items() if not isinstance(a, known) and str(a) == stored
        }

    positive = rows_of(asked["positive"])
    negative = set(labels) - positive if asked["negative"] is None else rows_of(asked["negative"])
    require((positive or negative) and not positive & negative)
    are_all = len(positive | negative) == len(labels)
    require((positive and negative) if asked["pair_only"] else are_all)
    return {i: 1 if i in positive else -1 for i in sorted(positive | negative)}


def terms_of(width: int, lift: str | int | None) -> list[list[tuple[int, ...]]]:
    """Each column of A as a sum of products, and each product as the entries that it multiplies."""
    if lift == "sphere":
        return [*terms_of(width, None), [(j, j) for j in range(width)]]
    degree = 1 if lift is None else 2 if lift == "quadric" else int(lift)
    require(lift is None or (1 <= degree <= 100 and math.comb(width + degree, degree) <= 5001))
    sizes = range(1, degree + 1)
    return [[f] for size in sizes for f in combinations_with_replacement(range(width), size)]


# Planes


def fractions(texts: Iterable[str]) -> Vector:
    return [Fraction(*(int(part, 16) for part in text.split("/"))) for text in texts]


def dot(left: Iterable[Fraction], right: Iterable[Fraction]) -> Fraction:
    return sum((a * b for a, b in zip(left, right, strict=True) if a and b), Fraction(0))


def least_score(data: Data, i: int, w: Vector, deltas: Vector) -> Fraction:
    """A lower bound on row i's score as entry j moves by a share of up to deltas[j]: the score,
    less the size of each entry's first-order effect, less all that higher orders could add."""
    x, least, slopes = data.points[i], Fraction(0), [Fraction(0)] * len(deltas)
    for weight, sums in zip(w, data.terms, strict=True):
        for factors in sums if weight else ():
            term = data.signs[i] * weight * math.prod(x[j] for j in factors)
            shares = [deltas[j] for j in factors]
            least += term - abs(term) * (math.prod(1 + s for s in shares) - 1 - sum(shares))
            for j in factors:
                slopes[j] += term * deltas[j]
    return least - sum(map(abs, slopes))


def failing(data: Data, w: Vector, deltas: Vector) -> list[int]:
    return [i for i in data.signs if least_score(data, i, w, deltas) <= 0]


def read_plane(data: Data, plane: Record) -> Vector:
    w = fractions(plane["exact"])
    require([*plane["coef"], plane["intercept"]] == [float(value) for value in w])
    require(data.asked["intercept"] or w.pop() == 0)
    require(all(sign * value >= 0 for sign, value in zip(data.fixed, w, strict=False)))
    return w


def check_plane(data: Data, plane: Record, deltas: Vector, errors: Sequence[int] = ()) -> Vector:
    """That it fails just the rows `errors`, and holds for its own δ and as it is printed."""
    w = read_plane(data, plane)
    claimed = [Fraction(delta) for delta in plane.get("deltas", deltas)]
    require(all(a >= b for a, b in zip(claimed, deltas, strict=True)))
    require(failing(data, w, claimed) == list(errors))
    if "digits" in plane:
        require(1 <= plane["digits"] <= 17)
        divide = Context(prec=plane["digits"]).divide
        printed = [Fraction(divide(value.numerator, value.denominator)) for value in w]
        require(set(failing(data, printed, [0 * delta for delta in deltas])) <= set(errors))
    return w


def distances(data: Data, w: Vector) -> tuple[Vector, Fraction]:
    """Each row's score, and the square of the length that turns scores into distances."""
    normal = w[: len(w) - data.asked["intercept"]]
    return [dot(data.row(i), w) for i in data.signs], dot(normal, normal)


def check_margin(data: Data, w: Vector, margin: Any) -> None:
    """To six digits, the distance of the nearest row, or of one that floats take for it."""
    scores, square = distances(data, w)
    reach = max(dot(map(abs, data.row(i)), map(abs, w)) for i in data.signs)
    tied = min(scores) + reach * data.blur + Fraction(len(w), 2**1070)
    nearest = (score for score in scores if score <= tied)
    shown, slack = Fraction(min(margin, 2**1024)), Fraction(margin) / 10**6 + Fraction(4, 2**1074)
    low, high = max(Fraction(0), shown - slack) ** 2 * square, (shown + slack) ** 2 * square
    require(margin >= 0 and any(low <= score**2 <= high for score in nearest))


# Witnesses


def dependency(rows: list[Vector]) -> Vector:
    """The rows' only weights that cancel them and sum to 1, by Gauss-Jordan elimination."""
    equations = [[*column, Fraction(0)] for column in zip(*rows, strict=True)]
    equations.append([Fraction(1)] * (len(rows) + 1))
    solved: list[Vector] = []
    for k in range(len(rows)):
        pivots = [e for e in equations if e[k]]
        require(pivots)
        equations.remove(pivots[0])
        pivot = [value / pivots[0][k] for value in pivots[0]]
        for e in solved + equations:
            e[:] = [a - e[k] * b for a, b in zip(e, pivot, strict=True)] if e[k] else e
        solved.append(pivot)
    require(not any(e[-1] for e in equations))
    return [e[-1] for e in solved]


def witness_deltas(data: Data, deltas: Vector) -> Vector:
    """Half precision is too coarse to refute anything, and moves only as float64 does."""
    return [d if d <= 2**-21 or not data.asked.get("rule") else Fraction(1, 2**50) for d in deltas]


def check_witness(data: Data, witness: Record, deltas: Vector) -> None:
    rows, A = witness["rows"], data.rows(witness)
    require(witness["rivals"] is None and rows)
    if not witness.get("up_to_rounding"):
        require(not {"exact", "moved"} & witness.keys())
        weights = dependency(A)  # as they are unique and positive, no row can be spared
    elif "deltas" not in witness:
        raise NotImplementedError("version 2 has no certificate for a witness up to rounding")
    else:
        claimed = [Fraction(delta) for delta in witness["deltas"]]
        allowed = witness_deltas(data, deltas)
        require(all(0 <= a <= b for a, b in zip(claimed, allowed, strict=True)))
        weights = weights_up_to_rounding(data, witness, claimed)
        if witness.get("irreducible", True):
            for i, plane in zip(rows, witness["planes"], strict=True):
                w = [Fraction(value) for value in plane]
                require(all(least_score(data, k, w, deltas) > 0 for k in rows if k != i))
    require(min(weights) > 0)
    total = sum(weights[: len(rows)])
    A, weights = A[: len(rows)], [weight / total for weight in weights[: len(rows)]]
    require(
        all(abs(Fraction(a) - b) <= 1e-6 for a, b in zip(witness["weights"], weights, strict=True))
    )
    check_point(data, witness, A, weights)


def weights_up_to_rounding(data: Data, witness: Record, deltas: Vector) -> Vector:
    """Weights that cancel the rows exactly, once their entries have moved within δ."""
    rows = witness["rows"]
    if "moved" in witness:
        points = [fractions(point) for point in witness["moved"]]
        for i, point in zip(rows, points, strict=True):
            entries = zip(point, data.points[i], deltas, strict=True)
            require(all(abs(new - old) <= delta * abs(old) for new, old, delta in entries))
        return dependency([data.row(i, point) for i, point in zip(rows, points, strict=True)])
    weights = fractions(witness["exact"])
    require(data.asked["lift"] is None and len(set(rows)) == len(rows) and min(weights) > 0)
    columns = zip(*data.rows(witness), strict=True)
    for column, delta in zip(
        columns, deltas + [Fraction(0)] * data.asked["intercept"], strict=True
    ):
        require(abs(dot(column, weights)) <= delta * dot(map(abs, column), weights))
    return [weight / sum(weights) for weight in weights]


def check_point(data: Data, witness: Record, A: list[Vector], weights: Vector) -> None:
    """The weighted rows of the positive class give the point that is shown, to five digits."""
    signs, intercept = [data.signs[i] for i in witness["rows"]], data.asked["intercept"]
    is_two_sided = len(set(signs)) == 2
    shares = [
        w * (1 + intercept) * (s > 0) * is_two_sided for w, s in zip(weights, signs, strict=True)
    ]
    columns = list(zip(*A, strict=True))[: len(A[0]) - intercept]
    for shown, column in zip(witness["point"], columns, strict=True):
        exact, size = dot(column, shares), dot(map(abs, column), weights)
        require(
            abs(Fraction(shown) - exact) <= size / 10**5 + size * data.blur + Fraction(1, 10**300)
        )


# The answers


def check_verdict(data: Data, answer: Record, plane: Record | None) -> None:
    if answer["separable"] is True:
        require(plane is not None and answer["witness"] is None)
        check_plane(data, plane or {}, data.deltas)
    else:
        require(answer["separable"] is False and plane is None)
        require(data.asked.get("robust") or not answer["witness"].get("up_to_rounding"))
        check_witness(data, answer["witness"], data.deltas)


def check_result(answer: Record, X: list[list[Any]], y: list[Any] | None) -> None:
    """`check` and `find_halfspace`."""
    data, plane = Data(answer["question"], X, y), answer["hyperplane"]
    fragile, evidence = answer["fragile"], answer.get("rounding_witness")
    require(answer["stop"] == "proved")
    check_verdict(data, answer, plane)
    is_constant = answer["margin"] == "inf" and not any(fractions(plane["exact"])[:-1])
    if answer["margin"] is not None and not is_constant:
        check_margin(data, read_plane(data, plane), answer["margin"])
    deltas = [last_bits(data.asked)] * len(data.deltas)
    if plane is None or data.asked.get("robust"):
        is_fragile = plane is None and answer["witness"].get("up_to_rounding", False)
        require(fragile is is_fragile and evidence is None)
    elif fragile is True:
        check_witness(data, answer["rounding_witness"], deltas)
    else:
        survives = not failing(data, read_plane(data, plane), deltas)
        require(evidence is None and (survives if fragile is False else fragile is None))


def check_widest(answer: Record, X: list[list[Any]], y: list[Any] | None) -> None:
    """`max_margin`. The plane proves the lower bound. The weights pick a point in each class's
    hull, and no slab between the classes is wider than the distance between those."""
    data, plane = Data(answer["question"], X, y), answer["hyperplane"]
    lower, margin, upper = answer["lower"], answer["margin"], float(answer["upper"])
    require(data.asked["lift"] is None)
    check_verdict(data, answer, answer.get("sturdy", plane))
    require(answer["converged"] is (upper - lower <= min(answer["tol"], 0.01) * upper < math.inf))
    if answer["separable"] is False:
        return require(plane is None and lower == margin == upper == 0)
    w = check_plane(data, plane, [0 * delta for delta in data.deltas])
    scores, square = distances(data, w)
    require(0 <= lower <= margin <= upper and min(scores) ** 2 >= Fraction(lower) ** 2 * square)
    check_margin(data, w, margin)
    if upper == math.inf:
        return None
    rows, intercept = answer["support"], data.asked["intercept"]
    weights = fractions(answer.get("exact_weights", ())) or [*map(Fraction, answer["weights"])]
    require(min(weights) > 0 and [float(weight) for weight in weights] == answer["weights"])
    hulls = [intercept and data.signs[i] for i in rows]
    require(len(set(hulls)) == 1 + intercept and len(set(rows)) == len(rows))
    totals = {hull: dot(weights, [Fraction(h == hull) for h in hulls]) for hull in set(hulls)}
    shares = [weight / totals[hull] for weight, hull in zip(weights, hulls, strict=True)]
    gap = [dot(column, shares) for column in zip(*(data.row(i) for i in rows), strict=True)]
    gap = [g for g, sign in zip(gap, [*data.fixed, 0], strict=False) if g * sign >= 0]
    return require(dot(gap, gap) <= (Fraction(upper) * (1 + intercept)) ** 2)


def check_errors(answer: Record, X: list[list[Any]], y: list[Any] | None) -> None:
    """`fewest_errors`. The plane proves the upper bound, and a tree proves the lower one."""
    data, bound = Data(answer["question"], X, y), answer["lower"]
    require(data.asked["lift"] is None and type(bound) is int)
    check_plane(data, answer["hyperplane"], data.deltas, answer["rows"])
    require(0 <= answer["proved_lower"] == bound <= answer["upper"] == len(answer["rows"]))
    conflicts, nearly = answer.get("conflicts", []), answer.get("roundings", [])
    require(len({i for rows in conflicts for i in rows}) == sum(map(len, conflicts)))
    for witness in nearly:
        check_witness(data, witness, data.deltas)
    for rows in answer["witnesses"] + conflicts:
        require(
            rows in [w["rows"] for w in nearly] or min(dependency([data.row(i) for i in rows])) >= 0
        )
    if "cones" in answer:
        return check_cones(data, answer["cones"][::-1], answer.get("deltas", []), bound)
    shares = list(zip(range(len(answer["witnesses"])), answer["shares"], strict=True))
    leaves, cases = iter(answer.get("leaves", [shares])), [(set[int](), set[int]())]
    for row in answer.get("cases", [-1]):  # a branch takes its row as right, and then as wrong
        wrong, right = cases.pop()
        if row != -1:
            cases += [(wrong | {row}, right), (wrong, right | {row})]
            continue
        # The other errors meet every other witness, and none meets more than the busiest row.
        unmet = [(answer["witnesses"][k], share) for k, share in next(leaves, [])]
        unmet = [
            (set(rows) - right, share)
            for rows, share in unmet
            if share > 0 and wrong.isdisjoint(rows)
        ]
        loads = [
            sum(share for rows, share in unmet if i in rows)
            for i in {i for rows, _ in unmet for i in rows}
        ]
        total = sum(share for _, share in unmet)
        require(type(total) is int)  # floats would round
        require(len(wrong) >= bound or total > (bound - len(wrong) - 1) * max(loads, default=0))
    return require(not cases)


def check_cones(data: Data, tree: list[int], deltas: list[float], bound: int) -> None:
    """Each branch cuts a cone of w by a row. In each leaf, enough rows are wrong throughout."""
    require(not deltas or deltas == witness_deltas(data, data.deltas))
    A, width = {i: tuple(data.row(i)) for i in data.signs}, len(data.terms)
    counts = Counter(A.values())
    opposed = {a: counts[tuple(-x for x in a)] if any(a) else 0 for a in counts}
    paired = sum(min(counts[a], opposed[a]) for a in counts) // 2  # each such pair holds an error
    axes = [[int(i == j) for i in range(width)] for j in range(width)]
    # Once the signs of w are fixed, the worst move of each row is too. So each has its own tree.
    shares = [Fraction(delta) for delta in deltas + [0] * (width - len(deltas))]
    for moves in product(*([d, -d] if d else [d] for d in shares)):
        moved = {a: whole([x - m * abs(x) for x, m in zip(a, moves, strict=True)]) for a in counts}
        cone: Cone = [], axes, 1
        for axis, move in zip(axes, moves, strict=True):
            cone = cut(cone, [x if move > 0 else -x for x in axis]) if move else cone
        rows = [(moved[a], counts[a] - opposed[a]) for a in counts if counts[a] > opposed[a]]
        cones = [(cone, rows, paired)]
        while cones:
            cone, rows, wrong = cones.pop()
            spanning = (
                [ray for ray, _ in cone[0]] + cone[1] + [[-x for x in line] for line in cone[1]]
            )
            scores = [[sum(map(mul, a, v)) for v in spanning] for a, _ in rows]
            wrong += sum(n for (_, n), s in zip(rows, scores, strict=True) if max(s) <= 0)
            rows = [row for row, s in zip(rows, scores, strict=True) if min(s) < 0 < max(s)]
            if (i := tree.pop()) == -1:
                require(wrong >= bound)
            else:
                require(any(a == moved[A[i]] for a, _ in rows))
                cones += [
                    (cut(cone, [side * x for x in moved[A[i]]]), rows, wrong) for side in (-1, 1)
                ]
    require(not tree)


def cut(cone: Cone, a: list[int]) -> Cone:
    """The part of a cone with a·w ≥ 0, by the double description method."""
    rays, lines, bit = cone

    def level(u: list[int], v: list[int]) -> list[int]:
        """Where a·w = 0, on adding a multiple of u, which has a·u > 0, to v."""
        return whole(
            [sum(map(mul, a, u)) * q - sum(map(mul, a, v)) * p for p, q in zip(u, v, strict=True)]
        )

    for k, line in enumerate(lines):
        if score := sum(map(mul, a, line)):
            up = line if score > 0 else [-x for x in line]
            rays = [(level(up, ray), on | bit) for ray, on in rays] + [(up, bit - 1)]
            return rays, [level(up, other) for other in lines[:k] + lines[k + 1 :]], 2 * bit
    scored = [(ray, on, sum(map(mul, a, ray))) for ray, on in rays]
    kept = [(ray, on if score else on | bit) for ray, on, score in scored if score >= 0]
    for (u, on_u, above), (v, on_v, below) in product(scored, scored):
        shared = on_u & on_v  # two rays span an edge if no third lies on all the cuts they share
        if below < 0 < above and sum(on & shared == shared for _, on in rays) == 2:
            kept.append((level(u, v), shared | bit))
    return kept, lines, 2 * bit


def whole(vector: Sequence[Fraction | int]) -> list[int]:
    """The same direction, in the smallest integers."""
    common = math.lcm(*(x.denominator for x in vector))
    integers = [int(x * common) for x in vector]
    divisor = math.gcd(*integers) or 1
    return [x // divisor for x in integers]


# Diagnoses


def remainder(span: list[Vector], row: Vector) -> Vector:
    """The row, less the combination of `span` that clears the first entry of each of those."""
    for other in span:
        k = next(j for j, x in enumerate(other) if x)
        row = [a - row[k] / other[k] * b for a, b in zip(row, other, strict=True)]
    return row


def spanning(span: list[Vector], rows: Iterable[Vector]) -> list[Vector]:
    for row in rows:
        span = [*span, left] if any(left := remainder(span, row)) else span
    return span


def cancel(span: list[Vector], rows: list[Vector], weights: Sequence[float] | None) -> bool:
    """Whether positive weights put the rows' sum in the span: those nearest to the given ones."""
    pairs = zip((remainder(span, row) for row in rows), weights or [1] * len(rows), strict=True)
    normals: list[Vector] = []
    for v in zip(*([*row, Fraction(weight)] for row, weight in pairs if any(row)), strict=True):
        for u in filter(any, normals):  # Gram-Schmidt on the columns, and last on the weights
            share = dot(u, v) / dot(u, u)
            v = tuple(a - share * b for a, b in zip(v, u, strict=True))
        normals.append(list(v))
    return bool(normals) and min(normals[-1]) > 0


def read_vector(stored: Record, width: int) -> Vector:
    entries = dict(zip(stored["columns"], fractions(stored["entries"]), strict=True))
    return [entries.get(j, Fraction(0)) for j in range(width)]


def sway(row: Vector, w: Vector, deltas: Vector) -> Fraction:
    return dot((abs(a * b) for a, b in zip(row, w, strict=True)), deltas)


def snap(A: list[Vector], stored: list[Record], deltas: Vector) -> list[Vector]:
    """Move each row that is zero within its sway on all these vectors, in their last columns."""
    ends, A = {max(v["columns"]): read_vector(v, len(deltas)) for v in stored}, [a[:] for a in A]
    require(all(bool(v[j]) == (j == k) for k, v in ends.items() for j in ends))
    tied = [a for a in A if all(abs(dot(a, v)) <= sway(a, v, deltas) for v in ends.values())]
    for j, v in ends.items():
        delta = max(d for d, x in zip(deltas, v, strict=True) if x)
        limit = delta * max((a[j] ** 2 for a in tied), default=0)
        for a in tied:
            require((move := dot(a, v) / v[j]) ** 2 <= limit)
            a[j] -= move
    return A


def settled(
    A: list[Vector],
    held: list[int],
    deltas: Vector,
    tying: Vector,
    proof: Record,
    fixing: dict[int, list[int]],
) -> tuple[list[Vector], list[int], list[Vector]]:
    """The rows without the aliased columns; the strict ones; and a span of the others.
    `fixing` may name the columns that an aliased one is a combination of."""
    width, moved = len(deltas), snap(A, proof.get("relations", []), tying)
    columns = [[a[j] for a in moved] for j in range(width)]
    kept = [j for j in range(width) if j not in proof["aliased"]]
    for j in proof["aliased"]:
        others = [columns[k] for k in kept if k < j and k in fixing.get(j, kept)]
        require(not any(remainder(spanning([], others), columns[j])))
    require(len(spanning([], [columns[j] for j in kept])) == len(kept))
    rows = snap([[a[j] for j in kept] for a in A], proof.get("basis", []), [tying[j] for j in kept])
    span, w = spanning([], [rows[i] for i in held]), read_vector(proof["direction"], len(kept))
    for tie in proof["ties"]:
        require(cancel(span, tied := [rows[i] for i in tie["rows"]], tie["weights"]))
        span = spanning(span, tied)
    strict = [i for i, a in enumerate(rows) if any(remainder(span, a))]
    require(all(dot(a, w) > 0 if i in strict else not dot(a, w) for i, a in enumerate(rows)))
    sturdy = [w[kept.index(j)] if j in kept else Fraction(0) for j in range(width)]
    sturdy = read_vector(proof["sturdy"], width) if "sturdy" in proof else sturdy
    require(all(dot(A[i], sturdy) > sway(A[i], sturdy, deltas) for i in strict))
    require("sturdy" not in proof or len(strict) == len(A))
    return rows, strict, span


def fates(rows: list[Vector], span: list[Vector], tying: Vector, signs: Record) -> list[str]:
    """Of the coefficients that are not aliased. `normals` is a basis of the cone's span."""
    axes = [[Fraction(j == k) for k in range(len(tying))] for j in range(len(tying))]
    normals = [list(v) for v in zip(*(remainder(span, axis) for axis in axes), strict=True)]
    directions = [read_vector(stored, len(axes)) for stored in signs["directions"]]
    require(all(dot(a, w) >= 0 for a in rows for w in directions))
    require(not any(dot(a, w) for a in span for w in directions))
    found = {j: "finite" for j, axis in enumerate(axes) if not any(remainder(span, axis))}
    for bar in signs["bars"]:
        j, sign, weights = bar["column"], bar["sign"], fractions(bar.get("exact", []))
        cited = [*(rows[i] for i in bar["tie"]["rows"]), [sign * x for x in axes[j]]]
        require(all(any(remainder(span, a)) for a in cited))
        require(min(weights) > 0 if weights else cancel(span, cited, None))
        for v in normals if weights else ():
            total = dot(weights, [dot(a, v) for a in cited])
            require(abs(total) <= dot(weights, [sway(a, v, tying) for a in cited]))
        found[j] = {1: "-inf", -1: "+inf"}[sign]
    for j in set(range(len(axes))) - set(found):
        require(min(w[j] for w in directions) < 0 < max(w[j] for w in directions))
    return [found.get(j, "either") for j in range(len(axes))]


def check_diagnosis(answer: Record, X: list[list[Any]], y: Any) -> None:
    """`diagnose`. A success pulls its score up, a failure or a zero count down, and a positive
    count holds it to zero. The sentences of the cause are for `verify` alone."""
    require(answer["kind"] and answer.get("stop", "proved") == "proved")
    asked, family = answer.get("question", {}), answer["family"]
    if not (table := asked.get("table")) or family not in ("binomial", "poisson"):
        raise NotImplementedError("the checker covers a binomial or Poisson diagnosis of an array")
    bare = dict.fromkeys(["classes", "positive", "lift"]) | {"intercept": False}
    bare |= {"rule": asked["robust"], "shape": [answer["observations"], len(X[0])]}
    bare["coding"] = {"dropped": answer["dropped"], "variables": []}
    known = [[None] if b is None or b != b else x for x, b in zip(X, y, strict=True)]
    data, label = Data(asked | table | bare, known, None), table["positive"]
    up = [y[i] > 0 if family == "poisson" else label in (y[i], str(y[i])) for i in data.signs]
    shown = f" = {label}", f" = {label}".removesuffix(".0")
    is_count = family == "poisson"
    require(min(y[i] for i in data.signs) >= 0 if is_count else answer["outcome"].endswith(shown))
    held = [k for k, b in enumerate(up) if b and (is_count or answer.get("link") == "log")]
    ones = [Fraction(1)] * table["intercept"]
    A = [[x if b else -x for x in ones + data.row(i)] for i, b in zip(data.signs, up, strict=True)]
    deltas = [0 * one for one in ones] + data.deltas
    tying, proof = witness_deltas(data, deltas), answer["certificate"]
    names, claimed = list(answer["coefficients"]), list(answer["coefficients"].values())
    fixing = {
        names.index(a): [*map(names.index, b)] for a, b in answer.get("dependencies", {}).items()
    }
    rows, strict, span = settled(A, held, deltas, tying, proof, fixing)
    require(list(fixing) == proof["aliased"])
    require(answer["rows"] == [[*data.signs][k] for k in strict])
    require(answer["kind"] == {len(A): "complete", 0: "overlap"}.get(len(strict), "quasi-complete"))
    require(answer["exact"] is (not proof.get("relations") and not proof.get("basis")))
    require(not {"effects", "strata", "groups"} & answer.keys())
    kept = [j for j in range(len(deltas)) if j not in proof["aliased"]]
    proved = iter(fates(rows, span, [tying[j] for j in kept], answer["signs"]))
    require(claimed == [next(proved) if j in kept else "aliased" for j in range(len(deltas))])
    require(set(answer["terms"]) <= set(names))
    used = [j for j, name in enumerate(names) if name in (*answer["terms"], "Intercept", "const")]
    if "explanation" not in answer:
        return require({kept[k] for k in proof["direction"]["columns"]} <= set(used))
    require(not (answer["exact"] and answer["explanation"].get("basis")))
    *fewer, own, tied = ([a[j] for j in used] for a in (*A, deltas, tying))
    also_strict = settled(fewer, held, own, tied, answer["explanation"], {})[1]
    return require(set(strict) <= set(also_strict))


# Each format's check, and its newest version.
CHECKS = {
    "separability-result": (check_result, 3),
    "separability-margin": (check_widest, 3),
    "separability-fewest-errors": (check_errors, 3),
    "separability-diagnosis": (check_diagnosis, 2),
}
