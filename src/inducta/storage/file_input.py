"""Reading the bytes of an input file or of standard input."""

import os
import sys

from inducta.core.errors import InductaError
from inducta.core.protocols import PathLike
from inducta.storage.decompression import (
    MAX_BYTES,
    InputFile,
    LimitOverride,
    check_size,
    decompress_gzip,
    is_zip,
    read_stream,
    read_zip_members,
)

MODEL_DOCUMENT_NAME = "inducta.json"
"""The first member of a model archive."""
_ZIP_HEADER_BYTES = 30
"""The fixed-size part of a zip member's header, which the member's name follows."""


def read_file(path: PathLike, get_limit: LimitOverride | None = None) -> InputFile:
    """Read `path` (standard input for `-`), decompressing gzip or a zip with a single member."""
    name = "standard input" if path == "-" else os.fspath(path)
    try:
        data = (
            read_stream(sys.stdin.buffer, MAX_BYTES, name)
            if path == "-"
            else _read_raw(name, get_limit)
        )
    except OSError as error:
        raise InductaError(f"cannot be read ({error.strerror or error})", file=name) from error
    file = decompress_gzip(InputFile(name, data), get_limit)
    if not is_zip(file.data) or is_model_archive(file.data):
        return file
    return next(iter(read_zip_members(file, lambda names: names if len(names) == 1 else [])), file)


def _read_raw(path: str, get_limit: LimitOverride | None) -> bytes:
    with open(path, "rb") as stream:
        if is_model_archive(stream.peek()):  # no limit: any model that was saved must load
            return stream.read()
        limit = (get_limit and get_limit(stream.peek())) or MAX_BYTES
        check_size(os.path.getsize(path), limit, path)
        return read_stream(stream, limit, path)


def is_model_archive(data: bytes) -> bool:
    """Return whether `data` starts like a model archive. The rest is not validated."""
    return is_zip(data) and data.startswith(MODEL_DOCUMENT_NAME.encode(), _ZIP_HEADER_BYTES)


def read_bytes(path: PathLike) -> bytes:
    """Return the contents of `read_file(path)`."""
    return read_file(path).data
