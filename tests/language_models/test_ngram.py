"""N-gram models, against slow implementations of their definitions."""

import math
from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies as st
from pytest import approx

import inducta
from inducta.language_models.backoff.estimation import FALLBACK_DISCOUNTS, estimate_discounts
from inducta.language_models.backoff.tables import sort_keys
from inducta.storage.model_archive import SerializedModel, read_archive, write_archive

sentences = st.lists(st.sampled_from(["a", "b", "c", "<unk>"]), max_size=6).map(tuple)
corpora = st.dictionaries(sentences, st.integers(1, 5), min_size=1, max_size=12)
TEST_SENTENCES = [words for n in range(4) for words in product("abz", repeat=n)]


def iter_events(sentence, order, padding):
    """Yield the n-gram that ends at each word of `sentence` and at its end."""
    tokens = ("<s>",) * padding + (*sentence, "</s>")
    return (tokens[max(end + 1 - order, 0) : end + 1] for end in range(padding, len(tokens)))


def count_ngrams(corpus, order, padding):
    counts = Counter()
    for sentence, frequency in corpus.items():
        for ngram in iter_events(sentence, order, padding):
            counts.update({ngram[start:]: frequency for start in range(len(ngram))})
    return counts


def get_successors(counts, history):
    return [count for ngram, count in counts.items() if ngram[:-1] == history]


def make_kneser_ney(corpus, order, vocabulary_size):
    raw = count_ngrams(corpus, order, 1)
    predecessors = Counter(ngram[1:] for ngram in raw)
    counts = {g: raw[g] if len(g) == order or g[0] == "<s>" else predecessors[g] for g in raw}
    discounts = {
        n: (0, *estimate_discounts(np.array([c for g, c in counts.items() if len(g) == n])))
        for n in range(1, order + 1)
    }

    def compute_prob(ngram):
        shorter = compute_prob(ngram[1:]) if ngram[1:] else 1 / vocabulary_size
        if not (successors := get_successors(counts, ngram[:-1])):
            return shorter
        count, amounts = counts.get(ngram, 0), discounts[len(ngram)]
        discounted = sum(amounts[min(other, 3)] for other in successors)
        return (count - amounts[min(count, 3)] + discounted * shorter) / sum(successors)

    return compute_prob


def make_interpolated(corpus, order, vocabulary_size, weight):
    counts = count_ngrams(corpus, order, order - 1)

    def compute_prob(ngram):
        total = sum(get_successors(counts, ngram[:-1]))
        if len(ngram) == 1:
            return (counts[ngram] + 1) / (total + vocabulary_size)
        shorter = compute_prob(ngram[1:])
        return weight * counts[ngram] / total + (1 - weight) * shorter if total else shorter

    return compute_prob


def check_surprisals(model, compute_prob, padding, test_sentences):
    for sentence, bits in zip(test_sentences, model.surprisals(test_sentences), strict=True):
        words = [word if word in model.vocabulary else "<unk>" for word in sentence]
        events = iter_events(words, model.order, padding)
        assert bits == approx([-math.log2(compute_prob(ngram)) for ngram in events], rel=1e-12)


@given(corpora, st.integers(1, 5))
def test_kneser_ney_matches_definition(corpus, order):
    model = inducta.train_ngram(corpus, order=order)
    compute_prob = make_kneser_ney(corpus, order, len(model.vocabulary))
    check_surprisals(model, compute_prob, 1, [*corpus, *TEST_SENTENCES[::3]])


@given(corpora, st.integers(1, 5), st.sampled_from([0, 0.3, 0.9]))
def test_interpolation_matches_definition(corpus, order, weight):
    model = inducta.train_ngram(corpus, order=order, smoothing="interpolated", weight=weight)
    compute_prob = make_interpolated(corpus, order, len(model.vocabulary), weight)
    check_surprisals(model, compute_prob, order - 1, [*corpus, *TEST_SENTENCES[::3]])


def test_kneser_ney_matches_worked_example():
    model = inducta.train_ngram(["a b", "a b", "b", "a a"], order=2)
    # Bigrams: ^a 3, ^b 1, ab 2, aa 1, a$ 1, b$ 3. So n1 = 3, n2 = 1, n3 = 2, and the estimate of
    # D2 = 2 - 3 * 0.6 * 2 is negative. Each of a, b and $ follows two different words.
    unigram = (2 - 1) / 6 + 3 * 1 / 6 / 4
    assert 2 ** -model.surprisal("a b")[1] == approx((2 - 1) / 4 + (1 + 0.5 + 0.5) / 4 * unigram)


def test_estimate_discounts_uses_counts_of_counts():
    counts = np.repeat([1, 2, 3, 4, 9], [20, 10, 4, 2, 7])
    assert estimate_discounts(counts) == approx((1 - 2 * 0.5 * 0.5, 2 - 3 * 0.5 * 0.4, 3 - 1))
    assert estimate_discounts(counts[counts != 2]) == FALLBACK_DISCOUNTS


@given(corpora, st.integers(1, 4), st.sampled_from(["tokens", "types"]))
def test_training_perplexity_matches_scoring(corpus, order, count):
    model = inducta.train_ngram(corpus, order=order, count=count)
    log_likelihood = np.dot(list(corpus.values()), model.log_probs(list(corpus)))
    token_count = sum(frequency * (len(words) + 1) for words, frequency in corpus.items())
    assert model.perplexity(corpus) == approx(math.exp(-log_likelihood / token_count))


def test_counts_above_single_precision_are_exact():
    corpus = {("a",): 2**24 + 1, ("b",): 1}
    model = inducta.train_ngram(corpus, order=2)
    check_surprisals(model, make_kneser_ney(corpus, 2, 4), 1, [("b",)])


@pytest.mark.parametrize("scale", [1, 2**60])
def test_sort_keys_permutes_positions(scale):
    original = np.array([5, 2, 3, 5, 0, 7, 6, 1]) * scale
    sort_keys(keys := original.copy(), positions := np.arange(8))
    assert keys.tolist() == sorted(original)
    assert positions.tolist() == [4, 7, 1, 2, 0, 3, 6, 5]


def test_sample_uses_longest_history():
    model = inducta.train_ngram({"a x x b": 50, "c x x d": 50}, order=4)
    counts = Counter(model.sample(400))
    assert min(counts["a", "x", "x", "b"], counts["c", "x", "x", "d"]) > 150


def test_format_1_model_keeps_its_probabilities(tmp_path):
    path = Path(__file__).parents[1] / "saved" / "ngram-1.inducta"
    saved, model = read_archive(path), inducta.load(path)
    arrays, size = saved.arrays, len(model.vocabulary)
    ids = {name: index for index, name in enumerate(model.vocabulary.names)} | {"<s>": 0}

    def find_index(ngram):
        keys = arrays[f"keys{len(ngram)}"].tolist()
        key = (find_index(ngram[:-1]) if ngram[1:] else 0) * size + ids[ngram[-1]]
        return keys.index(key) if key in keys else -1

    def compute_prob(ngram):
        history = find_index(ngram[:-1]) if ngram[1:] else 0
        shorter = compute_prob(ngram[1:]) if ngram[1:] else 1 / size
        direct = arrays[f"direct{len(ngram)}"][find_index(ngram)]
        return direct + arrays[f"backoff{len(ngram)}"][history] * shorter

    check_surprisals(model, compute_prob, model.order - 1, TEST_SENTENCES)
    for name in "copy.inducta", "copy.arpa":
        model.save(tmp_path / name)
        copy = inducta.load(tmp_path / name)
        assert copy.log_probs(TEST_SENTENCES) == approx(model.log_probs(TEST_SENTENCES))


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("keys1", lambda array: array[:-1]),
        ("keys2", lambda array: array[::-1]),
        ("keys3", lambda array: array + 10**6),
        ("log_probs2", lambda array: -array),
        ("log_backoffs1", lambda array: array * np.nan),
        ("log_backoffs2", lambda array: array[1:]),
    ],
)
def test_load_rejects_corrupt_table(name, edit, tmp_path):
    saved = inducta.train_ngram(["a b", "b b a"]).serialize()
    arrays = {**saved.arrays, name: edit(saved.arrays[name])}
    write_archive(tmp_path / "model", SerializedModel(saved.kind, saved.fields, arrays))
    with pytest.raises(inducta.InductaError, match="corrupt"):
        inducta.load(tmp_path / "model")
