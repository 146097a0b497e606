"""Parameter setting against a closed form, and the format of a parameter space."""

import pytest
from pytest import approx

import inducta
from inducta.acquisition.parameter_setting import read_parameter_space

SPACE = """parameter drop = no | yes  # null subjects
S -> 'subj' 'verb'
S -> 'verb' if drop=yes
"""


@pytest.mark.parametrize("count", [1, 9])
def test_subset_posterior_matches_closed_form(count):
    # The superset gives each sentence probability p, and the integral of p^n is 1 / (n + 1).
    result = inducta.learn_parameters(SPACE, ["subj verb"] * count)
    assert result.posterior["drop"]["yes"] == approx(1 / (1 + 2 * (count + 1)))


def test_learner_recovers_marked_setting_despite_unparsable_sentence():
    name = "subject=last head=final verb-second=yes null-subject=yes"
    corpus = read_parameter_space("example:word-order")[1][name].sample(99)
    result = inducta.learn_parameters("example:word-order", [*corpus, ("oh", "dear")])
    assert (result.winner, result.decided, result.coverage) == (name, True, 0.99)
    assert result.variational["head"]["final"] > 0.9


def test_learner_selects_none_for_other_language():
    assert inducta.learn_parameters(SPACE, ["a b", "b a"] * 20).winner == "none"


def test_command_saves_best_grammar(tmp_path, monkeypatch, inducta_cli):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "space.txt").write_text(SPACE)
    (tmp_path / "corpus.txt").write_text("verb\nsubj verb\n" * 20)
    result = inducta_cli("learn", "parameters", "space.txt", "corpus.txt", "-o", "g.pcfg", "--json")
    assert result.json["winner"] == "drop=yes"
    assert inducta.load("g.pcfg").parse("verb")


@pytest.mark.parametrize(
    ("space", "message"),
    [
        (SPACE + "S -> 'a' if drop=maybe", 'line 4: drop must be "no" or "yes"'),
        (SPACE + "S -> 'a' if dorp=yes", "line 4: parameter must be"),
        (SPACE + "parameter x = a | b | c", "line 4: expected parameter NAME"),
        (SPACE + "S -> 'a' if drop", "line 4: expected parameter NAME"),
        ("S -> 'a'\n", "number of parameters"),
    ],
)
def test_invalid_space_raises(space, message):
    with pytest.raises(inducta.InductaError, match=message):
        inducta.learn_parameters(space, ["verb"])
