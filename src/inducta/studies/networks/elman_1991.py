"""Agreement across embedded clauses, with and without starting small."""

from collections import defaultdict
from functools import partial
from statistics import mean
from typing import Any, NamedTuple

import numpy as np

import inducta
from inducta.data.corpora.tree import Tree
from inducta.networks.worlds import elman
from inducta.studies.frame import Figure, Findings, ReplicationRate, ResultTable, Settings, Study
from inducta.studies.networks.common import TEST_SEED_OFFSET, compute_accuracies
lazy from inducta import Predictor
lazy from inducta.networks.analysis import compute_mean_cosine
lazy from inducta.networks.plots import plot_probability_grid

_COMPLEX_FRACTIONS = {"staged": (0, 0.25, 0.5, 0.75), "unstaged": (0.75,) * 4}
_METHODS: dict[str, dict[str, Any]] = {
    "online": {"online": True, "rate": 0.02},
    "through time": {"dropout": 0, "held_out": 0, "rate": 0.01},
}
_CASES = ("depth 0", "depth 1", "depth 2", "depth 3+", "depth 1, attractor")
_PLOTTED_CONDITION = "through time, unstaged"


class _Evaluation(NamedTuple):
    network: Any  # Predictor; naming the class here would import JAX
    cosine: float
    agreement: dict[str, float]


def _measure_agreement(
    network: Predictor, trees: list[Tree], classes: dict[str, list[str]]
) -> dict[str, float]:
    """Return, by case, how often verbs that agree with the subject are the more probable ones."""

    def mark_verbs(number: str) -> Any:
        names = [name for name in classes if name.endswith(f"object_{number}")]
        return np.isin(network.vocabulary.names, [word for name in names for word in classes[name]])

    subjects: list[Any] = [tree.children[0] for tree in trees]
    states = network.hidden_states([subject.leaves() for subject in subjects])
    probs = network.probabilities(np.array([rows[-1] for rows in states]))
    predictions, outcomes = probs @ mark_verbs("pl") > probs @ mark_verbs("sg"), defaultdict(list)
    for subject, predicts_plural in zip(subjects, predictions, strict=True):
        is_plural = ["_pl_" in node.label for node in subject.subtrees() if node.label[:2] == "NP"]
        depth, is_correct = elman.compute_clause_depth(subject), predicts_plural == is_plural[0]
        outcomes[_CASES[min(depth, 3)]].append(is_correct)
        if depth == 1 and is_plural[-1] != is_plural[0]:
            outcomes[_CASES[4]].append(is_correct)
    return compute_accuracies(outcomes)


def _run_seed(settings: Settings, seed: int) -> dict[str, _Evaluation]:
    language, size = elman.embedding_language(), settings.sizes["sentences"]
    test_set = language.grammar.sample(1000, seed=TEST_SEED_OFFSET + seed)
    complex_grammar = elman.embedding_language(elman.MAX_COMPLEX_FRACTION).grammar
    test_trees = list(complex_grammar.sample_trees(6000, seed=TEST_SEED_OFFSET + seed))
    evaluations = {}
    for regime, fractions in _COMPLEX_FRACTIONS.items():
        stages = [
            elman.embedding_language(fraction).grammar.sample(size, seed=4 * seed + index)
            for index, fraction in enumerate(fractions)
        ]
        seen = {sentence for stage in stages for sentence in stage}
        unseen = [tree for tree in test_trees if tree.leaves() not in seen]
        for method, options in _METHODS.items():
            network = inducta.train_predictor(
                stages[-1],
                first=stages[:-1],
                hidden=70,
                embedding=10,
                epochs=5,
                seed=seed,
                **options,
            )
            probs = network.probabilities(np.concatenate(network.hidden_states(test_set)))
            cosine = compute_mean_cosine(probs, language.ideal(test_set, network.vocabulary.names))
            agreement = _measure_agreement(network, unseen, language.classes)
            evaluations[f"{method}, {regime}"] = _Evaluation(network, cosine, agreement)
    return evaluations


def _build_figures(network: Predictor) -> list[Figure]:
    language = elman.embedding_language()
    classes = {name.replace("_", " "): words for name, words in language.classes.items()}
    sentence = "boys who Mary chases feed cats"
    predictions = inducta.class_predictions(network, sentence, classes | {"end": ["</s>"]})
    caption = f"The predicted class after each word ({_PLOTTED_CONDITION}, first seed)."
    figures = [Figure(caption, plot_probability_grid(sentence.split(), predictions))]
    corpus = language.grammar.sample(1000)
    contrasts = {
        "number": ["boy who boys chase chases boy", "boys who boys chase chase boy"],
        "clause position": ["boy chases boy who chases boy", "boy who chases boy chases boy"],
    }
    for difference, pair in contrasts.items():
        caption = f"Hidden-state trajectories of sentences that differ in {difference}."
        figures.append(Figure(caption, inducta.hidden_paths(network, corpus, pair).to_svg()))
    return figures


def run_study(settings: Settings) -> Findings:
    """Train by each method under each regime, on four corpora for five epochs each."""
    runs = settings.map_seeds(partial(_run_seed, settings))
    rows, rates = [], []
    for name in sorted(runs[0]):
        _, cosines, agreements = zip(*(run[name] for run in runs), strict=True)
        by_case = [[scores[case] for scores in agreements if case in scores] for case in _CASES]
        rows.append((name, mean(cosines), *(mean(case) if case else None for case in by_case)))
        claim = f"{name}: at least 95% correct agreement across one clause"
        rates.append(ReplicationRate.from_outcomes(claim, (score >= 0.95 for score in by_case[1])))
    for method in _METHODS:
        outcomes = (r[f"{method}, staged"].cosine > r[f"{method}, unstaged"].cosine for r in runs)
        rates.append(
            ReplicationRate.from_outcomes(f"{method}: starting small raises the cosine", outcomes)
        )
    title = "Cosine with the exact probabilities, and main-verb agreement by depth of embedding"
    return Findings(
        rates=rates,
        tables=[ResultTable(title, ("training", "cosine", *_CASES), rows)],
        figures=_build_figures(runs[0][_PLOTTED_CONDITION].network),
        notes=[
            "Agreement is tested on sentences that were not in training, though their subjects may "
            "have been. An attractor is a noun just before the main verb whose number is not the "
            "subject's. Chance is 0.5. Staged training has 0, 25, 50 and 75% complex sentences, "
            "and unstaged training 75% throughout. The two layers of 10 units are linear."
        ],
    )


STUDY = Study(
    "Agreement across embedded clauses",
    "Elman (1991, 1993); Rohde and Plaut (1999)",
    run_study,
    sizes={"seeds": (1, 4, 10), "sentences": (2500, 10_000, 10_000)},
)
