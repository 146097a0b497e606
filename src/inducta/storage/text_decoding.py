"""Decoding bytes to normalized text."""

import codecs
import re
import unicodedata
from contextlib import suppress

from inducta.core.errors import InductaError
from inducta.core.protocols import PathLike
from inducta.storage.decompression import is_zip
from inducta.storage.file_input import is_model_archive, read_bytes

MAX_LINE_CHARACTERS = 5_000_000
_ENCODING_BY_BOM = {
    codecs.BOM_UTF8: "UTF-8",
    codecs.BOM_UTF32_LE: "UTF-32",  # before UTF-16, whose mark is a prefix of this one
    codecs.BOM_UTF32_BE: "UTF-32",
    codecs.BOM_UTF16_LE: "UTF-16",
    codecs.BOM_UTF16_BE: "UTF-16",
}
_LEGACY_ENCODINGS = (
    *("cp1252", "mac_roman", "cp1250", "cp1254", "cp1251", "cp1253", "cp1255", "cp1256"),
    *("shift_jis", "gb18030", "big5", "cp949"),
)
"""The values of `--encoding` that an error message may suggest, most common first."""
_PREVIEW_BYTES = 12
"""The maximum number of bytes on each side of an invalid byte that an error message shows."""
_NUL_PADDING = re.compile(r"\0(?:\0++|\Z)(?=\s|\Z)")
_OPENING_FENCE = re.compile(r"\s*(```[\w-]*) *\n")


def decode_text(data: bytes, name: PathLike, encoding: str | None = None) -> str:
    """Decode `data` to NFC text with LF line ends, and no byte-order mark or Markdown fence.

    The encoding is that of the byte-order mark, or else `encoding`, or else UTF-8.
    """
    if data.startswith(b"{\\rtf"):
        raise InductaError("this is rich text (RTF)", file=name, remedy="Save it as plain text")
    if is_zip(data):
        kind = "a saved model" if is_model_archive(data) else "a document or a multi-file archive"
        raise InductaError(f"expected one plain text file, got {kind}", file=name)
    encoding = select_encoding(data, encoding)
    try:
        text = _normalize_line_ends(data.decode(encoding))
    except UnicodeDecodeError as error:
        raise _make_decoding_error(data, error.start, name, encoding) from error
    except (LookupError, UnicodeError) as error:
        cause = f"encoding must be the name of a text encoding, got {encoding!r}"
        raise InductaError(cause, remedy="Examples are utf-8, cp1252 and shift_jis") from error
    # Concatenated files have a BOM each; NUL pads fixed-width exports; DOS files end in Ctrl-Z.
    if "\0" in text and "\0" in (text := _NUL_PADDING.sub("", text)):
        raise _make_decoding_error(data, data.find(0), name, encoding)
    text = text.replace("\ufeff", "").removesuffix("\x1a")
    _check_line_lengths(text, name)
    if (fence := _OPENING_FENCE.match(text)) and text.rstrip().endswith("\n```"):
        text = text[: fence.start(1)] + text[fence.end(1) :].rstrip().removesuffix("```")
    return unicodedata.normalize("NFC", text)


def select_encoding(data: bytes, encoding: str | None) -> str:
    """Return the encoding of the byte-order mark of `data`, or else `encoding`, or else UTF-8."""
    bom_encodings = (value for bom, value in _ENCODING_BY_BOM.items() if data.startswith(bom))
    return next(bom_encodings, encoding or "UTF-8")


def _normalize_line_ends(text: str) -> str:
    for line_end in ("\r\r\n", "\r\n", "\r") if "\r" in text else ():
        text = text.replace(line_end, "\n")
    return text


def _make_decoding_error(data: bytes, offset: int, name: PathLike, encoding: str) -> InductaError:
    """Return the error for the invalid byte at `offset`, with the likely encodings of `data`."""
    line = _normalize_line_ends(data[:offset].decode(encoding, "replace")).count("\n") + 1
    cause = f"byte 0x{data[offset]:02X} is not valid in {encoding} text"
    if 0 in data.rstrip(b"\0"):
        remedy = (
            "If this is a text file, remove its NULs, or pass --encoding utf-16-le or utf-16-be"
        )
    else:
        previews = _preview_encodings(data, offset)
        choices = ", ".join(f"{candidate} for {word!r}" for word, candidate in previews.items())
        remedy = f"Save the file as UTF-8, or pass --encoding{f': {choices}' if choices else ''}"
    return InductaError(cause, file=name, line=line, remedy=remedy)


def _preview_encodings(data: bytes, offset: int) -> dict[str, str]:
    """Map each printable decoding of the word at `offset` to the first encoding that gives it."""
    before = re.split(rb"[\s,;]", data[max(offset - _PREVIEW_BYTES, 0) : offset])[-1]
    word = before + re.split(rb"[\s,;]", data[offset : offset + _PREVIEW_BYTES])[0]
    previews: dict[str, str] = {}
    for encoding in _LEGACY_ENCODINGS:
        with suppress(UnicodeError):
            is_complete = len(word) < len(before) + _PREVIEW_BYTES
            preview = codecs.getincrementaldecoder(encoding)().decode(word, is_complete)
            if preview.isprintable():
                previews.setdefault(preview, encoding)
    return previews


def _check_line_lengths(text: str, name: PathLike) -> None:
    start = 0
    while len(text) - start > MAX_LINE_CHARACTERS:
        end = text.rfind("\n", start, start + MAX_LINE_CHARACTERS + 1)
        if end < 0:
            raise InductaError(
                f"this line is longer than the limit of {MAX_LINE_CHARACTERS:,} characters",
                file=name,
                line=text.count("\n", 0, start) + 1,
                remedy="Split it into shorter lines",
            )
        start = end + 1


def read_text(path: PathLike, encoding: str | None = None) -> str:
    """Read and decode `path`, or standard input for `-`."""
    return decode_text(read_bytes(path), path, encoding)
