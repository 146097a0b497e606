"""The execution context: the workers, checkpoint and progress callback of the current run."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace

from inducta.core.protocols import ProgressCallback
from inducta.execution.checkpoint import Checkpoint
from inducta.execution.executor import Executor


@dataclass(frozen=True)
class ExecutionContext:
    """The settings of a run that do not affect its result."""

    jobs: int | None = None
    cluster: Executor | None = None
    process_pool: Executor | None = None
    checkpoint: Checkpoint | None = None
    progress: ProgressCallback | None = None
    is_cancelled: Callable[[], bool] = lambda: False
    """Inside a task, whether the run that submitted the task has been cancelled."""
    key_prefix: str = ""
    """The names of the enclosing stages, as a prefix of checkpoint keys."""


_CONTEXT: ContextVar[ExecutionContext] = ContextVar("execution_context")


def get_current_context() -> ExecutionContext:
    """Return the innermost context of the calling thread."""
    return _CONTEXT.get(ExecutionContext())


@contextmanager
def use_context(context: ExecutionContext) -> Iterator[ExecutionContext]:
    """Make `context` the current context in the block."""
    with _CONTEXT.set(context):
        yield context


def report_progress(label: str, fraction: float) -> None:
    """Call the progress callback of the current context, if it has one."""
    if progress := get_current_context().progress:
        progress(label, fraction)


def enter_stage(stage: str) -> AbstractContextManager[ExecutionContext]:
    """Return a context manager that prefixes the checkpoint keys of its block with `stage`.

    Stage names must be unique within the enclosing stage. A repeated one runs without a checkpoint,
    so that it never resumes from the state of the first.
    """
    parent = get_current_context()
    context = replace(parent, key_prefix=f"{parent.key_prefix}{stage}/")
    if parent.checkpoint and not parent.checkpoint.claim_prefix(context.key_prefix):
        context = replace(context, checkpoint=None)
    return use_context(context)


def run_with_checkpoint[Value](stage: str, function: Callable[[], Value]) -> Value:
    """Return `function()`, memoized in the checkpoint in place of the states of its tasks.

    `stage` must identify any input that the run's provenance does not cover.
    """
    with enter_stage(stage) as context:
        key, checkpoint = context.key_prefix, context.checkpoint
        if checkpoint and key in checkpoint:
            return checkpoint[key]
        value = function()
    if checkpoint:
        checkpoint.delete_prefix(key)
        checkpoint[key] = value
        checkpoint.save_if_due()
    return value
