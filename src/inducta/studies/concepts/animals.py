"""Tests whether a tree best explains the features of 33 animals."""

from inducta.studies.concepts.common import build_form_study

STUDY = build_form_study(
    "The form of animals' features",
    "animals",
    winner="tree",
    scores={
        "partition": -3384.58,
        "chain": -3230.78,
        "order": -3231.47,
        "ring": -3231.53,
        "hierarchy": -3224.74,
        "tree": -3223.33,
        "grid": -3267.37,
        "cylinder": -3249.52,
    },
)
