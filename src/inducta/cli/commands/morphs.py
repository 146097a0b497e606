"""`inducta morphs`."""

from pathlib import Path

from inducta.cli.options.common import Encoding, Json, Output, Report, Source
from inducta.cli.options.execution import RunOptions, resolve_output_path
from inducta.cli.options.inference import (
    AnalysisTier,
    GraphemeFile,
    InferenceOptions,
    PrintGrammar,
    Save,
    check_result_formats,
    list_possible_suffixes,
    report_advice,
    resolve_outputs,
    select_tier,
)
from inducta.cli.output import print_warning, save_output, save_report, write_result, write_text
from inducta.storage.path_checks import check_outputs
lazy from inducta.adaptor.segmentation import morphemes
lazy from inducta.data.corpora.graphemes import Graphemes
lazy from inducta.data.morph_analyses import (
    as_affixes,
    as_analyses,
    check_corrections_read,
    list_gold_analyses,
)
lazy from inducta.data.word_lists import read_words
lazy from inducta.evaluation.segmentation import SegmentationScores, score_morphs, select_closest


def morphs(
    words: Source,
    /,
    *,
    column: str | None = None,
    tier: str | None = None,
    model: str = "prefixes-stem-suffixes",
    affixes: Path | None = None,
    known: Path | None = None,
    graphemes: GraphemeFile = None,
    gold: Path | None = None,
    analysis_tier: AnalysisTier = None,
    print_grammar: PrintGrammar = False,
    save: Save = None,
    output: Output = None,
    json: Json = False,
    report: Report = None,
    encoding: Encoding = None,
    inference: InferenceOptions = InferenceOptions(),
    run: RunOptions = RunOptions(),
) -> int:
    """Split words into prefixes, stems and suffixes.

    Args:
        words: A word list, running text, a spreadsheet, or a field file.
        column: The heading of the words in a spreadsheet.
        tier: The tier of the words in a file that has tiers.
        model: prefixes-stem-suffixes or stem-suffix; a grammar file; or a model from --save, which
            learns from --known and --affixes without sampling again.
        affixes: A file of known affixes, written as ni- and -ka, or a lexicon.
        known: A file of correct analyses, to keep and learn from: ni-som-a on each line, a sheet
            from -o that you have corrected, an interlinear text, or a lexicon.
        gold: A file of correct analyses, used only to score the result.
        output: Write to this file. An .xlsx or .csv file has the input rows with the labelled
            morphs, a confidence and alternatives. With the extension of an ELAN, FLEx, Toolbox or
            TextGrid input, it is a copy of the input with new tiers.
    """
    output, save = resolve_outputs(output, save)
    inputs = [words, model, affixes, known, graphemes, gold]
    check_outputs([output, save, report, run.checkpoint], inputs)
    check_result_formats(output, save, json, *list_possible_suffixes(print_grammar))
    word_list = read_words(words, column=column, tier=tier, encoding=encoding)
    for message in word_list.notices:
        print_warning(message)
    inventory = graphemes and Graphemes.load(graphemes, encoding)
    if print_grammar:
        write_text(morphemes.morph_grammar(word_list, model=model, graphemes=inventory), output)
        return 0
    documents = word_list.documents
    check_result_formats(output, save, json, *(documents.output_extensions if documents else ()))
    annotated, gold_analyses = (
        as_analyses(
            path,
            column=column,
            tier=select_tier(path, words, tier),
            analysis_tier=analysis_tier,
            encoding=encoding,
            strict=strict,
        )
        for path, strict in ((known, True), (gold, False))
    )
    for message in dict.fromkeys([*annotated.notices, *gold_analyses.notices]):
        print_warning(message)
    if known:
        counts = len(annotated.analyses), len(annotated.lexicon)
        print_warning("{}: {:,} known analyses, {:,} listed morphemes.".format(known, *counts))
    if output:
        check_corrections_read(output, annotated, column)
    gold_forms = list_gold_analyses(gold_analyses)
    if gold:  # fails early
        entries = {entry: entry for entry in word_list.entries}
        score_morphs(entries, {word: group[0] for word, group in gold_forms.items()})
    with run.as_keywords() as run_keywords:
        result = morphemes.morphs(
            word_list,
            model=model,
            affixes=as_affixes(affixes, encoding),
            known=annotated,
            graphemes=inventory,
            **vars(inference),
            **run_keywords,
        )
    output, save = (resolve_output_path(path, result.interrupted) for path in (output, save))
    scores = _score_result(result, gold_forms) if gold else None

    def write_analyses(path: Path | None) -> None:
        sheet_suffixes = (".xlsx", ".csv", ".tsv") if word_list.sheet else (".xlsx", ".csv")
        if path:  # it may have been corrected during the run
            check_corrections_read(path, annotated, column)
        if path and path.suffix.lower() in sheet_suffixes:
            result.save_sheet(path)
        elif path and documents and documents.is_copy_name(path):
            for message in result.save_document(path):
                print_warning(message)
        else:
            write_text(f"{result}\n", path)

    write_result(write_analyses, output, json and result.to_json() | {"scores": scores})
    save_output(result.model.save, save)
    save_report(result, report, scores=scores)
    if word_list.sheet and not output and not json:
        print_warning("Add -o FILE.xlsx or -o FILE.csv to write the input rows with analyses.")
    if scores and not json:
        print_warning(str(scores))
    if scores and (count := len(gold_forms) - scores.scored):
        print_warning(
            f"Gold words not scored (known, absent, or not spelled by their morphs): {count:,}."
        )
    return report_advice(result, save, run.checkpoint)


def _score_result(
    result: morphemes.Morphology, gold: dict[str, list[list[str]]]
) -> SegmentationScores:
    """Score each word against the closest of its analyses. Known words count only if all are."""
    analyses = [analysis for word, analysis in result.words.items() if word in gold]
    analyses = [analysis for analysis in analyses if not analysis.known] or analyses
    found = {analysis.word: analysis.morphs for analysis in analyses}
    underlying = {analysis.word: analysis.morphemes for analysis in analyses}
    closest = {word: select_closest(underlying[word], gold[word]) for word in found}
    return score_morphs(found, closest, underlying=underlying)
