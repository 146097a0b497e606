"""The searches of one comparison: on each half of a corpus, on the whole, and on its leader."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from inducta.core.option_types import Family
from inducta.execution.context import enter_stage
from inducta.induction.comparison.scoring import Scorer
from inducta.induction.comparison.verdict import estimate_search_error, has_settled
from inducta.induction.families import RuleCounts, SearchSpace, detect_family, get_family
from inducta.induction.objective import Objective
from inducta.induction.search.approximation import approximate_by_automaton
from inducta.induction.search.grow_prune import (
    GrowPruneRestart,
    SearchConfig,
    create_restart,
    run_searches,
)
from inducta.induction.search.restart import spawn_python_rngs

type Searches = Mapping[str, Sequence[GrowPruneRestart]]
"""The restarts of each search, by the name of its family or of its initial grammar."""

SEARCH_SPACES: dict[Family, tuple[SearchSpace, SearchSpace]] = {
    "regular": ("regular", "right-linear"),
    "context-free": ("context-free", "context-free"),
}
_APPROXIMATION_STATE_COUNT = 80
_MAX_PAIRED_RESTARTS = 4  # a search with more uses them all in a challenge, to occupy a cluster
_MIN_LEAD_RATIO = 1.3  # to the search error; the excess allows for sampling error


class Phase(NamedTuple):
    """The steps of a search relative to `SearchConfig.max_steps`, and their scale if fast."""

    step_fraction: float
    max_step_scale: float
    stream_offset: int


HALVES = Phase(0.3, 1.5, 0), Phase(0.3, 1.5, 1)
WHOLE, OTHER_SCORE = Phase(0.5, 2.5, 2), Phase(2.5, 1, 4)
_APPROXIMATION, _CONTINUATION = Phase(0.5, 1, 3), Phase(0.5, 1, 5)
STREAMS_PER_RUN = 6


def _get_score(restart: GrowPruneRestart) -> tuple[int, float]:
    best = restart.state.best
    return restart.state.stage, best.log_posterior if best else -math.inf


@dataclass(frozen=True)
class SearchPlan:
    """Creates the restarts of `families`. `stream` is the first random stream of the comparison."""

    config: SearchConfig
    families: Sequence[Family]
    seed: int
    stream: int

    def _get_config(self, phase: Phase) -> SearchConfig:
        max_steps = math.ceil(phase.step_fraction * self.config.max_steps)
        return replace(self.config, max_steps=max_steps, max_step_scale=phase.max_step_scale)

    def create_searches(
        self, objective: Objective, phase: Phase, sources: Sequence[Searches] = ()
    ) -> Searches:
        """Return each family's restarts, from scratch or from the best of each of `sources`."""
        config, stream = self._get_config(phase), self.stream + phase.stream_offset
        size = max(config.restart_count // 2, 2)
        rngs = iter(spawn_python_rngs(self.seed, size * len(self.families), stream))

        def create_one(family: Family, index: int) -> GrowPruneRestart:
            space, initial = SEARCH_SPACES[family][index % 2], None
            if sources:
                source = max(sources[index % 2][family], key=_get_score)
                best = source.state.best
                space, initial = source.space, best.counts if best else source.state.initial
            first_index = index + stream * size if family == "context-free" else index // 2 + stream
            return create_restart(
                objective, space, config, next(rngs), initial, first_index, use_samples=not sources
            )

        return {family: [create_one(family, i) for i in range(size)] for family in self.families}

    def _select_challenge(
        self, scorer: Scorer, searches: Searches, phase: Phase
    ) -> tuple[SearchSpace, RuleCounts] | None:
        """Return the space and initial grammar of a search that could overturn the leader, if any.

        A context-free leader is challenged by its finite-state approximation, and then by the best
        regular grammar if the regular restarts disagree by about the lead. A small finite-state
        leader is challenged by a context-free search from it, unless that search has settled.
        """
        regular, context_free = searches["regular"], searches["context-free"]
        rival = max(regular, key=_get_score)
        leader, best_regular = (
            max([rival, *context_free], key=_get_score).state.best,
            rival.state.best,
        )
        if not (leader and best_regular and scorer.exceeds_markov_chains(leader)):
            return None
        if detect_family(leader.counts) != "context-free":
            config = self._get_config(phase)
            stall_steps = config.compute_stall_limit(scorer.objective, leader, round_count=1)
            can_stall = stall_steps < config.compute_step_limit(scorer.objective, "context-free")
            is_needed = phase is _CONTINUATION and can_stall and not has_settled(context_free)
            return ("context-free", leader.counts) if is_needed else None
        if phase is _APPROXIMATION:
            return "right-linear", approximate_by_automaton(
                leader.counts, _APPROXIMATION_STATE_COUNT
            )
        error = estimate_search_error(regular, [[r.state.best] for r in regular if r.state.best])
        is_close = leader.log_posterior - best_regular.log_posterior <= _MIN_LEAD_RATIO * error
        return (rival.space, best_regular.counts) if is_close else None

    def challenge_leader(
        self, scorer: Scorer, searches: Searches, label: str
    ) -> tuple[Searches, bool]:
        """Run and add the restarts of each challenge. Also return whether Ctrl-C stopped them."""
        count = self.config.restart_count
        size = count if count > _MAX_PAIRED_RESTARTS else 2
        for phase in (_APPROXIMATION, _CONTINUATION) if "context-free" in searches else ():
            if challenge := self._select_challenge(scorer, searches, phase):
                (space, initial), config = challenge, self._get_config(phase)
                restarts = [
                    create_restart(scorer.objective, space, config, rng, initial, use_samples=False)
                    for rng in spawn_python_rngs(self.seed, size, self.stream + phase.stream_offset)
                ]
                family = get_family(space)
                searches = {**searches, family: [*searches[family], *restarts]}
                with enter_stage(f"challenge-{phase.stream_offset}"):
                    if run_searches({family: restarts}, f"{label} for a rival"):
                        return searches, True
        return searches, False
