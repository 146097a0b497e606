"""Samples of each artificial world, as the lists and files that training reads."""

from collections.abc import Callable, Iterable
from typing import Any

from inducta.core.errors import InductaError, check_choice, check_range
from inducta.networks.comprehension.meanings import Example, format_meaning, format_step
from inducta.networks.comprehension.scenes import COLUMNS
from inducta.networks.worlds import clauses, elman, english, scenes, sentences, stories
from inducta.networks.worlds.exact_language import Language

MAX_SAMPLE_SIZE = 2_000_000

Rows = list[dict[str, str]]


def _sample_sentences(language: Language, count: int, seed: int) -> list[str]:
    return [" ".join(sentence) for sentence in language.grammar.sample(count, seed=seed)]


def _to_rows(examples: Iterable[Example], heading: str = "sentence", separator: str = " ") -> Rows:
    return [
        {heading: separator.join(map(format_step, steps)), "meaning": format_meaning(facts)}
        for steps, facts in examples
    ]


def _sample_scene_rows(count: int, seed: int) -> Rows:
    rows = []
    for _, (scene, sentence, question, answer) in scenes.sample_examples(count, seed):
        cells = "; ".join(map(" ".join, scene)), " ".join(sentence), " ".join(question), answer
        rows.append(dict(zip(COLUMNS, cells, strict=True)))
    return rows


_SAMPLERS: dict[str, Callable[[int, int], list[str] | Rows]] = {
    "elman-1990": lambda n, seed: _sample_sentences(elman.simple_language(), n, seed),
    "elman-1991": lambda n, seed: _sample_sentences(elman.embedding_language(), n, seed),
    "sentences": lambda n, seed: _to_rows(sentences.sample_examples(n, seed)),
    "stories": lambda n, seed: _to_rows(stories.sample_examples(n, seed), "story", "; "),
    "clauses": lambda n, seed: _to_rows(clauses.sample_examples(n, seed)),
    "english": lambda n, seed: _to_rows(english.sample_examples(n, seed)),
    "scenes": _sample_scene_rows,
}


def sample_world(
    name: str, n: int = 10_000, *, seed: int = 0, complex_share: float | None = None
) -> list[Any]:
    """Sample `n` training examples from the world `name`: sentences, or dicts keyed by heading.

    complex_share : for `elman-1991`, the fraction of sentences with a relative clause.
    """
    check_choice("name", name, _SAMPLERS)
    check_range("n", n, 1, MAX_SAMPLE_SIZE)
    if complex_share is None:
        return _SAMPLERS[name](n, seed)
    if name != "elman-1991":
        raise InductaError(f'complex_share applies only to "elman-1991", got the world "{name}"')
    return _sample_sentences(elman.embedding_language(complex_share), n, seed)


def format_world_sample(
    name: str, n: int, *, seed: int = 0, complex_share: float | None = None
) -> str:
    """Return the result of `sample_world` as text: one sentence per line, or a TSV table."""
    lines = sample_world(name, n, seed=seed, complex_share=complex_share)
    if isinstance(lines[0], dict):
        lines = ["\t".join(lines[0]), *("\t".join(row.values()) for row in lines)]
    return "".join(f"{line}\n" for line in lines)
