"""`inducta learn`, with one subcommand per model of acquisition."""

from functools import partial

from cyclopts import App

import inducta
from inducta.cli import output as out
from inducta.cli.options.common import CorpusSource, Encoding, Jobs, Json, Output, Seed, Source
from inducta.cli.options.corpus import CorpusOptions
from inducta.core.option_types import Effort
from inducta.storage.output_formats import GRAMMAR_SUFFIXES, check_output_format
from inducta.storage.path_checks import check_outputs
lazy from inducta.acquisition.common import LearningResult

learn = App(name="learn", help="Learn overhypotheses, predicability, phonology or parameters.")


def _print_result(result: LearningResult, json: bool) -> None:
    for note in result.notes:
        out.print_warning(note)
    print(out.format_json(result.to_json()).rstrip() if json else result)


@learn.command
def overhypotheses(
    table: Source,
    /,
    *,
    category: str = "category",
    feature: list[str] | None = None,
    kinds: bool = False,
    effort: Effort = "normal",
    seed: Seed = 0,
    json: Json = False,
    encoding: Encoding = None,
) -> None:
    """Learn which features categories keep constant, and classify the rows without a category.

    Args:
        table: One row per object, with its category, its features and optionally a count.
        category: The heading of the category column.
        feature: Use this column as a feature (repeatable; default: all).
        kinds: Discover kinds of category, each with its own overhypotheses.
        effort: How long to sample.
    """
    run = partial(inducta.learn_overhypotheses, effort=effort, seed=seed, encoding=encoding)
    _print_result(run(table, category=category, features=feature, kinds=kinds), json)


@learn.command
def predicability(
    table: Source,
    /,
    *,
    output: Output = None,
    effort: Effort = "normal",
    seed: Seed = 0,
    jobs: Jobs = None,
    json: Json = False,
    encoding: Encoding = None,
) -> None:
    """Choose between a tree of predicability and flat clusters, and tell false from senseless.

    Args:
        table: One row per true statement, with the columns object and predicate.
        output: Write each unseen statement and its status: .csv, .xlsx, or else tab-separated.
        effort: How long to sample.
    """
    check_outputs([output], [table])
    out.check_text_output(output, False)
    result = inducta.learn_predicability(
        table, effort=effort, seed=seed, jobs=jobs, encoding=encoding
    )
    out.save_output(partial(out.write_records, result.rows() or [{"object": ""}]), output)
    _print_result(result, json)


@learn.command
def phonology(
    words: Source,
    /,
    *,
    vowels: str | None = None,
    output: Output = None,
    seed: Seed = 0,
    json: Json = False,
    reading: CorpusOptions = CorpusOptions(),
) -> None:
    """Find the vowels, consonants and vowel harmony of a word list.

    Args:
        words: One word per line, with spaces between segments or else one segment per character.
        vowels: The vowels, separated by spaces (default: learned).
        output: Save a grammar, with which score and judge rate new words.
    """
    check_outputs([output], [words, reading.mapping])
    check_output_format(output, GRAMMAR_SUFFIXES)
    result = inducta.learn_phonology(reading.read_corpus(words), vowels=vowels, seed=seed)
    out.save_output(result.grammar.save, output)
    _print_result(result, json)


@learn.command
def parameters(
    space: Source,
    corpus: CorpusSource,
    /,
    *,
    output: Output = None,
    seed: Seed = 0,
    json: Json = False,
    reading: CorpusOptions = CorpusOptions(),
) -> None:
    """Set the binary parameters of a grammar by description length, beside Yang's learner.

    Args:
        space: A file of parameters and conditional rules, or example:word-order.
        output: Save the best grammar.
    """
    check_outputs([output], [space, corpus, reading.mapping])
    check_output_format(output, GRAMMAR_SUFFIXES)
    result = inducta.learn_parameters(space, reading.read_corpus(corpus), seed=seed)
    out.save_output(result.grammar.save, output)
    _print_result(result, json)
