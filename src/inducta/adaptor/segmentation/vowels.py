"""Classifying symbols as vowels or consonants in an unknown transcription scheme."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.special import xlogy

from inducta.core.array_types import Floats, Ints
from inducta.data.corpora.corpus import Sentence

_VOWELS = set("aeiouæøœɐɑɒɔɘəɚɛɜɝɞɤɨɪɯɵɶʉʊʌʏıаеиоуыэюяіαεηιουω")
_CONSONANTS = set("pbtdkgɡʔfszʃʒθðɣχħʕhɦmnɲŋlrпбтдкгфсзхмнлрπτκσ")
_SYLLABIC, _NON_SYLLABIC = "\u0329\u030d", "\u032f\u0311"
_MAX_HIATUS_FRACTION = 0.8
"""A symbol that has a known vowel on one side more often is a consonant, as v is in `bv`."""
CONSONANT, VOWEL, EDGE = range(3)


def classify_letter(symbol: str) -> int | None:
    """Return VOWEL or CONSONANT if `symbol` has that class in nearly all scripts, else None."""
    if set(symbol) & set(_SYLLABIC + _NON_SYLLABIC):
        return VOWEL if set(symbol) & set(_SYLLABIC) else CONSONANT
    letter = unicodedata.normalize("NFD", symbol.lstrip("ˈˌ"))[:1]
    if symbol.lower() == "й":
        return CONSONANT
    return VOWEL if letter.lower() in _VOWELS else CONSONANT if letter in _CONSONANTS else None


def find_vowels(lines: Sequence[Sentence]) -> list[str]:
    """Return the known vowel letters in `lines`, and the symbols with a similar distribution.

    Vowels and consonants tend to alternate. Each ambiguous symbol therefore changes class while
    that raises the likelihood of a class bigram model (Kneser and Ney 1993).
    """
    pairs = Counter(pair for line in dict.fromkeys(lines) for pair in pairwise(("", *line, "")))
    symbols = sorted({"", *(first for first, _ in pairs)})
    indices = {symbol: index for index, symbol in enumerate(symbols)}
    bigrams = np.zeros((len(symbols), len(symbols)))
    for (first, second), count in pairs.items():
        bigrams[indices[first], indices[second]] = count
    known_classes = [EDGE, *map(classify_letter, symbols[1:])]
    classes = np.array([label or CONSONANT for label in known_classes])
    beside_vowels = np.maximum(bigrams @ (classes == VOWEL), (classes == VOWEL) @ bigrams)
    is_consonant = beside_vowels > _MAX_HIATUS_FRACTION * bigrams.sum(axis=1)
    by_frequency = np.argsort(-bigrams.sum(axis=1), kind="stable")
    ambiguous = [i for i in by_frequency if known_classes[i] is None and not is_consonant[i]]
    best, improved = _compute_log_likelihood(bigrams, classes), True
    while improved:
        improved = False
        for index in ambiguous:
            classes[index] ^= 1
            if (score := _compute_log_likelihood(bigrams, classes)) > best + 1e-9:
                best, improved = score, True
            else:
                classes[index] ^= 1
    return [symbol for symbol, label in zip(symbols, classes, strict=True) if label == VOWEL]


def _compute_log_likelihood(bigrams: Floats, classes: Ints) -> float:
    members = np.eye(3)[classes]
    counts = members.T @ bigrams @ members
    totals = counts.sum(axis=1)
    return float(xlogy(counts, counts).sum() - 2 * xlogy(totals, totals).sum())
