"""`inducta world`."""

from typing import Annotated

from cyclopts import Parameter

from inducta.cli.options.common import Output, Seed
from inducta.cli.output import write_text
from inducta.storage.output_formats import check_output_format
from inducta.storage.path_checks import check_outputs
lazy from inducta.data.spreadsheets.writer import SHEET_SUFFIXES
lazy from inducta.networks.worlds.sampling import format_world_sample


def world(
    name: str,
    /,
    *,
    n: Annotated[int, Parameter(name=["--number", "-n"])] = 10_000,
    complex_share: float | None = None,
    output: Output = None,
    seed: Seed = 0,
) -> None:
    """Sample training data for a network from an artificial world.

    Args:
        name: elman-1990 or elman-1991, for srn and gru; sentences or clauses, for gestalt; stories,
            for story; english, for rohde; scenes, for questions.
        n: The number of sentences, stories or scenes.
        complex_share: For elman-1991, the fraction of sentences with a relative clause (default:
            0.75).
        output: Write to this file.
    """
    check_outputs([output])
    check_output_format(output, (".txt", *SHEET_SUFFIXES))
    write_text(format_world_sample(name, n, seed=seed, complex_share=complex_share), output)
