"""Ranking the results of searches together with the baselines and the user's grammars."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from inducta.core.option_types import Family
from inducta.execution.context import enter_stage
from inducta.grammar.grammar import Grammar
from inducta.induction.comparison.prediction import Prediction
from inducta.induction.comparison.scoring import Fit, Scorer
from inducta.induction.comparison.searches import Searches
from inducta.induction.comparison.verdict import (
    check_context_free_search,
    estimate_search_error,
    select_family,
)
from inducta.induction.families import detect_family, detect_notation
from inducta.induction.objective import Hypothesis
from inducta.induction.search.grow_prune import SearchConfig, create_restarts, run_searches
from inducta.induction.search.rescoring import Contender, encode_grammar, rescore_restart
from inducta.induction.search.restart import TIE_TOLERANCE, RestartSummary
from inducta.stats.model_selection import ModelSelectionResult


@dataclass(frozen=True)
class Ranking:
    """The fits in descending order of log posterior, and the selected family.

    search_errors : by grammar name, the nats that further search might gain.
    predictions : the cross-validated log likelihood of each kind of model, best first.
    """

    fits: tuple[Fit, ...] = field(repr=False)
    verdict: ModelSelectionResult
    restarts: tuple[RestartSummary, ...]
    interrupted: bool
    search_errors: Mapping[str, float]
    predictions: tuple[Prediction, ...] = ()

    @property
    def grammars(self) -> tuple[Contender, ...]:
        """The scored grammars, best first."""
        return tuple(fit.contender for fit in self.fits)

    @property
    def best_by_family(self) -> dict[Family, Contender]:
        """The best grammar of each family, best first."""
        best: dict[Family, Contender] = {}
        for contender in self.grammars:
            best.setdefault(contender.family, contender)
        return best

    @property
    def context_free_lead(self) -> float:
        """The best context-free log posterior (-inf if none) minus the best of other families."""
        best = self.best_by_family
        others = [entry.log_posterior for family, entry in best.items() if family != "context-free"]
        return (
            best["context-free"].log_posterior - max(others)
            if "context-free" in best
            else -math.inf
        )


def rank_grammars(
    scorer: Scorer,
    grammars: Mapping[str, Grammar],
    config: SearchConfig | None,
    family_searches: Searches | None = None,
    *,
    seed: int,
    stream: int = 0,
    stage: str = "search",
    label: str = "",
    interrupted: bool = False,
) -> Ranking:
    """Run `family_searches`, and rank their results with the baselines and `grammars`.

    config : if given, a search also starts from each of `grammars`.
    stage, label : name the search in the checkpoint (see `enter_stage`) and in the progress bar.
    interrupted : whether to skip the searches and the Markov chains, which take seconds.
    """
    objective = scorer.objective
    fixed = [*scorer.fit_baselines(), *([] if interrupted else scorer.fit_markov_chains())]
    fixed += [scorer.fit_user_grammar(grammar, name) for name, grammar in grammars.items()]
    fits, searches = {fit.contender.name: fit for fit in fixed}, dict(family_searches or {})
    for name, grammar in grammars.items():
        rules, _ = encode_grammar(objective, grammar)
        if config and (notation := detect_notation(rules)) != "flat":
            searches[name] = create_restarts(objective, notation, config, seed, stream, rules)
    if not interrupted:
        with enter_stage(stage):
            interrupted = run_searches(searches, label)

    best: dict[str, Hypothesis] = {}
    search_errors: dict[str, float] = {}
    for search, restarts in searches.items():
        rescored = [rescore_restart(restart, interrupted) for restart in restarts]
        for candidate in (hypothesis for hypotheses in rescored for hypothesis in hypotheses):
            name = f"{search}, searched" if search in grammars else detect_family(candidate.counts)
            if name not in best or candidate.log_posterior > best[name].log_posterior:
                best[name] = candidate
        name = f"{search}, searched" if search in grammars else search
        search_errors[name] = estimate_search_error(restarts, rescored)
    for name, hypothesis in best.items():
        fit, current = scorer.fit_hypothesis(hypothesis, name), fits.get(name)
        log_posterior = fit.contender.log_posterior - TIE_TOLERANCE
        if not current or log_posterior > current.contender.log_posterior:
            fits[name] = fit

    ranked = tuple(sorted(fits.values(), key=lambda fit: -fit.contender.log_posterior))
    verdict = select_family(ranked, search_errors, finished=not interrupted)
    if context_free := searches.get("context-free"):
        verdict = check_context_free_search(
            verdict, ranked, context_free, search_errors["context-free"]
        )
    return Ranking(
        ranked,
        verdict,
        tuple(restart.to_summary(search) for search in searches for restart in searches[search]),
        interrupted,
        search_errors,
    )
