"""A world of scenes: two animals and a landmark, each at a position in a row.

The two animals face the same way and move in the same way. The only cue to the agent is that it is
behind the patient.
"""

from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from inducta.execution.task import spawn_rngs
from inducta.networks.comprehension.scenes import Exchange, as_scene

_ANIMALS = ("dog", "cat", "fox", "hen", "goat", "pig", "owl", "frog", "duck", "bear")
_COLORS = ("red", "grey", "white", "black")
_LANDMARKS = ("tree", "pond", "barn", "gate")
_ACTIONS = {
    "running": ("chases", "chased", "chase"),
    "walking": ("follows", "followed", "follow"),
    "leaning": ("pushes", "pushed", "push"),
    "standing": ("watches", "watched", "watch"),
}
_POSITION_COUNT, _PASSIVE_PROB = 4, 0.3


class Event(NamedTuple):
    """The latent event of a scene, which is not an input to any network."""

    agent: str
    patient: str
    agent_color: str
    patient_color: str
    motion: str
    landmark: str


def _iter_questions(event: Event, rng: Random) -> Iterator[tuple[str, str]]:
    agent, patient, *_ = event
    present, participle, stem = _ACTIONS[event.motion]
    yield rng.choice([f"who {present} the {patient}", f"who {present}"]), agent
    yield rng.choice([f"who does the {agent} {stem}", f"who is {participle}"]), patient
    yield f"what colour is the {agent}", event.agent_color
    yield f"what colour is the {patient}", event.patient_color
    yield f"what does the {agent} do", stem
    yield f"where is the {rng.choice([agent, patient])}", event.landmark
    yield f"does the {agent} {stem} the {patient}", "yes"
    yield f"does the {patient} {stem} the {agent}", "no"


def _sample_exchange(event: Event, rng: Random) -> Exchange:
    left, is_rightward = rng.randrange(_POSITION_COUNT - 1), rng.random() < 0.5
    behind, ahead = (left, left + 1) if is_rightward else (left + 1, left)
    shared_features = f"{event.motion} facing-{'right' if is_rightward else 'left'}"
    landmark_position = rng.choice([i for i in range(_POSITION_COUNT) if i not in (behind, ahead)])
    scene = [
        f"{event.agent} {event.agent_color} at-{behind} {shared_features}",
        f"{event.patient} {event.patient_color} at-{ahead} {shared_features}",
        f"{event.landmark} at-{landmark_position}",
    ]
    agent = f"the {event.agent_color} {event.agent}"
    patient = f"the {event.patient_color} {event.patient}"
    present, participle, _ = _ACTIONS[event.motion]
    active, passive = f"{agent} {present} {patient}", f"{patient} is {participle} by {agent}"
    clause = passive if rng.random() < _PASSIVE_PROB else active
    question, answer = rng.choice(list(_iter_questions(event, rng)))
    sentence = f"{clause} near the {event.landmark}"
    return Exchange(as_scene(scene), tuple(sentence.split()), tuple(question.split()), answer)


def sample_examples(count: int, seed: int = 0) -> list[tuple[Event, Exchange]]:
    """Sample `count` events, each with its scene, a description, and one question."""
    rng = Random(int(spawn_rngs(seed, 1)[0].integers(2**63)))
    examples = []
    for _ in range(count):
        animals, colors = rng.sample(_ANIMALS, 2), rng.choices(_COLORS, k=2)
        event = Event._make([*animals, *colors, rng.choice([*_ACTIONS]), rng.choice(_LANDMARKS)])
        examples.append((event, _sample_exchange(event, rng)))
    return examples
