"""`inducta segment`."""

from dataclasses import replace
from pathlib import Path

from inducta.cli.options.common import Json, Output, Report, Source
from inducta.cli.options.corpus import CorpusOptions
from inducta.cli.options.execution import RunOptions, resolve_output_path
from inducta.cli.options.inference import (
    AnalysisTier,
    GraphemeFile,
    InferenceOptions,
    PrintGrammar,
    Save,
    check_result_formats,
    list_possible_suffixes,
    read_lines,
    report_advice,
    resolve_outputs,
    select_tier,
)
from inducta.cli.output import print_warning, save_output, save_report, write_result, write_text
from inducta.core.errors import InductaError
from inducta.storage.path_checks import check_outputs
lazy from inducta.adaptor.segmentation import words
lazy from inducta.data.corpora.formats.field_formats import DOCUMENT_CLASSES
lazy from inducta.data.corpora.graphemes import Graphemes
lazy from inducta.data.field_documents import open_input
lazy from inducta.data.fieldwork.document import TierOptions
lazy from inducta.data.known_words import as_known_words
lazy from inducta.evaluation.segmentation import check_gold, score_unknown_lines


def segment(
    text: Source,
    /,
    *,
    model: str = "auto",
    vowels: str | None = None,
    graphemes: GraphemeFile = None,
    known: Path | None = None,
    lexicon: Path | None = None,
    gold: Path | None = None,
    analysis_tier: AnalysisTier = None,
    print_grammar: PrintGrammar = False,
    save: Save = None,
    output: Output = None,
    json: Json = False,
    report: Report = None,
    inference: InferenceOptions = InferenceOptions(),
    run: RunOptions = RunOptions(),
    corpus_options: CorpusOptions = CorpusOptions(),
) -> int:
    """Find the words in unspaced text.

    Args:
        text: One utterance per line, in any script, or a field file. Spaces are ignored.
        model: auto, pcfg, unigram, colloc, colloc3-syllable or function-words; a grammar file; or a
            model from --save, which learns from --known and --lexicon without sampling again.
        vowels: The vowels, as in aeiou, for a model with syllables. By default they are inferred.
        known: Correctly segmented lines to learn from. They need not be in the text.
        lexicon: A word list or a dictionary, whose words are favoured.
        gold: The same text with the correct spaces, used only to score the result.
        output: Write to this file. With the extension of an ELAN, FLEx, Toolbox or TextGrid input,
            it is a copy of the input with a new tier.
    """
    output, save = resolve_outputs(output, save)
    inputs = [text, model, graphemes, known, lexicon, gold, corpus_options.mapping]
    check_outputs([output, save, report, run.checkpoint], inputs)
    check_result_formats(output, save, json, *list_possible_suffixes(print_grammar))
    lines = read_lines(text, corpus_options)
    alphabet = Graphemes.from_source(graphemes, corpus_options.encoding)
    if print_grammar:
        grammar = words.word_grammar(lines, model=model, vowels=vowels, graphemes=alphabet)
        write_text(grammar, output)
        return 0
    tier, encoding, documents = corpus_options.tier, corpus_options.encoding, None
    if output and text != "-" and lines.corpus.format in DOCUMENT_CLASSES:
        documents = open_input(
            text, TierOptions(tier, None, encoding), corpus_options.format
        ).documents
    check_result_formats(output, save, json, *(documents.output_extensions if documents else ()))
    if documents and documents.is_copy_name(output) and corpus_options.speakers:
        raise InductaError("a copy of the input needs every speaker", remedy="Omit --speakers")
    known_tier = analysis_tier or select_tier(known, text, tier)
    known_words = as_known_words(known, lexicon, tier=known_tier, encoding=encoding)
    expected = lines.symbols if lines.has_word_tags else None
    if gold:
        gold_options = replace(corpus_options, tier=analysis_tier or select_tier(gold, text, tier))
        expected = read_lines(str(gold), gold_options).symbols
        check_gold(lines.symbols, expected, str(gold))
    with run.as_keywords() as run_keywords:
        result = words.segment(
            lines,
            model=model,
            vowels=vowels,
            graphemes=alphabet,
            known=known_words,
            **vars(inference),
            **run_keywords,
        )
    output, save = (resolve_output_path(path, result.interrupted) for path in (output, save))
    scores = (
        score_unknown_lines(result.utterances, expected, known_words.lines) if expected else None
    )

    def write_lines(path: Path | None) -> None:
        if not (path and documents and documents.is_copy_name(path)):
            return write_text(f"{result}\n", path)
        for message in documents.write_words(path, result.utterances):
            print_warning(message)

    write_result(write_lines, output, json and result.to_json() | {"scores": scores})
    save_output(result.model.save, save)
    save_report(result, report, scores=scores)
    detail = f", with the vowels {' '.join(result.model.vowels)}" if result.model.vowels else ""
    print_warning(f"Model: {result.model.name}{detail}.")
    if any(known_words):
        counts = len(known_words.lines), len(known_words.lexicon)
        print_warning("Known lines: {:,}. Listed words: {:,}.".format(*counts))
    if result.underived:
        print_warning(f"Unsegmented spans that the grammar cannot derive: {result.underived:,}.")
    if scores and not json:
        print_warning(str(scores))
    return report_advice(result, save, run.checkpoint)
