"""Reading scenes, each with a sentence that describes it, a question and its answer.

A scene is a set of entities, and an entity is a set of features. Roles are not annotated:

    dog red at-1 facing-right running; cat blue at-2 facing-right running
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from inducta.core.errors import InductaError, add_error_location, check_range
from inducta.core.protocols import DataFrame, SentenceLike
from inducta.data.corpora.corpus import Sentence, as_sentence
from inducta.data.corpora.records import ReadStatistics
from inducta.data.spreadsheets.data_frames import read_data_frame
from inducta.data.spreadsheets.reader import read_sheet
from inducta.networks.comprehension.meaning_reader import MAX_EXAMPLES, MAX_STEPS, DataLike, Dataset

COLUMNS = ("scene", "sentence", "question", "answer")
MAX_ENTITIES = MAX_FEATURES = 32

Scene = tuple[tuple[str, ...], ...]
SceneLike = str | Iterable[SentenceLike]
"""Text in the notation, or the features of each entity."""


class Exchange(NamedTuple):
    """A scene, its description, a question and the answer. Its `repr` is hashed for provenance."""

    scene: Scene
    sentence: Sentence
    question: Sentence
    answer: str


def as_scene(scene: SceneLike) -> Scene:
    """Convert `scene` to a sorted tuple of entities, each a sorted tuple of features."""
    entities = map(as_sentence, scene.split(";") if isinstance(scene, str) else scene)
    result = tuple(sorted(tuple(sorted(entity)) for entity in entities if entity))
    feature_count = max(map(len, result), default=0)
    if len(result) > MAX_ENTITIES or feature_count > MAX_FEATURES:
        raise InductaError(
            f"a scene must have at most {MAX_ENTITIES} entities of up to {MAX_FEATURES} features, "
            f"got {len(result)} of up to {feature_count}",
            remedy="Separate entities with semicolons",
        )
    return result


def _parse_row(row: Any) -> Exchange:
    if isinstance(row, Exchange):
        return row
    try:
        cells = [row[name] for name in COLUMNS] if isinstance(row, Mapping) else row
        scene, sentence, question, answer = cells
        texts = as_sentence(sentence), as_sentence(question)
        answer = "" if answer is None else " ".join(as_sentence(str(answer)))
        exchange = Exchange(as_scene(scene), *texts, answer)
    except InductaError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise InductaError(f"a row must have {', '.join(COLUMNS)}, got {row!r}") from error
    if missing := [name for name, cell in zip(COLUMNS, exchange, strict=True) if not cell]:
        raise InductaError(f"the {missing[0]} is missing")
    check_range("the number of words in a sentence or question", max(map(len, texts)), 1, MAX_STEPS)
    return exchange


def _iter_rows(
    source: object, encoding: str | None, statistics: ReadStatistics
) -> Iterator[tuple[int | None, Any]]:
    if isinstance(source, str | os.PathLike):
        sheet = read_sheet(source, expected_headings=COLUMNS, encoding=encoding)
        statistics.notices += [f"{sheet.name}: skipped {part}." for part in sheet.skipped]
        indices = [sheet.require_column(name) for name in COLUMNS]
        yield from ((line, [cells[index] for index in indices]) for line, cells in sheet.rows)
    else:
        rows = read_data_frame(source).to_records() if isinstance(source, DataFrame) else source
        yield from ((None, row) for row in (rows if isinstance(rows, Iterable) else [rows]))


def read_exchanges(source: DataLike, *, encoding: str | None = None) -> Dataset[Exchange]:
    """Read a table, data frame or list of rows with a scene, sentence, question and answer."""
    if isinstance(source, Dataset):
        return source
    path = source if isinstance(source, str | os.PathLike) else None
    statistics, exchanges = ReadStatistics(), []
    for line, row in _iter_rows(source, encoding, statistics):
        with add_error_location(path, line):
            exchanges.append(_parse_row(row))
    with add_error_location(path):
        check_range("the number of questions", len(exchanges), 1, MAX_EXAMPLES)
    return Dataset(exchanges, statistics)
