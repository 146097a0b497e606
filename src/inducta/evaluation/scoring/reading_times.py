"""The observations, predictors and folds of the regression of reading times on surprisal."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np

from inducta.core.array_types import Bools, Floats, Ints
from inducta.core.errors import InductaError, check_range
from inducta.core.protocols import CorpusLike, LanguageModel
from inducta.data.corpora.corpus import Sentence
from inducta.data.spreadsheets.number_parsing import parse_numeric_columns
from inducta.data.stimuli.running_text import RunningText
from inducta.data.stimuli.tokenizer import split_punctuation
from inducta.evaluation.scoring.model_scores import ModelScores
from inducta.evaluation.scoring.reading_time_gain import (
    Observations,
    ReadingTimeFit,
    estimate_gains,
)
from inducta.evaluation.word_surprisal import compute_word_surprisals
from inducta.language_models.ngram import train_ngram

MIN_WORDS, MAX_SPILLOVER = 100, 10
_MIN_FOLDS, _MAX_FOLDS = 10, 20
_SHUFFLE_COUNT, _SHUFFLED_LENGTH = 3, 12
"""The number of random contexts of each word, and the length in words of those sequences."""


class ReadingTimeData(NamedTuple):
    """The reading times of `text`, and the baseline predictors that do not depend on a model.

    spans : the index of each observation's span.
    controls : one array for each predictor, with a value for each span.
    has_frequencies : whether the user supplied frequencies, which are among `controls`.
    """

    text: RunningText
    times: Floats
    spans: Ints
    subjects: Ints
    controls: list[Floats]
    has_frequencies: bool
    spillover: int


def read_reading_times(
    text: RunningText,
    column: str,
    frequency: str | None,
    frequency_corpus: CorpusLike | None,
    spillover: int,
) -> ReadingTimeData:
    """Read the times under the heading `column`, and compute lengths and frequencies."""
    check_range("spillover", spillover, 0, MAX_SPILLOVER)
    sheet = text.sheet
    row_spans = np.array([-1 if index is None else index for index in text.span_indices])
    times = parse_numeric_columns(sheet, [sheet.require_column(column)])[:, 0]
    is_observed = (row_spans >= 0) & ~np.isnan(times)
    _check_word_count(len(np.unique(row_spans[is_observed])), sheet.name)
    if np.ptp(times[is_observed]) == 0:
        raise sheet.make_error(f"the reading times under {column!r} are all equal")
    subjects = np.zeros(len(times), int)
    if text.subject_column is not None:
        subjects = np.unique(sheet.get_cells(text.subject_column), return_inverse=True)[1]

    controls = [_sum_over_words(text, len)]
    if frequency is not None:
        values = parse_numeric_columns(sheet, [sheet.require_column(frequency)])[:, 0]
        by_span = np.full(len(text.spans), math.nan)
        is_given = (row_spans >= 0) & ~np.isnan(values)
        by_span[row_spans[is_given]] = values[is_given]
        controls += _expand_frequencies(by_span)
    stems = [_get_stem(word) for words in text.sentences for word in words]
    if frequency_corpus is not None:
        unigram = train_ngram(frequency_corpus, order=1)
        bits = compute_word_surprisals(unigram, ((stem,) for stem in stems)).bits
        controls.append(_sum_over_words(text, lambda word: bits[_get_stem(word),][0]))
    if not (has_frequencies := len(controls) > 1):
        counts = Counter(map(str.casefold, stems))
        controls.append(_sum_over_words(text, lambda word: math.log(counts[_get_type(word)])))
    observed = times[is_observed], row_spans[is_observed], subjects[is_observed]
    return ReadingTimeData(text, *observed, controls, has_frequencies, spillover)


def fit_reading_times(
    data: ReadingTimeData,
    models: Mapping[str, LanguageModel],
    scores: Sequence[ModelScores],
    verbatim: bool,
) -> ReadingTimeFit:
    """Estimate the gain of each of `models`, whose surprisals are `scores`, on the same words."""
    text, controls = data.text, list(data.controls)
    if not data.has_frequencies:
        estimates = (_estimate_rarity(model, text, verbatim) for model in models.values())
        controls += [values for values in estimates if np.isfinite(values).all()]
    offsets = np.concatenate([np.arange(len(entry.spans)) for entry in text.texts])
    lags = range(data.spillover + 1)

    def add_lags(values: Floats) -> Floats:
        return np.column_stack([np.where(offsets >= lag, np.roll(values, lag), 0) for lag in lags])

    baseline = np.column_stack([*map(add_lags, controls), add_lags(np.ones(len(offsets)))])
    surprisals = {model.name: add_lags(_get_span_surprisals(model, text)) for model in scores}
    conditions = {
        "no reading time": np.bincount(data.spans, minlength=len(offsets)) > 0,
        "no frequency for it or a spillover word": np.isfinite(baseline).all(axis=1),
        "no finite surprisal for it or a spillover word": np.isfinite(
            np.hstack(list(surprisals.values()))
        ).all(axis=1),
    }
    is_used, excluded = np.ones(len(offsets), bool), {}
    for reason, holds in conditions.items():
        if count := int((is_used & ~holds).sum()):
            excluded[reason] = count
        is_used &= holds
    _check_word_count(int(is_used.sum()), text.sheet.name, excluded)
    kept = is_used[data.spans]
    observations = Observations(
        data.times[kept], _renumber(data.spans[kept]), _renumber(data.subjects[kept])
    )
    selected = {name: columns[is_used] for name, columns in surprisals.items()}
    folds = _assign_folds(text, is_used)
    fit = estimate_gains(observations, baseline[is_used], selected, folds, excluded)
    if data.has_frequencies:
        return fit
    # Surprisal can improve on estimated frequencies, so a verdict must also hold within word types.
    strict = np.hstack([baseline, *(add_lags(_average_by_type(model, text)) for model in scores)])
    return fit.require_agreement(estimate_gains(observations, strict[is_used], selected, folds, {}))


def _check_word_count(count: int, name: str, excluded: Mapping[str, int] | None = None) -> None:
    if count < MIN_WORDS:
        reasons = "".join(f"; {reason}: {n:,}" for reason, n in (excluded or {}).items())
        cause = f"a gain needs the reading times of at least {MIN_WORDS} words, got {count}"
        raise InductaError(cause + reasons, file=name)


def _get_stem(word: str) -> str:
    return split_punctuation(word)[1] or word


def _get_type(word: str) -> str:
    return _get_stem(word).casefold()


def _renumber(labels: Ints) -> Ints:
    return np.unique(labels, return_inverse=True)[1]


def _sum_over_words(text: RunningText, function: Callable[[str], float]) -> Floats:
    return np.array([sum(map(function, text.get_words(span))) for span in text.spans], float)


def _get_span_surprisals(model: ModelScores, text: RunningText) -> Floats:
    rows = ((model.sentences[index].surprisal_bits, start, end) for index, start, end in text.spans)
    return np.array([math.fsum(bits[start:end]) if bits else math.nan for bits, start, end in rows])


def _expand_frequencies(values: Floats) -> list[Floats]:
    """Return `values`, and their logarithms unless a negative value shows that they are logs."""
    if (values < 0).any() or not (values > 0).any():
        return [values]
    return [values, np.log(np.maximum(values, values[values > 0].min() / 2))]


def _estimate_rarity(model: LanguageModel, text: RunningText, verbatim: bool) -> Floats:
    """Return the mean surprisal of each span's words in random contexts, or NaN if there is none.

    This is the model's own estimate of word frequency. Counts in the stimuli are a poor estimate,
    over which any model would gain without using the context.
    """
    words = sorted({_get_stem(word) for sentence in text.sentences for word in sentence})
    rng, sequences = np.random.default_rng(0), list[Sentence]()
    for _ in range(_SHUFFLE_COUNT):
        for indices in batched(rng.permutation(len(words)), _SHUFFLED_LENGTH, strict=False):
            first = rng.integers(len(words))  # so that no scored word begins a sentence
            sequences.append(tuple(words[index] for index in (first, *indices)))
    samples: dict[str, list[float]] = defaultdict(list)
    for sequence, bits in compute_word_surprisals(model, sequences, verbatim).bits.items():
        for word, value in zip(sequence[1:], bits[1:-1], strict=True):
            samples[word].append(value)
    means = {word: sum(values) / len(values) for word, values in samples.items()}
    return _sum_over_words(text, lambda word: means.get(_get_stem(word), math.nan))


def _average_by_type(model: ModelScores, text: RunningText) -> Floats:
    """Return the surprisal of each span if each word had the mean finite surprisal of its type."""
    samples: dict[str, list[float]] = defaultdict(list)
    for words, _, _, bits in model.sentences:
        for word, value in zip(words, bits, strict=False):
            if value < math.inf:
                samples[_get_type(word)].append(value)
    means = {word_type: sum(values) / len(values) for word_type, values in samples.items()}
    return _sum_over_words(text, lambda word: means.get(_get_type(word), 0.0))


def _assign_folds(text: RunningText, is_used: Bools) -> Ints:
    """Return the fold of each used span.

    A fold has whole items (the texts that share their first key), or else whole texts. With fewer
    than `_MIN_FOLDS` texts, it is a run of consecutive words.
    """
    lengths = [len(entry.spans) for entry in text.texts]
    for keys in ([entry.key[:1] for entry in text.texts], [entry.key for entry in text.texts]):
        ranks = {key: rank for rank, key in enumerate(sorted(set(keys)))}
        groups = _renumber(np.repeat([ranks[key] for key in keys], lengths)[is_used])
        if (group_count := groups.max() + 1) >= _MIN_FOLDS:
            return groups * min(group_count, _MAX_FOLDS) // group_count
    positions = np.argsort(np.argsort(groups, kind="stable"))
    return positions * _MIN_FOLDS // len(positions)
