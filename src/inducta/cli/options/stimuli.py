"""The options and input handling that `score` and `judge` share."""

from collections.abc import Sequence

from inducta.cli.model_loading import get_model_name, load_model
from inducta.core.option_types import WordBoundary
from inducta.core.protocols import LanguageModel
lazy from inducta.data.corpora.corpus import Corpus
lazy from inducta.data.reading import read_corpus
lazy from inducta.evaluation.word_surprisal import check_language_model


def load_language_models(
    paths: Sequence[str],
    start: str | None,
    encoding: str | None,
    word_boundary: WordBoundary = "trailing",
) -> dict[str, LanguageModel]:
    """Load `paths`, keyed by their short names, or by the paths if those names are not unique."""
    names = list(map(get_model_name, paths))
    models = {}
    for name, path in zip(names if len(set(names)) == len(names) else paths, paths, strict=True):
        models[name] = load_model(path, start, encoding, word_boundary)
        check_language_model(models[name], path)
    return models


def read_frequency_corpus(path: str | None, encoding: str | None) -> Corpus | None:
    """Read the words of any corpus `path`. The other reading options are for the main input."""
    return None if path is None else read_corpus(path, encoding=encoding)


def split_commas(text: str | None) -> list[str]:
    """Return the non-empty entries of the comma-separated `text`."""
    return list(filter(None, map(str.strip, (text or "").split(","))))
