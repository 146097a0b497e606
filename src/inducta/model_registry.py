"""Loading a model of any kind: a grammar, a saved model, an ARPA file or a pretrained model."""

import os
from pkgutil import resolve_name
from typing import Any, get_args

from inducta.core.errors import InductaError, add_error_location, check_choice
from inducta.core.option_types import WordBoundary
from inducta.core.protocols import PathLike
from inducta.language_models.arpa.syntax import MAX_ARPA_BYTES, has_arpa_header, has_arpa_suffix
from inducta.storage.file_input import is_model_archive, read_file
from inducta.storage.model_archive import decode_archive, translate_load_errors
lazy from inducta.grammar.formats import decode_grammar
lazy from inducta.grammar.grammar import Grammar
lazy from inducta.language_models.ngram import decode_arpa
lazy from inducta.language_models.pretrained.loading import load_pretrained_model
lazy from inducta.networks.cells import Cell

HUB_PREFIX = "hf:"
_KENLM_BINARY_SIGNATURE = b"mmap lm "

DESERIALIZERS = {
    "ngram": "language_models.ngram:NGram.deserialize",
    "hmm": "language_models.hmm:Hmm.deserialize",
    "adaptor grammar": "adaptor.model:AdaptorModel.deserialize",
    "segmenter": "adaptor.segmentation.words:Segmenter.deserialize",
    "morph analyser": "adaptor.segmentation.morphemes:MorphAnalyser.deserialize",
    "structure": "concepts.forms.reader:deserialize_structure",
    "predicting network": "networks.prediction.model:Predictor.deserialize",
    "lstm network": "networks.prediction.lstm:Lstm.deserialize",
    "transformer network": "networks.prediction.transformer:Transformer.deserialize",
    "gestalt network": "networks.comprehension.gestalt:Gestalt.deserialize",
    "message network": "networks.comprehension.rohde:MessageNetwork.deserialize",
    "question network": "networks.comprehension.question_answering:Answerer.deserialize",
}
"""The deserializer of each kind of saved model, as a path that is imported on first use."""


def load(
    path: PathLike,
    *,
    start: str | None = None,
    encoding: str | None = None,
    cell: Cell | None = None,
    word_boundary: WordBoundary = "trailing",
) -> Any:
    """Load a grammar, a saved model, an ARPA file or a pretrained model. Loading runs no code.

    path : a file; `hf:NAME` or `hf:NAME@REVISION` for a model on the Hugging Face Hub; or a
        directory that transformers' `save_pretrained` wrote.
    cell : the custom `Cell` that a network was trained with.
    word_boundary : for a causal pretrained model, whether a word's surprisal includes the space
        after it (`trailing`) or the space before it (`leading`).
    """
    if pretrained := load_if_pretrained(path, word_boundary):
        return pretrained
    return load_bytes(read_model_file(path), path, start=start, encoding=encoding, cell=cell)


def read_model_file(path: PathLike) -> bytes:
    """Return the uncompressed contents of `path`. An ARPA file may be larger than other input."""
    return read_file(path, lambda head: MAX_ARPA_BYTES if has_arpa_header(head) else None).data


def load_if_pretrained(path: PathLike, word_boundary: WordBoundary) -> Any:
    """Load `path` if it is `hf:NAME` or a directory, and otherwise return None."""
    check_choice("word_boundary", word_boundary, get_args(WordBoundary))
    name = os.fspath(path)
    if name.startswith(HUB_PREFIX):
        location, _, revision = name.removeprefix(HUB_PREFIX).partition("@")
        if not location:
            raise InductaError("expected hf:NAME, such as hf:distilbert/distilgpt2", file=name)
        return load_pretrained_model(name, location, revision or None, word_boundary)
    if name != "-" and os.path.isdir(name):
        if not os.path.isfile(os.path.join(name, "config.json")):
            remedy = "Pass a model file, or a directory that transformers' save_pretrained wrote"
            raise InductaError("this directory has no config.json", file=name, remedy=remedy)
        return load_pretrained_model(name, name, None, word_boundary)
    return None


def load_bytes(
    data: bytes,
    path: PathLike,
    *,
    start: str | None = None,
    encoding: str | None = None,
    cell: Cell | None = None,
) -> Any:
    """Load a model from `data`, the contents of `path`. The options are those of `load`."""
    if data.startswith(_KENLM_BINARY_SIGNATURE):
        remedy = "Pass the ARPA file that it was built from"
        raise InductaError("KenLM's binary format cannot be read", file=path, remedy=remedy)
    if not is_model_archive(data):
        if has_arpa_suffix(path) or has_arpa_header(data):
            with add_error_location(path):
                return decode_arpa(data, encoding)
        return Grammar.from_text(decode_grammar(data, path, encoding), start, file=path)
    serialized = decode_archive(data, path)
    with translate_load_errors(path):
        if serialized.kind not in DESERIALIZERS:
            raise InductaError(f"expected a saved model, got a saved {serialized.kind}")
        deserialize = resolve_name(f"inducta.{DESERIALIZERS[serialized.kind]}")
        with add_error_location(path):
            return (
                deserialize(serialized, cell)
                if serialized.kind.endswith("network")
                else deserialize(serialized)
            )
