"""Training Rohde's model in two stages: the semantic system, and then the language network."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.random import Generator

from inducta.core.errors import check_range
from inducta.core.option_types import Effort
from inducta.core.protocols import PathLike, ProgressCallback
from inducta.core.provenance import Provenance, compute_sha256
from inducta.execution.configuration import configure_run
from inducta.execution.task import spawn_rngs
from inducta.networks.backend import Array, Batch
from inducta.networks.base import RareTokenMasker, serialize_design
from inducta.networks.batching import PADDING_INDEX
from inducta.networks.cells import Cell
from inducta.networks.comprehension import probing, rohde
from inducta.networks.comprehension.base import summarize_training
from inducta.networks.comprehension.meaning_reader import DataLike, read_meanings
from inducta.networks.comprehension.rohde import MessageDesign, MessageNetwork
from inducta.networks.comprehension.soap import SoapConfig
from inducta.networks.training import EpochBudget, TrainingConfig, train_weights
from inducta.networks.validation import MAX_UNITS, validate_hyperparameters

_BUDGET = EpochBudget(1, min_updates=720, max_epochs=35)
_OPTIMIZER = SoapConfig(weight_decay=0.6, max_total_weight_decay=700, covariance_interval=4)


@dataclass(frozen=True)
class _LazyGather:
    """The array `table[indices]`, of which only the requested batches are materialized."""

    table: Array
    indices: Array

    def __getitem__(self, batch_indices: Array) -> Array:
        return self.table[self.indices[batch_indices]]


def _make_language_batches(
    sentences: probing.ProbeDataset, messages: Array, epoch: int, rng: Generator
) -> Batch:
    """Return one epoch of `sentences`, with each step's next word and intended message.

    `target_positions` selects the steps of a batch that have a next word. Its size is their mean
    count, so a batch that has more of them omits a random few.
    """
    batches = sentences.make_batches(epoch, rng)
    indices, next_ids = batches["step_indices"], np.roll(sentences.texts.values[:, 0], -1)
    is_ignored = (indices < 0) | np.roll(sentences.is_start, -1)[indices]
    targets = np.where(is_ignored, PADDING_INDEX, next_ids[indices]).reshape(len(indices), -1)
    target_count = math.ceil(targets.shape[1] * (1 - sentences.is_start.mean()))
    positions = np.argsort((targets < 0) + rng.random(targets.shape))[:, :target_count]
    return batches | {
        "target_positions": positions,
        "targets": np.take_along_axis(targets, positions, 1),
        "messages": _LazyGather(messages, sentences.example_ids[indices]),
    }


def train_rohde(
    data: DataLike,
    *,
    cell: str | Cell = "gru",
    hidden: int = 128,
    embedding: int = 32,
    message: int = 320,
    epochs: int | None = None,
    rate: float = 0.005,
    effort: Effort = "normal",
    seed: int = 0,
    checkpoint: PathLike | None = None,
    progress: ProgressCallback | None = None,
) -> MessageNetwork:
    """Train a network to comprehend, predict and produce sentences.

    data : any source that `read_meanings` accepts.
    message : the number of units in a message.
    epochs : passes over the meanings, which train the message encoder, and then the sentences.
    """
    cell = validate_hyperparameters(cell, hidden, embedding, rate)
    check_range("message", message, 1, MAX_UNITS)
    dataset = read_meanings(data)
    texts, meanings = zip(*dataset.examples, strict=True)
    vocabulary, counts, frames = probing.collect_symbols(dataset.examples)
    design = MessageDesign(len(vocabulary), cell, hidden, embedding, message)
    probes = probing.ProbeTable(dataset.examples, vocabulary, frames)
    masker = RareTokenMasker(vocabulary, counts)
    make_dataset = partial(probing.ProbeDataset, probes=probes, masker=masker, every_step=False)
    triples = make_dataset(rohde.encode_meanings(vocabulary, meanings))
    sentences = make_dataset(probing.encode_texts(vocabulary, texts, add_start=True))

    epochs = _BUDGET.resolve_epochs(epochs, effort, sentences.batches_per_epoch)
    options = serialize_design(design, epochs=epochs, rate=rate)
    provenance = Provenance(compute_sha256(repr(dataset.examples)), options, seed)
    weights = design.init_weights(*spawn_rngs(seed, 1, stream=1))
    optimizer = _OPTIMIZER.limit_weight_decay(epochs * sentences.batches_per_epoch)
    make_config = partial(TrainingConfig, learning_rate=rate, optimizer=optimizer)
    semantics = weights.pop("semantics")
    with configure_run(provenance, checkpoint=checkpoint, progress=progress):
        config = make_config(
            design.semantics, semantics, triples.make_batches, epochs, stage="Messages"
        )
        semantics, history = train_weights(config, provenance)
        if not history.interrupted:
            messages = rohde.compute_messages(design.semantics, semantics, vocabulary, meanings)
            make_batches = partial(_make_language_batches, sentences, messages)
            config = make_config(
                design, weights, make_batches, epochs, initial_carry=semantics, stage="Language"
            )
            weights, history = train_weights(config, provenance)
    weights |= {"semantics": semantics}
    network = MessageNetwork(design, weights, vocabulary, history, provenance, frames=frames)
    return replace(network, account=summarize_training(network, dataset))
