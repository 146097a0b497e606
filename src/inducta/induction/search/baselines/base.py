"""Scoring and input checks that the baseline searches share."""

from inducta.core.errors import InductaError
from inducta.induction.families import Notation, RuleCounts
from inducta.induction.objective import Hypothesis, Objective
from inducta.induction.search.penalized_em import rescore_exactly
from inducta.induction.search.transformations import normalize_grammar


def has_full_coverage(objective: Objective, counts: RuleCounts) -> bool:
    """Return whether the grammar `counts` parses every sentence."""
    return bool(counts and objective.compute_parsed_mask(counts).all())


def reparse_corpus(
    objective: Objective, counts: RuleCounts, notation: Notation, iterations: int
) -> Hypothesis | None:
    """Score the rules of `counts` that the corpus uses. Return None if a sentence has no parse."""
    if not has_full_coverage(objective, counts := normalize_grammar(counts)):
        return None
    return rescore_exactly(objective, counts, iterations, notation)


def make_error(search: str, cause: str, remedy: str = "Use the default search") -> InductaError:
    """Return the error for an input that the baseline `search` does not support."""
    return InductaError(f'search "{search}" {cause}', remedy=remedy)


def check_size(search: str, unit: str, size: int, maximum: int) -> None:
    """Raise `InductaError` if `size` exceeds `maximum`, beyond which `search` runs for hours."""
    if size > maximum:
        raise make_error(search, f"supports at most {maximum:,} {unit}, got {size:,}")
