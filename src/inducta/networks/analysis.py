"""Analysis of a trained network's hidden states: word vectors, clusters and trajectories."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import batched, chain
from typing import Self, get_args

import numpy as np
lazy from scipy.cluster import hierarchy
lazy from scipy.sparse import csr_array

from inducta.core.array_types import Floats
from inducta.core.errors import InductaError, check_choice, check_minimum, check_range
from inducta.core.option_types import Linkage, NovelInput
from inducta.core.protocols import CorpusLike, SentenceLike
from inducta.data.corpora.corpus import Sentence, as_sentence
from inducta.data.corpora.vocabulary import UNKNOWN_TOKEN
from inducta.networks.backend import Array
from inducta.networks.base import Network
from inducta.networks.prediction.dataset import expand_corpus
from inducta.networks.prediction.model import Predictor
from inducta.networks.prediction.training import train_unknown_embedding
from inducta.networks.probability_trace import ProbabilityTrace
lazy from inducta.networks.plots import plot_dendrogram, plot_trajectories

MAX_CLUSTERED_WORDS = 2000
_SENTENCES_PER_CHUNK = 20_000


@dataclass(frozen=True, eq=False)
class WordVectors:
    """`words`, and their (word_count, unit_count) hidden `vectors`, averaged over contexts."""

    words: list[str]
    vectors: Floats

    def rank_by_distance(self, vector: Floats) -> dict[str, float]:
        """Return each word's Euclidean distance from `vector`, in ascending order."""
        distances = np.linalg.norm(self.vectors - vector, axis=1)
        return {self.words[index]: float(distances[index]) for index in np.argsort(distances)}

    def replace_word(self, old_word: str, new_word: str, vector: Floats) -> Self:
        """Return a copy in which `new_word` and its `vector` replace `old_word`."""
        words = [new_word if word == old_word else word for word in self.words]
        is_replaced = np.array([word == old_word for word in self.words])
        return type(self)(words, np.where(is_replaced[:, None], vector, self.vectors))

    def compute_linkage(self, linkage: Linkage = "ward") -> Floats:
        """Cluster the words hierarchically, and return SciPy's linkage matrix."""
        check_choice("linkage", linkage, get_args(Linkage))
        check_range("the number of known words to cluster", len(self.words), 2, MAX_CLUSTERED_WORDS)
        return hierarchy.linkage(self.vectors, linkage)

    def list_clusters(self, linkage: Linkage = "ward") -> list[frozenset[str]]:
        """Return the words under each node of the dendrogram, from the leaves to the root."""
        clusters = [frozenset([word]) for word in self.words]
        for left, right, *_ in self.compute_linkage(linkage):
            clusters.append(clusters[int(left)] | clusters[int(right)])
        return clusters

    def _repr_svg_(self) -> str | None:
        can_cluster = 2 <= len(self.words) <= MAX_CLUSTERED_WORDS
        return plot_dendrogram(self.words, self.compute_linkage()) if can_cluster else None


def _iter_states(network: Network, corpus: Sequence[Sentence]) -> Iterator[tuple[list[str], Array]]:
    """Yield chunks of the tokens of `corpus`, with their (token_count, unit_count) states."""
    for chunk in batched(corpus, _SENTENCES_PER_CHUNK, strict=False):
        yield list(chain.from_iterable(chunk)), np.concatenate(network.hidden_states(list(chunk)))


def _average_states(network: Network, sentences: Sequence[Sentence], words: list[str]) -> Floats:
    word_rows, row_count = {word: row for row, word in enumerate(words)}, len(words) + 1
    sums: Array = 0
    counts: Array = 0
    for tokens, states in _iter_states(network, sentences):
        rows = np.array([word_rows.get(token, len(words)) for token in tokens])
        columns = np.arange(len(rows))
        sums += csr_array((np.ones(len(rows)), (rows, columns)), (row_count, len(rows))) @ states
        counts += np.bincount(rows, minlength=row_count)
    return sums[:-1] / counts[:-1, None]


def word_vectors(network: Network, corpus: CorpusLike, words: int | None = None) -> WordVectors:
    """Return the mean hidden vector of each word of `corpus` that `network` knows.

    words : include only this many of the most frequent words.
    """
    if words is not None:
        check_minimum("words", words, 1)
    sentences = expand_corpus(corpus)
    counts = Counter(word for word in chain.from_iterable(sentences) if word in network.vocabulary)
    selected_words = [word for word, _ in counts.most_common(words)]
    return WordVectors(selected_words, _average_states(network, sentences, selected_words))


def novel_word_vector(
    network: Network, corpus: CorpusLike, word: str, input: NovelInput = "untrained"
) -> Floats:
    """Return the mean hidden vector of a novel word ("zog") that replaces `word` in `corpus`.

    input : the novel word uses the input unit of `<unk>`. With `untrained`, Elman's method, no
        weight changes. With `learned`, a `Predictor` trains that unit's weights and no others.
    """
    check_choice("input", input, get_args(NovelInput))
    sentences = expand_corpus(corpus)
    check_choice("word", word, dict.fromkeys(chain.from_iterable(sentences)))
    masked = [tuple(UNKNOWN_TOKEN if token == word else token for token in s) for s in sentences]
    if input == "learned":
        network = train_unknown_embedding(_require_predictor(network), masked)
    return _average_states(network, masked, [UNKNOWN_TOKEN])[0]


def _require_predictor(network: Network) -> Predictor:
    if not isinstance(network, Predictor):
        cause = f"network must be a predicting network, got a {network.kind}"
        raise InductaError(cause, remedy="Use an srn, gru, lstm or transformer")
    return network


def class_predictions(
    network: Network, sentence: SentenceLike, classes: Mapping[str, Sequence[str]]
) -> ProbabilityTrace:
    """Return the probability that the next word is in each class, after each word of `sentence`.

    classes : the words of each class, which may include `</s>`. Unknown words are ignored.
    """
    tokens = as_sentence(sentence)
    probs = _require_predictor(network).probabilities(network.hidden_states([tokens])[0])
    names = network.vocabulary.names
    rows = {name: (probs @ np.isin(names, list(words))).tolist() for name, words in classes.items()}
    return ProbabilityTrace(tokens, rows)


@dataclass(frozen=True, eq=False)
class Trajectories:
    """The hidden states of `sentences`, projected on the principal components.

    points : for each sentence, an array of shape (word_count, component_count).
    variance_ratios : the fraction of the variance that each component explains.
    """

    sentences: list[Sentence]
    points: list[Floats]
    variance_ratios: Floats

    def to_svg(self) -> str:
        """Plot the trajectories on the first two components."""
        return plot_trajectories(self.sentences, self.points, self.variance_ratios)

    def _repr_svg_(self) -> str | None:
        return self.to_svg() if self.sentences and len(self.variance_ratios) > 1 else None


def hidden_paths(
    network: Network, corpus: CorpusLike, sentences: Sequence[SentenceLike]
) -> Trajectories:
    """Project the hidden states of `sentences` on the principal components of those of `corpus`."""
    count, total, products = 0, np.zeros(1), np.zeros(1)
    for _, states in _iter_states(network, expand_corpus(corpus)):
        states = states.astype(float)
        count, total = count + len(states), total + states.sum(0)
        products = products + states.T @ states
    mean = total / count
    variances, axes = np.linalg.eigh(products / count - np.outer(mean, mean))
    variances = np.maximum(variances[::-1], 1e-300)
    tokenized = list(map(as_sentence, sentences))
    points = [(network.hidden_states([tokens])[0] - mean) @ axes[:, ::-1] for tokens in tokenized]
    return Trajectories(tokenized, points, variances / variances.sum())


def compute_mean_cosine(actual: Floats, expected: Floats) -> float:
    """Return the mean cosine between corresponding rows of `actual` and `expected`."""
    norms = np.linalg.norm(actual, axis=1) * np.linalg.norm(expected, axis=1)
    return float(((actual * expected).sum(1) / norms).mean())
