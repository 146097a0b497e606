"""Files in each released format, which every later version must open. Never write them again."""

import json
from pathlib import Path

import pytest
from pytest import approx

import inducta
from inducta.model_registry import DESERIALIZERS

DIRECTORY = Path(__file__).parent / "saved"


def score_sentence(model):
    return model.log_prob("a b b")


def sum_final_state(network):
    return float(network.hidden_states(["the dog"])[0][-1].sum())


MEASUREMENTS = {
    "ngram": score_sentence,
    "hmm": score_sentence,
    "predictor": score_sentence,
    "lstm": score_sentence,
    "transformer": score_sentence,
    "message": score_sentence,
    "gestalt": sum_final_state,
    "questions": sum_final_state,
    "adaptor": lambda model: model.to_grammar().log_prob("a b b"),
    "segmenter": lambda model: model.adaptor.to_grammar().log_prob("t h e c a t"),
    "analyser": lambda model: model.adaptor.to_grammar().log_prob("w a l k s"),
    "structure": lambda tree: float(tree.lengths.sum() + tree.table.values.sum()),
}


@pytest.mark.parametrize("path", sorted(DIRECTORY.glob("*.inducta")), ids=lambda path: path.stem)
def test_released_model_reproduces_recorded_value(path):
    recorded = json.loads((DIRECTORY / "answers.json").read_text())
    measure = MEASUREMENTS[path.stem.partition("-")[0]]
    assert measure(inducta.load(path)) == approx(recorded[path.stem], abs=1e-4)


def test_every_model_kind_has_a_released_file():
    assert len({type(inducta.load(path)) for path in DIRECTORY.glob("*.inducta")}) == len(
        DESERIALIZERS
    )
