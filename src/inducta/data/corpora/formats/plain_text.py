"""The parser of plain text: one sentence per line, with an optional count."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import islice

from inducta.core.errors import InductaError
from inducta.data.corpora.corpus import LineUtterances, SourceRow
from inducta.data.corpora.formats.counts import (
    COUNTED_LINE,
    is_header,
    may_have_counts,
    normalize_counts,
    parse_count,
)
from inducta.data.corpora.records import BLANK_ROW, LineRecords, ParserInput, RawUtterance
from inducta.data.input_files import DecodedFile
from inducta.data.spreadsheets.writer import unescape_formula

_QUOTED_CELLS = re.compile(r'^"(.*)"\t"(\w+)"$', re.MULTILINE)
_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*"')
_TABLE_ROW = re.compile(r"\S\s*\t\s*\S|[,;]\d+\s*$")
_CONTROL_CHARACTERS = "".join(map(chr, [*range(0x09), *range(0x0E, 0x1C)]))
_CONTROL_CHARACTER = re.compile(f"[{_CONTROL_CHARACTERS}]")
_NON_BLANK_LINE = re.compile(r"^[^\S\n]*+\S.*", re.MULTILINE)
_SNIFFED_LINES = 20
_MARKER = re.compile(r"<(?:/?s|[bes]os)>", re.IGNORECASE)
_START_MARKERS = re.compile(r"^(?:\s*+<(?:s|[bs]os)>)+", re.IGNORECASE)
_END_MARKER = re.compile(r"<(?:/s|eos)>", re.IGNORECASE)
_WORD_TAG, _SYLLABLE_TAG = ";eword", ";esyll"


def parse_plain_text(source: ParserInput) -> Iterable[RawUtterance]:
    """Return the sentences of each file. Lines that hold only words are split on first use."""
    if source.files and not source.keep_rows and all(map(_has_only_words, source.files)):
        return LineRecords(LineUtterances("\n".join(file.text for file in source.files)))
    return _iter_records(source)


def _has_only_words(file: DecodedFile) -> bool:
    """Return True only if `file` has sentences, and `parse_lines` would do nothing but split."""
    first_lines = [line[0] for line in islice(_NON_BLANK_LINE.finditer(file.text), _SNIFFED_LINES)]
    return not (
        all(map(_TABLE_ROW.search, first_lines[1:]))
        or may_have_counts(first_lines)
        or file.name.lower().endswith(".tsv")
        or any(character in file.text for character in f"\t{_CONTROL_CHARACTERS}")
        or has_markup(file.text)
    )


def _iter_records(source: ParserInput) -> Iterator[RawUtterance]:
    for file in source.files:
        records = parse_lines(file, source.statistics.notices, split_lines=not source.keep_rows)
        if source.keep_rows:
            line_count = file.text.removesuffix("\n").count("\n") + bool(file.text)
            by_line = dict(records)
            yield from (by_line.get(line, BLANK_ROW) for line in range(1, line_count + 1))
            continue
        for line, record in records:
            if record.frequency:
                yield record
            else:
                source.statistics.record_malformed("count of zero", file.name, line)


def parse_lines(
    file: DecodedFile, notices: list[str], split_lines: bool = False
) -> list[tuple[int, RawUtterance]]:
    """Return the line number and the sentence of each line of `file`, with its count if it has one.

    Blank lines are ignored, so the empty sentence is written as a tab and a count.

    split_lines : start a new sentence after each end marker inside a line.
    """
    name = file.name
    lines, counted = _split_counts(file, notices)
    is_marked_up = has_markup(file.text)
    records: list[tuple[int, RawUtterance]] = []
    for number, line in lines.items():
        match = counted.get(number)
        text, count = (match[1], parse_count(match[2], name, number)) if match else (line, 1)
        if not is_marked_up:
            records.append((number, RawUtterance(tuple(text.split()), count)))
        elif not _MARKER.fullmatch(text.strip()):
            first, *others = _END_MARKER.split(text) if split_lines else [text]
            sentences = [first, *filter(str.strip, others)]
            records += [(number, parse_sentence(sentence, count)) for sentence in sentences]
    if is_marked_up and _MARKER.search(file.text):
        notices.append(f"{name}: sentence markers such as <s> are not read as words.")
    notices += [f"{name}: {warning}." for warning in _iter_warnings(lines, counted)]
    if counted and _has_total_row([record for _, record in records]):
        notices.append(f"{name}: skipped the total in the last row.")
        records.pop()
    return records


def has_markup(text: str) -> bool:
    """Return whether `text` has sentence markers or wordseg's word tag."""
    return _WORD_TAG in text or bool(_MARKER.search(text))


def parse_sentence(text: str, frequency: int, is_marked_up: bool = True) -> RawUtterance:
    """Split `text` at whitespace, removing sentence markers and joining wordseg's tagged phones."""
    if is_marked_up:
        text = " ".join(_START_MARKERS.sub("", part) for part in _END_MARKER.split(text))
    if not (is_marked_up and _WORD_TAG in text):
        return RawUtterance(tuple(text.split()), frequency)
    words = [word.split() for word in text.replace(_SYLLABLE_TAG, " ").split(_WORD_TAG)]
    row = SourceRow(phones=tuple(phone for word in words for phone in word))
    return RawUtterance(tuple("".join(word) for word in words if word), frequency, row=row)


def _split_counts(
    file: DecodedFile, notices: list[str]
) -> tuple[dict[int, str], dict[int, re.Match[str]]]:
    """Return the lines of `file` that hold sentences, and the matches of those with a count."""
    name = file.name
    text = _QUOTED_CELLS.sub(lambda row: row[1].replace('""', '"') + "\t" + row[2], file.text)
    lines = {number: line for number, line in enumerate(text.split("\n"), 1) if line.strip()}
    lines = normalize_counts(lines, name, notices)
    if name.lower().endswith(".tsv"):
        lines = {number: _unquote_first_cell(line) for number, line in lines.items()}
    tabbed = [(number, line) for number, line in lines.items() if "\t" in line]
    counted = {number: match for number, line in tabbed if (match := COUNTED_LINE.fullmatch(line))}
    invalid = [number for number, line in tabbed if "\t" in line.strip() and number not in counted]
    if counted and invalid and invalid[0] < min(counted) and is_header(lines[invalid[0]]):
        notices.append(f"{name}: skipped the header on line {invalid[0]}.")
        lines = {number: line for number, line in lines.items() if number > invalid[0]}
        del invalid[0]
    has_sentence = any(match["sentence"] for match in counted.values())
    if has_sentence and (title := _find_title_lines(lines, counted)):
        notices.append(f"{name}: skipped the title, up to line {title[-1]}.")
        lines = {number: line for number, line in lines.items() if number > title[-1]}
    if counted and invalid:
        cause = f"expected a count after the tab, as on line {min(counted)}"
        remedy = "Separate words with spaces, or read a table with --column"
        raise InductaError(cause, file=name, line=invalid[0], remedy=remedy)
    return lines, counted


def _unquote_first_cell(line: str) -> str:
    """Remove the quoting and the formula escape from the first cell of a TSV `line`."""
    cell, tab, remainder = line.partition("\t")
    if '""' in cell[1:-1] and _QUOTED_CELL.fullmatch(cell):
        cell = cell[1:-1].replace('""', '"')
    return unescape_formula(cell) + tab + remainder


def _find_title_lines(lines: dict[int, str], counted: Collection[int]) -> list[int]:
    """Return the uncounted line numbers if they form a leading comment or a separate block."""
    uncounted = [number for number in lines if number not in counted]
    if not uncounted or uncounted[-1] > min(counted):
        return []
    is_comment = all(lines[number].startswith("#") for number in uncounted)
    return uncounted if is_comment or uncounted[-1] + 1 not in lines else []


def _iter_warnings(lines: dict[int, str], counted: Collection[int]) -> Iterator[str]:
    """Yield a warning for each sign that `lines` are not a plain list of sentences."""
    uncounted = [number for number in lines if number not in counted]
    if 0 < len(uncounted) <= len(counted):
        yield f"lines with no count were counted once, first on line {uncounted[0]}"
    if not counted and len(lines) > 1 and all(_TABLE_ROW.search(lines[n]) for n in uncounted[1:]):
        yield "each whole line was read as a sentence. If this is a table, use --column"
    if number := next((n for n, line in lines.items() if _CONTROL_CHARACTER.search(line)), None):
        yield f"words contain control characters, first on line {number}"


def _has_total_row(records: list[RawUtterance]) -> bool:
    """Return whether the last of `records` is labeled as the total of the others, and equals it."""
    rows = records[:-1]
    label = " ".join(records[-1].words).lower().rstrip(":") if len(rows) > 1 else ""
    return label in ("total", "sum") and records[-1].frequency == sum(r.frequency for r in rows)
