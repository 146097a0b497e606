"""One complete comparison on one corpus: search, cross-validation, ranking and checks.

1. The utterances are divided at random into two halves, and each family is searched on each half.
2. Each half's best models predict the other half.
3. Each half's best grammars are searched further on the whole corpus, independently, and ranked.
   Further searches first challenge the leading grammar from the other family.
4. With another score, or with types, they are searched and ranked once more. That ranking is
   decided only if step 3 decided for the same family, since only step 3 has known error rates.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from inducta.core.array_types import Floats
from inducta.core.errors import InductaError
from inducta.core.option_types import Family, RepeatMode
from inducta.data.corpora.corpus import Sentence
from inducta.execution.context import enter_stage
from inducta.execution.task import spawn_rngs
from inducta.grammar.grammar import Grammar
from inducta.induction.comparison.prediction import (
    Prediction,
    Predictor,
    compare_predictions,
    find_best_rival,
)
from inducta.induction.comparison.ranking import Ranking, rank_grammars
from inducta.induction.comparison.scoring import Fit, Scorer
from inducta.induction.comparison.searches import (
    HALVES,
    OTHER_SCORE,
    SEARCH_SPACES,
    STREAMS_PER_RUN,
    WHOLE,
    Searches,
    SearchPlan,
)
from inducta.induction.families import detect_family
from inducta.induction.objective import Objective
from inducta.induction.scores.bayesian import Score
from inducta.induction.scores.registry import SCORES
from inducta.induction.search.grow_prune import SEARCH_CONFIGS, SearchConfig, run_searches
from inducta.induction.search.rescoring import rescore_grammar
from inducta.stats.model_selection import DECISIVE_MARGIN

MIN_TOKENS_PER_WORD = 20
"""With fewer tokens for each distinct word, a corpus cannot show that it lacks structure."""


class _Half(NamedTuple):
    """The scorer of half of the utterances, the searches on it, and the other half."""

    scorer: Scorer
    searches: Searches
    held_out: Mapping[Sentence, float]


@dataclass(frozen=True)
class Procedure:
    """The options of a comparison, which can be run on any corpus.

    config : None to search nothing. Otherwise `grammars` and `families` are searched.
    families : omits context-free if the lines are too long for that search.
    """

    score: Score
    count: RepeatMode
    grammars: Mapping[str, Grammar]
    config: SearchConfig | None
    seed: int
    families: tuple[Family, ...] = tuple(SEARCH_SPACES)

    @property
    def is_standard(self) -> bool:
        """Whether the score and the treatment of repeats are those with known error rates."""
        return self.score is SCORES["integrated"] and self.count != "types"

    def create_scorer(self, types: Mapping[Sentence, int]) -> Scorer:
        """Return the scorer of the sentence `types` under `score` and `count`."""
        weights = dict.fromkeys(types, 1) if self.count == "types" else types
        return Scorer(Objective(weights, self.score), self.count == "inferred")

    def _create_plan(self, stream: int) -> SearchPlan:
        families = self.families if self.config else ()
        return SearchPlan(self.config or SEARCH_CONFIGS["quick"], families, self.seed, stream)

    def _split_corpus(self, corpus: Objective, stream: int) -> list[_Half]:
        """Return the two halves of `corpus`, or none if one of them would have no token."""
        (rng,) = spawn_rngs(self.seed, 1, stream)
        frequencies = corpus.frequencies.astype(np.int64)
        first = rng.binomial(frequencies, 0.5).astype(float)
        parts = [first, corpus.frequencies - first]
        if not all(part @ list(map(len, corpus.types)) for part in parts):
            return []
        objectives, halves = [corpus.reweight(part) for part in parts], []
        for index, (objective, other) in enumerate(zip(objectives, objectives[::-1], strict=True)):
            scorer = Scorer(objective, self.count != "tokens")
            searches = self._create_plan(stream).create_searches(scorer.objective, HALVES[index])
            halves.append(
                _Half(scorer, searches, dict(zip(other.types, other.frequencies, strict=True)))
            )
        return halves

    def _fit_half(self, half: _Half) -> dict[str, Fit]:
        """Return the best model of each kind on `half`, by the name of the kind."""
        scorer = half.scorer
        fits = {fit.contender.name: fit for fit in scorer.fit_baselines()}
        fits |= zip(("unigram", "markov"), scorer.fit_markov_chains(only_best=True), strict=False)
        for name, grammar in self.grammars.items():
            try:
                fits[name] = scorer.fit_user_grammar(grammar, name)
            except InductaError:  # it parses no sentence of this half
                continue
        states = [restart.state for search in half.searches.values() for restart in search]
        candidates = filter(None, (h for s in states for h in (s.best, s.best_in_family)))
        by_family = {
            detect_family(entry.counts): entry
            for entry in sorted(candidates, key=lambda entry: entry.log_posterior)
        }
        for family in filter(by_family.__contains__, self.families):
            best = rescore_grammar(scorer.objective, by_family[family].counts)
            if detect_family(best.counts) == family:
                fits[family] = scorer.fit_hypothesis(best, family)
        return fits

    def _run_standard(
        self, types: Mapping[Sentence, int], stream: int, label: str
    ) -> tuple[Ranking, Searches]:
        """Run steps 1 to 3. Return the ranking, and the searches on the whole corpus."""
        corpus = Objective(types, SCORES["integrated"])
        halves = self._split_corpus(corpus, stream)
        by_space = defaultdict(list)  # only restarts with one objective and space can agree
        for index, half in enumerate(halves):
            for restart in (restart for search in half.searches.values() for restart in search):
                by_space[f"{restart.space}-{index}"].append(restart)
        with enter_stage("halves"):
            interrupted = run_searches(by_space, f"{label} each half")
        half_fits = [] if interrupted else list(map(self._fit_half, halves))

        best_fits = [
            max(fits.values(), key=lambda f: f.contender.log_posterior) for fits in half_fits
        ]
        is_independent = bool(best_fits) and not any(fit.seating.process for fit in best_fits)
        infers_repeats = self.count != "tokens" and not interrupted  # it needs the Markov chains
        scorer = Scorer(corpus, infers_repeats, is_independent)
        sources = [half.searches for half in halves]
        plan = self._create_plan(stream)
        searches = plan.create_searches(scorer.objective, WHOLE, sources)
        with enter_stage("whole"):
            interrupted = interrupted or run_searches(searches, label)
        if not interrupted:
            searches, interrupted = plan.challenge_leader(scorer, searches, label)
        grammars = self.grammars if self.is_standard or not self.config else {}
        ranking = rank_grammars(
            scorer,
            grammars,
            self.config,
            searches,
            seed=self.seed,
            stream=stream,
            label=label,
            interrupted=interrupted,
        )
        if half_fits and not ranking.interrupted:
            predictions = _cross_validate(halves, half_fits, ranking.verdict.winner)
            ranking = replace(ranking, predictions=predictions)
        return self._check_verdict(ranking, corpus), searches

    def _check_verdict(self, ranking: Ranking, corpus: Objective) -> Ranking:
        """Withdraw a decision that the margin alone does not justify."""
        verdict, best = ranking.verdict, ranking.grammars[0]
        rival = find_best_rival(ranking.predictions, verdict.winner)
        if self.config is None:
            verdict = verdict.add_doubt("no search", "regular", "context-free")
        elif "context-free" not in self.families:
            verdict = verdict.add_doubt("long lines", "context-free")
        if rival and rival.interval[0] > DECISIVE_MARGIN and verdict.winner != "flat":
            verdict = verdict.add_doubt("worse prediction", rival.family)
        if verdict.winner != "context-free":
            if self.config and corpus.token_count < MIN_TOKENS_PER_WORD * len(corpus.words):
                verdict = replace(verdict, doubt=None).add_doubt("small corpus", *self.families)
        elif not (best.grammar.self_embedding or (rival and rival.interval[1] < 0)):
            verdict = verdict.add_doubt("only more compact", "regular")
        return replace(ranking, verdict=verdict)

    def run(
        self, types: Mapping[Sentence, int], run_index: int = 0, label: str = "Searching"
    ) -> tuple[Ranking, Ranking]:
        """Return the ranking of the sentence `types`, and the standard one, which may be the same.

        run_index : selects the random streams.
        """
        stream = STREAMS_PER_RUN * run_index
        standard, searches = self._run_standard(types, stream, label)
        if self.is_standard:
            return standard, standard
        skips_repeats = standard.interrupted and self.count == "inferred"
        scorer = (replace(self, count="tokens") if skips_repeats else self).create_scorer(types)
        sources = [{family: search[i::2] for family, search in searches.items()} for i in (0, 1)]
        ranking = rank_grammars(
            scorer,
            self.grammars,
            self.config,
            self._create_plan(stream).create_searches(scorer.objective, OTHER_SCORE, sources),
            seed=self.seed,
            stream=stream,
            stage="requested",
            label=f"{label} again",
            interrupted=standard.interrupted,
        )
        verdict, expected = ranking.verdict, standard.verdict
        if not expected.decided or expected.winner != verdict.winner:
            doubt = expected.doubt if expected.winner == verdict.winner else None
            verdict = verdict.add_doubt(doubt or "depends on the score", *expected.contenders)
        return replace(ranking, verdict=verdict, predictions=standard.predictions), standard


def _cross_validate(
    halves: Sequence[_Half], half_fits: Sequence[Mapping[str, Fit]], winner: str
) -> tuple[Prediction, ...]:
    """Predict each half from the other, with each kind of model that both halves have."""
    predictors = [Predictor(half.scorer.corpus, half.held_out) for half in halves]
    log_probs: dict[tuple[str, Family], Floats] = {}
    for name, fit in half_fits[0].items():
        if name in half_fits[1]:
            pairs = zip(predictors, half_fits, strict=True)
            parts = [predictor.predict_sentences(fits[name]) for predictor, fits in pairs]
            log_probs[name, fit.contender.family] = np.concatenate(parts)
    frequencies = np.concatenate([predictor.frequencies for predictor in predictors])
    return compare_predictions(log_probs, frequencies, winner)
