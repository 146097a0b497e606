"""The spreadsheet that `inducta morphs` writes, and what the user has changed in it.

The `fingerprint` of a row is a checksum of each cell that can be corrected. It tells an edited cell
from a prediction, which a check mark does not confirm unless it is the row's morphs.
"""

import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from inducta.data.fieldwork.interlinear import Analysis, label_by_glosses
from inducta.data.fieldwork.notation import parse_analysis
from inducta.data.spreadsheets.sheet import Sheet
from inducta.data.spreadsheets.writer import unescape_formula

MORPHS, LABELED_MORPHS, UNDERLYING, GLOSSES = "morphs", "labelled morphs", "underlying", "glosses"
CONFIDENCE, ALTERNATIVES, CHECK_NEXT = "confidence", "alternatives", "check next"
FINGERPRINT, CHECKED = "fingerprint", "checked"
ADDED_HEADINGS = (
    *(MORPHS, LABELED_MORPHS, CONFIDENCE, ALTERNATIVES),
    *(UNDERLYING, GLOSSES, CHECK_NEXT, FINGERPRINT, CHECKED),
)
"""The columns that `inducta morphs` adds to the input rows."""
ADDED_HEADING_TEMPLATE = "{} (Inducta)"
"""The heading of an added column if the input already has a column of that name."""
UNKNOWN_GLOSS = "?"
_EDITABLE_HEADINGS = MORPHS, LABELED_MORPHS, UNDERLYING, GLOSSES
_UNFINGERPRINTED_HEADINGS = MORPHS, LABELED_MORPHS, CONFIDENCE, ALTERNATIVES, CHECKED
"""The columns of a sheet from a release without fingerprints."""
_UNCHECKED_VALUES = ("", "0", "no", "n", "false")
_PREDICTED, _SUPPLIED = "p", "s"


class Correction(NamedTuple):
    """The analysis in a row. Unless `is_new`, the row is as Inducta wrote it from known words."""

    line: int
    word: str
    analysis: Analysis
    is_new: bool


def _compute_checksum(cell: object) -> str:
    return f"{zlib.crc32(' '.join(str(cell).split()).encode()) % 2**20:05x}"


def make_fingerprint(cells: Mapping[str, object], supplied: Collection[str]) -> str:
    """Return the fingerprint of a row's `cells`, of which the user gave the headings `supplied`."""
    return ":".join(
        (_SUPPLIED if heading in supplied else _PREDICTED) + _compute_checksum(cells[heading])
        for heading in _EDITABLE_HEADINGS
    )


def find_added_column(sheet: Sheet, heading: str) -> int | None:
    """Return the index of the added column `heading`, which may have been renamed."""
    return sheet.find_column(ADDED_HEADING_TEMPLATE.format(heading), heading)


def find_added_columns(sheet: Sheet) -> dict[str, int]:
    """Return the column index of each of `ADDED_HEADINGS`, or {} unless Inducta wrote `sheet`."""
    has_fingerprints = find_added_column(sheet, FINGERPRINT) is not None
    indices = {
        heading: index
        for heading in (ADDED_HEADINGS if has_fingerprints else _UNFINGERPRINTED_HEADINGS)
        if (index := find_added_column(sheet, heading)) is not None
    }
    return indices if MORPHS in indices and LABELED_MORPHS in indices else {}


def is_checked(cell: str) -> bool:
    """Return whether `cell` holds a check mark."""
    return cell.lower() not in _UNCHECKED_VALUES


def iter_corrections(sheet: Sheet, word_column: int | None) -> Iterator[Correction]:
    """Yield the corrected and the checked rows of `sheet`, which Inducta wrote."""
    columns = find_added_columns(sheet)
    for line, row in sheet.rows:
        cells = dict.fromkeys(ADDED_HEADINGS, "")
        cells |= {heading: unescape_formula(row[index]) for heading, index in columns.items()}
        edited, supplied = _find_changes(cells)
        if not (cells[MORPHS] and (edited or is_checked(cells[CHECKED]))):
            continue
        word = "".join(token.rpartition("/")[0] for token in cells[LABELED_MORPHS].split())
        word = word if word_column is None else " ".join(unescape_formula(row[word_column]).split())
        analysis, labeled = (parse_analysis(cells[h], word) for h in (MORPHS, LABELED_MORPHS))
        has_same_forms = [m.form for m in analysis] == [m.form for m in labeled]
        if (
            LABELED_MORPHS in edited | supplied
            and labeled
            and (has_same_forms or MORPHS not in edited)
        ):
            analysis = labeled
        for heading in (h for h in (UNDERLYING, GLOSSES) if h in edited | supplied and cells[h]):
            values = cells[heading].split()
            values = (
                values if len(values) == len(analysis) else cells[heading].replace("-", " ").split()
            )
            if len(values) == len(analysis):
                analysis = _annotate_morphemes(analysis, heading, values)
            elif heading in edited:
                cause = (
                    f"{heading} must have {len(analysis)} parts, as morphs has, got {len(values)}"
                )
                raise sheet.make_error(cause, line, "Separate the parts with spaces")
        yield Correction(line, word, analysis, bool(edited) or MORPHS not in supplied)


def _find_changes(cells: Mapping[str, str]) -> tuple[set[str], set[str]]:
    """Return the headings of the edited `cells`, and of those that the user supplied earlier."""
    if len(parts := cells[FINGERPRINT].split(":")) != len(_EDITABLE_HEADINGS):
        forms = [token.rpartition("/")[0] for token in cells[LABELED_MORPHS].split()]
        edited = {MORPHS} if cells[MORPHS].split() != forms else set()
        return edited, {LABELED_MORPHS, UNDERLYING, GLOSSES}
    pairs = list(zip(_EDITABLE_HEADINGS, parts, strict=True))
    edited = {heading for heading, part in pairs if part[1:] != _compute_checksum(cells[heading])}
    return edited, {heading for heading, part in pairs if part.startswith(_SUPPLIED)}


def _annotate_morphemes(analysis: Analysis, heading: str, values: Sequence[str]) -> Analysis:
    pairs = zip(analysis, values, strict=True)
    if heading == UNDERLYING:
        return tuple(m._replace(underlying=value.replace("+", " ")) for m, value in pairs)
    return label_by_glosses([m._replace(gloss=v * (v != UNKNOWN_GLOSS)) for m, v in pairs])
