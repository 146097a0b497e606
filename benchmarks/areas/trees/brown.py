"""Brown clustering (Brown et al. 1992), the baseline for word classes."""

import numpy as np
from numba import njit

from inducta.core.array_types import Floats, Ints
from inducta.data.word_classes.token_stream import BOUNDARY, TokenStream


@njit
def _find_best_merge(bigrams: Ints, sizes: Ints, n_log_n: Floats) -> tuple[int, int]:
    """Return the two classes, other than BOUNDARY, whose merger loses the least likelihood."""
    best_gain, best_pair, count = -np.inf, (0, 0), len(bigrams)
    lefts, rights = bigrams.sum(axis=0), bigrams.sum(axis=1)
    for a in range(BOUNDARY + 1, count):
        for b in range(a + 1, count):
            inner = bigrams[a, a], bigrams[a, b], bigrams[b, a], bigrams[b, b]
            gain = n_log_n[sum(inner)]
            for cell in inner:
                gain -= n_log_n[cell]
            for c in range(count):
                if c != a and c != b:
                    gain += n_log_n[bigrams[a, c] + bigrams[b, c]] - n_log_n[bigrams[a, c]]
                    gain += n_log_n[bigrams[c, a] + bigrams[c, b]] - n_log_n[bigrams[c, a]]
                    gain -= n_log_n[bigrams[b, c]] + n_log_n[bigrams[c, b]]
            log_size = np.log(sizes[a] + sizes[b])
            gain -= (lefts[a] + rights[a]) * (log_size - np.log(sizes[a]))
            gain -= (lefts[b] + rights[b]) * (log_size - np.log(sizes[b]))
            if gain > best_gain:
                best_gain, best_pair = gain, (a, b)
    return best_pair


def cluster_brown(stream: TokenStream, class_count: int) -> Ints:
    """Add the words one by one, most frequent first, and merge two classes after each.

    As in Liang's implementation, only bigrams of the words added so far are counted.
    """
    tokens, size = stream.token_ids, class_count + 2
    counts = np.arange(len(tokens) + 1)
    n_log_n = counts * np.log(np.maximum(counts, 1))
    positions = np.split(np.argsort(tokens, kind="stable"), np.cumsum(np.bincount(tokens)))
    classes = np.full(len(stream.words), size)  # `size` stands for a word that is not added yet
    classes[BOUNDARY] = BOUNDARY
    bigrams, sizes, free = np.zeros((size, size), int), np.zeros(size, int), list(range(1, size))
    for word in range(BOUNDARY + 1, len(stream.words)):
        classes[word] = tag = free.pop()
        before, after = tokens[positions[word] - 1], tokens[positions[word] + 1]
        bigrams[:, tag] += np.bincount(classes[before[before != word]], minlength=size + 1)[:size]
        bigrams[tag] += np.bincount(classes[after], minlength=size + 1)[:size]
        sizes[tag] = stream.frequencies[word]
        if not free:
            kept, merged = _find_best_merge(bigrams, sizes, n_log_n)
            for table in bigrams, bigrams.T, sizes:
                table[kept] += table[merged]
                table[merged] = 0
            classes[classes == merged] = kept
            free.append(merged)
    return classes
