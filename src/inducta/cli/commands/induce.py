"""`inducta induce`."""

from functools import partial
from pathlib import Path
from typing import Any

import inducta
from inducta.cli.model_loading import load_grammar
from inducta.cli.options.common import Json, Output, Report, Source
from inducta.cli.options.corpus import CorpusOptions
from inducta.cli.options.execution import RunOptions, report_interruption, resolve_output_path
from inducta.cli.output import print_json, print_warning, save_output, save_report, write_text
from inducta.core.errors import InductaError
from inducta.core.option_types import Aim, CountMode, Direction, Family, ScoreName, SearchName
from inducta.storage.output_formats import GRAMMAR_SUFFIXES, check_output_format
from inducta.storage.path_checks import check_outputs
lazy from inducta.evaluation.brackets import has_scorable_trees


def induce(
    corpus: Source,
    /,
    *,
    family: Family = "context-free",
    aim: Aim = "compression",
    direction: Direction | None = None,
    score: ScoreName | None = None,
    count: CountMode = "tokens",
    grammar: str | None = None,
    search: SearchName | None = None,
    posterior: bool = False,
    smooth: float = 0.0,
    bits: bool = False,
    gold: str | None = None,
    save_brackets: Path | None = None,
    output: Output = None,
    report: Report = None,
    json: Json = False,
    run: RunOptions = RunOptions(),
    reading: CorpusOptions = CorpusOptions(),
) -> int:
    """Learn a readable grammar from raw sentences.

    Args:
        corpus: Text, CHAT, CoNLL-U or bracketed trees: a file, directory or zip, or
            example:child-speech.
        family: The most general grammar family to search.
        aim: Minimize the description length of the corpus, or learn its constituent structure.
        direction: With --aim trees, the branching direction (default: inferred).
        score: The objective: a Bayesian score (default: integrated), or the length of a two-part
            (dowman) or one-part (adaptive) code.
        count: Count a repeated sentence each time (tokens) or once (types).
        grammar: Your own grammar, from which the search starts.
        search: The search algorithm (default: grow-prune). With none, --grammar is only fitted and
            scored.
        posterior: Sample grammars from the posterior, and output their mixture.
        smooth: Reserve this probability for unseen words and sentences, as in --smooth 0.001.
        bits: Show the description length of each rule.
        gold: Score the best parses against this treebank or CoNLL-U file (default: the corpus, if
            it is one).
        save_brackets: With --aim trees, write the corpus here with each bracket's probability.
        output: Save the grammar here, in Johnson's format if the name ends in .lt.
    """
    if not 0 <= smooth < 1:
        raise InductaError(f"--smooth must be a probability below 1, got {smooth}")
    optional = {"score": score, "search": search, "grammar": grammar, "direction": direction}
    options: dict[str, Any] = {name: value for name, value in optional.items() if value}
    if aim == "trees":
        options["aim"] = aim
    if posterior and (unsupported := [*options, *["bits"] * bits, *["report"] * bool(report)]):
        raise InductaError(f"--{unsupported[0]} does not apply to --posterior")
    inputs = [corpus, grammar, gold, reading.mapping, reading.classes_from]
    check_outputs([output, save_brackets, report, run.checkpoint], inputs)
    check_output_format(save_brackets, (".txt",))
    check_output_format(output, GRAMMAR_SUFFIXES)
    if save_brackets and aim != "trees":
        raise InductaError(f"--save-brackets requires --aim trees, got --aim {aim}")
    if grammar:
        options["grammar"] = load_grammar(grammar, None, reading.encoding)
    training = reading.read_corpus(corpus)
    treebank = reading.read_corpus(gold, training=training) if gold else training
    if gold and not has_scorable_trees(treebank):
        raise InductaError("--gold has no trees of 2 to 20 words", file=gold)

    learn: Any = inducta.sample_grammars if posterior else inducta.induce
    with run.as_keywords() as run_options:
        result = learn(training, family=family, count=count, **options, **run_options)
    learned = inducta.smoothed(result.grammar, smooth) if smooth else result.grammar
    output = resolve_output_path(output, result.interrupted)
    is_saved = save_output(learned.save, output)
    if save_brackets:
        lines = "".join(f"{bracketing}\n" for bracketing in result.bracketings)
        save_output(
            partial(write_text, lines), resolve_output_path(save_brackets, result.interrupted)
        )
    save_report(result, report)
    is_scored = has_scorable_trees(treebank) and (gold or not posterior) and not result.interrupted
    brackets = inducta.score_brackets(learned, treebank) if is_scored else None
    if json:
        extra = {"brackets": brackets.to_json()} if brackets else {}
        print_json(result.to_json() | {"grammar": learned.to_text()} | extra)
    elif bits or (posterior and is_saved):
        print(result, flush=True)
    else:
        if not (aim == "trees" and is_saved):  # a tree grammar has thousands of rules
            print(learned, flush=True)
        print_warning(result.description())
    if brackets and not json:
        print_warning(str(brackets))
    return report_interruption(result.interrupted, run.checkpoint)
