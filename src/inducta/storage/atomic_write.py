"""Writing files through a temporary file, so that a failure leaves the previous contents."""

import errno
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from inducta.core.errors import InductaError
from inducta.core.protocols import PathLike

Writer = Callable[[str | bytes], None]

_REMEDIES: dict[int | None, str] = {
    errno.ENOSPC: "Free some space, or write to another disk",
    errno.EDQUOT: "Free some space, or write to another disk",
    errno.EACCES: "Write to another path, or close the file if another program has it open",
}


@contextmanager
def translate_write_errors(name: PathLike) -> Iterator[None]:
    """Convert an `OSError` in the block to an `InductaError` for the file `name`."""
    try:
        yield
    except OSError as error:
        cause = f"cannot be written ({error.strerror})"
        raise InductaError(cause, file=name, remedy=_REMEDIES.get(error.errno)) from error


def encode_text(contents: str | bytes) -> bytes:
    """Encode text as UTF-8. Surrogates, as from undecodable file names, become escapes."""
    return contents.encode(errors="backslashreplace") if isinstance(contents, str) else contents


def is_special_file(path: PathLike) -> bool:
    """Return whether `path` is not a regular file. A pipe or a device must not be replaced."""
    return Path(path).exists() and not Path(path).is_file()


@contextmanager
def open_streaming(path: PathLike) -> Iterator[Writer]:
    """Yield a function that writes to `path` in place and flushes, as for a log file."""

    def write(contents: str | bytes) -> None:
        with translate_write_errors(path), suppress(BrokenPipeError):  # the reader may exit early
            stream.write(encode_text(contents))
            stream.flush()

    with translate_write_errors(path):
        stream = Path(path).open("wb")  # noqa: SIM115
    try:
        yield write
    finally:
        with suppress(OSError):  # `write` has already raised it
            stream.close()


@contextmanager
def create_temp_file(path: PathLike) -> Iterator[tuple[Path, Writer]]:
    """Yield a temporary file beside `path` and its writer. It is deleted unless it was renamed."""

    def write(contents: str | bytes) -> None:
        with translate_write_errors(path), temp_path.open("ab") as stream:
            stream.write(encode_text(contents))

    target = Path(os.path.realpath(path))
    temp_path = target.with_name(f".{uuid4().hex}.part")
    with translate_write_errors(path):
        if target.exists():  # fails if it is read-only, or locked by a Windows program
            target.open("ab").close()
        temp_path.touch(exist_ok=False)
    try:
        if target.exists():
            with suppress(OSError):  # some file systems have no permission bits
                temp_path.chmod(target.stat().st_mode)
        yield temp_path, write
    finally:
        temp_path.unlink(missing_ok=True)


@contextmanager
def open_atomic(path: PathLike) -> Iterator[Writer]:
    """Yield a writer whose output replaces `path` only if the block succeeds."""
    with translate_write_errors(path):
        is_special = is_special_file(path)
    if is_special:
        with open_streaming(path) as write:
            yield write
        return
    with create_temp_file(path) as (temp_path, write):
        yield write
        with translate_write_errors(path):
            with temp_path.open("ab") as stream:  # the data must reach the disk before the rename
                os.fsync(stream.fileno())
            temp_path.replace(os.path.realpath(path))


def write_files(files: Mapping[PathLike, str | bytes]) -> None:
    """Write every temporary file before renaming any, so that a full disk replaces no file."""
    with ExitStack() as stack:
        for path, contents in files.items():
            stack.enter_context(open_atomic(path))(contents)


def write_file(path: PathLike, contents: str | bytes) -> None:
    """Write `contents` to `path` atomically."""
    write_files({path: contents})


def make_directory(directory: PathLike) -> None:
    """Create `directory` and its parents, unless they exist."""
    with translate_write_errors(directory):
        Path(directory).mkdir(parents=True, exist_ok=True)
