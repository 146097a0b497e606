"""The built-in scores by name."""

from inducta.core.errors import InductaError, check_choice
from inducta.induction.scores.bayesian import IntegratedScore, PerforsScore, Score
from inducta.induction.scores.mdl import AdaptiveScore, DowmanScore

SCORES = {cls.name: cls() for cls in (IntegratedScore, PerforsScore, DowmanScore, AdaptiveScore)}


def as_score(score: str | Score) -> Score:
    """Return the built-in score named `score`, or `score` itself if it is a `Score`."""
    if isinstance(score, Score):
        return score
    if isinstance(score, type):
        cause = f"score must be an instance, got the class {score.__name__}"
        raise InductaError(cause, remedy=f"Pass {score.__name__}()")
    check_choice("score", score, SCORES)
    return SCORES[score]
