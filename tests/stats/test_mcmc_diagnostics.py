import numpy as np
import pytest
from arviz_stats.base import array_stats
from pytest import approx

from inducta.stats.mcmc_diagnostics import SamplerDiagnostics, compute_convergence


@pytest.mark.parametrize("autocorrelation", [0.0, 0.6, 0.95])
@pytest.mark.parametrize("offset", [0.0, 2.0])
@pytest.mark.parametrize("shape", [(2, 401), (4, 500)])
def test_compute_convergence_matches_arviz(autocorrelation, offset, shape):
    draws = np.random.default_rng(0).normal(size=shape)
    for step in range(1, shape[1]):
        draws[:, step] += autocorrelation * draws[:, step - 1]
    draws[0] += offset
    draws = draws.round(1)  # for ties
    r_hat, effective_samples = compute_convergence(draws)
    assert r_hat == approx(float(array_stats.rhat(draws)))
    assert effective_samples == approx(float(array_stats.ess(draws)), rel=0.03)


def test_compute_convergence_is_nan_when_undefined():
    assert np.isnan(compute_convergence(np.ones((2, 10)))).all()
    assert np.isnan(compute_convergence(np.arange(10.0)[None])[0])


def test_sampler_diagnostics_detect_unmixed_chains_after_burn_in():
    traces = np.random.default_rng(0).normal(size=(4, 601))
    offsets = np.arange(4)[:, None] * 3
    traces[:, :101] += offsets
    mixed = SamplerDiagnostics.from_traces(traces.tolist(), 100, False)
    unmixed = SamplerDiagnostics.from_traces((traces + offsets).tolist(), 100, False)
    assert (mixed.chains, mixed.sweeps) == (4, 600)
    assert mixed.r_hat < 1.02 and mixed.effective_samples > 1500
    assert unmixed.r_hat > 2 and unmixed.effective_samples < 20
    assert "not converged" in str(unmixed) and "not converged" not in str(mixed)


@pytest.mark.parametrize(("offset", "min_rate", "max_rate"), [(0, 0, 0.05), (2, 0.95, 1)])
def test_convergence_warning_has_low_error_rate_on_short_chains(offset, min_rate, max_rate):
    runs = np.random.default_rng(0).normal(size=(300, 2, 61))
    runs[:, 1] += offset  # in standard deviations; 0 gives two chains of one distribution
    diagnostics = [SamplerDiagnostics.from_traces(run.tolist(), 30, False) for run in runs]
    assert min_rate <= np.mean(["not converged" in str(run) for run in diagnostics]) <= max_rate
