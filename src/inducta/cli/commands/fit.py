"""`inducta fit`."""

from typing import Annotated, Literal

from cyclopts import Parameter

from inducta.cli.model_loading import StartSymbol, load_grammar
from inducta.cli.options.common import CheckpointFile, Json, Output, Source
from inducta.cli.options.corpus import CorpusOptions
from inducta.cli.options.execution import report_interruption, resolve_output_path
from inducta.cli.output import print_json, print_warning, save_output, show_progress
from inducta.core.errors import add_error_location
from inducta.core.option_types import CountMode
from inducta.storage.output_formats import GRAMMAR_SUFFIXES, check_output_format
from inducta.storage.path_checks import check_outputs
lazy from inducta.grammar import estimation
lazy from inducta.grammar.formats import select_format


def fit(
    grammar: Source,
    corpus: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    /,
    *,
    method: Literal["em", "vb", "count"] | None = None,
    iterations: int | None = None,
    alpha: float = 1.0,
    count: CountMode = "tokens",
    start: StartSymbol = None,
    output: Output = None,
    json: Json = False,
    checkpoint: CheckpointFile = None,
    reading: CorpusOptions = CorpusOptions(),
) -> int:
    """Estimate a grammar's probabilities from sentences, or extract a grammar from trees.

    Args:
        grammar: A grammar in NLTK's or Johnson's format; or, without CORPUS, a file of bracketed
            trees.
        corpus: The sentences or trees to fit the grammar to.
        method: Inside-outside (em, the default), variational Bayes (vb), or counting in trees
            (count).
        iterations: The exact number of iterations (default: until convergence).
        alpha: The Dirichlet concentration of vb. Values below 1 favour few rules.
        count: Weight each sentence by its frequency (tokens), or equally (types).
        output: Save the grammar to this file, in Johnson's format if the name ends in .lt.
    """
    check_outputs([output, checkpoint], [grammar, corpus, reading.mapping, reading.classes_from])
    check_output_format(output, GRAMMAR_SUFFIXES)
    model = load_grammar(grammar, start, reading.encoding) if corpus else None
    if model and output and select_format(output) == "johnson":
        with add_error_location(output):
            model.to_text("johnson")  # fitting keeps the symbols, so this fails if saving would
    if model and corpus:
        sentences = reading.read_model_input(corpus, [model.vocabulary])
    else:
        sentences = reading.read_corpus(grammar)
    with show_progress() as progress:
        result = estimation.fit(
            model,
            sentences,
            method=method,
            iterations=iterations,
            alpha=alpha,
            count=count,
            checkpoint=checkpoint,
            progress=progress,
        )
    is_saved = save_output(result.grammar.save, resolve_output_path(output, result.interrupted))
    if json:
        print_json(result.to_json() | {"dropped": sentences.dropped})
    elif is_saved:
        print(result)
    else:
        print(result.grammar.to_text(), end="")
        print_warning(str(result))
    return report_interruption(result.interrupted, checkpoint)
