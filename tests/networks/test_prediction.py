"""Next-word networks, from Python and from the command line."""

import math
from itertools import product

import numpy as np
import pytest

import inducta
from inducta import InductaError
from inducta.core.protocols import LanguageModel
from inducta.networks.prediction.model import _read_words, _score_targets

pytestmark = pytest.mark.usefixtures("unoptimized_jax")

CORPUS = {"dogs bark": 300, "a dog barks": 100, "yaks bark": 1}
OPTIONS = ["--hidden", 12, "--embedding", 6, "--epochs", 40, "--rate", 0.03, "--dropout", 0]


@pytest.fixture(scope="module")
def network():
    return inducta.train_predictor(
        CORPUS, "gru", hidden=12, embedding=6, epochs=40, rate=0.03, dropout=0.0
    )


@pytest.fixture
def files(network, tmp_path):
    network.save(tmp_path / "net.inducta")
    (tmp_path / "corpus.txt").write_text("".join(f"{s}\t{n}\n" for s, n in CORPUS.items()))
    return tmp_path / "net.inducta", tmp_path / "corpus.txt"


def test_train_predictor_learns_sentence_probabilities(network):
    assert isinstance(network, LanguageModel)
    assert np.exp(network.log_probs(["dogs bark", "a dog barks"])) == pytest.approx(
        [0.75, 0.25], abs=0.07
    )
    assert network.log_prob("dogs barks") < network.log_prob("dogs bark") - 3
    assert network.account["held_out_sentences"] == 20


def test_train_predictor_does_not_overfit_100_sentences():
    grammar = inducta.Grammar.from_text("S -> W W W W\nW -> 'a' | 'b' | 'c' | 'd' | 'e' | 'f'")
    network = inducta.train_predictor(grammar.sample(100), "gru", hidden=64, embedding=16)
    assert network.perplexity(grammar.sample(200, seed=1)) < 1.2 * 6 ** (4 / 5)


def test_surprisals_match_next_words(network):
    words = ["a", "dogs", "bark"] * 7  # longer than a window
    expected = [network.next_words(words[:n])[w] for n, w in enumerate([*words, "</s>"])]
    actual = network.surprisals(["dogs", words, []])[1]
    assert actual == pytest.approx(-np.log2(expected), abs=1e-3)
    assert sum(actual) * math.log(2) == pytest.approx(-network.log_prob(words), rel=1e-5)


def test_sample_follows_normalized_distribution(network):
    short_sentences = [s for n in range(5) for s in product(network.vocabulary.names[1:], repeat=n)]
    assert 0.98 < np.exp(network.log_probs(short_sentences)).sum() <= 1 + 1e-5
    frequency = network.sample(2000).count(("dogs", "bark")) / 2000
    assert frequency == pytest.approx(math.exp(network.log_prob("dogs bark")), abs=0.03)


def test_log_probs_do_not_recompile_for_new_lengths(network):
    network.log_probs(["a", "a dog"])
    before = _read_words._cache_size(), _score_targets._cache_size()
    for length in (1, 5, 70):
        network.log_probs([["a"] * length] * (length + 1))
    assert (_read_words._cache_size(), _score_targets._cache_size()) == before


def test_unknown_words_are_scored_and_counted(network, files, inducta_cli):
    assert network.log_prob("emus bark") == network.log_prob("<unk> bark") > -math.inf
    process = inducta_cli("ask", files[0], "emus emus", "--json")
    assert process.json["unknown_words"] == {"emus": 2}
    assert "Unknown words" in process.err


def test_train_command_matches_python_api(network, files, inducta_cli, tmp_path):
    retrained, page = tmp_path / "retrained.inducta", tmp_path / "page.html"
    process = inducta_cli(
        "train", "gru", files[1], "-o", retrained, *OPTIONS, "--json", "--report", page
    )
    assert process.json["sentences"] == 381
    assert retrained.read_bytes() == files[0].read_bytes()
    assert "<svg" in page.read_text()
    assert inducta.load(retrained).log_prob("dogs bark") == network.log_prob("dogs bark")
    assert inducta_cli("ask", retrained, "a dog", "--json").json["answers"][0]["answer"] == "barks"
    assert "dogs bark\n" in inducta_cli("generate", retrained).out


def test_inspect_reports_vectors_and_class_predictions(network, files, inducta_cli, tmp_path):
    (tmp_path / "classes.csv").write_text("class,word\n<verb>,bark\n<verb>,barks\n")
    page, classes = tmp_path / "page.html", ["--classes", tmp_path / "classes.csv"]
    options = ["--novel", "dog", "--sentence", "a dog", *classes, "--report", page, "--json"]
    document = inducta_cli("inspect", *files, *options).json
    states = network.hidden_states(["dogs bark", "yaks bark"])
    assert document["vectors"]["bark"] == pytest.approx(
        (300 * states[0][1] + states[1][1]) / 301, abs=1e-4
    )
    assert document["predictions"][0]["<verb>"] == pytest.approx([0, 1], abs=0.1)
    assert "&lt;verb&gt;" in page.read_text()
    assert "<verb>" not in page.read_text()


def test_hidden_paths_match_svd(network):
    corpus = ["dogs bark", "a dog barks", "yaks bark"]
    states = np.concatenate(network.hidden_states(corpus))
    scores, singular_values, _ = np.linalg.svd(states - states.mean(0), full_matrices=False)
    points = np.concatenate(inducta.hidden_paths(network, corpus, corpus).points)
    np.testing.assert_allclose(abs(points[:, :2]), abs(scores * singular_values)[:, :2], atol=1e-3)


def test_commands_reject_invalid_input(files, inducta_cli, tmp_path):
    model, corpus = files
    output = tmp_path / "new.inducta"
    for arguments, message in [
        (["train", "srn", corpus, "-o", corpus], "also an input"),
        (["train", "srn", corpus, "-o", output, "--cell", "lstm"], "cell must be"),
        (["train", "srn", corpus, "-o", output, "--rate", "nan"], "above 0"),
        (
            ["train", "srn", corpus, "-o", output, "--hidden", 10**6],
            "hidden must be from 1 to 4,096, got 1000000",
        ),
        (["ask", model, "dogs", "--role", "agent"], "does not apply"),
        (["quiz", model, corpus], "only predicts"),
        (["inspect", model, corpus, "--novel", "dgo"], 'closest match is "dog"'),
        (["world", "elman-1991", "--complex-share", 2], "from 0 to"),
    ]:
        process = inducta_cli(*arguments)
        assert (process.status, message in process.err) == (2, True), process.err
    with pytest.raises(InductaError, match="at most 50,000,000"):
        inducta.train_predictor({"a b": 10**9})
