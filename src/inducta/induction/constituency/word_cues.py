"""What each token says about phrase boundaries, estimated from utterance boundaries.

An utterance is an observable phrase. A word whose class often ends utterances can therefore end a
phrase, and one whose class rarely does is still incomplete.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from inducta.core.array_types import Floats, Ints
from inducta.data.word_classes.clustering import cluster_words, count_class_bigrams
from inducta.data.word_classes.token_stream import BOUNDARY, TokenStream
from inducta.induction.constituency.config import CONFIG
from inducta.induction.constituency.tagger import Tagger, train_tagger

_CLUSTERING_PROGRESS, _TRAINING_PROGRESS = 0.3, 0.65


class TokenCues(NamedTuple):
    """Arrays with one entry per token of a stream. PMI is pointwise mutual information, in nats."""

    end: Floats  # the PMI of its class in this context and a following utterance end
    start: Floats  # the PMI of an utterance start and its class in this context
    cohesion: Floats  # the PMI of the previous token's class and its own
    closedness: Floats  # minus the entropy of the words of its class; high for function words
    usual_end: Floats  # as `end`, but for the one class of its word type
    usual_start: Floats


class TaggerCues(NamedTuple):
    """The result of one tagger.

    cues : (cue_count, token_count), in the order of `TokenCues`.
    tags : (token_count,) the most probable class of each token.
    pmi : (class_count, class_count) of adjacent classes.
    """

    cues: Floats
    tags: Ints
    pmi: Floats


def _compute_pmi(bigram_counts: Floats | Ints) -> Floats:
    counts = bigram_counts + CONFIG.pmi_pseudocount
    return np.log(counts * counts.sum() / np.outer(counts.sum(axis=1), counts.sum(axis=0)))


def learn_cues(
    stream: TokenStream, features: Ints, class_count: int, rng: np.random.Generator
) -> Iterator[tuple[TaggerCues | None, float]]:
    """Cluster the words and train one tagger. Yield (None, progress), and finally (result, 1)."""
    class_count = min(class_count, len(stream.words) - 1)
    for progress, classes in cluster_words(stream, class_count, rng, features):  # noqa: B007
        yield None, _CLUSTERING_PROGRESS * progress
    initial = Tagger.from_classes(stream, classes, 1 + class_count)
    for progress, tagger in train_tagger(stream, initial):  # noqa: B007
        yield None, _CLUSTERING_PROGRESS + _TRAINING_PROGRESS * progress

    usual_tags, pmi = classes[stream.token_ids], _compute_pmi(tagger.transition_counts)
    usual_pmi = _compute_pmi(count_class_bigrams(usual_tags, 1 + class_count))
    emissions = tagger.emissions
    closedness = (emissions * np.log(np.where(emissions > 0, emissions, 1))).sum(axis=0)
    table = np.zeros((len(TokenCues._fields), len(usual_tags)), np.float32)
    cues, tags = TokenCues(*table), np.zeros(len(usual_tags), np.uint8)
    cues.usual_end[:] = usual_pmi[usual_tags, BOUNDARY]
    cues.usual_start[:] = usual_pmi[BOUNDARY, usual_tags]
    for block in stream.blocks:
        posteriors, _ = tagger.compute_posteriors(stream.token_ids[block])
        cues.end[block] = posteriors @ pmi[:, BOUNDARY]
        cues.start[block] = posteriors @ pmi[BOUNDARY]
        cues.cohesion[block][1:] = ((posteriors[:-1] @ pmi) * posteriors[1:]).sum(axis=1)
        cues.closedness[block] = posteriors @ closedness
        tags[block] = posteriors.argmax(axis=1)
        yield None, _CLUSTERING_PROGRESS + _TRAINING_PROGRESS
    yield TaggerCues(table, tags, pmi), 1.0  # type: ignore[arg-type]


def average_cues(stream: TokenStream, ensemble: Sequence[TaggerCues]) -> TokenCues:
    """Average the cues of `ensemble`. `closedness` is standardized, and a BOUNDARY's cues are 0."""
    is_word = stream.token_ids != BOUNDARY
    table = np.zeros((len(TokenCues._fields), len(is_word)))
    for member in ensemble:
        table += member.cues / len(ensemble)
    cues = TokenCues(*table)
    closedness = cues.closedness[is_word]
    cues.closedness[:] = (cues.closedness - closedness.mean()) / max(closedness.std(), 0.01)
    table *= is_word
    return cues
