"""The rival: a character CRF whose features are the substrings of 1 to 4 on each side."""

import sys
import tempfile
from pathlib import Path

MAX_CONTEXT = 4
PARAMETERS = {"c2": 0.1, "max_iterations": 100}


def list_features(text: str) -> list[list[str]]:
    padded = f"<{text}>"
    lengths = range(1, MAX_CONTEXT + 1)
    return [
        [
            "bias",
            *(f"left{n}={padded[max(i - n, 0) : i]}" for n in lengths),
            *(f"right{n}={padded[i : i + n]}" for n in lengths),
        ]
        for i in range(1, len(text) + 1)
    ]


def list_tags(units) -> list[str]:
    """Tag each character as a unit's beginning, middle or end, or as a single one."""
    return [
        tag for unit in units for tag in ("S" if len(unit) == 1 else f"B{'M' * (len(unit) - 2)}E")
    ]


def run_crf(directory: Path, known, texts) -> list[list[str]]:
    """Train on the segmented lines `known`, and return the units of each of `texts`."""
    sys.path.append(str(directory))
    import pycrfsuite

    trainer, tagger = pycrfsuite.Trainer(params=PARAMETERS, verbose=False), pycrfsuite.Tagger()
    for units in known:
        trainer.append(list_features("".join(units)), list_tags(units))
    with tempfile.NamedTemporaryFile() as model:
        trainer.train(model.name)
        tagger.open(model.name)
    tagged = (zip(text, tagger.tag(list_features(text)), strict=True) for text in texts)
    return ["".join(" " * (tag in "BS") + c for c, tag in pairs).split() for pairs in tagged]
