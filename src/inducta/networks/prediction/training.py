"""Training a network to predict the words of a corpus."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.random import Generator

from inducta.core.errors import InductaError, check_choice, check_minimum, check_range
from inducta.core.option_types import Effort
from inducta.core.protocols import CorpusLike, PathLike, ProgressCallback
from inducta.core.provenance import Provenance
from inducta.core.result import require_complete
from inducta.data.corpora.corpus import Sentence
from inducta.data.corpora.vocabulary import UNKNOWN_ID, UNKNOWN_TOKEN
from inducta.execution.task import spawn_rngs
from inducta.networks.backend import Array, Batch, Weights
from inducta.networks.base import serialize_design
from inducta.networks.cells import Cell
from inducta.networks.prediction import delta_rule
from inducta.networks.prediction.dataset import TextDataset, TrainingText
from inducta.networks.prediction.model import Predictor, PredictorDesign, encode_sentences
from inducta.networks.prediction.stacked import StackedDesign
from inducta.networks.training import (
    EpochBudget,
    History,
    OptimizerConfig,
    TrainingConfig,
    train_weights,
)
from inducta.networks.validation import check_fraction, check_positive, validate_hyperparameters


class PredictorConfig(NamedTuple):
    """The constants of next-word training. Those without a stated reason were chosen empirically.

    online_weights_per_step : the approximate weight changes between two checks for Ctrl-C.
    tolerance_nats : an earlier epoch is preferred only if its total held-out loss is this much
        lower, since a smaller difference may be noise.
    """

    hidden_size: int = 150
    gru_embedding_size: int = 96
    dropout: float = 0.25
    online_rate: float = 0.05
    srn_rate: float = 0.005
    gru_rate: float = 0.01
    weight_decay: float = 0.1
    online_budget: EpochBudget = EpochBudget(6, min_updates=1000)
    batch_budget: EpochBudget = EpochBudget(10, min_updates=1000)
    tokens_per_batch: int = 512
    updates_per_step: int = 8
    online_weights_per_step: int = 200_000_000
    max_online_updates_per_step: int = 4096
    max_stalled_epochs: int = 20
    tolerance_nats: float = 3
    novel_word_batch_shape: tuple[int, int] = (4, 16)
    novel_word_update_count: int = 200


_CONFIG = PredictorConfig()


def train_predictor(
    corpus: CorpusLike,
    kind: Literal["srn", "gru"] = "srn",
    *,
    online: bool = False,
    unbroken: bool = False,
    squared_error: bool = False,
    cell: str | Cell | None = None,
    hidden: int | None = None,
    embedding: int | None = None,
    dropout: float | None = None,
    input_range: float | None = None,
    context_range: float | None = None,
    window: int = 16,
    first: Sequence[CorpusLike] = (),
    vocabulary: int = 10_000,
    held_out: float | None = None,
    epochs: int | None = None,
    rate: float | None = None,
    effort: Effort = "normal",
    seed: int = 0,
    checkpoint: PathLike | None = None,
    progress: ProgressCallback | None = None,
) -> Predictor:
    """Train Elman's network (`srn`), or a gated one (`gru`), to predict each word of `corpus`.

    online : update the weights after every word, with no backpropagation through time, as Elman
        did. Otherwise train on batches with Adam and backpropagation through time.
    unbroken : read the sentences in order as one stream, with no end token and no state reset.
    cell : a `Cell`, or the name of a built-in one. The default for `srn` is `logistic` if `online`
        is set, and otherwise `tanh`.
    input_range, context_range : the limits of the initial input weights and recurrent weights.
    window : the number of words over which errors are backpropagated.
    first : corpora to train on, in order, before `corpus`. Each is trained for `epochs` epochs.
    vocabulary : the number of most frequent words to include in the vocabulary.
    held_out : the fraction of sentences held out to select the best epoch. The default is 0.05, or
        0 with `online` or `unbroken`.
    """
    if kind in ("lstm", "transformer"):
        raise InductaError(
            f'kind must be "srn" or "gru", got "{kind}"', remedy=f"Call train_{kind}"
        )
    check_choice("kind", kind, ["srn", "gru"])
    is_gated = kind == "gru"
    cell = cell or ("gru" if is_gated else "logistic" if online else "tanh")
    hidden = _CONFIG.hidden_size if hidden is None else hidden
    if rate is None:
        rate = _CONFIG.online_rate if online else _CONFIG.gru_rate if is_gated else _CONFIG.srn_rate
    dropout = (0.0 if online else _CONFIG.dropout) if dropout is None else dropout
    held_out = 0.0 if held_out is None and (online or unbroken) else held_out
    embedding = (_CONFIG.gru_embedding_size if is_gated else 0) if embedding is None else embedding
    cell = validate_hyperparameters(cell, hidden, embedding, rate, is_predictor=True)
    check_fraction("dropout", dropout)
    check_fraction("held_out", held_out)
    check_positive("input_range", input_range)
    check_positive("context_range", context_range)
    check_minimum("vocabulary", vocabulary, 1)
    check_range("window", window, 1, _CONFIG.tokens_per_batch)
    if unbroken and held_out:
        raise InductaError(f"held_out must be 0 for an unbroken stream, got {held_out}")

    (rng,) = spawn_rngs(seed, 1, stream=1)
    text = TrainingText((*first, corpus), held_out, vocabulary, rng, unbroken)
    words = text.vocabulary
    window, batch_size = (1, 1) if online else (window, _CONFIG.tokens_per_batch // window)
    budget = _CONFIG.online_budget if online else _CONFIG.batch_budget
    stage_epochs = budget.resolve_epochs(epochs, effort, text.token_count / (window * batch_size))
    design = PredictorDesign(len(words), cell, hidden, embedding, squared_error, dropout, unbroken)
    options = serialize_design(design, online=online, epochs=stage_epochs, rate=rate, window=window)
    options |= {"input_range": input_range, "context_range": context_range, "held_out": held_out}
    provenance = Provenance(text.sha256, options, seed)
    weights = design.init_weights(rng, input_range, context_range)

    def make_batches(epoch: int, rng: Generator) -> Batch:
        return text.sample_batches(epoch // stage_epochs, rng, (window, batch_size), bool(dropout))

    config = TrainingConfig(
        design,
        weights,
        make_batches,
        stage_epochs * len(text.stages),
        rate,
        OptimizerConfig(weight_decay=_CONFIG.weight_decay),
        initial_carry=design.init_context(batch_size),
        updates_per_step=_CONFIG.updates_per_step,
        max_stalled_epochs=None if epochs or first else _CONFIG.max_stalled_epochs,
    )
    config = _configure_online(config, design) if online else config
    untrained = Predictor(design, weights, words, History(), provenance)
    return fit_predictor(untrained, text, config, checkpoint, progress)


def fit_predictor[Model: Predictor](
    untrained: Model,
    text: TrainingText,
    config: TrainingConfig,
    checkpoint: PathLike | None,
    progress: ProgressCallback | None,
    export_weights: Callable[[Weights], Weights] = dict,
) -> Model:
    """Train as `config` specifies, and return the network of the best epoch on held-out sentences.

    export_weights : the weights of `config.model` -> those of `untrained.design`.
    """

    def compute_held_out_loss(weights: Weights) -> float:
        network = replace(untrained, weights=export_weights(weights))
        return math.log(network.perplexity(text.held_out_set))

    if text.held_out_set:
        tolerance = _CONFIG.tolerance_nats / sum(len(words) + 1 for words in text.held_out_set)
        config = replace(config, compute_held_out_loss=compute_held_out_loss, tolerance=tolerance)
    weights, history = train_weights(config, untrained.provenance, checkpoint, progress)
    account = dict(text.statistics)
    if text.held_out_set and not history.interrupted:
        account["held_out_perplexity"] = math.exp(compute_held_out_loss(weights))
    return replace(untrained, weights=export_weights(weights), history=history, account=account)


def _configure_online(config: TrainingConfig, design: PredictorDesign) -> TrainingConfig:
    """Return `config` with plain gradient descent, by the delta-rule kernel if it applies."""
    weight_count = design.hidden_size * (design.hidden_size + design.vocabulary_size)
    update_count = 1 + _CONFIG.online_weights_per_step // weight_count
    kernel = partial(delta_rule.run_updates, design) if delta_rule.can_train(design) else None
    return replace(
        config,
        optimizer=OptimizerConfig("sgd"),
        updates_per_step=min(update_count, _CONFIG.max_online_updates_per_step),
        run_updates=kernel,
    )


@dataclass(frozen=True)
class _UnknownEmbeddingModel:
    """A predictor whose only trainable weights are those from `<unk>`. The carry has the rest."""

    design: PredictorDesign | StackedDesign

    def compute_loss(self, weights: Weights, carry: Any, batch: Batch) -> tuple[Array, Any]:
        frozen, context = carry
        embeddings = frozen["words"].at[UNKNOWN_ID].set(weights["word"])
        loss, context = self.design.compute_loss(frozen | {"words": embeddings}, context, batch)
        return loss, (frozen, context)


def train_unknown_embedding(network: Predictor, sentences: Sequence[Sentence]) -> Predictor:
    """Return `network` with only the weights from `<unk>` retrained on `sentences`."""
    design, embeddings = network.design, network.weights["words"].copy()
    if not design.unbroken:
        sentences = [sentence for sentence in sentences if UNKNOWN_TOKEN in sentence]
    inputs = encode_sentences(network.vocabulary, sentences, design.unbroken)
    dataset, shape = TextDataset(inputs, design.unbroken), _CONFIG.novel_word_batch_shape

    def make_batches(epoch: int, rng: Generator) -> Batch:
        batches, count = dataset.sample_batches(rng, shape), _CONFIG.novel_word_update_count
        return {name: array[np.arange(count) % len(array)] for name, array in batches.items()}

    config = TrainingConfig(
        _UnknownEmbeddingModel(design),
        {"word": embeddings[UNKNOWN_ID + 1 :].mean(0)},
        make_batches,
        epoch_count=1,
        learning_rate=float(embeddings.std()) / 10,
        initial_carry=(network.weights, design.init_context(shape[1])),
        stage="Novel word",
    )
    weights, history = train_weights(config, network.provenance)
    require_complete(history)
    embeddings[UNKNOWN_ID] = weights["word"]
    return replace(network, weights=network.weights | {"words": embeddings})
