"""Chains of relative clauses, in which only the syntax determines the thematic roles.

right-branching:  the dog chased the cat that saw the boy that fed the goat
centre-embedded:  the boy that the cat that the dog chased saw fed the goat
"""

from numpy.random import Generator

from inducta.execution.task import spawn_rngs
from inducta.networks.comprehension.meanings import MAIN_ROLE, ROOT_HEAD, Example, Fact

_PEOPLE = ("boy", "girl", "farmer", "nurse", "spy")
_NOUNS = (*_PEOPLE, "dog", "cat", "goat", "horse", "fox", "owl", "hen")
_VERBS = ("chased", "saw", "fed", "heard", "followed", "pushed", "bit", "liked")
DEPTH_PROBS = (0.3, 0.4, 0.2, 0.1)
"""The probabilities of 0, 1, 2 and 3 embedded clauses."""


def sample_chain(depth: int, is_center: bool, rng: Generator) -> Example:
    """Sample a sentence with `depth` clauses, in which each distinct noun acts on the next."""
    nouns = [_NOUNS[index] for index in rng.permutation(len(_NOUNS))[: depth + 2]]
    verbs = [_VERBS[index] for index in rng.permutation(len(_VERBS))[: depth + 1]]
    facts = [Fact(ROOT_HEAD, MAIN_ROLE, verbs[-1] if is_center else verbs[0])]
    for index, verb in enumerate(verbs):
        facts += [Fact(verb, "agent", nouns[index]), Fact(verb, "patient", nouns[index + 1])]
    facts += [Fact(nouns[i + 1], "clause", verbs[i + (not is_center)]) for i in range(depth)]
    if is_center:
        subjects = " that ".join(f"the {noun}" for noun in nouns[-2::-1])
        text = f"{subjects} {' '.join(verbs)} the {nouns[-1]}"
    else:
        predicates = (f"{verb} the {noun}" for verb, noun in zip(verbs, nouns[1:], strict=True))
        text = f"the {nouns[0]} {' that '.join(predicates)}"
    return Example.from_words(text.split(), facts)


def sample_examples(count: int, seed: int = 0) -> list[Example]:
    """Sample `count` sentences, with centre embedding and right branching equally probable."""
    (rng,) = spawn_rngs(seed, 1)
    depths = rng.choice(len(DEPTH_PROBS), count, p=DEPTH_PROBS)
    return [sample_chain(depth, rng.random() < 0.5, rng) for depth in depths]
