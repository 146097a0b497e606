"""A gestalt that is probed with English questions, and learns from scenes without role labels."""

import math
from collections import Counter
from collections.abc import Sequence, Sized
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.random import Generator

from inducta.core.errors import InductaError
from inducta.core.option_types import Effort
from inducta.core.protocols import CorpusLike, PathLike, ProgressCallback, SentenceLike
from inducta.core.provenance import Provenance, compute_sha256
from inducta.data.corpora.corpus import Sentence
from inducta.data.corpora.vocabulary import Vocabulary
from inducta.data.reading import as_corpus
from inducta.data.stimuli.tokenizer import VocabularyTokenizer
from inducta.execution.task import spawn_rngs
from inducta.networks import modules
from inducta.networks.backend import Array, Batch, Weights, jax, jnp
from inducta.networks.base import Network, RareTokenMasker, rank_by_prob, serialize_design
from inducta.networks.batching import PADDING_INDEX, apply_in_blocks
from inducta.networks.cells import Cell
from inducta.networks.comprehension.accuracy import ProbeAccuracy
from inducta.networks.comprehension.base import compute_answer_probs, compute_text_states
from inducta.networks.comprehension.meaning_reader import DataLike
from inducta.networks.comprehension.probing import build_vocabulary, encode_texts
from inducta.networks.comprehension.scenes import Exchange, SceneLike, as_scene, read_exchanges
from inducta.networks.comprehension.soap import SoapConfig
from inducta.networks.layers import apply_linear, init_linear, init_uniform
from inducta.networks.training import EpochBudget, TrainingConfig, train_weights
from inducta.networks.validation import validate_hyperparameters

_BATCH_SIZE, _CUES_PER_EXAMPLE, _WORDS_PER_EXAMPLE = 120, 3, 4
_BUDGET = EpochBudget(1, min_updates=660, max_epochs=25, fit_updates=80)
_OPTIMIZER = SoapConfig(
    weight_decay=1,
    max_total_weight_decay=120,
    rate_multiplier=2,
    covariance_interval=4,
    whitening_exponent=0.4,
)


@dataclass(frozen=True)
class QuestionDesign:
    """The `ProbedModel` sentence or scene -> gestalt; gestalt + question -> answer.

    A second probe reconstructs the scene: gestalt + some features of an entity -> another feature.
    In training it also reconstructs the sentence: gestalt + a position's code -> the word there.
    That makes the gestalt encode word order, on which few of the questions depend.
    """

    vocabulary_size: int
    cell: Cell
    state_size: int
    embedding_size: int

    def init_weights(self, rng: Generator) -> Weights:
        """Sample the initial weights."""
        size, unit_count = self.embedding_size, self.state_size
        return {
            "symbols": init_uniform(rng, self.vocabulary_size, size, modules.EMBEDDING_RANGE),
            "listen": modules.init_gestalt(rng, self.cell, size, unit_count),  # sentence encoder
            "things": modules.init_binding(rng, size, unit_count),  # entity encoder
            "relate": modules.init_binding(rng, 2 * unit_count, unit_count),  # relation encoder
            "look": init_linear(rng, 2 * unit_count, unit_count),  # scene projection
            "wonder": modules.init_gestalt(rng, self.cell, size, 2 * size),  # question encoder
            "answer": modules.init_probe(rng, unit_count, 2 * size, size),
            "imagine": modules.init_probe(rng, unit_count, size, size),  # feature probe
        }

    def compute_states(self, weights: Weights, state: Array, ids: Array, is_start: Array) -> Array:
        """Return the gestalt after each word of the (step_count, batch_size, 1) `ids`."""
        inputs = modules.sum_embeddings(weights["symbols"], ids)
        return modules.apply_gestalt(self.cell, weights["listen"], state, inputs, is_start)

    def _run_encoder(self, weights: Weights, name: str, unit_count: int, word_ids: Array) -> Array:
        """Return the final state of the encoder `name` for each left-padded row of `word_ids`."""
        is_start = (word_ids.T >= 0) & (jnp.roll(word_ids.T, 1, 0) < 0)
        inputs = modules.sum_embeddings(weights["symbols"], word_ids.T[..., None])
        zeros = np.zeros((len(word_ids), unit_count), np.float32)
        return modules.apply_gestalt(self.cell, weights[name], zeros, inputs, is_start)[-1]

    def encode_sentences(self, weights: Weights, sentences: Array) -> Array:
        """Return the gestalt of each of the (sentence_count, word_count) `sentences`."""
        return self._run_encoder(weights, "listen", self.state_size, sentences)

    def encode_scenes(self, weights: Weights, scenes: Array) -> Array:
        """Return the gestalt of each of the (scene_count, entity_count, feature_count) `scenes`."""
        features = modules.sum_embeddings(weights["symbols"], scenes)
        entities = modules.apply_binding(weights["things"], features)
        is_present = scenes[..., -1:] >= 0
        others = jnp.where(is_present, entities, 0).sum(1, keepdims=True) - entities
        pairs = jnp.concatenate([entities, others], -1)
        relations = modules.apply_binding(weights["relate"], pairs)
        pooled = jnp.where(is_present, jnp.concatenate([entities, relations], -1), 0).sum(1)
        return jnp.tanh(apply_linear(weights["look"], pooled))

    def compute_answer_logits(self, weights: Weights, states: Array, probes: Array) -> Array:
        """Return answer logits for the questions in `probes`, which broadcast against `states`."""
        queries = self._run_encoder(weights, "wonder", 2 * self.embedding_size, probes)
        return modules.apply_probe(weights["answer"], states, queries) @ weights["symbols"].T

    def compute_feature_logits(self, weights: Weights, states: Array, cues: Array) -> Array:
        """Return logits for another feature of the entity that has the features in `cues`."""
        queries = modules.sum_embeddings(weights["symbols"], cues)
        return self._compute_reconstruction_logits(weights, states, queries)

    def _compute_reconstruction_logits(
        self, weights: Weights, states: Array, queries: Array
    ) -> Array:
        return modules.apply_probe(weights["imagine"], states, queries) @ weights["symbols"].T

    def compute_loss(self, weights: Weights, carry: Any, batch: Batch) -> tuple[Array, Any]:
        """Return the sum of the answer, feature and word losses, from both gestalts.

        Each feature that a cue omits from its entity is an equally probable target.
        """
        sentence_gestalts = self.encode_sentences(weights, batch["sentence"])
        gestalts = jnp.stack([sentence_gestalts, self.encode_scenes(weights, batch["scene"])])
        answer_logits = self.compute_answer_logits(weights, gestalts, batch["question"])
        cue_queries = modules.sum_embeddings(weights["symbols"], batch["cues"])
        queries = jnp.concatenate([cue_queries, batch["position_codes"]], 1)
        logits = self._compute_reconstruction_logits(weights, gestalts[:, :, None], queries)
        feature_logits, word_logits = jnp.split(logits, [cue_queries.shape[1]], 2)
        is_target = batch["targets"][..., None] == jnp.arange(self.vocabulary_size)
        target_probs = is_target.sum(-2) / (batch["targets"] >= 0).sum(-1, keepdims=True)
        feature_loss = -(target_probs * jax.nn.log_softmax(feature_logits)).sum(-1).mean()
        word_loss = modules.compute_cross_entropy(word_logits, jnp.stack([batch["words"]] * 2))
        answer_loss = modules.compute_cross_entropy(answer_logits, jnp.stack([batch["answer"]] * 2))
        return answer_loss + feature_loss + word_loss, carry


_encode_sentences = jax.jit(QuestionDesign.encode_sentences, static_argnums=0)
_encode_scenes = jax.jit(QuestionDesign.encode_scenes, static_argnums=0)


@partial(jax.jit, static_argnums=0)
def _compute_feature_probs(design: QuestionDesign, weights: Weights, *arrays: Array) -> Array:
    return jax.nn.softmax(design.compute_feature_logits(weights, *arrays))


def _pad_rows(vocabulary: Vocabulary, rows: Sequence[Sequence[str]], width: int = 0) -> Array:
    """Return the ids of `rows`, left-padded to `width`, or to a power of 2 to limit recompiling."""
    width = width or 1 << max(max(map(len, rows)) - 1, 7).bit_length()
    padded = [[PADDING_INDEX] * (width - len(row)) + vocabulary.encode_tokens(row) for row in rows]
    return np.array(padded, np.int32)


def _pad_scenes(vocabulary: Vocabulary, scenes: Sequence[Sequence[Sentence]]) -> Array:
    """Return the ids of `scenes`, padded to the shape (scene_count, entity_count, width)."""
    entity_count, width = max(map(len, scenes)), max(map(len, chain.from_iterable(scenes)))
    rows = [entity for scene in scenes for entity in (*scene, *[()] * (entity_count - len(scene)))]
    return _pad_rows(vocabulary, rows, width).reshape(len(scenes), entity_count, width)


class Answerer(Network):
    """A trained network that answers questions about a sentence or a scene."""

    kind = "question network"
    design_class = QuestionDesign
    design: QuestionDesign

    def hidden_states(self, corpus: CorpusLike) -> list[Array]:
        """Return, for each sentence of `corpus`, the (word_count, unit_count) hidden states."""
        steps = ([(word,) for word in sentence] for sentence in as_corpus(corpus))
        texts = encode_texts(self.vocabulary, steps)
        return [rows[:-1] for rows in compute_text_states(self.design, self._device_weights, texts)]

    def _apply_compiled(self, function: Any, *arrays: Array) -> Array:
        return apply_in_blocks(partial(function, self.design, self._device_weights), *arrays)

    def _encode_sentences(self, sentences: Sequence[Sentence]) -> Array:
        return self._apply_compiled(_encode_sentences, _pad_rows(self.vocabulary, sentences))

    def _encode_scenes(self, scenes: Sequence[Sequence[Sentence]]) -> Array:
        return self._apply_compiled(_encode_scenes, _pad_scenes(self.vocabulary, scenes))

    def _tokenize_text(self, parameter: str, text: SentenceLike) -> Sentence:
        return _require_nonempty(parameter, VocabularyTokenizer(self.vocabulary).tokenize(text))

    def _rank_answers(self, function: Any, gestalt: Array, query: SentenceLike) -> dict[str, float]:
        query_ids = _pad_rows(self.vocabulary, [self._tokenize_text("question", query)])
        probs = self._apply_compiled(function, gestalt, query_ids)[0]
        return rank_by_prob(self.vocabulary.names, probs)

    def ask(self, sentence: SentenceLike, question: SentenceLike) -> dict[str, float]:
        """Return the probability of each answer to `question` about `sentence`, highest first."""
        gestalt = self._encode_sentences([self._tokenize_text("sentence", sentence)])
        return self._rank_answers(compute_answer_probs, gestalt, question)

    def ask_scene(self, scene: SceneLike, question: SentenceLike) -> dict[str, float]:
        """Return the probability of each answer to `question` about `scene`, highest first."""
        gestalt = self._encode_scenes([_require_nonempty("scene", as_scene(scene))])
        return self._rank_answers(compute_answer_probs, gestalt, question)

    def imagine(self, sentence: SentenceLike, features: SentenceLike) -> dict[str, float]:
        """Predict further features of the entity with `features`, in the scene of `sentence`."""
        gestalt = self._encode_sentences([self._tokenize_text("sentence", sentence)])
        return self._rank_answers(_compute_feature_probs, gestalt, features)

    def grade_examples(self, exchanges: Sequence[Exchange]) -> dict[str, list[bool]]:
        """Return whether each of `exchanges` is answered correctly, from either input alone."""
        scenes, sentences, questions, answers = zip(*exchanges, strict=True)
        inputs = self._encode_sentences(sentences), self._encode_scenes(scenes)
        question_ids = _pad_rows(self.vocabulary, questions)
        grades, names = {}, np.array(self.vocabulary.names)
        for source, gestalts in zip(("sentence", "scene"), inputs, strict=True):
            probs = self._apply_compiled(compute_answer_probs, gestalts, question_ids)
            grades[f"from the {source}"] = (names[probs.argmax(1)] == answers).tolist()
        return grades

    def quiz(self, data: DataLike) -> ProbeAccuracy:
        """Ask every question of `data`, in any form that training accepts, and score it."""
        exchanges = read_exchanges(data).examples
        grades = self.grade_examples(exchanges)
        outcomes = ((source, is_correct) for source in grades for is_correct in grades[source])
        unknown = self.vocabulary.count_unknown_tokens(map(_list_symbols, exchanges))
        return ProbeAccuracy.from_outcomes(outcomes, unknown, {}, self.provenance)


def _require_nonempty[Value: Sized](parameter: str, value: Value) -> Value:
    if not value:
        raise InductaError(f"{parameter} must not be empty")
    return value


def _list_symbols(exchange: Exchange) -> list[str]:
    return [*chain(*exchange.scene), *exchange.sentence, *exchange.question, exchange.answer]


def _sample_cues(scenes: Array, rng: Generator) -> tuple[Array, Array]:
    """Pick one entity from each of `scenes`; return some of its features, and the others."""
    rows = np.arange(len(scenes))
    features = scenes[rows, (rng.random(scenes.shape[:2]) + (scenes[..., -1] >= 0)).argmax(1)]
    ranks = rng.random(features.shape) + (features >= 0)
    is_cue = (ranks < 1.5) | (ranks == ranks.min(1, keepdims=True, where=features >= 0, initial=2))
    is_cue[rows, ranks.argmax(1)] = False  # at least one feature is a target
    return np.where(is_cue, features, PADDING_INDEX), np.where(is_cue, PADDING_INDEX, features)


def _sample_words(sentences: Array, rng: Generator) -> tuple[Array, Array]:
    """Return a stratified sample of positions in each left-padded sentence, and their word ids."""
    lengths, count = (sentences >= 0).sum(1, keepdims=True), _WORDS_PER_EXAMPLE
    quantiles = (np.arange(count) + rng.random((len(sentences), count))) / count
    positions = (quantiles * lengths).astype(int)
    return positions, np.take_along_axis(sentences, positions - lengths, 1)


def train_questions(
    data: DataLike,
    *,
    cell: str | Cell = "gru",
    hidden: int = 96,
    embedding: int = 32,
    epochs: int | None = None,
    rate: float = 0.005,
    effort: Effort = "normal",
    seed: int = 0,
    checkpoint: PathLike | None = None,
    progress: ProgressCallback | None = None,
) -> Answerer:
    """Train a network to answer questions. `data` is any source that `read_exchanges` accepts."""
    cell = validate_hyperparameters(cell, hidden, embedding, rate)
    exchanges = (dataset := read_exchanges(data)).examples
    counts = Counter(symbol for row in exchanges for symbol in dict.fromkeys(_list_symbols(row)))
    vocabulary = build_vocabulary(counts)
    scenes, sentences, questions, answers = zip(*exchanges, strict=True)
    table = {
        "scene": _pad_scenes(vocabulary, scenes),
        "sentence": _pad_rows(vocabulary, sentences, max(map(len, sentences))),
        "question": _pad_rows(vocabulary, questions, max(map(len, questions))),
        "answer": np.array(vocabulary.encode_tokens(answers)),
    }
    masker, batch_size = RareTokenMasker(vocabulary, counts), min(_BATCH_SIZE, len(exchanges))
    batch_count = math.ceil(len(exchanges) / batch_size)
    weight_rng, code_rng = spawn_rngs(seed, 2, stream=1)
    position_codes = init_uniform(code_rng, table["sentence"].shape[1], embedding, limit=1)

    def make_batches(epoch: int, rng: Generator) -> Batch:
        order = np.resize(rng.permutation(len(exchanges)), (batch_count, batch_size))
        samples = [_sample_cues(table["scene"], rng) for _ in range(_CUES_PER_EXAMPLE)]
        cues, targets = np.stack(samples, 2)
        id_map = masker.sample_id_map(rng)
        positions, words = _sample_words(table["sentence"], rng)
        columns = table | {"cues": cues, "targets": targets, "words": words}
        batches = {name: id_map[column[order]] for name, column in columns.items()}
        return batches | {"position_codes": position_codes[positions[order]]}

    design = QuestionDesign(len(vocabulary), cell, hidden, embedding)
    epochs = _BUDGET.resolve_epochs(epochs, effort, batch_count)
    options = serialize_design(design, epochs=epochs, rate=rate)
    provenance = Provenance(compute_sha256(repr(exchanges)), options, seed)
    weights = design.init_weights(weight_rng)
    optimizer = _OPTIMIZER.limit_weight_decay(epochs * batch_count)
    config = TrainingConfig(design, weights, make_batches, epochs, rate, optimizer)
    weights, history = train_weights(config, provenance, checkpoint, progress)
    network = Answerer(design, weights, vocabulary, history, provenance)
    sizes = {"examples": len(exchanges), "symbols": len(vocabulary.known_tokens)}
    accuracy = network.quiz(dataset.subsample_evenly()).accuracy
    return replace(network, account={**sizes, "training_accuracy": accuracy})
