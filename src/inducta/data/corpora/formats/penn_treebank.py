"""The parser of treebanks, in the styles of the Penn Treebank and the historical corpora."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import NamedTuple

from inducta.core.errors import InductaError
from inducta.data.corpora.formats.brackets import MAX_DEPTH, is_too_deep, parse_trees, split_chunks
from inducta.data.corpora.punctuation import has_punctuation_tag, is_punctuation, marks_pause
from inducta.data.corpora.records import ParserInput, RawUtterance, Word
from inducta.data.corpora.tree import Tree
from inducta.data.input_files import DecodedFile, get_extension

_SAMPLE_TREE_COUNT = 200
_EMPTY_WORD = re.compile(r"\*+[A-Za-z?][\w?]*\*(?:-\d+)?|\*-\d+")
_LABEL_SUFFIX = re.compile(r"(?<=.)[-=].*")
_METADATA_LABELS = ("ID", "CODE", "METADATA", "VERSION", "LB")
_SPLIT_MARK = re.compile(r"^[$@](?=.)|(?<=.)[$@]$")
"""In the historical corpora, this marks an emendation or the parts of a word that was split."""
_MIN_LEMMA_FRACTION = 0.9


class _Conventions(NamedTuple):
    """The conventions that apply to all the trees of a corpus."""

    is_annotated: bool
    """Whether labels have function tags and indices to remove. If not, `NP-1` is a category."""
    is_historical: bool
    """Whether there are ID and CODE nodes, and empty elements without a -NONE- tag."""
    has_lemmas: bool
    """Whether each leaf is a word, a hyphen and its lemma."""
    has_wrapped_words: bool
    """Whether each word has brackets of its own, as in `(NN (owl))`."""
    is_natural_language: bool
    """If not, as in a language of brackets, only a tag can identify punctuation."""


def parse_treebank(source: ParserInput) -> Iterator[RawUtterance]:
    """Yield the trees of all files, without punctuation, empty elements and metadata."""
    entries = ((file.name, *entry) for file in source.files for entry in _iter_trees(file))
    sample = list(islice(entries, _SAMPLE_TREE_COUNT))
    conventions = _detect_conventions(source.files, [tree for *_, tree in sample if tree])
    for name, line, original in chain(sample, entries):
        if original is None:
            yield from source.drop_row("brackets do not match", name, line)
            continue
        tree, removed, pauses = _prune_tree(original, conventions)
        words = tree.leaves() if tree else ()
        if tree is None or (removed and not words):
            yield from source.drop_row("no words", name)
        else:
            tagged = _extract_tagged_words(tree, len(words)) if source.needs_tags else ()
            yield RawUtterance(words, tagged=tagged, tree=tree, removed=removed, pauses=pauses)


def _iter_trees(file: DecodedFile) -> Iterator[tuple[int, Tree | None]]:
    """Yield each tree of `file`, or None if it is malformed, after its line number."""
    for line, chunk in split_chunks(file.text):
        if is_too_deep(chunk):
            cause = f"this tree is deeper than the limit of {MAX_DEPTH:,} levels"
            raise InductaError(cause, file=file.name, line=line)
        try:
            yield from ((line, tree) for tree in parse_trees(chunk))
        except InductaError:
            yield line, None


def _detect_conventions(files: Sequence[DecodedFile], trees: Sequence[Tree]) -> _Conventions:
    """Detect the conventions of `files` from their text and from their first `trees`."""
    nodes = [node for tree in trees for node in tree.subtrees()]
    leaves = [
        leaf
        for node in nodes
        if node.label not in _METADATA_LABELS
        for leaf in node.children
        if isinstance(leaf, str)
    ]
    is_historical = any(get_extension(file.name) == ".psd" for file in files) or any(
        isinstance(child, Tree) and child.label in _METADATA_LABELS
        for tree in trees
        if not tree.label
        for child in tree.children
    )
    words = [leaf for leaf in leaves if leaf[0] != "*" and leaf != "0"]
    lemma_count = sum("-" in word[1:-1] for word in words)
    has_wrapped_words = _has_wrapped_words(nodes)
    return _Conventions(
        is_historical or any("-NONE-" in file.text or "-<" in file.text for file in files),
        is_historical,
        is_historical and lemma_count > _MIN_LEMMA_FRACTION * len(words),
        has_wrapped_words,
        has_wrapped_words or any(re.search(r"[^\W\d]{2}|[^\W\x00-\u024f]", word) for word in words),
    )


def _has_wrapped_words(nodes: Sequence[Tree]) -> bool:
    """Return whether the innermost brackets are words, and not the nodes of empty rules."""
    only_children = (node.children[0] for node in nodes if len(node.children) == 1)
    inner = [child for child in only_children if isinstance(child, Tree) and _is_flat(child)]
    phrases = [node for node in nodes if any(isinstance(child, str) for child in node.children)]
    words = [node.label for node in inner if not node.children and not node.label.isupper()]
    categories = {node.label for node in nodes if not _is_flat(node)}
    return (
        len(words) >= max(len(phrases), 1)
        and len(phrases) == sum(bool(node.children) for node in inner)
        and categories.isdisjoint(words)
    )


def _is_flat(tree: Tree) -> bool:
    return all(isinstance(child, str) for child in tree.children)


def convert_tree(tree: Tree) -> RawUtterance:
    """Convert `tree` to an utterance, which is tagged if every word has a preterminal."""
    leaves = tree.leaves()
    return RawUtterance(leaves, tagged=_extract_tagged_words(tree, len(leaves)), tree=tree)


def _extract_tagged_words(tree: Tree, word_count: int) -> tuple[Word, ...]:
    """Return the words of `tree`, or () unless all `word_count` of them have a preterminal.

    A word's relation is `parent>phrase` for the largest phrase that starts with the word: the
    `if` of `(VP (VB see) (SBAR (IN if) ...` has `vp>sbar`.
    """
    words: list[Word] = []
    path: list[Tree] = []
    relation = ""
    for node in tree.walk():
        if node is None:
            path.pop()
        elif isinstance(node, Tree):
            if path and not relation and node.children and isinstance(node.children[0], Tree):
                relation = f"{path[-1].label}>{node.label}".lower()
            path.append(node)
        elif len(path) > 1 and len(path[-1].children) == 1:
            is_clitic = node.startswith(("'", "n't"))
            tag, lemma, position = path[-1].label, node.lower(), len(words) + 1
            words.append(
                Word(node, tag, lemma, relation=relation, position=position, is_clitic=is_clitic)
            )
            relation = ""
    return tuple(words) if len(words) == word_count else ()


def _prune_tree(
    tree: Tree, conventions: _Conventions
) -> tuple[Tree | None, tuple[str, ...], tuple[int, ...]]:
    """Return `tree` with only its words, the reason for each removal, and `Utterance.pauses`."""
    if conventions.has_wrapped_words:
        tree = _unwrap_words(tree)
    removed: list[str] = []
    pauses: list[int] = []
    word_count = 0
    roots: list[Tree | str] = []
    stack: list[tuple[Tree, list[Tree | str]]] = [(tree, roots)]
    for node in tree.walk():
        if isinstance(node, Tree):
            if conventions.is_historical and stack[-1][0].label in _METADATA_LABELS:
                node = Tree(stack[-1][0].label, node.children)  # its descendants are metadata too
            stack.append((node, []))
        elif node is None:
            subtree, children = stack.pop()
            if not subtree.label and len(children) == 1 and isinstance(children[0], Tree):
                stack[-1][1].append(children[0])  # the extra pair of brackets around a sentence
            elif children or not subtree.children:
                label = _remove_suffix(subtree.label) if conventions.is_annotated else subtree.label
                stack[-1][1].append(Tree(label or "ROOT", children))
        else:
            parent, siblings = stack[-1]
            word, reason = _convert_leaf(node, parent.label, len(parent.children) == 1, conventions)
            if reason:
                removed.append(reason)
                if reason == "punctuation" and marks_pause(word):
                    pauses.append(word_count)
            else:
                siblings.append(word)
                word_count += 1
    pruned = next((root for root in roots if isinstance(root, Tree)), None)
    return pruned, tuple(removed), tuple(pauses)


def _unwrap_words(tree: Tree) -> Tree:
    """Return `tree` with each innermost bracket replaced by the words in it."""
    stack: list[tuple[Tree, list[Tree | str]]] = [(tree, [])]
    for node in tree.walk():
        if isinstance(node, Tree):
            stack.append((node, []))
        elif node is not None:
            stack[-1][1].append(node)
        else:
            subtree, children = stack.pop()
            is_word = subtree is not tree and _is_flat(subtree)
            words = filter(None, [subtree.label, *children])
            stack[-1][1].extend(words if is_word else [Tree(subtree.label, children)])
    return next(root for root in stack[0][1] if isinstance(root, Tree))


@lru_cache(maxsize=100_000)
def _remove_suffix(label: str) -> str:
    return _LABEL_SUFFIX.sub("", label)


@lru_cache(maxsize=100_000)
def _convert_leaf(
    leaf: str, label: str, is_only_child: bool, conventions: _Conventions
) -> tuple[str, str | None]:
    """Return the word of `leaf`, whose parent has `label`, and any reason to remove it."""
    if conventions.is_historical and label in _METADATA_LABELS:
        return leaf, "metadata"
    word = _remove_lemma(leaf) if conventions.has_lemmas else leaf
    is_null = word == "*" or (leaf == "0" and not label.startswith(("NUM", "CD")))
    if "NONE-" in label or _EMPTY_WORD.fullmatch(word) or (conventions.is_historical and is_null):
        return leaf, "empty element"
    if conventions.is_historical:
        word = _SPLIT_MARK.sub("", word)
    is_mark = (
        is_punctuation(word, label)
        if conventions.is_natural_language
        else has_punctuation_tag(label)
    )
    return word.replace("\\*", "*"), "punctuation" if is_mark and is_only_child else None


def _remove_lemma(leaf: str) -> str:
    """Return the word of `word-lemma`. If both have hyphens, they have equally many."""
    parts = leaf.split("-")
    if leaf.startswith("*"):  # an empty element, with an index or a stray lemma
        return parts[0]
    return "-".join(parts[: (len(parts) + 1) // 2]) or leaf
