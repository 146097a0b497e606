"""Opening and decoding input: files, directories, zip archives and built-in examples."""

import os
import unicodedata
from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from inducta.core.errors import check_choice
from inducta.core.protocols import PathLike
from inducta.storage import decompression
from inducta.storage.decompression import InputFile, is_user_file, is_zip, open_zip
from inducta.storage.file_input import read_file
from inducta.storage.text_decoding import decode_text

EXAMPLE_PREFIX = "example:"
EXAMPLE_DIRECTORY = Path(__file__).with_name("examples")
_DIRECTION_MARKS = "\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
"""Unicode's Bidi_Control characters, which are invisible and affect only the display order."""
_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"


class DecodedFile(NamedTuple):
    """An input file with its text. The `text` of a workbook is empty."""

    name: str
    data: bytes
    text: str
    is_workbook: bool = False


def get_extension(name: PathLike) -> str:
    """Return the extension of `name` in lower case, ignoring a final `.gz`."""
    return PurePosixPath(os.fspath(name).lower().removesuffix(".gz")).suffix


def is_workbook(file: InputFile) -> bool:
    """Return whether the contents of `file` are an Excel or OpenDocument workbook."""
    if not is_zip(file.data):
        return file.data.startswith(_XLS_SIGNATURE)
    with open_zip(file) as archive:
        return any(name.startswith(("xl/workbook.", "content.xml")) for name in archive.namelist())


def read_files(
    path: PathLike, select_names: Callable[[list[str]], Iterable[str]]
) -> list[InputFile]:
    """Read the file `path`, or the files that `select_names` returns from a directory or zip."""
    if path != "-" and os.path.isdir(path):
        names = sorted(
            str(entry)
            for entry in Path(path).rglob("*")
            if not entry.is_dir() and is_user_file(entry.relative_to(path).as_posix())
        )
        return [read_file(name) for name in select_names(names)]
    file = read_file(path)
    is_archive = is_zip(file.data) and not is_workbook(file)
    return decompression.read_zip_members(file, select_names) if is_archive else [file]


def read_example(source: str, extension: str) -> InputFile:
    """Read the built-in file with `extension` that `source`, `example:NAME`, refers to."""
    paths = {path.stem: path for path in EXAMPLE_DIRECTORY.glob(f"*{extension}")}
    check_choice("example", name := source.removeprefix(EXAMPLE_PREFIX), sorted(paths))
    return InputFile(source, paths[name].read_bytes())


def decode_file(file: InputFile, encoding: str | None, allow_workbook: bool = True) -> DecodedFile:
    """Decode `file`. A workbook stays undecoded, or raises unless `allow_workbook` is true."""
    if allow_workbook and is_workbook(file):
        return DecodedFile(*file, "", is_workbook=True)
    return DecodedFile(*file, remove_direction_marks(decode_text(file.data, file.name, encoding)))


def remove_direction_marks(text: str) -> str:
    """Return the NFC string `text` without bidirectional control characters."""
    if text.isascii() or not (marks := [mark for mark in _DIRECTION_MARKS if mark in text]):
        return text
    for mark in marks:
        text = text.replace(mark, "")
    return unicodedata.normalize("NFC", text)
