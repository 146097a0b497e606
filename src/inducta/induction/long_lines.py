"""Lines that are too long for a context-free search, whose parsing time is cubic."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np

from inducta.data.corpora.corpus import Corpus, Utterance
from inducta.induction.search.grow_prune import MAX_SENTENCE_LENGTH

LONG_LINE_REASON = f"over {MAX_SENTENCE_LENGTH} tokens"
MEAN_PIECE_LENGTH = 12
_MAX_DROPPED_FRACTION = 0.1  # of the utterances; one may always be dropped if others remain
_MAX_MEAN_CUBED_LENGTH, _MAX_UNLIMITED_CUBED_LENGTH = 60**3, 200**3 * 10
_MAX_PIECE_TOKENS = 25_000


def drop_long_lines(corpus: Corpus) -> Corpus:
    """Return `corpus` without its overlong lines if they are few, counting them in `dropped`."""
    kept = tuple(u for u in corpus.utterances if len(u.symbols) <= MAX_SENTENCE_LENGTH)
    count = corpus.kept - sum(utterance.frequency for utterance in kept)
    has_tokens = any(utterance.symbols for utterance in kept)
    if not (has_tokens and 0 < count <= max(_MAX_DROPPED_FRACTION * corpus.kept, 1)):
        return corpus
    dropped = Counter(corpus.dropped) + Counter({LONG_LINE_REASON: count})
    note = f"{corpus.note} Lines of {LONG_LINE_REASON} were left out: {count:,}.".strip()
    return replace(corpus, utterances=kept, dropped=dict(dropped), note=note)


def has_long_lines(corpus: Corpus) -> bool:
    """Return whether `corpus` has an overlong line, or many lines that are long on average."""
    lengths = np.array(list(map(len, corpus.types)), float)
    max_total = max(_MAX_MEAN_CUBED_LENGTH * len(lengths), _MAX_UNLIMITED_CUBED_LENGTH)
    return bool(lengths.max(initial=0) > MAX_SENTENCE_LENGTH or (lengths**3).sum() > max_total)


def cut_into_pieces(corpus: Corpus, rng: np.random.Generator) -> Corpus:
    """Cut the lines of `corpus` at random points, and return a sample of the pieces.

    Each point is cut independently, so the pieces of a finite-state source are finite-state too.
    Pieces of one length would reward any grammar that can count.
    """
    pieces = []
    for utterance in corpus.utterances:
        symbols = utterance.symbols
        cuts = np.flatnonzero(rng.random(len(symbols)) * MEAN_PIECE_LENGTH < 1).tolist()
        bounds = pairwise(sorted({0, *cuts, len(symbols)}))
        pieces += [Utterance(symbols[start:end][:MAX_SENTENCE_LENGTH]) for start, end in bounds]
    sample = rng.permutation(len(pieces))[: _MAX_PIECE_TOKENS // MEAN_PIECE_LENGTH]
    return replace(corpus, utterances=tuple(pieces[index] for index in sample))
