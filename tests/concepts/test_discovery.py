import json

import numpy as np
import pytest
from pytest import approx

from inducta.concepts.forms import shapes
from inducta.concepts.forms.builtin_forms import FORMS
from inducta.concepts.forms.discovery import discover_form
from inducta.concepts.forms.embedding import learn_space
from inducta.concepts.forms.graph import build_lattice, compute_fingerprint, make_graph
from inducta.concepts.forms.likelihoods.from_table import build_likelihood
from inducta.concepts.forms.productions import define_form
from inducta.concepts.forms.reader import read_structure
from inducta.concepts.forms.scoring import score_structure
from inducta.concepts.forms.search import racing
from inducta.concepts.forms.structure import Structure
from inducta.core.errors import InductaError
from inducta.core.result import Result
from inducta.data.tables.reader import read_table

PAIRS = np.arange(12) // 2
TRUE_GRAPHS = {
    "partition": build_lattice(shapes.PARTITION, np.arange(12) // 4),
    "chain": build_lattice(shapes.CHAIN, PAIRS),
    "ring": build_lattice(shapes.RING, PAIRS),
    "hierarchy": make_graph(PAIRS, [(0, 1), (0, 2), (0, 3), (3, 4), (3, 5)], 6),
    "tree": make_graph(np.arange(12) // 3, [(4, 0), (4, 1), (4, 5), (5, 2), (5, 3)], 6),
    "grid": build_lattice(shapes.GRID, PAIRS // 2, PAIRS % 2),
    "cylinder": build_lattice(shapes.CYLINDER, PAIRS // 2, PAIRS % 2),
}
NAMES = tuple("abcdefghijkl")


def build_true_structure(form):
    graph = TRUE_GRAPHS[form]
    return Structure(NAMES, graph, form, False, np.ones(len(graph.edges)), np.full(12, 0.1), 3.0)


def sample_table(form, feature_count=1500):
    draws = np.random.default_rng(0).normal(size=(12, feature_count))
    return read_table(
        np.linalg.cholesky(build_true_structure(form).covariance()) @ draws, names=NAMES
    )


@pytest.mark.parametrize("form", TRUE_GRAPHS)
def test_discover_form_recovers_generating_form_and_structure(form):
    table = sample_table(form)
    result = discover_form(table, effort="quick", space=False, jobs=1)
    assert result.winner == form
    assert compute_fingerprint(result.best.structure.graph) == compute_fingerprint(
        TRUE_GRAPHS[form]
    )
    assert score_structure(table, build_true_structure(form))[form].log_score == approx(
        result.best.log_score
    )


def test_discover_form_lists_each_structure_under_narrowest_form():
    result = discover_form(sample_table("chain"), ["chain", "order", "grid"], effort="quick")
    assert [(s.form, s.same_as) for s in result] == [
        ("chain", None),
        ("grid", None),
        ("order", "chain"),
    ]
    assert result["order"].log_score == approx(result["chain"].log_score - np.log(2), abs=1e-3)
    assert result["grid"].structure.graph.column_count > 1
    assert result.margin == approx(result["chain"].log_score - result["grid"].log_score)
    rows = result.format_rows()[1]
    assert [row[0] for row in rows] == ["chain", "grid", "none", "unrestricted"]
    assert rows[1][3] == f"-{result.margin:,.1f}"


def test_discover_form_stops_early_on_forms_that_cannot_win():
    result = discover_form(
        sample_table("ring"), ["partition", "chain", "ring"], effort="quick", jobs=1
    )
    assert {s.form: s.stopped_early for s in result} == {
        "ring": False,
        "chain": False,
        "partition": True,
    }


def test_discover_form_is_independent_of_jobs():
    runs = [discover_form("example:creatures", effort="quick", seed=3, jobs=j) for j in (1, 3)]
    assert runs[0].to_json() == runs[1].to_json()


def test_discover_form_returns_undecided_result_on_interrupt():
    def raise_interrupt(label, fraction):
        if fraction > 0:
            raise KeyboardInterrupt

    result = discover_form("example:creatures", effort="thorough", jobs=1, progress=raise_interrupt)
    assert result.interrupted
    assert result.verdict.doubt == "unfinished search"


def test_bootstrap_fully_supports_clear_form_and_edges():
    result = discover_form(sample_table("tree"), ["chain", "tree"], effort="quick", bootstrap=3)
    assert (result["tree"].support, result["chain"].support) == (1, 0)
    assert result["tree"].structure.support.tolist() == [1] * 5
    assert ")1:" in result["tree"].structure.to_newick()


def test_bootstrap_partly_supports_edges_with_few_features():
    result = discover_form("example:creatures", "ring", effort="quick", bootstrap=4)
    assert 0 < result.best.structure.support.mean() < 1


def test_sample_size_scales_margin():
    similarity = np.corrcoef(sample_table("ring").values)
    small_sample, large_sample = (
        discover_form(similarity, ["chain", "ring"], sample_size=m, effort="quick")
        for m in (200, 2000)
    )
    assert large_sample.table.kind == "similarity"
    assert large_sample.margin > 3 * small_sample.margin > 0


def test_discover_form_merges_identical_rows():
    values = sample_table("chain", 200).values
    original, duplicated = (
        discover_form(v, "chain", effort="quick") for v in (values, values[[*range(12), 0]])
    )
    assert duplicated.best.log_score == approx(original.best.log_score)
    assert any({"e1", "e13"} <= set(cluster) for cluster in duplicated.best.structure.clusters)
    assert "e1 = e13" in " ".join(duplicated.notes)


def test_discover_form_repairs_indefinite_similarities():
    matrix = [[1, 0.99, 0.4, 0], [0.99, 1, 0, 0.4], [0.4, 0, 1, 0.99], [0, 0.4, 0.99, 1]]
    result = discover_form(matrix, "chain", sample_size=1000, effort="quick")
    assert "not positive definite" in " ".join(result.notes)
    assert sorted(result.best.structure.clusters) == [["e1", "e2"], ["e3", "e4"]]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ([[1, 2, 3], [2, 2, 5]], {}, "at least 3 distinct entities"),
        (np.arange(4004.0).reshape(-1, 2), {}, "the limit is 2,000"),
        ("example:creatures", {"forms": ["tre"]}, 'closest match is "tree"'),
        ("example:creatures", {"sample_size": 10}, "is for similarities"),
        ("example:creatures", {"forms": [define_form("none", "u>v")]}, "that of a rival"),
        (np.eye(5, k=1), {"forms": "tree"}, "does not apply"),
    ],
)
def test_discover_form_rejects_invalid_input(table, options, message):
    with pytest.raises(InductaError, match=message):
        discover_form(table, **options)


@pytest.mark.parametrize(
    ("form", "links"),
    [
        ("ring", np.kron(np.roll(np.eye(5), 1, axis=1), np.ones((2, 2)))),
        ("order", np.random.default_rng(0).poisson(0.3 + 9 * np.less.outer(PAIRS, PAIRS))),
    ],
)
def test_discover_form_recovers_relation_form_and_direction(form, links):
    result = discover_form(links * (1 - np.eye(len(links))), effort="quick", jobs=1)
    assert (result.winner, result.best.reading) == (form, "directed, no links within clusters")
    structure = result.best.structure
    order = [structure.clusters[cluster][0] for cluster in structure.graph.find_linear_order()]
    assert order[order.index("e1") - len(order) + 1] == "e3"


@pytest.mark.parametrize("extension", [".inducta", ".nwk", ".nex", ".graphml"])
def test_structure_round_trip_preserves_covariance_and_score(extension, tmp_path):
    table = sample_table("tree", 200)
    expected = score_structure(table, build_true_structure("tree"))["tree"]
    expected.structure.save(tmp_path / f"tree{extension}")
    loaded = read_structure(tmp_path / f"tree{extension}")
    order = [loaded.entities.index(name) for name in NAMES]
    assert loaded.covariance()[np.ix_(order, order)] == approx(
        expected.structure.covariance(), rel=1e-6
    )
    assert score_structure(table, loaded)["tree"].log_score == approx(expected.log_score)


def test_score_structure_recognizes_renumbered_grid():
    table = sample_table("grid", 200)
    shuffled = read_structure(build_true_structure("grid").to_networkx())
    assert score_structure(table, shuffled).best.log_score == approx(
        score_structure(table, build_true_structure("grid"))["grid"].log_score
    )


def test_score_structure_unroots_newick_tree():
    table = sample_table("tree", 200)
    rooted = score_structure(table, "(((a,b,c),(d,e,f)),((g,h,i),(j,k,l)));")
    assert rooted["tree"].log_score == approx(
        score_structure(table, build_true_structure("tree"))["tree"].log_score
    )


@pytest.mark.parametrize("form", TRUE_GRAPHS)
def test_structure_svg_escapes_entity_names(form):
    names = tuple(f"<{name}>$" for name in NAMES)
    svg = Structure(names, TRUE_GRAPHS[form]).svg()
    assert all(f"&lt;{name}&gt;$" in svg for name in NAMES)


def test_forms_command_prints_saves_and_reports(inducta_cli, tmp_path):
    page, saved = tmp_path / "page.html", tmp_path / "best.inducta"
    options = ["--effort", "quick", "--json", "--report", page]
    document = inducta_cli(
        "forms", "example:creatures", *options, "--production", "star=u>v; out: u"
    ).json
    assert {"winner", "decided", "margin"} <= set(document)
    assert len(document["forms"]) == 9
    assert "A 2-D space" in page.read_text()
    document = inducta_cli(
        "forms", "example:creatures", "--form", "tree", "--json", "-o", saved
    ).json
    rescored = inducta_cli("forms", "example:creatures", "--structure", saved, "--json").json
    assert rescored["forms"][0]["log_score"] == approx(document["forms"][0]["log_score"])


@pytest.mark.parametrize(
    "run",
    [
        lambda table: discover_form(table, "chain", space=True, effort="quick", jobs=1),
        lambda table: score_structure(table, build_true_structure("chain")),
        learn_space,
    ],
    ids=["discover_form", "score_structure", "learn_space"],
)
def test_result_implements_result_interface(run):
    result = run(table := sample_table("chain", 50))
    document = json.loads(json.dumps(result.to_json()))
    assert isinstance(result, Result)
    assert document["interrupted"] is False
    assert document["provenance"]["input_sha256"] == table.sha256


def test_learn_space_rejects_relation():
    with pytest.raises(InductaError, match="features or similarities, got relation"):
        learn_space(np.eye(5, k=1))


@pytest.mark.parametrize("file", ["reference_fits.json", "annealed_fits.json"])
def test_likelihood_matches_reference_scores(shared_data, file):
    directory = shared_data / "concepts" / "forms"
    for key, stored in json.loads((directory / file).read_text()).items():
        data, variant = key.split("/")
        likelihood = build_likelihood(table := read_table(directory / f"{data}.csv"))
        assert likelihood.sample_size == (1000 if table.kind == "similarity" else None)
        form = FORMS[variant.removeprefix("un").removeprefix("dir").removesuffix("noself")]
        if "sigma" not in stored:
            expected_flags = variant.startswith(("dir", "order")), not variant.endswith("noself")
            (form,) = [
                f for f in form.list_variants() if (f.directed, f.self_links) == expected_flags
            ]
        edges = [edge[:2] for edge in stored.get("edges") or stored.get("directed_edges", [])]
        graph = make_graph(stored["cluster_of_entity"], edges, stored["clusters"])
        score = likelihood.fit_graph(form, graph).log_likelihood + form.compute_log_prior(graph)
        is_unconverged = data == "colors" and stored["run"] == "Octave"
        assert score == approx(stored["log_score"], abs=1.5 if is_unconverged else 0.002), key


@pytest.mark.parametrize(
    ("data", "form"),
    [("colors.csv", "ring"), ("mangabeys.mat", "order"), ("demo_tree_feat.csv", "tree")],
)
def test_discover_form_finds_published_form(shared_data, data, form):
    table = shared_data / "concepts" / "forms" / data
    result = discover_form(table, effort="quick", space=False)
    assert (result.winner, result.decided) == (form, True)


def test_thorough_repeats_searches_up_to_64_tasks_and_keeps_the_best(monkeypatch):
    monkeypatch.setitem(racing._BUDGET_FACTORS, "thorough", 0.01)
    stages, run_tasks = [], racing.run_tasks

    def record_stage(tasks, *arguments, **options):
        stages.append(tasks)
        return run_tasks(tasks, *arguments, **options)

    monkeypatch.setattr(racing, "run_tasks", record_stage)
    result = discover_form("example:creatures", "chain", effort="thorough", jobs=1)
    assert [len(tasks) for tasks in stages[:4]] == [64] * 4
    chain = racing.FORMS["chain"]
    scores = [racing.RestartResult(chain, 0, task.best.fits[0]).log_score for task in stages[3]]
    assert result["chain"].log_score > max(scores) - 0.01 > min(scores)
