"""The format of Mark Johnson's `io` and `py-cfg`: `[number ...] Parent --> children`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from inducta.core.errors import InductaError
from inducta.grammar.formats.lines import (
    NUMBER,
    Line,
    UnquotedRule,
    check_child_count,
    compute_normalizers,
    is_single_field,
    normalize_rules,
    parse_weight,
)
from inducta.grammar.formats.nltk_format import format_rule
from inducta.grammar.rules import Rule, infer_start_symbol

ARROW = "-->"
_RULE_PATTERNS = (
    rf"((?:{NUMBER}\s++){{1,3}}?|)(\S++)\s++-->(?!\S)",
    rf"""((?:{NUMBER}\s++){{0,3}}?)(\S++\s++|[^\s'"]+?)-->""",
    r"((?:\S++\s++){1,3}?)(\S++)\s++-->(?!\S)",
)
"""In order of preference: a spaced arrow, an arrow attached to a symbol, and invalid numbers."""
_RULE_HEAD = re.compile("|".join(_RULE_PATTERNS), re.ASCII)
_VERBATIM_SIGN = "+"
"""Marks rounded probabilities, such as 3 × 0.33, not to be normalized. Other programs ignore it."""
_ASCII_FIELD = re.compile(r"\S+", re.ASCII)
_NLTK_HEAD = re.compile(r"\S+?\s*(?:(?<!-)->|→)(?!\S*\s+-->(?!\S))")


class RuleFields(NamedTuple):
    """The unconverted fields of the rule on line `line_number`."""

    line_number: int
    numbers: list[str]
    parent: str
    children: list[str]


def is_rule(text: str) -> bool:
    """Return whether the line `text` is a rule in this format."""
    return bool(_RULE_HEAD.match(" ".join(text.split(None, 5))) and not _NLTK_HEAD.match(text))


def split_ascii(text: str) -> list[str]:
    """Split `text` at ASCII whitespace only, as a C program does."""
    return _ASCII_FIELD.findall(text)


def split_rules(
    lines: Sequence[Line], max_numbers: int, remedy: str, *, ascii_spaces: bool = False
) -> list[RuleFields]:
    """Return the fields of each rule in `lines`, with up to `max_numbers` before the parent.

    A line that starts with `#` is a comment, unless it is a rule for a symbol that another uses.
    remedy : the remedy of the error for a line that is not a rule.
    ascii_spaces : whether other whitespace, such as a no-break space, is part of a symbol.
    """
    split, rules = split_ascii if ascii_spaces else str.split, []
    for line in lines:
        text = line.text if ascii_spaces or line.text.isascii() else " ".join(line.text.split())
        match = _RULE_HEAD.match(text)
        if match and (index := match.lastindex):
            numbers, (parent,) = split(match[index - 1]), split(match[index])
        if not match or len(numbers) > (0 if line.is_comment else max_numbers):
            if line.is_comment:
                continue
            raise InductaError("expected a symbol and then -->", line=line.number, remedy=remedy)
        check_child_count(len(children := split(text[match.end() :])), line.number)
        rules.append(RuleFields(line.number, numbers, parent, children))
    commented = {rule.line_number for rule in rules if not rule.numbers and rule.parent[0] == "#"}
    if not commented:
        return rules
    used = {child for rule in rules if rule.line_number not in commented for child in rule.children}
    return [rule for rule in rules if rule.line_number not in commented or rule.parent in used]


def parse_lines(lines: Sequence[Line]) -> list[Rule]:
    """Parse `[weight [pseudocount]] Parent --> children`."""
    rules = split_rules(lines, 2, "Every rule in this format looks like 0.5 S --> NP VP")
    unmarked = {
        rule.parent for rule in rules if not "".join(rule.numbers).startswith(_VERBATIM_SIGN)
    }
    return normalize_rules(
        [
            UnquotedRule(parent, children, *_parse_numbers(numbers, line_number))
            for line_number, numbers, parent, children in rules
        ],
        verbatim={rule.parent for rule in rules} - unmarked,
    )


def _parse_numbers(numbers: Sequence[str], line_number: int) -> list[float]:
    """Return the weight and the pseudocount, if present. Only the pseudocount may be negative."""
    return [parse_weight(text, line_number, signed=index > 0) for index, text in enumerate(numbers)]


def format_lines(rules: Sequence[Rule], start: str) -> Iterator[str]:
    """Yield a line for each of `rules`. Raise `InductaError` if they would parse differently."""
    remedy = "Save it in NLTK's format, under a name that does not end in .lt"
    if infer_start_symbol(rules) != start:
        raise InductaError(f"Johnson's format cannot declare start symbol {start}", remedy=remedy)
    defined = {rule.lhs for rule in rules} - {ARROW}
    normalizers = compute_normalizers((rule.lhs, rule.prob or 0.0) for rule in rules)
    for rule in rules:
        symbols = rule.lhs, *rule.rhs
        names = [symbol if isinstance(symbol, str) else symbol.text for symbol in symbols]
        for symbol, name in zip(symbols, names, strict=True):
            if isinstance(symbol, str) != (name in defined) or not is_single_field(name):
                cause = f"{name!r} in {format_rule(replace(rule, prob=None))} is ambiguous"
                raise InductaError(f"{cause} in Johnson's format", remedy=remedy)
        values = [rule.prob, rule.pseudocount] if rule.pseudocount else [rule.prob]
        sign = "" if normalizers[rule.lhs] == 1 else _VERBATIM_SIGN
        yield sign + " ".join([*map(str, values), names[0], ARROW, *names[1:]])
