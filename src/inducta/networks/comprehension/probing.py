"""Encoding texts and probes as symbol ids, and sampling probes for training.

A probe is a (head, role, filler) triple in which either the role or the filler is blank.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

import numpy as np
from numpy.random import Generator

from inducta.core.array_types import Ints
from inducta.core.errors import InductaError
from inducta.core.ragged_array import RaggedArray, compute_offsets
from inducta.data.corpora.vocabulary import END_ID, Vocabulary
from inducta.networks.backend import Batch
from inducta.networks.base import RareTokenMasker
from inducta.networks.batching import PADDING_INDEX, choose_batch_shape, mark_starts, pack_best_fit
from inducta.networks.comprehension.meanings import NO_FILLER, ROOT_HEAD, Example, Fact, Step

BLANK_ID = END_ID
"""In probes and answers, the id that stands for no symbol."""
MAX_SYMBOLS = 30_000
_MIN_BATCHES_PER_EPOCH = 4
"""A small data set gets smaller batches, so that an epoch has about this many updates."""
_STEPS_PER_BATCH, _MAX_PROBES_PER_STEP = 512, 1
_BLANK_SYMBOLS = (ROOT_HEAD, NO_FILLER)

Frames = Mapping[str, Sequence[str]]


def collect_symbols(examples: Sequence[Example]) -> tuple[Vocabulary, Counter[str], Frames]:
    """Return the vocabulary of `examples`, each symbol's example count, and each head's roles."""
    counts: Counter[str] = Counter()
    roles: dict[str, dict[str, None]] = {}
    for (steps, facts), example_count in Counter(examples).items():
        counts.update(dict.fromkeys(chain(*steps, *facts), example_count))
        for head, role, _ in facts:
            roles.setdefault(head, {})[role] = None
    return build_vocabulary(counts), counts, {head: list(names) for head, names in roles.items()}


def build_vocabulary(counts: Counter[str]) -> Vocabulary:
    """Return the vocabulary of the symbols in `counts`, of which there may be `MAX_SYMBOLS`."""
    if len(counts) > MAX_SYMBOLS:
        raise InductaError(
            f"data must have at most {MAX_SYMBOLS:,} words, roles and fillers, got {len(counts):,}",
            remedy="Train on a sample",
        )
    return Vocabulary(symbol for symbol in counts if symbol not in _BLANK_SYMBOLS)


def encode_triples(vocabulary: Vocabulary, triples: Iterable[Sequence[str]]) -> Ints:
    """Return the (triple_count, 3) ids of `triples`, with `BLANK_ID` for "" and `NO_FILLER`."""
    symbols = list(chain.from_iterable(triples))
    distinct_symbols = set(symbols)
    ids = dict(zip(distinct_symbols, vocabulary.encode_tokens(distinct_symbols), strict=True))
    ids |= dict.fromkeys(_BLANK_SYMBOLS, BLANK_ID)
    return np.fromiter(map(ids.__getitem__, symbols), np.int32, len(symbols)).reshape(-1, 3)


def encode_texts(
    vocabulary: Vocabulary, texts: Iterable[Sequence[Step]], add_start: bool = False
) -> RaggedArray:
    """Return the ids of `texts`, as one padded row of `slot_count` ids per step.

    An `END_ID` step follows each text, and also precedes it if `add_start` is set.
    """
    step_ids: dict[Step, int] = {}  # row 0 is the END_ID step
    indices = RaggedArray.from_sequences(
        [
            [0] * add_start + [step_ids.setdefault(step, len(step_ids) + 1) for step in text] + [0]
            for text in texts
        ]
    )
    rows = [[END_ID], *map(vocabulary.encode_tokens, step_ids)]
    slot_count = max(map(len, rows))
    table = np.array([row + [PADDING_INDEX] * (slot_count - len(row)) for row in rows], np.int32)
    return RaggedArray(table[indices.values], indices.lengths)


def _add_empty_roles(facts: Sequence[Fact], frames: Frames) -> list[Sequence[str]]:
    """Return `facts`, plus a `NO_FILLER` fact for each unfilled role that `frames` allows."""
    filled_slots = {fact[:2] for fact in facts}
    heads = dict.fromkeys(chain.from_iterable(fact[::2] for fact in facts))
    slots = [(head, role) for head in heads for role in frames.get(head, ())]
    return [*facts, *((*slot, NO_FILLER) for slot in slots if slot not in filled_slots)]


class ProbeTable:
    """Every probe of every example, with its answer.

    rows : the (probe_count, 4) ids of head, role, filler and answer.
    starts, counts : the range of `rows` that belongs to each example.
    """

    def __init__(self, examples: Sequence[Example], vocabulary: Vocabulary, frames: Frames) -> None:
        unique_ids: dict[tuple[Fact, ...], int] = {}
        meaning_ids = [unique_ids.setdefault(facts, len(unique_ids)) for _, facts in examples]
        meanings = [_add_empty_roles(facts, frames) for facts in unique_ids]
        head, role, filler = encode_triples(vocabulary, chain.from_iterable(meanings)).T
        blank, is_filled = np.full_like(head, BLANK_ID), filler != BLANK_ID
        by_role = np.stack([head, role, blank, filler], 1)
        by_filler = np.stack([head, blank, filler, role], 1)[is_filled]
        row_meanings = np.repeat(np.arange(len(meanings)), list(map(len, meanings)))
        row_meanings = np.concatenate([row_meanings, row_meanings[is_filled]])
        self.rows = np.concatenate([by_role, by_filler])[np.argsort(row_meanings, kind="stable")]
        counts = np.bincount(row_meanings)
        self.starts, self.counts = compute_offsets(counts)[meaning_ids], counts[meaning_ids]

    def sample_probes(self, example_ids: Ints, count: int, rng: Generator) -> tuple[Ints, Ints]:
        """Return the positions and the rows of a stratified sample of `count` probes per batch.

        example_ids : (batch_count, position_count), the example to probe or `PADDING_INDEX`.
        """
        sizes = np.where(example_ids >= 0, self.counts[example_ids], 0)
        totals, ends = sizes.sum(1), np.cumsum(sizes)
        quantiles = (np.arange(count) + rng.random((len(example_ids), count))) / count
        draws = compute_offsets(totals)[:, None] + (quantiles * totals[:, None]).astype(int)
        positions = np.searchsorted(ends, draws, side="right")
        row_indices = self.starts[example_ids.ravel()[positions]] + ends[positions] - 1 - draws
        return (positions % example_ids.shape[1]).astype(np.int32), self.rows[row_indices]


class ProbeDataset:
    """Encoded `texts`, with `probes` after every step if `every_step` is set, or else the last."""

    def __init__(
        self, texts: RaggedArray, probes: ProbeTable, masker: RareTokenMasker, every_step: bool
    ) -> None:
        self.texts, self.probes, self.masker = texts, probes, masker
        self.is_start = mark_starts(texts.lengths)
        self.example_ids = np.cumsum(self.is_start) - 1
        is_probed = every_step | np.roll(self.is_start, -1)
        self.probed_ids = np.where(is_probed, self.example_ids, PADDING_INDEX)
        step_count = len(texts.values)
        steps_per_batch = min(_STEPS_PER_BATCH, step_count // _MIN_BATCHES_PER_EPOCH)
        self.batch_shape = choose_batch_shape(texts.lengths, steps_per_batch)
        capacity = math.prod(self.batch_shape)
        probes_per_step = probes.counts[self.example_ids[is_probed]].sum() / step_count
        self.probes_per_batch = math.ceil(capacity * min(probes_per_step, _MAX_PROBES_PER_STEP))
        self.batches_per_epoch = step_count / capacity

    def make_batches(self, epoch: int, rng: Generator) -> Batch:
        """Return the batches of one `epoch`, in random order and with rare symbols masked."""
        id_map, order = self.masker.sample_id_map(rng), rng.permutation(len(self.texts.lengths))
        indices = pack_best_fit(self.texts.lengths, order, *self.batch_shape)
        ids = np.append(self.probed_ids, PADDING_INDEX)[indices].reshape(len(indices), -1)
        positions, probes = self.probes.sample_probes(ids, self.probes_per_batch, rng)
        return {
            "step_indices": indices,
            "symbol_ids": id_map[self.texts.values[indices]],
            "is_start": self.is_start[indices],
            "probe_positions": positions,
            "probes": id_map[probes],
        }
