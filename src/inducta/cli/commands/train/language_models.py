"""`inducta train ngram` and `inducta train hmm`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import inducta
from inducta.cli.options.common import CorpusSource, Json
from inducta.cli.options.corpus import CorpusOptions
from inducta.cli.options.execution import RunOptions, report_interruption, resolve_output_path
from inducta.cli.output import print_json, print_warning, save_output
from inducta.core.option_types import CountMode, Smoothing
from inducta.storage.output_formats import ARPA_SUFFIXES, MODEL_SUFFIXES, check_output_format
from inducta.storage.path_checks import check_outputs
lazy from inducta.language_models.training_summary import TrainingSummary

ModelFile = Annotated[Path, Parameter(name=["--output", "-o"], help="The model file to write.")]
CountOption = Annotated[
    CountMode, Parameter(help="Count every repeat of a sentence (tokens), or only one (types).")
]


def _report_training(summary: TrainingSummary, json: bool) -> None:
    if json:
        print_json(summary.to_json())
    else:
        print(summary)


def train_ngram(
    corpus: CorpusSource,
    /,
    *,
    output: Annotated[
        ModelFile, Parameter(help="The model file to write; .arpa or .arpa.gz for the ARPA format.")
    ],
    order: Annotated[int, Parameter(help="2 for bigrams, 3 for trigrams, and so on.")] = 3,
    smoothing: Annotated[
        Smoothing, Parameter(help="Modified Kneser-Ney, or fixed-weight interpolation.")
    ] = "kneser-ney",
    weight: Annotated[float, Parameter(help="The interpolation weight of each order.")] = 0.5,
    count: CountOption = "tokens",
    json: Json = False,
    reading: CorpusOptions = CorpusOptions(),
) -> None:
    """Train an n-gram model on a corpus."""
    check_outputs([output], [corpus, reading.mapping])
    check_output_format(output, MODEL_SUFFIXES + ARPA_SUFFIXES)
    sentences = reading.read_corpus(corpus)
    model = inducta.train_ngram(
        sentences, order=order, smoothing=smoothing, weight=weight, count=count
    )
    save_output(model.save, output)
    _report_training(TrainingSummary(model, sentences), json)


def train_hmm(
    corpus: CorpusSource,
    /,
    *,
    output: ModelFile,
    states: Annotated[int, Parameter(help="The number of hidden states.")] = 16,
    sweeps: Annotated[int | None, Parameter(help="Per chain (default: by --effort).")] = None,
    count: CountOption = "tokens",
    json: Json = False,
    run: RunOptions = RunOptions(),
    reading: CorpusOptions = CorpusOptions(),
) -> int:
    """Train a trigram HMM on a corpus by Gibbs sampling."""
    check_outputs([output, run.checkpoint], [corpus, reading.mapping])
    check_output_format(output, MODEL_SUFFIXES)
    sentences = reading.read_corpus(corpus)
    with run.as_keywords() as run_options:
        model = inducta.train_hmm(
            sentences, states=states, sweeps=sweeps, count=count, **run_options
        )
    save_output(model.save, resolve_output_path(output, model.interrupted))
    if not model.interrupted:
        _report_training(TrainingSummary(model, sentences), json)
        if not json:
            for state, words in enumerate(model.classes(), 1):
                print(f"{state:3}  {' '.join(words)}")
            print_warning(str(model.run))
    return report_interruption(model.interrupted, run.checkpoint)
