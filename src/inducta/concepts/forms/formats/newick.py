"""Parsing trees in Newick notation, alone or in the TREES block of a Nexus file.

Nexus follows Maddison, Swofford and Maddison (1997). Both formats share one tokenizer.
"""

import math
import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from inducta.concepts.forms.formats.builder import (
    MAX_NODES,
    TOO_LARGE,
    build_structure,
    validate_sigma,
)
from inducta.concepts.forms.structure import Structure
from inducta.core.errors import InductaError
from inducta.data.spreadsheets.number_parsing import parse_number

_QUOTED = r"'(?:[^']|'')*+'"
_STATEMENT_DELIMITER = re.compile(rf"(?<![^\s(),=\];]){_QUOTED}|[\[;]")
_BRACKET = re.compile(r"[\[\]]")
_TREE_TOKEN = re.compile(rf"""{_QUOTED}|"[^"]*"|[(),:]|[^(),:\s][^(),:]*""")
_WORD = re.compile(rf"{_QUOTED}|[,=]|[^\s,=]+")
_TREE_COMMAND = re.compile(rf"\s*u?tree\b\s*(\*?)\s*(?:{_QUOTED}|[^=(])*+=?", re.IGNORECASE)
_SIGMA_COMMENT = re.compile(r"\[&sigma=(\d+\.?\d*(?:e[+-]?\d+)?)\]")


class TreeStatement(NamedTuple):
    """The unparsed text of one tree, without comments.

    labels : the taxon that each token stands for, in a Nexus file.
    is_default : whether a Nexus file marks the tree with an asterisk.
    """

    text: str
    line: int
    sigma: float | None = None
    labels: Mapping[str, str] | None = None
    is_default: bool = False


def is_nexus(text: str) -> bool:
    """Return whether `text` starts like a Nexus file."""
    return text.lstrip()[:6].upper() == "#NEXUS"


def list_trees(text: str, source: str) -> list[TreeStatement]:
    """Return the trees in the Newick or Nexus `text`, of which there is at least one."""
    statements = _iter_statements(text, source)
    trees = list(_iter_nexus_trees(statements) if is_nexus(text) else statements)
    if not trees:
        raise InductaError("there is no tree in this file", file=source)
    return trees


def _iter_statements(text: str, source: str) -> Iterator[TreeStatement]:
    """Yield the non-blank text before each `;` and at the end. Comments can be nested."""
    parts: list[str] = []
    position, line, sigma = 0, 1, None
    while True:
        match = _STATEMENT_DELIMITER.search(text, position)
        parts.append(text[position : match.start() if match else None])
        if match is None or match[0] == ";":
            if (statement := "".join(parts)).strip():
                yield TreeStatement(statement, line, sigma)
            if match is None:
                return
            parts, line, sigma = [], line + statement.count("\n"), None
            position = match.end()
        elif match[0] == "[":
            position = _find_comment_end(text, match.start(), source)
            comment = text[match.start() : position]
            parts.append("\n" * comment.count("\n"))
            if declared := _SIGMA_COMMENT.fullmatch(comment):
                sigma = validate_sigma(float(declared[1]), source)
        else:
            parts.append(match[0])
            position = match.end()


def _find_comment_end(text: str, start: int, source: str) -> int:
    depth = 0
    for bracket in _BRACKET.finditer(text, start):
        if (depth := depth + (1 if bracket[0] == "[" else -1)) == 0:
            return bracket.end()
    line = text.count("\n", 0, start) + 1
    raise InductaError("a comment is not closed with ']'", file=source, line=line)


def _iter_nexus_trees(statements: Iterator[TreeStatement]) -> Iterator[TreeStatement]:
    """Yield each TREE command, with the labels that TRANSLATE or else TAXLABELS define."""
    block, taxa = "", dict[str, str]()
    labels = taxa
    for statement in statements:
        text = re.sub(r"(?i)^\s*#NEXUS", "", statement.text)
        command, *rest = text.split(maxsplit=1) or [""]
        command, arguments = command.lower(), "".join(rest)
        if command == "begin":
            block, labels = arguments.strip().lower(), taxa
        elif command == "taxlabels":
            names = [_unquote(word) for word in _WORD.findall(arguments)]
            numbers = {str(number): name for number, name in enumerate(names, 1)}
            taxa = numbers | {name.casefold(): name for name in names}
        elif block == "trees" and command == "translate":
            words = [_unquote(word) for word in _WORD.findall(arguments) if word != ","]
            labels = taxa | dict(zip(map(str.casefold, words[::2]), words[1::2], strict=False))
        elif block == "trees" and (prefix := _TREE_COMMAND.match(text)):
            line = statement.line + text.count("\n", 0, prefix.end())
            yield TreeStatement(
                text[prefix.end() :], line, statement.sigma, labels, bool(prefix[1])
            )


def _unquote(token: str) -> str:
    if len(token) > 1 and token[0] == token[-1] and token[0] in "'\"":
        return token[1:-1].replace("''", "'")
    return token.replace("_", " ")


def parse_tree(tree: TreeStatement, source: str) -> Structure:
    """Return the structure of `tree`. The leaves are the entities; internal labels are ignored."""
    names: dict[Hashable, str] = {}
    lengths: dict[int, float] = {}
    parents, node, previous, labels = [-1], 0, "", tree.labels or {}

    def make_error(cause: str, position: int) -> InductaError:
        line = tree.line + tree.text.count("\n", 0, position)
        return InductaError(f"invalid Newick: {cause}", file=source, line=line)

    for match in _TREE_TOKEN.finditer(tree.text):
        token = match[0].strip()
        if previous == ":" and token not in (",", ")", ":"):
            if (length := parse_number(token)) is None or math.isnan(length):
                raise make_error(f"expected a length, got {token!r}", match.start())
            lengths.setdefault(node, length)  # Rich Newick adds :support:probability
        elif token in (",", ")") and parents[node] < 0:
            raise make_error(f"{token!r} is outside all parentheses", match.start())
        elif token == "," or (token == "(" and previous in ("", "(", ",")):
            parents.append(node if token == "(" else parents[node])
            if (node := len(parents) - 1) > 2 * MAX_NODES:
                raise InductaError(TOO_LARGE, file=source)
        elif token == ")":
            node = parents[node]
        elif token == "(" or (token != ":" and previous not in ("(", ",", ")")):
            raise make_error(f"unexpected {token[:60]!r}", match.start())
        elif token != ":" and previous != ")":
            name = _unquote(token)
            names[node] = labels.get(name.casefold(), name)
        previous = token
    if node != 0:
        raise make_error("a parenthesis is not closed", len(tree.text.rstrip()))
    edges = [
        (parent, child, max(lengths[child], 0) if child in lengths else None)
        for child, parent in enumerate(parents)
        if child
    ]
    notes: Sequence[str] = ()
    if count := sum(length < 0 for child, length in lengths.items() if child):
        notes = (f"Negative branch lengths, as neighbour joining gives, were set to 0: {count:,}.",)
    return replace(build_structure(names, edges, source), sigma=tree.sigma, notes=tuple(notes))
