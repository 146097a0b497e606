"""The output table of `score`: the user's rows, with surprisal by word, region or sentence."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from inducta.core.option_types import ScoreUnit
from inducta.data.corpora.vocabulary import END_TOKEN
from inducta.data.stimuli.layouts import Stimuli
from inducta.data.stimuli.running_text import RunningText, Span
from inducta.evaluation.scoring.model_scores import ModelScores

_ADDED_PREFIX = "inducta_"
"""The prefix of an added column's heading if the user's table has that heading."""


class _Entry(NamedTuple):
    """The user's `cells`, and the words to report with them, which may include the end."""

    cells: Sequence[Any]
    sentence: int | None
    span: Span | None = None
    region: str | None = None


def iter_records(
    stimuli: Stimuli, models: Sequence[ModelScores], by: ScoreUnit
) -> Iterator[dict[Any, Any]]:
    """Yield the rows of the table. With several `models`, a score's heading ends in their name."""
    text, utterances = stimuli.running_text, stimuli.corpus.utterances
    label_headings = {
        "word": ["position", "word"],
        "region": ["position"] if text else ["position", "region", "text"],
        "sentence": ["text"],
    }[by]
    measures = ["surprisal_bits", *["log_prob"] * (by == "sentence"), "unknown"]
    suffixes = [f"_{model.name}" for model in models] if len(models) > 1 else [""]
    has_errors = any(model.errors for model in models)
    added = [
        *("sentence", *label_headings),
        *(measure + suffix for measure in measures for suffix in suffixes),
        *["count"] * (text is None),
        *["error"] * has_errors,
    ]
    header = _make_header(added, stimuli.header)
    skipped = set.intersection(*(set(model.errors) for model in models))
    entries = (
        _iter_text_entries(stimuli, text, by) if text else _iter_row_entries(stimuli, by, skipped)
    )
    for cells, index, span, region in entries:
        shared: list[Any] = []
        if text is None and index is not None:
            shared.append(utterances[index].frequency)
        if has_errors:
            errors = (model.errors.get(index, "") for model in models if index is not None)
            shared.append(next(filter(None, errors), ""))
        shared += cells
        rows: Iterable[Sequence[Any]]
        if span is None:
            rows = [[None] * (len(label_headings) + len(measures) * len(models))]
        elif by == "word":
            rows = _iter_word_values(models, span)
        else:
            words = " ".join(utterances[span.sentence].symbols[span.start : span.end])
            labels = {"position": span.start + 1, "region": region, "text": words}
            scores = _sum_span_values(models, span, has_log_prob=by == "sentence")
            rows = [[*map(labels.get, label_headings), *scores]]
        number = None if index is None else index + 1
        for values in rows:
            yield dict(zip(header, (number, *values, *shared), strict=True))


def _make_header(added: Sequence[str], user_headings: Sequence[Any]) -> list[Any]:
    """Return `added` and then `user_headings`, which change only if one of them is repeated."""
    kept: dict[Any, None] = {}
    for heading in user_headings:
        while heading in kept:
            heading = f"{heading}_"
        kept[heading] = None
    header = []
    for heading in added:
        while heading in kept:
            heading = _ADDED_PREFIX + heading
        header.append(heading)
    return [*header, *kept]


def _iter_word_values(models: Sequence[ModelScores], span: Span) -> Iterator[tuple[Any, ...]]:
    """Yield each word's position and text, then each model's surprisal, then its unknown flag."""
    index, start, end = span
    bits, flags = list[Sequence[Any]](), list[Sequence[Any]]()
    for model in models:
        word_bits, missing = model.sentences[index].surprisal_bits, [None] * (end - start)
        bits.append(word_bits[start:end] or missing)
        flags.append(model.flag_unknown_words(*span) if word_bits else missing)
    words = models[0].sentences[index].sentence[start:end]
    texts = (*words, END_TOKEN)[: end - start]
    return zip(range(start + 1, end + 1), texts, *bits, *flags, strict=True)


def _sum_span_values(models: Sequence[ModelScores], span: Span, has_log_prob: bool) -> list[Any]:
    """Return each model's surprisal, log probability if `has_log_prob`, and unknown flag."""
    bits, log_probs, flags = list[Any](), list[Any](), list[Any]()
    for model in models:
        _, _, log_prob, word_bits = model.sentences[span.sentence]
        bits.append(math.fsum(word_bits[span.start : span.end]) if word_bits else None)
        log_probs.append(log_prob if word_bits else None)
        flags.append(any(model.flag_unknown_words(*span)) if word_bits else None)
    return bits + log_probs * has_log_prob + flags


def _iter_row_entries(stimuli: Stimuli, by: ScoreUnit, skipped: set[int]) -> Iterator[_Entry]:
    """Yield the entries of an input with one sentence in each row."""
    for index, (row, cells) in enumerate(zip(stimuli.corpus.utterances, stimuli.rows, strict=True)):
        length = len(row.symbols) + 1
        if row.is_blank or index in skipped:
            yield _Entry(cells, index)
        elif by == "region" and stimuli.regions:
            for name, start, end in stimuli.regions[index]:
                yield _Entry(cells, index, Span(index, start, end), name)
        else:
            yield _Entry(cells, index, Span(index, 0, length))


def _iter_text_entries(stimuli: Stimuli, text: RunningText, by: ScoreUnit) -> Iterator[_Entry]:
    """Yield the entries of an input with one word or region in each row."""
    shared_cells: dict[int, list[Any]] = {}
    for cells, span_index in zip(stimuli.rows, text.span_indices, strict=True):
        if span_index is None:
            yield from [_Entry(cells, None)] * (by != "sentence")
            continue
        index, _, _ = span = text.spans[span_index]
        if by != "sentence":
            yield _Entry(cells, index, span)
        else:  # a sentence keeps the cells that are equal in all of its rows
            pairs = zip(shared_cells.get(index, cells), cells, strict=True)
            shared_cells[index] = [cell if cell == other else None for cell, other in pairs]
    for index, cells in sorted(shared_cells.items()):
        yield _Entry(cells, index, Span(index, 0, len(text.sentences[index]) + 1))
