"""Fitting the weights of features to known analyses, by penalized conditional likelihood."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
lazy from scipy.optimize import minimize
lazy from scipy.sparse import coo_array

from inducta.adaptor.segmentation.crf.batch import MAX_UNIT_LENGTH, Batch, Feature
from inducta.adaptor.segmentation.crf.hashing import MAX_SMALL_KEY, Table
from inducta.adaptor.segmentation.crf.lattice import Lattice
from inducta.core.array_types import Bools, Floats, Ints

type Weights = Mapping[str, Table]
"""The weights of each feature template."""

_MAX_ITERATIONS = 40
_TOLERANCE = 1e-4
"""The relative change of the loss at which L-BFGS stops."""


def compute_scores(batch: Batch, features: Iterable[Feature], weights: Weights) -> Floats:
    """Return the score of each span of `batch`, including that of the boundary at its start."""
    scores = np.zeros(len(batch.marks)), np.zeros(len(batch.lattice.starts))
    for name, is_span, rows, keys, values in features:
        if name in weights:
            np.add.at(scores[is_span], rows, values * weights[name].get_values(_as_keys(keys)))
    return scores[0][batch.lattice.starts] + scores[1]


def _as_keys(keys: Ints | int) -> Ints:
    return np.atleast_1d(np.asarray(keys, np.uint64))


class Example(NamedTuple):
    """A `batch` whose marks are correct, its `features`, and its spans' scores under the prior."""

    batch: Batch
    features: Iterable[Feature]
    prior_scores: Floats


class Objective:
    """The negative log posterior of the weights, which have independent normal priors.

    get_deviation : returns the standard deviation of a template's weights. A parameter is a weight
        in these units.
    """

    def __init__(self, examples: Sequence[Example], get_deviation: Callable[[str], float]) -> None:
        self.marks = np.concatenate([example.batch.marks for example in examples])
        self.lengths = np.concatenate([example.batch.text.lengths for example in examples])
        self.prior_scores = np.concatenate([example.prior_scores for example in examples])
        self.lattice = Lattice.build(self.lengths, MAX_UNIT_LENGTH, self.marks)
        self.is_correct = self.lattice.compute_span_probs(self.marks.astype(float)) > 0.5
        self.get_deviation, self.size = get_deviation, 0
        self.keys: dict[str, Ints] = {}
        is_observed = np.concatenate([np.ones(len(self.marks), bool), self.is_correct])
        entries = []
        for name, parts in _group_features(examples, len(self.marks)).items():
            rows, keys, values = map(np.concatenate, zip(*parts, strict=True))
            # Most substrings are never a unit, and a weight for each would only slow the fit.
            self.keys[name] = np.unique(keys[is_observed[rows] | (keys < MAX_SMALL_KEY)])
            numbers = Table(self.keys[name], np.cumsum(np.ones(len(self.keys[name])))).get_values(
                keys
            )
            kept = (numbers > 0) & (values != 0)
            columns = numbers[kept].astype(np.int32) + (self.size - 1)
            entries.append((values[kept] * get_deviation(name), rows[kept], columns))
            self.size += len(self.keys[name])
        values, rows, columns = map(np.concatenate, zip(*entries, strict=True))
        self.matrix = coo_array((values, (rows, columns)), (len(is_observed), self.size)).tocsc()
        """The rows of the boundaries, followed by those of the spans."""

    def compute_scores(self, parameters: Floats) -> Floats:
        """Return the score of each span under `parameters`."""
        scores = self.matrix @ parameters
        return self.prior_scores + scores[self.lattice.starts] + scores[len(self.marks) :]

    def compute_loss(self, parameters: Floats, symbol_weights: Floats) -> tuple[float, Floats]:
        """Return the loss and its gradient. The symbols of a line have the weight of the line."""
        starts = self.lattice.starts
        _, transition_probs, probs = self.lattice.compute_posterior(self.compute_scores(parameters))
        span_errors = (probs[starts] * transition_probs - self.is_correct) * symbol_weights[starts]
        errors = np.concatenate([(probs[:-1] - self.marks) * symbol_weights, span_errors])
        log_probs = np.log(np.maximum(transition_probs[self.is_correct], np.finfo(float).tiny))
        loss = parameters @ parameters / 2 - log_probs @ symbol_weights[self.marks]
        return loss, parameters + errors @ self.matrix

    def fit_parameters(
        self, line_weights: Floats | Bools, max_iterations: int = _MAX_ITERATIONS
    ) -> Floats:
        """Minimize the loss by L-BFGS, with each line's log likelihood times its weight."""
        options = {"maxiter": max_iterations, "ftol": _TOLERANCE}
        arguments = (np.repeat(line_weights.astype(float), self.lengths),)
        start = np.zeros(self.size)
        return minimize(self.compute_loss, start, arguments, "L-BFGS-B", True, options=options).x

    def to_weights(self, parameters: Floats) -> dict[str, Table]:
        """Return `parameters` as the weights of each template."""
        parts = np.split(parameters, np.cumsum([len(keys) for keys in self.keys.values()])[:-1])
        pairs = zip(self.keys.items(), parts, strict=True)
        return {name: Table(keys, part * self.get_deviation(name)) for (name, keys), part in pairs}


def _group_features(
    examples: Iterable[Example], symbol_count: int
) -> dict[str, list[tuple[Ints, Ints, Floats]]]:
    """Return the matrix rows, keys and values of each template in each of `examples`."""
    groups: dict[str, list[tuple[Ints, Ints, Floats]]] = {}
    offsets = 0, symbol_count
    for batch, features, _ in examples:
        for name, is_span, rows, keys, values in features:
            shifted = (rows + offsets[is_span]).astype(np.int32)
            keys, values = (np.broadcast_to(x, rows.shape) for x in (_as_keys(keys), values))
            groups.setdefault(name, []).append((shifted, keys, values))
        offsets = offsets[0] + len(batch.marks), offsets[1] + len(batch.lattice.starts)
    return groups
