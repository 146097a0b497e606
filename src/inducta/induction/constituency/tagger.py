"""A hidden Markov model over word classes, which distinguishes *that dog* from *I like that*.

The parsing charts sum over all occurrences of a substring. Boundary scores need a posterior for
each token, so this module has a separate forward-backward algorithm.
"""

from collections.abc import Iterator
from typing import Self

import numpy as np

from inducta.core.array_types import Floats, Ints
from inducta.core.jit import fastmath_kernel
from inducta.data.word_classes.clustering import count_class_bigrams
from inducta.data.word_classes.token_stream import BOUNDARY, TokenStream
from inducta.induction.constituency.config import CONFIG


@fastmath_kernel
def _run_forward_backward(
    tokens: Ints, transitions: Floats, emissions: Floats, posteriors: Floats, bigrams: Floats
) -> None:
    """Fill the zeroed `posteriors` (token_count, class_count) and expected `bigrams` counts.

    transitions, bigrams : (class_count, class_count). `emissions` is (word_count, class_count).
    """
    class_count = len(transitions)
    posteriors[0, BOUNDARY] = 1.0
    scales = np.zeros(len(tokens))
    for time in range(1, len(tokens)):  # forward pass: `posteriors` holds filtered probabilities
        for previous in range(class_count):
            alpha = posteriors[time - 1, previous]
            for tag in range(class_count):
                posteriors[time, tag] += alpha * transitions[previous, tag]
        for tag in range(class_count):
            posteriors[time, tag] *= emissions[tokens[time], tag]
            scales[time] += posteriors[time, tag]
        for tag in range(class_count):
            posteriors[time, tag] /= scales[time]

    beta, emitted_beta = np.ones(class_count), np.empty(class_count)
    for time in range(len(tokens) - 1, 0, -1):  # backward pass
        for tag in range(class_count):
            emitted_beta[tag] = beta[tag] * emissions[tokens[time], tag] / scales[time]
        for previous in range(class_count):
            alpha, total = posteriors[time - 1, previous], 0.0
            for tag in range(class_count):
                term = transitions[previous, tag] * emitted_beta[tag]
                bigrams[previous, tag] += alpha * term
                total += term
            beta[previous], posteriors[time - 1, previous] = total, alpha * total


@fastmath_kernel
def _add_emission_counts(posteriors: Floats, tokens: Ints, counts: Floats) -> None:
    """Add `posteriors` (token_count, class_count) to `counts` (word_count, class_count)."""
    for time, word in enumerate(tokens):
        for tag in range(counts.shape[1]):
            counts[word, tag] += posteriors[time, tag]


class Tagger:
    """An HMM estimated from smoothed counts, with shapes as in `_run_forward_backward`."""

    def __init__(self, transition_counts: Floats, emission_counts: Floats) -> None:
        self.transition_counts = transition_counts
        transitions = transition_counts + CONFIG.transition_pseudocount
        emissions = emission_counts.copy()
        emissions[BOUNDARY + 1 :, BOUNDARY + 1 :] += CONFIG.emission_pseudocount
        self.transitions = transitions / transitions.sum(axis=1, keepdims=True)
        self.emissions = emissions / emissions.sum(axis=0)

    @classmethod
    def from_classes(cls, stream: TokenStream, classes: Ints, class_count: int) -> Self:
        """Return a model that gives most of each word's count to its class in `classes`."""
        fractions = np.eye(class_count)[classes]
        word_fractions = fractions[BOUNDARY + 1 :, BOUNDARY + 1 :]
        word_fractions += CONFIG.initial_smoothing * (1 / (class_count - 1) - word_fractions)
        bigrams = count_class_bigrams(classes[stream.token_ids], class_count).astype(float)
        return cls(bigrams, fractions * stream.frequencies[:, None])

    def compute_posteriors(self, tokens: Ints) -> tuple[Floats, Floats]:
        """Return each token's posterior over classes, and the expected class bigram counts.

        tokens : whole utterances, beginning and ending with BOUNDARY.
        """
        posteriors = np.zeros((len(tokens), len(self.transitions)))
        bigrams = np.zeros_like(self.transitions)
        _run_forward_backward(tokens, self.transitions, self.emissions, posteriors, bigrams)
        return posteriors, bigrams


def train_tagger(stream: TokenStream, tagger: Tagger) -> Iterator[tuple[float, Tagger]]:
    """Run Baum-Welch on `stream` from `tagger`, yielding (progress, current model)."""
    for iteration in range(CONFIG.em_iterations):
        transition_counts = np.zeros_like(tagger.transitions)
        emission_counts = np.zeros_like(tagger.emissions)
        for block in stream.blocks:
            posteriors, bigrams = tagger.compute_posteriors(tokens := stream.token_ids[block])
            transition_counts += bigrams
            _add_emission_counts(posteriors[1:], tokens[1:], emission_counts)
            yield iteration / CONFIG.em_iterations, tagger
        tagger = Tagger(transition_counts, emission_counts)
    yield 1.0, tagger
