"""Probes by head and role on COGS, within and outside the training distribution."""

from collections import defaultdict
from functools import partial
from itertools import chain
from statistics import mean

import inducta
from inducta.networks.comprehension.meaning_reader import DataLike, iter_cogs_rows
from inducta.networks.comprehension.meanings import ROOT_HEAD
from inducta.storage.text_decoding import read_text
from inducta.studies.frame import Figure, Findings, ReplicationRate, Settings, Study
from inducta.studies.networks.common import tabulate_scores
lazy from inducta import Gestalt
lazy from inducta.networks.plots import plot_learning_curves

_TRAIN, _TEST, _GEN = (f"cogs/{name}.tsv*" for name in ("train", "test", "gen"))


def _read_cases(settings: Settings) -> dict[str, list[tuple[str, str]]]:
    """Return the sentences and meanings of each generalization case, named in the third column."""
    cases, path = defaultdict(list), settings.require_path(_GEN)
    for _, sentence, meaning, labels in iter_cogs_rows(read_text(path), path):
        cases[f"gen: {labels[0] if labels else ''}"].append((sentence, meaning))
    return dict(sorted(cases.items()))


def _grade_sentences(network: Gestalt, data: DataLike) -> list[list[float]]:
    grades = network.grade_examples(inducta.read_meanings(data).examples)
    return [[float(grade[fact]) for fact in grade if fact.head != ROOT_HEAD] for grade in grades]


def _run_seed(settings: Settings, seed: int) -> tuple[Gestalt, dict[str, float]]:
    network = inducta.train_gestalt(
        settings.require_path(_TRAIN), effort=settings.effort, seed=seed
    )
    cases = {name: _grade_sentences(network, rows) for name, rows in _read_cases(settings).items()}
    splits = {
        "test": _grade_sentences(network, settings.require_path(_TEST)),
        "gen": [*chain(*cases.values())],
    }
    scores = {name: mean(chain(*grades)) for name, grades in splits.items()}
    for name, grades in splits.items():
        scores[f"{name}, whole sentences"] = mean(float(all(sentence)) for sentence in grades)
    return network, scores | {name: mean(chain(*grades)) for name, grades in cases.items()}


def run_study(settings: Settings) -> Findings:
    """Train with the defaults of `train gestalt`, and probe every role of every head."""
    networks, scores = zip(*settings.map_seeds(partial(_run_seed, settings)), strict=True)
    curves = {f"seed {network.provenance.seed}": network.history.losses for network in networks}
    outcomes = (run["test"] >= 0.98 for run in scores)
    return Findings(
        rates=[ReplicationRate.from_outcomes("at least 98% accuracy on test probes", outcomes)],
        tables=[tabulate_scores("Probe accuracy", scores)],
        figures=[Figure("The training loss.", plot_learning_curves(curves))],
        notes=[
            "A probe names a head and one of its roles. If a head has a role twice, either filler "
            "is correct. Definiteness is not probed, and the one-word primitives are not trained "
            "on, so these accuracies cannot be compared with exact match on logical forms."
        ],
    )


STUDY = Study(
    "Heads and roles in COGS",
    "Kim and Linzen (2020), in the variable-free form of Qiu et al. (2022)",
    run_study,
    needs=[_TRAIN, _TEST, _GEN],
    sizes={"seeds": (1, 1, 4)},
)
