"""Ties, known items and paired tests in `judge`."""

import numpy as np
import pytest
from pytest import approx
from scipy.stats import binomtest, ttest_1samp

import inducta
from inducta.stats.paired_tests import (
    adjust_holm,
    compute_cluster_variance,
    compute_mcnemar_estimate,
    compute_t_estimate,
)


def build_model(*sentences):
    return inducta.Grammar.from_text("S -> " + " | ".join(f"'{word}'" for word in sentences))


def judge_by_outcome(outcomes):
    """Judge two models. `outcomes` has, by paradigm, the index of the one that is right."""
    items = {
        paradigm: [(f"good{paradigm}x{i}", f"bad{paradigm}x{i}") for i in range(len(winners))]
        for paradigm, winners in outcomes.items()
    }
    pairs = [pair for name in items for pair in zip(items[name], outcomes[name], strict=True)]
    models = {
        name: build_model(*(item[winner != index] for item, winner in pairs))
        for index, name in enumerate("ab")
    }
    return inducta.judge(models, items)


def test_judge_gives_tie_credit_of_guess():
    items = [("a", "b", "z"), ("x", "y", "z"), ("z", "a", "b"), ("a", "y", "z")]
    result = inducta.judge(build_model("a", "b"), items)
    assert [row["credit"] for row in result.rows()] == approx([1 / 2, 1 / 3, 0, 1])
    (model,) = result.to_json()["models"]
    assert (model["right"], model["ties"], model["accuracy"]) == (1, 2, approx(11 / 24))


def test_judge_reports_items_that_every_model_knows():
    models = {
        "small": inducta.train_ngram(["a b"]),
        "large": inducta.train_ngram(["a b", "a b", "d c"]),
    }
    document = inducta.judge(models, [("a b", "b a"), ("c d", "d c")]).to_json()
    assert [model["accuracy"] for model in document["models"]] == [0.75, 0.5]
    assert [(m["known"]["items"], m["known"]["accuracy"]) for m in document["models"]] == [
        (1, 1),
        (1, 1),
    ]
    assert document["comparisons"][0]["known"]["difference"] == 0


def test_comparison_requires_agreement_between_paradigms(tmp_path):
    mixed = judge_by_outcome({"p": [0] * 40, "q": [0] * 40, "r": [1] * 30 + [0] * 5})
    (comparison,) = mixed.comparisons
    assert (comparison.overall.decided, comparison.overall.unit) == (False, "paradigm")
    assert [test.decided for test in comparison.paradigms] == [True] * 3
    consistent = judge_by_outcome({name: [0] * 18 + [1] * 2 for name in "pqr"})
    assert consistent.comparisons[0].overall.decided
    assert consistent.tabulate_comparisons()[1][0][:4] == ["a − b", "all", "a", "+80.0%"]
    inducta.write_report(consistent, tmp_path / "page.html")
    assert "Paired tests</h2>" in (tmp_path / "page.html").read_text()


def test_comparison_counts_repeated_item_once():
    models = {"a": build_model("x"), "b": build_model("y")}
    assert not inducta.judge(models, [("x", "y")] * 50).comparisons[0].overall.decided


@pytest.mark.parametrize(("wins", "losses"), [(5, 0), (6, 0), (15, 5), (60, 40)])
def test_mcnemar_estimate_approximates_exact_test(wins, losses):
    differences = np.array([1.0] * wins + [-1.0] * losses + [0.0] * 30)
    estimate = compute_mcnemar_estimate(differences, np.arange(len(differences)))
    assert estimate.p_value == approx(binomtest(wins, wins + losses).pvalue, abs=0.012)
    assert (estimate.low > 0) == (estimate.p_value < 0.05)


def test_mcnemar_interval_has_width_without_disagreements():
    estimate = compute_mcnemar_estimate(np.zeros(20), np.arange(20))
    assert estimate.high == approx(binomtest(0, 20).proportion_ci().high)


def test_cluster_estimate_equals_t_test_of_equal_clusters():
    values = np.random.default_rng(0).normal(0.2, 1, (6, 10))
    variance = compute_cluster_variance(values.ravel(), np.arange(60) // 10)
    expected = ttest_1samp(values.mean(axis=1), 0)
    actual = compute_t_estimate(values.mean(), variance)
    assert actual[1:] == approx((*expected.confidence_interval(), expected.pvalue))


def test_adjust_holm_is_monotone():
    assert adjust_holm([0.04, 0.01, 0.03, 0.9]) == approx([0.09, 0.04, 0.09, 0.9])
    assert adjust_holm([0.6, 0.7]) == [1, 1]
