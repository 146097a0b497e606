import numpy as np
import pytest

from inducta.stats import dirichlet


def test_log_likelihood_ignores_underflowing_count():
    counts = np.array([1000.0, 5e-324])
    assert (
        dirichlet.compute_log_likelihood(
            counts, dirichlet.normalize_by_group(counts, np.zeros(2, int))
        )
        == 0
    )


def test_log_evidence_equals_product_of_predictive_probs():
    counts, alpha = np.array([[2, 0, 1], [0, 0, 0]]), 0.5
    expected = pytest.approx(np.log(0.5 / 1.5 * 1.5 / 2.5 * 0.5 / 3.5))
    assert dirichlet.compute_log_evidence(counts.ravel(), np.repeat([0, 1], 3), alpha) == expected
    assert dirichlet.compute_symmetric_log_evidence(counts, counts.sum(1), 3, alpha) == expected
