"""Tests whether a chain best explains the votes of 13 Supreme Court justices."""

from inducta.studies.concepts.common import build_form_study

STUDY = build_form_study(
    "The form of Supreme Court votes",
    "judges",
    winner="chain",
    scores={
        "partition": -16201.14,
        "chain": -15959.91,
        "order": -15960.60,
        "ring": -16009.32,
        "hierarchy": -15964.08,
    },
)
