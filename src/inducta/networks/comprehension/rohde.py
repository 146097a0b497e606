"""Rohde's (2002) model: one message vector that is encoded, comprehended and produced."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from inducta.core.errors import InductaError
from inducta.core.ragged_array import RaggedArray
from inducta.data.corpora.corpus import Sentence
from inducta.data.corpora.vocabulary import END_ID, Vocabulary
from inducta.language_models.autoregressive import AutoregressiveModel
from inducta.networks import modules
from inducta.networks.backend import Array, Batch, Weights, jax, jnp
from inducta.networks.base import decode_sentences
from inducta.networks.cells import Cell
from inducta.networks.comprehension.base import Comprehender, compute_text_states
from inducta.networks.comprehension.gestalt import compute_batch_states, compute_probe_loss
from inducta.networks.comprehension.meaning_reader import MAX_STEPS
from inducta.networks.comprehension.meanings import Fact, MeaningLike, Step, as_facts
from inducta.networks.comprehension.probing import BLANK_ID, encode_texts, encode_triples
from inducta.networks.layers import apply_linear, init_linear, init_uniform
from inducta.networks.prediction.model import Predictor, PredictorDesign

_PRODUCTION_BATCH_SIZE, _MEANINGS_PER_CHUNK = 64, 4096

Meanings = Sequence[Sequence[Fact]]


class RohdeConfig(NamedTuple):
    """The constants of the architecture and the loss, which were chosen empirically.

    query_round_count, queries_per_round : how production probes the message before each word.
    restore_gain, production_gain : limits of initial weights, as multiples of 1 / √fan_in.
    """

    query_round_count: int = 3
    queries_per_round: int = 2
    restore_gain: float = 0.3
    production_gain: float = 0.5
    prediction_loss_weight: float = 0.2


_CONFIG = RohdeConfig()


@dataclass(frozen=True)
class SemanticSystem:
    """The `ProbedModel` triple <-> code; codes -> message; message + probe's code -> code."""

    vocabulary_size: int
    embedding_size: int
    state_size: int

    def init_weights(self, rng: Generator) -> Weights:
        """Sample the initial weights. A code is two thirds the size of its three embeddings."""
        size, message_size = self.embedding_size, self.state_size
        restore_limit = _CONFIG.restore_gain / np.sqrt(message_size)
        return {
            "symbols": init_uniform(rng, self.vocabulary_size, size, modules.EMBEDDING_RANGE),
            "compress": init_linear(rng, 3 * size, 2 * size),
            "expand": init_linear(rng, 2 * size, 3 * size),
            "key": modules.init_binding(rng, 2 * size, message_size),
            "content": init_linear(rng, 2 * size, message_size),
            "restore": init_linear(rng, message_size, 2 * size, restore_limit),
        }

    def compress_triples(self, weights: Weights, triples: Array) -> Array:
        """Return the (..., code_size) codes of the (..., 3) `triples`."""
        embeddings = weights["symbols"][triples].reshape(*triples.shape[:-1], -1)
        return jnp.tanh(apply_linear(weights["compress"], embeddings))

    def expand_codes(self, weights: Weights, codes: Array) -> Array:
        """Return the (..., 3, embedding_size) head, role and filler embeddings of `codes`."""
        return apply_linear(weights["expand"], codes).reshape(*codes.shape[:-1], 3, -1)

    def _compute_keys(self, weights: Weights, codes: Array) -> Array:
        return modules.apply_binding(weights["key"], 2 * codes)

    def retrieve_codes(self, weights: Weights, messages: Array, queries: Array) -> Array:
        """Return the codes of the triples in `messages` that complete the codes in `queries`."""
        return apply_linear(weights["restore"], messages * self._compute_keys(weights, queries))

    def compute_states(self, weights: Weights, state: Array, ids: Array, is_start: Array) -> Array:
        """Return the message after each triple of the (step_count, batch_size, 3) `ids`.

        Each code is stored under the key of its head and role, which a probe can recompute.
        """
        queries = self.compress_triples(weights, ids.at[..., 2].set(BLANK_ID))
        keys = self._compute_keys(weights, queries)
        values = apply_linear(weights["content"], self.compress_triples(weights, ids))
        return modules.scan_states(jnp.add, state, keys * values, is_start)

    def compute_answer_logits(self, weights: Weights, states: Array, probes: Array) -> Array:
        """Return the logits of the blank in each of `probes`, given the messages in `states`."""
        codes = self.retrieve_codes(weights, states, self.compress_triples(weights, probes))
        embeddings = self.expand_codes(weights, codes)
        answers = jnp.where(probes[:, 1:2] == BLANK_ID, embeddings[:, 1], embeddings[:, 2])
        return answers @ weights["symbols"].T

    def compute_loss(self, weights: Weights, carry: Any, batch: Batch) -> tuple[Array, Any]:
        """Return the probe loss on `batch`, plus the reconstruction loss of its triples."""
        triples = batch["symbol_ids"]
        embeddings = self.expand_codes(weights, self.compress_triples(weights, triples))
        logits = embeddings @ weights["symbols"].T
        messages = compute_batch_states(self, weights, batch)
        probe_loss = compute_probe_loss(self, weights, messages, batch)
        return probe_loss + modules.compute_cross_entropy(logits, triples), carry


@dataclass(frozen=True)
class MessageDesign:
    """A `ProbedModel` whose recurrent layer both accumulates a message and predicts the next word.

    Given the intended message, it probes that message to turn prediction into production. A state
    is the hidden layer followed by the message comprehended so far.
    """

    vocabulary_size: int
    cell: Cell
    hidden_size: int
    embedding_size: int
    message_size: int

    stories = every_step = False

    @property
    def state_size(self) -> int:
        """The size of the hidden layer plus that of the message."""
        return self.hidden_size + self.message_size

    @property
    def semantics(self) -> SemanticSystem:
        """The message encoder, which is trained first and then frozen."""
        return SemanticSystem(self.vocabulary_size, self.embedding_size, self.message_size)

    @property
    def network(self) -> PredictorDesign:
        """The recurrent network without the message."""
        return PredictorDesign(
            self.vocabulary_size, self.cell, self.hidden_size, self.embedding_size
        )

    def init_weights(self, rng: Generator) -> Weights:
        """Sample the initial weights."""
        hidden_size, message_size = self.hidden_size, self.message_size
        gain = _CONFIG.production_gain
        query_size = _CONFIG.queries_per_round * 2 * self.embedding_size
        return {
            "semantics": self.semantics.init_weights(rng),
            "prediction": self.network.init_weights(rng, modules.EMBEDDING_RANGE),
            "understand": modules.init_binding(rng, hidden_size, message_size),
            "gist": init_linear(rng, message_size, hidden_size, gain / np.sqrt(message_size)),
            "looks": {  # the weights of each query round
                str(index): {
                    "ask": init_linear(rng, hidden_size, query_size, gain / np.sqrt(hidden_size)),
                    "weigh": init_linear(rng, hidden_size + query_size, hidden_size),
                    "change": init_linear(rng, hidden_size, hidden_size),
                }
                for index in range(_CONFIG.query_round_count)
            },
        }

    def compute_states(self, weights: Weights, state: Array, ids: Array, is_start: Array) -> Array:
        """Return the state after each word of the (step_count, batch_size, 1) `ids`."""
        context, message = jnp.split(state, [self.hidden_size], -1)
        hidden = self.network.compute_states(weights["prediction"], context, ids[..., 0], is_start)
        increments = modules.apply_binding(weights["understand"], hidden)
        messages = modules.scan_states(jnp.add, message, increments, is_start)
        return jnp.concatenate([hidden, messages], -1)

    def compute_answer_logits(self, weights: Weights, states: Array, probes: Array) -> Array:
        """Return the semantic system's logits for `probes`, from the messages in `states`."""
        messages = states[:, self.hidden_size :]
        return self.semantics.compute_answer_logits(weights["semantics"], messages, probes)

    def compute_production_logits(self, weights: Weights, hidden: Array, messages: Array) -> Array:
        """Return next-word logits for paired `hidden` layers and intended `messages`."""
        hidden = _normalize_rms(hidden + apply_linear(weights["gist"], _normalize_rms(messages)))
        for index in range(_CONFIG.query_round_count):
            layers = weights["looks"][str(index)]
            queries = jnp.tanh(apply_linear(layers["ask"], hidden))
            queries = queries.reshape(len(hidden), _CONFIG.queries_per_round, -1)
            codes = self.semantics.retrieve_codes(weights["semantics"], messages[:, None], queries)
            inputs = jnp.concatenate([hidden, _normalize_rms(codes).reshape(len(hidden), -1)], -1)
            features = jax.nn.relu(apply_linear(layers["weigh"], inputs))
            hidden = _normalize_rms(hidden + apply_linear(layers["change"], features))
        return self.network.compute_logits(weights["prediction"], hidden)

    def compute_loss(self, weights: Weights, carry: Weights, batch: Batch) -> tuple[Array, Weights]:
        """Sum the comprehension, prediction and production losses. `carry` has frozen semantics."""
        weights = weights | {"semantics": carry}
        states = compute_batch_states(self, weights, batch)
        hidden, comprehended = jnp.split(states, [self.hidden_size], -1)
        intended = batch["messages"].reshape(-1, self.message_size)
        squared_error = ((comprehended - intended)[batch["probe_positions"]] ** 2).mean()
        message_loss = squared_error / (intended**2).mean()
        loss = compute_probe_loss(self, weights, states, batch) + message_loss
        positions, targets = batch["target_positions"], batch["targets"]
        hidden, intended = hidden[positions], intended[positions]
        logits = self.network.compute_logits(weights["prediction"], hidden)
        loss += _CONFIG.prediction_loss_weight * modules.compute_cross_entropy(logits, targets)
        production_logits = self.compute_production_logits(weights, hidden, intended)
        return loss + modules.compute_cross_entropy(production_logits, targets), carry


def _normalize_rms(vectors: Array) -> Array:
    return vectors * jax.lax.rsqrt((vectors**2).mean(-1, keepdims=True) + 1e-6)


@partial(jax.jit, static_argnums=0)
def _produce_next_words(
    design: MessageDesign, weights: Weights, hidden: Array, word_ids: Array, messages: Array
) -> tuple[Array, Array]:
    """Return the hidden layers after `word_ids`, and the most probable next word ids."""
    is_start = np.zeros((1, len(word_ids)), bool)
    states = design.network.compute_states(weights["prediction"], hidden, word_ids[None], is_start)
    return states[0], design.compute_production_logits(weights, states[0], messages).argmax(-1)


def encode_meanings(vocabulary: Vocabulary, meanings: Meanings) -> RaggedArray:
    """Return the symbol ids of `meanings`, with one row of three per fact."""
    triples = encode_triples(vocabulary, chain.from_iterable(meanings))
    return RaggedArray(triples, np.array(list(map(len, meanings))))


def compute_messages(
    model: SemanticSystem, weights: Weights, vocabulary: Vocabulary, meanings: Meanings
) -> Array:
    """Return the (meaning_count, message_size) messages of `meanings`."""
    if not meanings or not all(meanings):
        raise InductaError("a meaning must have at least one role and its filler")
    messages = np.empty((len(meanings), model.state_size), np.float32)
    for start in range(0, len(meanings), _MEANINGS_PER_CHUNK):
        chunk = slice(start, start + _MEANINGS_PER_CHUNK)
        triples = encode_meanings(vocabulary, meanings[chunk])
        messages[chunk] = [states[-1] for states in compute_text_states(model, weights, triples)]
    return messages


class MessageNetwork(Comprehender, AutoregressiveModel):
    """Rohde's model, trained. Without an intended message, it is a `LanguageModel`."""

    kind = "message network"
    design_class = MessageDesign
    design: MessageDesign

    @cached_property
    def predictor(self) -> Predictor:
        """The next-word network, which is given no intended message."""
        design, weights = self.design.network, self.weights["prediction"]
        return Predictor(design, weights, self.vocabulary, self.history, self.provenance)

    def _compute_word_log_probs(self, sentences: Sequence[Sentence]) -> Iterable[Array]:
        return self.predictor._compute_word_log_probs(sentences)

    def sample(self, n: int = 1, *, seed: int = 0) -> list[Sentence]:
        """Sample `n` sentences."""
        return self.predictor.sample(n, seed=seed)

    def gestalts(self, texts: Iterable[Sequence[Step]]) -> list[Array]:
        """Return, for each of `texts`, the state after each word and after the end token."""
        inputs = encode_texts(self.vocabulary, texts, add_start=True)
        return [rows[1:] for rows in compute_text_states(self.design, self._device_weights, inputs)]

    def messages(self, meanings: Iterable[MeaningLike]) -> Array:
        """Return the message vector of each of `meanings`: text, role-filler dicts or triples."""
        weights, facts = self._device_weights["semantics"], list(map(as_facts, meanings))
        return compute_messages(self.design.semantics, weights, self.vocabulary, facts)

    def say(self, meaning: MeaningLike) -> Sentence:
        """Produce a sentence for `meaning`."""
        return self.productions([meaning])[0]

    def productions(self, meanings: Iterable[MeaningLike]) -> list[Sentence]:
        """Produce a sentence of up to 200 words for each of `meanings`, by greedy decoding."""
        messages, batch_size = self.messages(meanings), _PRODUCTION_BATCH_SIZE
        produce_next_words = partial(_produce_next_words, self.design, self._device_weights)
        sentences: list[Sentence] = []
        for start in range(0, len(messages), batch_size):
            intended = messages.take(np.arange(start, start + batch_size), 0, mode="clip")
            hidden = np.zeros((batch_size, self.design.hidden_size), np.float32)
            word_ids, is_active = np.full(batch_size, END_ID, np.int32), np.ones(batch_size, bool)
            outputs: list[Array] = []
            while is_active.any() and len(outputs) < MAX_STEPS:
                hidden, word_ids = map(np.asarray, produce_next_words(hidden, word_ids, intended))
                is_active &= word_ids != END_ID
                outputs.append(np.where(is_active, word_ids, END_ID))
            sentences += decode_sentences(self.vocabulary, np.array(outputs).T)
        return sentences[: len(messages)]
