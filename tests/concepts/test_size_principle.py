"""The size principle against posteriors that are computed by hand."""

from dataclasses import replace

import pytest
from pytest import approx

import inducta

TREE = "((((a:0,b:0):0.3,c:0.3):0.5,d:0.8):0.2,e:1);"


def compute_prob(premises, conclusion, tree=TREE, **parameters):
    options = {"process": "size-principle", "parameters": parameters, "jobs": 1}
    return inducta.generalize(tree, premises=premises, conclusion=conclusion, **options).probability


def test_two_examples_match_reference_posteriors():
    assert [compute_prob("a; b", name) for name in "bcde"] == approx([1, 0.035, 0.002, 0], abs=5e-4)


def test_basic_bias_multiplies_prior_of_branch_that_crosses_basic_height():
    weights = [0.3 / 0.05, 10 * 0.5 / 0.35, 0.2 / 0.85]
    assert compute_prob("a", "c", basic_bias=10) == approx(1 - weights[0] / sum(weights))


def test_negative_example_excludes_nodes():
    assert compute_prob("a; not d", "c") == approx((0.5 / 0.35) / (0.3 / 0.05 + 0.5 / 0.35))
    assert compute_prob("a; e", "d") == approx(1)


def test_supplied_root_is_kept_in_unbalanced_tree():
    assert compute_prob("b; c", "a", "(a,(b,(c,(d,(e,(f,g))))));") == approx(0, abs=1e-9)


def test_unrooted_tree_is_rooted_at_midpoint():
    unrooted = inducta.read_structure("((a:0,b:0):0.3,c:0.3,(d:0.8,(e:0.5,f:0.5):0.7):0.5);")
    rooted = "((((a:0,b:0):0.3,c:0.3):0.5,d:0.8):0.2,(e:0.5,f:0.5):0.5);"
    for premise, conclusion in "ac", "ad", "ef", "dc":
        actual = compute_prob(premise, conclusion, replace(unrooted, form="tree"))
        assert actual == approx(compute_prob(premise, conclusion, rooted))


def test_learned_tree_favours_near_entities():
    table = {"a": [1, 1, 0, 0] * 6, "b": [1, 1, 1, 0] * 6, "c": [0, 0, 1, 1] * 6}
    table |= {"d": [0, 0, 0, 1] * 6}
    tree = inducta.discover_form(table, ["tree"], effort="quick", jobs=1)["tree"].structure
    assert compute_prob("a", "b", tree) > compute_prob("a", "d", tree)


@pytest.mark.parametrize(
    ("premises", "message"), [("not a", "needs an example"), ("a; d; not c", "no node")]
)
def test_unusable_premises_raise(premises, message):
    with pytest.raises(inducta.InductaError, match=message):
        compute_prob(premises, "b")
