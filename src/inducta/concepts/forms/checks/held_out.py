"""How well each form predicts data that its search did not see.

Gains are in log likelihood over no structure. The *ceiling* is the gain of the best predictor
found: the best form, blended with an unrestricted estimate from the training data.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from inducta.concepts.forms.checks.rivals import fit_null_model, undo_centering
from inducta.concepts.forms.likelihoods.features import FeatureModel, compute_entity_covariance
from inducta.concepts.forms.likelihoods.from_table import TableLikelihood
from inducta.concepts.forms.likelihoods.relations import RelationModel
from inducta.concepts.forms.search.racing import RestartResult
from inducta.core.array_types import Floats
from inducta.stats.model_selection import DECISIVE_MARGIN

FOLD_COUNT = 4
_MIN_FEATURES = 8  # of a table that is split
_BLEND_WEIGHTS = (0.03, 0.1, 0.2, 0.35, 0.55, 0.75, 0.9, 0.98)  # of the unrestricted estimate
_RANKS = (2, 4, 8, 16)  # of the unrestricted estimates of a relation


class DataSplit(NamedTuple):
    """The training data of one restart, and the test data, which have weights in `test_terms`."""

    training: TableLikelihood
    test_terms: Sequence[tuple[float, FeatureModel | RelationModel]]

    def score_prediction(self, prediction: Floats) -> float:
        """Return the test log likelihood of a covariance, or of the link rates of a relation."""
        return sum(w * model.compute_log_likelihood(prediction) for w, model in self.test_terms)


@dataclass(frozen=True)
class HeldOutGains:
    """The gains in nats of each form, by name, and their ceiling, summed over the splits."""

    gains: dict[str, float]
    ceiling: float

    def compute_explained(self, form: str) -> float | None:
        """Return the gain of `form` as a fraction of the ceiling, if that is clearly above 0."""
        if form not in self.gains or self.ceiling <= DECISIVE_MARGIN:
            return None
        return max(self.gains[form] / self.ceiling, 0.0)


def split_data(likelihood: TableLikelihood, count: int, rng: Generator) -> list[DataSplit]:
    """Return `count` splits that each hold out another fold, or none if the table is too small."""
    model, matrix, splits = likelihood.model, likelihood.matrix, []
    if isinstance(model, RelationModel):
        folds = np.triu(rng.integers(FOLD_COUNT, size=model.table.shape))
        for is_test in (np.maximum(folds, folds.T) == fold for fold in range(count)):
            training, test = (
                replace(model, table=np.where(mask, np.nan, model.table))
                for mask in (is_test, ~is_test)
            )
            if not (training.has_links and test.has_links):
                return []
            splits.append(DataSplit(replace(likelihood, model=training), [(1.0, test)]))
    elif matrix is None:
        splits = [_split_covariance(likelihood, model, rng) for _ in range(count)]
    elif len(matrix.blocks) >= _MIN_FEATURES:
        # Entities that differ only in held-out features must not be fitted at a distance of 0.
        min_distance = np.partition(model.distances, 1, axis=1)[:, 1].min()
        jittered = replace(matrix, jitter=max(matrix.jitter, min_distance / 8))
        is_observed = ~np.isnan([block[:, 0] for block in matrix.blocks])
        folds = rng.permutation(len(matrix.blocks)) % FOLD_COUNT
        for is_test in (folds == fold for fold in range(count)):
            is_unseen = ~is_observed[~is_test].any(axis=0)
            is_test[is_observed.argmax(axis=0)[is_unseen]] = False  # each entity keeps a feature
            kept = jittered.select_features(np.flatnonzero(~is_test))
            if not (is_test.any() and kept.is_informative):
                return []
            test_model = matrix.select_features(np.flatnonzero(is_test)).to_model()
            splits.append(
                DataSplit(replace(likelihood, model=kept.to_model()), [(1.0, test_model)])
            )
    return splits


def _split_covariance(
    likelihood: TableLikelihood, model: FeatureModel, rng: Generator
) -> DataSplit:
    """Split a matrix C of m features by data fission, since it has no columns to hold out.

    The training matrix is C + E, where E is the noise of 3m simulated features. It is as noisy as
    3m/4 features, and its noise is uncorrelated with that of the test matrix, C − 3E.
    """
    ratio, m = FOLD_COUNT - 1, model.feature_count
    (noisy,) = model.resample_features(rng, round(ratio * m)).patterns
    training = FeatureModel((replace(noisy, feature_count=m * ratio / FOLD_COUNT),))
    return DataSplit(replace(likelihood, model=training), [(1.0, model), (-1.0, training)])


def _predict_data(model: FeatureModel | RelationModel, result: RestartResult) -> Floats:
    if isinstance(model, RelationModel):
        return model.estimate_rates(result.form, result.fit.graph)
    # The ridge stands for the uncertainty of the fitted lengths, which matters for the shortest.
    covariance = compute_entity_covariance(result.fit.graph, result.fit.x)
    ridge = covariance.diagonal().mean() / max(model.feature_count, model.entity_count)
    return covariance + ridge * np.eye(model.entity_count)


def _iter_unrestricted(model: FeatureModel | RelationModel, prediction: Floats) -> Iterator[Floats]:
    """Yield estimates without a form, with the missing cells of `model` from `prediction`."""
    if isinstance(model, FeatureModel):
        yield undo_centering(model.compute_expected_moment(prediction)[0], prediction)
        return
    left, values, right = np.linalg.svd(np.where(model.is_observed, model.table, prediction))
    for rank in _RANKS:
        estimate = (left[:, :rank] * values[:rank]) @ right[:rank]
        yield np.clip(estimate, 0, 1 if model.is_binary else None)


def score_held_out(splits: Sequence[DataSplit], results: Sequence[RestartResult]) -> HeldOutGains:
    """Score on each of `splits` the best of each form's `results` in the restart of that index."""
    gains, ceiling = dict[str, float](), 0.0
    for index, split in enumerate(splits if results else ()):
        model = split.training.model
        null = model.mean_rates if isinstance(model, RelationModel) else fit_null_model(model)[1]
        baseline, best_score, best_prediction = split.score_prediction(null), -np.inf, null
        ascending = sorted(results, key=lambda result: result.log_score)
        best_results = {r.form.name: r for r in ascending if r.restart_index == index}
        for name, result in best_results.items():
            score = split.score_prediction(prediction := _predict_data(model, result))
            gains[name] = gains.get(name, 0.0) + score - baseline
            if score > best_score:
                best_score, best_prediction = score, prediction
        blends = (
            (1 - weight) * best_prediction + weight * estimate
            for estimate in _iter_unrestricted(model, best_prediction)
            for weight in _BLEND_WEIGHTS
        )
        ceiling += max(best_score, *map(split.score_prediction, blends)) - baseline
    return HeldOutGains(gains, ceiling)
