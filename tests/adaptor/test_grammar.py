import pytest

from inducta.adaptor.grammar import Adaptor, AdaptorGrammar, WeightedRule
from inducta.core.errors import InductaError


def test_from_text_applies_column_defaults():
    grammar = AdaptorGrammar.from_text(
        """
        # a comment
        1 1 S --> Word S
        S --> Word
        0 0 5 Word --> # %
        2 Word -->\\(
        3 Word --> (
        Other --> x
        """,
        weight=0.5,
    )
    assert grammar.adaptors == {"Word": Adaptor(0, 5), "Other": Adaptor(0.1, 1000)}
    assert grammar.rules[1:4] == (
        WeightedRule("S", ("Word",), 0.5),
        WeightedRule("Word", ("#", "%"), 0.5),
        WeightedRule("Word", ("(",), 5),
    )
    assert grammar.terminals == ["#", "%", "(", "x"]


def test_to_text_round_trips():
    grammar = AdaptorGrammar.from_text("1 1 S --> W W\n1e-5 0.25 3 W --> \\\\ \\( #\nW --> '")
    assert AdaptorGrammar.from_text(grammar.to_text()) == grammar


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Word --> a Word\nWord --> a", "Word is adapted and can expand to itself"),
        ("1 1 S --> A\nA --> B\n1 1 B --> a S", "A is adapted and can expand to itself"),
        ("S --> a\nS -> b", "line 2: expected a symbol and then -->"),
        ("S -->", "line 1: a rule for S has no children"),
        ("x S --> a", "'x' is not a number"),
        ("1 2 S --> a", "a must be from 0 to 1"),
        ("1 0.5 -1 S --> a", "b above 0"),
        ("# nothing", "no rules"),
    ],
)
def test_load_error_names_file_and_cause(tmp_path, text, message):
    (tmp_path / "g.lt").write_text(text)
    with pytest.raises(InductaError, match=f"g.lt.*{message}"):
        AdaptorGrammar.load(tmp_path / "g.lt")
