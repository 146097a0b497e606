"""Incremental assignment of thematic roles, compared with the exact probabilities."""

from functools import partial

import numpy as np

import inducta
from inducta.networks.comprehension.meanings import NO_FILLER, ROOT_HEAD, Example, Fact
from inducta.networks.worlds import sentences
from inducta.studies.frame import Figure, Findings, ReplicationRate, ResultTable, Settings, Study
from inducta.studies.networks.common import TEST_SEED_OFFSET, tabulate_scores
lazy from inducta import Gestalt
lazy from inducta.networks.plots import plot_probability_grid

_READINGS = (
    ("word order", "the girl chased the boy", "agent", "girl"),
    ("passive", "the girl was chased by the boy", "agent", "boy"),
    ("agentive by", "the cart was parked by the nurse", "agent", "nurse"),
    ("locative by", "the cart was parked by the lamppost", "place", "lamppost"),
    ("garden path", "the horse raced past the barn", "agent", "horse"),
    ("reduced relative", "the horse raced past the barn fell", "patient", "horse"),
    ("ambiguous word", "the boy hit the ball with the bat", "instrument", "club"),
    ("ambiguous word", "the bat chased the moth", "agent", "flying-bat"),
    ("vague word", "the adult ate the steak", "agent", "farmer"),
    ("instantiation", "the container held the coffee", "agent", "cup"),
    ("instantiation", "the goat finished the book", "action", "eat"),
    ("instantiation", "the writer finished the book", "action", "write"),
    ("situation", "the lifeguard saved", "patient", "swimmer"),
    ("situation", "during the sale the lifeguard saved", "patient", "money"),
    ("unstated instrument", "the farmer ate the steak", "instrument", "knife"),
    ("attachment", "the spy saw the policeman with the binoculars", "instrument", "binoculars"),
    ("attachment", "the bird saw the birdwatcher with the binoculars", "belonging", "binoculars"),
)
_UPDATE_CONTRASTS = {
    "an anomalous word": ("the farmer ate the moth", "the farmer ate the steak"),
    "a less expected word": ("the farmer ate the soup", "the farmer ate the steak"),
    "a word that conflicts with the situation": (
        "during the flood the lifeguard saved money",
        "during the sale the lifeguard saved money",
    ),
    "the end of a garden path": (
        "the horse raced past the barn fell",
        "the horse that was raced past the barn fell",
    ),
}
_PLOTTED_SENTENCES = ("the adult ate the steak", "the horse raced past the barn fell")
_BY_ROLE, _ERROR = "unambiguous probes by role", "error in inferred roles, after each word"


def _is_unambiguous(example: Example, fact: Fact) -> bool:
    return sentences.ideal(example.words, fact.role)[fact.filler] > 1 - 1e-9


def _score_role_probes(network: Gestalt, test_set: list[Example]) -> float | None:
    outcomes = [
        is_correct
        for example, grades in zip(test_set, network.grade_examples(test_set), strict=True)
        for fact, is_correct in grades.items()
        if _is_unambiguous(example, fact)
    ]
    return float(np.mean(outcomes)) if outcomes else None


def _measure_inference_errors(network: Gestalt, test_set: list[Example]) -> tuple[float, float]:
    """Return the mean total variation on uncertain roles: at all steps, and at sentence ends."""
    gestalts, probes, exact_probs, is_final = [], [], [], []
    all_states = network.gestalts(example.steps for example in test_set)
    for example, states in zip(test_set, all_states, strict=True):
        words = example.words
        for length, state in enumerate(states, 1):
            for role in network.frames[ROOT_HEAD]:
                if len(exact := sentences.ideal(words[:length], role, length > len(words))) > 1:
                    gestalts.append(state)
                    probes.append((ROOT_HEAD, role, ""))
                    exact_probs.append(exact)
                    is_final.append(length > len(words))
    answer_ids = {name: index for index, name in enumerate(network.answer_names)}
    answer_probs = network.answer_probes(np.array(gestalts), probes)
    overlaps = (
        sum(min(exact[name], probs[answer_ids[name]]) for name in exact if name in answer_ids)
        for probs, exact in zip(answer_probs, exact_probs, strict=True)
    )
    errors = np.array([1 - overlap for overlap in overlaps])
    return float(errors.mean()), float(errors[is_final].mean())


def _score_filler_probes(network: Gestalt, test_set: list[Example]) -> dict[str, float | None]:
    """Score probes for a filler's role, overall and for prepositional phrases after the object."""
    all_states = network.gestalts(example.steps for example in test_set)
    cases = [
        (example.words, fact, states[-1])
        for example, states in zip(test_set, all_states, strict=True)
        for fact in example.facts
        if _is_unambiguous(example, fact)
    ]
    probes = [(ROOT_HEAD, "", fact.filler) for _, fact, _ in cases]
    answer_ids = network.answer_probes(np.array([state for *_, state in cases]), probes).argmax(1)
    outcomes, attachments = [], []
    for (words, fact, _), answer_id in zip(cases, answer_ids, strict=True):
        outcomes.append(network.answer_names[answer_id] == fact.role)
        phrases = [(preposition, "the", fact.filler) for preposition in ("with", "in")]
        if {"saw", "shot", "read"} & set(words) and words[5:] in phrases:
            attachments.append((outcomes[-1], fact.role in ("instrument", "place")))
    network_accuracy, baseline_accuracy = np.mean(attachments, 0)
    return {
        "unambiguous probes by filler": float(np.mean(outcomes)),
        "attachment, by the network": network_accuracy,
        "attachment, by Minimal Attachment": baseline_accuracy,
    }


def _run_seed(settings: Settings, seed: int) -> tuple[Gestalt, dict[str, float | None]]:
    examples = sentences.sample_examples(settings.sizes["sentences"], seed)
    network = inducta.train_gestalt(examples, epochs=settings.sizes["epochs"], seed=seed)
    test_set = sentences.sample_examples(1500, TEST_SEED_OFFSET + seed)
    seen = {example.steps for example in examples}
    unseen = [example for example in sentences.enumerate_examples() if example.steps not in seen]
    mean_error, final_error = _measure_inference_errors(network, test_set)
    return network, {
        _BY_ROLE: _score_role_probes(network, test_set),
        f"{_BY_ROLE}, in unseen sentences": _score_role_probes(network, unseen),
        **_score_filler_probes(network, test_set),
        _ERROR: mean_error,
        "error in inferred roles, at the sentence end": final_error,
    }


def run_study(settings: Settings) -> Findings:
    """Train on sampled sentences, and test on new samples and on the classic examples."""
    sentences.ideal((), NO_FILLER)  # fills the cache before the threads use it
    networks, scores = zip(*settings.map_seeds(partial(_run_seed, settings)), strict=True)
    claims = {
        "at least 99% of unambiguous probes": [(run[_BY_ROLE] or 0) >= 0.99 for run in scores],
        "error in inferred roles at most 0.05": [(run[_ERROR] or 0) <= 0.05 for run in scores],
    }
    for name, (unexpected, control) in _UPDATE_CONTRASTS.items():
        claims[f"the update is larger for {name}"] = [
            network.updates(unexpected)[-2] > network.updates(control)[-2] for network in networks
        ]
    rows, figures = [], []
    for phenomenon, sentence, role, filler in _READINGS:
        answers = [network.ask(sentence, role) for network in networks]
        correct_count = sum(next(iter(probs)) == filler for probs in answers)
        exact_prob = sentences.ideal(sentence.split(), role)[filler]
        mean_prob = float(np.mean([probs.get(filler, 0) for probs in answers]))
        label = f"{phenomenon}: {sentence} ({role} {filler})"
        rows.append((label, exact_prob, mean_prob, f"{correct_count} of {len(answers)}"))
    for sentence in _PLOTTED_SENTENCES:
        trace = networks[0].unfolding(sentence, networks[0].frames[ROOT_HEAD], 0.25)
        caption = f"Filler probabilities after each word of “{sentence}” (first seed)."
        figures.append(Figure(caption, plot_probability_grid([*sentence.split(), "."], trace)))
    return Findings(
        rates=[
            ReplicationRate.from_outcomes(claim, outcomes) for claim, outcomes in claims.items()
        ],
        tables=[
            tabulate_scores("Accuracy and error on a new sample", scores),
            ResultTable(
                "Probability of each reading", ("", "exact", "network", "top answer"), rows
            ),
        ],
        figures=figures,
        notes=[
            "A probe is unambiguous if the sentence allows one answer; empty roles are not "
            "counted. The error is the total variation between the network's probabilities and the "
            "exact ones, over the roles that the prefix leaves uncertain. Minimal Attachment "
            "attaches every phrase after the object to the verb."
        ],
    )


STUDY = Study(
    "The Sentence Gestalt",
    "St. John and McClelland (1990); Rabovsky, Hansen and McClelland (2018)",
    run_study,
    sizes={"seeds": (1, 2, 10), "sentences": (20_000, 150_000, 300_000), "epochs": (2, 1, 3)},
)
