"""The structures and the table that the models share, and what is derived from them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

import numpy as np
lazy from scipy.cluster.hierarchy import cophenet, linkage
lazy from scipy.spatial.distance import squareform

from inducta.concepts.forms.embedding import Space, learn_space
from inducta.concepts.forms.likelihoods.from_table import normalize_similarities
from inducta.concepts.forms.structure import Structure
from inducta.core.array_types import Floats
from inducta.core.errors import InductaError
from inducta.data.tables.table import Table, format_name_list

RESAMPLED_TREE_COUNT = 20


@dataclass
class ModelInputs:
    """Equally plausible structures, and optionally a table whose `rows` are their entities."""

    structures: Sequence[Structure | Space]
    table: Table | None
    seed: int
    rows: list[int] = field(init=False)

    def __post_init__(self) -> None:
        entities = self.structure.entities
        for other in self.structures[1:]:
            if unshared := sorted(set(entities) ^ set(other.entities)):
                cause = f"the structures differ in the entities {format_name_list(unshared)}"
                raise InductaError(cause, remedy="Keep only the structures of one set of entities")
        indices = {name: row for row, name in enumerate(self.table.entities if self.table else ())}
        indices = {name.replace("_", " "): row for name, row in indices.items()} | indices  # Newick
        if self.table and (missing := [name for name in entities if name not in indices]):
            raise self.table.make_error(f"features has no row for the entity {missing[0]!r}")
        self.rows = [indices[name] for name in entities] if self.table else []

    @property
    def structure(self) -> Structure | Space:
        """The first structure, which determines the order of the entities."""
        return self.structures[0]

    @property
    def has_features(self) -> bool:
        """Whether there is a table, and it has features and not similarities."""
        return self.table is not None and self.table.kind == "features"

    @property
    def default_sigma(self) -> float:
        """The σ that the first structure uses by default. In a graph, each row of K sums to σ²."""
        if isinstance(self.structure, Space):
            return 1.0
        return self.structure.sigma or float(self.structure.covariance()[0].sum()) ** 0.5

    def compute_covariance(self, sigma: float | None = None) -> Floats:
        """Return the mean of the structures' covariances, each scaled to a mean variance of 1."""
        total = np.zeros((len(self.structure.entities),) * 2)
        for structure in self.structures:
            indices = {name: index for index, name in enumerate(structure.entities)}
            order = [indices[name] for name in self.structure.entities]
            total += scale_covariance(structure.covariance(sigma))[np.ix_(order, order)]
        return total / len(self.structures)

    @cached_property
    def space_covariance(self) -> Floats:
        """The covariance in a 2-D space that is learned from `table`."""
        covariance = learn_space(cast(Table, self.table), seed=self.seed).covariance()
        return scale_covariance(covariance[np.ix_(self.rows, self.rows)])

    @cached_property
    def empirical_covariance(self) -> Floats:
        """The covariance of the centered features, or the nearest one to the similarities."""
        if self.has_features:
            deviations = self.features - self.features.mean(axis=0)
            return scale_covariance(deviations @ deviations.T)
        eigenvalues, eigenvectors = np.linalg.eigh(self.similarity)
        return scale_covariance((eigenvectors * np.maximum(eigenvalues, 0)) @ eigenvectors.T)

    @cached_property
    def resampled_covariance(self) -> Floats:
        """The mean covariance of average-linkage trees, each from a resample of the features."""
        rng, feature_indices = (
            np.random.default_rng(self.seed),
            cast(Table, self.table).feature_indices,
        )
        deviations, feature_count = self.features - self.features.mean(), feature_indices.max() + 1
        total = np.zeros((len(deviations),) * 2)
        for _ in range(RESAMPLED_TREE_COUNT):
            counts = np.bincount(
                rng.integers(feature_count, size=feature_count), None, feature_count
            )
            correlations = _normalize_products(
                (deviations * counts[feature_indices]) @ deviations.T
            )
            distances = squareform(np.maximum(1 - correlations, 0), checks=False)
            heights = squareform(cophenet(linkage(distances, "average")))
            total += max(heights.max(), 1) - heights
        return scale_covariance(total)

    @cached_property
    def positions(self) -> Floats | None:
        """The standardized position of each entity on a line, or None for any other structure."""
        structure, x = self.structure, None
        if isinstance(structure, Space):
            x = structure.coordinates[:, 0] if structure.coordinates.shape[1] == 1 else None
        elif (order := structure.graph.find_linear_order()) and structure.graph.is_tree:
            ranks, gaps = np.argsort(order), np.zeros(len(order))
            gaps[ranks[structure.graph.edges].max(axis=1)] = structure.edge_lengths
            x = gaps.cumsum()[ranks][structure.graph.assignments]
        return None if x is None or not x.std() else (x - x.mean()) / x.std()

    @cached_property
    def features(self) -> Floats:
        """The `rows` of `table`, with each missing cell replaced by the mean of its column."""
        values = cast(Table, self.table).values
        return np.where(np.isnan(values[self.rows]), np.nanmean(values, axis=0), values[self.rows])

    @cached_property
    def similarity(self) -> Floats:
        """The table's similarities, its features' cosines, or the structure's correlations."""
        if (table := self.table) and table.kind != "features":
            return normalize_similarities(table, table.values)[np.ix_(self.rows, self.rows)]
        products = self.features @ self.features.T if table else self.compute_covariance()
        return _normalize_products(products)


def scale_covariance(covariance: Floats) -> Floats:
    """Return `covariance` scaled to a mean variance of 1."""
    return covariance / max(covariance.diagonal().mean(), 1e-300)


def _normalize_products(products: Floats) -> Floats:
    """Convert a matrix of inner products to cosines."""
    norms = np.sqrt(np.maximum(products.diagonal(), 1e-300))
    return products / norms / norms[:, None]
