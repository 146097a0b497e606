"""CLDF word lists, whose forms may have `+` between their morphemes."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from inducta.core.protocols import PathLike
from inducta.data.fieldwork.document import (
    Analyzer,
    Document,
    Passage,
    Role,
    TierOptions,
    make_tier_name,
)
from inducta.data.fieldwork.interlinear import Analysis, Morpheme, parse_morphemes, split_words
from inducta.data.input_files import DecodedFile
from inducta.data.spreadsheets.reader import parse_sheet
from inducta.data.spreadsheets.writer import format_delimited, unescape_formula
from inducta.storage.decompression import InputFile
from inducta.storage.file_input import read_file
lazy from inducta.data.tables.cldf import open_cldf

_FORM, _SEGMENTS, _LANGUAGE = "Form", "Segments", "Language_ID"
_HEADINGS = {"form": _FORM, "segments": _SEGMENTS, "languageReference": _LANGUAGE}
_SOURCE_GRAPHEME = re.compile(r"\S*/")
"""In the segment `th/θ`, the spelling before the slash."""


def read_form_table(path: PathLike, encoding: str | None) -> InputFile | None:
    """Return the forms of the data set `path` as CSV with CLDF's default headings, or None."""
    name = os.fspath(path)
    if os.path.basename(name) == "forms.csv":
        file = read_file(path)
        return file if _LANGUAGE.encode() in file.data.partition(b"\n")[0] else None
    if not (
        (dataset := open_cldf(path)) and (table := dataset.read_component("FormTable", encoding))
    ):
        return None
    renamed = {
        table.columns[key].heading: _HEADINGS[key] for key in _HEADINGS if key in table.columns
    }
    header = [renamed.get(heading, heading) for heading in table.sheet.header.cells]
    text = format_delimited([header, *(row.cells for row in table.sheet.rows)], ",")
    return InputFile(name, text.encode("utf-8-sig"))


class CldfDocument(Document):
    """A table from `read_form_table`. A tier is a column, or the ID of a language."""

    extensions = ()

    def __init__(self, file: DecodedFile, options: TierOptions) -> None:
        super().__init__(file, options)
        sheet, tier = parse_sheet(file, expected_headings=[_FORM]), options.tier
        column = sheet.find_column(_LANGUAGE)
        languages = [] if column is None else list(dict.fromkeys(sheet.get_cells(column)))
        if column is not None and tier in languages:
            sheet = replace(sheet, rows=tuple(r for r in sheet.rows if r.cells[column] == tier))
            tier = None
        elif tier and sheet.find_column(tier) is None:
            raise self.make_tier_error(f"there is no language or column {tier!r}", languages)
        elif len(languages) > 1:
            cause = f"the forms of {len(languages):,} languages are read together"
            self.notices.append(str(self.make_tier_error(cause, languages)))
        self.sheet = sheet
        self.passages = [Passage(self._split_form(cell)) for cell in self._get_cells(tier or _FORM)]

    @staticmethod
    def is_match(text: str) -> bool:
        """Return False, because a data set is recognized by its files."""
        return False

    def _get_cells(self, heading: str) -> list[str]:
        cells = self.sheet.get_cells(self.sheet.require_column(heading))
        if heading.lower() == _SEGMENTS.lower():
            cells = [re.sub(r"\s", "", _SOURCE_GRAPHEME.sub("", cell)) for cell in cells]
        return list(map(unescape_formula, cells))

    @staticmethod
    def _split_form(cell: str) -> tuple[str, ...]:
        return split_words(cell.replace("+", "").replace("_", " "))

    def iter_analyses(self) -> Iterator[tuple[str, Analysis]]:
        """Yield each form, if a column marks the morphemes of any."""
        named = self.options.analysis_tier
        defaults = _FORM, _SEGMENTS, make_tier_name(Role.MORPH, ())
        for heading in [named] if named else [h for h in defaults if h in self.sheet.header.cells]:
            cells = self._get_cells(heading)
            if named or any("+" in cell for cell in cells):
                for passage, cell in zip(self.passages, cells, strict=True):
                    analysis = parse_morphemes(cell.split())
                    if len(passage.words) == 1 and analysis:
                        yield passage.words[0], analysis
                return

    def iter_lexicon(self) -> Iterator[Morpheme]:
        """Yield the words of every form."""
        return (Morpheme(word) for passage in self.passages for word in passage.words)

    def add_words(self, utterances: Sequence[Sequence[str]]) -> bytes:
        """Add a column with the words of each form."""
        return self._add_column(Role.WORD, map(" ".join, utterances))

    def add_morphs(self, analyze: Analyzer) -> bytes:
        """Add a column with the morphs of each form."""
        return self._add_column(Role.MORPH, self.format_passages(analyze, "+"))

    def _add_column(self, role: Role, cells: Iterable[str]) -> bytes:
        header = self.sheet.header.cells
        rows = (
            [*map(unescape_formula, r.cells), c]
            for r, c in zip(self.sheet.rows, cells, strict=True)
        )
        return format_delimited([[*header, make_tier_name(role, header)], *rows], ",").encode()
