"""The `inducta corpus` command."""

from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from inducta.cli.options.common import Json, Output, Source
from inducta.cli.options.corpus import CorpusOptions
from inducta.cli.output import print_json, print_warning, save_output, write_text
from inducta.core.errors import InductaError
from inducta.storage.output_formats import check_output_format
lazy from inducta.data.corpora.categories import ENGLISH_MAPPING
lazy from inducta.data.corpora.summary import summarize_corpus
lazy from inducta.data.corpora.writer import format_corpus, tabulate_corpus
lazy from inducta.data.spreadsheets.writer import SHEET_SUFFIXES, write_sheet
lazy from inducta.storage.atomic_write import write_file
lazy from inducta.storage.path_checks import check_outputs


def corpus(
    source: Annotated[Source | None, Parameter(name="CORPUS", allow_leading_hyphen=True)] = None,
    /,
    *,
    output: Annotated[Output, Parameter(allow_leading_hyphen=True)] = None,
    counts: bool = False,
    save_mapping: Path | None = None,
    json: Json = False,
    reading: CorpusOptions = CorpusOptions(),
) -> None:
    """Summarise a corpus, filter it, or convert it to one sentence per line.

    The input may be text, CHAT, CoNLL-U, bracketed trees or a spreadsheet.

    Args:
        source: A file, directory or zip archive; - for standard input; or example:NAME.
        output: Write the kept sentences to this file, or with - to standard output.
        counts: Write each distinct sentence once, with a tab and its count.
        save_mapping: Write the built-in table of categories to this CSV file, to edit for
            --mapping.
    """
    to_stdout = output == Path("-")
    check_outputs([None if to_stdout else output, save_mapping], [source, reading.mapping])
    check_output_format(output, (".txt", *SHEET_SUFFIXES))
    check_output_format(save_mapping, (".csv",))
    if counts and output is None:
        raise InductaError("--counts requires --output", remedy="Add -o FILE")
    if to_stdout and json:
        raise InductaError(
            "-o - and --json both write to standard output", remedy="Write to a file with -o"
        )
    if save_mapping is not None:
        write_file(save_mapping, ENGLISH_MAPPING.read_bytes())
        print_warning(f"Wrote {save_mapping}.")
        if source is None:
            return
    if source is None:
        raise InductaError("CORPUS is required", remedy="Try: inducta corpus example:child-speech")

    loaded = reading.read_corpus(source)
    summary = summarize_corpus(loaded)
    if to_stdout:
        print(format_corpus(loaded, counts=counts), end="")
        print_warning(str(summary))
        return
    if output is not None and output.suffix.lower() in (".csv", ".xlsx"):
        save_output(partial(write_sheet, rows=tabulate_corpus(loaded, counts=counts)), output)
    elif output is not None:
        save_output(partial(write_text, format_corpus(loaded, counts=counts)), output)
    if json:
        print_json(summary.to_json())
    else:
        print(summary)
