"""Sampling analyses of lines from learned tables, which the lines do not change."""

from typing import NamedTuple

import numpy as np

from inducta.adaptor.inference.metropolis_hastings import PROPOSE
from inducta.adaptor.inference.proposals.parser import Parser
from inducta.adaptor.inference.sample_counts import SampleCounts
from inducta.adaptor.inference.sampler import Sampler, Tables
from inducta.core.array_types import Ints
from inducta.core.ragged_array import RaggedArray

_SYMBOLS_PER_BATCH = 300_000


class PredictionState(NamedTuple):
    """The attributes of a `PredictionTask` that its steps modify."""

    sample_counts: tuple[Ints, Ints]
    rng: np.random.Generator
    batch_index: int


class PredictionTask:
    """A `Task` that adds `sample_count` analyses of each of the encoded `lines` to `counts`."""

    def __init__(
        self,
        parser: Parser,
        tables: Tables,
        lines: RaggedArray,
        counts: SampleCounts,
        sample_count: int,
        rng: np.random.Generator,
    ) -> None:
        self.parser, self.tables, self.lines = parser, tables, lines
        self.counts, self.rng, self.batch_index = counts, rng, 0
        type_ids = np.repeat(np.arange(len(lines.lengths)), sample_count)
        batch_count = int(lines.lengths.sum()) * sample_count // _SYMBOLS_PER_BATCH + 1
        self.batches = list(filter(len, np.array_split(type_ids, batch_count)))

    @property
    def state(self) -> PredictionState:
        """The resumable state."""
        return PredictionState(self.counts.to_arrays(), self.rng, self.batch_index)

    @state.setter
    def state(self, state: PredictionState) -> None:
        self.counts.load_arrays(state.sample_counts)
        self.rng, self.batch_index = state.rng, state.batch_index

    @property
    def progress(self) -> float:
        """The completed fraction of the batches."""
        return self.batch_index / len(self.batches) if self.batches else 1.0

    def step(self) -> None:
        """Sample and count the analyses of the next batch."""
        type_ids = self.batches[self.batch_index]
        sampler = Sampler(self.parser, self.lines.take(type_ids), self.tables, self.rng)
        sampler.visit_nodes(sampler.lines, PROPOSE)
        sampler.count_analyses(self.counts, sampler.lines, type_ids)
        self.batch_index += 1
