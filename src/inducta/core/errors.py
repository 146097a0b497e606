"""Exceptions for invalid input and for cancellation, and checks on parameter values."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from os import PathLike

_MAX_LISTED_CHOICES = 20


class InductaError(ValueError):
    """Invalid input. The message gives the file, line, cause and remedy where they are known."""

    def __init__(
        self,
        cause: str,
        *,
        file: str | PathLike[str] | None = None,
        line: int | None = None,
        remedy: str | None = None,
    ) -> None:
        self.cause, self.file, self.line, self.remedy = cause, file, line, remedy
        super().__init__(cause)

    def __str__(self) -> str:
        location = ", ".join(map(str, filter(None, [self.file, self.line and f"line {self.line}"])))
        message = f"{location}: {self.cause}" if location else self.cause
        return f"{message}. {self.remedy}." if self.remedy else f"{message}."


class RunCancelled(KeyboardInterrupt):
    """The run was cancelled before it had a result. `except KeyboardInterrupt` catches it too."""


@contextmanager
def add_error_location(path: str | PathLike[str] | None, line: int | None = None) -> Iterator[None]:
    """Set the file, and the line if given, of any `InductaError` raised in the block."""
    try:
        yield
    except InductaError as error:
        line = line or error.line
        raise InductaError(error.cause, file=path, line=line, remedy=error.remedy) from error


def check_choice(parameter: str, value: str, choices: Iterable[str]) -> None:
    """Raise `InductaError`, suggesting the closest match, unless `value` is in `choices`."""
    names = list(choices)
    if value in names:
        return
    quoted = [f'"{name}"' for name in names[:_MAX_LISTED_CHOICES]]
    if len(names) > len(quoted):
        quoted.append(f"one of {len(names) - len(quoted):,} others")
    expected = " or ".join(filter(None, [", ".join(quoted[:-1]), *quoted[-1:]])) or "omitted"
    closest = get_close_matches(str(value), names, n=1)
    remedy = f'The closest match is "{closest[0]}"' if closest else None
    raise InductaError(f'{parameter} must be {expected}, got "{value}"', remedy=remedy)


def check_minimum(parameter: str, value: float, minimum: float) -> None:
    """Raise `InductaError` if `value` is below `minimum` or is NaN."""
    if not value >= minimum:
        raise InductaError(f"{parameter} must be at least {minimum}, got {value}")


def check_range(parameter: str, value: float, minimum: float, maximum: float) -> None:
    """Raise `InductaError` unless `minimum` <= `value` <= `maximum`."""
    if not minimum <= value <= maximum:
        raise InductaError(f"{parameter} must be from {minimum:,} to {maximum:,}, got {value}")
