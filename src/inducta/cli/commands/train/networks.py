"""The `inducta train` subcommands for networks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

from cyclopts import Parameter

import inducta
from inducta.cli.options.common import CorpusSource, Encoding, Source
from inducta.cli.options.corpus import CorpusOptions
from inducta.cli.options.network import (
    StackedTrainingOptions,
    Trainer,
    TrainingOptions,
    warn_about_dataset,
)
from inducta.core.protocols import PathLike

_ExampleTable = Annotated[Source, Parameter(help="A table of examples, as from inducta world.")]


@Parameter(name="*", group="Prediction")
@dataclass(frozen=True, kw_only=True)
class _PredictionOptions:
    online: Annotated[
        bool, Parameter(help="Update after each word, with no backpropagation through time.")
    ] = False
    unbroken: Annotated[
        bool, Parameter(help="Read one stream, with no end-of-sentence token or state reset.")
    ] = False
    squared_error: Annotated[
        bool, Parameter(help="Use logistic outputs and squared error, not cross-entropy.")
    ] = False
    first: Annotated[
        tuple[str, ...], Parameter(help="A corpus to train on first. Repeat it for more stages.")
    ] = ()
    window: Annotated[int, Parameter(help="Backpropagate through this many words.")] = 16
    dropout: Annotated[float | None, Parameter(help="The fraction of units to drop.")] = None
    input_range: Annotated[float | None, Parameter(help="The initial input weight limit.")] = None
    context_range: Annotated[
        float | None, Parameter(help="The initial recurrent weight limit.")
    ] = None
    vocabulary: Annotated[int, Parameter(help="Keep this many most frequent words.")] = 10_000
    held_out: Annotated[
        float | None, Parameter(help="The fraction of sentences held out to select the best epoch.")
    ] = None


def make_predictor_command(kind: Literal["srn", "gru"]) -> Callable[..., int]:
    """Return the command that trains a next-word network of this `kind`."""

    def train_predictor(
        corpus: CorpusSource,
        /,
        *,
        training: TrainingOptions,
        prediction: _PredictionOptions = _PredictionOptions(),
        reading: CorpusOptions = CorpusOptions(),
    ) -> int:
        def make_trainer() -> Trainer:
            options, sentences = dict(vars(prediction)), reading.read_corpus(corpus)
            options["first"] = [
                reading.read_corpus(s, training=sentences) for s in prediction.first
            ]
            return partial(inducta.train_predictor, sentences, kind, **options)

        return training.run_training(_list_inputs(reading, corpus, *prediction.first), make_trainer)

    return train_predictor


def train_lstm(
    corpus: CorpusSource,
    /,
    *,
    embedding: Annotated[int | None, Parameter(help="Units in a word embedding.")] = None,
    training: StackedTrainingOptions,
    reading: CorpusOptions = CorpusOptions(),
) -> int:
    def make_trainer() -> Trainer:
        return partial(inducta.train_lstm, reading.read_corpus(corpus), embedding=embedding)

    return training.run_training(_list_inputs(reading, corpus), make_trainer)


def train_transformer(
    corpus: CorpusSource,
    /,
    *,
    training: StackedTrainingOptions,
    reading: CorpusOptions = CorpusOptions(),
) -> int:
    def make_trainer() -> Trainer:
        return partial(inducta.train_transformer, reading.read_corpus(corpus))

    return training.run_training(_list_inputs(reading, corpus), make_trainer)


def _list_inputs(reading: CorpusOptions, *corpora: str) -> list[PathLike]:
    return [*corpora, reading.mapping] if reading.mapping else [*corpora]


def make_gestalt_command(stories: bool) -> Callable[..., int]:
    """Return the command that trains the Story Gestalt if `stories`, or else the Sentence one."""

    def train_gestalt(
        data: _ExampleTable,
        /,
        *,
        probe: Annotated[
            Literal["each-step", "end"] | None,
            Parameter(help="When to probe (default: at the end only for sentences with heads)."),
        ] = None,
        encoding: Encoding = None,
        training: TrainingOptions,
    ) -> int:
        def make_trainer() -> Trainer:
            dataset = inducta.read_meanings(data, stories=stories, encoding=encoding)
            warn_about_dataset(dataset)
            every_step = None if probe is None else probe == "each-step"
            return partial(inducta.train_gestalt, dataset, stories=stories, every_step=every_step)

        return training.run_training([data], make_trainer)

    return train_gestalt


def train_rohde(
    data: _ExampleTable,
    /,
    *,
    message: Annotated[int, Parameter(help="Units in a message.")] = 320,
    encoding: Encoding = None,
    training: TrainingOptions,
) -> int:
    def make_trainer() -> Trainer:
        dataset = warn_about_dataset(inducta.read_meanings(data, encoding=encoding))
        return partial(inducta.train_rohde, dataset, message=message)

    return training.run_training([data], make_trainer)


def train_questions(
    data: _ExampleTable, /, *, encoding: Encoding = None, training: TrainingOptions
) -> int:
    def make_trainer() -> Trainer:
        dataset = warn_about_dataset(inducta.read_exchanges(data, encoding=encoding))
        return partial(inducta.train_questions, dataset)

    return training.run_training([data], make_trainer)
