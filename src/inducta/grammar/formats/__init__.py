"""The text formats of grammars, and their detection from the first rule."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Literal

from inducta.core.protocols import PathLike
from inducta.grammar.formats import johnson, nltk_format, weight_column
from inducta.grammar.formats.lines import check_rule_count, decode_grammar, split_lines
from inducta.grammar.formats.nltk_format import format_rule
from inducta.grammar.rules import Rule

__all__ = [
    "GrammarFormat",
    "decode_grammar",
    "format_rule",
    "format_rules",
    "parse_rules",
    "select_format",
]

GrammarFormat = Literal["nltk", "johnson"]


def parse_rules(text: str) -> tuple[list[Rule], str | None]:
    """Return the rules of `text` in any format, and its start symbol if it declares one."""
    check_rule_count(text)
    lines = split_lines(text)
    uncommented = [line for line in lines if not line.is_comment]
    is_johnson = bool(uncommented) and johnson.is_rule(uncommented[0].text)
    if is_johnson and not weight_column.has_trailing_probabilities(uncommented):
        return johnson.parse_lines(lines), None
    if uncommented and weight_column.has_leading_weight(uncommented[0].text):
        return weight_column.parse_weight_first(uncommented)
    return weight_column.parse_weight_last(uncommented) or nltk_format.parse_lines(lines)


def select_format(path: PathLike) -> GrammarFormat:
    """Return the format in which a grammar is saved to `path`."""
    return "johnson" if PurePath(path).suffix.lower() == ".lt" else "nltk"


def format_rules(rules: Sequence[Rule], start: str, format: GrammarFormat) -> str:
    """Return `rules` as text in `format` that parses to the same grammar, with `start` first."""
    rules = sorted(rules, key=lambda rule: rule.lhs != start)
    format_lines = nltk_format.format_lines if format == "nltk" else johnson.format_lines
    return "\n".join(format_lines(rules, start)) + "\n"
