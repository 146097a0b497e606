"""The worlds' exact probabilities, and reading their samples back."""

import math

import numpy as np
import pytest

import inducta
from inducta.networks.comprehension.meanings import Fact, parse_meaning, parse_story
from inducta.networks.worlds import clauses, elman, english, scenes, sentences, stories
from inducta.networks.worlds.sampling import format_world_sample


def test_ideal_probabilities_multiply_to_tree_probability():
    language = elman.embedding_language()
    names = ["</s>", *language.grammar.terminals]
    probs = {(rule.lhs, *map(str, rule.rhs)): rule.prob for rule in language.grammar.rules}
    for tree in language.grammar.sample_trees(40):
        words, ideal = tree.leaves(), language.ideal([tree.leaves()], names)
        assert ideal.sum(1) == pytest.approx(1)
        incremental_prob = math.prod(ideal[range(len(words)), [*map(names.index, words[1:]), 0]])
        tree_prob = math.prod(
            1 / len(language.classes[node.label])
            if node.label in language.classes
            else probs[node.label, *(child.label for child in node.children)]
            for node in tree.subtrees()
        )
        assert incremental_prob / 10 == pytest.approx(tree_prob)  # ten first words are equiprobable


def test_ideal_matches_frequencies_in_unbroken_stream():
    language = elman.simple_language()
    corpus, names = language.grammar.sample(20_000), ["</s>", *language.grammar.terminals]
    stream = [word for sentence in corpus for word in sentence]
    ideal = language.ideal(corpus, names)[:-1]
    targets = np.eye(len(names))[[names.index(word) for word in stream[1:]]]
    assert (ideal[targets == 1] > 0).all()
    for word in ("move", "rock", "man"):  # a sentence may or may not end at each
        is_after_word = np.array(stream[:-1]) == word
        assert ideal[is_after_word].mean(0) == pytest.approx(
            targets[is_after_word].mean(0), abs=0.02
        )


@pytest.mark.parametrize("fraction", [0, 0.25, 0.75])
def test_embedding_language_has_requested_complex_fraction(fraction):
    corpus = elman.embedding_language(fraction).grammar.sample(2000)
    assert np.mean(["who" in sentence for sentence in corpus]) == pytest.approx(fraction, abs=0.03)


def test_sentences_ideal_follows_bayes_rule():
    # steak: the farmer 0.7, the nurse 0.2; both are called "the adult" equally often
    actual = sentences.ideal(["the", "adult", "ate", "the", "steak"], "agent", ended=False)
    assert actual == pytest.approx({"farmer": 7 / 9, "nurse": 2 / 9})
    garden_path = ["the", "horse", "raced", "past", "the", "barn"]
    assert sentences.ideal(garden_path, "agent") == {"horse": 1}
    assert "farmer" in sentences.ideal(garden_path, "agent", ended=False)


def test_find_entailed_facts_resolves_pronouns():
    steps = parse_story("swim(agent=he); rescue(agent=Tom, guest=Ned)")
    assert Fact("swim", "agent", "Ned") in stories.find_entailed_facts(steps)
    assert not any(fact.head == "steer" for fact in stories.find_entailed_facts(steps))


def test_english_has_one_sentence_per_meaning():
    pairs = {(frozenset(example.facts), example.words) for example in english.sample_examples(5000)}
    assert len(pairs) == len({facts for facts, _ in pairs}) == len({words for _, words in pairs})


def test_sample_chain_gives_center_embedded_meaning():
    example = clauses.sample_chain(1, True, np.random.default_rng(0))
    _, outer, _, _, inner, first, second, _, last = example.words
    assert set(example.facts) == set(
        parse_meaning(
            f"{second}(agent={outer}(clause={first}(agent={inner}, patient={outer})), "
            f"patient={last})"
        )
    )


@pytest.mark.parametrize("world", [sentences, stories, clauses, english])
def test_read_meanings_round_trips_world_file(world, tmp_path):
    file = tmp_path / "world.tsv"
    file.write_text(format_world_sample(world.__name__.rpartition(".")[2], 200))
    examples = inducta.read_meanings(file, stories=world is stories).examples
    for actual, expected in zip(examples, world.sample_examples(200), strict=True):
        assert (actual.steps, set(actual.facts)) == (expected.steps, set(expected.facts))


def test_read_exchanges_round_trips_scene_file(tmp_path):
    (tmp_path / "scenes.tsv").write_text(format_world_sample("scenes", 50))
    examples = inducta.read_exchanges(tmp_path / "scenes.tsv").examples
    assert examples == [exchange for _, exchange in scenes.sample_examples(50)]


def test_sample_world_rows_are_readable():
    examples = inducta.read_exchanges(inducta.sample_world("scenes", 50, seed=1)).examples
    assert examples == [exchange for _, exchange in scenes.sample_examples(50, 1)]
    examples = inducta.read_meanings(inducta.sample_world("stories", 20), stories=True).examples
    assert [example.steps for example in examples] == [
        example.steps for example in stories.sample_examples(20)
    ]
    assert (
        inducta.sample_world("elman-1990", 9) == format_world_sample("elman-1990", 9).splitlines()
    )
