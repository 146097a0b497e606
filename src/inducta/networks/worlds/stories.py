"""A world of scripts, and of stories that instantiate them with omissions and pronouns."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import permutations
from typing import NamedTuple

from inducta.execution.task import spawn_rngs
from inducta.networks.comprehension.meanings import Example, Fact, Step, parse_meaning
from inducta.networks.worlds.events import Distribution, iter_outcomes

PRONOUNS = dict.fromkeys(["Ann", "Eve", "Ida", "Lois"], "she")
PRONOUNS |= dict.fromkeys(["Bob", "Hal", "Ned", "Tom"], "he")
_OMISSION_PROB, _PRONOUN_PROB = 0.2, 0.35
"""The probabilities that a proposition is omitted, and that a name becomes `he` or `she`."""


class Script(NamedTuple):
    """A story `template` with the characters {A} and {B}, and its other random `variables`."""

    variables: Mapping[str, Distribution]
    template: str


SCRIPTS = {
    "restaurant": Script(
        {
            "price": "dear cheap",
            "dish": ("price", {"dear": "lobster:4 pasta", "cheap": "burger:4 pasta"}),
            "payer": "{A}:3 {B}",
            "tip": ("price", {"dear": "large:9 small", "cheap": "small:2 nothing:8"}),
        },
        "invite(agent={A}, guest={B}, place=restaurant); cost(quality={price}); "
        "order(agent={B}, thing={dish}); pay(agent={payer}); tip(agent={payer}, thing={tip}); "
        "thank(agent={B}, guest={A})",
    ),
    "beach": Script(
        {
            "distance": "far near",
            "vehicle": ("distance", {"far": "car:9 bicycle", "near": "bicycle:4 car"}),
            "swimmer": "{A} {B}",
            "rescuer": ("swimmer", {"{A}": "{B}", "{B}": "{A}"}),
        },
        "invite(agent={A}, guest={B}, place=beach); lie(quality={distance}); "
        "steer(agent={A}, thing={vehicle}); swim(agent={swimmer}); struggle(agent={swimmer}); "
        "rescue(agent={rescuer}, guest={swimmer})",
    ),
    "race": Script(
        {
            "weather": "wet dry",
            "loser": "{A} {B}",
            "winner": ("loser", {"{A}": "{B}", "{B}": "{A}"}),
            "trouble": ("weather", {"wet": "mud:9 cramp", "dry": "cramp"}),
        },
        "challenge(agent={A}, guest={B}, place=park); weather(quality={weather}); "
        "stumble(agent={loser}, thing={trouble}); win(agent={winner}); "
        "congratulate(agent={loser}, guest={winner})",
    ),
    "airport": Script(
        {
            "time": "late early:2",
            "outcome": ("time", {"late": "missed:4 caught", "early": "caught"}),
            "mood": ("outcome", {"missed": "cross", "caught": "glad"}),
        },
        "drive(agent={A}, guest={B}, place=airport); arrive(quality={time}); "
        "check-in(agent={B}); flight(agent={B}, quality={outcome}); "
        "feel(agent={B}, quality={mood}); return(agent={A})",
    ),
}


class Story(NamedTuple):
    """The complete propositions and facts of one instance of a script, and its probability."""

    steps: tuple[Step, ...]
    facts: tuple[Fact, ...]
    prob: float


@cache
def enumerate_stories() -> list[Story]:
    """Return every script with every assignment of its variables and every pair of characters."""
    pairs = list(permutations(PRONOUNS, 2))
    stories = []
    for script in SCRIPTS.values():
        for values, prob in iter_outcomes(script.variables):
            for first, second in pairs:
                text = script.template.format(A="{A}", B="{B}", **values).format(A=first, B=second)
                steps, facts = Example.from_story(text, parse_meaning(text))
                stories.append(Story(steps, facts, prob / len(pairs) / len(SCRIPTS)))
    return stories


def sample_examples(count: int, seed: int = 0) -> list[Example]:
    """Sample `count` stories with omissions and pronouns, each with its complete meaning."""
    (rng,) = spawn_rngs(seed, 1)
    stories = enumerate_stories()

    def pronominalize_symbol(symbol: str) -> str:
        role, _, filler = symbol.partition("=")
        is_pronoun = filler in PRONOUNS and rng.random() < _PRONOUN_PROB
        return f"{role}={PRONOUNS[filler]}" if is_pronoun else symbol

    examples = []
    for index in rng.choice(len(stories), count, p=[story.prob for story in stories]):
        stated: list[Step] = []
        while not stated:
            stated = [step for step in stories[index].steps if rng.random() >= _OMISSION_PROB]
        steps = tuple(tuple(map(pronominalize_symbol, step)) for step in stated)
        examples.append(Example(steps, stories[index].facts))
    return examples


def iter_stated_facts(steps: Sequence[Step]) -> Iterator[Fact]:
    """Yield the facts that `steps` state explicitly, with pronouns unresolved."""
    return (Fact(head, *symbol.split("=")) for head, *symbols in steps for symbol in symbols)


@cache
def _index_stories_by_fact() -> dict[Fact, set[int]]:
    story_ids = defaultdict(set)
    for story_id, story in enumerate(enumerate_stories()):
        for fact in story.facts:
            story_ids[fact].add(story_id)
            story_ids[fact._replace(filler=PRONOUNS.get(fact.filler, fact.filler))].add(story_id)
    return story_ids


def find_entailed_facts(steps: Sequence[Step]) -> set[Fact]:
    """Return the facts that hold in every story that is consistent with `steps`."""
    ids = set.intersection(*(_index_stories_by_fact()[fact] for fact in iter_stated_facts(steps)))
    return set.intersection(*(set(enumerate_stories()[story_id].facts) for story_id in ids))
