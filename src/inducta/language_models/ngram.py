"""N-gram models with modified Kneser-Ney or interpolated smoothing."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from itertools import pairwise
from typing import Self, get_args

import numpy as np

from inducta.core.array_types import Floats, Ints
from inducta.core.errors import InductaError, check_choice, check_minimum, check_range
from inducta.core.option_types import CountMode, Smoothing
from inducta.core.protocols import CorpusLike, PathLike
from inducta.core.provenance import Provenance, compute_sha256
from inducta.core.result import JsonObject, serialize_metadata
from inducta.data.corpora.corpus import Sentence
from inducta.data.corpora.vocabulary import END_ID, EncodedSentences, Vocabulary
from inducta.data.reading import as_corpus
from inducta.execution.task import spawn_rngs
from inducta.language_models.arpa.syntax import has_arpa_suffix
from inducta.language_models.autoregressive import AutoregressiveModel
from inducta.language_models.backoff.sampling import SentenceSampler
from inducta.language_models.backoff.serialization import deserialize_tables, serialize_tables
from inducta.language_models.backoff.tables import MAX_ORDER, NGramTable, score_tokens
from inducta.storage.model_archive import SerializableModel, SerializedModel, write_archive
from inducta.storage.validation import validate_array, validate_dataclass, validate_field
lazy from inducta.language_models.arpa.reader import parse_arpa
lazy from inducta.language_models.arpa.writer import write_arpa
lazy from inducta.language_models.backoff.estimation import estimate_tables


def _make_token_stream(sentences: EncodedSentences, vocabulary: Vocabulary) -> Ints:
    """Return `END_ID` followed by the tokens and ends of `sentences`, with `vocabulary`'s ids."""
    word_ids = np.array([END_ID, *vocabulary.encode_tokens(sentences.words)], np.int32)
    return np.concatenate([word_ids[:1], word_ids[sentences.token_ids]])


class NGram(AutoregressiveModel, SerializableModel):
    """A language model in which a word depends on the `order` - 1 preceding words."""

    kind = "ngram"
    interrupted = False

    def __init__(
        self, vocabulary: Vocabulary, tables: Sequence[NGramTable], provenance: Provenance
    ) -> None:
        self.vocabulary, self.provenance = vocabulary, provenance
        self.order, self._tables = len(tables), tables
        self._known_perplexities: dict[str, float] = {}  # by the hash of the corpus

    def _compute_word_log_probs(self, sentences: Sequence[Sentence]) -> Iterable[Floats]:
        tokens = _make_token_stream(EncodedSentences.from_sentences(sentences), self.vocabulary)
        log_probs = score_tokens(self._tables, tokens)
        offsets = np.flatnonzero(tokens == END_ID).tolist()
        return (log_probs[start:end] for start, end in pairwise(offsets))

    def perplexity(self, corpus: CorpusLike) -> float:
        """Return the perplexity per word of `corpus`, counting each sentence end as a word."""
        corpus = as_corpus(corpus)
        return self._known_perplexities.get(corpus.sha256) or super().perplexity(corpus)

    def sample(self, n: int = 1, *, seed: int = 0) -> list[Sentence]:
        """Sample `n` sentences."""
        check_minimum("n", n, 0)
        sampler = SentenceSampler(self._tables, spawn_rngs(seed, 1)[0])
        names = self.vocabulary.names
        return [tuple(names[word_id] for word_id in sampler.sample_sentence()) for _ in range(n)]

    def to_json(self) -> JsonObject:
        """Return the model's kind and provenance as JSON-serializable values."""
        return {"kind": self.kind} | serialize_metadata(self)

    def save(self, path: PathLike) -> None:
        """Write the model to `path`, in the ARPA format if `path` ends in `.arpa` or `.arpa.gz`."""
        if has_arpa_suffix(path):
            write_arpa(path, self.vocabulary, self._tables)
        else:  # compression would take longer than training
            write_archive(path, self.serialize(), compressed=False)

    def serialize(self) -> SerializedModel:
        """Return the fields and arrays of the model's archive."""
        fields = {
            "words": self.vocabulary.known_tokens,
            "order": self.order,
            "provenance": asdict(self.provenance),
        }
        return SerializedModel(self.kind, fields, serialize_tables(self._tables), format_version=2)

    @classmethod
    def deserialize(cls, saved: SerializedModel) -> Self:
        """Validate `saved`, the output of `serialize`, and rebuild the model."""
        words = Vocabulary(validate_field(saved.fields, "words", list[str]))
        order = int(validate_array(saved.fields, "order", int, [], 1, MAX_ORDER))
        provenance = validate_dataclass(Provenance, saved.fields["provenance"])
        return cls(words, deserialize_tables(saved.arrays, order, len(words)), provenance)

    def __repr__(self) -> str:
        smoothing = self.provenance.options.get("smoothing")
        origin = f"smoothing {smoothing}" if smoothing else "from an ARPA file"
        return f"<{self.order}-gram model of {len(self.vocabulary.known_tokens):,} words, {origin}>"


def decode_arpa(data: bytes, encoding: str | None) -> NGram:
    """Return the model in `data`, the contents of an ARPA file."""
    vocabulary, tables = parse_arpa(data, encoding)
    return NGram(vocabulary, tables, Provenance(compute_sha256(data), {"order": len(tables)}))


def train_ngram(
    corpus: CorpusLike,
    *,
    order: int = 3,
    smoothing: Smoothing = "kneser-ney",
    weight: float = 0.5,
    count: CountMode = "tokens",
) -> NGram:
    """Estimate a smoothed n-gram model of `order` from `corpus`.

    smoothing : `kneser-ney` is interpolated modified Kneser-Ney, with three discounts per order.
    weight : with `interpolated` smoothing, the weight of each order's relative frequencies against
        the lower orders. Unigrams use add-one smoothing.
    """
    check_choice("smoothing", smoothing, get_args(Smoothing))
    check_choice("count", count, get_args(CountMode))
    check_range("order", order, 1, MAX_ORDER)
    if not 0 <= weight < 1:
        raise InductaError(f"weight must be at least 0 and below 1, got {weight}")
    corpus = as_corpus(corpus)
    sentences, sha256 = corpus.encoded, corpus.sha256
    if not len(sentences.frequencies):
        raise InductaError("corpus has no sentences")
    words = Vocabulary(sorted(sentences.words))
    tokens, frequencies = (
        _make_token_stream(sentences, words),
        sentences.frequencies.astype(float),
    )
    weights = frequencies if count == "tokens" else np.ones_like(frequencies)
    tables, log_likelihood = estimate_tables(tokens, weights, len(words), order, smoothing, weight)

    options = {"order": order, "smoothing": smoothing, "count": count, "tokens": corpus.tokens}
    weight_option = {"weight": weight} if smoothing == "interpolated" else {}
    model = NGram(words, tables, Provenance(sha256, options | weight_option))
    if count == "tokens":  # scoring the corpus would take longer than training on it
        token_count = (frequencies * np.diff(np.flatnonzero(tokens == END_ID))).sum()
        model._known_perplexities[sha256] = math.exp(-log_likelihood / token_count)
    return model
