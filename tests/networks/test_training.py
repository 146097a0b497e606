"""The training loop, compared with NumPy references."""

import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import pytest

from inducta import InductaError
from inducta.core.provenance import Provenance
from inducta.networks import training
from inducta.networks.backend import jax
from inducta.networks.cells import BUILTIN_CELLS
from inducta.networks.prediction.model import PredictorDesign
from inducta.networks.training import OptimizerConfig, TrainingConfig, train_weights

PROVENANCE = Provenance("input", {}, 0)
SGD = OptimizerConfig("sgd")


@dataclass(frozen=True)
class MeanModel:
    def compute_loss(self, weights, carry, batch):
        return (weights["mean"] - batch["value"]) ** 2, carry


def make_config(**options):
    def make_batches(epoch, rng):
        return {"value": rng.normal(3, 1, 50 + epoch).astype(np.float32)}

    options = {"epoch_count": 4, "learning_rate": 0.1} | options
    return TrainingConfig(MeanModel(), {"mean": np.zeros((), np.float32)}, make_batches, **options)


def test_online_training_matches_delta_rule():
    design, rate = PredictorDesign(5, BUILTIN_CELLS["logistic"], 4, squared_error=True), 0.3
    weights = design.init_weights(np.random.default_rng(0))
    word_ids = np.random.default_rng(1).integers(5, size=21)
    batches = {"word_ids": word_ids[:-1], "targets": word_ids[1:], "is_start": np.zeros(20, bool)}
    batches = {name: values.reshape(-1, 1, 1) for name, values in batches.items()}
    carry = np.zeros((1, 4), np.float32)
    config = TrainingConfig(design, weights, lambda *_: batches, 1, rate, SGD, carry)
    actual, _ = train_weights(config, PROVENANCE)

    expected, context = jax.tree.map(np.float64, weights), np.zeros(4)
    cell, output = expected["cell"], expected["output"]
    for word_id, target in pairwise(word_ids):
        net_input = expected["words"][word_id] + context @ cell["weight"] + cell["bias"]
        hidden = 1 / (1 + np.exp(-net_input))
        outputs = 1 / (1 + np.exp(-hidden @ output["weight"] - output["bias"]))
        output_delta = 2 * (outputs - np.eye(5)[target]) * outputs * (1 - outputs)
        delta = output["weight"] @ output_delta * hidden * (1 - hidden)
        for layer, inputs, gradient in ((output, hidden, output_delta), (cell, context, delta)):
            layer["weight"] -= rate * np.outer(inputs, gradient)
            layer["bias"] -= rate * gradient
        expected["words"][word_id] -= rate * delta
        context = hidden
    jax.tree.map(partial(np.testing.assert_allclose, atol=1e-5), actual, expected)


def test_gradient_through_time_matches_finite_differences():
    rng = np.random.default_rng(0)
    design = PredictorDesign(5, BUILTIN_CELLS["gru"], 3, embedding_size=2)
    weights = design.init_weights(rng, 1, 1)
    batch = {
        "word_ids": rng.integers(5, size=(6, 2)),
        "targets": rng.integers(-1, 5, size=(6, 2)),
        "is_start": rng.random((6, 2)) < 0.2,
    }
    compute_loss_and_gradients = jax.jit(
        jax.value_and_grad(lambda weights: design.compute_loss(weights, np.zeros((2, 3)), batch)[0])
    )
    direction = jax.tree.map(lambda leaf: rng.normal(size=leaf.shape).astype(np.float32), weights)
    _, gradients = compute_loss_and_gradients(weights)
    actual = sum(jax.tree.leaves(jax.tree.map(np.vdot, gradients, direction)))

    def compute_loss(step_size):
        perturbed = jax.tree.map(lambda leaf, offset: leaf + step_size * offset, weights, direction)
        return float(compute_loss_and_gradients(perturbed)[0])

    assert actual == pytest.approx((compute_loss(0.003) - compute_loss(-0.003)) / 0.006, rel=0.01)


def test_train_weights_resumes_to_same_result(step_log, tmp_path):
    def interrupt_run(label, fraction):
        if fraction > 0.3:
            raise KeyboardInterrupt

    weights, history = train_weights(make_config(), PROVENANCE)
    assert weights["mean"] == pytest.approx(3, abs=0.3)
    path = tmp_path / "run"
    _, partial_history = train_weights(make_config(), PROVENANCE, path, interrupt_run)
    assert partial_history.interrupted
    assert len(partial_history.losses) < 4
    assert train_weights(make_config(), PROVENANCE, path) == (weights, history)
    with pytest.raises(InductaError, match="other input"):
        train_weights(make_config(), Provenance("other", {}, 0), path)


def test_train_weights_does_not_recompile_for_new_epoch_lengths():
    train_weights(make_config(epoch_count=1), PROVENANCE)
    expected = training._run_updates._cache_size()
    train_weights(make_config(epoch_count=7, learning_rate=0.02), PROVENANCE)
    assert training._run_updates._cache_size() == expected


@pytest.mark.parametrize(("batch_count", "expected"), [(2, 40), (10, 20), (100, 10), (5000, 1)])
def test_epoch_budget_limits_updates_and_epochs(batch_count, expected):
    budget = training.EpochBudget(1, min_updates=1000, max_epochs=20, fit_updates=80)
    assert budget.resolve_epochs(None, "normal", batch_count) == expected


def test_train_weights_returns_best_epoch():
    means = []

    def compute_held_out_loss(weights):
        means.append(float(weights["mean"]))
        return [3.0, 1.0, 2.0, 4.0][len(means) - 1]

    weights, _ = train_weights(make_config(compute_held_out_loss=compute_held_out_loss), PROVENANCE)
    assert weights["mean"] == means[1] != means[3]


def test_train_weights_stops_after_max_stalled_epochs():
    losses = iter([3.0, 1.0, 2.0, 0.5, 2.0, 3.0, 0.0])
    config = make_config(
        epoch_count=9, compute_held_out_loss=lambda _: next(losses), max_stalled_epochs=2
    )
    _, history = train_weights(config, PROVENANCE)
    assert (len(history.losses), history.interrupted) == (6, False)


def test_train_weights_reports_divergence():
    with pytest.raises(InductaError, match=r"diverged in epoch 1.*--rate below 5"):
        train_weights(make_config(optimizer=SGD, learning_rate=5), PROVENANCE)


def test_commands_report_missing_jax(tmp_path):
    script = (
        "import sys; sys.modules['jax'] = None; from inducta.cli import run;"
        "print(run(['world', 'stories', '-n', '1']), run(['study']),"
        "run(['train', 'srn', 'example:child-speech', '-o', 'net']))"
    )
    process = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, cwd=tmp_path
    )
    assert process.stdout.endswith("0 0 2\n")
    assert "pip install jax optax" in process.stderr
