import math

import pytest
from pytest import approx

import inducta

GARDEN_PATH_GRAMMAR = inducta.Grammar.from_text("""
S -> NP VP
NP -> 'the' N [0.95] | NP RC [0.05]
RC -> 'raced' PP
PP -> 'past' NP
VP -> 'raced' PP | 'fell' ADV
ADV -> 'over' [0.3] | [0.7]
N -> 'horse' | 'barn'
""")
SENTENCE = "the horse raced past the barn fell"


def test_narrow_beam_fails_on_garden_path():
    result = inducta.parse_incrementally(GARDEN_PATH_GRAMMAR, SENTENCE, width=1)
    assert result.tree is None
    assert [math.isinf(state.surprisal_bits) for state in result.states] == [False] * 6 + [True] * 2
    assert str(result.states[2].analyses[0].tree) == "(S (NP the (N horse)) (VP raced (PP)))"


def test_wide_beam_matches_exact_surprisal():
    states = (
        result := inducta.parse_incrementally(GARDEN_PATH_GRAMMAR, SENTENCE, width=200)
    ).states
    assert result.tree == GARDEN_PATH_GRAMMAR.parse(SENTENCE)
    assert [state.surprisal_bits for state in states] == approx(
        GARDEN_PATH_GRAMMAR.surprisal(SENTENCE), abs=1e-5
    )
    assert "RC" not in str(states[5].analyses[0].tree)


def test_particle_filter_approximates_exact_surprisal():
    result = inducta.parse_incrementally(
        GARDEN_PATH_GRAMMAR, SENTENCE, method="particles", width=4000
    )
    assert [state.surprisal_bits for state in result.states] == approx(
        GARDEN_PATH_GRAMMAR.surprisal(SENTENCE), abs=0.3
    )


@pytest.mark.parametrize("method", ["beam", "particles"])
def test_parser_terminates_on_cycles_and_unknown_words(method):
    grammar = inducta.Grammar.from_text("S -> S S [0.6] | S [0.1] | 'a' [0.2] | [0.1]")
    assert inducta.parse_incrementally(grammar, "a a", method=method).tree.leaves() == ("a", "a")
    assert inducta.parse_incrementally(grammar, "a b", method=method).tree is None


def test_parse_command_prints_incremental_analyses(inducta_cli, tmp_path):
    GARDEN_PATH_GRAMMAR.save(grammar := tmp_path / "garden.pcfg")
    (text := tmp_path / "text.txt").write_text(SENTENCE)
    assert (
        "no analysis is left"
        in inducta_cli("parse", grammar, text, "--incremental=beam", "--width=1").out
    )
    (result,) = inducta_cli("parse", grammar, text, "--incremental=beam", "--json").json[
        "sentences"
    ]
    assert result["tree"] == str(GARDEN_PATH_GRAMMAR.parse(SENTENCE))
