"""The language of the dative study: a sentence generator, and the competing grammars."""

from collections.abc import Collection, Sequence
from itertools import product

import numpy as np

from inducta.studies.mdl.common import build_initial_grammar, format_lexical_rules
lazy from inducta.grammar.grammar import Grammar

ALTERNATING_VERBS = ("gave", "passed", "lent")
NAMES, DETERMINERS, NOUNS = ("John", "Sam"), ("a", "the"), ("painting", "museum")
NOUN_PHRASES = (*NAMES, *map(" ".join, product(DETERMINERS, NOUNS)))

ANY_STRING, ONE_CLASS = "any string", "one verb class"
SENT_REGULAR, SENT_IRREGULAR = "two classes, sent alternates", "two classes, sent does not"


def sample_sentences(sentence_count: int, seed: int) -> list[str]:
    """Sample sentences without *sent*. For one `seed`, a shorter sample is a prefix of a longer.

    Half of the noun phrases are names, the four verbs are equally frequent, and all but
    *donated* take each construction equally often.
    """
    rng, sentences = np.random.default_rng(seed), []
    for _ in range(sentence_count):
        subject, first, second = rng.choice(NOUN_PHRASES, 3, p=[1 / 4] * 2 + [1 / 8] * 4)
        verb = rng.choice([*ALTERNATING_VERBS, "donated"])
        preposition = " to" if verb == "donated" or rng.random() < 0.5 else ""
        sentences.append(f"{subject} {verb} {first}{preposition} {second}")
    return sentences


def sample_corpus(sentence_count: int, seed: int) -> list[str]:
    """Sample `sentence_count` sentences, of which only the last contains *sent*."""
    return [*sample_sentences(sentence_count - 1, seed), "the museum sent a painting to Sam"]


def list_double_object_sentences(verb: str) -> list[str]:
    """Return every sentence with `verb` and two objects, like *John gave Sam a painting*."""
    return [f"{a} {verb} {b} {c}" for a, b, c in product(NOUN_PHRASES, repeat=3)]


def build_competing_grammars(corpus: Sequence[str]) -> dict[str, Grammar]:
    """Return the competing grammars, with Dowman's bracketing and only the words of `corpus`."""
    words = dict.fromkeys(word for sentence in corpus for word in sentence.split())

    def format_class_rules(symbol: str, members: Collection[str]) -> str:
        return format_lexical_rules(symbol, (word for word in words if word in members))

    def build_grammar(*irregular_verbs: str) -> Grammar:
        regular_verbs = {*ALTERNATING_VERBS, "donated", "sent"}.difference(irregular_verbs)
        return Grammar.from_text(
            "S -> X NP\nX -> NP Y\nY -> VA NP | VA Z\nZ -> NP P\nP -> 'to'\nNP -> DET N\n"
            + ("Y -> VP Z\n" + format_class_rules("VP", irregular_verbs) if irregular_verbs else "")
            + format_class_rules("VA", regular_verbs)
            + format_class_rules("NP", NAMES)
            + format_class_rules("DET", DETERMINERS)
            + format_class_rules("N", NOUNS)
        )

    grammars = {ANY_STRING: build_initial_grammar(words), ONE_CLASS: build_grammar()}
    if "donated" in words:
        grammars[SENT_REGULAR] = build_grammar("donated")
        if "sent" in words:
            grammars[SENT_IRREGULAR] = build_grammar("donated", "sent")
    return grammars
