"""The hierarchical model against quadrature, and its input and output."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import betaln, roots_laguerre
from scipy.stats import beta as beta_distribution

import inducta
from inducta.studies.acquisition.simulations import build_objects

COUNTS = {"a": (5, 0), "b": (0, 4), "c": (3, 3)}
ROWS = [
    {"category": name, "f": value, "count": count}
    for name, counts in COUNTS.items()
    for value, count in zip("xy", counts, strict=True)
]


def integrate_kind(names, pseudocount=1, function=lambda alpha, beta: 1):
    """Integrate `function` times the likelihood of the categories `names` over α and β."""
    alpha, alpha_weights = (array[:, None] for array in roots_laguerre(80))
    beta = (np.arange(400) + 0.5) / 400
    density = alpha_weights * beta_distribution.pdf(beta, pseudocount, pseudocount) / 400
    a, b = alpha * beta, alpha * (1 - beta)
    for name in names:
        density = density * np.exp(betaln(a + COUNTS[name][0], b + COUNTS[name][1]) - betaln(a, b))
    return (density * function(alpha, beta)).sum()


def test_single_kind_posterior_matches_quadrature():
    result = inducta.learn_overhypotheses([*ROWS, {"object": "o", "f": "x"}], effort="thorough")

    def compute_mean(function):
        return integrate_kind("abc", 1, function) / integrate_kind("abc")

    assert result.uniformity["a"]["f"] == approx(compute_mean(lambda a, b: 1 / (1 + a)), abs=0.02)
    likelihoods = [
        compute_mean(lambda a, b, x=x, y=y: (x + a * b) / (x + y + a))
        for x, y in [*COUNTS.values(), (0, 0)]
    ]
    assert result.predictions["b"]["f"]["x"] == approx(likelihoods[1], abs=0.01)
    expected = np.array(likelihoods) / sum(likelihoods)
    assert list(result.classifications["o"].values()) == approx(expected, abs=0.01)


def test_kind_posterior_matches_enumeration():
    partitions = {"abc": 2, "ab c": 0.5, "ac b": 0.5, "a bc": 0.5, "a b c": 0.25}
    weights = dict.fromkeys(partitions, 0.0)
    for (partition, prior), pseudocount in product(partitions.items(), (1, 100)):
        evidence = [integrate_kind(kind, pseudocount) for kind in partition.split()]
        weights[partition] += prior * np.prod(evidence)
    result = inducta.learn_overhypotheses(ROWS, kinds=True, effort="thorough")
    assert result.several_kinds == approx(1 - weights["abc"] / sum(weights.values()), abs=0.03)


@pytest.mark.parametrize("constant", ["shape", "colour"])
def test_bias_for_constant_feature_emerges_from_four_categories_of_two(constant):
    example = {"shape": "s", "material": "m", "colour": "k"}
    tests = [dict.fromkeys(example, "new") | {"object": f, f: v} for f, v in example.items()]
    rows = [*build_objects([constant] * 4), example | {"category": "dax"}, *tests]
    choices = inducta.learn_overhypotheses(rows).choices["dax"]
    assert choices.pop(constant) > 2.5 * max(choices.values())


def test_kinds_separate_solids_from_substances():
    rows = build_objects(["shape"] * 4 + ["material"] * 4, 4)
    kinds = inducta.learn_overhypotheses(rows, kinds=True, effort="quick").kinds
    assert [{name.split()[0] for name in kind} for kind in kinds] == [{"shape"}, {"material"}]


def test_file_frame_and_records_give_same_result(tmp_path, inducta_cli):
    frame, path = pd.DataFrame(ROWS), tmp_path / "objects.csv"
    path.write_text("My objects\n\n" + frame.to_csv(sep=";", index=False).replace("cat", "Cat"))
    expected = inducta.learn_overhypotheses(ROWS, effort="quick").predictions
    assert inducta.learn_overhypotheses(frame, effort="quick").predictions == expected
    result = inducta_cli("learn", "overhypotheses", path, "--effort", "quick", "--json")
    assert result.json["predictions"] == expected
    assert "above the header" in result.err


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "non-empty"),
        ([{"kind": "a", "f": "x"}], "no column 'category'"),
        ([{"category": "a"}], "number of feature values"),
        ([{"category": "a", "f": "x", "count": -1}], "count must be a whole number"),
    ],
)
def test_invalid_table_raises(rows, message):
    with pytest.raises(inducta.InductaError, match=message):
        inducta.learn_overhypotheses(rows)
