"""`segment` and `morphs` on field data, beside a character CRF, and the fit of their priors."""

import tempfile
from pathlib import Path
from typing import Literal

from areas import DATA_DIRECTORY
from areas.fieldwork.datasets import Datasets
lazy from areas.fieldwork import priors, targets

Part = Literal["morphs", "words", "stems", "suggestions", "calibration", "built-in", "priors"]
DEFAULT_PARTS = ("morphs", "words", "stems", "suggestions", "calibration", "built-in")


def main(
    *parts: Part,
    crfsuite: Path | None = None,
    cache: Path | None = None,
    seed: int = 0,
    data: Path = DATA_DIRECTORY,
) -> None:
    """Score default runs, unaided and with known analyses.

    Parameters
    ----------
    parts
        The measurements to take; by default, all. `calibration` refits the priors without each
        language, and scores that language. `built-in` scores the built-in priors, unaided.
        `priors` refits them on all, and rewrites their files.
    crfsuite
        The directory in which python-crfsuite is installed.
    cache
        A directory that keeps the adaptor grammars' samples between runs.
    """
    with tempfile.TemporaryDirectory() as name:
        (cache := cache or Path(name)).mkdir(exist_ok=True)
        datasets = Datasets(data, cache, seed)
        measurements = {
            "morphs": lambda: targets.measure_morphs(datasets, crfsuite),
            "words": lambda: targets.measure_words(datasets, crfsuite),
            "stems": lambda: targets.measure_stems(datasets),
            "suggestions": lambda: targets.measure_suggestions(datasets),
            "calibration": lambda: priors.measure_held_out(datasets),
            "built-in": lambda: priors.measure_built_in(datasets),
            "priors": lambda: priors.write_priors(datasets),
        }
        for part in parts or DEFAULT_PARTS:
            measurements[part]()
