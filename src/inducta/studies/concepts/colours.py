"""Tests whether Ekman's similarities between 14 wavelengths yield the colour circle."""

from inducta.studies.concepts.common import build_form_study

STUDY = build_form_study("The form of colour similarities", "colors", winner="ring", scores={})
