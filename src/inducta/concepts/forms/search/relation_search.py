"""Search over the structures of a built-in form, for a relation."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from numpy.random import Generator

from inducta.concepts.forms import shapes
from inducta.concepts.forms.builtin_forms import Form
from inducta.concepts.forms.graph import Graph, compute_log_weight
from inducta.concepts.forms.likelihoods import relations
from inducta.concepts.forms.likelihoods.features import Fit
from inducta.concepts.forms.likelihoods.relations import LinkSemantics, RelationModel
from inducta.concepts.forms.membership import is_proper
from inducta.concepts.forms.search.annealing import AnnealingSearch
from inducta.concepts.forms.search.initialization import iter_initial_graphs
from inducta.concepts.forms.search.proposals import propose_graph, propose_graph_inline
from inducta.core.array_types import Floats, Ints
from inducta.core.jit import kernel
from inducta.stats.metropolis import accept_metropolis, compute_geometric_temperature


@dataclass(frozen=True)
class RelationSearchConfig:
    """The constants of `RelationSearch`. Their values were chosen empirically."""

    max_run_count: int = 4  # annealing runs, of which the last starts from the best graph
    min_run_work: float = 1.5e4  # per run and pair of entities
    max_round_work: float = 5e7  # per kernel call, which keeps Ctrl-C responsive
    round_count: int = 12  # per run; each round has one temperature and refits (μ, q)
    refit_interval: float = 3  # the least work of a round, in units of one fit
    binary_temperature: float = 2.0  # nats; the initial temperature for a binary relation
    count_temperature: float = 4.0  # nats; the initial temperature for counts
    final_temperature: float = 0.2  # nats
    proper_proposal_count: int = 100  # moves tried from a best graph that is not proper


CONFIG = RelationSearchConfig()


@kernel
def _run_metropolis(
    semantics: LinkSemantics,
    graph: Graph,
    relation: relations.SparseRelation,
    x: Floats,
    distances: Floats,
    neighbors: Ints,
    temperature: float,
    max_work: float,
    rng: Generator,
) -> tuple[Graph, Graph]:
    """Sample from `graph` at fixed (μ, q) = `x` for `max_work`; return the last and best graphs."""
    proposal, best_graph, best_score, score, work = graph, graph, -math.inf, -math.inf, 0.0
    while work < max_work:
        y, n = relations.count_links(relation, proposal)
        adjacency = relations.build_adjacency(semantics, proposal)
        off, on = relations.compute_log_evidence(y, n, adjacency, relation.is_binary, x)
        proposal_score = relation.weight * (off + on) + compute_log_weight(
            semantics.shape, proposal
        )
        if accept_metropolis(proposal_score - score, 1.0 - rng.random(), temperature):
            graph, score = proposal, proposal_score
            if score > best_score:
                best_graph, best_score = graph, score
        work += 900.0 + 2.0 * len(relation.counts) + 35.0 * proposal.cluster_count**2
        proposal = propose_graph_inline(semantics.shape, graph, distances, neighbors, rng)[0]
    return graph, best_graph


class RelationSearch(AnnealingSearch):
    """Annealing at fixed link hyperparameters, which are refitted after each round."""

    def __init__(self, model: RelationModel, form: Form, budget: float, rng: Generator) -> None:
        super().__init__(form, model.distances, budget, rng)
        self.model, self._fit_graph = model, partial(model.fit_graph, form)

    def _refit_graph(self, fit: Fit) -> Fit:
        return self._record_fit(self._fit_graph(fit.graph))

    def _run_phases(self) -> Iterator[None]:
        form, model = self.form, self.model
        run_count = int(self.budget / (CONFIG.min_run_work * model.entity_count**2))
        run_count = min(max(run_count, 1), CONFIG.max_run_count)
        graphs = iter_initial_graphs(form.shape, self.distances, self.rng)
        initial = CONFIG.binary_temperature if model.is_binary else CONFIG.count_temperature
        cool = partial(compute_geometric_temperature, initial, CONFIG.final_temperature)
        for run in range(run_count):
            is_continued = run == run_count - 1 and self.has_fit
            fit = self.best_fit if is_continued else self._select_initial_fit(graphs)
            graph, run_work = fit.graph, self.budget / run_count
            round_count = min(
                int(run_work / (CONFIG.refit_interval * fit.work)), CONFIG.round_count
            )
            round_count = max(round_count, math.ceil(run_work / CONFIG.max_round_work), 2)
            for index in range(round_count):
                graph, best_graph = _run_metropolis(
                    LinkSemantics.from_form(form), graph, model.relation, fit.x, self.distances,
                    self.neighbors, cool(index / (round_count - 1)),
                    run_work / round_count, self.rng,
                )  # fmt: skip
                fit = self._record_fit(self._fit_graph(best_graph))
                self.progress += 1 / (run_count * round_count)
                yield
        best = self.best_fit.graph
        for _ in range(0 if is_proper(form, best) else CONFIG.proper_proposal_count):
            graph = propose_graph(form.shape, best, self.distances, self.neighbors, self.rng)[0]
            if is_proper(form, graph):
                self._record_fit(self._fit_graph(graph))
                yield

    def _select_initial_fit(self, graphs: Iterator[Graph]) -> Fit:
        """Return the best fit of the next two `graphs`, and of their reversals if directed."""
        candidates = [next(graphs), next(graphs)]
        if self.form.directed and self.form.shape <= shapes.RING:
            for graph in tuple(candidates):
                reversal = graph.cluster_count - 1 - graph.assignments
                candidates.append(graph._replace(assignments=reversal))
        return max(map(self._fit_graph, candidates), key=self._score_fit)
