"""The parse chart of a set of rules over a set of sentences, reusable with any rule weights.

It selects the algorithm: linear time for a regular grammar, matrix products for a dense one, and a
packed forest otherwise. It splits a large corpus into batches to bound memory use.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from inducta.core.array_types import Floats, Ints
from inducta.grammar.parsing.binarization import RULE, BinaryGrammar
from inducta.grammar.parsing.dense_chart import DenseChart, is_dense_chart_faster
from inducta.grammar.parsing.forest import Forest, append_auxiliary_weight, estimate_span_bytes
from inducta.grammar.parsing.recognition import ZERO
from inducta.grammar.parsing.spans import Branching, EncodedSentences

_MAX_BATCH_BYTES = 1 << 27
_MAX_BATCH_SPANS = 1 << 18
_MAX_CACHED_BYTES = 1 << 29


class EdgeList(NamedTuple):
    """The forests of all batches, concatenated for a kernel that makes many passes over them."""

    edges: Ints
    roots: Ints
    item_count: int


class Chart:
    """Computes sentence probabilities and expected rule counts."""

    def __init__(self, grammar: BinaryGrammar, sentences: EncodedSentences) -> None:
        self._grammar, branching = grammar, Branching(grammar.branching)
        self._is_dense = is_dense_chart_faster(grammar, sentences.split_count)
        span_bytes = 16 * len(grammar.cycle_ids) if self._is_dense else estimate_span_bytes(grammar)
        capacity = min(_MAX_BATCH_SPANS, _MAX_BATCH_BYTES >> span_bytes.bit_length())
        self._batches = sentences.get_batches(branching, capacity)
        self._cache: list[Forest | DenseChart] = []
        self._free_cache_bytes = _MAX_CACHED_BYTES

    def iter_forests(self) -> Iterator[Forest]:
        """Yield the parse forest of each batch of sentences."""
        return (Forest(self._grammar, spans) for spans in self._batches)

    @property
    def has_edges(self) -> bool:
        """Whether the parses can form an `EdgeList`: the grammar is neither dense nor cyclic."""
        return not self._is_dense and int(self._grammar.cycle_ids.max()) < 0

    def build_edge_list(self) -> EdgeList | None:
        """Return the edges of all parses, or None unless `has_edges` and they fit in memory."""
        if not self.has_edges:
            return None
        edges, roots, item_count, capacity = [], [], 0, _MAX_CACHED_BYTES // 32
        for forest in self.iter_forests():
            if (capacity := capacity - forest.edge_count) < 0:
                return None
            edges.append(forest.build_edges())
            roots.append(forest.roots)
            for item_ids in (edges[-1][:, :RULE], roots[-1]) if item_count else ():
                item_ids[item_ids > ZERO] += item_count
            item_count += forest.item_count
        all_edges = edges[0] if len(edges) == 1 else np.concatenate(edges)
        return EdgeList(all_edges, np.concatenate(roots), item_count)

    def _iter_batch_charts(self) -> Iterator[Forest | DenseChart]:
        yield from self._cache
        for spans in self._batches[len(self._cache) :]:
            chart = (DenseChart if self._is_dense else Forest)(self._grammar, spans)
            self._free_cache_bytes -= chart.byte_count
            if self._free_cache_bytes >= 0:
                self._cache.append(chart)
            yield chart

    def compute_parsed_mask(self) -> NDArray[np.bool_]:
        """Return whether each sentence has a parse."""
        return np.concatenate([forest.roots != ZERO for forest in self.iter_forests()])

    def compute_log_probs(self, weights: Floats) -> Floats:
        """Return each sentence's log probability under `weights`; -inf if it has no parse."""
        weights, charts = append_auxiliary_weight(weights), self._iter_batch_charts()
        return np.concatenate([chart.compute_log_probs(weights) for chart in charts])

    def compute_expected_counts(
        self, weights: Floats, frequencies: Floats
    ) -> tuple[Floats, Floats]:
        """Return the sentences' log probabilities and the rules' expected counts (the E-step)."""
        weights = append_auxiliary_weight(weights)
        counts, log_probs, start = np.zeros(len(weights)), np.empty(len(frequencies)), 0
        for spans, chart in zip(self._batches, self._iter_batch_charts(), strict=True):
            batch = slice(start, start + len(spans.sentence_spans))
            log_probs[batch] = chart.add_expected_counts(weights, frequencies[batch], counts)
            start = batch.stop
        return log_probs, counts[:-1]
