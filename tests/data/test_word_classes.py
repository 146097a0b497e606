import json
from collections import Counter
from itertools import product

import numpy as np
import pytest
from pytest import approx
from scipy.special import xlogy

import inducta
from inducta.core.errors import InductaError
from inducta.data.corpora.tree import Tree
from inducta.data.reading import as_corpus, read_corpus
from inducta.data.word_classes.clustering import (
    MAXIMUM_LIKELIHOOD,
    cluster_words,
    count_class_bigrams,
)
from inducta.data.word_classes.inventory import TagAgreement
from inducta.data.word_classes.token_stream import TokenStream

WORDS = {
    "DET": ["the", "a"],
    "NOUN": ["dogs", "cats", "owls", "hens"],
    "VERB": ["barked", "purred", "hooted", "clucked"],
}
SENTENCES = [" ".join(words) for words in product(*WORDS.values())] + ["the dogs", "a cats"]
TAGS = {word: tag for tag, words in WORDS.items() for word in words}
TREES = [Tree("S", [Tree(TAGS[word], [word]) for word in line.split()]) for line in SENTENCES]


def test_cluster_words_reaches_local_optimum():
    rng = np.random.default_rng(0)
    stream = TokenStream([tuple(rng.choice(list("abcdefg"), size=4)) for _ in range(30)])

    def compute_log_likelihood(classes):
        bigrams = count_class_bigrams(classes[stream.token_ids], 4)
        unigrams = bigrams.sum(axis=1)
        return xlogy(bigrams, bigrams).sum() - 2 * xlogy(unigrams, unigrams).sum()

    *_, (_, classes) = cluster_words(stream, 3, rng, config=MAXIMUM_LIKELIHOOD)
    for word, new_class in product(range(1, 8), range(1, 4)):
        reassigned = np.where(np.arange(8) == word, new_class, classes)
        assert compute_log_likelihood(reassigned) <= compute_log_likelihood(classes) + 1e-9


def test_tag_agreement_matches_worked_example():
    # The classes are {N, N, V} and {V}: H(class) = 0.5623, H(tag) = 0.6931 and H(both) = 1.0397.
    scores = TagAgreement.from_counts(Counter({("a", "N"): 2, ("a", "V"): 1, ("b", "V"): 1}))
    assert (scores.many_to_one, scores.v_measure) == approx((0.75, 0.3437), abs=1e-4)
    assert TagAgreement.from_counts({("a", "N"): 3}) == TagAgreement(1.0, 1.0, 3)


def test_classes_recover_tags_without_using_them():
    tagged = as_corpus(TREES, tokens="classes", class_count=3)
    untagged = as_corpus(SENTENCES[::-1] * 2, tokens="classes", class_count=3)
    assert tagged.utterances[0].symbols == ("a/the", "cats/dogs", "barked/clucked")
    assert tagged.utterances[0].words == ("the", "dogs", "barked")
    assert tagged.classes.agreement == TagAgreement(1.0, approx(1.0), 100)
    assert untagged.classes.agreement is None and untagged.types.keys() == tagged.types.keys()


def test_classes_from_assigns_new_words_by_context_and_spelling():
    training = as_corpus(SENTENCES, class_count=3)
    corpus = as_corpus(["The wugs barked.", "a owls blicked"], classes_from=training)
    assert list(corpus) == [training.utterances[0].symbols] * 2


def test_classes_keep_blank_rows(tmp_path):
    (path := tmp_path / "corpus.txt").write_text("the dogs\n\na cats\n")
    corpus = read_corpus(path, tokens="classes", keep_rows=True)
    assert list(map(len, corpus)) == [2, 0, 2]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"class_count": 0}, "class_count must be from 1"),
        ({"class_count": 5, "tokens": "words"}, 'tokens must be "classes" with class_count'),
        ({"classes_from": as_corpus(SENTENCES)}, "classes_from must have the tokens"),
    ],
)
def test_class_options_are_validated(options, cause):
    with pytest.raises(InductaError, match=cause):
        as_corpus(SENTENCES, **options)


def test_corpus_command_reports_classes(inducta_cli, tmp_path):
    (path := tmp_path / "corpus.trees").write_text("\n".join(map(str, TREES)))
    arguments = "corpus", path, "--tokens", "classes", "--class-count", "3"
    document = json.loads(inducta_cli(*arguments, "--json").out)
    assert (document["many_to_one"], document["v_measure"]) == approx((1, 1))
    assert {row["tag"]: set(row["examples"]) for row in document["classes"]} == {
        tag: set(words) for tag, words in WORDS.items()
    }
    assert "many-to-one accuracy is 100.0%" in inducta_cli(*arguments).out


def test_parse_command_uses_classes_of_training_corpus(inducta_cli, tmp_path):
    training, test, grammar = (tmp_path / name for name in ("a.txt", "b.txt", "g.pcfg"))
    training.write_text("\n".join(SENTENCES))
    test.write_text("the wugs hooted\n")
    inducta_cli("induce", training, "--class-count", "3", "--family", "flat", "-o", grammar)
    result = inducta_cli("parse", grammar, test, "--class-count", "3", "--classes-from", training)
    assert result.out == "(S a/the cats/dogs barked/clucked)\n"


@pytest.mark.parametrize("command", ["parse", "fit", "score", "judge", "inspect"])
def test_saved_model_requires_classes_from(inducta_cli, tmp_path, command):
    training, test, model = (tmp_path / name for name in ("a.txt", "b.txt", "g.pcfg"))
    training.write_text("\n".join(SENTENCES))
    test.write_text("hooted dogs the\nthe dogs hooted\n")
    if command == "inspect":
        model = tmp_path / "srn.model"
        inducta_cli("train", "srn", training, "--class-count", "3", "--epochs", "1", "-o", model)
    else:
        inducta_cli("induce", training, "--class-count", "3", "--family", "flat", "-o", model)
    inputs = ["--pairs", test] if command == "judge" else [test]
    for options in ["--tokens", "classes"], ["--class-count", "3"]:
        result = inducta_cli(command, model, *inputs, *options)
        assert result.status != 0 and "--classes-from" in result.err
    arguments = command, model, *inputs, "--classes-from", training
    result = inducta_cli(*arguments, "--class-count", "3")
    assert result.status == 0 and "unknown to" not in result.err
    if command == "judge":
        assert "100" in result.out
    else:
        result = inducta_cli(command, model, test, "--classes-from", test, "--class-count", "3")
        assert "classes are unknown to" in result.err


def test_table_layout_rejects_classes(inducta_cli, tmp_path):
    grammar, table = tmp_path / "g.pcfg", tmp_path / "t.csv"
    grammar.write_text("S -> 'a/the' 'dogs'")
    table.write_text("first,second\nthe,dogs\n")
    result = inducta_cli(
        "score", grammar, table, "--regions", "first,second", "--tokens", "classes"
    )
    assert result.status != 0 and "--classes-from" in result.err


def test_compare_rejects_test_corpus_with_other_classes():
    corpus, test = as_corpus(SENTENCES, class_count=3), as_corpus(["x y"], class_count=3)
    with pytest.raises(InductaError, match="does not have the word classes"):
        inducta.compare(corpus, test=test, effort="quick")
