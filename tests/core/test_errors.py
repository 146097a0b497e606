import pytest

from inducta.core.errors import InductaError, check_choice


@pytest.mark.parametrize(
    ("value", "choices", "expected"),
    [
        ("x", ["age", "frequency"], 'by must be "age" or "frequency", got "x".'),
        ("ag", ["age"], 'by must be "age", got "ag". The closest match is "age".'),
        ("x", "abc", 'by must be "a", "b" or "c", got "x".'),
        ("x", map(str, range(25)), '"19" or one of 5 others, got "x".'),
    ],
)
def test_check_choice_names_parameter_choices_and_value(value, choices, expected):
    with pytest.raises(InductaError) as raised:
        check_choice("by", value, choices)
    assert str(raised.value).endswith(expected)
