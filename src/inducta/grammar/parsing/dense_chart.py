"""Inside-outside by matrix products, for grammars that have most of the possible binary rules.

Each span first sums its children's outer products over the split points, and the rules are then
applied once, to all the spans of a length together: O(n³K² + n²K³) for K symbols. The array
`inside_probs` (span_count, K) is scaled to a maximum of 1 per span, by `log_scales` (span_count,).
"""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from inducta.core.array_types import Floats
from inducta.core.jit import fastmath_kernel
from inducta.grammar.parsing.binarization import (
    CHILD,
    HEAD,
    LEFT,
    RIGHT,
    RULE,
    TERMINAL,
    BinaryGrammar,
)
from inducta.grammar.parsing.forest import UNDERFLOW_THRESHOLD, Forest, compute_log
from inducta.grammar.parsing.spans import Branching, SpanTable, list_splits

MIN_DENSE_WORK = 2_000_000
"""Below this product of binary rules and split points, a forest is fast enough."""
_MAX_SYMBOLS = 500  # bounds the K × K matrix of unary chains
_BLOCK_FLOATS = 1 << 16  # small enough for a block of child pairs to stay in the CPU cache


def is_dense_chart_faster(grammar: BinaryGrammar, split_count: int) -> bool:
    """Return whether a `DenseChart` supports `grammar` and is faster on `split_count` splits."""
    if len(grammar.binary) * split_count < MIN_DENSE_WORK or grammar.branching != Branching.ANY:
        return False
    has_empty_rule, has_cycle = grammar.lexical_offsets[1] > 0, grammar.cycle_ids.max() >= 0
    if has_empty_rule or has_cycle or len(grammar.cycle_ids) > _MAX_SYMBOLS:
        return False
    return len(np.unique(grammar.binary[:, :RULE])) ** 3 <= 8 * len(grammar.binary)


@fastmath_kernel
def _sum_child_pairs(
    spans: SpanTable, start: int, length: int, inside: Floats, log_scales: Floats, pairs: Floats
) -> Floats:
    """Add Σ_splits inside[left, B] inside[right, C] to pairs[row, B, C], for span `start` + row.

    Returns the log scale of each row of `pairs`, with shape (row_count,).
    """
    lefts, rights = np.empty(length, np.int64), np.empty(length, np.int64)
    pair_scales = np.empty(len(pairs))
    for row in range(len(pairs)):
        split_count = list_splits(spans, start + row, length, lefts, rights)
        max_scale = -np.inf
        for split in range(split_count):
            max_scale = max(max_scale, log_scales[lefts[split]] + log_scales[rights[split]])
        pair_scales[row] = max_scale
        for split in range(split_count if max_scale > -np.inf else 0):
            left, right = np.uint64(lefts[split]), np.uint64(rights[split])
            factor = math.exp(log_scales[left] + log_scales[right] - max_scale)
            for b in range(pairs.shape[1]):
                scaled = factor * inside[left, b]
                for c in range(pairs.shape[2]):
                    pairs[row, b, c] += scaled * inside[right, c]
    return pair_scales


@fastmath_kernel
def _propagate_outside(
    spans: SpanTable,
    start: int,
    length: int,
    inside_probs: Floats,
    log_scales: Floats,
    pair_outside: Floats,
    outside_probs: Floats,
) -> None:
    """Add pair_outside[row, B, C] of span `start` + row to its children's `outside_probs`."""
    lefts, rights = np.empty(length, np.int64), np.empty(length, np.int64)
    for row in range(len(pair_outside)):
        if log_scales[start + row] == -np.inf:
            continue
        for split in range(list_splits(spans, start + row, length, lefts, rights)):
            left, right = np.uint64(lefts[split]), np.uint64(rights[split])
            factor = math.exp(log_scales[left] + log_scales[right] - log_scales[start + row])
            for b in range(pair_outside.shape[1]):
                scaled, total = factor * inside_probs[left, b], 0.0
                for c in range(pair_outside.shape[2]):
                    total += pair_outside[row, b, c] * inside_probs[right, c]
                    outside_probs[right, c] += pair_outside[row, b, c] * scaled
                outside_probs[left, b] += factor * total


class DenseChart:
    """A replacement for `Forest` in computing probabilities and expected counts."""

    byte_count = 0

    def __init__(self, grammar: BinaryGrammar, spans: SpanTable) -> None:
        self._grammar, self._spans = grammar, spans
        is_binary = np.isin(np.arange(len(grammar.cycle_ids)), grammar.binary[:, :RULE])
        self._width = int(is_binary.sum())  # symbols in binary rules are renumbered to come first
        new_ids = np.argsort(np.argsort(~is_binary, kind="stable"))
        self._start = new_ids[grammar.start]
        self._binary_indices = tuple(new_ids[grammar.binary[:, [LEFT, RIGHT, HEAD]]].T)
        self._unary_indices = tuple(new_ids[grammar.same_span[:, [CHILD, HEAD]]].T)
        self._token_spans = slice(1, spans.length_offsets[2])
        terminals = spans.token[self._token_spans]
        self._lexical_rules = grammar.lexical[np.isin(grammar.lexical[:, TERMINAL] - 1, terminals)]
        self._lexical_indices = (
            np.searchsorted(terminals, self._lexical_rules[:, TERMINAL] - 1),
            new_ids[self._lexical_rules[:, HEAD]],
        )

    @cached_property
    def _forest(self) -> Forest:
        return Forest(self._grammar, self._spans)

    def _iter_blocks(self) -> Iterator[tuple[slice, int]]:
        """Yield ranges of spans of equal length, with that length, from length 2 upwards."""
        block_size = max(_BLOCK_FLOATS // self._width**2, 64)
        offsets = self._spans.length_offsets.tolist()
        for length in range(2, len(offsets) - 1):
            for start in range(offsets[length], offsets[length + 1], block_size):
                yield slice(start, min(start + block_size, offsets[length + 1])), length

    def _compute_pairs(
        self, block: slice, length: int, inside: Floats, log_scales: Floats
    ) -> tuple[Floats, Floats]:
        pairs = np.zeros((block.stop - block.start, self._width, self._width))
        pair_scales = _sum_child_pairs(self._spans, block.start, length, inside, log_scales, pairs)
        return pairs.reshape(len(pairs), -1), pair_scales

    def _build_matrices(self, weights: Floats) -> tuple[Floats, Floats]:
        """Return `weights` as matrices: binary[child pair, head] and unary closure[child, head]."""
        size = len(self._grammar.cycle_ids)
        binary, unary = np.zeros((self._width,) * 3), np.zeros((size, size))
        binary[self._binary_indices] = weights[self._grammar.binary[:, RULE]]
        unary[self._unary_indices] = weights[self._grammar.same_span[:, RULE]]
        closure = np.eye(size)
        while unary.any():  # (I + U)(I + U²)(I + U⁴)... sums U's powers, and keeps zeros exact
            closure, unary = closure + closure @ unary, unary @ unary
        return binary.reshape(-1, self._width), closure

    def _compute_inside(
        self, weights: Floats, binary: Floats, closure: Floats
    ) -> tuple[Floats, Floats]:
        """Return the scaled inside probabilities and their log scales."""
        inside_probs, tokens = np.zeros((len(self._spans.token), len(closure))), self._token_spans
        log_scales = np.full(len(inside_probs), -np.inf)

        def store_scaled(block: slice, values: Floats, value_scales: Floats | float) -> None:
            maxima = values.max(axis=1)
            inside_probs[block] = values / np.where(maxima > 0, maxima, 1)[:, None]
            log_scales[block] = value_scales + compute_log(maxima)

        inside_probs[tokens][self._lexical_indices] = weights[self._lexical_rules[:, RULE]]
        store_scaled(tokens, inside_probs[tokens] @ closure, 0.0)
        for block, length in self._iter_blocks():
            pairs, pair_scales = self._compute_pairs(block, length, inside_probs, log_scales)
            store_scaled(block, pairs @ binary @ closure[: self._width], pair_scales)
        return inside_probs, log_scales

    def _read_log_probs(self, inside: Floats, log_scales: Floats) -> Floats | None:
        """Return the sentences' log probabilities, or None if an item may have underflowed."""
        spans = self._spans.sentence_spans
        log_probs = compute_log(inside[spans, self._start]) + log_scales[spans]
        is_tiny = (log_probs < math.log(UNDERFLOW_THRESHOLD)).any()
        return None if is_tiny and ((inside > 0) & (inside < 1e-100)).any() else log_probs

    def compute_log_probs(self, weights: Floats) -> Floats:
        """Return each sentence's log probability under `weights`, summed over its parses."""
        log_probs = self._read_log_probs(
            *self._compute_inside(weights, *self._build_matrices(weights))
        )
        return self._forest.compute_log_probs(weights) if log_probs is None else log_probs

    def add_expected_counts(self, weights: Floats, frequencies: Floats, counts: Floats) -> Floats:
        """Add the rules' expected counts to `counts`; return the sentences' log probabilities."""
        binary, closure = self._build_matrices(weights)
        inside, log_scales = self._compute_inside(weights, binary, closure)
        if (log_probs := self._read_log_probs(inside, log_scales)) is None:
            return self._forest.add_expected_counts(weights, frequencies, counts)

        # `outside` is scaled so that outside * inside is an item's expected count.
        outside, gradient = np.zeros_like(inside), np.zeros_like(binary)
        is_parsed, tokens = log_probs > -np.inf, self._token_spans
        roots = (self._spans.sentence_spans[is_parsed], self._start)
        np.add.at(outside, roots, frequencies[is_parsed] / inside[roots])
        for block, length in reversed(list(self._iter_blocks())):
            outside[block] = outside[block] @ closure.T
            heads = outside[block, : self._width]
            pairs, pair_scales = self._compute_pairs(block, length, inside, log_scales)
            gradient += pairs.T @ (heads * _divide_scales(pair_scales, log_scales[block]))
            pairs = (heads @ binary.T).reshape(-1, self._width, self._width)  # their outside values
            _propagate_outside(self._spans, block.start, length, inside, log_scales, pairs, outside)
        outside[tokens] = outside[tokens] @ closure.T
        lexical_gradient = outside[tokens] * _divide_scales(0.0, log_scales[tokens])

        for rules, derivatives, indices in (
            (self._grammar.binary, gradient.reshape((self._width,) * 3), self._binary_indices),
            (self._grammar.same_span, inside.T @ outside, self._unary_indices),
            (self._lexical_rules, lexical_gradient, self._lexical_indices),
        ):
            counts += np.bincount(rules[:, RULE], derivatives[indices], len(counts)) * weights
        return log_probs


def _divide_scales(log_numerators: Floats | float, log_denominators: Floats) -> Floats:
    """Return the quotients as a (span_count, 1) column, with 0 where the denominator is 0."""
    log_denominators = np.where(log_denominators > -np.inf, log_denominators, np.inf)
    return np.exp(log_numerators - log_denominators)[:, None]
