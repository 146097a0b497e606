"""Encoding, comprehending and producing the sentences of a fragment of English."""

from collections import defaultdict
from functools import partial

import numpy as np

import inducta
from inducta.networks.comprehension.meanings import Example
from inducta.networks.worlds import english
from inducta.studies.frame import Figure, Findings, ReplicationRate, Settings, Study
from inducta.studies.networks.common import TEST_SEED_OFFSET, compute_accuracies, tabulate_scores
lazy from inducta import MessageNetwork
lazy from inducta.networks.plots import plot_probability_grid

_TARGETS = {
    "queries from encoded messages": 0.99,
    "queries from sentences": 0.96,
    "productions": 0.9,
}
_BINARY_ROLES = ("number", "reference", "tense", "voice")


def _evaluate_network(network: MessageNetwork, test_set: list[Example]) -> dict[str, float]:
    meanings = [example.facts for example in test_set]
    message_states = np.pad(network.messages(meanings), [(0, 0), (network.design.hidden_size, 0)])
    sources = {
        "encoded messages": network.grade_gestalts(message_states, test_set),
        "sentences": network.grade_examples(test_set),
    }
    outcomes = defaultdict(list)
    for source, grades in sources.items():
        for fact, is_correct in (item for grade in grades for item in grade.items()):
            outcomes[f"queries from {source}"].append(is_correct)
            if fact.role not in _BINARY_ROLES:
                outcomes[f"queries from {source}, about words"].append(is_correct)
    for example, sentence in zip(test_set, network.productions(meanings), strict=True):
        outcomes["productions"].append(sentence == example.words)
        if {"who", "that"} & set(example.words):
            outcomes["productions, with two clauses or more"].append(sentence == example.words)
    return compute_accuracies(outcomes)


def _run_seed(settings: Settings, seed: int) -> tuple[MessageNetwork, dict[str, float]]:
    examples = english.sample_examples(settings.sizes["sentences"], seed)
    network = inducta.train_rohde(examples, epochs=settings.sizes["epochs"], seed=seed)
    seen = {example.steps for example in examples}
    sample = english.sample_examples(3000, TEST_SEED_OFFSET + seed)
    test_set = [example for example in sample if example.steps not in seen]
    return network, _evaluate_network(network, test_set)


def run_study(settings: Settings) -> Findings:
    """Train on sampled sentences, and test on unseen ones."""
    networks, scores = zip(*settings.map_seeds(partial(_run_seed, settings)), strict=True)
    sentence = "the dogs who a boy follows walk slowly"
    classes = {word: [word] for word in ("who", "follows", "follow", "walks", "walk", "</s>")}
    predictions = inducta.class_predictions(networks[0].predictor, sentence, classes)
    caption = "Selected next-word probabilities, with no intended message (first seed)."
    return Findings(
        rates=[
            ReplicationRate.from_outcomes(
                f"at least {target:.0%} accuracy on {name}", (run[name] >= target for run in scores)
            )
            for name, target in _TARGETS.items()
        ],
        tables=[tabulate_scores("Accuracy on unseen sentences", scores)],
        figures=[Figure(caption, plot_probability_grid(sentence.split(), predictions))],
        notes=[
            "A query names a head and a role, and is answered from the whole vocabulary. Queries "
            "about words exclude number, reference, tense and voice. Each meaning has one "
            "sentence, so a production is correct only if it matches that sentence exactly."
        ],
    )


STUDY = Study(
    "Comprehension, prediction and production",
    "Rohde (2002)",
    run_study,
    sizes={"seeds": (1, 1, 4), "sentences": (20_000, 60_000, 60_000), "epochs": (2, 5, 12)},
)
