"""The constants of the ARPA format, and its detection."""

import os
import re

from inducta.core.protocols import PathLike
from inducta.storage.output_formats import ARPA_SUFFIXES
from inducta.storage.text_decoding import select_encoding

START_TOKEN = "<s>"
LOG10_ZERO = -99.0
"""The value that stands for the logarithm of 0."""
MAX_ARPA_BYTES = 5 * 10**9
"""The maximum uncompressed size of an ARPA file."""
_SNIFFED_BYTES = 2**16
_HEADER = re.compile(r"(?:^|[\n\r])[ \t\ufeff]*\\data\\\s+ngram\s", re.IGNORECASE)


def has_arpa_header(data: bytes) -> bool:
    """Return whether the `\\data\\` section begins near the start of `data`."""
    head = data[:_SNIFFED_BYTES]
    return bool(_HEADER.search(head.decode(select_encoding(head, None), "replace")))


def has_arpa_suffix(path: PathLike) -> bool:
    """Return whether the extension of `path` is that of an ARPA file."""
    return os.fspath(path).lower().endswith(ARPA_SUFFIXES)
