"""Building the execution context of a run from a learner's options.

A learner calls `configure_run`, and each `run_tasks` call in the block uses its settings. A learner
that is called in the block, as by a study, inherits every setting that it does not override.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace

from inducta.core.errors import check_minimum
from inducta.core.protocols import PathLike, ProgressCallback, Scheduler
from inducta.core.provenance import Provenance, compute_sha256
from inducta.execution.checkpoint import Checkpoint
from inducta.execution.context import get_current_context, use_context
from inducta.execution.process_pool import ProcessExecutor
lazy from inducta.execution.dask_backend import DaskExecutor


def resolve_worker_count(jobs: int | None) -> int:
    """Validate and return `jobs`, or return the number of usable cores if it is None."""
    if jobs is not None:
        check_minimum("jobs", jobs, 1)
        return jobs
    return os.process_cpu_count() or 1


@contextmanager
def configure_run(
    provenance: Provenance,
    jobs: int | None = None,
    scheduler: Scheduler | None = None,
    checkpoint: PathLike | None = None,
    progress: ProgressCallback | None = None,
) -> Iterator[None]:
    """Configure the tasks of a block. `provenance` must cover all that determines their result."""
    parent, run_id = get_current_context(), compute_sha256(repr(provenance))
    worker_count = resolve_worker_count(parent.jobs if jobs is None else jobs)
    context = replace(
        parent,
        jobs=worker_count,
        progress=progress or parent.progress,
        key_prefix=f"{parent.key_prefix}{run_id[:12]}/",
    )
    with ExitStack() as stack:
        if checkpoint:
            opened = Checkpoint(checkpoint, run_id)
            context = replace(context, checkpoint=opened, key_prefix="")
            stack.callback(opened.save)
        if worker_count != parent.jobs:
            pool = stack.enter_context(closing(ProcessExecutor(worker_count)))
            context = replace(context, process_pool=pool)
        if scheduler is not None:
            cluster = stack.enter_context(closing(DaskExecutor(scheduler)))
            context = replace(context, cluster=cluster)
        stack.enter_context(use_context(context))
        yield
