"""Enumerating the outcomes of a sequence of discrete random variables, with their probabilities."""

from collections.abc import Iterator, Mapping

WeightedValues = str
"""Values and their weights, as in "soup:3 steak". The default weight is 1."""
Distribution = WeightedValues | tuple[str, Mapping[str, WeightedValues]]
"""Weighted values, or a parent variable and weighted values for each of its values or for "*"."""


def parse_probs(text: WeightedValues) -> dict[str, float]:
    """Return the normalized probability of each value in `text`."""
    entries = (entry.partition(":") for entry in text.split())
    weights = {value: float(weight or 1) for value, _, weight in entries}
    return {value: weight / sum(weights.values()) for value, weight in weights.items()}


def iter_outcomes(variables: Mapping[str, Distribution]) -> Iterator[tuple[dict[str, str], float]]:
    """Yield each assignment to `variables` and its probability. The value "-" omits a variable."""
    outcomes: list[tuple[dict[str, str], float]] = [({}, 1.0)]
    for name, distribution in variables.items():
        parent, cases = ("", {"*": distribution}) if isinstance(distribution, str) else distribution
        outcomes = [
            (values | {name: value}, joint_prob * prob)
            for values, joint_prob in outcomes
            for value, prob in parse_probs(cases.get(values.get(parent, "*")) or cases["*"]).items()
        ]
    for values, joint_prob in outcomes:
        yield {name: value for name, value in values.items() if value != "-"}, joint_prob
