"""The arrays of a saved n-gram model, and the migration from format 1."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inducta.core.array_types import Ints
from inducta.data.corpora.vocabulary import END_ID
from inducta.language_models.backoff.tables import UNSEEN, NGramTable, find_keys, make_keys
from inducta.storage.validation import require_valid, validate_array

Arrays = Mapping[str, NDArray[Any]]


def serialize_tables(tables: Sequence[NGramTable]) -> Arrays:
    """Return the arrays of `tables`, by name."""
    return {
        f"{name}{length}": array
        for length, table in enumerate(tables, 1)
        for name, array in table._asdict().items()
    }


def deserialize_tables(arrays: Arrays, order: int, vocabulary_size: int) -> list[NGramTable]:
    """Validate `arrays`, which are in the current format or in format 1, and return the tables."""
    all_keys, history_count = [], 1
    for length in range(1, order + 1):
        maximum = history_count * vocabulary_size - 1
        keys = validate_array(arrays, f"keys{length}", np.int64, [None], 0, maximum)
        require_valid((keys[1:] > keys[:-1]).all(), f"keys{length} is not sorted")
        all_keys.append(keys)
        history_count = len(keys)
    if "direct1" in arrays:
        return _merge_padding(*_interpolate_format_1(arrays, all_keys, vocabulary_size))
    require_valid(len(all_keys[0]) == vocabulary_size, "keys1 does not match the vocabulary")
    tables = []
    for length, keys in enumerate(all_keys, 1):
        log_probs = validate_array(arrays, f"log_probs{length}", float, [len(keys)], -np.inf, 1e-9)
        shape = [len(keys) if length < order else 0]
        log_backoffs = validate_array(arrays, f"log_backoffs{length}", float, shape, -np.inf)
        tables.append(NGramTable(keys, log_probs, log_backoffs))
    return tables


def _interpolate_format_1(
    arrays: Arrays, all_keys: Sequence[Ints], size: int
) -> tuple[list[NGramTable], list[Ints]]:
    """Return format 1's n-grams in backoff form, and each one's index without its first word.

    Format 1 has P(w | h) = direct(h w) + backoff(h) P(w | shorter h). Both arrays end in an entry
    for `UNSEEN`, and its unigrams lack the ids that the corpus lacks.
    """
    tables: list[NGramTable] = []
    all_suffixes: list[Ints] = []
    suffixes: Ints
    probs, history_count = np.full(size, 1 / size), 1
    for length, keys in enumerate(all_keys, 1):
        direct = validate_array(arrays, f"direct{length}", float, [len(keys) + 1], 0, 1)[:-1]
        backoff = validate_array(arrays, f"backoff{length}", float, [history_count + 1], 0, 1)[:-1]
        histories, word_ids = np.divmod(keys, size)
        totals = backoff + np.bincount(histories, direct, history_count)
        require_valid(np.allclose(totals, 1), f"its {length}-gram weights do not sum to 1")
        history_count = len(keys)
        if length == 1:
            probs = np.bincount(keys, direct, size) + backoff * probs
            keys, suffixes = np.arange(size), np.zeros(size, np.int64)
        else:
            history_indices = all_keys[0] if length == 2 else np.arange(len(backoff))
            with np.errstate(divide="ignore"):
                tables[-1].log_backoffs[history_indices] = np.log(backoff)
            keys = make_keys(history_indices[histories], word_ids, size)
            suffix_keys = make_keys(all_suffixes[-1][keys // size], word_ids, size)
            suffixes = find_keys(tables[-1].keys, suffix_keys)
            require_valid((suffixes != UNSEEN).all(), f"keys{length} has an unknown suffix")
            probs = direct + backoff[histories] * probs[suffixes]
        with np.errstate(divide="ignore"):
            log_backoffs = np.zeros(len(keys) if length < len(all_keys) else 0)
            tables.append(NGramTable(keys, np.log(probs), log_backoffs))
        all_suffixes.append(suffixes)
    return tables, all_suffixes


def _merge_padding(tables: list[NGramTable], all_suffixes: list[Ints]) -> list[NGramTable]:
    """Convert histories that are padded to full length, as in `<s> <s> a`, to have one `<s>`."""
    size, padded_counts = len(tables[0].keys), [0, 1]
    for table in tables[2:]:  # the n-grams that start with two pads are the first of their table
        padded_counts.append(int(table.keys.searchsorted(padded_counts[-1] * size)))
    for index in range(len(tables) - 1, 0, -1):
        longer, shorter, padded = tables[index], tables[index - 1], slice(padded_counts[index])
        if index > 1:
            shorter.log_probs[all_suffixes[index][padded]] = longer.log_probs[padded]
        if len(longer.log_backoffs):
            shorter.log_backoffs[all_suffixes[index][padded]] += longer.log_backoffs[padded]

    merged, new_indices = tables[:1], np.arange(size)
    for keys, log_probs, log_backoffs in tables[1:]:
        histories, word_ids = np.divmod(keys, size)
        kept = np.flatnonzero(new_indices[histories] != UNSEEN)
        new_keys = make_keys(new_indices[histories[kept]], word_ids[kept], size)
        new_backoffs = log_backoffs[kept] if len(log_backoffs) else log_backoffs
        merged.append(NGramTable(new_keys, log_probs[kept], new_backoffs))
        new_indices = np.full(len(keys), UNSEEN)  # no history continues after a pad or an end
        new_indices[kept] = np.where(word_ids[kept] == END_ID, UNSEEN, np.arange(len(kept)))
    return merged
