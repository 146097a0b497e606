"""The weights that were fitted on development languages, before any analysis is known.

`python benchmarks/run.py fieldwork priors` writes the files that this module reads.
"""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from inducta.adaptor.segmentation.crf.hashing import Table

PRIOR_DIRECTORY = Path(__file__).with_name("priors")
WORDS, MORPHS, SAMPLES = "words", "morphs", "samples"
"""The priors of the two default models, and the one that keeps any grammar's own boundaries."""

type Coefficients = dict[str, list[tuple[int, float, float]]]
"""For each template, rows of a key, its weight, and that weight's slope in the wordhood."""


class Prior(NamedTuple):
    """The coefficients of each pass over the corpus.

    temperature : divides the scores, unless cross-validation on known analyses finds another.
    boundary_ratio : if set, the bias makes the expected boundary count this multiple of the
        grammar's. Analysts differ in how finely they split words, so no fixed bias suits them all.
    shrinkage : the interpolation weight of the `SAMPLES` prior when nothing is known. It limits the
        loss on a language that differs from the development languages.
    reference : coefficients without slopes, which `estimate_wordhood` uses.
    """

    passes: list[Coefficients]
    temperature: float = 1.0
    boundary_ratio: float | None = None
    shrinkage: float = 0.0
    reference: Coefficients | None = None


def compute_weights(coefficients: Coefficients, wordhood: float = 0.0) -> dict[str, Table]:
    """Return the weights that `coefficients` give to a corpus with this `wordhood`."""
    weights = {}
    for name, rows in coefficients.items():
        keys, intercepts, slopes = np.array(rows).T
        weights[name] = Table(keys.astype(np.uint64), intercepts + slopes * wordhood)
    return weights


@cache
def load_prior(name: str) -> Prior:
    """Return the built-in prior `name`."""
    return Prior(**json.loads((PRIOR_DIRECTORY / f"{name}.json").read_text("utf-8")))
