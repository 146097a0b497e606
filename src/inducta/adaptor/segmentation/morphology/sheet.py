"""The rows of a correction sheet."""

from collections.abc import Mapping, Sequence

from inducta.adaptor.segmentation.morphology.analysis import WordAnalysis
from inducta.data import correction_sheets as sheets
from inducta.data.fieldwork.interlinear import Analysis
from inducta.data.spreadsheets.sheet import Sheet
from inducta.data.spreadsheets.writer import Cell, unescape_formula


def build_rows(
    analyses: Sequence[WordAnalysis],
    source: Sheet | None,
    supplied: Mapping[str, Analysis],
    suggested: Sequence[str],
) -> list[list[Cell]]:
    """Return a header, and each row of `source` with its analysis replacing any earlier one.

    supplied : what the user gave for each known word.
    suggested : the words to check next, in order.
    """
    header, rows = ["word"], [[analysis.word] for analysis in analyses]
    if source:
        replaced = sheets.find_added_columns(source).values()
        kept = [index for index in range(len(source.header.cells)) if index not in replaced]
        all_rows = source.header, *source.rows
        header, *rows = ([unescape_formula(row.cells[i]) for i in kept] for row in all_rows)
    existing = {heading.casefold() for heading in header}
    added = [
        sheets.ADDED_HEADING_TEMPLATE.format(heading) if heading in existing else heading
        for heading in sheets.ADDED_HEADINGS
    ]
    ranks = {word: rank for rank, word in enumerate(suggested, 1)}
    table: list[list[Cell]] = [[*header, *added]]
    for row, analysis in zip(rows, analyses, strict=True):
        cells = _format_cells(analysis, supplied.get(analysis.word, ())) if analysis.word else {}
        cells[sheets.CHECK_NEXT] = ranks.pop(analysis.word, "")
        table.append([*row, *(cells.get(heading, "") for heading in sheets.ADDED_HEADINGS)])
    return table


def _format_cells(analysis: WordAnalysis, supplied: Analysis) -> dict[str, Cell]:
    if analysis.error:
        return {sheets.ALTERNATIVES: f"Not analysed: {analysis.error}"}
    alternatives = (f"{' '.join(morphs)} ({prob:.2f})" for morphs, prob in analysis.alternatives)
    glosses, underlying = analysis.glosses, analysis.underlying
    is_supplied = {
        sheets.MORPHS: analysis.known,
        sheets.LABELED_MORPHS: any(morpheme.label for morpheme in supplied),
        sheets.UNDERLYING: any(morpheme.underlying for morpheme in supplied),
        sheets.GLOSSES: any(morpheme.gloss for morpheme in supplied),
    }
    is_changed = " ".join(underlying).lower() != " ".join(analysis.morphs).lower()
    glosses = tuple(gloss.replace(" ", ".") or sheets.UNKNOWN_GLOSS for gloss in glosses)
    cells: dict[str, Cell] = {
        sheets.MORPHS: " ".join(analysis.morphs),
        sheets.LABELED_MORPHS: analysis.labelled,
        sheets.CONFIDENCE: round(analysis.confidence, 2),
        sheets.ALTERNATIVES: "; ".join(alternatives),
        sheets.UNDERLYING: " ".join(underlying) * is_changed,
        sheets.GLOSSES: " ".join(glosses) * any(analysis.glosses),
        sheets.CHECKED: "x" * analysis.known,
    }
    headings = [heading for heading, value in is_supplied.items() if value]
    return cells | {sheets.FINGERPRINT: sheets.make_fingerprint(cells, headings)}
