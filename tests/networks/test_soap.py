"""The SOAP optimizer, compared with Adam and with least squares."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from inducta import InductaError
from inducta.core.provenance import Provenance
from inducta.networks.backend import jax
from inducta.networks.comprehension.soap import SoapConfig
from inducta.networks.layers import apply_linear, init_linear
from inducta.networks.training import OptimizerConfig, TrainingConfig, train_weights

pytestmark = pytest.mark.usefixtures("unoptimized_jax")

PROVENANCE = Provenance("input", {}, 0)


@dataclass(frozen=True)
class Regression:
    def compute_loss(self, weights, carry, batch):
        outputs = apply_linear(weights["layer"], batch["inputs"]) + weights["offset"]
        return ((outputs - batch["targets"]) ** 2).mean(), carry


def make_config(optimizer, input_size=6, batch_count=50):
    """Return a linear regression whose targets depend on an input direction of low variance."""
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(batch_count, 32, 1)) + rng.normal(
        0, 0.1, (batch_count, 32, input_size)
    )
    targets = 2 * (inputs[..., :1] - inputs[..., 1:2]) + [0.5, -0.5]
    batches = {"inputs": inputs.astype(np.float32), "targets": targets.astype(np.float32)}
    weights = {"layer": init_linear(rng, input_size, 2), "offset": np.zeros((), np.float32)}
    return TrainingConfig(Regression(), weights, lambda *_: batches, 6, 0.02, optimizer)


def test_soap_fits_correlated_inputs_faster_than_adam():
    weights, history = train_weights(make_config(SoapConfig()), PROVENANCE)
    _, adam_history = train_weights(make_config(OptimizerConfig()), PROVENANCE)
    assert weights["layer"]["weight"][:, 0] == pytest.approx([2, -2, 0, 0, 0, 0], abs=0.05)
    assert history.losses[-1] < adam_history.losses[-1] / 10


def test_soap_equals_adam_on_unrotated_matrices():
    optimizer = SoapConfig(weight_decay=0.1, rate_multiplier=1, whitening_exponent=0)
    actual, expected = (
        train_weights(make_config(config, input_size=400, batch_count=4), PROVENANCE)[0]
        for config in (optimizer, OptimizerConfig(weight_decay=0.1))
    )
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-4), actual, expected)


def test_soap_weights_do_not_depend_on_updates_per_step():
    config = make_config(SoapConfig())
    expected, _ = train_weights(config, PROVENANCE)
    actual, _ = train_weights(replace(config, updates_per_step=7), PROVENANCE)
    np.testing.assert_equal(actual, expected)


@pytest.mark.parametrize("rate", [1e3, 1e30])
def test_soap_reports_divergence(rate):
    with pytest.raises(InductaError, match="diverged in epoch 1"):
        train_weights(replace(make_config(SoapConfig()), learning_rate=rate), PROVENANCE)
