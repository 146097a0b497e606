"""Converting a boundary model to and from the fields and arrays of a model archive."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from inducta.adaptor.segmentation.crf.batch import POSITIONS, UNIT
from inducta.adaptor.segmentation.crf.evidence import PREDICTED, PROB_STEPS, Evidence
from inducta.adaptor.segmentation.crf.hashing import Table
from inducta.adaptor.segmentation.crf.model import BoundaryModel
from inducta.storage.validation import require_valid, validate_array, validate_field

_MAX_WEIGHT, _MIN_TEMPERATURE, _MAX_TEMPERATURE = 1e6, 1e-3, 1e3


def serialize_boundary_model(model: BoundaryModel) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the fields and arrays of `model`. Spaces separate the symbols of a line."""
    evidence, tables = model.evidence, [t for weights in model.weights for t in weights.values()]
    fields = {
        "levels": evidence.levels,
        "lines": list(map(" ".join, evidence.samples)),
        "vowels": evidence.vowels,
        "known": {" ".join(line): marks.tolist() for line, marks in evidence.known.items()},
        "dictionary": {" ".join(unit): value for unit, value in evidence.dictionary.items()},
        "templates": [{name: len(t.keys) for name, t in w.items()} for w in model.weights],
        "temperature": model.temperature,
    }
    empty = np.zeros((len(evidence.levels), 0), np.uint8)
    arrays = {
        "samples": np.concatenate([empty, *evidence.samples.values()], axis=1),
        "feature_keys": np.concatenate([table.keys for table in tables]),
        "feature_weights": np.concatenate([table.values for table in tables]),
    }
    return fields, arrays


def deserialize_boundary_model(
    fields: Mapping[str, Any], arrays: Mapping[str, Any]
) -> BoundaryModel:
    """Validate `fields` and `arrays`, and invert `serialize_boundary_model`."""
    evidence = _deserialize_evidence(fields, arrays)
    templates = validate_field(fields, "templates", list[dict[str, int]])
    require_valid(
        len(templates) == 1 + (PREDICTED in evidence.levels), "templates has a bad length"
    )
    sizes = [size for counts in templates for size in counts.values()]
    keys = validate_array(arrays, "feature_keys", np.uint64, [sum(sizes)], 0, 2**64 - 1)
    values = validate_array(
        arrays, "feature_weights", float, [len(keys)], -_MAX_WEIGHT, _MAX_WEIGHT
    )
    tables = map(
        Table, *(np.split(array, np.cumsum(sizes)) for array in (keys, values)), strict=True
    )
    weights = [{name: next(tables) for name in counts} for counts in templates]
    temperature = validate_array(
        fields, "temperature", float, [], _MIN_TEMPERATURE, _MAX_TEMPERATURE
    )
    return BoundaryModel(evidence, weights, float(temperature))


def _deserialize_evidence(fields: Mapping[str, Any], arrays: Mapping[str, Any]) -> Evidence:
    levels = validate_field(fields, "levels", list[str])
    lines = [tuple(line.split()) for line in validate_field(fields, "lines", list[str])]
    require_valid(UNIT in levels and all(lines), "levels has no units, or a line is empty")
    ends = np.cumsum(list(map(len, lines)), dtype=int)
    shape = len(levels), sum(map(len, lines))
    probs = validate_array(arrays, "samples", np.uint8, shape, 0, PROB_STEPS)
    samples = dict(zip(lines, np.split(probs, ends, axis=1), strict=False))
    known = {}
    for text in (saved_marks := validate_field(fields, "known", dict[str, list[int]])):
        line = tuple(text.split())
        known[line] = validate_array(saved_marks, text, np.uint8, [len(line)], 0, 1)
        require_valid(line in samples and known[line][0], "a known line is not in lines")
    entries = validate_field(fields, "dictionary", dict[str, list[int]])
    dictionary = {tuple(unit.split()): positions for unit, positions in entries.items()}
    is_valid = all(unit and set(value) <= set(POSITIONS) for unit, value in dictionary.items())
    require_valid(is_valid, "dictionary has an invalid entry")
    return Evidence(levels, samples, validate_field(fields, "vowels", list[str]), known, dictionary)
