"""Horning's search: branch and bound over all grammars, in ascending order of code length.

It ends when a grammar's code length, plus a lower bound on that of the data, exceeds the best total
so far. No grammar without empty rules or unary cycles is then better, provided that

- the prior depends only on the rule templates and on the frequency of each symbol;
- it never increases when a rule is added or lengthened, or a symbol is split into several; and
- EM from uniform weights finds the best probabilities, as it does for an unambiguous grammar.

The first two conditions hold for all built-in scores.
"""

import heapq
import math
from dataclasses import dataclass, field
from typing import NamedTuple

from inducta.core.option_types import Effort
from inducta.grammar.integer_rules import IntegerRule, get_left_sides
from inducta.induction.families import Notation, RuleCounts, is_regular_rule
from inducta.induction.objective import Objective
from inducta.induction.scores.bayesian import IntegratedScore, Score
from inducta.induction.search.baselines import canonical_grammars
from inducta.induction.search.baselines.base import check_size, has_full_coverage, make_error
from inducta.induction.search.baselines.canonical_grammars import Multiset, Rules
from inducta.induction.search.penalized_em import rescore_exactly
from inducta.induction.search.rescoring import MAX_EM_ITERATIONS
from inducta.induction.search.restart import TIE_TOLERANCE, Restart, SearchState
from inducta.induction.search.transformations import normalize_grammar
from inducta.stats import dirichlet

MAX_STEPS = {"quick": 20_000, "normal": 200_000, "thorough": 2_000_000}
MAX_WORDS, MAX_SENTENCES, MAX_LENGTH = 4, 30, 12


class SearchNode(NamedTuple):
    """The grammars with one template and one multiset, which all have the same `cost`.

    With an empty `multiset`, it covers `template` and its extensions, and `cost` is a lower bound.
    """

    cost: float
    notation: Notation
    template: Rules
    multiset: Multiset = ()


def _compute_min_data_cost(objective: Objective) -> float:
    """Return the empirical entropy of the corpus, or 0 if the score's likelihood is custom."""
    bounded_likelihoods = Score.log_likelihood, IntegratedScore.log_likelihood
    if type(objective.score).log_likelihood not in bounded_likelihoods:
        return 0.0
    heads = get_left_sides(objective.build_flat_grammar())
    probs = dirichlet.normalize_by_group(objective.frequencies, heads)
    return -dirichlet.compute_log_likelihood(objective.frequencies, probs)


@dataclass
class EnumerationState(SearchState):
    """A heap of nodes, and the `pending` grammars of the node that was popped last."""

    queue: list[SearchNode]
    pending: list[Rules] = field(default_factory=list)
    cost_bound: float = math.inf  # a grammar with this cost or more cannot improve on `best`


@dataclass
class Enumeration(Restart[EnumerationState]):
    """The deterministic enumeration."""

    max_steps: int

    def __post_init__(self) -> None:
        self.min_data_cost = _compute_min_data_cost(self.objective)
        self._evaluate_grammar(self.objective.build_one_state_grammar())
        if self.notation == "context-free":
            self._evaluate_grammar(self.objective.build_flat_grammar())

    @property
    def progress(self) -> float:
        """The used fraction of the step limit, or 1 once the best grammar is proved optimal."""
        return 1.0 if self.state.converged else min(self.state.step_count / self.max_steps, 0.99)

    def step(self) -> None:
        """Evaluate the next pending grammar, or expand the next node."""
        state = self.state
        state.step_count += 1
        if state.step_count > self.max_steps:
            cause = f"could not prove a grammar optimal in {self.max_steps:,} steps"
            remedy = "Use a smaller corpus, a higher --effort, or the default search"
            raise make_error("enumeration", cause, remedy)
        if state.pending:
            counts = dict.fromkeys(state.pending.pop(), 1.0)
            is_reduced = len(normalize_grammar(counts)) == len(counts)
            if is_reduced and has_full_coverage(self.objective, counts):
                self._evaluate_grammar(counts)
        elif not state.queue or state.queue[0].cost >= state.cost_bound:
            state.converged = True
        elif (node := heapq.heappop(state.queue)).multiset:
            state.pending = list(canonical_grammars.iter_assignments(node.template, node.multiset))
        else:
            self._expand_template(node.notation, node.template)

    def _evaluate_grammar(self, counts: RuleCounts) -> None:
        candidate = rescore_exactly(self.objective, counts, MAX_EM_ITERATIONS)
        if self.state.update_best(candidate):
            self.state.cost_bound = -candidate.log_posterior - self.min_data_cost - TIE_TOLERANCE

    def _expand_template(self, notation: Notation, template: Rules) -> None:
        def compute_cost(rules: Rules) -> float:
            self.state.step_count += 1
            return float(self.objective.compute_rule_costs(list(rules), notation).sum())

        word_count, nodes = len(self.objective.words), []
        for multiset in canonical_grammars.iter_multisets(template, word_count) if template else ():
            cost = compute_cost(canonical_grammars.fill_template(template, multiset))
            nodes.append(SearchNode(cost, notation, template, multiset))
        for extended in canonical_grammars.iter_extensions(template):
            if self._is_allowed(extended[-1], notation):
                fillings = canonical_grammars.iter_lower_bounds(extended, word_count)
                cost = min(map(compute_cost, fillings), default=math.inf)
                nodes.append(SearchNode(cost, notation, extended))
        for node in nodes:
            if node.cost < self.state.cost_bound:
                heapq.heappush(self.state.queue, node)

    def _is_allowed(self, rule: IntegerRule, notation: Notation) -> bool:
        """Return whether `rule` fits in a sentence and is in the score's normal form."""
        if notation == "regular":
            return is_regular_rule(rule)
        score, max_length = self.objective.score, self.objective.max_length
        return len(rule) - 1 <= max_length and len(score.as_priced({rule: 1.0})) == 1


def create_enumeration(objective: Objective, notation: Notation, effort: Effort) -> Enumeration:
    """Check the corpus size, and return the enumeration before its first step."""
    if () in objective.types:
        raise make_error("enumeration", "has no empty rules, but the corpus has an empty sentence")
    check_size("enumeration", "distinct words", len(objective.words), MAX_WORDS)
    check_size("enumeration", "distinct sentences", len(objective.types), MAX_SENTENCES)
    check_size("enumeration", "tokens per sentence", objective.max_length, MAX_LENGTH)
    # A regular grammar has the regular prior even in a context-free search.
    notations = [name for name in objective.score.notations if name in ("regular", notation)]
    queue = sorted(SearchNode(-math.inf, name, ()) for name in notations)
    return Enumeration(objective, notation, EnumerationState(queue), MAX_STEPS[effort])
