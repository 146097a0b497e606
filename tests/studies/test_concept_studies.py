import csv
from xml.etree import ElementTree

import numpy as np
import pytest
from pytest import approx

from inducta.concepts.forms.discovery import discover_form
from inducta.studies import run_study

ALIASES = {"chimp": "chimpanzee", "rhino": "rhinoceros"}


def read_labels_by_angle(svg):
    """Return the numeric labels of `svg`, sorted by their angle around the centroid."""
    texts = [node for node in ElementTree.fromstring(svg).iter() if node.tag.endswith("text")]
    points = np.array([complex(float(node.get("x")), float(node.get("y"))) for node in texts])
    labels = [[int(name) for name in node.text.replace(",", " ").split()] for node in texts]
    return [labels[index] for index in np.argsort(np.angle(points - points.mean()))]


def test_colours_study_orders_ring_by_wavelength(shared_data):
    findings = run_study("colours", shared_data, sizes={"seeds": 1}).findings
    comparisons = {comparison.quantity: comparison for comparison in findings.comparisons}
    assert comparisons["best form"].reproduced == "ring"
    assert comparisons["median log score: ring"].reproduced == approx(-15470.5, abs=0.05)

    labels = read_labels_by_angle(findings.figures[1].svg)
    start = labels.index(min(labels))
    clockwise = labels[start:] + labels[:start]
    assert sum(map(len, labels)) == 14
    assert sorted(labels) in (clockwise, [clockwise[0], *clockwise[:0:-1]])


def simulate_correlation(tree, path):
    """Return r between the ratings in `path` and strengths from rejection sampling on `tree`."""
    rng, covariance = np.random.default_rng(0), tree.covariance()
    samples = rng.multivariate_normal(np.zeros(len(covariance)), covariance, 200_000) > 0
    has_property = dict(zip(tree.entities, samples.T, strict=True))
    has_property |= {alias: has_property[name] for alias, name in ALIASES.items()}
    has_property["all mammals"] = samples.all(axis=1)
    strengths, ratings = [], []
    for row in csv.DictReader(path.read_text().splitlines()):
        premises = np.all([has_property[name.strip()] for name in row["premises"].split(";")], 0)
        strengths.append(has_property[row["conclusion"]][premises].mean())
        ratings.append(float(row["strength"]))
    return np.corrcoef(strengths, ratings)[0, 1]


@pytest.fixture
def osherson_directory(shared_data, tmp_path):
    """A directory of only Osherson's files, so that the study skips the slow Leuven norms."""
    for source in (shared_data / "concepts").rglob("osherson_*.csv"):
        (tmp_path / source.name).symlink_to(source)
    return tmp_path


def test_tree_or_space_study_matches_simulated_correlations(osherson_directory):
    findings = run_study("tree-or-space", osherson_directory, effort="quick").findings
    assert [row[1] for row in findings.tables[0].rows] == [36, 45]
    actual = [comparison.reproduced for comparison in findings.comparisons]

    features = osherson_directory / "osherson_mammals.csv"
    result = discover_form(features, "tree", space=True, effort="quick", jobs=1)
    expected = [
        simulate_correlation(structure, osherson_directory / f"osherson_{conclusion}.csv")
        for conclusion in ("horse", "all_mammals")
        for structure in (result.best.structure, result.space)
    ]
    assert actual == approx(expected, abs=0.02)
    assert actual[::2] == approx([0.96, 0.89], abs=0.03)  # the tree's values in the manual
