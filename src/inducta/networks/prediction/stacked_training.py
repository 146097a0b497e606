"""Training an LSTM or a Transformer, with defaults that depend on the size of the corpus."""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from inducta.core.errors import check_minimum, check_range
from inducta.core.option_types import Effort
from inducta.core.protocols import CorpusLike, PathLike, ProgressCallback
from inducta.core.provenance import Provenance
from inducta.execution.configuration import resolve_worker_count
from inducta.execution.task import spawn_rngs
from inducta.networks.backend import Batch, set_thread_count
from inducta.networks.base import serialize_design
from inducta.networks.prediction import sampled_model, sampled_softmax
from inducta.networks.prediction.dataset import TrainingText
from inducta.networks.prediction.lstm import Lstm, LstmDesign
from inducta.networks.prediction.model import Predictor
from inducta.networks.prediction.spelling import encode_spellings
from inducta.networks.prediction.stacked import MAX_WINDOW, StackedDesign
from inducta.networks.prediction.training import fit_predictor
from inducta.networks.prediction.transformer import Transformer, TransformerDesign
from inducta.networks.training import EpochBudget, History, OptimizerConfig, TrainingConfig
from inducta.networks.validation import check_fraction, check_positive

_CANDIDATE_COUNT = 700
"""The mean number of words in each batch's softmax. A smaller vocabulary gets the full softmax."""
_WINDOW_RANGE, _WINDOW_PERCENTILE = (16, 64), 90
"""The default window is the power of 2 that covers this percentile of the sentence lengths."""
_DECAY_EPOCHS, _MAX_WEIGHT_DECAY = 1.5, 0.5
"""Weight decay alone would shrink the weights by a factor of e in this many epochs."""
_TOKENS_PER_STEP = 16_384
"""The number of tokens per compiled call. Each call allocates its memory afresh."""


class Scale(NamedTuple):
    """The defaults for a corpus of up to `max_tokens`, chosen by held-out perplexity."""

    max_tokens: float
    lstm_sizes: tuple[int, int]
    """The number of memory cells, and the size of an embedding."""
    transformer_sizes: tuple[int, int]
    """The number of hidden units, and of layers."""
    tokens_per_batch: int
    dropout: float
    rate: float
    budget: EpochBudget


_SCALES = (
    Scale(400_000, (192, 96), (96, 2), 512, 0.2, 0.01, EpochBudget(6, 400, 100)),
    Scale(2_000_000, (256, 128), (128, 2), 1024, 0.1, 0.009, EpochBudget(5, 0)),
    Scale(math.inf, (512, 128), (128, 4), 2048, 0.0, 0.008, EpochBudget(1, 8000, 5)),
)


@dataclass(frozen=True)
class _TrainingRun:
    """The text and the options that both kinds of network have."""

    text: TrainingText
    seed: int
    rng: Generator
    scale: Scale
    window: int

    @classmethod
    def from_corpus(
        cls,
        corpus: CorpusLike,
        window: int | None,
        vocabulary: int | None,
        held_out: float | None,
        seed: int,
    ) -> _TrainingRun:
        """Validate the options, encode `corpus`, and select the defaults for its size."""
        check_fraction("held_out", held_out)
        check_minimum("vocabulary", 1 if vocabulary is None else vocabulary, 1)
        check_range("window", 1 if window is None else window, 1, MAX_WINDOW)
        (rng,) = spawn_rngs(seed, 1, stream=1)
        text = TrainingText([corpus], held_out, vocabulary, rng)
        length = np.percentile(text.stages[0].lengths, _WINDOW_PERCENTILE)
        window = window or int(np.clip(2 ** math.ceil(math.log2(length)), *_WINDOW_RANGE))
        scale = next(scale for scale in _SCALES if text.token_count <= scale.max_tokens)
        return cls(text, seed, rng, scale, window)

    def train_network[Model: Predictor](
        self,
        model_class: type[Model],
        design: StackedDesign,
        epochs: int | None,
        rate: float | None,
        effort: Effort,
        jobs: int | None,
        checkpoint: PathLike | None,
        progress: ProgressCallback | None,
    ) -> Model:
        """Train `design` on the text."""
        check_positive("rate", rate)
        text, rate = self.text, rate or self.scale.rate
        shape = self.window, max(self.scale.tokens_per_batch // self.window, 1)
        batches_per_epoch = text.token_count / math.prod(shape)
        epochs = self.scale.budget.resolve_epochs(epochs, effort, batches_per_epoch)
        set_thread_count(resolve_worker_count(jobs))

        counts = (
            np.bincount(text.stages[0].word_ids, minlength=len(text.vocabulary)).astype(float) + 1
        )
        candidate_count = min(_CANDIDATE_COUNT, len(counts))
        inclusion_probs = sampled_softmax.compute_inclusion_probs(counts, candidate_count)
        spellings = encode_spellings(text.vocabulary)
        table = sampled_model.build_word_table(spellings, counts, inclusion_probs)

        def make_batches(epoch: int, rng: Generator) -> Batch:
            batches = text.sample_batches(0, rng, shape, bool(design.dropout))
            count = len(batches["word_ids"])
            batches["candidates"] = sampled_softmax.sample_candidates(rng, inclusion_probs, count)
            return batches

        model = sampled_model.SampledModel(design)
        weight_decay = min(1 / (rate * _DECAY_EPOCHS * batches_per_epoch), _MAX_WEIGHT_DECAY)
        config = TrainingConfig(
            model,
            model.init_weights(self.rng, table),
            make_batches,
            epochs,
            rate,
            OptimizerConfig("muon", weight_decay),
            initial_carry=(table, design.init_context(shape[1])),
            updates_per_step=max(_TOKENS_PER_STEP // math.prod(shape), 1),
        )
        options = serialize_design(design, epochs=epochs, rate=rate, window=self.window)
        options |= {"kind": model_class.kind, "held_out_sentences": len(text.held_out_set)}
        provenance = Provenance(text.sha256, options, self.seed)
        untrained = model_class(design, {}, text.vocabulary, History(), provenance)
        export_weights = partial(sampled_model.export_weights, table)
        return fit_predictor(untrained, text, config, checkpoint, progress, export_weights)


def _get_or_default[Value](value: Value | None, default: Value) -> Value:
    return default if value is None else value


def train_lstm(
    corpus: CorpusLike,
    *,
    hidden: int | None = None,
    embedding: int | None = None,
    layers: int | None = None,
    dropout: float | None = None,
    window: int | None = None,
    vocabulary: int | None = None,
    held_out: float | None = None,
    epochs: int | None = None,
    rate: float | None = None,
    effort: Effort = "normal",
    seed: int = 0,
    jobs: int | None = None,
    checkpoint: PathLike | None = None,
    progress: ProgressCallback | None = None,
) -> Predictor:
    """Train an LSTM to predict each word of `corpus`. The defaults depend on its size.

    hidden : the number of memory cells in each layer.
    embedding : the size of a word's embedding, and of each layer's output.
    window : the number of words over which errors are backpropagated.
    vocabulary : the number of most frequent words to keep. By default, every repeated word is
        kept, within 10,000 to 50,000 words.
    held_out : the fraction of sentences held out to select the best epoch.
    """
    run = _TrainingRun.from_corpus(corpus, window, vocabulary, held_out, seed)
    cell_count, embedding_size = run.scale.lstm_sizes
    design = LstmDesign(
        len(run.text.vocabulary),
        _get_or_default(hidden, cell_count),
        _get_or_default(embedding, embedding_size),
        _get_or_default(layers, 1),
        _get_or_default(dropout, run.scale.dropout),
    )
    return run.train_network(Lstm, design, epochs, rate, effort, jobs, checkpoint, progress)


def train_transformer(
    corpus: CorpusLike,
    *,
    hidden: int | None = None,
    layers: int | None = None,
    dropout: float | None = None,
    window: int | None = None,
    vocabulary: int | None = None,
    held_out: float | None = None,
    epochs: int | None = None,
    rate: float | None = None,
    effort: Effort = "normal",
    seed: int = 0,
    jobs: int | None = None,
    checkpoint: PathLike | None = None,
    progress: ProgressCallback | None = None,
) -> Predictor:
    """Train a causal Transformer on `corpus`. The other options are those of `train_lstm`.

    hidden : the size of each layer and of an embedding. It must be a multiple of 32.
    window : the number of earlier words of its sentence that a word attends to in each layer.
    """
    run = _TrainingRun.from_corpus(corpus, window, vocabulary, held_out, seed)
    size, layer_count = run.scale.transformer_sizes
    design = TransformerDesign(
        len(run.text.vocabulary),
        _get_or_default(hidden, size),
        _get_or_default(hidden, size),
        _get_or_default(layers, layer_count),
        _get_or_default(dropout, run.scale.dropout),
        run.window,
    )
    return run.train_network(Transformer, design, epochs, rate, effort, jobs, checkpoint, progress)
