import csv
import json
import math

import pytest
from pytest import approx
from scipy.stats import binomtest

import inducta
from inducta.data.corpora.corpus import Corpus, Utterance
from inducta.stats.confidence_intervals import compute_wilson_interval

AGREEMENT_GRAMMAR = (
    "S -> 'the' 'dog' 'runs' [0.6] | 'the' 'dogs' 'run' [0.3] | 'the' 'dogs' 'runs' [0.1]"
)
PAIRS = [
    ("The dog runs.", "The dog run."),
    ("the dogs runs", "the dogs run"),
    ("the cat runs", "the cat run"),
]
FILES = {
    "zorro.txt": "".join(f"{bad}\r\n{good}\r\n\r\n" for good, bad in PAIRS),
    "blimp.jsonl": "\n".join(json.dumps({"sentence_good": g, "sentence_bad": b}) for g, b in PAIRS),
    "table.csv": "My items\n\nBad;GOOD\n" + "".join(f"{bad};{good}\n" for good, bad in PAIRS),
    "table.txt": "good\tbad\n" + "".join(f"{good}\t{bad}\n" for good, bad in PAIRS),
}


@pytest.fixture
def grammar(tmp_path):
    (path := tmp_path / "agreeing.pcfg").write_text(AGREEMENT_GRAMMAR)
    return path


@pytest.mark.parametrize("name", FILES)
def test_judge_counts_two_zero_probabilities_as_tie(name, grammar, inducta_cli, tmp_path):
    (tmp_path / name).write_text(FILES[name])
    (model,) = inducta_cli("judge", grammar, "--pairs", tmp_path / name, "--json").json["models"]
    assert (model["name"], model["accuracy"], model["ties"]) == ("agreeing", approx(1 / 2), 1)
    assert (model["with_unknown_words"], model["unknown"]) == (1, {"cat": 2})


def test_judge_command_writes_table_and_report(grammar, inducta_cli, tmp_path):
    for name, sentences in zip(("good", "bad"), zip(*PAIRS, strict=True), strict=True):
        (tmp_path / name).write_text("\n".join(sentences))
    inducta.train_ngram(["the cat runs"]).save(ngram_path := tmp_path / "<b>.inducta")
    files = ("--good", "good"), ("--bad", "bad"), ("-o", "rows.csv"), ("--report", "page.html")
    run = inducta_cli(
        "judge", grammar, ngram_path, *(f"{o}={tmp_path / name}" for o, name in files)
    )
    assert run.status == 0
    rows = list(csv.DictReader((tmp_path / "rows.csv").read_text("utf-8-sig").splitlines()))
    assert [row["outcome"] for row in rows[:3]] == ["right", "wrong", "tie"]
    assert float(rows[2]["good_log_prob"]) == -math.inf
    assert "<b>&lt;b&gt;</b>" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("a\nb\nc\n", {}, "do not divide into items of 2"),
        ("a\nb\nc\n", {"choices": 3}, "say with --answer"),
        ("a\tb\nc\td\n", {}, "head its columns good and bad"),
        ('{"sentence_good": "a"}', {}, "line 1: this is not a JSON object"),
        ("good,bad\na,\n", {}, "it has no bad sentence"),
        ("\n", {}, "no test items"),
    ],
)
def test_read_items_rejects_malformed_file(text, options, cause, tmp_path):
    (path := tmp_path / "items.txt").write_text(text)
    with pytest.raises(inducta.InductaError, match=cause):
        inducta.read_items(path, **options)


def test_judge_tags_words_with_lexicon():
    tags_by_text = {
        "the dog runs": "det n v",
        "the runs stop": "det n v",
        "the dogs run": "det n v",
    }
    utterances = (
        Utterance(tuple(tags.split()), words=tuple(words.split()), text=f"{words} now")
        for words, tags in tags_by_text.items()
    )
    corpus, model = Corpus(tuple(utterances), tokens="categories"), inducta.train_ngram(["det n v"])
    items = [("The dog runs now.", "dog the runs"), ("the dog runs", "the dogs runs")]
    trials = inducta.judge(model, items, lexicon=corpus)["model"].trials
    assert [trial.outcome for trial in trials] == ["right", "tie"]
    assert trials[0].good == model.log_prob("det n v")


@pytest.mark.parametrize("successes", [0, 3, 10])
def test_wilson_interval_matches_scipy(successes):
    expected = binomtest(successes, 10).proportion_ci(method="wilson")
    assert compute_wilson_interval(successes, 10) == approx(tuple(expected), abs=1e-6)


def test_score_command_writes_null_for_zero_probability(grammar, inducta_cli, tmp_path):
    (text := tmp_path / "text.txt").write_text("the dog runs\nthe =cat\n")
    possible, impossible = inducta_cli("score", grammar, text, "--json").json["sentences"]
    assert possible["log_prob"] == approx(math.log(0.6))
    assert possible["surprisal_bits"] == approx([0, -math.log2(0.6), 0, 0])
    assert (impossible["log_prob"], impossible["surprisal_bits"][1:]) == (None, [None, None])
    assert "2\t2\t'=cat\tInf\tTRUE\t1\n" in inducta_cli("score", grammar, text).out


def test_judge_matches_bigram_auxiliary_fronting_accuracy(shared_data):
    directory = shared_data / "evaluation" / "reali-christiansen"
    corpus = directory / "bernstein-ratner.txt.gz"
    bigram = inducta.train_ngram(corpus, order=2, smoothing="interpolated")
    pairs = inducta.read_items(directory / "grammatical.txt", bad=directory / "ungrammatical.txt")
    six_way_items = inducta.read_items(
        directory.parent / "yedetore" / "six-way.txt.gz", choices=6, answer=5
    )
    assert inducta.judge(bigram, pairs)["model"].accuracy == approx(0.84, abs=0.03)
    assert inducta.judge(bigram, six_way_items)["model"].accuracy == approx(0.06, abs=0.02)
