"""Write errors that a program reports on exit, after it has written its other outputs."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar

from inducta.core.errors import InductaError
from inducta.storage.atomic_write import Writer

_ERRORS: ContextVar[list[InductaError]] = ContextVar("deferred_errors")


@contextmanager
def collect_errors() -> Iterator[list[InductaError]]:
    """Yield the list to which `defer_error` appends in the block."""
    with _ERRORS.set([]):
        yield _ERRORS.get()


def defer_error(error: InductaError) -> None:
    """Record `error` for the enclosing `collect_errors`."""
    _ERRORS.get().append(error)


@contextmanager
def defer_write_errors(output: AbstractContextManager[Writer]) -> Iterator[Writer]:
    """Yield the writer of `output`. Its first error is deferred, and later writes are ignored."""
    has_failed = False

    def write(contents: str | bytes) -> None:
        nonlocal has_failed
        if has_failed:
            return
        try:
            write_output(contents)
        except InductaError as error:
            has_failed = True
            stack.__exit__(type(error), error, None)  # closes `output` without committing it
            defer_error(error)

    with ExitStack() as stack:
        write_output = stack.enter_context(output)
        yield write
        try:
            stack.close()
        except InductaError as error:
            defer_error(error)
