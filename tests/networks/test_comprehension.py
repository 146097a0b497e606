"""Training, saving and querying each comprehension network on a tiny data set."""

import json
from functools import partial
from itertools import permutations

import numpy as np
import pytest

import inducta
from inducta import InductaError
from inducta.core.result import Result
from inducta.networks.comprehension.meanings import Fact
from inducta.networks.comprehension.question_answering import _sample_words

pytestmark = pytest.mark.usefixtures("unoptimized_jax")

PAIRS = list(permutations(["Ann", "Bob", "Eve"], 2))
SMALL_NETWORK = ["--hidden", 24, "--embedding", 12, "--rate", 0.02]


@pytest.fixture
def trainer(inducta_cli, tmp_path):
    def train_and_quiz(kind, rows, *options):
        data, model = tmp_path / "data.tsv", tmp_path / "net.inducta"
        data.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
        process = inducta_cli("train", kind, data, "-o", model, *SMALL_NETWORK, *options)
        assert process.status == 0, process.err
        return model, inducta_cli("quiz", model, data, "--json").json["accuracy"]

    return train_and_quiz


def test_sentence_gestalt_estimates_conditional_probabilities(trainer, inducta_cli, tmp_path):
    rows = [
        ("sentence", "agent", "patient", "tool", "count"),
        ("Ann ate steak", "Ann", "steak", "knife", 30),
        ("Ann ate soup", "Ann", "soup", "spoon", 10),
        ("Bob ate", "Bob", "", "", 10),
    ]
    model, accuracy = trainer("gestalt", rows)
    assert accuracy == 1
    page = tmp_path / "page.html"
    response = inducta_cli("ask", model, "Ann ate soup", "--json", "--report", page).json
    assert response["unfolding"]["tool: knife"] == pytest.approx([0.75, 0.75, 0, 0], abs=0.07)
    assert "tool: spoon" in page.read_text()
    network = inducta.load(model)
    assert network.ask("Bob ate", "tool")["<none>"] > 0.9
    assert network.ask("bob ate.", "tool") == network.ask("Bob ate", "tool")
    assert network.ask("Ann ate soup", filler="spoon")["tool"] > 0.9
    (states,) = network.hidden_states(["Ann ate soup"])
    assert response["updates"][2] == pytest.approx(abs(states[2] - states[1]).sum())
    assert len(inducta.word_vectors(network, ["Ann ate soup"]).words) == 3
    with pytest.raises(InductaError, match='closest match is "agent"'):
        network.ask("Bob ate", "agnet")
    result = network.quiz([("Bob ate", "agent=Bob, tool=knife"), ("Bob ate", "")])
    assert isinstance(result, Result)
    assert json.loads(json.dumps(result.to_json())) == {
        "accuracy": 0.5,
        "asked": {"agent": 1, "tool": 1},
        "right": {"agent": 1, "tool": 0},
        "unknown_words": {},
        "dropped": {"no roles": 1},
        "interrupted": False,
        "provenance": network.to_json()["provenance"],
    }
    assert "text must not be empty" in inducta_cli("ask", model, " ").err


def test_story_gestalt_resolves_pronouns(trainer, inducta_cli):
    story = "invite(host={0}, guest={1}); pay(agent={2})"
    rows = [(story.format(a, b, "they"), story.format(a, b, a)) for a, b in PAIRS] * 3
    model, accuracy = trainer("story", [("story", "meaning"), *rows])
    assert accuracy == 1
    text = "invite(host=Eve, guest=Bob); pay(agent=they)"
    assert list(inducta.load(model).meaning(text, "pay")) == [Fact("pay", "agent", "Eve")]
    assert "need a head" in inducta_cli("ask", model, text, "--role", "agent").err


def test_rohde_model_comprehends_predicts_and_produces(trainer, inducta_cli):
    rows = [
        (f"{a} says {b} process", f"say(agent={a}, theme=run(agent={b}))") for a, b in PAIRS
    ] * 3
    model, accuracy = trainer("rohde", rows, "--message", 24)
    assert accuracy == 1
    network = inducta.load(model)
    sentences, meanings = zip(*rows, strict=True)
    assert tuple(map(" ".join, network.productions(meanings))) == sentences
    assert set(network.meaning(rows[0][0])) == set(inducta.read_meanings(rows).examples[0].facts)
    assert inducta_cli("say", model, rows[1][1]).out == f"{rows[1][0]}\n"
    answers = inducta_cli("ask", model, "Ann says", "--next", "--json").json["answers"]
    assert {entry["answer"] for entry in answers[:2]} == {"Bob", "Eve"}
    assert (
        inducta.score(network, ["Ann says Bob process"]).to_json()["sentences"][0]["log_prob"] > -3
    )


def test_answerer_answers_from_sentences_and_scenes(trainer, inducta_cli):
    rows = [
        (f"{a} behind; {b} ahead", f"{a} chases {b}", question, answer)
        for a, b in PAIRS
        for question, answer in (("who chases", a), ("who is chased", b))
    ]
    header = ("scene", "sentence", "question", "answer")
    model, accuracy = trainer("questions", [header, *rows])
    assert accuracy == 1
    arguments = ["Ann ahead; Eve behind", "--scene", "--question", "who chases", "--json"]
    assert inducta_cli("ask", model, *arguments).json["answers"][0]["answer"] == "Eve"
    network = inducta.load(model)
    assert network.imagine("Bob chases Ann", "Ann")["ahead"] > 0.8
    assert network.ask("bob chases Ann.", "Who chases?") == network.ask(
        "Bob chases Ann", "who chases"
    )
    assert "needs a question" in inducta_cli("ask", model, "Bob chases Ann").err


def test_sample_words_counts_positions_from_first_word_and_skips_padding():
    sentences = np.tile([[-1] * 5 + [10], [-1, 10, 11, 12, 13, 14], range(10, 16)], (50, 1))
    positions, word_ids = _sample_words(sentences, np.random.default_rng(0))
    np.testing.assert_equal(word_ids, 10 + positions)
    for row_index, length in enumerate([1, 5, 6]):
        assert set(positions[row_index::3].flat) == set(range(length))


def test_train_rohde_resumes_both_stages_from_checkpoint(step_log, tmp_path):
    rows = [(f"{a} saw {b}", f"see(agent={a}, theme={b})") for a, b in PAIRS]
    train_network = partial(inducta.train_rohde, rows, hidden=4, embedding=4, message=4, epochs=6)

    def interrupt_language_stage(label, fraction):
        if label == "Language" and fraction > 0.3:
            raise KeyboardInterrupt

    expected, path = train_network(), tmp_path / "run"
    assert train_network(checkpoint=path, progress=interrupt_language_stage).interrupted
    step_log.clear()
    actual = train_network(checkpoint=path)
    assert 0 < len(step_log) < 6
    np.testing.assert_equal(actual.weights, expected.weights)
