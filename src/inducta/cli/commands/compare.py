"""`inducta compare`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

import inducta
from inducta.cli.model_loading import load_grammar
from inducta.cli.options.common import Json, Output, Report, Source
from inducta.cli.options.corpus import CorpusOptions
from inducta.cli.options.execution import RunOptions, report_interruption, resolve_output_path
from inducta.cli.output import print_json, print_warning, save_output, save_report
from inducta.core.option_types import RepeatMode, ScoreName
from inducta.storage.path_checks import check_outputs
lazy from inducta.induction.comparison import grammar_files
lazy from inducta.induction.comparison.batch import TABLE_FILE_NAME


def compare(
    corpus: Source,
    /,
    *others: str,
    grammar: Annotated[list[str] | None, Parameter(negative_iterable=())] = None,
    hmm: bool = False,
    no_search: bool = False,
    score: ScoreName = "integrated",
    count: RepeatMode = "inferred",
    by: Literal["age", "frequency"] | None = None,
    test: str | None = None,
    bootstrap: int = 0,
    controls: int = 0,
    seeds: int = 1,
    output: Output = None,
    report: Report = None,
    json: Json = False,
    run: RunOptions = RunOptions(),
    reading: CorpusOptions = CorpusOptions(),
) -> int:
    """Rank the flat, one-state, regular and context-free grammar families on a corpus.

    Args:
        corpus: Text, CHAT, CoNLL-U or bracketed trees: a file, directory or zip, or
            example:child-speech.
        others: More corpora. Each is compared separately, and the verdicts form one table.
        grammar: Your own grammar, scored unchanged and after a search from it. May be repeated.
        hmm: Also include the regular grammar of a Bayesian trigram HMM.
        no_search: Score only your grammars, Markov chains, and the flat and one-state grammars.
        score: The Bayesian score. integrated integrates out rule probabilities; perfors discretizes
            them.
        count: Count a repeated sentence once (types), each time (tokens), or as often as a model
            of repetition infers.
        by: Repeat the comparison on nested subcorpora, selected by age or frequency.
        test: A held-out corpus on which to score the grammars.
        bootstrap: Resample the utterances this many times, and count each family's wins.
        controls: Repeat the comparison on this many corpora sampled from the best finite-state
            model.
        seeds: Run each corpus with this many consecutive seeds.
        output: Save the grammars, and any table of verdicts, in this directory.
    """
    inputs = [corpus, *others, *(grammar or ()), test, reading.mapping]
    grammars = grammar_files.assign_unique_names(
        (Path(path).stem, load_grammar(path, None, reading.encoding)) for path in grammar or ()
    )
    stems = [*grammars, *["hmm"] * hmm]
    names = [*grammar_files.RESERVED_NAMES, *stems, *(f"{stem}, searched" for stem in stems)]
    file_names = [TABLE_FILE_NAME, *map(grammar_files.to_file_name, names)]
    check_outputs([report, run.checkpoint], inputs, directory=output, names=file_names)
    corpora = [reading.read_corpus(corpus, prefer_tags=True)]
    shared = corpora[0] if test or grammar else None  # these need the same word classes throughout
    corpora += [reading.read_corpus(source, prefer_tags=True, training=shared) for source in others]
    is_tagged = corpora[0].tokens in ("tags", "categories")
    held_out = (
        replace(reading, ages=None).read_corpus(test, prefer_tags=is_tagged, training=corpora[0])
        if test
        else None
    )
    options: dict[str, Any] = {"grammars": grammars, "score": score, "count": count, "hmm": hmm}
    options |= {"search": not no_search, "by": by, "test": held_out}
    options |= {"bootstrap": bootstrap, "controls": controls}
    with run.as_keywords() as run_options:
        result = (
            inducta.compare_corpora(corpora, seeds=seeds, **options, **run_options)
            if others or seeds != 1
            else inducta.compare(corpora[0], **options, **run_options)
        )
    if save_output(result.save, resolve_output_path(output, result.interrupted)):
        print_warning(f"Wrote the grammars to {output}")
    save_report(result, report)
    if json:
        print_json(result.to_json())
    else:
        print(result)
    return report_interruption(result.interrupted, run.checkpoint)
