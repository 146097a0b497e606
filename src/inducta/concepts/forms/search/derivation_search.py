"""Search over the derivations of a production, with an exact fit of every structure.

It needs only the production and a likelihood, so it applies to any user-defined form and any kind
of table. It is much slower than the searches of the built-in forms.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from inducta.concepts.forms.graph import Graph, make_graph
from inducta.concepts.forms.likelihoods.features import Fit
from inducta.concepts.forms.likelihoods.from_table import TableLikelihood
from inducta.concepts.forms.productions import DerivedForm, Split, normalize_edges
from inducta.concepts.forms.search.annealing import AnnealingSearch, iter_temperatures
from inducta.concepts.forms.search.initialization import list_dendrogram_splits, perturb_distances
from inducta.core.array_types import Floats, Ints
from inducta.stats.metropolis import accept_metropolis


@dataclass(frozen=True)
class DerivationSearchConfig:
    """The constants of `DerivationSearch`. Their values were chosen empirically."""

    runs: tuple[tuple[float, bool], ...] = ((1.5, True), (6.0, False), (3.0, True))
    """Each run's initial temperature in nats, and whether it starts from the best derivation."""
    final_temperature: float = 0.3  # nats
    distance_noise: float = 0.1  # log scale; makes the greedy phase differ between restarts
    regraft_parent_count: int = 8  # the nearest clusters that are tried as a cluster's parent
    max_stalled_splits: int = 4  # splits without a gain, after which the greedy phase stops
    move_thresholds: tuple[float, ...] = (0.25, 0.35, 0.55, 0.7)
    """Cumulative probabilities: move an entity, merge, swap, add a singleton; the rest regrafts."""


CONFIG = DerivationSearchConfig()


class Derivation(NamedTuple):
    """The `splits` that derive a structure from cluster `root`. Moves preserve cluster labels."""

    root: int
    splits: tuple[Split, ...]
    labels: Ints

    def to_graph(self, form: DerivedForm) -> Graph:
        """Return the graph, with clusters numbered by their first entity and followed by forks."""
        edges = normalize_edges(form.production.derive_edges(self.splits, self.root), form.directed)
        forks = sorted({node for edge in edges for node in edge if node < 0})
        labels = self.labels.tolist()
        indices = {node: index for index, node in enumerate(dict.fromkeys(labels + forks))}
        pairs = sorted((indices[a], indices[b]) for a, b in edges)
        return make_graph([indices[label] for label in labels], pairs, len(indices))

    def remove_cluster(self, cluster: int) -> Derivation:
        """Undo the last split that involves `cluster`, and substitute its sibling for it."""
        last = max(step for step, split in enumerate(self.splits) if cluster in split[:2])
        rename = {cluster: sum(self.splits[last][:2]) - cluster}.get
        kept = self.splits[:last] + self.splits[last + 1 :]
        splits = tuple((rename(a, a), rename(b, b), is_first) for a, b, is_first in kept)
        return Derivation(rename(self.root, self.root), splits, self.labels)

    def insert_split(self, parent: int, child: int, rng: Generator) -> Derivation:
        """Split `child` from `parent`, as the last step or a random one where `parent` exists."""
        first = next((step + 1 for step, split in enumerate(self.splits) if split[1] == parent), 0)
        step = len(self.splits) if rng.random() < 0.5 else rng.integers(first, len(self.splits) + 1)
        split = (parent, child, rng.random() < 0.5)
        return self._replace(splits=(*self.splits[:step], split, *self.splits[step:]))


def _iter_regrafts(current: Derivation, cluster: int, distances: Floats) -> Iterator[Derivation]:
    """Yield each way to remove `cluster` and to split it from a nearby cluster in the last step."""
    by_distance = current.labels[np.argsort(distances[current.labels == cluster].mean(axis=0))]
    parents = dict.fromkeys(label for label in by_distance.tolist() if label != cluster)
    pruned = current.remove_cluster(cluster)
    for parent in list(parents)[: CONFIG.regraft_parent_count]:
        for is_child_first in (False, True):
            yield pruned._replace(splits=(*pruned.splits, (parent, cluster, is_child_first)))


class DerivationSearch(AnnealingSearch):
    """Greedy growth of a derivation from one cluster, followed by annealing runs."""

    form: DerivedForm

    def __init__(
        self, likelihood: TableLikelihood, form: DerivedForm, budget: float, rng: Generator
    ) -> None:
        super().__init__(form, likelihood.model.distances, budget, rng)
        self.likelihood, self.score_cache, self.work = likelihood, dict[bytes, float](), 0.0
        self.best_derivation = Derivation(0, (), np.zeros(len(self.distances), np.int64))

    def _refit_graph(self, fit: Fit) -> Fit:
        return self._record_fit(self.likelihood.fit_graph(self.form, fit.graph))

    def _run_phases(self) -> Iterator[None]:
        single_cluster = self.best_derivation
        self._score_derivation(single_cluster)
        yield from self._grow_derivation()
        for temperature, starts_from_best in CONFIG.runs:
            initial = self.best_derivation if starts_from_best else single_cluster
            yield from self._anneal_derivation(initial, temperature)

    def _score_derivation(self, derivation: Derivation) -> float:
        """Return the unnormalized log score of `derivation`, and record it if it is the best."""
        graph, previous_best = derivation.to_graph(self.form), self.best_score
        self.work += 4e4 + 2e3 * graph.cluster_count**2
        if graph.cache_key not in self.score_cache:
            fit = self._record_fit(self.likelihood.fit_graph(self.form, graph))
            self.score_cache[graph.cache_key] = self._score_fit(fit)
            self.work += fit.work
        if self.best_score > previous_best:
            self.best_derivation = derivation
        return self.score_cache[graph.cache_key]

    def _grow_derivation(self) -> Iterator[None]:
        """Split the entities along their dendrogram, and regraft each part where it scores best."""
        distances = perturb_distances(self.distances, CONFIG.distance_noise, self.rng)
        current = self.best_derivation
        for child, entities in enumerate(list_dendrogram_splits(distances), 1):
            labels, parent = current.labels.copy(), int(current.labels[entities[0]])
            labels[entities] = child
            current = Derivation(current.root, (*current.splits, (parent, child, False)), labels)
            for cluster in (child, parent):
                for proposal in _iter_regrafts(current, cluster, distances):
                    current = max(current, proposal, key=self._score_derivation)
                    yield
            if child >= len(self.best_derivation.splits) + CONFIG.max_stalled_splits:
                return

    def _anneal_derivation(self, current: Derivation, initial: float) -> Iterator[None]:
        """Anneal `current` from the temperature `initial`, for an equal part of the budget."""
        start_work, start_progress, run_count = self.work, self.progress, len(CONFIG.runs)
        score, self.run_progress = self._score_derivation(current), 0.0
        final = CONFIG.final_temperature
        for temperature in iter_temperatures(initial, final, lambda: self.run_progress):
            proposal = self._propose_derivation(current)
            proposal_score = self._score_derivation(proposal)
            if accept_metropolis(proposal_score - score, 1 - self.rng.random(), temperature):
                current, score = proposal, proposal_score
            self.run_progress = (self.work - start_work) / self.budget * run_count
            self.progress = start_progress + self.run_progress / run_count
            yield

    def _propose_derivation(self, current: Derivation) -> Derivation:
        """Apply a random move that involves an entity and a partner that tends to be similar."""
        labels, distances, rng = current.labels.copy(), self.distances, self.rng
        entity = rng.integers(len(labels))
        partner = self.neighbors[entity, int(len(labels) ** rng.random()) - 1]
        source, target, new = int(labels[entity]), int(labels[partner]), int(labels.max()) + 1
        is_in_source, move = labels == source, rng.random()
        move_entity, merge_clusters, swap_clusters, add_singleton = CONFIG.move_thresholds
        if source == target:
            labels[is_in_source & (distances[entity] < distances[partner])] = labels[entity] = new
            labels[partner] = source
            current = current.insert_split(source, new, rng)
        elif move < move_entity:
            labels[entity] = target
        elif move < merge_clusters:
            labels[is_in_source] = target
        elif move < swap_clusters:
            labels[labels == target], labels[is_in_source] = source, target
        elif move < add_singleton:
            labels[entity] = new
            current = current.insert_split(target, new, rng)
        else:
            current = current.remove_cluster(source).insert_split(target, source, rng)
        if source not in labels:
            current = current.remove_cluster(source)
        return current._replace(labels=labels)
