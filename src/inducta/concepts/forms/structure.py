"""The public type of a learned or supplied structure."""

import numpy as np
lazy import networkx
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import shortest_path

from inducta.concepts.forms.labeled_graph import LabeledGraph
from inducta.concepts.forms.likelihoods.features import compute_entity_covariance
from inducta.core.array_types import Floats
from inducta.core.protocols import PathLike
lazy from inducta.concepts.forms.export import layout, writer

_MIN_LENGTH = 1e-7  # replaces a length of zero; relative to σ²


class Structure(LabeledGraph):
    """Entities in clusters, and edges between the clusters.

    form : the narrowest form that the graph belongs to, or None for a supplied graph.
    lengths, entity_lengths : of each edge between clusters, and from each entity to its cluster.
    sigma : the prior standard deviation of an entity's value. A relation has no lengths or σ.
    support : for each edge, the fraction of bootstrap resamples that support it.
    table : the data that the structure was learned from, which the baselines of `generalize` use.
    """

    def covariance(self, sigma: float | None = None) -> Floats:
        """Return K, the covariance over the entities of a feature that diffuses along the edges.

        sigma : overrides the structure's σ. If both are None, σ² is the mean path length between
            connected entities, which makes correlations independent of the unit of length.
        """
        stems = np.zeros(len(self.entities)) if self.entity_lengths is None else self.entity_lengths
        sigma = sigma or self.sigma or self._compute_mean_path_length(stems) ** 0.5
        lengths = np.maximum(np.concatenate([stems, self.edge_lengths]), _MIN_LENGTH * sigma**2)
        return compute_entity_covariance(self.graph, np.log(np.concatenate([[sigma], 1 / lengths])))

    def _compute_mean_path_length(self, entity_lengths: Floats) -> float:
        graph, clusters = self.graph, self.graph.assignments
        weights = coo_array((self.edge_lengths + 1e-300, graph.edges.T), (graph.cluster_count,) * 2)
        paths = shortest_path(weights.tocsr(), directed=False)[clusters][:, clusters]
        paths = (paths + entity_lengths + entity_lengths[:, None])[np.triu_indices(len(paths), 1)]
        finite = paths[np.isfinite(paths)]
        return float(finite.mean()) if finite.sum() > 1e-200 else 1.0

    def to_networkx(self) -> networkx.Graph:
        """Return a networkx graph whose nodes are the entities' names and the clusters' indices."""
        return writer.to_networkx(self)

    def to_newick(self) -> str:
        """Return the structure in Newick notation, which requires a connected, acyclic graph."""
        return writer.to_newick(self)

    def to_nexus(self) -> str:
        """Return the structure as a Nexus file, which requires a connected, acyclic graph."""
        return writer.to_nexus(self)

    def to_graphml(self) -> str:
        """Return the structure as a GraphML document."""
        return writer.to_graphml(self)

    def save(self, path: PathLike) -> None:
        """Write `.nwk`, `.nex`, `.graphml`, a diagram (`.svg`, `.pdf`) or else a saved model."""
        writer.write_structure(self, path)

    def svg(self) -> str:
        """Return an SVG diagram, in a layout that depends on the form."""
        return layout.render_structure(self)

    _repr_svg_ = svg

    def __repr__(self) -> str:
        count = np.count_nonzero(self.graph.cluster_sizes)
        return f"<{self.form or 'graph'} of {len(self.entities)} entities in {count} clusters>"

    def __str__(self) -> str:
        return writer.to_text(self)
