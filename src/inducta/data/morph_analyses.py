"""Reading affixes and morphological analyses, from lists, spreadsheets and field files."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from inducta.core.errors import InductaError
from inducta.core.protocols import PathLike
from inducta.data import correction_sheets as sheets
from inducta.data.corpora.corpus import as_sentence
from inducta.data.field_documents import FieldDocuments, open_input
from inducta.data.fieldwork.document import TierOptions
from inducta.data.fieldwork.interlinear import HYPHENS, PREFIX, STEM, SUFFIX, Analysis, Morpheme
from inducta.data.fieldwork.notation import is_spelled, parse_alternatives
from inducta.data.input_files import DecodedFile, decode_file, get_extension
from inducta.data.spreadsheets.list_files import parse_plain_rows, read_list, try_parse_sheet
from inducta.data.spreadsheets.sheet import Sheet
from inducta.data.spreadsheets.writer import SHEET_SUFFIXES, unescape_formula
from inducta.storage.file_input import read_file

WORD_HEADINGS = ("word", "words", "wordform", "word form", "form")
_MORPH_HEADINGS = (sheets.MORPHS, "morphemes", "analysis", "segmentation")

type AnalysesLike = KnownMorphs | PathLike | Mapping[str, str | Sequence[str | Morph]]
type _Row = tuple[int | None, str, list[Analysis]]
"""A line number, a word (empty if the line has only morphs) and its alternative analyses."""


class Morph(NamedTuple):
    """A segment of a word. `label` is prefix, stem or suffix, or None if it is unspecified."""

    form: str
    label: str | None = None


class KnownMorphs(NamedTuple):
    """The acceptable `analyses` of some words, best first, and the morphemes of a `lexicon`."""

    analyses: Mapping[str, Sequence[Analysis]]
    lexicon: Sequence[Morpheme] = ()
    notices: Sequence[str] = ()


def as_affixes(
    affixes: PathLike | Iterable[str | Morph] | None, encoding: str | None = None
) -> list[Morph]:
    """Parse a list or file of `affixes`, such as `ni-`, `-ka` and `-ta-` (prefix or suffix)."""
    items: Sequence[tuple[int | None, str]]
    if isinstance(affixes, str | os.PathLike):
        if documents := open_input(affixes, TierOptions(encoding=encoding)).documents:
            analyses, lexicon, _ = _read_documents(documents)
            morphemes = (*lexicon, *(m for first, *_ in analyses.values() for m in first))
            listed = (Morph(m.form, m.label) for m in morphemes if m.label in (PREFIX, SUFFIX))
            return list(dict.fromkeys(listed))
        path, items = affixes, read_list(affixes, ("affix", "affixes"), encoding, _is_affix)
    else:
        values = list(affixes or ())
        if len(parsed := [value for value in values if isinstance(value, Morph)]) == len(values):
            return parsed
        path, items = None, [(None, item) for value in values for item in as_sentence(value)]  # type: ignore[arg-type]
    morphs = []
    for line, item in items:
        form = item.strip(HYPHENS)
        if form in ("", item):
            cause = f"{item!r} is not marked as a prefix or a suffix"
            remedy = "Write a prefix as ni- and a suffix as -ka"
            raise InductaError(cause, file=path, line=line, remedy=remedy)
        edges = (item[-1], PREFIX), (item[0], SUFFIX)
        morphs += [Morph(form, label) for edge, label in edges if edge in HYPHENS]
    return list(dict.fromkeys(morphs))


def _is_affix(item: str) -> bool:
    """Return whether `item` is hyphenated as an affix, and is not a gloss such as `-PL`."""
    return item.strip(HYPHENS) not in ("", item) and not item.isupper()


def as_analyses(
    analyses: AnalysesLike | None,
    *,
    column: str | None = None,
    tier: str | None = None,
    analysis_tier: str | None = None,
    encoding: str | None = None,
    strict: bool = True,
) -> KnownMorphs:
    """Return the morphs of each word in `analyses`, a mapping or a file. They need not spell it.

    A list has `word<TAB>morph morph` or `ni-som-a` on each line, or the columns word and morphs.
    From a sheet that Inducta wrote, only the corrected rows and those marked `checked` are read.

    column : the heading of the words, if it is not a standard one.
    tier, analysis_tier : the tiers of the words and of their morphs, if the file has tiers.
    strict : require that no two lines of a list analyze a word differently.
    """
    if isinstance(analyses, KnownMorphs):
        return analyses
    if not isinstance(analyses, str | os.PathLike):
        pairs = ((normalize_cell(w), _format_analysis(m)) for w, m in (analyses or {}).items())
        return _collect_rows(((None, w, parse_alternatives(m, w)) for w, m in pairs), None, strict)
    files, _, documents = open_input(analyses, TierOptions(tier, analysis_tier, encoding))
    if documents:
        known = _read_documents(documents)
    else:
        rows = (row for file in files for row in _parse_analysis_rows(file, column))
        known = _collect_rows(rows, os.fspath(analyses), strict)
    if not (known.analyses or known.lexicon):
        remedy = "Name the tier of morphemes with --analysis-tier" if documents else None
        raise InductaError("there are no analyses in this file", file=analyses, remedy=remedy)
    return known


def _read_documents(documents: FieldDocuments) -> KnownMorphs:
    """Return the analyses of each word in `documents`, most frequent first."""
    counts: dict[str, Counter[Analysis]] = {}
    for document in documents.documents:
        for word, analysis in document.iter_analyses():
            counts.setdefault(word, Counter())[analysis] += 1
    analyses = {word: [a for a, _ in tokens.most_common()] for word, tokens in counts.items()}
    lexicon = dict.fromkeys(m for document in documents.documents for m in document.iter_lexicon())
    return KnownMorphs(analyses, list(lexicon), documents.notices)


def _collect_rows(rows: Iterable[_Row], name: str | None, strict: bool) -> KnownMorphs:
    analyses: dict[str, list[Analysis]] = {}
    for line, word, alternatives in rows:
        if not alternatives:
            continue
        word = word or "".join(morpheme.form for morpheme in alternatives[0])
        earlier = analyses.setdefault(word, [])
        if strict and " " in word and not _has_word_boundaries(word, alternatives[0]):
            cause = f"the morphs do not spell each word of the phrase {word!r}"
            raise InductaError(cause, file=name, line=line, remedy="Give each word its own line")
        if strict and earlier and _list_forms(earlier[0]) != _list_forms(alternatives[0]):
            remedy = "Keep one, or write both on one line with a comma between them"
            cause = f"{word!r} already has another analysis"
            raise InductaError(cause, file=name, line=line, remedy=remedy)
        earlier += alternatives
    return KnownMorphs(analyses)


def _list_forms(analysis: Analysis) -> list[str]:
    return [morpheme.form for morpheme in analysis]


def _has_word_boundaries(phrase: str, analysis: Analysis) -> bool:
    pattern = " ?".join(map(re.escape, _list_forms(analysis)))
    return is_spelled(phrase, analysis) and bool(re.fullmatch(pattern, phrase))


def list_gold_analyses(gold: KnownMorphs) -> dict[str, list[list[str]]]:
    """Return the forms of each analysis in `gold`. A stem in its lexicon is a word of one morph."""
    stems = {m.form: [[m.form]] for m in gold.lexicon if m.label in (STEM, None)}
    return stems | {word: list(map(_list_forms, group)) for word, group in gold.analyses.items()}


def normalize_cell(value: object) -> str:
    """Return `value` as NFC text with single spaces. None becomes the empty string."""
    return "" if value is None else " ".join(as_sentence(str(value)))


def _format_analysis(morphs: str | Sequence[str | Morph]) -> str:
    if not isinstance(morphs, str):
        morphs = " ".join(m if isinstance(m, str) else "/".join(filter(None, m)) for m in morphs)
    return normalize_cell(morphs)


def _find_word_column(sheet: Sheet, column: str | None) -> int | None:
    return sheet.find_column(*filter(None, [column]), *WORD_HEADINGS)


def _parse_analysis_rows(file: DecodedFile, column: str | None) -> Iterator[_Row]:
    sheet = try_parse_sheet(file, _MORPH_HEADINGS)
    if sheet and sheets.find_added_columns(sheet):
        if not (
            corrections := list(sheets.iter_corrections(sheet, _find_word_column(sheet, column)))
        ):
            remedy = f"Edit {sheets.MORPHS}, or put an x under {sheets.CHECKED} where it is correct"
            raise sheet.make_error(
                "no row of this sheet has been corrected or checked", remedy=remedy
            )
        return ((line, word, [analysis]) for line, word, analysis, _ in corrections)
    has_header = sheet and sheet.find_column(*_MORPH_HEADINGS) is not None
    cells = _list_sheet_cells(sheet, column) if sheet and has_header else _list_cells(file, sheet)
    pairs = ((n, normalize_cell(unescape_formula(w)), unescape_formula(m)) for n, w, m in cells)
    return ((line, word, parse_alternatives(morphs, word)) for line, word, morphs in pairs)


def _list_sheet_cells(sheet: Sheet, column: str | None) -> list[tuple[int, str, str]]:
    """Return the line, word and morphs of each row, or of the checked rows if any are."""
    morph_column, word_column = (
        sheet.require_column(*_MORPH_HEADINGS),
        _find_word_column(sheet, column),
    )
    index = sheet.find_column(sheets.CHECKED)
    checked = [
        row for row in sheet.rows if index is not None and sheets.is_checked(row.cells[index])
    ]
    return [
        (line, "" if word_column is None else cells[word_column], cells[morph_column])
        for line, cells in checked or sheet.rows
    ]


def _list_cells(file: DecodedFile, sheet: Sheet | None) -> list[tuple[int, str, str]]:
    """Return the line, word and morphs of each row of a list without a header."""
    if sheet and sheet.header.cells[0].lower() in WORD_HEADINGS and len(sheet.header.cells) == 1:
        sheet.require_column(*_MORPH_HEADINGS)  # raises, because a word list has no such column
    rows = [sheet.header, *sheet.rows] if sheet else parse_plain_rows(file)
    if paired := [(line, cells[0], cells[1]) for line, cells in rows if any(cells[1:2])]:
        return paired  # the words without a second cell are unanalyzed
    # Morfessor's annotations have a space after the word, and commas between its analyses.
    spaced = [(line, *cells[0].partition(" ")[::2]) for line, cells in rows]
    repeats = sum(any(is_spelled(w, a) for a in parse_alternatives(m, w)) for _, w, m in spaced)
    if 2 * repeats > len(rows):
        return spaced
    for line, cells in rows:
        if re.search("[,;]", cells[0]):
            cause = f"expected one analysis, got {cells[0][:60]!r}"
            remedy = "Put a tab between a word and its morphs, or add the header word,morphs"
            raise InductaError(cause, file=file.name, line=line, remedy=remedy)
    return [(line, "", cells[0]) for line, cells in rows]


def check_corrections_read(path: PathLike, known: KnownMorphs, column: str | None = None) -> None:
    """Raise `InductaError` if `path` is a sheet with corrections or check marks not in `known`."""
    if get_extension(path) not in SHEET_SUFFIXES or not os.path.isfile(path):
        return
    raw = read_file(path)
    try:
        file = decode_file(raw, None)
    except InductaError:  # a spreadsheet program saved it in a legacy encoding
        file = decode_file(raw, "latin-1")
    sheet = try_parse_sheet(file, _MORPH_HEADINGS) if raw.data.strip() else None
    if not (sheet and sheets.find_added_columns(sheet)):
        return
    analyses = {word.replace(" ", ""): group for word, group in known.analyses.items()}
    unread = [
        line
        for line, word, analysis, is_new in sheets.iter_corrections(
            sheet, _find_word_column(sheet, column)
        )
        if (group := analyses.get(word.replace(" ", ""))) is None
        or (is_new and analysis not in group)
    ]
    if unread:
        cause = (
            f"this output has corrections or check marks that were not read ({len(unread):,} rows)"
        )
        raise sheet.make_error(cause, unread[0], "Pass it as --known, and write to another file")
