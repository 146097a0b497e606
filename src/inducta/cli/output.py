"""Writing results to standard output or files, and progress and warnings to standard error."""

import dataclasses
import json
import math
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal, Unpack

lazy from rich.console import Console
lazy from rich.progress import Progress, TaskID

from inducta.core.errors import InductaError
from inducta.core.protocols import PathLike, ProgressCallback
from inducta.storage.atomic_write import write_file
from inducta.storage.deferred_errors import defer_error
from inducta.storage.output_formats import check_output_format
lazy from inducta.data.spreadsheets.writer import (
    SHEET_SUFFIXES,
    format_delimited,
    tabulate_records,
    write_sheet,
)
lazy from inducta.report.render import Reportable, ReportOptions, write_report


def _to_json_value(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {key: _to_json_value(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_to_json_value(entry) for entry in value]
    if dataclasses.is_dataclass(value):
        return _to_json_value(vars(value))
    return value


def format_json(document: Mapping[str, Any]) -> str:
    """Return `document` as indented JSON, with null for each infinity or NaN."""
    return json.dumps(_to_json_value(document), ensure_ascii=False, indent=2) + "\n"


def print_json(document: Mapping[str, Any]) -> None:
    """Print `document` as JSON."""
    print(format_json(document), end="")


def check_text_output(output: Path | None, json: bool, *extra_suffixes: str) -> None:
    """Raise `InductaError` if `write_result` cannot write the format that `output` names.

    json : whether `--json` is set, which a .json file requires.
    extra_suffixes : formats that the command writes besides text and spreadsheets.
    """
    if output and output.suffix.lower() == ".json" and not json:
        raise InductaError(".json cannot be written without --json", file=output)
    check_output_format(output, (".txt", *SHEET_SUFFIXES, *[".json"] * json, *extra_suffixes))


def write_text(text: str, output: PathLike | None) -> None:
    """Write `text` to the file `output`, or to standard output if `output` is None.

    If `output` is a spreadsheet, lines become rows and tab-separated fields become cells.
    """
    if output is None:
        print(text, end="")
    elif Path(output).suffix.lower() in SHEET_SUFFIXES:
        write_sheet(output, (line.split("\t") for line in text.removesuffix("\n").split("\n")))
    else:
        write_file(output, text)


def write_records(rows: Iterable[Mapping[str, Any]], output: PathLike | None) -> None:
    """Write `rows` as a table to `output`, spelling infinities and booleans for R and pandas."""
    if output is None:
        print(format_delimited(tabulate_records(rows)), end="", flush=True)
    else:
        write_sheet(output, tabulate_records(rows))


def write_result(
    write: Callable[[Path | None], None],
    output: Path | None,
    document: Mapping[str, Any] | Literal[False],
) -> None:
    """Save or print a result by calling `write(output)`. If saving fails, it is printed.

    document : the result under `--json`, and otherwise False. It replaces the printed text, and
        replaces the contents of `output` only if that name ends in .json.
    """
    try:
        if document and output and output.suffix.lower() == ".json":
            return write_file(output, format_json(document))
        if output:
            write(output)
    except InductaError as error:
        defer_error(error)
        output = None
    if document:
        print_json(document)
    elif not output:
        write(None)


def save_output(save: Callable[[Path], object], path: PathLike | None) -> bool:
    """Call `save(path)` unless `path` is None, and return whether that wrote the file.

    A failure does not stop the command. It is reported on exit, with the path of a recovery copy.
    """
    if path is None:
        return False
    try:
        save(Path(path))
    except InductaError as error:
        copy = _save_recovery_copy(save, Path(path))
        remedy = f"It was saved as {copy} instead" if copy else error.remedy
        defer_error(InductaError(error.cause, file=error.file or path, remedy=remedy))
        return False
    return True


def _save_recovery_copy(save: Callable[[Path], object], path: Path) -> Path | None:
    """Call `save` on a path in a new private directory. Return that path, or None on failure."""
    with suppress(OSError):
        directory = Path(tempfile.mkdtemp(prefix="inducta-"))
        # Without an extension, `save` uses its default format, which can represent any result.
        for copy in directory / path.name, directory / path.stem:
            with suppress(InductaError):
                save(copy)
                return copy
        shutil.rmtree(directory)
    return None


def print_warning(message: str) -> None:
    """Print `message` to standard error."""
    print(message, file=sys.stderr)


def save_report(
    result: Reportable, path: PathLike | None, **options: Unpack[ReportOptions]
) -> None:
    """Write the HTML report of `result` to `path`, unless `path` is None."""
    if path is not None and save_output(partial(write_report, result, **options), path):
        print_warning(f"Wrote the report to {path}")


@contextmanager
def show_progress() -> Iterator[ProgressCallback | None]:
    """Yield a callback that shows one bar per stage, or None if stderr is not a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    with Progress(console=Console(stderr=True), transient=True) as bars:
        task_ids: dict[str, TaskID] = {}

        def update_bar(stage: str, fraction: float) -> None:
            if stage not in task_ids:
                task_ids[stage] = bars.add_task(stage, total=1)
            bars.update(task_ids[stage], completed=fraction)

        yield update_bar
