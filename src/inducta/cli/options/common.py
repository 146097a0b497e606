"""Options and arguments that have the same meaning in every command."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from inducta.storage.output_formats import REPORT_SUFFIXES, check_output_format

Json = Annotated[bool, Parameter(name="--json", help="Print the result as one JSON document.")]
Report = Annotated[
    Path | None,
    Parameter(
        help="Also write the result as one offline HTML page.",
        validator=lambda _, path: check_output_format(path, REPORT_SUFFIXES),
    ),
]
Seed = Annotated[int, Parameter(help="The random seed. The same seed gives the same result.")]
CheckpointFile = Annotated[
    Path | None, Parameter(help="Save progress to this file, and resume from it if it exists.")
]
Encoding = Annotated[str | None, Parameter(help="The input's text encoding (default: UTF-8).")]
Source = Annotated[str, Parameter(allow_leading_hyphen=True)]
"""The path of an input, or `-` for standard input."""
CorpusSource = Annotated[
    Source, Parameter(help="The sentences: a file, directory or zip archive, or example:NAME.")
]
Output = Annotated[Path | None, Parameter(name=["--output", "-o"])]
Jobs = Annotated[
    int | None, Parameter(help="CPU cores to use (default: all). Does not affect the result.")
]
