import itertools

import numpy as np
import pytest
from pytest import approx
from scipy.stats import invwishart, multivariate_normal

from inducta.concepts.forms import shapes
from inducta.concepts.forms.checks import rivals
from inducta.concepts.forms.checks.held_out import split_data
from inducta.concepts.forms.checks.sample_size import build_calibrated_likelihood
from inducta.concepts.forms.checks.tree_distance import count_shared_quartets, list_splits
from inducta.concepts.forms.discovery import discover_form
from inducta.concepts.forms.graph import build_lattice, make_graph
from inducta.concepts.forms.likelihoods.feature_matrix import FeatureMatrix
from inducta.concepts.forms.likelihoods.from_table import build_likelihood
from inducta.concepts.forms.scoring import score_structure
from inducta.concepts.forms.structure import Structure
from inducta.core.errors import InductaError
from inducta.data.tables.reader import read_table

NAMES = tuple("abcdefghijkl")
QUICK = {"effort": "quick", "jobs": 1, "space": False}


def build_structure(shape):
    graph = build_lattice(shape, np.arange(12) // 2)
    return Structure(NAMES, graph, None, False, np.ones(len(graph.edges)), np.full(12, 0.1), 3.0)


def sample_features(shape, feature_count):
    draws = np.random.default_rng(0).normal(size=(12, feature_count))
    return np.linalg.cholesky(build_structure(shape).covariance()) @ draws


def symmetrize(matrix, diagonal=0):
    upper = np.triu(matrix, 1)
    return upper + upper.T + diagonal * np.eye(len(matrix))


NOISE = {
    "features": lambda rng: rng.permuted(sample_features(shapes.RING, 100) > 0, axis=0),
    "distance": lambda rng: symmetrize(rng.random((14, 14))),
    "similarity": lambda rng: symmetrize(rng.random((14, 14)), 1),
    "relation": lambda rng: symmetrize(rng.random((25, 25)) < 0.3),
    "counts": lambda rng: rng.geometric(0.1, (14, 14)) * (1 - np.eye(14)),
}


@pytest.mark.parametrize("kind", NOISE)
def test_discover_form_selects_none_on_noise(kind):
    result = discover_form(NOISE[kind](np.random.default_rng(0)), kind=kind, **QUICK)
    assert (result.winner, result.decided, result.misfits) == ("none", True, ())
    assert result.margin == approx(result["none"].log_score - result.best.log_score)
    assert "No structure is supported" in str(result)


def test_discover_form_selects_none_on_covariance_without_form():
    rng = np.random.default_rng(0)
    result = discover_form(rng.normal(size=(12, 14)) @ rng.normal(size=(14, 1000)), **QUICK)
    assert (result.winner, result.decided) == ("none", True)
    assert result.best.log_score > result["none"].log_score
    assert result.margin == approx(result.unrestricted_log_score - result.best.log_score)
    assert result.best.explained < 0.5
    assert "No form fits" in result.summary


def test_discover_form_finds_form_in_centered_features():
    values = sample_features(shapes.PARTITION, 300)
    result = discover_form(values - values.mean(axis=0), ["partition", "ring"], **QUICK)
    assert result.winner == "partition"
    assert result.best.explained > 0.7


def test_wishart_evidence_matches_chib_identity(monkeypatch):
    """log p(D) = log p(D | K) + log p(K) − log p(K | D), for any K."""
    monkeypatch.setattr(rivals, "_PRIOR_STRENGTHS", np.array([0.5]))
    monkeypatch.setattr(rivals, "_PRIOR_SCALES", np.array([0.7]))
    model = FeatureMatrix.from_values(sample_features(shapes.CHAIN, 30)[:4]).to_model()
    center, covariance, dof = np.eye(4) / 2 + 0.1, np.eye(4) + 0.1, 0.5 * 4 + 3
    samples, scale = model.patterns[0].values.T * 30**0.5, 0.7 * dof * center
    expected = (
        multivariate_normal(cov=covariance).logpdf(samples).sum()
        + invwishart(dof, scale).logpdf(covariance)
        - invwishart(dof + 30, scale + samples.T @ samples).logpdf(covariance)
    )
    assert rivals._compute_wishart_evidence(model, center) == approx(expected, abs=1e-3)


@pytest.mark.parametrize("is_covariance", [False, True])
def test_explained_is_near_one_only_for_generating_form(is_covariance):
    values = sample_features(shapes.RING, 1000)
    options = {"sample_size": 1000, "kind": "similarity"} if is_covariance else {}
    table = values @ values.T if is_covariance else values
    result = discover_form(table, ["partition", "ring"], **options, **QUICK)
    assert result["ring"].explained > 0.98
    assert 0.3 < result["partition"].explained < 0.95


def test_explained_is_high_for_generating_order_of_relation():
    ranks = np.arange(16) // 4
    counts = np.random.default_rng(0).poisson(0.3 + 6 * np.less.outer(ranks, ranks))
    result = discover_form(counts * (1 - np.eye(16)), "order", **QUICK)
    assert result["order"].explained > 0.9


def test_split_data_partitions_features():
    likelihood = build_likelihood(read_table(sample_features(shapes.RING, 40)))
    splits, covariance = split_data(likelihood, 4, np.random.default_rng(0)), np.eye(12) + 0.5
    assert [split.training.model.feature_count for split in splits] == [30] * 4
    assert sum(split.score_prediction(covariance) for split in splits) == approx(
        likelihood.model.compute_log_likelihood(covariance)
    )


def test_misfits_name_pair_with_planted_similarity():
    values, chain = sample_features(shapes.CHAIN, 1000), build_structure(shapes.CHAIN)
    assert score_structure(values, chain, names=NAMES).misfits == ()
    values[[2, 9]] += 1.2 * np.random.default_rng(1).normal(size=1000)
    worst = score_structure(values, chain, names=NAMES).misfits[0]
    assert worst.entities == ("c", "j")
    assert worst.observed < worst.expected


@pytest.mark.parametrize("feature_count", [60, 3000])
def test_estimated_sample_size_is_near_true_one(feature_count):
    values = sample_features(shapes.CHAIN, feature_count)
    likelihood = build_calibrated_likelihood(read_table(values @ values.T, kind="similarity"), None)
    assert 0.5 < likelihood.sample_size / feature_count < 2


def test_symmetric_relation_counts_each_pair_once():
    links = NOISE["relation"](np.random.default_rng(0))
    density = links.sum() / (25 * 24)
    entropy = -(density * np.log(density) + (1 - density) * np.log(1 - density))
    actual = rivals.score_rivals(build_likelihood(read_table(links, kind="relation")).model)
    assert actual["none"] == approx(-25 * 24 / 2 * entropy, abs=3)


def sample_tree(rng, entity_count=9, cluster_count=7):
    """Return a random tree, which has multifurcations, empty leaves and entities at forks."""
    edges = [(rng.integers(child), child) for child in range(1, cluster_count)]
    return make_graph(rng.integers(cluster_count, size=entity_count), edges, cluster_count)


def enumerate_quartets(tree):
    entities = set(range(len(tree.assignments)))
    return {
        frozenset([inside, outside])
        for split in list_splits(tree)
        for inside in itertools.combinations(sorted(split), 2)
        for outside in itertools.combinations(sorted(entities - split), 2)
    }


@pytest.mark.parametrize("seed", range(10))
def test_shared_quartet_count_matches_enumeration(seed):
    rng = np.random.default_rng(seed)
    first, second = sample_tree(rng), sample_tree(rng)
    for other in (first, second):
        expected = len(enumerate_quartets(first) & enumerate_quartets(other))
        assert count_shared_quartets(first, other) == expected


GOLD = "(((a,b),(c,d)),((e,f),(g,h)),((i,j),(k,l)));"


def write_cognates(path, label=str):
    """Write a long table of 150 concepts that evolve along `GOLD`, with gaps and synonyms."""
    rng, lines, new_classes = np.random.default_rng(0), [], itertools.count()
    for concept in range(150):
        classes = [next(new_classes)]
        for branching in (3, 2, 2):
            classes = [
                next(new_classes) if rng.random() < 0.2 else inherited
                for inherited in np.repeat(classes, branching)
            ]
        for name, cognate in zip(NAMES, classes, strict=True):
            cognates = [cognate, next(new_classes)][: rng.choice(3, p=[0.1, 0.85, 0.05])]
            lines += [f"{name},w{concept},c{label(cognate)}" for cognate in cognates]
    path.write_text("\n".join(["language,concept,cognate", *lines]))
    return path


def test_categorical_score_is_independent_of_labels(tmp_path):
    scores = [
        score_structure(write_cognates(tmp_path / "table.csv", label), GOLD).best.log_score
        for label in (str, lambda number: number * 7919 % 10007)
    ]
    assert scores[0] == approx(scores[1])


def test_feature_weight_counts_equally_frequent_categories():
    indicators = np.hstack([np.eye(4)[np.roll(np.arange(8) // 2, shift)] for shift in range(3)])
    matrix = FeatureMatrix.from_values(indicators, np.arange(12) // 4, np.ones(12, bool))
    assert matrix.to_model().feature_count == approx(3 * (4 - 1))


def test_forms_command_recovers_gold_tree_and_saves_nexus(inducta_cli, tmp_path):
    table, gold, saved = write_cognates(tmp_path / "t.csv"), tmp_path / "g.nwk", tmp_path / "t.nex"
    gold.write_text(GOLD.replace("(k,l)", "(k,other)"))
    options = "--gold", gold, "-o", saved, "--report", tmp_path / "page.html", "--json"
    document = inducta_cli("forms", table, "--form", "tree", "--effort", "quick", *options).json
    assert (document["winner"], document["decided"]) == ("tree", True)
    assert (document["gold"]["not_in_gold"], document["gold"]["not_in_table"]) == (["l"], ["other"])
    distances = {tree["name"]: tree["quartet_distance"] for tree in document["gold"]["trees"]}
    assert distances == {"phylogeny": 0, "tree": 0, "neighbour joining": 0}
    assert "Comparison with the gold tree" in (tmp_path / "page.html").read_text()
    assert saved.read_text().startswith("#NEXUS")
    assert score_structure(table, saved, gold=GOLD).gold["tree"].robinson_foulds == 0


def test_gold_distances_count_one_wrong_split():
    table = read_table(sample_features(shapes.CHAIN, 50)[:5], names=NAMES[:5])
    actual = score_structure(table, "((a,c),b,(d,e));", gold="((a,b),c,(d,e));").gold.trees[0]
    assert (actual.quartet_distance, actual.robinson_foulds) == (approx(2 / 5), 2)
    assert actual.normalized_robinson_foulds == 0.5


@pytest.mark.parametrize(
    ("gold", "message"),
    [
        ("((a,b),(x,y));", "at least 4 entities with the table, got 2"),
        ("(a,b,c,d);", "must have a branch"),
        (build_structure(shapes.RING), "must be a tree"),
    ],
)
def test_discover_form_rejects_invalid_gold(gold, message):
    with pytest.raises(InductaError, match=message):
        discover_form(sample_features(shapes.CHAIN, 20), names=NAMES, gold=gold)
