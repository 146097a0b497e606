"""Synthetic data of known origin."""

from itertools import count

import numpy as np

FEATURES = ("shape", "material", "colour")
FRONT_VOWELS, BACK_VOWELS, CONSONANTS = "eiöü", "aıou", "ptkbdgmnslrz"
_CLUSTER_COUNT, _CLUSTER_SIZE, _PREDICATE_COUNT = 6, 5, 60


def build_objects(constant_features: list[str], member_count: int = 2) -> list[dict[str, str]]:
    """Return one category per entry of `constant_features`, whose members share only that value."""
    serial = count()
    return [
        {"category": f"{constant} {index}"}
        | {name: f"v{next(serial)}" for name in FEATURES}
        | {constant: f"c{index}"}
        for index, constant in enumerate(constant_features)
        for _ in range(member_count)
    ]


def sample_statements(
    model: str, seed: int, rate: float = 0.5, noise: float = 0.0
) -> tuple[list[tuple[str, str]], set[tuple[str, str]]]:
    """Return the observed and the sensible pairs of a world of `model`: tree, flat or none.

    rate, noise : the probabilities of observing a sensible and a senseless pair.
    """
    rng = np.random.default_rng(seed)
    spans = rng.random((_PREDICATE_COUNT, _CLUSTER_COUNT)) < (0.4 if model == "flat" else 1)
    if model == "tree":
        roots = list(np.eye(_CLUSTER_COUNT, dtype=bool))
        nodes = roots.copy()
        while len(roots) > 1:
            roots.append(roots.pop(rng.integers(len(roots))) | roots.pop(rng.integers(len(roots))))
            nodes.append(roots[-1])
        spans = rng.choice(nodes, _PREDICATE_COUNT)
    sensible = np.repeat(spans, _CLUSTER_SIZE, axis=1)
    names = {(p, o): (f"o{o}", f"p{p}") for p, o in np.ndindex(sensible.shape)}
    observed = [names[pair] for pair in names if rng.random() < (rate if sensible[pair] else noise)]
    return observed, {names[pair] for pair in names if sensible[pair]}


def sample_words(word_count: int, harmony: float, seed: int) -> list[str]:
    """Sample words of CV(C) syllables. With probability `harmony`, a word's vowels must agree."""
    rng, words = np.random.default_rng(seed), []
    for _ in range(word_count):
        is_harmonic, agreeing = rng.random() < harmony, str(rng.choice([FRONT_VOWELS, BACK_VOWELS]))
        vowels = agreeing if is_harmonic else FRONT_VOWELS + BACK_VOWELS
        slots = [[*CONSONANTS], [*vowels], [*"nslr", *[""] * 8]] * int(rng.integers(2, 5))
        words.append("".join(slot[rng.integers(len(slot))] for slot in slots))
    return words
