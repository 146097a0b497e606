"""Markov chains of any order, scored by a prequential code, as rivals in the regular family.

A sentence is a sequence of events: each word, and after it the decision whether to stop. An event
w after the history h has probability (n(h, w) + α P(w | h')) / (n(h) + α), where n counts the
earlier events, h' is h without its first word, and each order has its own α. An event counts for h'
only in proportion to the second term, as in a hierarchical Dirichlet process. The product of these
probabilities is the exact evidence of the corpus, with the sentences in a fixed shuffled order.

The decision to stop depends on the last word even at order 0, which is thus a one-state model.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from inducta.core.array_types import Floats, Ints
from inducta.core.jit import kernel
from inducta.core.ragged_array import compute_offsets
from inducta.grammar.integer_rules import START
from inducta.induction.families import RuleCounts
from inducta.stats.hill_climbing import climb_hill
from inducta.stats.model_selection import PARAMETER_COST

MAX_ORDER = 30
_MIN_TRIED_ORDER = 4  # a dependency may skip the nearest words
_LOG_ALPHA_RANGE, _LOG_ALPHA_STEPS = (-7.0, 10.0), (1.0, 0.375)
_MAX_UNBATCHED_COPIES = 1_024  # the copies of a more frequent sentence are coded in batches
_BOUNDARY = -1
_HISTORY, _NGRAM = 0, 1


class _Events(NamedTuple):
    """The events of all sentences.

    offsets : (sentence_count + 1,) the first event of each sentence.
    outcomes : (event_count,) the outcome of each event.
    ids : (event_count, order + 1, 2) the indices of the counts of its history and its n-gram.
    """

    offsets: Ints
    outcomes: Ints
    ids: Ints


@kernel
def _code_sentences(
    events: _Events,
    sequence: Ints,
    weights: Floats,
    base_probs: Floats,
    alphas: Floats,
    counts: Floats,
    log_probs: Floats,
) -> None:
    """Write the log probability of each sentence of `sequence`, and count it `weights` times.

    base_probs : (outcome_count,) the probability of each outcome without any counts.
    counts : those of each history and of each n-gram, which are updated in place.
    """
    offsets, outcomes, ids = events
    prior_counts = np.empty(len(alphas))
    for index, sentence in enumerate(sequence):
        log_prob, product = 0.0, 1.0
        for event in range(offsets[sentence], offsets[sentence + 1]):
            prob = base_probs[outcomes[event]]
            for order in range(len(alphas)):
                prior_counts[order] = alphas[order] * prob
                scale = 1 / (counts[ids[event, order, _HISTORY]] + alphas[order])
                prob = (counts[ids[event, order, _NGRAM]] + prior_counts[order]) * scale
            increment = weights[index]
            for order in range(len(alphas) - 1, -1, -1):
                prior_count, ngram = prior_counts[order], ids[event, order, _NGRAM]
                fraction = prior_count / (counts[ngram] + prior_count)
                counts[ids[event, order, _HISTORY]] += increment
                counts[ngram] += increment
                increment = min(increment, 1.0) * fraction
            product *= prob
            if product < 1e-100:
                log_prob, product = log_prob + math.log(product), 1.0
        log_probs[index] = log_prob + math.log(product)


def _shuffle_copies(frequencies: Floats) -> tuple[Ints, Floats]:
    """Return the index and weight of each copy of a sentence, in a fixed pseudorandom order."""
    copy_counts = np.ceil(np.minimum(frequencies, np.sqrt(_MAX_UNBATCHED_COPIES * frequencies)))
    sequence = np.repeat(np.arange(len(frequencies)), copy_counts.astype(int))
    np.random.default_rng(0).shuffle(sequence)
    return sequence, frequencies[sequence] / copy_counts[sequence]


class NGramIndex:
    """The histories and n-grams of the events of `sentences` of word ids, for each order.

    A sentence of n words has n + 1 positions. Outcomes below `word_count` are words, and the next
    two are to continue and to stop. Only a corpus with an empty sentence can stop at position 0.
    """

    def __init__(self, sentences: Sequence[Sequence[int]], word_count: int) -> None:
        self.word_count, self.has_empty_sentence = word_count, not all(sentences)
        self._lengths = np.array(list(map(len, sentences)))
        padded = chain.from_iterable((_BOUNDARY, *words) for words in sentences)
        self._previous_words = np.fromiter(padded, np.int64)
        next_words = np.roll(self._previous_words, -1)
        has_decision = (self._previous_words != _BOUNDARY) | self.has_empty_sentence
        self.positions, is_word = np.stack([has_decision, next_words != _BOUNDARY], 1).nonzero()
        next_words = next_words[self.positions]
        outcomes = np.where(is_word, next_words, word_count + (next_words == _BOUNDARY))
        first_events = self.positions.searchsorted(compute_offsets(self._lengths + 1))
        no_ids = np.empty((len(outcomes), 0, 2), np.uint32)
        self.events = _Events(np.append(first_events, len(outcomes)), outcomes, no_ids)
        self._id_counts = [0]  # for each order, the number of ids in all lower orders
        self._contexts = [np.zeros_like(self._previous_words)]

    def get_contexts(self, length: int) -> Ints:
        """Return, for each position, an id of the `length` words before it."""
        while len(self._contexts) <= length:
            keys = np.roll(self._contexts[-1], 1) * self.word_count + self._previous_words
            keys[self._previous_words == _BOUNDARY] = -1
            self._contexts.append(np.unique(keys, return_inverse=True)[1])
        return self._contexts[length]

    def _add_order(self) -> None:
        """Number the histories and n-grams of one more order, after those of the lower orders."""
        events, order = self.events, self.events.ids.shape[1]
        word_histories = 2 * self.get_contexts(order)[self.positions]
        stop_histories = 2 * self.get_contexts(max(order, 1))[self.positions] + 1
        histories = np.where(events.outcomes < self.word_count, word_histories, stop_histories)
        keys = histories * (self.word_count + 3)
        # In sorted order, the counts of a history and of its n-grams are adjacent in memory.
        pairs = np.stack([keys, keys + 1 + events.outcomes], axis=1)
        distinct, ids = np.unique(pairs, return_inverse=True)
        ids = (ids + self._id_counts[-1]).astype(np.uint32)
        self.events = events._replace(ids=np.hstack([events.ids, ids[:, np.newaxis]]))
        self._id_counts.append(self._id_counts[-1] + len(distinct))

    def estimate_stop_prob(self, sequence: Ints, weights: Floats) -> float:
        """Return the overall probability of stopping in the weighted `sequence` of sentences."""
        decision_count = weights @ (self._lengths[sequence] + self.has_empty_sentence)
        return float((weights.sum() + 0.5) / (decision_count + 1))

    def code_sentences(
        self, sequence: Ints, weights: Floats, alphas: Sequence[float] | Floats
    ) -> tuple[Floats, Floats]:
        """Return each log probability of `sequence`, and the final counts by id."""
        while self.events.ids.shape[1] < len(alphas):
            self._add_order()
        stop_prob = self.estimate_stop_prob(sequence, weights)
        base_probs = np.append(
            np.ones(self.word_count) / self.word_count, [1 - stop_prob, stop_prob]
        )
        log_probs, counts = np.empty(len(sequence)), np.zeros(self._id_counts[len(alphas)])
        _code_sentences(
            self.events, sequence, weights, base_probs, np.array(alphas), counts, log_probs
        )
        return log_probs, counts


@dataclass(frozen=True)
class MarkovChain:
    """The concentration α of each order from 0, and the evidence of the corpus given them."""

    alphas: tuple[float, ...]
    log_likelihood: float

    @property
    def order(self) -> int:
        """The number of preceding words that the next one depends on."""
        return len(self.alphas) - 1

    @property
    def log_prior(self) -> float:
        """The cost of fitting `alphas` and the overall probability of stopping."""
        return -PARAMETER_COST * (len(self.alphas) + 1)

    @property
    def log_posterior(self) -> float:
        """The unnormalized log posterior."""
        return self.log_prior + self.log_likelihood


def fit_markov_chain(
    index: NGramIndex, frequencies: Floats, alphas: Sequence[float], fitted_count: int = 2
) -> MarkovChain:
    """Improve the last `fitted_count` of `alphas` by coordinate ascent on the evidence.

    The α of order 1 is at most the vocabulary size. Without a bound, the chain would contain the
    one-state model, and no corpus could favour that model over it.
    """
    sequence, weights = _shuffle_copies(frequencies)

    log_alphas, (low, high) = list(map(math.log, alphas)), _LOG_ALPHA_RANGE

    @cache
    def compute_evidence(*log_values: float) -> float:
        return float(weights @ index.code_sentences(sequence, weights, np.exp(log_values))[0])

    def vary_alpha(order: int, value: float) -> float:
        return compute_evidence(*log_alphas[:order], value, *log_alphas[order + 1 :])

    for order in range(len(alphas))[::-1][:fitted_count]:
        bounds = low, math.log(index.word_count) if order == 1 else high
        function = partial(vary_alpha, order)
        log_alphas[order] = climb_hill(function, log_alphas[order], _LOG_ALPHA_STEPS, bounds)
    return MarkovChain(tuple(map(math.exp, log_alphas)), compute_evidence(*log_alphas))


def iter_markov_chains(index: NGramIndex, frequencies: Floats) -> Iterator[MarkovChain]:
    """Yield fitted chains of increasing order from 0, until the posterior stops increasing."""
    best = chain = fit_markov_chain(index, frequencies, [float(index.word_count)])
    for order in count(1):
        yield chain
        if order > MAX_ORDER or (order > _MIN_TRIED_ORDER and chain is not best):
            return
        chain = fit_markov_chain(index, frequencies, [*chain.alphas, chain.alphas[-1]])
        best = max(best, chain, key=lambda candidate: candidate.log_posterior)


def predict_sentences(index: NGramIndex, frequencies: Floats, chain: MarkovChain) -> Floats:
    """Return the log probability of each sentence of `index`, after counting `frequencies`."""
    sequence, weights = _shuffle_copies(frequencies)
    queries = np.arange(len(frequencies))
    sequence, weights = np.append(sequence, queries), np.append(weights, np.zeros(len(queries)))
    return index.code_sentences(sequence, weights, chain.alphas)[0][-len(queries) :]


class _RuleGroup(NamedTuple):
    """The `weights` of rules of one length, and the `columns` of their symbols."""

    weights: Floats
    columns: tuple[Ints, ...]


def _collect_used_rules(groups: Sequence[_RuleGroup], state_count: int) -> RuleCounts:
    """Return the rules of `groups` whose state is a successor or the start, numbered densely."""
    is_used = np.arange(state_count) == START
    for _, columns in groups:
        if len(columns) > 1:  # the rule ends in a successor state
            is_used[columns[-1]] = True
    new_ids = np.cumsum(is_used) - 1
    rules: RuleCounts = {}
    for weights, columns in groups:
        symbols = np.array(columns)[:, (kept := is_used[columns[0]])]
        renamed = np.where(symbols < 0, symbols, new_ids[symbols.clip(0)]).tolist()
        rules.update(zip(zip(*renamed, strict=True), weights[kept].tolist(), strict=True))
    return rules


def build_backoff_automaton(
    index: NGramIndex, frequencies: Floats, chain: MarkovChain
) -> RuleCounts:
    """Return a right-linear grammar, with unnormalized weights, that approximates `chain`.

    Each history has one nonterminal before the decision to stop and one before the next word. The
    latter backs off to the shorter history by a unary rule, which forgets the first word.
    """
    sequence, weights = _shuffle_copies(frequencies)
    _, ngram_counts = index.code_sentences(sequence, weights, chain.alphas)
    stop_prob, word_count, top = (
        index.estimate_stop_prob(sequence, weights),
        index.word_count,
        chain.order,
    )
    word_states, stop_states, next_id = [], [], START + 1  # for each order, by position
    for order in range(top + 1):
        word_states.append(next_id + index.get_contexts(order))
        stop_states.append(word_states[-1].max() + 1 + index.get_contexts(max(order, 1)))
        next_id = stop_states[-1].max() + 1
    first_states = stop_states if index.has_empty_sentence else word_states
    groups = [_RuleGroup(np.ones(1), (np.array([START]), first_states[top][:1]))]
    stop_probs = np.full(len(word_states[0]), stop_prob)

    def add_rules(weights: Floats, *columns: Ints) -> None:
        groups.append(_RuleGroup(weights, columns))

    for order, alpha in enumerate(chain.alphas):
        ngrams, events = np.unique(index.events.ids[:, order, _NGRAM], return_index=True)
        positions, outcomes = index.positions[events], index.events.outcomes[events]
        counts, is_word = ngram_counts[ngrams], outcomes < word_count
        stop_counts, totals = (
            np.bincount(stop_states[order][positions], counts * mask, next_id)[stop_states[order]]
            for mask in (outcomes > word_count, ~is_word)
        )
        stop_probs = (stop_counts + alpha * stop_probs) / (totals + alpha)
        states, firsts = np.unique(stop_states[order], return_index=True)
        add_rules(stop_probs[firsts], states)
        add_rules(1 - stop_probs[firsts], states, word_states[order][firsts])
        if order:
            backoff = word_states[order][firsts], word_states[order - 1][firsts]
            add_rules(np.full(len(firsts), alpha), *backoff)
        add_rules(
            counts[is_word] + (0 if order else alpha / word_count),
            word_states[order][positions[is_word]],
            ~outcomes[is_word],
            stop_states[min(order + 1, top)][positions[is_word] + 1],
        )
    return _collect_used_rules(groups, next_id)
