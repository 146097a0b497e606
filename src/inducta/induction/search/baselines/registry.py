"""The baseline searches by name."""

from collections.abc import Sequence
from typing import Any

from inducta.core.option_types import Effort, SearchName
from inducta.induction.families import Notation, RuleCounts
from inducta.induction.objective import Objective
from inducta.induction.search.baselines.annealing import create_annealing_restarts
from inducta.induction.search.baselines.base import make_error
from inducta.induction.search.baselines.chunk_merge import create_beam_search
from inducta.induction.search.baselines.enumeration import create_enumeration
from inducta.induction.search.restart import Restart


def create_baseline_restarts(
    search: SearchName,
    objective: Objective,
    notation: Notation,
    grammar: RuleCounts | None,
    effort: Effort,
    seed: int,
) -> Sequence[Restart[Any]]:
    """Return the restarts of `search`. Only annealing uses `seed` and an initial `grammar`."""
    if search == "annealing":
        return create_annealing_restarts(objective, notation, grammar, effort, seed)
    if grammar:
        raise make_error(search, "cannot start from a grammar", "Omit grammar")
    create_search = create_beam_search if search == "chunk-merge" else create_enumeration
    return [create_search(objective, notation, effort)]
