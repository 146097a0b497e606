"""The registry of corpus formats, and the stage that detects the format of a corpus.

To add a format, write its module, and add it to `FORMATS` and to the `CorpusFormat` option type.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from inducta.core.errors import InductaError
from inducta.core.option_types import CorpusFormat
from inducta.data.corpora.formats.brackets import check_is_treebank, may_be_treebank
from inducta.data.corpora.formats.chat import is_chat, parse_chat
from inducta.data.corpora.formats.conllu import is_conllu, parse_conllu
from inducta.data.corpora.formats.counts import has_counts
from inducta.data.corpora.formats.field_formats import DOCUMENT_CLASSES, parse_documents
from inducta.data.corpora.formats.penn_treebank import parse_treebank
from inducta.data.corpora.formats.plain_text import parse_plain_text
from inducta.data.corpora.formats.spreadsheet import parse_spreadsheet
from inducta.data.corpora.records import ParserInput, RawUtterance, TurnBatch
from inducta.data.input_files import DecodedFile, get_extension


class Format(NamedTuple):
    """A corpus format.

    is_match : the content check for a file with no registered extension, applied in registry order.
    default_speakers : None unless the format has speakers, whose `parse` yields `TurnBatch`es.
    has_tiers : whether `parse` uses `ParserInput.tier`.
    """

    name: CorpusFormat
    extensions: Sequence[str]
    is_match: Callable[[str], bool] | None
    parse: Callable[[ParserInput], Iterable[RawUtterance | TurnBatch]]
    default_speakers: str | None = None
    has_tiers: bool = False


_TREEBANK_EXTENSIONS = [".trees", ".tree", ".mrg", ".parsed", ".psd", ".ptb"]
FORMATS = {
    entry.name: entry
    for entry in [
        Format("text", [], has_counts, parse_plain_text),
        Format("chat", [".cha"], is_chat, parse_chat, default_speakers="adults", has_tiers=True),
        Format("conllu", [".conllu", ".conll"], is_conllu, parse_conllu, default_speakers="all"),
        *(
            Format(name, cls.extensions, cls.is_match, partial(parse_documents, cls), "all", True)
            for name, cls in DOCUMENT_CLASSES.items()
        ),
        Format("trees", _TREEBANK_EXTENSIONS, may_be_treebank, parse_treebank),
        Format("sheet", [".csv", ".xlsx", ".xls", ".ods"], None, parse_spreadsheet),
    ]
}
FORMAT_BY_EXTENSION = {key: name for name in FORMATS for key in FORMATS[name].extensions}


def detect_format(files: Sequence[DecodedFile], declared: CorpusFormat | None) -> Format:
    """Return the `declared` format, or else the one that the non-empty `files` share."""
    non_empty = (file for file in files if file.data.strip())
    names = {declared or _detect_file_format(file): file.name for file in non_empty}
    if len(names) > 1:
        examples = " and ".join(f"{name} is {format}" for format, name in names.items())
        remedy = "Pass one file, or use --format"
        raise InductaError(f"formats are mixed: {examples}", remedy=remedy)
    return FORMATS[next(iter(names), "text")]


def detect_text_format(text: str) -> CorpusFormat:
    """Return the first format whose content check matches `text`, or else plain text."""
    matches = (entry.name for entry in FORMATS.values() if entry.is_match and entry.is_match(text))
    return next(matches, "text")


def _detect_file_format(file: DecodedFile) -> CorpusFormat:
    if file.is_workbook:
        return "sheet"
    if registered := FORMAT_BY_EXTENSION.get(get_extension(file.name)):
        return registered
    if (format := detect_text_format(file.text)) == "trees":
        check_is_treebank(file.text, file.name)
    return format
