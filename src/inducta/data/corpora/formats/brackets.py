"""The syntax of labeled bracketings: detecting them, splitting a file into trees, and parsing."""

import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate

from inducta.core.errors import InductaError
from inducta.data.corpora.tree import Tree

MAX_DEPTH = 20_000
_SAMPLE_CHARACTERS = 50_000
_MAX_UNINDENTED_LINES = 500
_TOKEN = re.compile(r"\(\s*[^\s()]*|\)|[^\s()]+")
_COMMENT = re.compile(r"^(?:#[ #]|;;|%%|//|\*x\*|</?[A-Za-z][^<>\n]*>$).*", re.MULTILINE)
_BLOCK_COMMENT = re.compile(r"^/~?\*(?:.*\n(?!/~?\*))*?.*\*~?/ *$", re.MULTILINE)
"""A comment of CorpusSearch."""
_UNINDENTED_LINE = re.compile(r"\n(?=[^\s)])")
_TREE_START = re.compile(r"(?:\(\s+|\()?\((?P<label>[^\s()]*\w[^\s()]*)(?:\s+\S|\()")
_NESTED_WORD = re.compile(r"\([^\s()]+\s*\([^\s()]*\w[^\s()]*\s+[^\s()]+\s*\)")
_ROOT_CATEGORY = re.compile(
    r"(?i)(?:s|s1|sq|sinv|sbarq?|root|top|start|sent|sentence|frag|intj|[nvpic]p)(?:[-=].*)?"
)
_LITERAL_BRACKET = re.compile(r"\((-[LR]RB-|(?i:p[uo]n?c?t?)|\$\(|[^\w\s()]+) ([()])\)")
"""An unescaped bracket under a punctuation tag."""
_ESCAPES = {
    "-LRB-": "(",
    "-RRB-": ")",
    "-LCB-": "{",
    "-RCB-": "}",
    "-LSB-": "[",
    "-RSB-": "]",
    "*LRB*": "(",
    "*RRB*": ")",
    "\\/": "/",
}
_ESCAPE = re.compile("|".join(map(re.escape, _ESCAPES)))


def unescape_token(text: str) -> str:
    """Replace the Penn Treebank's escapes in `text`, such as -LRB-."""
    return _ESCAPE.sub(lambda match: _ESCAPES[match[0]], text)


def parse_trees(text: str) -> list[Tree]:
    """Parse the trees in `text` without pruning them. This is the inverse of `str(Tree)`.

    A backslash escapes a bracket, unless the brackets balance only if it does not.
    """
    if "\\(" in text or "\\)" in text:
        with suppress(InductaError):
            return parse_trees(text.replace("\\(", "-LRB-").replace("\\)", "-RRB-"))
    unescape = unescape_token if _ESCAPE.search(text) else str
    trees: list[Tree] = []
    stack: list[tuple[str, list[Tree | str]]] = []
    for token in _TOKEN.findall(text):
        if token[0] == "(":
            stack.append((unescape(token[1:].strip()), []))
        elif not stack:
            raise InductaError(f"{token!r} is outside all brackets")
        elif token == ")":
            tree = Tree(*stack.pop())
            (stack[-1][1] if stack else trees).append(tree)
        else:
            stack[-1][1].append(unescape(token))
    if stack:
        raise InductaError("a bracket is not closed")
    return trees


def may_be_treebank(text: str) -> bool:
    """Return whether `text` can be read as labeled bracketings, and not only as sentences."""
    if "(" not in text:
        return False
    chunks = _sample_chunks(text)
    return _has_tagged_words(chunks) or (bool(chunks) and all(map(_is_tree_with_words, chunks)))


def check_is_treebank(text: str, name: str) -> None:
    """Raise `InductaError` if `text`, which `may_be_treebank`, may equally be plain text.

    Flat trees and trees with lower-case labels resemble remarks, formulas and program code.
    """
    chunks = _sample_chunks(text)
    labels = set(_find_root_labels(chunks))
    has_start_symbol = len(labels) == 1 and all(
        label.isupper() or (label[0].isupper() and any(chunk.count("(") > 1 for chunk in chunks))
        for label in labels
    )
    if not (
        has_start_symbol or all(map(_ROOT_CATEGORY.fullmatch, labels)) or _has_tagged_words(chunks)
    ):
        cause = "this may be either bracketed trees or plain text"
        raise InductaError(cause, file=name, remedy="Pass --format trees or --format text")


def _sample_chunks(text: str) -> list[str]:
    sample_end = text.find("\n", _SAMPLE_CHARACTERS)
    chunks = [chunk for _, chunk in split_chunks(text if sample_end < 0 else text[:sample_end])]
    return chunks[:-1] if sample_end >= 0 and len(chunks) > 1 else chunks


def _find_root_labels(chunks: list[str]) -> list[str]:
    matches = (_TREE_START.match(chunk) for chunk in chunks if chunk.endswith(")"))
    return [match["label"] for match in matches if match]


def _has_tagged_words(chunks: list[str]) -> bool:
    """Return whether most `chunks` are trees, with preterminals and mostly not in lower case."""
    labels = [label for label in _find_root_labels(chunks) if not label.islower()]
    return 2 * len(labels) >= len(chunks) and any(map(_NESTED_WORD.search, chunks))


def _is_tree_with_words(chunk: str) -> bool:
    if is_too_deep(chunk):
        return True  # so that the parser reports the depth limit
    try:
        return bool(_TREE_START.match(chunk)) and all(
            tree.leaves() or _ROOT_CATEGORY.fullmatch(tree.label) for tree in parse_trees(chunk)
        )
    except InductaError:
        return False


def is_too_deep(chunk: str) -> bool:
    """Return whether the brackets of `chunk` nest more than `MAX_DEPTH` levels deep."""
    if chunk.count("(") <= MAX_DEPTH:
        return False
    depth_changes = (1 if bracket[0] == "(" else -1 for bracket in re.finditer("[()]", chunk))
    return any(depth > MAX_DEPTH for depth in accumulate(depth_changes))


def split_chunks(text: str) -> Iterator[tuple[int, str]]:
    """Yield the line number and text of each chunk that should contain complete trees.

    An unindented line starts a chunk, unless it continues the preceding tree. A missing bracket
    therefore invalidates only one tree.
    """
    blocks = _UNINDENTED_LINE.split(_escape_literal_brackets(_remove_comments(text)))
    start, line = 0, 1
    while start < len(blocks):
        end = _find_tree_end(blocks, start)
        chunk = "\n".join(blocks[start:end])
        if chunk.strip():
            yield line, chunk.strip()
        start, line = end, line + chunk.count("\n") + 1


def _remove_comments(text: str) -> str:
    text = textwrap.dedent(text)
    if "/*" in text or "/~*" in text:
        text = _BLOCK_COMMENT.sub(lambda match: "\n" * match[0].count("\n"), text)
    return _COMMENT.sub("", text)


def _escape_literal_brackets(text: str) -> str:
    if " ()" in text or " ))" in text:
        text = _LITERAL_BRACKET.sub(lambda match: str(Tree(match[1], match[2])), text)
    return text.replace("($( ", "($-LRB- ")  # NEGRA's tag for quotation marks and brackets


def _find_tree_end(blocks: list[str], start: int) -> int:
    """Return the end index at which brackets balance, or `start` + 1 if a new root comes first."""
    depth = 0
    root = _TOKEN.findall(blocks[start].partition("\n")[0])[:1]
    for index in range(start, min(len(blocks), start + _MAX_UNINDENTED_LINES)):
        block = blocks[index]
        if index > start and _TOKEN.findall(block.partition("\n")[0])[:1] == root:
            break
        depth += block.count("(") - block.count("\\(") - block.count(")") + block.count("\\)")
        if depth <= 0:
            return index + 1 if depth == 0 else start + 1
    return start + 1
