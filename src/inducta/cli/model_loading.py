"""Loading the grammar or model that a command line names."""

import os
import sys
from contextlib import suppress
from pathlib import PurePath
from typing import Annotated, Any

from cyclopts import Parameter

from inducta.cli.output import print_warning
from inducta.core.option_types import WordBoundary
lazy from inducta.core.provenance import compute_sha256
lazy from inducta.grammar.formats import decode_grammar
lazy from inducta.grammar.grammar import Grammar
lazy from inducta.model_registry import HUB_PREFIX, load_bytes, load_if_pretrained, read_model_file
lazy from inducta.storage.file_input import read_bytes

StartSymbol = Annotated[str | None, Parameter(help="The grammar's start symbol.")]
WordBoundaryOption = Annotated[
    WordBoundary,
    Parameter(help="For a causal pretrained model, the space that a word's surprisal includes."),
]


def load_grammar(path: str, start: str | None, encoding: str | None) -> Grammar:
    """Load the grammar file `path`, and warn about likely mistakes in it."""
    data = read_bytes(path)
    text = decode_grammar(data, path, _select_encoding(data, encoding))
    return warn_about_grammar(Grammar.from_text(text, start, file=path), path, start)


def load_model(
    path: str, start: str | None, encoding: str | None, word_boundary: WordBoundary = "trailing"
) -> Any:
    """Load `path` as `inducta.load` does, and warn about likely mistakes in a grammar."""
    pretrained = load_if_pretrained(path, word_boundary)
    return pretrained or _decode_model(read_model_file(path), path, start, encoding)


def load_model_with_hash(path: str, start: str | None, encoding: str | None) -> tuple[Any, str]:
    """Return the result of `load_model`, and the SHA-256 digest of its source."""
    if pretrained := load_if_pretrained(path, "trailing"):
        return pretrained, pretrained.provenance.input_sha256
    data = read_model_file(path)
    return _decode_model(data, path, start, encoding), compute_sha256(data)


def _decode_model(data: bytes, path: str, start: str | None, encoding: str | None) -> Any:
    model = load_bytes(data, path, start=start, encoding=_select_encoding(data, encoding))
    return warn_about_grammar(model, path, start)


def get_model_name(path: str) -> str:
    """Return a short name for the model `path`: its last component, without file extensions."""
    if path.startswith(HUB_PREFIX) or os.path.isdir(path):
        return PurePath(path.removeprefix(HUB_PREFIX)).name or path
    return PurePath(path.removesuffix(".gz")).stem


def _select_encoding(data: bytes, encoding: str | None) -> str | None:
    """Return None if the model `data` is UTF-8. `encoding` is then meant for the corpus."""
    if encoding and b"\0" not in data:
        with suppress(UnicodeDecodeError):
            data.decode()
            return None
    return encoding


def warn_about_grammar[Model](model: Model, path: str, start: str | None) -> Model:
    """Return `model`. If it is a grammar, warn about undefined symbols or an unexpected start."""
    # Importing `Grammar` loads Numba, which other models do not need.
    if "inducta.grammar.grammar" in sys.modules and isinstance(model, Grammar):
        if start is None and model.start != model.rules[0].lhs:
            print_warning(f"{path}: the start symbol is {model.start}.")
        if model.undefined:
            print_warning(f"{path}: these symbols have no rules: {' '.join(model.undefined[:10])}")
    return model
