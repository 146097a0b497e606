"""Sampling a derivation of every sentence, given the probability of every possible rule.

Inside probabilities are computed once per distinct substring, and each derivation is then sampled
top-down (Johnson, Griffiths and Goldwater 2007). For a regular grammar, this is backward filtering
and forward sampling. In the kernels, `table` is a `RuleTable`, `inside` is (span_count,
symbol_count), the scales are (span_count,), and `nodes` and `slots` are as in `Derivations`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.linalg  # noqa: F401  (the kernels' BLAS, loaded before the runner limits its threads)

from inducta.core.array_types import Floats, Ints
from inducta.core.jit import fastmath_kernel, inline_kernel, no_alloc_kernel
from inducta.core.ragged_array import compute_offsets
from inducta.grammar.integer_rules import START
from inducta.grammar.parsing.binarization import BinaryGrammar
from inducta.grammar.parsing.dense_chart import DenseChart
from inducta.grammar.parsing.spans import Branching, EncodedSentences, SpanTable, list_splits
from inducta.induction.posterior.derivation_state import ABSENT, FIRST, HEAD, SECOND, Derivations
from inducta.induction.posterior.prior import RuleTable, SampledFamily

_MAX_BATCH_SPANS = 1 << 16
_MAX_BLOCK_ROWS = 128
_ROUNDING_MARGIN = 1 - 1e-6
"""Keeps a draw below a total that was rounded to single precision."""


class SentenceBatch(NamedTuple):
    """A span table, and arrays with one entry per sentence, including repeated sentences."""

    spans: SpanTable
    root_spans: Ints
    lengths: Ints
    root_nodes: Ints


@inline_kernel
def _set_node(nodes: Ints, node: int, head: int, first: int, second: int) -> None:
    nodes[HEAD, node], nodes[FIRST, node], nodes[SECOND, node] = head, first, second


@fastmath_kernel
def _compute_regular_inside(
    spans: SpanTable, table: RuleTable, inside: RuleTable, scales: RuleTable
) -> None:
    """Set inside[w x, A] = Σ_B p(A -> w B) inside[x, B], divided by its sum `scales[w x]`.

    Adjacent spans with the same length and first word share one matrix product.
    """
    symbol_count = table.shape[1]
    suffix_block = np.empty((_MAX_BLOCK_ROWS, symbol_count), np.float32)
    for symbol in range(symbol_count):
        inside[0, symbol] = table[ABSENT, symbol, ABSENT]
    for length in range(1, len(spans.length_offsets) - 1):
        start, end = spans.length_offsets[length], spans.length_offsets[length + 1]
        while start < end:
            word = spans.token[start if length == 1 else np.int64(spans.prefix[start])]
            row_count = 1
            while length > 1 and row_count < min(_MAX_BLOCK_ROWS, end - start):
                if spans.prefix[start + row_count] != spans.prefix[start]:
                    break
                row_count += 1
            for row in range(row_count):
                suffix_probs = inside[spans.suffix[start + row]]
                for symbol in range(symbol_count):
                    suffix_block[row, symbol] = suffix_probs[symbol]
            np.dot(suffix_block[:row_count], table[~word].T, inside[start : start + row_count])
            for span in range(start, start + row_count):
                probs, total = inside[span], np.float32(0)
                for symbol in range(symbol_count):
                    total += probs[symbol]
                scales[span], reciprocal = total, np.float32(1) / total
                for symbol in range(symbol_count):
                    probs[symbol] *= reciprocal
            start += row_count


@no_alloc_kernel
def _sample_regular(
    batch: SentenceBatch,
    table: RuleTable,
    inside: RuleTable,
    scales: RuleTable,
    uniforms: Floats,
    nodes: Ints,
) -> None:
    """Sample the nonterminal of each suffix, from left to right. `uniforms` is (node_count,)."""
    prefix, suffix, token = batch.spans.prefix, batch.spans.suffix, batch.spans.token
    for sentence in range(len(batch.root_nodes)):
        node, span = batch.root_nodes[sentence], batch.root_spans[sentence]
        head, first, total = START, ABSENT, 0.0
        for symbol in range(table.shape[1]):
            total += table[ABSENT, START, symbol] * inside[span, symbol]
        for length in range(batch.lengths[sentence], -1, -1):
            rule_probs, suffix_probs = table[first, head], inside[span]
            remaining = uniforms[node] * total * _ROUNDING_MARGIN
            for second in range(len(rule_probs)):
                remaining -= rule_probs[second] * suffix_probs[second]
                if remaining < 0:
                    break
            _set_node(nodes, node, head, first, second)
            node, head = node + 1, second
            first = ~token[span if length == 1 else np.int64(prefix[span])]
            total, span = inside[span, head] * scales[span], np.int64(suffix[span])
        _set_node(nodes, node, head, ABSENT, ABSENT)


class _FullChart(DenseChart):
    """The dense chart of all rules A -> B C and A -> 'word', with the symbol ids of `table`."""

    def __init__(self, table: RuleTable, spans: SpanTable) -> None:
        size = table.shape[1]
        words = spans.token[1 : spans.length_offsets[2]]
        left, head, right = np.indices((size,) * 3).reshape(3, -1)
        binary = np.column_stack([head, left, right, np.arange(len(head))])
        word, head = np.repeat(words, size), np.tile(np.arange(size), len(words))
        lexical = np.column_stack([head, head, head, len(binary) + np.arange(len(head)), word + 1])
        no_rules, no_cycles = np.empty((0, 5), int), np.full(size, -1)
        tables = binary, lexical, np.zeros(2, int), no_rules, no_cycles
        super().__init__(BinaryGrammar(START, Branching.ANY, *tables), spans)
        self._weights = np.append(table[:size], table[~words, :, ABSENT]).astype(float)

    def compute_scaled_inside(self) -> tuple[Floats, Floats]:
        """Return each span's scaled inside probabilities, and the log of its scale."""
        inside, log_scales = self._compute_inside(
            self._weights, *self._build_matrices(self._weights)
        )
        return inside, log_scales


@inline_kernel
def _sample_index(weights: Floats, count: int, rng: np.random.Generator) -> int:
    """Sample an index in proportion to `weights[:count]`."""
    total = 0.0
    for index in range(count):
        total += weights[index]
    remaining = rng.random() * total
    for index in range(count - 1):
        remaining -= weights[index]
        if remaining < 0:
            return index
    return count - 1


@fastmath_kernel
def _sample_context_free(
    batch: SentenceBatch,
    table: RuleTable,
    inside: Floats,
    log_scales: Floats,
    nodes: Ints,
    slots: Ints,
    rng: np.random.Generator,
) -> None:
    """Sample each node's split point and first child, and then its second child, top-down.

    A phrase of n words has 2n - 1 nodes, so the split point determines both children's indices.
    """
    size, capacity = table.shape[1], len(batch.spans.length_offsets)
    lefts, rights = np.empty(capacity, np.int64), np.empty(capacity, np.int64)
    spans, lengths = np.empty(2 * capacity, np.int64), np.empty(2 * capacity, np.int64)
    weights = np.empty(capacity * size)
    for sentence, root in enumerate(batch.root_nodes):
        span, length = batch.root_spans[sentence], batch.lengths[sentence]
        if length == 0:
            _set_node(nodes, root, START, ABSENT, ABSENT)
            continue
        for symbol in range(size):
            weights[symbol] = table[ABSENT, START, symbol] * inside[span, symbol]
        _set_node(nodes, root, START, ABSENT, _sample_index(weights, size, rng))
        slots[root + 1], spans[1], lengths[1] = 2 * root + 1, span, length
        for offset in range(1, 2 * length):
            node, span, length = root + offset, spans[offset], lengths[offset]
            head = nodes[FIRST + slots[node] % 2, slots[node] // 2]
            if length == 1:
                _set_node(nodes, node, head, ~batch.spans.token[span], ABSENT)
                continue
            split_count = list_splits(batch.spans, span, length, lefts, rights)
            for split in range(split_count):
                left, right = lefts[split], rights[split]
                scale = np.exp(log_scales[left] + log_scales[right] - log_scales[span])
                for first in range(size):
                    total = 0.0
                    for second in range(size):
                        total += table[first, head, second] * inside[right, second]
                    weights[split * size + first] = scale * inside[left, first] * total
            split, first = divmod(_sample_index(weights, split_count * size, rng), size)
            for second in range(size):
                weights[second] = table[first, head, second] * inside[rights[split], second]
            _set_node(nodes, node, head, first, _sample_index(weights, size, rng))
            child, sibling = offset + 1, offset + 2 * (split + 1)
            slots[root + child], spans[child], lengths[child] = 2 * node, lefts[split], split + 1
            slots[root + sibling], spans[sibling] = 2 * node + 1, rights[split]
            lengths[sibling] = length - split - 1


class DerivationSampler:
    """Samples derivations of the sentences `types[i]`, for each i in `order`."""

    def __init__(self, family: SampledFamily, types: Sequence[Sequence[int]], order: Ints) -> None:
        self._is_regular = family == "regular"
        lengths = np.fromiter(map(len, types), np.int64, len(types))[order]
        node_counts = lengths + 2 if self._is_regular else np.maximum(2 * lengths, 1)
        roots, self.node_count = compute_offsets(node_counts), int(node_counts.sum())
        self._linear_slots = 2 * np.arange(self.node_count) - 1  # each parent is the previous node

        # Sorting by reversed sentence puts sentences with a common suffix in the same batch.
        type_ids = sorted(np.unique(order).tolist(), key=lambda index: tuple(types[index])[::-1])
        type_ranks = np.zeros(len(types), np.int64)
        type_ranks[type_ids] = np.arange(len(type_ids))
        ranks = type_ranks[order]
        by_rank = np.argsort(ranks, kind="stable")
        sentences = EncodedSentences([types[index] for index in type_ids])
        branching = Branching.RIGHT if self._is_regular else Branching.ANY
        self._batches, start = [], 0
        for spans in sentences.get_batches(branching, _MAX_BATCH_SPANS):
            rows = by_rank[
                slice(*ranks[by_rank].searchsorted([start, start + len(spans.sentence_spans)]))
            ]
            root_spans = spans.sentence_spans[ranks[rows] - start]
            self._batches.append(SentenceBatch(spans, root_spans, lengths[rows], roots[rows]))
            start += len(spans.sentence_spans)

    def sample_derivations(self, table: RuleTable, rng: np.random.Generator) -> Derivations:
        """Sample one derivation of each sentence, given the rule probabilities in `table`."""
        nodes = np.empty((3, self.node_count), np.int16)
        slots = self._linear_slots if self._is_regular else self._linear_slots.copy()
        uniforms = rng.random(len(slots) * self._is_regular)
        for batch in self._batches:
            if self._is_regular:
                inside = np.empty((len(batch.spans.token), table.shape[1]), np.float32)
                scales = np.ones(len(inside), np.float32)
                _compute_regular_inside(batch.spans, table, inside, scales)
                _sample_regular(batch, table, inside, scales, uniforms, nodes)
            else:
                scaled_inside = _FullChart(table, batch.spans).compute_scaled_inside()
                _sample_context_free(batch, table, *scaled_inside, nodes, slots, rng)
        return Derivations.from_nodes(table.shape[1] - 1, nodes, slots)
