"""`inducta inspect`."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from inducta.cli.options.common import Json, Report, Source
from inducta.cli.options.corpus import CorpusOptions
from inducta.cli.options.network import load_network, warn_about_unknown_words
from inducta.cli.output import print_json, save_output
from inducta.core.errors import InductaError
from inducta.core.option_types import Linkage, NovelInput
from inducta.storage.atomic_write import write_file
from inducta.storage.path_checks import check_outputs
lazy from inducta.core.array_types import Floats
lazy from inducta.core.formatting import format_table
lazy from inducta.data.spreadsheets.reader import read_sheet
lazy from inducta.networks import analysis, plots
lazy from inducta.report.pages.networks import render_figures_page

_LISTED_NEIGHBORS, _JSON_COMPONENTS = 8, 10


def inspect(
    model: Source,
    corpus: Source,
    /,
    *,
    words: int = 40,
    linkage: Linkage = "ward",
    novel: str | None = None,
    novel_input: NovelInput = "untrained",
    sentence: tuple[str, ...] = (),
    classes: Path | None = None,
    json: Json = False,
    report: Report = None,
    reading: CorpusOptions = CorpusOptions(),
) -> None:
    """Analyse a network's hidden states on a corpus: word clusters and sentence trajectories.

    Args:
        model: A network saved by inducta train.
        corpus: The sentences on which the hidden states are computed.
        linkage: The distance between two clusters in the dendrogram.
        words: The number of most frequent words to cluster by their mean hidden vectors.
        novel: Replace this word with a novel one, and list the novel word's nearest neighbours.
        novel_input: Whether the novel word's input weights are trained.
        sentence: Project this sentence on the principal components. Repeat the option to compare
            several.
        classes: A table with the columns class and word. Shows each sentence's predictions by
            class.
    """
    check_outputs([report], [model, corpus, classes, reading.mapping, reading.classes_from])
    if not all(map(str.strip, sentence)) or (classes and not sentence):
        raise InductaError("a sentence is missing or empty", remedy="Give one with --sentence")
    network = load_network(model)
    data = reading.read_model_input(corpus, [network.vocabulary])
    word_classes = read_word_classes(classes, reading.encoding) if classes else {}
    unknown = network.vocabulary.count_unknown_tokens([*data, *map(str.split, sentence)])
    vectors = analysis.word_vectors(network, data, words)
    linkage_matrix = vectors.compute_linkage(linkage)
    clusters, tables = _format_dendrogram(vectors.words, linkage_matrix), []
    warn_about_unknown_words(unknown)
    document: dict[str, Any] = {"unknown_words": unknown, "clusters": clusters}
    document["vectors"] = dict(zip(vectors.words, vectors.vectors.tolist(), strict=True))
    plotters: dict[str, Callable[[], str]] = {}
    caption = "The words, clustered by their mean hidden vectors."
    plotters[caption] = partial(plots.plot_dendrogram, vectors.words, linkage_matrix)
    if novel is not None:
        novel_vector = analysis.novel_word_vector(network, data, novel, novel_input)
        distances = document["nearest"] = vectors.rank_by_distance(novel_vector)
        rows = [(word, f"{distances[word]:.3f}") for word in list(distances)[:_LISTED_NEIGHBORS]]
        tables.append(format_table((f"nearest to a novel word for {novel}", "distance"), rows))
    if sentence:
        paths = analysis.hidden_paths(network, data, sentence)
        document["paths"] = [points[:, :_JSON_COMPONENTS].tolist() for points in paths.points]
        if len(paths.variance_ratios) > 1:
            plotters["The hidden layer, word by word."] = paths.to_svg
        for text, points in zip(sentence, paths.points, strict=True):
            series = {f"component {number}": row for number, row in enumerate(points.T[:2], 1)}
            if word_classes:
                predictions = analysis.class_predictions(network, text, word_classes)
                document.setdefault("predictions", []).append(predictions)
                caption = f"The predicted class after each word of “{text}”."
                plotters[caption] = partial(plots.plot_probability_grid, text.split(), predictions)
                series |= predictions
            cells = [(name, *(f"{value:.2f}" for value in row)) for name, row in series.items()]
            tables.append(format_table(("", *text.split()), cells))
    if report:
        figures = {caption: plotter() for caption, plotter in plotters.items()}
        page = render_figures_page(network, "Hidden states", figures, "\n\n".join(tables))
        save_output(partial(write_file, contents=page), report)
    if json:
        print_json(document | {"provenance": network.provenance})
    else:
        print("\n\n".join([clusters, *tables]))


def read_word_classes(path: Path, encoding: str | None) -> dict[str, list[str]]:
    """Read the words of each class from a table with the columns `class` and `word`."""
    sheet = read_sheet(path, expected_headings=["class", "word"], encoding=encoding)
    class_column, word_column = sheet.require_column("class"), sheet.require_column("word")
    word_classes: dict[str, list[str]] = {}
    for _, cells in sheet.rows:
        word_classes.setdefault(cells[class_column], []).extend(cells[word_column].split())
    if not word_classes:
        raise InductaError("the table of classes has no rows", file=path)
    return word_classes


def _format_dendrogram(words: Sequence[str], linkage_matrix: Floats) -> str:
    nodes = list(words)
    for left, right, *_ in linkage_matrix:
        nodes.append(f"({nodes[int(left)]} {nodes[int(right)]})")
    return nodes[-1]
