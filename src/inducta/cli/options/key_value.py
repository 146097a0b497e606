"""Parsing of repeatable NAME=VALUE options."""

from collections.abc import Iterable

from inducta.core.errors import InductaError


def parse_key_values(option: str, arguments: Iterable[str] | None, example: str) -> dict[str, str]:
    """Return the `arguments` of `option` as a dictionary. Error messages quote `example`."""
    values = {}
    for argument in arguments or ():
        name, _, value = map(str.strip, argument.partition("="))
        if not (name and value):
            cause = f'{option} must be NAME=VALUE, got "{argument}"'
            raise InductaError(cause, remedy=f"For example: {option} '{example}'")
        values[name] = value
    return values
