"""Parsing the prediction formulas of SyntaxGym.

formula     = operand {("&" | "|") operand}
operand     = sum [("<" | ">" | "=") sum]
sum         = term {("+" | "-") term}
term        = "(5;%condition%)" | number | "-" term | "(" formula ")" | "[" formula "]"
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from inducta.core.errors import InductaError

_TOKEN = re.compile(
    r"\(\s*(?P<region>\d{1,9}|\*)\s*;\s*%(?P<condition>[^%]+)%\s*\)"
    r"|(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)|\S",
)
_BRACKETS = {"(": ")", "[": "]"}
MAX_FORMULA_TOKENS = 400
_MAX_DEPTH = 30


class RegionReference(NamedTuple):
    """A region of a condition. A `region` of None is the whole sentence, which is written `*`."""

    condition: str
    region: int | None


class LinearSum(NamedTuple):
    """A constant plus the surprisals of some regions, each with a sign of 1 or -1."""

    terms: tuple[tuple[int, RegionReference], ...] = ()
    constant: float = 0.0

    def add_signed(self, sign: int, other: LinearSum) -> LinearSum:
        """Return this sum plus `sign` times `other`."""
        terms = tuple((sign * term_sign, region) for term_sign, region in other.terms)
        return LinearSum(self.terms + terms, self.constant + sign * other.constant)


class Relation(NamedTuple):
    """A comparison of two sums, with the `operator` <, > or =."""

    operator: str
    left: LinearSum
    right: LinearSum


class Connective(NamedTuple):
    """A conjunction (`operator` &) or a disjunction (|)."""

    operator: str
    left: Formula
    right: Formula


type Formula = Relation | Connective


class Prediction(NamedTuple):
    """A formula, and the text that it was parsed from."""

    text: str
    formula: Formula


def iter_relations(formula: Formula) -> Iterator[Relation]:
    """Yield the comparisons of `formula`, from left to right."""
    if isinstance(formula, Relation):
        yield formula
    else:
        yield from iter_relations(formula.left)
        yield from iter_relations(formula.right)


def list_regions(*formulas: Formula) -> list[RegionReference]:
    """Return the distinct regions that `formulas` refer to."""
    relations = (relation for formula in formulas for relation in iter_relations(formula))
    terms = (term for _, left, right in relations for term in left.terms + right.terms)
    return list(dict.fromkeys(region for _, region in terms))


def parse_prediction(text: str) -> Prediction:
    """Parse `text`, such as `(2;%match%) < (2;%mismatch%)`."""
    parser = _FormulaParser(text := " ".join(text.split()))
    if len(parser.tokens) > MAX_FORMULA_TOKENS:
        raise parser.make_error(f"it has over {MAX_FORMULA_TOKENS} tokens")
    formula = parser.parse_formula(0)
    if token := parser.peek_token():
        raise parser.make_error(f"unexpected {token!r}")
    return Prediction(text, parser.require_formula(formula))


class _FormulaParser:
    """A recursive-descent parser, with one method for each rule of the module's grammar."""

    def __init__(self, text: str) -> None:
        self.text, self.tokens = text, list(_TOKEN.finditer(text))[::-1]

    def make_error(self, cause: str) -> InductaError:
        remedy = "Write it as in (2;%match%) < (2;%mismatch%), with + - < > = & | and brackets"
        cause = f"cannot parse the prediction {self.text[:80]!r}: {cause}"
        return InductaError(cause, remedy=remedy)

    def peek_token(self) -> str:
        return self.tokens[-1][0] if self.tokens else ""

    def require_formula(self, node: Formula | LinearSum) -> Formula:
        if isinstance(node, LinearSum):
            raise self.make_error("expected a comparison, got a sum")
        return node

    def require_sum(self, node: Formula | LinearSum) -> LinearSum:
        if not isinstance(node, LinearSum):
            raise self.make_error("expected a sum, got a comparison")
        return node

    def parse_formula(self, depth: int) -> Formula | LinearSum:
        node = self.parse_operand(depth)
        while self.peek_token() in ("&", "|"):
            operator, right = self.tokens.pop()[0], self.parse_operand(depth)
            node = Connective(operator, self.require_formula(node), self.require_formula(right))
        return node

    def parse_operand(self, depth: int) -> Formula | LinearSum:
        node = self.parse_sum(depth)
        if self.peek_token() not in ("<", ">", "="):
            return node
        operator, right = self.tokens.pop()[0], self.parse_sum(depth)
        return Relation(operator, self.require_sum(node), self.require_sum(right))

    def parse_sum(self, depth: int) -> Formula | LinearSum:
        node = self.parse_term(depth)
        while self.peek_token() in ("+", "-"):
            sign = 1 if self.tokens.pop()[0] == "+" else -1
            node = self.require_sum(node).add_signed(sign, self.require_sum(self.parse_term(depth)))
        return node

    def parse_term(self, depth: int) -> Formula | LinearSum:
        if depth > _MAX_DEPTH:
            raise self.make_error(f"it is nested over {_MAX_DEPTH} deep")
        if not self.tokens:
            raise self.make_error("it ends too early")
        token = self.tokens.pop()
        if token["condition"]:
            region = None if token["region"] == "*" else int(token["region"])
            return LinearSum(((1, RegionReference(token["condition"].strip(), region)),))
        if token["number"]:
            return LinearSum(constant=float(token["number"]))
        if token[0] == "-":
            return LinearSum().add_signed(-1, self.require_sum(self.parse_term(depth + 1)))
        if token[0] not in _BRACKETS:
            raise self.make_error(f"unexpected {token[0]!r}")
        node = self.parse_formula(depth + 1)
        if self.peek_token() != _BRACKETS[token[0]]:
            raise self.make_error(f"expected {_BRACKETS[token[0]]!r}, got {self.peek_token()!r}")
        self.tokens.pop()
        return node
