"""Goldwater and Griffiths's (2007) trigram hidden Markov model, given an assignment of states.

Each word has a hidden state, conditioned on the two previous states. State 0 is the boundary: it
occurs twice before a sentence and once after, and emits no word. Transitions have a symmetric
Dirichlet(α) prior and emissions a Dirichlet(β) prior; the model predicts with the posterior means.
"""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from functools import cached_property
from itertools import batched
from typing import Self

import numpy as np

from inducta.core.array_types import Floats, Ints
from inducta.core.jit import fastmath_kernel
from inducta.core.provenance import Provenance
from inducta.core.result import JsonObject, serialize_metadata
from inducta.data.corpora.corpus import Sentence
from inducta.data.corpora.vocabulary import END_ID, Vocabulary
from inducta.grammar.grammar import Grammar
from inducta.grammar.integer_rules import IntegerRule, get_left_sides
from inducta.grammar.rules import generate_unused_names
from inducta.language_models.autoregressive import AutoregressiveModel
from inducta.stats.dirichlet import normalize_by_group
from inducta.stats.mcmc_diagnostics import SamplerDiagnostics
from inducta.storage.model_archive import SerializableModel, SerializedModel
from inducta.storage.validation import (
    MAX_MAGNITUDE,
    require_valid,
    validate_array,
    validate_dataclass,
    validate_field,
)

MAX_STATES = 64
BOUNDARY = 0
FIRST, SECOND, STATE, WORD, IS_LAST, COUNT = range(6)
"""The columns of an arc: a state trigram, its word, whether it ends a sentence, and its count."""
_OPERATIONS_PER_CALL = 1 << 27  # keeps kernel calls short, since Ctrl-C waits for them


@fastmath_kernel
def _run_forward(
    tokens: Ints,
    transitions: Floats,
    emissions: Floats,
    probs: Floats,
    filtered_probs: Floats,
    predicted_probs: Floats,
) -> None:
    """Fill `probs` with P(token | preceding tokens), by the forward algorithm.

    tokens, probs : (token_count,) concatenated sentences, each followed by END_ID.
    transitions, emissions : (size, size, size) and (vocabulary_size, size), for `size` states.
    filtered_probs, predicted_probs : (size, size) buffers of zeros, for the last two states.
    """
    size = len(transitions)
    filtered_probs[BOUNDARY, BOUNDARY] = 1.0
    for position, word in enumerate(tokens):
        for first in range(size):
            for second in range(size):
                weight = filtered_probs[first, second]
                if weight > 0:
                    for state in range(size):
                        predicted_probs[second, state] += weight * transitions[first, second, state]
        total = 0.0
        for second in range(size):
            for state in range(size):
                predicted_probs[second, state] *= emissions[word, state]
                total += predicted_probs[second, state]
        probs[position] = total
        for second in range(size):
            for state in range(size):
                joint = predicted_probs[second, state]
                filtered_probs[second, state] = joint / total if word != END_ID else 0.0
                predicted_probs[second, state] = 0.0
        if word == END_ID:
            filtered_probs[BOUNDARY, BOUNDARY] = 1.0


class Hmm(AutoregressiveModel, SerializableModel):
    """A trigram HMM: the counts of one sampled assignment of states, smoothed by its priors.

    run : the sampler's convergence diagnostics; None for a model loaded from a file.
    """

    kind = "hmm"

    def __init__(
        self,
        vocabulary: Vocabulary,
        states: int,
        arcs: Ints,
        alpha: float,
        beta: float,
        provenance: Provenance,
        interrupted: bool = False,
        run: SamplerDiagnostics | None = None,
    ) -> None:
        self.vocabulary, self.states, self.arcs = vocabulary, states, arcs
        self.alpha, self.beta = alpha, beta
        self.provenance, self.interrupted, self.run = provenance, interrupted, run

    @cached_property
    def transitions(self) -> Floats:
        """P(state | two previous states), indexed [first, second, state]."""
        counts, is_last = np.full((self.states + 1,) * 3, self.alpha), self.arcs[:, IS_LAST] == 1
        np.add.at(counts, tuple(self.arcs.T[:WORD]), self.arcs[:, COUNT])
        np.add.at(counts, (*self.arcs[is_last].T[SECOND:WORD], BOUNDARY), self.arcs[is_last, COUNT])
        return counts / counts.sum(axis=2, keepdims=True)

    @cached_property
    def emissions(self) -> Floats:
        """P(word | state), indexed [word, state]."""
        counts = np.zeros((len(self.vocabulary), self.states + 1))
        counts[END_ID + 1 :, BOUNDARY + 1 :], counts[END_ID, BOUNDARY] = self.beta, 1.0
        np.add.at(counts, (self.arcs[:, WORD], self.arcs[:, STATE]), self.arcs[:, COUNT])
        return counts / counts.sum(axis=0)

    def _compute_word_log_probs(self, sentences: Sequence[Sentence]) -> Iterable[Floats]:
        batch_size = _OPERATIONS_PER_CALL // self.transitions.size // 10 + 1  # 10 words a sentence
        for batch in batched(sentences, batch_size, strict=False):
            rows = [[*self.vocabulary.encode_tokens(sentence), END_ID] for sentence in batch]
            probs = np.empty(len(tokens := np.concatenate(rows)))
            buffers = np.zeros((2, *self.transitions.shape[1:]))
            _run_forward(tokens, self.transitions, self.emissions, probs, *buffers)
            yield from np.split(np.log(probs), np.cumsum(list(map(len, rows))))[:-1]

    def _build_grammar(self, rules: dict[IntegerRule, float]) -> Grammar:
        """Name the symbols of `rules`: first * size + second is a state pair; size² + s a state."""
        size, words = self.states + 1, self.vocabulary.names
        stems = [f"After-{first}-{second}" for first in range(size) for second in range(size)]
        stems = ["S", *stems[1:], *(f"State-{state}" for state in range(size))]
        names = [next(generate_unused_names(stem, self.vocabulary)) for stem in stems]
        return Grammar(Grammar.from_integer_rules(rules, names, words).rules, names[0])

    def to_grammar(self) -> Grammar:
        """Return a grammar with equal sentence probabilities, with a word class for each state."""
        size, rules = self.states + 1, dict[IntegerRule, float]()
        for (first, second, state), prob in np.ndenumerate(self.transitions):
            if second != BOUNDARY or first == BOUNDARY:
                rhs = (size * size + state, second * size + state) if state != BOUNDARY else ()
                rules[first * size + second, *rhs] = prob
        for (word, state), prob in np.ndenumerate(self.emissions[END_ID + 1 :, BOUNDARY + 1 :]):
            rules[size * size + state + 1, ~(word + 1)] = prob
        return self._build_grammar(rules)

    def to_regular_grammar(self) -> Grammar:
        """Return the arcs that the training corpus uses, as rules A -> 'word' B, for `compare`."""
        size, counts = self.states + 1, dict[IntegerRule, float]()
        for first, second, state, word, is_last, count in self.arcs.tolist():
            target = () if is_last else (second * size + state,)
            rule = (first * size + second, *((~word, *target) if word != END_ID else ()))
            counts[rule] = counts.get(rule, 0.0) + count
        probs = normalize_by_group(np.array(list(counts.values())), get_left_sides(counts))
        return self._build_grammar(dict(zip(counts, probs, strict=True)))

    def classes(self, count: int = 8) -> list[list[str]]:
        """Return up to `count` of the most frequent words of each state."""
        is_observed = self.emissions > self.emissions[END_ID + 1 :].min(axis=0)
        ranked = np.argsort(-self.emissions, axis=0, kind="stable")[:count].T
        return [
            [self.vocabulary.names[word] for word in ranked[state] if is_observed[word, state]]
            for state in range(BOUNDARY + 1, self.states + 1)
        ]

    def sample(self, n: int = 1, *, seed: int = 0) -> list[Sentence]:
        """Sample `n` sentences."""
        return self.to_grammar().sample(n, seed=seed)

    def to_json(self) -> JsonObject:
        """Return the word classes and the diagnostics as JSON-serializable values."""
        run = self.run and asdict(self.run)
        return {"kind": self.kind, "classes": self.classes(), "run": run} | serialize_metadata(self)

    def serialize(self) -> SerializedModel:
        """Return the fields and arrays of the model's archive."""
        fields = {name: getattr(self, name) for name in ("states", "alpha", "beta", "interrupted")}
        fields |= {"words": self.vocabulary.known_tokens, "provenance": asdict(self.provenance)}
        return SerializedModel(self.kind, fields, {"arcs": self.arcs})

    @classmethod
    def deserialize(cls, saved: SerializedModel) -> Self:
        """Validate `saved`, the output of `serialize`, and rebuild the model."""
        fields = saved.fields
        words = Vocabulary(validate_field(fields, "words", list[str]))
        require_valid(all(words.known_tokens), "words contains an empty string")
        states = int(validate_array(fields, "states", int, [], 1, MAX_STATES))
        bounds = [0, 0, 0, 0, 0, 1], [states, states, states, len(words) - 1, 1, MAX_MAGNITUDE]
        arcs = validate_array(saved.arrays, "arcs", np.int64, [None, COUNT + 1], *bounds)
        is_consistent = (arcs[:, STATE] == BOUNDARY) == (arcs[:, WORD] == END_ID)
        require_valid(is_consistent.all(), "arcs must pair the boundary state with sentence ends")
        alpha, beta = (
            float(validate_array(fields, name, float, [], 1 / MAX_MAGNITUDE))
            for name in ("alpha", "beta")
        )
        provenance = validate_dataclass(Provenance, fields["provenance"])
        interrupted = validate_field(fields, "interrupted", bool)
        return cls(words, states, arcs, alpha, beta, provenance, interrupted)

    def __repr__(self) -> str:
        return (
            f"<Trigram HMM of {self.states} states and {len(self.vocabulary.known_tokens):,} words,"
            f" α = {self.alpha:.3g}, β = {self.beta:.3g}>"
        )
