"""The predicability samplers against enumeration, and recovery of simulated worlds."""

import csv
import math
from collections import Counter
from itertools import combinations, islice, product

import numpy as np
import pytest
from pytest import approx

import inducta
from inducta.acquisition import predicability_models as models
from inducta.acquisition.predicability import iter_structure_samples
from inducta.studies.acquisition.simulations import sample_statements

OBSERVED = np.array([[1, 1, 0, 0], [1, 1, 0, 0], [0, 0, 1, 0], [0, 1, 1, 1]], bool)


def enumerate_partitions(items):
    if not items:
        yield []
        return
    for partition in enumerate_partitions(items[1:]):
        for block in [frozenset(), *partition]:
            yield [block | {items[0]}, *(other for other in partition if other != block)]


def enumerate_trees(roots):
    if len(roots) == 1:
        return {frozenset(roots)}
    return {
        tree | {a, b}
        for a, b in combinations(roots, 2)
        for tree in enumerate_trees([a | b, *(root for root in roots if root not in (a, b))])
    }


def compute_likelihood(sets, is_tree):
    """Sum over every setting and over every sensible set of each predicate."""
    table = np.zeros((len(models.RATES), len(OBSERVED)))
    for chosen in np.eye(len(sets)) if is_tree else product((0, 1), repeat=len(sets)):
        members = [item for node, flag in zip(sets, chosen, strict=True) if flag for item in node]
        rates = np.where(np.isin(range(4), members)[:, None], models.RATES, models.NOISE_RATES)
        q, count = models.SPAN_PROBS, sum(chosen)
        prior = 1 / len(sets) if is_tree else q**count * (1 - q) ** (len(sets) - count)
        table += (prior * np.where(OBSERVED[..., None], rates, 1 - rates).prod(axis=1)).T
    return (table.prod(axis=1).mean() + table.mean(axis=0).prod()) / 2


@pytest.mark.parametrize("is_tree", [True, False])
def test_sampler_and_score_match_enumeration(is_tree):
    joint = {}
    for partition in enumerate_partitions(range(4)):
        structures = enumerate_trees(partition) if is_tree else [frozenset(partition)]
        prior = math.prod(math.factorial(len(block) - 1) for block in partition) / 24
        for sets in structures:
            joint[sets] = prior / len(structures) * compute_likelihood(list(sets), is_tree)
    counts, chain = Counter(), iter_structure_samples(OBSERVED, is_tree, np.random.default_rng(0))
    for sample in islice(chain, 2500):
        sets = frozenset(frozenset(np.flatnonzero(node).tolist()) for node in sample.sets)
        assert sample.log_score == approx(math.log(joint[sets]))
        counts[sets] += 1 / 2500
    total = sum(joint.values())
    assert sum(abs(counts[sets] - prob / total) for sets, prob in joint.items()) / 2 < 0.06


@pytest.mark.parametrize("model", ["tree", "flat"])
def test_learner_recovers_model_and_tells_false_from_senseless(model):
    statements, sensible = sample_statements(model, 0)
    result = inducta.learn_predicability(statements, effort="quick")
    assert (result.winner, result.decided) == (model, True)
    correct = [
        (row["status"] != "senseless") == ((row["object"], row["predicate"]) in sensible)
        for row in result.rows()
    ]
    assert np.mean(correct) > 0.9


@pytest.mark.parametrize(("model", "rate"), [("none", 0.5), ("flat", 0.15)])
def test_learner_makes_no_claim_without_detectable_clusters(model, rate):
    result = inducta.learn_predicability(sample_statements(model, 0, rate)[0], effort="quick")
    assert (result.winner, result.decided) == ("none", False)
    assert {row["status"] for row in result.rows()} == {"uncertain"}


def test_command_writes_every_unseen_statement(tmp_path, inducta_cli):
    (path := tmp_path / "in.csv").write_text("Predicate,Object\nripe,pear\nloud,bell\nripe,Pear\n")
    result = inducta_cli("learn", "predicability", path, "-o", tmp_path / "out.csv", "--json")
    assert not result.json["decided"]
    rows = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    pairs = {(row["object"].lower(), row["predicate"]) for row in rows}
    assert pairs == {("pear", "loud"), ("bell", "ripe")}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("pear", "ripe"), ("bell", "")], "line 2: predicate is missing"),
        ([("pear", "ripe")], "number of objects"),
        ([{"object": "pear", "predicate": "loud", "true": 0}], "only true statements"),
    ],
)
def test_invalid_statements_raise(rows, message):
    with pytest.raises(inducta.InductaError, match=message):
        inducta.learn_predicability(rows)
