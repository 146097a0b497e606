"""The options and input handling that the network commands share."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import inducta
from inducta.cli.options.common import CheckpointFile, Jobs, Json, Report, Seed
from inducta.cli.options.execution import report_interruption, resolve_output_path
from inducta.cli.output import print_json, print_warning, save_output, save_report, show_progress
from inducta.core.errors import InductaError, check_minimum
from inducta.core.option_types import Effort
from inducta.core.protocols import PathLike
from inducta.storage.output_formats import MODEL_SUFFIXES, check_output_format
from inducta.storage.path_checks import check_outputs
lazy from inducta.networks.base import Network
lazy from inducta.networks.comprehension.meaning_reader import Dataset

_CLI_OPTIONS = ("output", "json", "report")
_MAX_LISTED_WORDS = 8

type Trainer = Callable[..., Network]


@dataclass(frozen=True, kw_only=True)
class CommonTrainingOptions:
    """The training options of every type of network."""

    output: Annotated[Path, Parameter(name=["--output", "-o"], help="Save the network here.")]
    epochs: Annotated[
        int | None, Parameter(help="Passes over the data (default: depends on its size).")
    ] = None
    rate: Annotated[float | None, Parameter(help="The learning rate.")] = None
    effort: Annotated[Effort, Parameter(help="Scales the default number of epochs.")] = "normal"
    checkpoint: CheckpointFile = None
    seed: Seed = 0
    json: Json = False
    report: Report = None

    def _get_keywords(self) -> dict[str, Any]:
        """Return the options that were set, as the keyword arguments of a training function."""
        return {k: v for k, v in vars(self).items() if k not in _CLI_OPTIONS and v is not None}

    def run_training(self, inputs: Sequence[PathLike], make_trainer: Callable[[], Trainer]) -> int:
        """Check the output paths, call `make_trainer` to read `inputs`, then train and save."""
        check_outputs([self.output, self.report, self.checkpoint], inputs)
        check_output_format(self.output, MODEL_SUFFIXES)
        options = self._get_keywords()
        trainer = make_trainer()
        with show_progress() as progress:
            network = trainer(progress=progress, **options)
        save_output(network.save, resolve_output_path(self.output, network.interrupted))
        if network.interrupted:
            return report_interruption(True, self.checkpoint)
        save_report(network, self.report)
        if self.json:
            print_json(network.to_json())
        else:
            print(network)
        return 0


@Parameter(name="*", group="Training")
@dataclass(frozen=True, kw_only=True)
class TrainingOptions(CommonTrainingOptions):
    """The training options of a network with one recurrent layer."""

    cell: Annotated[str | None, Parameter(help="logistic, tanh, layered or gru.")] = None
    hidden: Annotated[int | None, Parameter(help="Units in the recurrent layer.")] = None
    embedding: Annotated[int | None, Parameter(help="Units in a word embedding.")] = None
    jobs: Annotated[int, Parameter(help="The maximum number of cores. Training uses one.")] = 1

    def _get_keywords(self) -> dict[str, Any]:
        keywords = super()._get_keywords()
        check_minimum("jobs", keywords.pop("jobs"), 1)
        return keywords


@Parameter(name="*", group="LSTM and Transformer")
@dataclass(frozen=True, kw_only=True)
class StackedTrainingOptions(CommonTrainingOptions):
    """The training options of an LSTM or a Transformer. The defaults depend on the corpus."""

    hidden: Annotated[int | None, Parameter(help="Units in each layer.")] = None
    layers: Annotated[int | None, Parameter(help="The number of layers.")] = None
    dropout: Annotated[float | None, Parameter(help="The fraction of units to drop.")] = None
    window: Annotated[
        int | None, Parameter(help="Backpropagate through, and attend to, this many words.")
    ] = None
    vocabulary: Annotated[int | None, Parameter(help="Keep this many most frequent words.")] = None
    held_out: Annotated[
        float | None, Parameter(help="The fraction of sentences held out to select the best epoch.")
    ] = None
    jobs: Jobs = None


def load_network(path: str) -> Network:
    """Load the network at `path`, and reject any other type of model."""
    model = inducta.load(path)
    if not isinstance(model, Network):
        raise InductaError("this is not a network", file=path, remedy="Make one with inducta train")
    return model


def warn_about_unknown_words(counts: Counter[str]) -> None:
    """Print a warning if `counts` has any words, which the network read as `<unk>`."""
    if counts:
        words = ", ".join(word for word, _ in counts.most_common(_MAX_LISTED_WORDS))
        suffix = ", ..." if len(counts) > _MAX_LISTED_WORDS else ""
        print_warning(f"Unknown words, read as <unk>: {counts.total():,} ({words}{suffix}).")


def warn_about_dataset[Item](dataset: Dataset[Item]) -> Dataset[Item]:
    """Print the reader's notices and dropped-row counts, and return `dataset`."""
    for message in dataset.statistics.notices:
        print_warning(message)
    for reason, count in dataset.statistics.dropped.items():
        print_warning(f"Dropped ({reason}): {count:,}.")
    return dataset
