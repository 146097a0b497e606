"""The encoding of numeric and categorical features as draws from one Gaussian field.

A categorical feature with k categories is a point on a regular simplex, so any two categories are
equally far apart, whatever their labels. Its k − 1 coordinates are not k − 1 independent draws,
since rare categories carry little information: see `_compute_feature_weight`.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from inducta.concepts.forms.likelihoods.features import JITTER, FeatureModel, MissingnessPattern
from inducta.core.array_types import Bools, Floats, Ints

_PSEUDO_MISMATCHES = 0.5  # categorical features in which any two entities are assumed to differ


@dataclass(frozen=True)
class FeatureMatrix:
    """Centered and scaled features.

    blocks : the (entity_count, any) coordinates of each feature, with NaN where it is missing.
    weight : the number of independent Gaussian draws that one feature counts for.
    jitter : added to the diagonal of C.
    """

    blocks: tuple[Floats, ...]
    weight: float = 1.0
    jitter: float = JITTER

    @classmethod
    def from_values(
        cls, values: Floats, feature_indices: Ints | None = None, is_indicator: Bools | None = None
    ) -> Self:
        """Encode the columns of a `Table`, by default as numeric features.

        Numeric columns are centered on their common mean. The scale gives C a maximum of 1 in the
        missingness pattern with the most features.
        """
        if feature_indices is None or is_indicator is None or not is_indicator.any():
            return cls(tuple((values - np.nanmean(values)).T[:, :, None]))._normalize_scale()
        mean = 0.0 if is_indicator.all() else np.nanmean(values[:, ~is_indicator])
        order = np.argsort(feature_indices, kind="stable")
        blocks = tuple(
            _encode_categories(values[:, columns])
            if is_indicator[columns[0]]
            else values[:, columns] - mean
            for columns in np.split(order, np.flatnonzero(np.diff(feature_indices[order])) + 1)
        )
        matrix = cls(blocks, _compute_feature_weight(blocks), _PSEUDO_MISMATCHES / len(blocks))
        return matrix._normalize_scale()

    def _normalize_scale(self) -> Self:
        largest = max(self.to_model().patterns, key=lambda pattern: pattern.feature_count)
        variance = (largest.values**2).sum(axis=1).max()
        variance = variance or np.nanmean(np.hstack(self.blocks) ** 2, axis=1).max()
        return replace(self, blocks=tuple(block / math.sqrt(variance) for block in self.blocks))

    @property
    def is_informative(self) -> bool:
        """Whether every entity has a value, and the values are not all equal."""
        values = np.hstack(self.blocks)
        return not np.isnan(values).all(axis=1).any() and bool(np.nanstd(values) > 0)

    def select_features(self, indices: Ints) -> Self:
        """Return the features at `indices`, which may repeat, on the same scale."""
        return replace(self, blocks=tuple(self.blocks[index] for index in indices))

    def to_model(self) -> FeatureModel:
        """Return the likelihood, with the features grouped by the entities that they observe."""
        groups: dict[bytes, list[Floats]] = {}
        for block in self.blocks:
            groups.setdefault((~np.isnan(block[:, 0])).tobytes(), []).append(block)
        patterns = [
            MissingnessPattern(
                np.frombuffer(mask, bool),
                self.weight * len(blocks),
                np.nan_to_num(np.hstack(blocks)) / math.sqrt(len(blocks)),
                self.jitter,
            )
            for mask, blocks in groups.items()
        ]
        return FeatureModel(tuple(patterns))


def _encode_categories(indicators: Floats) -> Floats:
    """Return points on a simplex with edges of length 1. Several categories give their mean."""
    totals = indicators.sum(axis=1, keepdims=True)
    fractions = indicators / np.where(totals > 0, totals, np.nan)
    return (fractions - 1 / indicators.shape[1]) / math.sqrt(2)


def _compute_feature_weight(blocks: tuple[Floats, ...]) -> float:
    """Return the effective number of draws per feature, by Satterthwaite's approximation.

    With Σ the covariance of a feature's coordinates, (Σ tr Σ)² / Σ tr Σ² independent draws give
    the similarity of two unrelated entities the sampling variance that it has in the table.
    """
    total_variance = total_squares = 0.0
    for block in blocks:
        if len(observed := block[~np.isnan(block[:, 0])]):
            eigenvalues = np.linalg.svdvals(observed - observed.mean(axis=0)) ** 2 / len(observed)
            total_variance += eigenvalues.sum()
            total_squares += (eigenvalues**2).sum()
    return float(total_variance**2 / total_squares / len(blocks)) if total_squares else 1.0
