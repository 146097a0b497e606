"""The search of several forms in rounds, which drops the forms that can no longer win.

The first rounds see only each restart's training data, so that their structures can be tested on
the rest. The later rounds continue from those structures, on all the data.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from inducta.concepts.forms import shapes
from inducta.concepts.forms.builtin_forms import FORMS, Form
from inducta.concepts.forms.graph import build_lattice
from inducta.concepts.forms.likelihoods.features import FeatureModel, Fit
from inducta.concepts.forms.likelihoods.from_table import TableLikelihood
from inducta.concepts.forms.likelihoods.relations import RelationModel
from inducta.concepts.forms.membership import is_proper
from inducta.concepts.forms.productions import DerivedForm
from inducta.concepts.forms.search.annealing import SearchState, SearchSteps
from inducta.concepts.forms.search.derivation_search import DerivationSearch
from inducta.concepts.forms.search.feature_search import FeatureSearch
from inducta.concepts.forms.search.relation_search import RelationSearch
from inducta.core.option_types import Effort
from inducta.core.provenance import compute_sha256
from inducta.execution.runner import run_tasks
from inducta.execution.task import GeneratorTask, Task, spawn_rngs

RESTART_COUNTS = {"quick": 2, "normal": 2, "thorough": 4}
_BUDGET_FACTORS = {"quick": 0.25, "normal": 1.0, "thorough": 6.0}
_TASK_COUNTS = {"quick": 0, "normal": 0, "thorough": 64}
"""A round that would have fewer tasks repeats its searches with other random numbers."""
_TWINS = {"chain": "ring", "ring": "chain", "grid": "cylinder", "cylinder": "grid"}
"""Forms that differ by one row of edges. They share their finds, so that luck is not a margin."""


class Round(NamedTuple):
    """A round's fraction of the budget, its data, and whether it includes the dropped forms."""

    budget_fraction: float
    uses_training_data: bool
    includes_all_forms: bool


_ROUNDS = (
    Round(0.2, uses_training_data=True, includes_all_forms=True),
    Round(0.2, uses_training_data=True, includes_all_forms=False),
    Round(0.15, uses_training_data=False, includes_all_forms=True),
    Round(0.45, uses_training_data=False, includes_all_forms=False),
)


@dataclass(frozen=True)
class RaceConfig:
    """The constants of `Race`, chosen empirically. Work is in estimated nanoseconds per restart."""

    work_per_entity: float = 1.1e7  # for one form; it grows as the square root of the total weight
    extra_entity_count: int = 15  # added to the entity count, for the fixed costs of a search
    min_feature_count: int = 100  # more features make local optima deeper, and add work
    feature_exponent: float = 0.15  # of the feature count relative to `min_feature_count`
    max_feature_factor: float = 1.6
    max_pattern_factor: float = 2.0  # for exact fits with missing cells, which are slower
    relation_factor: float = 0.5  # a relation has no edge lengths to fit
    partition_weight: float = 0.25  # partitions are the fewest structures
    product_weight: float = 1.6  # grids and cylinders are arranged on two axes
    leader_factor: float = 2.0  # on the weight of the leading form, once forms are dropped
    derivation_work: float = 4.5e6  # times entity count ** 1.5, since every proposal is fitted
    max_derivation_work: float = 3e10
    gain_factor: float = 2.0  # a form may still gain this multiple of its gain in the last round
    slack_nats: float = 10.0  # and this much more,
    slack_nats_per_entity: float = 0.5  # and this
    max_exact_cells: float = 5e4  # replaces that of a `FeatureModel` until the final refit
    max_em_iterations: int = 2  # likewise
    interrupt_tolerance: float = 1.0  # nats, of the fits after Ctrl-C
    refit_margin: float = 15.0  # nats behind the best, within which fits get full precision


CONFIG = RaceConfig()


class RestartResult(NamedTuple):
    """One of the best fits of one restart of the search of `form`."""

    form: Form
    restart_index: int
    fit: Fit

    @property
    def log_score(self) -> float:
        """log P(D|S) + log P(S|F)."""
        return self.fit.log_likelihood + self.form.compute_log_prior(self.fit.graph)


def _get_weight(form: Form) -> float:
    if form.shape == shapes.PARTITION:
        return CONFIG.partition_weight
    return CONFIG.product_weight if form.is_product else 1.0


def compute_budget(model: FeatureModel | RelationModel, forms: Sequence[Form]) -> float:
    """Return the work of one restart of the built-in `forms` together, at normal effort."""
    work = CONFIG.work_per_entity * (model.entity_count + CONFIG.extra_entity_count)
    work *= math.sqrt(sum(map(_get_weight, forms)))
    if isinstance(model, RelationModel):
        return work * CONFIG.relation_factor
    ratio = max(model.feature_count / CONFIG.min_feature_count, 1)
    if replace(model, max_exact_cells=CONFIG.max_exact_cells).is_exact:
        work *= min(math.sqrt(len(model.patterns)), CONFIG.max_pattern_factor)
    return work * min(ratio**CONFIG.feature_exponent, CONFIG.max_feature_factor)


def _run_search(
    data: TableLikelihood,
    form: Form,
    budget: float,
    rng: Generator,
    initial_fits: Sequence[Fit],
    require_proper: bool,
) -> SearchSteps:
    if isinstance(form, DerivedForm):
        return DerivationSearch(data, form, budget, rng).iter_steps()
    if isinstance(data.model, RelationModel):
        return RelationSearch(data.model, form, budget, rng).iter_steps(initial_fits)
    return FeatureSearch(data.model, form, budget, rng, require_proper).iter_steps(initial_fits)


def _merge_states(form: Form, states: Sequence[SearchState]) -> SearchState:
    """Return the best fit and the best proper fit of the parallel searches of `form`."""
    if len(states) == 1:
        return states[0]

    def score_fit(fit: Fit) -> float:
        return fit.log_likelihood + form.compute_log_weight(fit.graph)

    leader = max(states, key=lambda state: score_fit(state.fits[0]))
    if is_proper(form, leader.fits[0].graph):
        return leader
    proper = [state.fits[-1] for state in states if is_proper(form, state.fits[-1].graph)]
    return leader._replace(fits=(leader.fits[0], *sorted(proper, key=score_fit)[-1:]))


def convert_lattice(fit: Fit, shape: int) -> Fit:
    """Close an open lattice into `shape`, or cut a closed one where its edges are weakest.

    `fit` has at least 3 rows. The edges keep their lengths, and the likelihood is not updated.
    """
    graph, n = fit.graph, len(fit.graph.assignments)
    height, width = graph.row_count, graph.column_count
    rows, columns = np.divmod(graph.assignments, width)
    shared, vertical, horizontal = np.split(fit.x, [1 + n, len(fit.x) - height * (width - 1)])
    if shape in (shapes.RING, shapes.CYLINDER):
        vertical = np.r_[vertical, np.full(width, vertical.min())]
    else:
        cut = 1 + int(np.exp(vertical).reshape(height, width).sum(axis=1).argmin())
        rows, vertical = (rows - cut) % height, np.roll(vertical, -cut * width)[:-width]
        horizontal = np.roll(horizontal, -cut * (width - 1))
    return fit._replace(
        graph=build_lattice(shape, rows, columns), x=np.r_[shared, vertical, horizontal]
    )


def _approximate_likelihood(data: TableLikelihood) -> TableLikelihood:
    """Return `data` with a faster fit, if cells are missing in many patterns."""
    if isinstance(data.model, RelationModel) or data.model.is_complete:
        return data
    model = FeatureModel(data.model.patterns, CONFIG.max_exact_cells, CONFIG.max_em_iterations)
    return replace(data, model=model)


@dataclass
class Race:
    """The search of `forms`. The results do not depend on the executor.

    training_sets : the data of each restart in the first rounds; empty for all the data.
    protected_names : forms that are never dropped.
    side_tasks : independent tasks that run beside the last round, so that no core is idle.
    training_results : the best fits to `training_sets`.
    dropped_forms : those that did not take part in the last round.
    """

    likelihood: TableLikelihood
    forms: Sequence[Form]
    effort: Effort
    seed: int
    training_sets: Sequence[TableLikelihood] = ()
    protected_names: Collection[str] = ()
    side_tasks: Sequence[Task[Any]] = ()
    results: list[RestartResult] = field(default_factory=list)
    training_results: list[RestartResult] = field(default_factory=list)
    dropped_forms: list[Form] = field(default_factory=list)
    interrupted: bool = False
    _states: dict[tuple[Form, int], SearchState] = field(default_factory=dict)

    def run_rounds(self, stage: str, label: str = "") -> None:
        """Search, and set the results. After Ctrl-C, they are the best structures so far."""
        forms = list(self.forms)
        if FORMS["chain"] in forms and not self.likelihood.table.is_relation:
            forms = [form for form in forms if form.name != "order"]  # its likelihood is a chain's
        derived = [form for form in forms if isinstance(form, DerivedForm)]
        builtin = [form for form in forms if form not in derived]
        total_budget = _BUDGET_FACTORS[self.effort] * compute_budget(self.likelihood.model, builtin)
        full_sets = [_approximate_likelihood(self.likelihood)] * RESTART_COUNTS[self.effort]
        training_sets = [*map(_approximate_likelihood, self.training_sets)] or full_sets
        for number, (fraction, is_training, includes_all) in enumerate(_ROUNDS, 1):
            weights = {form: _get_weight(form) for form in builtin}
            if builtin and not includes_all:
                leader, *others = self._select_contenders(builtin)
                weights = {form: weights[form] for form in (leader, *others)}
                weights[leader] *= CONFIG.leader_factor
            self.dropped_forms = [form for form in builtin if form not in weights]
            unit = fraction * total_budget / (sum(weights.values()) or 1)
            budgets = {form: unit * weight for form, weight in weights.items()}
            if number == len(_ROUNDS):
                work = CONFIG.derivation_work * self.likelihood.model.entity_count**1.5
                work = _BUDGET_FACTORS[self.effort] * min(work, CONFIG.max_derivation_work)
                budgets |= dict.fromkeys(derived, work)
            round_label = label and f"{label}, round {number} of {len(_ROUNDS)}"
            data_sets = training_sets if is_training else full_sets
            side_tasks = self.side_tasks if number == len(_ROUNDS) else ()
            self._run_round(budgets, data_sets, side_tasks, f"{stage}-{number}", round_label)
            if self.interrupted:
                break
            if is_training and self.training_sets:
                self.training_results = self.results
        if not self.interrupted:
            self._refit_results(f"{stage}-refit")
        elif number < len(_ROUNDS):  # some results are still fits to training data
            refit = partial(full_sets[0].fit_graph, tolerance=CONFIG.interrupt_tolerance)
            self.results = [
                r._replace(fit=refit(r.form, r.fit.graph, r.fit.x)) for r in self.results
            ]

    def _run_round(
        self,
        budgets: dict[Form, float],
        data_sets: Sequence[TableLikelihood],
        side_tasks: Sequence[Task[Any]],
        stage: str,
        label: str,
    ) -> None:
        require_proper = FORMS["chain"] in self.forms
        initial = self.results + self._convert_to_twins(self.results)
        repeat_count = max(_TASK_COUNTS[self.effort] // (len(budgets) * len(data_sets) or 1), 1)
        searches: dict[tuple[Form, int], list[GeneratorTask[SearchState]]] = {}
        for (index, data), form in product(enumerate(data_sets), budgets):
            digest = compute_sha256(f"{stage} {form.name} {form.variant_description}")
            rngs = spawn_rngs(self.seed, len(data_sets) * repeat_count, int(digest[:12], 16))
            fits = [r.fit for r in initial if (r.form, r.restart_index) == (form, index)]
            search = partial(_run_search, data, form, budgets[form])
            searches[form, index] = [
                GeneratorTask(partial(search, rng, fits, require_proper))
                for rng in rngs[index :: len(data_sets)]
            ]
        # Each form's first search is scheduled first, so that Ctrl-C omits as few as possible.
        tasks = [task for row in zip(*searches.values(), strict=True) for task in row]
        self.interrupted = run_tasks(
            [*side_tasks, *tasks], stage, label, holds_gil=True
        ).interrupted
        for (form, index), group in searches.items():
            if states := [task.best for task in group if task.best]:
                self._states[form, index] = _merge_states(form, states)
        self.results = [
            RestartResult(form, index, fit)
            for (form, index), state in self._states.items()
            for fit in state.fits
        ]

    def _convert_to_twins(self, results: Sequence[RestartResult]) -> list[RestartResult]:
        """Return the lattices of `results`, opened or closed into twin forms, but not refitted."""
        twins = {FORMS[a]: FORMS[b] for a, b in _TWINS.items() if FORMS[b] in self.forms}
        return [
            RestartResult(twins[form], index, convert_lattice(fit, twins[form].shape))
            for form, index, fit in results
            if form in twins and fit.graph.row_count > 2 and not self.likelihood.table.is_relation
        ]

    def _select_contenders(self, forms: Sequence[Form]) -> list[Form]:
        """Return the `forms` that could still lead in some restart, starting with the leader.

        The two best are always kept, since the margin is between them.
        """
        slack = CONFIG.slack_nats + CONFIG.slack_nats_per_entity * len(self.likelihood.row_indices)
        deficits, gains = dict.fromkeys(forms, math.inf), dict.fromkeys(forms, 0.0)
        total_scores = dict.fromkeys(forms, 0.0)
        for index in range(RESTART_COUNTS[self.effort]):  # restarts may have different data
            states = {form: self._states[form, index] for form in forms}
            scores = {f: RestartResult(f, index, s.fits[0]).log_score for f, s in states.items()}
            for form, score in scores.items():
                deficits[form] = min(deficits[form], max(scores.values()) - score)
                gains[form] = max(gains[form], states[form].gain)
                total_scores[form] += score
        ranked = sorted(forms, key=lambda form: -total_scores[form])
        kept_names = {*self.protected_names, *list(dict.fromkeys(form.name for form in ranked))[:2]}
        best_variants = {form.name: form for form in reversed(ranked)}
        return [
            form
            for form in ranked
            if deficits[form] <= CONFIG.gain_factor * gains[form] + slack
            or (form.name in kept_names and form is best_variants[form.name])
        ]

    def _refit_results(self, stage: str) -> None:
        """Fit the results that are near the best again, to full precision, and fit their twins.

        If the search used an approximate likelihood, the best result of each form is refitted too.
        """
        model, refit = self.likelihood.model, self.likelihood.fit_graph
        is_approximate = isinstance(model, FeatureModel) and not model.is_complete
        ascending = sorted(self.results, key=lambda result: result.log_score)
        best_scores = {result.form: result.log_score for result in ascending}
        near, leading, others = [], [], []
        for result in ascending:
            if result.log_score > ascending[-1].log_score - CONFIG.refit_margin:
                near.append(result)
            elif is_approximate and result.log_score == best_scores[result.form]:
                leading.append(result)
            else:
                others.append(result)
        pending = near + leading + self._convert_to_twins(near)
        tasks = [GeneratorTask.from_call(refit, f, fit.graph, fit.x) for f, _, fit in pending]
        self.interrupted = run_tasks(tasks, stage, holds_gil=True).interrupted
        fits = [task.best for task in tasks if task.best]
        if not self.interrupted:
            self.results = others + [
                r._replace(fit=fit) for r, fit in zip(pending, fits, strict=True)
            ]
