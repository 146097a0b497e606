"""Counting the sampled analyses of each distinct line: as whole trees, or as starts of units."""

from collections import Counter
from collections.abc import Sequence
from typing import Protocol, Self

import numpy as np

from inducta.adaptor.compiled_grammar import CompiledGrammar
from inducta.core.array_types import Bools, Floats, Ints
from inducta.core.jit import no_alloc_kernel
from inducta.core.ragged_array import RaggedArray, compute_offsets
from inducta.data.corpora.corpus import Sentence


class SampleCounts(Protocol):
    """Statistics of the analyses that were sampled for the distinct, nonempty `lines`."""

    lines: Sequence[Sentence]

    def add_sample(self, compiled: CompiledGrammar, type_ids: Ints, rules: RaggedArray) -> None:
        """Count the derivations `rules`, from `Sampler.expand_nodes`, of the lines `type_ids`."""

    def merge(self, other: Self) -> None:
        """Add the counts of `other`, which has the same lines."""

    def to_arrays(self) -> tuple[Ints, Ints]:
        """Return the counts in a serializable form."""

    def load_arrays(self, arrays: tuple[Ints, Ints]) -> None:
        """Replace the counts by the `arrays` that `to_arrays` returned."""


class TreeCounts:
    """`SampleCounts` of each derivation of `lines`."""

    def __init__(self, lines: Sequence[Sentence]) -> None:
        self.lines = lines
        self.counts: Counter[tuple[int, bytes]] = Counter()

    def add_sample(self, compiled: CompiledGrammar, type_ids: Ints, rules: RaggedArray) -> None:
        """Count each derivation in `rules`."""
        self.counts.update(zip(type_ids.tolist(), rules.to_bytes(), strict=True))

    def merge(self, other: Self) -> None:
        """Add the counts of `other`."""
        self.counts.update(other.counts)

    def to_arrays(self) -> tuple[Ints, Ints]:
        """Return rows of (type id, byte count, sample count), and the concatenated derivations."""
        rows = [(type_id, len(rules), n) for (type_id, rules), n in self.counts.items()]
        data = b"".join(rules for _, rules in self.counts)
        return np.array(rows, np.int64), np.frombuffer(data, np.uint8)

    def load_arrays(self, arrays: tuple[Ints, Ints]) -> None:
        """Invert `to_arrays`."""
        type_ids, sizes, counts = arrays[0].reshape(-1, 3).T
        keys = zip(type_ids.tolist(), RaggedArray(arrays[1], sizes).to_bytes(), strict=True)
        self.counts = Counter(dict(zip(keys, counts.tolist(), strict=True)))

    def find_modes(self) -> dict[Sentence, tuple[Ints, float]]:
        """Return the most frequent derivation of each sampled line, and its relative frequency."""
        totals, modes = [0] * len(self.lines), [(0, b"")] * len(self.lines)
        for (type_id, rules), count in self.counts.items():
            totals[type_id] += count
            if count > modes[type_id][0]:
                modes[type_id] = count, rules
        return {
            line: (np.frombuffer(rules, np.int32), count / total)
            for line, (count, rules), total in zip(self.lines, modes, totals, strict=True)
            if total
        }


class StartCounts:
    """`SampleCounts` of the symbols in `lines` at which a nonterminal of each of `groups` begins.

    The nonterminals must be `units` of the compiled grammar.
    """

    def __init__(self, groups: Sequence[Sequence[str]], lines: Sequence[Sentence]) -> None:
        self.groups, self.lines = groups, lines
        self.lengths = np.fromiter(map(len, lines), np.int64, len(lines))
        self.offsets = compute_offsets(self.lengths)
        self.start_counts: Ints = np.zeros((self.lengths.sum(), len(groups)), np.uint32)
        self.sample_counts: Ints = np.zeros(len(lines), np.int64)

    def add_sample(self, compiled: CompiledGrammar, type_ids: Ints, rules: RaggedArray) -> None:
        """Count the start of each unit in `rules`."""
        masks = np.zeros(compiled.symbol_count + 1, np.int64)  # the last is for a table's end
        for bit, names in enumerate(self.groups):
            masks[[compiled.symbol_ids[name] for name in names]] |= 1 << bit
        unadapted_masks = masks.copy()
        unadapted_masks[compiled.adapted] = 0
        item_masks = np.append(unadapted_masks[compiled.parents], masks[::-1])  # ~category < 0
        is_lexical = np.append(compiled.is_lexical, np.zeros(len(masks), bool))
        _count_starts(*rules, self.offsets[type_ids], item_masks, is_lexical, self.start_counts)
        np.add.at(self.sample_counts, type_ids, 1)

    def merge(self, other: Self) -> None:
        """Add the counts of `other`."""
        self.start_counts = self.start_counts + other.start_counts
        self.sample_counts = self.sample_counts + other.sample_counts

    def to_arrays(self) -> tuple[Ints, Ints]:
        """Return the start counts of each symbol, and the sample count of each line."""
        return self.start_counts, self.sample_counts

    def load_arrays(self, arrays: tuple[Ints, Ints]) -> None:
        """Invert `to_arrays`."""
        self.start_counts, self.sample_counts = (array.copy() for array in arrays)

    def compute_probs(self) -> Floats:
        """Return the relative frequency of a start, with shape (group_count, symbol_count)."""
        return self.start_counts.T / np.repeat(np.maximum(self.sample_counts, 1), self.lengths)


@no_alloc_kernel
def _count_starts(
    items: Ints, sizes: Ints, positions: Ints, item_masks: Ints, is_lexical: Bools, counts: Ints
) -> None:
    """Increment counts[position, bit] for each bit of the `item_masks` that precede a terminal."""
    end = 0
    for line in range(len(sizes)):
        position, mask, end = positions[line], 0, end + sizes[line]
        for index in range(end - sizes[line], end):
            mask |= item_masks[items[index]]
            if is_lexical[items[index]]:
                for bit in range(counts.shape[1]):
                    counts[position, bit] += mask >> bit & 1
                position, mask = position + 1, 0
