"""Labelling bracketed sentences, and reading a grammar from their trees."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from inducta.core.array_types import Ints
from inducta.data.corpora.corpus import Sentence
from inducta.data.corpora.tree import Tree
from inducta.data.corpora.vocabulary import UNKNOWN_TOKEN
from inducta.grammar.bracketing import Bracket, Bracketing
from inducta.grammar.grammar import Grammar
from inducta.grammar.integer_rules import START, IntegerRule, get_left_sides, rename_nonterminals
from inducta.grammar.rules import generate_unused_names
from inducta.induction.constituency.config import CONFIG
from inducta.induction.constituency.phrase_kinds import cluster_phrases
from inducta.induction.constituency.segments import SegmentedText
from inducta.induction.families import RuleCounts
from inducta.induction.objective import to_array
from inducta.induction.symbol_names import MAX_NAME_WORDS, name_nonterminals
from inducta.stats.dirichlet import normalize_by_group

_FRAGMENTS, _PUNCTUATION, _FIRST_KIND = START + 1, START + 2, START + 3
_FIRST_PRETERMINAL = _FIRST_KIND + CONFIG.phrase_kind_count
_LONG_PHRASE = 4  # words; longer phrases count as this long when they are grouped into kinds
_UNKNOWN_PSEUDOCOUNT = 0.01  # words that occur once, added to those of each preterminal


class _Role(IntEnum):
    """A word's position in its phrase. A preterminal for each lets the grammar keep the trees."""

    INNER = 0
    OPENS = 1
    CLOSES = 2


class Phrase(NamedTuple):
    """A bracket over the words `first` to `last` of a sentence, which is not all of them."""

    first: int
    last: int
    probability: float


class _Node(NamedTuple):
    """A nonterminal and its children. A child is a node, or the index of a token."""

    symbol: int
    children: list[_Node | int]
    start: int
    end: int
    probability: float = 1.0


def _assign_kinds(
    text: SegmentedText, tags: Ints, phrases: Sequence[Sequence[Phrase]], rng: np.random.Generator
) -> Iterator[int]:
    """Return the nonterminal of each of `phrases`, by its edge words, its length and its end."""
    rows = [
        (positions[first], positions[last], last == len(positions) - 1, last - first + 1)
        for positions, sentence_phrases in zip(text.positions, phrases, strict=True)
        for first, last, _ in sentence_phrases
    ]
    first, last, is_final, length = np.array(rows, int).reshape(-1, 4).T
    # The first word is usually the head, so it counts twice.
    columns = tags[first], tags[first], tags[last], is_final, np.minimum(length, _LONG_PHRASE)
    return iter((_FIRST_KIND + cluster_phrases(np.column_stack(columns), rng)).tolist())


def _build_nodes(
    token_count: int,
    word_indices: Sequence[int],
    tags: Sequence[int],
    phrases: Sequence[Phrase],
    kinds: Iterator[int],
) -> list[_Node]:
    """Return the nodes of one tree in preorder. `phrases` must be in preorder too."""
    opening = defaultdict(list)
    for first, last, probability in phrases:
        start, end = word_indices[first], word_indices[last] + 1
        opening[start].append(_Node(next(kinds), [], start, end, probability))
    ends = {*word_indices[-1:], *(word_indices[phrase.last] for phrase in phrases)}
    tag_by_index = dict(zip(word_indices, tags, strict=True))
    stack = [_Node(START, [], 0, token_count)]
    nodes = stack.copy()
    for index in range(token_count):
        symbol = _PUNCTUATION
        if index in tag_by_index:
            role = (
                _Role.OPENS if index in opening else _Role.CLOSES if index in ends else _Role.INNER
            )
            symbol = _FIRST_PRETERMINAL + len(_Role) * tag_by_index[index] + role
        for node in (*opening.get(index, ()), _Node(symbol, [index], index, index + 1)):
            while stack[-1].end <= index:
                stack.pop()
            stack[-1].children.append(node)
            stack.append(node)
            nodes.append(node)
    return nodes


def _smooth_counts(observed: RuleCounts, unknown: int, singletons: set[int]) -> RuleCounts:
    """Return `observed` with rules for unpunctuated sentences, unknown words and new word orders.

    Each word class derives the terminal `unknown` in proportion to its `singletons`, the words that
    occur once. START derives any sequence of the other symbols.
    """
    counts = defaultdict(float, observed)
    totals, singleton_counts = defaultdict[int, float](float), defaultdict[int, float](float)
    for rule, count in observed.items():
        totals[rule[0]] += count
        if _PUNCTUATION in rule[1:]:
            unpunctuated = tuple(symbol for symbol in rule if symbol != _PUNCTUATION)
            counts[unpunctuated] += CONFIG.unpunctuated_weight * count
        if rule[-1] < 0:
            singleton_counts[rule[0]] += count * (rule[-1] in singletons)
    for symbol, count in singleton_counts.items():
        counts[symbol, unknown] += CONFIG.fallback_weight * (count + _UNKNOWN_PSEUDOCOUNT)
    counts[START, _FRAGMENTS] = CONFIG.fallback_weight * totals.pop(START)
    for symbol, total in totals.items():
        counts[_FRAGMENTS, symbol, _FRAGMENTS] = counts[_FRAGMENTS, symbol] = total
    return counts


class TreeBank:
    """The labelled trees of `text`, from its tokens' `tags` and its sentences' `phrases`.

    frequencies : the weight of each sentence, in its original order, in the grammar's counts.

    `uses` has the count in the trees of each rule of `grammar`.
    """

    def __init__(
        self,
        text: SegmentedText,
        tags: Ints,
        phrases: Sequence[Sequence[Phrase]],
        frequencies: Mapping[Sentence, int],
        rng: np.random.Generator,
    ) -> None:
        kinds = _assign_kinds(text, tags, phrases, rng)
        self._stride = 1 if text.direction == "right" else -1
        self._trees = {
            tokens: _build_nodes(len(tokens), indices, tags[positions].tolist(), spans, kinds)
            for (tokens, indices, _), positions, spans in zip(
                text.sentences, text.positions, phrases, strict=True
            )
        }
        word_counts = Counter(token for tokens in self._trees for token in tokens)
        self._words = sorted({*word_counts, UNKNOWN_TOKEN})
        self._terminals = {word: ~index for index, word in enumerate(self._words)}
        observed = self._count_rules(frequencies)
        singletons = {self._terminals[word] for word, n in word_counts.items() if n == 1}
        counts = _smooth_counts(observed, self._terminals[UNKNOWN_TOKEN], singletons)
        rules = sorted(counts, key=lambda rule: (rule[0], -counts[rule], rule))
        self.grammar = self._build_grammar({rule: counts[rule] for rule in rules})
        self.uses = tuple(observed.get(rule, 0.0) for rule in rules)
        symbols = dict.fromkeys(rule[0] for rule in rules)
        self._names = dict(zip(symbols, self.grammar.nonterminals, strict=True))

    def _count_rules(self, frequencies: Mapping[Sentence, int]) -> RuleCounts:
        counts: RuleCounts = defaultdict(float)
        for tokens, nodes in self._trees.items():
            frequency = frequencies[tokens[:: self._stride]]
            for symbol, children, *_ in nodes:
                rhs = (
                    self._terminals[tokens[child]] if isinstance(child, int) else child.symbol
                    for child in children
                )
                counts[symbol, *rhs] += frequency
        return counts

    def _find_typical_phrases(self) -> dict[int, IntegerRule]:
        """Return the most frequent words at the head's edge of each nonterminal's phrases."""
        examples = defaultdict[int, Counter[Sentence]](Counter)
        for tokens, nodes in self._trees.items():
            for node in nodes[1:]:
                examples[node.symbol][tokens[node.start : node.end][:MAX_NAME_WORDS]] += 1
        return {
            symbol: tuple(map(self._terminals.__getitem__, max(counts, key=counts.__getitem__)))
            for symbol, counts in examples.items()
        }

    def _build_grammar(self, counts: RuleCounts) -> Grammar:
        """Name the symbols of `counts`, and return its grammar in the original word order."""
        symbols = sorted({rule[0] for rule in counts})
        ids, stride = {symbol: index for index, symbol in enumerate(symbols)}, self._stride
        counts = {
            rename_nonterminals((rule[0], *rule[1:][::stride]), ids.__getitem__): count
            for rule, count in counts.items()
        }
        yields = {ids[key]: words[::stride] for key, words in self._find_typical_phrases().items()}
        unknown = self._terminals[UNKNOWN_TOKEN]
        known_counts = {rule: count for rule, count in counts.items() if rule[-1] != unknown}
        names = name_nonterminals(known_counts, self._words, yields)
        for symbol, stem in (_FRAGMENTS, "FRAGMENTS"), (_PUNCTUATION, "PUNCTUATION"):
            if symbol in ids:
                names[ids[symbol]] = next(generate_unused_names(stem, {*names, *self._words}))
        probs = normalize_by_group(to_array(counts), get_left_sides(counts)).tolist()
        return Grammar.from_integer_rules(dict(zip(counts, probs, strict=True)), names, self._words)

    def build_bracketing(self, sentence: Sentence) -> Bracketing:
        """Return the tree of `sentence`, which must be in the corpus, and its brackets."""
        nodes = self._trees[tokens := sentence[:: self._stride]]
        subtrees: dict[int, Tree] = {}
        brackets = []
        for node in reversed(nodes):
            children = [
                tokens[child] if isinstance(child, int) else subtrees[id(child)]
                for child in node.children[:: self._stride]
            ]
            subtrees[id(node)] = Tree(label := self._names[node.symbol], children)
            if node.symbol != START and node.end - node.start > 1:
                start = node.start if self._stride == 1 else len(tokens) - node.end
                end = start + node.end - node.start
                brackets.append(Bracket(label, start, end, node.probability))
        brackets.sort(key=lambda bracket: (bracket.start, -bracket.end))
        return Bracketing(subtrees[id(nodes[0])], tuple(brackets))
