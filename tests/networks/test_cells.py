"""User-defined cells."""

import numpy as np
import pytest

import inducta
from inducta import Cell, InductaError
from inducta.networks.backend import jax, jnp

pytestmark = pytest.mark.usefixtures("unoptimized_jax")


def step_delay(weights, state, drive):
    """Output the previous `drive`, which is available only through the memory."""
    _, memory = jnp.split(state, 2, -1)
    return jnp.concatenate([jnp.tanh(memory + weights["bias"]), drive], -1)


DELAY_CELL = Cell("delay", step_delay, memories=1)
# "a" or "b" determines the last word. In the long sentences, they lie in different windows.
SENTENCES = ["a x c", "b x d", "x " * 15 + "a x c", "x " * 15 + "b x d"] * 20


@pytest.fixture(scope="module")
def network():
    return inducta.train_predictor(
        SENTENCES, cell=DELAY_CELL, hidden=8, dropout=0, epochs=60, rate=0.05
    )


def test_cell_memory_is_carried_but_not_in_hidden_states(network):
    for prefix in ("", "x " * 14, "x " * 15):
        assert network.next_words(prefix + "a x")["c"] > 0.9
        assert network.next_words(prefix + "b x")["d"] > 0.9
    after_a, after_b = network.hidden_states(["a", "b"])
    assert after_a.shape == (1, 8)
    np.testing.assert_array_equal(after_a, after_b)
    assert len(network.sample(3)) == 3


def test_load_requires_custom_cell(network, tmp_path):
    path = tmp_path / "delay.inducta"
    network.save(path)
    assert inducta.load(path, cell=DELAY_CELL).log_prob("a x c") == network.log_prob("a x c")
    with pytest.raises(InductaError, match=r"delay\.inducta: .* the cell 'delay'.*cell=\.\.\."):
        inducta.load(path)
    with pytest.raises(InductaError, match="named 'delay' for this network, got 'other'"):
        inducta.load(path, cell=Cell("other", step_delay, memories=1))


def test_training_rejects_invalid_cells():
    with pytest.raises(InductaError, match="names a built-in cell"):
        inducta.train_predictor(SENTENCES, cell=Cell("gru", step_delay, memories=1))
    with pytest.raises(InductaError, match=r"state's shape, \(batch_size, 16\)"):
        inducta.train_predictor(SENTENCES, hidden=8, cell=Cell("c", lambda w, s, d: d, memories=1))
    with pytest.raises(InductaError, match="must have memories=0"):
        inducta.train_gestalt([("dogs bark", {"agent": "dog"})], cell=DELAY_CELL)


def test_train_gestalt_accepts_cell_with_custom_weights():
    cell = Cell(
        "leaky",
        lambda weights, state, drive: jax.nn.sigmoid(weights["leak"]) * state + jnp.tanh(drive),
        new=lambda rng, units, limit: {"leak": rng.uniform(-limit, limit, units)},
    )
    meanings = [("dogs bark", {"agent": "dog"}), ("cats bark", {"agent": "cat"})]
    network = inducta.train_gestalt(meanings, cell=cell, hidden=8, embedding=8, epochs=100)
    assert network.weights["gestalt"]["cell"]["leak"].shape == (8,)
    assert network.history.losses[-1] < network.history.losses[0] / 2
