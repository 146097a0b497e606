"""The elman-1990 study in full, and the other studies on untrained networks."""

import pytest

import inducta
from inducta.networks import training


def count_replications(name, data=None, **sizes):
    findings = inducta.run_study(name, data, effort="quick", sizes=sizes).findings
    assert all(figure.svg.startswith("<svg") for figure in findings.figures)
    return {rate.claim: rate.success_count for rate in findings.rates}


def test_elman_1990_claims_hold():
    counts = count_replications("elman-1990")
    assert counts["default: the cosine is at least 0.95"]
    assert counts["strong context: the top split separates nouns from verbs (ward)"]
    assert counts["default: zog (learned) is nearest a human noun"]


@pytest.mark.usefixtures("unoptimized_jax")
@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("elman-1991", "sentences"),
        ("sentence-gestalt", "sentences"),
        ("story-gestalt", "stories"),
        ("english-questions", "scenes"),
    ],
)
def test_studies_meet_no_accuracy_target_without_training(name, size, monkeypatch):
    monkeypatch.setattr(training.Training, "progress", 1)
    counts = count_replications(name, **{size: 300})
    target_counts = [count for claim, count in counts.items() if "at least" in claim]
    assert target_counts
    assert not any(target_counts)


@pytest.mark.usefixtures("unoptimized_jax")
def test_study_restores_trained_networks_from_checkpoint(tmp_path, monkeypatch):
    options = {"sizes": {"stories": 50, "epochs": 1}, "checkpoint": tmp_path / "run", "jobs": 1}
    expected = inducta.run_study("story-gestalt", effort="quick", **options)
    monkeypatch.delattr(training.Training, "step")
    assert inducta.run_study("story-gestalt", effort="quick", **options) == expected
