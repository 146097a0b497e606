"""The phonological codes against sequential coding and enumeration, and what they find."""

import math
from collections import Counter
from functools import partial
from itertools import product

import numpy as np
import pytest
from pytest import approx

import inducta
from inducta.acquisition.phonology import VowelTier, minimize_cost
from inducta.studies.acquisition.simulations import BACK_VOWELS, FRONT_VOWELS, sample_words


def get_classes(automaton):
    return set(map(frozenset, automaton.classes))


def test_automaton_cost_matches_sequential_code_and_search_matches_enumeration():
    tiers = {(0, 2, 0): 9, (1, 2, 1): 8, (2, 1): 3, (0, 0): 4, (1, 0): 1, (1, 1, 1): 2}
    costs, totals = {}, Counter(v for tier in Counter(tiers).elements() for v in tier)
    for labels in product(range(4), repeat=3):
        seen = Counter()
        costs[labels] = sum(totals[v] ** 0.5 for v, label in enumerate(labels) if label > 1)
        for tier in Counter(tiers).elements():
            state = None
            for vowel in tier:
                costs[labels] -= math.log((seen[state, vowel] + 0.5) / (seen[state] + 1.5))
                seen.update([(state, vowel), state])
                state = labels[vowel] % 2 if state is None or labels[vowel] < 2 else state
    cost = partial(VowelTier(tiers, 3).compute_cost, [])
    actual = {labels: cost(np.array(labels)) for labels in costs}
    assert actual[0, 1, 2] < math.inf == actual[2, 1, 2]  # vowel 0 is too biased to be neutral
    costs = {labels: nats for labels, nats in costs.items() if actual[labels] < math.inf}
    assert {labels: actual[labels] for labels in costs} == approx(costs)
    assert cost(minimize_cost(cost, np.eye(3, dtype=int), 4)) == approx(min(costs.values()))


def test_learner_finds_vowels_and_harmony_and_grades_new_words():
    result = inducta.learn_phonology(sample_words(300, 0.9, 0))
    assert set(result.vowels) == set(FRONT_VOWELS + BACK_VOWELS)
    (automaton,) = result.automata
    assert automaton.is_harmony
    assert get_classes(automaton) == {frozenset(FRONT_VOWELS), frozenset(BACK_VOWELS)}
    scores = result.grammar.log_probs(["t a k u", "t a k i", "t k a u"])
    assert scores[0] > scores[1] > scores[2] > -math.inf


def test_learner_finds_neutral_vowel():
    rng = np.random.default_rng(0)
    words = [
        "".join("y" if c in FRONT_VOWELS + BACK_VOWELS and rng.random() < 0.3 else c for c in word)
        for word in sample_words(600, 1, 0)
    ]
    result = inducta.learn_phonology(words, vowels=[*FRONT_VOWELS, *BACK_VOWELS, "y"])
    assert result.automata[0].neutral == ["y"]
    agreeing, disagreeing = result.grammar.log_probs(["t a t y t u", "t a t y t i"])
    assert agreeing > disagreeing + 2


def test_learner_finds_no_harmony_in_free_vowels_and_no_vowels_in_noise():
    assert inducta.learn_phonology(sample_words(300, 0, 0)).automata == []
    noise = np.random.default_rng(0).choice(list("abcdefgh"), (300, 6))
    assert inducta.learn_phonology(list(map("".join, noise))).vowels == []


def test_saved_grammar_is_used_by_judge(tmp_path, monkeypatch, inducta_cli):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "words.txt").write_text("\n".join(sample_words(200, 1, 0)), "utf-8")
    (tmp_path / "pairs.txt").write_text("t a k i\nt a k u\np e l a\np e l i\n")
    assert "Harmony" in inducta_cli("learn", "phonology", "words.txt", "-o", "g.pcfg").out
    result = inducta_cli("judge", "g.pcfg", "--pairs", "pairs.txt", "--json")
    assert result.json["models"][0]["accuracy"] == 1


def test_unknown_vowel_raises():
    with pytest.raises(inducta.InductaError, match="a vowel must be"):
        inducta.learn_phonology(["pata"], vowels="a e")


def test_learner_finds_turkish_backness_harmony(shared_data):
    result = inducta.learn_phonology(shared_data / "phonology/TurkishLearningData.txt")
    short = [{v for v in vowels if ":" not in v} for vowels in result.automata[0].classes]
    assert sorted(short, key=min) == [set("aouɯ"), set("eiyø")]
