"""A corpus with all that is known about its boundaries, and the features that follow from it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import groupby
from operator import call
from typing import Any

import numpy as np

from inducta.adaptor.segmentation.crf import features
from inducta.adaptor.segmentation.crf.batch import UNIT, Batch, Feature
from inducta.adaptor.segmentation.crf.statistics import LineStatistics, UnitStatistics
from inducta.core.array_types import Floats, Ints
from inducta.data.corpora.corpus import Sentence
from inducta.execution.thread_pool import map_in_threads

KNOWN, PREDICTED = "known", "predicted"
"""The names of the known analyses, and of the level that holds the first pass's probabilities."""
PROB_STEPS = 250
"""A stored probability is a byte that counts these steps."""
_COUNTED_LEVELS = UNIT, "colloc", PREDICTED
_SYMBOLS_PER_BATCH = 30_000
_MAX_COUNTED_SYMBOLS = 300_000
"""Statistics are counted over this many symbols, which bounds their time and memory."""

type Samples = Mapping[Sentence, Ints]
"""For each line, quantized boundary probabilities of shape (level_count, length)."""


def quantize_probs(probs: Floats) -> Ints:
    """Return `probs` as bytes."""
    return np.rint(np.minimum(probs, 1) * PROB_STEPS).astype(np.uint8)


def group_lines(lines: Sequence[Sentence], max_symbols: int) -> list[list[Sentence]]:
    """Split `lines` into consecutive groups of about `max_symbols` symbols."""
    group_ids = iter((np.cumsum([0, *map(len, lines)]) // max_symbols).tolist())
    return [list(group) for _, group in groupby(lines, lambda _: next(group_ids))]


@dataclass(frozen=True, eq=False)
class Evidence:
    """The `samples` of a corpus at each of `levels`, and what the user knows.

    known : for each line of `samples` whose analysis is known, 1 where a unit begins.
    dictionary : the positions that each listed unit may have.
    """

    levels: Sequence[str]
    samples: Samples
    vowels: Sequence[str] = ()
    known: Mapping[Sentence, Ints] = field(default_factory=dict)
    dictionary: Mapping[Sentence, Sequence[int]] = field(default_factory=dict)

    def build_batch(
        self, lines: Sequence[Sentence], samples: Samples, marks: Ints | None = None
    ) -> Batch:
        """Return a batch of `lines`, whose levels are in `samples`."""
        probs = np.concatenate([samples[line] for line in lines], axis=1) / PROB_STEPS
        return Batch(lines, dict(zip(self.levels, probs, strict=False)), marks)

    def map_batches[Value](
        self, function: Callable[[Batch], Value], samples: Samples
    ) -> list[Value]:
        """Return `function(batch)` for each batch of the lines of `samples`, in parallel."""
        groups = group_lines(list(samples), _SYMBOLS_PER_BATCH)
        return map_in_threads(lambda lines: function(self.build_batch(lines, samples)), groups)

    def build_known_batches(self, max_symbols: int = _MAX_COUNTED_SYMBOLS) -> list[Batch]:
        """Return about `max_symbols` symbols of the known lines, with their correct marks."""
        lines = group_lines(list(self.known), max_symbols)[0]
        return [
            self.build_batch(group, self.samples, np.concatenate([self.known[k] for k in group]))
            for group in group_lines(lines, _SYMBOLS_PER_BATCH)
        ]

    def _build_counted_batches(self) -> list[Batch]:
        lines = group_lines(list(self.samples), _MAX_COUNTED_SYMBOLS)[0]
        return self.map_batches(lambda batch: batch, {line: self.samples[line] for line in lines})

    @cached_property
    def _statistics(self) -> tuple[LineStatistics, list[UnitStatistics]]:
        batches = self._build_counted_batches()
        counters: list[Callable[[], Any]] = [partial(LineStatistics, batches)]
        levels = (level for level in _COUNTED_LEVELS if level in self.levels)
        counters += [partial(_count_level, level, batches) for level in levels]
        lines, *units = map_in_threads(call, counters)
        if self.known:
            units.append(self.count_known_units())
        return lines, units

    def count_known_units(self) -> UnitStatistics:
        """Return the statistics of the known lines."""
        return UnitStatistics(KNOWN, self.build_known_batches(), self._get_known_marks)

    def _get_known_marks(self, batch: Batch) -> Floats:
        marks = [self.known[k] if k in self.known else np.zeros(len(k)) for k in batch.lines]
        return np.concatenate(marks).astype(float)

    @cached_property
    def _dictionary(self) -> features.Dictionary:
        return features.Dictionary(self.dictionary)

    def add_predictions(self, predictions: Samples) -> Evidence:
        """Return a copy with the level `PREDICTED`, which the samples `predictions` end with."""
        extended = replace(self, levels=[*self.levels, PREDICTED], samples=predictions)
        lines, units = self._statistics
        predicted = _count_level(PREDICTED, extended._build_counted_batches())
        vars(extended)["_statistics"] = lines, [*units, predicted]  # only this one is new
        return extended

    def iter_features(self, batch: Batch, is_general: bool = True) -> Iterator[Feature]:
        """Yield the features of `batch`. Unless `is_general`, no corpus statistics are needed."""
        yield from features.iter_level_features(batch, [k for k in self.levels if k != PREDICTED])
        if self.dictionary:
            yield from self._dictionary.iter_features(batch)
        if self.known:
            yield from features.iter_lexical_features(batch, set(self.vowels))
        if self.known or is_general:
            lines, units = self._statistics
            yield from features.iter_shape_features(batch, set(self.vowels))
            yield from lines.iter_features(batch)
            for statistics in units:
                if statistics.name != PREDICTED or PREDICTED in batch.levels:
                    yield from statistics.iter_features(batch)


def _count_level(level: str, batches: Sequence[Batch]) -> UnitStatistics:
    return UnitStatistics(level, batches, lambda batch: batch.levels[level])
