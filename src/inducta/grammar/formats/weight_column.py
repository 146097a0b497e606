"""Formats with a weight first (`1 S NP VP`, Eisner's .gr) or last (`S -> NP VP 0.5`, Berkeley)."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, product, takewhile

from inducta.core.errors import InductaError
from inducta.grammar.formats.lines import (
    NUMBER,
    Line,
    UnquotedRule,
    check_child_count,
    check_rule_limit,
    normalize_rules,
    parse_weight,
)
from inducta.grammar.rules import Rule, Terminal

_ARROWS = ("->", "→", "-->")
_START_SYMBOLS = ("ROOT", "START", "TOP")
_WEIGHT_SEPARATORS = (";", ":", "#")
_WEIGHT = re.compile(NUMBER)
_LEADING_WEIGHT = re.compile(rf"{NUMBER}\s++(?!->|→)")
_TRAILING_WEIGHT = re.compile(rf"(?:.*\s)?{NUMBER}")
_ATTACHED_ARROW = re.compile(r"^(?!.*\s(?:--?>|→)\s)(\S+?)\s*+(--?>|→)")
_DECORATED_WEIGHT = re.compile(rf"(?<=\s)(?:\(({NUMBER})\)|({NUMBER})\s++#(?!\s*+{NUMBER}$).*)$")
"""A final weight in parentheses, or followed by a comment."""
_FRACTIONAL_WEIGHT = re.compile(r"\s\d*+\.\d[^\s]*+$")
_CHOICE = re.compile(r"\((\w[^(){}|]*+)\)|\{([^(){}|]*+\|[^(){}]*+)\}|(\S++)")
_QUOTED_WORD = re.compile(r"""'[^']+'|"[^"]+\"""")
_QUOTED_FIELD = re.compile(rf"(?:{_QUOTED_WORD.pattern})(?!\S)|\S+")


def has_leading_weight(text: str) -> bool:
    """Return whether the line `text` starts with a number that is not a rule's parent."""
    return bool(_LEADING_WEIGHT.match(text))


def parse_weight_first(lines: Sequence[Line]) -> tuple[list[Rule], str | None]:
    """Parse `weight Parent [->] children`. Return the rules, and a conventional start symbol.

    With arrows, children may be `(optional)` or `{a | b}`. The expansions share the weight equally.
    """
    rows = [(number, text.split()) for number, text in lines]
    parents = {fields[1] for _, fields in rows if len(fields) > 1}
    has_arrows = all(fields[2:3] and fields[2] in _ARROWS for _, fields in rows)
    rules: list[UnquotedRule] = []
    for line_number, fields in rows:
        if len(fields) < 2 or not _WEIGHT.fullmatch(fields[0]):
            remedy = "Every rule in this format looks like 0.5 S NP VP"
            raise InductaError("expected a weight and a symbol", line=line_number, remedy=remedy)
        children = fields[2 + has_arrows :]
        if children != ["#"]:  # a lone # is the word, as in a treebank's grammar
            children = list(takewhile(lambda field: field[0] != "#" or field in parents, children))
        check_child_count(len(children), line_number)
        choices = _parse_choices(children, line_number) if has_arrows else [[children]]
        expansion_count = math.prod(map(len, choices))
        check_rule_limit(len(rules) + expansion_count)
        weight = parse_weight(fields[0], line_number) / expansion_count
        rules += (UnquotedRule(fields[1], [*chain(*parts)], weight) for parts in product(*choices))
    start = next((symbol for symbol in _START_SYMBOLS if symbol in parents), None)
    return _unquote_terminals(normalize_rules(rules)), start


def _parse_choices(fields: Sequence[str], line_number: int) -> list[list[list[str]]]:
    """Return the alternatives for each part of `fields`: a symbol, `(optional)` or `{a | b}`."""
    choices = []
    for optional, alternatives, symbol in _CHOICE.findall(" ".join(fields)):
        if symbol == "|" or re.match(r"[({]\w", symbol):
            cause = "expected (optional symbols) or {one | another}, without nesting"
            raise InductaError(cause, line=line_number, remedy="Write each rule separately")
        texts = (
            [optional, ""] if optional else alternatives.split("|") if alternatives else [symbol]
        )
        choices.append([text.split() for text in texts])
    return choices


def _simplify_line(line: Line) -> Line:
    """Return `line` with spaces around its arrow, and nothing around or after its last weight."""
    text = _ATTACHED_ARROW.sub(r"\1 \2 ", line.text)
    return line._replace(text=_DECORATED_WEIGHT.sub(r"\1\2", text))


def _ends_with_weight(line: Line) -> bool:
    return bool(_TRAILING_WEIGHT.fullmatch(line.text))


def has_trailing_probabilities(lines: Sequence[Line]) -> bool:
    """Return whether each line has a number after its children only, and some are fractions."""
    rows = (line.text.split() for line in lines)
    return all(
        len(fields) > 1
        and not _WEIGHT.fullmatch(fields[0])
        and fields[-2] not in _ARROWS
        and _WEIGHT.fullmatch(fields[-1])
        for fields in rows
    ) and any(_FRACTIONAL_WEIGHT.search(line.text) for line in lines)


def parse_weight_last(original_lines: Sequence[Line]) -> tuple[list[Rule], str | None] | None:
    """Parse `Parent [->] children weight [| children weight]`, or return None for another format.

    A `;`, `:` or `#` may precede every weight. Among rules with arrows, a line `Symbol weight`
    declares the start symbol.
    """
    lines = list(takewhile(_ends_with_weight, map(_simplify_line, original_lines)))
    if not lines or len(lines) < len(original_lines):
        return None
    rows = [(number, text.split()) for number, text in lines]
    if any(len(fields) < 2 for _, fields in rows):
        return None
    has_arrows, parents = any(row[1] in _ARROWS for _, row in rows), {row[0] for _, row in rows}
    quoted_rows = [(number, _QUOTED_FIELD.findall(text)) for number, text in lines]
    other_fields = {field for _, row in quoted_rows for field in row[2:-1]} - parents
    has_quotes = any(map(_QUOTED_WORD.fullmatch, other_fields))
    has_separators = any(all(row[-2] == mark for _, row in rows) for mark in _WEIGHT_SEPARATORS)
    if all(row[-1] in parents for _, row in rows) or (has_quotes and "#" in other_fields):
        return None  # NLTK's format, with numbers as nonterminals or in comments
    rules, start = [], None
    for line_number, (parent, *fields) in quoted_rows if has_quotes else rows:
        if has_arrows and len(fields) == 1 + has_separators:
            start = parent
            continue
        if has_arrows and fields[0] not in _ARROWS:
            remedy = "Every rule in this format looks like S -> NP VP 0.5"
            raise InductaError("expected a symbol and then ->", line=line_number, remedy=remedy)
        for *children, weight in _split_alternatives(fields[has_arrows:]):
            check_child_count(len(children := children[: -has_separators or None]), line_number)
            rule = UnquotedRule(parent, children, parse_weight(weight, line_number))
            if children != [parent] or rule.weight != 1:  # Berkeley's files list such identities
                rules.append(rule)
    return _unquote_terminals(normalize_rules(rules)), start


def _split_alternatives(fields: Sequence[str]) -> list[list[str]]:
    """Split `fields` at each `|` that follows a weight."""
    alternatives: list[list[str]] = [[]]
    for field in fields:
        if field == "|" and alternatives[-1] and _WEIGHT.fullmatch(alternatives[-1][-1]):
            alternatives.append([])
        else:
            alternatives[-1].append(field)
    return alternatives


def _unquote_terminals(rules: list[Rule]) -> list[Rule]:
    """Remove the quotes of the terminals in `rules`, if every one of them is quoted."""
    terminals = (symbol for rule in rules for symbol in rule.rhs if isinstance(symbol, Terminal))
    if not all(_QUOTED_WORD.fullmatch(terminal.text) for terminal in terminals):
        return rules

    def unquote_symbol(symbol: str | Terminal) -> str | Terminal:
        return symbol if isinstance(symbol, str) else Terminal(symbol.text[1:-1])

    return [replace(rule, rhs=tuple(map(unquote_symbol, rule.rhs))) for rule in rules]
