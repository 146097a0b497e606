"""A fragment of English for Rohde's model, in which each meaning has exactly one sentence.

It has number, tense, determiners, adjectives, adverbs, passives, prepositional phrases, subject
and object relatives and sentential complements. No noun or verb occurs twice in a sentence.
"""

from collections.abc import Sequence
from random import Random

from inducta.execution.task import spawn_rngs
from inducta.networks.comprehension.meanings import MAIN_ROLE, ROOT_HEAD, Example, Fact

MAX_WORDS = 10
_PEOPLE = ("boy", "girl", "farmer", "nurse", "teacher", "pilot")
_NOUNS = (*_PEOPLE, "dog", "cat", "goat", "horse", "lion", "bird")
_LOCATIONS = ("park", "barn", "school", "garden")
_TRANSITIVE = ("follow", "push", "help", "call", "kick", "watch")
_INTRANSITIVE = ("walk", "jump", "wait")
_EVENT_VERBS = _TRANSITIVE + _INTRANSITIVE
_REPORTING = ("claim", "report")
_ADJECTIVES = ("big", "small", "young", "happy", "tired")
_ADVERBS = ("quickly", "slowly", "often")
_PREPOSITIONS = ("in", "near")


class _SentenceSampler:
    """Samples one sentence, and records its meaning in `facts`."""

    def __init__(self, rng: Random) -> None:
        self.rng = rng
        self.facts: list[Fact] = []
        self.used_stems: set[str] = set()

    def choose_stem(self, stems: Sequence[str]) -> str:
        stem = self.rng.choice([stem for stem in stems if stem not in self.used_stems] or stems)
        self.used_stems.add(stem)
        return stem

    def fill_role(self, head: str, role: str, fillers: Sequence[str], prob: float = 1) -> list[str]:
        """With probability `prob`, record one of `fillers` and return it in a list; else []."""
        if self.rng.random() >= prob:
            return []
        self.facts.append(Fact(head, role, self.rng.choice(fillers)))
        return [self.facts[-1].filler]

    def sample_np(self, head: str, role: str, clause_prob: float = 0.3) -> tuple[list[str], bool]:
        """Return the words of a noun phrase that fills `role`, and whether it is plural."""
        (noun,) = self.fill_role(head, role, [self.choose_stem(_NOUNS)])
        is_plural = self.fill_role(noun, "number", ["singular", "plural"]) == ["plural"]
        is_definite = self.fill_role(noun, "reference", ["definite", "indefinite"]) == ["definite"]
        words = ["the" if is_definite else "some" if is_plural else "a"]
        words += [*self.fill_role(noun, "quality", _ADJECTIVES, 0.25), noun + "s" * is_plural]
        if self.rng.random() < clause_prob:
            (verb,) = self.fill_role(noun, "clause", [self.choose_stem(_EVENT_VERBS)])
            if verb in _TRANSITIVE and self.rng.random() < 0.5:
                self.fill_role(verb, "patient", [noun])
                subject, is_subject_plural = self.sample_np(verb, "agent", 0)
                words += ["who", *subject, *self.inflect_verb(verb, is_subject_plural)]
            else:
                self.fill_role(verb, "agent", [noun])
                words += ["who", *self.inflect_verb(verb, is_plural)]
                words += self.sample_np(verb, "patient", 0)[0] if verb in _TRANSITIVE else []
        return words, is_plural

    def inflect_verb(self, stem: str, is_plural: bool, is_passive: bool = False) -> list[str]:
        is_past = self.fill_role(stem, "tense", ["present", "past"]) == ["past"]
        if is_passive:
            return [(("is", "are"), ("was", "were"))[is_past][is_plural], f"{stem}ed"]
        suffix = "ed" if is_past else "" if is_plural else "es" if stem.endswith("h") else "s"
        return [stem + suffix]

    def sample_clause(self, head: str, role: str, stems: Sequence[str]) -> list[str]:
        (verb,) = self.fill_role(head, role, [self.choose_stem(stems)])
        is_passive = verb in _TRANSITIVE and bool(self.fill_role(verb, "voice", ["passive"], 0.25))
        words, is_plural = self.sample_np(verb, "patient" if is_passive else "agent")
        words += self.inflect_verb(verb, is_plural, is_passive)
        if verb in _REPORTING:
            return [*words, "that", *self.sample_clause(verb, "theme", _EVENT_VERBS)]
        if is_passive and self.rng.random() < 0.7:
            words += ["by", *self.sample_np(verb, "agent")[0]]
        elif verb in _TRANSITIVE and not is_passive:
            words += self.sample_np(verb, "patient")[0]
        words += self.fill_role(verb, "manner", _ADVERBS, 0.15)
        preposition = self.rng.choice(_PREPOSITIONS)
        location = self.fill_role(verb, preposition, _LOCATIONS, 0.2)
        return words + ([preposition, "the", *location] if location else [])


def sample_examples(count: int, seed: int = 0) -> list[Example]:
    """Sample `count` sentences of up to `MAX_WORDS` words, each with its meaning."""
    rng = Random(int(spawn_rngs(seed, 1)[0].integers(2**63)))
    examples: list[Example] = []
    while len(examples) < count:
        sampler = _SentenceSampler(rng)
        words = sampler.sample_clause(ROOT_HEAD, MAIN_ROLE, _EVENT_VERBS + _REPORTING)
        if len(words) <= MAX_WORDS:
            examples.append(Example.from_words(words, sampler.facts))
    return examples
