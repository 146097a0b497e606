"""Tests whether search over all 4,096 productions of a graph grammar recovers the form itself."""

import numpy as np

from inducta.concepts.forms.discovery import discover_form
from inducta.concepts.forms.graph import Graph, compute_fingerprint, make_graph
from inducta.concepts.forms.productions import (
    MAX_ENUMERATED_CLUSTERS,
    GraphFamily,
    Production,
    define_form,
    enumerate_graphs,
    iter_productions,
)
from inducta.concepts.forms.ranking import FormScore
from inducta.concepts.forms.structure import Structure
from inducta.core.option_types import Effort
from inducta.core.result import require_complete
from inducta.data.tables.reader import read_table
from inducta.data.tables.table import Table
from inducta.execution.context import enter_stage
from inducta.execution.runner import map_tasks
from inducta.studies.concepts.common import SOURCE
from inducta.studies.frame import (
    Cell,
    Comparison,
    Figure,
    Findings,
    ReplicationRate,
    ResultTable,
    Settings,
    Study,
)

_TRUE_FORMS = {
    "chain": ("u>v; in: u; out: v", [(0, 1), (1, 2), (2, 3)]),
    "ring": ("u>v; in: u; out: v; loop", [(0, 1), (1, 2), (2, 3), (3, 0)]),
    "tree": ("w>u w>v; in: w", [(4, 0), (4, 1), (4, 5), (5, 2), (5, 3)]),
}
"""The standard production of each form, and the edges of the graph that generates its data."""


def _list_distinct_productions() -> list[Production]:
    """Return the standard or the shortest production of each family of undirected graphs."""
    standard = [Production.from_text(text) for text, _ in _TRUE_FORMS.values()]
    others = sorted([*iter_productions(), *iter_productions(loop=True)], key=lambda p: len(str(p)))
    by_family: dict[GraphFamily, Production] = {}
    for production in standard + others:
        by_family.setdefault(enumerate_graphs(production, False), production)
    return list(by_family.values())


def _sample_table(graph: Graph, feature_count: int, seed: int) -> Table:
    """Sample `feature_count` features that diffuse over the eight entities of `graph`."""
    names, lengths = tuple("abcdefgh"), np.ones(len(graph.edges))
    structure = Structure(names, graph, lengths=lengths, entity_lengths=np.full(8, 0.15), sigma=2.0)
    draws = np.random.default_rng(seed).standard_normal((8, feature_count))
    values = np.linalg.cholesky(structure.covariance()) @ draws
    return read_table(values, names=names, kind="features")


def _is_equivalent(actual: Graph, expected: Graph) -> bool:
    """Compare two graphs; trees by their splits, since a derived root only subdivides an edge."""
    if actual.is_tree and expected.is_tree:
        return set(actual.compute_splits()) == set(expected.compute_splits())
    return compute_fingerprint(actual) == compute_fingerprint(expected)


def _rank_productions(table: Table, texts: list[str], effort: Effort, seed: int) -> list[FormScore]:
    def score_production(text: str) -> FormScore:
        result = discover_form(table, [define_form(text, text)], effort=effort, seed=seed)
        return require_complete(result).best

    scores = map_tasks(score_production, texts, f"productions-{effort}", f"Productions ({effort})")
    return sorted(scores, key=lambda score: -score.log_score)


def _run_study(settings: Settings) -> Findings:
    productions, rates, figures = [*map(str, _list_distinct_productions())], [], []
    searched = productions[: max(settings.sizes["families"], len(_TRUE_FORMS))]
    rows: list[list[Cell]] = []
    for name, (standard, edges) in _TRUE_FORMS.items():
        graph, recoveries, leads = make_graph(np.arange(8) // 2, edges, np.max(edges) + 1), [], []
        for seed in settings.seeds:
            table = _sample_table(graph, settings.sizes["features"], seed)
            with enter_stage(f"{name}-{seed}"):
                scores = _rank_productions(table, searched, "quick", seed)
                finalists = dict.fromkeys([*(score.form for score in scores[:20]), standard])
                scores = _rank_productions(table, list(finalists), "normal", seed)
            best = scores[0]
            deficits = {score.form: best.log_score - score.log_score for score in scores}
            recoveries.append(_is_equivalent(best.structure.graph, graph))
            leads.append(deficits[standard])
            tie_count = sum(deficit <= 3 for deficit in deficits.values())
            rows.append([f"{name}, seed {seed}", best.form, tie_count, deficits[standard]])
        claims = {
            "the best structure is the generating graph": recoveries,
            "the standard production is within 3 nats of the best": [lead <= 3 for lead in leads],
        }
        rates += [
            ReplicationRate.from_outcomes(f"{name}: {claim}", runs)
            for claim, runs in claims.items()
        ]
        figures.append(Figure(f"The {name}, as derived by '{best.form}'.", best.structure.svg()))
    header = ["data", "best production", "finalists within 3 nats", "margin over the standard"]
    return Findings(
        [
            Comparison("productions", 4096, len(list(iter_productions()))),
            Comparison("distinct families of graphs", None, len(productions)),
            Comparison("families searched", None, len(searched)),
        ],
        rates,
        [ResultTable("The best production", header, rows)],
        figures,
        [
            "The encoding is Inducta's: a cluster is replaced by clusters u and v and an empty "
            "fork w, with 6 bits for the arrows among them and 3 + 3 for which inherit incoming "
            "and outgoing edges. Each production starts from a cluster with and without a loop.",
            "The prior counts a production's distinct labelled graphs exactly up to "
            f"{MAX_ENUMERATED_CLUSTERS} occupied clusters, and extrapolates the ratio of "
            "successive counts linearly. Productions that derive the same undirected graphs up to "
            "that size count as one. All are searched at quick effort, and then the best 20 and "
            "the standard production at normal effort.",
        ],
    )


STUDY = Study(
    "The space of 4,096 graph grammars",
    SOURCE,
    _run_study,
    sizes={"seeds": (1, 1, 5), "families": (60, 8192, 8192), "features": (500, 500, 500)},
)
