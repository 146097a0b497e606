"""Learning word classes from word order alone."""

from functools import partial
from itertools import chain
from typing import Any, NamedTuple, get_args

import numpy as np

import inducta
from inducta.core.option_types import NovelInput
from inducta.data.reading import as_corpus
from inducta.networks.worlds.elman import ANIMATES, INANIMATES, VERBS, simple_language
from inducta.studies.frame import Figure, Findings, ReplicationRate, Settings, Study
from inducta.studies.networks.common import TEST_SEED_OFFSET, tabulate_scores
lazy from inducta import Predictor
lazy from inducta.networks.analysis import compute_mean_cosine
lazy from inducta.networks.plots import plot_dendrogram

_CONDITIONS: dict[str, dict[str, Any]] = {
    "default": {},
    "strong context": {"context_range": 1.0, "rate": 0.01, "epochs": 3},
}
_ANIMATE, _INANIMATE, _VERB = (
    frozenset(chain(*classes.values())) for classes in (ANIMATES, INANIMATES, VERBS)
)


class _Evaluation(NamedTuple):
    scores: dict[str, float]
    claims: dict[str, bool]
    vectors_with_zog: Any  # WordVectors; naming the class here would import JAX


def _evaluate_network(network: Predictor, test_set: list[tuple[str, ...]]) -> _Evaluation:
    probs = network.probabilities(np.concatenate(network.hidden_states(test_set)))
    cosine = compute_mean_cosine(probs, simple_language().ideal(test_set, network.vocabulary.names))
    targets = np.eye(probs.shape[1])[network.vocabulary.encode_tokens(chain(*test_set))[1:]]
    error = np.sqrt(((probs[:-1] - targets) ** 2).sum(1).mean())
    vectors = inducta.word_vectors(network, test_set)
    claims = {"the cosine is at least 0.95": cosine >= 0.95}
    for linkage in ("ward", "average"):
        clusters = set(vectors.list_clusters(linkage))
        is_noun_verb_split = {_VERB, _ANIMATE | _INANIMATE} <= clusters
        claims[f"the top split separates nouns from verbs ({linkage})"] = is_noun_verb_split
        claims[f"animates form one cluster ({linkage})"] = _ANIMATE in clusters
    for novel_input in get_args(NovelInput):
        zog = inducta.novel_word_vector(network, test_set, "man", novel_input)
        nearest = next(word for word in vectors.rank_by_distance(zog) if word != "man")
        claims[f"zog ({novel_input}) is nearest an animate noun"] = nearest in _ANIMATE
        claims[f"zog ({novel_input}) is nearest a human noun"] = nearest in ANIMATES["human"]
        if novel_input == "untrained":
            vectors_with_zog = vectors.replace_word("man", "ZOG", zog)
    return _Evaluation({"cosine": cosine, "RMS error": error}, claims, vectors_with_zog)


def _run_seed(settings: Settings, seed: int) -> dict[str, _Evaluation]:
    grammar = simple_language().grammar
    corpus = as_corpus(grammar.sample(settings.sizes["sentences"], seed=seed))
    test_set = grammar.sample(1500, seed=TEST_SEED_OFFSET + seed)
    train_network = partial(inducta.train_predictor, corpus, online=True, unbroken=True, seed=seed)
    return {
        name: _evaluate_network(train_network(**options), test_set)
        for name, options in _CONDITIONS.items()
    }


def run_study(settings: Settings) -> Findings:
    """Train two 31-150-31 networks online for each seed, and cluster their hidden vectors."""
    runs = settings.map_seeds(partial(_run_seed, settings))
    scores = [
        {f"{name}: {key}": value for name in run for key, value in run[name].scores.items()}
        for run in runs
    ]
    groups = {"animate nouns": _ANIMATE, "other nouns": _INANIMATE, "verbs": _VERB}
    return Findings(
        rates=[
            ReplicationRate.from_outcomes(
                f"{name}: {claim}", (run[name].claims[claim] for run in runs)
            )
            for name, evaluation in runs[0].items()
            for claim in evaluation.claims
        ],
        tables=[tabulate_scores("Predictions on new sentences", scores)],
        figures=[
            Figure(
                f"Mean hidden vectors, with an untrained ZOG replacing man ({name}, first seed).",
                plot_dendrogram(vectors.words, vectors.compute_linkage(), groups),
            )
            for name, (_, _, vectors) in runs[0].items()
        ],
        notes=[
            "The cosine compares the predictions with the exact probabilities, and the error with "
            "the actual next word. The default network has initial recurrent weights within ±0.08 "
            "and trains for six epochs at rate 0.05. The other starts within ±1 and trains for "
            "three at 0.01, so its hidden vectors reflect the preceding words more than the next. "
            "Zog is compared with the 28 words other than man, of which 3 are human and 9 animate."
        ],
    )


STUDY = Study(
    "Word classes from the order of words",
    "Elman (1990)",
    run_study,
    sizes={"seeds": (1, 2, 20), "sentences": (10_000,) * 3},
)
