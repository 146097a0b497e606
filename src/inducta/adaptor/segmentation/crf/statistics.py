"""Counts over a corpus, and the features that they give to boundaries and candidate units.

These features mean the same in every language, so their weights can be fitted in advance. A count
leaves out the occurrence that it describes, so that a line of the corpus looks like a new one.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from inducta.adaptor.segmentation.crf.batch import (
    FINAL,
    INITIAL,
    MAX_UNIT_LENGTH,
    MEDIAL,
    UNIT,
    WHOLE,
    Batch,
    Feature,
)
from inducta.adaptor.segmentation.crf.hashing import Table
from inducta.core.array_types import Bools, Floats, Ints

type Context = tuple[int, int]
"""The numbers of symbols to the left and to the right of a boundary."""

_ALL = MAX_UNIT_LENGTH
"""A context of this length is all that precedes or follows a boundary in a word."""
_NGRAM_LENGTHS = 1, 2, 3, 4, _ALL
_BOUNDARY_CONTEXTS = (
    *((1, 1), (2, 2), (3, 3), (2, 0), (0, 2), (3, 0), (0, 3), (4, 1), (1, 4)),
    *((_ALL, 0), (0, _ALL), (_ALL, 1), (1, _ALL)),
)
_MIN_SPAN_PROB = 0.02
"""A less probable span adds nothing to the count of its string."""
_PSEUDOCOUNT = 0.5
_SCALE = 0.5
"""The factor that brings a log count or a log ratio to about the range of an indicator."""


def _sum_counts[Key](parts: Iterable[tuple[Key, Ints, Floats | float]]) -> dict[Key, Table]:
    """Return a table for each name in `parts`, which holds names, keys and counts."""
    groups = defaultdict(list)
    for name, keys, counts in parts:
        groups[name].append((keys, counts))
    return {name: Table.from_sums(group) for name, group in groups.items()}


def _compute_log_ratio(numerators: Floats, denominators: Floats) -> Floats:
    return _SCALE * np.log((numerators + _PSEUDOCOUNT) / (denominators + _PSEUDOCOUNT))


class _CorpusCounts:
    """The base of counts over the distinct lines of `batches`."""

    def __init__(self, batches: Sequence[Batch]) -> None:
        self.lines = Table.from_sums((batch.line_hashes, 1) for batch in batches)
        self.mean_length = sum(len(batch.marks) for batch in batches) / len(self.lines.keys)

    def find_counted(self, batch: Batch) -> Bools:
        """Return whether each symbol of `batch` is in a line that was counted."""
        return (self.lines.get_values(batch.line_hashes) > 0)[batch.text.line_ids]


class LineStatistics(_CorpusCounts):
    """How predictable the symbols are, and what occurs at the edges of lines."""

    def __init__(self, batches: Sequence[Batch]) -> None:
        super().__init__(batches)
        self.tables = _sum_counts(part for batch in batches for part in self._iter_counts(batch))
        self.surprisals = _sum_counts(
            (context, *self._compute_surprisals(batch, context)[::2])
            for batch in batches
            for context in _list_sides()
        )
        """The total surprisal of the symbols across a gap from each context."""

    @staticmethod
    def _iter_counts(batch: Batch) -> Iterator[tuple[tuple[str, Context], Ints, float]]:
        text = batch.text
        starts = np.flatnonzero(batch.is_line_start)
        for context in _list_sides():
            yield ("gap", context), batch.hash_contexts(*context), 1
            yield ("across", context), batch.hash_contexts(*_extend_context(context)), 1
            length = max(context)
            fitting = starts[text.lengths > length]
            edges = text.line_ends[fitting] - length if context[0] else fitting
            yield ("edge", context), text.hash_spans(edges, edges + length), 1

    def _compute_surprisals(self, batch: Batch, context: Context) -> tuple[Ints, Floats, Floats]:
        """Return each gap's context hash, its count, and the surprisal of the symbol across it."""
        hashes, added = batch.hash_contexts(*context), ~self.find_counted(batch)[batch.gaps]
        counts = self.tables["gap", context].get_values(hashes) + added
        extended = batch.hash_contexts(*_extend_context(context))
        across = self.tables["across", context].get_values(extended) + added
        return hashes, counts, np.log(counts / across)

    def iter_features(self, batch: Batch) -> Iterator[Feature]:
        """Yield the evidence of predictability (Harris 1955), and of the edges of lines."""
        gaps, text, is_counted = batch.gaps, batch.text, self.find_counted(batch)[batch.gaps]
        for context in _list_sides():
            name = "{}|{}".format(*context)
            hashes, counts, surprisals = self._compute_surprisals(batch, context)
            entropies = self.surprisals[context].get_values(hashes) + surprisals * ~is_counted
            yield Feature(f"surprisal {name}", False, gaps, 0, _SCALE * surprisals)
            yield Feature(f"entropy {name}", False, gaps, 0, entropies / counts - 1)
            if _ALL in context:
                yield Feature(f"count {name}", False, gaps, 0, _SCALE * np.log(counts))
            else:
                at_edge = self.tables["edge", context].get_values(hashes)
                rates = _compute_log_ratio(at_edge, (counts - 1 + at_edge) / self.mean_length)
                yield Feature(f"edge rate {name}", False, gaps, 0, rates)
        is_line = self.lines.get_values(batch.span_hashes) > 0
        rows = np.flatnonzero(is_line & (batch.span_positions != WHOLE))
        yield Feature("is a line, by length", True, rows, batch.length_classes[rows])
        parts = (text.line_starts[gaps], gaps), (gaps, text.line_ends[gaps])
        for side, (starts, ends) in zip(("before", "after"), parts, strict=True):
            is_line = self.lines.get_values(text.hash_spans(starts, ends)) > 0
            yield Feature(f"a line {side}", False, gaps[is_line])


def _list_sides() -> list[Context]:
    return [context for length in _NGRAM_LENGTHS for context in ((length, 0), (0, length))]


def _extend_context(context: Context) -> Context:
    return context[0] or 1, context[1] or 1


class UnitStatistics(_CorpusCounts):
    """How often each string is a unit, and each context a boundary, in one analysis of a corpus.

    get_probs : returns the probability of a boundary before each symbol of a batch.
    """

    def __init__(
        self, name: str, batches: Sequence[Batch], get_probs: Callable[[Batch], Floats]
    ) -> None:
        super().__init__(batches)
        self.name, self.get_probs = name, get_probs
        self.contexts = () if name in (UNIT, "colloc") else _BOUNDARY_CONTEXTS
        self.tables = _sum_counts(part for batch in batches for part in self._iter_counts(batch))
        units = self.tables["units"]
        self.mean_units = units.values.sum() / len(self.lines.keys)
        self.occurrences = Table.from_sums(
            (batch.span_hashes[units.get_values(batch.span_hashes) > 0], 1) for batch in batches
        )

    def _count_spans(self, batch: Batch) -> Floats:
        probs = np.where(batch.is_line_start, 1.0, self.get_probs(batch))
        counts = batch.lattice.compute_span_probs(probs)
        return counts * (counts >= _MIN_SPAN_PROB)

    def _iter_counts(self, batch: Batch) -> Iterator[tuple[object, Ints, Floats | float]]:
        rows = np.flatnonzero(counts := self._count_spans(batch))
        yield "units", batch.span_hashes[rows], counts[rows]
        yield "positions", batch.span_hashes[rows] + batch.span_positions[rows], counts[rows]
        for context in self.contexts:
            hashes = batch.hash_contexts(*context)
            yield ("gaps", context), hashes, 1
            yield ("boundaries", context), hashes, self.get_probs(batch)[batch.gaps]

    def iter_features(self, batch: Batch) -> Iterator[Feature]:
        """Yield the counts of each span's string, and the boundary rates of each gap's contexts."""
        is_counted = self.find_counted(batch)
        yield from self._iter_span_features(batch, is_counted)
        own = is_counted[batch.gaps]
        own_probs = self.get_probs(batch)[batch.gaps] * own
        for context in self.contexts:
            hashes = batch.hash_contexts(*context)
            totals = self.tables["gaps", context].get_values(hashes) - own
            counts = self.tables["boundaries", context].get_values(hashes) - own_probs
            name = "{}: boundary rate {}|{}".format(self.name, *context)
            yield Feature(name, False, batch.gaps, 0, _compute_log_ratio(counts, totals - counts))

    def _iter_span_features(self, batch: Batch, is_counted: Bools) -> Iterator[Feature]:
        rows = np.flatnonzero(totals := self.tables["units"].get_values(batch.span_hashes))
        own = is_counted[batch.lattice.starts[rows]]
        own_counts = self._count_spans(batch)[rows] * own
        kept = (counts := totals[rows] - own_counts) > _MIN_SPAN_PROB / 2
        rows, counts, own, own_counts = rows[kept], counts[kept], own[kept], own_counts[kept]
        hashes, positions = batch.span_hashes[rows], batch.span_positions[rows]
        by_position = [
            np.maximum(
                self.tables["positions"].get_values(hashes + position)
                - own_counts * (positions == position),
                0,
            )
            for position in (MEDIAL, INITIAL, FINAL, WHOLE)
        ]
        in_position = np.choose(positions.astype(int), by_position)
        rejected = np.maximum(self.occurrences.get_values(hashes) - own - counts, 0)
        presence = np.minimum(counts, 1)
        templates: dict[str, tuple[Ints | int, Floats]] = {
            "present, by position": (positions, presence),
            "present, by length": (batch.length_classes[rows], presence),
            "count": (positions, _SCALE * np.log1p(counts)),
            "count in position": (positions, _SCALE * np.log1p(in_position)),
            "reliability": (0, presence * _compute_log_ratio(counts, rejected)),
        }
        for side, position in ("initial", INITIAL), ("final", FINAL):
            at_edge = by_position[position] + by_position[WHOLE]
            rates = _compute_log_ratio(at_edge, counts / self.mean_units)
            templates[f"{side} rate"] = positions, presence * rates
        for template, (keys, values) in templates.items():
            yield Feature(f"{self.name}: {template}", True, rows, keys, values)
