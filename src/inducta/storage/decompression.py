"""Decompression of gzip and zip data, with limits on the uncompressed size."""

import gzip
import io
import unicodedata
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from inducta.core.errors import InductaError

MAX_BYTES = 10**9
"""The maximum uncompressed size of one file or one zip archive."""
MAX_GZIP_BYTES = 200 * 10**6
"""Lower than `MAX_BYTES`, because the size of gzip data is only known by decompressing it."""
_UTF8_NAME_FLAG = 0x800
_UNCOMPRESSED_SIZE = "the uncompressed size"

LimitOverride = Callable[[bytes], int | None]
"""Receives the first block of a file, and returns its size limit or None for the default."""


class InputFile(NamedTuple):
    """The name of a file, for use in messages, and its contents."""

    name: str
    data: bytes


def check_size(size: int, limit: int, name: str, quantity: str = "the file size") -> None:
    """Raise `InductaError` for the file `name` if `size` exceeds `limit` bytes."""
    if size > limit:
        raise InductaError(
            f"{quantity} exceeds the limit of {limit / 1e6:,g} MB",
            file=name,
            remedy="Save the part that you need as an uncompressed file, and pass that file",
        )


def read_stream(
    stream: BinaryIO | gzip.GzipFile, limit: int, name: str, quantity: str = "the file size"
) -> bytes:
    """Read `stream` to its end, applying `check_size` after each block."""
    buffer = io.BytesIO()
    while block := stream.read(1 << 20):
        check_size(buffer.tell() + len(block), limit, name, quantity)
        buffer.write(block)
    return buffer.getvalue()


def decompress_gzip(file: InputFile, get_limit: LimitOverride | None = None) -> InputFile:
    """Decompress `file` if it is gzip data, and otherwise return it unchanged."""
    if not file.data.startswith(b"\x1f\x8b"):
        return file
    with _translate_errors(file.name), gzip.GzipFile(fileobj=io.BytesIO(file.data)) as stream:
        limit = (get_limit and get_limit(stream.peek(1))) or MAX_GZIP_BYTES
        data = read_stream(stream, limit, file.name, _UNCOMPRESSED_SIZE)
    return InputFile(file.name, data)


def is_zip(data: bytes) -> bool:
    """Return whether `data` starts with the signature of a zip archive, possibly an empty one."""
    return data.startswith((b"PK\x03\x04", b"PK\x05\x06"))


@contextmanager
def _translate_errors(name: str) -> Iterator[None]:
    try:
        yield
    except InductaError:
        raise
    except (BadZipFile, EOFError, OSError, RuntimeError, ValueError, zlib.error) as error:
        is_encrypted = "password" in str(error)
        cause = "needs a password" if is_encrypted else f"cannot be decompressed ({error})"
        remedy = "Download it again, or extract it with another program and pass its contents"
        raise InductaError(f"the archive {cause}", file=name, remedy=remedy) from error


@contextmanager
def open_zip(file: InputFile) -> Iterator[ZipFile]:
    """Open `file` as a zip archive. Decompression errors in the block become `InductaError`."""
    with _translate_errors(file.name), ZipFile(io.BytesIO(file.data)) as archive:
        yield archive


def read_member(archive: ZipFile, member: ZipInfo) -> bytes:
    """Decompress `member`, reading no more than its declared size."""
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # `zipfile` cannot bound the others
        raise BadZipFile(f"the compression method must be deflate, got {member.compress_type}")
    with archive.open(member) as stream:
        return stream.read(member.file_size + 1)


def check_total_size(members: Iterable[ZipInfo], name: str, limit: int | None = None) -> None:
    """Raise `InductaError` if the sizes of `members` exceed `limit` (default: `MAX_BYTES`)."""
    size = sum(member.file_size for member in members)
    check_size(size, limit or MAX_BYTES, name, _UNCOMPRESSED_SIZE)


def is_user_file(path: str) -> bool:
    """Return False for hidden files, lock files and the metadata files of an operating system."""
    return not any(
        part in ("__MACOSX", "Thumbs.db", "desktop.ini", "Icon\r")
        or (part.startswith((".", "~$")) and part not in (".", ".."))
        for part in path.replace("\\", "/").split("/")
    )


def _decode_member_name(member: ZipInfo) -> str:
    """Return the name in NFC. macOS writes decomposed UTF-8 without setting the UTF-8 flag."""
    name = member.filename
    if not member.flag_bits & _UTF8_NAME_FLAG:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return unicodedata.normalize("NFC", name)


def read_zip_members(
    file: InputFile, select_names: Callable[[list[str]], Iterable[str]]
) -> list[InputFile]:
    """Read the members that `select_names` returns, given the sorted names of the user files."""
    with open_zip(file) as archive:
        members = {
            f"{file.name}/{_decode_member_name(member)}": member
            for member in archive.infolist()
            if not member.filename.endswith(("/", "\\")) and is_user_file(member.filename)
        }
        selected = {name: members[name] for name in select_names(sorted(members))}
        check_total_size(selected.values(), file.name)
        files, total_size = [], 0
        for name, member in selected.items():
            files.append(decompress_gzip(InputFile(name, read_member(archive, member))))
            total_size += len(files[-1].data)
            check_size(total_size, MAX_BYTES, file.name, _UNCOMPRESSED_SIZE)
        return files
