import math

import numba
import numpy as np
import pytest

from inducta.stats.metropolis import CoolingSchedule, accept_metropolis


@pytest.mark.parametrize("log_ratio", [-math.inf, -2.0, -0.1, 0.0, 3.0, math.nan])
@pytest.mark.parametrize("temperature", [0.5, 1.0, 4.0])
def test_accept_metropolis_has_exact_acceptance_rate(log_ratio, temperature):
    uniforms = (np.arange(1000) + 0.5) / 1000
    rate = np.mean([accept_metropolis(log_ratio, uniform, temperature) for uniform in uniforms])
    expected = 0 if math.isnan(log_ratio) else min(1, math.exp(log_ratio / temperature))
    assert rate == pytest.approx(expected, abs=1e-3)


def test_accept_metropolis_compiles_in_kernel():
    compiled = numba.njit(lambda log_ratio: accept_metropolis(log_ratio, 0.5))
    assert compiled(-0.69) and not compiled(-0.70)


def test_cooling_schedule_is_geometric():
    temperatures = map(CoolingSchedule(4, 1, 3).compute_temperature, range(4))
    assert list(temperatures) == pytest.approx([4, 2, 1, 1])
