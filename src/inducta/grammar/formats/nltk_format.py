"""NLTK's format, `S -> NP 'runs' [0.5] | VP [0.5]`, as NLTK reads it and as it prints it.

NLTK prints any nonterminal bare, including `S|<NP-VP>`, `''` and `#`, which its own reader rejects.
The left-hand sides are therefore collected first, and a field that equals one is a nonterminal.
"""

import codecs
import re
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import replace

import numpy as np

from inducta.core.errors import InductaError
from inducta.grammar.formats.lines import (
    UNREADABLE_CHARACTER,
    Line,
    check_child_count,
    parse_weight,
)
from inducta.grammar.rules import Rule, Terminal, infer_start_symbol

_NAME = r"""(?:\\.|(?!->)[^\s|\[\]'"\#→\\])(?:\\.|(?!->)[^\s|\[\]"\#→\\])*+"""
_RAW_TERMINAL = r"""'''.+?'''(?!') | '[^']*' | "[^"]*\""""
_ESCAPED_TERMINAL = r"""'(?:\\.|[^'\\])*+' | "(?:\\.|[^"\\])*+\""""
_RAW_TOKEN, _ESCAPED_TOKEN = (
    re.compile(
        rf"""\s*+(?: (?P<comment>\#.*) | (?P<arrow>->|→) | (?P<bar>\|) | \[(?P<prob>[^\]]*)\]
        | (?P<terminal>{terminal}) | (?P<name>{_NAME}) | (?P<invalid>\S) )""",
        re.VERBOSE,
    )
    for terminal in (_RAW_TERMINAL, _ESCAPED_TERMINAL)
)
_FIELD = re.compile(r"\s++(\S++)")
_HEAD = re.compile(rf"""({_NAME})\s*+(?:->|→)|(?!\|\s|['"]\w)(\S++)\s++(?:->|→)""")
"""A left-hand side and its arrow. Group 1 may have escapes, and group 2 is any other field."""
_FEATURES = re.compile(r"\w++\[\s*+(?:[-+]\w|\w+\s*=|\])")
_ATTACHED_TERMINAL = re.compile(r"([^'\\]++)'[^'\s]")
_PYTHON_ESCAPE = re.compile(
    r"""\\(?:[\\'"nrt]|x[0-9a-f]{2}|u[0-9a-f]{4}|U00(?:0[0-9a-f]|10)[0-9a-f]{4})"""
)
_START_DIRECTIVE = re.compile(rf"%\s*start\s+({_NAME})\s*(?:#.*)?", re.IGNORECASE)
_PRINTED_HEADER = re.compile(r"Grammar with \d+ productions \(start state = (.+)\)")
_HASH_RULE = re.compile(r"""# -> (['"])#\1""")
_PSEUDOCOUNT_PREFIX = "#%pseudocount "
"""Starts a line that gives the preceding rule's pseudocount. To NLTK it is a comment."""
_ESCAPED_IN_NAME = re.compile(r"""^['%]|'(?=[^'])|[\s|\[\]"#→\\]|-(?=>)""")
_EXAMPLE = "A rule looks like S -> NP 'runs' [0.5] | VP [0.5]"


def parse_lines(lines: Sequence[Line]) -> tuple[list[Rule], str | None]:
    """Return the rules of `lines`, and the start symbol if they declare one."""
    lines = list(_join_continued_lines(lines))
    heads = [_HEAD.match(text) for _, text in lines]
    parents = {_get_parent(head) for head in heads if head}
    # A spelling with a backslash is left to the tokenizer, which unescapes it.
    fields = {head[1] or head[2] for head in heads if head and "\\" not in (head[1] or "")}
    parser, rules, start, is_printed = _LineParser(parents, fields), list[Rule](), None, False
    for line, head in zip(lines, heads, strict=True):
        if _FEATURES.match(line.text):
            remedy = "Write a nonterminal for each value, such as NP_sg and NP_pl"
            raise InductaError("features are not supported", line=line.number, remedy=remedy)
        if head:
            rules += parser.parse_line(line, head.end(), _get_parent(head), is_printed)
        elif line.text[0] == "|" and rules:
            rules += parser.parse_line(line, 1, rules[-1].lhs, is_printed)
        elif line.is_comment and rules:
            value = line.text.removeprefix(_PSEUDOCOUNT_PREFIX)
            rules[-1] = replace(
                rules[-1], pseudocount=parse_weight(value, line.number, signed=True)
            )
        elif directive := _START_DIRECTIVE.fullmatch(line.text):
            start = _unescape_name(directive[1])
        elif header := _PRINTED_HEADER.fullmatch(line.text):
            start, is_printed = _unescape_name(header[1]), True
        else:
            raise InductaError("expected a symbol and then ->", line=line.number, remedy=_EXAMPLE)
    return rules, start


def _join_continued_lines(lines: Sequence[Line]) -> Iterator[Line]:
    """Yield `lines` without comments, joining each that ends in a backslash to the next one."""
    continued: list[str] = []
    for line, following in zip(lines, [*lines[1:], None], strict=False):
        number, text = line
        is_meaningful = text.startswith(_PSEUDOCOUNT_PREFIX) or _HASH_RULE.match(text)
        if line.is_comment and not (continued or is_meaningful):
            continue
        if text.endswith("\\") and not text.endswith("\\\\"):
            continued.append(text[:-1])
            if following and following.number == number + 1:
                continue
            text = ""
        if joined := " ".join([*continued, text]).strip():
            yield Line(number, joined)
        continued = []


def _get_parent(head: re.Match[str]) -> str:
    return head[2] or _unescape_name(head[1])


def _unescape_name(name: str) -> str:
    return re.sub(r"\\(.)", r"\1", name) if "\\" in name else name


class _LineParser:
    """Parses right-hand sides, given the grammar's `parents` and the `fields` that spell them."""

    def __init__(self, parents: Set[str], fields: Set[str]) -> None:
        self.parents, self.fields = parents, fields

    def parse_line(self, line: Line, offset: int, lhs: str, is_printed: bool) -> list[Rule]:
        """Return the rules for `lhs` in `line`, from the character at `offset`.

        NLTK prints terminals with Python's escapes, but reads a backslash literally. Unless the
        text `is_printed`, escapes are therefore decoded only if the line is invalid without them.
        """
        has_escapes = is_printed or (
            "\\" in line.text
            and not self._is_valid(line, offset, _RAW_TOKEN)
            and self._is_valid(line, offset, _ESCAPED_TOKEN)
        )
        pattern = _ESCAPED_TOKEN if has_escapes else _RAW_TOKEN
        return self._parse_alternatives(line, offset, lhs, pattern)

    def _is_valid(self, line: Line, offset: int, pattern: re.Pattern[str]) -> bool:
        """Return whether `line` parses, without a quote in any undefined nonterminal."""
        with suppress(InductaError):
            rules = self._parse_alternatives(line, offset, "", pattern)
            return not any(_has_stray_quote(rule, self.parents) for rule in rules)
        return False

    def _parse_alternatives(
        self, line: Line, offset: int, lhs: str, pattern: re.Pattern[str]
    ) -> list[Rule]:
        rules, rhs, prob = [], list[str | Terminal](), None
        for kind, text in self._iter_tokens(line.text, offset, pattern):
            if kind == "bar":
                rules.append(Rule(lhs, tuple(rhs), prob))
                rhs, prob = [], None
            elif kind == "name" and prob is None:
                rhs.append(text)
            elif kind == "terminal" and prob is None:
                word = _decode_terminal(text, pattern is _ESCAPED_TOKEN)
                rhs += [Terminal(word)] if word else []
            elif kind == "prob" and prob is None:
                prob = parse_weight(text, line.number)
            elif kind != "comment":
                is_unclosed = kind == "invalid" and text in "'\"["
                cause = f"a {text} is not closed" if is_unclosed else f"unexpected {text}"
                raise InductaError(cause, line=line.number, remedy=_EXAMPLE)
            check_child_count(len(rhs), line.number)
        return [*rules, Rule(lhs, tuple(rhs), prob)]

    def _iter_tokens(
        self, text: str, offset: int, pattern: re.Pattern[str]
    ) -> Iterator[tuple[str | None, str]]:
        """Yield the group name in `pattern` and the text of each token, with names unescaped."""
        while offset < len(text):
            if (field := _FIELD.match(text, offset)) and field[1] in self.fields:
                yield "name", field[1]
                offset = field.end()
                continue
            match = pattern.match(text, offset)
            assert match
            kind, token, offset = match.lastgroup, match[match.lastindex or 0], match.end()
            if kind == "name" and (name := _unescape_name(token)) not in self.parents:
                attached = _ATTACHED_TERMINAL.match(token)
                if attached and attached[1] in self.parents:  # as in S'b'
                    name, offset = attached[1], match.start(kind) + attached.end(1)
            yield kind, name if kind == "name" else token


def _has_stray_quote(rule: Rule, parents: Set[str]) -> bool:
    """Return whether `rule` has a nonterminal with a quote in its name, and not in `parents`."""
    names = (symbol for symbol in rule.rhs if isinstance(symbol, str) and symbol not in parents)
    return any("'" in name or '"' in name for name in names)


def _decode_terminal(token: str, has_escapes: bool) -> str:
    if has_escapes:
        return _PYTHON_ESCAPE.sub(lambda m: codecs.decode(m[0], "unicode_escape"), token[1:-1])
    return token[3:-3] if token.startswith("'''") else token[1:-1]


def _format_symbol(symbol: str | Terminal, use_escapes: bool = False) -> str:
    """Return `symbol` as an escaped nonterminal, or as a quoted terminal."""
    if isinstance(symbol, str):
        return _ESCAPED_IN_NAME.sub(r"\\\g<0>", symbol)
    if use_escapes:
        return ascii(symbol.text)
    quote = next((mark for mark in "'\"" if mark not in symbol.text), "'''")
    return quote + symbol.text + quote


def format_rule(rule: Rule, use_escapes: bool = False) -> str:
    """Return `rule` with its probability in full precision and no exponent.

    use_escapes : whether terminals are Python literals, as in NLTK's printed form.
    """
    children = (_format_symbol(symbol, use_escapes) for symbol in rule.rhs)
    fields = [_format_symbol(rule.lhs), "->", *children]
    if rule.prob is not None:
        fields.append(f"[{np.format_float_positional(rule.prob, trim='0')}]")
    return " ".join(fields)


def _needs_printed_form(rules: Sequence[Rule], start: str) -> bool:
    """Return whether `rules` or `start` would parse differently if written without escapes."""
    words = {symbol.text for rule in rules for symbol in rule.rhs if isinstance(symbol, Terminal)}
    if any(UNREADABLE_CHARACTER.search(word) or ("'''" in word and '"' in word) for word in words):
        return True
    parents, has_backslash = {rule.lhs for rule in rules}, any("\\" in word for word in words)
    return start[-1].isspace() or (
        has_backslash and any(_has_stray_quote(rule, parents) for rule in rules)
    )


def format_lines(rules: Sequence[Rule], start: str) -> Iterator[str]:
    """Yield lines that parse to `rules` and `start`, or raise `InductaError` if there are none."""
    for name in {s for rule in rules for s in (rule.lhs, *rule.rhs) if isinstance(s, str)}:
        if not name or UNREADABLE_CHARACTER.search(name):
            raise InductaError(f"the nonterminal {name!r} cannot be written as text")
    if use_escapes := _needs_printed_form(rules, start):
        yield f"Grammar with {len(rules)} productions (start state = {_format_symbol(start)})"
    elif infer_start_symbol(rules) != start:
        yield f"%start {_format_symbol(start)}"
    for rule in rules:
        yield format_rule(rule, use_escapes)
        if rule.pseudocount:
            yield f"{_PSEUDOCOUNT_PREFIX}{rule.pseudocount}"
