"""Dowman's search: small random changes to the rules, accepted by simulated annealing.

The initial grammar allows any string. The first stage minimizes only the code length of the data,
so the grammar gains rules that restrict it. The second minimizes the total, and removes rules.
Dowman gives no temperatures and only some of the moves, so the rest were chosen empirically.
"""

import math
from dataclasses import dataclass
from random import Random

from inducta.core.option_types import Effort
from inducta.grammar.integer_rules import IntegerRule, count_nonterminals
from inducta.induction.families import Notation, RuleCounts
from inducta.induction.objective import Objective
from inducta.induction.search.baselines.base import check_size, make_error, reparse_corpus
from inducta.induction.search.baselines.canonical_grammars import Rules
from inducta.induction.search.coverage import extend_coverage
from inducta.induction.search.initialization import build_one_class_grammar
from inducta.induction.search.restart import Restart, SearchState, spawn_python_rngs
from inducta.induction.search.transformations import normalize_grammar
from inducta.stats.metropolis import compute_acceptance_threshold, compute_geometric_temperature

RESTART_AND_STEP_COUNTS = {"quick": (1, 5_000), "normal": (2, 30_000), "thorough": (4, 300_000)}
MAX_TOKENS = 5_000


@dataclass(frozen=True)
class AnnealingConfig:
    """The limits and cooling schedule of one restart."""

    max_steps: int
    max_rules: int  # nothing else bounds the grammar in the first stage
    first_stage_fraction: float = 0.3  # of the steps
    temperatures: tuple[float, float] = (4.0, 0.5)  # nats, at the start and end of each stage
    em_iterations: int = 2  # per proposal


def mutate_grammar(rules: Rules, rng: Random) -> Rules:
    """Return `rules` after one random change to a random rule."""
    rule = rng.choice(rules)
    unused_symbol = min(set(range(count_nonterminals(rules) + 1)).difference(*rules))
    symbol = rng.choice([*sorted({other[0] for other in rules}), unused_symbol])
    index = rng.randrange(len(rule))
    variant = (*rule[:index], symbol, *rule[index + 1 :])
    add, change, delete = [rule, variant], [variant], list[IntegerRule]()
    interpose = [variant, (symbol, rule[index]) if index else (rule[0], symbol)]
    replacements = [add, change, delete, interpose]
    if len(rule) > 2:
        replacements.append([rng.choice([rule[:-1], (rule[0], *rule[2:])])])
    elif len(rule) == 2 and rule[1] >= 0:
        replacements.append([rng.choice([(*rule, symbol), (rule[0], symbol, rule[1])])])
    return tuple(sorted({*rules} - {rule} | {*rng.choice(replacements)}))


@dataclass
class AnnealingState(SearchState):
    """The current grammar. `rules` may include useless rules, which `useful_rules` omits."""

    rng: Random
    rules: Rules
    useful_rules: Rules = ()
    log_likelihood: float = -math.inf


@dataclass
class AnnealingRestart(Restart[AnnealingState]):
    """One run of both stages."""

    config: AnnealingConfig

    def __post_init__(self) -> None:
        self.evaluate_proposal(self.state.rules, -math.inf)

    @property
    def progress(self) -> float:
        """The used fraction of the step limit."""
        return self.state.step_count / self.config.max_steps

    def step(self) -> None:
        """Evaluate one mutation at the current temperature."""
        state, config = self.state, self.config
        state.step_count += 1
        progress, boundary = self.progress, config.first_stage_fraction
        start, length = (0, boundary) if progress < boundary else (boundary, 1 - boundary)
        stage_progress = (progress - start) / length
        temperature = compute_geometric_temperature(*config.temperatures, stage_progress)
        rules = mutate_grammar(state.rules, state.rng)
        if 0 < len(rules) <= config.max_rules:
            threshold = compute_acceptance_threshold(1 - state.rng.random(), temperature)
            self.evaluate_proposal(rules, threshold)

    def evaluate_proposal(self, rules: Rules, threshold: float) -> None:
        """Accept `rules` if they change the current stage's objective by more than `threshold`."""
        state, iterations = self.state, self.config.em_iterations
        counts, log_likelihood = normalize_grammar(dict.fromkeys(rules, 1.0)), state.log_likelihood
        if tuple(counts) != state.useful_rules:
            if not (candidate := reparse_corpus(self.objective, counts, self.notation, iterations)):
                return
            state.update_best(candidate)
            log_likelihood = candidate.log_likelihood
        log_ratio = log_likelihood - state.log_likelihood
        if self.progress >= self.config.first_stage_fraction:
            log_ratio -= self.compute_cost(rules) - self.compute_cost(state.rules)
        if log_ratio > threshold:
            state.rules, state.useful_rules = rules, tuple(counts)
            state.log_likelihood = log_likelihood

    def compute_cost(self, rules: Rules) -> float:
        """Return -log prior of `rules`."""
        return float(self.objective.compute_rule_costs(list(rules), self.notation).sum())


def create_annealing_restarts(
    objective: Objective, notation: Notation, grammar: RuleCounts | None, effort: Effort, seed: int
) -> list[AnnealingRestart]:
    """Return independent restarts, which begin with the user's `grammar` if it is given."""
    if notation != "context-free":
        raise make_error("annealing", f'requires family "context-free", got "{notation}"')
    token_count = objective.unweighted_token_count
    check_size("annealing", "tokens in distinct sentences", token_count, MAX_TOKENS)
    grammar = normalize_grammar(grammar or build_one_class_grammar(objective))
    rules = tuple(sorted(extend_coverage(objective, grammar, notation)))
    restart_count, max_steps = RESTART_AND_STEP_COUNTS[effort]
    config = AnnealingConfig(max_steps, max_rules=2 * len(rules) + 10)
    return [
        AnnealingRestart(objective, notation, AnnealingState(rng, rules), config)
        for rng in spawn_python_rngs(seed, restart_count)
    ]
