"""The authors' claims, each as a predicate on an `Analysis` under one score."""

from collections.abc import Callable, Sequence

from inducta.studies.poverty_of_stimulus.analysis import Analysis
from inducta.studies.poverty_of_stimulus.rankings import Ranking

Outcome = tuple[bool, str]
"""Whether a claim holds, and the measurement that decides it."""
CONTEXT_FREE = "context-free"
MIN_ACCURACY = 0.9
_REGULAR_GRAMMARS = ("REG-N", "REG-M", "REG-B")


def _evaluate_winner(ranking: Ranking, include_searched: bool = True) -> Outcome:
    """Return whether a context-free grammar leads `ranking` by over 3 nats, and the lead."""
    result = ranking.select_family(include_searched)
    prefix = "" if result.winner == CONTEXT_FREE else f"{result.winner} "
    return result.winner == CONTEXT_FREE and result.decided, f"{prefix}by {result.margin:,.0f}"


def _find_stable_index(values: Sequence[str]) -> int:
    """Return the first index from which `values` is constant."""
    return next(index for index in range(len(values)) if len(set(values[index:])) == 1)


def _evaluate_written_winner(analysis: Analysis, score: str) -> Outcome:
    return _evaluate_winner(analysis.final_rankings[score], include_searched=False)


def _evaluate_searched_winner(analysis: Analysis, score: str) -> Outcome:
    return _evaluate_winner(analysis.final_rankings[score])


def _evaluate_default_verdict(analysis: Analysis, _: str) -> Outcome:
    return analysis.is_context_free_decided, "see below"


def _evaluate_level_winners(analysis: Analysis, score: str) -> Outcome:
    winners = [level[score].select_family().winner for level in analysis.levels]
    return winners[0] != CONTEXT_FREE and winners[-1] == CONTEXT_FREE, f"{winners[0]} first"


def _evaluate_epoch_winners(analysis: Analysis, score: str) -> Outcome:
    win_count = sum(_evaluate_winner(epoch[score])[0] for epoch in analysis.epochs)
    return win_count == len(analysis.epochs), f"{win_count} of {len(analysis.epochs)}"


def _evaluate_convergence_order(analysis: Analysis, score: str) -> Outcome:
    rankings = [epoch[score] for epoch in analysis.epochs]
    family_epoch = _find_stable_index([ranking.select_family().winner for ranking in rankings])
    winners = (ranking.entries[0] for ranking in rankings)
    grammar_epoch = _find_stable_index([f"{entry.rule_count} {entry.name}" for entry in winners])
    return family_epoch < grammar_epoch, f"epochs {family_epoch} and {grammar_epoch}"


def _evaluate_generalization(analysis: Analysis, score: str) -> Outcome:
    coverages = analysis.later_coverage[score]
    context_free = coverages["CFG-S"].type_fraction
    regular = max(coverages[name].type_fraction for name in _REGULAR_GRAMMARS)
    return context_free > regular, f"{context_free:.0%} and {regular:.0%}"


def _evaluate_question_frequency(analysis: Analysis, _: str) -> Outcome:
    fraction = analysis.complex_question_count / analysis.utterance_count
    return fraction < 0.01, f"{fraction:.3%}"


def _evaluate_context_free_fronting(analysis: Analysis, score: str) -> Outcome:
    accuracy = analysis.grammar_fronting[score]["CFG-S"][0].accuracy
    return accuracy >= MIN_ACCURACY, f"{accuracy:.0%}"


def _evaluate_regular_fronting(analysis: Analysis, score: str) -> Outcome:
    accuracy = max(analysis.grammar_fronting[score][name][0].accuracy for name in _REGULAR_GRAMMARS)
    return accuracy < MIN_ACCURACY, f"best {accuracy:.0%}"


def _evaluate_recursion(analysis: Analysis, score: str) -> Outcome:
    ranking = analysis.final_rankings[score]
    best = max(("CFG-S", "CFG-L", "CFG-DL"), key=lambda name: ranking[name].log_posterior)
    return best == "CFG-L", best


CLAIMS: dict[str, Callable[[Analysis, str], Outcome]] = {
    "Of the written grammars, a context-free one leads": _evaluate_written_winner,
    "After equal search, a context-free one leads": _evaluate_searched_winner,
    "It is decided against Markov chains, with an interval": _evaluate_default_verdict,
    "Simpler families lead on the most frequent sentences": _evaluate_level_winners,
    "A context-free one leads in every epoch": _evaluate_epoch_winners,
    "The family stops changing before the grammar does": _evaluate_convergence_order,
    "CFG-S parses more later types than any REG": _evaluate_generalization,
    "Complex questions are under 1% of the input": _evaluate_question_frequency,
    "CFG-S fronts the main auxiliary": _evaluate_context_free_fronting,
    "The regular grammars derived from it do not": _evaluate_regular_fronting,
    "Mixed recursion beats pure and depth-limited": _evaluate_recursion,
}
