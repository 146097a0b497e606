"""`Grammar`: a probabilistic context-free grammar."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from html import escape
from itertools import accumulate, chain, islice, pairwise
from typing import Any, NamedTuple, Self, get_args

import numpy as np
lazy from nltk.grammar import CFG, PCFG

from inducta.core.array_types import Floats
from inducta.core.errors import InductaError, add_error_location, check_choice, check_minimum
from inducta.core.protocols import CorpusLike, PathLike, SentenceLike
from inducta.data.corpora.corpus import Sentence, as_sentence
from inducta.data.corpora.tree import Tree
from inducta.data.corpora.vocabulary import UNKNOWN_TOKEN
from inducta.data.reading import as_corpus
from inducta.execution.task import spawn_rngs
from inducta.grammar import formats, integer_rules
from inducta.grammar.bracketing import Bracketing, Span, bracket_tree
from inducta.grammar.formats import nltk_objects
from inducta.grammar.generation import generate_derivations
from inducta.grammar.integer_rules import START, IntegerRule
from inducta.grammar.prefix_probabilities import build_prefix_grammar
from inducta.grammar.rules import (
    Rule,
    Terminal,
    complete_probabilities,
    generate_unused_names,
    infer_start_symbol,
    normalize_symbols,
)
from inducta.grammar.tree_builder import TreeBuilder
from inducta.storage.atomic_write import write_file
from inducta.storage.file_input import read_bytes
lazy from inducta.grammar.normal_form import convert_to_normal_form
lazy from inducta.grammar.parsing import derivations
lazy from inducta.grammar.parsing.binarization import BinaryGrammar, binarize_rules
lazy from inducta.grammar.parsing.chart import Chart
lazy from inducta.grammar.parsing.span_posteriors import compute_span_posteriors
lazy from inducta.grammar.parsing.spans import EncodedSentences, check_sentence_length


class Parse(NamedTuple):
    """A tree and its log probability."""

    tree: Tree
    log_prob: float


def _map_distinct[Value](
    function: Callable[[list[Sentence]], Iterable[Value]], corpus: CorpusLike
) -> list[Value]:
    """Call `function` on the distinct sentences of `corpus`; return a value for each sentence."""
    sentences = list(as_corpus(corpus))
    distinct = list(dict.fromkeys(sentences))
    values = dict(zip(distinct, function(distinct), strict=True))
    return [values[sentence] for sentence in sentences]


class Grammar:
    """An immutable probabilistic context-free grammar, with rules of any shape.

    Methods with plural names take a corpus, a path or a list of sentences. They are much faster
    than a loop, because each distinct substring is parsed once.
    """

    coded: dict[IntegerRule, float]
    """The probability of each rule, in the representation of `inducta.grammar.integer_rules`."""

    def __init__(self, rules: Iterable[Rule], start: str | None = None) -> None:
        self.rules = tuple(complete_probabilities(map(normalize_symbols, rules)))
        if not self.rules:
            raise InductaError("the grammar has no rules")
        start = unicodedata.normalize("NFC", start or infer_start_symbol(self.rules))
        defined = dict.fromkeys(rule.lhs for rule in self.rules)
        check_choice("start", start, defined)
        nonterminals = {name: index for index, name in enumerate({start: None} | defined)}
        terminals: dict[str, int] = {}

        def encode_symbol(symbol: str | Terminal) -> int:
            if isinstance(symbol, str):
                return nonterminals.setdefault(symbol, len(nonterminals))
            return ~terminals.setdefault(symbol.text, len(terminals))

        self.coded = {
            tuple(map(encode_symbol, (rule.lhs, *rule.rhs))): rule.prob or 0.0
            for rule in self.rules
        }
        self.nonterminals, self.terminals = tuple(nonterminals), tuple(terminals)
        if START not in integer_rules.find_productive(self._active_rules):
            remedy = "Add a non-recursive rule"
            if undefined := ", ".join(self.undefined[:5]):
                remedy = (
                    f"There are no rules for {undefined}; put words in quotes, as in N -> 'dog'"
                )
            raise InductaError(f"no sentence can be derived from {start}", remedy=remedy)

    @classmethod
    def from_integer_rules(
        cls,
        rules: Mapping[IntegerRule, float],
        nonterminals: Sequence[str],
        terminals: Sequence[str],
    ) -> Self:
        """Build a grammar from integer `rules` and the names of their symbols, unvalidated."""
        grammar = cls.__new__(cls)
        grammar.coded = {rule: float(prob) for rule, prob in rules.items()}
        grammar.nonterminals, grammar.terminals = tuple(nonterminals), tuple(terminals)
        return grammar

    @classmethod
    def from_text(
        cls, text: str, start: str | None = None, *, file: PathLike | None = None
    ) -> Self:
        """Parse `text` in any grammar format, which is detected. Errors name `file`."""
        with add_error_location(file):
            rules, declared_start = formats.parse_rules(text)
            return cls(rules, start or declared_start)

    @classmethod
    def load(cls, path: PathLike, *, start: str | None = None, encoding: str | None = None) -> Self:
        """Read the grammar file `path`."""
        text = formats.decode_grammar(read_bytes(path), path, encoding)
        return cls.from_text(text, start, file=path)

    @classmethod
    def from_nltk(cls, grammar: CFG) -> Self:
        """Convert `grammar`, an `nltk.CFG` or `nltk.PCFG`."""
        return cls(nltk_objects.convert_from_nltk(grammar), str(grammar.start()))

    def to_nltk(self) -> PCFG:
        """Return the grammar as an `nltk.PCFG`."""
        return nltk_objects.convert_to_nltk(self.rules, self.start)

    def to_text(self, format: formats.GrammarFormat = "nltk") -> str:
        """Return the grammar as text in `format`: `nltk` or `johnson`."""
        check_choice("format", format, get_args(formats.GrammarFormat))
        return formats.format_rules(self.rules, self.start, format)

    def save(self, path: PathLike) -> None:
        """Write the grammar in Johnson's format if `path` ends in `.lt`, otherwise in NLTK's."""
        write_file(path, self.to_text(formats.select_format(path)))

    @property
    def start(self) -> str:
        """The start symbol."""
        return self.nonterminals[START]

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        """The rules, with their probabilities."""
        symbols: list[Any] = [*self.nonterminals, *map(Terminal, reversed(self.terminals))]
        return tuple(
            Rule(symbols[rule[0]], tuple(symbols[child] for child in rule[1:]), prob)
            for rule, prob in self.coded.items()
        )

    @property
    def undefined(self) -> list[str]:
        """The nonterminals that are used but have no rules, and so derive nothing."""
        defined = {rule[0] for rule in self.coded}
        used = {symbol for rule in self.coded for symbol in rule if symbol >= 0}
        return [self.nonterminals[symbol] for symbol in sorted(used - defined)]

    @property
    def self_embedding(self) -> list[str]:
        """The nonterminals that can derive themselves with tokens on both sides."""
        symbols = integer_rules.find_self_embedding(self._active_rules)
        return [self.nonterminals[symbol] for symbol in symbols]

    @property
    def vocabulary(self) -> Collection[str]:
        """The terminals, and the words of those that have several."""
        return self._terminal_ids.keys()

    def with_probs(self, probs: Iterable[float]) -> Self:
        """Return a copy with the probabilities `probs`, in the order of `rules`."""
        rules = zip(self.rules, probs, strict=True)
        return type(self)((replace(rule, prob=float(prob)) for rule, prob in rules), self.start)

    def to_chomsky_normal_form(self) -> Self:
        """Return a grammar of rules A -> B C and A -> 'word' with equal sentence probabilities."""
        rules, old_ids = convert_to_normal_form({r: self.coded[r] for r in self._active_rules})
        old_count = integer_rules.count_nonterminals(self._active_rules)
        new_names = generate_unused_names("X", set(self.nonterminals))
        names = [self.nonterminals[i] if i < old_count else next(new_names) for i in old_ids]
        return self.from_integer_rules(rules, names, self.terminals)

    @cached_property
    def _active_rules(self) -> list[IntegerRule]:
        """The rules of positive probability."""
        return [rule for rule, prob in self.coded.items() if prob > 0]

    @cached_property
    def _weights(self) -> Floats:
        return np.array([self.coded[rule] for rule in self._active_rules])

    @cached_property
    def _terminal_ids(self) -> dict[str, int]:
        words = dict.fromkeys(chain(self.terminals, *self._multiword_terminals.values()))
        return {word: index for index, word in enumerate(words)}

    @cached_property
    def _multiword_terminals(self) -> dict[str, list[str]]:
        """The words of each terminal that has several, such as 'San Remo'."""
        return {text: words for text in self.terminals if len(words := text.split()) > 1}

    def split_multiword_tokens(self, tokens: Iterable[str]) -> Sentence:
        """Return `tokens`, with each that is a multi-word terminal replaced by its words."""
        get_words = self._multiword_terminals.get
        return tuple(word for token in tokens for word in get_words(token, [token]))

    @cached_property
    def _word_rules(self) -> list[IntegerRule]:
        """`_active_rules`, with each multi-word terminal replaced by its words."""
        ids = self._terminal_ids
        expansions = {
            ~ids[text]: [~ids[word] for word in words]
            for text, words in self._multiword_terminals.items()
        }
        if not expansions:
            return self._active_rules
        return [
            tuple(part for symbol in rule for part in expansions.get(symbol, [symbol]))
            for rule in self._active_rules
        ]

    def split_multiword_terminals(self) -> Self:
        """Return a grammar with equal sentence probabilities, whose rules have single words."""
        if not self._multiword_terminals:
            return self
        probs: dict[IntegerRule, float] = defaultdict(float)
        for rule, prob in zip(self._word_rules, self._weights, strict=True):
            probs[rule] += prob
        return self.from_integer_rules(probs, self.nonterminals, list(self._terminal_ids))

    @cached_property
    def _binary_grammar(self) -> BinaryGrammar:
        return binarize_rules(self._word_rules)

    @cached_property
    def _prefix_grammar(self) -> tuple[BinaryGrammar, Floats] | None:
        rules, weights = build_prefix_grammar(self._word_rules, self._weights)
        return (binarize_rules(rules), weights) if rules else None

    @cached_property
    def _terminal_tree_builder(self) -> TreeBuilder:
        return TreeBuilder(self._active_rules, self.nonterminals, list(self._terminal_ids))

    @cached_property
    def _word_tree_builder(self) -> TreeBuilder:
        return TreeBuilder(self._word_rules, self.nonterminals, list(self._terminal_ids))

    def encode_sentence(self, sentence: Sentence) -> list[int]:
        """Return the terminal ids of `sentence`. An unknown word has the id of `<unk>`, or -1."""
        get_id = self._terminal_ids.get
        unknown_id = get_id(UNKNOWN_TOKEN, -1)
        if self._multiword_terminals:
            sentence = self.split_multiword_tokens(sentence)
        return [get_id(word, unknown_id) for word in sentence]

    def build_chart(self, sentences: Iterable[Sentence]) -> Chart:
        """Return the chart of `sentences` under the rules of positive probability."""
        encoded = EncodedSentences(list(map(self.encode_sentence, sentences)))
        return Chart(self._binary_grammar, encoded)

    def _build_tree(self, derivation: derivations.Derivation, sentence: Sentence = ()) -> Tree:
        """Return the tree of `derivation`. If `sentence` is given, its tokens are the leaves."""
        tree = self._terminal_tree_builder.build_tree(derivation)
        if sentence and self._multiword_terminals and len(tree.leaves()) != len(sentence):
            sentence = self.split_multiword_tokens(sentence)
            tree = self._word_tree_builder.build_tree(derivation)
        may_have_unknown = sentence and UNKNOWN_TOKEN in self._terminal_ids
        return tree.with_leaves(sentence) if may_have_unknown else tree

    def log_prob(self, sentence: SentenceLike) -> float:
        """Return the natural log probability of `sentence` over all parses; -inf if it has none."""
        return self.log_probs([sentence])[0]

    def log_probs(self, corpus: CorpusLike) -> list[float]:
        """Return the `log_prob` of each sentence of `corpus`."""
        return _map_distinct(
            lambda sentences: self.build_chart(sentences).compute_log_probs(self._weights).tolist(),
            corpus,
        )

    def prefix_log_probs(self, corpus: CorpusLike) -> list[float]:
        """Return, for each string of `corpus`, the log probability that a sentence starts so."""

        def compute_log_probs(prefixes: Sequence[Sentence]) -> Iterable[float]:
            log_probs = np.full(len(prefixes), -np.inf)
            if self._prefix_grammar:
                rules, weights = self._prefix_grammar
                encoded = EncodedSentences(list(map(self.encode_sentence, prefixes)))
                log_probs = Chart(rules, encoded).compute_log_probs(weights)
            return np.where(list(map(bool, prefixes)), log_probs, 0.0).tolist()

        return _map_distinct(compute_log_probs, corpus)

    def surprisal(self, sentence: SentenceLike) -> list[float]:
        """Return -log2 P(token | preceding tokens) for each token of `sentence` and for its end.

        It is infinite from the first token that makes the prefix ungrammatical.
        """
        return self.surprisals([sentence])[0]

    def surprisals(self, corpus: CorpusLike) -> list[list[float]]:
        """Return the `surprisal` of each sentence of `corpus`."""

        def iter_surprisals(sentences: Sequence[Sentence]) -> Iterator[list[float]]:
            check_sentence_length(max(map(len, sentences), default=0), "a grammar's surprisal")
            prefixes = sorted({words[:end] for words in sentences for end in range(len(words) + 1)})
            by_prefix = dict(zip(prefixes, self.prefix_log_probs(prefixes), strict=True))
            for words, log_prob in zip(sentences, self.log_probs(sentences), strict=True):
                log_probs = [*(by_prefix[words[:end]] for end in range(len(words) + 1)), log_prob]
                yield [
                    (before - after) / math.log(2) if after > -math.inf else math.inf
                    for before, after in pairwise(log_probs)
                ]

        return _map_distinct(iter_surprisals, corpus)

    def parse(self, sentence: SentenceLike) -> Tree | None:
        """Return the most probable tree of `sentence`, or None if it has no parse."""
        return self.parses([sentence])[0]

    def parses(self, corpus: CorpusLike) -> list[Tree | None]:
        """Return the `parse` of each sentence of `corpus`."""

        def iter_best_trees(sentences: Sequence[Sentence]) -> Iterator[Tree | None]:
            best = derivations.find_best_derivations(self.build_chart(sentences), self._weights)
            for derivation, sentence in zip(best, sentences, strict=True):
                yield self._build_tree(derivation, sentence) if derivation else None

        return _map_distinct(iter_best_trees, corpus)

    def _compute_span_probs(self, tokens: Sentence, spans: Sequence[Span]) -> Iterable[float]:
        """Return the posterior probability that each of `spans` of `tokens` is a constituent."""
        offsets = [0, *accumulate(len(self.split_multiword_tokens([token])) for token in tokens)]
        word_spans = [(offsets[start], offsets[end]) for start, end in spans]
        token_ids = self.encode_sentence(tokens)
        return compute_span_posteriors(self._binary_grammar, self._weights, token_ids, word_spans)

    def compute_bracketings(self, corpus: CorpusLike) -> list[Bracketing | None]:
        """Return the best `tree` of each sentence of `corpus` and its `brackets`; None if unparsed.

        A bracket has a `label`, `start`, `end` and `probability`: the posterior probability, given
        this grammar and the sentence, that the span is a constituent with any label.
        """

        def iter_bracketings(sentences: Sequence[Sentence]) -> Iterator[Bracketing | None]:
            for tree in self.parses(sentences):
                yield bracket_tree(tree, self._compute_span_probs) if tree else None

        return _map_distinct(iter_bracketings, corpus)

    def best_parses(self, sentence: SentenceLike, k: int) -> list[Parse]:
        """Return up to `k` (tree, log probability) pairs for `sentence`, most probable first."""
        check_minimum("k", k, 0)
        (forest,) = self.build_chart([words := as_sentence(sentence)]).iter_forests()
        ranked = islice(derivations.iter_ranked_derivations(forest, self._weights), k)
        return [Parse(self._build_tree(rules, words), log_prob) for log_prob, rules in ranked]

    def sample_parses(self, sentence: SentenceLike, n: int, *, seed: int = 0) -> list[Tree]:
        """Sample `n` trees of `sentence` in proportion to their probability; none if unparsed."""
        check_minimum("n", n, 0)
        (forest,) = self.build_chart([words := as_sentence(sentence)]).iter_forests()
        samples = derivations.sample_derivations(forest, self._weights, *spawn_rngs(seed, 1))
        return [self._build_tree(derivation, words) for derivation in islice(samples, n)]

    def parse_count(self, sentence: SentenceLike) -> int | float:
        """Return the exact number of trees of `sentence`, or infinity if a parse has a cycle."""
        return self.parse_counts([sentence])[0]

    def parse_counts(self, corpus: CorpusLike) -> list[int | float]:
        """Return the `parse_count` of each sentence of `corpus`."""

        def iter_counts(sentences: Sequence[Sentence]) -> Iterator[int | float]:
            for forest in self.build_chart(sentences).iter_forests():
                yield from forest.count_parses(len(self._active_rules))

        return _map_distinct(iter_counts, corpus)

    def expected_counts(self, corpus: CorpusLike) -> dict[Rule, float]:
        """Return each rule's expected number of uses in the parses of `corpus`."""
        types = as_corpus(corpus).types
        frequencies = np.array(list(types.values()), float)
        _, counts = self.build_chart(types).compute_expected_counts(self._weights, frequencies)
        active = dict(zip(self._active_rules, counts.tolist(), strict=True))
        return dict(zip(self.rules, (active.get(rule, 0.0) for rule in self.coded), strict=True))

    def sample_trees(self, n: int = 1, *, seed: int = 0) -> Iterator[Tree]:
        """Sample `n` trees, conditioned on their being finite."""
        check_minimum("n", n, 0)
        samples = generate_derivations(self._active_rules, self._weights, *spawn_rngs(seed, 1))
        return map(self._build_tree, islice(samples, n))

    def sample(self, n: int = 1, *, seed: int = 0) -> list[Sentence]:
        """Sample `n` sentences."""
        return [tree.leaves() for tree in self.sample_trees(n, seed=seed)]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Grammar):
            return False
        return self.start == other.start and set(self.rules) == set(other.rules)

    def __hash__(self) -> int:
        return hash(frozenset(self.rules))

    def __str__(self) -> str:
        rounded = [replace(rule, prob=float(f"{rule.prob:.4g}")) for rule in self.rules]
        return formats.format_rules(rounded, self.start, "nltk").rstrip()

    def __repr__(self) -> str:
        return f"<Grammar of {len(self.coded):,} rules, starting at {self.start}>"

    def _repr_html_(self) -> str:
        return f"<pre>{escape(str(self))}</pre>"
