"""The saved-model format: a zip archive of one JSON document and NumPy arrays.

`numpy.load` opens it as an `.npz` file. Nothing is pickled, so loading runs no code.
"""

import io
import json
import math
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from tokenize import TokenError
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from inducta.core.errors import InductaError
from inducta.core.protocols import PathLike
from inducta.core.version import __version__
from inducta.storage.atomic_write import Writer, open_atomic
from inducta.storage.decompression import MAX_BYTES, check_total_size, read_member
from inducta.storage.file_input import MODEL_DOCUMENT_NAME, is_model_archive, read_bytes

FORMAT_VERSION = 2
"""The latest format. It is incremented whenever an older Inducta would misread a file."""

_CORRUPTION_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, SyntaxError, TokenError),
    *(ArithmeticError, AttributeError, LookupError, TypeError, ValueError),
)


@dataclass(frozen=True)
class SerializedModel:
    """The kind of a model, its JSON-serializable fields, and its numeric arrays."""

    kind: str
    fields: Mapping[str, Any]
    arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    format_version: int = 1
    """The earliest format that can represent the model."""


def write_archive(path: PathLike, model: SerializedModel, *, compressed: bool = True) -> None:
    """Write `model` to `path`. Equal models produce identical bytes."""
    document = {
        "format_version": model.format_version,
        "inducta_version": __version__,
        "kind": model.kind,
        "arrays": list(model.arrays),
        "fields": dict(model.fields),
    }
    text = json.dumps(document, ensure_ascii=False).encode()
    if len(text) + sum(array.nbytes for array in model.arrays.values()) > MAX_BYTES // 2:
        compressed = False  # the decompression limit does not apply to an uncompressed archive
    with open_atomic(path) as write, zipfile.ZipFile(_WriterStream(write), "w") as archive:
        archive.writestr(_make_member(MODEL_DOCUMENT_NAME, compressed), text)
        for name, array in model.arrays.items():
            member = _make_member(f"{name}.npy", compressed)
            with archive.open(member, "w", force_zip64=True) as stream:
                np.save(stream, array, allow_pickle=False)


class _WriterStream(io.RawIOBase):
    """An unseekable stream that passes its data to `write`, without buffering the archive."""

    def __init__(self, write: Writer) -> None:
        self._write = write

    def write(self, data: Any) -> int:
        self._write(data)
        return len(data)


def _make_member(name: str, compressed: bool) -> zipfile.ZipInfo:
    """Return a member header with a fixed timestamp."""
    member = zipfile.ZipInfo(name)
    member.compress_type = zipfile.ZIP_DEFLATED if compressed else zipfile.ZIP_STORED
    return member


@contextmanager
def translate_load_errors(name: PathLike) -> Iterator[None]:
    """Convert errors from missing or malformed fields to an `InductaError` for the file `name`."""
    try:
        yield
    except InductaError as error:
        raise InductaError(error.cause, file=name, remedy=error.remedy) from error
    except _CORRUPTION_ERRORS as error:
        cause = f"this saved model is corrupt ({error})"
        raise InductaError(cause, file=name, remedy="Copy or save it again") from error


def decode_archive(data: bytes, name: PathLike, kind: str | None = None) -> SerializedModel:
    """Decode the contents of the file `name`. If `kind` is given, the model must be of it."""
    if not is_model_archive(data):
        raise InductaError("this is not a model saved by Inducta", file=name)
    with translate_load_errors(name), zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_total_size(archive.infolist(), str(name), max(MAX_BYTES, len(data)))
        document = json.loads(read_member(archive, archive.getinfo(MODEL_DOCUMENT_NAME)))
        if document["format_version"] > FORMAT_VERSION:
            raise InductaError(
                f"this model is in format {document['format_version']}, "
                f"and Inducta {__version__} reads formats up to {FORMAT_VERSION}",
                remedy="Upgrade Inducta",
            )
        if kind is not None and document["kind"] != kind:
            raise InductaError(f"expected a saved {kind}, got a saved {document['kind']}")
        arrays = {
            key: _decode_array(key, read_member(archive, archive.getinfo(f"{key}.npy")))
            for key in dict.fromkeys(document["arrays"])
        }
        return SerializedModel(document["kind"], document["fields"], arrays)


def _decode_array(name: str, data: bytes) -> NDArray[Any]:
    """Decode `.npy` data. NumPy allocates the shape in the header, so that is checked first."""
    stream, npy = io.BytesIO(data), np.lib.format
    is_version_1 = npy.read_magic(stream) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_version_1 else npy.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    if math.prod(shape) * dtype.itemsize != len(data) - stream.tell():
        raise ValueError(f"the size of {name} does not match the shape {shape} in its header")
    return np.load(io.BytesIO(data), allow_pickle=False)


def read_archive(path: PathLike, kind: str | None = None) -> SerializedModel:
    """Read the model at `path`. If `kind` is given, the model must be of it."""
    return decode_archive(read_bytes(path), path, kind)


class SerializableModel(ABC):
    """A model that is saved as a model archive."""

    kind: ClassVar[str]

    @abstractmethod
    def serialize(self) -> SerializedModel:
        """Return the fields and arrays of the model."""

    @classmethod
    @abstractmethod
    def deserialize(cls, serialized: SerializedModel) -> Self:
        """Validate the output of `serialize`, and reconstruct the model."""

    def save(self, path: PathLike) -> None:
        """Write the model to `path`."""
        write_archive(path, self.serialize())

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a model that `save` wrote."""
        with translate_load_errors(path):
            return cls.deserialize(read_archive(path, cls.kind))
