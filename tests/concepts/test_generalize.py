import itertools
import json
import math
import re

import numpy as np
import pytest
from pytest import approx
from scipy.special import log_ndtr

from inducta.concepts.forms.discovery import discover_form
from inducta.concepts.forms.reader import read_structure
from inducta.concepts.forms.scoring import score_structure
from inducta.concepts.property_induction.arguments import Query
from inducta.concepts.property_induction.fitting import compute_weights, predict_held_out
from inducta.concepts.property_induction.generalize import generalize
from inducta.concepts.property_induction.processes import GroupSampling, ThresholdPrior
from inducta.core.errors import InductaError
from inducta.core.result import Result
from inducta.report.render import render_report
from inducta.stats.correlation import compute_pearson_r
from inducta.studies import run_study

TREE = "(((horse:1,cow:1):2,(wolf:2,cat:2):1):2,(seal:3,'blue whale':3):2);"
LINE = {"mouse": 1, "cat": 2, "fox": 3, "wolf": 5, "lion": 7}
WEB = [("a", "b"), ("a", "c"), ("b", "d"), ("c", "d"), ("d", "b"), ("d", "e")]


def test_diffusion_matches_closed_form_for_two_premises():
    covariance = read_structure(TREE).covariance()
    angle = np.arcsin(np.clip(covariance / np.sqrt(np.outer(*[covariance.diagonal()] * 2)), -1, 1))
    joint = 1 / 8 + (angle[0, 1] - angle[0, 4] - angle[1, 4]) / (4 * math.pi)
    (actual,) = generalize(TREE, premises=["cow", "not seal"], conclusion="horse").arguments
    assert actual.probability == approx(
        joint / (1 / 4 - angle[1, 4] / (2 * math.pi)), abs=4 * actual.error
    )
    assert 0 < actual.error < 0.005


def compute_one_factor_log_mass(claims, mean):
    """Return the log mass of `claims` for y = `mean` + z + noise / 2, by quadrature over z."""
    z = np.linspace(-12, 12, 20001)
    terms = sum(log_ndtr((1 if value else -1) * 2 * (mean[i] + z)) for i, value in claims)
    return np.logaddexp.reduce(terms - z**2 / 2)


@pytest.mark.parametrize("slope", [0, 1])
@pytest.mark.parametrize("conclusion", [range(30, 31), range(30, 42)])
def test_threshold_prior_is_accurate_for_rare_premises(slope, conclusion):
    mean = slope * np.linspace(-1.5, 1.5, 42)
    premises, claims = (
        tuple((i, i % 2 == 0) for i in range(30)),
        tuple((i, True) for i in conclusion),
    )
    expected = math.exp(
        compute_one_factor_log_mass(premises + claims, mean)
        - compute_one_factor_log_mass(premises, mean)
    )
    prior = ThresholdPrior(1 + np.eye(42) / 4, 0, mean)
    actual, error = prior.estimate_strength(Query(premises, claims, (), ""), tolerance=0.02)
    assert actual == approx(expected, abs=4 * error)
    assert error < 0.05 * expected


def test_reported_error_matches_deviation_over_seeds():
    runs = [
        generalize(TREE, [("cow", "all")], seed=s, effort="quick").arguments[0] for s in range(40)
    ]
    deviation = np.std([run.probability for run in runs])
    assert np.mean([run.error for run in runs]) == approx(deviation, rel=0.35)


def enumerate_mass(claims, background, rate):
    mass = 0.0
    for sources in itertools.product((0, 1), repeat=5):
        for active_edges in itertools.product((0, 1), repeat=len(WEB)):
            infected = set(itertools.compress("abcde", sources))
            for _ in range(5):
                infected |= {b for a, b in itertools.compress(WEB, active_edges) if a in infected}
            if all((claim[-1] in infected) != claim.startswith("not") for claim in claims):
                probs = [background if s else 1 - background for s in sources]
                mass += math.prod(probs + [rate if e else 1 - rate for e in active_edges])
    return mass


@pytest.mark.parametrize("background", [0.1, 1e-6])
@pytest.mark.parametrize(
    ("premises", "conclusion"), [(["e"], "a"), (["b", "c", "not d"], "a"), (["a", "e"], "all")]
)
def test_transmission_matches_enumeration_on_cyclic_web(premises, conclusion, background):
    parameters = {"background": background, "rate": 0.4}
    (actual,) = generalize(
        WEB, [(premises, conclusion)], process="transmission", parameters=parameters
    ).arguments
    joint = premises + (list("abcde") if conclusion == "all" else [conclusion])
    expected = enumerate_mass(joint, background, 0.4) / enumerate_mass(premises, background, 0.4)
    assert actual.probability == approx(expected, abs=4 * actual.error)
    assert actual.error < 0.02


def test_processes_show_published_asymmetries():
    rates = run_study("inductive-contexts", effort="quick").findings.rates
    assert [rate.success_count for rate in rates] == [2] * 6


def test_drift_with_zero_slope_equals_diffusion():
    drift = generalize(LINE, [("cat", "wolf")], process="drift", parameters={"slope": 0})
    assert drift.probability == approx(generalize(LINE, [("cat", "wolf")]).probability, abs=0.005)


def test_generalize_is_invariant_to_length_unit():
    metres, miles = ([(a, b, unit) for a, b in WEB] for unit in (1, 1609))
    assert float(generalize(metres, [("a", "e")])) == approx(float(generalize(miles, [("a", "e")])))


def test_generalize_is_certain_when_premises_decide_conclusion():
    strengths = generalize(TREE, [("cow", "cow"), ("not cow", "all"), ("all", "seal")]).arguments
    assert [strength.probability for strength in strengths] == [1, 0, 1]


def test_generalization_implements_result_interface():
    result = generalize(TREE, [("cow", "horse")], seed=7)
    document = json.loads(json.dumps(result.to_json()))
    assert isinstance(result, Result)
    assert (document["interrupted"], document["provenance"]["seed"]) == (False, 7)


def test_generalize_resolves_groups_and_aliases():
    options = {"groups": {"grazers": ["horse", "cow"]}, "aliases": {"ox": "cow"}}
    result = generalize(
        TREE, [("OX", "all grazers"), ("cow", "horse"), ("Blue_Whale", "seal")], **options
    )
    assert result.arguments[0].probability == result.arguments[1].probability


def test_baselines_match_definitions():
    features = {"a": [1, 1, 0, 0], "b": [0, 1, 1, 0], "c": [1, 0, 1, 1]}
    options = {"premises": ["a", "b"], "conclusion": "c", "features": features}
    assert generalize("(a,b,c);", process="overlap", **options).probability == approx(2 / 3)
    cosine = 1 / math.sqrt(6)
    coverage = generalize("(a,b,c);", process="coverage", **options).probability
    assert coverage == approx((cosine + (2 + cosine) / 3) / 2)


def test_ratings_fit_parameter_and_compare_applicable_models():
    pairs = list(itertools.permutations(LINE, 2))
    ratings = generalize(LINE, pairs, process="drift", parameters={"slope": -2})[
        "drift"
    ].predictions
    result = generalize(
        LINE, [(*pair, p) for pair, p in zip(pairs, ratings, strict=True)], process="drift"
    )
    assert [model.process for model in result.models] == ["diffusion", "drift", "coverage"]
    assert (result["drift"].parameters, result["drift"].fitted) == ({"slope": -2}, ("slope",))
    assert result.correlation > 0.99 > 0.5 > result["diffusion"].correlation


@pytest.mark.parametrize("change_counts", [None, np.zeros(50)])
def test_cross_validation_removes_selection_bias(change_counts):
    rng, in_sample, held_out = np.random.default_rng(0), [], []
    for _ in range(10):
        rows, ratings = rng.normal(size=(50, 30)), rng.normal(size=30)
        weights = compute_weights(rows, ratings, change_counts)
        in_sample.append(compute_pearson_r(weights @ rows, ratings))
        predictions = predict_held_out(rows, ratings, change_counts, rng)
        held_out.append(compute_pearson_r(predictions, ratings))
    assert np.mean(in_sample) > 0.3
    assert np.mean(held_out) < 0.2


def test_held_out_prediction_ignores_own_rating():
    rng = np.random.default_rng(0)
    rows, ratings = rng.normal(size=(20, 30)), rng.normal(size=30)
    first, second = (
        predict_held_out(rows, values, np.zeros(20), np.random.default_rng(1))
        for values in (ratings, np.r_[100, ratings[1:]])
    )
    assert first[0] == second[0]
    assert (first != second).any()


def test_diffusion_recovers_threshold_and_table_weight_from_ratings():
    features = np.random.default_rng(0).integers(2, size=(6, 12))
    names = read_structure(TREE).entities
    options = {"features": dict(zip(names, features, strict=True)), "compare": False}
    pairs, expected = list(itertools.permutations(names, 2)), {"empirical": 0.5, "threshold": 1}
    ratings = generalize(TREE, pairs, parameters=expected, **options).models[0].predictions
    result = generalize(TREE, [(*p, r) for p, r in zip(pairs, ratings, strict=True)], **options)
    assert result["diffusion"].parameters == expected
    assert result["diffusion"].predictions == approx(ratings, abs=0.005)
    assert result.correlation > 0.99


def test_diffusion_fits_multiple_of_default_sigma():
    pairs = list(itertools.permutations("abc", 2)) * 2
    tree = "(a:1,b:2,c:6);"  # the mean path length is 6
    expected = {"sigma": 2 * 6**0.5, "threshold": 1}
    ratings = generalize(tree, pairs, parameters=expected).models[0].predictions
    result = generalize(tree, [(*pair, r) for pair, r in zip(pairs, ratings, strict=True)])
    assert result["diffusion"].parameters == approx(expected)


def test_averaged_settings_give_probabilities_between_theirs():
    pairs = list(itertools.permutations(LINE, 2))
    ratings = np.random.default_rng(0).random(len(pairs))
    fit = generalize(LINE, [(*p, r) for p, r in zip(pairs, ratings, strict=True)])["diffusion"]
    parts = [generalize(LINE, pairs, parameters=s.parameters).models[0] for s in fit.settings]
    predictions = np.array([part.predictions for part in parts])
    z_scores = (predictions.T - predictions.mean(axis=1)) / predictions.std(axis=1)
    assert len(parts) > 1
    assert compute_pearson_r(z_scores @ [s.weight for s in fit.settings], fit.predictions) > 0.9999
    assert (predictions.min(axis=0) <= fit.predictions).all()
    assert (fit.predictions <= predictions.max(axis=0)).all()


@pytest.mark.parametrize(
    "premises", [((0, True),), ((0, True), (2, True)), ((1, True), (3, False))]
)
def test_group_sampling_matches_enumeration(premises):
    mean, members = np.array([0.5, 0, -0.5, 0.2]), ((0, True), (1, True), (2, True))
    draw_count, masses, likelihoods = sum(i < 3 for i, _ in premises), {}, {}
    for values in itertools.product((False, True), repeat=4):
        if size := sum(values[:3]):
            mass = math.exp(compute_one_factor_log_mass(enumerate(values), mean))
            likelihood = all(values[i] == value for i, value in premises) / size**draw_count
            masses[size == 3] = masses.get(size == 3, 0) + mass
            likelihoods[size == 3] = likelihoods.get(size == 3, 0) + mass * likelihood
    whole, partial = (p * likelihoods[key] / masses[key] for key, p in ((True, 0.3), (False, 0.7)))
    model = GroupSampling(ThresholdPrior(1 + np.eye(4) / 4, 0, mean), 0.3)
    actual, error = model.estimate_strength(Query(premises, members, (), ""), tolerance=0.01)
    assert actual == approx(whole / (whole + partial), abs=4 * error)
    assert 0 < error < 0.005


def test_one_premise_general_arguments_are_explained_or_favor_typical_member():
    tree, arguments = "((a:1,b:1,c:1):1,d:9);", [("a", "all"), ("d", "all")]
    equal = generalize(tree, arguments)
    assert equal.arguments[0].probability == equal.arguments[1].probability
    assert "group_prior" in equal.notes[0]
    graded = generalize(tree, arguments, parameters={"group_prior": 0.5})
    assert graded.arguments[0].probability > graded.arguments[1].probability + 0.02
    assert not graded.notes


def test_generalize_averages_covariances_of_several_trees():
    trees = ["((a:1,b:1):3,(c:1,d:1):3);", "((d:1,b:1):3,(c:1,a:1):3);"]
    structures = [read_structure(tree) for tree in trees]
    near, far = structures[0].covariance()[0, 1:3] / structures[0].covariance()[0, 0]
    expected = [0.5 + math.asin(r) / math.pi for r in ((near + far) / 2, (near + far) / 2, far)]
    for source in (structures, "\n".join(trees)):
        result = generalize(source, [("a", name) for name in "bcd"])
        assert result.models[0].predictions == approx(expected, abs=0.002)


def test_resampled_trees_follow_features_and_not_supplied_structure():
    features = {"a": [1, 1, 1, 0, 0, 0], "b": [1, 1, 0, 0, 0, 0], "c": [0, 0, 0, 1, 1, 1]}
    options = {"features": features, "parameters": {"resampled": 1}}
    near, far = generalize("((a,c),b);", [("a", "b"), ("a", "c")], **options).models[0].predictions
    assert near > 0.7 > 0.55 > far


def test_report_highlights_best_model():
    pairs = list(itertools.permutations(LINE, 2))
    ratings = generalize(LINE, pairs, process="drift").models[0].predictions
    result = generalize(LINE, [(*pair, p) for pair, p in zip(pairs, ratings, strict=True)])
    assert (result.process, result.to_json()["best_model"]) == ("diffusion", "drift")
    assert re.findall(r'<tr class="best"><td>(\w+)', render_report(result)) == ["drift"]


@pytest.mark.parametrize(
    ("structure", "arguments", "options", "message"),
    [
        (TREE, [("hores", "cow")], {}, "If it is 'horse'"),
        (TREE, [("cow; not cow", "cat")], {}, "contradict"),
        (TREE, [("cow", "all birds"), ("cow", "all fish")], {}, "cannot both mean every entity"),
        (TREE, [("cow", "cat")], {"process": "drift"}, "drift needs a chain"),
        (TREE, [("cow", "cat")], {"process": "transmission"}, "needs directed edges"),
        (TREE, [("not cow", "cat")], {"process": "coverage"}, "no negation"),
        (WEB, [("a", "b")], {"parameters": {"rate": 2}}, "between 0 and 1"),
        (TREE, [("cow", "cat")], {"parameters": {"empirical": 0.5}}, "empirical needs a table"),
        ("(a,b);(a,c);", [("a", "b")], {}, "differ in the entities 'b', 'c'"),
        ("((a,b),c;", [("a", "b")], {}, "not closed"),
        ("(a,b,a);", [("a", "b")], {}, "more than one node is named 'a'"),
        ([("a", "b", -1)], [("a", "b")], {}, "length must be from 0 to 1e100, got -1"),
        ("example:creatures", [("cow", "cat")], {}, "learn a structure first"),
    ],
)
def test_generalize_rejects_invalid_input(structure, arguments, options, message):
    with pytest.raises(InductaError, match=message):
        generalize(structure, arguments, **options)


def test_generalize_command_averages_raters_and_reports(inducta_cli, tmp_path):
    (tmp_path / "web.csv").write_text("predator,prey\nfox,<hare>\n<hare>,grass\n")
    rows = ["1,<hare>;grass,fox,6", "2,grass;<hare>,fox,7", "1,fox,grass,2", "1,not fox,<hare>,1"]
    (tmp_path / "rated.csv").write_text("\n".join(["rater,premises,conclusion,rating", *rows]))
    files, page = (tmp_path / "web.csv", tmp_path / "rated.csv"), tmp_path / "page.html"
    document = inducta_cli(
        "generalize", *files, "--process", "transmission", "--json", "--report", page
    ).json
    assert [argument["rating"] for argument in document["arguments"]] == [6.5, 2, 1]
    assert document["arguments"][0]["probability"] == approx(1 - 0.9 * 0.5, abs=0.03)
    assert document["correlation"] > 0.5
    assert "&lt;hare&gt;" in page.read_text()
    (tmp_path / "rated.csv").write_text("premises,conclusion\nfox,grass\nfoz,grass\n")
    assert (
        "rated.csv, line 3: the structure has no entity 'foz'"
        in inducta_cli("generalize", *files).err
    )
    assert "Skipped 1 of 2" in inducta_cli("generalize", *files, "--skip-unknown").out


def test_learned_tree_predicts_osherson_ratings(shared_data):
    directory = shared_data / "concepts"
    features = directory / "features" / "osherson_mammals.csv"
    tree = discover_form(features, "tree", effort="quick").best.structure
    aliases = {"chimp": "chimpanzee", "rhino": "rhinoceros"}
    result = generalize(tree, directory / "induction" / "osherson_horse.csv", aliases=aliases)
    assert result.correlation > 0.9 > result["covariance"].correlation
    assert score_structure(features, tree.to_newick()).winner == "tree"
