"""Pronoun resolution, inference of omitted propositions and revision in script-based stories."""

from collections import defaultdict
from functools import partial

import inducta
from inducta.networks.comprehension.meanings import Example, Fact, parse_story
from inducta.networks.worlds import stories
from inducta.studies.frame import Figure, Findings, ReplicationRate, Settings, Study
from inducta.studies.networks.common import TEST_SEED_OFFSET, compute_accuracies, tabulate_scores
lazy from inducta import Gestalt
lazy from inducta.networks.plots import plot_probability_grid

_WITHHELD_FACT = Fact("drive", "agent", "Lois")
_PRONOUNS = "pronouns that the script determines"
_SAME_GENDER = f"{_PRONOUNS}, with two characters of one gender"
_NEW_ROLE = "a character in a role withheld from training"
_REVISION_STORY = (
    "invite(agent=Ann, guest=Eve, place=restaurant); cost(quality=cheap); "
    "order(agent=she, thing=burger); pay(agent=Eve); tip(agent=she, thing=small)"
)


def _evaluate_network(network: Gestalt, test_set: list[Example]) -> dict[str, float]:
    outcomes = defaultdict(list)
    for example, grades in zip(test_set, network.grade_examples(test_set), strict=True):
        stated = {fact[:2]: fact.filler for fact in stories.iter_stated_facts(example.steps)}
        if _WITHHELD_FACT in grades:
            if stated.get(_WITHHELD_FACT[:2]) == _WITHHELD_FACT.filler:
                outcomes[_NEW_ROLE].append(grades[_WITHHELD_FACT])
            continue
        genders = {stories.PRONOUNS.get(fact.filler) for fact in example.facts} - {None}
        for fact in stories.find_entailed_facts(example.steps):
            names = {None: "unstated facts that the script determines", fact.filler: "stated facts"}
            category = names.get(stated.get(fact[:2]), _PRONOUNS)
            outcomes[category].append(grades[fact])
            if category == _PRONOUNS and len(genders) == 1:
                outcomes[_SAME_GENDER].append(grades[fact])
    return compute_accuracies(outcomes)


def _run_seed(settings: Settings, seed: int) -> tuple[Gestalt, dict[str, float]]:
    epochs = settings.sizes["epochs"]
    sample = stories.sample_examples(settings.sizes["stories"], seed)
    examples = [example for example in sample if _WITHHELD_FACT not in example.facts]
    network = inducta.train_gestalt(examples, stories=True, epochs=epochs, seed=seed)
    seen = {example.steps for example in examples}
    sample = stories.sample_examples(4000, TEST_SEED_OFFSET + seed)
    test_set = [example for example in sample if example.steps not in seen]
    return network, _evaluate_network(network, test_set)


def _has_revised_tipper(network: Gestalt) -> bool:
    probs = network.unfolding(_REVISION_STORY, [("tip", "agent")], 0)
    return probs["tip agent: Ann"][2] > 0.5 and probs["tip agent: Eve"][3] > 0.5


def run_study(settings: Settings) -> Findings:
    """Train on sampled stories, and test on unseen ones."""
    stories.enumerate_stories()  # fills the cache before the threads use it
    networks, scores = zip(*settings.map_seeds(partial(_run_seed, settings)), strict=True)
    slots = [("order", "thing"), ("pay", "agent"), ("tip", "agent"), ("tip", "thing")]
    columns = [*map("\n".join, parse_story(_REVISION_STORY)), "."]
    grid = plot_probability_grid(columns, networks[0].unfolding(_REVISION_STORY, slots, 0.1))
    claims = {
        f"at least 95% accuracy on {_PRONOUNS}": [run[_PRONOUNS] >= 0.95 for run in scores],
        "the host is expected to tip, until the guest pays": [*map(_has_revised_tipper, networks)],
        f"{_NEW_ROLE} is mostly replaced": [run.get(_NEW_ROLE, 1) < 0.5 for run in scores],
    }
    return Findings(
        rates=[
            ReplicationRate.from_outcomes(claim, outcomes) for claim, outcomes in claims.items()
        ],
        tables=[tabulate_scores("Accuracy on unseen stories", scores)],
        figures=[Figure("Filler probabilities after each proposition (first seed).", grid)],
        notes=[
            "A fact is determined if it holds in every story consistent with the input. Lois never "
            "drives to the airport in training; that role is tested on the stories that state it."
        ],
    )


STUDY = Study(
    "The Story Gestalt",
    "St. John (1992)",
    run_study,
    sizes={"seeds": (1, 4, 10), "stories": (20_000, 50_000, 50_000), "epochs": (2, 4, 8)},
)
