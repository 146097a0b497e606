"""The features that depend only on a line and its samples, or on a dictionary."""

import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from itertools import product

import numpy as np

from inducta.adaptor.segmentation.crf.batch import POSITIONS, Batch, Feature
from inducta.adaptor.segmentation.crf.hashing import HashedLines, Table
from inducta.data.corpora.corpus import Sentence

BIAS = "boundary"
LEXICAL = "lexical"
"""The start of the name of a template whose features are strings of one language."""
_SAMPLE_SMOOTHING = 0.02
"""Added to both outcomes of a sampled frequency, so that its log odds are finite."""
_MAX_VOWEL_COUNT = 5
_SYMBOL_CONTEXTS = (
    *((length, 0) for length in range(1, 6)),
    *((0, length) for length in range(1, 6)),
    *product((1, 2), (1, 2)),
)
_LETTER_CONTEXTS = (2, 0), (3, 0), (4, 0), (0, 2), (0, 3), (0, 4), (1, 1), (2, 2)
_SHAPE_CONTEXTS = (1, 1), (2, 2), (3, 0), (0, 3)


def iter_level_features(batch: Batch, levels: Collection[str]) -> Iterator[Feature]:
    """Yield the sampled frequency of a boundary of each of `levels`, and its log odds."""
    yield Feature(BIAS, False, batch.gaps)
    for level in levels:
        probs = batch.levels[level][batch.gaps]
        log_odds = np.log((probs + _SAMPLE_SMOOTHING) / (1 - probs + _SAMPLE_SMOOTHING))
        yield Feature(f"{level}: frequency", False, batch.gaps, 0, 2 * probs - 1)
        yield Feature(f"{level}: log odds", False, batch.gaps, 0, log_odds / 4)


def iter_shape_features(batch: Batch, vowels: Collection[str]) -> Iterator[Feature]:
    """Yield the length and vowel count of each span, and the vowels around each gap."""
    (starts, ends, _), spans, gaps = batch.lattice, batch.spans, batch.gaps
    lengths = batch.length_classes
    yield Feature("length", True, spans, lengths)
    yield Feature(
        "length in position", True, spans, lengths * len(POSITIONS) + batch.span_positions
    )
    rows = np.flatnonzero(excess := ends - starts - lengths.astype(int))
    yield Feature("excess length", True, rows, 0, excess[rows] / 4)
    is_vowel = np.array([symbol in vowels for line in batch.lines for symbol in line], int)
    totals = np.append(0, np.cumsum(is_vowel))
    yield Feature(
        "vowels", True, spans, np.minimum(totals[ends] - totals[starts], _MAX_VOWEL_COUNT)
    )
    edge_class = 2
    following = np.where(np.append(batch.is_line_start, True), edge_class, np.append(is_vowel, 0))
    shapes = is_vowel[gaps - 1] + 2 * is_vowel[gaps] + 4 * following[gaps + 1]
    yield Feature("vowels around", False, gaps, shapes)


@cache
def _get_base_letter(symbol: str) -> str:
    return unicodedata.normalize("NFD", symbol.lstrip("ˈˌ") or symbol)[0].lower()


def iter_lexical_features(batch: Batch, vowels: Collection[str]) -> Iterator[Feature]:
    """Yield the strings around each gap and in each span: whole, toneless, and as C and V."""
    letters = HashedLines([tuple(map(_get_base_letter, line)) for line in batch.lines])
    shapes = HashedLines([["CV"[symbol in vowels] for symbol in line] for line in batch.lines])
    views = (
        ("symbols", batch.text, _SYMBOL_CONTEXTS),
        ("letters", letters, _LETTER_CONTEXTS),
        ("shape", shapes, _SHAPE_CONTEXTS),
    )
    for view, text, contexts in views:
        for left, right in contexts:
            keys = text.hash_contexts(batch.gaps, left, right)
            yield Feature(f"{LEXICAL} {view} {left}|{right}", False, batch.gaps, keys)
        keys = text.hash_spans(batch.lattice.starts, batch.lattice.ends)
        yield Feature(f"{LEXICAL} {view}", True, batch.spans, keys)
    keys = batch.span_hashes + batch.span_positions
    yield Feature(f"{LEXICAL} symbols in position", True, batch.spans, keys)


class Dictionary:
    """The units that the user listed, each with the `POSITIONS` that it may have."""

    def __init__(self, entries: Mapping[Sentence, Sequence[int]]) -> None:
        hashes = HashedLines(list(entries)).hash_lines()
        self.table = Table.from_sums(
            (hashes[[position in allowed for allowed in entries.values()]] + position, 1)
            for position in POSITIONS
        )

    def iter_features(self, batch: Batch) -> Iterator[Feature]:
        """Yield the spans that are listed."""
        rows = np.flatnonzero(self.table.get_values(batch.span_hashes + batch.span_positions))
        yield Feature("dictionary: listed", True, rows)
        yield Feature("dictionary: listed, by length", True, rows, batch.length_classes[rows])
