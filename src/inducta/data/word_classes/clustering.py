"""Word classes by annealed Gibbs sampling, which moves one word at a time to another class.

A class assignment has two scores (after Clark 2003). The context score is the likelihood of a class
bigram model: up to a constant, Σ N log N over the class bigram counts, minus 2 Σ n log n over the
class unigram counts. The spelling score is the likelihood of a naive Bayes model of the word types.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from inducta.core.array_types import Floats, Ints
from inducta.core.jit import no_alloc_helper, no_alloc_kernel
from inducta.data.word_classes.token_stream import BOUNDARY, TokenStream


@dataclass(frozen=True)
class ClusteringConfig:
    """The schedule and the weights of the sampler, chosen empirically.

    A word's context score is divided by its frequency raised to an exponent, which decreases from
    sweep to sweep. Otherwise a frequent word would never leave its first class.
    """

    annealing_sweeps: int = 30
    voting_sweeps: int = 10  # a word's class is its most frequent one in these final sweeps
    exponents: tuple[float, float] = (0.7, 0.3)  # in the first sweep and in the voting sweeps
    context_weight: float = 1.0


MAXIMUM_LIKELIHOOD = ClusteringConfig(11, 1, exponents=(0.0, 0.0), context_weight=1e9)
"""Exchange clustering (Kneser and Ney 1993): each word moves to the class that fits it best."""

_SPELLING_WEIGHT = 0.5  # below 1, because the features of a word are correlated
_SPELLING_CONCENTRATION = 30.0  # pseudo-words per class, with the features of the whole vocabulary
_INVERSE_TEMPERATURE = 1.3
_MIN_LOG_ODDS = -15.0  # nats; a class that is less probable than this is not sampled
_WORDS_PER_STEP = 4_000


class _Neighbors(NamedTuple):
    """The distinct words on one side of each word, and their counts, as a CSR matrix."""

    offsets: Ints
    words: Ints
    counts: Ints


class _Data(NamedTuple):
    """The constant inputs of the sampler.

    features : (word_count, feature_count) indices into `feature_probs`.
    n_log_n : n log n for each count n.
    """

    left: _Neighbors
    right: _Neighbors
    frequencies: Ints
    features: Ints
    feature_probs: Floats
    n_log_n: Floats


class _State(NamedTuple):
    """The class of each word, and the counts that follow from it, with the class as last axis.

    left, right : (class_count,) workspace for the classes of the current word's neighbours.
    """

    classes: Ints
    bigrams: Ints
    token_counts: Ints
    type_counts: Ints
    feature_counts: Ints
    left: Ints
    right: Ints


def count_class_bigrams(tags: Ints, class_count: int) -> Ints:
    """Return the bigram counts of `tags`, with shape (class_count, class_count)."""
    cells = tags[:-1] * class_count + tags[1:]
    return np.bincount(cells, minlength=class_count**2).reshape(class_count, class_count)


@no_alloc_helper
def _count_neighbors(neighbors: _Neighbors, word: int, classes: Ints, counts: Ints) -> int:
    """Fill `counts` with the classes of the other words next to `word`. Return its repeat count."""
    repeats = 0
    for tag in range(len(counts)):
        counts[tag] = 0
    for entry in range(neighbors.offsets[word], neighbors.offsets[word + 1]):
        if neighbors.words[entry] == word:
            repeats = neighbors.counts[entry]
        else:
            counts[classes[neighbors.words[entry]]] += neighbors.counts[entry]
    return repeats


@no_alloc_helper
def _add_word(data: _Data, state: _State, word: int, repeats: int, sign: int) -> None:
    """Add (`sign` 1) or remove (-1) the counts of `word` in its class."""
    tag = state.classes[word]
    for other in range(len(state.bigrams)):
        state.bigrams[other, tag] += sign * state.left[other]
        state.bigrams[tag, other] += sign * state.right[other]
    state.bigrams[tag, tag] += sign * repeats
    state.token_counts[tag] += sign * data.frequencies[word]
    state.type_counts[tag] += sign
    for column in range(data.features.shape[1]):
        state.feature_counts[data.features[word, column], tag] += sign


@no_alloc_helper
def _score_contexts(data: _Data, state: _State, word: int, repeats: int, gains: Floats) -> None:
    """Fill `gains` with the change in the context score when unassigned `word` joins each class."""
    table, bigrams, left, right = data.n_log_n, state.bigrams, state.left, state.right
    for tag in range(len(gains)):
        size, diagonal = state.token_counts[tag], bigrams[tag, tag]
        gains[tag] = 2 * (table[size] - table[size + data.frequencies[word]])
        # The loop below adds the two sides to the diagonal cell separately; this corrects it.
        gains[tag] += table[diagonal + left[tag] + right[tag] + repeats] + table[diagonal]
        gains[tag] -= table[diagonal + left[tag]] + table[diagonal + right[tag]]
    for other in range(len(gains)):
        left_count, right_count = left[other], right[other]
        for tag in range(len(gains) if left_count else 0):
            gains[tag] += table[bigrams[other, tag] + left_count] - table[bigrams[other, tag]]
        for tag in range(len(gains) if right_count else 0):
            gains[tag] += table[bigrams[tag, other] + right_count] - table[bigrams[tag, other]]


@no_alloc_helper
def _score_spelling(data: _Data, state: _State, word: int, tag: int) -> float:
    """Return the weighted log probability of class `tag` and the features of unassigned `word`."""
    type_count, prob = state.type_counts[tag], 1.0
    for column in range(data.features.shape[1]):
        feature = data.features[word, column]
        pseudocount = _SPELLING_CONCENTRATION * data.feature_probs[feature]
        count = state.feature_counts[feature, tag]
        prob *= (count + pseudocount) / (type_count + _SPELLING_CONCENTRATION)
    return math.log(type_count + 1) + _SPELLING_WEIGHT * math.log(prob)


@no_alloc_kernel
def _resample_words(
    data: _Data, state: _State, words: Ints, weights: Floats, uniforms: Floats, scores: Floats
) -> None:
    """Sample a new class for each of `words`, with its context score multiplied by its `weights`.

    uniforms : one random number in [0, 1) per word. `scores` is a (class_count,) workspace.
    """
    for index in range(len(words)):
        word = words[index]
        _count_neighbors(data.left, word, state.classes, state.left)
        repeats = _count_neighbors(data.right, word, state.classes, state.right)
        _add_word(data, state, word, repeats, -1)
        _score_contexts(data, state, word, repeats, scores)
        best_score, total = -math.inf, 0.0
        for tag in range(BOUNDARY + 1, len(scores)):
            scores[tag] = weights[index] * scores[tag] + _score_spelling(data, state, word, tag)
            best_score = max(best_score, scores[tag])
        for tag in range(BOUNDARY + 1, len(scores)):
            if scores[tag] - best_score > _MIN_LOG_ODDS:
                total += math.exp(_INVERSE_TEMPERATURE * (scores[tag] - best_score))
            scores[tag] = total
        tag = BOUNDARY + 1
        while scores[tag] <= uniforms[index] * total and tag < len(scores) - 1:
            tag += 1
        state.classes[word] = tag
        _add_word(data, state, word, repeats, 1)


def _index_neighbors(words: Ints, neighbors: Ints, word_count: int) -> _Neighbors:
    pairs, counts = np.unique(words * word_count + neighbors, return_counts=True)
    offsets = np.searchsorted(pairs, np.arange(word_count + 1) * word_count)
    return _Neighbors(offsets, pairs % word_count, counts)


def _build_data(stream: TokenStream, features: Ints) -> _Data:
    tokens, word_count = stream.token_ids, len(stream.words)
    counts = np.arange(len(tokens), dtype=float)
    return _Data(
        _index_neighbors(tokens[1:], tokens[:-1], word_count),
        _index_neighbors(tokens[:-1], tokens[1:], word_count),
        stream.frequencies,
        features,
        np.bincount(features.ravel()) / word_count,
        counts * np.log(np.maximum(counts, 1)),
    )


def _build_state(stream: TokenStream, data: _Data, classes: Ints, size: int) -> _State:
    bigrams = count_class_bigrams(classes[stream.token_ids], size)
    feature_counts = np.zeros((len(data.feature_probs), size), np.int64)
    np.add.at(feature_counts, (data.features, classes[:, None]), 1)
    sizes = bigrams.sum(axis=1), np.bincount(classes, minlength=size)
    return _State(classes, bigrams, *sizes, feature_counts, *np.zeros((2, size), np.int64))


def cluster_words(
    stream: TokenStream,
    class_count: int,
    rng: np.random.Generator,
    features: Ints | None = None,
    config: ClusteringConfig = ClusteringConfig(),
    fixed_classes: Ints | None = None,
) -> Iterator[tuple[float, Ints]]:
    """Assign words to classes 1 to `class_count`, yielding (progress, class of each word id).

    features : from `extract_spelling_features`. Without them, only contexts are used.
    fixed_classes : the class of each word id that keeps its class, and 0 for the others.
    """
    word_count, size = len(stream.words), 1 + class_count
    data = _build_data(stream, np.zeros((word_count, 0), int) if features is None else features)
    classes = np.zeros(word_count, np.int64) if fixed_classes is None else fixed_classes.copy()
    words = np.flatnonzero(classes == BOUNDARY)[1:]
    classes[words] = rng.integers(BOUNDARY + 1, size, size=len(words))
    state, scores = _build_state(stream, data, classes, size), np.empty(size)
    votes = np.zeros((word_count, size), np.int16)
    exponents = np.linspace(*config.exponents, config.annealing_sweeps).tolist()
    exponents += [config.exponents[1]] * config.voting_sweeps
    for sweep, exponent in enumerate(exponents):
        for start in range(0, len(words), _WORDS_PER_STEP):
            batch = words[start : start + _WORDS_PER_STEP]
            weights = config.context_weight / np.maximum(stream.frequencies[batch], 1) ** exponent
            _resample_words(data, state, batch, weights, rng.random(len(batch)), scores)
            yield (sweep + start / len(words)) / len(exponents), classes
        votes[np.arange(word_count), classes] += sweep >= config.annealing_sweeps
    yield 1.0, votes.argmax(axis=1)
