"""Loading a model from the Hugging Face Hub or a directory, without remote code or pickles."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from inducta.core.errors import InductaError, add_error_location
from inducta.core.option_types import WordBoundary
from inducta.language_models.pretrained.backend import silence_transformers, torch, transformers
from inducta.language_models.pretrained.base import PretrainedModel
from inducta.language_models.pretrained.causal import CausalModel
from inducta.language_models.pretrained.masked import MaskedModel

_WEIGHTS_FILE, _SHARD_INDEX_FILE = "model.safetensors", "model.safetensors.index.json"
_MAX_LISTED_WEIGHTS = 3


def load_pretrained_model(
    name: str, location: str, revision: str | None, word_boundary: WordBoundary
) -> PretrainedModel:
    """Load the model in `location`, a Hub repository or a directory. Messages call it `name`."""
    with add_error_location(name), silence_transformers(), _translate_library_errors():
        config = transformers.AutoConfig.from_pretrained(
            location, revision=revision, trust_remote_code=False
        )
        is_masked = _is_masked(config)
        _check_weight_files(config, location, revision)
        tokenizer = _load_tokenizer(location, revision)
        network = _load_network(config, location, revision, is_masked)
        if tokenizer.vocab_size > (size := network.config.get_text_config().vocab_size):
            cause = f"the tokenizer has {tokenizer.vocab_size:,} tokens, and the network {size:,}"
            raise InductaError(cause, remedy="Save the tokenizer that the model was trained with")
        if is_masked:
            return MaskedModel(name, network, tokenizer)
        return CausalModel(name, network, tokenizer, word_boundary)


@contextmanager
def _translate_library_errors() -> Iterator[None]:
    """Convert errors to `InductaError`. The libraries' errors have no narrower common type."""
    try:
        yield
    except InductaError, MemoryError:
        raise
    except Exception as error:
        if "trust_remote_code" in str(error):
            cause = "this model needs its own Python code, which Inducta does not run"
            raise InductaError(cause, remedy="Use a model that transformers implements") from error
        detail = str(error).strip().partition("\n")[0].rstrip(".")
        remedy = "Check the name and the network connection, or the files of a local model"
        raise InductaError(f"this model cannot be loaded ({detail})", remedy=remedy) from error


def _is_masked(config: Any) -> bool:
    """Return whether `config` is of a masked model, or raise unless it is of a causal one."""
    if not config.is_encoder_decoder:
        is_decoder = getattr(config, "is_decoder", False)
        if type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING and not is_decoder:
            return True
        if type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
            return False
    kind = "an encoder-decoder model" if config.is_encoder_decoder else "a model"
    cause = f"expected a causal or masked language model, got {kind} of type {config.model_type}"
    raise InductaError(cause)


def _check_weight_files(config: Any, location: str, revision: str | None) -> None:
    """Raise `InductaError` unless every weight file is in the safetensors format.

    `use_safetensors` is not enough: transformers would unpickle a file that the configuration or
    the shard index names, and would ask the Hub to convert a repository that has only pickles.
    """
    find_file = partial(
        transformers.utils.cached_file,
        location,
        revision=revision,
        _raise_exceptions_for_missing_entries=False,
    )
    named_file = getattr(config, "transformers_weights", None)
    names = [named_file or _WEIGHTS_FILE]
    if names[0].endswith(".json") or not (named_file or find_file(_WEIGHTS_FILE)):
        index_path = find_file(named_file or _SHARD_INDEX_FILE)
        names = index_path and list(
            json.loads(Path(index_path).read_bytes())["weight_map"].values()
        )
    if not (names and all(name.endswith(".safetensors") for name in names)):
        cause = "this model has no safetensors weights, and pickled weights can run code"
        remedy = (
            "If you trust it, load it with transformers, and pass the output of save_pretrained"
        )
        raise InductaError(cause, remedy=remedy)


def _load_tokenizer(location: str, revision: str | None) -> Any:
    """Load a tokenizer that reads a special token in the user's text, such as [MASK], as text."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(
        location, revision=revision, trust_remote_code=False, split_special_tokens=True
    )
    # Without tokenizer files, transformers builds a tokenizer that has only special tokens.
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        remedy = "Write them beside the model with tokenizer.save_pretrained"
        raise InductaError("this model has no tokenizer files", remedy=remedy)
    if not tokenizer.is_fast:
        cause = f"{type(tokenizer).__name__} does not report the offsets that align tokens to words"
        raise InductaError(cause, remedy="Use a model that has a tokenizer.json")
    return tokenizer


def _load_network(config: Any, location: str, revision: str | None, is_masked: bool) -> Any:
    """Load the network in single precision, on a CUDA device if there is one."""
    loader = transformers.AutoModelForMaskedLM if is_masked else transformers.AutoModelForCausalLM
    config.use_cache = False
    network, report = loader.from_pretrained(
        location,
        config=config,
        revision=revision,
        trust_remote_code=False,
        use_safetensors=True,
        attn_implementation=None,  # the configuration could name a kernel to download
        experts_implementation=None,
        dtype=torch.float32,
        output_loading_info=True,
    )
    if missing := sorted(report["missing_keys"]):  # transformers initializes these at random
        cause = f"weights are missing, such as {', '.join(missing[:_MAX_LISTED_WEIGHTS])}"
        raise InductaError(cause, remedy="Use a model with a language-modeling head")
    return network.to("cuda" if torch.cuda.is_available() else "cpu")
