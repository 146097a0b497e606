"""`inducta judge`."""

import inducta
from inducta.cli.model_loading import StartSymbol
from inducta.cli.options.common import Json, Output, Report, Source
from inducta.cli.options.corpus import CorpusOptions
from inducta.cli.options.execution import RunOptions, report_interruption, resolve_output_path
from inducta.cli.options.stimuli import load_language_models, read_frequency_corpus, split_commas
from inducta.cli.output import (
    check_text_output,
    print_warning,
    save_report,
    write_records,
    write_result,
)
from inducta.core.errors import InductaError
from inducta.core.option_types import Normalization
from inducta.storage.path_checks import check_outputs
lazy from inducta.data.aligned_lines import format_row_errors
lazy from inducta.evaluation.judging.accuracy import Judgement
lazy from inducta.evaluation.judging.curves import LearningCurves
lazy from inducta.evaluation.judging.ratings import RatingJudgement
lazy from inducta.evaluation.learning_curves import compute_learning_curves


def judge(
    *models: str,
    pairs: Source | None = None,
    good: str | None = None,
    bad: str | None = None,
    choices: int = 2,
    answer: int | None = None,
    prediction: str | None = None,
    sentence_column: str | None = None,
    rating_column: str | None = None,
    per: Normalization | None = None,
    lexicon: str | None = None,
    frequency_corpus: str | None = None,
    train: list[str] | None = None,
    corpus: Source | None = None,
    sizes: str | None = None,
    seeds: int | None = None,
    in_order: bool = False,
    start: StartSymbol = None,
    output: Output = None,
    report: Report = None,
    json: Json = False,
    run: RunOptions = RunOptions(),
    reading: CorpusOptions = CorpusOptions(),
) -> int:
    """Test and compare models on minimal pairs, SyntaxGym suites or acceptability ratings.

    Args:
        models: Grammars, models saved by inducta train, ARPA files, or hf:NAME.
        pairs: A file or directory of items: Zorro's text (a bad line, then a good one), BLiMP's
            JSON lines, SyntaxGym suites, CoLA, or a table with the columns good and bad, or
            sentence and rating.
        good: Instead of --pairs, a file of grammatical sentences.
        bad: The ungrammatical counterparts of --good, line by line.
        choices: The number of lines in each item of a text file.
        answer: Which of those lines is the grammatical one, counting from 1.
        prediction: A SyntaxGym formula that replaces the predictions of a suite.
        sentence_column: In a table of ratings, the column of sentences (default: sentence).
        rating_column: The column of labels or ratings (default: label or rating).
        per: Compare log probability per sentence (the default for pairs) or per word.
        lexicon: A tagged corpus, used to tag the items for a model that was trained on its tags.
        frequency_corpus: Subtract each sentence's unigram log probability in this corpus (SLOR).
        train: For learning curves, a kind to train on samples of --corpus: ngram, hmm, srn, gru,
            lstm or transformer, with any options, as in ngram:order=2. Repeat it for several.
        corpus: The training corpus of --train.
        sizes: The sample sizes in words, separated by commas (default: five, up to the whole).
        seeds: The number of samples and runs at each size (default: 3).
        in_order: Take each sample from the start of the corpus, instead of at random.
        output: Write one row for each model and item, or with --train for each run and paradigm:
            .csv, .xlsx, or else tab-separated.
    """
    if not (models or train):
        raise InductaError(
            "at least one MODEL is required", remedy="inducta judge MODEL --pairs FILE"
        )
    if not (source := pairs or good) or (pairs and good) or bool(good) != bool(bad):
        raise InductaError("specify either --pairs, or both --good and --bad")
    if bool(train) != bool(corpus) or (not train and (sizes or seeds is not None or in_order)):
        raise InductaError("a learning curve needs both --train KIND and --corpus FILE")
    inputs = [*models, pairs, good, bad, lexicon, frequency_corpus, corpus, reading.mapping]
    check_outputs([output, report, run.checkpoint], [*inputs, reading.classes_from])
    check_text_output(output, json)
    items = inducta.read_items(
        source,
        bad=bad,
        choices=choices,
        answer=answer,
        encoding=reading.encoding,
        prediction=prediction,
        sentence_column=sentence_column,
        rating_column=rating_column,
    )
    loaded = load_language_models(models, start, reading.encoding)
    if models:
        reading.check_classes_from(source)
    lexicon = lexicon or reading.classes_from
    tagged = reading.read_corpus(lexicon, prefer_tags=True) if lexicon else None
    counted = read_frequency_corpus(frequency_corpus, reading.encoding)
    result: Judgement | RatingJudgement | LearningCurves
    if train and corpus:
        with run.as_keywords() as run_options:
            result = compute_learning_curves(
                [
                    kind
                    for text in train
                    for kind in ([text] if ":" in text else split_commas(text))
                ],
                reading.read_corpus(corpus, training=tagged),
                items,
                sizes=_parse_sizes(sizes) if sizes else None,
                seeds=3 if seeds is None else seeds,
                in_order=in_order,
                models=loaded or None,
                per=per,
                lexicon=tagged,
                frequency_corpus=counted,
                **run_options,
            )
    else:
        result = inducta.judge(loaded, items, per=per, lexicon=tagged, frequency_corpus=counted)
    if (output := resolve_output_path(output, result.interrupted)) or json:
        write_result(
            lambda path: write_records(result.rows(), path), output, json and result.to_json()
        )
    if not json:
        print(result, flush=True)
    save_report(result, resolve_output_path(report, result.interrupted))
    for message in format_row_errors(result.errors, "Item"):
        print_warning(message)
    for model in () if lexicon or isinstance(result, LearningCurves) else result.models:
        if all(trial.unknown_word_count for trial in model.trials):
            print_warning(
                f"Every item has a word unknown to {model.name}. For a tag model, use --lexicon."
            )
    return report_interruption(result.interrupted, run.checkpoint)


def _parse_sizes(text: str) -> list[int]:
    try:
        return [int(float(size)) for size in split_commas(text)]
    except (ValueError, OverflowError) as error:
        cause = f'sizes must be numbers of words, got "{text}"'
        raise InductaError(cause, remedy="For example: --sizes 10000,1e5,1e6") from error
