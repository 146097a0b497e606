"""What every grammar format shares: numbered lines, weights, size limits and unquoted symbols."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from typing import NamedTuple

from inducta.core.errors import InductaError
from inducta.core.protocols import PathLike
from inducta.grammar.rules import SUM_TOLERANCE, Rule, Terminal
from inducta.storage.text_decoding import decode_text

MAX_RULES = 5_000_000
MAX_CHILDREN = 10_000
NUMBER = r"[-+]?+(?:\d++[.,]?+\d*+|[.,]\d++)(?:[eE][-+]?+\d++)?+"
"""A regular expression for a weight, with a decimal point or comma."""
UNREADABLE_CHARACTER = re.compile(r"[\0\n\r\ufeff\ud800-\udfff]")
"""A character that does not survive being written to a text file and decoded."""
_COMMENT_LINE = re.compile(rb"^[ \t]*+#[^\r\n]*+", re.MULTILINE)
_ROUNDING_TOLERANCE = 1e-9
"""Weights whose sum is this close to 1 are not normalized, so that saving does not change them."""


class Line(NamedTuple):
    """A nonblank line without surrounding whitespace, and its one-based number."""

    number: int
    text: str

    @property
    def is_comment(self) -> bool:
        """Whether the line starts with `#`. It may still be a rule for the symbol `#`."""
        return self.text[0] == "#"


class UnquotedRule(NamedTuple):
    """A rule with a relative weight, whose spelling does not mark its terminals."""

    parent: str
    children: Sequence[str]
    weight: float = 1.0
    pseudocount: float = 0.0


def decode_grammar(data: bytes, path: PathLike, encoding: str | None) -> str:
    """Decode the grammar file `path`. A comment line need not be in the rules' encoding."""
    if encoding is None and not data.isascii() and b"\0" not in data:  # UTF-16 has zero bytes
        data = _COMMENT_LINE.sub(_replace_invalid_bytes, data)
    return decode_text(data, path, encoding)


def _replace_invalid_bytes(line: re.Match[bytes]) -> bytes:
    return line[0] if b"-->" in line[0] else line[0].decode(errors="replace").encode()


def split_lines(text: str, whitespace: str | None = None) -> list[Line]:
    """Return the lines of `text` that remain after stripping the characters `whitespace`."""
    lines = enumerate(text.split("\n"), 1)
    return [Line(number, kept) for number, line in lines if (kept := line.strip(whitespace))]


def check_rule_count(text: str) -> None:
    """Raise `InductaError` if the unparsed `text` has more than `MAX_RULES` rules or lines."""
    check_rule_limit(max(sum(map(text.count, ("->", "→", "|"))), text.count("\n")))


def check_rule_limit(rule_count: int) -> None:
    """Raise `InductaError` if `rule_count` exceeds `MAX_RULES`."""
    if rule_count > MAX_RULES:
        raise InductaError(f"this grammar has more than the limit of {MAX_RULES:,} rules")


def check_child_count(count: int, line: int) -> None:
    """Raise `InductaError` at `line` if a rule's child `count` exceeds `MAX_CHILDREN`."""
    if count > MAX_CHILDREN:
        cause = f"this rule has more than the limit of {MAX_CHILDREN:,} children"
        raise InductaError(cause, line=line, remedy="Put each rule on a separate line")


def parse_weight(text: str, line: int, *, signed: bool = False) -> float:
    """Return the finite number `text`, negative only if `signed`, or raise an error at `line`."""
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = math.nan
    if not (math.isfinite(value) and (signed or value >= 0)):
        raise InductaError(f"{text!r} is not a probability or weight", line=line)
    return value


def compute_normalizers(weights: Iterable[tuple[str, float]]) -> dict[str, float]:
    """Return the sum of each parent's `weights`, or exactly 1 if it differs only by rounding."""
    totals: dict[str, float] = defaultdict(float)
    for parent, weight in weights:
        totals[parent] += weight
    return {
        parent: 1.0 if abs(total - 1) < _ROUNDING_TOLERANCE else total
        for parent, total in totals.items()
    }


def normalize_rules(rules: Sequence[UnquotedRule], verbatim: Set[str] = frozenset()) -> list[Rule]:
    """Normalize the weights of each parent. A symbol that is never a parent becomes a terminal.

    verbatim : the parents whose weights are kept as written, if they are valid probabilities.
    """
    totals = compute_normalizers((rule.parent, rule.weight) for rule in rules)
    totals |= {parent: 1.0 for parent in verbatim if abs(totals[parent] - 1) <= SUM_TOLERANCE}
    return [
        Rule(
            parent,
            tuple([child if child in totals else Terminal(child) for child in children]),
            weight / totals[parent] if totals[parent] else None,
            pseudocount,
        )
        for parent, children, weight, pseudocount in rules
    ]


def is_single_field(symbol: str) -> bool:
    """Return whether `symbol` can be written as one field of a format without quotes."""
    return symbol.split() == [symbol] and not UNREADABLE_CHARACTER.search(symbol)
