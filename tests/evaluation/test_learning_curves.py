import math

import pandas as pd
import pytest
from pytest import approx

import inducta
from inducta.evaluation.judging.learners import KINDS, resolve_learners
from inducta.evaluation.learning_curves import compute_learning_curves

CORPUS = [f"the w{index} runs" for index in range(40)]
ITEMS = [(f"the w{index} runs", f"the runs w{index}") for index in range(40)]


class RecordingTrainer:
    """Trains a trigram, and is interrupted after `limit` calls."""

    def __init__(self, limit=math.inf):
        self.samples, self.limit = [], limit

    def __call__(self, corpus, seed):
        if len(self.samples) >= self.limit:
            raise KeyboardInterrupt
        self.samples.append(set(corpus))
        return inducta.train_ngram(corpus)


def test_samples_are_nested_and_differ_by_seed():
    trainer = RecordingTrainer()
    curves = compute_learning_curves({"a": trainer}, CORPUS, ITEMS, sizes=[60, 10], seeds=2)
    small_0, small_1, large_0, large_1 = trainer.samples
    assert small_0 < large_0 and small_1 < large_1 and large_0 != large_1
    assert [run.words for run in curves.runs] == [12, 12, 60, 60]
    expected = inducta.judge(inducta.train_ngram(large_1), ITEMS).models[0].accuracy
    assert curves.runs[-1].value == approx(expected)


def test_vanishing_ties_do_not_make_curve_rise():
    curves = compute_learning_curves(
        "ngram:order=1", CORPUS, ITEMS, sizes=[3, 120], seeds=1, in_order=True
    )
    assert [(point.value, point.with_unknown_words) for point in curves.points] == [
        (0.5, 39),
        (0.5, 0),
    ]
    assert [run.known_items for run in curves.runs] == [1, 1]


def test_interrupted_curves_resume_from_checkpoint(tmp_path):
    options = {"sizes": [10, 60], "seeds": 2, "checkpoint": tmp_path / "run.checkpoint"}
    partial = compute_learning_curves({"a": RecordingTrainer(3)}, CORPUS, ITEMS, **options)
    resumed = compute_learning_curves({"a": RecordingTrainer(1)}, CORPUS, ITEMS, **options)
    assert (partial.interrupted, len(partial.runs)) == (True, 3)
    assert (resumed.interrupted, len(resumed.runs)) == (False, 4)


def test_curves_use_auc_for_labels():
    labelled = [row for good, bad in ITEMS for row in [(good, 1), (bad, 0)]]
    curves = compute_learning_curves("ngram", CORPUS, labelled, seeds=1)
    assert curves.to_json()["points"][-1]["auc"] == 1


@pytest.mark.usefixtures("unoptimized_jax")
def test_judge_command_trains_each_kind(inducta_cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "corpus.txt").write_text("\n".join(CORPUS))
    pd.DataFrame(ITEMS, columns=["good", "bad"]).to_csv("pairs.csv", index=False)
    inducta.train_ngram(CORPUS).save("given.inducta")
    inputs = "given.inducta --pairs pairs.csv --corpus corpus.txt --sizes 1e2 --seeds 2"
    options = "--train ngram --train gru:hidden=4,epochs=1 --json -o runs.csv --report page.html"
    document = inducta_cli("judge", *inputs.split(), *options.split()).json
    assert [point["seeds"] for point in document["points"]] == [2, 2, 1]
    assert len(pd.read_csv("runs.csv")) == len(document["runs"]) == 5
    assert "training words" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize("kind", KINDS)
def test_kind_resolves_to_public_function(kind):
    assert resolve_learners(kind)[kind].func is getattr(inducta, KINDS[kind][0])


@pytest.mark.parametrize(
    ("learner", "options", "message"),
    [
        ("ngrm", {}, 'closest match is "ngram"'),
        ("ngram:ordr=2", {}, 'closest match is "order"'),
        ("ngram:order=two", {}, 'order of ngram cannot be "two"'),
        ("ngram", {"sizes": [121]}, "must be from 1 to 120, got 121"),
    ],
)
def test_compute_learning_curves_rejects_invalid_option(learner, options, message):
    with pytest.raises(inducta.InductaError, match=message):
        compute_learning_curves(learner, CORPUS, ITEMS, **options)
