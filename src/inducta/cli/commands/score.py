"""`inducta score`."""

from functools import partial
from pathlib import Path
from typing import Any

import inducta
from inducta.cli.model_loading import StartSymbol, WordBoundaryOption
from inducta.cli.options.common import Json, Output, Source
from inducta.cli.options.corpus import CorpusOptions
from inducta.cli.options.stimuli import load_language_models, read_frequency_corpus, split_commas
from inducta.cli.output import check_text_output, print_warning, write_records, write_result
from inducta.core.errors import InductaError
from inducta.core.option_types import ScoreContext, ScoreUnit
from inducta.storage.path_checks import check_outputs
lazy from inducta.data.spreadsheets.writer import convert_numeric_columns
lazy from inducta.evaluation.surprisal import Scores


def score(
    model: Source,
    corpus: Source,
    /,
    *more: str,
    by: ScoreUnit | None = None,
    regions: str | None = None,
    group: str | None = None,
    order: str | None = None,
    subject: str | None = None,
    in_context: bool = False,
    context: ScoreContext | None = None,
    reading_time: str | None = None,
    frequency: str | None = None,
    frequency_corpus: str | None = None,
    spillover: int = 2,
    verbatim: bool = False,
    word_boundary: WordBoundaryOption = "trailing",
    start: StartSymbol = None,
    output: Output = None,
    json: Json = False,
    reading: CorpusOptions = CorpusOptions(),
) -> None:
    """Compute the surprisal of each word, region or sentence under one model or several.

    Args:
        model: A grammar, a model saved by inducta train, an ARPA file, or hf:NAME.
        corpus: The sentences, or a table with --column.
        more: For several models, put the corpus last: MODEL MODEL... CORPUS.
        by: The unit of an output row (default: the input's regions or rows of text, or else
            words). Within a sentence, | separates regions.
        regions: The columns that hold each sentence's regions, separated by commas.
        group: Read one word or region from each row. These columns, separated by commas, identify
            its text.
        order: The column of positions in a text (default: one such as zone, or the row order).
        subject: The column of readers, if a word has a row for each.
        in_context: Read the rows as the consecutive words or regions of one text.
        context: What a word of a text is conditioned on (default: the text for a pretrained
            model, and the sentence for the others).
        reading_time: Report each model's held-out gain in predicting this column, over word
            length and frequency.
        frequency: The column of word frequencies or log frequencies (default: estimated).
        frequency_corpus: Count the word frequencies in this corpus.
        spillover: The number of preceding rows that also predict a reading time.
        verbatim: Take each word as one token, without adapting case, punctuation or clitics.
        output: Write the table to this file: .csv, .xlsx, or else tab-separated.
    """
    paths = [model, corpus, *more]
    models, corpus = paths[:-1], paths[-1]
    check_outputs(
        [output], [*models, corpus, frequency_corpus, reading.mapping, reading.classes_from]
    )
    check_text_output(output, json)
    loaded = load_language_models(models, start, reading.encoding, word_boundary)
    layout: dict[str, Any] = {"regions": split_commas(regions), "group": split_commas(group)}
    layout |= {"order": order, "subject": subject, "in_context": in_context}
    if is_table := any(layout.values()):
        layout |= {"column": reading.column, "tokens": reading.tokens, "encoding": reading.encoding}
        if unused := [
            k for k, value in vars(reading).items() if value and k not in {*layout, "format"}
        ]:
            raise InductaError(f"--{unused[0].replace('_', '-')} does not apply to a table")
    vocabularies = (entry.vocabulary for entry in loaded.values())
    result = inducta.score(
        loaded,
        corpus if is_table else reading.read_model_input(corpus, vocabularies, keep_rows=True),
        by=by,
        context=context,
        reading_time=reading_time,
        frequency=frequency,
        frequency_corpus=read_frequency_corpus(frequency_corpus, reading.encoding),
        spillover=spillover,
        verbatim=verbatim,
        **layout,
    )
    write_result(partial(_write_table, result), output, json and result.to_json())
    for message in [*result.notices, *result.format_errors(), *result.format_models() * (not json)]:
        print_warning(message)
    if result.reading_times and not json:
        (print if output else print_warning)(str(result.reading_times))


def _write_table(result: Scores, output: Path | None) -> None:
    is_workbook = output is not None and output.suffix.lower() == ".xlsx"
    records = result.rows()
    write_records(convert_numeric_columns(records) if is_workbook else records, output)
