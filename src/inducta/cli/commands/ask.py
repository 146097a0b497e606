"""`inducta ask`."""

import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from textwrap import fill
from typing import Annotated, Any, NamedTuple

from cyclopts import Parameter

from inducta.cli.options.common import Json, Report, Source
from inducta.cli.options.network import load_network, warn_about_unknown_words
from inducta.cli.output import format_json, print_json, print_warning, save_output
from inducta.core.errors import InductaError, check_minimum
from inducta.storage.atomic_write import write_file
from inducta.storage.path_checks import check_outputs
lazy from inducta import Answerer, MessageNetwork, Predictor
lazy from inducta.core.formatting import format_table
lazy from inducta.data.stimuli.tokenizer import VocabularyTokenizer
lazy from inducta.networks.base import Network
lazy from inducta.networks.comprehension.base import Comprehender
lazy from inducta.networks.plots import plot_probability_grid, plot_updates
lazy from inducta.report.pages.networks import render_figures_page


class _Response(NamedTuple):
    """An answer as JSON, as text, and as the columns and rows of a probability grid."""

    document: dict[str, Any]
    text: str
    columns: list[str]
    rows: Mapping[str, list[float]]


def ask(
    model: Source,
    text: str | None = None,
    /,
    *,
    role: str | None = None,
    filler: str | None = None,
    head: str | None = None,
    question: str | None = None,
    scene: bool = False,
    imagine: str | None = None,
    next_word: Annotated[bool, Parameter(name="--next")] = False,
    top: int = 5,
    vocabulary: bool = False,
    json: Json = False,
    report: Report = None,
) -> None:
    """Query a network for the meaning of a sentence or story, or for the next word.

    Args:
        model: A network saved by inducta train.
        text: A sentence or a story; for a next-word network, the beginning of a sentence. If
            omitted, one is read from each line of standard input; the line ? lists the vocabulary.
        role: Ask for the filler of this role. By default, every role is probed.
        filler: Ask for the role of this filler.
        head: The verb, noun or predicate that the role belongs to.
        question: A question in words, for a network from train questions.
        scene: Read TEXT as a scene instead of a sentence.
        imagine: Predict further features of the entity that has these, in the scene that TEXT
            describes.
        next_word: Ask Rohde's model for the next word.
        top: The number of answers to show.
        vocabulary: List the words that the network knows.
    """
    check_minimum("top", top, 1)
    check_outputs([report], [model])
    if vocabulary and (text is not None or report):
        raise InductaError("--vocabulary takes neither TEXT nor --report")
    if text is None and not vocabulary and (report or model == "-"):
        raise InductaError("TEXT is required with --report, or if MODEL is standard input")
    network = load_network(model)
    options: dict[str, Any] = {"role": role, "filler": filler, "head": head, "question": question}
    options |= {"scene": scene, "imagine": imagine, "next": next_word}
    answer = partial(_print_answer, network, options, top, json)
    if vocabulary:
        _print_vocabulary(network, json)
    elif text is not None:
        answer(text, report)
    else:
        for line in _prompt_lines():
            try:
                _print_vocabulary(network, json) if line == "?" else answer(line, None)
            except InductaError as error:
                if not sys.stdin.isatty():
                    raise
                print_warning(str(error))


def _prompt_lines() -> Iterator[str]:
    """Yield the non-blank lines of standard input, with a prompt if it is a terminal."""
    if is_terminal := sys.stdin.isatty():
        print_warning("Type a sentence, ? for the vocabulary, or Ctrl-D to stop.")
    with suppress(EOFError):
        while True:
            if line := input("> " if is_terminal else "").strip():
                yield line


def _print_vocabulary(network: Network, json: bool) -> None:
    words = sorted(network.vocabulary.known_tokens)
    text = fill(" ".join(words), 100, break_on_hyphens=False, break_long_words=False)
    print(format_json({"vocabulary": words}).rstrip() if json else text)


def _print_answer(
    network: Network,
    options: Mapping[str, Any],
    top: int,
    json: bool,
    text: str,
    report: Path | None,
) -> None:
    role, filler, head, question, scene, imagine, next_word = options.values()
    tokenize = VocabularyTokenizer(network.vocabulary).tokenize
    if not (scene or (isinstance(network, Comprehender) and network.design.stories)):
        text = " ".join(tokenize(text))
    question = question and " ".join(tokenize(question))
    steps: Sequence[Sequence[str]] = [text.split()]
    match network.predictor if next_word and isinstance(network, MessageNetwork) else network:
        case Answerer() as answerer:
            _check_options(options, ["question", "scene"] if question else ["imagine"])
            if not (query := question or imagine):
                raise InductaError("this network needs a question", remedy="Pass --question")
            method = answerer.imagine if imagine else answerer.ask_scene if scene else answerer.ask
            response = _format_answers(method(text, query), top)
            steps = [text.replace(";", " ").split(), query.split()]
        case Predictor() as predictor:
            _check_options(options, ["next"])
            response = _format_answers(predictor.next_words(text), top)
        case Comprehender() as comprehender:
            _check_options(options, ["role", "filler", "head"])
            if not (steps := comprehender.split_steps(text)):
                raise InductaError("text must not be empty", remedy="Give a sentence in quotes")
            if role or filler:
                probs = comprehender.ask(text, role, filler=filler, head=head or "")
                response = _format_answers(probs, top)
            else:
                response = _probe_all_roles(comprehender, text, head)
    warn_about_unknown_words(unknown := network.vocabulary.count_unknown_tokens(steps))
    if report:
        labels = [f"{name}: {value}" for name, value in options.items() if isinstance(value, str)]
        caption = "; ".join(["The network's probabilities", *labels]) + "."
        figures = {caption: plot_probability_grid(response.columns, response.rows)}
        if "unfolding" in response.document:
            caption = "The size of each update to the gestalt, a model of the N400."
            figures[caption] = plot_updates(response.columns, response.document["updates"])
        page = render_figures_page(network, text, figures, response.text)
        save_output(partial(write_file, contents=page), report)
    if json:
        print_json(response.document | {"unknown_words": unknown, "provenance": network.provenance})
    else:
        print(response.text)


def _check_options(options: Mapping[str, object], allowed: Collection[str]) -> None:
    if invalid := [name for name, value in options.items() if value and name not in allowed]:
        remedy = f"The applicable options are {', '.join(f'--{name}' for name in allowed)}"
        raise InductaError(f"--{invalid[0]} does not apply to this query", remedy=remedy)


def _format_answers(probs: Mapping[str, float], count: int) -> _Response:
    answers = list(probs.items())[:count]
    return _Response(
        {"answers": [{"answer": name, "probability": prob} for name, prob in answers]},
        format_table(("answer", "probability"), [(name, f"{prob:.3f}") for name, prob in answers]),
        ["probability"],
        {name: [prob] for name, prob in answers},
    )


def _probe_all_roles(network: Comprehender, text: str, head: str | None) -> _Response:
    meaning, updates = network.meaning(text, head), network.updates(text)
    facts = [fact._asdict() | {"probability": prob} for fact, prob in meaning.items()]
    document: dict[str, Any] = {"meaning": facts, "updates": updates}
    rows = {"{} {}: {}".format(*fact).strip(): [prob] for fact, prob in meaning.items()}
    columns, footer = ["probability"], []
    if network.design.every_step:
        rows = document["unfolding"] = network.unfolding(text, [fact[:2] for fact in meaning])
        columns = document["unfolding"].words
        footer = [("size of update", *(f"{size:.1f}" for size in updates))]
    cells = [(name, *(f"{prob:.2f}" for prob in row)) for name, row in rows.items()]
    header = ("", *(column.partition("\n")[0] for column in columns))
    return _Response(document, format_table(header, cells + footer), columns, rows)
