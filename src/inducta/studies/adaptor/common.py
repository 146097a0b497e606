"""Running `adapt`, `segment` or `morphs` in a study."""

from collections.abc import Callable

from inducta.core.result import Result, require_complete
from inducta.studies.frame import Settings


def run_learner[R: Result](
    learner: Callable[..., R], settings: Settings, *inputs: object, **overrides: object
) -> R:
    """Call `learner` with the effort and seed of `settings`; raise `RunCancelled` on Ctrl-C."""
    defaults = {"effort": settings.effort, "seed": settings.seed}
    return require_complete(learner(*inputs, **(defaults | overrides)))
