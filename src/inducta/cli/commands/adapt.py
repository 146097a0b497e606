"""`inducta adapt`."""

from functools import partial
from typing import Annotated

from cyclopts import Parameter

from inducta.cli.options.common import Json, Output, Report, Source
from inducta.cli.options.corpus import CorpusOptions
from inducta.cli.options.execution import RunOptions, report_interruption, resolve_output_path
from inducta.cli.options.inference import (
    InferenceOptions,
    Save,
    check_result_formats,
    read_lines,
    resolve_outputs,
)
from inducta.cli.output import print_warning, save_output, save_report, write_result, write_text
from inducta.core.errors import check_choice
from inducta.storage.path_checks import check_outputs
lazy from inducta.adaptor.adapt import adapt as run_adapt
lazy from inducta.adaptor.model import AdaptorModel, read_grammar_or_model


def adapt(
    grammar: Source,
    corpus: Source,
    /,
    *,
    cached: Annotated[str | None, Parameter(name="--list")] = None,
    save: Save = None,
    output: Output = None,
    json: Json = False,
    report: Report = None,
    inference: InferenceOptions = InferenceOptions(),
    run: RunOptions = RunOptions(),
    corpus_options: CorpusOptions = CorpusOptions(),
) -> int:
    """Train any adaptor grammar, and print the most probable tree of each line.

    Args:
        grammar: A grammar in py-cfg's format, or a model from --save to apply without training.
        corpus: Lines of terminals, separated by spaces.
        cached: Print the cached yields of this adapted nonterminal, with counts, instead of the
            trees.
        output: Write to this file.
    """
    output, save = resolve_outputs(output, save)
    check_outputs([output, save, report, run.checkpoint], [grammar, corpus, corpus_options.mapping])
    check_result_formats(output, save, json)
    source = read_grammar_or_model(grammar, AdaptorModel, corpus_options.encoding)
    adapted = (source.grammar if isinstance(source, AdaptorModel) else source).adaptors
    if cached is not None:
        check_choice("--list", cached, adapted)
    lines = read_lines(corpus, corpus_options)
    with run.as_keywords() as run_keywords:
        result = run_adapt(source, lines, **vars(inference), **run_keywords)
    output, save = (resolve_output_path(path, result.interrupted) for path in (output, save))
    if cached is None:
        text = f"{result}\n"
    else:
        yields = result.model.cached(cached)
        text = "".join(f"{' '.join(symbols)}\t{n:.10g}\n" for symbols, n, _ in yields)
    write_result(partial(write_text, text), output, json and result.to_json())
    save_output(result.model.save, save)
    save_report(result, report)
    for reason, count in result.unparsed.items():
        print_warning(f"Lines without a tree ({reason}): {count:,}.")
    if result.run:
        print_warning(str(result.run))
    return report_interruption(result.interrupted, run.checkpoint)
