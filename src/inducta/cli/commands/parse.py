"""`inducta parse`."""

import sys
from functools import partial

from inducta.cli.model_loading import StartSymbol, load_grammar
from inducta.cli.options.common import Json, Output, Seed, Source
from inducta.cli.options.corpus import CorpusOptions
from inducta.cli.output import check_text_output, print_warning, write_result, write_text
from inducta.core.errors import InductaError, check_minimum
from inducta.core.option_types import IncrementalMethod
from inducta.storage.path_checks import check_outputs
lazy from inducta.data.aligned_lines import format_row_errors
lazy from inducta.grammar.corpus_parsing import CorpusParse, IncrementalCorpusParse


def parse(
    grammar: Source,
    corpus: Source,
    /,
    *,
    count_parses: bool = False,
    brackets: bool = False,
    best: int | None = None,
    sample: int | None = None,
    incremental: IncrementalMethod | None = None,
    width: int = 20,
    start: StartSymbol = None,
    output: Output = None,
    json: Json = False,
    seed: Seed = 0,
    reading: CorpusOptions = CorpusOptions(),
) -> None:
    """Find each sentence's best tree and its probability.

    Args:
        grammar: A grammar in NLTK's or Johnson's format.
        corpus: The sentences.
        count_parses: Print the number of parses and a tab before each tree.
        brackets: Print each bracket of the best tree with its probability under the grammar.
        best: List this many most probable trees for each sentence, each after its log probability.
        sample: List this many random trees for each sentence.
        incremental: Parse word by word, and show the --best analyses (default: 3) after each word.
        width: With --incremental, the number of analyses or particles to keep.
        output: Write to this file.
    """
    if sample is not None and (best is not None or incremental):
        raise InductaError("--sample cannot be combined with --best or --incremental")
    if brackets and (best is not None or sample is not None or incremental):
        raise InductaError("--brackets cannot be combined with --best, --sample or --incremental")
    check_minimum("--best", best or 0, 0)
    check_minimum("--sample", sample or 0, 0)
    check_outputs([output], [grammar, corpus, reading.mapping, reading.classes_from])
    check_text_output(output, json)
    model = load_grammar(grammar, start, reading.encoding)
    inputs = model, grammar, reading.read_model_input(corpus, [model.vocabulary], keep_rows=True)
    if count_parses:
        sys.set_int_max_str_digits(0)
    result = (
        IncrementalCorpusParse(*inputs, incremental, width, best or 3, seed)
        if incremental
        else CorpusParse(*inputs, count_parses, best, sample, seed, brackets)
    )
    write_result(partial(write_text, str(result)), output, json and result.to_json())
    for message in format_row_errors(result.lines.errors):
        print_warning(message)
    if isinstance(result, CorpusParse) and result.unparsed:
        total = sum(not utterance.is_blank for utterance in result.corpus.utterances)
        warning = f"No parse for {len(result.unparsed):,} of {total:,} sentences."
        if unknown := result.unknown_words:
            warning += f" Unknown words: {' '.join(unknown[:8])}"
        print_warning(warning + (f" and {len(unknown) - 8:,} more" if len(unknown) > 8 else ""))
