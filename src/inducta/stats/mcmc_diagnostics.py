"""Convergence diagnostics of Markov chains (Vehtari et al. 2021)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np
from scipy.special import ndtri

from inducta.core.array_types import Floats
from inducta.core.formatting import format_count

MAX_CONVERGED_R_HAT = 1.1
"""Chains with a higher R-hat are reported as not converged."""


@dataclass(frozen=True)
class SamplerDiagnostics:
    """The length and convergence of a sampler's run. A statistic is NaN where it is undefined.

    r_hat, effective_samples : rank-normalized split R-hat and bulk effective sample size of the
        log probability, after burn-in.
    rejected : the fraction of proposals that were rejected in the last sweep.
    traces : each chain's log probability at initialization and after each sweep.
    """

    method: Literal["mcmc", "variational"]
    sweeps: int
    chains: int = 1
    burn_in: int = 0
    interrupted: bool = False
    r_hat: float = math.nan
    effective_samples: float = math.nan
    rejected: float = math.nan
    traces: Sequence[Sequence[float]] = field(default=(), repr=False)

    @classmethod
    def from_traces(
        cls,
        traces: Sequence[Sequence[float]],
        burn_in: int,
        interrupted: bool,
        rejected: float = math.nan,
    ) -> Self:
        """Compute the diagnostics of an MCMC run. An interrupted run has no R-hat."""
        r_hat = effective_samples = math.nan
        if not interrupted:
            r_hat, effective_samples = compute_convergence(np.array(traces)[:, burn_in + 1 :])
        sizes = max(min(map(len, traces)) - 1, 0), len(traces), burn_in
        return cls("mcmc", *sizes, interrupted, r_hat, effective_samples, rejected, traces)

    def __str__(self) -> str:
        text = "Interrupted after " if self.interrupted else ""
        if self.method == "variational":
            return f"{text}{self.sweeps:,} passes of online variational inference."
        text += f"{format_count(self.chains, 'chain')} of {self.sweeps:,} sweeps."
        if not math.isnan(self.r_hat):
            text += f" R-hat {self.r_hat:.2f}, effective sample size {self.effective_samples:,.0f}."
        if self.r_hat > MAX_CONVERGED_R_HAT:
            text += " The chains have not converged, so probabilities are approximate."
        return text


def _normalize_ranks(draws: Floats) -> Floats:
    """Replace each draw by the standard normal quantile of its rank among all draws."""
    ordered = np.sort(draws, axis=None)
    ranks = (ordered.searchsorted(draws, "left") + ordered.searchsorted(draws, "right") + 1) / 2
    return ndtri((ranks - 3 / 8) / (draws.size + 1 / 4))


def _compute_variances(chains: Floats) -> tuple[float, float]:
    """Return the within-chain variance W and the pooled posterior variance estimate var+."""
    within = chains.var(axis=1, ddof=1).mean()
    return within, chains.var(axis=1).mean() + chains.mean(axis=1).var(ddof=1)


def _compute_r_hat(chains: Floats) -> float:
    within, pooled = _compute_variances(_normalize_ranks(chains))
    return float(np.sqrt(pooled / within))


def _compute_effective_samples(chains: Floats) -> float:
    """Divide the draw count by the autocorrelation time, truncated as in Geyer (1992)."""
    chains, length = _normalize_ranks(chains), chains.shape[1]
    spectra = np.fft.rfft(chains - chains.mean(axis=1, keepdims=True), 2 * length)
    autocovariances = np.fft.irfft(abs(spectra) ** 2)[:, :length].mean(axis=0) / length
    within, pooled = _compute_variances(chains)
    autocorrelations = np.append(1.0, 1 - (within - autocovariances[1:]) / pooled)
    pair_sums = autocorrelations[: length // 2 * 2].reshape(-1, 2).sum(axis=1)
    autocorrelation_time = 2 * np.minimum.accumulate(pair_sums).clip(min=0).sum() - 1
    return float(chains.size / max(autocorrelation_time, 1 / math.log10(chains.size)))


def compute_convergence(draws: Floats) -> tuple[float, float]:
    """Return R-hat and the effective sample size of `draws`, of shape (chain_count, draw_count).

    Both are NaN for constant draws or fewer than four, and R-hat is NaN for a single chain.
    """
    if draws.shape[1] < 4 or not np.ptp(draws):
        return math.nan, math.nan
    half = draws.shape[1] // 2
    split = np.concatenate([draws[:, :half], draws[:, -half:]])
    with np.errstate(all="ignore"):
        r_hat = max(_compute_r_hat(split), _compute_r_hat(abs(split - np.median(split))))
        return r_hat if len(draws) > 1 else math.nan, _compute_effective_samples(split)
