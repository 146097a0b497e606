"""The packed parse forest of a batch of sentences, reusable with any rule weights."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from inducta.core.array_types import Floats, Ints
from inducta.core.errors import InductaError
from inducta.grammar.parsing import inside_outside, recognition
from inducta.grammar.parsing.binarization import HEAD, LEFT, RIGHT, RULE, BinaryGrammar
from inducta.grammar.parsing.bitset import count_words
from inducta.grammar.parsing.recognition import ONE, ZERO, Cells, RuleIndex
from inducta.grammar.parsing.spans import SpanTable
from inducta.stats.dirichlet import sum_by_group

UNDERFLOW_THRESHOLD = 1e-250
"""If a sentence's probability exceeds this, items that underflowed are too small to change it."""
MAX_CHUNK_EDGES = 1 << 23
"""A forest with more edges rebuilds them on each pass, in chunks of this size."""
MAX_BYTES = 2 << 30


def append_auxiliary_weight(weights: Floats) -> Floats:
    """Return `weights` followed by 1, the weight of the auxiliary rules of binarization."""
    return np.append(weights, 1.0)


def compute_log(values: Floats) -> Floats:
    """Return the natural logarithm of `values`, with -inf for 0 and no warning."""
    with np.errstate(divide="ignore"):
        return np.log(values)


def score_edges(edges: Ints, log_weights: Floats, log_items: Floats) -> Floats:
    """Return the log weight of each of `edges` plus the `log_items` of its children."""
    return log_weights[edges[:, RULE]] + (log_items[edges[:, LEFT]] + log_items[edges[:, RIGHT]])


def estimate_span_bytes(grammar: BinaryGrammar) -> int:
    """Return the memory per span, in bytes, that recognition with `grammar` needs."""
    return 48 * count_words(len(grammar.binary)) + 24 * count_words(len(grammar.cycle_ids))


def _find_items(grammar: BinaryGrammar, spans: SpanTable) -> tuple[Cells, int]:
    """Return the chart cells of `spans`, and the number of useful items in them."""
    span_count, rule_count = len(spans.token), len(grammar.binary)
    if span_count * estimate_span_bytes(grammar) > MAX_BYTES:
        raise InductaError(
            f"parsing a sentence of {len(spans.length_offsets) - 2:,} tokens with this grammar"
            f" needs more than {MAX_BYTES >> 30} GB of memory",
            remedy="Split the sentence, or use a smaller grammar",
        )
    index = RuleIndex(
        np.full((3, len(grammar.cycle_ids)), -1),
        np.zeros((3, rule_count), np.uint64),
        np.empty((3, rule_count), np.int64),
    )
    bitset_shape = (span_count, count_words(len(grammar.cycle_ids)))
    cells = Cells(
        np.zeros(bitset_shape, np.uint64),
        np.zeros(bitset_shape, np.uint64),
        np.zeros((3, span_count, count_words(rule_count)), np.uint64),
        np.empty(bitset_shape, np.int64),
        np.empty(span_count, np.int64),
        *np.empty((2, len(spans.length_offsets)), np.int64),
    )
    recognition.index_rules(grammar.binary, index)
    recognition.mark_derivable_items(grammar, index, spans, cells)
    recognition.mark_useful_items(grammar, index, spans, cells, np.zeros_like(cells.rules))
    item_counts = np.bitwise_count(cells.useful).ravel()
    ends = ZERO + 1 + np.cumsum(item_counts, dtype=np.int64)
    cells.item_offsets.ravel()[:] = ends - item_counts
    return cells, int(ends[-1])


class Forest:
    """The items and edges of every parse. `weights` must come from `append_auxiliary_weight`."""

    def __init__(self, grammar: BinaryGrammar, spans: SpanTable) -> None:
        self._grammar, self._spans = grammar, spans
        self._cells, self.item_count = _find_items(grammar, spans)
        self.roots = np.empty(len(spans.sentence_spans), np.int64)
        useful, offsets = self._cells.useful, self._cells.item_offsets
        recognition.find_roots(grammar.start, spans.sentence_spans, useful, offsets, self.roots)
        self._is_cyclic = bool(grammar.cycle_ids.max() >= 0)
        ends = np.cumsum(self._cells.edge_counts)
        self.edge_count = int(ends[-1])
        bounds = np.searchsorted(ends, range(MAX_CHUNK_EDGES, self.edge_count, MAX_CHUNK_EDGES))
        self._chunk_ranges = list(pairwise([0, *bounds.tolist(), len(ends)]))
        self._cached_chunk: tuple[Ints, Ints] | None = None

    @property
    def byte_count(self) -> int:
        """The approximate memory use after the first pass."""
        cell_bytes = sum(array.nbytes for array in self._cells)
        return 16 * min(self.edge_count, MAX_CHUNK_EDGES) + cell_bytes

    def _build_chunk(self, start_span: int, end_span: int) -> tuple[Ints, Ints]:
        edge_count = self._cells.edge_counts[start_span:end_span].sum()
        edges = np.empty((edge_count, 4), np.uint32)
        cycles = np.empty((edge_count if self._is_cyclic else 0, 2), np.int64)
        cycle_count = recognition.list_edges(
            self._grammar, self._spans, self._cells, start_span, end_span, edges, cycles
        )
        return edges, cycles[:cycle_count].copy()

    def _iter_chunks(self, step: int = 1) -> Iterator[tuple[Ints, Ints]]:
        """Yield each chunk's edges and cycle ranges: bottom-up, or top-down if `step` is -1."""
        if len(self._chunk_ranges) == 1:
            self._cached_chunk = self._cached_chunk or self._build_chunk(*self._chunk_ranges[0])
            return iter([self._cached_chunk])
        return (self._build_chunk(*span_range) for span_range in self._chunk_ranges[::step])

    def build_edges(self) -> Ints:
        """Return all edges as a new (edge_count, 4) array."""
        return self._build_chunk(0, len(self._spans.token))[0]

    def build_span_edges(self, span: int) -> Ints:
        """Return the edges whose head covers `span`."""
        return self._build_chunk(span, span + 1)[0]

    def find_incoming_edges(self, item: int) -> Ints:
        """Return the edges whose head is `item`."""
        span = int(np.searchsorted(self._cells.item_offsets[:, 0], item, side="right")) - 1
        edges = self.build_span_edges(span)
        return edges[edges[:, HEAD] == item]

    def _compute_inside(self, weights: Floats) -> Floats:
        inside_probs = np.zeros(self.item_count)
        inside_probs[ONE] = 1.0
        for edges, _ in self._iter_chunks():
            inside_outside.compute_inside(edges, weights, inside_probs)
        return inside_probs

    def _compute_checked_inside(self, weights: Floats) -> Floats | None:
        """Return the inside probabilities, or None if a cycle or underflow requires log space."""
        if self._is_cyclic:
            return None
        inside_probs = self._compute_inside(weights)
        is_accurate = (inside_probs[self.roots] > UNDERFLOW_THRESHOLD) | (self.roots == ZERO)
        return inside_probs if is_accurate.all() else None

    def _init_log_values(self) -> Floats:
        log_values = np.full(self.item_count, -np.inf)
        log_values[ONE] = 0.0
        return log_values

    def compute_log_inside(self, weights: Floats) -> Floats:
        """Return each item's log inside probability under `weights`."""
        log_inside, log_weights = self._init_log_values(), compute_log(weights)
        for edges, cycles in self._iter_chunks():
            inside_outside.compute_log_inside(edges, cycles, log_weights, log_inside)
        if not (log_inside < np.inf).all():
            raise InductaError(
                "a cycle of unary or empty rules has a total probability of 1 or more",
                remedy="Make each symbol's probabilities sum to exactly 1",
            )
        return log_inside

    def compute_log_probs(self, weights: Floats) -> Floats:
        """Return each sentence's log probability under `weights`, summed over its parses."""
        if (inside_probs := self._compute_checked_inside(weights)) is None:
            return self.compute_log_inside(weights)[self.roots]
        return compute_log(inside_probs[self.roots])

    def propagate_counts(
        self, weights: Floats, log_inside: Floats, frequencies: Floats, counts: Floats
    ) -> Floats:
        """Add the rules' expected counts to `counts`; return the items' expected counts."""
        log_weights = compute_log(weights)
        item_counts = sum_by_group(frequencies, self.roots, self.item_count)
        for edges, cycles in self._iter_chunks(-1):
            inside_outside.propagate_counts(
                edges, cycles, log_weights, log_inside, item_counts, counts
            )
        return item_counts

    def add_expected_counts(self, weights: Floats, frequencies: Floats, counts: Floats) -> Floats:
        """Add the rules' expected counts to `counts`; return the sentences' log probabilities."""
        if (inside_probs := self._compute_checked_inside(weights)) is None:
            log_inside = self.compute_log_inside(weights)
            self.propagate_counts(weights, log_inside, frequencies, counts)
            return log_inside[self.roots]
        probs = inside_probs[self.roots]
        root_outside = frequencies / np.maximum(probs, UNDERFLOW_THRESHOLD)
        outside_probs = sum_by_group(root_outside, self.roots, self.item_count)
        for edges, _ in self._iter_chunks(-1):
            inside_outside.compute_outside(edges, weights, inside_probs, outside_probs, counts)
        return compute_log(probs)

    def run_viterbi(self, weights: Floats) -> tuple[Floats, Ints]:
        """Return the log probability and the top edge of each item's best derivation."""
        log_best, log_weights = self._init_log_values(), compute_log(weights)
        best_edges = np.zeros((self.item_count, 4), np.uint32)
        for edges, cycles in self._iter_chunks():
            if len(cycles):
                inside_outside.run_viterbi(edges, cycles, log_weights, log_best, best_edges)
            else:
                inside_outside.relax_edges(edges, log_weights, log_best, best_edges)
        return log_best, best_edges

    def count_parses(self, rule_count: int) -> list[int | float]:
        """Return each sentence's exact number of parses, or infinity if a parse has a cycle."""
        if not self._is_cyclic:
            float_counts = self._compute_inside(np.ones(rule_count + 1))[self.roots]
            if (float_counts < 2**53).all():
                return list(float_counts.astype(np.int64).tolist())
        infinite = -1
        counts = [1] + [0] * (self.item_count - 1)
        for edges, cycles in self._iter_chunks():
            for start, end in cycles:
                for head in edges[start:end, HEAD].tolist():
                    counts[head] = infinite
            for head, left, right in zip(*(column.data for column in edges.T[:3]), strict=True):
                if infinite in (counts[head], counts[left], counts[right]):
                    counts[head] = infinite
                else:
                    counts[head] += counts[left] * counts[right]
        return [math.inf if counts[root] == infinite else counts[root] for root in self.roots]
