"""Reading sentences or stories with their meanings: tables, COGS files, CoNLL-U, Python values."""

import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from inducta.core.errors import InductaError, add_error_location, check_range
from inducta.core.protocols import DataFrame, PathLike
from inducta.data.corpora.corpus import as_sentence
from inducta.data.corpora.formats.conllu import parse_conllu
from inducta.data.corpora.formats.counts import COUNT_HEADINGS
from inducta.data.corpora.formats.registry import detect_format
from inducta.data.corpora.records import ParserInput, RawUtterance, ReadStatistics
from inducta.data.corpora.source import decode_source, open_source
from inducta.data.corpora.speaker_filter import select_utterances
from inducta.data.input_files import is_workbook
from inducta.data.spreadsheets.data_frames import read_data_frame
from inducta.data.spreadsheets.delimited import split_unquoted
from inducta.data.spreadsheets.reader import parse_sheet
from inducta.networks.comprehension.meanings import MAIN_ROLE, ROOT_HEAD, Example, Fact, as_facts
from inducta.storage.decompression import InputFile
from inducta.storage.text_decoding import decode_text

MAX_STEPS, MAX_EXAMPLES = 200, 2_000_000
_TO_HALF_WIDTH = str.maketrans("（），；＝", "(),;=")
_TEXT_HEADINGS = ("sentence", "story")
_MEANING_HEADING = re.compile(r'(?im)(^|\t)[" ]*meaning[" ]*(\t|$)')
_ROLES = {"nsubj", "csubj", "obj", "iobj", "obl", "ccomp", "xcomp", "advcl", "acl", "nmod", "amod"}
"""The Universal Dependencies relations that become roles, with their subtypes."""


@dataclass(frozen=True)
class Dataset[Item]:
    """The `examples` that a reader kept, and `statistics` on the input that it dropped."""

    examples: list[Item]
    statistics: ReadStatistics

    def subsample_evenly(self, max_count: int = 2048) -> list[Item]:
        """Return up to `max_count` evenly spaced examples."""
        return self.examples[:: math.ceil(len(self.examples) / max_count)]


type DataLike = PathLike | DataFrame | Dataset[Any] | Iterable[object]
"""A path, a data frame, a `Dataset`, or rows as tuples or as mappings keyed by heading."""


def read_meanings(
    source: DataLike, *, stories: bool = False, encoding: str | None = None
) -> Dataset[Example]:
    """Read sentences or stories, each with its meaning.

    source : a path, a data frame, or a list of (sentence, meaning) pairs or of dicts by heading.
    stories : whether each text is a sequence of propositions instead of words.
    """
    if isinstance(source, Dataset):
        return source
    statistics = ReadStatistics()
    examples: list[Example] = []
    for file, line, row in _iter_rows(source, encoding, statistics):
        with add_error_location(file, line):
            example, count = _parse_row(row, stories)
            unit = "propositions" if stories else "words"
            check_range(f"the number of {unit} in an example", len(example.steps), 0, MAX_STEPS)
            check_range("the number of examples", len(examples) + count, 0, MAX_EXAMPLES)
        if example.steps and example.facts:
            examples += [example] * count
        else:
            statistics.dropped["no roles" if example.steps else "no words"] += 1
    if not examples:
        path = os.fspath(source) if isinstance(source, str | os.PathLike) else None
        raise InductaError("the input has no example with roles and fillers", file=path)
    return Dataset(examples, statistics)


def _parse_row(row: Any, stories: bool) -> tuple[Example, int]:
    """Return the example in `row`, and its count."""
    if isinstance(row, Example):
        return row, 1
    count = "1"
    if isinstance(row, Mapping):
        cells = {str(k).strip().lower(): "" if v is None or v != v else v for k, v in row.items()}
        count = next((str(cells.pop(name)) for name in COUNT_HEADINGS if name in cells), count)
        text = next((cells.pop(name) for name in _TEXT_HEADINGS if name in cells), None)
        row = text, cells.get("meaning", cells)
    if not isinstance(row, tuple | list) or len(row) != 2 or not isinstance(row[0], Iterable):
        raise InductaError(f"expected a sentence and its meaning, got {row!r}")
    if not re.fullmatch(r"\d{1,18}(\.0*)?", count):
        raise InductaError(f"count must be a non-negative integer, got {count!r}")
    text, meaning = row
    facts = as_facts(meaning.translate(_TO_HALF_WIDTH) if isinstance(meaning, str) else meaning)
    if stories:
        return Example.from_story(str(text).translate(_TO_HALF_WIDTH), facts), int(float(count))
    return Example.from_words(as_sentence(text), facts), int(float(count))


def _iter_rows(
    source: object, encoding: str | None, statistics: ReadStatistics
) -> Iterator[tuple[PathLike | None, int | None, Any]]:
    """Yield (file, line, row) for each row of `source`."""
    if not isinstance(source, str | os.PathLike):
        rows = read_data_frame(source).to_records() if isinstance(source, DataFrame) else source
        if not isinstance(rows, Iterable):
            raise InductaError(f"source must be a path or rows, got {type(source).__name__}")
        yield from ((None, None, row) for row in (rows.items() if isinstance(rows, dict) else rows))
        return
    opened = open_source(source, None, encoding)
    statistics.notices += [f"Skipped {name}." for name in opened.skipped]
    files = decode_source(opened)
    if detect_format(files, opened.format).name == "conllu":
        for text_file in files:
            name, batches = text_file.name, parse_conllu(ParserInput([text_file], statistics))
            for record in select_utterances(name, batches, "all", None, "all", statistics):
                yield name, None, (record.words, _extract_facts(record))
    else:
        for file in opened.files:
            yield from ((file.name, *row) for row in _iter_table_rows(file, encoding, statistics))


def _extract_facts(record: RawUtterance) -> list[Fact]:
    """Return the dependencies of `record` that are in `_ROLES`, as facts between lemmas."""
    lemmas = {word.position: word.lemma for word in record.tagged}
    facts = [
        Fact(lemmas[word.head], word.relation, word.lemma)
        for word in record.tagged
        if word.head in lemmas and word.relation.split("-")[0] in _ROLES
    ]
    roots = [word.lemma for word in record.tagged if word.relation == "root"]
    return [Fact(ROOT_HEAD, MAIN_ROLE, root) for root in roots] + facts if facts else []


def _iter_table_rows(
    file: InputFile, encoding: str | None, statistics: ReadStatistics
) -> Iterator[tuple[int, Any]]:
    text = "" if is_workbook(file) else decode_text(file.data, file.name, encoding)
    prefix = text[:20_000]
    if re.search(r"\t.*[=＝]", prefix) and not _MEANING_HEADING.search(prefix):
        for line, sentence, meaning, labels in iter_cogs_rows(text, file.name):
            yield line, (sentence, () if "primitive" in labels else meaning)  # a bare word
        return
    sheet = parse_sheet(file, expected_headings=[*_TEXT_HEADINGS, "meaning"], encoding=encoding)
    sheet.require_column(*_TEXT_HEADINGS)
    statistics.notices += [f"{sheet.name}: skipped {part}." for part in sheet.skipped]
    columns = {heading: sheet.require_column(heading) for heading in sheet.header.cells if heading}
    if sheet.find_column("meaning") is None:
        roles = [name for name in columns if name.lower() not in (*_TEXT_HEADINGS, *COUNT_HEADINGS)]
        statistics.notices.append(f"{sheet.name}: these columns are roles: {', '.join(roles)}.")
    for line, cells in sheet.rows:
        yield line, {heading: cells[index] for heading, index in columns.items()}


def iter_cogs_rows(text: str, path: PathLike) -> Iterator[tuple[int, str, str, list[str]]]:
    """Yield (line, sentence, meaning, further cells) for `text`, a TSV file with no header."""
    for line, row in split_unquoted(text):
        sentence, *cells = (cell.strip().strip('"') for cell in row)
        if not cells:
            raise InductaError("expected a tab before the meaning", file=path, line=line)
        yield line, sentence, cells[0], cells[1:]
