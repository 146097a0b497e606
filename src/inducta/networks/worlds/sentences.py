"""A world of single events and the sentences that describe them, small enough to enumerate.

An event is sampled and then realized as a sentence, possibly with vague words and omitted phrases.
Enumerating every pair gives the exact probability of any filler after any prefix.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import product
from math import prod
from typing import Any, NamedTuple

import numpy as np

from inducta.data.corpora.corpus import Sentence
from inducta.execution.task import spawn_rngs
from inducta.networks.comprehension.meanings import NO_FILLER, ROOT_HEAD, Example, Fact
from inducta.networks.worlds.events import Distribution, iter_outcomes, parse_probs


class Frame(NamedTuple):
    """A type of event, and its weighted sentence templates.

    In a template, {role} stands for the role's filler, and [a phrase] is included with probability
    0.5. A template or a phrase that refers to an empty role is not used.
    """

    weight: float
    roles: Mapping[str, Distribution]
    templates: Mapping[str, float]


def _make_templates(active: str, passive: str, suffix: str = "") -> dict[str, float]:
    return {
        f"{{agent}} {active} {{patient}} {suffix}": 3,
        f"{{patient}} was {passive} [by {{agent}}] {suffix}": 1,
    }


_PEOPLE = "farmer nurse boy girl"
_WITH = "[with {instrument}]"

FRAMES = (
    Frame(  # unstated instruments
        3,
        {
            "action": "eat",
            "agent": _PEOPLE,
            "patient": (
                "agent",
                {
                    "farmer": "steak:7 soup:3",
                    "nurse": "soup:7 steak:2 jelly",
                    "*": "jelly:6 soup:2 steak:2",
                },
            ),
            "instrument": ("patient", {"steak": "knife:4 fork", "*": "spoon"}),
            "place": ("agent", {"farmer": "kitchen", "*": "kitchen:3 park"}),
        },
        _make_templates("ate", "eaten", f"{_WITH} [in {{place}}]"),
    ),
    Frame(
        1,
        {"action": "spread", "agent": _PEOPLE, "patient": "butter:2 jelly", "instrument": "knife"},
        _make_templates("spread", "spread", _WITH),
    ),
    Frame(  # only word order and voice identify the agent
        3,
        {
            "action": "chase",
            "agent": _PEOPLE,
            "patient": ("agent", {noun: _PEOPLE.replace(noun, "dog") for noun in _PEOPLE.split()}),
            "place": "park:3 kitchen",
        },
        _make_templates("chased", "chased", "[in {place}]"),
    ),
    Frame(  # ambiguous words: two bats and two balls
        2,
        {
            "action": "hit",
            "agent": "boy:2 girl:2 farmer",
            "patient": "baseball",
            "instrument": "club:4 racket",
        },
        _make_templates("hit", "hit", _WITH),
    ),
    Frame(
        1,
        {
            "action": "chase",
            "agent": "dog:2 flying-bat",
            "patient": ("agent", {"dog": "baseball flying-bat boy", "*": "moth"}),
        },
        _make_templates("chased", "chased"),
    ),
    Frame(
        1,
        {"action": "attend", "agent": "nurse:2 girl:2 farmer", "patient": "dance:2 concert"},
        _make_templates("attended", "attended"),
    ),
    Frame(  # concept instantiation: the other words specify a meaning
        1,
        {
            "action": "hold",
            "patient": "apples coffee",
            "agent": ("patient", {"apples": "basket", "coffee": "cup"}),
        },
        _make_templates("held", "held"),
    ),
    Frame(
        1.5,
        {
            "agent": "writer student goat",
            "action": ("agent", {"writer": "write:4 read", "student": "read", "goat": "eat"}),
            "patient": "book",
        },
        _make_templates("finished", "finished"),
    ),
    Frame(  # the situation specifies a meaning
        2,
        {
            "action": "save",
            "situation": "sale flood -:2",
            "agent": (
                "situation",
                {
                    "sale": "shopper:2 lifeguard",
                    "flood": "lifeguard:4 shopper",
                    "*": "shopper lifeguard",
                },
            ),
            "patient": ("situation", {"sale": "money", "flood": "swimmer", "*": "-"}),
        },
        {"during {situation} {agent} saved [{patient}]": 1},
    ),
    Frame(
        2,
        {
            "action": "save",
            "agent": "shopper lifeguard",
            "patient": ("agent", {"shopper": "money", "*": "swimmer:9 money"}),
        },
        {"{agent} saved [{patient}]": 1},
    ),
    Frame(  # attachment: an instrument or a place attaches to the verb, others to the noun
        2,
        {
            "action": "see",
            "agent": "spy:2 bird",
            "patient": "policeman birdwatcher",
            "instrument": ("agent", {"spy": "binoculars -", "*": "-"}),
            "belonging": ("instrument", {"binoculars": "-", "*": "revolver"}),
        },
        {"{agent} saw {patient} [with {instrument}] [with {belonging}]": 1},
    ),
    Frame(
        0.5,
        {
            "action": "see",
            "agent": "bird",
            "patient": "policeman birdwatcher:3",
            "belonging": "binoculars",
        },
        {"{agent} saw {patient} [with {belonging}]": 1},
    ),
    Frame(
        1.5,
        {
            "action": "shoot",
            "agent": "spy",
            "patient": "policeman birdwatcher",
            "instrument": "revolver",
            "belonging": "binoculars -",
        },
        {
            "{agent} shot {patient} [with {instrument}]": 1,
            "{agent} shot {patient} with {belonging}": 1,
        },
    ),
    Frame(
        1.5,
        {
            "action": "read",
            "agent": "student nurse",
            "patient": "article",
            "source": "magazine:3 -",
            "place": "bathtub kitchen",
        },
        {"{agent} read {patient} [in {source}] [in {place}]": 1},
    ),
    Frame(  # an agentive or a locative "by"
        1,
        {"action": "park", "agent": "farmer nurse", "patient": "cart", "place": "barn lamppost"},
        {
            "{agent} parked {patient} [by {place}]": 1,
            "{patient} was parked [by {agent}] [by {place}]": 1,
        },
    ),
    Frame(  # a garden path, and the reduced relatives that resolve it
        2,
        {"action": "race", "agent": "horse:3 dog", "place": "barn lamppost"},
        {"{agent} raced [past {place}]": 1},
    ),
    *(
        Frame(
            0.75,
            {
                "action": action,
                "agent": "farmer:3 girl",
                "patient": "horse cart",
                "place": "barn lamppost",
                "outcome": "fall",
            },
            {
                f"{{patient}} [that was] {verb} past {{place}} fell": 1,
                f"{{agent}} {verb} {{patient}} that fell": 1,
            },
        )
        for action, verb in (("race", "raced"), ("drag", "dragged"))
    ),
)

_NAMES = {
    **{noun: f"the_{noun}:7 the_adult:2 someone" for noun in ("farmer", "nurse")},
    **{noun: f"the_{noun}:7 the_child:2 someone" for noun in ("boy", "girl")},
    **{noun: f"the_{noun}:7 the_food:2 something" for noun in ("steak", "soup", "jelly")},
    **{noun: f"the_{noun} the_container" for noun in ("basket", "cup")},
    **dict.fromkeys(["club", "flying-bat"], "the_bat"),
    **dict.fromkeys(["baseball", "dance"], "the_ball"),
    "money": "money",
}
"""The referring expressions of each filler that is not always "the" plus its name."""


def _iter_realizations(template: str, event: Mapping[str, str]) -> Iterator[tuple[Sentence, float]]:
    """Yield each sentence that `template` gives for `event`, and its probability."""
    if not set(re.findall(r"{(\w+)}", re.sub(r"\[.*?\]", "", template))) <= set(event):
        return
    alternatives = []
    for optional, role, word in re.findall(r"\[(.*?)\]|{(\w+)}|(\w+)", template):
        if optional:
            phrases = [(words, prob / 2) for words, prob in _iter_realizations(optional, event)]
            alternatives.append([*phrases, ((), 0.5 if phrases else 1.0)])
        else:
            names = parse_probs(_NAMES.get(event[role], f"the_{event[role]}") if role else word)
            alternatives.append([(tuple(name.split("_")), prob) for name, prob in names.items()])
    for parts in product(*alternatives):
        yield tuple(word for words, _ in parts for word in words), prod(prob for _, prob in parts)


@cache
def enumerate_examples() -> dict[Example, float]:
    """Return every pair of a sentence and an event, with its joint probability."""
    weights: dict[Example, float] = defaultdict(float)
    for frame in FRAMES:
        for event, event_prob in iter_outcomes(frame.roles):
            facts = sorted(Fact(ROOT_HEAD, *pair) for pair in event.items())
            realizations = [
                (Example.from_words(words, facts), weight * prob)
                for template, weight in frame.templates.items()
                for words, prob in _iter_realizations(template, event)
            ]
            total = sum(weight for _, weight in realizations)
            for example, weight in realizations:
                weights[example] += frame.weight * event_prob * weight / total
    total = sum(weights.values())
    return {example: weight / total for example, weight in weights.items()}


def sample_examples(count: int, seed: int = 0) -> list[Example]:
    """Sample `count` sentences, each with its event."""
    examples, probs = zip(*enumerate_examples().items(), strict=True)
    return [examples[i] for i in spawn_rngs(seed, 1)[0].choice(len(examples), count, p=probs)]


@cache
def _compute_joint_probs() -> dict[tuple[Sentence, bool], dict[tuple[Fact, ...], float]]:
    """Return P(prefix, event), keyed by (prefix, whether the sentence has ended) and by event."""
    joint: dict[Any, dict[tuple[Fact, ...], float]] = defaultdict(lambda: defaultdict(float))
    for example, prob in enumerate_examples().items():
        words = example.words
        for key in [*((words[: n + 1], False) for n in range(len(words))), (words, True)]:
            joint[key][example.facts] += prob
    return joint


def ideal(words: Sequence[str], role: str, ended: bool = True) -> dict[str, float]:
    """Return the exact probability of each filler of `role`, given `words`.

    ended : whether `words` is a whole sentence, as opposed to a prefix.
    """
    weights: dict[str, float] = defaultdict(float)
    for facts, prob in _compute_joint_probs().get((tuple(words), ended), {}).items():
        weights[next((fact.filler for fact in facts if fact.role == role), NO_FILLER)] += prob
    total = np.sum(list(weights.values()))
    return {filler: float(weight / total) for filler, weight in weights.items()}
