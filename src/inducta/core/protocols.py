"""Structural types of public inputs, and the interface of language models."""

import os
from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any, Protocol, runtime_checkable


class TreeLike(Protocol):
    """A parse tree of Inducta or NLTK."""

    def leaves(self) -> Sequence[str]:
        """Return the tokens, from left to right."""


@runtime_checkable
class DataFrame(Protocol):
    """A pandas or Polars data frame. Neither library is a dependency."""

    @property
    def columns(self) -> Any:
        """The column labels."""

    def to_numpy(self) -> Any:
        """Return the cells as a (row_count, column_count) array."""


class DaskCluster(Protocol):
    """A Dask cluster object, such as `LocalCluster` or `SLURMCluster`."""

    @property
    def scheduler_address(self) -> str:
        """The address of the cluster's scheduler."""


Scheduler = str | DaskCluster
ProgressCallback = Callable[[str, float], None]
"""Receives the label of a stage and its completed fraction."""
PathLike = str | os.PathLike[str]
SentenceLike = str | Sequence[str]
"""A sequence of tokens, or a string of tokens separated by spaces."""
CorpusLike = PathLike | Iterable[SentenceLike | TreeLike]
"""A path, a `Corpus`, sentences, trees, or a mapping from sentences to counts."""


class OpenVocabulary:
    """The `vocabulary` of a model that has its own tokenizer.

    Such a model takes the user's whitespace-separated words as written, with their case and
    punctuation. A subclass excludes the words that its tokenizer cannot represent.
    """

    def __contains__(self, word: object) -> bool:
        return True


@runtime_checkable
class LanguageModel(Protocol):
    """A probability distribution over whole sentences."""

    @property
    def vocabulary(self) -> Container[str]:
        """The tokens that the model has parameters for, or an `OpenVocabulary`."""

    def log_prob(self, sentence: SentenceLike) -> float:
        """Return the natural log probability of `sentence`, including its end; -inf if zero."""

    def log_probs(self, corpus: CorpusLike) -> list[float]:
        """Return the `log_prob` of each sentence."""

    def surprisal(self, sentence: SentenceLike) -> list[float]:
        """Return -log2 P(token | preceding tokens) for each token and for the sentence end."""

    def surprisals(self, corpus: CorpusLike) -> list[list[float]]:
        """Return the `surprisal` of each sentence."""

    def sample(self, n: int = 1, *, seed: int = 0) -> list[tuple[str, ...]]:
        """Sample `n` sentences."""
