"""Search over the structures of a built-in form, for features and similarities.

The search anneals briefly from several initial graphs, anneals the best result again, and finally
rescores exactly the neighbors of the best graph whose estimated score is close to it.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from numpy.random import Generator

from inducta.concepts.forms import shapes
from inducta.concepts.forms.builtin_forms import Form
from inducta.concepts.forms.graph import Graph, compute_fingerprint
from inducta.concepts.forms.likelihoods.features import FeatureModel, Fit, build_links
from inducta.concepts.forms.likelihoods.gaussian_field import Field
from inducta.concepts.forms.membership import is_proper
from inducta.concepts.forms.search import annealing
from inducta.concepts.forms.search.initialization import iter_initial_graphs
from inducta.concepts.forms.search.move_sampler import (
    BatchOptions,
    MoveContext,
    create_cache,
    sample_moves,
)
from inducta.core.array_types import Floats


@dataclass(frozen=True)
class FeatureSearchConfig:
    """The constants of `FeatureSearch`. Their values were chosen empirically."""

    short_runs_end: float = 0.7  # budget fraction at which the short runs end
    short_run_work: float = 5e4  # per pair of entities
    product_run_factor: float = 3.0  # on `short_run_work`, for grids and cylinders
    init_fraction: float = 0.2  # of each short run, spent on selecting its initial graph
    product_init_fraction: float = 0.45  # replaces `init_fraction` for grids and cylinders
    max_setup_fraction: float = 0.49  # of a run, charged for its first fits, so that moves follow
    cell_ratio_scale: float = 0.6  # an initial lattice has this × the resolution cells per entity
    max_cell_ratio: float = 1.3  # moves rarely add a row or a column, so the initial size matters
    init_work: float = 300  # of building an initial graph, per pair of clusters
    rescoring_fraction: float = 0.1  # of the budget, if that pays for `min_fits_per_budget` fits
    temperature_scale: float = 2.0  # nats; the initial temperature is this × the resolution
    final_temperature: float = 0.3  # nats
    first_pass_nats: float = 4.0  # the constant term of `MoveContext.first_pass_margin`
    first_pass_nats_per_feature: float = 0.06
    batch_work: float = 2.0  # the least work of the moves that share a field, in units of one field
    max_batch_work: float = 1e8  # keeps Ctrl-C responsive
    refit_interval: float = 7  # the work of moves between two full fits, in units of one fit
    max_refit_count: int = 200  # per annealing run
    init_tolerance: float = 1.0  # nats; the tolerance of fits for comparing initial graphs
    move_tolerance: float = 0.02  # nats; the tolerance for graphs reached by moves
    best_tolerance: float = 1e-3  # nats; the tolerance for a new best graph
    tolerance_size: int = 100  # parameters, above which tolerances grow in proportion
    min_fits_per_budget: int = 12  # a costlier fit is not repeated at `best_tolerance`
    narrow_slack: float = 1.5  # nats; exceeds the typical error of an estimated gain
    wide_slack: float = 10.0  # nats; for partitions, and when the best graph is not proper


CONFIG = FeatureSearchConfig()


class FeatureSearch(annealing.AnnealingSearch):
    """Annealing on locally estimated gains, with periodic exact fits.

    require_proper : whether a grid or a cylinder keeps both of its dimensions, because the
        narrower forms have searches of their own.
    """

    def __init__(
        self,
        model: FeatureModel,
        form: Form,
        budget: float,
        rng: Generator,
        require_proper: bool = False,
    ) -> None:
        super().__init__(form, model.distances, budget, rng)
        self.model, self.require_proper = model, require_proper and form.is_product
        margin = CONFIG.first_pass_nats + CONFIG.first_pass_nats_per_feature * model.feature_count
        self.context = MoveContext(
            form.shape, model.feature_count, self.distances, self.neighbors, margin,
            *create_cache(model.entity_count),
        )  # fmt: skip

    @property
    def _resolution(self) -> float:
        """√(features / entities), which grows with the detail that the data support."""
        return math.sqrt(self.model.feature_count / self.model.entity_count)

    @property
    def _target_fit(self) -> Fit:
        """The fit that the search continues from."""
        return (self.require_proper and self.best_proper_fit) or self.best_fit

    def _run_phases(self) -> Iterator[None]:
        self.progress = min(self.progress, CONFIG.max_setup_fraction)
        yield from self._anneal_initial_graphs()
        has_rescoring = self._is_cheap(self._target_fit)
        end = 1 - CONFIG.rescoring_fraction * has_rescoring
        yield from self._anneal_fit(self._target_fit, end, self.require_proper)
        if has_rescoring:
            yield from self._rescore_neighbors()

    def _is_cheap(self, fit: Fit) -> bool:
        return fit.work < self.budget / CONFIG.min_fits_per_budget

    def _refit_graph(self, fit: Fit) -> Fit:
        return self._fit_graph(fit.graph, fit.x, CONFIG.move_tolerance)

    def _fit_graph(self, graph: Graph, x: Floats | None, tolerance: float) -> Fit:
        """Fit and record `graph`. A fit that would be the best is refined first, if affordable."""
        size = (len(graph.assignments) + len(graph.edges)) / CONFIG.tolerance_size
        fit = self.model.fit_graph(graph, x, tolerance * max(size, 1) ** 2)
        self.progress += fit.work / self.budget
        is_best = self._score_fit(fit) > self.best_score
        if is_best and self._is_cheap(fit) and tolerance > CONFIG.best_tolerance:
            return self._fit_graph(graph, fit.x, CONFIG.best_tolerance)
        return self._record_fit(fit)

    def _impute_missing(self, fit: Fit) -> FeatureModel:
        self.progress += self.model.imputation_work / self.budget
        return self.model.impute_missing(fit.graph, fit.x)[0]

    def _compute_field(self, imputed: FeatureModel, graph: Graph, x: Floats) -> Field:
        self.progress += imputed.estimate_field_work(graph) / self.budget
        return next(imputed.iter_fields(graph, *build_links(graph, x)))[0]

    def _sample_moves(
        self, graph: Graph, x: Floats, field: Field, options: BatchOptions, end: float
    ) -> tuple[Graph, Floats, float]:
        """Run one batch of moves, which stops once `progress` reaches `end`."""
        max_work = min(max((end - self.progress) * self.budget, 1.0), options.max_work)
        options = options._replace(min_work=min(options.min_work, max_work), max_work=max_work)
        graph, x, gain, work = sample_moves(self.context, options, graph, x, field, self.rng)
        self.progress += work / self.budget
        return graph, x, gain

    def _anneal_initial_graphs(self) -> Iterator[None]:
        """Do as many short runs as the budget allows, each from the best of some initial graphs."""
        form, start = self.form, self.progress
        cell_ratio = min(CONFIG.cell_ratio_scale * self._resolution, CONFIG.max_cell_ratio)
        graphs = iter_initial_graphs(form.shape, self.distances, self.rng, cell_ratio)
        run_work = CONFIG.short_run_work * max(self.model.entity_count, 15) ** 2
        run_work *= CONFIG.product_run_factor if form.is_product else 1
        run_count = int((CONFIG.short_runs_end - start) * self.budget / run_work)
        length = (CONFIG.short_runs_end - start) / run_count if run_count > 0 else 1.0
        init_fraction = CONFIG.product_init_fraction if form.is_product else CONFIG.init_fraction
        for run in range(max(run_count, not self.has_fit)):
            fits: list[Fit] = []
            while not fits or self.progress < start + length * (run + init_fraction):
                graph = next(graphs)
                self.progress += (6e5 + CONFIG.init_work * graph.cluster_count**2) / self.budget
                fits.append(self._fit_graph(graph, None, CONFIG.init_tolerance))
                yield
            self.progress = min(self.progress, start + length * (run + CONFIG.max_setup_fraction))
            # A lattice that collapses to a single line rarely regains its second dimension.
            products = [fit for fit in fits if form.is_product and is_proper(form, fit.graph)]
            initial = max(products or fits, key=self._score_fit)
            yield from self._anneal_fit(initial, start + length * (run + 1), bool(products))

    def _anneal_fit(self, fit: Fit, end: float, require_proper: bool) -> Iterator[None]:
        """Anneal from `fit` until `progress` reaches `end`, imputing cells at each refit."""
        start, final = self.progress, CONFIG.final_temperature
        initial = CONFIG.temperature_scale * self._resolution
        schedule = max(initial, 2 * final), final, lambda: (self.progress - start) / (end - start)
        min_interval = (end - start) / CONFIG.max_refit_count
        is_constrained = require_proper and is_proper(self.form, fit.graph)
        min_size = (2 + (self.form.shape == shapes.CYLINDER), 2) if is_constrained else (0, 0)
        while self.progress < end:
            graph, x = fit.graph, fit.x
            imputed = self._impute_missing(fit)
            stop = self.progress + max(CONFIG.refit_interval * fit.work / self.budget, min_interval)
            for temperature in annealing.iter_temperatures(*schedule):
                if self.progress >= stop:
                    break
                min_work = CONFIG.batch_work * imputed.estimate_field_work(graph)
                options = BatchOptions(temperature, 0.0, min_work, CONFIG.max_batch_work, *min_size)
                graph, x, _ = self._sample_moves(
                    graph, x, self._compute_field(imputed, graph, x), options, min(stop, end)
                )
                yield
            fit = self._fit_graph(graph, x, CONFIG.move_tolerance)

    def _rescore_neighbors(self) -> Iterator[None]:
        """Fit exactly each move from the best graph whose estimated loss is within a slack."""
        form, scored, narrow_slack = self.form, set[int](), CONFIG.narrow_slack
        is_accurate = form.shape != shapes.PARTITION  # the σ of a partition changes with each move
        while self.progress < 1:
            fit = self._target_fit
            is_narrow = is_accurate and is_proper(form, fit.graph)
            slack = narrow_slack if is_narrow else CONFIG.wide_slack
            options = BatchOptions(0.0, slack, 0.0, CONFIG.max_batch_work)
            imputed = self._impute_missing(fit)
            field = self._compute_field(imputed, fit.graph, fit.x)
            while self.progress < 1 and fit is self._target_fit:
                graph, x, gain = self._sample_moves(fit.graph, fit.x, field, options, 1.0)
                is_close = gain > -narrow_slack or (gain > -slack and is_proper(form, graph))
                if is_close and (fingerprint := compute_fingerprint(graph)) not in scored:
                    scored.add(fingerprint)
                    self._fit_graph(graph, x, CONFIG.move_tolerance)
                yield
