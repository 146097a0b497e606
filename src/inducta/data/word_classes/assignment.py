"""`assign_classes`: inducing and naming the word classes of a corpus."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from inducta.data.word_classes.clustering import ClusteringConfig, cluster_words
from inducta.data.word_classes.inventory import ClassInventory, TagAgreement, WordClass
from inducta.data.word_classes.spelling import (
    extract_spelling_features,
    find_capitalized_words,
    normalize_word,
)
from inducta.data.word_classes.token_stream import TokenStream

_NAME_WORDS = 2
_CONFIG = ClusteringConfig(annealing_sweeps=80, voting_sweeps=20)
"""Longer than the default, because there is no ensemble to average out a poor run."""


class TaggedSentence(NamedTuple):
    """A sentence, its frequency, and either one tag per word or none."""

    words: tuple[str, ...]
    frequency: int
    tags: Sequence[str]


def _cluster_sentences(
    sentences: Iterable[tuple[str, ...]], class_count: int, known: Mapping[str, int]
) -> dict[str, int]:
    """Return the class id of each normalized word of `sentences`, and of the `known` words.

    Repeats are ignored and the seed is constant, so the result depends only on the sentence types.
    """
    types = set(sentences)
    stream = TokenStream([list(map(normalize_word, words)) for words in types], known)
    features = extract_spelling_features(stream, find_capitalized_words(types))
    fixed = np.array([0, *(known.get(word, 0) for word in stream.words[1:])])
    rng = np.random.default_rng(0)
    *_, (_, classes) = cluster_words(stream, class_count, rng, features, _CONFIG, fixed)
    return dict(zip(stream.words[1:], classes[1:].tolist(), strict=True))


def _name_classes(members: Mapping[int, Sequence[str]]) -> dict[int, str]:
    """Return a distinct name for each class, from its first `members`."""
    names: dict[str, int] = {}
    for class_id, words in members.items():
        name = "/".join(words[:_NAME_WORDS])
        while name in names:  # a word may contain a slash
            name += "/"
        names[name] = class_id
    return {class_id: name for name, class_id in names.items()}


def assign_classes(
    sentences: Sequence[TaggedSentence], class_count: int, known: ClassInventory | None = None
) -> tuple[dict[str, str], ClassInventory]:
    """Return the class name of each token of `sentences`, and the classes, most frequent first.

    known : classes that keep their names and words. Other words join them, and `class_count` is
        ignored. The tags are used only to score the result.
    """
    known_classes = dict(enumerate(known.classes if known else (), 1))
    known_ids = {word: key for key, entry in known_classes.items() for word in entry.words}
    class_ids = _cluster_sentences(
        (sentence.words for sentence in sentences), len(known_classes) or class_count, known_ids
    )
    token_counts, tagged_counts = Counter[str](), Counter[tuple[str, str]]()
    for words, frequency, tags in sentences:
        for word in words:
            token_counts[word] += frequency
        for pair in zip(words, tags, strict=False) if frequency else ():
            tagged_counts[pair] += frequency
    word_counts = Counter[str]()
    for token, count in token_counts.items():
        word_counts[normalize_word(token)] += count

    # Names follow the order of `class_ids`, which does not depend on repeats or the line order.
    members = defaultdict(list)
    for word, class_id in class_ids.items():
        members[class_id].append(word)
    names = {key: entry.name for key, entry in known_classes.items()} or _name_classes(members)
    name_by_token = {token: names[class_ids[normalize_word(token)]] for token in token_counts}
    pair_counts = Counter[tuple[str, str]]()
    for (token, tag), count in sorted(tagged_counts.items()):
        pair_counts[name_by_token[token], tag] += count
    top_tags = dict(pair for pair, _ in reversed(pair_counts.most_common()))
    classes = [
        WordClass(
            names[key], tuple(words), sum(word_counts[w] for w in words), top_tags.get(names[key])
        )
        for key, words in members.items()
    ]
    classes.sort(key=lambda entry: -entry.count)
    agreement = TagAgreement.from_counts(pair_counts) if pair_counts else None
    return name_by_token, ClassInventory(tuple(classes), agreement)
