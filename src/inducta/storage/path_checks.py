"""Validation of output paths before a long computation starts."""

import os
from collections.abc import Iterable
from pathlib import Path

from inducta.core.errors import InductaError
from inducta.core.protocols import PathLike
from inducta.storage.atomic_write import create_temp_file, is_special_file, translate_write_errors


def check_outputs(
    outputs: Iterable[PathLike | None],
    inputs: Iterable[PathLike | None] = (),
    *,
    directory: PathLike | None = None,
    names: Iterable[str] = (),
) -> None:
    """Raise `InductaError` if an output is unwritable, is also an input, or is listed twice.

    An input may be a directory or `-`. Entries that are None are ignored.
    `directory` is an output directory, which need not exist yet, for files with these `names`.
    """
    paths, sources = list(filter(None, outputs)), list(filter(None, inputs))
    if directory is not None:
        if os.path.isfile(directory):
            raise InductaError("expected an output directory, got a file", file=directory)
        exists = os.path.isdir(directory)
        paths += [Path(directory, name) for name in names] if exists else [directory]
    targets = set()
    for path in paths:
        with translate_write_errors(path):
            if Path(path).is_dir():
                raise InductaError("expected an output file, got a directory", file=path)
            if is_special_file(path):
                continue
            if (target := Path(os.path.realpath(path))) in targets:
                raise InductaError("this path is given for two outputs", file=path)
            targets.add(target)
            if not target.parent.is_dir():
                raise InductaError(f"the directory {Path(path).parent} does not exist", file=path)
            if target.exists() and any(_includes_file(source, target) for source in sources):
                remedy = "Write to another file"
                raise InductaError("this output is also an input", file=path, remedy=remedy)
        with create_temp_file(path) as (_, write):
            write("\n")  # only a write detects a full or read-only disk


def _includes_file(source: PathLike, file: Path) -> bool:
    """Return whether reading `source` may read `file`, through any path or link."""
    candidates: Iterable[PathLike | int] = [0 if source == "-" else source]
    if os.path.isdir(source) and not _is_inducta_output(file):
        candidates = Path(source).rglob("*")
    status = file.stat()
    return any(
        os.path.exists(path) and os.path.samestat(os.stat(path), status) for path in candidates
    )


def _is_inducta_output(file: Path) -> bool:
    """Return whether `file` is a report, a model or a checkpoint, which directory readers skip."""
    with file.open("rb") as stream:
        return file.suffix == ".html" or b"inducta.json" in stream.read(64)
