"""The default search: propose rules, fit and prune them, and accept by simulated annealing.

Each restart is a sequence of rounds. A round begins with an initial grammar and ends when it stops
improving. The search ends at the step limit, or when several rounds, from both even-numbered and
odd-numbered restarts, have reached the same best score. All families have the same stopping rule.

A large corpus is searched in stages: first a sample, and then larger ones, each from the best
grammar of the one before. The first stages are the same however large the corpus is.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, compress, count
from random import Random

import numpy as np

from inducta.core.errors import InductaError
from inducta.execution.runner import run_tasks
from inducta.induction.families import (
    RuleCounts,
    SearchSpace,
    detect_family,
    get_family,
    get_notation,
)
from inducta.induction.objective import Hypothesis, Objective
from inducta.induction.scores.bayesian import Score
from inducta.induction.search.initialization import init_from_grammar, init_grammar
from inducta.induction.search.penalized_em import build_penalty_schedule, fit_and_prune
from inducta.induction.search.proposals import propose_grammar
from inducta.induction.search.restart import Restart, SearchState, spawn_python_rngs
from inducta.induction.search.samples import compute_parsing_cost, draw_nested_samples
from inducta.stats.metropolis import accept_metropolis

MAX_SENTENCE_LENGTH = 200
"""The limit in tokens for a context-free search, whose parsing time is cubic."""


@dataclass(frozen=True)
class SearchConfig:
    """The budget and tuning of a grow-prune search. The defaults were chosen empirically."""

    restart_count: int
    max_steps: int  # per restart and stage, before `compute_step_limit`
    min_agreeing_rounds: int
    score_tolerance: float = 0.5  # nats; scores that differ by less are treated as equal
    relative_temperature: float = 0.0015  # initial temperature per nat of the current score
    initial_temperature_range: tuple[float, float] = (2.0, 30.0)  # nats
    initial_penalty_weight: float = 0.4  # multiplier of the rule costs in penalized EM
    penalty_weight_noise: float = 0.6  # standard deviation of its log, per step
    penalty_weight_range: tuple[float, float] = (0.1, 1.5)
    stalled_steps_per_rule: int = 2  # a round ends after this many steps without improvement,
    max_stalled_steps_per_round: int = 50  # plus min(sqrt(tokens), this) for each round so far
    min_steps_per_token: int = 2  # before convergence, since more data has more local optima
    small_corpus_splits: int = 15_000  # with fewer span splits, steps are fast and scaled up
    max_step_scale: float = 3.0
    large_stage_cost: int = 50_000  # tokens; a stage with a higher parsing cost has fewer steps
    large_stage_exponent: float = 1.3
    min_stage_steps: int = 5  # a sample that would get fewer is skipped

    def compute_step_limit(self, objective: Objective, space: SearchSpace) -> int:
        """Return the number of steps of a stage on the sentences of `objective`."""
        split_count = objective.sentences.split_count
        if split_count < self.small_corpus_splits:
            scale = min(self.small_corpus_splits / (split_count + 1), self.max_step_scale)
        else:
            scale = min(self.large_stage_cost / compute_parsing_cost(objective, space), 1)
            scale **= self.large_stage_exponent
        return math.ceil(self.max_steps * scale)

    def compute_stall_limit(
        self, objective: Objective, current: Hypothesis, round_count: int
    ) -> float:
        """Return the steps without improvement on `current` that end round `round_count`."""
        per_round = min(objective.token_count**0.5, self.max_stalled_steps_per_round)
        return self.stalled_steps_per_rule * len(current.counts) + round_count * per_round

    def perturb_penalty_weight(self, weight: float, rng: Random) -> float:
        """Multiply `weight` by log-normal noise, and clip it to `penalty_weight_range`."""
        minimum, maximum = self.penalty_weight_range
        return min(max(weight * rng.lognormvariate(0, self.penalty_weight_noise), minimum), maximum)

    def compute_temperature(self, log_posterior: float, progress: float) -> float:
        """Return the temperature in nats, which decreases linearly to 0 with `progress`."""
        minimum, maximum = self.initial_temperature_range
        initial = min(max(self.relative_temperature * -log_posterior, minimum), maximum)
        return initial * (1 - progress)


SEARCH_CONFIGS = {
    "quick": SearchConfig(2, 100, 2),
    "normal": SearchConfig(4, 300, 3),
    "thorough": SearchConfig(64, 1500, 8),
}


@dataclass
class RestartState(SearchState):
    """The state of a grow-prune restart."""

    rng: Random
    penalty_weight: float
    initial: RuleCounts | None  # the user's grammar, or the best grammar of the previous stage
    stage: int = 0
    current: Hypothesis | None = None  # None between rounds
    round_scores: tuple[float, ...] = ()  # the best score of each round of the stage so far
    last_improvement_step: int = 0
    best_in_family: Hypothesis | None = None  # excludes grammars of more restrictive families
    round_complete: bool = False  # pauses the restart until `run_searches` begins another round


@dataclass
class GrowPruneRestart(Restart[RestartState]):
    """One restart of the grow-prune search.

    stages : samples of increasing size. The last is `objective`.
    stage_ends : the step count at which each stage ends.
    first_init_index : selects the first initial grammar; None to use only `state.initial`.
    """

    config: SearchConfig
    space: SearchSpace
    stages: Sequence[Objective]
    stage_ends: Sequence[int]
    first_init_index: int | None

    @property
    def progress(self) -> float:
        """The used fraction of the step limit, or 1 at the end of a round of the last stage."""
        return 1.0 if self.state.round_complete else self.state.step_count / self.stage_ends[-1]

    @property
    def is_last_stage(self) -> bool:
        """Whether the grammars of `state` are scored on the whole corpus."""
        return self.state.stage == len(self.stages) - 1

    def step(self) -> None:
        """Evaluate a proposal, or begin a round. `state` is replaced, never partly updated."""
        state = replace(self.state, step_count=self.state.step_count + 1)
        if state.best and state.step_count > self.stage_ends[state.stage]:
            initial, stage = state.best.counts, state.stage + 1
            state = RestartState(state.rng, state.penalty_weight, initial, stage)
            state.step_count = self.stage_ends[stage - 1] + 1
        if state.current:
            self._evaluate_proposal(state, state.current)
        else:
            self._begin_round(state)
        self.state = state

    def _begin_round(self, state: RestartState) -> None:
        """Continue from the best grammar, or on a small corpus begin again from scratch."""
        objective, first_index = self.stages[state.stage], self.first_init_index
        initial: Hypothesis | None
        if state.initial and (first_index is None or state.stage or not state.round_scores):
            counts = state.best.counts if state.best else state.initial
            initial = init_from_grammar(objective, counts, self.space)
        else:
            index = (first_index or 0) + len(state.round_scores)
            initial = init_grammar(objective, self.space, index, state.rng)
        if initial is None:
            initial = objective.score_grammar(objective.build_one_state_grammar(), self.notation)
        state.current, state.round_scores = initial, (*state.round_scores, -math.inf)
        self._record_candidate(state, initial)

    def _evaluate_proposal(self, state: RestartState, current: Hypothesis) -> None:
        """Propose a grammar from `current`, fit it, and apply the Metropolis criterion."""
        objective, config, rng = self.stages[state.stage], self.config, state.rng
        start, end = [0, *self.stage_ends][state.stage : state.stage + 2]
        proposal = propose_grammar(current.counts, len(objective.words), self.space, rng)
        penalty_weight = config.perturb_penalty_weight(state.penalty_weight, rng)
        penalties = build_penalty_schedule(penalty_weight)
        if candidate := fit_and_prune(objective, proposal, self.notation, penalties, current):
            log_ratio = candidate.log_posterior - current.log_posterior
            progress = (state.step_count - 1 - start) / (end - start)
            temperature = config.compute_temperature(current.log_posterior, progress)
            if log_ratio > config.score_tolerance:
                state.current = candidate
                state.penalty_weight = (penalty_weight * state.penalty_weight) ** 0.5
            elif accept_metropolis(log_ratio, 1 - rng.random(), temperature):
                state.current = candidate
            self._record_candidate(state, candidate)
        stalled_steps = state.step_count - state.last_improvement_step
        if stalled_steps > config.compute_stall_limit(objective, current, len(state.round_scores)):
            state.current, state.round_complete = None, self.is_last_stage

    def _record_candidate(self, state: RestartState, candidate: Hypothesis) -> None:
        score = candidate.log_posterior
        if score > state.round_scores[-1] + self.config.score_tolerance:
            state.round_scores = (*state.round_scores[:-1], score)
            state.last_improvement_step = state.step_count
        state.update_best(candidate, tolerance=0)
        is_better = state.best_in_family is None or score > state.best_in_family.log_posterior
        if is_better and detect_family(candidate.counts) == get_family(self.space):
            state.best_in_family = candidate


def check_score_supports(score: Score, families: Sequence[str]) -> None:
    """Raise `InductaError` if `score` cannot encode the grammars of one of `families`."""
    supported = {*score.notations, *["one-state"] * ("regular" in score.notations)}
    if unsupported := [family for family in families if family not in supported]:
        raise InductaError(
            f'score "{score.name}" does not support {" or ".join(unsupported)} grammars',
            remedy="Use another score, such as integrated",
        )


def check_sentence_length(objective: Objective, method: str) -> None:
    """Raise `InductaError`, naming `method`, if a sentence exceeds `MAX_SENTENCE_LENGTH`."""
    if objective.max_length > MAX_SENTENCE_LENGTH:
        raise InductaError(
            f"a sentence has {objective.max_length:,} tokens, and the limit for {method} is"
            f" {MAX_SENTENCE_LENGTH}",
            remedy="Put each sentence on a separate line",
        )


def create_restart(
    objective: Objective,
    space: SearchSpace,
    config: SearchConfig,
    rng: Random,
    initial: RuleCounts | None = None,
    first_init_index: int | None = None,
    *,
    use_samples: bool = True,
) -> GrowPruneRestart:
    """Return a restart from the grammar `initial`, or from scratch. See `GrowPruneRestart`."""
    stages = draw_nested_samples(objective, space, np.random.default_rng(rng.getrandbits(62)))
    if initial and len(stages) > 1:
        first_init_index = None
    limits = (config.compute_step_limit(stage, space) for stage in stages[:-1])
    is_useful = (use_samples and limit >= config.min_stage_steps for limit in limits)
    stages = [*compress(stages[:-1], is_useful), objective]
    stage_ends = list(accumulate(config.compute_step_limit(stage, space) for stage in stages))
    state = RestartState(rng, config.initial_penalty_weight, initial)
    return GrowPruneRestart(
        objective, get_notation(space), state, config, space, stages, stage_ends, first_init_index
    )


def create_restarts(
    objective: Objective,
    space: SearchSpace,
    config: SearchConfig,
    seed: int,
    stream: int = 0,
    user_grammar: RuleCounts | None = None,
) -> list[GrowPruneRestart]:
    """Return the independent restarts of one search, from `user_grammar` if given."""
    rngs = spawn_python_rngs(seed, config.restart_count, stream)
    if user_grammar:  # a sample would prune the rules that only the rest of the corpus needs
        return [
            create_restart(objective, space, config, rng, user_grammar, use_samples=False)
            for rng in rngs
        ]
    return [
        create_restart(objective, space, config, rng, first_init_index=index // 2)
        for index, rng in enumerate(rngs)
    ]


def _has_converged(restarts: Sequence[GrowPruneRestart]) -> bool:
    """Return whether enough rounds of one search have reached its best score."""
    config, states = restarts[0].config, [restart.state for restart in restarts]
    threshold = max(max(state.round_scores) for state in states) - config.score_tolerance
    agreeing_counts = [sum(score > threshold for score in state.round_scores) for state in states]
    min_steps = config.min_steps_per_token * restarts[0].objective.unweighted_token_count
    min_steps = min(min_steps, sum(restart.stage_ends[-1] for restart in restarts) // 2)
    return (
        sum(agreeing_counts) >= config.min_agreeing_rounds
        and sum(state.step_count for state in states) >= min_steps
        and all(any(agreeing_counts[parity::2]) for parity in range(min(len(states), 2)))
    )


def run_searches(searches: Mapping[str, Sequence[GrowPruneRestart]], label: str) -> bool:
    """Run the restarts of all `searches` in parallel, and return whether Ctrl-C stopped them."""
    tasks = [restart for restarts in searches.values() for restart in restarts]
    round_indices = count()
    while any(task.progress < 1 for task in tasks):
        if run_tasks(tasks, f"round-{next(round_indices)}", label, holds_gil=True).interrupted:
            return True
        for restarts in searches.values():
            converged = _has_converged(restarts)
            for task in restarts:
                task.state = replace(task.state, converged=converged, round_complete=converged)
    return False
