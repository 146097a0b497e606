"""The boundary model: a semi-Markov conditional random field (Sarawagi and Cohen 2004).

It scores a segmentation by the features of its boundaries and units, among which are the adaptor
grammar's samples. A second pass adds the counts of the units that the first one predicted.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from inducta.adaptor.segmentation.crf.batch import UNIT, Batch
from inducta.adaptor.segmentation.crf.evidence import (
    KNOWN,
    Evidence,
    Samples,
    group_lines,
    quantize_probs,
)
from inducta.adaptor.segmentation.crf.features import BIAS, LEXICAL
from inducta.adaptor.segmentation.crf.hashing import Table
from inducta.adaptor.segmentation.crf.prior import SAMPLES, Prior, compute_weights, load_prior
from inducta.adaptor.segmentation.crf.training import Example, Objective, Weights, compute_scores
from inducta.core.array_types import Floats, Ints
from inducta.data.corpora.corpus import Sentence

_LEXICAL_DEVIATION, _KNOWN_DEVIATION, _GENERAL_DEVIATION = 0.6, 0.5, 0.25
"""The standard deviations of weights around the prior's, by kind of feature."""
_MAX_TRAINING_SYMBOLS = 40_000
"""Weights are fitted to this much of the known text. The rest of it is counted, as features."""
_FOLD_COUNT = 4
_LOG_TEMPERATURE_DEVIATION = 0.2
_TEMPERATURE_FACTORS = np.exp(np.linspace(-0.6, 0.6, 25))
_MAX_OPTIMISM, _OPTIMISM_HALF_UNITS = 0.35, 400
"""A held-out line has shaped the first pass on other lines, so cross-validation is optimistic. The
temperature is raised by up to this fraction, which halves at this number of known units."""
_MAX_BIAS, _BISECTION_STEPS = 8.0, 10
_SUBSET_SYMBOLS = 30_000
"""The bias and the wordhood are estimated on this many symbols of the corpus."""
_WORDHOOD_RANGE = 0.5, 0.7
"""The range of `estimate_wordhood` on the development corpora, which bounds extrapolation."""
_PROB_DECIMALS, _TIE_FACTOR = 8, 1 - 1e-9
"""An exact tie, as between two chains, gives no boundary, whatever the rounding error."""
_SHAPE_TEMPLATE = "length"


class Prediction(NamedTuple):
    """The probable segmentations of a line. Arrays of marks are 1 where a unit begins."""

    boundary_probs: Floats
    """(length,): the probability that a unit begins at each symbol."""
    marks: Ints
    """(count, length): the most probable segmentations, best first."""
    probs: Floats
    """(count,): their probabilities, which are 0 where the line has no more segmentations."""

    @classmethod
    def from_marks(cls, marks: Ints) -> Prediction:
        """Return the prediction that is certain of `marks`."""
        return cls(marks.astype(float), marks[np.newaxis], np.ones(1))


@dataclass(frozen=True, eq=False)
class BoundaryModel:
    """The `weights` of each pass, and the `evidence` that their features are counted from."""

    evidence: Evidence
    weights: Sequence[Weights]
    temperature: float = 1.0

    def predict(self, samples: Samples, count: int = 1) -> dict[Sentence, Prediction]:
        """Segment the lines of `samples`, finding the `count` best segmentations of each.

        samples : those of a line that is not in `evidence` have only the grammar's levels.
        """
        evidence, predictions = self.evidence, {}
        new = {line: levels for line, levels in samples.items() if line not in evidence.samples}
        if len(self.weights) > 1:
            new = append_predictions(evidence, self.weights[0], new)
        unknown = {k: new[k] if k in new else evidence.samples[k] for k in samples}
        for line in evidence.known.keys() & samples.keys():
            predictions[line] = Prediction.from_marks(evidence.known[line])
            del unknown[line]
        for part in evidence.map_batches(partial(self._predict_batch, count=count), unknown):
            predictions |= part
        return predictions

    def _predict_batch(self, batch: Batch, count: int) -> dict[Sentence, Prediction]:
        evidence, weights = self.evidence, self.weights[-1]
        scores = _score_batch(evidence, weights, batch)
        posterior = batch.lattice.compute_posterior(scores / self.temperature)
        ranking = posterior._replace(transition_probs=posterior.transition_probs * _TIE_FACTOR)
        marks, probs = batch.lattice.find_best(ranking, batch.text.lengths, count)
        boundary_probs = posterior.boundary_probs[:-1]
        if not (evidence.known or evidence.dictionary or _SHAPE_TEMPLATE in weights):
            # Only boundaries have scores, so they are independent at any unit length.
            log_odds = scores[batch.lattice.offsets[:-1]] / self.temperature
            boundary_probs = (1 + np.tanh(log_odds / 2)) / 2
        boundary_probs = np.where(batch.is_line_start, 1, boundary_probs).round(_PROB_DECIMALS)
        columns = batch.split_lines(boundary_probs.clip(0, 1)), batch.split_lines(marks), probs.T
        return dict(zip(batch.lines, map(Prediction, *columns, strict=True), strict=True))


def _score_batch(evidence: Evidence, weights: Weights, batch: Batch) -> Floats:
    return compute_scores(batch, evidence.iter_features(batch, _SHAPE_TEMPLATE in weights), weights)


def append_predictions(
    evidence: Evidence, weights: Weights, samples: Samples
) -> dict[Sentence, Ints]:
    """Return `samples` with one more level: the boundary probabilities under `weights`."""

    def predict_batch(batch: Batch) -> list[Ints]:
        posterior = batch.lattice.compute_posterior(_score_batch(evidence, weights, batch))
        return batch.split_lines(quantize_probs(posterior.boundary_probs[:-1]))

    extended, predicted = {}, chain.from_iterable(evidence.map_batches(predict_batch, samples))
    for line, probs in zip(samples, predicted, strict=True):
        if line in evidence.known:
            probs = quantize_probs(evidence.known[line].astype(float))
        extended[line] = np.vstack([samples[line], probs])
    return extended


def fit_boundary_model(evidence: Evidence, prior: Prior) -> BoundaryModel:
    """Adjust the weights of `prior` to the known analyses in `evidence`, one pass at a time."""
    passes: list[Weights] = []
    temperature, wordhood = prior.temperature, estimate_wordhood(evidence, prior)
    for index, coefficients in enumerate(prior.passes):
        if passes:
            predictions = append_predictions(evidence, passes[-1], evidence.samples)
            evidence = evidence.add_predictions(predictions)
        weights: Weights = compute_weights(coefficients, wordhood)
        if prior.boundary_ratio:
            weights = match_boundary_count(evidence, weights, prior.boundary_ratio)
        if evidence.known:
            objective = Objective(_build_examples(evidence, weights), _get_deviation)
            parameters = objective.fit_parameters(np.ones(len(objective.lengths)))
            weights = _add_weights(weights, objective.to_weights(parameters))
            if index == len(prior.passes) - 1:
                temperature = _cross_validate_temperature(objective, temperature)
        passes.append(weights)
    if prior.shrinkage and not (evidence.known or evidence.dictionary):
        passes[-1] = _shrink_weights(passes[-1], prior.shrinkage, temperature)
    return BoundaryModel(evidence, passes, temperature)


def _shrink_weights(weights: Weights, shrinkage: float, temperature: float) -> Weights:
    """Interpolate `weights` with those of the `SAMPLES` prior, both scaled to `temperature`."""
    sample_weights = compute_weights(load_prior(SAMPLES).passes[0])
    return _add_weights(
        _scale_weights(weights, 1 - shrinkage),
        _scale_weights(sample_weights, shrinkage * temperature),
    )


def _scale_weights(weights: Weights, factor: float) -> Weights:
    return {name: Table(keys, factor * values) for name, (keys, values) in weights.items()}


def _get_deviation(template: str) -> float:
    if template.startswith(LEXICAL):
        return _LEXICAL_DEVIATION
    return _KNOWN_DEVIATION if template.startswith((KNOWN, "dictionary")) else _GENERAL_DEVIATION


def _build_examples(evidence: Evidence, weights: Weights) -> list[Example]:
    examples = []
    for batch in evidence.build_known_batches(_MAX_TRAINING_SYMBOLS):
        features = list(evidence.iter_features(batch))
        examples.append(Example(batch, features, compute_scores(batch, features, weights)))
    return examples


def _add_weights(*addends: Mapping[str, Table]) -> dict[str, Table]:
    names = dict.fromkeys(name for weights in addends for name in weights)
    return {name: Table.from_sums(w[name] for w in addends if name in w) for name in names}


def _score_subset(evidence: Evidence, weights: Weights) -> tuple[Batch, Floats]:
    lines = group_lines(list(evidence.samples), _SUBSET_SYMBOLS)[0]
    batch = evidence.build_batch(lines, evidence.samples)
    return batch, _score_batch(evidence, weights, batch)


def estimate_wordhood(evidence: Evidence, prior: Prior) -> float:
    """Return a score that is high if the grammar's units are words, and low if they are parts.

    It is the mean of the fraction of the grammar's boundaries that `prior.reference` keeps, and
    the overlap of the distributions of all units and of line-initial ones, which lack suffixes.
    """
    if prior.reference is None:
        return 0.0
    batch, scores = _score_subset(evidence, compute_weights(prior.reference))
    sampled = batch.levels[UNIT][batch.gaps]
    kept_count = sampled @ batch.lattice.compute_posterior(scores).boundary_probs[batch.gaps]
    kept_fraction = kept_count / max(sampled.sum(), 1)
    starts = np.flatnonzero(batch.marks)
    hashes = batch.text.hash_spans(starts, np.append(starts[1:], len(batch.marks)))
    units = Table.from_sums([(hashes, 1 / len(hashes))])
    initial_units = Table.from_sums([(hashes[batch.is_line_start[starts]], 1 / len(batch.lines))])
    overlap = np.minimum(units.values, initial_units.get_values(units.keys)).sum()
    return float(np.clip((kept_fraction + overlap) / 2, *_WORDHOOD_RANGE))


def match_boundary_count(evidence: Evidence, weights: Weights, ratio: float) -> Weights:
    """Return `weights` with the bias that expects `ratio` times the grammar's boundary count."""
    batch, scores = _score_subset(evidence, weights)
    target, bias = ratio * batch.levels[UNIT][batch.gaps].sum(), 0.0
    for step in range(1, _BISECTION_STEPS + 1):
        expected = batch.lattice.compute_posterior(scores + bias).boundary_probs[batch.gaps].sum()
        bias += math.copysign(_MAX_BIAS / 2**step, target - expected)
    return _add_weights(weights, {BIAS: Table(np.zeros(1, np.uint64), np.array([bias]))})


def _cross_validate_temperature(objective: Objective, default: float) -> float:
    """Return the temperature near `default` under which held-out analyses are most probable."""
    folds = np.arange(len(objective.lengths)) % _FOLD_COUNT
    span_folds = np.repeat(folds, objective.lengths)[objective.lattice.starts]
    scores = np.zeros(len(span_folds))
    for fold in np.unique(folds):
        held_out = objective.compute_scores(objective.fit_parameters(folds != fold))
        scores[span_folds == fold] = held_out[span_folds == fold]

    def compute_loss(factor: float) -> float:
        scaled = scores / (default * factor)
        log_partition = objective.lattice.compute_posterior(scaled).log_partition
        penalty = (math.log(factor) / _LOG_TEMPERATURE_DEVIATION) ** 2 / 2
        return log_partition - scaled[objective.is_correct].sum() + penalty

    optimism = _MAX_OPTIMISM / (1 + objective.marks.sum() / _OPTIMISM_HALF_UNITS)
    return default * float(min(_TEMPERATURE_FACTORS, key=compute_loss) * (1 + optimism))
