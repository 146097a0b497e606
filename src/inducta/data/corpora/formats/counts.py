"""Frequency lists: lines of text with a count before or after the sentence."""

import csv
import re
from contextlib import suppress
from itertools import islice, pairwise, takewhile

from inducta.core.errors import InductaError

COUNT_HEADINGS = ("count", "counts", "frequency", "freq")
_ID_HEADINGS = ("id", "item", "no", "no.", "#", "index", "rank", "line")
_NUMBER = r"(?P<count>[-+]?\d[\d.,' \u00a0\u202f]*(?:[eE]\+?\d+)?)"
COUNTED_LINE = re.compile(rf"(?P<sentence>[^\t]*)\t\s*{_NUMBER}\s*")
_CSV_ROW = re.compile(r"[^\t]*[^\d\t]\t\d+\s*|\d+\t[^\d\s][^\t]*")
"""The sentence must have no digit next to the comma, which could then be part of a number."""
_INTEGER = re.compile(r"\d{1,18}(?:[.,]00?)?|\d{1,3}(?:[' \u00a0\u202f]\d{3})+")
_SCIENTIFIC_NOTATION = re.compile(r"\d(?:\.\d+)?[eE]\+?[01]?\d")  # R writes 100000 as 1e+05
_LEADING_COUNT = re.compile(rf' *(")?{_NUMBER}(?(1)"\t"|\t)(?P<sentence>[^\t]*\S)(?(1)")\s*')
_WORD = r"(?P<sentence>\S*[^\s\d]\S*)"
_SPACED_LAYOUTS = (
    re.compile(r"(?=[ \d]{3}\d |[ \d]{6}\d |\d{5,} ) *(?P<count>\d+) (?P<sentence>[^\t]*)"),
    re.compile(rf"\s*(?P<count>\d+) +{_WORD}\s*"),
    re.compile(rf"\s*{_WORD} +(?P<count>\d+)\s*"),
)
"""The output of `uniq -c` (BSD and GNU), Morfessor's input, and a word followed by its count."""
_HEADER_SEARCH_LINES = 10
_MIN_SPACED_LINES = 3
_MIN_ID_LINES = 6
"""From this many lines, strictly increasing numbers are as likely to be IDs as sorted counts."""


def parse_count(count: str, name: str, line: int) -> int:
    """Parse `count`, which is on `line` of the file `name`, as a non-negative integer."""
    count = count.strip()
    if _SCIENTIFIC_NOTATION.fullmatch(count) and float(count).is_integer():
        count = f"{float(count):.0f}"
    if not _INTEGER.fullmatch(count):
        cause = f"count must be a non-negative integer, got {count!r}"
        raise InductaError(cause, file=name, line=line, remedy="Write only digits, as in 1200")
    return int(count if count.isdecimal() else re.sub(r"[.,].*|\D", "", count))


def is_header(line: str) -> bool:
    """Return whether the text after the first tab of `line` is the heading of a count column."""
    return line.partition("\t")[2].strip().lower() in (*COUNT_HEADINGS, "n")


def has_counts(text: str) -> bool:
    """Return whether the first line of `text` is a sentence, a tab and a count."""
    return bool(COUNTED_LINE.fullmatch(text.lstrip("\n").partition("\n")[0]))


def normalize_counts(lines: dict[int, str], name: str, notices: list[str]) -> dict[int, str]:
    """Rewrite any layout of a frequency list as a sentence, a tab and a count.

    lines : the non-blank lines of the file `name`, by number. Other text is returned unchanged.
    """
    if converted := _convert_two_column_csv(lines):
        notices.append(f"{name}: read as two columns, a sentence and its count.")
        lines = converted
    heading, matches = _match_leading_counts(lines, name)
    if not (matches := matches or _match_spaced_counts(lines)):
        return lines
    is_count = heading in (*COUNT_HEADINGS, "n") or (
        heading not in _ID_HEADINGS and not _is_numbering(matches, name)
    )
    notices.append(f"{name}: read the numbers as {'counts' if is_count else 'line numbers'}.")
    template = r"\g<sentence>\t\g<count>" if is_count else r"\g<sentence>"
    return {number: match.expand(template) for number, match in matches.items()}


def _convert_two_column_csv(lines: dict[int, str]) -> dict[int, str]:
    """Return `lines` as TSV if they are CSV of sentences and counts, and otherwise {}."""
    for delimiter in ",;" if len(lines) > 1 else "":
        converted: dict[int, str] = {}
        with suppress(csv.Error):
            rows = csv.reader(lines.values(), delimiter=delimiter)
            for number, cells in zip(lines, rows, strict=False):
                line = "\t".join(cells)
                has_heading = not converted and any(is_header(f"\t{cell}") for cell in cells)
                if len(cells) != 2 or not (has_heading or _CSV_ROW.fullmatch(line)):
                    break
                converted[number] = line
        if len(converted) == len(lines):
            return converted
    return {}


def _match_leading_counts(
    lines: dict[int, str], name: str
) -> tuple[str | None, dict[int, re.Match[str]]]:
    """Return the first heading and the matches, if `lines` are a number, a tab and a sentence.

    A header, and a title that a blank line follows, may precede them.
    """
    if not any(map(_LEADING_COUNT.fullmatch, islice(lines.values(), _HEADER_SEARCH_LINES))):
        return None, {}
    matches = {n: match for n, line in lines.items() if (match := _LEADING_COUNT.fullmatch(line))}
    first, heading = min(matches), None
    invalid = [number for number in lines if number > first and number not in matches]
    for number in takewhile(first.__gt__, lines):
        cell, tab, _ = lines[number].strip().partition("\t")
        if tab and (cell := cell.strip('" ').lower()) in ("n", *COUNT_HEADINGS, *_ID_HEADINGS):
            heading = cell
        elif tab or not (cell.startswith("#") or number + 1 not in lines):
            invalid.append(number)
    is_numeric = all(COUNTED_LINE.fullmatch(match[0]) for match in matches.values())
    if heading is None and (is_numeric or len(invalid) >= len(matches)):
        return None, {}
    if invalid:
        cause = f"expected a number, a tab and a sentence, as on line {first}"
        remedy = "Correct this line, or read a table with --column"
        raise InductaError(cause, file=name, line=min(invalid), remedy=remedy)
    return heading, matches


def _match_spaced_counts(lines: dict[int, str]) -> dict[int, re.Match[str]]:
    """Return the matches if all `lines` have one of `_SPACED_LAYOUTS`, and are distinct entries."""
    for layout in _SPACED_LAYOUTS if len(lines) >= _MIN_SPACED_LINES else ():
        if all(map(layout.fullmatch, lines.values())):
            matches = {n: match for n, line in lines.items() if (match := layout.fullmatch(line))}
            if 2 * len({match["sentence"] for match in matches.values()}) > len(matches):
                return matches
    return {}


def _is_numbering(matches: dict[int, re.Match[str]], name: str) -> bool:
    """Return whether the numbers of `matches` are consecutive. Raise if they are ambiguous."""
    numbers = [parse_count(match["count"], name, line) for line, match in matches.items()]
    steps = {second - first for first, second in pairwise(numbers)}
    if steps == {1} and (numbers[0] <= 1 or len(numbers) >= _MIN_ID_LINES):
        return True
    if len(numbers) >= _MIN_ID_LINES and min(steps) > 0:
        cause = "the numbers increase on every line, so they may be either counts or IDs"
        remedy = 'Separate the columns with a tab, and head the numbers "count" or "id"'
        raise InductaError(cause, file=name, remedy=remedy)
    return False


def may_have_counts(first_lines: list[str]) -> bool:
    """Return whether a text without tabs that starts with `first_lines` may be a frequency list."""
    is_spaced = any(all(map(layout.fullmatch, first_lines)) for layout in _SPACED_LAYOUTS)
    return is_spaced or bool(_convert_two_column_csv(dict(enumerate(first_lines))))
