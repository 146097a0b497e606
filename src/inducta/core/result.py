"""The interface that the result of every learner and evaluation implements."""

from dataclasses import asdict
from typing import Any, Protocol, runtime_checkable

from inducta.core.errors import RunCancelled
from inducta.core.provenance import Provenance

type JsonObject = dict[str, Any]


class Interruptible(Protocol):
    """The outcome of a computation that Ctrl-C can stop early."""

    @property
    def interrupted(self) -> bool:
        """Whether Ctrl-C stopped the run early, so that the result is partial."""


@runtime_checkable
class Result(Interruptible, Protocol):
    """The return value of a learner or an evaluation."""

    @property
    def provenance(self) -> Provenance:
        """The input hash, options, seed and version that produced the result."""

    def to_json(self) -> JsonObject:
        """Return JSON-serializable values, including `provenance` and `interrupted`."""


def serialize_metadata(result: Result) -> JsonObject:
    """Return the keys that the `to_json` of every result includes."""
    return {"interrupted": result.interrupted, "provenance": asdict(result.provenance)}


def require_complete[R: Interruptible](result: R) -> R:
    """Return `result`, or raise `RunCancelled` if it was interrupted."""
    if result.interrupted:
        raise RunCancelled
    return result
