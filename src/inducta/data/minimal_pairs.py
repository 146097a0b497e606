"""Reading the test items of `judge`: forced choices, SyntaxGym suites and rated sentences."""

import json
import math
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from numbers import Real
from pathlib import PurePath
from typing import Any, NamedTuple

from inducta.core.errors import InductaError, add_error_location, check_minimum
from inducta.core.protocols import DataFrame, PathLike, SentenceLike
from inducta.data.corpora.corpus import as_sentence
from inducta.data.input_files import DecodedFile, decode_file, get_extension, read_files
from inducta.data.spreadsheets.data_frames import read_data_frame
from inducta.data.spreadsheets.reader import parse_sheet
from inducta.data.spreadsheets.sheet import Sheet, normalize_heading
from inducta.data.stimuli.items import (
    PARADIGM_HEADINGS,
    AnyItem,
    Item,
    ItemList,
    ItemRow,
    RatedSentence,
    SuiteItem,
)
from inducta.data.stimuli.predictions import Prediction, parse_prediction
from inducta.data.stimuli.ratings import SENTENCE_HEADINGS, add_cola_header, parse_rating_sheet
from inducta.data.stimuli.suites import (
    REGION_HEADINGS,
    is_suite_document,
    parse_suite_document,
    parse_suite_sheet,
)
from inducta.storage.file_input import read_file

_GOOD_HEADINGS = ("good", "grammatical", "sentence_good", "acceptable")
_BAD_HEADING = re.compile(r"(?i)(bad|ungrammatical|sentence[_ ]?bad|unacceptable)[_ ]?\d*")
_SHEET_EXTENSIONS = (".csv", ".tsv", ".xlsx", ".xls", ".ods")
_EXTENSIONS = (".txt", ".json", ".jsonl", *_SHEET_EXTENSIONS)
_INVALID_JSON = "this is not a JSON object with a sentence_good and a sentence_bad"
_HEADER_SEARCH_LINES = 10
_COLA_LINE = re.compile(r"[^\t]+\t[01]\t[^\t]*\t[^\t]+")

type _Items = Iterable[AnyItem | Sequence[SentenceLike] | tuple[SentenceLike, float]]
type ItemsLike = PathLike | DataFrame | _Items | Mapping[str, Any]


class _ItemOptions(NamedTuple):
    """The validated options of `read_items` that apply to each file."""

    choices: int
    answer: int
    predictions: Sequence[Prediction]
    sentence_column: str | None
    rating_column: str | None

    @property
    def table_headings(self) -> list[str]:
        """The headings, other than those of forced choices, that identify a header."""
        named = filter(None, [self.sentence_column, self.rating_column])
        return list(map(normalize_heading, [*named, *SENTENCE_HEADINGS, *REGION_HEADINGS]))


def read_items(
    source: PathLike | DataFrame,
    *,
    bad: PathLike | None = None,
    choices: int = 2,
    answer: int | None = None,
    encoding: str | None = None,
    prediction: str | None = None,
    sentence_column: str | None = None,
    rating_column: str | None = None,
) -> ItemList:
    """Read forced choices, SyntaxGym suites, or sentences with labels or ratings, as a list.

    A row that lacks a sentence is not an item, but keeps its number in the result of `judge`.

    source : a file, a data frame, or a directory or zip archive with one file per paradigm.
    bad : a file with the ungrammatical alternative to each line of `source`.
    choices : in plain text, the number of consecutive lines per item.
    answer : in plain text, the position of the grammatical line in an item, from 1. The default
        for pairs is 2, as in Zorro.
    encoding : the text encoding (default: UTF-8).
    prediction : a SyntaxGym formula, which replaces the predictions of a suite.
    sentence_column : in a table of ratings, the heading of the sentences (default: `sentence`).
    rating_column : the heading of the labels or ratings (default: `label` or `rating`).
    """
    check_minimum("choices", choices, 2)
    position = 2 if answer is None and choices == 2 else answer or 0
    if not 1 <= position <= choices:
        cause = f"answer must be from 1 to {choices}, got {answer}"
        raise InductaError(f"{cause}: say with --answer which line of an item is grammatical")
    predictions = [] if prediction is None else [parse_prediction(prediction)]
    options = _ItemOptions(choices, position, predictions, sentence_column, rating_column)
    rows: list[ItemRow] = []
    if isinstance(source, DataFrame):
        rows += _parse_sheet_items(read_data_frame(source).to_sheet(), "items", options)
    elif bad is not None:
        rows += _read_parallel_files(source, bad, encoding)
    else:
        files = [decode_file(file, encoding) for file in read_files(source, _select_item_files)]
        for file in files:
            is_metadata = get_extension(file.name) == ".json" and not _is_suite(file)
            if len(files) == 1 or not is_metadata:
                with add_error_location(file.name):
                    rows += _parse_items(file, options)
    with add_error_location(None if isinstance(source, DataFrame) else source):
        items = _validate_rows(_build_item(*row) if isinstance(row, Item) else row for row in rows)
        if predictions and not any(isinstance(item, SuiteItem) for item in items):
            raise InductaError("prediction applies only to a suite with regions")
    return items


def as_items(items: ItemsLike) -> ItemList:
    """Convert `items`, in any of the forms that `judge` takes."""
    if isinstance(items, str | os.PathLike | DataFrame):
        return read_items(items)
    if isinstance(items, ItemList) and items and items == ItemList(items.rows):  # not modified
        return items
    if is_suite_document(items):
        return _validate_rows(parse_suite_document(items, "suite", ()))
    groups = items.items() if isinstance(items, Mapping) else [("pairs", items)]
    return _validate_rows(_convert_item(name, item) for name, group in groups for item in group)


def _convert_item(paradigm: str, item: Any) -> ItemRow:
    if isinstance(item, Item | SuiteItem | RatedSentence):
        return item
    if isinstance(item, str) or len(item) < 2:
        raise InductaError(f"{item!r} is not a good sentence followed by bad ones, or by a rating")
    if len(item) > 2 or not isinstance(rating := item[1], Real):
        return _build_item(paradigm, item)
    if not math.isfinite(rating):
        return "it has no rating"
    return RatedSentence(paradigm, " ".join(as_sentence(item[0])), float(rating))


def _validate_rows(rows: Iterable[ItemRow]) -> ItemList:
    if not (items := ItemList(rows)):
        reason = next((f" ({row})" for row in items.rows if row), "")
        raise InductaError(f"there are no test items{reason}")
    if len({isinstance(item, RatedSentence) for item in items}) > 1:
        cause = "rated sentences are mixed with other test items"
        raise InductaError(cause, remedy="Judge them separately")
    return items


def _build_item(paradigm: str, choices: Iterable[SentenceLike]) -> Item:
    return Item(paradigm, tuple(" ".join(as_sentence(choice)) for choice in choices))


def _select_item_files(names: list[str]) -> list[str]:
    names = [n for n in names if not PurePath(n).name.lower().startswith(("readme", "licen"))]
    return [name for name in names if get_extension(name) in _EXTENSIONS]


def _is_suite(file: DecodedFile) -> bool:
    is_json = get_extension(file.name) == ".json" or file.text.lstrip().startswith("{")
    return is_json and '"region_number"' in file.text


def _read_parallel_files(
    source: PathLike, bad: PathLike, encoding: str | None
) -> Iterator[ItemRow]:
    files = (decode_file(read_file(path), encoding, allow_workbook=False) for path in (source, bad))
    good_lines, bad_lines = (file.text.removesuffix("\n").split("\n") for file in files)
    shared_count = min(len(good_lines), len(bad_lines))
    if any(line.strip() for line in good_lines[shared_count:] + bad_lines[shared_count:]):
        cause = f"there are {len(bad_lines):,} lines, for {len(good_lines):,} in {source}"
        raise InductaError(cause, file=bad, remedy="Put each pair on the same line of both files")
    return map(partial(_build_row, "pairs"), good_lines, bad_lines, strict=False)


def _build_row(paradigm: str, good: str, *bad: str) -> ItemRow:
    """Return an item of the non-blank sentences, unless the good one or all bad ones are blank."""
    good, alternatives = good.strip(), [sentence for sentence in bad if sentence.strip()]
    if good and alternatives:
        return Item(paradigm, (good, *alternatives))
    return f"it has no {'bad' if good else 'good'} sentence" if good or alternatives else None


def _parse_items(file: DecodedFile, options: _ItemOptions) -> Iterator[ItemRow]:
    """Detect the format of `file`, and parse it. The file name is the default paradigm."""
    paradigm = unicodedata.normalize("NFC", PurePath(file.name.removesuffix(".gz")).stem)
    extension = get_extension(file.name)
    is_sheet = extension in _SHEET_EXTENSIONS or file.is_workbook
    lines = {} if is_sheet else _split_lines(file)
    first_line = next(iter(lines.values()), "")
    if _is_suite(file):
        return parse_suite_document(_parse_json(file.text), paradigm, options.predictions)
    if (extension == ".jsonl" and lines) or re.match(r"\{|\[\s*(\{|$)", first_line):
        return _parse_json_items(file.name, paradigm, lines)
    leading_lines = islice(lines.values(), _HEADER_SEARCH_LINES)
    if is_sheet or any(_is_table_line(line, options) for line in leading_lines):
        headings = [*_GOOD_HEADINGS, *options.table_headings]
        sheet = parse_sheet(file, expected_headings=headings, keep_empty_rows=True)
        return _parse_sheet_items(add_cola_header(sheet), paradigm, options)
    return _parse_text_items(file.name, paradigm, lines, options.choices, options.answer)


def _parse_json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        cause = f"this is not valid JSON ({getattr(error, 'msg', error)})"
        raise InductaError(cause, line=getattr(error, "lineno", None)) from error


def _split_lines(file: DecodedFile) -> dict[int, str]:
    lines = enumerate(file.text.split("\n"), 1)
    return {number: line.strip() for number, line in lines if line.strip()}


def _is_table_line(line: str, options: _ItemOptions) -> bool:
    """Return whether `line` is the header of a table of items, or a row of CoLA."""
    cells = [normalize_heading(cell.strip('" ')) for cell in re.split("[\t,;]", line)]
    has_good = not set(map(normalize_heading, _GOOD_HEADINGS)).isdisjoint(cells)
    if (has_good and any(map(_BAD_HEADING.fullmatch, cells))) or _COLA_LINE.fullmatch(line):
        return True
    has_separator = re.search(r"\t|[,;]\S", line)
    return bool(has_separator) and not set(options.table_headings).isdisjoint(cells)


def _parse_json_items(name: str, paradigm: str, lines: Mapping[int, str]) -> Iterator[ItemRow]:
    """Yield the items of JSON lines, or of one JSON array."""
    normalized = {number: " ".join(line.split()) for number, line in lines.items()}
    is_array = next(iter(normalized.values())).startswith("[")
    documents: Mapping[Any, str] = {None: "".join(normalized.values())} if is_array else normalized
    for number in [None] if is_array else range(1, max(lines) + 1):
        if (document := documents.get(number)) is None:
            yield None
            continue
        try:
            entries = json.loads(document) if is_array else [json.loads(document)]
            pairs = [(e["sentence_good"].strip(), e["sentence_bad"].strip()) for e in entries]
        except (ValueError, RecursionError, LookupError, TypeError, AttributeError) as error:
            raise InductaError(_INVALID_JSON, file=name, line=number) from error
        for entry, pair in zip(entries, pairs, strict=True):
            yield _build_row(str(entry.get("UID") or paradigm), *pair)


def _parse_sheet_items(sheet: Sheet, paradigm: str, options: _ItemOptions) -> Iterator[ItemRow]:
    """Detect from the headings of `sheet` which kind of item it has, and parse it."""
    columns = options.sentence_column, options.rating_column
    bad_columns = [i for i, cell in enumerate(sheet.header.cells) if _BAD_HEADING.fullmatch(cell)]
    has_whole_sentences = bad_columns or any(columns) or sheet.find_column("sentence") is not None
    if not has_whole_sentences and sheet.find_column(*REGION_HEADINGS) is not None:
        return parse_suite_sheet(sheet, paradigm, options.predictions)
    if any(columns) or not (bad_columns or sheet.find_column(*SENTENCE_HEADINGS) is None):
        return parse_rating_sheet(sheet, paradigm, *columns)
    if not bad_columns:
        cause = f"there is no column 'bad', 'sentence' or 'region' among {sheet.formatted_header}"
        remedy = "Head the columns good and bad, or pass --sentence-column and --rating-column"
        raise sheet.make_error(cause, sheet.header.line, remedy)
    return _parse_choice_sheet(sheet, paradigm, bad_columns)


def _parse_choice_sheet(
    sheet: Sheet, paradigm: str, bad_columns: Sequence[int]
) -> Iterator[ItemRow]:
    good_column = sheet.require_column(*_GOOD_HEADINGS)
    paradigm_column = sheet.find_column(*PARADIGM_HEADINGS, "condition")
    for _, cells in sheet.rows:
        row_paradigm = paradigm_column is not None and cells[paradigm_column]
        bad = (cells[index] for index in bad_columns)
        yield _build_row(row_paradigm or paradigm, cells[good_column], *bad)


def _parse_text_items(
    name: str, paradigm: str, lines: Mapping[int, str], choices: int, answer: int
) -> Iterator[ItemRow]:
    if number := next((number for number, line in lines.items() if "\t" in line), None):
        remedy = "If it is a table, head its columns good and bad"
        raise InductaError("this sentence contains a tab", file=name, line=number, remedy=remedy)
    sentences = _fill_missing_lines(name, lines, choices)
    if len(sentences) % choices:
        cause = f"the {len(sentences):,} sentences do not divide into items of {choices}"
        remedy = "Put the sentences of an item on consecutive lines, and pass --choices"
        raise InductaError(cause, file=name, remedy=remedy)
    for start in range(0, len(sentences), choices):
        block = sentences[start : start + choices]
        yield _build_row(paradigm, block.pop(answer - 1), *block)


def _fill_missing_lines(name: str, lines: Mapping[int, str], choices: int) -> list[str]:
    """Return the non-blank `lines`, with "" for each blank line that is a missing sentence."""
    numbers = list(lines)
    gaps = [index for index in range(1, len(numbers)) if numbers[index] > numbers[index - 1] + 1]
    inner_gaps = [index for index in gaps if index % choices]
    is_double_spaced = len(gaps) == len(numbers) - 1
    if not inner_gaps or is_double_spaced or (numbers[-1] - numbers[0] + 1) % choices:
        return list(lines.values())
    if len(numbers) % choices == 0:
        cause = "this blank line is inside an item, so a sentence may be missing"
        line = numbers[inner_gaps[0] - 1] + 1
        raise InductaError(cause, file=name, line=line, remedy="Fill it in, or delete it")
    return [lines.get(number, "") for number in range(numbers[0], numbers[-1] + 1)]
