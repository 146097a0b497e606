"""The options of every command that searches or samples."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from inducta.cli.entry_point import INTERRUPTED_STATUS
from inducta.cli.options.common import CheckpointFile, Jobs, Seed
from inducta.cli.output import print_warning, show_progress
from inducta.core.option_types import Effort


@Parameter(name="*", group="Running")
@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """The execution options of a learner. Commands default to `DEFAULT_RUN_OPTIONS`."""

    effort: Annotated[Effort, Parameter(help="The number of restarts and steps.")] = "normal"
    seed: Seed = 0
    jobs: Jobs = None
    scheduler: Annotated[
        str | None, Parameter(help="Run on the Dask cluster at this address, which you must trust.")
    ] = None
    checkpoint: CheckpointFile = None

    @contextmanager
    def as_keywords(self) -> Iterator[dict[str, Any]]:
        """Yield the options as a learner's keyword arguments, and show progress in the block."""
        with show_progress() as progress:
            yield vars(self) | {"progress": progress}


def resolve_output_path(output: Path | None, interrupted: bool) -> Path | None:
    """Return `output`, or None if an `interrupted` result would overwrite an existing file."""
    if output and interrupted and output.exists():
        print_warning(f"{output} was not overwritten, because the run was interrupted.")
        return None
    return output


def report_interruption(interrupted: bool, checkpoint: Path | None) -> int:
    """Return the exit status. If `interrupted`, also print how to resume from `checkpoint`."""
    if interrupted and checkpoint:
        print_warning("Stopped. Repeat the command to resume from the checkpoint.")
    elif interrupted:
        print_warning("Stopped. A run with --checkpoint FILE can be resumed.")
    return INTERRUPTED_STATUS if interrupted else 0
