"""Answering English questions about scenes that were not in the training data."""

from collections import Counter, defaultdict
from functools import partial
from itertools import product
from statistics import mean

import inducta
from inducta.networks.comprehension.scenes import Exchange
from inducta.networks.worlds import scenes
from inducta.studies.frame import Figure, Findings, ReplicationRate, Settings, Study
from inducta.studies.networks.common import TEST_SEED_OFFSET, compute_accuracies, tabulate_scores
lazy from inducta.networks.plots import plot_probability_grid

_NEVER_AGENT, _NEVER_PATIENT = "fox", "hen"
_ALL, _WITHHELD = "all questions", "a word in a withheld role"
_QUESTION_TYPES = {"who": "who", "does": "yes or no"}


def _find_withheld_fillers(event: scenes.Event) -> set[str]:
    return {event.agent} & {_NEVER_AGENT} | {event.patient} & {_NEVER_PATIENT}


def _grade_baseline(training_set: list[Exchange], test_set: list[Exchange]) -> list[bool]:
    """Return whether each test question's most frequent answer in `training_set` is correct."""
    counts: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for *_, question, answer in training_set:
        counts[question][answer] += 1
    return [answer in dict(counts[question].most_common(1)) for *_, question, answer in test_set]


def _run_seed(settings: Settings, seed: int) -> dict[str, float]:
    sample = scenes.sample_examples(settings.sizes["scenes"], seed)
    sample = [pair for pair in sample if not _find_withheld_fillers(pair[0])]
    training_set, seen = [exchange for _, exchange in sample], {event for event, _ in sample}
    network = inducta.train_questions(training_set, epochs=settings.sizes["epochs"], seed=seed)
    test_sample = scenes.sample_examples(20_000, TEST_SEED_OFFSET + seed)
    unseen = [pair for pair in test_sample if pair[0] not in seen]
    test_set, outcomes = [exchange for _, exchange in unseen], defaultdict(list)
    baseline = {"question only": _grade_baseline(training_set, test_set)}
    for source, grades in (network.grade_examples(test_set) | baseline).items():
        for (event, exchange), is_correct in zip(unseen, grades, strict=True):
            if not (withheld := _find_withheld_fillers(event)):
                for category in _ALL, _QUESTION_TYPES.get(exchange.question[0], "what or where"):
                    outcomes[f"{category}, {source}"].append(is_correct)
            elif exchange.answer in withheld:
                outcomes[f"{_WITHHELD}, {source}"].append(is_correct)
    return compute_accuracies(outcomes)


def run_study(settings: Settings) -> Findings:
    """Train on scenes with one sentence and one question each, and test on other events."""
    scores = settings.map_seeds(partial(_run_seed, settings))
    means: dict[str, list[float]] = defaultdict(list)
    for name in scores[0]:
        means[name.partition(", ")[0]].append(mean(run[name] for run in scores))
    sources = list(dict.fromkeys(name.partition(", ")[2] for name in scores[0]))
    names = map(", ".join, product((_ALL, _WITHHELD), sources[:2]))
    return Findings(
        rates=[
            ReplicationRate.from_outcomes(
                f"at least 90% accuracy: {name}", (s[name] >= 0.9 for s in scores)
            )
            for name in names
        ],
        tables=[tabulate_scores("Accuracy on unseen events", scores)],
        figures=[Figure("Accuracy by question type.", plot_probability_grid(sources, means))],
        notes=[
            f"In training, the {_NEVER_AGENT} is never an agent and the {_NEVER_PATIENT} never a "
            "patient. Those events are tested separately, on the questions whose answer is that "
            "animal. The question-only baseline gives each question's most frequent answer."
        ],
    )


STUDY = Study(
    "English questions about scenes",
    "A proposal in a lecture on connectionist language processing (2011); the design is Inducta's",
    run_study,
    sizes={"seeds": (1, 4, 10), "scenes": (20_000, 30_000, 30_000), "epochs": (5, 5, 40)},
)
