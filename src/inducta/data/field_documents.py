"""Opening field files as documents, and writing copies of them with added tiers."""

import io
import os
import zipfile
from collections.abc import Sequence
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

from inducta.core.errors import InductaError
from inducta.core.option_types import CorpusFormat
from inducta.core.protocols import PathLike
from inducta.data.corpora.formats.field_formats import DOCUMENT_CLASSES
from inducta.data.corpora.formats.registry import detect_format
from inducta.data.corpora.source import decode_source, open_source
from inducta.data.fieldwork.cldf import CldfDocument
from inducta.data.fieldwork.document import Analyzer, Document, Passage, TierOptions
from inducta.data.input_files import DecodedFile, get_extension
from inducta.storage.atomic_write import translate_write_errors, write_file


class FieldDocuments(NamedTuple):
    """The documents of a file, a directory or a zip archive."""

    name: str
    documents: Sequence[Document]

    @property
    def passages(self) -> list[Passage]:
        """The passages of all the documents, in order."""
        return [passage for document in self.documents for passage in document.passages]

    @property
    def notices(self) -> tuple[str, ...]:
        """The distinct notices of the documents so far."""
        return tuple(dict.fromkeys(n for document in self.documents for n in document.notices))

    @property
    def output_extensions(self) -> tuple[str, ...]:
        """The extensions of an output that is a copy of the documents."""
        first, *others = self.documents
        if others:
            return (".zip",)
        own = ".csv" if isinstance(first, CldfDocument) else get_extension(first.file.name)
        return tuple(filter(None, dict.fromkeys([own, *first.extensions, ".zip"])))

    def is_copy_name(self, path: PathLike | None) -> bool:
        """Return whether the extension of `path` asks for a copy of the documents."""
        return path is not None and get_extension(path) in self.output_extensions

    def write_words(self, path: PathLike, utterances: Sequence[Sequence[str]]) -> list[str]:
        """Write a copy with `utterances`, the words of `passages`, as a tier. Return notices."""
        if len(utterances) != (expected := len(self.passages)):
            cause = f"a copy needs all {expected:,} utterances, got {len(utterances):,}"
            raise InductaError(cause, file=self.name, remedy="Omit --speakers")
        rest = iter(utterances)
        return self._write(
            path, [d.add_words(list(islice(rest, len(d.passages)))) for d in self.documents]
        )

    def write_morphs(self, path: PathLike, analyze: Analyzer) -> list[str]:
        """Write a copy with the analysis of each word as new tiers. Return notices."""
        return self._write(path, [document.add_morphs(analyze) for document in self.documents])

    def _write(self, path: PathLike, contents: Sequence[bytes]) -> list[str]:
        """Write `contents`, first backing up a different file, which may hold corrections."""
        notices = list(dict.fromkeys(n for d in self.documents for n in d.copy_notices))
        if not self.is_copy_name(path):
            cause = f"a copy of {self.name} must end in {' or '.join(self.output_extensions)}"
            raise InductaError(cause, file=path)
        data = self._build_zip(contents) if get_extension(path) == ".zip" else contents[0]
        with translate_write_errors(path):
            if (target := Path(path)).is_file() and os.path.samefile(self.name, path):
                raise InductaError("this output is also an input", file=path)
            if target.is_file() and (previous := target.read_bytes()) != data:
                names = (target.with_name(f"{target.name}.{number}.bak") for number in count(1))
                write_file(backup := next(name for name in names if not name.exists()), previous)
                notices.append(f"The earlier {path} was kept as {backup}.")
        write_file(path, data)
        return notices

    def _build_zip(self, contents: Sequence[bytes]) -> bytes:
        names = [document.file.name for document in self.documents]
        root = os.path.commonpath([os.path.dirname(name) for name in names]) or "."
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            for name, data in zip(names, contents, strict=True):
                member = zipfile.ZipInfo(Path(os.path.relpath(name, root)).as_posix())
                archive.writestr(member, data, zipfile.ZIP_DEFLATED)
        return buffer.getvalue()


class OpenedInput(NamedTuple):
    """The decoded `files` of an input, their format, and their documents if they have tiers."""

    files: list[DecodedFile]
    format: CorpusFormat
    documents: FieldDocuments | None


def open_input(
    path: PathLike, options: TierOptions, format: CorpusFormat | None = None
) -> OpenedInput:
    """Read `path`, and parse it if it is ELAN, FLEx, LIFT, Toolbox, TextGrid or CLDF."""
    source = open_source(path, format, options.encoding)
    files = decode_source(source)
    detected = detect_format(files, source.format).name
    if detected not in DOCUMENT_CLASSES:
        return OpenedInput(files, detected, None)
    documents = [DOCUMENT_CLASSES[detected](file, options) for file in files]
    return OpenedInput(files, detected, FieldDocuments(source.name, documents))
