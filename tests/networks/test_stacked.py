"""LSTM and Transformer language models, and the sampled softmax that trains them."""

import math
from itertools import product

import numpy as np
import pytest

import inducta
from inducta import InductaError
from inducta.data.corpora.vocabulary import Vocabulary
from inducta.networks.backend import jax, set_thread_count
from inducta.networks.prediction import sampled_model, sampled_softmax, stacked_training
from inducta.networks.prediction.spelling import NO_FEATURE, encode_spellings
from inducta.storage.model_archive import decode_archive

pytestmark = [pytest.mark.usefixtures("unoptimized_jax"), pytest.mark.xdist_group("stacked")]

CORPUS = {"the dogs often bark": 300, "the dog often barks": 100, "yaks bark": 1}
OPTIONS = {
    "lstm": {"hidden": 16, "embedding": 8, "layers": 2, "epochs": 25, "rate": 0.03},
    "transformer": {"hidden": 32, "layers": 1, "epochs": 25, "rate": 0.03, "window": 4},
}


def train_network(kind, corpus=CORPUS, **options):
    options = {"dropout": 0.0, "jobs": 1} | OPTIONS[kind] | options
    return getattr(inducta, f"train_{kind}")(corpus, **options)


@pytest.fixture(scope="module", params=OPTIONS)
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def network(kind):
    return train_network(kind)


def test_network_learns_agreement_across_a_word(network):
    probs = np.exp(network.log_probs(["the dogs often bark", "the dog often barks"]))
    assert probs == pytest.approx([0.75, 0.25], abs=0.08)
    assert network.log_prob("the dog often bark") < network.log_prob("the dog often barks") - 3


def test_surprisals_depend_only_on_earlier_words_of_the_sentence(network):
    words = ["the", "dog", "often", "barks", "yaks"] * 5  # longer than any window
    expected = [network.next_words(words[:n])[w] for n, w in enumerate([*words, "</s>"])]
    corpus = [*["the dogs", words[:7]] * 40, words, []]
    assert network.surprisals(corpus)[-2] == pytest.approx(-np.log2(expected), abs=2e-3)


def test_sample_follows_normalized_distribution(network):
    sentences = [s for n in range(5) for s in product(network.vocabulary.names[1:], repeat=n)]
    assert 0.95 < np.exp(network.log_probs(sentences)).sum() <= 1 + 1e-5
    frequency = network.sample(1000).count(("the", "dog", "often", "barks")) / 1000
    assert frequency == pytest.approx(math.exp(network.log_prob("the dog often barks")), abs=0.05)


def test_reading_word_by_word_equals_reading_at_once(network):
    design, rng = network.design, np.random.default_rng(0)
    word_ids = rng.integers(design.vocabulary_size, size=(12, 3))
    read_words, context = jax.jit(design.read_words), design.init_context(3)
    expected, _ = read_words(network.weights, context, word_ids, word_ids == 0)
    for row, expected_row in zip(word_ids[:, None], expected, strict=True):
        actual, context = read_words(network.weights, context, row, row == 0)
        np.testing.assert_allclose(actual[0], expected_row, atol=1e-4)


def test_loss_with_every_candidate_is_the_full_cross_entropy(network):
    design, rng, size = network.design, np.random.default_rng(0), len(network.vocabulary)
    spellings = encode_spellings(network.vocabulary)
    table = sampled_model.build_word_table(spellings, np.arange(1.0, size + 1), np.ones(size))
    model = sampled_model.SampledModel(design)
    weights = jax.tree.map(
        lambda leaf: rng.normal(0, 0.3, leaf.shape).astype(np.float32),
        model.init_weights(rng, table),
    )
    word_ids, targets = rng.integers(size, size=(5, 2)), rng.integers(-1, size, size=(5, 2))
    batch = {"word_ids": word_ids, "is_start": word_ids == 0, "targets": targets}
    batch["candidates"], context = rng.permutation(size), design.init_context(2)
    actual, _ = jax.jit(model.compute_loss)(weights, (table, context), batch)
    exported = sampled_model.export_weights(table, weights)
    expected, _ = jax.jit(design.compute_loss)(exported, context, batch)
    assert actual == pytest.approx(float(expected), rel=1e-4)


def test_command_saves_the_network_of_the_python_call(kind, network, inducta_cli, tmp_path):
    corpus, saved = tmp_path / "corpus.txt", tmp_path / "network.inducta"
    corpus.write_text("".join(f"{sentence}\t{count}\n" for sentence, count in CORPUS.items()))
    options = [item for name, value in OPTIONS[kind].items() for item in (f"--{name}", value)]
    process = inducta_cli(
        "train", kind, corpus, *options, "--dropout", 0, "--jobs", 1, "-o", saved, "--json"
    )
    assert process.json["held_out_perplexity"] == network.account["held_out_perplexity"]
    assert inducta.load(saved).surprisal("the dog") == network.surprisal("the dog")
    assert "often" in inducta_cli("ask", saved, "The dog", "--top", 1).out


def test_novel_word_embedding_is_learned(network):
    vector = inducta.novel_word_vector(network, CORPUS, "dog", "learned")
    assert next(iter(inducta.word_vectors(network, CORPUS).rank_by_distance(vector))) == "dog"


def test_saved_design_with_too_many_layers_is_refused(network, tmp_path):
    network.save(path := tmp_path / "network.inducta")
    saved = decode_archive(path.read_bytes(), path)
    saved.fields["design"]["layers"] = 10**6
    with pytest.raises(InductaError, match="layers must be from 1 to 24"):
        type(network).deserialize(saved)


def test_expected_sampled_loss_is_stationary_at_the_true_logits():
    probs, inclusion_probs = np.array([0.5, 0.3, 0.15, 0.05]), np.array([1, 0.6, 0.2, 0.3])
    word_ids, subsets = np.arange(4), np.array(list(product([False, True], repeat=4)))
    subset_probs = np.where(subsets, inclusion_probs, 1 - inclusion_probs).prod(1)

    @jax.jit
    @jax.grad
    def compute_gradient(logits):
        def compute_losses(candidates):
            candidate_logits = logits[candidates][None].repeat(4, 0)
            return sampled_softmax.compute_sampled_losses(
                word_ids, logits, candidates, candidate_logits
            )

        return subset_probs @ jax.vmap(compute_losses)(np.where(subsets, word_ids, -1)) @ probs

    assert np.abs(compute_gradient(np.log(probs / inclusion_probs))).max() < 1e-6
    assert np.abs(compute_gradient(np.log(probs))).max() > 0.01


def test_sampled_training_does_not_underestimate_frequent_words(monkeypatch):
    monkeypatch.setattr(stacked_training, "_CANDIDATE_COUNT", 12)
    corpus = {f"w{rank}": 400 // rank for rank in range(1, 101)}
    probs = train_network("lstm", corpus, layers=1, held_out=0).next_words([])
    expected = (corpus["w1"] + corpus["w2"]) / sum(corpus.values())
    assert probs["w1"] + probs["w2"] == pytest.approx(expected, rel=0.2)


@pytest.mark.parametrize("candidate_count", [1, 7, 49, 50])
def test_candidates_are_included_with_their_stated_probabilities(candidate_count):
    probs = sampled_softmax.compute_inclusion_probs(1e4 / np.arange(1, 51) ** 2, candidate_count)
    assert probs.sum() == pytest.approx(candidate_count) and probs.max() <= 1
    candidates = sampled_softmax.sample_candidates(np.random.default_rng(0), probs, 4001)
    frequencies = np.bincount(candidates[candidates >= 0], minlength=50) / 4001
    assert frequencies == pytest.approx(probs, abs=0.03)


def test_words_share_endings_and_stems():
    vocabulary = Vocabulary(["kitten", "kittens", "cups", "qqq"])
    kitten, kittens, cups, other = (
        set(row) - {NO_FEATURE} for row in encode_spellings(vocabulary)[2:]
    )
    assert (len(kitten & kittens), len(kittens & cups), other) == (2, 1, set())


def test_weights_do_not_depend_on_jobs():
    try:
        parallel = train_network("lstm", epochs=2, dropout=0.2, jobs=2)
    finally:
        set_thread_count(1)
    serial = train_network("lstm", epochs=2, dropout=0.2)
    assert jax.tree.all(jax.tree.map(np.array_equal, parallel.weights, serial.weights))
    assert parallel.history == serial.history


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("lstm", {"layers": 0}, "layers must be from 1 to 24, got 0"),
        ("lstm", {"window": 0}, "window must be from 1 to 512, got 0"),
        ("lstm", {"rate": 0}, "rate must be a finite number above 0"),
        ("lstm", {"dropout": 1}, "dropout must be at least 0 and below 1"),
        ("lstm", {"hidden": 4096, "embedding": 4096}, "300,000,000 weights at most"),
        ("transformer", {"hidden": 50}, "hidden must be a multiple of 32, got 50"),
        ("transformer", {"jobs": 0}, "jobs must be at least 1"),
    ],
)
def test_invalid_options_are_refused(kind, options, message):
    with pytest.raises(InductaError, match=message):
        train_network(kind, **options)
