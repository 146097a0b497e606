"""The metadata that makes a result reproducible."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

from inducta.core.version import __version__


@dataclass(frozen=True)
class Provenance:
    """The input hash, options, seed and Inducta version that produced a result."""

    input_sha256: str
    options: Mapping[str, object]
    seed: int | None = None
    version: str = __version__


def compute_sha256(contents: str | bytes) -> str:
    """Return the hexadecimal SHA-256 digest of `contents`. Text is encoded as UTF-8."""
    return hashlib.sha256(contents.encode() if isinstance(contents, str) else contents).hexdigest()
