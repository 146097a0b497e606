"""The verdict of a comparison in words: what it rests on, and what would settle it."""

import math
from collections.abc import Iterator

from inducta.induction.comparison.controls import Controls
from inducta.induction.comparison.prediction import find_best_rival
from inducta.induction.comparison.ranking import Ranking
from inducta.induction.comparison.repeats import Seating
from inducta.induction.comparison.verdict import compare_with_markov, compute_sampling_error
from inducta.stats.model_selection import DECISIVE_MARGIN, UndecidedReason, format_interval

_REMEDIES: dict[UndecidedReason, str] = {
    "weak evidence": "More data would settle it.",
    "unfinished search": "More search could still change the order. A higher --effort, or a"
    " grammar of yours to start from, may settle it.",
    "no search": "No family was searched, so this ranks only the grammars shown. Searching the"
    " families would settle it.",
    "worse prediction": "The score and the held-out prediction disagree. More data or a higher"
    " --effort may settle it.",
    "only more compact": "A finite-state source could have produced the same sentences. Data with"
    " phrases inside phrases of the same kind would settle it.",
    "depends on the score": "The error rates of a verdict are known only for the default --score"
    " and --count. Agreement with them would settle it.",
    "small corpus": "The corpus is too small for its vocabulary to show structure: most words are"
    " too rare to be classified. More data would settle it, or tags in place of the words.",
    "long lines": "Context-free grammars cannot be searched on lines this long. Dividing the lines"
    " at natural boundaries would settle it.",
    "controls": "Finite-state controls reach the same lead. More data may settle it.",
}


def describe_repeats(seating: Seating) -> str:
    """Return how the repeated sentences count under `seating`."""
    if seating.process is None:
        return "Repeats are no more frequent than chance, so every utterance counts"
    return (
        "Sentences are repeated more often than chance, so the utterances count as"
        f" {seating.tables.sum():,.0f} independent draws"
    )


def describe_remedy(ranking: Ranking) -> str | None:
    """Return why the verdict of `ranking` is undecided and what would settle it, if it is."""
    verdict, best = ranking.verdict, ranking.fits[0]
    if verdict.doubt == "weak evidence" and verdict.margin > DECISIVE_MARGIN:
        rival = next(fit for fit in ranking.fits if fit.contender.family == verdict.runner_up)
        factor = math.ceil((compute_sampling_error(best, rival) / verdict.margin) ** 2)
        if factor > 1:
            return f"If the lead is real, about {factor:,} times as much data would settle it."
    return verdict.doubt and _REMEDIES[verdict.doubt]


def describe_prediction(ranking: Ranking) -> str | None:
    """Return whether the winning family predicts better, or is only more compact."""
    winner = ranking.verdict.winner
    if not (rival := find_best_rival(ranking.predictions, winner)):
        return None
    subject = f"The {winner} family"
    low, high = rival.interval
    lead = f"{-rival.difference:,.1f} nats ({format_interval((-high, -low))})"
    if high < 0:
        return f"{subject} also predicts held-out data better than {rival.name}, by {lead}."
    if low > 0:
        deficit = f"{rival.difference:,.1f} nats ({format_interval(rival.interval)})"
        return f"{subject} is only more compact: {rival.name} predicts better, by {deficit}."
    return f"{subject} is only more compact: its held-out lead of {lead} may be chance."


def describe_embedding(ranking: Ranking) -> str:
    """Return whether the corpus needs a self-embedding grammar."""
    best = ranking.grammars[0]
    if best.family != "context-free":
        return "The best model has no self-embedding."
    if not best.grammar.self_embedding:
        return (
            "The best grammar is not self-embedding: its language is regular, and it gains only by"
            " reusing phrases."
        )
    need = (
        "No finite-state model that was found does as well"
        if ranking.verdict.decided
        else "It is not shown that the corpus needs this"
    )
    return (
        "The best grammar is self-embedding: a phrase can occur in the middle of another phrase of"
        f" the same category. {need}."
    )


def describe_markov_order(ranking: Ranking) -> str | None:
    """Return the order of the best Markov chain, and whether the corpus is more than one."""
    if not (result := compare_with_markov(ranking.fits, ranking.search_errors)):
        return None
    outcome = "is more than" if result.is_exceeded else "is not shown to be more than"
    return (
        f"The best Markov chain has order {result.order}, and the corpus {outcome} a Markov chain:"
        f" the lead of the best grammar ({result.rival}) over it is {result.margin:,.1f} nats"
        f" ({format_interval(result.interval)})."
    )


def describe_controls(controls: Controls) -> str:
    """Return the rank of the corpus's context-free lead among those of `controls`."""
    return (
        f"Of {len(controls.leads)} control corpora sampled from {controls.source},"
        f" {controls.exceeding_count} favour context-free as much as this corpus does"
        f" (p = {controls.p_value:.2g})."
    )


def iter_coverage_remarks(ranking: Ranking) -> Iterator[str]:
    """Yield a sentence for each grammar that does not parse the whole corpus."""
    for entry in ranking.grammars:
        if entry.missed:
            examples = "; ".join(" ".join(sentence) for sentence in entry.missed[:3])
            yield (
                f"{entry.name} does not parse {len(entry.missed):,} sentence types ({examples}),"
                " so it is scored in a mixture with the one-state grammar."
            )
