"""The Sentence Gestalt (St. John and McClelland 1990), and two models that extend it.

With propositions as its inputs it is the Story Gestalt (St. John 1992). With probes that name a
head it can be asked about embedded clauses (Bryant and Miikkulainen 2001).
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from inducta.core.option_types import Effort
from inducta.core.protocols import PathLike, ProgressCallback
from inducta.core.provenance import Provenance, compute_sha256
from inducta.execution.task import spawn_rngs
from inducta.networks import modules
from inducta.networks.backend import Array, Batch, Weights
from inducta.networks.base import RareTokenMasker, serialize_design
from inducta.networks.cells import Cell
from inducta.networks.comprehension import probing
from inducta.networks.comprehension.base import Comprehender, ProbedModel, summarize_training
from inducta.networks.comprehension.meaning_reader import DataLike, read_meanings
from inducta.networks.comprehension.meanings import ROOT_HEAD
from inducta.networks.comprehension.soap import SoapConfig
from inducta.networks.layers import init_uniform
from inducta.networks.training import EpochBudget, TrainingConfig, train_weights
from inducta.networks.validation import validate_hyperparameters


class GestaltConfig(NamedTuple):
    """The default layer sizes and training duration, which were chosen empirically."""

    hidden_size: int
    embedding_size: int
    budget: EpochBudget


_FLAT_CONFIG = GestaltConfig(100, 32, EpochBudget(1, min_updates=550, max_epochs=60))
_STORY_CONFIG = GestaltConfig(100, 32, EpochBudget(1, 1200, max_epochs=27, fit_updates=240))
_NESTED_CONFIG = GestaltConfig(192, 64, EpochBudget(1, min_updates=2400, max_epochs=60))
_OPTIMIZER = SoapConfig(weight_decay=0.15, max_total_weight_decay=300)
_UPDATES_PER_STEP = 8


@dataclass(frozen=True)
class GestaltDesign:
    """The `ProbedModel` input + gestalt -> gestalt; gestalt + probe -> hidden -> answer.

    Inputs, probes and answers share one embedding per symbol.

    every_step : whether training probes after each word or proposition, or only at the end.
    """

    vocabulary_size: int
    cell: Cell
    state_size: int
    embedding_size: int
    stories: bool
    every_step: bool

    def init_weights(self, rng: Generator) -> Weights:
        """Sample the initial weights."""
        size = self.embedding_size
        return {
            "symbols": init_uniform(rng, self.vocabulary_size, size, modules.EMBEDDING_RANGE),
            "gestalt": modules.init_gestalt(rng, self.cell, size, self.state_size),
            "probe": modules.init_probe(rng, self.state_size, 3 * size, size),
        }

    def compute_states(self, weights: Weights, state: Array, ids: Array, is_start: Array) -> Array:
        """Return the gestalt after each step of the (step_count, batch_size, slot_count) `ids`."""
        inputs = modules.sum_embeddings(weights["symbols"], ids)
        return modules.apply_gestalt(self.cell, weights["gestalt"], state, inputs, is_start)

    def compute_answer_logits(self, weights: Weights, states: Array, probes: Array) -> Array:
        """Return the answer logits for paired `states` and (probe_count, 3) `probes`."""
        queries = weights["symbols"][probes].reshape(len(probes), -1)
        return modules.apply_probe(weights["probe"], states, queries) @ weights["symbols"].T

    def compute_loss(self, weights: Weights, carry: Any, batch: Batch) -> tuple[Array, Any]:
        """Return the cross-entropy on `batch`, which the true probabilities minimize."""
        states = compute_batch_states(self, weights, batch)
        return compute_probe_loss(self, weights, states, batch), carry


def compute_batch_states(model: ProbedModel, weights: Weights, batch: Batch) -> Array:
    """Return the (step_count × batch_size, state_size) states for a `batch` of a `ProbeDataset`."""
    zeros = np.zeros((batch["is_start"].shape[1], model.state_size), np.float32)
    states = model.compute_states(weights, zeros, batch["symbol_ids"], batch["is_start"])
    return states.reshape(-1, model.state_size)


def compute_probe_loss(model: ProbedModel, weights: Weights, states: Array, batch: Batch) -> Array:
    """Return the mean cross-entropy of the answers of `model` to the probes of `batch`."""
    probes, positions = batch["probes"], batch["probe_positions"]
    logits = model.compute_answer_logits(weights, states[positions], probes[:, :3])
    return modules.compute_cross_entropy(logits, probes[:, 3])


class Gestalt(Comprehender):
    """A trained Sentence or Story Gestalt."""

    kind = "gestalt network"
    design_class = GestaltDesign


def train_gestalt(
    data: DataLike,
    *,
    stories: bool = False,
    every_step: bool | None = None,
    cell: str | Cell = "gru",
    hidden: int | None = None,
    embedding: int | None = None,
    epochs: int | None = None,
    rate: float = 0.005,
    effort: Effort = "normal",
    seed: int = 0,
    checkpoint: PathLike | None = None,
    progress: ProgressCallback | None = None,
) -> Gestalt:
    """Train a network to answer probes about the meanings of sentences or stories.

    data : any source that `read_meanings` accepts.
    every_step : probe the whole meaning after each step, instead of only at the end. This is the
        default for stories and single events. Meanings with heads are harder, so they default to a
        larger network and longer training.
    """
    dataset = read_meanings(data, stories=stories)
    examples = dataset.examples
    vocabulary, counts, frames = probing.collect_symbols(examples)
    is_nested = not stories and list(frames) != [ROOT_HEAD]
    defaults = _STORY_CONFIG if stories else _NESTED_CONFIG if is_nested else _FLAT_CONFIG
    every_step = not is_nested if every_step is None else every_step
    hidden = defaults.hidden_size if hidden is None else hidden
    embedding = defaults.embedding_size if embedding is None else embedding
    cell = validate_hyperparameters(cell, hidden, embedding, rate)
    design = GestaltDesign(len(vocabulary), cell, hidden, embedding, stories, every_step)

    texts = probing.encode_texts(vocabulary, (example.steps for example in examples))
    probes = probing.ProbeTable(examples, vocabulary, frames)
    inputs = probing.ProbeDataset(texts, probes, RareTokenMasker(vocabulary, counts), every_step)
    epochs = defaults.budget.resolve_epochs(epochs, effort, inputs.batches_per_epoch)
    options = serialize_design(design, epochs=epochs, rate=rate)
    provenance = Provenance(compute_sha256(repr(examples)), options, seed)
    weights = design.init_weights(*spawn_rngs(seed, 1, stream=1))
    config = TrainingConfig(design, weights, inputs.make_batches, epochs, rate)
    optimizer = _OPTIMIZER.limit_weight_decay(epochs * inputs.batches_per_epoch)
    config = replace(config, optimizer=optimizer, updates_per_step=_UPDATES_PER_STEP)
    weights, history = train_weights(config, provenance, checkpoint, progress)
    network = Gestalt(design, weights, vocabulary, history, provenance, frames=frames)
    return replace(network, account=summarize_training(network, dataset))
