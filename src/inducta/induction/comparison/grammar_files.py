"""Saving the grammars of a comparison to a directory, without those of an earlier one."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import get_args

from inducta.core.option_types import Family
from inducta.core.protocols import PathLike
from inducta.core.provenance import compute_sha256
from inducta.grammar.grammar import Grammar
from inducta.induction.comparison.markov import MAX_ORDER
from inducta.storage.atomic_write import make_directory, translate_write_errors, write_files

RESERVED_NAMES = (
    *get_args(Family),
    *("unigram", "markov"),
    *(f"markov-{order}" for order in range(1, MAX_ORDER + 1)),
)
"""The names of the grammars that a comparison finds itself."""


def to_file_name(grammar_name: str) -> str:
    """Return the name of the file for the grammar `grammar_name`."""
    return re.sub(r"[^\w.]+", "-", grammar_name) + ".pcfg"


def assign_unique_names(grammars: Iterable[tuple[str, Grammar]]) -> dict[str, Grammar]:
    """Append a number to each name whose file name is reserved or that of an earlier grammar."""
    named: dict[str, Grammar] = {}
    for stem, grammar in grammars:
        used = {to_file_name(name).casefold() for name in (*named, *RESERVED_NAMES)}
        names = (stem if n == 1 else f"{stem} {n}" for n in range(1, len(used) + 2))
        named[next(name for name in names if to_file_name(name).casefold() not in used)] = grammar
    return named


def _add_checksum(file_name: str, rules: str) -> str:
    return f"{rules}# inducta compare {compute_sha256(file_name + rules)[:12]}\n"


def _is_unchanged_output(path: Path) -> bool:
    """Return whether `save_grammars` wrote `path`, and nobody has edited or renamed it since."""
    text = path.read_text("utf-8", "replace")
    return text == _add_checksum(path.name, text.rpartition("# inducta compare ")[0])


def save_grammars(grammars: Mapping[str, Grammar], directory: PathLike) -> None:
    """Write `grammars` to `directory`, and delete the other grammars that a comparison wrote."""
    make_directory(directory)
    texts = {to_file_name(name): grammar.to_text() for name, grammar in grammars.items()}
    write_files({Path(directory, name): _add_checksum(name, text) for name, text in texts.items()})
    with translate_write_errors(directory):
        for path in Path(directory).glob("*.pcfg"):
            if path.name not in texts and path.is_file() and _is_unchanged_output(path):
                path.unlink()
