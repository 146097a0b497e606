"""`judge` on labelled and rated sentences."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.stats import mannwhitneyu, pearsonr, spearmanr

import inducta
from inducta.stats.rank_statistics import (
    compute_auc_pseudovalues,
    compute_mcc,
    compute_spearman_pseudovalues,
    predict_held_out_labels,
)

CORPUS = inducta.read_corpus("example:child-speech")
MODELS = {"trigram": inducta.train_ngram(CORPUS), "unigram": inducta.train_ngram(CORPUS, order=1)}
GOOD = [" ".join(words) for words in CORPUS.types if len(words) > 3][:40]
LABELLED = [row for text in GOOD for row in [(text, 1), (" ".join(text.split()[::-1]), 0)]]
FILES = {
    "cola.tsv": "".join(f"src\t{n}\t{'' if n else '*'}\t{text}\n" for text, n in LABELLED),
    "cola.txt": "".join(f'src\t{n}\t\t"{text}" \n' for text, n in LABELLED),
    "cola.csv": "".join(f"src,{n}.0,,{text}\n" for text, n in LABELLED),
    "labels.csv": "Study 1\n\nSentence;Acceptable\n"
    + "".join(f"{text};{'yes' if n else 'no'}\n" for text, n in LABELLED),
    "words.txt": "label\tsentence\n"
    + "".join(f"{'good' if n else 'bad'}\t{text}\n" for text, n in LABELLED),
}


@pytest.mark.parametrize("name", FILES)
def test_judge_separates_labelled_sentences(name, tmp_path):
    (path := tmp_path / name).write_text(FILES[name])
    document = inducta.judge(MODELS, path).to_json()
    trigram, unigram = document["models"]
    assert min(trigram[key] for key in ("auc", "mcc", "accuracy")) > 0.9
    assert (trigram["items"], unigram["auc"]) == (80, approx(0.5))
    assert document["comparisons"][0]["decided"]


def test_judge_correlates_mean_ratings_with_slor(inducta_cli, tmp_path):
    texts = [text for text, _ in LABELLED]
    trigram, unigram = (np.array(model.log_probs(texts)) for model in MODELS.values())
    slor = (trigram - unigram) / [len(text.split()) + 1 for text in texts]
    ratings = slor + np.random.default_rng(0).normal(size=(3, len(texts)))
    frame = pd.DataFrame({"item": texts * 3, "z": ratings.ravel()})
    frame.to_csv(path := tmp_path / "raters.csv", index=False)
    MODELS["trigram"].save(model := tmp_path / "model.inducta")
    options = "--sentence-column=item --rating-column=z --frequency-corpus=example:child-speech"
    outputs = "--json", "--report", tmp_path / "page.html", "-o", tmp_path / "rows.csv"
    (actual,) = inducta_cli("judge", model, "--pairs", path, *options.split(), *outputs).json[
        "models"
    ]
    assert actual["correlation"] == approx(pearsonr(slor, ratings.mean(0)).statistic)
    assert actual["spearman"] == approx(spearmanr(slor, ratings.mean(0)).statistic, abs=1e-3)
    assert list(pd.read_csv(tmp_path / "rows.csv").score) == approx(list(slor) * 3)
    assert "Spearman correlation" in (tmp_path / "page.html").read_text()


def test_judge_averages_labels_only_of_several_raters():
    conflict = [(GOOD[0], 0)]
    assert "auc" in inducta.judge(MODELS, LABELLED + conflict).to_json()["models"][0]
    assert "spearman" in inducta.judge(MODELS, LABELLED * 2 + conflict).to_json()["models"][0]


def test_judge_ranks_impossible_sentences_last(tmp_path):
    grammar = inducta.Grammar.from_text("S -> 'a' 'b' | 'a'")
    result = inducta.judge(grammar, [("a b", 1), ("a", 1), ("b", 0), ("b a", 0)])
    assert (result["model"].overall.value, result["model"].impossible) == (1, 2)
    inducta.write_report(result, tmp_path / "page.html")


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ([("a", 1), ("b", 1)], "must have both labels"),
        ([("a", 1), ("a", "b")], "mixed with other test items"),
        (pd.DataFrame({"sentence": ["a"], "z": [1]}), "--rating-column"),
        (pd.DataFrame({"sentence": ["a"], "rating": ["odd"]}), "'odd' under 'rating'"),
    ],
)
def test_judge_rejects_invalid_ratings(items, message):
    with pytest.raises(inducta.InductaError, match=message):
        inducta.judge(MODELS, items)


def test_pseudovalues_match_jackknife_of_scipy():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=150).round(1)
    ratings = (scores + rng.normal(size=150)).round()

    def compute_auc(x, y):
        return mannwhitneyu(x[y == 1], x[y == 0]).statistic / (y.sum() * (1 - y).sum())

    for compute, reference, y in [
        (compute_spearman_pseudovalues, lambda x, y: spearmanr(x, y).statistic, ratings),
        (compute_auc_pseudovalues, compute_auc, 1.0 * (ratings > 0)),
    ]:
        actual, statistic = compute(scores, y), reference(scores, y)
        deleted = np.array([reference(np.delete(scores, i), np.delete(y, i)) for i in range(20)])
        assert actual.mean() == approx(statistic)
        assert actual[:20] == approx(150 * statistic - 149 * deleted, abs=0.06)


def test_held_out_threshold_does_not_fit_noise():
    rng, correlations = np.random.default_rng(0), []
    for _ in range(40):
        scores, labels = rng.normal(size=100), rng.permutation(np.arange(100) % 2.0)
        accepted = predict_held_out_labels(scores, labels, compute_mcc)
        correlations.append(compute_mcc(labels @ accepted, (1 - labels) @ accepted, 50, 50))
    assert np.mean(correlations) < 0.03
