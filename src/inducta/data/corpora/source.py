"""The open and decode stages: finding the files of a corpus, and converting them to text."""

import os
from collections import Counter
from pathlib import PurePath
from typing import NamedTuple

from inducta.core.errors import InductaError
from inducta.core.option_types import CorpusFormat
from inducta.core.protocols import PathLike
from inducta.data import input_files
from inducta.data.corpora.formats.registry import FORMAT_BY_EXTENSION
from inducta.data.fieldwork.cldf import read_form_table
from inducta.data.input_files import DecodedFile, decode_file, get_extension, read_files
from inducta.storage.decompression import InputFile
from inducta.storage.text_decoding import decode_text

_TEXT_EXTENSIONS = (".txt", ".tsv", "")
_METADATA_PREFIXES = ("readme", "license", "licence", "0metadata")


class Source(NamedTuple):
    """The undecoded files of a corpus. A `format` of None is to be detected."""

    name: str
    files: list[InputFile]
    format: CorpusFormat | None
    encoding: str | None
    note: str = ""
    skipped: tuple[str, ...] = ()
    """The names of the other files in the directory or archive."""


def open_source(path: PathLike, format: CorpusFormat | None, encoding: str | None) -> Source:
    """Read a file, directory, zip archive, standard input (`-`) or built-in `example:NAME`."""
    name = "standard input" if path == "-" else os.fspath(path)
    if name.startswith(input_files.EXAMPLE_PREFIX):
        return _open_example(name)
    if format in (None, "cldf") and (forms := read_form_table(path, encoding)):
        return Source(name, [forms], "cldf", encoding)
    skipped: set[str] = set()

    def select_names(names: list[str]) -> list[str]:
        selected = _select_corpus_files(name, names)
        skipped.update(set(names) - set(selected))
        return selected

    files = read_files(path, select_names)
    return Source(name, files, format, encoding, skipped=tuple(sorted(skipped)))


def decode_source(source: Source) -> list[DecodedFile]:
    """Decode the files of `source`. A workbook is an error if the format is a text format."""
    allow_workbook = source.format in (None, "sheet")
    return [decode_file(file, source.encoding, allow_workbook) for file in source.files]


def _select_corpus_files(container: str, names: list[str]) -> list[str]:
    """Return the annotated files in `names`, or else the text files, or else the spreadsheets."""
    names = [n for n in names if not PurePath(n).name.lower().startswith(_METADATA_PREFIXES)]
    formats = {name: FORMAT_BY_EXTENSION.get(get_extension(name)) for name in names}
    selected = (
        [name for name in names if formats[name] not in (None, "sheet")]
        or [name for name in names if get_extension(name) in _TEXT_EXTENSIONS]
        or [name for name in names if formats[name]]
    )
    if not selected:
        extensions = ", ".join(dict(Counter(map(get_extension, names)).most_common(5)))
        cause = f"this contains no corpus files{f', only {extensions} files' if extensions else ''}"
        remedy = "Pass one file, or a directory or zip of .cha, .conllu, .mrg or .txt files"
        raise InductaError(cause, file=container, remedy=remedy)
    return selected


def _open_example(name: str) -> Source:
    """Read a built-in corpus. Its leading comment lines become the note."""
    lines = decode_text(input_files.read_example(name, ".txt").data, name, "utf-8").split("\n")
    start = next(index for index, line in enumerate(lines) if not line.startswith("#"))
    note = " ".join(line.lstrip("#").strip() for line in lines[:start])
    return Source(name, [InputFile(name, "\n".join(lines[start:]).encode())], "text", "utf-8", note)
