"""The distinct substrings of a batch of sentences.

The derivations of a substring depend on its tokens and not on its position, so a chart needs one
cell per *distinct* substring, shared by all sentences. These are the spans. Their ids are in order
of increasing length, and span 0 is the empty string.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import chain
from typing import NamedTuple

import numpy as np

from inducta.core.array_types import Ints
from inducta.core.errors import InductaError
from inducta.core.jit import no_alloc_helper

MAX_TOKENS = 1_000
"""The maximum sentence length where parsing takes cubic time."""


class Branching(IntEnum):
    """Which substrings can be constituents: any, or single tokens and suffixes, or prefixes."""

    ANY = 0
    RIGHT = 1
    LEFT = 2


class SpanTable(NamedTuple):
    """The spans of a batch of sentences.

    prefix, suffix : (span_count,) the longest possible left and right child of each span.
    token : (span_count,) the terminal id of a one-token span; -1 if unknown or of another length.
    length_offsets : the id of the first span of each length, then the span count.
    whole : (sentence_count,) the span of each sentence.
    is_linear : whether a span splits only into its prefix and suffix, as with a regular grammar.
    """

    prefix: Ints
    suffix: Ints
    token: Ints
    length_offsets: Ints
    sentence_spans: Ints
    is_linear: bool


@no_alloc_helper
def list_splits(spans: SpanTable, span: int, length: int, lefts: Ints, rights: Ints) -> int:
    """Write the nonempty children of each split of `span` to `lefts` and `rights`; count them."""
    prefix, suffix, _, _, _, is_linear = spans
    split_count = 1 if is_linear and length > 1 else length - 1
    left = right = span
    for split in range(split_count):
        left, right = prefix[left], suffix[right]
        lefts[split_count - 1 - split], rights[split] = left, right
    return split_count


def check_sentence_length(length: int, purpose: str) -> None:
    """Raise `InductaError`, naming `purpose`, if `length` exceeds `MAX_TOKENS`."""
    if length > MAX_TOKENS:
        cause = f"a sentence has {length:,} tokens, and the limit for {purpose} is {MAX_TOKENS:,}"
        raise InductaError(cause, remedy="Put each sentence on a separate line")


def find_spans(sentences: Sequence[Sequence[int]], branching: Branching) -> SpanTable:
    """Index the substrings of `sentences` of terminal ids that `branching` allows."""
    lengths = np.fromiter(map(len, sentences), np.int64, len(sentences))
    tokens = np.fromiter(chain.from_iterable(sentences), np.int64, lengths.sum())
    ends = np.cumsum(lengths)
    terminals, token_spans = np.unique(tokens, return_inverse=True)
    token_spans += 1
    offsets = [0, 1, 1 + len(terminals)]
    prefixes, suffixes = [np.zeros(offsets[-1], int)], [np.zeros(offsets[-1], int)]

    # A substring is anchored at the position of its last token for RIGHT, otherwise of its first.
    # `longest` holds the longest span so far at each position, and `limits` the maximum length.
    anchors = ends - 1 if branching is Branching.RIGHT else ends - lengths
    longest = token_spans.copy()
    if branching is Branching.ANY:
        positions = np.arange(len(tokens))
        limits = np.repeat(ends, lengths) - positions
    else:
        positions, limits = anchors, lengths
    for length in range(2, lengths.max(initial=0) + 1):
        positions, limits = positions[limits >= length], limits[limits >= length]
        if branching is Branching.ANY:
            prefix, suffix = longest[positions], longest[positions + 1]
        elif branching is Branching.RIGHT:
            prefix, suffix = token_spans[positions - length + 1], longest[positions]
        else:
            prefix, suffix = longest[positions], token_spans[positions + length - 1]
        distinct, indices = np.unique(prefix << 32 | suffix, return_inverse=True)
        longest[positions] = offsets[-1] + indices
        offsets.append(offsets[-1] + len(distinct))
        prefixes.append(distinct >> 32)
        suffixes.append(distinct & 0xFFFFFFFF)

    span_terminals = np.full(offsets[-1], -1)
    span_terminals[1 : 1 + len(terminals)] = terminals
    sentence_spans = np.zeros(len(sentences), np.int64)
    sentence_spans[lengths > 0] = longest[anchors[lengths > 0]]
    return SpanTable(
        np.concatenate(prefixes).astype(np.uint32),
        np.concatenate(suffixes).astype(np.uint32),
        span_terminals,
        np.array(offsets),
        sentence_spans,
        branching is not Branching.ANY,
    )


class EncodedSentences:
    """Sentences of terminal ids, whose span tables are cached for use with any grammar."""

    def __init__(self, token_ids: Sequence[Sequence[int]]) -> None:
        self.token_ids = token_ids
        self._lengths = Counter(map(len, token_ids))
        self.split_count = sum(count * (n**3 - n) // 6 for n, count in self._lengths.items())
        self._cache: dict[tuple[Branching, int], list[SpanTable]] = {}

    def __len__(self) -> int:
        return len(self.token_ids)

    def get_batches(self, branching: Branching, capacity: int) -> list[SpanTable]:
        """Return span tables of consecutive sentences, of at most `capacity` spans if possible."""
        if (branching, capacity) not in self._cache:
            batches = self._iter_batches(branching, capacity)
            self._cache[branching, capacity] = [find_spans(batch, branching) for batch in batches]
        return self._cache[branching, capacity]

    def _iter_batches(
        self, branching: Branching, capacity: int
    ) -> Iterator[Sequence[Sequence[int]]]:
        if is_cubic := branching is Branching.ANY:
            check_sentence_length(max(self._lengths, default=0), "a grammar that is not regular")
        span_counts = {n: n * (n + 1) // 2 if is_cubic else 2 * n for n in self._lengths}
        if sum(count * span_counts[n] for n, count in self._lengths.items()) <= capacity:
            yield self.token_ids
            return
        start = total = 0
        for index, sentence in enumerate(self.token_ids):
            span_count, previous = (
                span_counts[len(sentence)],
                self.token_ids[index - 1] if index else (),
            )
            if is_cubic and sentence[:-1] == previous:
                span_count = min(len(sentence), capacity - total)  # only its suffixes are new
            if total and total + span_count > capacity:
                yield self.token_ids[start:index]
                start, total = index, 0
            total += span_count
        yield self.token_ids[start:]
