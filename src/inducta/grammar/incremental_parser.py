"""Word-by-word parsing with limited memory, which models garden-path effects.

An analysis is a leftmost derivation up to the current word, with a stack of predicted symbols. Beam
search keeps the most probable analyses (Roark 2001); a particle filter keeps a random sample (Levy,
Reali and Griffiths 2009). Both use exact one-word lookahead, so left recursion terminates.
"""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import count
from random import Random
from typing import NamedTuple, get_args

import numpy as np
lazy from scipy.sparse import csc_array, eye_array
lazy from scipy.sparse.linalg import splu

from inducta.core.errors import InductaError, check_choice, check_minimum, check_range
from inducta.core.formatting import format_table
from inducta.core.option_types import IncrementalMethod
from inducta.core.protocols import SentenceLike
from inducta.core.provenance import Provenance, compute_sha256
from inducta.core.result import JsonObject, serialize_metadata
from inducta.data.corpora.corpus import as_sentence
from inducta.data.corpora.tree import Tree
from inducta.data.corpora.vocabulary import END_TOKEN
from inducta.grammar.grammar import Grammar
from inducta.grammar.integer_rules import START, IntegerRule
from inducta.grammar.partition_function import compute_finite_weights, compute_partition_function
from inducta.grammar.rules import hash_rules

MAX_WIDTH = 100_000
_MAX_AGENDA_SIZE = 2_000_000
Symbols = tuple[int, ...]


class _Analysis(NamedTuple):
    rule_ids: tuple[int, ...]
    predicted: Symbols

    @property
    def is_expandable(self) -> bool:
        """Whether the next predicted symbol is a nonterminal."""
        return bool(self.predicted) and self.predicted[0] >= 0


_AnalysisProbs = dict[_Analysis, float]


class PartialParse(NamedTuple):
    """A tree whose predicted phrases are empty, and its probability among the retained analyses."""

    tree: Tree
    prob: float


class ParserState(NamedTuple):
    """The state after `word`. `surprisal_bits` is the parser's estimate: infinite after failure."""

    word: str
    surprisal_bits: float
    exact_surprisal_bits: float
    analyses: tuple[PartialParse, ...]


@dataclass(frozen=True, repr=False)
class IncrementalParse:
    """The result of `parse_incrementally`: a state for each word, and one for the sentence end."""

    states: tuple[ParserState, ...]
    provenance: Provenance
    interrupted = False

    @property
    def tree(self) -> Tree | None:
        """The most probable complete analysis, or None if the parser retained none."""
        return analyses[0].tree if (analyses := self.states[-1].analyses) else None

    def to_json(self, max_analyses: int = 3) -> JsonObject:
        """Return the result as JSON-serializable values, with `max_analyses` analyses per word."""
        words = [
            {
                "word": word,
                "surprisal_bits": bits,
                "exact_surprisal_bits": exact_bits,
                "readings": [{"tree": str(t), "share": p} for t, p in analyses[:max_analyses]],
            }
            for word, bits, exact_bits, analyses in self.states
        ]
        return {"tree": self.tree and str(self.tree), "words": words} | serialize_metadata(self)

    def to_text(self, max_analyses: int = 3) -> str:
        """Return a table of the words, each with its `max_analyses` most probable analyses."""
        rows = []
        for word, bits, exact_bits, analyses in self.states:
            word_cells = [word, f"{bits:.2f}", f"{exact_bits:.2f}"]
            for tree, prob in analyses[:max_analyses]:
                rows.append([*word_cells, f"{prob:.3f}", str(tree)])
                word_cells = [""] * 3
            rows += [] if analyses else [[*word_cells, "", "no analysis is left"]]
        return format_table(["Word", "Surprisal", "Exact", "Probability", "Analysis"], rows, (0, 4))

    __repr__ = __str__ = to_text


class _Lookahead:
    """Left-corner probabilities of a grammar, conditioned on finite trees.

    A `word` is a terminal as it appears in an integer rule, or None for the sentence end.
    """

    def __init__(self, grammar: Grammar) -> None:
        rules, probs = list(grammar.coded), np.array(list(grammar.coded.values()))
        size = len(grammar.nonterminals)
        self.partition = compute_partition_function(rules, probs, size)
        probs = compute_finite_weights(rules, probs, self.partition)
        probs /= np.maximum(self.partition[[rule[0] for rule in rules]], 1e-300)
        unlexicalized_probs = probs * [min(rule) >= 0 for rule in rules]
        self.empty_probs = compute_partition_function(rules, unlexicalized_probs, size).tolist()
        self.expansions: dict[int, list[tuple[int, Symbols, float]]] = defaultdict(list)
        corners: dict[tuple[int, int], float] = defaultdict(float)
        for rule_id, (rule, prob) in enumerate(zip(rules, probs.tolist(), strict=True)):
            self.expansions[rule[0]] += [(rule_id, rule[1:], prob)] if prob > 0 else []
            for child in rule[1:]:
                corners[rule[0], child] += prob
                prob *= self.empty_probs[child] if child >= 0 else 0.0
        width = size + len(grammar.terminals) + 1  # a terminal is a negative column index
        heads, children = np.array(list(corners), np.intp).reshape(-1, 2).T
        table = csc_array((list(corners.values()), (heads, children % width)), (size, width))
        closure = splu(eye_array(size, format="csc") - table[:, :size])
        self.get_corner_probs = cache(
            lambda word: closure.solve(table[:, [word]].toarray())[:, 0].tolist()
        )
        self.get_expansions = cache(self._filter_expansions)

    def compute_prob(self, symbols: Symbols, word: int | None) -> float:
        """Return the probability that the yield of `symbols` starts with `word`."""
        total, empty_prob = 0.0, 1.0
        for symbol in symbols:
            if symbol < 0:
                return total + empty_prob * (symbol == word)
            if word is not None:
                total += empty_prob * max(self.get_corner_probs(word)[symbol], 0.0)
            if not (empty_prob := empty_prob * self.empty_probs[symbol]):
                break
        return total if word is not None else empty_prob

    def _filter_expansions(self, symbol: int, word: int | None) -> list[tuple[int, Symbols, float]]:
        """Return the expansions of `symbol` whose yield can start with `word` or be empty."""
        return [
            (rule_id, children, prob)
            for rule_id, children, prob in self.expansions[symbol]
            if self.compute_prob(children, word) > 1e-200 or self.compute_prob(children, None)
        ]

    def expand(self, analysis: _Analysis, word: int | None) -> Iterator[tuple[_Analysis, float]]:
        """Yield `analysis` extended by each applicable rule, with the rule's probability."""
        rule_ids, predicted = analysis
        for rule_id, children, prob in self.get_expansions(predicted[0], word):
            yield _Analysis((*rule_ids, rule_id), children + predicted[1:]), prob


def _advance_beam(
    lookahead: _Lookahead, beam: _AnalysisProbs, word: int | None, width: int
) -> _AnalysisProbs:
    """Return the `width` most probable extensions of `beam` to `word`, by A* search."""
    agenda: list[tuple[float, int, _Analysis, float]] = []
    extensions: _AnalysisProbs = {}
    tie_breaker = count()

    def push_analysis(analysis: _Analysis, prob: float) -> None:
        if priority := prob * lookahead.compute_prob(analysis.predicted, word):
            heapq.heappush(agenda, (-priority, next(tie_breaker), analysis, prob))

    for analysis, prob in beam.items():
        push_analysis(analysis, prob)
    while agenda and len(extensions) < width:
        if len(agenda) > _MAX_AGENDA_SIZE:
            cause = f"beam search exceeded the limit of {_MAX_AGENDA_SIZE:,} pending analyses"
            raise InductaError(cause, remedy='Use the method "particles"')
        *_, analysis, prob = heapq.heappop(agenda)
        if analysis.is_expandable:
            for expanded, rule_prob in lookahead.expand(analysis, word):
                push_analysis(expanded, prob * rule_prob)
        else:
            extensions[analysis] = prob
    return extensions


def _advance_particles(
    lookahead: _Lookahead, particles: _AnalysisProbs, word: int | None, width: int, rng: Random
) -> _AnalysisProbs:
    """Resample `width` of `particles` by their probability of `word`, and extend each randomly."""

    def sample_analyses(probs: _AnalysisProbs, size: int) -> tuple[list[_Analysis], float]:
        weights = [
            p * lookahead.compute_prob(predicted, word) for (_, predicted), p in probs.items()
        ]
        total = sum(weights)
        return rng.choices(list(probs), weights, k=size) if total else [], total

    (samples, word_prob), counts = sample_analyses(particles, width), Counter[_Analysis]()
    for analysis in samples:
        while analysis.is_expandable:
            (analysis,), _ = sample_analyses(dict(lookahead.expand(analysis, word)), 1)
        counts[analysis] += 1
    return {analysis: word_prob * counts[analysis] / width for analysis in counts}


def _build_partial_tree(grammar: Grammar, rules: list[IntegerRule], analysis: _Analysis) -> Tree:
    """Return the tree of `analysis`, in which predicted phrases have no children."""
    derivation = (rules[rule_id] for rule_id in analysis.rule_ids)
    stack: list[tuple[str, list[Tree | str], list[int]]] = [("", [], [START])]
    while len(stack) > 1 or stack[0][2]:
        label, children, pending = stack[-1]
        if not pending:
            stack.pop()
            stack[-1][1].append(Tree(label, children))
        elif (symbol := pending.pop()) < 0:
            children.append(grammar.terminals[~symbol])
        else:
            stack.append((grammar.nonterminals[symbol], [], list(next(derivation, (0,))[:0:-1])))
    tree = stack[0][1][0]
    assert isinstance(tree, Tree)
    return tree


def parse_incrementally(
    grammar: Grammar,
    sentence: SentenceLike,
    *,
    method: IncrementalMethod = "beam",
    width: int = 20,
    seed: int = 0,
) -> IncrementalParse:
    """Parse `sentence` word by word, keeping `width` analyses or particles after each word."""
    check_choice("method", method, get_args(IncrementalMethod))
    check_minimum("seed", seed, 0)
    check_range("width", width, 1, MAX_WIDTH)
    options = {"grammar": hash_rules(grammar.rules), "method": method, "width": width}
    words = grammar.split_multiword_tokens(as_sentence(sentence))
    grammar = grammar.split_multiword_terminals()
    lookahead, rng = _Lookahead(grammar), Random(seed)
    terminals = [~i if i >= 0 else ~len(grammar.terminals) for i in grammar.encode_sentence(words)]
    probs, states = {_Analysis((), (START,)): float(lookahead.partition[START])}, []
    rules = list(grammar.coded)
    for word, terminal, exact_bits in zip(
        (*words, END_TOKEN), (*terminals, None), grammar.surprisal(words), strict=True
    ):
        if method == "beam":
            extensions = _advance_beam(lookahead, probs, terminal, width)
        else:
            extensions = _advance_particles(lookahead, probs, terminal, width, rng)
        total = sum(extensions.values())
        ranked = sorted(extensions.items(), key=lambda entry: -entry[1])
        probs = {_Analysis(ids, predicted[1:]): prob / total for (ids, predicted), prob in ranked}
        parses = (PartialParse(_build_partial_tree(grammar, rules, a), p) for a, p in probs.items())
        bits = abs(math.log2(total)) if total else math.inf
        states.append(ParserState(word, bits, exact_bits, tuple(parses)))
    return IncrementalParse(tuple(states), Provenance(compute_sha256(repr(words)), options, seed))
