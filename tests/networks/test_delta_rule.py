"""The delta-rule kernel, compared with automatic differentiation."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import inducta
from inducta.core.provenance import Provenance
from inducta.networks.backend import jax
from inducta.networks.cells import BUILTIN_CELLS
from inducta.networks.prediction import delta_rule
from inducta.networks.prediction.model import PredictorDesign
from inducta.networks.training import OptimizerConfig, TrainingConfig, train_weights

PROVENANCE = Provenance("input", {}, 0)
SENTENCES = ["boys chase dogs", "dogs sleep", "girls see boys"] * 5


@pytest.mark.parametrize(("hidden", "squared_error"), [(16, True), (21, False)])
def test_delta_rule_matches_autodiff_for_any_updates_per_step(hidden, squared_error):
    rng = np.random.default_rng(0)
    design = PredictorDesign(7, BUILTIN_CELLS["logistic"], hidden, squared_error=squared_error)
    word_ids, targets = rng.integers(7, size=(2, 100, 1, 1), dtype=np.int32)
    batches = {
        "word_ids": word_ids,
        "targets": targets,
        "is_start": rng.random(targets.shape) < 0.2,
    }
    weights, context = design.init_weights(rng, 3, 1), np.zeros((1, hidden), np.float32)
    config = TrainingConfig(
        design, weights, lambda *_: batches, 2, 0.2, OptimizerConfig("sgd"), context
    )
    expected, expected_history = train_weights(config, PROVENANCE)
    config = replace(config, run_updates=partial(delta_rule.run_updates, design))
    actual, history = train_weights(config, PROVENANCE)
    assert history.losses == pytest.approx(expected_history.losses, rel=1e-5)
    jax.tree.map(partial(np.testing.assert_allclose, atol=2e-5), actual, expected)
    regrouped, _ = train_weights(replace(config, updates_per_step=7), PROVENANCE)
    jax.tree.map(np.testing.assert_array_equal, actual, regrouped)


def test_approximate_exp_has_float32_precision():
    exponents = np.linspace(-80, 80, 641)
    assert [*map(delta_rule._approximate_exp, exponents)] == pytest.approx(
        np.exp(exponents), rel=1e-8, abs=0
    )
    assert np.isnan(delta_rule._approximate_exp(np.nan))


@pytest.mark.parametrize("options", [{"embedding": 3}, {"dropout": 0.1}, {"cell": "tanh"}, {}])
def test_delta_rule_is_used_only_for_logistic_cell_without_extras(options, monkeypatch):
    run_updates, calls = delta_rule.run_updates, []
    monkeypatch.setattr(
        delta_rule, "run_updates", lambda *args: calls.append(1) or run_updates(*args)
    )
    inducta.train_predictor(SENTENCES, online=True, hidden=5, epochs=1, **options)
    assert bool(calls) == (not options)


def test_delta_rule_reports_divergence():
    with pytest.raises(inducta.InductaError, match="diverged"):
        inducta.train_predictor(SENTENCES, online=True, rate=1e4, epochs=2)
